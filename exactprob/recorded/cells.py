"""The cells of one column as outcomes."""

from __future__ import annotations

import ast
import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from exactprob.core.outcomes import read_outcome
from exactprob.recorded.column_types import (
    TRUTH_LETTERS,
    TRUTH_WORDS,
    ColumnType,
    ReadAgain,
    is_padded,
    truth_in,
)
from exactprob.recorded.doubts import Doubt
from exactprob.recorded.request import CellError, Request, option

_MISSING = re.compile(
    r"|[-–—?.]+|[-+]?(nan|inf|infinity|∞)|<?n/?a>?|n\.a\.|nat|null|none|nil|missing|undefined|\\n"
    r"|#(n/?a|nv|\w+[!?]|div/0!|#+)|err(or)?(:.*)?",
    re.IGNORECASE,
)
_ABSENT = re.compile(r"|-|nan|<?#?n/?a>?|null|none|missing", re.IGNORECASE)
_BRACES = re.compile(r"(set|frozenset|Counter)\((\{.*\})?\)|(\{.*\})")
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(True|False)_|\w+\(([^()]+)\))")
_SPACERS = " \u00a0\u202f\u2009'’"
_MAX_LENGTH = 1000
_MAX_COUNT = 2**53


def _number_pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<spacer>[{other}{_SPACERS}])\d{{3}}(?:(?P=spacer)\d{{3}})*"
    return re.compile(
        rf"(?P<sign>[-+−]?)(?=[{mark}]?\d)(?P<whole>{grouped}|\d*)(?P<part>[{mark}]\d*)?"
        rf"(?P<power>[eE][-+]?\d{{1,4}})?(?P<percent>[{_SPACERS[:4]}]?%)?",
        re.ASCII,
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def is_number(text: str) -> bool:
    """Whether this is a number with either decimal mark."""
    return bool(_marks(text.strip()))


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text.strip()))


def is_absent(text: str) -> bool:
    """Whether it says that there is no value, and not that one went wrong, as `inf` does."""
    return bool(_ABSENT.fullmatch(text))


def _remedy(text: str, request: Request) -> str:
    return request.if_empty if is_absent(text) else "Correct it."


def is_outcome(text: str, request: Request) -> bool:
    """Whether this is surely an outcome, and so cannot be a header."""
    cell = _bare(text, request)
    return (
        text in request.labels
        or cell in request.labels
        or unicodedata.normalize("NFC", cell) in request.labels
        or cell.casefold() in TRUTH_WORDS
        or is_number(cell)
        or _as_tuple(cell) is not None
        or _in_braces(cell) is not None
    )


def _bare(text: str, request: Request) -> str:
    """Without what printing adds, as in `np.int64(3)`, or in the tally `3: 1204`."""
    if (cell := text.strip()) in request.labels:
        return cell
    cell = cell if request.counts is None else cell.removesuffix(":")
    return (
        (scalar[1] or scalar[2].strip("'")) if (scalar := _NUMPY_SCALAR.fullmatch(cell)) else cell
    )


def value_spelled(text: str) -> bool | int | float | None:
    """The number or the truth value that this text may stand for."""
    if marks := _marks(cell := text.strip()):
        with suppress(CellError):
            return _value(cell, marks[0])
    return truth_in(cell)


def is_truth_letter(text: str) -> bool:
    return text.strip().casefold() in TRUTH_LETTERS


