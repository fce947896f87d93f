"""Pins: families of trials, each with one count at which a rule's verdict must flip.

The oracle finds that count by bisection. The rule is then asked on both sides of it. The families
have many trials, so that even a small change to a threshold moves the count.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction as F
from functools import cached_property

import numpy as np

from exactprob.stats.distances import CdfRule, Counts, LawRule
from exactprob.stats.means import BoundedMeanRule, Sums, VarianceMeanRule
from exactprob.stats.proportions import ProbabilityRule, RecordedProbabilityRule, Successes
from exactprob.stats.rule import Promise
from tests.stats.oracles import (
    AGREES,
    ALPHA,
    BETA,
    DISAGREES,
    INCONCLUSIVE,
    NOT_REFUTED,
    REFUTED,
    BoundedMean,
    Cdf,
    Law,
    Oracle,
    Probability,
    RecordedProbability,
    VarianceAssumption,
    VarianceMean,
    total,
)


@dataclass
class Pin:
    """`batches(k)` holds one Counter of outcomes for each look.

    Somewhere between k = `start` and k = `stop`, the last verdict turns from `before` to `after`.
    """

    oracle: Oracle
    batches: Callable[[int], list[Counter]]
    start: int
    stop: int
    before: str
    after: str
    rule_for: Callable | None = None

    @cached_property
    def expected(self):
        """The oracle's verdicts at the two neighbouring counts between which it flips."""
        near, far = self.start, self.stop
        while abs(far - near) > 1:
            middle = (near + far) // 2
            if self.oracle.verdicts(self.batches(middle))[-1] == self.after:
                far = middle
            else:
                near = middle
        return {k: self.oracle.verdicts(self.batches(k)) for k in (near, far)}

    def actual(self):
        return {k: rule_verdicts(self, self.batches(k)) for k in self.expected}


def agrees(oracle, batches, start, stop):
    return Pin(oracle, batches, start, stop, INCONCLUSIVE, AGREES)


def disagrees(oracle, batches, start, stop):
    return Pin(oracle, batches, start, stop, INCONCLUSIVE, DISAGREES)


def rule_verdicts(pin, batches):
    oracle = pin.oracle
    rule, summarise = (pin.rule_for or rule_for)(oracle)
    verdicts = []
    for batch in batches:
        rule.add(summarise(batch))
        if isinstance(oracle, VarianceAssumption):
            verdicts.append(REFUTED if rule.violated_assumption() else NOT_REFUTED)
        else:
            verdicts.append(rule.look().name.lower())
    return verdicts


def rule_for(oracle):
    """The rule that an oracle describes, and a function from a batch to that rule's summary."""
    promise = Promise(tol=oracle.t, slack=oracle.s, alpha=float(ALPHA), beta=float(BETA))
    match oracle:
        case Probability():
            return ProbabilityRule(oracle.p, promise), successes
        case RecordedProbability():
            return RecordedProbabilityRule(oracle.p, promise), successes
        case BoundedMean():
            rule = BoundedMeanRule(oracle.means, (oracle.low, oracle.high), promise)
            return rule, lambda batch: sums(batch, oracle.means, oracle.high - oracle.low, (1, 2))
        case VarianceMean():
            rule = VarianceMeanRule([oracle.mean], oracle.variance, oracle.unit, promise)
            return rule, lambda batch: sums(batch, [oracle.mean], oracle.unit, (1, 2, 4))
        case Law():
            listed = np.array(oracle.listed, dtype=float)
            rule = LawRule(listed, float(sum(oracle.unlisted)), promise, oracle.one_look)
            rule.open_cells([float(p) for p in oracle.unlisted])
            return rule, lambda batch: Counts(np.array([*batch]), np.array([*batch.values()]))
        case Cdf():
            rule = CdfRule(promise, oracle.one_look)
            return rule, lambda batch: histogram(batch, rule.cells)


def successes(batch):
    return Successes(batch.total(), batch[1])


def sums(batch, means, unit, powers):
    def power_sum(i, power):
        return float(total(batch, lambda x: ((x[i] - means[i]) / unit) ** power))

    rows = [[power_sum(i, power) for i in range(len(means))] for power in powers]
    return Sums(batch.total(), np.array(rows))


def histogram(batch, cells):
    counts = np.zeros(cells, dtype=np.int64)
    for u, count in batch.items():
        counts[int(float(u) * cells)] += count
    return counts


