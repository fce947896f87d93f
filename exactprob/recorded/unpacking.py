"""Compressed files, read to their very end."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable
from typing import IO, Any

_PIECE = 2**16


def unpacked(stream: Any) -> Any:
    """None if it is not compressed."""
    start = stream.peek(8)
    if start.startswith(b"\x1f\x8b"):
        return gzip.open(stream)
    if re.match(rb"BZh\d(1AY|\x17rE)", start):
        return io.BufferedReader(_Streams(stream, bz2.BZ2Decompressor))
    if start.startswith(b"\xfd7zXZ\0"):
        return io.BufferedReader(_Streams(stream, lzma.LZMADecompressor))
    return None


class _Streams(io.RawIOBase):
    """`bz2.open` and `lzma.open` take a later stream that they cannot read for the end."""

    def __init__(self, packed: IO[bytes], new_decompressor: Callable[[], Any]) -> None:
        self._packed, self._new = packed, new_decompressor
        self._decompressor = new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = b""
        while not content:
            piece = b""
            if self._decompressor.eof:
                piece = self._decompressor.unused_data
                while not (piece := piece.lstrip(b"\0")):  # xz allows padding between streams.
                    if not (piece := self._packed.read(_PIECE)):
                        return 0
                self._decompressor = self._new()
            elif self._decompressor.needs_input and not (piece := self._packed.read(_PIECE)):
                raise EOFError("it ends within a compressed stream")
            content = self._decompressor.decompress(piece, len(buffer))
        buffer[: len(content)] = content
        return len(content)
