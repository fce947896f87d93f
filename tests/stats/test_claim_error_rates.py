"""Each claim keeps both error rates, at alpha = beta = 0.05, at the edge of the tolerance too.

The claims are made as a user states them, and are fed counts of a few outcomes.
"""

import math

import numpy as np
import pytest
from scipy import stats

from exactprob import claims, verify_samples
from exactprob.claims.estimating import Estimation, NothingExpected
from exactprob.claims.planning import plan_for
from exactprob.claims.selection import kind_for
from exactprob.claims.terms import Terms

RATE = 0.05
RUNS = 200
# A rule that errs at exactly RATE exceeds this once in a thousand tests.
MOST_ERRORS = stats.binom.isf(1e-3, RUNS, RATE)
SIZES = [round(30 * 1.25**k) for k in range(45)]


def summary(claim, law, size, rng):
    if callable(law):
        return claim.tally(law(rng, size), None)
    counts = rng.multinomial(size, list(law.values()))
    outcomes = [outcome for outcome, count in zip(law, counts, strict=True) if count]
    return claim.tally(outcomes, lambda *_: "", counts[counts > 0])


def verdict(part, laws, rng):
    """With two laws, the second is the other simulator's."""
    kind, expected, terms = kind_for(part.expected, part.terms), part.expected, part.terms
    if callable(laws[0]) and (size := kind.pilot_trials(expected, terms)):
        expected, terms = kind.after_pilot(expected, terms, [law(rng, size) for law in laws])
    claim = kind(expected, terms, False)
    for size in SIZES:
        for add, law in zip((claim.add, claim.add_rival), laws, strict=False):
            add(summary(claim, law, size, rng))
        if (found := claim.look()) != "inconclusive":
            return found
    return found


def check(exact, correct, faulty, rival=None, **options):
    (part,) = plan_for(exact, Terms(**{"alpha": RATE, "beta": RATE} | options), {}).parts
    rng = np.random.default_rng(0)
    for laws, right in ((correct, "agrees"), (faulty, "disagrees")):
        for law in laws:
            found = [verdict(part, [law, rival] if rival else [law], rng) for _ in range(RUNS)]
            assert found.count(right) >= RUNS - MOST_ERRORS, (law, right)


def coin(q, low=0, high=1):
    return {low: 1 - q, high: q}


def skewed(mean, spread=1):
    return {mean - spread / 3: 0.9, mean + 3 * spread: 0.1}


def test_the_check_can_fail():
    with pytest.raises(AssertionError):
        check(claims.at_most(0.3), [], [coin(0.33)], tol=0.03, beta=0.6)


def test_bounds_on_a_probability():
    check(claims.at_most(0.05), [coin(0.05)], [coin(0.06)], tol=0.01)
    check(claims.at_least(0.9), [coin(0.89)], [coin(0.87)], tol=0.02, slack=0.01)
    check(claims.between(0.2, 0.4), [coin(0.2), coin(0.4)], [coin(0.17), coin(0.43)], tol=0.03)


def test_a_bound_on_a_bounded_mean():
    rare = {2: 1 - 0.5 / 8, 10: 0.5 / 8}
    check(claims.at_most(2), [coin(0.2, 0, 10)], [rare], bounds=(0, 10), tol=0.5)


def test_a_bound_on_a_mean_with_a_variance():
    correct, faulty = [skewed(0), skewed(5), skewed(5, -1)], [skewed(-0.15, -1), skewed(5.15)]
    check(claims.between(0, 5), correct, [*faulty, skewed(1e6)], variance=1, tol=0.15)


def test_quantile():
    def split(below, at):
        return {-1: below, 0: at, 1: 1 - below - at}

    correct = [split(0.3, 0), split(0.1, 0.2)]
    check(claims.quantile(0.3, 0), correct, [split(0.33, 0), split(0.1, 0.17)], tol=0.03)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("assumed", [{"bounds": (-2, 9)}, {"kurtosis": 8.2}])
