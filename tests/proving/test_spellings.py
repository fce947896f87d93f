"""NumPy, lists, counts and finite games: their formulas, and what must get none."""

import inspect
import itertools
import math
import random
import statistics

import numpy as np
import pytest
import sympy

from exactprob import one_trial, prove
from exactprob.errors import DerivationError, OutOfReachError
from exactprob.proving.confirming import Confirmer
from exactprob.symbolic import Parameter
from tests.cases import spelled
from tests.jit.harness import defined

RANGES = {
    "n": Parameter("n", low=1, whole=True),
    "p": Parameter("p", above=0, below=1),
    "q": Parameter("q", above=0, below=1),
    "a": Parameter("a", above=0),
}
FORMULAS = {
    spelled.saving_throw: "3/5",
    spelled.season: "100*p",
    spelled.countdown: "harmonic(n)",
    spelled.first_six: "6",
    spelled.shaft_fits: "erf(1/sqrt(2))",
    spelled.appended_dice: "161/36",
    spelled.free_throws: "p/(1 - p)",
    spelled.in_the_pond: "pi/9",
    spelled.three_parts_fit: "(1 + erf(1/sqrt(2)))/2",
    spelled.taller: "(1 + erf(a/(5*sqrt(2))))/2",
    spelled.mean_roll: "7/2",
    spelled.numpy_mean_of_pairs: "(7 + 7*n/2)/(2*n + 1)",
    spelled.squared_share: "p**2 + p*(1 - p)/n",
    spelled.sixes_kept: "n/6",
    spelled.grid: "3*n**2/2",
    spelled.rolls_before_a_six: "5*3 + 5",
    spelled.highest_of_four: "n - (n - 1)*(2*n - 1)*(3*n**2 - 3*n - 1)/(30*n**3)",
    spelled.middle_of_three: "2*3/(4*5)",
    spelled.best_three_of_four: "15869/1296",
    spelled.two_heads_in_four: "6*p**2*(1 - p)**2",
    spelled.any_six: "1 - (5/6)**n",
    spelled.by_twos: "n + 2*(1 - p)/p",
    spelled.total_of_numpy_dice: "7*n/2",
    spelled.squared_walk: "n",
    spelled.with_its_own_generator: "7/2",
    spelled.with_its_own_imports: "2/3",
    spelled.waiting_time: "a",
    spelled.tries: "1/p",
    spelled.busy_hour: "1 - exp(-3)*(1 + 3 + 9/2 + 27/6 + 81/24 + 243/120)",
    spelled.squared_successes: "n*p*(1 - p) + (n*p)**2",
    spelled.thinned: "a*p",
    spelled.best_of_five: "p**3*(1 + 3*(1 - p) + 6*(1 - p)**2)",
}
FINITE = {
    spelled.best_of_five: FORMULAS[spelled.best_of_five],
    spelled.shuffled_shots: "(p + 2*q)/3",
    spelled.tennis_game: "p**4*(1 + 4*(1 - p) + 10*(1 - p)**2 + 20*p*(1 - p)**3/(1 - 2*p*(1 - p)))",
    spelled.first_to_hit: "1/(2 - p)",
}
REFUSED = {
    spelled.sum_of_numpy_booleans: "two booleans",
    spelled.two_names: "one name",
    spelled.special_in_a_set: "does not read",
    spelled.product_that_wraps: "64-bit",
    spelled.boolean_from_an_earlier_turn: "two booleans",
    spelled.power_that_wraps: "64-bit",
    spelled.total_that_wraps: "64-bit",
    spelled.sum_that_wraps: "64-bit",
    spelled.negative_power: "never negative",
    spelled.root_of_a_boolean: "NumPy's booleans",
    spelled.truncated_mean: "fmean",
    spelled.mean_of_long_integers: "rounding|exact",
    spelled.numbers_among_strings: "only numbers",
    spelled.chances_that_miss: "add up to 1",
    spelled.ends_reversed: "at least low",
    spelled.an_array: "one value",
    spelled.twins: "the only one",
    spelled.seeded: "default_rng",
    spelled.two_names_and_an_update: "one name",
    spelled.second_name_in_a_loop: "one name",
    spelled.filled_by_a_helper: "function that made it",
    spelled.kept_between_trials: "function that made it",
    spelled.grows_as_it_is_read: "one name",
    spelled.highest_of_many: "only the sum",
    spelled.highest_of_none: "there is an item",
    spelled.mean_of_nothing: "divides by zero",
    spelled.late_error_in_a_list: "divides by zero",
    spelled.one_count_for_two_loops: "call of count",
    spelled.special_at_a_half: "does not read",
    spelled.rounded_chance: "does not read",
    spelled.asks_for_a_float: "does not read",
    spelled.special_in_a_helper: "does not read",
    spelled.special_by_its_truth: "does not read",
}


@pytest.fixture(autouse=True)
def unconfirmed(monkeypatch):
    """The proof itself must be right, and not only caught by real runs."""
    monkeypatch.setattr(Confirmer, "require_agreement", lambda *_: "")


def name(simulator):
    return simulator.__name__


def proved(simulator, **options):
    names = inspect.signature(simulator).parameters
    return prove(simulator, *(RANGES[x] for x in names if x in RANGES), **options)


