"""The paper's two architectures, AWD-LSTM and Transformer-XL, which read words and carry a memory.

Both networks are called as `states, memory = network(tokens, memory)`. `tokens` is [batch, time], `states`
has one [batch, time, width] tensor per layer, the embeddings first, and `memory` is None at a text's start.
"""
