"""A recorded law has chi-square's power and exact error rates, and `p_value` is the least alpha."""

import numpy as np
import pytest
from scipy import optimize, stats

from benchmarks.small_samples import loaded, true_size
from exactprob import batch, claims, verify, verify_samples
from exactprob.stats.distances import RankedTable, _misfits, ranked_tail
from exactprob.stats.monitors import ExactTails

SURE = 1e-9
LAWS = {
    "die": np.full(6, 1 / 6),
    "two dice": np.convolve(np.ones(6), np.ones(6)) / 36,
    "d20": np.full(20, 1 / 20),
    "skewed": np.append(0.5 ** np.arange(1, 14), 0.5**13),
}


def judged(table, chances, **terms):
    return verify_samples(
        dict(enumerate(table.tolist())), dict(enumerate(chances.tolist())), **terms
    )


def refuted(tables, chances, alpha):
    return sum(RankedTable(chances, alpha).look(table) is not None for table in tables)


@pytest.mark.parametrize("seen", [116, 125, 145])
def test_the_rank_is_the_exact_tail_far_out_too(seen):
    coins = np.random.default_rng()
    found = ranked_tail(np.array([seen, 200 - seen]), np.array([0.5, 0.5]), coins)
    assert found == pytest.approx(2 * stats.binom.sf(seen - 1, 200, 0.5), rel=0.45)


def test_each_outcome_has_its_two_exact_tails():
    tail, counts = stats.binom.sf(69, 200, 1 / 4), np.array([70, 44, 43, 43])
    assert ExactTails(np.full(4, 1 / 4), 8.01 * tail).look(200, counts).event == 0
    assert ExactTails(np.full(4, 1 / 4), 7.99 * tail).look(200, counts) is None


@pytest.mark.slow
@pytest.mark.parametrize(("name", "n", "runs"), [("die", 30, 1000), ("skewed", 200, 1000)])
def test_the_rank_keeps_alpha(name, n, runs):
    tables = np.random.default_rng().multinomial(n, LAWS[name], runs)
    assert refuted(tables, LAWS[name], 0.05) <= stats.binom.isf(SURE, runs, 0.05)


@pytest.mark.slow
def test_both_error_rates_of_the_whole_check():
    rng, die, runs = np.random.default_rng(), LAWS["die"], 600
    terms, most = {"tol": 0.1, "alpha": 0.05, "beta": 0.05}, stats.binom.isf(SURE, runs, 0.05)
    right = [judged(x, die, **terms).verdict for x in rng.multinomial(660, die, runs)]
    assert right.count("disagrees") <= most
    assert right.count("agrees") > runs / 2
    off = die + 0.1 * np.array([1, -1, 0, 0, 0, 0])
    assert sum(bool(judged(x, die, **terms)) for x in rng.multinomial(660, off, runs)) <= most


@pytest.mark.slow
@pytest.mark.parametrize("is_spread", [False, True])
@pytest.mark.parametrize(
    ("name", "n", "alpha"), [("die", 200, 0.05), ("two dice", 660, 0.01), ("die", 5000, 1e-9)]
)
def test_it_has_nine_tenths_of_chi_squares_power(name, n, alpha, is_spread):
    law, runs = LAWS[name], 600
    k, signs = len(law), (-1) ** np.arange(len(law))
    bias = law * (signs - law @ signs) if is_spread else np.eye(k)[0] - law
    limit = stats.chi2.isf(alpha, k - 1)
    shift = optimize.brentq(lambda x: stats.ncx2.sf(limit, k - 1, x) - 0.75, 0.1, 500)
    loaded = law + bias * np.sqrt(shift / n / (bias**2 / law).sum())
    tables = np.random.default_rng().multinomial(n, loaded, runs)
    theirs = tables[stats.chisquare(tables, n * law, axis=1).pvalue <= alpha]
    missed = len(theirs) - refuted(theirs, law, 0.95 * alpha)
    assert missed <= stats.binom.isf(1e-4, len(theirs), 0.1)


