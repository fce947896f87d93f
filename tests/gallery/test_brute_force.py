"""Each formula against an oracle that shares no code with it."""

import itertools
import math
from fractions import Fraction as F
from functools import cache

import mpmath
import numpy
import pytest
import sympy
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from exactprob import derive

quick = settings(max_examples=30, deadline=None)
unit = st.sampled_from([F(0), F(1), F(1, 2)]) | st.fractions(0, 1, max_denominator=30)
confidences = st.sampled_from([F(1, 2), F(9, 10), F(19, 20), F(999, 1000)])


def value(name, **parameters):
    return derive(name, **parameters).formula


@cache
def lasts(d, rolls):
    if rolls <= 1:
        return F(rolls == 1, d)
    return sum(lasts(r, rolls - 1) for r in range(2, d + 1)) / d


@quick
@given(d=st.integers(2, 9), cut=st.integers(0, 12))
def test_roll1(d, cut):
    law = value("roll1.length_law", d=d)
    assert law(cut) == lasts(d, cut)
    assert law(-cut) == law(cut + sympy.S.Half) == 0
    assert value("roll1.length_law")(cut).subs("d", d).doit() == lasts(d, cut)
    assert value("roll1.outlasts", d=d, rolls=cut) == 1 - sum(lasts(d, k) for k in range(cut + 1))
    chances = [lasts(d, k) for k in range(150)]
    mean = sum(k * p for k, p in enumerate(chances))
    variance = sum((k - mean) ** 2 * p for k, p in enumerate(chances))
    assert abs(value("roll1.win", d=d) - sum(chances[1::2])) < 1e-35
    assert abs(value("roll1.length", d=d) - mean) < 1e-35
    assert abs(value("roll1.length_variance", d=d) - variance) < 1e-35


def beats(first, second):
    """For densities that are constant on equal cells, given as the cells' weights."""
    total = sum(a * (sum(second[:i]) + F(second[i]) / 2) for i, a in enumerate(first))
    return total / (sum(first) * sum(second))


@quick
@given(A=unit, B=unit)
def test_cutoff(A, B):
    cells = math.lcm(A.denominator, B.denominator)
    above = [[int(F(i, cells) >= c) for i in range(cells)] for c in (A, B)]
    finals = [[c + kept for kept in row] for c, row in zip((A, B), above, strict=True)]
    assert value("cutoff.win", A=A, B=B) == beats(*finals)
    assert value("cutoff.win", A=A, B=B) + value("cutoff.win", A=B, B=A) == 1
    if max(A, B) < 1:
        assert value("cutoff.higher", A=A, B=B) == beats(*above)


@quick
@given(A=unit, B=unit)
def test_no_cutoff_beats_the_best_response_or_the_equilibrium(A, B):
    best = value("cutoff.best_response", B=B)
    assert value("cutoff.win", A=best, B=B) >= value("cutoff.win", A=A, B=B)
    assert value("cutoff.win", A=A, B=value("cutoff.equilibrium")) < F(1, 2)


def slip_wins(N, z):
    pairs = list(itertools.permutations(range(N), 2))
    return F(sum((y if x <= z else x) == max(x, y) for x, y in pairs), len(pairs))


@quick
@given(N=st.integers(2, 9), z=st.integers(-2, 10) | st.fractions(-3, 12, max_denominator=4))
def test_two_slip(N, z):
    assert value("two_slip.fixed", N=N, z=z) == slip_wins(N, z) >= F(1, 2)
    wins = [slip_wins(N, t) for t in range(N)]
    assert value("two_slip.random", N=N) == sum(wins) / N
    assert value("two_slip.best_threshold", N=N) == wins.index(max(wins))
    assert value("two_slip.best_win", N=N) == max(wins)


@quick
@given(N=st.integers(2, 400), mu=st.integers(-50, 450), sigma=st.sampled_from([0.001, 1, 30, 1e6]))
@example(N=400, mu=300, sigma=0.001)
def test_a_normal_threshold(N, mu, sigma):
    switches = stats.norm.sf(numpy.arange(N), mu, sigma)
    x = numpy.arange(N)
    expected = (switches * (N - 1 - x) + (1 - switches) * x).sum() / (N * (N - 1))
    found = value("two_slip.normal", N=N, mu=mu, sigma=sigma)
    assert float(found) == pytest.approx(expected, abs=1e-13)


