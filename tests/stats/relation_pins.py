"""Oracles and pins for one simulator against another's multiple, and for independence."""

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction as F
from itertools import product
from math import comb, prod

from scipy.special import ndtri

from exactprob.stats.relations.contingency import IndependenceRule
from exactprob.stats.relations.excess import ExcessRule, Spread
from exactprob.stats.rule import Promise
from tests.stats.oracles import (
    AGREES,
    ALPHA,
    BETA,
    DISAGREES,
    INCONCLUSIVE,
    Oracle,
    average,
    bernstein,
    mp,
    real,
    total,
)
from tests.stats.pins import agrees, disagrees, moved


def side_of(batch, side):
    return Counter({x: count for (whose, x), count in batch.items() if whose == side})


@dataclass(frozen=True, kw_only=True)
class Excess(Oracle):
    """An outcome is (simulator, value)."""

    sign: int
    times: F
    bounds: tuple | None = None
    variance: F | None = None

    def z(self, x, y):
        return self.sign * (x - self.times * y)

    def verdicts(self, batches):
        paired = []
        for batch in batches:
            ours, theirs, pairs = side_of(batch, 0), side_of(batch, 1), Counter()
            for x, y in product(ours, theirs):
                pairs[self.z(x, y)] += F(ours[x] * theirs[y], max(ours.total(), theirs.total()))
            paired.append(pairs)
        return super().verdicts(paired)

    def evidence(self, seen, side, m):
        if self.bounds:
            ends = [side * self.z(x, y) for x, y in product(self.bounds, repeat=2)]
            low = min(ends) - (max(ends) - min(ends)) / 2**16
            return bernstein(seen, lambda z: side * z, m, low, F(1, 2**21))
        n, w = seen.total(), (1 + self.times**2) * self.variance
        mean = total(seen, lambda z: side * z) / n
        v = total(seen, lambda z: (side * z - mean) ** 2) / n
        bets = [real(F(9, 10) / 2**j) / max(mp.sqrt(real(w)), real(self.g)) for j in range(24)]
        terms = ((min(b * real(mean - m), 3), b**2 * real(v + 2 * max(w, v))) for b in bets)
        return average([mp.exp(real(n) * (u - u**2 / 6 - cost / 6)) for u, cost in terms])

    def refuted_sides(self, seen):
        return [self.evidence(seen, -1, -self.g) >= real(1 / BETA)]

    def disagrees(self, seen, j):
        return self.evidence(seen, 1, self.s) >= real(1 / ALPHA)


def margins_of(seen):
    margins = [Counter() for _ in next(iter(seen))]
    for cell, count in seen.items():
        for margin, value in zip(margins, cell, strict=True):
            margin[value] += count
    return margins


def chance(a, b, c, d):
    """Of a table of two by two, given its margins."""
    return mp.binomial(a + b, a) * mp.binomial(c + d, c) / mp.binomial(a + b + c + d, a + c)


def scores_of(seen):
    margins = margins_of(seen)
    orders = [sorted(margin, key=lambda x, m=margin: (m[x], repr(x))) for margin in margins]
    for field in range(1, len(margins)):
        rows, columns, table = list(product(*orders[:field])), orders[field], Counter()
        for cell, count in seen.items():
            table[rows.index(cell[:field]), columns.index(cell[field])] += count
        for i, j in product(range(len(rows) - 1), range(len(columns) - 1)):
            parts = Counter()
            for (row, column), count in table.items():
                parts[row > i, column > j] += count * (row >= i and column >= j)
            a, b, c, d = (parts[key] for key in product((False, True), repeat=2))
            p = chance(a, b, c, d)
            outwards = min(chance(a + step, b - step, c - step, d + step) for step in (1, -1))
            yield -mp.mpf(ndtri(float(min(p / (1 - outwards / p), 0.5))))


