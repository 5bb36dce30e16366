"""Readers of corpora that mark events."""
