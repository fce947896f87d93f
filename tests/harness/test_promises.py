"""No result says more than is known, and no library's fault becomes a verdict."""

import subprocess
import sys
import warnings

import mpmath
import numpy as np
import pytest
import sympy
from scipy import stats
from scipy.stats._distr_params import distcont, distdiscrete
from sympy.stats import Exponential

from exactprob import batch, binomial_interval, estimate, verify, verify_samples
from exactprob.claims import at_least, at_most, cdf, ratio, same_as, variance
from exactprob.errors import InputError


def binomial_tail(successes, trials, p, step):
    """The chance of so many successes or more, for a step of 1; or of so many or fewer."""
    p, k = mpmath.mpf(p), successes
    term = total = mpmath.binomial(trials, k) * p**k * (1 - p) ** (trials - k)
    while term > total * 1e-12 and 0 <= k + step <= trials:
        odds = (
            (trials - k) * p / (k + 1) / (1 - p) if step > 0 else k * (1 - p) / (trials - k + 1) / p
        )
        term, k = term * odds, k + step
        total += term
    return float(total)


@pytest.mark.parametrize("trials", [10**4, 10**6, 10**9, 10**12])
@pytest.mark.parametrize("successes", [1, 30, 1000, 5000])
@pytest.mark.parametrize("tail", ["0.025", "1e-9"])
def test_each_end_of_an_exact_interval_has_its_tail(successes, trials, tail):
    confidence = 1 - 2 * sympy.Rational(tail)
    low, high = binomial_interval(successes, trials, confidence, "clopper_pearson")
    with mpmath.workdps(50):
        found = binomial_tail(successes, trials, low, 1), binomial_tail(successes, trials, high, -1)
    assert found == pytest.approx((float(tail),) * 2, rel=1e-4)


def test_the_middle_of_1e12_trials():
    low, high = binomial_interval(5 * 10**11, 10**12, 0.95, "clopper_pearson")
    half = float(mpmath.sqrt(2) * mpmath.erfinv(0.95)) * 0.5e-6
    assert (0.5 - low, high - 0.5) == pytest.approx((half, half), rel=1e-5)


def test_a_thousand_in_a_billion():
    assert verify_samples({True: 1000, False: 10**9 - 1000}, "1e-6", rel_tol=0.5)


def test_sympys_shifted_and_mirrored_laws():
    x = Exponential("x", 1)
    assert verify(batch(lambda rng, n: -rng.exponential(size=n)), -x)
    assert verify(batch(lambda rng, n: rng.exponential(size=n) - 1), x - 1)


class HalfALaw(stats.rv_continuous):
    def _cdf(self, x):
        return stats.norm.cdf(x) / 2


@pytest.mark.parametrize(
    ("exact", "message"),
    [
        (lambda: cdf(lambda x: stats.norm.cdf(x) / 2), "runs from 0 to 0.5"),
        (lambda: cdf(stats.norm(1000).sf), "falls between"),
        (lambda: cdf(lambda x: stats.norm.cdf(x - 1e3) - 0.3 * (abs(x - 1e3) < 0.1)), "falls"),
        (lambda: HalfALaw()(), "library's CDF.*runs from 0 to 0.5"),
    ],
)
def test_what_is_no_cdf_is_refused_before_any_trial(exact, message):
    with pytest.raises(InputError, match=message):
        verify(lambda rng: pytest.fail("a trial was played"), exact())


@pytest.mark.parametrize("law", [stats.poisson(3), stats.binom(9, 0.5)], ids=["poisson", "binom"])
def test_a_fractional_shift(law):
    shifted = law.dist(*law.args, loc=0.1)
    assert verify(batch(lambda rng, n: law.rvs(n, random_state=rng) + 0.1), shifted)
    assert not verify(batch(lambda rng, n: law.rvs(n, random_state=rng) + 1.1), shifted)
    with pytest.raises(InputError, match="drops the fraction of loc"):
        verify(batch(shifted.rvs), shifted)


