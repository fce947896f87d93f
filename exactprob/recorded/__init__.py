"""Outcomes that were recorded in a file, read a chunk at a time and never guessed at."""

from exactprob.recorded.reading import read_outcomes
from exactprob.recorded.request import Chunk
from exactprob.recorded.rows import column_names, read_rows

__all__ = ["Chunk", "column_names", "read_outcomes", "read_rows"]
