"""Take bfloat16 only where it is faster and a model's states survive it."""

from collections.abc import Sequence
from contextlib import suppress

import torch
from torch import Tensor

from refprobe_lib import cache, hardware
from refprobe_lib.corpora.document import Document
from refprobe_lib.errors import RefprobeError, check_choice
from refprobe_lib.models import loaded
from refprobe_lib.models.reader import Model

LEAST_COSINE = 0.999

# One text for every corpus, so that a model's precision does not depend on what it is asked to read.
TRIAL_TEXT = """
The ferry to Skarvøy left at 6:40 , ten minutes late , with 212 passengers and a lorry full of oranges .
Its captain , Ingrid Halloran , had warned the company twice that the port engine was running hot . They
told her it could wait until March . " I do n't blame the mechanics , " she said afterwards . " They did
what we asked of them , and you ca n't mend a bearing with a memo . " Her brother , who farms sheep on the
island , was waiting on the quay when he saw the smoke . He rang the coastguard , and two of its boats
reached the ship before noon . Nobody was hurt . In a report published on Tuesday ( 14 May ) , the inquiry
found that maintenance spending had fallen by 38 % since 2019 , while dividends rose . Its authors
recommend that inspections be made compulsory ; the minister has promised to consider this , although he
would not say when . To make the marmalade , first scrub your oranges and halve them . Squeeze the juice
into a heavy pan , tie the pips in muslin , and let everything simmer until the peel is soft . If it has
not set after twenty minutes , do not panic : boil it again ! Why should any of this matter to a
historian ? Because prices , unlike memoirs , rarely flatter themselves . Between the two wars the
islanders sold their wool through a cooperative , whose ledgers survive almost complete . We coded each
entry by household and season , and estimated a simple model of debt ( see Table 3 ) . The results
suggest that widows borrowed less than their neighbours , but repaid sooner . Old Tobias would have
laughed at us . All that winter he sat by the stove , mending nets that no one would use , and the cat
watched him as though it knew . " Well , yeah , I mean , that 's just how he was , " his granddaughter
told me . " Um , do you want some more tea ? "
"""


def standardised_cosines(exact: Tensor, rounded: Tensor) -> Tensor:
    """Each layer's mean cosine between states [layers, words, width], standardised as a probe would.

    Raw cosines would only compare the few huge dimensions that some models have.
    """
    mean, deviation = exact.mean(1, keepdim=True), exact.std(1, keepdim=True).clamp(min=1e-6)
    return torch.cosine_similarity((exact - mean) / deviation, (rounded - mean) / deviation, dim=-1).mean(1)


def bfloat16_cosines(model: Model, device: torch.device) -> list[float]:
    """How well each layer's states in bfloat16 agree with those in float32."""

    def states(dtype: torch.dtype, layers: list[int]) -> Tensor:
        pieces = loaded.load(model, dtype, device).read(
            [Document("trial", TRIAL_TEXT.split())], layers, "last"
        )
        ordered = sorted(pieces, key=lambda piece: piece.first_word)
        # A causal model's first state is far larger than the rest, and would flatter their agreement.
        return torch.cat([piece.states for piece in ordered], dim=1)[:, 1:].float()

    def compare() -> list[float]:
        widths = loaded.shape(model, torch.float32, device).widths
        layers, cosines = [layer for layer, width in enumerate(widths) if width], torch.zeros(len(widths))
        exact = states(torch.float32, layers)
        with suppress(RefprobeError, RuntimeError):  # some networks cannot run in bfloat16 at all
            cosines[layers] = standardised_cosines(exact, states(torch.bfloat16, layers))
        return cosines.nan_to_num().tolist()

    code = cache.code_version(__name__)
    return cache.record("models", cache.key(code, model.revision, model.code_version, device.type), compare)


def choose_precision(precision: str, model: Model, layers: Sequence[int], device: torch.device) -> str:
    check_choice("precision", precision, ["auto", *hardware.DTYPES])
    if precision != "auto":
        return precision
    if not hardware.gains_from_bfloat16(device):
        return "float32"
    cosines = bfloat16_cosines(model, device)
    return "bfloat16" if all(cosines[layer] >= LEAST_COSINE for layer in layers) else "float32"
