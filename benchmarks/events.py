"""Pair encoding and the grid of pair probes, each against a plain float32 loop."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

import refprobe_lib as rp
from benchmarks.harness import Row, in_turn, no_stored_results
from refprobe_lib.corpora.events.pairs import event_pairs
from refprobe_lib.models.network import load_network
from refprobe_lib.models.pair_encoder import encode_pairs
from refprobe_lib.models.resolve import resolve_model
from refprobe_lib.probes import pair_grid
from refprobe_lib.probes.training import fit, seeded

MODEL = "google-bert/bert-base-multilingual-cased"
TASKS = ["prominence_match", "sentence_distance", "event_distance"]
ENCODED, PROBED = 384, 2500  # pairs


def plain_probe(states: Tensor, target: Tensor, is_match: bool, parts: list[np.ndarray], seed: int) -> Tensor:
    """One probe with the same sizes, steps, fused Adam and choice of epoch. Gives its answers on test."""
    train, dev, test = parts
    inputs = (states - states[train].mean(0)) / states[train].std(0)
    mean, spread = target[train].mean(), target[train].std()
    goal = target if is_match else (target - mean) / spread
    weight = 0.5 / torch.where(target == 1, mean, 1 - mean)
    width = pair_grid.HIDDEN
    with seeded(seed):
        layers = [
            (nn.Linear(size, width, bias=False), nn.ReLU(), nn.LayerNorm(width))
            for size in (states.shape[1], width)
        ]
        probe = nn.Sequential(*layers[0], *layers[1], nn.Linear(width, 1), nn.Flatten(0))
    for weight_or_bias in probe[-2].parameters():
        nn.init.zeros_(weight_or_bias)

    def loss(batch: Tensor) -> Tensor:
        if is_match:
            return nn.functional.binary_cross_entropy_with_logits(
                probe(inputs[batch]), goal[batch], weight[batch]
            )
        return nn.functional.mse_loss(probe(inputs[batch]), goal[batch])

    def batches(random: np.random.Generator) -> tuple[Tensor, ...]:
        return torch.from_numpy(random.permutation(train)).split(pair_grid.BATCH)

    fit(
        probe,
        batches,
        loss,
        lambda: quality(probe(inputs[dev]), goal[dev], is_match),
        pair_grid.SCHEDULE,
        seed,
    )
    answers = probe(inputs[test]).detach()
    return answers if is_match else answers * spread + mean


def quality(answers: Tensor, target: Tensor, is_match: bool) -> float:
    """Macro F1, or the RMSE made negative."""
    if not is_match:
        return -(answers - target).square().mean().sqrt().item()
    said, true = answers > 0, target == 1
    errors = (said != true).sum()
    return sum((own.sum() / (2 * own.sum() + errors)).item() for own in (said & true, ~said & ~true))


def rows() -> Iterator[Row]:
    pairs = event_pairs(rp.load_corpus("eventstoryline").documents, PROBED)
    first, second = (
        pairs[column].tolist()[:: PROBED // ENCODED][:ENCODED] for column in ("first_text", "second_text")
    )
    loaded = load_network(resolve_model(MODEL))
    network, tokenizer = loaded.module, loaded.tokenizer
    found = {}

    @torch.no_grad()
    def padded_loop() -> None:
        batches = []
        for i in range(0, ENCODED, 32):
            inputs = tokenizer(first[i : i + 32], second[i : i + 32], padding=True, return_tensors="pt")
            hidden = network(**inputs, output_hidden_states=True).hidden_states
            batches.append(torch.stack([layer[:, 0] for layer in hidden]))
        found["theirs"] = torch.cat(batches, dim=1)

    def encode() -> None:
        with no_stored_results():
            found["ours"] = encode_pairs(first, second, MODEL).states

    encode()  # loads the model
    slow, fast = in_turn(padded_loop, encode, rounds=2)
    assert torch.cosine_similarity(found["theirs"], found["ours"].float(), dim=-1).mean() > 0.999
    yield Row(
        "Event pairs through mBERT, all layers",
        "a padded float32 loop",
        slow,
        fast,
        f"{ENCODED / fast:.0f} pairs/s",
    )

    states = encode_pairs(pairs.first_text, pairs.second_text, MODEL).states[1:]
    targets = torch.tensor(pairs[TASKS].to_numpy().T.copy(), dtype=torch.float32)
    is_match = [task.endswith("match") for task in TASKS]
    fold = pairs.document.factorize()[0] % 10
    parts = [np.flatnonzero(chosen) for chosen in (fold > 2, fold == 2, fold < 2)]
    seeds = [0, 1, 2]

    def one_by_one() -> None:
        tasks = list(zip(targets, is_match, strict=True))
        answers = [
            plain_probe(layer.float(), *task, parts, seed)
            for seed in seeds
            for layer in states
            for task in tasks
        ]
        found["theirs"] = torch.stack(answers).view(len(seeds), len(states), len(TASKS), -1)

    def together() -> None:
        found["ours"] = pair_grid.train_and_predict(
            states, targets, torch.tensor(is_match), parts, seeds, states.device
        )

    slow, fast = in_turn(one_by_one, together, rounds=2)
    theirs, ours = (
        np.mean(
            [quality(answers, targets[0, parts[2]], True) for answers in found[side][:, :, 0].flatten(0, 1)]
        )
        for side in ("theirs", "ours")
    )
    notes = f"one fold of {PROBED:,} pairs; mean macro F1 {theirs:.3f} against our {ours:.3f}"
    yield Row("Pair probes: 12 layers, 3 tasks, 3 seeds", "one probe after another", slow, fast, notes)
