"""One simulator against a multiple of another, and fields that are independent."""

import itertools
import random
from collections import Counter
from dataclasses import dataclass
from functools import partial
from random import randint

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from exactprob import assert_agrees, assert_exact, batch, exact_law, verify, verify_samples
from exactprob.claims import all_of, at_least, at_most, independent
from exactprob.claims.tallying.combinations import CombinationTally, FieldCells
from exactprob.errors import InputError, SimulatorError
from exactprob.harness.substituting import value_at
from exactprob.stats.relations.contingency import evidence_of_dependence


def coin(rng, p):
    return rng.random() < p


def coins(p):
    return batch(lambda rng, size: rng.random(size) < p)


def normals(mean, spread=1):
    return batch(lambda rng, size: rng.normal(mean, spread, size))


def test_the_result_is_about_the_difference():
    result = verify(coins(0.5), at_least(coins(0.2), times=3))
    assert result.verdict == "disagrees"
    assert result.interval[0] < -0.1 < result.interval[1] < 0
    assert result.p_value <= result.alpha
    assert result.limits == (0, None)


@pytest.mark.parametrize(
    ("ours", "theirs", "options", "spread"),
    [
        (coins(0.01), coins(0.01), {}, 0.11),
        (coins(0), coins(0), {}, 0.005),
        (normals(0), normals(0.05), {"bounds": (-50, 50)}, 1.1),
        (normals(0), normals(0.5), {"variance": 50}, 1.1),
        (coins(0.01), coins(0.01), {"times": 30}, 0.14),
    ],
)
def test_a_default_is_within_two_percent_of_the_spread(ours, theirs, options, spread):
    assert assert_agrees(ours, at_most(theirs, **options)).tol <= 0.02 * spread


def test_a_variance_that_the_other_breaks_never_agrees():
    result = verify(normals(0), at_most(normals(1, 5), variance=1, tol=0.1), max_trials=20_000)
    assert result.verdict == "inconclusive"
    assert "The other simulator's variance is" in str(result)


FROZEN = stats.uniform()


def flip():
    return randint(0, 1)


def by_the_global_generator(p):
    return float(random.random() < p / 1000)


@pytest.mark.parametrize(
    ("limit", "is_a_simulator"),
    [
        (lambda p: p, False),
        (lambda p, share=1: p * share, False),
        (lambda **values: values["p"], False),
        (lambda p: stats.binom.pmf(1, 1, p), False),
        (lambda p: p * FROZEN.cdf(1), False),
        pytest.param(lambda p: exact_law(flip)[1], False, marks=pytest.mark.slow),
        (coin, True),
        (lambda p, rng=None: rng.random() < p, True),
        (by_the_global_generator, True),
    ],
)
def test_a_function_of_the_parameters_is_still_a_limit(limit, is_a_simulator):
    (result,) = assert_agrees(coin, at_least(limit), over={"p": [0.5]}, tol=0.2)
    assert (result.kind == "order") is is_a_simulator


def test_a_simulator_that_seldom_varies_and_owns_its_generator_is_no_limit():
    own = np.random.default_rng()
    for other in (lambda p: int(own.random() < p), lambda p: int(random.Random().random() < p)):
        assert value_at(at_least(other), {"p": 1e-9}).numbers == (1,)


def test_a_table_names_the_field_that_it_lacks_and_may_number_its_columns():
    table = pd.DataFrame([[1, 2], [2, 1]] * 50)
    assert verify_samples(table, independent(0, 1)).verdict == "disagrees"
    with pytest.raises(InputError, match="has no field 'c'"):
        verify_samples(table.set_axis(["a", "b"], axis=1), independent("a", "c"))


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        (lambda: at_most(0.1, times=2), "for another simulator"),
        (lambda: at_most(coins(0.5), times=0), "times is 0"),
        (lambda: at_most(coins(0.5), rel_tol=0.1), "Give tol"),
        (lambda: at_most(coins(0.5), times=9, bounds=(1, 6)), "could not fail"),
        (lambda: at_least(coins(0.5), times=9, bounds=(1, 6)), "no simulator has"),
        (lambda: independent(0), "from 2 to 16"),
        (lambda: independent("a", "a"), "different fields"),
        (lambda: independent(["a", "b"]), "a name or an index"),
        (lambda: independent(0, 1, bounds=(0, 1)), "do not apply"),
    ],
)
def test_refusals(stated, words):
    with pytest.raises(InputError, match=words):
        verify(coins(0.5), stated())


def test_a_fixed_seed_in_the_other_is_an_error():
    def other(rng):
        return random.Random(1).random() < 0.5 + rng.random() / 100

    with pytest.raises(SimulatorError, match="never vary"):
        verify(coins(0.5), at_most(other))


@batch
def twice_each(rng, size):
    return np.repeat(rng.random(size) < 0.5, 2)[:size]


def test_dependent_trials_of_the_other_never_agree():
    result = verify(coins(0.5), at_most(twice_each, tol=0.1), beta=1e-30)
    assert result.verdict == "inconclusive"
    assert "not independent" in str(result)


