"""`verify`, `verify_samples`, `assert_exact` and the engine column give an answer one meaning."""

import enum
import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction as F
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sympy import stats as symbolic

from exactprob import Law, Problem, assert_exact, exact_law, exact_mean, verify, verify_samples
from exactprob.core.expected import read_expected
from exactprob.core.expected.rational_laws import RATIONAL_LAWS
from exactprob.core.float_reading import read_probability
from exactprob.errors import ExactProbWarning, InputError, OutOfReachError, SimulatorError
from exactprob.harness.streams.options import RunOptions
from exactprob.problems.problem import claims_of
from exactprob.problems.running import run_claim

pytestmark = [
    pytest.mark.filterwarnings("error::exactprob.errors.ExactProbWarning"),
    pytest.mark.usefixtures("brief_checks"),
]


class Coin(enum.Enum):
    HEADS = "H"
    TAILS = "T"


@dataclass(frozen=True)
class Prize:
    amount: object


class Pair(NamedTuple):
    first: object
    second: object


def holds_exactly(simulator, exact, **options):
    try:
        assert_exact(simulator, exact, **options)
    except OutOfReachError:
        return None
    except AssertionError:
        return False
    return True


def findings(simulator, exact, tol=0.05, **options):
    """Whether each of the three ways finds the claim true."""
    problem = Problem("it")
    problem.claim("holds", simulator, exact=lambda: exact, tol=tol, **options)
    (claim,) = claims_of([problem])
    return (
        {"agrees": True, "disagrees": False}[verify(simulator, exact, tol=tol, **options).verdict],
        holds_exactly(simulator, exact, **options),
        run_claim(claim, RunOptions(seed=0), replay="").enumerated_matches,
    )


TRUE, FALSE = (True, True, True), (False, False, False)
CHANCES = st.sampled_from([F, str, float, sympy.S, np.float64, lambda p: math.nextafter(p, 2)])
OUTCOMES = st.sampled_from(
    [
        lambda k: F(k, 10),
        lambda k: k / 10,
        lambda k: Decimal(k) / 10,
        lambda k: np.float64(k / 10),
        lambda k: sympy.Rational(k, 10),
    ]
)
SHAPES = st.sampled_from(
    [
        (lambda x: x, lambda x: x),
        (lambda x: [x, "a"], lambda x: (x, "a")),
        (lambda x: Pair(x, Coin.HEADS), lambda x: (x, Coin.HEADS)),
        (Prize, Prize),
        (lambda x: {x}, lambda x: frozenset([x])),
    ]
)
WEIGHTS = st.lists(st.integers(1, 9), min_size=2, max_size=4)


@pytest.mark.slow
@given(WEIGHTS, CHANCES, OUTCOMES, OUTCOMES, SHAPES, st.booleans())
def test_a_law_in_any_spelling(weights, chance, returned, listed, shape, is_true):
    outcomes = [shape[0](returned(k + 1)) for k in range(len(weights))]
    drawn = weights if is_true else [weights[0] + 30, *weights[1:]]
    law = {shape[1](listed(k + 1)): chance(F(w, sum(weights))) for k, w in enumerate(weights)}
    expected = TRUE if is_true else FALSE
    assert findings(lambda rng: rng.choices(outcomes, drawn)[0], law) == expected
    counts = {shape[1](returned(k + 1)): 10**5 * w for k, w in enumerate(drawn)}
    assert bool(verify_samples(counts, law, tol=0.05)) == is_true


@pytest.mark.slow
@given(st.integers(1, 6), CHANCES, st.sampled_from([bool, int, float, np.bool_, F]), st.booleans())
def test_a_number_in_any_spelling(k, chance, outcome, is_true):
    claimed = F(k if is_true else (k + 2) % 6 + 1, 7)
    found = findings(lambda rng: outcome(rng.randrange(7) < k), chance(claimed))
    assert found == (TRUE if is_true else FALSE)