def moved(batch, k, source, target):
    """The batch, with k of its trials changed from one outcome to another."""
    assert 0 <= k <= batch[source]
    return batch - Counter({source: k}) + Counter({target: k})


def only(outcome):
    """One look at k trials that all end the same way."""
    return lambda k: [Counter({outcome: k})]


def coin(n):
    """One look at k successes in n trials."""
    return lambda k: [Counter({1: k, 0: n - k})]


def probability_pins():
    plain = Probability(p=F(3, 10), t=F(1, 1000))
    loose = replace(plain, s=F(1, 500))
    rare = Probability(p=F(1, 100), t=F(1, 50))
    edge = Probability(p=F(1, 100), t=F(1, 100))
    never, always = replace(plain, p=F(0)), replace(plain, p=F(1))
    many, few = coin(4_000_000), coin(100_000)

    def one_side_then_the_other(sign):
        # The first look refutes one side. By the second, that evidence has been lost again.
        return lambda k: coin(1_000_000)(300_000 + sign * 1500) + coin(1_000_000)(k)

    return {
        "agrees above": agrees(plain, many, 1_202_000, 1_200_000),
        "agrees below": agrees(plain, many, 1_198_000, 1_200_000),
        "agrees above, with slack": agrees(loose, many, 1_210_000, 1_200_000),
        "agrees below, with slack": agrees(loose, many, 1_190_000, 1_200_000),
        "remembers the side above": agrees(plain, one_side_then_the_other(-1), 300_000, 302_500),
        "remembers the side below": agrees(plain, one_side_then_the_other(1), 300_000, 297_500),
        "a side below 0 needs no refuting": agrees(never, only(0), 1, 100_000),
        "a side above 1 needs no refuting": agrees(always, only(1), 1, 100_000),
        "one success refutes a side at 0": agrees(edge, coin(900), 0, 1),
        "one failure refutes a side at 1": agrees(replace(edge, p=F(99, 100)), coin(900), 900, 899),
        "disagrees above, by the point p+g": disagrees(plain, many, 1_200_000, 1_210_000),
        "disagrees below, by the point p-g": disagrees(plain, many, 1_200_000, 1_190_000),
        "disagrees above, by the beta mixture": disagrees(plain, few, 30_000, 40_000),
        "disagrees below, by the beta mixture": disagrees(plain, few, 30_000, 20_000),
        "disagrees above, with slack": disagrees(loose, many, 1_200_000, 1_220_000),
        "disagrees below, with slack": disagrees(loose, many, 1_200_000, 1_180_000),
        # These three also show that disagreement is tested first: both sides are refuted.
        "a point below 0 gives up its weight": Pin(
            rare, coin(1_000_000), 10_000, 12_000, AGREES, DISAGREES
        ),
        "a point at 0 gives up its weight": Pin(
            edge, coin(1_000_000), 10_000, 12_000, AGREES, DISAGREES
        ),
        "both points give up their weight": Pin(
            replace(plain, t=F(4, 5)), few, 30_000, 40_000, AGREES, DISAGREES
        ),
        "one success disagrees with 0": disagrees(never, coin(10), 0, 1),
        "one failure disagrees with 1": disagrees(always, coin(10), 10, 9),
    }


def recorded_probability_pins():
    pins = {}
    # The rule mirrors a probability above 1/2, so take one on each side of that.
    for p in (F(3, 10), F(7, 10)):
        plain = RecordedProbability(p=p, t=F(3, 50))
        loose = replace(plain, s=F(1, 25))
        centre, trials = int(1000 * p), coin(1000)
        for side, sign in (("above", 1), ("below", -1)):
            near, far = centre + sign * 64, centre + sign * 128
            pins |= {
                f"{p} agrees {side}": agrees(plain, trials, near, centre),
                f"{p} agrees {side}, with slack": agrees(loose, trials, near, centre),
                f"{p} disagrees {side}": disagrees(plain, trials, near, far),
                f"{p} disagrees {side}, with slack": disagrees(loose, trials, near, far),
            }
    never = RecordedProbability(p=F(0), t=F(1, 100))
    edge = replace(never, p=F(1, 100))
    wide = RecordedProbability(p=F(1, 2), t=F(1, 2))
    return pins | {
        "a side below 0 needs no refuting": agrees(never, only(0), 1, 1000),
        "a side above 1 needs no refuting": agrees(replace(never, p=F(1)), only(1), 1, 1000),
        "one success refutes a side at 0": agrees(edge, coin(600), 0, 1),
        "one failure refutes a side at 1": agrees(wide, coin(10), 10, 9),
        "one success disagrees with 0": disagrees(never, coin(10), 0, 1),
    }


