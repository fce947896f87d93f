"""Works out what a function returns in terms of its tallies, by running it on with symbols.

A symbol stands for what one turn adds. Sums and multiples keep their linear form, and means are
linear, so the form of the result gives its mean. Any other use of a symbol gets a plain number,
and is noted.
"""

from __future__ import annotations

import math
import operator
import statistics
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

Form = Mapping[tuple[int, str] | None, float]
"""A factor for each entry's number and tally, and under None a constant."""
_SUMS = {sum: False, math.fsum: False, np.sum: False}
_SUMS |= dict.fromkeys([np.mean, np.average, statistics.mean, statistics.fmean], True)
"""Each with whether it divides by the length."""
_UFUNCS = {np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul}
_UFUNCS |= {np.divide: operator.truediv}


class TracedResult(NamedTuple):
    """What a function's result is."""

    mean_of: str | None = None
    """The tally whose mean over the turns it is, if that was shown."""
    is_curved: bool = False
    """Whether it hangs on how the totals fall, as `x * x / n` does, so that no turn can tell it."""


@dataclass
class TotalsTrace:
    """What became of the symbols of one run."""

    has_lost_items: bool = False
    """Whether one turn's item, or a test against 0, was taken as a plain value."""
    has_lost_totals: bool = False

    def symbol(self, entry: int, tally: str, value: float, is_item: bool) -> TracedTotal:
        """`value` steers the program where it needs a plain number. An item goes in a list."""
        return TracedTotal(self, value, {(entry, tally): 1}, is_item)

    def mark_counts(self, counts: Any) -> None:
        """Puts a total of no known form for each number in a list or a dict."""
        for key, count in list(counts.items() if isinstance(counts, dict) else enumerate(counts)):
            counts[key] = TracedTotal(self, count, None) if isinstance(count, Real) else count

    def returned(self, result: object, is_complete: bool) -> TracedResult:
        """`is_complete` says that nothing but the symbols could make another run differ."""
        if not any(not x.is_spoiled for x in _totals_in(result)):
            return TracedResult(is_curved=self.has_lost_totals)
        if self.has_lost_items or self.has_lost_totals or not is_complete:
            return TracedResult()
        form = result.form if isinstance(result, TracedTotal) else None
        match [(key, factor) for key, factor in (form or {}).items() if factor]:
            case [((_, str(tally)), factor)] if math.isclose(factor, 1, rel_tol=1e-9):
                return TracedResult(tally)
        return TracedResult()


def _totals_in(result: object) -> Iterator[TracedTotal]:
    if isinstance(result, TracedTotal):
        yield result
    elif isinstance(result, dict | list | tuple):
        for part in result.values() if isinstance(result, dict) else result:
            yield from _totals_in(part)


class TracedTotal:
    """A number that depends on the turns. With no `form` it is a rate of some other kind."""

    def __init__(
        self, trace: TotalsTrace, value: Any, form: Form | None, is_item: bool = False
    ) -> None:
        self.trace, self.value, self.form, self.is_item = trace, value, form, is_item
        self.is_spoiled = False
        """Whether the program has branched on it, and so may have chosen it for its size."""

    def lost(self) -> Any:
        self.trace.has_lost_items = True
        self.trace.has_lost_totals |= not self.is_item
        return self.value

    def times(self, factor: float) -> Any:
        """The sum of so many items, if this is one."""
        return _product(TracedTotal(self.trace, self.value, self.form), factor)

    def __round__(self, places: int | None = None) -> Any:
        if not places:
            return round(self.lost(), places)
        return TracedTotal(self.trace, round(self.value, places), None, self.is_item)

    def __neg__(self) -> Any:
        return _product(self, -1)

    def __bool__(self) -> bool:
        return bool(_compared(operator.ne, self, 0))

    def __format__(self, spec: str) -> str:
        return format(self.value, spec)

    def __repr__(self) -> str:
        return repr(self.value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.lost(), name)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc in _UFUNCS and all(isinstance(x, TracedTotal | Real) for x in inputs):
            return _UFUNCS[ufunc](*(x.item() if isinstance(x, np.generic) else x for x in inputs))
        return _plainly(partial(getattr(ufunc, method), **options), *inputs)


