"""Files whose columns have types: NumPy's, Parquet and Feather. Nothing is ever unpickled."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from tokenize import TokenError
from typing import Any

import numpy as np
import pyarrow as pa

from exactprob.errors import InputError
from exactprob.recorded.request import SAMPLE_ROWS, WHOLE_ROW, Request, Rows, Sheet

_CHUNK_BYTES = 2**19
_CHUNK_ROWS = 2**16


def numpy_sheet(path: str, request: Request) -> Sheet:
    array = _mapped(path, request)
    fields, step = array.dtype.names, _CHUNK_BYTES // max(8, array[:1].nbytes)

    def column(rows: Any, index: int) -> Any:
        if fields:
            rows = rows[fields[index]]
        elif index != WHOLE_ROW and rows.ndim == 2:
            rows = rows[:, index]
        return np.array(rows, dtype=rows.dtype.newbyteorder("="))

    def read(columns: list[int]) -> Iterator[Rows]:
        for first in range(0, len(array), step):
            # It is mapped afresh, so that the pages already read are let go.
            rows = _mapped(path, request)[first : first + step]
            yield Rows([column(rows, i) for i in columns], _from_index(first, request))

    names = fields or [""] * array[:1].size
    top = array[: min(step, SAMPLE_ROWS)]
    sample = _as_text(column(top, i).tolist() for i in range(len(names)))
    return Sheet(names, sample, request.name, read, has_whole_rows=not fields and len(names) > 1)


def _mapped(path: str, request: Request) -> Any:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, TypeError, SyntaxError, TokenError, OverflowError) as error:
        if "Python objects" in str(error):
            raise InputError(
                f"{request.name} holds pickled objects, which could run code if they were loaded. "
                "Save an array of numbers or of text."
            ) from None
        raise InputError(
            f"{request.name} is cut short, or has a header that cannot be read. Save it again "
            "with numpy.save."
        ) from None
    if array.ndim not in {1, 2} or (array.dtype.names and array.ndim == 2):
        fault = f"has the shape {array.shape}. Save one trial a row, in one or two dimensions."
    elif not array.nbytes:
        raise request.empty()
    elif array[:1].nbytes > _CHUNK_BYTES:
        fault = f"has rows of {array[:1].nbytes:,} bytes. Save one trial a row."
    elif extra := os.path.getsize(path) - array.offset - array.nbytes:
        fault = f"goes on for {extra:,} bytes after its array. Save one array in the file."
    else:
        return array
    raise InputError(f"{request.name} {fault}")


def parquet_sheet(path: str, request: Request) -> Sheet:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.OSFile(path), buffer_size=_CHUNK_BYTES, pre_buffer=False)
    return _arrow_sheet(file.schema_arrow, lambda: file.iter_batches(_CHUNK_ROWS), request)


def feather_sheet(path: str, request: Request) -> Sheet:
    file = pa.ipc.open_file(pa.OSFile(path))
    numbers = range(file.num_record_batches)
    return _arrow_sheet(file.schema, lambda: map(file.get_batch, numbers), request)


def _arrow_sheet(schema: Any, batches: Callable[[], Iterator[Any]], request: Request) -> Sheet:
    # pandas stores an index that has no name as a column.
    places = [i for i, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    top = next(filter(len, batches()), None)
    if top is None or not places:
        raise request.empty()

    def read(columns: list[int]) -> Iterator[Rows]:
        first = 0
        for batch in filter(len, batches()):
            yield Rows([_plain(batch[places[i]]) for i in columns], _from_index(first, request))
            first += len(batch)

    sample = _as_text(_listed(top[i][:SAMPLE_ROWS]) for i in places)
    return Sheet([schema.names[i] for i in places], sample, request.name, read)


def _plain(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        return column.cast(pa.large_binary()).fill_null(b"")
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if (is_number or column.type == pa.bool_()) and not column.null_count:
        return column.to_numpy(zero_copy_only=False)
    return _listed(column)


def _listed(column: Any) -> list[Any]:
    if pa.types.is_temporal(column.type):  # Python has no type for some, and none is an outcome.
        return [column.type] * len(column)
    if pa.types.is_decimal(column.type):
        return [None if value is None else float(value) for value in column.to_pylist()]
    return column.to_pylist()


def _as_text(columns: Iterable[list[Any]]) -> list[list[str]]:
    return [list(map(str, row)) for row in zip(*columns, strict=True)]


def _from_index(first: int, request: Request) -> Callable[[int], str]:
    return lambda row: f"{request.name}, index {first + row}"