def season(n, p):
    return [math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)]


def interval(method, wins, n, confidence):
    if method == "wald":
        half = stats.norm.ppf((1 + confidence) / 2) * math.sqrt(wins * (n - wins) / n**3)
        return wins / n - half, wins / n + half
    kind = "wilson" if method == "wilson" else "exact"
    return tuple(stats.binomtest(wins, n).proportion_ci(confidence, kind))


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("method", ["wald", "wilson", "clopper_pearson"])
@quick
@given(n=st.integers(1, 25), p=unit, confidence=confidences)
def test_intervals_and_their_coverage(method, n, p, confidence):
    ends = [interval(method, wins, n, float(confidence)) for wins in range(n + 1)]
    wins = round(n * p)
    found = value(f"binomial.{method}", p=F(wins, n), n=n, confidence=confidence)
    assert tuple(map(float, found)) == pytest.approx(ends[wins], abs=1e-10)
    # The ends belong to the interval, and SciPy finds them only to about 1e-12.
    held = [low - 1e-11 <= p <= high + 1e-11 for low, high in ends]
    expected = sum(itertools.compress(season(n, p), held))
    assert value("binomial.coverage", p=p, n=n, confidence=confidence, method=method) == expected


@quick
@given(n=st.integers(1, 5), p=unit, rate=unit, seasons=st.integers(1, 3))
def test_seasons(n, p, rate, seasons):
    law, given_ = season(n, p), {"n": n, "p": p}
    assert value("binomial.season_law", **given_) == dict(enumerate(law))
    assert [value("binomial.season_law", p=p)(k).subs("n", n) for k in range(n + 2)] == [*law, 0]
    assert value("binomial.at_most", **given_, rate=rate) == sum(law[: math.floor(n * rate) + 1])
    assert value("binomial.at_least", **given_, rate=rate) == sum(law[math.ceil(n * rate) :])
    variance = sum((F(k, n) - p) ** 2 * chance for k, chance in enumerate(law))
    assert value("binomial.standard_error", **given_) ** 2 == variance
    for q in {rate, *itertools.accumulate(law)} - {0}:
        fewest = next(k for k, below in enumerate(itertools.accumulate(law)) if below >= q)
        assert value("binomial.percentile", **given_, q=q) == F(fewest, n)
    runs = itertools.product(range(n + 1), repeat=seasons)
    runs = [(F(min(r), n), F(max(r), n), math.prod(law[k] for k in r)) for r in runs]
    given_["seasons"] = seasons
    assert value("binomial.minimum", **given_) == sum(low * chance for low, _, chance in runs)
    assert value("binomial.maximum", **given_) == sum(high * chance for _, high, chance in runs)
    expected = sum(chance for low, _, chance in runs if low <= rate)
    assert value("binomial.minimum_at_most", **given_, rate=rate) == expected


@pytest.mark.parametrize("rate", ["0.001", "0.5", "0.59", "0.6"])
def test_large_seasons_keep_their_digits_far_into_the_tail(rate):
    n, last = 3000, int(3000 * F(rate))
    top = sum(math.comb(n, k) * 59**k * 41 ** (n - k) for k in range(last + 1))
    found = value("binomial.at_most", p=0.59, n=n, rate=rate)
    assert abs(found.evalf(50) / sympy.Rational(top, 100**n) - 1) < 1e-48


@pytest.mark.parametrize(("wins", "n"), [(1, 10**6), (500_000, 10**6), (10**6 - 1, 10**6), (2, 3)])
def test_clopper_pearson_at_extremes(wins, n):
    ends = value("binomial.clopper_pearson", p=F(wins, n), n=n, confidence=1 - F(2, 10**12))
    expected = stats.beta.ppf(1e-12, wins, n - wins + 1), stats.beta.isf(1e-12, wins + 1, n - wins)
    assert tuple(map(float, ends)) == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_confidence_next_to_one():
    _, high = value("binomial.wald", p=0.5, n=1, confidence=1 - F(1, 10**40))
    z = 2 * float(high) - 1
    assert float(mpmath.erfc(z / math.sqrt(2))) == pytest.approx(1e-40, rel=1e-11, abs=0)
