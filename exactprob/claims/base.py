"""What every kind of claim provides. docs/design.md shows how to add one."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from exactprob.claims.display import Display
from exactprob.claims.narrowing import NOISE, Narrowing
from exactprob.claims.tallying.counting import as_floats, in_the_pilot
from exactprob.claims.terms import Terms
from exactprob.core.expected import Expected
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.law import Law
from exactprob.core.numerals import Exact, decimal_text
from exactprob.core.tally import Tally
from exactprob.errors import InputError
from exactprob.results.figures import gap_figure
from exactprob.results.record import Look, Row, Verdict
from exactprob.stats.rule import Bounds, Floats, Promise, Refuter, Rule

KINDS: dict[str, type[Claim]] = {}
"""Each subclass of `Claim` that names a `kind`, by that name."""
_PILOT, _LEAST_PILOT = 10_000, 20
_TOO_COSTLY, _TOO_COSTLY_AFTER = 1e9, 2**20
_VERDICTS = {True: Verdict.AGREES, False: Verdict.DISAGREES, None: Verdict.INCONCLUSIVE}
_MEANINGS = {
    True: "Enumerating the simulator's code gives exactly this answer, for an ideal generator.",
    False: "Enumerating the simulator's code gives another answer, so equality is ruled out.",
    None: "The exact engine can neither show that the simulator has this answer, nor rule it out.",
}
_OF_A_RANGE = {
    True: "Enumerating the simulator's code shows that the claim holds, for an ideal generator.",
    False: "Enumerating the simulator's code shows that the claim is false.",
    None: "The exact engine can neither show that the claim holds, nor rule it out.",
}
_BY_BOUNDS = {
    True: "Bounds that are proved from the simulator's code lie within the slack of the claim.",
    False: "Bounds that are proved from the simulator's code rule the claim out.",
    None: "The bounds that are proved from the simulator's code leave the claim open.",
}


class UndecidableError(InputError):
    """No exact answer could settle a claim of this kind."""


class ExactAnswers(Protocol):
    """Where a claim asks for the simulator's exact answers. Each may raise `OutOfReachError`."""

    @property
    def rounding(self) -> Fraction:
        """How far floats may have moved the answer last given."""

    @property
    def has_symbols(self) -> bool:
        """Whether the simulator drew with a symbol for a chance."""

    def mean(self) -> Exact: ...

    def means(self, order: EntryOrder) -> Sequence[Exact]: ...

    def law(self) -> Law: ...

    def draws_to(self, outcome: Any) -> list[str]:
        """Draws that lead to this outcome, where they can be found."""

    def of_another(self, simulator: Any, rng: str | None) -> ExactAnswers:
        """The answers for the same measure of another simulator."""


class Allowed(NamedTuple):
    """Where a claim and its slack let a rule's entries lie."""

    rule: Rule[Any]
    low: Floats | float
    high: Floats | float


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A claim against the simulator's exact answer."""

    matches: bool | None
    """None where the two can be neither shown equal nor told apart."""
    found: str
    """The simulator's answer, in a few words."""
    estimate: float | tuple[float, ...]
    is_partial: bool = False
    """Whether some of the simulator's mass could not be explored."""
    is_equality: bool = True
    """Whether the claim is that two things are equal, and not that one lies in a range."""
    radius: Fraction = Fraction(0)
    """How far from `estimate` the truth may be, where only bounds on it are proved."""
    exact_value: float | None = None
    rows: tuple[Row, ...] = ()
    notes: tuple[str, ...] = ()
    explanation: tuple[str, ...] = ()
    """Unless it matches: the words that follow the simulator's name, and then whole lines."""

    @property
    def verdict(self) -> Verdict:
        return _VERDICTS[self.matches]

    @property
    def meaning(self) -> str:
        if self.radius:
            return _BY_BOUNDS[self.matches]
        return (_MEANINGS if self.is_equality else _OF_A_RANGE)[self.matches]