def test_variance(assumed):
    faulty = [skewed(4, math.sqrt(variance)) for variance in (0.7, 1.3)]
    check(claims.variance(1, **assumed), [skewed(4)], faulty, tol=0.3)


def test_covariance():
    def signs(covariance):
        return {(a, b): (1 + a * b * covariance) / 4 for a in (-1, 1) for b in (-1, 1)}

    stated = claims.covariance([[1, 0.2], [0.2, 1]], kurtosis=1.1)
    check(stated, [signs(0.2)], [signs(0), signs(0.4)], tol=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("assumed", [{"bounds": [(0, 20), (1, 10)]}, {"variance": 4}])
def test_ratio(assumed):
    def cycles(ratio):
        # Most cycles are short and empty, so a rare long one carries the average.
        return {(0, 1): 0.9, (19 * ratio, 10): 0.1}

    check(claims.ratio(0.5, **assumed), [cycles(0.5)], [cycles(0.44), cycles(0.56)], tol=0.06)


def test_two_laws():
    law = {"a": 0.4, "b": 0.3, "c": 0.3}
    faulty = [{"a": 0.46, "b": 0.27, "c": 0.27}, {"a": 0.4, "b": 0.3, "c": 0.24, "d": 0.06}]
    check(claims.same_as(print), [law], faulty, law, tol=0.06)
    check(claims.same_as(print), [coin(0.55)], [coin(0.63)], coin(0.5), tol=0.08, slack=0.05)


def test_two_cdfs():
    def uniform(shift):
        return lambda rng, size: np.maximum(rng.random(size) + shift, 0.3)

    check(claims.same_as(print), [uniform(0)], [uniform(0.15)], uniform(0), tol=0.15)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("assumed", [{"bounds": (-1, 4)}, {"variance": 1}])
def test_two_means(assumed):
    faulty = [skewed(-0.25), skewed(0.25)]
    check(claims.same_as(print, **assumed), [coin(0.5, -1, 1)], faulty, skewed(0), tol=0.25)


@pytest.mark.slow_after(1)
def test_one_chance_against_a_multiple_of_another():
    check(claims.at_most(print, times=3), [coin(0.3)], [coin(0.4)], coin(0.1), tol=0.1)
    stated = claims.at_least(print, times=0.5)
    check(stated, [coin(0.005)], [coin(0)], coin(0.02), tol=0.005, slack=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("assumed", [{"bounds": (-1, 6)}, {"variance": 1}])
def test_one_mean_against_a_multiple_of_another(assumed):
    check(claims.at_most(print, 2), [skewed(2)], [skewed(2.4)], skewed(1), tol=0.4, **assumed)
    check(claims.at_least(print), [skewed(1)], [skewed(0.7)], coin(0.5, 0, 2), tol=0.3, **assumed)


def joint(rows, columns, gap=0.0):
    """The gap is the distance from independence. The margins stay as they are."""
    table = np.outer(rows, columns)
    signs = np.outer(*((-1) ** np.arange(len(x)) for x in (rows, columns)))
    return dict(np.ndenumerate(table + signs * 2 * gap / table.size))


@pytest.mark.slow
def test_independence():
    stated, half, rare, die = claims.independent(0, 1), [0.5] * 2, [0.1, 0.9], [1 / 6] * 6
    correct = [joint(half, half), joint(rare, rare), joint(die, die)]
    faulty = [joint(half, half, 0.1), joint(rare, rare, 0.1), joint(die, die, 0.1)]
    check(stated, correct, faulty, tol=0.1)
    check(stated, [joint(half, half, 0.05)], [joint(half, half, 0.25)], tol=0.2, slack=0.05)


@pytest.mark.slow
def test_three_fields_that_are_independent_in_pairs():
    def parity(gap):
        return {x: (1 + (-1) ** sum(x) * 2 * gap) / 8 for x in np.ndindex(2, 2, 2)}

    check(claims.independent(0, 1, 2), [parity(0)], [parity(0.15)], tol=0.15)


@pytest.mark.slow
def test_recorded_fields():
    rng, terms = np.random.default_rng(0), {"alpha": RATE, "beta": RATE, "tol": 0.1}

    def verdicts(draw):
        return [
            verify_samples(draw(), claims.independent(0, 1), **terms).verdict for _ in range(RUNS)
        ]

    def tables(law, rows):
        return lambda: dict(zip(law, rng.multinomial(rows, [*law.values()]).tolist(), strict=True))

    half, die = [0.5] * 2, [1 / 6] * 6
    for draw in (tables(joint(die, die), 20_000), lambda: rng.normal(size=(400, 2))):
        assert verdicts(draw).count("disagrees") <= MOST_ERRORS
    assert verdicts(tables(joint(half, half, 0.1), 3000)).count("agrees") <= MOST_ERRORS
    assert verdicts(tables(joint(half, half), 3000)).count("agrees") >= RUNS - MOST_ERRORS


def test_two_recorded_samples():
    def verdicts(q):
        rng, terms = np.random.default_rng(0), {"alpha": RATE, "beta": RATE, "tol": 0.08}
        for ours, theirs in zip(*(rng.binomial(3000, p, RUNS) for p in (q, 0.5)), strict=True):
            other = claims.same_as({1: theirs, 0: 3000 - theirs})
            yield verify_samples({1: ours, 0: 3000 - ours}, other, **terms).verdict

    assert list(verdicts(0.5)).count("disagrees") <= MOST_ERRORS
    assert list(verdicts(0.58)).count("agrees") <= MOST_ERRORS


def test_a_cdf_with_a_jump():
    def waits(share):
        return lambda rng, size: (rng.random(size) < share) * rng.exponential(size=size)

    stated = claims.cdf(lambda x: (x >= 0) * (1 - 0.6 * np.exp(-abs(x))))
    check(stated, [waits(0.6)], [waits(0.5), waits(0.7)], tol=0.1)


def test_monitors_at_the_edge_of_the_slack():
    law = {0: 0.9, 1: 0.099, 2: 0.001}
    check(law, [law], [], tol=0.03)
    check(law, [{0: 0.89, 1: 0.099, 2: 0.001, 3: 0.01}], [], tol=0.03, slack=0.01)
    # A CDF that is within the slack everywhere may pass each end of the support by that much.
    spilling = [lambda rng, size: rng.uniform(-1 / 18, 19 / 18, size)]
    check(stats.uniform(), spilling, [], tol=0.1, slack=0.05)


def test_a_law_to_a_share_of_each_chance():
    law = {0: 0.9, 1: 0.098, 2: 0.002}
    faulty = [{0: 0.9, 1: 0.1 - rare, 2: rare} for rare in (0.0012, 0.0028)]
    check(law, [law], faulty, rel_tol=0.4)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("law", "truth", "options"),
    [
        (coin(0.1), 0.1, {"tol": 0.05}),
        (coin(0.1), 0.1, {"rel_tol": 0.4}),
        (skewed(2), 2, {"tol": 0.3, "bounds": (0, 5)}),
        (skewed(2), 2, {"tol": 0.3, "variance": 1}),
    ],
)
def test_an_estimate_covers(law, truth, options):
    rng, misses = np.random.default_rng(0), 0
    for _ in range(RUNS):
        claim = Estimation(NothingExpected(), Terms(alpha=RATE, **options), False)
        for size in SIZES:
            claim.add(summary(claim, law, size, rng))
            if claim.look() == "agrees":
                break
        value, low, high = claim.figures()
        assert max(high - value, value - low) <= options.get("tol", 0.4 * high)
        misses += not low <= truth <= high
    assert misses <= MOST_ERRORS
