"""Which documents train, which choose the epoch, and which test."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple, get_args

from refprobe_lib.corpora.document import FOLDS, TEST_SHARE, Corpus, Document, Part, Split
from refprobe_lib.errors import RefprobeError, Unsupported, check_choice

PART_NAMES: dict[str, Part] = {
    "train": "train",
    "training": "train",
    "dev": "dev",
    "devel": "dev",
    "development": "dev",
    "val": "dev",
    "valid": "dev",
    "validation": "dev",
    "test": "test",
    "testing": "test",
}
DEV_SHARE = 0.1


class Fold(NamedTuple):
    """Indices into `corpus.documents`."""

    train: list[int]
    dev: list[int]
    test: list[int]


def folds(corpus: Corpus, split: str | None = None) -> list[Fold]:
    """One fold for `official` and `reversed`; five for `cross_validated`. None is the corpus's default.

    No group lies on two sides. One that the corpus's own split shares out is kept where it is tested.
    """
    split = corpus.default_split if split is None else split
    check_choice("split", split, get_args(Split))
    documents = corpus.documents
    groups = _shuffled(documents, range(len(documents)), "folds")
    least = FOLDS if split == "cross_validated" else len(Fold._fields)
    if len(groups) < least:
        raise Unsupported(
            f"The {split} split needs at least {least} documents, and {corpus.name} has {len(groups)}"
            + ", where copies and the parts of a text count as one" * (len(groups) < len(documents))
            + ". A document is never shared between train, dev and test, so add more, or cut a long one up."
        )
    if split == "cross_validated":
        tests = [_members(groups[i::FOLDS]) for i in range(FOLDS)]
        return [
            Fold(*_carve(documents, set(_members(groups)) - set(test), DEV_SHARE, f"dev {i}"), test)
            for i, test in enumerate(tests)
        ]
    train, dev, test = _parts(with_splits(corpus).documents)
    if split == "reversed":
        train, test = test, train
    fold = Fold(_apart(documents, train, dev + test), _apart(documents, dev, test), test)
    if not fold.train or not fold.dev:
        raise Unsupported(
            f"Every {'dev' if fold.train else 'training'} document of {corpus.name} is a copy or a part of "
            'one that is held out. Remove the copies, or use split="cross_validated".'
        )
    return [fold]


def with_splits(corpus: Corpus) -> Corpus:
    """The corpus with every document in a part. What its own split lacks is drawn by a seed, and noted."""
    documents = corpus.documents
    train, dev, test = _parts(documents)
    unplaced = [document.id for document in documents if document.split is None]
    if train and (dev or test) and unplaced:
        raise RefprobeError(
            f"{corpus.name} has a split, but it leaves out {len(unplaced)} of the documents, such as "
            f"{unplaced[0]!r}. Put every document in train, dev or test, or none of them. "
            "A file or folder with such a word at the start or end of its name counts as that part."
        )
    if train and dev and test:
        return corpus
    if _count_groups(documents, range(len(documents))) < len(Fold._fields):
        return replace(corpus, documents=[replace(d, split=d.split or "train") for d in documents])
    if train and (dev or test):
        note = "It has no dev part, so" if test else "It has no test part, so its dev part is the test, and"
        test = test or dev
        if _count_groups(documents, train) > 1:
            train, dev = _carve(documents, train, DEV_SHARE, "dev")
            note += " dev is a seeded sample of its training documents."
        else:
            test, dev = _carve(documents, test, DEV_SHARE, "dev")
            note += " dev is a seeded sample of its test documents."
    else:
        rest, test = _carve(documents, range(len(documents)), TEST_SHARE, "test")
        train, dev = _carve(documents, rest, DEV_SHARE / (1 - TEST_SHARE), "dev")
        note = "It has no train and test parts of its own, so its documents were split by a seed."
    parts = {
        i: part for part, members in zip(get_args(Part), (train, dev, test), strict=True) for i in members
    }
    documents = [replace(document, split=parts[i]) for i, document in enumerate(documents)]
    return replace(corpus, documents=documents, notes=(*corpus.notes, note))


def with_overlap_noted(corpus: Corpus) -> Corpus:
    """Say what `folds` leaves out where the corpus's own split has a group on both sides."""
    train, dev, test = _parts(corpus.documents)
    if corpus.default_split == "reversed":
        train, test = test, train
    kept = len(_apart(corpus.documents, train, dev + test)) + len(_apart(corpus.documents, dev, test))
    if count := len(train) + len(dev) - kept:
        note = f"Documents left out of training, because a copy or a part of their text is held out: {count}."
        return replace(corpus, notes=(*corpus.notes, note))
    return corpus


def part_in_path(path: PurePath) -> Part | None:
    """The part named by a folder such as development/, or else by a file such as gum-corefud-dev.conllu."""
    for folder in path.parts[:-1]:
        if part := PART_NAMES.get(re.sub(r"[-_ ]?(set|data|corpus)$", "", folder.lower())):
            return part
    # Only at either end of a name: the_great_train_robbery.conll names no part.
    for piece in path.stem.lower().split("."):
        words = re.findall(r"[^\W\d_]+", piece)
        if len(named := {PART_NAMES[word] for word in words[:1] + words[-1:] if word in PART_NAMES}) == 1:
            return named.pop()
    return None


def _parts(documents: Sequence[Document]) -> Fold:
    return Fold(*([i for i, d in enumerate(documents) if d.split == part] for part in get_args(Part)))


def _count_groups(documents: Sequence[Document], indices: Iterable[int]) -> int:
    return len({documents[i].group for i in indices})


def _apart(documents: Sequence[Document], indices: list[int], held_out: list[int]) -> list[int]:
    taken = {documents[i].group for i in held_out}
    return [i for i in indices if documents[i].group not in taken]


def _shuffled(documents: Sequence[Document], indices: Iterable[int], seed: str) -> list[list[int]]:
    """The members of each group."""
    groups: dict[str, list[int]] = {}
    for i in indices:
        groups.setdefault(documents[i].group, []).append(i)
    # By a hash of the name, so neither the order of the files nor the version of Python matters.
    order = sorted(groups, key=lambda name: hashlib.sha256(ascii((seed, name)).encode()).digest())
    return [groups[name] for name in order]


def _members(groups: list[list[int]]) -> list[int]:
    return sorted(i for group in groups for i in group)


def _carve(
    documents: Sequence[Document], indices: Iterable[int], share: float, seed: str
) -> tuple[list[int], list[int]]:
    """What is left, and a sample of at least one group."""
    groups = _shuffled(documents, indices, seed)
    size = max(1, round(share * len(groups)))
    return _members(groups[size:]), _members(groups[:size])