class Cells:
    """Reads one column. The decimal mark is settled once, and then holds for every cell."""

    def __init__(
        self,
        request: Request,
        kind: ColumnType,
        sample: Iterable[str] = (),
        neighbours: Iterable[str] = (),
        *,
        semicolons: bool = False,
        quoted: bool = False,
    ) -> None:
        """`sample` is the first cells of the column, and `neighbours` those of the others."""
        self._is_quoted = quoted
        # JSON's quotation marks are taken at their word, wherever text can be an outcome.
        self._keeps_text = quoted and bool(request.labels or request.calls_a_function)
        if kind.as_text is False:
            labels = frozenset(x for x in request.labels if value_spelled(x) is None)
            request, self._keeps_text = replace(request, labels=labels), False
        self._request, self._kind = request, kind
        self._folded_labels = {label.casefold() for label in request.labels}
        self._composed_labels = {unicodedata.normalize("NFC", x): x for x in request.labels}
        self._converted: set[str] = set()
        """One cell of each sort that was read as a value, and that may yet turn out to be text."""
        self._lengths, self._leans = set[int](), set[bool]()
        cells = [cell.strip() for cell in sample if cell.strip() not in request.labels]
        for cell in set(cells):  # It spares most files a second reading.
            self._learn(_bare(cell, request))
        telling = [(cell, marks[0]) for cell in cells if len(marks := _marks(cell)) == 1]
        self._mark = request.decimal or (telling[0][1] if telling else None)
        # 1.234 beside 0,5 may be a thousand, or a stray cell from a file with the other mark.
        self._grouped = request.decimal is not None or any(_is_grouped(*pair) for pair in telling)
        # 1.234 is a decimal, unless the file hints at points between thousands, as 987 would.
        self._point_by_default = not (
            semicolons
            or any(re.fullmatch(r"[-+]?\d{3}", cell) for cell in cells)
            or any(_marks(cell.strip()) == [","] for cell in neighbours)
        )

    def outcomes(self, column: Any) -> Any:
        """A list, or a NumPy array. A `CellError` says in which row it arose."""
        request = self._request
        if isinstance(column, list):
            if set(map(type, column)) == {str}:
                return _each(functools.cache(self._typed), column)
            return _each(self._typed, column)
        if not isinstance(column, np.ndarray):
            from exactprob.recorded.arrow_cells import each_distinct, odd_digits, plain_numbers

            has_text = request.labels or self._keeps_text or self._kind.as_text
            if not (has_text or request.numeric):
                has_text = str in [type(self._read(cell)) for cell in odd_digits(column)]
            numbers = None if has_text else plain_numbers(column, self._mark)
            return each_distinct(self._read, column) if numbers is None else numbers
        if column.dtype.kind not in "biufSU":
            raise CellError(f"the type is {column.dtype}. Save real numbers, truth values or text.")
        if column.dtype.kind == "S":
            column = np.strings.decode(column, "utf-8", "surrogateescape")
        if column.dtype.kind == "U" and column.ndim == 1:
            return _each(functools.cache(self._read), column.tolist())
        is_plain = column.dtype.kind != "U" and (
            column.ndim == 1 or request.numeric or request.calls_a_function
        )
        if is_plain and np.isfinite(column).all():
            return column
        return _each(lambda value: as_outcome(value, request), column.tolist())

    def counts(self, column: Any) -> Any:
        if isinstance(column, list | np.ndarray):
            values = column if isinstance(column, list) else column.tolist()
            return np.array(_each(self._count, values), dtype=np.int64)
        from exactprob.recorded.arrow_cells import each_distinct

        return np.array(each_distinct(self._count, column), dtype=np.int64)

    def _count(self, value: Any) -> int:
        if isinstance(value, str) and is_number(value := value.strip()) and "%" not in value:
            value = self._number(value)
        if type(value) in {int, float} and 0 <= value <= _MAX_COUNT and value == int(value):
            return int(value)
        raise CellError(
            f"the count is {value!r:.60}, but it must be a whole number from 0 to 2**53. "
            "Give numbers of trials, not shares or weights."
        )

    def _typed(self, value: Any) -> Any:
        if isinstance(value, str) and not (self._keeps_text and self._request.labels):
            return self._read(value)
        if type(value) is int and not self._is_quoted and str(value) in self._request.labels:
            return str(value)
        try:
            return as_outcome(value, self._request)
        except RecursionError:
            raise CellError("this is nested too deeply. Flatten it.") from None

    def _read(self, text: str) -> Any:
        request, cell = self._request, _bare(text, self._request)
        self._learn(cell)
        if text in request.labels:
            return text
        if cell not in request.labels:
            # An accent may be stored as its own character or as part of the letter.
            cell = self._composed_labels.get(unicodedata.normalize("NFC", cell), cell)
        if cell in request.labels or cell.casefold() in self._folded_labels:
            return cell
        if is_missing(cell):
            raise CellError(
                f"the outcome is {repr(cell) if cell else 'empty'}, which cannot be judged. "
                + _remedy(cell, request)
            )
        if self._keeps_text and request.calls_a_function:
            return text
        truth = truth_in(cell)
        if (truth is not None or is_number(cell)) and not self._kind.keeps(cell):
            if truth is not None or is_padded(cell):
                self._converted.add("0" * len(cell) if truth is None else cell)
            return self._number(cell) if truth is None else truth
        if (entries := _as_tuple(cell)) is not None:
            return as_outcome(entries, request)
        if not request.numeric and (members := _in_braces(cell)) is not None:
            if (
                isinstance(members, set)
                and not re.search("[('\"]", cell[1:-1])
                and cell.count(",") >= len(members) > 0
            ):
                raise CellError(
                    f"{cell!r:.60} repeats a value, which a set would lose. Write [ and ]."
                )
            return read_outcome(members)
        if re.search("[\udc80-\udcff]", cell):
            raw = cell.encode("utf-8", "backslashreplace").decode().replace("\\udc", "\\x")
            raise CellError(f"'{raw:.60}' is not UTF-8 text. Save the file again as UTF-8.")
        if request.numeric:
            raise CellError(
                f"{cell!r:.60} is not a number or a truth word (TRUE, FALSE, yes, no). "
                "Correct the cell, or choose another column with --column."
            )
        if self._is_quoted:
            return text if cell == text.strip() else cell
        self._require_padding(text)
        return cell

    def _require_padding(self, text: str) -> None:
        """Padding that makes cells equally long keeps to one side. A board's spaces do not."""
        if len(self._lengths) < 2:
            lean = len(text.rstrip()) - len(text.lstrip())
            self._lengths.add(len(text))
            self._leans |= {lean > 0} if lean else set()
            if len(self._lengths) == 1 and len(self._leans) == 2:
                raise CellError(
                    f"the spaces at the ends of cells such as {text!r:.40} may be part of the "
                    "outcome. Write another character for them, or save JSON or Parquet."
                )

    def _learn(self, cell: str) -> None:
        request = self._request
        if request.numeric and not is_truth_letter(cell):  # Other text is refused where it is.
            return
        is_value = is_number(cell) or truth_in(cell) is not None or is_missing(cell)
        self._kind.see(cell, is_text=not is_value, is_label=cell in request.labels)
        if (kept := next(filter(self._kind.keeps, self._converted), None)) is not None:
            raise ReadAgain(f"In {request.name}, {cell!r:.60} shows that {kept!r} is text.")

    def _number(self, cell: str) -> int | float:
        marks = _marks(cell)
        if "." not in cell and "," not in cell:
            return _value(cell, ".")
        if self._mark is None and (len(marks) == 1 or ("." in cell and self._point_by_default)):
            self._mark = marks[0]
            if len(marks) == 2:
                self._request.doubts.readings["decimal"] = Doubt(
                    f"In {self._request.name}, {_either_mark(cell)}", {"decimal": ","}, True
                )
        if self._mark is not None and self._mark not in marks:
            raise CellError(
                f"{cell!r} does not fit the decimal mark {self._mark!r} of this column. "
                "Write every number with the same mark."
            )
        if self._mark is None or (len(marks) == 2 and self._mark not in cell and not self._grouped):
            raise CellError(_either_mark(cell))
        return _value(cell, self._mark)


