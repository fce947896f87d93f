"""Each finite and discrete family of sympy.stats, beside SciPy's or a law that is written out."""

import math

import pytest
from scipy import stats
from sympy import Rational
from sympy import stats as sym

from exactprob import assert_agrees, assert_exact
from exactprob.core.expected import read_expected
from exactprob.errors import InputError

HALF = Rational(1, 2)


def hermite(k):
    return sum(stats.poisson.pmf(k - 2 * j, 1) * stats.poisson.pmf(j, 2) for j in range(9))


def robust_soliton(k):
    """For 10 blocks, with the spike at 2."""
    r = 0.5 * math.log(20) * math.sqrt(10)
    weights = {1: 0.1} | {i: 1 / (i * (i - 1)) for i in range(2, 11)}
    weights[1] += r / 10
    weights[2] += r * math.log(2 * r) / 10
    return weights.get(k, 0) / sum(weights.values())


FAMILIES = {
    "FiniteRV": (sym.FiniteRV("x", {1: HALF, 3: HALF}), {1: 0.5, 3: 0.5}.get),
    "DiscreteUniform": (sym.DiscreteUniform("x", [1, 2, 3]), stats.randint(1, 4).pmf),
    "Die": (sym.Die("x", 4), stats.randint(1, 5).pmf),
    "Bernoulli": (sym.Bernoulli("x", 0.25), stats.bernoulli(0.25).pmf),
    "Binomial": (sym.Binomial("x", 3, 0.3), stats.binom(3, 0.3).pmf),
    "BetaBinomial": (sym.BetaBinomial("x", 3, 0.5, 1.5), stats.betabinom(3, 0.5, 1.5).pmf),
    "Hypergeometric": (sym.Hypergeometric("x", 10, 4, 3), stats.hypergeom(10, 4, 3).pmf),
    "Rademacher": (sym.Rademacher("x"), {-1: 0.5, 1: 0.5}.get),
    "IdealSoliton": (sym.IdealSoliton("x", 3), {1: 1 / 3, 2: 1 / 2, 3: 1 / 6}.get),
    "RobustSoliton": (sym.RobustSoliton("x", 10, HALF, HALF), robust_soliton),
    "FlorySchulz": (sym.FlorySchulz("x", 0.5), stats.nbinom(2, 0.5, loc=1).pmf),
    "Geometric": (sym.Geometric("x", 0.5), stats.geom(0.5).pmf),
    "Hermite": (sym.Hermite("x", 1, 2), hermite),
    "Logarithmic": (sym.Logarithmic("x", 0.5), stats.logser(0.5).pmf),
    "NegativeBinomial": (sym.NegativeBinomial("x", 3, 0.4), stats.nbinom(3, 0.4).pmf),
    "Poisson": (sym.Poisson("x", 2), stats.poisson(2).pmf),
    "Skellam": (sym.Skellam("x", 1, 2), stats.skellam(1, 2).pmf),
    "YuleSimon": (sym.YuleSimon("x", 6), stats.yulesimon(6).pmf),
    "Zeta": (sym.Zeta("x", 6), stats.zipf(6).pmf),
    "shifted": (sym.Geometric("x", 0.5) - 1, stats.geom(0.5, loc=-1).pmf),
    "mirrored": (3 - 2 * sym.Poisson("x", 2), lambda k: stats.poisson.pmf((3 - k) / 2, 2)),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_chances_are_the_familys(name):
    variable, chance = FAMILIES[name]
    law, outcomes = read_expected(variable, {}, has_bounds=False), range(-3, 8)
    known = pytest.approx([chance(k) or 0 for k in outcomes], rel=1e-9)
    listed, exact = law.table().listed, law.exactly(outcomes)
    assert [listed.get(k, 0) for k in outcomes] == known
    assert [float(exact.get(k, 0)) for k in outcomes] == known


def test_they_serve_as_exact_answers():
    assert_exact(lambda rng: rng.choice([-1, 1]), sym.Rademacher("x"))
    assert_exact(lambda rng: rng.randrange(3), sym.BetaBinomial("x", 2, 1, 1))
    marked = sym.Hypergeometric("x", 10, 4, 3)
    assert_agrees(lambda rng: sum(x < 4 for x in rng.sample(range(10), 3)), marked, tol=0.05)
    with pytest.raises(AssertionError):
        assert_exact(lambda rng: sum(rng.randrange(10) < 4 for _ in range(3)), marked)


def test_one_with_too_many_values_is_refused():
    with pytest.raises(InputError, match="more than 100,000 values"):
        read_expected(sym.Die("x", 10**9), {}, has_bounds=False)
