"""A trained antecedent probe, which can be saved and applied to new text."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor

from refprobe_lib import cache
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.extraction import extract
from refprobe_lib.models.reader import Model
from refprobe_lib.models.resolve import resolve_model
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_task import Task
from refprobe_lib.probes.pointer import Pointer
from refprobe_lib.probes.readers import PronounReader

FORMAT = "refprobe antecedent probe"
VERSION = 1


@dataclass(frozen=True, repr=False)
class AntecedentProbe(PronounReader):
    pointer: Pointer
    layer: int
    window: int
    provenance: dict[str, Any]  # of the states that it was trained on, with its `seed` and the texts `seen`
    source: Model | None = None  # which is not saved

    @property
    def labels(self) -> dict[str, Any]:
        seed = self.provenance.get("seed", 0)
        return {"method": "probe", "model": self.provenance["model"], "layer": self.layer, "seed": seed}

    @property
    def seen(self) -> list[str]:
        return self.provenance.get("seen", [])

    def __repr__(self) -> str:
        return f"AntecedentProbe({self.provenance['model']!r}, layer {self.layer}, window {self.window})"

    def save(self, path: str | Path) -> None:
        """Write one safetensors file."""
        settings = {"layer": self.layer, "window": self.window, "provenance": self.provenance}
        metadata = {"format": FORMAT, "version": str(VERSION), "settings": json.dumps(settings)}
        cache.write_tensors(Path(path).expanduser(), self.pointer.state_dict(), metadata)

    @classmethod
    def load(cls, path: str | Path) -> AntecedentProbe:
        path = Path(path).expanduser()
        if (weights := cache.read_tensors(path)) is None:
            raise RefprobeError(f"{path} is missing or damaged, or is not a saved probe.")
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        if metadata.get("format") != FORMAT:
            raise RefprobeError(f"{path} is not a saved antecedent probe.")
        if int(metadata["version"]) > VERSION:
            raise RefprobeError(f"{path} was saved by a later refprobe. Upgrade to open it.")
        # Copies, so that the file may be replaced or deleted.
        pointer = Pointer.from_weights({name: weight.clone() for name, weight in weights.items()})
        return cls(pointer, **json.loads(metadata["settings"]))

    def window_scores(self, corpus: Corpus, task: Task, model: Any = None) -> Tensor:
        settings = {name: self.provenance.get(name, "auto") for name in ("pooling", "precision")}
        states = (
            model
            if isinstance(model, States)
            else extract(corpus, self._model(model), [self.layer], **settings)
        )
        layer = states.choose_layer(self.layer, corpus)
        return torch.cat(
            [
                self.pointer.scores(states.stored(corpus.documents[i].id, layer), positions, self.window)
                for i, positions in task.by_document()
            ]
        )

    def _model(self, given: Any) -> Model:
        given = self.source if given is None else given
        name, revision = self.provenance["model"], self.provenance["revision"]
        if given is None and len(revision) != 40:  # the length of a hub commit
            raise RefprobeError(
                f"This probe was trained on the local model {name!r}. Pass it, or its states, as `model`."
            )
        model = resolve_model(f"{name}@{revision}" if given is None else given)
        if model.revision != revision:
            raise RefprobeError(
                f"This probe was trained on {name} at revision {revision}, and {model.name} is at "
                f"{model.revision}. Give the same model, or train a probe on this one."
            )
        return model
