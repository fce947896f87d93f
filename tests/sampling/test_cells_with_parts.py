"""`of` and `given` see an outcome's parts as the simulator made them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from exactprob import assert_exact, batch, verify, verify_samples
from exactprob.claims import all_of, at_most, claim, same_as
from exactprob.errors import InputError


@batch
def duels(rng, size):
    return {"me": rng.integers(1, 3, (size, 2)), "you": rng.integers(1, 3, (size, 2))}


@pytest.mark.parametrize(
    ("options", "exact"),
    [
        ({"of": lambda o: np.any(o["me"] == 2)}, "3/4"),
        ({"of": lambda o: np.all(o.me > o.you)}, "1/16"),
        ({"of": lambda o: (o["me"] + o["you"])[0] == 4}, "1/4"),
        ({"of": "me", "given": lambda o: o["me"].sum() == 3}, {(1, 2): 0.5, (2, 1): 0.5}),
        ({}, same_as(duels)),
    ],
)
def test_a_column_of_arrays(options, exact):
    assert verify(duels, exact, tol=0.05, **options)


def test_a_column_of_lists():
    hands = batch(lambda rng, size: {"hand": rng.integers(1, 3, (size, 2)).tolist()})
    assert verify(hands, "1/4", of=lambda o: o["hand"] == [1, 2], tol=0.05)


def test_a_tilde_negates_a_batchs_truth_values():
    flags = batch(lambda rng, size: rng.random(size) < 0.25)
    named = batch(lambda rng, size: {"ok": flags(rng, size)})
    assert verify(flags, "3/4", of=lambda ok: ~ok, tol=0.05)
    assert verify(named, "3/4", of=lambda o: ~o["ok"], variance=0.25, tol=0.05)


def test_an_of_that_could_be_meant_for_a_field_is_refused():
    def basket(rng):
        return {"items": [0] * rng.randint(5, 6), "paid": True}

    with pytest.raises(InputError, match="sees the whole outcome"):
        verify(basket, all_of(items=at_most(3, of=len, bounds=(0, 10))), tol=0.2)
    for name in ("items", "long"):
        five = all_of(**{name: claim("1/2", of=lambda o: len(o["items"]) == 5)})
        assert verify(basket, five, tol=0.1)
        assert_exact(basket, five)


def test_a_numpy_record_has_names_and_may_be_reused():
    rows = np.zeros(1, [("b", int), ("a", int)])

    def refill(rng):
        rows[0] = rng.random() < 0.75, rng.random() < 0.25
        return rows[0]

    assert verify(refill, {"a": 0.25, "b": 0.75}, bounds=(0, 1), tol=0.05)
    assert verify(refill, {(1, 0): "9/16", (0, 1): "1/16", (0, 0): "3/16", (1, 1): "3/16"}, tol=0.1)


def test_a_dirichlet_in_float32_agrees():
    rounded = batch(lambda rng, size: rng.dirichlet([0.3] * 3, size).astype("float32"))
    assert verify(rounded, stats.dirichlet([0.3] * 3), tol=0.03)
    assert verify(rounded, stats.dirichlet([0.4] * 3), tol=0.03).verdict == "disagrees"


def dice_frame(rng, size):
    return pd.DataFrame(rng.integers(1, 7, (size, 3)), columns=list("abc"))


@pytest.mark.parametrize("form", [lambda x: x, lambda x: x.to_records(index=False)])
def test_a_row_that_is_taken_for_its_values_is_refused(form):
    dice = batch(lambda rng, size: form(dice_frame(rng, size)))
    with pytest.raises(InputError, match=r"row\.values\(\)"):
        verify(dice, at_most(0.1), of=lambda r: max(r) == 6)
    for of in (lambda r: 6 in r.values(), lambda r: 6 in (r.a, r["b"], r.c)):
        assert verify(dice, "91/216", of=of, tol=0.05)


def test_a_frame_with_numbered_columns():
    def coins(rng, size):
        return pd.DataFrame({1: rng.random(size) < 0.8, 0: rng.random(size) < 0.2})

    assert verify(batch(coins), {1: 0.8, 0: 0.2}, bounds=(0, 1), tol=0.05)
    unnamed = batch(lambda rng, size: pd.DataFrame(rng.integers(1, 7, (size, 3))))
    assert verify(unnamed, "1/6", of=lambda r: r[0] == 6, tol=0.05)


def test_a_frame_with_text_replays():
    sides = batch(lambda rng, size: pd.DataFrame({"side": rng.choice(["heads", "tails"], size)}))
    assert verify(sides, 0.5, of=lambda r: r.side == "heads", tol=0.05, seed=1).replay == "seed=1"


def test_columns_of_times_and_of_ragged_lists():
    waits = batch(lambda rng, size: {"wait": (rng.random(size) * 1e9).astype("m8[ns]")})
    assert verify(waits, "1/2", of=lambda r: r["wait"] > np.timedelta64(500, "ms"), tol=0.05)
    hands = batch(lambda rng, size: {"hand": [[1] * k for k in rng.integers(0, 4, size)]})
    assert verify(hands, "1/4", of=lambda r: r["hand"] == [], tol=0.05)


def test_a_row_with_names_is_not_compared_with_a_tuple():
    coins = batch(lambda rng, size: dice_frame(rng, size) % 2)
    with pytest.raises(InputError, match="own tuple"):
        verify(coins, 0, of=lambda r: r == (1, 1, 1))


class AnyAttribute:
    def __getattr__(self, name):
        return []


column = AnyAttribute()


def test_a_global_that_has_every_attribute():
    assert verify(lambda rng: rng.random() < 0.5 + len(column.extra), 0.5, tol=0.1)


def test_a_null_stays_none():
    def prizes(rng, size):
        return pa.array(np.full(size, 10), mask=rng.random(size) < 0.25)

    table = batch(lambda rng, size: pa.table({"prize": prizes(rng, size)}))
    assert verify(table, "1/4", of=lambda r: r["prize"] is None, tol=0.05)
    assert verify(batch(prizes), {None: "1/4", 10: "3/4"}, tol=0.05)


def test_a_tilde_on_a_frames_truth_values():
    flags = batch(lambda rng, size: dice_frame(rng, size) > 3)
    assert verify(flags, "1/4", of=lambda r: ~r["a"] & ~r["b"], tol=0.05)


def test_series_in_different_orders_are_not_paired_by_place():
    def reordered(rng, size):
        coins = pd.Series(rng.random(size) < 0.5)
        return {"coin": coins, "same": coins.sort_values()}

    options = {"of": lambda row: row["coin"] == row["same"], "tol": 0.1}
    with pytest.raises(InputError, match="one index in different orders"):
        verify(batch(reordered), "1/2", **options)
    with pytest.raises(InputError, match="one index in different orders"):
        verify_samples(reordered(np.random.default_rng(), 5000), "1/2", **options)
    assert verify(batch(lambda rng, size: pd.DataFrame(reordered(rng, size))), 1, **options)
