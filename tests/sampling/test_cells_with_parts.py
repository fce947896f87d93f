"""`of` and `given` see an outcome's parts as the simulator made them."""

import numpy as np
import pytest
from scipy import stats

from exactprob import assert_exact, batch, verify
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
