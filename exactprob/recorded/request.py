"""What every reader is asked for, and what it hands back."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from exactprob.errors import InputError

CHUNK_ROWS = 8192


class Chunk(NamedTuple):
    """Consecutive outcomes. `counts[i]`, where present, is at least 1."""

    values: Any
    """A list of bools, ints, floats, text or tuples; or a NumPy array with one row an outcome."""
    counts: list[int] | None
    where: Callable[[int], str]
    """The place of `values[i]`, such as "runs.csv, line 17"."""


class CellError(Exception):
    """Why a cell cannot be read. The reader that catches it adds the place."""


@dataclass(frozen=True)
class Request:
    name: str
    column: str | None
    counts: str | None
    plain_rows: bool
    """Whether the user has said that each row is one trial."""
    decimal: str | None
    numeric: bool
    labels: frozenset[str]
    note: Callable[[str], None]
    on_header: Callable[[Sequence[str]], None]

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def error(self, line: int, cause: object) -> InputError:
        return InputError(f"{self.place(line)}: {cause}")

    def empty(self) -> InputError:
        return InputError(f"{self.name} holds no outcomes. Check that the run wrote any.")


def option(name: str, value: str) -> str:
    """A setting as both the command and `verify_samples` spell it."""
    return (
        f"--{name} {shlex.quote(value) if value.isprintable() else ascii(value)} ({name}={value!r})"
    )


def in_chunks(rows: Iterable[tuple[int, Any, int]], request: Request) -> Iterator[Chunk]:
    """Group rows of a line, an outcome and a count."""
    # An outcome with a count of 0 did not occur, and may well be an impossible one.
    remaining = iter(rows) if request.counts is None else (row for row in rows if row[2])
    while batch := list(islice(remaining, CHUNK_ROWS)):
        lines, values, counts = zip(*batch, strict=True)
        yield Chunk(
            list(values),
            None if request.counts is None else list(counts),
            lambda index, lines=lines: request.place(lines[index]),  # type: ignore[misc]
        )
