"""Counts outcomes by where they fall in a CDF."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from exactprob.claims.tallying.counting import as_floats
from exactprob.claims.tallying.last_digits import remainders_of
from exactprob.claims.tallying.written_digits import rounding_in
from exactprob.core.expected import ExpectedCdf
from exactprob.core.tally import Locate, Outcomes
from exactprob.errors import InputError
from exactprob.stats.rule import Floats, Integers

DEPTH = 30
DEPTHS = 2 * DEPTH + 3
"""The length of a row of `Levels.tails`."""
TAILS = 0.5 ** np.arange(1, DEPTH + 1)
"""The chance of each tail that is monitored, at either end."""
ROUNDING_STEPS = 4
NO_ATOMS = np.zeros((3, 0))
_LEVEL_ROUNDING = 1e-14
_LEAST_SINGLE = float(np.finfo(np.float32).tiny)
_SINGLE_ROUNDING = 2.0**-21
"""A simulator that works in float32 may pass an end of the support by this share of it."""


class Levels(NamedTuple):
    """Counts of F(outcome). Where F may jump there are two rows: for F just below, and above."""

    cells: Integers
    tails: Integers
    """At each depth of the lower half, at each of the upper half, and outside the support."""
    resolution: float
    """How far rounding may have moved an outcome near 0."""
    atoms: Floats
    """For a law of whole numbers: the rows are each outcome, its chance or more, and its count."""
    remainders: Integers | int
    blur: float
    """How far writing the outcomes with few digits may have moved their CDF."""


class CellTally:
    """Counts of F(outcome) in equal cells, each closed on the left, and in the tails."""

    def __init__(self, law: ExpectedCdf, cells: int, has_atoms: bool) -> None:
        self._has_atoms = has_atoms
        self._cdf, self.cells = law.cdf, cells
        self._is_smooth, self._resolution = law.is_smooth, law.resolution
        self._is_whole, self._centre = law.is_whole, law.central_angle
        low, high = law.support
        sizes = [abs(end) for end in law.support if math.isfinite(end)]
        margin = max(_SINGLE_ROUNDING * max(sizes, default=0) * (not law.is_whole), law.resolution)
        self._support = low - margin, high + margin

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Levels | None:
        x = as_floats(outcomes, locate, "a CDF")
        is_single = isinstance(outcomes[0], np.float32) and not self._is_whole
        found = self.of_numbers(x, counts, is_single)
        if self._has_atoms and self._is_whole:
            return found._replace(remainders=remainders_of(outcomes, counts))
        return found

    def of_numbers(self, x: Floats, counts: Any, is_single: bool = False) -> Levels:
        if self._centre is not None:
            x = x - math.tau * np.rint((x - self._centre) / math.tau)
        resolution = max(self._resolution, _LEAST_SINGLE * is_single)
        sides = self._levels(x, resolution, is_single)
        cells = counts_by_row(cell_of(sides, self.cells), counts, self.cells)
        # The monitors look so far into a tail that a number's last written digit matters there.
        written = None if self._has_atoms or self._is_whole else rounding_in(x)
        far = sides if written is None else self._levels(x, np.maximum(written, resolution), True)
        tails, atoms = _at_each_depth(far, counts), NO_ATOMS
        if self._has_atoms:
            chances = (sides[-1] - sides[0]).clip(0) + _LEVEL_ROUNDING
            atoms = np.array([x, chances, np.ones(len(x)) if counts is None else counts])
        blur = 0.0 if written is None else float((far[-1] - far[0]).max()) / 2
        found = Levels(cells, tails, resolution, atoms, 0, blur)
        low, high = self._support
        if self._is_whole or x.min() < low or x.max() > high:
            room = 0 if written is None else written
            is_outside = (x < low - room) | (x > high + room) | (self._is_whole & (x != np.rint(x)))
            found.tails[:, -1] = is_outside.sum() if counts is None else counts[is_outside].sum()
        return found

    def merge(self, first: Levels, second: Levels) -> Levels:
        resolution = max(first.resolution, second.resolution)
        atoms = np.hstack([first.atoms, second.atoms]) if self._has_atoms else NO_ATOMS
        cells, tails = first.cells + second.cells, first.tails + second.tails
        remainders, blur = first.remainders + second.remainders, max(first.blur, second.blur)
        return Levels(cells, tails, resolution, atoms, remainders, blur)

    def _levels(self, x: Floats, resolution: float | Floats, is_single: bool) -> Floats:
        if may_jump := is_single or not self._is_smooth:
            last_place = np.spacing(np.abs(x).astype(np.float32) if is_single else np.abs(x))
            step = np.maximum(ROUNDING_STEPS * last_place.astype(float), resolution)
            x = np.concatenate([x - step, x + step])
        levels = np.asarray(self._cdf(x), dtype=float)
        if not (levels.min() >= -1e-9 and levels.max() <= 1 + 1e-9):
            index = int(((levels >= -1e-9) & (levels <= 1 + 1e-9)).argmin())
            raise InputError(
                f"The CDF is {levels[index]} at {x[index]:.12g}. Check its parameters."
            )
        return levels.reshape(2 if may_jump else 1, -1)


def cell_of(levels: Floats, cells: int) -> Integers:
    places = (levels * cells).astype(np.int64)
    return np.minimum(places, cells - 1, out=places)


def depth_of(levels: Floats) -> Integers:
    """A float's exponent says how many of the tails 2⁻ʲ it lies in."""
    nearer = np.minimum(levels, 1 - levels)
    exponents = np.maximum(nearer, TAILS[-1] / 2, out=nearer).view(np.int64)
    exponents >>= 52
    exponents -= 1022
    places: Integers = (levels > 0.5) * (DEPTH + 1)
    places -= exponents
    return places


def _at_each_depth(levels: Floats, counts: Any) -> Integers:
    return counts_by_row(depth_of(levels), counts, DEPTHS)


def counts_by_row(places: Integers, counts: Any, width: int) -> Integers:
    """How often each place is named in each row. It spoils `places`."""
    if (rows := len(places)) > 1:
        places += np.arange(0, rows * width, width)[:, None]
    weights = None if counts is None else np.tile(counts, rows)
    found = np.bincount(places.ravel(), weights, rows * width)
    return found.astype(np.int64, copy=False).reshape(rows, width)


def in_each_tail(depths: Integers) -> Integers:
    """The lower tails from the widest down, the upper ones, and what is outside the support."""
    deepest_first = depths[:-1].reshape(2, -1)[:, :0:-1]
    return np.append(deepest_first.cumsum(axis=1)[:, ::-1], depths[-1])
