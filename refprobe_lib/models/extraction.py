"""From a corpus and a model to one state per word."""

import sys
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Literal, get_args

import torch

from refprobe_lib import cache, hardware
from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.errors import RefprobeError, check_choice
from refprobe_lib.models import loaded, shards
from refprobe_lib.models.precision import choose_precision
from refprobe_lib.models.reader import Model, Piece, Pooling
from refprobe_lib.models.resolve import ModelLike, resolve_model
from refprobe_lib.models.states import States
from refprobe_lib.progress import progress

LARGE_EXTRACTION = 10**9  # bytes

Layers = Literal["last", "all"] | int | Sequence[int]


def extract(
    corpus: Corpus,
    model: ModelLike,
    layers: Layers = "last",
    pooling: Pooling | Literal["auto"] = "auto",
    precision: str = "auto",
    device: str = "auto",
) -> States:
    """Each word's state in each of `layers`, from the cache where it is there.

    `model` is anything that `resolve_model` takes. Layer 0 is the embeddings. `auto` pooling takes a word's
    last subword in a causal model and the mean in an encoder.
    """
    check_choice("pooling", pooling, ["auto", *get_args(Pooling)])
    check_choice("precision", precision, ["auto", *hardware.DTYPES])
    lengths = {document.id: len(document.words) for document in corpus.documents}
    if len(lengths) < len(corpus.documents):
        raise RefprobeError(f"Two documents of {corpus.name} have the same id. Give each its own.")
    source, where = resolve_model(model), hardware.choose_device(device)
    shape = loaded.shape(source, hardware.DTYPES.get(precision, torch.float32), where)
    chosen = choose_layers(layers, shape.depth, source.name)
    if merged := [layer for layer in chosen if not shape.widths[layer]]:
        whole = [layer for layer, width in enumerate(shape.widths) if width]
        raise RefprobeError(
            f"{source.name} pools neighbouring subwords in layer {merged[0]}, so a word has no state of its "
            f"own there. Ask for layers among {whole}."
        )
    pooled: Pooling = ("last" if shape.causal else "mean") if pooling == "auto" else pooling
    precision = choose_precision(precision, source, chosen, where)
    dtype = hardware.DTYPES[precision]

    def read(documents: Sequence[Document], wanted: Sequence[int]) -> Iterable[Piece]:
        return loaded.load(source, dtype, where).read(documents, wanted, pooled)

    settings = cache.key(
        source.revision,
        source.code_version,
        cache.code_version("models.shards"),
        pooled,
        precision,
        where.type,
    )
    parts = [shards.Shard(run, settings, shape.widths, dtype, read) for run in shards.group(corpus.documents)]
    _fill(
        parts, chosen, [width * dtype.itemsize for width in shape.widths], f"{source.name} on {corpus.name}"
    )

    homes = {document.id: (part, index) for part in parts for index, document in enumerate(part.documents)}
    provenance: dict[str, Any] = {"model": source.name, "revision": source.revision}
    provenance |= {"precision": precision, "pooling": pooled, "causal": shape.causal}
    return States(
        source.name,
        chosen,
        lengths,
        cache.key([part.key for part in parts], list(lengths)),
        provenance,
        lambda document, layer: homes[document][0].states(homes[document][1], layer),
        source,
    )


def model_shape(model: Model) -> loaded.Shape:
    """A model's depth, widths and direction, with no text read."""
    return loaded.shape(model, torch.float32, hardware.choose_device())


def choose_layers(layers: Layers, depth: int, model: str) -> list[int]:
    if isinstance(layers, str):
        asked: list[Any] = {"last": [depth], "all": list(range(depth + 1))}.get(layers, [layers])
    else:
        asked = list(layers) if isinstance(layers, Iterable) else [layers]
    has = f"{model} has layers 0 to {depth}"
    if not asked or not all(isinstance(layer, Integral) for layer in asked):
        raise RefprobeError(f"{has}, and {layers!r} names none. Give 'last', 'all' or their numbers.")
    if absent := [layer for layer in asked if not -depth - 1 <= layer <= depth]:
        raise RefprobeError(f"{has}, and no layer {absent[0]}. Choose among those, or 'last'.")
    return [int(layer) % (depth + 1) for layer in asked]


def _fill(parts: list[shards.Shard], layers: list[int], state_bytes: list[int], label: str) -> None:
    missing = [(part, lacking) for part in parts if (lacking := part.missing(sorted(set(layers))))]
    needed = sum(part.words * state_bytes[layer] for part, lacking in missing for layer in lacking)
    cache.require_space(needed, f"Extracting {label}")
    if needed >= LARGE_EXTRACTION:
        print(f"Extracting {label} needs {needed / 1e9:.1f} GB of disk.", file=sys.stderr)
    total = sum(part.words for part in parts)
    with progress(label, total, "words", done=total - sum(part.words for part, _ in missing)) as bar:
        for part, lacking in missing:
            part.fill(lacking, bar.update)
