"""JSON Lines: one value, array or object a line."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from exactprob.recorded.cells import Cells, as_outcome, whole_count
from exactprob.recorded.columns import choose, find
from exactprob.recorded.request import CellError, Chunk, Request, in_chunks

_ONE_A_LINE = "Write one trial a line; `jq -c '.[]'` does that to a JSON array."


class _Object(list[tuple[str, Any]]):
    """An object's pairs, in which a repeated key is still there to be refused."""

    def __repr__(self) -> str:
        return repr(dict(self))


_decode = json.JSONDecoder(object_pairs_hook=_Object).decode


def is_json_lines(head: Sequence[str], suffix: str) -> bool:
    if suffix in {".jsonl", ".ndjson", ".json"}:
        return True
    first = next((line.strip() for line in head if not line.isspace()), "")
    if first in {"[", "{"} or first.startswith('{"'):
        return True
    try:
        return isinstance(_decode(first), list)
    except (ValueError, RecursionError):
        return False


def read_json_lines(head: Sequence[str], rest: Iterable[str], request: Request) -> Iterator[Chunk]:
    return in_chunks(_rows(head, rest, request), request)


def _rows(
    head: Sequence[str], rest: Iterable[str], request: Request
) -> Iterator[tuple[int, Any, int]]:
    sample = list(_values(head, request))
    if not sample:
        return
    line, first = sample[0]
    try:
        if len(sample) == 1 and type(first) is list:
            raise CellError(f"the whole file is one JSON array. {_ONE_A_LINE}")
        column, counts = _columns([value for _, value in sample], request)
        texts = {
            key: [x for _, value in sample if isinstance(x := _peek(value, key), str)]
            for key in (column, counts)
        }
        outcomes, tallies = Cells(request, texts[column]), Cells(request, texts[counts])
        for line, value in _values(chain(head, rest), request):
            outcome, count = _pick(value, column), 1
            if counts is not None:
                tally = _pick(value, counts)
                count = tallies.count(tally) if isinstance(tally, str) else whole_count(tally)
            if len(sample) == 1 and type(outcome) is list and counts is None:
                raise CellError(f"the only outcome is a whole array. {_ONE_A_LINE}")
            # Where the law has text outcomes, JSON's quotation marks are taken at their word.
            if isinstance(outcome, str) and not request.labels:
                yield line, outcomes.outcome(outcome), count
            else:
                yield line, as_outcome(_without_objects(outcome), request), count
    except CellError as cause:
        raise request.error(line, cause) from None
    except RecursionError:
        raise request.error(line, "this is nested too deeply. Flatten it.") from None


def _values(lines: Iterable[str], request: Request) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            yield number, _decode(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large or too deeply nested")
            raise request.error(number, f"not one JSON value ({cause}). {_ONE_A_LINE}") from None


def _columns(sample: list[Any], request: Request) -> tuple[str | None, str | None]:
    """The keys, or the positions, of the outcome and the count. None is the whole value."""
    first = sample[0]
    if isinstance(first, _Object):
        keys = list(dict.fromkeys(key for row in sample if type(row) is _Object for key, _ in row))
        rows = [dict(row) for row in sample if type(row) is _Object]
        table = [[_text(row.get(key, "")) for key in keys] for row in rows]
        column, counts = choose(keys, table, request)
        return keys[column], None if counts is None else keys[counts]
    if request.column is None and request.counts is None:
        return None, None
    table = [list(map(_text, row)) for row in sample if type(row) is list]
    column, counts = choose([""] * (len(first) if type(first) is list else 1), table, request)
    if type(first) is not list:
        return None, None
    return str(column + 1), None if counts is None else str(counts + 1)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else repr(value)


def _pick(value: Any, key: str | None) -> Any:
    if key is None:
        return value
    if type(value) is _Object:
        found = [item for name, item in value if name == key]
        if len(found) > 1:
            raise CellError(f"the key {key!r} is there twice. Keep one.")
        if not found and key.isdigit():
            raise CellError(f"there is no key {key!r}. Give every line the same shape.")
        return found[0] if found else value[find(key, [name for name, _ in value])][1]
    if type(value) is list and key.isdigit():
        return value[find(key, [""] * len(value))]
    raise CellError(f"there is no column {key!r} in {value!r:.60}. Give every line the same shape.")


def _peek(value: Any, key: str | None) -> Any:
    try:
        return _pick(value, key)
    except CellError:
        return None


def _without_objects(value: Any) -> Any:
    if type(value) is _Object:
        raise CellError(f"{value!r:.60} is an object, not an outcome. Record one of its values.")
    return [_without_objects(entry) for entry in value] if type(value) is list else value
