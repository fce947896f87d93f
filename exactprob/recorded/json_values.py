"""JSON: one array of trials, or one value, array or object a line."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from exactprob.errors import InputError
from exactprob.recorded.columns import find
from exactprob.recorded.lines import Lines, split_lines
from exactprob.recorded.request import SAMPLE_ROWS, WHOLE_ROW, CellError, Request, Rows, Sheet

_REMEDY = "Write one trial a line, or one array of trials."
_MOST_IN_AN_ARRAY = 100_000_000
_CHUNK_ROWS = 8192
_Numbered = Iterator[tuple[int, Any]]


class _Object(dict[str, Any]):
    """An object that remembers its repeated keys, so that they can be refused."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.written = [key for key, _ in pairs] if len(self) < len(pairs) else []


_DECODER = json.JSONDecoder(object_pairs_hook=_Object)


def is_json(start: str, suffix: str) -> bool:
    first = start.lstrip().partition("\n")[0].strip()
    if suffix in {".jsonl", ".ndjson", ".json"} or first in {"[", "{"}:
        return True
    is_cut = len(first) > 10_000 and first.startswith("[")
    return first.startswith(('{"', '[{"')) or is_cut or isinstance(_decoded(first), list)


def json_sheet(lines: Lines, request: Request) -> Sheet:
    first, _, rest = lines.start.strip().partition("\n")
    if first.startswith("[") and (not rest or _decoded(first) is None):
        items = enumerate(_array(lines, request))
        return _sheet(items, lambda index: f"{request.name}, index {index}", request)
    return _sheet(_one_a_line(lines, request), request.place, request)


def _decoded(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(text)
    return None


def _array(lines: Lines, request: Request) -> list[Any]:
    if len(text := lines.whole(_MOST_IN_AN_ARRAY)) > _MOST_IN_AN_ARRAY:
        raise InputError(
            f"{request.name} is one JSON array of over {_MOST_IN_AN_ARRAY:,} characters. Write "
            "one trial a line; `jq -c '.[]'` does that to an array."
        )
    return _value(text, 1, request)


def _one_a_line(lines: Lines, request: Request) -> _Numbered:
    while block := lines.block():
        for text in split_lines(block):
            if text.lstrip()[:1] not in "#":
                yield lines.line, _value(text.rstrip(), lines.line, request)
            lines.line += 1


def _value(text: str, line: int, request: Request) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too large or too deeply nested")
        line += getattr(error, "lineno", 1) - 1
        raise request.error(line, f"not one JSON value ({cause}). {_REMEDY}") from None


def _sheet(items: _Numbered, place: Callable[[int], str], request: Request) -> Sheet:
    if not (top := list(islice(items, SAMPLE_ROWS))):
        raise request.empty()
    number, first = top[0]
    if isinstance(first, dict):
        objects = [value for _, value in top if isinstance(value, dict)]
        names = list(dict.fromkeys(chain(*objects)))
        cells = [[value.get(name, "") for name in names] for value in objects]
        keys: list[Any] = names
    else:
        names = [""] * (len(first) if type(first) is list else 1)
        cells = [value if type(value) is list else [value] for _, value in top]
        keys = list(range(len(names))) if type(first) is list else [None]

    def picked(key: Any, number: int, value: Any) -> Any:
        try:
            cell = _pick(value, key)
            if len(top) == 1 and key and type(cell) is list and request.counts is None:
                raise CellError(f"the only outcome is a whole array. {_REMEDY}")
        except CellError as cause:
            raise InputError(f"{place(number)}: {cause}") from None
        return cell

    def read(columns: list[int]) -> Iterator[Rows]:
        remaining = chain(top, items)
        while rows := list(islice(remaining, _CHUNK_ROWS)):
            wanted = [None if index == WHOLE_ROW else keys[index] for index in columns]
            values = [[picked(key, *row) for row in rows] for key in wanted]
            yield Rows(values, lambda row, rows=rows: place(rows[row][0]))  # type: ignore[misc]

    sample = [[cell if isinstance(cell, str) else repr(cell) for cell in row] for row in cells]
    return Sheet(names, sample, place(number), read, has_whole_rows=not isinstance(first, dict))


def _pick(value: Any, key: str | int | None) -> Any:
    if key is None:
        return value
    if isinstance(value, _Object) and isinstance(key, str):
        if value.written.count(key) > 1:
            raise CellError(f"the key {key!r} is there twice. Keep one.")
        if key in value:
            return value[key]
        if not key.isdigit():
            return list(value.values())[find(key, list(value))]
    elif type(value) is list and isinstance(key, int) and key < len(value):
        return value[key]
    name = key + 1 if isinstance(key, int) else repr(key)
    raise CellError(f"there is no column {name} in {value!r:.60}. Give every trial the same shape.")
