"""A finite Markov chain with labelled states and exact probabilities."""

from __future__ import annotations

import time
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from math import gcd
from numbers import Integral
from typing import Any, overload

from flint import fmpq, fmpq_mat

from exactprob.core.calling.undrawn import drawing_nothing
from exactprob.core.law import LOWER_BOUNDS, Law
from exactprob.core.numerals import Exact, exact_number, intended_number, short_text
from exactprob.core.outcomes import read_outcome, truth_of
from exactprob.errors import InputError, OutOfReachError
from exactprob.markov.elimination import absorb, add_scaled
from exactprob.markov.stationary import (
    FEW_STATES,
    closed_classes,
    exact_shares,
    least_shares,
    rounded_down,
)
from exactprob.markov.stopwatch import MAX_SECONDS, UNLIMITED, Stopwatch
from exactprob.markov.structure import SparseRow, SparseRows, components, is_closed
from exactprob.markov.weights import ONE, ZERO, Symbols, Weight, to_exact
from exactprob.wording import Option

_A_TOL = Option("tol", "1e-9")
_STEPS = -1
_MAX_DENSE = 400
_FEW_STEPS = 1000
Target = Callable[[Any], Any] | Container[Any] | Hashable


class Chain:
    """A finite Markov chain with exact probabilities.

    Args:
        transitions: `transitions[state][next_state]` is the chance of that move.
        start: The first state. Only the states that can be reached from it belong to the chain.
        assumptions: What the chances take for granted, as sentences.
        checked: What the chances were checked against, as a sentence.

    Examples:
        >>> weather = Chain({"sun": {"sun": "9/10", "rain": "1/10"}, "rain": {"sun": 1}}, "sun")
        >>> weather.stationary()["rain"], weather.hitting_time("rain")
        (Fraction(1, 11), Fraction(10, 1))
    """

    def __init__(
        self,
        transitions: Mapping[Any, Mapping[Any, Any]],
        start: Hashable,
        *,
        assumptions: Iterable[str] = (),
        checked: str = "",
    ) -> None:
        self._assumptions, self._checked = tuple(assumptions), checked
        self._states = [start]
        self._index = {start: 0}
        self._rows: dict[int, SparseRow] = {}
        symbols = Symbols()
        for node, state in enumerate(self._states):
            if state not in transitions:
                raise InputError(
                    f"The state {state!r:.60} has no transitions. "
                    "To make it absorbing, let it lead to itself with probability 1."
                )
            self._rows[node] = self._read_row(state, transitions[state], symbols)
        self._is_rational = all(
            type(p) is fmpq for row in self._rows.values() for p in row.values()
        )

    def _read_row(self, state: Hashable, given: Mapping[Any, Any], symbols: Symbols) -> SparseRow:
        row: SparseRow = {}
        for target, chance in given.items():
            if type(chance) is not fmpq:
                chance = symbols.weight(intended_number(chance, f"A chance out of {state!r:.60}"))
            if type(chance) is fmpq and chance < 0:
                raise InputError(f"A chance out of {state!r:.60} is {chance}, which is negative.")
            if chance:
                if target not in self._index:
                    self._index[target] = len(self._states)
                    self._states.append(target)
                row[self._index[target]] = chance
        if (total := sum(row.values(), ZERO)) != ONE:
            raise InputError(
                f"The chances out of {state!r:.60} add up to {short_text(to_exact(total))}, "
                'not 1. Give them exactly, as Fraction(1, 3) or "1/3".'
            )
        return row

    @property
    def start(self) -> Any:
        """The first state."""
        return self._states[0]

    @property
    def states(self) -> tuple[Any, ...]:
        """Every state that can be reached, nearest to the start first."""
        return tuple(self._states)

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the chances take for granted, such as how each float was read."""
        return self._assumptions

    @property
    def checked(self) -> str:
        """The real steps that the engine checked this chain against. Empty for any other chain."""
        return self._checked

    def transitions(self, state: Hashable) -> Law:
        """The law of the state that follows this one.

        Args:
            state: One of `states`.
        """
        return self._law(self._rows[self._node(state)], UNLIMITED)

    def stationary(self, *, tol: float | None = None, max_seconds: float = MAX_SECONDS) -> Law:
        """The long-run share of steps spent in each state, which a periodic chain has too.

        Args:
            tol: With this, a large chain gets proved lower bounds in place of fractions, which is
                far quicker. They leave at most this much unexplored.
            max_seconds: The most CPU time to spend.
        """
        stopwatch, classes = self._stopwatch(max_seconds, tol), closed_classes(self._rows, 0)
        if len(classes) > 1:
            one, other = (self._states[members[0]] for members in classes[:2])
            raise OutOfReachError(
                f"The stationary law is not unique: the chain has {len(classes)} closed classes, "
                f"such as those of {one!r:.60} and {other!r:.60}. "
                "absorption() gives the chance of each; start within one for its stationary law."
            )
        rows, members, shares = self._rows, classes[0], None
        if self._may_bound(tol):
            shares = _within(tol, lambda: least_shares(rows, members, _tolerance(tol)))
        shares = shares or exact_shares(rows, members, stopwatch)
        shares |= dict.fromkeys(rows.keys() - shares.keys(), ZERO)
        if (period := self._period(members[0])) == 1:
            return self._law(shares, stopwatch)
        return self._law(
            shares,
            stopwatch,
            f"The chain has period {period}: these are long-run shares, "
            "and the law after n steps need not settle.",
        )

    def after(
        self, steps: int, *, tol: float | None = None, max_seconds: float = MAX_SECONDS
    ) -> Law:
        """The law of the state after so many steps from the start.

        Args:
            steps: A whole number, 0 or more.
            tol: With this, a large chain gets proved lower bounds in place of fractions, which is
                far quicker. They leave at most this much unexplored.
            max_seconds: The most CPU time to spend.
        """
        if not isinstance(steps, Integral) or steps < 0:
            raise InputError(f"steps is {steps!r}, but it must be a whole number, 0 or more.")
        size, stopwatch = len(self._rows), self._stopwatch(max_seconds, tol)
        if self._may_bound(tol, int(steps)):
            from exactprob.markov.advancing import least_after

            if lows := _within(tol, lambda: least_after(self._rows, int(steps), stopwatch)):
                return self._law(lows, stopwatch)
        if size <= _MAX_DENSE and self._is_rational:
            return self._law(self._after_by_matrix(int(steps), stopwatch), stopwatch)
        mass: SparseRow = {0: ONE}
        for _ in range(steps):
            before, mass = mass, {}
            for node, weight in stopwatch.over(before.items()):
                add_scaled(mass, self._rows[node], weight)
        return self._law(mass, stopwatch)

    def _after_by_matrix(self, steps: int, stopwatch: Stopwatch) -> SparseRow:
        size = len(self._rows)
        matrix, mass = fmpq_mat(size, size), fmpq_mat(1, size)
        for node, row in self._rows.items():
            for target, weight in row.items():
                matrix[node, target] = weight
        mass[0, 0] = 1
        # A squaring costs as much as `size` single steps, and doubles the length of each entry.
        spent = 0.0
        while steps > 8 * size:
            stopwatch.require(2 * spent)
            began = time.process_time()
            steps, odd = divmod(steps, 2)
            mass, matrix = mass * matrix if odd else mass, matrix * matrix
            spent = time.process_time() - began
        (whole, scale), (counts, below) = matrix.numer_denom(), mass.numer_denom()
        for _ in stopwatch.over(range(steps)):
            counts, below = counts * whole, below * scale
        entries = stopwatch.over(enumerate(counts.entries()))
        return {node: fmpq(count, below) for node, count in entries if count}

    def absorption(self, *, tol: float | None = None, max_seconds: float = MAX_SECONDS) -> Law:
        """The law of the state in which the chain first enters a class that it never leaves.

        Args:
            tol: With this, a large chain gets proved lower bounds in place of fractions, which is
                far quicker. They leave at most this much unexplored.
            max_seconds: The most CPU time to spend.
        """
        stopwatch, classes = self._stopwatch(max_seconds, tol), closed_classes(self._rows, 0)
        closed = {node for members in classes for node in members}
        if 0 in closed and len(closed) > 1:
            raise OutOfReachError(
                "This chain is never absorbed: every state leads back to the start. "
                "Ask for stationary() or hitting_time(target) instead."
            )
        passing = {node: row for node, row in self._rows.items() if node not in closed}
        ends = _within(tol, lambda: _least_ends(passing)) if self._may_bound(tol) else None
        ends = ends or absorb(passing, {0: ONE}, stopwatch=stopwatch)
        if all(len(members) == 1 for members in classes):
            return self._law(ends, stopwatch)
        return self._law(
            ends, stopwatch, "A closed class of several states is listed by where it is entered."
        )

    @overload
    def hitting_time(self, target: Target, *, max_seconds: float = ...) -> Exact: ...

    @overload
    def hitting_time(
        self, target: Target, *, tol: float, max_seconds: float = ...
    ) -> tuple[Exact, Exact]: ...

    def hitting_time(
        self, target: Target, *, tol: float | None = None, max_seconds: float = MAX_SECONDS
    ) -> Exact | tuple[Exact, Exact]:
        """The mean number of steps to a target. It is 0 when the start is one.

        Args:
            target: A state, a set or list of states, or a predicate.
            tol: With this, the result is a pair of proved bounds, which is far quicker for a large
                chain. They differ by at most this share of the lower one.
            max_seconds: The most CPU time to spend.
        """
        stopwatch, goals = self._stopwatch(max_seconds, tol), self._nodes(target)
        rows = {node: row for node, row in self._rows.items() if node not in goals}
        order = components(rows, [0])
        for members in order:
            if is_closed(rows, members):
                raise OutOfReachError(
                    f"The mean time is infinite: the chain can reach "
                    f"{self._states[members[0]]!r:.60}, and from there never reaches the target. "
                    "Add such states to the target, or ask for absorption()."
                )
        timed = {node: {**row, _STEPS: ONE} for node, row in rows.items()}
        if self._may_bound(tol) and 0 in rows:
            from exactprob.markov.enclosing import absorb_within

            with suppress(ArithmeticError):
                reached = {node: timed[node] for members in order for node in members}
                low, high = absorb_within(reached, {0: ONE})[_STEPS]
                if high - low <= _tolerance(tol) * low:
                    return to_exact(low), to_exact(high)
        steps = to_exact(absorb(timed, {0: ONE}, order, stopwatch).get(_STEPS, ZERO))
        return steps if tol is None else (steps, steps)

    def _stopwatch(self, max_seconds: float, tol: float | None) -> Stopwatch:
        if not self._is_rational:
            remedy = f"For proved bounds, give the symbols values, and give {_A_TOL}."
        elif tol is None:
            remedy = f"For proved bounds in place of fractions, give {_A_TOL}."
        else:
            remedy = f"If floats could not prove bounds so close, a wider {Option('tol')} may help."
        return Stopwatch(max_seconds, remedy)

    def _may_bound(self, tol: float | None, steps: int = 0) -> bool:
        """Whether bounds are allowed, and fractions may be slow."""
        if tol is None or not (_tolerance(tol) and self._is_rational):
            return False
        words = 1 + max(p.height_bits() for row in self._rows.values() for p in row.values()) // 64
        return words * steps > _FEW_STEPS or words * len(self._rows) > FEW_STATES

    def __repr__(self) -> str:
        return f"<Chain of {len(self._states):,} states, from {self.start!r}>"

    def _nodes(self, target: Any) -> set[int]:
        if isinstance(target, Hashable) and target in self._index:
            return {self._index[target]}
        if callable(target):
            with drawing_nothing(target):
                states = enumerate(self._states)
                return {node for node, x in states if truth_of(target(x), "The target")}
        if isinstance(target, set | frozenset | list | range):
            listed = target if isinstance(target, range) else set(map(read_outcome, target))
            found = {node for node, state in enumerate(self._states) if state in listed}
            whole = self._index.get(read_outcome(target))
            return found if found or whole is None else {whole}
        return {self._node(target)}

    def _node(self, state: Any) -> int:
        if not isinstance(state, Hashable) or state not in self._index:
            raise InputError(
                f"The chain never reaches {state!r:.60} from {self.start!r:.60}. "
                "Its states are listed in .states."
            )
        return self._index[state]

    def _period(self, home: int) -> int:
        level, queue, period = {home: 0}, [home], 0
        for node in queue:
            for target in self._rows[node]:
                if target in level:
                    period = gcd(period, level[node] + 1 - level[target])
                else:
                    level[target] = level[node] + 1
                    queue.append(target)
        return period

    def _law(self, mass: SparseRow, stopwatch: Stopwatch, *notes: str) -> Law:
        chances = {self._states[x]: to_exact(mass[x]) for x in stopwatch.over(sorted(mass))}
        left = to_exact(ONE - sum(mass.values())) if isinstance(mass, _LowerBounds) else 0
        assumptions = *self._assumptions, *notes, *([LOWER_BOUNDS] if left else [])
        return Law(chances, unexplored=left, assumptions=assumptions, checked=self._checked)


class _LowerBounds(dict[int, Weight]):
    """Chances that need not add up to 1."""


def _tolerance(tol: object) -> Weight:
    value = exact_number(tol, "tol")
    if not (isinstance(value, Fraction) and 0 < value < 1):
        raise InputError(f"tol is {tol!r}, but it must be between 0 and 1.")
    return fmpq(*value.as_integer_ratio())


def _within(tol: float | None, bound: Callable[[], SparseRow]) -> SparseRow | None:
    """None if floats do not prove that much, so that fractions are tried."""
    with suppress(ArithmeticError):
        if 1 - sum((lows := bound()).values()) <= _tolerance(tol):
            return _LowerBounds(lows)
    return None


def _least_ends(rows: SparseRows) -> SparseRow:
    from exactprob.markov.enclosing import absorb_within

    return {x: rounded_down(max(end.low, ZERO)) for x, end in absorb_within(rows, {0: ONE}).items()}