@pytest.mark.slow
@given(
    WEIGHTS,
    st.sampled_from([F, str, float, sympy.S]),
    st.sampled_from([list, tuple, np.array]),
    st.sampled_from([list, tuple, lambda means: dict(enumerate(means))]),
    st.booleans(),
)
def test_a_vector_in_any_spelling(sides, mean, returned, listed, is_true):
    means = [F(n, n + 1) for n in sides]
    means[-1] -= 0 if is_true else F(1, 4)

    def simulator(rng):
        return returned([rng.randint(0, n) > 0 for n in sides])

    found = findings(simulator, listed(list(map(mean, means))), tol=0.1, bounds=(0, 1))
    assert found == (TRUE if is_true else FALSE)


def one_in(rng, n):
    return rng.randrange(n) == 0


def heads(rng, n=20, p=0.3):
    return sum(rng.random() < p for _ in range(n))


def die(rng):
    return rng.randint(1, 6)


@pytest.mark.slow_after(2)
@pytest.mark.parametrize(
    ("good", "exact", "bad"),
    [
        (partial(one_in, n=6), "1/n", partial(lambda rng, n: one_in(rng, n - 3), n=6)),
        (
            partial(one_in, n=6),
            {True: "1/n", False: "1 - 1/n"},
            partial(lambda rng, n: one_in(rng, 2), n=6),
        ),
        (lambda rng: rng.choice(list(Coin)), dict.fromkeys(Coin, 0.5), lambda rng: Coin.HEADS),
        (lambda rng: Coin(rng.choice("HT")), dict.fromkeys(Coin, 0.5), lambda rng: "H"),
        (die, stats.randint(1, 7), lambda rng: rng.randint(0, 6)),
        (die, stats.randint(0, 6, loc=1), lambda rng: rng.randint(1, 5)),
        (heads, stats.binom(20, 0.3), partial(heads, p=0.4)),
        (partial(heads, p=1 / 3), stats.binom(n=20, p=1 / 3), heads),
        (partial(heads, n=1), stats.bernoulli(0.3), partial(heads, n=2)),
        pytest.param(
            heads,
            hasattr(stats, "Binomial") and stats.Binomial(n=20, p=0.3),
            partial(heads, p=0.4),
            marks=pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="an older SciPy"),
        ),
        (
            lambda rng: sum(rng.sample([1] * 13 + [0] * 39, 5)),
            stats.hypergeom(52, 13, 5),
            partial(heads, n=5),
        ),
        (lambda rng: rng.choices([1, 2, 3], [6, 3, 2])[0], stats.zipfian(1, 3), die),
        (
            lambda rng: rng.choice([1, 9, 9]),
            stats.rv_discrete(values=([1, 9], [1 / 3, 2 / 3])),
            die,
        ),
        (die, symbolic.Die("D"), lambda rng: rng.randint(0, 5)),
        (lambda rng: die(rng) + die(rng), symbolic.Die("A") + symbolic.Die("B"), die),
        (lambda rng: die(rng) / 10, symbolic.Die("D") / 10, die),
        (heads, symbolic.Binomial("B", 20, 0.3), partial(heads, p=0.4)),
        (partial(heads, n=1, p=1 / 3), symbolic.Bernoulli("B", 1 / 3), partial(heads, n=1, p=0.6)),
        (lambda rng: rng.choice("HT"), symbolic.Coin("C"), lambda rng: "H"),
        (lambda rng: rng.choice([0, 2**0.5]), {0: "1/2", sympy.sqrt(2): "1/2"}, lambda rng: 0),
    ],
)
def test_each_form_holds_and_can_fail(good, exact, bad):
    assert verify(good, exact, tol=0.05)
    assert holds_exactly(good, exact) is True
    assert verify(bad, exact, tol=0.05).verdict == "disagrees"
    assert holds_exactly(bad, exact) is False


