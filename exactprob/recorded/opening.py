"""Opens a source, unpacks it, and tells its format by its first bytes."""

from __future__ import annotations

import io
import json
import lzma
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from exactprob.errors import InputError
from exactprob.recorded import arrays, workbooks
from exactprob.recorded.delimited import delimited_sheet
from exactprob.recorded.json_values import is_json, json_sheet
from exactprob.recorded.lines import Lines
from exactprob.recorded.request import Request, Sheet
from exactprob.recorded.unpacking import unpacked

_BINARY = {
    b"\x93NUMPY": arrays.numpy_sheet,
    b"PAR1\x15": arrays.parquet_sheet,
    b"ARROW1\0": arrays.feather_sheet,
    b"PK\x03\x04": workbooks.workbook_sheet,
}
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, pa.ArrowException)


@contextmanager
def opened(source: str | os.PathLike[str], request: Request) -> Iterator[Sheet]:
    with ExitStack() as stack:
        stream = _stream(source, request, stack)
        try:
            yield _sheet(stream, source, request, stack)
        except _DAMAGE as error:
            raise InputError(
                f"{request.name} is damaged or cut short ({error!s:.100}). Copy or save it again."
            ) from None
        except UnicodeError as error:
            raise InputError(
                f"{request.name} is not valid text ({error!s:.100}). Save it again as UTF-8."
            ) from None


def _stream(source: str | os.PathLike[str], request: Request, stack: ExitStack) -> Any:
    if source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError(
                "Nothing is piped to standard input. Pipe the outcomes in, or name a file."
            )
        stream = io.BufferedReader(sys.stdin.buffer)  # type: ignore[type-var]
        stack.callback(stream.detach)
        return stream
    try:
        return stack.enter_context(open(source, "rb"))
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Cannot read {request.name}: {cause}. Check the path.") from None


def _sheet(
    stream: Any, source: str | os.PathLike[str], request: Request, stack: ExitStack
) -> Sheet:
    suffix, is_a_plain_file = Path(source).suffix.lower(), os.path.isfile(source) and source != "-"
    if (content := unpacked(stream)) is not None:
        stream, is_a_plain_file = stack.enter_context(content), False
        suffix = Path(Path(source).stem).suffix.lower()
    start = stream.peek(8)
    for magic, read in _BINARY.items():
        if start.startswith(magic):
            return read(os.fspath(source) if is_a_plain_file else _copy(stream, stack), request)
    if suffix == ".npy":
        raise InputError(f"{request.name} is not in NumPy's format. Write it with numpy.save.")
    if start.startswith(_OLD_WORKBOOK):
        raise InputError(f"{request.name} is an old or a locked workbook. Save it as xlsx or CSV.")
    # Bytes of another encoding matter only in the cells that are used, which refuse them.
    text = io.TextIOWrapper(stream, json.detect_encoding(start), "surrogateescape")
    stack.callback(text.detach)
    lines = Lines(text, request)
    return (json_sheet if is_json(lines.start, suffix) else delimited_sheet)(lines, request)


def _copy(stream: Any, stack: ExitStack) -> str:
    """These formats cannot be read from front to back."""
    folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
    with open(path := os.path.join(folder, "outcomes"), "wb") as file:
        shutil.copyfileobj(stream, file)
    return path
