"""A trained antecedent probe, which can be saved and applied to new text."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import safe_open

from refprobe_lib import cache
from refprobe_lib.corpora.antecedents import datapoints
from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.passages import passage
from refprobe_lib.corpora.pronouns import pronoun_words
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.extraction import extract
from refprobe_lib.models.reader import Model
from refprobe_lib.models.resolve import resolve_model
from refprobe_lib.probes.pointer import Pointer

FORMAT = "refprobe antecedent probe"
VERSION = 1


@dataclass(frozen=True, repr=False)
class AntecedentProbe:
    pointer: Pointer
    layer: int
    window: int
    provenance: dict[str, Any]  # of the states that it was trained on

    def __repr__(self) -> str:
        return f"AntecedentProbe({self.provenance['model']!r}, layer {self.layer}, window {self.window})"

    def save(self, path: str | Path) -> None:
        """Write one safetensors file."""
        settings = {"layer": self.layer, "window": self.window, "provenance": self.provenance}
        metadata = {"format": FORMAT, "version": str(VERSION), "settings": json.dumps(settings)}
        cache.write_tensors(Path(path).expanduser(), self.pointer.state_dict(), metadata)

    @classmethod
    def load(cls, path: str | Path) -> "AntecedentProbe":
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

    def apply(self, text: str | Document, model: str | Path | Model | None = None) -> pd.DataFrame:
        """The probe's weight on each word before each pronoun: a row per pronoun and word.

        `text` is a Document, plain text, or a passage with mentions marked: "[Mira|a] lost [her|a] hat."
        `model` is needed only if the probe was trained on a folder's model, since no path is saved.
        """
        document = passage(text) if isinstance(text, str) else text
        settings = {name: self.provenance.get(name, "auto") for name in ("pooling", "precision")}
        states = extract(Corpus("passage", [document]), self._model(model), [self.layer], **settings)
        positions = np.array([position for position in pronoun_words(document) if position], dtype=np.int64)
        weights = self.pointer.scores(states.stored(document.id, self.layer), positions, self.window).softmax(
            1
        )
        gold = {point.position: point.gold for point in datapoints(document, self.window)}
        rows = []
        for position, row in zip(positions.tolist(), weights.numpy(), strict=True):
            choice = position - 1 - int(row.argmax())
            for i in range(max(0, position - self.window), position):
                word = (i, document.words[i], float(row[position - 1 - i]))
                rows.append(
                    (position, document.words[position], *word, i == choice, i in gold.get(position, ()))
                )
        return pd.DataFrame(
            rows, columns=["position", "pronoun", "candidate", "word", "weight", "predicted", "gold"]
        )

    def _model(self, given: str | Path | Model | None) -> Model:
        name, revision = self.provenance["model"], self.provenance["revision"]
        if given is None and len(revision) != 40:  # the length of a hub commit
            raise RefprobeError(
                f"This probe was trained on the local model {name!r}. Pass its folder as `model`."
            )
        model = resolve_model(f"{name}@{revision}" if given is None else given)
        if model.revision != revision:
            raise RefprobeError(
                f"This probe was trained on {name} at revision {revision}, and {model.name} is at "
                f"{model.revision}. Give the same model, or train a probe on this one."
            )
        return model
