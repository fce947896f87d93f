"""Finds a function that was written for a row in another form than the one that it gets.

The function is called on each form. It knows a form if that changes its result, while a stranger in
the same place does not.
"""

from __future__ import annotations

import decimal
import fractions
import inspect
import sys
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import islice, product
from typing import Any, NoReturn

from exactprob.core.fields import Fields
from exactprob.core.measure import LEFT_OUT, Measure
from exactprob.core.outcomes import PLAIN
from exactprob.errors import InputError
from exactprob.recorded.memory.held_columns import MissingValue
from exactprob.recorded.misuse.by_column import ChunkByColumn
from exactprob.recorded.misuse.readings import FAILED, attempt, differ, each_outcome, with_arrays

_SEPARATORS = (" ", "|", ";", ",", ", ", "\t")
_MOST_ROWS, _MOST_NULLS, _MOST_GAPS = 1000, 20, 100
_LONGEST_LABEL, _REPEATS, _FEWEST_NUMBERED = 8, 40, 10


class _Stranger(tuple[Any, ...]):
    """It holds a tuple's cells, but has another text, and equals nothing."""

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return False

    def __ne__(self, other: object) -> bool:
        return True

    def __repr__(self) -> str:
        return "?"


class _Label(str):
    """Text that can only be compared, since its letters would pass for the row's cells."""

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError

    __getitem__ = __iter__ = __len__ = __contains__ = __getattribute__ = _refuse


def try_other_forms(
    measures: Sequence[Measure], table: ChunkByColumn, read: Collection[Any], arrays: type | None
) -> None:
    """For the first chunk, which is enough to show what a function was written for. `arrays` is
    the type that we give the data's arrays, if it is ours to choose."""
    numbering = [x for x in table.names if x in read and _are_row_numbers(table.column(x))]
    columns = (table.column(x) for x in table.names if x in read or not table.is_mapping)
    has_truth_words = any(_is_a_truth_word(x) for cells in columns for x in cells[:_MOST_ROWS])
    for measure in measures:
        checks = [_refuse_floats_as_exact] if _names_exact_numbers(measure) else []
        checks += [_refuse_words_as_truths] if has_truth_words else []
        if arrays and _has_tuples(table.outcome(0)):
            checks.append(_refuse_other_forms if arrays is tuple else _refuse_lists_as_arrays)
        rows = each_outcome(table.outcomes) if numbering or checks else []
        for name in numbering:
            _refuse_numbers_as_cells(measure, rows, name)
        distinct = {repr(row): row for row in rows} if checks else {}
        for row, check in product(islice(distinct.values(), _MOST_ROWS), checks):
            check(measure, row)


def row_taken_for_values(measures: Sequence[Measure], table: ChunkByColumn) -> int | None:
    """The place of a row for whose bare values a function gives another result. One that uses a
    name fails on those, but `np.all(row)` and `Counter(row)` ask nothing that a spy could note."""
    for measure in measures:
        for step in measure.steps:
            for place in range(min(len(table.outcomes), _MOST_ROWS)):
                row, alone = table.outcome(place), Measure((step,))
                if attempt(alone, tuple(dict.values(row))) is FAILED:
                    break
                if all(_differs_for_values(alone, row) for _ in range(_REPEATS)):
                    return place
            if step[0] == "of":
                break
    return None


def _differs_for_values(measure: Measure, row: Fields) -> bool:
    """`"bonus" in row` works on bare values too, but other names change its result."""
    renamed = Fields(((f"?{name}", x) for name, x in dict.items(row)), "Row")
    results = [attempt(measure, x) for x in (row, tuple(dict.values(row)), renamed)]
    if measure.is_conditional:
        results = [x if x is FAILED else x is LEFT_OUT for x in results]
    ours, theirs, strange = results
    return FAILED not in results and differ(ours, theirs) and not differ(ours, strange)