@dataclass(frozen=True, kw_only=True)
class Table(Oracle):
    """An outcome is a tuple of fields."""

    def verdicts(self, batches):
        seen, found, has_agreed = Counter(), [], False
        for j, batch in enumerate(batches, start=1):
            seen += batch
            has_agreed |= self.upper(seen, mp.log(real(2 * j * (j + 1) / BETA))) <= real(self.g)
            found.append(
                DISAGREES if self.disagrees(seen, j) else AGREES if has_agreed else INCONCLUSIVE
            )
        return found

    def distance(self, seen):
        n, margins = seen.total(), margins_of(seen)
        due = {x: prod(F(m[v], n) for m, v in zip(margins, x, strict=True)) for x in seen}
        return real(sum(max(F(count, n) - due[x], F(0)) for x, count in seen.items()))

    def upper(self, seen, level):
        n, k = seen.total(), len(next(iter(seen)))
        unlike = (pair for pair in product(seen, repeat=2) if sum(map(int.__ne__, *pair)) > 1)
        share, slope = (
            real(F(sum(seen[a] * seen[b] for a, b in unlike), n * (n - 1))),
            2 * level / (n // 2),
        )
        u = share + slope / 2 + mp.sqrt(share * slope + slope**2 / 4)
        v, x = min(1, comb(k, 2) * u), level / (n // k)
        error = min(mp.sqrt(2 * v * x) + 2 * x / 3, mp.sqrt(2 * x))
        return self.distance(seen) + real(F(comb(k, 2), n)) + error

    def disagrees(self, seen, j):
        n, margins, alpha = seen.total(), margins_of(seen), real(ALPHA / (j * (j + 1)))
        if self.s:
            r = sum(mp.sqrt(count) for table in (seen, *margins) for count in table.values()) / n
            margin = (len(margins) + 1) * mp.sqrt(-2 * mp.log(alpha) / n)
            return self.distance(seen) - r - margin > real(self.s)
        scores = list(scores_of(seen))
        largest = 2 * len(scores) * mp.ncdf(-max(scores))
        if len(scores) == 1:
            return largest <= alpha
        tail = mp.gammainc(
            len(scores) / 2, min(sum(z**2 for z in scores) / 2, 1e4), regularized=True
        )
        return tail <= 0.9 * alpha or largest <= 0.1 * alpha


def rule_for(oracle):
    promise = Promise(tol=oracle.t, slack=oracle.s, alpha=float(ALPHA), beta=float(BETA))
    if isinstance(oracle, Table):
        return _ByTheFirstBatch(promise), dict

    def spread(seen):
        n = seen.total()
        mean = F(total(seen, lambda x: x), n)
        origin = oracle.bounds[0] if oracle.bounds else 0
        return Spread(n, float(mean - origin), float(total(seen, lambda x: (x - mean) ** 2) / n))

    rule = ExcessRule(promise, oracle.sign, oracle.times, oracle.bounds, oracle.variance)
    return rule, lambda batch: (spread(side_of(batch, 0)), spread(side_of(batch, 1)))


class _ByTheFirstBatch:
    def __init__(self, promise):
        self._promise, self._rule = promise, None

    def add(self, batch):
        self._rule = self._rule or IndependenceRule(len(next(iter(batch))), self._promise, False)
        self._rule.add(batch)

    def look(self):
        return self._rule.look()


def excess_pins():
    # The first has the mean 3, which is 3/2 times the other's.
    even = Counter(
        {(0, 2): 50_000, (0, 3): 100_000, (0, 4): 50_000, (1, 1): 200_000, (1, 4): 100_000}
    )
    pins = {}
    for (name, known), sign in product(
        {"bounds": {"bounds": (F(1), F(5))}, "variance": {"variance": F(2)}}.items(), (1, -1)
    ):
        plain = Excess(sign=sign, times=F(3, 2), t=F(1, 30), **known)
        loose, side = replace(plain, s=F(1, 50)), f"{name}, at {'most' if sign > 0 else 'least'}"

        def trials(k, sign=sign):
            return [moved(even, k, (0, 3), (0, 3 + sign))]

        pins |= {
            f"{side}, agrees": agrees(plain, trials, 5500, 0),
            f"{side}, agrees with slack": agrees(loose, trials, 9500, 0),
            f"{side}, disagrees": disagrees(replace(plain, t=F(1, 999)), trials, 0, 50_000),
            f"{side}, disagrees with slack": disagrees(
                replace(loose, t=F(1, 999)), trials, 0, 50_000
            ),
        }
    low = Excess(sign=1, times=F(3, 2), t=F(1, 999), variance=F(1, 2))
    pins["the variance that was seen counts when it is above W"] = disagrees(
        low, lambda k: [moved(even, k, (0, 3), (0, 4))], 0, 50_000
    )
    pins["blocks with other means"] = disagrees(
        low, lambda k: [even, Counter({(0, 4): k, (1, 1): k})], 1, 90_000
    )
    return pins


def tilted(margins, rows, cells=None):
    """A look at a few trials, and then at a product. In `cells`, k trials move to even ones."""
    places = list(product(*(range(len(margin)) for margin in margins)))
    even = Counter({x: rows * prod(m[i] for m, i in zip(margins, x, strict=True)) for x in places})
    cells = cells or places
    moves = list(zip(*([x for x in cells if sum(x) % 2 == odd] for odd in (1, 0)), strict=False))

    def batches(k):
        seen = even
        for place, (source, to) in enumerate(moves):
            seen = moved(seen, (k + place) // len(moves), source, to)
        return [Counter(reversed(places)), seen]

    return batches


def table_pins():
    plain, fine = Table(t=F(1, 50)), Table(t=F(1, 10_000))
    two, wide = tilted([(1, 3), (2, 3)], 5000), [(2, 3, 4, 5), (2, 3, 4, 5)]
    corner = list(product((0, 1), repeat=2))

    def few(k):
        return [Counter({(0, 0): k, (0, 1): k, (1, 0): k, (1, 1): k})]

    return {
        "two by two disagrees": disagrees(fine, two, 0, 4000),
        "the sum disagrees": disagrees(fine, tilted(wide, 20_000), 0, 20_000),
        "the largest disagrees": disagrees(
            fine, tilted([(1, 2, 3, 4, 5, 6)] * 2, 5000, corner), 0, 4000
        ),
        "three fields disagree": disagrees(fine, tilted([(1, 2), (2, 3), (3, 4)], 5000), 0, 9000),
        "disagrees with slack": disagrees(replace(fine, s=F(1, 50)), two, 0, 19_000),
        "agrees": agrees(replace(plain, t=F(1, 100)), two, 400, 0),
        "agrees with slack": agrees(replace(plain, s=F(1, 50)), two, 5000, 0),
        "three fields agree": agrees(
            replace(plain, s=F(1, 50)), tilted([(1, 5), (1, 6), (1, 9)], 500), 8000, 0
        ),
        "agrees after so many": agrees(replace(plain, t=F(1, 25)), few, 1, 10_000),
    }


PINS = {
    f"{rule}: {name}": replace(pin, rule_for=rule_for)
    for rule, pins in {"excess": excess_pins(), "table": table_pins()}.items()
    for name, pin in pins.items()
}
