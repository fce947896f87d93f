"""The rules of docs/statistics.md, in exact or 30-digit arithmetic. No code is shared with them.

The letters are that page's: t is the tolerance, s the slack and g = s + t. Trials are a Counter of
outcomes.
"""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction as F
from itertools import accumulate

import mpmath

mp = mpmath.mp.clone()
mp.dps = 30

# They differ, so that a rule which takes one for the other is caught.
ALPHA = F(1, 10**6)
BETA = F(1, 10**3)

AGREES, DISAGREES, INCONCLUSIVE = "agrees", "disagrees", "inconclusive"
REFUTED, NOT_REFUTED = "variance refuted", "variance not refuted"


def real(x):
    return mp.mpf(x.numerator) / x.denominator


def total(seen, function):
    return sum(count * function(outcome) for outcome, count in seen.items())


def average(values):
    return mp.fsum(values) / len(values)


def powers_up_to(limit, base, first=F(1)):
    """first, first × base, … as far as the first that reaches the limit."""
    powers = [first]
    while powers[-1] < limit:
        powers.append(powers[-1] * base)
    return powers


@dataclass(frozen=True, kw_only=True)
class Oracle:
    """A subclass says whether the trials disagree, and which sides of the gap they refute."""

    t: F
    s: F = F(0)
    alpha: F = ALPHA

    @property
    def g(self):
        return self.s + self.t

    def verdicts(self, batches):
        """The verdict after each batch. A side that was refuted at some look stays refuted."""
        seen, history, verdicts = Counter(), [], []
        for j, batch in enumerate(batches, start=1):
            seen += batch
            history.append(self.refuted_sides(seen))
            if self.disagrees(seen, j):
                verdicts.append(DISAGREES)
            elif all(any(side) for side in zip(*history, strict=True)):
                verdicts.append(AGREES)
            else:
                verdicts.append(INCONCLUSIVE)
        return verdicts


def likelihood(seen, q):
    return real(q) ** seen[1] * real(1 - q) ** seen[0]


@dataclass(frozen=True, kw_only=True)
class Probability(Oracle):
    p: F

    def refuted_sides(self, seen):
        def refuted(near, far):
            if not 0 <= far <= 1:
                return True
            return likelihood(seen, near) * real(BETA) >= likelihood(seen, far)

        return [refuted(self.p + sign * self.s, self.p + sign * self.g) for sign in (1, -1)]

    def disagrees(self, seen, j):
        half = mp.mpf(1) / 2
        jeffreys = mp.beta(seen[1] + half, seen[0] + half) / mp.pi
        mixture = real(F(1, 10)) * jeffreys
        for q in (self.p + self.g, self.p - self.g):
            mixture += real(F(45, 100)) * (likelihood(seen, q) if 0 < q < 1 else jeffreys)
        # Of all q within s of p, the one nearest to the observed share has the largest likelihood.
        likeliest = min(max(F(seen[1], seen.total()), self.p - self.s), self.p + self.s)
        return mixture * real(self.alpha) >= likelihood(seen, likeliest)


def at_most(count, n, q):
    """The chance of `count` or fewer successes in n trials."""
    yes, no = q.numerator, q.denominator - q.numerator
    if no == 0:
        return F(count == n)
    term = ways = no**n
    for i in range(count):
        term = term * (n - i) * yes // ((i + 1) * no)
        ways += term
    return F(ways, q.denominator**n)


@dataclass(frozen=True, kw_only=True)
class RecordedProbability(Oracle):
    p: F

    def refuted_sides(self, seen):
        n, above, below = seen.total(), self.p + self.g, self.p - self.g
        return [
            above > 1 or at_most(seen[1], n, above) <= BETA,
            below < 0 or at_most(seen[0], n, 1 - below) <= BETA,
        ]

    def disagrees(self, seen, j):
        n, above, below = seen.total(), self.p + self.s, self.p - self.s
        too_many = above <= 1 and at_most(seen[0], n, 1 - above) < ALPHA / 2
        too_few = below >= 0 and at_most(seen[1], n, below) < ALPHA / 2
        return too_many or too_few


def bernstein(seen, value, m, bound, smallest):
    """The evidence that the mean of value(outcome) lies further from the bound than m does."""
    if m == bound:
        return mp.inf if any(value(x) != bound for x in seen) else 0
    first = real(total(seen, lambda x: (value(x) - m) / (m - bound)))
    second = real(total(seen, lambda x: ((value(x) - m) / (m - bound)) ** 2))
    # J runs from 0 until 2⁻ʲ is at most a quarter of `smallest`.
    bets = [real(F(9, 10) / power) for power in powers_up_to(4 / smallest, 2)]
    return average([mp.exp(bet * first + (bet + mp.log(1 - bet)) * second) for bet in bets])


@dataclass(frozen=True, kw_only=True)
class BoundedMean(Oracle):
    """Each outcome is a tuple, with one entry for each mean."""

    means: tuple[F, ...]
    low: F
    high: F

    def sides(self):
        """Each entry with each bound, and the direction that leads away from that bound."""
        for i in range(len(self.means)):
            yield i, self.low, 1
            yield i, self.high, -1

    def evidence(self, seen, shift):
        """For each side, against the point that is `shift` further from the bound than the mean."""
        # The bets go down to the tolerance, or to the least room between a tested
        # point and its bound, as a share of the range.
        rooms = [
            away * (self.means[i] - bound) + tested
            for i, bound, away in self.sides()
            for tested in (self.s, -self.g)
        ]
        smallest = min(x for x in [self.t, *rooms] if x > 0) / (self.high - self.low)
        for i, bound, away in self.sides():
            m = self.means[i] + away * shift
            if away * (m - bound) < 0:
                yield mp.inf
            else:
                yield bernstein(seen, lambda x, i=i: x[i], m, bound, smallest)

    def refuted_sides(self, seen):
        return [evidence >= real(1 / BETA) for evidence in self.evidence(seen, -self.g)]

    def disagrees(self, seen, j):
        return max(self.evidence(seen, self.s)) >= real(2 * len(self.means) / ALPHA)


