"""Transformer-XL (Dai et al. 2019): attention by relative position, over a memory of earlier segments."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

Memory = list[Tensor]  # each layer's last `span - 1` inputs


class Layer(nn.Module):
    def __init__(self, width: int, hidden: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.position = nn.Linear(width, width, bias=False)
        self.content_bias = nn.Parameter(torch.zeros(heads, 1, width // heads))
        self.position_bias = nn.Parameter(torch.zeros(heads, 1, width // heads))
        self.output = nn.Linear(width, width, bias=False)
        self.attention_norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, hidden)
        self.contract = nn.Linear(hidden, width)
        self.feedforward_norm = nn.LayerNorm(width)
        self.drop = nn.Dropout(dropout)

    def forward(self, state: Tensor, context: Tensor, distances: Tensor) -> Tensor:
        """`context` is the memory followed by `state`. `distances` encodes span - 1 down to 0."""
        query = self._by_head(self.query(state))
        key, value = map(self._by_head, self.key_value(context).chunk(2, dim=-1))
        scale = query.shape[-1] ** -0.5
        by_content = ((query + self.content_bias) * scale) @ key.mT
        by_distance = ((query + self.position_bias) * scale) @ self._by_head(self.position(distances)).mT
        attended = (by_content + _skew(by_distance)).softmax(dim=-1) @ value
        state = self.attention_norm(state + self.drop(self.output(attended.transpose(1, 2).flatten(2))))
        return self.feedforward_norm(state + self.drop(self.contract(self.drop(self.expand(state).relu()))))

    def _by_head(self, vectors: Tensor) -> Tensor:
        return vectors.unflatten(-1, (self.heads, -1)).transpose(-2, -3)


def _skew(scores: Tensor) -> Tensor:
    """Move row i right by i, to lie under its keys. Keys outside the row's span get minus infinity."""
    time, span = scores.shape[-2:]
    padded = pad(scores, (0, time), value=-torch.inf).flatten(-2)
    return padded[..., :-time].unflatten(-1, (time, span + time - 1))


class TransformerXl(nn.Module):
    """Each token attends to the last `span` tokens, so states do not depend on where segments are cut."""

    def __init__(
        self,
        vocabulary: int,
        width: int,
        hidden: int,
        layers: int,
        heads: int,
        span: int,
        farthest: int | None = None,  # greater distances share this one's encoding
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.span, self.farthest = span, farthest or span
        self.embedding = nn.Embedding(vocabulary, width)
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.layers = nn.ModuleList(Layer(width, hidden, heads, dropout) for _ in range(layers))
        self.drop = nn.Dropout(dropout)

    def forward(self, tokens: Tensor, memory: Memory | None = None) -> tuple[list[Tensor], Memory]:
        width = self.embedding.embedding_dim
        states, carried = [self.drop(self.embedding(tokens) * width**0.5)], []
        # Angles stay in float32 whatever the weights are: bfloat16 cannot count past 256.
        steps = torch.arange(self.span - 1, -1, -1.0, device=tokens.device).clamp(max=self.farthest)
        angles = steps[:, None] / 10000 ** (torch.arange(0, width, 2, device=tokens.device) / width)
        distances = torch.cat([angles.sin(), angles.cos()], dim=1).to(states[0].dtype)
        # A text starts on a memory of zeros, as it does in transformers.
        memory = memory or [states[0].new_zeros(len(tokens), self.span - 1, width)] * len(self.layers)
        for layer, earlier in zip(self.layers, memory, strict=True):
            context = torch.cat([earlier, states[-1]], dim=1)
            states.append(layer(states[-1], context, distances))
            carried.append(context[:, tokens.shape[1] :].detach())
        return states, carried
