"""A rate over a function's own loop is pointed to one turn of that loop."""

import ast
import random
from functools import partial

import pytest

from exactprob import batch, solve, verify
from exactprob.errors import OutOfReachError, SimulatorError
from exactprob.programs.rate_functions import own_loop_note, returns_a_rate


def test_a_round_first_rate_is_not_pointed_to_bounds():
    rates = batch(lambda rng, size: [0.28, *(rng.binomial(1001, 0.3, size - 1) / 1001)])
    with pytest.raises(SimulatorError, match="one_trial") as refusal:
        verify(rates, "3/10")
    assert "bounds" not in str(refusal.value)


def rate(games):
    return sum(random.random() < 0.5 for _ in range(games)) / games


@pytest.mark.slow
def test_only_a_long_loop_is_pointed_to():
    assert "2,000 turns of the loop at test_rates.py" in own_loop_note(partial(rate, 2000))
    assert own_loop_note(partial(rate, 82)) == ""


@pytest.mark.slow
def test_solve_points_to_one_turn():
    assert "one_trial" in str(solve(partial(rate, 1000), max_seconds=1))
    with pytest.raises(OutOfReachError, match="one_trial"):
        solve(partial(rate, 10**9), max_seconds=1)


@pytest.mark.parametrize(
    ("ending", "is_a_rate"),
    [
        ("return 4 * x / n", True),
        ("return sum(abs(y) > 1 for y in ys) / 10**6", True),
        ("p = x / n; return p, sqrt(p * (1 - p) / n)", True),
        ("return x / n if n > 0 else 0", True),
        ("return sum(1 if y > 3 else 0 for y in ys) / n", True),
        ("return x / n if x > n / 2 else 1 - x / n", False),
        ("\n p = x / n\n if p > 0.52: return 1\n return p", False),
        ("return x * x / n", False),
        ("return abs(x) / n", False),
        ("p = x / n; return p > 0.52", False),
        ("return (x / n - 0.5) ** 2", False),
    ],
)
def test_a_curve_of_the_total_is_no_rate(ending, is_a_rate):
    assert returns_a_rate(ast.parse(f"def f(): {ending}").body[0]) == is_a_rate
