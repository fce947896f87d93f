"""The rules of docs/statistics.md from "Monitors" on, written out as in `oracles`."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction as F
from itertools import accumulate, product

from tests.stats.oracles import (
    AGREES,
    ALPHA,
    BETA,
    DISAGREES,
    INCONCLUSIVE,
    Oracle,
    Probability,
    VarianceMean,
    average,
    bernstein,
    likelihood,
    mp,
    powers_up_to,
    real,
    total,
)


def log_of(rate):
    return mp.log(real(1 / rate))


@dataclass(frozen=True, kw_only=True)
class Monitor(Oracle):
    """One of m events. An outcome is 1 if it came, 0 if not, and None if that is in doubt."""

    p: F
    m: int
    ends: int = 1

    def refuted_sides(self, seen):
        return [False]

    def disagrees(self, seen, j):
        n, p, s = seen.total(), self.p, self.s * self.ends
        count = min(max(round(n * p), seen[1]), seen[1] + seen[None])
        if p == 0:
            mixture = mp.beta(count + 0.5, n - count + 0.5) / mp.pi
        else:
            priors = [(c * p, c * (1 - p)) for c in (k / min(p, 1 - p) for k in (1, 32, 1024))]
            mixture = average(
                [
                    mp.beta(real(a + count), real(b + n - count)) / mp.beta(real(a), real(b))
                    for a, b in priors
                ]
            )
        likeliest = min(max(F(count, n), p - s), p + s)
        needed = real(2 * self.m / ALPHA)
        return mixture >= needed * likelihood(Counter({1: count, 0: n - count}), likeliest)


@dataclass(frozen=True, kw_only=True)
class Relative(Oracle):
    """Here t is the share r. The outcomes are 0, 1, 2, …"""

    law: tuple[F, ...]

    def refuted_sides(self, seen):
        return [
            side
            for i, p in enumerate(self.law)
            for side in Probability(p=p, t=self.t * p, s=self.s).refuted_sides(
                Counter({1: seen[i], 0: seen.total() - seen[i]})
            )
        ]

    def disagrees(self, seen, j):
        return False


@dataclass(frozen=True, kw_only=True)
class ProbabilityRange(Oracle):
    """With `share`, it has only that share of alpha."""

    low: F
    high: F
    share: F = F(1)

    @property
    def centred(self):
        half = (self.high - self.low) / 2
        return Probability(p=self.low + half, t=self.t, s=self.s + half, alpha=ALPHA * self.share)

    def refuted_sides(self, seen):
        return self.centred.refuted_sides(seen)

    def disagrees(self, seen, j):
        return self.centred.disagrees(seen, j)


@dataclass(frozen=True, kw_only=True)
class Quantile(Oracle):
    """An outcome is -1 below the value, 0 at it, and 1 above it."""

    level: F

    def sides(self, seen):
        shared = {"t": self.t, "s": self.s, "share": F(1, 2)}
        below, up_to, n = seen[-1], seen[-1] + seen[0], seen.total()
        for count, low, high in ((below, F(0), self.level), (up_to, self.level, F(1))):
            yield ProbabilityRange(low=low, high=high, **shared), Counter({1: count, 0: n - count})

    def refuted_sides(self, seen):
        return [side for rule, counts in self.sides(seen) for side in rule.refuted_sides(counts)]

    def disagrees(self, seen, j):
        return any(rule.disagrees(counts, j) for rule, counts in self.sides(seen))


@dataclass(frozen=True, kw_only=True)
class Range(Oracle):
    """A mean with a variance, between two limits. `unit` only sets the largest bet."""

    low: F
    high: F
    variance: F
    unit: F

    def is_refuted(self, seen, distance, level, smaller=0):
        """Whether a mean that is so far from the observed one is."""
        n, mean = seen.total(), self.mean(seen)
        spread = total(seen, lambda x: (x - mean) ** 2) / n
        bets = powers_up_to(
            1 / self.unit, 2, first=self.t / (self.variance + self.t**2) / 2**smaller
        )

        def evidence(bet):
            u = min(bet * distance, 3)
            return n * (u - u**2 / 6 - bet**2 * (spread + 2 * max(self.variance, spread)) / 6)

        return real(max(map(evidence, bets))) >= log_of(level / len(bets))

    def mean(self, seen):
        return F(total(seen, lambda x: x), seen.total())

    def refuted_sides(self, seen):
        distances = self.mean(seen) - self.low, self.high - self.mean(seen)
        return [self.is_refuted(seen, distance + self.g, BETA) for distance in distances]

    def disagrees(self, seen, j):
        outside = max(self.low - self.mean(seen), self.mean(seen) - self.high)
        return self.is_refuted(seen, outside - self.s, ALPHA / 2, smaller=40)


@dataclass(frozen=True, kw_only=True)
class Ratio(Oracle):
    """Outcomes are (a, b), with a pair of bounds for each; or else a - mb has the variance w."""

    r: F
    bounds: tuple | None = None
    w: F | None = None

    def evidence(self, seen, sign, shift):
        def z(pair):
            return sign * (pair[0] - (self.r + sign * shift) * pair[1])

        if self.bounds:
            return bernstein(seen, z, 0, min(map(z, product(*self.bounds))), F(1, 2**21))
        n, first, second = seen.total(), total(seen, z), total(seen, lambda x: z(x) ** 2)
        spread = real(second + 2 * n * max(self.w, second / n - (first / n) ** 2))
        bets = [real(F(9, 10) / 2**j) / mp.sqrt(real(self.w)) for j in range(24)]
        return average([mp.exp(bet * real(first) - bet**2 * spread / 6) for bet in bets])

    def refuted_sides(self, seen):
        return [self.evidence(seen, sign, -self.g) >= real(1 / BETA) for sign in (1, -1)]

    def disagrees(self, seen, j):
        return max(self.evidence(seen, sign, self.s) for sign in (1, -1)) >= real(2 / ALPHA)


@dataclass(frozen=True, kw_only=True)
class Variance(Oracle):
    """With an assumed kurtosis, at one look."""

    v: F
    kurtosis: F

    def verdicts(self, batches):
        (seen,) = batches
        n, pairs = seen.total(), Counter()
        for x, y in product(seen, repeat=2):
            share = F(seen[x] * (seen[y] - (x == y)), n * (n - 1))
            pairs[(F(x - y) ** 2 / 2,)] += n // 2 * share
        unit = self.v + self.g
        variance = unit**2 * (self.kurtosis + 1) / 2
        rule = VarianceMean(mean=self.v, variance=variance, unit=unit, t=self.t, s=self.s)
        return rule.verdicts([pairs])


@dataclass(frozen=True, kw_only=True)
class TwoSamples(Oracle):
    """An outcome is (simulator, cell). With `spans` the cells are in order, and those are spans."""

    cells: int
    spans: tuple[int, ...] | None = None

    def verdicts(self, batches):
        cells, verdicts = range(self.cells), []
        weighted, gain, weights, spread = [[F(0)] * self.cells for _ in "ab"], 0, 0, 0
        for batch in batches:
            sizes = [sum(batch[side, cell] for cell in cells) for side in (0, 1)]
            weight = 1 / (F(1, sizes[0]) + F(1, sizes[1]))
            shares = [[F(batch[side, cell], sizes[side]) for cell in cells] for side in (0, 1)]
            signs = self.event([a - b for a, b in zip(*weighted, strict=True)])
            gain += weight * sum(x * (a - b) for x, a, b in zip(signs, *shares, strict=True))
            pooled = list(map(sum, zip(*weighted, strict=True)))
            parts = [[c for c in cells if bool(signs[c]) is inside] for inside in (True, False)]
            rare = [part for part in parts if 8 * sum(pooled[c] for c in part) < sum(pooled)]
            is_rare = rare and not self.s
            spread += sum(batch[pair] for pair in product((0, 1), rare[0])) if is_rare else weight
            weights += weight
            for side, cell in product((0, 1), cells):
                weighted[side][cell] += weight * shares[side][cell]
            tables = [[x / weights for x in side] for side in weighted]
            verdicts.append(self.verdict(tables, gain, weights, spread))
        return verdicts

    def event(self, gaps):
        """The sign with which each cell counts."""
        if self.spans is None:
            return [gap > 0 for gap in gaps]
        totals = list(accumulate(gaps))
        worst = max(totals, key=abs)
        return [(i <= totals.index(worst)) * ((worst > 0) - (worst < 0)) for i in range(self.cells)]

    def verdict(self, tables, gain, n, spread):
        bets = [F(4, 2**j) for j in range(40) if F(4, 2**j) >= self.t]
        terms = [mp.exp(real(bet * (gain - n * self.s) - spread * bet**2 / 8)) for bet in bets]
        if average(terms) >= real(1 / ALPHA):
            return DISAGREES
        gaps = [a - b for a, b in zip(*tables, strict=True)]
        distance = sum(gap for gap in gaps if gap > 0)
        if self.spans is not None:
            hidden = max(table[cell] for table in tables for cell in self.spans)
            distance = max(map(abs, accumulate(gaps))) + hidden
        bet = 3 * self.t
        is_close = real(n * (bet * (self.g - distance) - bet**2 / 8)) >= log_of(BETA)
        return AGREES if is_close else INCONCLUSIVE
