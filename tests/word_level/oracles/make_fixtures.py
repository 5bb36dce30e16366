"""Make the tiny random checkpoints in this folder, and the states that their own libraries give.

The libraries are too old to share refprobe's environment, so run this from another:

    pip install torch transformers==4.35.2 sacremoses fastai==2.7.19 spacy
    python make_fixtures.py

Weights are stored as safetensors under the libraries' own names. The tests save them as pickles.
"""

import json
from pathlib import Path

import torch
from fastai.text.core import SpacyTokenizer, tokenize1
from fastai.text.models import AWD_LSTM, get_language_model
from safetensors.torch import save_file
from transformers import TransfoXLConfig, TransfoXLLMHeadModel, TransfoXLTokenizer

HERE = Path(__file__).parent
SEGMENT = 11

# Words as a treebank cuts them. A | stands between two that have no space between them.
PASSAGE = (
    "Mr. Okafor did|n't sell the well-known NATO map|, and his sister|'s half|-|brother paid 12,500.75 for "
    'it|. "|I think they|\'ll regret it|,|" she said in McAllen ( zzzz ) and/or in Anglo-Saxon ... ?'
)
TEXT = " ".join([PASSAGE.replace("|", "")] * 4)


def vocabulary(tokens, special):
    """Every token of the text but one, which is then read as unknown."""
    return [*special, *sorted(set(tokens) - {*special, "regret"})]


def randomise(model):
    # The default weights are so small that a wrong attention would give nearly the same states.
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.4)


def save(name, model, layers, facts):
    weights = {name: weight.clone() for name, weight in model.state_dict().items()}
    save_file({**weights, "states": layers}, HERE / f"{name}.safetensors")
    facts = {"passage": PASSAGE, "repeats": 4, **facts}
    (HERE / f"{name}.json").write_text(json.dumps(facts, ensure_ascii=False) + "\n", encoding="utf-8")


def transformer_xl():
    tokens = TransfoXLTokenizer(special=["<unk>"]).moses_pipeline(TEXT)
    words = vocabulary(tokens, ["<eos>", "<unk>"])
    sizes = {"d_model": 16, "d_embed": 16, "n_head": 2, "d_head": 8, "d_inner": 24, "n_layer": 2}
    config = TransfoXLConfig(len(words), cutoffs=[8, 20], div_val=2, mem_len=20, clamp_len=13, **sizes)
    model = TransfoXLLMHeadModel(config).eval()
    randomise(model)
    ids = torch.tensor([[words.index(token if token in words else "<unk>") for token in tokens]])
    memory, segments = None, []
    for segment in ids.split(SEGMENT, dim=1):
        output = model.transformer(segment, mems=memory, output_hidden_states=True)
        memory = output.mems
        segments.append(torch.cat(output.hidden_states))
    facts = {"tokens": tokens, "vocabulary": words, "config": config.to_diff_dict()}
    save("transformer_xl", model, torch.cat(segments, dim=1), facts)


def awd_lstm():
    tokens = list(tokenize1(TEXT, SpacyTokenizer()))
    words = vocabulary(tokens, ["xxunk", "xxpad", "xxbos"])
    dropouts = {f"{name}_p": 0.3 for name in ("output", "hidden", "input", "embed", "weight")}
    config = {"emb_sz": 8, "n_hid": 12, "n_layers": 3, "pad_token": 1, "tie_weights": True, "out_bias": True}
    model = get_language_model(AWD_LSTM, len(words), config | dropouts).eval()
    randomise(model)
    encoder = model[0]
    encoder.reset()
    layers = [[] for _ in range(4)]
    encoder.encoder_dp.register_forward_hook(lambda _, inputs, output: layers[0].append(output[0]))
    for layer, rnn in zip(layers[1:], encoder.rnns, strict=True):
        rnn.register_forward_hook(lambda _, inputs, output, layer=layer: layer.append(output[0][0]))
    ids = torch.tensor([[words.index(token if token in words else "xxunk") for token in tokens]])
    for segment in ids.split(SEGMENT, dim=1):
        encoder(segment)
    states = [torch.cat(layer) for layer in layers]
    padded = torch.stack([torch.nn.functional.pad(layer, (0, 12 - layer.shape[1])) for layer in states])
    save("awd_lstm", model, padded, {"tokens": tokens, "vocabulary": words})


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.no_grad():
        transformer_xl()
        awd_lstm()
