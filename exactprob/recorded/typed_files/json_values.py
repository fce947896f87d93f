"""JSON: one array of trials, or one value, array or object a line."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, count, islice
from typing import Any

from exactprob.errors import InputError
from exactprob.recorded.arrow_cells import as_bytes
from exactprob.recorded.columns import find, folded, is_position
from exactprob.recorded.request import SAMPLE_ROWS, WHOLE_ROW, CellError, Request, Rows, Sheet
from exactprob.recorded.text_files.lines import Lines, split_lines
from exactprob.recorded.typed_files.json_blocks import JsonBlocks

_ONE_SHAPE = "Give every trial the same shape, or load them with json.loads and give that list."
_REMEDY = "Write one trial a line, or one array of trials."
_MOST_IN_AN_ARRAY = 100_000_000
_MOST_NESTED = 10_000_000
_MOST_IN_A_TRIAL = 1_000_000
_CHUNK_ROWS, _CHUNK_CHARACTERS = 8192, 4_000_000
_FEW_ENTRIES, _FEW_LINES = 20, 1000
_BETWEEN = re.compile(r"[ \t\n]*([,\]]?)[ \t\n]*")
_KEY = re.compile(r'\s*[{,]\s*"(?:[^"\\]|\\.)*"\s*:\s*')
_RECORDS = re.compile(r"\[\s*(?=\{)")
_Numbered = Iterator[tuple[int, Any, int]]
"""Each trial with its line or its index, and its number of characters."""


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
        opening: int | None = lines.start.index("[")
    else:
        is_one_object = first.startswith("{") and (not rest or _decoded(first) is None)
        opening = (
            _records_in(lines.start, lines.start.index("{"), request) if is_one_object else None
        )
    if opening is None:
        body = _JsonLines(lines, request)
        return _sheet(body.head(), request.place, request, body)
    items = _array(lines, opening, request)
    return _sheet(items, lambda index: f"{request.name}, index {index}", request)


def _records_in(text: str, place: int, request: Request) -> int | None:
    """Where the next array of records opens, among the values of an object. They are objects that
    have the columns that are asked for. `place` is that of the { or the comma before a key."""
    wanted = {folded(name) for name in request.columns if not is_position(name)}
    with suppress(ValueError, RecursionError):
        while key := _KEY.match(text, place):
            array = _RECORDS.match(text, key.end())
            if array and wanted <= set(map(folded, _DECODER.raw_decode(text, array.end())[0])):
                return key.end()
            place = _DECODER.raw_decode(text, key.end())[1]
    return None


def _decoded(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(text)
    return None


def _array(lines: Lines, opening: int, request: Request) -> _Numbered:
    text = lines.whole(_MOST_IN_AN_ARRAY)
    if len(text) > _MOST_IN_AN_ARRAY:
        size = f"{_MOST_IN_AN_ARRAY:,} characters"
    elif text.count("[") + text.count("{") > _MOST_NESTED:
        size = f"{_MOST_NESTED:,} arrays and objects"
    else:
        return _entries(text, opening, request)
    raise InputError(
        f"{request.name} is one JSON array of over {size}. Write one trial a line; `jq -c '.[]'` "
        "does that to an array."
    )


def _entries(text: str, opening: int, request: Request) -> _Numbered:
    """One at a time, each from a window of the text: decoded at once, they take far more memory."""

    def fault(place: int, cause: object) -> InputError:
        line = text.count("\n", 0, place) + 1
        return request.error(line, f"not one JSON value ({cause}). {_REMEDY}")

    def mark_at(place: int) -> tuple[str, int]:
        found = _BETWEEN.match(text, place)
        assert found is not None
        return found[1], found.end()

    mark, place = mark_at(opening + 1)
    if mark == ",":
        raise fault(opening, "Expecting value")
    start, window, indices = 0, "", count()
    while mark != "]":
        if place - start > _MOST_IN_A_TRIAL or not window:
            start, window = place, text[place : place + 2 * _MOST_IN_A_TRIAL]
        try:
            value, end = _DECODER.raw_decode(window, place - start)
        except (ValueError, RecursionError) as error:
            at = start + getattr(error, "pos", place - start)
            is_long = at - place > _MOST_IN_A_TRIAL - 10
            cause = getattr(error, "msg", "too large or too deeply nested")
            raise fault(at, "a trial of over a million characters" if is_long else cause) from None
        yield next(indices), value, start + end - place
        mark, place = mark_at(start + end)
        if not mark:
            raise fault(place, "Expecting ',' delimiter")
    if not text[:opening].strip():
        if place < len(text):
            raise fault(place, "Extra data")
    elif _records_in(text, place, request) is not None:
        raise InputError(f"{request.name} has records under several keys. Save those of one.")
    elif len(text) - place > _MOST_IN_A_TRIAL or _decoded('{"": []' + text[place:]) is None:
        raise fault(place, "Extra data")


class _JsonLines:
    """One value a line."""

    def __init__(self, lines: Lines, request: Request) -> None:
        self._lines, self._request, self._skipped = lines, request, 0

    def head(self) -> _Numbered:
        """Enough whole blocks to show the shape of the table."""
        for block in self.blocks():
            yield from self.values_in(block)
            if self._lines.line - self._skipped > SAMPLE_ROWS:
                return

    def blocks(self) -> Iterator[str]:
        while block := self._lines.block():
            self._request.refuse_padding(self._lines.line, self._skipped)
            yield block

    def values_in(self, block: str) -> _Numbered:
        lines = self._lines
        for text in split_lines(block):
            if text.lstrip()[:1] not in "#":
                yield lines.line, _value(text.rstrip(), lines.line, self._request), len(text)
            else:
                self._skipped += 1
            lines.line += 1

    def passed(self, count: int) -> Callable[[int], str]:
        """The places of so many lines, which were read at once."""
        first = self._lines.line
        self._lines.line += count
        return lambda row: self._request.place(first + row)


def _value(text: str, line: int, request: Request) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too large or too deeply nested")
        line += getattr(error, "lineno", 1) - 1
        raise request.error(line, f"not one JSON value ({cause}). {_REMEDY}") from None


def _sheet(
    items: _Numbered, place: Callable[[int], str], request: Request, body: _JsonLines | None = None
) -> Sheet:
    """`body` has the lines that follow the items."""
    top = _some(items, SAMPLE_ROWS)
    if all(value in ([], {}) for _, value in top):
        raise request.empty()
    number, first = top[0]
    if type(first) is list and len(first) > max(len(top), _FEW_ENTRIES) and len(top) < _FEW_LINES:
        raise InputError(
            f"{place(number)}: this array has {len(first):,} entries, so it may be a batch of "
            f"trials, and not one trial. {_REMEDY}"
        )
    if isinstance(first, dict) and len(top) == 1 and request.counts is None:
        _refuse_one_object(first, request)
    if isinstance(first, dict):
        objects = [value for _, value in top if isinstance(value, dict)]
        names = list(dict.fromkeys(chain(*objects)))
        cells = [[value.get(name, "") for name in names] for value in objects]
        keys: list[Any] = names
    else:
        names = [""] * (len(first) if type(first) is list else 1)
        cells = [value if type(value) is list else [value] for _, value in top]
        keys = list(range(len(names))) if type(first) is list else [None]

    is_row_whole = isinstance(first, dict) and len(names) > 1 and not request.columns
    known = set(names)

    def require_known_keys(rows: list[tuple[int, Any]]) -> None:
        for number, value in rows:
            if isinstance(value, dict) and not known.issuperset(value):
                key = next(x for x in value if x not in known)
                raise InputError(
                    f"{place(number)}: the first trials have no key {key!r:.60}. {_ONE_SHAPE}"
                )

    def picked(key: Any, number: int, value: Any) -> Any:
        try:
            cell = _pick(value, key)
            if len(top) == 1 and key and type(cell) is list and request.counts is None:
                raise CellError(f"the only outcome is a whole array. {_REMEDY}")
        except CellError as cause:
            raise InputError(f"{place(number)}: {cause}") from None
        return cell

    def read(columns: list[int]) -> Iterator[Rows]:
        yield from one_by_one(chain(((*row, 0) for row in top), items), columns)
        if body is None:
            return
        is_keyed = isinstance(first, dict)
        quick = JsonBlocks(objects, names, request.calls_a_function) if is_keyed else None
        for block in body.blocks():
            if found := quick and quick.read(block, [names[i] for i in columns], is_row_whole):
                others = {names.index(key): texts for key, texts in found[1].items()}
                yield Rows(found[0], body.passed(len(found[0][0])), others)
            else:
                yield from one_by_one(body.values_in(block), columns)

    def one_by_one(items: _Numbered, columns: list[int]) -> Iterator[Rows]:
        for rows in iter(lambda: _some(items, _CHUNK_ROWS), []):
            require_known_keys(rows if is_row_whole else [])
            wanted = [None if index == WHOLE_ROW else keys[index] for index in columns]
            values = [[picked(key, *row) for row in rows] for key in wanted]
            others = {
                i: as_bytes(_text_in(value, key) for _, value in rows)
                for i, key in enumerate(keys)
                if isinstance(key, str) and i not in columns
            }
            yield Rows(values, lambda row, rows=rows: place(rows[row][0]), others)  # type: ignore[misc]

    sample = [[cell if isinstance(cell, str) else repr(cell) for cell in row] for row in cells]
    are_whole = not isinstance(first, dict)
    return Sheet(names, sample, place(number), read, are_whole, has_quoted_text=True)


def _refuse_one_object(only: dict[str, Any], request: Request) -> None:
    """It would be one trial, which nobody means."""
    kinds = set(map(type, only.values()))
    remedy = f"{_REMEDY} In pandas, pass orient='records' to to_json."
    if kinds == {int}:
        remedy = (
            "If it says how often each outcome occurred, load it with json.load, and give "
            "verify_samples that mapping; JSON has made its keys text, so turn numbers back with "
            f"{{int(x): n for x, n in counts.items()}}. If its values are outcomes: {remedy}"
        )
    if _Object in kinds or not (request.columns or kinds == {list} or len(only) == 1):
        raise InputError(f"{request.name} is one JSON object, and no series of trials. {remedy}")


def _some(items: _Numbered, most: int) -> list[tuple[int, Any]]:
    """Fewer if they are long, so that they take little memory."""
    some, characters = [], 0
    for number, value, length in islice(items, most):
        some.append((number, value))
        if (characters := characters + length) > _CHUNK_CHARACTERS:
            break
    return some


def _text_in(value: Any, key: str) -> str:
    return cell if isinstance(value, dict) and type(cell := value.get(key)) is str else ""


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
    raise CellError(f"there is no column {name} in {value!r:.60}. {_ONE_SHAPE}")