class Claim(ABC):
    """One kind of claim. An instance gathers the evidence of one check.

    `__init__` refuses what it can before any trial, and sets `rule`, `tally` and `targets`.
    """

    kind: ClassVar[str]
    """Its name in a report's JSON."""
    display: Display
    rule: Rule[Any]
    tally: Tally
    targets: Floats
    """What the estimate should be: the exact numbers, or 0 for a distance."""
    limits: tuple[float | None, float | None] | None = None
    """The range that the estimate should be in, where that is no `exact_value`."""
    takes_vectors = False
    """Whether an outcome has several entries, such as the columns of a file."""
    is_one_sided = False
    """Whether it would hold for a simulator that had lost some of its chance."""
    is_cost_known = True
    """Whether `cost` is sound before any trial."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def __init__(self, expected: Any, terms: Terms, one_look: bool) -> None:
        """With `one_look` the trials are judged once, at their final number."""
        self.expected: Expected = expected
        self.exact_value: float | None = None
        self.formula: str | None = None
        self.is_weak = False
        self.assumptions = list(expected.assumptions)
        self.warnings: list[str] = []
        self.notes = list(expected.notes)
        self._promise: Promise | None = None
        self._is_default, self._is_mean = terms.is_default, terms.is_mean
        self._tol_factor = float(terms.tol_factor)
        self._narrowing: Narrowing | None = None
        self.labels: Sequence[str] | None = None
        """The outcomes that are text, for reading a file. None when all must be numbers."""

    @classmethod
    @abstractmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        """Whether this kind is meant. There are no terms when nothing will be sampled."""

    @classmethod
    def decide(cls, expected: Any, answers: ExactAnswers, slack: Fraction) -> Decision:
        """Settle the claim with no trial."""
        raise UndecidableError(
            f"{expected.text} cannot be compared exactly. Give a number, a vector of means or a "
            "discrete law, or check it by sampling with verify()."
        )

    @classmethod
    def rival_in(cls, expected: Any) -> tuple[Any, str | None] | None:
        """Another simulator with its `rng`, or other samples, whose summaries go to `add_rival`."""
        return None

    @classmethod
    def pilot_trials(cls, expected: Any, terms: Terms) -> int:
        """How many trials to play and discard before the claim is made."""
        return _PILOT if terms.estimates_variance else 0

    @classmethod
    def after_pilot(
        cls, expected: Any, terms: Terms, pilots: list[list[Any]]
    ) -> tuple[Expected, Terms]:
        """`pilots` holds the outcomes of the simulator, and those of any rival."""
        if min(map(len, pilots)) < _LEAST_PILOT:
            raise InputError(
                f'variance="estimate" needs a pilot of at least {_LEAST_PILOT} trials that count, '
                "within a fifth of max_trials and max_seconds. Raise those, or give the variance."
            )
        found = [_with_margin(cls.deviations_in(expected, outcomes)) for outcomes in pilots]
        each = tuple(map(max, zip(*found, strict=True)))
        if not (variance := max(each)):
            raise InputError(
                f"All {len(pilots[0]):,} trials of the pilot were alike, so they say nothing of "
                "the variance. Give it, or give bounds."
            )
        source = (
            f"The variance {decimal_text(variance)} was estimated, with a margin, from a discarded "
            f"pilot of {len(pilots[0]):,} trials{', as was that of each entry' * (len(each) > 1)}."
        )
        assumptions = (*expected.assumptions, source)
        terms = replace(terms, variance=variance, pilot_variances=each)
        return replace(expected, assumptions=assumptions), terms

    @classmethod
    def spread_of(cls, expected: Any, outcomes: list[Any]) -> Floats:
        """The numbers whose variance the claim's `variance` bounds, one row a trial."""
        return as_floats(outcomes, in_the_pilot, "a mean")[:, None]

    @classmethod
    def deviations_in(cls, expected: Any, outcomes: list[Any]) -> Floats:
        """From each entry's mean. One that only a float's rounding moves has none."""
        rows = cls.spread_of(expected, outcomes)
        with np.errstate(all="ignore"):
            deviations = rows - rows[0] - (rows - rows[0]).mean(axis=0)
            return deviations * (
                deviations.std(axis=0) > NOISE * np.abs(rows[0] + cls.origins(expected))
            )

    @classmethod
    def origins(cls, expected: Any) -> Floats | float:
        """What `spread_of` has taken from each entry."""
        return 0.0

    @property
    def promise(self) -> Promise:
        """The rule's, unless the claim shares it out, widens it or narrows its default."""
        promise = self._promise or self.rule.promise
        return replace(promise, tol=self._narrowing.tol) if self._narrowing else promise

    def look(self) -> Verdict:
        verdict = self.rule.look() if self.rule.trials else Verdict.INCONCLUSIVE
        if verdict is Verdict.AGREES and self._is_default:
            self._narrowing = Narrowing.of(self.rule, self._tol_factor)
            if self._narrowing and not self._narrowing.is_met():
                return Verdict.INCONCLUSIVE
        return verdict

    def refuters(self) -> Sequence[Refuter | None]:
        """All the tests that can make it disagree."""
        return [self.rule]

    def p_value(self) -> float:
        """The least alpha at which some look so far would have disagreed."""
        margin = max(test.margin for test in self.refuters() if test is not None)
        return math.exp(min(-self.promise.to_disagree - margin, 0))

    def settle_tolerance(self, verdict: Verdict) -> None:
        """Once the trials are over. An open check says what it would have had to meet."""
        if verdict is Verdict.DISAGREES or not self._is_default:
            self._narrowing = None
        elif verdict is Verdict.INCONCLUSIVE and not self._narrowing:
            found = Narrowing.of(self.rule, self._tol_factor)
            self._narrowing = found if found and found.can_be_met else None
        if self._narrowing and self._narrowing.can_be_met:
            self.notes += filter(None, [self._narrowing.note(verdict is Verdict.AGREES)])

    def cost(self) -> float:
        """About how many trials that count a correct simulator needs."""
        return max(self.rule.cost(), self._narrowing.cost() if self._narrowing else 0)

    def narrowing_ahead(self) -> Narrowing | None:
        """What the spread so far would make of a default tolerance, if it would not stand."""
        found = Narrowing.of(self.rule, self._tol_factor) if self._is_default else None
        return found if found and (found.can_be_met or self._narrowing) else None

    def allowed(self) -> list[Allowed]:
        low, high = self.limits or (self.targets, self.targets)
        slack = float(self.promise.slack)
        low, high = -math.inf if low is None else low, math.inf if high is None else high
        return [Allowed(self.rule, low - slack, high + slack)]

    def reason_to_stop(self) -> str | None:
        """Why a run with no limit might never end, where the cost cannot show that."""
        is_ours = self._is_default and (self._is_mean or self._narrowing)
        if not is_ours or self.rule.trials < _TOO_COSTLY_AFTER or self.cost() < _TOO_COSTLY:
            return None
        tighter = "tighter bounds or a tighter variance, or " if self._is_mean else ""
        return (
            f"Stopped, since the default tolerance would take over 1e9 trials. Give {tighter}a tol."
        )

    def ruled_out(self) -> float | None:
        return self.rule.ruled_out()

    def violated_assumption(self) -> str | None:
        if self._narrowing and not self._narrowing.can_be_met:
            return self._narrowing.note(agrees=False)
        return self.rule.violated_assumption()

    def add_rival(self, summary: Any) -> None:
        raise NotImplementedError

    def add(self, summary: Any) -> None:
        """Take in the tally's summary of more trials."""
        self.rule.add(summary)

    def review(self, verdict: Verdict) -> None:  # noqa: B027
        """A last chance to add notes and warnings, once the trials are over."""

    def intervals(self, looks: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        """The rule's intervals at these looks."""
        _, low, high = bounds = Bounds(*map(np.array, self.rule.bounds(looks, verdict)))
        if verdict is Verdict.AGREES:
            # Widening an interval is always valid, and the verdict itself bounds each end.
            gap = float(self.promise.gap)
            low[-1] = np.clip(low[-1], self.targets - gap, self.targets)
            high[-1] = np.clip(high[-1], self.targets, self.targets + gap)
        return bounds

    def trace(self, trials: list[int], bounds: Bounds) -> tuple[Look, ...]:
        """One estimate and interval for each look, to be drawn."""
        looks = map(Look, trials, *(column.max(axis=1).tolist() for column in bounds))
        return tuple(look for look in looks if math.isfinite(look.high - look.low))

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        return ()

    def meaning(
        self, verdict: Verdict, ruled_out: float | None, needed: int | None, recorded: bool
    ) -> str:
        """What a verdict rules out, in one sentence."""
        promise, scope = self.promise, self.display.scope
        gap, slack = float(promise.gap), float(promise.slack)
        if verdict is Verdict.DISAGREES:
            what = "the exact answer" if self.display.claim_label == "exact" else "the claim"
            near = f"A simulator within {slack:g} of {what}"
            who = near if slack else "A correct simulator"
            return f"{who} fails this check with probability below {promise.alpha:g}."
        if verdict is Verdict.AGREES:
            also = ""
            if recorded and ruled_out and ruled_out < 0.99 * gap:
                also = f"; these data rule out {gap_figure(ruled_out)} or more"
            return (
                f"A gap of {gap:g} or more{scope} is ruled out: a simulator that far off passes "
                f"with probability below {promise.beta:g}{also}."
            )
        unit = "rows" if recorded else "trials"
        known = (
            "no gap" if ruled_out is None else f"a gap of {gap_figure(ruled_out)} or more{scope}"
        )
        more = f"; about {needed:,} {unit} would settle it" if needed else ""
        return f"These {unit} rule out {known}, where {gap:g} was asked for{more}."


def _with_margin(deviations: Floats) -> list[Fraction]:
    """Half as much again as each variance plus six of its standard errors, in two digits."""
    squares = deviations**2
    uppers = 1.5 * (squares.mean(axis=0) + 6 * squares.std(axis=0) / math.sqrt(len(squares)))
    return [Fraction(f"{upper:.2g}") for upper in uppers]
