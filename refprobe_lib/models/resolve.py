"""From whatever names or holds a model to a Model, without loading it."""

import copy
import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn
lazy from huggingface_hub import hf_hub_download, try_to_load_from_cache

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models import checkpoint
from refprobe_lib.models.memory import checkpoints
from refprobe_lib.models.reader import Head, Model
from refprobe_lib.models.transformer import transformer_model
from refprobe_lib.models.word_reader import as_model

ModelLike = str | Path | Model | tuple[Any, Any]
TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spiece.model")


def resolve_model(model: ModelLike, tokenizer: Any = None, name: str | None = None) -> Model:
    """`model` is a hub name, a folder, a Model or a loaded (network, tokenizer), which is left as it was.

    `tokenizer`, loaded or named, is for a checkpoint that has none. `name` is what tables will call it.
    """
    if isinstance(model, str | Path):
        found = _saved(*_locate(model), tokenizer)
    elif tokenizer is not None:
        raise RefprobeError("A tokenizer can be given only with a hub name or a folder. This model has one.")
    elif isinstance(model, Model):
        found = model
    elif isinstance(model, tuple | list) and len(model) == 2 and hasattr(model[0], "base_model"):
        found = _in_memory(*model)
    else:
        raise RefprobeError(
            f"The model is a {type(model).__name__}. Give a hub name, a folder, or a Hugging Face network "
            "and its tokenizer as (network, tokenizer)."
        )
    return found if name is None else replace(found, name=name)


def resolve_models(models: Sequence[ModelLike] | str | Path, tokenizer: Any = None) -> list[Model]:
    """Models with distinct names. A pattern such as `./ft/checkpoint-*` gives its folders in numeric order.

    Each `.step` is the number that ends such a name. `tokenizer` goes to the folders that have none.
    """
    alone = isinstance(models, str | Path | Model) or any(isinstance(part, nn.Module) for part in models)
    listed: Any = [models] if alone else models
    found, labels = [], []
    for source, step in (pair for model in listed for pair in _expanded(model)):
        folder = Path(source).expanduser() if isinstance(source, str | Path) else None
        folder = folder.resolve() if folder and folder.is_dir() else None
        lacking = folder and not any((folder / file).exists() for file in TOKENIZER_FILES)
        found.append(model := replace(resolve_model(source, tokenizer if lacking else None), step=step))
        longer = f"{folder.parent.name}/{folder.name}" if folder else source
        labels.append(longer if isinstance(longer, str) else model.name)
    shared = Counter(model.name for model in found)
    names = [label if shared[m.name] > 1 else m.name for m, label in zip(found, labels, strict=True)]
    return [
        replace(model, name=f"{name} ({names[: place + 1].count(name)})" if name in names[:place] else name)
        for place, (model, name) in enumerate(zip(found, names, strict=True))
    ]


def _expanded(model: ModelLike) -> Iterator[tuple[ModelLike, int | None]]:
    if not isinstance(model, str | Path):
        yield model, getattr(model, "step", None)
    elif (path := Path(model).expanduser()).is_dir() or not re.search(r"[*?[]", str(model)):
        step = re.search(r"(?:checkpoint|step)[-_]?(\d+)$", path.name)
        yield model, int(step[1]) if step else None
    else:
        settings = Path(path.anchor).glob(str(path.relative_to(path.anchor) / "config.json"))
        folders = [str(file.parent) for file in settings]
        if not folders:
            raise RefprobeError(f"No folder that holds a config.json matches {str(model)!r}. Check the path.")
        for folder in sorted(folders, key=lambda text: re.sub(r"\d+", lambda n: n[0].zfill(20), text)):
            step = re.search(r"(\d+)$", Path(folder).name)
            yield folder, int(step[1]) if step else None


def _saved(location: str, revision: str | None, tokenizer: Any) -> Model:
    name, digest = (location, revision) if revision else (Path(location).name, _folder_digest(Path(location)))
    if load := checkpoints.recognise(location, revision):
        return as_model(name, digest, load, checkpoints.__name__)
    if tokenizer is not None:
        tokenizer = _own_tokenizer(tokenizer)
        digest = cache.key(digest, checkpoint.tokenizer_digest(tokenizer))

    def open_(head: Head) -> tuple[Any, Any]:
        spelling = checkpoint.read_tokenizer(location, revision) if tokenizer is None else tokenizer
        return checkpoint.read_network(location, revision, head), spelling

    return transformer_model(name, digest, open_)


def _in_memory(network: Any, tokenizer: Any) -> Model:
    tokenizer, weights = _own_tokenizer(tokenizer), checkpoint.network_digest(network)
    origin = network.config.name_or_path or type(network).__name__
    is_folder = origin.startswith((".", "/", "~")) or Path(origin).is_dir()
    name = f"{Path(origin).name if is_folder else origin} in memory"

    def open_(head: Head) -> tuple[Any, Any]:
        if checkpoint.network_digest(network) != weights:
            raise RefprobeError(f"{name} has been changed since it was given. Give the pair again.")
        return checkpoint.copy_network(network, head), tokenizer

    revision = cache.key(weights, checkpoint.tokenizer_digest(tokenizer), checkpoint.hooks_digest(network))
    return transformer_model(name, revision, open_)


def _own_tokenizer(given: Any) -> Any:
    if isinstance(given, str | Path):
        return checkpoint.read_tokenizer(*_locate(given))
    if not getattr(given, "is_fast", False):
        raise RefprobeError(f"The tokenizer is a {type(given).__name__}. Give one from AutoTokenizer.")
    return copy.deepcopy(given)  # a call changes a tokenizer's settings


def _locate(model: str | Path) -> tuple[str, str | None]:
    """A folder and None, or a hub name and its commit."""
    path = Path(model).expanduser()
    if str(model) and path.is_dir():
        return str(path.resolve()), None
    if str(model).startswith((".", "/", "~")) or path.is_file():
        raise RefprobeError(
            f"The model {str(model)!r} is not a folder. Give the one that holds its config.json."
        )
    name, _, revision = str(model).partition("@")
    return name, _hub_commit(name, revision or checkpoints.PINNED.get(name))


def _folder_digest(folder: Path) -> str:
    """Changes when the weights, the settings or the tokenizer do, whatever the files' dates say."""
    digests = {}
    for path in folder.iterdir():
        if path.is_file() and not path.name.startswith((".", "optimizer.")):
            with path.open("rb") as file:
                digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return cache.key(digests)


def _hub_commit(name: str, revision: str | None) -> str:
    """The commit that is already downloaded, so that a warm run needs no network, or else the hub's."""
    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
        if not isinstance(config, str):
            config = hf_hub_download(name, "config.json", revision=revision)
    except (OSError, ValueError) as error:
        raise RefprobeError(
            f"The model {name!r} is not a folder, and could not be had from the Hugging Face hub "
            f"({type(error).__name__}). Check its spelling, the network and, for a gated model, your login."
        ) from error
    return Path(config).parent.name
