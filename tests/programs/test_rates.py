"""A rate over a function's own loop is pointed to one turn of that loop."""

import random
from functools import partial

import pytest

from exactprob import batch, solve, verify
from exactprob.errors import OutOfReachError, SimulatorError
from exactprob.programs.hosting.loop_entries import RunPlan
from exactprob.programs.hosting.traced_totals import TracedResult
from exactprob.programs.lifted_trials import read_program
from exactprob.programs.loop_choice import find_loop
from exactprob.programs.rate_functions import own_loop_note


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


COUNT = "x = 0\n    for _ in range(n): x += random.randrange(10**6) == 0"
LIST = "ys = [random.randint(1, 6) for _ in range(n)]"
BINS = "c = [0] * 6\n    for _ in range(n): c[random.randrange(6)] += 1"
TIES = "x, ties = 0, []\n    for _ in range(n):\n        x += random.randint(0, 1)"
TIES += "\n        if random.random() < 1e-6: ties.append(1)"
LAST = "x = last = 0\n    for _ in range(n):\n        x += random.randint(0, 1)"
LAST += "\n        if random.random() < 1e-6: last = 1"
MEAN, LISTED, OTHER = TracedResult("x"), TracedResult("ys"), TracedResult()
CURVED = TracedResult(is_curved=True)


@pytest.mark.parametrize(
    ("loop", "ending", "returned"),
    [
        (COUNT, "return x / n", MEAN),
        (COUNT, "p = float(x) / float(n); print(f'{p:.2%}'); return p", MEAN),
        (COUNT, "return 1 - (n - x) * (1 / n) if n > 0 else 0", MEAN),
        (COUNT, "return np.float64(2) * x / (2 * n)", MEAN),
        (COUNT, "return 1.001 * x / n", OTHER),
        (COUNT, "return 1 - x / n", OTHER),
        (COUNT, "return x / (n - 1)", OTHER),
        (COUNT, "return (x + 1) / n", OTHER),
        (COUNT, "return round(x / n, 3)", OTHER),
        (COUNT, "return x / n if x else 1 / n", OTHER),
        (COUNT, "return x / n + (random.random() < 1e-6)", OTHER),
        (COUNT, "p = x / n; return p, math.sqrt(p * (1 - p) / n)", OTHER),
        (COUNT.replace("x = 0", "x = 1"), "return x / n", OTHER),
        (COUNT, "return x / n if x > n / 2 else 1 - x / n", CURVED),
        (COUNT, "return min(x / n, 0.9)", CURVED),
        (COUNT, "return max(0, x - 9) / n", CURVED),
        (COUNT, "return x * x / n", CURVED),
        (COUNT, "return np.sqrt(x) / n", CURVED),
        (COUNT, "return math.log(x + 1) / n", CURVED),
        (COUNT, "return x / n > 0.52", CURVED),
        (LIST, "return sum(ys) / len(ys)", LISTED),
        (LIST, "return np.mean(ys)", LISTED),
        (LIST, "return statistics.mean(ys)", LISTED),
        (LIST, "return sum(ys[1:]) / n", OTHER),
        (LIST, "return sum(1 if y > 3 else 0 for y in ys) / n", OTHER),
        (LIST, "return max(ys) / n", CURVED),
        (LIST, "return sum(sorted(ys)[: n // 2]) / (n // 2)", OTHER),
        (BINS, "return [k / n for k in c]", OTHER),
        (BINS, "return max(c) / n", CURVED),
        (TIES, "return x / (n - len(ties))", OTHER),
        (LAST, "return x / n + last", OTHER),
    ],
)
def test_what_a_function_returns_is_derived_from_its_tallies(script, loop, ending, returned):
    path = script(f"import math, statistics, numpy as np\ndef f(n=1000):\n    {loop}\n    {ending}")
    assert find_loop(read_program(f"{path}:f"), RunPlan()).returned == returned
