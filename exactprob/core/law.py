"""A probability law: exact, or the frequencies that a simulation observed."""

from __future__ import annotations

import html
import math
import numbers
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from exactprob.core.calling.on_outcomes import OnOutcomes
from exactprob.core.calling.undrawn import drawing_nothing
from exactprob.core.events import outcomes_in
from exactprob.core.float_reading import read_float
from exactprob.core.numerals import (
    Exact,
    decimal_text,
    exact_number,
    has_symbols,
    intended_chance,
    is_sympy,
    short_text,
    to_float,
)
from exactprob.core.outcomes import can_change, read_outcome
from exactprob.errors import InputError, OutOfReachError

LOWER_BOUNDS = "Each probability may be short of the truth by up to the unexplored mass."
_ROWS_SHOWN = 40
_BAR_WIDTH = 24


class Law(Mapping[Any, Exact]):
    """An immutable mapping from outcome to probability.

    Args:
        probabilities: Each outcome's chance, as any kind of number or as text.
        unexplored: The mass that is not accounted for.
        trials: The number of trials, if these are observed frequencies.
        assumptions: What the law takes for granted, as sentences.
        values: The exact numbers that float outcomes stand for, such as 1/3.
        checked: What the law was checked against, as a sentence.

    Examples:
        >>> die = Law({face: Fraction(1, 6) for face in range(1, 7)})
        >>> die.mean(), die.probability(lambda face: face > 4)
        (Fraction(7, 2), Fraction(1, 3))
    """

    __slots__ = ("_assumptions", "_checked", "_probabilities", "_trials", "_unexplored", "_values")

    def __init__(
        self,
        probabilities: Mapping[Any, Any],
        *,
        unexplored: Any = 0,
        trials: int | None = None,
        assumptions: Iterable[str] = (),
        values: Mapping[float, Exact] | None = None,
        checked: str = "",
    ) -> None:
        self._checked = checked
        self._values = dict(values or {})
        self._probabilities = {
            outcome: _probability(probabilities[outcome], outcome)
            for outcome in _in_order(probabilities)
        }
        self._unexplored = exact_number(unexplored, "unexplored")
        self._trials = trials
        self._assumptions = tuple(assumptions)

    @property
    def unexplored(self) -> Exact:
        """The mass that is not accounted for: 0 when the law is whole."""
        return self._unexplored

    @property
    def trials(self) -> int | None:
        """The number of trials behind observed frequencies, and None for an exact law."""
        return self._trials

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the law takes for granted, such as how each float was read."""
        return self._assumptions

    @property
    def checked(self) -> str:
        """The real runs that the engine checked this law against. Empty for any other law."""
        return self._checked

    def __getitem__(self, outcome: Hashable) -> Exact:
        return self._probabilities[read_outcome(outcome) if can_change(outcome) else outcome]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._probabilities)

    def __len__(self) -> int:
        return len(self._probabilities)

    def mean(self) -> Exact:
        """The mean of a whole law of numbers.

        A float outcome is what the engine read it as, or else the decimal that it prints as.
        """
        return tidy(sum(x * p for x, p in self._numbers("mean")))

    def variance(self) -> Exact:
        """The variance of a whole law of numbers."""
        pairs = self._numbers("variance")
        return tidy(sum(x * x * p for x, p in pairs) - sum(x * p for x, p in pairs) ** 2)

    def probability(self, event: Callable[[Any], Any] | Container[Any] | Hashable) -> Exact:
        """The chance of an event.

        A partial law does not know it, and refuses. It has `probability_bounds`.

        Args:
            event: A predicate; a set, list or range of outcomes; or one outcome.
        """
        low, _ = self.probability_bounds(event)
        if self.unexplored:
            raise OutOfReachError(
                "This law is partial, so a chance is known only to within "
                f"{decimal_text(self.unexplored, 3)}. probability_bounds(event) gives both ends."
            )
        return low

    def probability_bounds(
        self, event: Callable[[Any], Any] | Container[Any] | Hashable
    ) -> tuple[Exact, Exact]:
        """The least and the greatest chance of an event. They differ by the unexplored mass.

        Args:
            event: A predicate; a set, list or range of outcomes; or one outcome.

        Examples:
            >>> Law({1: "1/2", 2: "1/4"}, unexplored="1/4").probability_bounds(2)
            (Fraction(1, 4), Fraction(1, 2))
        """
        low = tidy(sum(outcomes_in(self, event).values()))
        return low, tidy(low + self.unexplored)

    def given(self, event: Callable[[Any], Any] | Container[Any] | Hashable) -> Law:
        """The law of the outcome, given an event.

        All of a partial law's unexplored mass might lie in the event, so it stays unexplored.

        Args:
            event: A predicate; a set, list or range of outcomes; or one outcome.
        """
        chosen = outcomes_in(self, event)
        if (share := tidy(sum(chosen.values()))) == 0:
            raise InputError(
                "No outcome of the law meets the condition, so there is no law given it. "
                "Check the condition."
            )
        total = share + self.unexplored
        return Law(
            {outcome: tidy(p / total) for outcome, p in chosen.items()},
            unexplored=tidy(self.unexplored / total),
            trials=None if self.trials is None else int(self.trials * share),
            assumptions=self.assumptions,
            values=self._values,
            checked=self.checked,
        )

    def map(self, function: Callable[[Any], Any]) -> Law:
        """The law of a function of the outcome.

        Args:
            function: It takes an outcome, in which lists have become tuples.
        """
        chances: dict[Any, Exact] = {}
        watched = OnOutcomes(function, self)
        with drawing_nothing(function):
            for outcome, p in self.items():
                image = read_outcome(watched(outcome))
                chances[image] = chances.get(image, 0) + p
        floats = (x for x in chances if type(x) is float and math.isfinite(x))
        meant = {x: self._values.get(x) or read_float(x) for x in floats}
        return Law(
            {outcome: tidy(p) for outcome, p in chances.items()},
            unexplored=self.unexplored,
            trials=self.trials,
            assumptions=self.assumptions,
            values={x: exact for x, exact in meant.items() if exact is not None},
            checked=self.checked,
        )

    def quantile(self, q: Any) -> Any:
        """The smallest outcome x with P(outcome ≤ x) ≥ q.

        Args:
            q: A number from 0 to 1.
        """
        level = intended_chance(q, "q")
        if not 0 <= level <= 1:
            raise InputError(f"q is {q}, but a quantile needs 0 ≤ q ≤ 1.")
        below = Fraction(0)
        try:
            for outcome in sorted(outcome for outcome, p in self.items() if p != 0):
                if self.unexplored and below + self.unexplored >= level:
                    break
                below += self[outcome]
                if below >= level:
                    return outcome
        except TypeError:
            raise InputError(
                "A quantile needs outcomes that can be ordered and probabilities without symbols."
            ) from None
        raise OutOfReachError(
            f"The {q} quantile depends on the unexplored mass of "
            f"{decimal_text(self.unexplored, 3)}. Explore further, or ask for another quantile."
        )

    def plot(self) -> Any:
        """A matplotlib figure of the law."""
        from exactprob.plots import law_figure

        if self._has_symbols():
            raise InputError("This law holds symbols. Give them values before plotting it.")
        return law_figure(list(self), [to_float(p) for p in self.values()], self._title())

    def __repr__(self) -> str:
        rows = self._rows()
        widths = [max((len(row[i]) for row in rows), default=0) for i in range(3)]
        lines = [self._title()]
        for *cells, bar in rows:
            padded = "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
            lines.append(f"  {padded}  {bar}".rstrip())
        return "\n".join(lines + [f"  {note}" for note in self._notes()])

    def _repr_html_(self) -> str:
        rows = "".join(
            "<tr>"
            + "".join(f'<td style="text-align:left">{html.escape(cell)}</td>' for cell in row)
            + "</tr>"
            for row in self._rows()
        )
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes())
        head = "<tr><th>outcome</th><th>probability</th><th></th><th></th></tr>"
        table = f"<table><caption>{html.escape(self._title())}</caption>{head}{rows}</table>"
        picture = ""
        if not self._has_symbols():
            from exactprob.plots import law_picture

            picture = law_picture(list(self), [to_float(p) for p in self.values()], self._title())
        return f'<div class="tex2jax_ignore mathjax_ignore">{picture}{table}{notes}</div>'

    def _title(self) -> str:
        if self.trials is not None:
            return f"Observed frequencies in {self.trials:,} trials"
        if LOWER_BOUNDS in self.assumptions:
            return "Lower bounds on a law"
        return "Partial exact law" if self.unexplored else "Exact law"

    def _has_symbols(self) -> bool:
        return any(map(has_symbols, self.values()))

    def _rows(self) -> list[tuple[str, str, str, str]]:
        """Outcome, probability, decimal and bar of the likeliest outcomes, in the law's order."""
        if self._has_symbols():
            return [(repr(x), str(p), "", "") for x, p in list(self.items())[:_ROWS_SHOWN]]
        heights = {outcome: to_float(p) for outcome, p in self.items()}
        shown = set(sorted(heights, key=lambda outcome: -heights[outcome])[:_ROWS_SHOWN])
        tallest = max(heights.values(), default=0) or 1
        return [
            (
                repr(outcome),
                short_text(p),
                decimal_text(p),
                "█" * round(_BAR_WIDTH * heights[outcome] / tallest),
            )
            for outcome, p in self.items()
            if outcome in shown
        ]

    def _notes(self) -> list[str]:
        notes = []
        if len(self) > _ROWS_SHOWN:
            notes.append(f"… and {len(self) - _ROWS_SHOWN:,} more outcomes")
        if self.unexplored:
            notes.append(f"Unexplored mass: {decimal_text(self.unexplored, 3)}")
        return [*notes, *self.assumptions, *filter(None, [self.checked])]

    def _numbers(self, wanted: str) -> list[tuple[Exact, Exact]]:
        if self.unexplored:
            raise OutOfReachError(
                f"This law has an unexplored mass of {decimal_text(self.unexplored, 3)}, so its "
                f"{wanted} is unknown. exact_mean can give the mean of a returned counter."
            )
        for outcome in self:
            if not (isinstance(outcome, numbers.Number) or is_sympy(outcome)):
                raise InputError(
                    f"The outcome {outcome!r:.60} is not a number, so this law has no {wanted}. "
                    "Use probability(event) instead."
                )
        total = 1 if self._has_symbols() else math.fsum(map(to_float, self.values()))
        if not math.isclose(total, 1, rel_tol=1e-6):
            raise InputError(f"The chances add up to {total:.6g}, and not to 1. Correct them.")
        values = self._values
        return [
            (values[x] if x in values else exact_number(x, "an outcome"), p)
            for x, p in self.items()
        ]


def _probability(value: Any, outcome: Hashable) -> Exact:
    if type(value) is not Fraction:
        value = intended_chance(value, f"The probability of {outcome!r:.60}")
    if type(value) is Fraction and not 0 <= value.numerator <= value.denominator:
        raise InputError(f"The probability of {outcome!r:.60} is {value}, outside 0 to 1.")
    return value


def _in_order(outcomes: Iterable[Any]) -> list[Any]:
    """Numbers and tuples sort; labels such as a board's squares keep the order given."""
    listed = list(outcomes)
    if any(isinstance(outcome, str) for outcome in listed):
        return listed
    try:
        return sorted(listed)
    except TypeError:
        return listed


def exact_sum(numbers: Iterable[Fraction]) -> Fraction:
    """The chances of a wide law have few denominators, and whole numbers are far quicker to add."""
    tops: defaultdict[int, int] = defaultdict(int)
    for top, bottom in map(Fraction.as_integer_ratio, numbers):
        tops[bottom] += top
    return sum((Fraction(top, bottom) for bottom, top in tops.items()), Fraction(0))


def tidy(value: Any) -> Exact:
    if is_sympy(value) and value.free_symbols:
        value = value.factor()
    return exact_number(value)
