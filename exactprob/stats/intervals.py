"""Confidence intervals for a proportion, from a fixed number of trials."""

import math
from statistics import NormalDist
from typing import Any

from exactprob.core.numerals import exact_number, has_symbols, to_float
from exactprob.errors import InputError

METHODS = ("wald", "wilson", "clopper_pearson")
_MOST_TRIALS = 10**15
_FEW = 10


def binomial_interval(
    successes: int, trials: int, confidence: Any = 0.95, method: str = "wilson"
) -> tuple[float, float]:
    """A two-sided confidence interval for a proportion.

    Args:
        successes: How many trials succeeded.
        trials: How many there were. Their number must have been fixed in advance.
        confidence: Such as `0.99` or `"99%"`.
        method: `"wilson"`, `"wald"` or `"clopper_pearson"`. Only the last covers at least as
            often as `confidence` says for every proportion. Wald's is cut to the range 0 to 1.

    Returns:
        The lower and the upper end.

    Examples:
        >>> [round(end, 4) for end in binomial_interval(295, 500, confidence=0.99)]
        [0.5325, 0.6451]
    """
    n = _count(trials, "trials", 1, _MOST_TRIALS)
    s = _count(successes, "successes", 0, n)
    level = exact_number(confidence, "confidence")
    if has_symbols(level) or not 0 < level < 1:
        raise InputError(
            f"confidence is {confidence}, but it must lie between 0 and 1, such as 0.99 or '99%'."
        )
    if method not in METHODS:
        raise InputError(f"method is {method!r}, but it must be one of {', '.join(METHODS)}.")
    tail = max(to_float((1 - level) / 2), 1e-300)
    if method == "clopper_pearson":
        return clopper_pearson(s, n, tail)
    z = -NormalDist().inv_cdf(tail)
    if method == "wald":
        centre, half = s / n, z * math.sqrt(s * (n - s) / n**3)
    else:
        centre = (s + z * z / 2) / (n + z * z)
        half = z * math.sqrt(s * (n - s) / n + z * z / 4) / (n + z * z)
    return max(centre - half, 0.0) if s else 0.0, min(centre + half, 1.0) if s < n else 1.0


def clopper_pearson(successes: int, trials: int, tail: float) -> tuple[float, float]:
    """The proportions that neither binomial tail rejects at level `tail`."""
    import numpy as np
    from scipy.special import betainc, betaincc, expit

    from exactprob.stats.rule import LOG_ODDS_LIMIT, last_refuted

    s, failures = float(successes), float(trials - successes)

    # SciPy's own inverse, `betaincinv`, is wrong for some large counts.
    def refuted(log_odds: Any) -> Any:
        low, high = expit(log_odds)
        return np.array([betainc(s, failures + 1, low), betaincc(s + 1, failures, high)]) <= tail

    ends = np.array([-LOG_ODDS_LIMIT, LOG_ODDS_LIMIT])
    low, high = expit(last_refuted(refuted, ends, -ends, steps=64))
    return float(low) if successes else 0.0, float(high) if failures else 1.0


def wald_is_poor(successes: int, trials: int, confidence: Any) -> str | None:
    """Why Wald's interval should not be used on these counts, if it should not."""
    fewer = min(successes, trials - successes)
    if fewer == 0:
        return "it has no width when every trial ends the same way"
    if fewer < _FEW:
        return f"it covers too rarely with fewer than {_FEW} successes or failures"
    wald = binomial_interval(successes, trials, confidence, "wald")
    wilson = binomial_interval(successes, trials, confidence, "wilson")
    if max(abs(a - b) for a, b in zip(wald, wilson, strict=True)) > (wilson[1] - wilson[0]) / 10:
        return "it ignores the skew, which moves an end by over a tenth of the width"
    return None


def _count(value: Any, name: str, low: int, high: int) -> int:
    number = exact_number(value, name)
    if getattr(number, "denominator", None) != 1 or not low <= number <= high:
        raise InputError(f"{name} is {value}, but it must be a whole number in {low} … {high:,}.")
    return int(number)
