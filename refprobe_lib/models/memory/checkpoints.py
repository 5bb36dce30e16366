"""Load the public checkpoints: Transformer-XL as transformers saved it, and fastai's AWD-LSTM.

Both come as pickles. Only tensors and plain values are read from them, so no code of theirs runs.
"""

import json
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import torch
from torch import Tensor, nn
lazy from huggingface_hub import hf_hub_download

from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.memory.awd_lstm import AwdLstm
from refprobe_lib.models.memory.transformer_xl import TransformerXl
from refprobe_lib.models.memory.vocabulary import (
    Vocabulary,
    fastai_rules,
    wikitext_rules,
    wikitext_spelling,
)

Loader = Callable[[], tuple[nn.Module, Vocabulary]]
Files = Callable[[str], Path]  # a checkpoint's file, by its name

# The commit that has the vocabulary as JSON.
PINNED = {"transfo-xl/transfo-xl-wt103": "40a186da79458c9f9de846edfaea79c412137f97"}
FASTAI_WEIGHTS, FASTAI_WORDS = "lstm_fwd.pth", "itos_wt103.pkl"
SUPPORTED_SETTINGS = {"pre_lnorm": False, "same_length": True, "attn_type": 0, "layer_norm_epsilon": 1e-5}
LAYER_PARTS = {
    "position": "dec_attn.r_net",
    "output": "dec_attn.o_net",
    "attention_norm": "dec_attn.layer_norm",
    "expand": "pos_ff.CoreNet.0",
    "contract": "pos_ff.CoreNet.3",
    "feedforward_norm": "pos_ff.layer_norm",
}


def recognise(location: str, revision: str | None) -> Loader | None:
    """How to load a folder or a hub commit, if it is one of the two kinds."""
    files = partial(_file, location, revision)
    if revision is None and (files(FASTAI_WEIGHTS).exists() or files(FASTAI_WORDS).exists()):
        return partial(load_awd_lstm, files)
    try:
        kind = json.loads(files("config.json").read_bytes())["model_type"]
    except OSError, ValueError, KeyError, TypeError:
        return None  # transformers will say what is wrong with it
    return partial(load_transformer_xl, files) if kind == "transfo-xl" else None


def load_awd_lstm(files: Files) -> tuple[nn.Module, Vocabulary]:
    with _explained(f"fastai's AWD-LSTM, which is {FASTAI_WEIGHTS} and {FASTAI_WORDS}"):
        with files(FASTAI_WORDS).open("rb") as file:
            vocabulary = Vocabulary(_PlainUnpickler(file).load(), fastai_rules, "xxunk", start=("xxbos",))
        saved = _tensors(files(FASTAI_WEIGHTS))
        saved = saved.get("model", saved)
        layers = sum(name.endswith("weight_hh_l0_raw") for name in saved)
        weights = {"embedding.weight": saved["0.encoder.weight"]}
        for layer in range(layers):
            # `module.weight_hh_l0` is a copy with the last training step's dropout in it.
            weights[f"layers.{layer}.weight_hh_l0"] = saved[f"0.rnns.{layer}.weight_hh_l0_raw"]
            for name in ("weight_ih_l0", "bias_ih_l0", "bias_hh_l0"):
                weights[f"layers.{layer}.{name}"] = saved[f"0.rnns.{layer}.module.{name}"]
        width, hidden = weights["embedding.weight"].shape[1], weights["layers.0.weight_hh_l0"].shape[1]
        return _assembled(partial(AwdLstm, width=width, hidden=hidden, layers=layers), weights, vocabulary)


def load_transformer_xl(files: Files) -> tuple[nn.Module, Vocabulary]:
    with _explained("Transformer-XL, which is config.json, vocab.json and pytorch_model.bin"):
        config = json.loads(files("config.json").read_bytes())
        for name, supported in SUPPORTED_SETTINGS.items():
            if config.get(name, supported) != supported:
                raise ValueError(f"its {name} is {config[name]}, and only {supported} is supported")
        ids = json.loads(files("vocab.json").read_bytes())
        words = sorted(ids, key=ids.__getitem__) if isinstance(ids, dict) else ids
        vocabulary = Vocabulary(words, wikitext_rules, spelling=wikitext_spelling)
        saved = _tensors(files("pytorch_model.bin"))
        saved = {name.removeprefix("transformer."): tensor for name, tensor in saved.items()}
        weights = {"embedding.weight": _one_table(saved, config["d_model"])}
        for layer in range(config["n_layer"]):
            weights |= _layer(saved, f"layers.{layer}.", config["d_model"])
        build = partial(
            TransformerXl,
            width=config["d_model"],
            hidden=config["d_inner"],
            layers=config["n_layer"],
            heads=config["n_head"],
            span=config["mem_len"],
            farthest=max(config["clamp_len"], 0),
        )
        return _assembled(build, weights, vocabulary)


def _one_table(saved: dict[str, Tensor], width: int) -> Tensor:
    """Adaptive embeddings give rarer words narrower vectors and a projection. Multiply those out."""
    count = sum(name.startswith("word_emb.emb_layers.") for name in saved)
    tables = [saved[f"word_emb.emb_layers.{index}.weight"] for index in range(count)]
    whole = torch.empty(sum(map(len, tables)), width)
    for index, (table, rows) in enumerate(zip(tables, whole.split(list(map(len, tables))), strict=True)):
        torch.mm(table, saved.get(f"word_emb.emb_projs.{index}", torch.eye(width)).T, out=rows)
    return whole


def _layer(saved: dict[str, Tensor], prefix: str, width: int) -> dict[str, Tensor]:
    query, key_value = saved[f"{prefix}dec_attn.qkv_net.weight"].tensor_split([width])
    weights = {
        "query.weight": query,
        "key_value.weight": key_value,
        "content_bias": saved[f"{prefix}dec_attn.r_w_bias"][:, None],
        "position_bias": saved[f"{prefix}dec_attn.r_r_bias"][:, None],
    }
    for ours, theirs in LAYER_PARTS.items():
        for kind in ("weight", "bias"):
            if f"{prefix}{theirs}.{kind}" in saved:
                weights[f"{ours}.{kind}"] = saved[f"{prefix}{theirs}.{kind}"]
    return {prefix + name: weight for name, weight in weights.items()}


def _assembled(
    build: Callable[[int], nn.Module], weights: dict[str, Tensor], vocabulary: Vocabulary
) -> tuple[nn.Module, Vocabulary]:
    """Fails if a weight is missing, or if the vocabulary is not that of the embeddings."""
    with torch.device("meta"):
        network = build(len(vocabulary.tokens))
    network.load_state_dict(weights, assign=True)
    if lacking := {vocabulary.unknown, *vocabulary.start} - set(vocabulary.tokens):
        raise ValueError(f"its vocabulary lacks {min(lacking)}")
    return network, vocabulary


def _file(location: str, revision: str | None, name: str) -> Path:
    return (
        Path(location, name) if revision is None else Path(hf_hub_download(location, name, revision=revision))
    )


def _tensors(path: Path) -> dict[str, Any]:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        # PyTorch's own message advises loading it unsafely.
        raise ValueError(f"{path.name} holds something other than tensors") from error


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise ValueError(f"{FASTAI_WORDS} should be a plain list of words, but asks for {module}.{name}")


@contextmanager
def _explained(checkpoint: str) -> Iterator[None]:
    try:
        yield
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        RuntimeError,
        EOFError,
        pickle.UnpicklingError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise RefprobeError(f"Cannot load {checkpoint}: {cause}. Download the checkpoint again.") from error
