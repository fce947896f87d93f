"""The whole distribution of an answer: a law that is proved, or counts that were observed."""

from __future__ import annotations

import bisect
import itertools
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

from exactprob.core.events import outcomes_in
from exactprob.core.law import Law, tidy
from exactprob.core.numerals import Exact, counted, decimal_text, has_symbols, is_sympy
from exactprob.core.outcomes import outcome_label
from exactprob.errors import InputError
from exactprob.results.figures import rounded_up
from exactprob.solving.quantities import NO_INTERVAL, Grade, Quantity, outcome_text
from exactprob.stats.proportions import likely_counts, likely_proportions

_MOST_ROWS = 20
_LARGEST = 10**140
_TAIL = Fraction(1, 200)
"""So much at each end may share one row, so that a long tail does not take all the rows."""


class Bar(NamedTuple):
    """One row of a histogram."""

    label: str
    chance: Exact


class Distribution(ABC):
    """Each outcome has a weight, which is its share of `total`."""

    grade: Grade
    unexplored: Exact = Fraction(0)

    def __init__(self, weights: Mapping[Any, Exact], total: int) -> None:
        self.weights, self.total = weights, total

    @property
    @abstractmethod
    def law(self) -> Law: ...

    @property
    @abstractmethod
    def title(self) -> str:
        """What the chances in a histogram are, and how far they can be trusted."""

    @abstractmethod
    def _chance_of(self, weight: Exact) -> Quantity: ...

    @abstractmethod
    def quantile(self, level: Fraction) -> Quantity:
        """The smallest outcome x with P(outcome ≤ x) ≥ level."""

    @cached_property
    def is_of_numbers(self) -> bool:
        return are_numbers(self.weights)

    @cached_property
    def fits_floats(self) -> bool:
        """Whether the outcomes are numbers whose squares a float can hold, with plain chances."""
        return self.has_quantiles and max(map(abs, self.weights)) < _LARGEST

    @cached_property
    def is_of_truths(self) -> bool:
        return bool(self.weights) and all(type(outcome) is bool for outcome in self.weights)

    @cached_property
    def has_symbols(self) -> bool:
        return any(has_symbols(p) for p in self.weights.values() if type(p) is not int)

    @property
    def has_quantiles(self) -> bool:
        return self.is_of_numbers and not self.has_symbols

    def chance(self, event: Any) -> Quantity:
        return self._chance_of(sum(outcomes_in(self.weights, event).values()))

    def moments(self) -> tuple[float, float]:
        """The mean and the variance of the outcomes that are listed, and of those alone."""
        pairs = [(float(x), float(p)) for x, p in self.weights.items()]
        total = math.fsum(p for _, p in pairs)
        mean = math.fsum(x * p for x, p in pairs) / total
        return mean, math.fsum((x - mean) * (x - mean) * p for x, p in pairs) / total

    def histogram(self) -> list[Bar]:
        """A row for each outcome. If they are many: ranges of numbers, or the likeliest labels."""
        if self.has_quantiles and len(self.weights) > _MOST_ROWS:
            rows = self._ranges()
        elif self.has_quantiles:
            rows = [(outcome_text(x), self.weights[x]) for x in self._ordered]
        else:
            ranked = list(self.weights.items())
            if not self.has_symbols:
                ranked.sort(key=lambda pair: -pair[1])
            rows = [(outcome_label(x), p) for x, p in ranked[:_MOST_ROWS]]
            if rest := ranked[_MOST_ROWS:]:
                rows.append((counted(len(rest), "other"), sum(p for _, p in rest)))
        return [Bar(label, tidy(p * Fraction(1, self.total))) for label, p in rows]

    def in_steps(self, most: int) -> tuple[list[Fraction], list[Exact]]:
        """The edges of up to so many equal ranges, without the tails; the weight below each."""
        whole = self._sums[-1]
        low, high = (Fraction(_as_shown(self._reaching(whole * x))) for x in (_TAIL, 1 - _TAIL))
        if low == high:
            low, high = Fraction(self._ordered[0]), Fraction(self._ordered[-1])
        step = max(_round_step((high - low) / most), Fraction(self.is_of_whole_numbers))
        edges = [step * k for k in range(low // step, high // step + 2)]
        return edges, list(map(self._below, edges))

    @cached_property
    def is_of_whole_numbers(self) -> bool:
        return all(x == int(x) for x in self.weights)

    @cached_property
    def _ordered(self) -> list[Any]:
        return sorted(outcome for outcome, p in self.weights.items() if p != 0)

    @cached_property
    def _sums(self) -> list[Exact]:
        return list(itertools.accumulate(map(self.weights.__getitem__, self._ordered)))

    def _reaching(self, weight: Exact) -> Any:
        """The least outcome at which the running sum is so large, or infinity if there is none."""
        place = bisect.bisect_left(self._sums, weight)
        return self._ordered[place] if place < len(self._ordered) else math.inf

    def _below(self, edge: Fraction) -> Exact:
        place = bisect.bisect_left(self._ordered, edge, key=_as_shown)
        return self._sums[place - 1] if place else 0

    def _ranges(self) -> list[tuple[str, Exact]]:
        (edges, sums), whole = self.in_steps(_MOST_ROWS - 2), self._sums[-1]
        step = edges[1] - edges[0]
        texts = [str(x) if x.denominator == 1 else decimal_text(x, 17) for x in edges]
        labels = [f"[{a}, {b})" for a, b in itertools.pairwise(texts)]
        if self.is_of_whole_numbers:
            labels = [f"{x} to {x + step - 1}" if step > 1 else str(x) for x in edges[:-1]]
        inner = zip(labels, (b - a for a, b in itertools.pairwise(sums)), strict=True)
        first, last = (f"under {texts[0]}", sums[0]), (f"{texts[-1]} or more", whole - sums[-1])
        return [*([first] if first[1] else []), *inner, *([last] if last[1] else [])]


class ProvedLaw(Distribution):
    """Each chance is a lower bound, and what is unexplored may go to any outcome."""

    def __init__(self, law: Law) -> None:
        super().__init__(dict(law.items()), 1)
        self._law, self.unexplored = law, law.unexplored
        self.grade = "bounded" if law.unexplored else "exact"

    @property
    def law(self) -> Law:
        return self._law

    @property
    def title(self) -> str:
        if not self.unexplored:
            return "Chances, from the exact law"
        if self.has_symbols:
            return "Lower bounds on the chances"
        return f"Chances, each proved to within {rounded_up(self.unexplored)}"

    def _chance_of(self, weight: Exact) -> Quantity:
        if not self.unexplored:
            return Quantity.exactly(tidy(weight))
        if self.has_symbols:
            raise InputError("This law is partial and holds symbols. Give them values.")
        return Quantity.between(Fraction(weight), weight + self.unexplored)

    def quantile(self, level: Fraction) -> Quantity:
        high = self._reaching(level)
        is_open = self.unexplored and level <= self.unexplored
        low = -math.inf if is_open else self._reaching(level - self.unexplored)
        value = low if high == math.inf else high
        return Quantity("exact" if low == high else "bounded", value, (low, high), is_outcome=True)


class ObservedCounts(Distribution):
    """Its intervals hold however the trials came to stop. Without `alpha` there are none."""

    grade = "estimated"

    def __init__(self, counts: Counter[Any], alpha: float | None) -> None:
        super().__init__(counts, counts.total())
        self.alpha = alpha

    @cached_property
    def law(self) -> Law:
        shares = {count: Fraction(count, self.total) for count in set(self.weights.values())}
        return Law({x: shares[count] for x, count in self.weights.items()}, trials=self.total)

    @property
    def title(self) -> str:
        return f"Shares observed in {counted(self.total, 'trial')}"

    def _chance_of(self, weight: int) -> Quantity:
        ends = likely_proportions(self.total, weight, self.alpha) if self.alpha else NO_INTERVAL
        return Quantity("estimated", weight / self.total, ends)

    def quantile(self, level: Fraction) -> Quantity:
        ends = NO_INTERVAL
        if self.alpha:
            least, most = likely_counts(self.total, float(level), self.alpha)
            ends = self._reaching(least) if least else -math.inf, self._reaching(most + 1)
        return Quantity("estimated", self._reaching(level * self.total), ends, is_outcome=True)


def are_numbers(outcomes: Mapping[Any, Any]) -> bool:
    """Truth values count as 0 and 1. Infinity and NaN are no numbers."""
    kinds = set(map(type, outcomes))
    if not kinds or not all(issubclass(kind, Real) for kind in kinds):
        return False
    return all(x - x == 0 and not is_sympy(x) for x in outcomes)


def _as_shown(outcome: Any) -> Any:
    """An outcome belongs in the range in which its text lies."""
    return Fraction(outcome_text(outcome)) if isinstance(outcome, float) else outcome


def _round_step(least: Fraction) -> Fraction:
    """The first of 1, 2, 5, 10 and so on, times any power of ten, that is so large."""
    power = Fraction(10) ** math.floor(math.log10(least.numerator) - math.log10(least.denominator))
    return next(power * k for k in (1, 2, 5, 10, 20) if power * k >= least)
