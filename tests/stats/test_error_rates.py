"""Each rule keeps both error rates, at alpha = beta = 0.05, at the edge of the tolerance too.

A rule sees only sums and counts, so the tests draw those directly.
"""

from fractions import Fraction as F

import numpy as np
import pytest
from scipy import stats

from exactprob.sampling.blocks import blocks
from exactprob.stats.distances import CdfRule, Counts, LawRule
from exactprob.stats.means import BoundedMeanRule, Sums, VarianceMeanRule
from exactprob.stats.proportions import ProbabilityRule, RecordedProbabilityRule, Successes
from exactprob.stats.rule import Promise

RATE = 0.05
RUNS = 300
# A rule that errs at exactly RATE exceeds this once in a thousand tests.
MOST_ERRORS = stats.binom.isf(1e-3, RUNS, RATE)


def promise(tol, slack=0):
    return Promise(F(str(tol)), F(str(slack)), RATE, RATE)


def verdicts(make_rule, draw, one_look=None):
    rng = np.random.default_rng(0)
    found = []
    for _ in range(RUNS):
        rule = make_rule()
        for size in [one_look] if one_look else (block.size for block in blocks(10**6)):
            rule.add(draw(rng, size))
            if (verdict := rule.look()) != "inconclusive":
                break
        found.append(verdict)
    return found


def check(make_rule, correct, faulty, one_look=None):
    for draw in correct:
        found = verdicts(make_rule, draw, one_look)
        assert found.count("disagrees") <= MOST_ERRORS
        assert one_look or found.count("agrees") >= RUNS - MOST_ERRORS
    for draw in faulty:
        found = verdicts(make_rule, draw, one_look)
        assert found.count("agrees") <= MOST_ERRORS
        assert one_look or found.count("disagrees") >= RUNS - MOST_ERRORS


def coin(q):
    return lambda rng, n: Successes(n, int(rng.binomial(n, q)))


def values(points, chances, mean, unit):
    y = (np.array(points, dtype=float).reshape(len(points), -1) - mean) / unit
    powers = np.stack([y, y**2, y**4])
    return lambda rng, n: Sums(n, rng.multinomial(n, chances) @ powers)


def cells(chances):
    return lambda rng, n: Counts(np.arange(len(chances)), rng.multinomial(n, chances))


def under_cdf(cdf, count):
    chances = np.diff(cdf(np.linspace(0, 1, count + 1)))
    return lambda rng, n: rng.multinomial(n, chances)


@pytest.mark.slow_after(2)
@pytest.mark.parametrize(
    ("p", "tol", "slack"), [(0.5, 0.03, 0), (0.02, 0.01, 0), (0.97, 0.03, 0), (0.3, 0.03, 0.05)]
)
@pytest.mark.parametrize("one_look", [None, 1500])
def test_probability(p, tol, slack, one_look):
    rule = RecordedProbabilityRule if one_look else ProbabilityRule
    check(
        lambda: rule(F(str(p)), promise(tol, slack)),
        [coin(p - slack), coin(p + slack)],
        [coin(p - slack - tol), coin(min(p + slack + tol, 1))],
        one_look,
    )


def test_probability_zero():
    check(lambda: ProbabilityRule(F(0), promise(0.002)), [coin(0)], [coin(0.002)])


def test_the_check_can_fail():
    careless = Promise(F(3, 100), F(0), RATE, 0.5)
    with pytest.raises(AssertionError):
        check(lambda: ProbabilityRule(F(1, 2), careless), [], [coin(0.53)])


@pytest.mark.parametrize(("mean", "slack"), [(5, 0), (1, 0), (5, 0.5)])
def test_bounded_mean(mean, slack):
    def ends(true_mean):
        return values([0, 10], [1 - true_mean / 10, true_mean / 10], mean, 10)

    # A rare outcome at the far bound is the hardest gap to see.
    rare = (slack + 0.6) / (10 - mean)
    check(
        lambda: BoundedMeanRule([F(mean)], (F(0), F(10)), promise(0.6, slack)),
        [ends(mean + slack)],
        [ends(mean - slack - 0.6), values([mean, 10], [1 - rare, rare], mean, 10)],
    )


@pytest.mark.parametrize("slack", [0, 0.1])
def test_mean_with_a_variance(slack):
    def skewed(shift):
        return values([shift - 1 / 3, shift + 3], [0.9, 0.1], 0, 1)

    check(
        lambda: VarianceMeanRule([F(0)], F(1), F(1), promise(0.12, slack)),
        [skewed(slack)],
        [skewed(slack + 0.12), skewed(-slack - 0.12)],
    )


def test_vector():
    means = [F(1, 2), F(3, 10), F(1, 5), F(0)]

    def one_hot(chances):
        return values(np.eye(4), chances, np.array(means, dtype=float), 1)

    check(
        lambda: BoundedMeanRule(means, (F(0), F(1)), promise(0.08)),
        [one_hot([0.5, 0.3, 0.2, 0])],
        [one_hot([0.58, 0.26, 0.16, 0]), one_hot([0.47, 0.27, 0.18, 0.08])],
    )


@pytest.mark.parametrize("one_look", [None, 2000])
def test_law(one_look):
    law = np.array([0.4, 0.3, 0.2, 0.1])
    check(
        lambda: LawRule(law, 0, promise(0.06), bool(one_look)),
        [cells(law)],
        [cells([0.46, 0.24, 0.2, 0.1]), cells([0.43, 0.27, 0.23, 0.07])],
        one_look,
    )


def test_law_with_slack():
    def make_rule():
        return LawRule(np.array([0.5, 0.5]), 0, promise(0.08, 0.05), False)

    check(make_rule, [cells([0.55, 0.45])], [cells([0.63, 0.37])])


@pytest.mark.parametrize(("slack", "one_look"), [(0, None), (0.05, None), (0, 1000)])
def test_cdf(slack, one_look):
    def bent(gap):
        return under_cdf(lambda u: np.interp(u, [0, 0.4975, 1], [0, 0.4975 + gap, 1]), 200)

    check(
        lambda: CdfRule(promise(0.1, slack), bool(one_look)),
        [bent(slack)],
        [bent(slack + 0.1), bent(-slack - 0.1)],
        one_look,
    )


def test_a_probability_costs_at_most_1_4_times_walds_floor():
    p, t = 11 / 21, 1e-3
    divergence = min(stats.entropy([p, 1 - p], [q, 1 - q]) for q in (p - t, p + t))
    rng, trials = np.random.default_rng(0), []
    for _ in range(100):
        rule = ProbabilityRule(F(11, 21), Promise(F(1, 1000), F(0), 1e-9, 1e-9))
        for block in blocks(None):
            rule.add(coin(p)(rng, block.size))
            if rule.look() != "inconclusive":
                break
        trials.append(rule.trials)
    assert 1 < np.mean(trials) / (np.log(1e9) / divergence) < 1.4
    assert rule.cost() == pytest.approx(np.mean(trials), rel=0.1)
