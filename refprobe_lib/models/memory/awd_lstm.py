"""AWD-LSTM (Merity, Keskar and Socher 2018): stacked LSTMs whose recurrent weights are dropped out."""

from itertools import pairwise

from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import dropout

Memory = list[tuple[Tensor, Tensor]]  # each layer's last output and cell


class AwdLstm(nn.Module):
    """The last layer is as narrow as the embeddings, so that they can serve as the softmax's weights."""

    def __init__(self, vocabulary: int, width: int, hidden: int, layers: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = dropout
        self.embedding = nn.Embedding(vocabulary, width)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        widths = [width, *[hidden] * (layers - 1), width]
        self.layers = nn.ModuleList(nn.LSTM(a, b, batch_first=True) for a, b in pairwise(widths))
        for name, weight in self.layers.named_parameters():
            # PyTorch's default shrinks the signal at each layer, and a short training never recovers.
            if "weight_ih" in name:
                nn.init.normal_(weight, std=3 * weight.shape[1] ** -0.5)

    def forward(self, tokens: Tensor, memory: Memory | None = None) -> tuple[list[Tensor], Memory]:
        rate = self.dropout if self.training else 0.0
        state = self.embedding(tokens)
        if rate:  # drop whole words of the vocabulary
            state = state * dropout(state.new_ones(self.embedding.num_embeddings, 1), rate / 4)[tokens]
        states, carried = [self._locked_dropout(state, rate)], []
        for index, layer in enumerate(self.layers):
            dropped = {"weight_hh_l0": dropout(layer.get_parameter("weight_hh_l0"), rate)} if rate else {}
            state, (last, cell) = functional_call(layer, dropped, (states[-1], memory and memory[index]))
            states.append(self._locked_dropout(state, rate))
            carried.append((last.detach(), cell.detach()))
        return states, carried

    @staticmethod
    def _locked_dropout(state: Tensor, rate: float) -> Tensor:
        """Drop the same units at every step of a segment."""
        return state * dropout(state.new_ones(len(state), 1, state.shape[2]), rate) if rate else state