def test_a_wide_poisson_and_a_shifted_von_mises():
    for law in (stats.poisson(1e8), stats.vonmises(2, loc=1)):
        assert verify(batch(law.rvs), law)
    assert verify(lambda rng: rng.vonmisesvariate(1, 2), law, tol=0.03)
    assert not verify(batch(stats.vonmises(2, loc=1.1).rvs), law)


INTEGRATED = """gausshyper genhyperbolic geninvgauss irwinhall ksone kstwo levy_stable norminvgauss
    rel_breitwigner studentized_range"""
"""SciPy takes milliseconds for each value or draw of these."""


@pytest.mark.slow_after(17)
@pytest.mark.parametrize(
    ("name", "shapes"),
    [case for case in dict(distcont + distdiscrete).items() if case[0] not in INTEGRATED.split()],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_law_of_scipys_disagrees_with_its_own_sampler(name, shapes):
    family = getattr(stats, name)
    moved = {"loc": 0.1, "scale": 3} if hasattr(family, "pdf") else {"loc": -7}
    extremes = [
        [shapes[0] * factor, *shapes[1:]]
        for factor in (1e-3, 1000)
        if np.ndim(shapes[:1]) == len(shapes[:1])
    ]
    for number, (given, options) in enumerate(
        [(shapes, {}), (shapes, moved), *((x, {}) for x in extremes)]
    ):
        try:
            with warnings.catch_warnings(action="ignore"):
                law = family(*given, **options)
                draws = law.rvs(2000, random_state=np.random.default_rng())
        except (ValueError, RuntimeError, OverflowError):
            continue  # SciPy has no such law, or cannot draw from it.
        try:
            with warnings.catch_warnings(action="ignore"):
                assert verify_samples(draws, law, tol=0.2).verdict != "disagrees"
        except InputError:
            assert number, "ordinary parameters were refused"


def test_nor_where_its_sampler_sometimes_overflows():
    law = stats.jf_skew_t(0.008, 4)
    with warnings.catch_warnings(action="ignore"):
        draws = law.rvs(2000, random_state=np.random.default_rng())
        try:
            found = str(verify_samples(draws[np.isfinite(draws)], law, tol=0.2))
        except InputError as refusal:
            found = str(refusal)
    assert "disagrees" not in found


def doubling_gambler(rng):
    return 1 if any(rng.random() < 0.5 for _ in range(40)) else 1 - 2**40


def test_bounds_are_listed_as_an_assumption():
    terms = {"bounds": (-10, 10), "tol": 0.5}
    results = [
        verify(doubling_gambler, 1, **terms),
        verify(doubling_gambler, at_most(2), **terms),
        verify(doubling_gambler, variance(0), **terms),
        verify(doubling_gambler, same_as(doubling_gambler), **terms),
        verify(lambda rng: [doubling_gambler(rng)], [1], **terms),
        verify(lambda rng: (doubling_gambler(rng), 1), ratio(1), **terms),
        estimate(doubling_gambler, **terms),
    ]
    for result in results:
        assert "Every possible outcome lies between -10 and 10." in " ".join(result.assumptions)


WAIT = batch(lambda rng, size: 1 + rng.geometric(1 / 30, size))


def test_the_default_tolerance_follows_the_spread():
    result = verify(WAIT, 31, bounds=(2, 10**4))
    assert result
    assert 0.15 < result.tol < 0.6  # The standard deviation is 29.5.


@pytest.mark.parametrize("terms", [{"bounds": (2, 10**9)}, {"variance": 1e12}], ids=str)
@pytest.mark.parametrize("limit", [None, 10**6])
@pytest.mark.parametrize("claim", [1000, at_most(10)], ids=["mean", "bound"])
def test_a_default_wider_than_the_spread_never_agrees(claim, limit, terms):
    result = verify(WAIT, claim, max_trials=limit, **terms)
    assert not result
    assert result.verdict == "disagrees" or result.tol < 0.7 or "tol" in result.notes[0]


def test_nor_does_it_for_a_file_a_rival_or_one_entry():
    waits = 1 + np.random.default_rng().geometric(1 / 30, 10**5)
    assert "wider than" in verify_samples(waits, 1000, bounds=(2, 10**9)).notes[0]
    later = batch(lambda rng, size: 900 + rng.geometric(1 / 30, size))
    assert not verify(WAIT, same_as(later), bounds=(2, 10**9), max_trials=10**5)
    pair = batch(lambda rng, size: rng.integers(2, size=(size, 2)) * [1, 1000])
    assert not verify(pair, [0.9, 500], bounds=(0, 1000), max_trials=10**6)


def test_a_constant_agrees_with_itself_alone():
    for terms in ({"bounds": (0, 1)}, {"variance": 1}):
        assert verify(batch(lambda rng, size: np.full(size, 0.1 + 0.2)), 0.3, **terms)
        assert verify(batch(lambda rng, size: np.full(size, 0.1)), at_most(0.3), **terms)
        assert not verify(batch(lambda rng, size: np.full(size, 0.3)), 0.301, **terms)


def lottery(chance):
    return batch(lambda rng, size: (rng.random(size) < chance) / chance)


def test_a_jackpot_does_not_make_a_correct_lottery_inconclusive():
    """One jackpot, which comes in about one run of twelve, costs 15 times the usual trials."""
    results = [verify(lottery(1e-5), 1, variance=1e5, tol=25) for _ in range(80)]
    assert all(results)


def test_a_lottery_with_bounds_at_the_default():
    assert verify(lottery(2**-17), 1, bounds=(0, 2**17))


def test_a_lottery_far_above_its_limit():
    for claim in (at_most(0.01), 0.01):
        assert verify(lottery(1e-4), claim, bounds=(0, 1e4)).verdict == "disagrees"


def test_a_pilot_cannot_show_more_spread_than_the_claim_allows():
    """The pilot's standard deviation is near 1,400, and a mean of 0.01 allows one of 10."""
    jackpots = batch(lambda rng, size: (rng.random(size) < 0.02) * 1e4)
    for claim in (0.01, at_most(0.01), at_least(10**4 - 0.01)):
        result = verify(jackpots, claim, bounds=(0, 1e4))
        assert result.verdict == "disagrees"
        assert result.tol == pytest.approx(0.1, rel=0.01)
    for claim in (0, at_most(0)):
        assert verify(jackpots, claim, bounds=(0, 1e4)).verdict == "disagrees"
    pairs = batch(lambda rng, size: (rng.random((size, 2)) < 0.02) * 1e4)
    assert verify(pairs, [0.01, 0.01], bounds=(0, 1e4)).tol == pytest.approx(0.1, rel=0.01)


def test_float32_is_rounded_as_float32():
    assert verify(batch(lambda rng, n: rng.standard_gamma(0.05, n, dtype="f4")), stats.gamma(0.05))
    assert verify(batch(lambda rng, n: rng.beta(0.5, 0.5, n).astype("f4")), stats.beta(0.5, 0.5))


def test_a_law_that_sympy_cannot_work_out():
    x = Exponential("x", 1)
    with pytest.raises(InputError, match="SymPy cannot work out"):
        verify(lambda rng: 1, sympy.stats.given(x, x > 1))


def test_a_variance_that_is_far_too_low_still_ends():
    heavy = batch(lambda rng, size: rng.standard_t(1.9, size))
    assert verify(heavy, 0, variance=0.1, tol=0.03).verdict == "inconclusive"


@pytest.mark.slow
def test_a_replay_keeps_the_root_directory(tmp_path):
    (folder := tmp_path / "package").mkdir()
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "test_coin.py").write_text(
        "import exactprob\n"
        "def test_coin():\n"
        "    exactprob.assert_agrees(lambda rng: rng.random() < 0.5, 0.53)\n"
    )

    def failure(*words):
        command = [sys.executable, "-m", "pytest", *words]
        output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
        return [line for line in output.splitlines() if line.startswith("E ")]

    first = failure()
    assert failure(*first[-1].partition("Replay: pytest ")[2].split()) == first