@pytest.mark.slow_after(6)
@pytest.mark.parametrize("simulator", FORMULAS, ids=name)
def test_a_formula_is_proved_from_the_source(simulator):
    found = proved(simulator)
    assert found.proved
    assert "from its source" in found.summary
    assert sympy.simplify(found.formula - sympy.S(FORMULAS[simulator])) == 0


@pytest.mark.slow_after(4)
@pytest.mark.parametrize("simulator", REFUSED, ids=name)
def test_what_could_be_misread_is_refused(simulator):
    with pytest.raises(OutOfReachError, match=REFUSED[simulator]):
        proved(simulator)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("simulator", FINITE, ids=name)
def test_the_engine_settles_a_finite_game_and_is_named(simulator):
    found = proved(simulator)
    assert found.proved
    assert "engine" in found.summary
    assert "the engine's formula" in found.steps[1].text
    assert sympy.cancel(found.formula - sympy.S(FINITE[simulator])) == 0


@pytest.mark.slow
def test_the_engines_formula_is_tried_at_each_closed_end():
    found = prove(spelled.first_to_hit, Parameter("p", above=0, high=1))
    assert "at p=1 apart" in found.steps[-1].text
    for simulator in (spelled.first_to_hit, spelled.special_at_zero):
        with pytest.raises(OutOfReachError):
            prove(simulator, Parameter("p", 0, 1))
    with pytest.raises(OutOfReachError):
        prove(spelled.first_to_hit, Parameter("p", above=0, below=2))


@pytest.mark.slow
def test_a_claim_is_held_against_the_engines_formula():
    assert proved(spelled.first_to_hit, formula="1/(2 - p)").proved
    with pytest.raises(DerivationError, match="formula is false"):
        proved(spelled.first_to_hit, formula="1/(1 + p)")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "ends"),
    [("binomial(3, p)", (0, 3)), ("poisson(p)", (0, 1)), ("geometric((1 + p) / 2)", (2, 1))],
)
def test_a_law_at_the_ends_of_its_range(draw, ends, tmp_path):
    game = defined(f"def game(p):\n    return np.random.{draw}\n", tmp_path, {"np": np})["game"]
    found = prove(game, Parameter("p", 0, 1))
    assert (found.at(p=0).formula, found.at(p=1).formula) == ends


def test_numpys_integers_give_a_range_an_end():
    found = prove(lambda n: np.random.randint(n), RANGES["n"])
    assert found.domain[0].high == 10**15


EXPRESSIONS = """np.sum([x, y > 1, 2]) + np.mean([x, y]) | sorted([x, y, 2], reverse=True)[1:][0]
    | np.sqrt(x) + np.exp(y) + np.log(x) + np.sin(x) * np.cos(y) + np.hypot(x, y)
    | np.abs(x - 3) + np.fabs(y - 2) + np.floor(x / 2) - 3 * np.ceil(y / 2)
    | np.maximum(x, 1.5) - 3 * np.minimum(x, y) + np.power(x, y) + np.square(y) + pow(y, 2)
    | np.max([x, y, 1.5]) - 3 * np.min((x, y)) + np.average([x, 1])
    | int(np.any([x > 2, y > 2])) + 3 * np.all([x - 1, y]) + 7 * all([x > 1, y > 1])
    | statistics.mean([int(x), 1, 0.5]) + statistics.fmean(k * x for k in range(5))
    | (x > 1) * (y > 1) + 2 * ((x > 1) ^ (y > 2)) + (not x > 2) + 5 * (x in [1, y])
    | ([x] * 2 + [y, 3]).count(3) + len(list(range(5))[::2]) + tuple([x, y])[-1]
    | sum([j * k for j in (x, y) for k in range(3) if j > k]) + max(abs(k - 2) for k in [x, y])
    | int(statistics.mean([int(x), int(y), 1]) >= 2) + 2 * (np.mean([x, y, 0, 0, 0]) > 0.6)
    | int(x / 10 == 0.3) + 2 * (0.7 <= (x + y + 2) / 10) + 4 * ((x - y) / -3 < 0)
    | (x + y) % 2 + x // y + x / y + math.floor(x / 2)"""


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("owner", ["random.choice", "np.random.choice"])
@pytest.mark.parametrize("expression", [x.strip() for x in EXPRESSIONS.split("|")])
def test_a_function_is_read_as_its_library_works_it_out(expression, owner, tmp_path):
    space = {"np": np, "random": random, "statistics": statistics, "math": math}
    text = (
        f"def game():\n    x, y = {owner}([1, 2, 3]), {owner}([1, 2, 3])\n    return {expression}\n"
    )
    found = prove(defined(text, tmp_path, dict(space))["game"])
    faces = [1, 2, 3] if owner == "random.choice" else np.array([1, 2, 3])
    real = [eval(expression, space | {"x": x, "y": y}) for x, y in itertools.product(faces, faces)]
    assert "from its source" in found.summary
    assert float(found.formula) == pytest.approx(sum(real) / 9, rel=1e-12)


@pytest.mark.slow
def test_a_turn_of_a_script_is_proved(tmp_path):
    (script := tmp_path / "darts.py").write_text(
        "import numpy as np\n"
        "rng = np.random.default_rng(1)\n"
        "hits = 0\n"
        "for _ in range(100_000):\n"
        "    if np.hypot(rng.random(), rng.random()) < 1:\n"
        "        hits += 1\n"
        "print(hits)\n"
    )
    found = prove(one_trial(script))
    assert found.formula == sympy.pi / 4
    assert ("darts.py", 6, "hits += 1") in found.steps[0].quotes
