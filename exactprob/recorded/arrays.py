"""NumPy's .npy files, read a slice at a time. Nothing is ever unpickled."""

from __future__ import annotations

import io
import math
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from exactprob.errors import InputError
from exactprob.recorded.cells import Cells, as_outcome, whole_count
from exactprob.recorded.columns import choose
from exactprob.recorded.request import CellError, Chunk, Request

_CHUNK_BYTES = 1 << 19
_MAX_ROW_BYTES = 1 << 19
_SAMPLE_ROWS = 2000
_HEADERS = {b"\1\0": npy.read_array_header_1_0, b"\2\0": npy.read_array_header_2_0}


@dataclass(frozen=True)
class _Stored:
    stream: IO[bytes]
    start: int
    shape: tuple[int, ...]
    by_columns: bool
    dtype: np.dtype[Any]

    @property
    def row_bytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape[1:])

    def rows(self, first: int, number: int) -> Any:
        total = self.shape[0]
        number = min(number, total - first)
        if self.by_columns and len(self.shape) == 2:
            columns = [self._items(j * total + first, number) for j in range(self.shape[1])]
            return np.stack(columns, axis=1)
        width = math.prod(self.shape[1:])
        return self._items(first * width, number * width).reshape(number, *self.shape[1:])

    def _items(self, first: int, number: int) -> Any:
        self.stream.seek(self.start + first * self.dtype.itemsize)
        items = np.frombuffer(self.stream.read(number * self.dtype.itemsize), self.dtype, number)
        return items.astype(self.dtype.newbyteorder("="))


def read_array(stream: IO[bytes], request: Request) -> Iterator[Chunk]:
    """`stream` stands just after the magic word."""
    if stream.seekable():
        yield from _chunks(_stored(stream, request), request)
        return
    # An array that is stored by columns cannot be read in order from a pipe.
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield from _chunks(_stored(copy, request), request)


def _stored(stream: IO[bytes], request: Request) -> _Stored:
    def refuse(cause: str) -> InputError:
        return InputError(f"{request.name} {cause}")

    try:
        shape, by_columns, dtype = _HEADERS[stream.read(2)](stream)
    except (KeyError, ValueError, TypeError, SyntaxError, TokenError):
        raise refuse("has a header that cannot be read. Save it again with numpy.save.") from None
    if dtype.hasobject:
        raise refuse(
            "holds pickled objects, which could run code if they were loaded. Save an array of "
            "numbers or of text."
        )
    if len(shape) not in {1, 2} or min(shape) < 0 or (dtype.names and len(shape) == 2):
        raise refuse(f"has the shape {shape}. Save one trial a row, in one or two dimensions.")
    stored = _Stored(stream, stream.tell(), shape, by_columns, dtype)
    if not shape[0] * stored.row_bytes:
        raise request.empty()
    if stored.row_bytes > _MAX_ROW_BYTES:
        raise refuse(f"has rows of {stored.row_bytes:,} bytes. Save one trial a row.")
    extra = stream.seek(0, io.SEEK_END) - stored.start - shape[0] * stored.row_bytes
    if extra < 0:
        raise refuse(f"is cut short by {-extra:,} bytes. Copy or save it again.")
    if extra > 0:
        raise refuse(f"goes on for {extra:,} bytes after its array. Save one array in the file.")
    return stored


def _chunks(stored: _Stored, request: Request) -> Iterator[Chunk]:
    step = _CHUNK_BYTES // max(8, stored.row_bytes)
    sample = stored.rows(0, min(step, _SAMPLE_ROWS))
    column, counts = _columns(sample, request)
    cells = Cells(request, map(str, _pick(sample, column).ravel()[:_SAMPLE_ROWS]))
    for first in range(0, stored.shape[0], step):
        rows = stored.rows(first, step)
        indices = np.arange(first, first + len(rows))
        tallies = None
        if counts is not None:
            tallies = _each(whole_count, _pick(rows, counts), _locator(indices, request))
            occurred = np.flatnonzero(tallies)
            rows, indices, tallies = rows[occurred], indices[occurred], [n for n in tallies if n]
        if len(rows):
            where = _locator(indices, request)
            yield Chunk(_outcomes(_pick(rows, column), cells, where, request), tallies, where)


def _locator(indices: Any, request: Request) -> Callable[[int], str]:
    return lambda index: f"{request.name}, index {indices[index]}"


def _columns(sample: Any, request: Request) -> tuple[int | None, int | None]:
    """None for the outcomes means the whole row."""
    names = list(sample.dtype.names or [""] * math.prod(sample.shape[1:]))
    if len(names) > 1 and not any(names) and request.column is None and request.counts is None:
        return None, None
    columns = [_pick(sample, index).tolist() for index in range(len(names))]
    try:
        return choose(names, [list(map(str, row)) for row in zip(*columns, strict=True)], request)
    except CellError as cause:
        raise InputError(f"{request.name}: {cause}") from None


def _pick(rows: Any, index: int | None) -> Any:
    if index is not None and rows.dtype.names:
        return rows[rows.dtype.names[index]]
    return rows if index is None or rows.ndim == 1 else rows[:, index]


def _outcomes(values: Any, cells: Cells, where: Callable[[int], str], request: Request) -> Any:
    if values.dtype.kind not in "biufSU":
        raise InputError(
            f"{request.name} holds values of the type {values.dtype}. Save real numbers, truth "
            "values or text."
        )
    if values.dtype.kind == "S":
        values = np.strings.decode(values, "utf-8", "surrogateescape")
    if values.dtype.kind == "U" and values.ndim == 1:
        return _each(cells.outcome, values, where)
    plain = values.dtype.kind != "U" and (values.ndim == 1 or request.numeric)
    if plain and np.isfinite(values).all():
        return values
    return _each(lambda value: as_outcome(value, request), values, where)


def _each(read: Callable[[Any], Any], values: Any, where: Callable[[int], str]) -> list[Any]:
    done: list[Any] = []
    try:
        for value in values.tolist():
            done.append(read(value))
    except CellError as cause:
        raise InputError(f"{where(len(done))}: {cause}") from None
    return done