def _plainly(function: Callable[..., Any], *operands: Any) -> Any:
    return function(*(x.lost() if isinstance(x, TracedTotal) else x for x in operands))


def _made(function: Callable[..., Any], a: Any, b: Any, form: Callable[[], Form | None]) -> Any:
    totals = [x for x in (a, b) if isinstance(x, TracedTotal)]
    if any(x.is_spoiled for x in totals) or not all(
        isinstance(x, TracedTotal | Real) for x in (a, b)
    ):
        return _plainly(function, a, b)
    value = function(*(x.value if isinstance(x, TracedTotal) else x for x in (a, b)))
    is_item = totals[0].is_item and len(totals) == 1
    return TracedTotal(totals[0].trace, value, form(), is_item)


def _form_of(number: Any) -> Form | None:
    return number.form if isinstance(number, TracedTotal) else {None: float(number)}


def _combined(*terms: tuple[Any, float]) -> Form | None:
    found: dict[tuple[int, str] | None, float] = {}
    for number, factor in terms:
        if (form := _form_of(number)) is None:
            return None
        for key, own in form.items():
            found[key] = found.get(key, 0) + own * factor
    return found


def _sum(a: Any, b: Any) -> Any:
    return _made(operator.add, a, b, lambda: _combined((a, 1), (b, 1)))


def _difference(a: Any, b: Any) -> Any:
    return _made(operator.sub, a, b, lambda: _combined((a, 1), (b, -1)))


def _product(a: Any, b: Any) -> Any:
    total, factor = (a, b) if isinstance(a, TracedTotal) else (b, a)
    if isinstance(factor, TracedTotal):
        return _plainly(operator.mul, a, b)
    return _made(operator.mul, a, b, lambda: _combined((total, float(factor))))


def _quotient(a: Any, b: Any) -> Any:
    is_ratio = isinstance(b, TracedTotal)
    return _made(operator.truediv, a, b, lambda: None if is_ratio else _combined((a, 1 / float(b))))


def _compared(compare: Callable[..., Any], total: TracedTotal, other: Any) -> Any:
    """A bare total's test against 0 only guards a division. An item's is of one turn."""
    if isinstance(other, TracedTotal):
        total.is_spoiled = other.is_spoiled = total.trace.has_lost_totals = True
    elif not total.is_item:
        if isinstance(other, Real) and other == 0 and not (total.form or {}).get(None):
            total.trace.has_lost_items = True
            return compare(total.value, other)
        total.is_spoiled = True
    return _plainly(compare, total, other)


def _define(name: str, function: Callable[..., Any], has_reverse: bool = False) -> None:
    setattr(TracedTotal, f"__{name}__", lambda *operands: function(*operands))
    if has_reverse:
        setattr(TracedTotal, f"__r{name}__", lambda total, other: function(other, total))


def _define_operators() -> None:
    linear = {"add": _sum, "sub": _difference, "mul": _product, "truediv": _quotient}
    for name, function in linear.items():
        _define(name, function, has_reverse=True)
    for name in ("pow", "floordiv", "mod"):
        _define(name, partial(_plainly, getattr(operator, name)), has_reverse=True)
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        _define(name, partial(_compared, getattr(operator, name)))
    for convert in (abs, float, int, hash):
        _define(convert.__name__, partial(_plainly, convert))


_define_operators()


def follow_calls(namespace: dict[str, Any]) -> None:
    """From now on `float`, sums and means keep a symbol. Only for a child process."""
    namespace.setdefault("float", _as_float)
    namespace.setdefault("sum", sum)
    for names in (namespace, vars(np), vars(math), vars(statistics)):
        for name, value in list(names.items()):
            if any(value is x for x in _SUMS):
                names[name] = partial(_summed, value)


def _as_float(value: Any = 0) -> Any:
    return value if isinstance(value, TracedTotal) else float(value)


def _summed(function: Callable[..., Any], items: Any, *more: Any, **options: Any) -> Any:
    is_whole = type(items) is list and not (more or options) and len(set(map(id, items))) == 1
    if is_whole and isinstance(items[0], TracedTotal):
        return items[0].times(1 if _SUMS[function] else len(items))
    return function(items, *more, **options)
