"""How far numbers may have been moved by writing them with few digits."""

from __future__ import annotations

import numpy as np

from exactprob.stats.rule import Floats

_MOST_DECIMALS = 12
_FEWEST_DIGITS, _MOST_DIGITS = 3, 9
_FIRST = 16


def has_all_digits(number: float) -> bool:
    return float(f"{number:.14g}") != number


def rounding_in(x: Floats) -> Floats | None:
    """Half a unit in the last place of each, if all have few decimals or few significant digits.

    Whole numbers are not taken as rounded.
    """
    # Most numbers have all their digits, which a few of them show.
    if any(map(has_all_digits, x[:_FIRST].tolist())):
        return None
    with np.errstate(all="ignore"):
        sizes = np.where(x == 0, 1, 10 ** np.floor(np.log10(np.abs(x))))
        decimals = _places(x, 0, _MOST_DECIMALS)
        digits = _places(x / sizes, _FEWEST_DIGITS - 1, _MOST_DIGITS - 1)
    if decimals == 0 or decimals is digits is None:
        return None
    fixed = 0 if decimals is None else 10.0**-decimals
    return np.maximum(fixed, 0 * x if digits is None else (x != 0) * sizes * 10.0**-digits) / 2


def _places(x: Floats, fewest: int, most: int) -> int | None:
    def is_enough(places: int) -> bool:
        return bool((np.abs(x.round(places) - x) <= 4 * np.spacing(np.abs(x))).all())

    return next(filter(is_enough, range(fewest, most + 1))) if is_enough(most) else None
