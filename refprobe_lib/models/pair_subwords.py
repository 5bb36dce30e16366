"""Two texts as `[CLS] a [SEP] b [SEP]`."""

from collections.abc import Sequence
from typing import Any

from refprobe_lib.errors import RefprobeError


def pair_subwords(tokenizer: Any, first: Sequence[str], second: Sequence[str], limit: int) -> Any:
    """The tokenizer's `input_ids` and, where the model has them, `token_type_ids`. Nothing is cut."""
    # A corpus word spelt [SEP] stays text.
    encoded = tokenizer(list(first), list(second), split_special_tokens=True, verbose=False)
    if any(ids[0] != tokenizer.cls_token_id for ids in encoded["input_ids"]):
        raise RefprobeError("Event pairs need an encoder whose input starts with [CLS], such as BERT.")
    if (longest := max(map(len, encoded["input_ids"]))) > limit:
        raise RefprobeError(
            f"A pair of events has {longest} subwords, and the model reads {limit} at most. "
            "Shorten the longest events, or choose a model with a longer context."
        )
    return encoded
