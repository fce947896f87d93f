"""Objects of libraries that outlive a trial, whose compiled code must meet no stand-in."""

from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest

from exactprob import exact_mean, solve
from exactprob.engine.isolation.keeping_state import KeepsStateError

PAYOUTS = [0, 0, 5]
INDICES = {
    "range": lambda: pd.RangeIndex(1, 4),
    "hashed": lambda: pd.Index([1, 7, 3]),
    "text": lambda: pd.Index(["a", "b", "c"], dtype=object),
    "pairs": lambda: pd.MultiIndex.from_tuples([(0, 1), (0, 2), (1, 7)]),
}
LOOK_UPS = {
    "item": lambda series, frame, label: series[label],
    "loc": lambda series, frame, label: series.loc[label],
    "get": lambda series, frame, label: series.get(label),
    "iloc": lambda series, frame, label: series.iloc[series.index.get_loc(label)],
    "at": lambda series, frame, label: frame.at[label, 0],
    "column": lambda series, frame, label: frame[0][label],
}


@pytest.mark.parametrize("look_up", LOOK_UPS.values(), ids=LOOK_UPS)
@pytest.mark.parametrize("index", INDICES.values(), ids=INDICES)
def test_a_look_up_in_pandas_is_exact_before_its_first_use_and_after(index, look_up):
    series, frame = pd.Series(PAYOUTS, index()), pd.DataFrame(PAYOUTS, index())
    labels = list(index())

    def payout(rng):
        return look_up(series, frame, rng.choice(labels))

    assert exact_mean(payout) == F(5, 3)
    assert look_up(series, frame, labels[2]) == 5
    assert exact_mean(payout) == F(5, 3)


def test_solve_is_exact_for_several_look_ups():
    payout = pd.Series({1: 0, 2: 0, 3: 5})
    answer = solve(lambda rng: max(payout[rng.randint(1, 3)] for _ in range(3)))
    assert "the mean is 95/27" in str(answer)


def test_data_that_pandas_may_have_cached_a_fact_about_cannot_change():
    labels = np.array([1, 2, 3])
    index = pd.Index(labels, copy=False)

    def is_sorted(rng):
        labels[0] = rng.choice([1, 9])
        return index.is_monotonic_increasing  # Every trial gives what the first one did.

    with pytest.raises(KeepsStateError, match="cannot be put back"):
        exact_mean(is_sorted)


def test_the_users_own_cache_in_a_subclass_is_watched():
    class Table(pd.Series):
        pass

    table = Table(PAYOUTS)
    object.__setattr__(table, "_cache", {"trials": 0})

    def is_late(rng):
        table._cache["trials"] += 1
        return table._cache["trials"] > 10**6 or rng.random() < 0.5

    with pytest.raises(KeepsStateError):
        exact_mean(is_late)


def test_a_subclass_whose_cache_is_watched_gets_no_stand_in_for_it():
    class Table(pd.Series):
        pass

    table = Table(PAYOUTS)
    assert exact_mean(lambda rng: table[rng.randrange(3)]) == F(5, 3)


def test_what_is_left_in_an_array_of_objects_counts_as_read():
    cells = np.array([0.0], dtype=object)

    def was_missing(rng):
        found = bool(pd.isna(cells)[0])
        cells[0] = float("nan") if rng.randrange(10**4) == 0 else 1.0
        return found

    with pytest.raises(KeepsStateError, match="cells"):
        exact_mean(was_missing)
