"""Finds where `of` or `given` uses a cell as its twin, as in a file's `6 == "6"`.

Python answers False to that, and the trial would count as a loss. So the function is called again,
with spies, for each row that differs from the others in the columns that it reads. A file's column
that is used as its twin is read again the other way. Any other such use is refused.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations, islice, product
from operator import itemgetter
from typing import Any

import numpy as np

from exactprob.core.measure import Measure
from exactprob.errors import InputError
from exactprob.recorded.cells import is_number
from exactprob.recorded.column_types import ColumnType, ReadAgain
from exactprob.recorded.misuse.by_column import ChunkByColumn
from exactprob.recorded.misuse.narrow_numbers import refuse_narrow_arithmetic
from exactprob.recorded.misuse.other_forms import row_taken_for_values, try_nulls, try_other_forms
from exactprob.recorded.misuse.paths import Unfollowed, one_of_each_path
from exactprob.recorded.misuse.readings import (
    FAILED,
    Failure,
    attempt,
    choices,
    each_outcome,
    meant_as_text,
    needs_arrays,
    require_one_result,
    swapped,
    with_arrays,
)
from exactprob.recorded.misuse.spied_rows import SpiedRow, UnseenColumns
from exactprob.recorded.misuse.spies import (
    TILDE,
    ArraySpy,
    Spy,
    Suspicion,
    Transcript,
    as_numbers,
    spy_on,
    without_spies,
)
from exactprob.recorded.misuse.words import WordUses

_MOST_REMEMBERED, _MOST_SWAPS, _SHORT_DECIMAL, _FEW_ALIKE = 100_000, 100, 4, 20
_TELLING = (Spy, Failure)


class Mismatches:
    """It is shown each chunk, once its outcomes were measured or that has failed."""

    def __init__(
        self,
        measures: Sequence[Measure],
        types: Mapping[Any, ColumnType],
        labels: Collection[str] = (),
        has_all_labels: bool = False,
        has_own_tuples: bool = False,
    ) -> None:
        """`labels` are the claims' outcomes that are text. `has_own_tuples` says that the user
        made the data's tuples, which are therefore no arrays."""
        self._has_own_tuples = has_own_tuples
        self._fields = [x.steps[0][1] if x else None for x in measures if not x.calls_a_function]
        self._reads_by_name = False
        self._measures = [measure for measure in measures if measure.calls_a_function]
        self._words = list(map(WordUses, self._measures))
        self._types, self._labels, self._has_all_labels = types, labels, has_all_labels
        self._may_invert = any(measure.inverts for measure in self._measures)
        self._notes, self._uses = Transcript(), set[str]()
        self._read: set[Any] = set()
        self._seen: set[Any] = set()
        self._kept: list[Any] = []
        self._has_lone_numbers = self._has_tried_forms = False

    @property
    def columns_read(self) -> set[Any] | None:
        """None if any may be."""
        is_known = self._reads_by_name or not self._measures
        is_known &= all(isinstance(field, str | int) for field in self._fields)
        return self._read.union(self._fields) if is_known else None

    def as_needed(self, outcomes: Any) -> Any:
        return (
            list(map(with_arrays, each_outcome(outcomes))) if self._notes.has_arrays else outcomes
        )

    def turn_to_arrays(self, outcomes: Any) -> bool:
        """Whether outcomes that could not be measured are worth another try."""
        if self._has_own_tuples or self._notes.has_arrays or getattr(outcomes, "ndim", 1) > 1:
            return False
        self._notes.has_arrays = needs_arrays(self._measures, outcomes)
        self._has_tried_forms &= not self._notes.has_arrays
        return self._notes.has_arrays

    def keeping(self, read: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """For outcomes that are measured one by one, so that a chunk has only the results."""

        def keep_and_read(outcome: Any) -> Any:
            self._kept.append(outcome)
            try:
                return read(outcome)
            except Exception:
                self.see([outcome], {})
                raise

        return keep_and_read if self._measures else read

    def see(self, outcomes: Any, cells: Mapping[Any, Any]) -> None:
        outcomes, self._kept = self._kept or outcomes, []
        if not self._measures:
            return
        given = self.as_needed(outcomes)
        is_typed = getattr(given, "ndim", 0) == 1 and given.dtype != object
        for measure in () if is_typed else self._measures:  # A plain column gives Python's values.
            refuse_narrow_arithmetic(measure, given)
        if getattr(outcomes, "ndim", 1) > 1:  # Its rows are arrays. Only text there has twins.
            outcomes = list(outcomes if outcomes.dtype.kind in "UO" else outcomes[:1])
        table = ChunkByColumn(outcomes, cells)
        self._reads_by_name, read = table.is_mapping, None
        try:
            while read != self._read:
                read = set(self._read)
                with suppress(UnseenColumns):
                    self._search(table)
                if read != self._read:
                    self._seen.clear()
        finally:
            self._notes.is_open = False
        if not self._types:  # A file's nulls are refused as it is read.
            try_nulls(self._measures, table, self._read)
        if not self._has_tried_forms:
            self._has_tried_forms = True
            form = None if self._has_own_tuples else np.ndarray if self._notes.has_arrays else tuple
            try_other_forms(self._measures, table, self._read, form)
            if table.is_row and (place := row_taken_for_values(self._measures, table)) is not None:
                raise _taken_for_values(table, place)

    def finish(self) -> None:
        if self._notes.whole_array and not self._has_lone_numbers:
            raise InputError(f"of or given {self._notes.whole_array}")
        for words in self._words:
            words.finish()

    def _search(self, table: ChunkByColumn) -> None:
        names = [name for name in table.names if name in self._read or not table.is_mapping]
        values = list(map(table.column, names))
        short = list(map(_with_twins, values))
        if names == [None] and not short[0]:
            short = [range(1)]
        texts = [table.written(x) if some else None for x, some in zip(names, short, strict=True)]
        places: Sequence[int] = short[0] if names == [None] else range(len(table.outcomes))
        smooth = [i for i, some in enumerate(short) if 2 * len(some) <= len(table.outcomes)]
        if not smooth:
            places = self._new_rows([x or y for x, y in zip(texts, values, strict=True)])
        elif names != [None]:
            places = self._new_paths(table, names, values, {i: short[i] for i in smooth})
        if len(places) < len(table.outcomes):
            values = [[column[i] for i in places] for column in values]
            texts = [column and [column[i] for i in places] for column in texts]
        kinds = [set(map(type, column)) for column in values]
        self._has_lone_numbers |= any(tuple in x and x & {bool, int, float} for x in kinds)
        spies, build = list(map(self._spies, names, values, texts)), self._builder(table, names)
        if names == [None] and spies[0] is values[0]:
            places, spies = places[:1], [values[0][:1]]
        # A spy cannot be True itself, as `is True` asks. So truth values also come as they are.
        truths = {i for i, kind in enumerate(kinds) if bool in kind}
        others = sum(x is not y for x, y in zip(spies, values, strict=True)) - len(truths)
        ways = [truths - {i} for i in truths] if len(truths) > 1 else [truths] * bool(others)
        for plain in [set(), *filter(None, ways)]:
            columns = [values[i] if i in plain else column for i, column in enumerate(spies)]
            for measure in self._measures:
                rows = zip(*columns, strict=True) if names else [()]
                self._try(measure, zip(places, rows, strict=True), build, table)
        for cells in zip(*spies, strict=True) if self._types else ():
            for measure in self._measures:
                if found := meant_as_text(lambda x: attempt(measure, build(x)), cells):  # noqa: B023
                    message = f"looks for {found[0].twins[0]!r}, which is read as {found[0]!r}."
                    raise _mended_or_refused(Suspicion(message, found))
        for words in self._words:
            words.see(names, values, build)

    def _new_paths(
        self, table: ChunkByColumn, names: list[Any], values: list[Any], smooth: dict[int, Any]
    ) -> list[int]:
        """The place of one of each kind. `smooth` has the continuous columns' short decimals."""
        every, build = list(range(len(table.outcomes))), self._builder(table, names)
        rest = [column for i, column in enumerate(values) if i not in smooth]
        groups = defaultdict[Any, list[int]](list)
        try:
            for place, key in enumerate(zip(*rest, strict=True) if rest else [()] * len(every)):
                groups[key].append(place)
        except TypeError:
            return every
        if _FEW_ALIKE * len(groups) > len(every):
            return every
        columns = [np.array(values[i]) for i in smooth]
        written = [None if i in smooth else table.written(x) for i, x in enumerate(names)]
        places = {place for short in smooth.values() for place in short}

        def call(measure: Measure, cells: list[Any], stand_ins: list[Any]) -> None:
            self._reset()
            given = dict(zip(smooth, stand_ins, strict=True))
            with suppress(Exception):
                measure(build([given.get(i, cell) for i, cell in enumerate(cells)]))
            if self._notes.has_operator or self._notes.has_arrays:
                raise Unfollowed

        for rows in groups.values():
            cells = [
                None
                if i in smooth
                else self._spies(name, [x[rows[0]]], text and [text[rows[0]]])[0]
                for i, (name, x, text) in enumerate(zip(names, values, written, strict=True))
            ]
            if any(isinstance(cell, tuple) for cell in cells):
                return every
            for measure, chosen in product(self._measures, ([], *choices(cells))):
                way = partial(call, measure, swapped(cells, chosen))
                places.update(one_of_each_path(np.array(rows), columns, way))
        return sorted(places)

    def _try(
        self, measure: Measure, rows: Any, build: Callable[[Any], Any], table: ChunkByColumn
    ) -> None:
        notes, uses = self._notes, self._uses
        self._reset()
        for place, cells in rows:
            notes.matched.clear()
            result = attempt(measure, outcome := build(cells))
            has_operator = notes.has_operator and not (self._has_own_tuples or notes.has_arrays)
            if self._may_invert and type(result) is int and result in (-1, -2):
                raise _mended_or_refused(TILDE)
            if uses or notes.lookups or notes.suspicions or isinstance(result, _TELLING):
                if table.is_row and ("values" in uses or uses == {"names"}):
                    raise _taken_for_values(table, place)
                if result is FAILED:
                    self._explain(measure, build, cells, table, place)
                else:
                    self._examine(measure, outcome, result)
                self._reset()
            if has_operator and not notes.whole_array:
                require_one_result(measure, table.outcome(place))
            notes.has_operator = False

    def _new_rows(self, columns: list[list[Any]]) -> list[int]:
        """The place of one of each kind."""
        if not columns:
            return [0]
        keys = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
        try:
            places = dict(zip(keys, range(len(columns[0])), strict=True))
        except TypeError:
            return list(range(len(columns[0])))
        new = [place for key, place in places.items() if key not in self._seen]
        self._seen.update(islice(places, max(_MOST_REMEMBERED - len(self._seen), 0)))
        return new

    def _spies(self, name: Any, values: list[Any], texts: list[Any] | None) -> list[Any]:
        """The values themselves, if none has a twin."""
        column = (name, self._types[name]) if name in self._types else None
        spies, made, places = list(values), dict[Any, Any](), _with_twins(values)
        for place in places:
            value, text = values[place], texts[place] if texts else None
            key = (
                text
                if type(text) in (bytes, str)
                else (value,)
                if type(value) is int
                else id(value)
            )
            if key not in made:
                text = text.decode(errors="replace") if type(text) is bytes else text
                text = text.strip() if type(text) is str else ""
                made[key] = spy_on(value, self._notes, text, column)
            spies[place] = made[key]
        return spies if any(spies[place] is not values[place] for place in places) else values

    def _builder(self, table: ChunkByColumn, names: list[Any]) -> Callable[[Any], Any]:
        if names == [None]:
            return itemgetter(0)
        if self._notes.has_arrays and not table.is_mapping:
            return lambda cells: as_numbers(without_spies(tuple(cells)))
        if not table.is_mapping:
            return partial(ArraySpy, notes=self._notes)
        row = SpiedRow(table.names, self._read, self._uses)

        def build(cells: Any) -> SpiedRow:
            dict.update(row, zip(names, cells, strict=False))
            return row

        return build

    def _reset(self, flipped: Collection[int] = (), is_generous: bool = False) -> None:
        notes = self._notes
        notes.is_open, notes.flipped, notes.is_generous = True, flipped, is_generous
        notes.lookups, notes.suspicions, notes.matched = [], [], set()
        notes.has_operator = False
        self._uses.clear()

    def _as_meant(self, measure: Measure, outcome: Any, flipped: Collection[int] = ()) -> Any:
        self._reset(flipped, is_generous=True)
        return attempt(measure, outcome)

    def _examine(self, measure: Measure, outcome: Any, result: Any) -> None:
        """A set or a dict asks no cell whether it equals a key with another hash. So each lookup
        is also made with the twin's."""
        notes = self._notes
        lookups, matched, found = notes.lookups, notes.matched, notes.suspicions
        self._check_what_is_given(result)
        flips = [tuple(range(len(lookups)))]
        for is_text in (False, True):
            missed = (
                i for i, x in enumerate(lookups) if x is not None and isinstance(x, str) is is_text
            )
            flips.insert(0, tuple(missed))
        for flipped in dict.fromkeys([()] * bool(found) + list(filter(None, flips))):
            meant = self._as_meant(measure, outcome, flipped)
            for suspicion in (suspicions := found + notes.suspicions):
                if not suspicion.needs_effect and matched.isdisjoint(map(id, suspicion.spies)):
                    raise _mended_or_refused(suspicion)
            has_effect = (found, notes.suspicions)[bool(flipped)] and meant is not FAILED
            if has_effect and without_spies(meant) != without_spies(result):
                raise _mended_or_refused(suspicions[0])

    def _check_what_is_given(self, result: Any) -> None:
        """A cell that is handed on to the claim must be as the claim has it."""
        if not (isinstance(result, Spy) and result.columns):
            return
        as_text = result.columns[0][1].as_text
        if type(result.value) is not str:
            is_wrong = result.twins[0] in self._labels
        else:
            is_chosen = as_text or (as_text is None and not any(map(is_number, self._labels)))
            is_wrong = is_chosen and self._has_all_labels and result.value not in self._labels
        if is_wrong:
            message = f"gives {result!r}, where the claim needs {result.twins[0]!r}."
            raise _mended_or_refused(Suspicion(message, (result,)))

    def _explain(
        self,
        measure: Measure,
        build: Callable[[Any], Any],
        cells: Any,
        table: ChunkByColumn,
        row: int,
    ) -> None:
        """Finds the fewest cells for whose twins a function that fails does not."""
        spies = [x for x in reversed(cells) if isinstance(x, Spy) and x.columns]
        if not spies or self._as_meant(measure, table.outcome(row)) is not FAILED:
            return
        spies.sort(key=lambda spy: spy.columns[0][1].as_text is not None)
        for chosen in (*islice(_subsets(spies), _MOST_SWAPS), spies):
            others = [x.swapped() if id(x) in map(id, chosen) else x for x in cells]
            if self._as_meant(measure, build(others)) is not FAILED:
                raise _mended_or_refused(Suspicion(f"fails on {chosen[0]!r}.", tuple(chosen)))


def _with_twins(values: list[Any]) -> Sequence[int]:
    """The places of all but the long decimals, which nobody types as text."""
    if not values or type(values[0]) is not float or set(map(type, values)) != {float}:
        return range(len(values))
    with np.errstate(all="ignore"):
        return np.flatnonzero(np.round(array := np.array(values), _SHORT_DECIMAL) == array).tolist()


def _subsets(items: list[Any]) -> Iterator[Any]:
    return (some for size in range(len(items)) for some in combinations(items, size + 1))


def _taken_for_values(table: ChunkByColumn, row: int) -> InputError:
    return InputError(
        "of or given takes an outcome for its values, but it is a whole row, which acts as a dict: "
        f"{table.outcome(row)!r:.80}. Write row[name] for a field, use row.values(), or give "
        "column=."
    )


def _mended_or_refused(suspicion: Suspicion) -> Exception:
    spies = () if suspicion.is_typo else suspicion.spies
    for spy in spies:
        if unsettled := [kind for _, kind in spy.columns if kind.as_text is None]:
            for kind in unsettled:
                kind.as_text = type(spy.value) is not str
            return ReadAgain(f"of or given uses the cell {spy!r} as {spy.twins[0]!r}.")
    for spy in (spy for spy in spies if spy.columns):
        name, kind = spy.columns[0]
        if kind.as_text is (type(spy.value) is str):
            text, value = (spy.value, spy.twins[0])[:: 1 if kind.as_text else -1]
            return InputError(
                f"{'The outcomes are' if name is None else f'The column {name!r} is'} used in two "
                f"ways by of, given or the claim: as text, such as {text!r}, and as what the text "
                f"spells, such as {value!r}. Keep to one: compare with {value!r} in place of "
                f"{text!r}, or convert the cell where you use it, as with str() or int()."
            )
    return InputError(f"of or given {suspicion.message}")
