"""The peers' side of two benchmarks. It runs in their own environment, and imports nothing of ours.

A job comes as JSON on stdin. The last line of stdout is each way's seconds and answers.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch


def timed(work: Callable[[], Any]) -> dict[str, Any]:
    start = time.perf_counter()
    values = work()
    return {"seconds": time.perf_counter() - start, "values": values}


def lm_eval(model: str, sentences: list[str], batch_size: int) -> dict[str, Any]:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    peer = HFLM(model, device="cpu", dtype="float32", batch_size=batch_size)
    requests = [Instance("loglikelihood", {}, ("", text), i) for i, text in enumerate(sentences)]
    peer.loglikelihood(requests[:8], disable_tqdm=True)
    return timed(lambda: [value for value, _ in peer.loglikelihood(requests, disable_tqdm=True)])


def transformer_lens(model: str, ways: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A layer's heads are one batch, and only the last position gets logits."""
    from transformer_lens import TransformerBridge

    peer = TransformerBridge.boot_transformers(model, device="cpu", dtype=torch.float32)
    depth, heads = peer.cfg.n_layers, torch.arange(peer.cfg.n_heads)

    def patch(context: str, other: str, candidates: list[str], where: str, cached: bool) -> list[Any]:
        tokens, other_tokens = (peer.to_tokens(text, prepend_bos=False) for text in (context, other))
        targets = [peer.to_single_token(candidate) for candidate in candidates]
        _, donor = peer.run_with_cache(
            other_tokens, names_filter=lambda name: name.endswith("hook_z"), stop_at_layer=depth
        )
        places, options = slice(-1 if where == "last" else 0, None), {}
        if cached:
            _, past = peer(tokens[:, :-1], return_type="logits_and_cache", logits_to_keep=1)
            past.batch_repeat_interleave(len(heads))
            tokens, options = tokens[:, -1:], {"past_key_values": past}

        def swap(outputs: torch.Tensor, hook: Any, name: str) -> torch.Tensor:
            outputs[heads, places, heads] = donor[name][0, places].transpose(0, 1)
            return outputs

        values = []
        for name in (f"blocks.{layer}.attn.hook_z" for layer in range(depth)):
            with peer.hooks(fwd_hooks=[(name, partial(swap, name=name))]):
                states = peer(tokens.expand(len(heads), -1), stop_at_layer=depth, **options)
            values.append(states[:, -1:])
            if cached:
                past.crop(-1)
        logits = peer.unembed(peer.ln_final(torch.cat(values, 1)))
        return logits.log_softmax(-1)[..., targets].permute(2, 1, 0).tolist()

    def patch_all(items: list[list[Any]], where: str, cached: bool) -> list[Any]:
        return [patch(context, other, candidates, where, cached) for context, other, candidates in items]

    patch("She said", "He said", [" she"], "last", False)
    return [timed(partial(patch_all, **way)) for way in ways]


if __name__ == "__main__":
    with torch.no_grad():
        print(json.dumps(globals()[sys.argv[1]](**json.load(sys.stdin))))
