"""The built-in corpus: synthetic local news, made from a seed by a grammar."""

from refprobe_lib.corpora.builtin.stories import builtin, generate

__all__ = ["builtin", "generate"]
