"""What hooked code calls. It lifts a loop that is entered, checks it, and cuts it short."""

import ast
import itertools
import sys
from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from numbers import Real
from types import FrameType, FunctionType
from typing import Any, NoReturn

import numpy as np

from exactprob.programs.confining.console import Screen
from exactprob.programs.hosting.entry_check import EntryCheck, Workshop
from exactprob.programs.hosting.later_reads import read_later
from exactprob.programs.hosting.loop_entries import (
    MANY_TURNS,
    LiftedEntry,
    RefusedLoop,
    RunPlan,
    RunRecord,
)
from exactprob.programs.hosting.script_files import line_name
from exactprob.programs.hosting.traced_totals import TotalsTrace, TracedTotal, follow_calls
from exactprob.programs.hosting.turn_counts import (
    counted_by,
    ideal_counts,
    indices_of,
    rounded_away,
    scaled_up,
    share_counted,
)
from exactprob.programs.lifting.expression_paths import block
from exactprob.programs.lifting.loop_shapes import ITEMS, LoopShape
from exactprob.programs.lifting.tally_forms import TallyForm
from exactprob.programs.lifting.tally_search import start_value
from exactprob.programs.lifting.turn_function import LoopScope, NoDrawError, UnliftableError
from exactprob.source.name_resolution import closure_of
from exactprob.source.syntax_trees import names_bound

_MOST_FAILURES = 5
_MOST_ENTRIES = 500
_MOST_REPEATS = 20
_MOST_ITEMS = 20_000_000
_FULLY_CHECKED, _FEWER_TURNS = 8, 30
_LISTS = (TallyForm.ITEM, TallyForm.ITEMS, TallyForm.ENTRY)
_COUNTS = (TallyForm.KEY, TallyForm.AMOUNTS)
_SOME = 1e-3
"""For a symbol whose checked turns all gave 0, by which the program may divide."""


class LoopVisit:
    """One entry of a loop, from its start to its end."""

    def __init__(self, shape: LoopShape) -> None:
        self.shape = shape
        self.steps: Iterator[Any] | None = None
        self.frame: FrameType | None = None
        self.line = 0
        """With `frame`, where a `while` has its test."""


