"""The name of a field is never taken for an option or for an outcome."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest

from exactprob import assert_exact, batch, verify, verify_samples
from exactprob.claims import all_of, at_least, at_most, claim
from exactprob.errors import InputError


@dataclass
class Study:
    alpha: bool
    power: bool


def study(rng):
    return {"alpha": rng.random() < 0.2, "power": rng.random() < 0.8}


def columns(rng, size):
    return {"alpha": rng.random(size) < 0.2, "power": rng.random(size) < 0.8}


FRAME = pd.DataFrame({"alpha": np.arange(20_000) % 5 == 0, "power": np.arange(20_000) % 5 > 0})


def from_a_file(exact, folder):
    FRAME.to_csv(folder / "studies.csv", index=False)
    return verify_samples(folder / "studies.csv", exact, tol=0.05)


CHECKS = {
    "dict": lambda exact, _: verify(study, exact, tol=0.05),
    "dataclass": lambda exact, _: verify(lambda rng: Study(**study(rng)), exact, tol=0.05),
    "columns": lambda exact, _: verify(batch(columns), exact, tol=0.05),
    "batch of a frame": lambda exact, _: verify(
        batch(lambda rng, size: pd.DataFrame(columns(rng, size))), exact, tol=0.05
    ),
    "engine": lambda exact, _: assert_exact(study, exact) is None,
    "frame": lambda exact, _: verify_samples(FRAME, exact, tol=0.05),
    "file": from_a_file,
    "compiled": pytest.param(
        lambda exact, _: verify(study, exact, tol=0.05, jit=True), marks=pytest.mark.slow
    ),
}


@pytest.mark.parametrize("check", CHECKS.values(), ids=CHECKS)
def test_a_field_with_an_options_name_is_not_dropped(check, tmp_path):
    with pytest.raises(InputError, match=r"write alpha=claim\("):
        check(all_of(alpha=0.05, power=0.8), tmp_path)
    assert check(all_of(alpha=claim(0.2), power=0.8, beta=1e-9), tmp_path)
    assert check(all_of(power=0.8, name="studies"), tmp_path)


@pytest.mark.parametrize("check", [verify, assert_exact])
def test_chances_of_fields_that_sum_to_one_are_no_law(check):
    with pytest.raises(InputError, match="its keys are fields"):
        check(study, {"alpha": 0.2, "power": 0.8})
    check(study, {"alpha": 0.2, "power": 0.8}, bounds=(0, 1), tol=0.05)


@pytest.mark.parametrize("check", [verify, assert_exact])
def test_a_parameter_is_not_taken_for_eulers_number(check):
    def one_in(rng, e=2):
        return rng.randrange(e) == 0

    for answer in ("1/e", at_most("1/e"), {True: "1/e", False: "1 - 1/e"}):
        with pytest.raises(InputError, match="both a constant and a parameter"):
            check(one_in, answer)
    assert_exact(one_in, at_least("1/exp(1)"))
    assert_exact(partial(one_in, e=2), "1/e")
    assert_exact(one_in, "5e-1")