def test_the_engine_column_takes_a_scipy_law():
    assert findings(heads, stats.binom(20, 0.3)) == TRUE
    assert findings(partial(heads, p=0.3001), stats.binom(20, 0.3), tol=0.2)[1:] == (False, False)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *(("bernoulli", (p,)) for p in (0, 0.3, 1)),
        *(("binom", x) for x in ((0, 0.5), (30, 1 / 3), (5, 0), (5, 1))),
        *(("randint", x) for x in ((-3, 4), (2, 3))),
        *(("geom", (p,)) for p in (0.2, 1)),
        *(("nbinom", x) for x in ((1, 0.5), (4, 0.3), (3, 1))),
        *(("hypergeom", x) for x in ((52, 13, 5), (10, 8, 7), (5, 0, 2))),
        *(("nhypergeom", x) for x in ((20, 7, 12), (10, 3, 1), (10, 3, 7))),
        *(("betabinom", x) for x in ((10, 0.5, 2.5), (0, 1, 1))),
    ],
)
@pytest.mark.parametrize("loc", [0, -2])
def test_each_exact_formula_equals_scipys(name, parameters, loc):
    frozen = getattr(stats, name)(*parameters, loc=loc)
    law = read_expected(frozen, {}, has_bounds=False)
    assert law.formula is not None
    exact = law.exactly(range(-10, 40))
    for k in range(-10, 40):
        assert float(exact.get(k, 0)) == pytest.approx(frozen.pmf(k), rel=1e-10, abs=1e-300)


def test_no_formula_goes_untested():
    cases = test_each_exact_formula_equals_scipys.pytestmark[1].args[1]
    assert {name for name, _ in cases} == set(RATIONAL_LAWS)


def test_a_family_of_ones_own_keeps_its_chances_under_scipys_name():
    class Loaded(stats.rv_discrete):
        def _pmf(self, k, p):
            return np.where(k == 1, 0.25, 0.75)

    loaded = Loaded(a=0, b=1, name="bernoulli")(0.5)
    assert holds_exactly(lambda rng: rng.randrange(2), loaded) is False
    assert holds_exactly(lambda rng: rng.randrange(4) == 0, loaded) is True


def flips(rng):
    count = 1
    while rng.randrange(2):
        count += 1
    return count


@pytest.mark.parametrize("law", [stats.geom(0.5), symbolic.Geometric("G", F(1, 2))])
def test_an_infinite_law_can_be_refuted_but_never_shown(law):
    assert holds_exactly(flips, law) is None
    assert holds_exactly(lambda rng: flips(rng) - 1, law) is False
    assert holds_exactly(lambda rng: min(flips(rng), 60), law) is False


def test_a_rounded_answer_is_never_called_equal_or_different():
    for simulator, exact in [
        (partial(one_in, n=3), 0.33333333333333),
        (lambda rng: rng.randrange(3), dict.fromkeys(range(3), 0.333333333333)),
    ]:
        with pytest.raises(OutOfReachError, match="rounding of a float") as caught:
            assert_exact(simulator, exact)
        assert isinstance(caught.value, AssertionError)
    assert holds_exactly(partial(one_in, n=3), 0.3333333333) is False
    assert holds_exactly(die, stats.poisson(3.5)) is False
    with pytest.raises(InputError, match="cannot be compared exactly"):
        assert_exact(lambda rng: rng.random(), stats.uniform())


def test_vectors_of_continuous_entries_and_of_endless_games():
    def duel(rng):
        while True:
            if rng.random() < 0.25:
                return [1, 0, rng.uniform(-2, 0)]
            if rng.random() < 0.5:
                return [0, 1, 0]

    assert_exact(duel, ["2/5", "3/5", "-2/5"])
    with pytest.raises(AssertionError, match=r"1 of 3 entries\n.*\n  entry 2 +2/5 .* -2/5"):
        assert_exact(duel, ["2/5", "3/5", "2/5"])
    with pytest.raises(SimulatorError, match="list of 3 items, but exact has 2 entries"):
        assert_exact(duel, ["2/5", "3/5"])


