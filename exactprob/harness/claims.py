"""Turns `exact` into a claim: a rule, the tally that feeds it, and how to show the result."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactprob.errors import InputError
from exactprob.harness.distributions import Continuous, Discrete, distribution
from exactprob.harness.options import Terms, rational
from exactprob.harness.tallies import CellTally, OutcomeTally, Seen, SuccessTally, SumTally
from exactprob.law import Law
from exactprob.numerals import decimal_text, exact_number, exact_text, is_sympy, short_text
from exactprob.results.agreement import Kind, Row
from exactprob.sampling.job import Tally
from exactprob.stats.distances import CdfRule, Counts, LawRule
from exactprob.stats.means import BoundedMeanRule, VarianceMeanRule
from exactprob.stats.probability import ProbabilityRule, RecordedProbabilityRule
from exactprob.stats.rule import Floats, Promise, Rule, last_refuted

_ONE_PERCENT = Fraction(1, 100)
_ROWS = 200
_FINEST_CDF = Fraction(1, 10**5)


class Claim:
    kind: Kind
    exact: Any
    text: str
    rule: Rule[Any]
    tally: Tally
    targets: Floats
    """What the estimate should be: the exact numbers, or 0 for a distance."""

    def __init__(self) -> None:
        self.formula: str | None = None
        self.assumptions: list[str] = []
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self.labels: Sequence[str] = ()
        """The outcomes that are text."""

    def add(self, summary: Any) -> None:
        self.rule.add(summary)

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        return ()


def make_claim(exact: Any, terms: Terms, *, one_look: bool = False) -> Claim:
    """Everything that can be refused before a trial is refused here."""
    given = getattr(exact, "formula", exact)
    claim: Claim
    if isinstance(given, Mapping) and terms.bounds is not None and not getattr(given, "trials", 0):
        claim = VectorClaim(list(given.values()), [_label(key) for key in given], terms)
    elif (law := distribution(given, terms.read_slack())) is not None:
        if terms.bounds is not None or terms.variance is not None:
            raise InputError(
                "exact is a whole distribution, so bounds and variance do not apply. "
                "Leave them out, or give its mean as exact."
            )
        promise = terms.promise(_ONE_PERCENT)
        if promise.gap > 1:
            raise InputError("No two laws are more than 1 apart. Make slack + tol 1 or less.")
        if isinstance(law, Discrete):
            claim = LawClaim(given, law, promise, one_look)
        else:
            claim = CdfClaim(given, law, promise, one_look)
    elif _is_sequence(given):
        claim = VectorClaim(list(given), [f"entry {i}" for i in range(len(given))], terms)
    elif callable(given) and not is_sympy(given):
        raise InputError("exact is a function. Call it, or give over= with assert_agrees.")
    elif terms.bounds is None and terms.variance is None:
        claim = ProbabilityClaim(given, terms, one_look)
    else:
        claim = MeanClaim(given, terms)
    if not getattr(exact, "proved", True):
        claim.assumptions.append("The exact value comes from a conjectured formula.")
    return claim


class _NumberClaim(Claim):
    def __init__(self, given: Any) -> None:
        super().__init__()
        self.value = rational(given, "exact")
        self.exact = exact_number(given, "exact")
        self.text = exact_text(self.exact)
        self.targets = np.array([float(self.value)])
        self.formula = _latex(self.exact) if len(self.text) <= 120 else None

    def _warn_of_constant(self, room: Fraction, always: str) -> None:
        promise = self.rule.promise
        if 0 < room <= promise.gap:
            self.warnings.append(
                f"The tolerance {decimal_text(promise.gap, 3)} is so wide that a simulator that "
                f"always returns {always} could agree with {short_text(self.exact)}. "
                "Give a smaller tol, or rel_tol for a share of the exact value."
            )


class ProbabilityClaim(_NumberClaim):
    kind = "probability"

    def __init__(self, given: Any, terms: Terms, one_look: bool) -> None:
        super().__init__(given)
        p = self.value
        if not 0 <= p <= 1:
            rounded = ", perhaps through a float's rounding" * (-1e-12 < p < 1 + 1e-12)
            raise InputError(
                f"exact is {short_text(self.exact, 40)}, which is not a probability{rounded}. "
                "To check a mean, pass bounds=(low, high) or variance=..."
            )
        default = min(_one_percent_of_root(p * (1 - p)), min(p, 1 - p) / 2) or Fraction(1, 10**4)
        rule = RecordedProbabilityRule if one_look else ProbabilityRule
        self.rule, self.tally = rule(p, terms.promise(default, p)), SuccessTally()
        self._warn_of_constant(min(p, 1 - p), "False" if 2 * p <= 1 else "True")


class MeanClaim(_NumberClaim):
    kind = "mean"

    def __init__(self, given: Any, terms: Terms) -> None:
        super().__init__(given)
        mean, variance = self.value, terms.read_variance()
        if terms.bounds is not None:
            self.rule, self.tally = _bounded([mean], terms, vector=False)
            for end in terms.read_bounds():
                self._warn_of_constant(abs(mean - end), decimal_text(end))
            return
        assert variance is not None
        promise = terms.promise(_one_percent_of_root(variance), abs(mean))
        unit = max(100 * _one_percent_of_root(variance), promise.gap)
        _refuse_too_fine(promise, unit)
        self.rule = VarianceMeanRule(mean, variance, unit, promise)
        self.tally = SumTally((mean,), unit, None, vector=False)
        self.assumptions.append(
            f"The simulator's variance about the exact value is at most {decimal_text(variance)}. "
            "No test can exclude a huge outcome that is rare enough."
        )


class VectorClaim(Claim):
    kind = "vector"

    def __init__(self, given: list[Any], names: list[str], terms: Terms) -> None:
        super().__init__()
        if terms.bounds is None or not given:
            raise InputError(
                "A sequence as exact gives the mean of each entry, and needs at least one entry "
                "and bounds=(low, high). For a law, give a mapping from outcome to probability."
            )
        means = [rational(x, f"exact[{i}]") for i, x in enumerate(given)]
        self.exact = tuple(exact_number(getattr(x, "formula", x)) for x in given)
        self.text = f"a vector of {len(means):,} mean{'s' * (len(means) > 1)}"
        self.targets = np.array([float(mean) for mean in means])
        self.rule, self.tally = _bounded(means, terms, vector=True)
        self._names = names

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        # Centring leaves a rounding error, which would show in an entry that is always 0.
        noise = np.abs(estimates) < 1e-12 * np.abs(self.targets)
        return _rows(self._names, self.targets, np.where(noise, 0.0, estimates))


class LawClaim(Claim):
    kind = "law"
    rule: LawRule

    def __init__(self, given: Any, law: Discrete, promise: Promise, one_look: bool) -> None:
        super().__init__()
        keep = isinstance(given, Law) or not isinstance(given, Mapping)
        self.exact = given if keep else Law(given)
        self.text, self.targets = law.text, np.zeros(1)
        self.assumptions += law.assumptions
        self._chance = law.chance
        self._outcomes = [outcome for outcome, p in law.listed.items() if p > 0]
        self.labels = [outcome for outcome in law.listed if isinstance(outcome, str)]
        # A simulator's 0.1 stands for the law's 1/10.
        positions = {in_floats(x): i for i, x in enumerate(self._outcomes)}
        positions |= {outcome: i for i, outcome in enumerate(self._outcomes)}
        listed = np.array([law.listed[outcome] for outcome in self._outcomes])
        self.rule, self.tally = (
            LawRule(listed, law.rest, promise, one_look),
            OutcomeTally(positions),
        )
        self._opened: dict[Any, int] = {}
        self._impossible = 0

    def add(self, summary: Seen) -> None:
        counts = summary.listed
        fresh: list[float] = []
        for outcome, count in summary.others.items():
            if outcome not in self._opened:
                outcome = self._open(outcome, summary.first_other.get(outcome), fresh)
            counts[self._opened[outcome]] += count
        if fresh:
            self.rule.open_cells(fresh)
        self.rule.add(Counts(*(np.fromiter(x, np.int64) for x in (counts, counts.values()))))

    def _open(self, outcome: Any, where: str | None, fresh: list[float]) -> Any:
        """Give a new outcome its cell. Past the first few, impossible outcomes share one."""
        possible = self._chance and isinstance(outcome, int | float | Fraction)
        p = self._chance(outcome) if self._chance and possible else 0.0
        if p == 0:
            self._impossible += 1
            if self._impossible == 1:
                self.notes.append(f"{where or f'{outcome!r:.80} came up'}, which the law excludes.")
            if self._impossible > 10:
                outcome = _OTHER
        if outcome not in self._opened:
            self._opened[outcome] = len(self._outcomes)
            self._outcomes.append(outcome)
            fresh.append(p)
        return outcome

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        return _rows(self._outcomes, self.rule.probabilities, self.rule.counts / self.rule.trials)


class CdfClaim(Claim):
    kind = "cdf"
    rule: CdfRule

    def __init__(self, given: Any, law: Continuous, promise: Promise, one_look: bool) -> None:
        super().__init__()
        if promise.tol < _FINEST_CDF:
            raise InputError("tol for a CDF must be at least 1e-5, which takes about 2e11 trials.")
        self.exact, self.text, self.targets = given, law.text, np.zeros(1)
        self._cdf = law.cdf
        self.rule = CdfRule(promise, one_look)
        self.tally = CellTally(law.cdf, self.rule.cells)

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        edges, observed = self.rule.edges[:-1], self.rule.observed()[:-1]
        chosen = np.linspace(0, len(edges) - 1, _ROWS // 2).astype(int)
        chosen = np.unique([*chosen, np.abs(observed - edges).argmax()])
        # Quantiles by bisection on asinh(x), which reaches every float in few steps.
        levels, far = edges[chosen], np.full(len(chosen), 700.0)
        with np.errstate(all="ignore"):
            points = np.sinh(last_refuted(lambda u: self._cdf(np.sinh(u)) < levels, -far, far, 70))
        labels = [repr(float(f"{x:.10g}") if abs(x) > 1e-15 else 0.0) for x in points]
        return tuple(map(Row, labels, levels.tolist(), observed[chosen].tolist()))


class _Other:
    def __repr__(self) -> str:
        return "other excluded outcomes"


_OTHER = _Other()


def _bounded(means: list[Fraction], terms: Terms, vector: bool) -> tuple[Rule[Any], Tally]:
    low, high = bounds = terms.read_bounds()
    for mean in means:
        if not low <= mean <= high:
            raise InputError(
                f"The exact mean {short_text(mean)} is outside the bounds {terms.bounds}. "
                "The bounds must hold every possible outcome."
            )
    variance = terms.read_variance()
    default = _one_percent_of_root(variance) if variance else (high - low) / 200
    promise = terms.promise(
        default, min((abs(mean) for mean in means if mean), default=Fraction(0))
    )
    if promise.gap > max(max(means) - low, high - min(means)):
        raise InputError(
            f"No mean within the bounds is {decimal_text(promise.gap, 3)} from the exact value, "
            "so every simulator would agree. Give a smaller tol."
        )
    _refuse_too_fine(promise, high - low)
    rule = BoundedMeanRule(means, bounds, promise)
    return rule, SumTally(tuple(means), high - low, bounds, vector)


def _refuse_too_fine(promise: Promise, unit: Fraction) -> None:
    if promise.tol * 10**30 < unit:
        raise InputError("tol is below 1e-30 of the outcomes' spread. No run could settle that.")


def _one_percent_of_root(variance: Fraction) -> Fraction:
    """Rounded down to three digits, so that it reads well."""
    if variance < 1e-300:
        return Fraction(0)
    root = math.sqrt(variance) / 100
    step = Fraction(10) ** (math.floor(math.log10(root)) - 2)
    return math.floor(Fraction(root) / step + Fraction(1, 10**9)) * step


def _is_sequence(given: Any) -> bool:
    if isinstance(given, str | bytes):
        return False
    listed = isinstance(given, Sequence) or type(given).__name__ == "Tuple"
    return listed or getattr(given, "ndim", 0) == 1


def _latex(value: Any) -> str:
    if is_sympy(value):
        import sympy

        return sympy.latex(value)
    top, bottom = value.as_integer_ratio()
    return str(top) if bottom == 1 else rf"{'-' * (top < 0)}\frac{{{abs(top)}}}{{{bottom}}}"


def in_floats(outcome: Any) -> Any:
    """A law's outcome as a simulator that works in floats would return it."""
    if type(outcome) is tuple:
        return tuple(map(in_floats, outcome))
    return float(outcome) if type(outcome) is Fraction else outcome


def _label(outcome: Any) -> str:
    return (outcome if isinstance(outcome, str) else repr(outcome))[:200]


def _rows(outcomes: Sequence[Any], exact: Floats, observed: Floats) -> tuple[Row, ...]:
    """The worst quarter and the likeliest of the rest, in their own order."""
    badness = np.abs(observed - exact) + ((exact == 0) & (observed != 0))
    worst = np.argsort(-badness, kind="stable")[: _ROWS // 4].tolist()
    likeliest = np.argsort(-exact, kind="stable")[:_ROWS].tolist()
    chosen = sorted(list(dict.fromkeys(worst + likeliest))[:_ROWS])
    return tuple(Row(_label(outcomes[i]), float(exact[i]), float(observed[i])) for i in chosen)