class LoopWatch:
    """`stop` ends the run, with the reason, and never returns."""

    def __init__(
        self,
        name: str,
        plan: RunPlan,
        shop: Workshop,
        screen: Screen,
        stop: Callable[[str], NoReturn],
    ) -> None:
        self.record, self.is_on = RunRecord(), True
        self._name, self._plan, self._shop, self._screen, self._stop = (
            name,
            plan,
            shop,
            screen,
            stop,
        )
        self._visits: list[LoopVisit] = []
        self._values: dict[str, Any] = {}
        self._failures: Counter[object] = Counter()
        self._repeats = 0
        self._trace = TotalsTrace()
        self._has_skipped = False
        self._had_drawn = False

    @property
    def has_refused_a_long_loop(self) -> bool:
        refused = list(self.record.refused.values())
        return any((x.turns or 0) >= MANY_TURNS and not self.is_on for x in refused)

    def begin(self) -> None:
        """What the program drew until now is no part of its output."""
        self.record.drew_earlier = self._shop.entropy.has_drawn()
        self._shop.entropy.mark(False)
        self.is_on, self._screen.is_muted = True, False

    def note_result(self, result: object) -> None:
        is_random = self._shop.entropy.has_moved()
        is_complete = len(self.record.entries) == 1 and not (is_random or self.record.unfinished)
        self.record.returned = self._trace.returned(result, is_complete)

    def imported(self) -> None:
        self._shop.code.hook_new_modules()

    def has_value(self, name: str) -> bool:
        return name in self._values

    def value(self, name: str) -> Any:
        return self._values.pop(name)

    def visit(self, number: int) -> AbstractContextManager[None]:
        return self._visiting(number) if self.is_on else nullcontext()

    @contextmanager
    def _visiting(self, number: int) -> Iterator[None]:
        self._visits.append(LoopVisit(self._shop.code.loops[number]))
        try:
            yield
        finally:
            self._visits.pop()
            self.is_on, self._screen.is_muted = True, False

    def turns(self, iterable: Any) -> Any:
        if not self.is_on:
            return iterable
        frame = sys._getframe(1)
        check = self._lifted(indices := indices_of(iterable), lambda: LoopScope.of(frame))
        return iterable if check is None or indices is None else self._steps(check, indices, frame)

    def goes_on(self) -> bool:
        """Called before each test of a `while`."""
        frame, visit = sys._getframe(1), self._visits[-1] if self._visits else None
        if visit is None or not self._is_own_test(visit, frame):
            return True
        if visit.steps is None:
            visit.steps = iter(lambda: True, False)
            indices = counted_by(visit.shape, LoopScope.of(frame).values)
            if (check := self._lifted(indices, lambda: LoopScope.of(frame))) and indices:
                visit.steps = self._steps(check, indices, frame)
        return next(visit.steps, None) is not None

    def _is_own_test(self, visit: LoopVisit, frame: FrameType) -> bool:
        """While the watch is off, an inner `while` has no visit."""
        if visit.frame is None and self.is_on:
            visit.frame, visit.line = frame, frame.f_lineno
        return visit.frame is frame and visit.line == frame.f_lineno

    def items(self, number: int, make: FunctionType, iterable: Any) -> Any:
        """The value of a comprehension, which `make` gives for an iterable."""
        if not self.is_on:
            return make(iterable)
        with self._visiting(number):
            is_list = isinstance(self._visits[-1].shape.node, ast.ListComp)
            scope = LoopScope(make.__code__, make.__globals__, closure_of(make))
            indices = indices_of(iterable)
            if (check := self._lifted(indices, lambda: scope)) is None or indices is None:
                items = make(iterable)
                return items if is_list or self.is_on else iter(list(items))
            done = len(check.outcomes)
            items = list(make(indices[:done]))
            finals = self._finish(check, indices, ChainMap({ITEMS: items}, dict(scope.values)))
            items = items + list(make(indices[done:])) if finals is None else finals.pop(ITEMS)
            self._assign(finals or {}, scope)
            return items if is_list else iter(items)

    def _lifted(
        self, indices: Sequence[Any] | None, scope: Callable[[], LoopScope]
    ) -> EntryCheck | None:
        """The watch is left off if the loops within this one are no trial loops."""
        shape, plan = self._visits[-1].shape, self._plan
        turns = None if indices is None else len(indices)
        is_asked = plan.line == line_name(shape.place)
        is_short = turns is not None and turns < (1 if is_asked else plan.least_turns)
        if is_short or (plan.line and not is_asked):
            return None
        is_long = (turns or 0) >= MANY_TURNS
        if self._failures[shape.node] >= _MOST_FAILURES:
            self.is_on = not (is_long and shape.place in self.record.refused)
            return None
        self.is_on, self._screen.is_muted = False, True
        self._had_drawn = self._shop.entropy.has_drawn()
        if not self.record.entries:
            self.record.draws_first = self._shop.entropy.has_moved()
        try:
            is_early = len(self.record.entries) < _FULLY_CHECKED
            most = min(
                (turns or 0) - (shape.has_break and bool(turns)),
                plan.checked_turns if is_early else _FEWER_TURNS,
            )
            check = EntryCheck(shape, scope(), self._name, self._shop, most, turns or 0)
            counts = [x.counts_turns for x in check.turn.tallies if x.path == shape.goal]
            if shape.goal and counts != [True]:
                raise UnliftableError(
                    f"goes on until {shape.goal} is large enough, as one game does"
                )
            if check.carried and not is_long and not is_asked:
                raise UnliftableError(f"carries {' and '.join(check.carried)} from turn to turn")
        except NoDrawError:
            self.is_on = True
        except UnliftableError as error:
            self.record.refused.setdefault(shape.place, RefusedLoop(shape.place, turns, str(error)))
            self.is_on = not is_long
        else:
            return check
        self._failures[shape.node] += 1
        self._screen.is_muted = False
        return None

    def _steps(self, check: EntryCheck, indices: Sequence[Any], frame: FrameType) -> Iterator[Any]:
        shape, done = self._visits[-1].shape, len(check.outcomes)
        yield from indices[:done]
        scope = LoopScope.of(frame)
        if (finals := self._finish(check, indices, scope.values)) is None:
            yield from itertools.count() if isinstance(shape.node, ast.While) else indices[done:]
            return
        self._assign(finals, scope)
        is_named = isinstance(getattr(shape.node, "target", None), ast.Name)
        if shape.step or (is_named and shape.index not in names_bound(block(shape.body))):
            self._values[str(shape.index)] = indices[-1] + shape.step if shape.step else indices[-1]

    def _finish(
        self, check: EntryCheck, indices: Sequence[Any], values: Any
    ) -> dict[str, Any] | None:
        """After the real turns: the tallies' last values, or None if the loop is to go on."""
        place, plan, turns = self._visits[-1].shape.place, self._plan, len(indices)
        self._screen.is_muted = plan.ideal is not None
        try:
            check.compare(values, indices)
        except UnliftableError as error:
            self.record.refused.setdefault(place, RefusedLoop(place, turns, str(error)))
            return None
        entry = replace(
            check.entry(turns),
            within=[visit.shape.place for visit in self._visits[:-1]],
            follows_draws=self._had_drawn or self.record.drew_earlier,
            follows_seeding=self._shop.entropy.has_seeded,
            follows_skips=self._has_skipped,
        )
        earlier = self.record.entries
        self._repeats = self._repeats + 1 if earlier and earlier[-1].key == entry.key else 0
        earlier.append(entry)
        if len(earlier) >= _MOST_ENTRIES or self._repeats >= _MOST_REPEATS:
            self._stop(f"it was stopped after {len(earlier)} entries of its loops")
        ideal = None if plan.ideal is None else plan.ideal.get(entry.key)
        if plan.is_whole or (plan.ideal is not None and ideal is None):
            return None
        if turns > _MOST_ITEMS and any(tally.form in _LISTS for tally in entry.tallies):
            self._stop(f"it was stopped before it made a list of {turns:,} results")
        seen = [check.by_name(outcome) for outcome in check.outcomes]
        if goal := self._visits[-1].shape.goal:
            if not (share := share_counted(goal, entry.tallies, ideal, seen)):
                return None
            turns = round(turns / share)
        counts = (
            scaled_up(seen, turns)
            if ideal is None
            else ideal_counts(ideal, entry.tallies, seen, turns, order=len(earlier))
        )
        traced = self._traced(entry, seen, values) if plan.traces else {}
        counts |= {name: [(item, turns)] for name, item in traced.items()}
        if ideal is not None:
            self.record.rounded_away += rounded_away(ideal, entry.tallies, turns, counts)
        if ideal is not None or plan.traces:
            untraced = {x.path for x in entry.tallies if plan.traces and x.name not in traced}
            self.record.unfinished += read_later(
                check.unfinished() | untraced,
                values,
                self._visits[-1].shape.node,
                sys._getframe(),
                self._shop.code,
                self._shop.code.definition,
            )
        finals = check.final_values(counts, indices)
        for tally in entry.tallies if plan.traces else ():
            if tally.form in _COUNTS and isinstance(finals[tally.path], list | dict):
                self._trace.mark_counts(finals[tally.path])
        self._shop.entropy.restart(f"{plan.salt} {len(earlier)}")
        check.seed_afresh()
        self._shop.entropy.mark(self.record.draws_first if plan.traces else self._had_drawn)
        self._has_skipped = True
        return finals

    def _traced(
        self, entry: LiftedEntry, seen: Sequence[Mapping[str, Any]], values: Any
    ) -> dict[str, TracedTotal]:
        """A symbol for each tally that gets one number from every turn, and can hold a symbol."""
        found, number = {}, len(self.record.entries)
        for tally in entry.tallies:
            column, holder = [x[tally.name] for x in seen], start_value(tally.path, values)
            is_listed = tally.form in (TallyForm.ITEM, TallyForm.ENTRY) and type(holder) is list
            is_held = is_listed or (tally.form is TallyForm.AMOUNT and isinstance(holder, Real))
            are_numbers = all(isinstance(x, Real | np.bool_) for x in column)
            if is_held and are_numbers and not (tally.may_skip or tally.row):
                mean = sum(map(float, column)) / len(column) or _SOME
                found[tally.name] = self._trace.symbol(number, tally.name, mean, is_listed)
        if entry.carried or (entry.goal and type(values.get(entry.goal)) is not list):
            self.record.unfinished.append("the number of its turns")
        return found

    def _assign(self, finals: dict[str, Any], scope: LoopScope) -> None:
        """A list may have other names after the loop, so it is changed in place."""
        bound = names_bound(self._visits[-1].shape.node)
        if self._plan.traces:
            follow_calls(scope.namespace)
        for path, value in finals.items():
            old = start_value(path, scope.values)
            if path in bound:
                self._values[path] = value
            elif not path.isidentifier() and not isinstance(old, list | dict):
                exec(f"{path} = value_", {"value_": value}, dict(scope.values))
            elif isinstance(old, dict):
                old.clear()
                dict.update(old, value)
            elif isinstance(old, list) or (isinstance(old, np.ndarray) and len(old) == len(value)):
                old[:] = value
            else:
                scope.namespace[path] = value
