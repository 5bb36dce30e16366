"""Train on one task and point on another, through the cache."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache as remember
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from refprobe_lib import cache, hardware
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import check_choice
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_task import Task
from refprobe_lib.probes.antecedent_training import RECIPES, Trainer
from refprobe_lib.probes.pointer import Loss, pointing_loss, window_scores


class Trials:
    """Runs on one layer of a corpus's states."""

    def __init__(
        self, corpus: Corpus, states: States, layer: int | None, recipe: str = "default", device: str = "auto"
    ) -> None:
        check_choice("recipe", recipe, RECIPES)
        self.layer = int(states.choose_layer(layer, corpus))
        self._states, self._ids = states, [document.id for document in corpus.documents]
        self._recipe, self._device = recipe, hardware.choose_device(device)
        self._key = cache.key(cache.code_version(__name__), states.key, self._ids, self.layer)

    def cosine(self, test: Task) -> np.ndarray:
        """How far back each pronoun's most similar word lies."""

        def point() -> dict[str, Tensor]:
            return {"distances": self._scores(test, partial(window_scores, normalize)).argmax(1) + 1}

        return cache.tensors("probes", cache.key(self._key, test.digest), point)["distances"].numpy()

    def probes(
        self,
        train: Task,
        dev: Task,
        test: Task,
        seeds: Sequence[int],
        loss: Loss = pointing_loss,
    ) -> Iterator[dict[str, Tensor]]:
        """For each seed, a Pointer's weights and the dev accuracy of each epoch (`history`).

        `on_dev` and `on_test` are its scores [datapoints, window].
        """
        # Made only if some seed is missing from the cache.
        trainer = remember(partial(Trainer, train, dev, self._of, RECIPES[self._recipe], self._device))

        def run(seed: int) -> dict[str, Tensor]:
            pointer, history = trainer().train(seed, loss)
            scores = {
                "on_dev": self._scores(dev, pointer.scores),
                "on_test": self._scores(test, pointer.scores),
            }
            return pointer.state_dict() | scores | {"history": torch.tensor(history)}

        arithmetic = self._device.type, str(hardware.training_dtype(self._device))
        settings = self._key, self._recipe, arithmetic, train.digest, dev.digest, test.digest
        for seed in seeds:
            yield cache.tensors(
                "probes", cache.key(settings, _behaviour(loss, train.window), seed), partial(run, seed)
            )

    def _of(self, document: int) -> Tensor:
        return self._states.stored(self._ids[document], self.layer)

    def _scores(self, test: Task, scores: Callable[[Tensor, np.ndarray, int], Tensor]) -> Tensor:
        return torch.cat([scores(self._of(i), positions, test.window) for i, positions in test.by_document()])


def _behaviour(loss: Loss, window: int) -> list[float]:
    """A reader's loss is known by what it gives, so that an edit to it, or to anything it uses, retrains."""
    random = torch.Generator().manual_seed(0)
    gold = torch.rand(32, window, generator=random) < 0.05
    gold[:, 0] = True
    trials = (scale * torch.randn(gold.shape, generator=random) for scale in (0.1, 1, 10))
    return [float(f"{loss(scores, gold):.5g}") for scores in trials]