def try_nulls(measures: Sequence[Measure], table: ChunkByColumn, read: Collection[Any]) -> None:
    for name in table.names:
        cells = table.column(name) if name in read or not table.is_mapping else []
        if not set(map(type, cells)) <= {*PLAIN, float}:
            places = (place for place, cell in enumerate(cells) if _has_a_null(cell))
            for place, measure in product(islice(places, _MOST_NULLS), measures):
                _refuse_unseen_nulls(measure, table.outcome(place))


def _has_tuples(outcome: Any) -> bool:
    cells = dict.values(outcome) if type(outcome) is Fields else [outcome]
    return tuple in map(type, cells)


def _refuse_other_forms(measure: Measure, outcome: Any) -> None:
    """For an outcome whose tuples are of our making."""
    if _knows(measure, outcome, list):
        raise InputError(
            f"of or given takes part of {outcome!r:.80} for a list, but the data's arrays are read "
            "as tuples. Write list(x) in place of x, or compare with a tuple."
        )
    if type(outcome) is not tuple or len(outcome) > _LONGEST_LABEL:
        return
    for text in (str(outcome), *(mark.join(map(str, outcome)) for mark in _SEPARATORS)):
        if _knows(measure, outcome, partial(_labelled, text)):
            raise InputError(
                f"of or given looks for {text!r:.60}, but the row is read as {outcome!r:.60}. "
                "Compare with that tuple; or, if each line is one label, give the file a header "
                "and name it in column."
            )


def _refuse_lists_as_arrays(measure: Measure, outcome: Any) -> None:
    """For a function that fails on tuples. `hand + [card]` joins lists, and adds up arrays."""
    results = (attempt(measure, x) for x in (_with_form(outcome, list), with_arrays(outcome)))
    as_lists, as_arrays = results
    if as_lists is not FAILED and as_arrays is not FAILED and differ(as_lists, as_arrays):
        raise InputError(
            f"For {outcome!r:.80}, of or given gives {as_lists!r:.40} if the cells are a list, "
            f"but {as_arrays!r:.40} if they are a NumPy array. Say which is meant: in the "
            "function, write list(x) or np.array(x) in place of x."
        )


def _names_exact_numbers(measure: Measure) -> bool:
    """Whether one of its functions works with a `Decimal` or a `Fraction`."""
    found = (inspect.getclosurevars(x) for _, x in measure.steps if inspect.isfunction(x))
    values = [x for names in found for x in (*names.globals.values(), *names.nonlocals.values())]
    kinds = (Decimal, Fraction, decimal, fractions)
    return any(x is kind or type(x) is kind for x in values for kind in kinds)


def _refuse_floats_as_exact(measure: Measure, outcome: Any) -> None:
    """The float 19.99 is less than `Decimal("19.99")`."""

    def as_written(value: Any) -> Any:
        if type(value) is Fields:
            return Fields(((name, as_written(x)) for name, x in dict.items(value)), "Row")
        return Decimal(repr(value)) if type(value) is float else value

    ours, theirs = attempt(measure, outcome), attempt(measure, as_written(outcome))
    is_a_test = type(theirs) is bool or ours is LEFT_OUT or theirs is LEFT_OUT
    if is_a_test and ours is not FAILED and theirs is not FAILED and differ(ours, theirs):
        raise InputError(
            f"For {outcome!r:.80}, of or given answers otherwise for a float than for the "
            "decimal that it spells. Compare floats with floats, or write Decimal(str(x))."
        )


def _is_a_truth_word(cell: Any) -> bool:
    return type(cell) is str and cell in ("True", "False")