def test_bounds_are_checked_exactly():
    assert_exact(lambda rng: rng.random(), 0.5, bounds=(0, 1))
    assert_exact(lambda rng: 1 / 3, 1 / 3, bounds=(0, 1 / 3))
    for simulator, mean in [(die, 3.5), (flips, 2), (lambda rng: rng.uniform(0, 6), 3)]:
        with pytest.raises(SimulatorError, match=r"the bounds are \(0, 5\)"):
            assert_exact(simulator, mean, bounds=(0, 5))
    with pytest.raises(InputError, match="means of a vector, give bounds"):
        assert_exact(lambda rng: (die(rng), 1), {"roll": 3.5, "one": 1})


def test_text_may_name_a_symbolic_parameter():
    p = sympy.Symbol("p")
    assert_exact(partial(heads, n=2, p=p), {0: "(1-p)^2", 1: "2*p*(1-p)", 2: "p^n"})
    assert_exact(partial(heads, n=2, p=p), symbolic.Binomial("B", 2, p))
    assert holds_exactly(partial(heads, n=2, p=p), "n*p^2") is False


@pytest.mark.parametrize(
    ("outcome", "listed", "cause"),
    [
        (0.1 + 0.2, 0.3, "a float's rounding"),
        (0.1 + 0.2, F(3, 10), "a float's rounding"),
        ((1, 0.1 + 0.2), (1, 0.3), "a float's rounding"),
        (Prize(0.1 + 0.2), Prize(0.3), "a float's rounding"),
        (np.float32(0.1), 0.1, "float32"),
        (F(1, 10) + F(1, 10**30), F(1, 10), "rounding"),
        (1, "1", "one is text"),
        ("1", 1, "one is text"),
        (Coin.HEADS, "H", "Enum member"),
        ("HEADS", Coin.HEADS, "Enum member"),
    ],
)
def test_a_near_miss_fails_and_names_its_cause(outcome, listed, cause):
    def simulator(rng):
        return outcome if rng.randrange(2) else "other"

    law = {listed: "1/2", "other": "1/2"}
    result = verify(simulator, law)
    assert result.verdict == "disagrees"
    assert cause in str(result)
    with pytest.raises(InputError, match=cause):
        verify_samples([outcome, "other"], law)
    with pytest.raises(AssertionError, match=cause):
        assert_exact(simulator, law)


def test_an_outcome_that_is_plainly_different_gets_no_such_hint():
    assert "The law has" not in str(verify(die, dict.fromkeys(range(1, 6), 0.2)))


@pytest.mark.slow
@given(st.lists(st.integers(1, 99), min_size=2, max_size=6), st.sampled_from([1, 10, 100, 7]))
def test_normalised_weights_are_their_fractions(counts, scale):
    w = np.array(counts) / scale

    def simulator(rng: np.random.Generator):
        return rng.choice(len(w), p=w / w.sum())

    assert_exact(simulator, {i: F(n, sum(counts)) for i, n in enumerate(counts)})
    assert_exact(simulator, dict(enumerate(w / w.sum())))


def test_a_nearly_simple_probability_is_named_on_both_sides():
    p = math.nextafter(1 / 7, 1)
    law = exact_law(lambda rng: rng.random() < p)
    assert law == Law({True: "1/7", False: "6/7"})
    assert f"{p!r} as 1/7" in law.assumptions[0]
    assert f"{p!r} as 1/7" in verify(partial(one_in, n=7), p, tol=0.05).assumptions[0]


def test_an_outcome_is_not_moved_by_its_last_places():
    value = math.nextafter(1, 2)
    with pytest.warns(ExactProbWarning, match="binary values"):
        assert exact_mean(lambda rng: value) == F(value)


def test_few_floats_are_simple_by_accident():
    floats = np.random.default_rng(0).random(5000).tolist()
    assert sum(read_probability(x) is not None for x in floats) <= 5
    assert read_probability(1 / 3 + 1e-15) is None


def test_a_labelled_array_is_read_as_a_mapping_is():
    class Series:
        ndim = 1

        def items(self):
            return iter([(0, 0.25), (1, 0.75)])

    assert findings(lambda rng: rng.randrange(4) > 0, Series()) == TRUE
    pair = findings(lambda rng: (x := rng.randrange(4) == 0, not x), Series(), bounds=(0, 1))
    assert pair == TRUE
