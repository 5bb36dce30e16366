"""From a hub name or a folder to a Model, without loading it."""

import hashlib
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.network import load_pretrained
from refprobe_lib.models.reader import Model, Reader
from refprobe_lib.models.transformer import TransformerReader
from refprobe_lib.models.word_level import checkpoints
from refprobe_lib.models.word_level.reader import as_model

MODULES = ("alignment", "windows", "network", "attention", "passes", "transformer")


def resolve_model(model: str | Path | Model) -> Model:
    if isinstance(model, Model):
        return model
    location, revision = locate(model)
    name, digest = (location, revision) if revision else (Path(location).name, folder_digest(Path(location)))
    if load := checkpoints.recognise(location, revision):
        return as_model(name, digest, load, "models.word_level.checkpoints")
    code = cache.key(cache.code_version(*(f"models.{module}" for module in MODULES)), version("transformers"))
    return Model(name, digest, code, partial(_load_transformer, location, revision))


def locate(model: str | Path) -> tuple[str, str | None]:
    """The arguments of `load_pretrained`: a folder and None, or a hub name and its commit."""
    path = Path(model).expanduser()
    if str(model) and path.is_dir():
        return str(path.resolve()), None
    if str(model).startswith((".", "/", "~")) or path.is_file():
        raise RefprobeError(
            f"The model {str(model)!r} is not a folder. Give the one that holds its config.json."
        )
    name, _, revision = str(model).partition("@")
    return name, _hub_commit(name, revision or checkpoints.PINNED.get(name))


def folder_digest(folder: Path) -> str:
    """Changes when the weights, the settings or the tokenizer do, whatever the files' dates say."""
    digests = {}
    for path in folder.iterdir():
        if path.is_file() and not path.name.startswith((".", "optimizer.")):
            with path.open("rb") as file:
                digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return cache.key(digests)


def _hub_commit(name: str, revision: str | None) -> str:
    """The commit that is already downloaded, so that a warm run needs no network, or else the hub's."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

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


def _load_transformer(
    location: str, revision: str | None, dtype: torch.dtype, device: torch.device
) -> Reader:
    return TransformerReader(*load_pretrained(location, revision), dtype, device)