def _refuse_words_as_truths(measure: Measure, outcome: Any) -> None:
    """Beside `draw`, a file's `True` is text, and `is True` asks nothing of it."""

    def result(form: Callable[[str], Any]) -> Any:
        if type(outcome) is not Fields:
            return attempt(measure, form(outcome) if _is_a_truth_word(outcome) else outcome)
        cells = ((k, form(x) if _is_a_truth_word(x) else x) for k, x in dict.items(outcome))
        return attempt(measure, Fields(cells, "Row"))

    ours, theirs, strange = result(str), result("True".__eq__), result("?{}".format)
    if FAILED not in (ours, theirs, strange) and differ(ours, theirs) and not differ(ours, strange):
        raise InputError(
            f"of or given takes text in {outcome!r:.80} for a truth value. Compare it with the "
            'text, as in == "True".'
        )


def _has_a_null(cell: Any) -> bool:
    parts = dict.values(cell) if isinstance(cell, dict) else cell if type(cell) is tuple else ()
    return type(cell) is MissingValue or any(map(_has_a_null, parts))


def _refuse_unseen_nulls(measure: Measure, outcome: Any) -> None:
    """`is None` asks nothing of a missing value, which could otherwise refuse it."""

    def filled(value: Any, null: Any) -> Any:
        if isinstance(value, dict):
            return Fields(((name, filled(x, null)) for name, x in dict.items(value)), "Row")
        if type(value) is tuple:
            return tuple(filled(x, null) for x in value)
        return null if type(value) is MissingValue else value

    ours, strange = attempt(measure, outcome), attempt(measure, filled(outcome, object()))
    for null in () if ours is FAILED else (None, getattr(sys.modules.get("pandas"), "NA", None)):
        theirs = attempt(measure, filled(outcome, null))
        is_known = theirs is not FAILED and repr(theirs) != repr(ours)
        if is_known and repr(strange) == repr(ours):
            raise InputError(
                f"of or given looks for {null!r} in {outcome!r:.80}, where a null is read as a "
                "NaN. Test for it with pandas.isna(x), or with x != x."
            )


def _labelled(text: str, cells: Any) -> _Label:
    return _Label(text)


def _knows(measure: Measure, outcome: Any, form: Callable[[Any], Any]) -> bool:
    def is_known() -> bool:
        theirs = attempt(measure, _with_form(outcome, form))
        if theirs is FAILED or isinstance(theirs, _Label):
            return False
        ours, strange = (attempt(measure, _with_form(outcome, x)) for x in (tuple, _Stranger))
        return FAILED not in (ours, strange) and differ(ours, theirs) and not differ(ours, strange)

    # It is asked again, in case the function draws.
    return all(is_known() for _ in range(_REPEATS))


def _with_form(outcome: Any, form: Callable[[Any], Any]) -> Any:
    if type(outcome) is Fields:
        return Fields(((name, _with_form(x, form)) for name, x in dict.items(outcome)), "Row")
    return form(outcome) if type(outcome) is tuple else outcome


def _are_row_numbers(cells: list[Any]) -> bool:
    """Also those that a filter or a shuffle has left."""
    is_whole = set(map(type, cells)) == {int} and len(set(cells)) == len(cells)
    return is_whole and min(cells) >= 0 and max(cells) < _MOST_GAPS * len(cells)


def _refuse_numbers_as_cells(measure: Measure, rows: Sequence[Any], name: Any) -> None:
    """The column `name` numbers the rows, and `sum(row.values())` would add it in."""
    for row in rows[_FEWEST_NUMBERED:]:
        others = {key: cell for key, cell in dict.items(row) if key != name}
        if (without := attempt(measure, Fields(others.items(), "Row"))) is FAILED:
            return
        if (ours := attempt(measure, row)) is FAILED or not differ(ours, without):
            continue
        for number in (0, *others.values()):
            renumbered = attempt(measure, Fields((dict(row) | {name: number}).items(), "Row"))
            if renumbered is not FAILED and not differ(renumbered, without):
                raise InputError(
                    f"of or given takes the column {name!r:.60} for part of the outcome, but it "
                    "numbers the rows. Name the columns that are meant, as in row.a + row.b."
                )
