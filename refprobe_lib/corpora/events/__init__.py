"""Pairs of events, and the texts that a model reads of them."""
