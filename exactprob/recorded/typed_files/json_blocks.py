"""Lines of JSON objects, a block at a time through Arrow, where it reads them as Python would."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

_TYPES = {
    frozenset([bool]): pa.bool_(),
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([float, int]): pa.float64(),
    frozenset([str]): pa.string(),
}
_EXACT_IN_FLOAT = 2**53


class JsonBlocks:
    """The first objects settle each key's type. A block that has anything else is left alone."""

    def __init__(
        self, objects: Sequence[Mapping[str, Any]], keys: Sequence[str], keeps_types: bool
    ) -> None:
        """With `keeps_types`, a whole number among decimals must stay an int."""
        kinds = {key: frozenset(type(x[key]) for x in objects if key in x) for key in keys}
        types = {key: _TYPES.get(kind - {type(None)}) for key, kind in kinds.items()}
        self._types = {key: kind for key, kind in types.items() if kind and key.isprintable()}
        # Text beside the outcomes is searched for labels of totals, so none may be passed over.
        self._is_possible = all(key in self._types or str not in kinds[key] for key in keys)
        self._keeps_types = keeps_types

    def read(
        self, block: str, wanted: Sequence[str], is_whole: bool
    ) -> tuple[list[Any], dict[str, Any]] | None:
        """The wanted columns, and the text of the others. A whole row may have no new key."""
        if not (self._is_possible and self._types.keys() >= set(wanted)):
            return None
        try:
            content = block.encode()
            table = arrow_json.read_json(
                pa.BufferReader(content),
                arrow_json.ReadOptions(use_threads=False, block_size=len(content)),
                arrow_json.ParseOptions(
                    pa.schema(self._types), False, "error" if is_whole else "ignore"
                ),
            ).combine_chunks()
        except (pa.ArrowInvalid, UnicodeError):
            return None
        if not _has_one_object_a_line(content, len(table)):
            return None
        columns = [self._plain(table[key].chunk(0)) for key in wanted]
        if any(column is None for column in columns):
            return None
        texts = (x for x, kind in self._types.items() if kind == pa.string() and x not in wanted)
        return columns, {key: table[key].chunk(0).cast(pa.binary()) for key in texts}

    def _plain(self, column: Any) -> Any:
        if column.null_count:
            return None
        if column.type == pa.string():
            coded = column.dictionary_encode()
            texts = np.array(coded.dictionary.to_pylist(), dtype=object)
            return texts[coded.indices.to_numpy()].tolist()
        values = column.to_numpy(zero_copy_only=False)
        if values.dtype.kind != "f":
            return values
        may_be_ints = self._keeps_types and (values == values.round()).any()
        return values if np.abs(values).max() < _EXACT_IN_FLOAT and not may_be_ints else None


def _has_one_object_a_line(content: bytes, objects: int) -> bool:
    """Arrow takes any space between them. But within a value, no { can follow a }."""
    codes = np.frombuffer(content, dtype=np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    are_whole = (codes[starts] == ord("{")) & (codes[ends - 1] == ord("}"))
    return len(ends) == objects and bool(are_whole.all())
