"""Pins for the rules in `claim_oracles`, and for the claims that put rules together."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction as F
from itertools import product

import numpy as np

from exactprob import claims
from exactprob.claims.planning import plan_for
from exactprob.claims.selection import make_claim
from exactprob.claims.terms import Terms
from exactprob.stats.moments import Moments
from exactprob.stats.monitors import Monitors, RelativeGaps
from exactprob.stats.quantiles import QuantileRule, Ranks
from exactprob.stats.ranges import RangeRule
from exactprob.stats.ratios import RatioRule
from exactprob.stats.relations.two_samples import Tables, TwoSampleRule
from exactprob.stats.rule import Promise, verdict_of
from tests.stats.claim_oracles import (
    Monitor,
    ProbabilityRange,
    Quantile,
    Range,
    Ratio,
    Relative,
    TwoSamples,
    Variance,
)
from tests.stats.oracles import ALPHA, BETA, BoundedMean, Cdf, Law
from tests.stats.pins import agrees, coin, disagrees, moved, skewed, uniform


class Counting:
    """Makes a rule of a function from all the trials so far to (disagrees, agrees)."""

    def __init__(self, findings):
        self._findings, self._seen = findings, Counter()

    def add(self, batch):
        self._seen += batch

    def look(self):
        return verdict_of(*self._findings(self._seen))


def rule_for(oracle):
    promise = Promise(tol=oracle.t, slack=oracle.s, alpha=float(ALPHA), beta=float(BETA))
    match oracle:
        case Monitor():
            monitors = Monitors(np.full(oracle.m, float(oracle.p)), promise, oracle.ends)

            def findings(seen):
                ends = (np.full(oracle.m, count) for count in (seen[1], seen[1] + seen[None]))
                return monitors.look(seen.total(), *ends) is not None, False

            return Counting(findings), Counter
        case Relative():
            gaps = RelativeGaps(np.array(oracle.law, dtype=float), float(oracle.t), promise)

            def findings(seen):
                counts = np.array([seen[i] for i in range(len(oracle.law))])
                return False, gaps.look(seen.total(), counts)

            return Counting(findings), Counter
        case Quantile():
            rule = QuantileRule(oracle.level, promise, False)
            return rule, lambda seen: Ranks(seen.total(), seen[-1], seen[-1] + seen[0])
        case Range():
            limits = float(oracle.low / oracle.unit), float(oracle.high / oracle.unit)
            rule = RangeRule(limits, F(0), oracle.variance, oracle.unit, promise)
            return rule, lambda seen: moments(seen, lambda x: [x / oracle.unit])
        case Ratio():

            def centred(pair):
                return pair[0] - oracle.r * pair[1], pair[1]

            corners = [centred(pair) for pair in product(*oracle.bounds or [()])]
            corners = np.array(corners, dtype=float).T if corners else None
            rule = RatioRule(oracle.r, promise, corners, oracle.w and float(oracle.w))
            return rule, lambda seen: moments(seen, centred)
        case TwoSamples():
            cells = range(oracle.cells)
            rule = TwoSampleRule(promise, False, oracle.spans and np.isin(cells, oracle.spans))
            return rule, lambda seen: Tables(*([seen[i, cell] for cell in cells] for i in (0, 1)))


def moments(seen, row):
    return Moments.of(np.array(list(map(row, seen)), dtype=float), np.array([*seen.values()]), 2)


def stated(exact, pin, outcome=lambda x: x):
    """The same pin, asked of the first claim in what a user would write."""

    def claim_for(oracle):
        terms = Terms(tol=oracle.t, slack=oracle.s, alpha=ALPHA, beta=BETA)
        part = plan_for(exact, terms, {}).parts[0]
        claim = make_claim(part.expected, part.terms)
        return claim, lambda seen: claim.tally(
            list(map(outcome, +seen)), None, np.array([*(+seen).values()])
        )

    return replace(pin, rule_for=claim_for)


def monitor_pins():
    plain = Monitor(p=F(1, 1000), m=61, t=F(1, 100))
    loose, trials = replace(plain, s=F(1, 5000)), coin(1_000_000)
    common, never = replace(plain, p=F(3, 4)), replace(loose, p=F(0))

    def with_doubt(k):
        return [Counter({1: k, None: 50, 0: 1_000_000 - k - 50})]

    return {
        "too often": disagrees(plain, trials, 1000, 2000),
        "too seldom": disagrees(plain, trials, 1000, 0),
        "too often, with slack": disagrees(loose, trials, 1000, 2000),
        "too seldom, with slack": disagrees(loose, trials, 1000, 0),
        "a common event": disagrees(common, trials, 750_000, 760_000),
        "never seen": disagrees(plain, lambda k: [Counter({0: k})], 1, 100_000),
        "one impossible outcome": disagrees(replace(plain, p=F(0)), coin(100), 0, 1),
        "an impossible outcome, with slack": disagrees(never, trials, 0, 1000),
        "two ends have the slack twice": disagrees(replace(never, ends=2), trials, 0, 1000),
        "too often, with some in doubt": disagrees(plain, with_doubt, 1000, 2000),
        "too seldom, with some in doubt": disagrees(plain, with_doubt, 1000, 0),
    }


def relative_pins():
    plain = Relative(law=(F(9, 10), F(99, 1000), F(1, 1000)), t=F(2, 5))

    def rare(k, thousands=1000):
        return [Counter({0: 901 * thousands - k, 1: 99 * thousands, 2: k})]

    return {
        "agrees above": agrees(plain, rare, 1400, 1000),
        "agrees below": agrees(plain, rare, 600, 1000),
        "agrees with slack": agrees(replace(plain, s=F(1, 10_000)), rare, 1500, 1000),
        "remembers a side": agrees(plain, lambda k: rare(10, 30) + rare(k, 30), 0, 200),
    }


def quantile_pins():
    plain = Quantile(level=F(3, 10), t=F(1, 1000))
    loose = replace(plain, s=F(1, 500))

    def below(k):
        return [Counter({-1: k, 0: 1000, 1: 3_999_000 - k})]

    return {
        f"{name} {side}{slack}": pin(oracle, below, *ends)
        for slack, oracle in (("", plain), (", with slack", loose))
        for side, far in (("above", 1_220_000), ("below", 1_180_000))
        for name, pin, ends in (
            ("agrees", agrees, (far, 1_200_000)),
            ("disagrees", disagrees, (1_200_000, far)),
        )
    }


def shifted(n):
    """As `skewed`, with plain numbers for outcomes."""
    return lambda k: [Counter({x: count for (x,), count in skewed(n)(k)[0].items()})]


def range_pins():
    plain = Range(low=F(39, 20), high=F(41, 20), variance=F(2), unit=F(3, 2), t=F(1, 50))
    loose, trials = replace(plain, s=F(1, 20)), shifted(120_000)
    pins = {
        "the observed variance counts when it is above V": disagrees(
            replace(plain, variance=F(1, 2), t=F(1, 500)), trials, 0, 60_000
        ),
        "remembers an end": agrees(
            replace(plain, low=F(2), high=F(2)),
            lambda k: shifted(24_000)(-2400) + shifted(24_000)(k),
            0,
            6000,
        ),
    }
    for side, sign in (("above", 1), ("below", -1)):
        pins |= {
            f"agrees {side}": agrees(plain, trials, sign * 16_000, 0),
            f"agrees {side}, with slack": agrees(loose, trials, sign * 28_000, 0),
            f"disagrees {side}": disagrees(plain, trials, 0, sign * 60_000),
            f"disagrees {side}, with slack": disagrees(loose, trials, 0, sign * 60_000),
        }
    return pins


def cycles(n):
    """One look at n cycles with the ratio 1. Then |k| of them gain or lose 1/16 in a."""
    batch = Counter({(F(0), F(1)): n // 4, (F(2), F(2)): n // 2, (F(4), F(3)): n // 4})
    return lambda k: [moved(batch, abs(k), (2, 2), (2 + F(1 if k > 0 else -1, 16), F(2)))]


def ratio_pins():
    bounded = Ratio(r=F(1), bounds=((F(0), F(5)), (F(1), F(3))), t=F(1, 250))
    assumed, trials = Ratio(r=F(1), w=F(1), t=F(1, 250)), cycles(400_000)
    pins = {
        "the observed variance counts when it is above W": disagrees(
            replace(assumed, w=F(1, 4), t=F(1, 2500)), trials, 0, 200_000
        ),
        "remembers a side": agrees(
            assumed, lambda k: cycles(100_000)(-24_000) + cycles(100_000)(k), 0, 45_000
        ),
    }
    for (name, plain), (side, sign) in product(
        {"bounded": bounded, "variance": assumed}.items(), (("above", 1), ("below", -1))
    ):
        loose = replace(plain, s=F(1, 500))
        pins |= {
            f"{name}, agrees {side}": agrees(plain, trials, sign * 40_000, 0),
            f"{name}, disagrees {side}": disagrees(plain, trials, 0, sign * 200_000),
            f"{name}, disagrees {side}, with slack": disagrees(loose, trials, 0, sign * 200_000),
        }
    return pins


def two_sample_pins():
    laws = TwoSamples(cells=4, t=F(1, 100))
    cdfs = replace(laws, spans=(1, 3))
    counts = [(100_000, 200, 99_600, 200), (150_000, 300, 149_400, 300)]
    even = Counter({(i, cell): n for i in (0, 1) for cell, n in enumerate(counts[i])})
    opening = Counter({(0, 0): 3, (0, 2): 1, (1, 0): 1, (1, 2): 3})

    def tilted(k):
        return [opening, moved(moved(even, 150, (0, 2), (0, 3)), k, (0, 2), (0, 0))]

    def suddenly(k):
        # The first look could not foresee which way the gap lies, so only the second bets well.
        return [moved(even, 600, (0, 0), (0, 2)), *tilted(1500)[1:], *tilted(k)[1:]]

    return {
        f"{name}, {what}": pin
        for name, plain in (("laws", laws), ("CDFs", cdfs))
        for what, pin in {
            "agrees": agrees(plain, tilted, 1700, 0),
            "agrees with slack": agrees(replace(plain, s=F(1, 50)), tilted, 5700, 0),
            "disagrees": disagrees(plain, tilted, 0, 20_000),
            "disagrees with slack": disagrees(replace(plain, s=F(1, 50)), tilted, 0, 20_000),
            "bets on what it has seen": disagrees(replace(plain, t=F(1, 999)), suddenly, 0, 20_000),
        }.items()
    }


def stated_pins():
    many, t = coin(4_000_000), F(1, 1000)
    at_most = ProbabilityRange(low=F(0), high=F(3, 10), t=t)
    between = ProbabilityRange(low=F(1, 5), high=F(3, 10), t=t, s=t)
    mean = BoundedMean(means=(F(3, 2),), low=F(1), high=F(5), t=F(1, 50), s=F(1, 2))
    spread = Variance(v=F(3, 2), kurtosis=F(5), t=F(1, 10))
    halved = {"t": F(1, 100), "alpha": ALPHA / 2}
    twenty = dict.fromkeys(range(20), "1/20")

    def wider(k):
        return [moved(shifted(120_000)(0)[0], abs(k), *((2, 0) if k > 0 else (5, 2)))]

    def ten_up_ten_down(k):
        # No single outcome is far enough off for a monitor.
        return [Counter({i: 10_000 + (k if i % 2 else -k) for i in range(20)})]

    def bulge(k):
        # Nor is any tail: the gap is at 3/8.
        (seen,) = uniform(500, each=12)(0)
        step, rest = divmod(k, 60)
        for i, (to, source) in enumerate(zip(list(seen)[127:187], list(seen)[188:], strict=False)):
            seen = moved(seen, step + (i < rest), source, to)
        return [seen]

    return {
        "at most agrees": stated(claims.at_most(0.3), agrees(at_most, many, 1_202_000, 0)),
        "at most disagrees": stated(claims.at_most(0.3), disagrees(at_most, many, 0, 1_210_000)),
        "at least disagrees": stated(
            claims.at_least(0.3),
            disagrees(replace(at_most, low=F(3, 10), high=F(1)), many, 2_000_000, 0),
        ),
        "between agrees": stated(claims.between(0.2, 0.3), agrees(between, many, 793_000, 10**6)),
        "between disagrees": stated(claims.between(0.2, 0.3), disagrees(between, many, 10**6, 0)),
        "three claims share alpha": stated(
            claims.all_of(*[claims.at_most(0.3)] * 3),
            disagrees(replace(at_most, share=F(1, 3)), many, 0, 1_210_000),
        ),
        "three claims keep all of beta": stated(
            claims.all_of(*[claims.at_most(0.3)] * 3), agrees(at_most, many, 1_202_000, 0)
        ),
        "a bound on a mean": stated(
            claims.at_most(2, bounds=(1, 5), slack=0),
            disagrees(mean, skewed(120_000), 0, 60_000),
            lambda x: x[0],
        ),
        "a ratio's variance has a quarter more": stated(
            claims.ratio(1, variance="4/5"),
            disagrees(Ratio(r=F(1), w=F(1), t=F(1, 250)), cycles(400_000), 0, 200_000),
        ),
        **{
            f"a variance {name} {side}": stated(
                claims.variance(1.5, kurtosis=5), pin(spread, wider, *ends)
            )
            for side, sign in (("above", 1), ("below", -1))
            for name, pin, ends in (
                ("agrees", agrees, (sign * 2000 if sign > 0 else -900, 0)),
                ("disagrees", disagrees, (0, sign * 10_000)),
            )
        },
        "a law's rule has half of alpha": stated(
            twenty, disagrees(Law(listed=(F(1, 20),) * 20, **halved), ten_up_ten_down, 0, 1000)
        ),
        "a CDF's rule has half of alpha": stated(
            claims.cdf(lambda x: x.clip(0, 1)),
            disagrees(Cdf(**halved | {"t": F(1, 25)}), bulge, 0, 700),
        ),
        "a law's monitors count the impossible too": stated(
            {1: "1/1000", 0: "999/1000"},
            disagrees(Monitor(p=F(1, 1000), m=3, t=t, s=F(1, 10**12)), coin(100_000), 100, 0),
        ),
    }


PINS = {
    f"{rule}: {name}": replace(pin, rule_for=pin.rule_for or rule_for)
    for rule, pins in {
        "monitor": monitor_pins(),
        "relative": relative_pins(),
        "quantile": quantile_pins(),
        "range": range_pins(),
        "ratio": ratio_pins(),
        "two samples": two_sample_pins(),
        "stated": stated_pins(),
    }.items()
    for name, pin in pins.items()
}