def test_dependent_trials_never_show_independence_in_any_place():
    @batch
    def rows(rng, size):
        return np.column_stack([rng.integers(2, size=(size, 10)), twice_each(rng, size)])

    result = verify(rows, independent(9, 10), tol=0.15)
    assert result.verdict == "inconclusive"
    assert "not independent" in str(result)


@dataclass(frozen=True)
class Offer:
    colour: str
    price: float


def offer(rng, premium=0.0):
    colour = rng.choice(["red", "blue"])
    return Offer(colour, rng.gauss(10 + premium * (colour == "red"), 1))


def test_numbers_are_put_in_cells_and_the_result_says_so():
    stated = independent("colour", "price", tol=0.15)
    assert "The numbers in price were put in 16 cells" in str(assert_agrees(offer, stated))
    assert verify(partial(offer, premium=1), stated).verdict == "disagrees"


@pytest.mark.parametrize(
    "second",
    [
        lambda rng, first: 10**18 + 50 * first + rng.randrange(60),
        lambda rng, first: min(rng.random() * 20, 1) if first else 1,
        lambda rng, first: None if first else rng.random(),
    ],
    ids=["one float holds them all", "an atom at the top", "no number"],
)
def test_cells_hide_no_plain_dependence(second):
    def pair(rng):
        return (first := rng.getrandbits(1)), second(rng, first)

    assert verify(pair, independent(0, 1), tol=0.02).verdict == "disagrees"


def test_rare_fields_narrow_the_default():
    rare = batch(lambda rng, size: rng.random((size, 2)) < 0.05)
    result = verify(rare, independent(0, 1), max_trials=20_000)
    assert result.tol <= 0.02 * 0.25


def test_a_field_that_never_varies_gets_a_note():
    result = assert_agrees(lambda rng: (rng.random() < 0.5, "a"), independent(0, 1), tol=0.1)
    assert "In every trial entry 1 was 'a'" in str(result)


def test_labels_that_never_repeat_are_refused():
    with pytest.raises(InputError, match="hardly ever repeat"):
        verify(lambda rng: (rng.randbytes(8), rng.random() < 0.5), independent(0, 1))


def test_a_number_that_is_missing_is_an_error():
    with pytest.raises(SimulatorError, match="no outcome"):
        verify(batch(lambda rng, size: np.full((size, 2), np.nan)), independent(0, 1))


def test_fields_that_are_independent_only_in_pairs():
    def parity(rng):
        a, b = rng.getrandbits(1), rng.getrandbits(1)
        return a, b, a ^ b

    assert_exact(parity, all_of(independent(0, 1), independent(1, 2)))
    with pytest.raises(AssertionError, match="does not have independent fields"):
        assert_exact(parity, independent(0, 1, 2))
    assert verify(parity, independent(0, 1, 2)).verdict == "disagrees"


def test_the_columns_of_a_file(tmp_path):
    counts = {("red", 5): 3000, ("red", 7): 1000, ("blue", 5): 1500, ("blue", 7): 500}
    rows = enumerate(Counter(counts).elements())
    lines = [f"{colour},{price},{'late' * (i % 9 == 0)},{price + 1}" for i, (colour, price) in rows]
    (path := tmp_path / "offers.csv").write_text("\n".join(["colour,price,remark,gross", *lines]))
    assert verify_samples(path, independent("colour", "price"), tol=0.15).verdict == "agrees"
    assert verify_samples(path, independent("gross", "price")).verdict == "disagrees"


def test_a_budget_takes_both_further():
    pairs = batch(lambda rng, size: rng.integers(2, size=(size, 2)))
    for simulator, stated in (pairs, independent(0, 1)), (coins(0.5), at_most(coins(0.5))):
        result = assert_agrees(simulator, stated, tol=0.4, budget=600, max_trials=20_000)
        assert result.ruled_out <= 0.1


@pytest.mark.parametrize("edges", [(None, None, None), ((0.0, 0.5), (2,), None)])
def test_arrays_are_counted_as_their_rows_are(edges):
    rng, tally = np.random.default_rng(), CombinationTally(FieldCells(edges))
    columns = rng.normal(size=300).round(1), rng.integers(5, size=300), rng.choice(["a", "b"], 300)
    table = np.asarray(np.rec.fromarrays(columns))
    assert tally(table, None) == tally(table.tolist(), None)


@pytest.mark.parametrize(("rows", "columns"), [((9, 11), (7, 13)), ((5, 6, 7), (4, 6, 8))])
def test_the_p_value_holds_for_every_table_with_these_margins(rows, columns):
    law, found = stats.random_table(rows, columns), []
    for free in itertools.product(*map(range, [x + 1 for x in columns[:-1]] * (len(rows) - 1))):
        table = np.reshape(free, (len(rows) - 1, -1))
        table = np.column_stack([table, rows[:-1] - table.sum(axis=1)])
        table = np.vstack([table, columns - table.sum(axis=0)])
        if table.min() >= 0:
            found.append((np.exp(-evidence_of_dependence(table.astype(float))), law.pmf(table)))
    p_values, chances = np.transpose(sorted(found))
    assert chances.sum() == pytest.approx(1)
    assert (chances.cumsum() <= p_values + 1e-9).all()
    assert p_values[0] < 1e-3
