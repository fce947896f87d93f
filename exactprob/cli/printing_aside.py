"""Keeps what a user's code prints out of a command's own output."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

_OUTPUT, _ERRORS = 1, 2


@contextmanager
def output_aside(is_wanted: bool) -> Iterator[None]:
    """It goes to standard error, and so does that of workers, subprocesses and C code."""
    if not is_wanted:
        yield
        return
    stream, saved = sys.stdout, os.dup(_OUTPUT)
    stream.flush()
    try:
        os.dup2(_ERRORS, _OUTPUT)
        with redirect_stdout(sys.stderr):
            yield
    finally:
        stream.flush()
        os.dup2(saved, _OUTPUT)
        os.close(saved)
