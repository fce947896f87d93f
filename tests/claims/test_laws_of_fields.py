"""A mapping or a sequence of laws is one claim for each of those fields."""

from statistics import NormalDist

import numpy as np
import pytest
from scipy import stats

from exactprob import assert_agrees, assert_exact, batch, verify, verify_samples
from exactprob.claims import at_most
from exactprob.errors import InputError

SIZES = dict.fromkeys("SML", "1/3")
LAWS = {"name": SIZES, "wait": stats.expon(), "late": "1/4"}


def order(rng, rate=1):
    return {"wait": rng.expovariate(rate), "name": rng.choice("SML"), "late": rng.random() < 0.25}


def orders(rng, size):
    names = rng.choice(list("SML"), size)
    return {"name": names, "wait": rng.exponential(size=size), "late": rng.random(size) < 0.25}


@pytest.mark.parametrize("simulator", [order, batch(orders)])
def test_each_field_has_its_part(simulator):
    result = assert_agrees(simulator, LAWS, tol=0.1)
    assert [part.kind for part in result.parts] == ["law", "cdf", "probability"]
    assert result.alpha == 1e-9
    assert "Each field was checked by itself" in str(result)


def test_the_faulty_field_is_named():
    result = verify(lambda rng: order(rng, 2), LAWS, tol=0.1, given=lambda x: x["name"] != "XL")
    assert [part.name for part in result.parts if not part] == ["<lambda>: wait"]
    assert result.p_value <= 1e-9


def test_the_columns_of_a_file(tmp_path):
    rows = zip(*orders(np.random.default_rng(), 20_000).values(), strict=True)
    lines = (",".join(map(str, row)) for row in rows)
    (path := tmp_path / "orders.csv").write_text("\n".join(["name,wait,late", *lines]))
    assert verify_samples(path, LAWS, tol=0.1).verdict == "agrees"
    assert verify_samples(path, LAWS | {"wait": stats.expon(scale=2)}).verdict == "disagrees"


@pytest.mark.parametrize("form", [list, lambda laws: dict(enumerate(laws))])
def test_by_index(form):
    pairs = batch(lambda rng, size: rng.normal([0, 5], size=(size, 2)))
    result = assert_agrees(pairs, form([stats.norm(), NormalDist(5)]), tol=0.1)
    assert [part.name for part in result.parts] == ["<lambda>: entry 0", "<lambda>: entry 1"]


def test_exactly_with_claims_among_them_and_over_a_parameter():
    def roll(rng, sides=2):
        return {"face": rng.randint(1, sides), "won": rng.random() < 0.25}

    assert_exact(roll, {"face": {1: "1/2", 2: "1/2"}, "won": at_most(0.3)})
    laws = {"face": lambda sides: stats.randint(1, sides + 1), "won": "1/4"}
    assert len(assert_agrees(roll, laws, over={"sides": [2, 3]}, tol=0.2)) == 2


def test_a_key_that_is_no_field_is_refused():
    with pytest.raises(InputError, match="keys are fields"):
        verify(order, {(1, 2): SIZES})
