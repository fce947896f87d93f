"""The claim that an event has a given probability."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from exactprob.claims.display import Display
from exactprob.claims.one_number import NumberClaim
from exactprob.claims.pictures import convergence
from exactprob.claims.tallying.counting import as_list, as_numbers, refuse
from exactprob.claims.terms import Terms, one_percent_of_root
from exactprob.core.expected import Expected, ExpectedNumber
from exactprob.core.numerals import short_text
from exactprob.core.outcomes import number_in
from exactprob.core.tally import Locate, Outcomes
from exactprob.errors import InputError
from exactprob.plots.charts import Chart, Table
from exactprob.results.record import Record
from exactprob.stats.proportions import ProbabilityRule, RecordedProbabilityRule, Successes
from exactprob.wording import BOUNDS_OR_VARIANCE, ONE_TURN

_TOLERANCE_OF_A_CERTAINTY = Fraction(1, 10**4)


class ProbabilityDisplay(Display):
    measure = "probability"
    per_entry = False

    def pictures(self, record: Record) -> list[Chart | Table]:
        return convergence(record, self.measure, limits=(0.0, 1.0))


class ProbabilityClaim(NumberClaim):
    """The outcomes are true or false, and the number is the chance of true."""

    kind = "probability"
    display = ProbabilityDisplay()

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        plain = terms is not None and not terms.is_mean
        return plain and isinstance(expected, ExpectedNumber)

    def __init__(self, expected: ExpectedNumber, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        p = self.value
        if not 0 <= p <= 1:
            nearly_valid = -1e-12 < p < 1 + 1e-12
            rounded = ", perhaps through a float's rounding" if nearly_valid else ""
            raise InputError(
                f"exact is {short_text(expected.value, 40)}, which is not a probability{rounded}. "
                f"To check a mean, pass {BOUNDS_OR_VARIANCE}"
            )
        promise = terms.promise(default_tolerance(p), p, min(p, 1 - p) / 2)
        rule = RecordedProbabilityRule if one_look else ProbabilityRule
        self.rule, self.tally = rule(p, promise), SuccessTally()
        self.is_weak = abs(p - Fraction(1, 2)) < promise.gap
        self.warn_of_constant(min(p, 1 - p), "False" if 2 * p <= 1 else "True")


def default_tolerance(p: Fraction) -> Fraction:
    default = min(one_percent_of_root(p * (1 - p)), min(p, 1 - p) / 2)
    return default or _TOLERANCE_OF_A_CERTAINTY


def _is_like_a_rate(number: float) -> bool:
    """Whether it is a count over a number of trials. This only chooses the words of a refusal."""
    share = Fraction(number).limit_denominator(10**7)
    return float(share) == number and share.denominator > 100


class SuccessTally:
    """Counts the outcomes that are true."""

    has_seen_numbers = False
    """Whether a block in this process began with a number, in place of a truth value."""

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Successes:
        self.has_seen_numbers |= len(outcomes) > 0 and not isinstance(outcomes[0], bool | np.bool_)
        flags = _flags(outcomes)
        if flags is None:
            listed = as_list(outcomes)
            flags = np.array([self._flag(listed, i, locate) for i in range(len(listed))])
        if counts is None:
            return Successes(len(flags), int(np.count_nonzero(flags)))
        return Successes(int(counts.sum()), int(counts[flags != 0].sum()))

    def merge(self, first: Successes, second: Successes) -> Successes:
        return Successes(first.trials + second.trials, first.successes + second.successes)

    @staticmethod
    def _flag(outcomes: Any, index: int, locate: Locate) -> bool:
        number = number_in(outcome := outcomes[index])
        if number not in (0, 1):
            hint = f"To check a mean, pass {BOUNDS_OR_VARIANCE}"
            if number is None:
                hint = "Return one of them on every path, or give a mapping to check a whole law."
            elif 0 < number < 1:
                rate = f"If that is a rate over the function's own loop of trials, {ONE_TURN}"
                shares = (x for x in map(number_in, outcomes) if x is not None and 0 < x < 1)
                hint = rate if any(_is_like_a_rate(float(x)) for x in shares) else f"{rate}\n{hint}"
            refuse(locate, index, outcome, f"a probability needs True or False.\n{hint}")
        return number == 1


def _flags(outcomes: Outcomes) -> Any:
    """The outcomes as an array of 0 and 1, or None if they need a closer look."""
    if isinstance(outcomes, list) and not any(type(x) is np.bool_ for x in outcomes[:1]):
        try:
            flags = np.frombuffer(bytes(outcomes), dtype=np.uint8)
            return flags if flags.max() <= 1 else None
        except (TypeError, ValueError):
            pass
    array = as_numbers(outcomes)
    if array is None or array.ndim != 1:
        return None
    return array if array.dtype == bool or ((array == 0) | (array == 1)).all() else None
