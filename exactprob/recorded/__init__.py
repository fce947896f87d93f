"""Outcomes that were recorded in a file, read a chunk at a time and never guessed at."""

from exactprob.recorded.reading import read_outcomes
from exactprob.recorded.request import Chunk

__all__ = ["Chunk", "read_outcomes"]
