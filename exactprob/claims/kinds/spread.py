"""The claims that the outcomes have a given variance, or a given covariance matrix."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, Unpack

import numpy as np

from exactprob.claims.base import Claim, Decision, ExactAnswers
from exactprob.claims.display import Display
from exactprob.claims.entries import decide_entries, largest_gaps
from exactprob.claims.kinds.vector import VectorDisplay
from exactprob.claims.one_number import decide_number
from exactprob.claims.stating import ClaimOptions, Statement
from exactprob.claims.tallying.centring import Centring
from exactprob.claims.tallying.counting import chosen_rows
from exactprob.claims.tallying.sums import (
    MomentTally,
    bounds_assumption,
    refuse_too_fine,
    smallest,
    variance_assumption,
)
from exactprob.claims.terms import Terms, one_percent_of_root
from exactprob.core.arguments import rational
from exactprob.core.expected import Expected, ExpectedMeans, entries_of
from exactprob.core.expected.forms import NumberReader
from exactprob.core.fields import ShapeError
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.numerals import decimal_text, short_text
from exactprob.errors import InputError, SimulatorError
from exactprob.results.record import Look, Row, Verdict
from exactprob.stats.means import BoundedMeanRule, VarianceMeanRule
from exactprob.stats.moments import Moments, pair_sums
from exactprob.stats.rule import Bounds, Floats, Promise

_MOST_ENTRIES = 50


def variance(value: Any, *, kurtosis: Any = None, **options: Unpack[ClaimOptions]) -> Statement:
    """The claim that the outcomes have this variance, whatever their mean.

    Args:
        value: A number, or one for each entry of a vector.
        kurtosis: The outcomes' fourth central moment over their squared variance, or more. It is 3
            for a normal law, and 9 for an exponential. It is assumed. Give it, or `bounds`.
        **options: As for `claim`.

    Examples:
        >>> from exactprob import verify
        >>> print(verify(lambda rng: rng.randint(1, 6), variance("35/12", bounds=(1, 6))).verdict)
        agrees
    """
    return Statement(options, _read_variance, (value, kurtosis), is_per_entry=True)


def covariance(matrix: Any, *, kurtosis: Any = None, **options: Unpack[ClaimOptions]) -> Statement:
    """The claim that a vector outcome has this covariance matrix. `tol` holds for each entry.

    Args:
        matrix: Square and symmetric, as an array or a sequence of rows.
        kurtosis: As for `variance`, of every entry. Give it, or `bounds`.
        **options: As for `claim`.

    Examples:
        >>> from exactprob import verify
        >>> coins = lambda rng: (x := rng.getrandbits(1), x * rng.getrandbits(1))
        >>> matrix = [["1/4", "1/8"], ["1/8", "3/16"]]
        >>> print(verify(coins, covariance(matrix, bounds=(0, 1), tol=0.01)).verdict)
        agrees
    """
    return Statement(options, _read_covariance, (matrix, kurtosis))


@dataclass(frozen=True, kw_only=True)
class ExpectedSpread(Expected):
    """A variance, or a covariance matrix as a tuple of rows."""

    matrix: tuple[tuple[Any, ...], ...]
    order: EntryOrder | None
    kurtosis: Any

    @property
    def places(self) -> list[tuple[int, int]]:
        """The entries on and above the diagonal."""
        return [(i, j) for i in range(len(self.matrix)) for j in range(i, len(self.matrix))]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(f"entry {i}, {j}" for i, j in self.places)


def _read_variance(read: NumberReader, is_mean: bool, value: Any, kurtosis: Any) -> Expected:
    number = read(value, "The variance")
    text = f"a variance of {f'{value:.9g}' if isinstance(value, float) else short_text(number)}"
    matrix = ((number,),)
    return ExpectedSpread(value=number, text=text, matrix=matrix, order=None, kurtosis=kurtosis)


def _read_covariance(read: NumberReader, is_mean: bool, given: Any, kurtosis: Any) -> Expected:
    found = entries_of(given)
    if found is None or len(shape := found.order.shape) != 2 or shape[0] != shape[1]:
        raise InputError(
            "covariance needs a square matrix. For one number, use variance, and for a data "
            "frame, .to_numpy()."
        )
    if (size := shape[0]) > _MOST_ENTRIES:
        raise InputError(f"The matrix may have {_MOST_ENTRIES} rows. Check blocks of it, with of=.")
    entries = [read(entry, "An entry of the covariance") for entry in found.value]
    matrix = tuple(tuple(entries[row * size : (row + 1) * size]) for row in range(size))
    text, order = f"a {size} by {size} covariance", EntryOrder((size,))
    return ExpectedSpread(value=matrix, text=text, matrix=matrix, order=order, kurtosis=kurtosis)


class VarianceDisplay(Display):
    measure = "variance"
    claim_label = "claimed"
    scope = " in the variance"
    noun = "variance"
    per_entry = False


class VarianceClaim(Claim):
    """It is the mean of (X - X′)(Y - Y′)/2 over pairs of trials, so no mean is needed."""

    kind = "variance"
    display: Display = VarianceDisplay()
    expected: ExpectedSpread

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedSpread) and expected.order is None

    @classmethod
    def pilot_trials(cls, expected: Any, terms: Terms) -> int:
        return 0

    def __init__(self, expected: ExpectedSpread, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        matrix = [[rational(x, "The variance") for x in row] for row in expected.matrix]
        _require_a_covariance(np.array(matrix, dtype=float))
        self._values = [matrix[i][j] for i, j in expected.places]
        self._variances = [row[i] for i, row in enumerate(matrix)]
        self._places = tuple(np.array(expected.places).T)
        self.targets = np.array(self._values, dtype=float)
        if expected.order is None:
            self.limits = float(self._values[0]), float(self._values[0])
        self._waiting: Moments | None = None
        if terms.bounds is not None:
            self._within_bounds(terms)
        elif expected.kurtosis is not None:
            self._with_kurtosis(terms, rational(expected.kurtosis, "kurtosis"))
        else:
            raise InputError(
                "A rare huge outcome could carry any variance. Give bounds=(low, high), or an "
                "upper kurtosis= to the claim: it is 3 for a normal law, and 9 for an exponential."
            )
        if 0 < (least := smallest(self._variances)) <= self.promise.gap and not terms.is_default:
            self.warnings.append(
                f"The tolerance {decimal_text(self.promise.gap, 3)} is so wide that a constant "
                f"could agree with the variance {decimal_text(least)}. Give a smaller tol."
            )

    def _within_bounds(self, terms: Terms) -> None:
        order = self.expected.order
        pairs = tuple(t.read_bounds() for t in (terms.for_each_entry(order) if order else [terms]))
        width = max(high - low for low, high in pairs) or Fraction(1)
        for (low, high), value in zip(pairs, self._variances, strict=True):
            if 4 * value > (high - low) ** 2:
                raise InputError(
                    f"No outcomes from {short_text(low)} to {short_text(high)} have a variance of "
                    f"{short_text(value)}. The bounds must hold every possible outcome."
                )
        default = 2 * one_percent_of_root(max(self._variances) ** 2) or width**2 / 10**4
        promise = terms.promise(default, smallest(self._values))
        if 4 * promise.gap > width**2:
            raise InputError(
                "No variance within the bounds is as large as tol. Give a smaller one."
            )
        top = width**2 / 2
        bottom = Fraction(0) if order is None else -top
        refuse_too_fine(promise, top - bottom)
        self.rule = BoundedMeanRule(self._values, (bottom, top), promise)
        self.assumptions.append(bounds_assumption(pairs))
        self._use(Centring(tuple(low for low, _ in pairs), width, pairs, order), top - bottom, 2)

    def _with_kurtosis(self, terms: Terms, kurtosis: Fraction) -> None:
        if kurtosis < 1:
            raise InputError(
                f"kurtosis is {short_text(kurtosis)}, but none is below 1. It is not the excess "
                "kurtosis: a normal law's is 3."
            )
        largest, factor = max(self._variances), (kurtosis + 1) / 2
        promise: Promise = terms.promise(
            one_percent_of_root(largest**2 * factor), smallest(self._values)
        )
        refuse_too_fine(promise, unit := largest + promise.gap)
        # Within a narrowed default, a true variance is at most 1 / `room` times its claim.
        room, sizes = 1 - math.sqrt(factor) / 50, [v + promise.slack for v in self._variances]
        pairs = self.expected.places if room > 0.5 else ()
        each = [sizes[i] * sizes[j] * factor / Fraction(room) ** 2 for i, j in pairs]
        self.rule = VarianceMeanRule(self._values, unit**2 * factor, unit, promise, each)
        origins = (Fraction(0),) * len(self._variances)
        self._use(Centring(origins, Fraction(math.sqrt(unit)), None, self.expected.order), unit, 4)
        what = "The kurtosis" + ("" if self.expected.order is None else " of each entry")
        self.assumptions.append(variance_assumption(what, kurtosis))

    def _use(self, centring: Centring, unit: Fraction, degree: int) -> None:
        """The rule measures in `unit`, and the tally in the square of its own."""
        self.tally = MomentTally(centring, degree)
        self._scale = float(centring.unit**2 / unit)
        self._scaled = np.array([value / centring.unit**2 for value in self._values], dtype=float)

    def add(self, summary: Moments) -> None:
        self._waiting = summary.plus(self._waiting)

    def look(self) -> Verdict:
        if self._waiting is not None and self._waiting.trials > 1:
            sums = pair_sums(self._waiting, self._places, self._scaled)
            scales = self._scale ** np.array([[1], [2], [4]])[: len(sums.powers)]
            self.rule.add(sums._replace(powers=sums.powers * scales))
            self._waiting = None
        return super().look()

    def cost(self) -> float:
        return 2 * super().cost()

    def violated_assumption(self) -> str | None:
        if not self.rule.violated_assumption():
            return super().violated_assumption()
        return (
            "The outcomes spread more widely than that variance and kurtosis allow. Correct the "
            "simulator or the kurtosis."
        )

    @classmethod
    def decide(cls, expected: ExpectedSpread, answers: ExactAnswers, slack: Fraction) -> Decision:
        return decide_number(expected, answers.law().variance(), answers, slack, "variance")


class CovarianceDisplay(VectorDisplay):
    claim_label = "claimed"
    noun = quantity = "covariance"


class CovarianceClaim(VarianceClaim):
    """The estimate has the entries on and above the diagonal, row by row."""

    kind = "covariance"
    display = CovarianceDisplay()
    takes_vectors = True

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedSpread) and expected.order is not None

    def trace(self, trials: list[int], bounds: Bounds) -> tuple[Look, ...]:
        return super().trace(trials, largest_gaps(bounds, self.targets))

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        return chosen_rows(self.expected.labels, self.targets, estimates)

    @classmethod
    def decide(cls, expected: ExpectedSpread, answers: ExactAnswers, slack: Fraction) -> Decision:
        assert expected.order is not None
        try:
            law = answers.law().map(expected.order.entries)
        except ShapeError as cause:
            raise SimulatorError(f"An outcome does not fit the matrix: {cause}") from None
        found = list(map(partial(_covariance_in, law), expected.places))
        values = tuple(expected.matrix[i][j] for i, j in expected.places)
        wanted = ExpectedMeans(value=values, text="", labels=expected.labels, order=expected.order)
        wanted = replace(wanted, rounding=expected.rounding)
        return decide_entries(wanted, found, answers, slack, "covariance")


def _covariance_in(law: Any, place: tuple[int, int]) -> Any:
    exact = law.map(lambda entries: tuple(rational(entries[k], "An entry") for k in place))
    return (exact.map(sum).variance() - exact.map(lambda xy: xy[0] - xy[1]).variance()) / 4


def _require_a_covariance(matrix: Floats) -> None:
    if matrix.diagonal().min() < 0:
        raise InputError(f"A variance is {matrix.diagonal().min():g}, but it must be 0 or more.")
    noise = 1e-9 * np.abs(matrix).max()
    if np.abs(matrix - matrix.T).max() > noise or np.linalg.eigvalsh(matrix)[0] < -1e4 * noise:
        raise InputError(
            "The matrix is not symmetric and positive semidefinite, so it is no covariance. It may "
            "be a factor of one."
        )