def as_outcome(value: Any, request: Request) -> Any:
    """A value that came with its own type, such as one from JSON, as a hashable outcome."""
    if isinstance(value, list | tuple):
        return tuple(as_outcome(entry, request) for entry in value)
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, str) and not request.numeric:
        return value
    if isinstance(value, dict):
        raise CellError(f"{value!r:.60} is an object, not an outcome. Record one of its values.")
    shown = "null" if value is None else repr(value)
    raise CellError(
        f"{shown:.60} is not a finite number{'' if request.numeric else ' or text'}, so it cannot "
        f"be judged. {_remedy(shown, request)}"
    )


def _each(read: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    done: list[Any] = []
    try:
        done.extend(map(read, values))
    except CellError as cause:
        cause.row = len(done)
        raise
    return done


def _marks(cell: str) -> list[str]:
    """The decimal marks with which this is a number."""
    if len(cell) > _MAX_LENGTH:
        return []
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]


def _either_mark(cell: str) -> str:
    return (
        f"{cell!r} is {_value(cell, '.')} with {option('decimal', '.')}, but "
        f"{_value(cell, ',')} with {option('decimal', ',')}. Say which is meant."
    )


def _is_grouped(cell: str, mark: str) -> bool:
    return ("," if mark == "." else ".") in cell


def _value(cell: str, mark: str) -> int | float:
    match = _NUMBER[mark].fullmatch(cell)
    assert match is not None
    digits = match["sign"].replace("−", "-") + (re.sub(r"\D", "", match["whole"]) or "0")
    if not (match["part"] or match["power"] or match["percent"]):
        return int(digits)
    power = int((match["power"] or "e0")[1:]) - (2 if match["percent"] else 0)
    exact = Decimal(f"{digits}.{(match['part'] or '.')[1:]}e{power}")
    value = float(exact)
    if math.isinf(value) or (exact and not value):
        raise CellError(f"{cell!r:.60} is beyond the range of a float. Rescale the outcomes.")
    return value


def _with_comma(entry: re.Match[str]) -> str:
    return entry[1] if entry[0] == entry[1] else f"{entry[1]},"


def _as_tuple(cell: str) -> tuple[Any, ...] | None:
    """A tuple, a list or an array, as printed. Only literals are read, and nothing is run."""
    if cell[:1] + cell[-1:] not in {"()", "[]"} or len(cell) > _MAX_LENGTH or "\\" in cell:
        return None
    cell = _NUMPY_SCALAR.sub(lambda match: match[1] or match[2], cell)
    cell = re.sub(r"(?<=[\[(\s,-])(inf|nan)(?=[\])\s,])", "1e999", cell)  # Either is refused.
    if "," not in cell:  # NumPy prints none.
        cell = re.sub(r"('[^']*'|[^\s'\[(]+)(?:\s+(?=[^\s\])]))?", _with_comma, cell)
    return tuple(value) if isinstance(value := _literal(cell), list | tuple) else None


def _in_braces(cell: str) -> set[Any] | dict[Any, Any] | None:
    """A set, a dict or a Counter, as Python prints it. JSON was made text on purpose."""
    if not cell.endswith(("}", ")")) or len(cell) > _MAX_LENGTH or cell.startswith('{"'):
        return None
    if (match := _BRACES.fullmatch(cell)) is None:
        return None
    inner = match[2] or match[3] or ("{}" if match[1] == "Counter" else "set()")
    value = _literal(_NUMPY_SCALAR.sub(lambda match: match[1] or match[2], inner))
    value = Counter(value) if match[1] == "Counter" and isinstance(value, dict) else value
    return value if isinstance(value, set | dict) else None


def _literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