def skewed(n, entries=1):
    """One look at n trials between 1 and 5, with mean 2 and variance 3/2 in every entry.

    Then |k| trials have their last entry moved by 1/2, up or down by the sign of k.
    """
    low, middle, high = ((F(x),) * entries for x in (1, 2, 5))
    batch = Counter({low: 3 * n // 8, middle: n // 2, high: n // 8})

    def batches(k):
        last = F(5, 2) if k > 0 else F(3, 2)
        return [moved(batch, abs(k), middle, (*middle[1:], last))]

    return batches


def pins_of_any_mean(plain):
    loose = replace(plain, s=F(1, 10))
    trials = skewed(120_000)
    pins = {}
    for side, sign in (("above", 1), ("below", -1)):

        def one_side_then_the_other(k, sign=sign):
            # The first look refutes one side. By the second, that evidence has been lost again.
            return skewed(24_000)(-sign * 1200) + skewed(24_000)(k)

        pins |= {
            f"agrees {side}": agrees(plain, trials, sign * 4000, 0),
            f"agrees {side}, with slack": agrees(loose, trials, sign * 28_000, 0),
            f"remembers the side {side}": agrees(plain, one_side_then_the_other, 0, sign * 2400),
            f"disagrees {side}": disagrees(plain, trials, 0, sign * 60_000),
            f"disagrees {side}, with slack": disagrees(loose, trials, 0, sign * 60_000),
        }
    return pins


def bounded_mean_pins():
    plain = BoundedMean(means=(F(2),), low=F(1), high=F(5), t=F(1, 50))
    vector, three = replace(plain, means=(F(2),) * 3), skewed(120_000, entries=3)
    pins = pins_of_any_mean(plain) | {
        "a vector agrees with all of beta": agrees(vector, three, 4000, 0),
        "a vector disagrees above, at alpha/2k": disagrees(vector, three, 0, 60_000),
        "a vector disagrees below, at alpha/2k": disagrees(vector, three, 0, -60_000),
        "a point near its bound brings smaller bets": Pin(
            replace(plain, t=F(999, 1000)), skewed(120_000), 0, 60_000, AGREES, DISAGREES
        ),
    }
    for name, bound, away in (("low", plain.low, 1), ("high", plain.high, -1)):
        at_bound = replace(plain, means=(bound,))
        a_gap_away = replace(plain, means=(bound + away * plain.t,))

        def off_the_bound(n, bound=bound, away=away):
            return lambda k: [moved(Counter({(bound,): n}), k, (bound,), (bound + F(away, 100),))]

        pins |= {
            f"a side beyond {name} needs no refuting": agrees(at_bound, only((bound,)), 1, 10_000),
            f"one outcome off {name} disagrees": disagrees(at_bound, off_the_bound(10), 0, 1),
            f"one outcome off {name} refutes a side": agrees(a_gap_away, off_the_bound(2000), 0, 1),
        }
    return pins


def variance_mean_pins():
    terms = {"mean": F(2), "variance": F(2), "unit": F(3, 2), "t": F(1, 50)}
    plain = VarianceMean(**terms)
    too_low = replace(plain, variance=F(1, 2), t=F(1, 500))
    assumption = VarianceAssumption(**terms)

    def outliers(k):
        return [moved(skewed(120_000)(0)[0], k, (F(2),), (F(0),))]

    return pins_of_any_mean(plain) | {
        "disagrees with the observed mean square, when it is above W": disagrees(
            too_low, skewed(120_000), 0, 60_000
        ),
        "the variance is refuted": Pin(assumption, outliers, 0, 60_000, NOT_REFUTED, REFUTED),
        "the variance is refuted, with slack": Pin(
            replace(assumption, s=F(1, 10)), outliers, 0, 60_000, NOT_REFUTED, REFUTED
        ),
    }


def at_look(j, small, batches):
    """The same family, after j - 1 looks at a batch that is too small to settle anything."""
    return lambda k: [small] * (j - 1) + batches(k)


def law_pins():
    plain = Law(listed=(F(1, 2), F(3, 10), F(1, 5), F(0)), t=F(1, 100))
    loose = replace(plain, s=F(1, 50))
    endless = Law(listed=(F(1, 2), F(3, 10)), unlisted=(F(1, 8), F(3, 40)), t=F(1, 100))
    small = Counter({0: 5, 1: 3, 2: 2})
    exact = Counter({0: 50_000, 1: 30_000, 2: 20_000})

    def tilted(k):
        # Two outcomes are too common, so the total variation is more than the largest excess.
        return [moved(moved(exact, 100, 0, 1), k, 0, 2)]

    def impossible(k):
        return [moved(exact, k, 0, 3)]

    def into_the_rest(k):
        # The two unlisted outcomes are off in opposite ways, which one cell for both cannot see.
        return [moved(Counter({0: 50_000, 1: 30_000, 2: 12_600, 3: 7400}), k, 0, 2)]

    pins = {}
    for name, one_look in (("sequential", False), ("one look", True)):
        a, b = replace(plain, one_look=one_look), replace(loose, one_look=one_look)
        pins |= {
            f"{name}, agrees": agrees(a, tilted, 600, 0),
            f"{name}, agrees with slack": agrees(b, tilted, 2800, 0),
            f"{name}, disagrees by the Dirichlet mixture": disagrees(a, tilted, 0, 5000),
            f"{name}, disagrees with slack": disagrees(b, tilted, 0, 5000),
        }
    return pins | {
        "look 2 has 1/6 of alpha": disagrees(loose, at_look(2, small, tilted), 0, 5000),
        "look 7 has 1/56 of alpha": disagrees(loose, at_look(7, small, tilted), 0, 5000),
        "the Dirichlet mixture has all of alpha at look 7": disagrees(
            plain, at_look(7, small, tilted), 0, 5000
        ),
        "beta is whole at look 7": agrees(plain, at_look(7, small, tilted), 600, 0),
        "one impossible outcome disagrees": Pin(plain, impossible, 0, 1, AGREES, DISAGREES),
        "with slack, an impossible outcome is like any other": disagrees(
            loose, impossible, 0, 5000
        ),
        "unlisted outcomes count apart to agree": agrees(endless, into_the_rest, 600, 0),
        "unlisted outcomes count apart in the Dirichlet mixture": disagrees(
            endless, into_the_rest, 0, 5000
        ),
        "unlisted outcomes share a cell, with slack": disagrees(
            replace(endless, s=F(1, 50)), into_the_rest, 0, 5000
        ),
    }


def uniform(cells, each):
    """One look at equally many trials in each cell.

    Then the k largest trials move to the first cell, or the -k smallest move to the last.
    """
    middles = [F(2 * i + 1, 2 * cells) for i in range(cells)]
    batch = Counter(dict.fromkeys(middles, each))

    def batches(k):
        order = middles[::-1] if k > 0 else middles
        whole_cells, more = divmod(abs(k), each)
        shifted = batch.copy()
        for u in order[:whole_cells]:
            del shifted[u]
        shifted[order[whole_cells]] -= more
        shifted[order[-1]] += abs(k)
        return [shifted]

    return batches


def cdf_pins():
    plain = Cdf(t=F(1, 25))
    loose = replace(plain, s=F(1, 50))
    trials, small = uniform(500, each=12), Counter({F(1, 3): 1, F(2, 3): 1})
    pins = {}
    for name, one_look in (("sequential", False), ("one look", True)):
        a, b = replace(plain, one_look=one_look), replace(loose, one_look=one_look)
        pins |= {
            f"{name}, agrees": agrees(a, trials, 128, 0),
            f"{name}, agrees with slack": agrees(b, trials, -256, 0),
            f"{name}, disagrees above": disagrees(a, trials, 0, 512),
            f"{name}, disagrees below": disagrees(a, trials, 0, -512),
            f"{name}, disagrees with slack": disagrees(b, trials, 0, 512),
        }
    return pins | {
        "look 2 has 1/6 of alpha": disagrees(plain, at_look(2, small, trials), 0, 512),
        "look 7 has 1/56 of alpha": disagrees(plain, at_look(7, small, trials), 0, 512),
        "20/t is rounded up": agrees(Cdf(t=F(3, 100)), uniform(667, each=15), 256, 0),
    }


PINS = {
    f"{rule}: {name}": pin
    for rule, pins in {
        "sequential": probability_pins(),
        "recorded": recorded_probability_pins(),
        "bounded mean": bounded_mean_pins(),
        "mean with a variance": variance_mean_pins(),
        "law": law_pins(),
        "CDF": cdf_pins(),
    }.items()
    for name, pin in pins.items()
}
