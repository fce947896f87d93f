"""Opening a source, and choosing its reader."""

from __future__ import annotations

import codecs
import io
import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO

from exactprob.errors import InputError
from exactprob.recorded.jsonlines import is_json_lines, read_json_lines
from exactprob.recorded.request import Chunk, Request
from exactprob.recorded.tables import read_table

_MAX_LINE = 1_000_000
_BLOCK = 1 << 16
_HEAD_ROWS = 2000
_HEAD_CHARACTERS = 2_000_000
_NPY = b"\x93NUMPY"
# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_ENCODINGS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or an archive. Save the outcomes as CSV or as one .npy file",
    b"\xd0\xcf\x11\xe0": "a workbook. Save its sheet as CSV",
    b"\x1f\x8b": "compressed. Unpack it, or pipe it in through zcat and name the file as -",
    b"PAR1\x15": "a Parquet file. Save the column as CSV or .npy",
}


def read_outcomes(
    source: str | os.PathLike[str],
    *,
    column: str | int | None = None,
    counts: str | int | None = None,
    decimal: str | None = None,
    numeric: bool = True,
    labels: Collection[str] = (),
    note: Callable[[str], None] = lambda sentence: None,
    on_header: Callable[[Sequence[str]], None] = lambda names: None,
) -> Iterator[Chunk]:
    """The outcomes in a file, or on standard input for "-", in constant memory.

    `column` and `counts` are headers, or positions from 1. `counts="none"` says that each row is
    one trial, whatever the other columns look like. `decimal` is "." or ",".

    With `numeric`, every cell must be a number or a truth word. Otherwise text stays text, and so
    does any of `labels`. `note` is told of each kind of line that is skipped as holding no outcome.

    A fault may be found as late as the last line, so judge nothing until the iterator ends.
    """
    if decimal not in {None, ".", ","}:
        raise InputError(f"decimal is {decimal!r}, but a decimal mark is '.' or ','.")
    plain_rows = counts is False or str(counts).lower() == "none"
    request = Request(
        name="standard input" if source == "-" else os.fspath(source),
        column=None if column is None else str(column),
        counts=None if plain_rows else str(counts),
        plain_rows=plain_rows and counts is not None,
        decimal=decimal,
        numeric=numeric,
        labels=frozenset(() if numeric else labels),
        note=note,
        on_header=on_header,
    )
    return _chunks(source, request)


def _chunks(source: str | os.PathLike[str], request: Request) -> Iterator[Chunk]:
    found = False
    try:
        with _opened(source) as stream:
            for chunk in _read(stream, Path(source).suffix.lower(), request):
                found = True
                yield chunk
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Cannot read {request.name}: {cause}. Check the path.") from None
    if not found:
        raise request.empty()


def _opened(source: str | os.PathLike[str]) -> AbstractContextManager[IO[bytes]]:
    if source != "-":
        return open(source, "rb")
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError(
            "Nothing is piped to standard input. Pipe the outcomes in, or name a file."
        )
    return nullcontext(sys.stdin.buffer)


def _read(stream: IO[bytes], suffix: str, request: Request) -> Iterator[Chunk]:
    start = stream.read(len(_NPY))
    if start == _NPY:
        from exactprob.recorded.arrays import read_array

        return read_array(stream, request)
    if suffix == ".npy":
        raise InputError(f"{request.name} is not in NumPy's format. Write it with numpy.save.")
    for magic, description in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise InputError(f"{request.name} is {description}.")
    lines = _lines(start, stream, request)
    head = _head(lines)
    reader = read_json_lines if is_json_lines(head, suffix) else read_table
    return reader(head, lines, request)


def _lines(start: bytes, stream: IO[bytes], request: Request) -> Iterator[str]:
    """Each line with its ending as "\\n", and none so long that it would fill the memory."""
    encoding = next((name for marks, name in _ENCODINGS.items() if start.startswith(marks)), None)
    # Bytes of another encoding matter only in the cells that are used, which refuse them.
    decoder = codecs.getincrementaldecoder(encoding or "utf-8")(
        "strict" if encoding else "surrogateescape"
    )
    decode = io.IncrementalNewlineDecoder(decoder, translate=True).decode
    done, unfinished = 0, ""
    for block in chain([start], iter(lambda: stream.read(_BLOCK), b""), [b""]):
        try:
            # Files that were joined end to end have a byte-order mark at each join.
            text = unfinished + decode(block, not block).replace("\ufeff", "")
        except UnicodeError:
            raise request.error(
                done + 1, f"from here on, this is not valid {encoding}. Save it again as UTF-8."
            ) from None
        if "\0" in text:
            raise request.error(
                done + 1 + text.count("\n", 0, text.index("\0")),
                "a NUL byte, as in a binary file or in UTF-16 without its byte-order mark. "
                "Save the outcomes as UTF-8 text.",
            )
        whole, ending, unfinished = text.rpartition("\n")
        yield from io.StringIO(whole + ending, newline="\n")
        done += text.count("\n")
        if len(unfinished) > _MAX_LINE:
            raise request.error(
                done + 1, f"over {_MAX_LINE:,} characters long. Write one trial a line."
            )
    # DOS programs end a file with Ctrl-Z.
    if last := unfinished.removesuffix("\x1a"):
        yield last


def _head(lines: Iterator[str]) -> list[str]:
    """The lines from which the layout is worked out."""
    head, rows, characters = [], 0, 0
    for line in lines:
        head.append(line)
        rows += not line.isspace()
        characters += len(line)
        if rows == _HEAD_ROWS or characters > _HEAD_CHARACTERS:
            break
    return head