@pytest.mark.slow
@pytest.mark.parametrize("is_spread", [False, True])
def test_it_keeps_up_with_a_chi_square_that_errs_nine_times_too_often(is_spread):
    law, runs, limit = LAWS["d20"], 300, stats.chi2.isf(1e-9, 19)
    bias = (-1) ** np.arange(20) if is_spread else np.eye(20)[0] - law
    tables = np.random.default_rng(0).multinomial(200, loaded(20, 200, limit, bias), runs)
    theirs = (stats.chisquare(tables, axis=1).statistic > limit).sum()
    assert refuted(tables, law, 0.95e-9) >= 0.9 * theirs
    assert true_size(20, 200, limit) == pytest.approx(9.36e-9, rel=0.01)


@pytest.mark.parametrize("table", [(40, 10, 10), (30, 29, 1), (50, 5, 5)])
def test_the_rank_is_the_sum_over_every_table_that_fits_as_badly(table):
    law, every = np.array([0.3, 0.3, 0.4]), [(a, b, 60 - a - b) for a, b in np.ndindex(61, 61)]
    every = np.array([table, *(x for x in every if x[2] >= 0)])
    misfits = _misfits(every, law)
    exact = stats.multinomial.pmf(every[1:][misfits[1:] >= misfits[0] - 1e-9], 60, law).sum()
    coins = np.random.default_rng(0)
    found = np.mean([ranked_tail(every[0], law, coins) for _ in range(10)])
    assert found == pytest.approx(exact, rel=0.25, abs=0)


def test_a_small_loaded_die():
    table = np.array([62, 80, 78, 84, 74, 122])
    result = judged(table, LAWS["die"])
    assert result.verdict == "inconclusive"
    assert 0.5 < result.p_value / stats.chisquare(table).pvalue < 2
    assert f"p-value    {result.p_value:.2g}" in str(result)
    result = judged(table, LAWS["die"], alpha=0.01)
    assert result.verdict == "disagrees"
    assert result.interval[0] > 0


def rolls(rng, n):
    return rng.choice(6, n, p=[0.14, 0.14, 0.16, 0.16, 0.19, 0.21]) + 1


def others(rng, n):
    return rng.integers(1, 7, n)


DIE = dict.fromkeys(range(1, 7), "1/6")
CLAIMS = {
    "probability": ("1/6", {"of": lambda x: x == 6}),
    "bounded": (3.5, {"bounds": (1, 6)}),
    "variance": (3.5, {"variance": 4}),
    "law": (DIE, {}),
    "slack": (DIE, {"slack": 0.002}),
    "cdf": (claims.cdf(lambda x: np.floor(x).clip(0, 6) / 6), {}),
    "at most": (claims.at_most(3.5), {"variance": 4}),
    "quantile": (claims.quantile(0.5, 3), {}),
    "spread": (claims.variance(2.4), {"bounds": (1, 6)}),
    "ratio": (claims.ratio(3.5), {"of": lambda x: (x, 1), "variance": 4}),
    "same": (claims.same_as(batch(others)), {}),
    "several": (claims.all_of(DIE, claims.at_most(3.5, bounds=(1, 6))), {}),
}


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("name", CLAIMS)
def test_the_p_value_is_the_least_alpha_that_disagrees(name, is_live):
    (claim, terms), n = CLAIMS[name], 20_000 if name == "same" else 6000
    data, seed = rolls(np.random.default_rng(), n), np.random.default_rng().integers(10**9).item()

    def at(alpha):
        if is_live:
            return verify(batch(rolls), claim, **terms, alpha=alpha, seed=seed, max_trials=n)
        return verify_samples(data, claim, **terms, alpha=alpha, seed=seed)

    result = at(1e-290)
    assert result.verdict == "inconclusive"
    assert 0 < result.p_value <= 1
    if result.p_value < 0.4:
        assert at(result.p_value * 1.001).verdict == "disagrees"
    assert at(min(result.p_value * 0.999, 0.4)).verdict == "inconclusive"
