"""One look at a proportion, after a number of trials that earlier ones have fixed."""

from __future__ import annotations

import math
from statistics import NormalDist

from exactprob.stats.intervals import clopper_pearson
from exactprob.stats.proportions import Successes

_TRIALS_A_PILOT_TRIAL = 8
_DOUBT = 3
"""The plan allows for a truth that is so many standard errors from the pilot's share."""


class PlannedLook:
    """The first trials are a pilot. Those that follow are as many as it says, and are looked at
    once. How well it plans can change the interval's width, but not its coverage."""

    def __init__(self, alpha: float, tol: float, is_relative: bool, most: int | None) -> None:
        """`most` is a limit on the trials, of which the pilot takes only its share."""
        self._alpha, self._tol, self._is_relative = alpha, tol, is_relative
        self._z = -NormalDist().inv_cdf(alpha / 2)
        self._longest_pilot = math.inf if most is None else most / (_TRIALS_A_PILOT_TRIAL + 1)
        self._pilot: Successes | None = None
        self._due = math.inf
        self.cost = math.inf
        """About how many trials it takes with no limit, the pilot's among them."""
        self.figures: tuple[float, float, float] | None = None
        """The share and its interval, once it has come."""

    def see(self, so_far: Successes) -> None:
        if self._pilot is None:
            wanted = self._trials_for(so_far)
            self._due = so_far.trials + wanted
            self.cost = max(self._due, wanted * (1 + 1 / _TRIALS_A_PILOT_TRIAL))
            if so_far.trials >= min(wanted / _TRIALS_A_PILOT_TRIAL, self._longest_pilot):
                self._pilot = so_far
        elif so_far.trials >= self._due:
            self.take(so_far)

    def take(self, so_far: Successes) -> None:
        """Before it is due, only at a number of trials that their outcomes did not choose."""
        if self.figures is None and self._pilot and (n := so_far.trials - self._pilot.trials):
            s = so_far.successes - self._pilot.successes
            self.figures = s / n, *clopper_pearson(s, n, self._alpha / 2)

    def _trials_for(self, pilot: Successes) -> float:
        """For the worst proportion in Wilson's interval. A half-width is under z√(v/n) + c/n."""
        (n, s), square = pilot, _DOUBT**2
        centre = (s + square / 2) / (n + square)
        half = _DOUBT * math.sqrt(s * (n - s) / n + square / 4) / (n + square)
        p, aim = min(max(0.5, centre - half), centre + half), self._tol
        if self._is_relative:
            p = centre - half if s else 0.0
            aim = p * self._tol / (1 + self._tol)
        if aim < 1e-30:
            return math.inf
        b, c = self._z * math.sqrt(p * (1 - p)), self._z**2 / 2 + 2
        return ((b + math.sqrt(b * b + 4 * aim * c)) / (2 * aim)) ** 2
