"""Rows that are summed by machine code give NumPy's sums, and its refusals."""

from fractions import Fraction as F

import numpy as np
import pytest

from exactprob import verify
from exactprob.claims.tallying.centring import Centring, SummableRows
from exactprob.claims.tallying.sums import SumTally
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.errors import SimulatorError
from exactprob.jit import row_sums

ROWS = np.random.default_rng(1).integers(0, 10, (2**14, 3))
BOUNDS = ((F(0), F(9)), (F(0), F(10)), (F(-1), F(9)))


def tally(bounds, shift=0, width=3):
    origins = tuple(shift + F(k, 3) for k in range(1, width + 1))
    return SumTally(Centring(origins, F(7, 2), bounds, EntryOrder((width,))))


def locate(index, value):
    return f"row {index}"


@pytest.mark.parametrize(
    ("rows", "bounds", "shift"),
    [(ROWS, BOUNDS, 0), (ROWS / 3, BOUNDS, 0), (ROWS / 3, None, 0), (ROWS + 10**15, None, 10**15)],
)
def test_the_sums_are_numpys(rows, bounds, shift):
    summing, quick = tally(bounds, shift), row_sums.summable(rows)
    assert summing.centring.power_sums(quick) is not None
    got, expected = summing(quick, locate), summing(rows, locate)
    assert got.trials == expected.trials
    np.testing.assert_allclose(got.powers, expected.powers, rtol=1e-11, strict=True)


@pytest.mark.parametrize(
    ("entry", "bounds"), [(9.5, BOUNDS), (-0.5, BOUNDS), (np.nan, BOUNDS), (np.inf, None)]
)
def test_an_entry_that_does_not_fit_is_refused(entry, bounds):
    rows = ROWS.astype(float)
    rows[99, 0] = entry
    with pytest.raises(SimulatorError, match="row 99"):
        tally(bounds)(row_sums.summable(rows), locate)


def test_what_floats_cannot_hold_and_other_widths_take_the_exact_way():
    assert tally(None).centring.power_sums(row_sums.summable(ROWS * 0 + 2**53 + 1)) is None
    assert tally(None, width=4).centring.power_sums(row_sums.summable(ROWS)) is None


def test_what_is_worked_out_from_the_rows_is_plain():
    rows = row_sums.summable(ROWS)
    assert (type(rows + 1), type(rows.max())) == (np.ndarray, np.int64)
    assert not isinstance(row_sums.summable(ROWS[:100]), SummableRows)


def two_dice(rng):
    return rng.randint(1, 6), rng.randint(1, 4)


def test_a_long_check_sums_its_rows_so():
    row_sums._adder.cache_clear()
    assert verify(two_dice, [3.5, 2.5], bounds=(1, 6), tol=0.005, jit=True)
    assert row_sums._adder.cache_info().currsize == 1
    assert not verify(two_dice, [3.5, 2.51], bounds=(1, 6), tol=0.005, jit=True)
    law = {(a, b): F(1, 24) for a in range(1, 7) for b in range(1, 5)}
    assert verify(two_dice, law, tol=0.003, jit=True)
