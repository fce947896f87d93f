"""The five problems' answers, each derived from its rules."""

from exactprob.formulas.catalogue import derive

__all__ = ["derive"]