@dataclass(frozen=True, kw_only=True)
class VarianceMean(Oracle):
    """Each outcome is a tuple of one entry. `unit` only sets the largest bet."""

    mean: F
    variance: F
    unit: F

    def refuted_sides(self, seen):
        n, w = seen.total(), self.variance + self.g**2
        first = total(seen, lambda x: x[0] - self.mean)
        second = total(seen, lambda x: (x[0] - self.mean) ** 2)
        bet = self.t / w
        return [
            real(bet * (n * self.g - sign * first) - bet**2 * (second + 2 * n * w) / 6)
            >= mp.log(real(1 / BETA))
            for sign in (1, -1)
        ]

    def disagrees(self, seen, j):
        # The bets double from 2⁻⁴² of the bet that leads to agreement,
        # until they reach both twice that bet and 2 / unit.
        to_agree = self.t / (self.variance + self.g**2)
        bets = powers_up_to(max(2 * to_agree, 2 / self.unit), 2, first=to_agree / 2**42)

        def evidence(sign):
            n = seen.total()
            first = total(seen, lambda x: sign * (x[0] - self.mean) - self.s)
            second = total(seen, lambda x: (sign * (x[0] - self.mean) - self.s) ** 2)
            w = max(self.variance + 4 * self.s**2, second / n)
            return average(
                [mp.exp(real(bet * first - bet**2 * (second + 2 * n * w) / 6)) for bet in bets]
            )

        return max(evidence(1), evidence(-1)) >= real(2 / ALPHA)


class VarianceAssumption(VarianceMean):
    """Whether the trials refute E[y²] ≤ V + g² at level alpha."""

    def verdicts(self, batches):
        return [REFUTED if self.refutes(seen) else NOT_REFUTED for seen in accumulate(batches)]

    def refutes(self, seen):
        # The test is the bet for a bounded mean on y², whose lower bound is 0.
        w = self.variance + self.g**2
        evidence = bernstein(seen, lambda x: (x[0] - self.mean) ** 2, w, 0, F(1, 2**80))
        return evidence >= real(1 / ALPHA)


@dataclass(frozen=True, kw_only=True)
class Distance(Oracle):
    one_look: bool = False

    def hoeffding(self, n, distance):
        # The best λ maximises λ(g - D) - λ²/8.
        bet = max(4 * (self.g - distance), F(0)) if self.one_look else 3 * self.t
        return real(n * (bet * (self.g - distance) - bet**2 / 8)) >= mp.log(real(1 / BETA))

    def share_of_alpha(self, j):
        return real(self.alpha if self.one_look else self.alpha / (j * (j + 1)))


@dataclass(frozen=True, kw_only=True)
class Law(Distance):
    """Outcomes are 0, 1, 2, …: first those listed in advance, and then the unlisted."""

    listed: tuple[F, ...]
    unlisted: tuple[F, ...] = ()

    @property
    def p(self):
        return self.listed + self.unlisted

    def refuted_sides(self, seen):
        n = seen.total()
        return [self.hoeffding(n, sum(max(0, F(seen[i], n) - self.p[i]) for i in seen))]

    def disagrees(self, seen, j):
        return self.mcdiarmid(seen, j) if self.s else self.dirichlet(seen)

    def mcdiarmid(self, seen, j):
        n, k = seen.total(), len(self.listed)
        gaps = [F(seen[i], n) - self.listed[i] for i in range(k)]
        gaps.append(-sum(gaps))  # the one cell for the rest
        distance = real(sum(max(0, gap) for gap in gaps))
        deviation = mp.sqrt(mp.log(1 / self.share_of_alpha(j)) / (2 * n))
        return distance - mp.sqrt(real(F(k, n))) / 2 - deviation > real(self.s)

    def dirichlet(self, seen):
        # The concentrations go up to 4(S + 1)²/t², with S = Σ√(p(1 - p)).
        roots = sum(math.sqrt(p * (1 - p)) for p in self.listed)
        mixture = average(
            [
                mp.fprod(mp.rf(real(c * self.p[i]), seen[i]) for i in seen)
                / mp.rf(real(c), seen.total())
                for c in powers_up_to(4 * (roots + 1) ** 2 / self.t**2, 8)
            ]
        )
        # An impossible outcome makes the right side 0.
        return mixture * real(self.alpha) >= mp.fprod(real(self.p[i]) ** seen[i] for i in seen)


class Cdf(Distance):
    """Each outcome is a value of F(x), and lies on no cell's edge."""

    @property
    def cells(self):
        # K = 20/t is rounded up.
        return math.ceil(20 / self.t)

    def largest_gap(self, seen):
        n, cells = seen.total(), self.cells
        counts = [0] * cells
        for u, count in seen.items():
            counts[u.numerator * cells // u.denominator] += count
        below = enumerate(accumulate(counts), start=1)
        return F(max(abs(count * cells - edge * n) for edge, count in below), n * cells)

    def refuted_sides(self, seen):
        return [self.hoeffding(seen.total(), self.largest_gap(seen) + F(1, self.cells))]

    def disagrees(self, seen, j):
        deviation = mp.sqrt(mp.log(2 / self.share_of_alpha(j)) / (2 * seen.total()))
        return real(self.largest_gap(seen) - self.s) > deviation
