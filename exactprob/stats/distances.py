"""Rules for a whole law and for a CDF. Their estimate is a distance, which should be 0."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import Any, NamedTuple, TypeVar

import numpy as np

from exactprob.results.record import Verdict
from exactprob.stats.proportions import likely_range, log_beta_mixture
from exactprob.stats.rule import (
    MOST_TRIALS,
    Bounds,
    Floats,
    Integers,
    Promise,
    Refuter,
    Rule,
    Scatter,
    log_mean_exp,
    verdict_of,
)

_Summary = TypeVar("_Summary")
_MOST_CONCENTRATED = 1e11  # beyond it, differences of log-gamma lose their precision
_TRIALS_A_CELL = 4
"""With more new trials than this, the Bayes factor is quicker to work out afresh."""
_MOST_CELLS = 500
_MOST_TABLES, _MOST_DRAWS = 4000, 300_000
_TAILS = np.array([0.3, 1e-2, 1e-5, 1e-9, 1e-15])
"""Tables are drawn so as to fall near each of these tails of the statistic."""
_POWER = 0.25
"""Of Cressie and Read's divergence. Pearson's is 1, whose far tail one large cell can fill."""
_HANDICAP, _GROWTH = 1.5, 1.1
"""The fullest cell's evidence counts for little at a usual alpha, and for more at a strict one."""


class Counts(NamedTuple):
    """How often some cells of a law occurred. No cell is named twice."""

    cells: Integers
    counts: Integers


class DistanceRule(Rule[_Summary]):
    """Agrees by Hoeffding's bound on the one event where the simulator is furthest off."""

    def __init__(self, promise: Promise, cell_width: float, one_look: bool) -> None:
        super().__init__(promise)
        self.distance = 0.0
        self._tol, self._slack = float(promise.tol), float(promise.slack)
        self._cell_width = cell_width
        self._one_look = self.fits_any_gap = one_look
        self._looks = 0
        self._low, self._high = 0.0, 1.0

    @abstractmethod
    def _measure(self) -> bool:
        """Set `distance` and `_low`, and say whether the trials disagree."""

    @abstractmethod
    def _noise(self) -> float:
        """The distance that a correct simulator usually stays under, times √n."""

    @abstractmethod
    def _rare_share(self) -> float:
        """The share of the trials outside the fullest cell."""

    def look(self) -> Verdict:
        self._looks += 1
        disagrees = self._measure()
        n, needed = self.trials, self.promise.to_agree
        bet = math.sqrt(8 * needed / n) if self._one_look else 3 * self._tol
        self._high = min(
            self._high, self.distance + self._cell_width + bet / 8 + needed / (n * bet)
        )
        return verdict_of(disagrees, self._high <= self._slack + self._tol)

    def _level(self) -> float:
        """-ln of this look's share of alpha. The shares 1/(j(j+1)) sum to 1."""
        j = self._looks
        return self.promise.to_disagree + (0 if self._one_look else math.log(j * (j + 1)))

    def _is_beyond(self, distance: float, level: float) -> bool:
        """For a distance that is x over the truth with a chance of exp(-2nx²), at most."""
        self._low = max(distance - math.sqrt(level / (2 * self.trials)), 0.0)
        return self.refutes(2 * self.trials * max(distance - self._slack, 0) ** 2, level)

    def state(self) -> tuple[Any, ...]:
        return self.trials, self.distance, self._low, self._high

    def bounds(self, states: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        n, distance, low, high = np.array(states, dtype=float).T[..., None]
        if verdict is Verdict.AGREES:
            low = np.zeros_like(low)
        else:
            high = self._upper(n, distance)
        return Bounds(distance, low, np.maximum(high, low))

    def _upper(self, n: Any, distance: Any) -> Any:
        """Hoeffding's bound at its best for each n, which pays for that choice with n(n+1)."""
        needed = self.promise.to_agree + (0 if self._one_look else np.log(n * (n + 1.0)))
        return np.minimum(distance + self._cell_width + np.sqrt(needed / (2 * n)), 1.0)

    def ruled_out(self) -> float | None:
        agreed = self._high <= self._slack + self._tol
        gap = self._high if agreed else float(self._upper(self.trials, self.distance))
        return gap if gap < 1 else None

    def scatter(self) -> Scatter:
        """The spread is that of the most even event, whose chance is over 1/3 unless one cell
        has 2/3. It is capped so that 2% of it is half that chance, as for one probability."""
        rare = self._rare_share()
        spread = 0.5 if rare >= 1 / 3 else min(math.sqrt(rare * (1 - rare)), 25 * rare)
        miss = max(self.distance - self._slack, 0)
        return Scatter.of_one(spread, miss, 0, 2 * rare, reach=4)

    def rules_out(self, tols: Floats) -> bool:
        """Bernstein's bound on the one worst event, whose own variance it bounds first."""
        j = self._looks
        level = self.promise.to_agree + math.log(5 * (1 if self._one_look else j * (j + 1)))
        factor, extra = math.sqrt(2 * level / self.trials), level / (3 * self.trials)
        root = (factor + math.sqrt(factor**2 + 4 * (self._rare_share() + extra))) / 2
        return self.distance + self._cell_width + factor * root + extra <= self._slack + tols.item()

    def cost(self) -> float:
        t, noise, needed = self._tol, self._noise(), self.promise.to_agree
        if self._one_look:
            root = (noise + 0.5 + math.sqrt(needed / 2)) / (t - self._cell_width)
        else:
            # Solve 3t (room × n - noise × √n) = B for √n.
            room = 5 * t / 8 - self._cell_width
            root = (noise + math.sqrt(noise**2 + 4 * room * needed / (3 * t))) / (2 * room)
        return min(root, math.sqrt(MOST_TRIALS)) ** 2


class LawRule(DistanceRule[Counts]):
    """Total variation to agree; a Dirichlet mixture (Lindon and Malek) to disagree.

    `listed` holds the probabilities of the first cells, and `rest` the mass of all others.
    A law with infinite support opens further cells as their outcomes are seen.
    """

    method = "total variation and a Dirichlet mixture"

    def __init__(self, listed: Floats, rest: float, promise: Promise, one_look: bool) -> None:
        super().__init__(promise, 0.0, one_look)
        if self._slack:
            self.method = "total variation"
        self.probabilities = np.array(listed, dtype=float)
        self.counts: Integers = np.zeros(len(listed), dtype=np.int64)
        self._listed, self._rest = len(listed), rest
        self._root_sum = float(np.sqrt(listed * (1 - listed)).sum())
        top = min(4 * (self._root_sum + 1) ** 2 / max(self._tol**2, 1e-300), _MOST_CONCENTRATED)
        self._concentrations = 8.0 ** np.arange(math.ceil(math.log(top, 8)) + 1)
        self._cell_terms = np.zeros(len(self._concentrations))
        """For each concentration, the cells' part of the log Bayes factor."""
        self._is_current = not self._slack
        """Whether those terms hold all the trials: never with slack, or an impossible outcome."""

    def open_cells(self, probabilities: list[float]) -> None:
        self.probabilities = np.append(self.probabilities, probabilities)
        self.counts = np.append(self.counts, np.zeros(len(probabilities), dtype=np.int64))

    def add(self, summary: Counts) -> None:
        before, more = self.counts[summary.cells], int(summary.counts.sum())
        self.counts[summary.cells] = before + summary.counts
        self.trials += more
        p = self.probabilities[summary.cells]
        self._is_current &= more < _TRIALS_A_CELL * len(self.counts) and bool(p.all())
        if self._is_current:
            self._cell_terms += self._terms_of_trials(before, summary.counts, p)

    def _terms_of_trials(self, before: Integers, counts: Integers, p: Floats) -> Floats:
        """A wide law has few trials a cell in a block, and Γ(x + 1) = x Γ(x) takes each in."""
        earlier = np.arange(counts.sum()) + np.repeat(before + counts - counts.cumsum(), counts)
        p = np.repeat(p, counts)
        return (
            np.array([np.log(c * p + earlier).sum() for c in self._concentrations])
            - np.log(p).sum()
        )

    def _measure(self) -> bool:
        n, k = self.trials, self._listed
        excess = self.counts / n
        excess -= self.probabilities
        listed, unlisted = float(excess.clip(0, out=excess)[:k].sum()), float(excess[k:].sum())
        self.distance = min(listed + unlisted, 1.0)
        # The listed cells and one for the rest were fixed in advance, so McDiarmid's bound holds.
        lumped = listed + max(int(self.counts[k:].sum()) / n - self._rest, 0)
        lumped -= math.sqrt(k / n) / 2
        if self._slack:
            return self._is_beyond(lumped, self._level())
        self._low = max(lumped - math.sqrt(self._level() / (2 * n)), 0.0)
        if not self._is_current and (impossible := int(self.counts[self.probabilities == 0].sum())):
            level = log_beta_mixture(n, impossible) - self.promise.to_disagree
            share = likely_range(np.array(float(n)), np.array(float(impossible)), np.array(level))
            self._low = max(self._low, float(share[0]))
            return self.refutes(math.inf, 0)
        surplus = self._log_bayes_factor() - self.promise.to_disagree
        if not self.refutes(surplus, 0):
            return False
        # A law within d of p has a log likelihood at most d × max(count / p) above p's.
        counts, p = self._seen()
        self._low = max(self._low, surplus * float((p / counts).min()))
        return True

    def _seen(self) -> tuple[Integers, Floats]:
        seen = self.counts > 0
        return self.counts[seen], self.probabilities[seen]

    def _log_bayes_factor(self) -> float:
        from scipy.special import gammaln

        c = self._concentrations
        if not self._is_current:
            counts, p = self._seen()
            prior = c[:, None] * p
            rising = (gammaln(prior + counts) - gammaln(prior)).sum(axis=1)
            self._cell_terms, self._is_current = rising - (counts * np.log(p)).sum(), True
        return float(log_mean_exp(gammaln(c) - gammaln(c + self.trials) + self._cell_terms))

    def _rare_share(self) -> float:
        return 1 - int(self.counts.max()) / self.trials

    def _noise(self) -> float:
        return self._root_sum / math.sqrt(2 * math.pi)


class CdfRule(DistanceRule[Integers]):
    """Counts of F(outcome) in equal cells. Disagrees by Dvoretzky, Kiefer, Wolfowitz, Massart.

    Where F may jump, a summary has two rows: for F just below each outcome, and just above it.
    """

    method = "largest gap in the CDF"

    def __init__(self, promise: Promise, one_look: bool) -> None:
        self.cells = math.ceil(20 / promise.tol)
        super().__init__(promise, 1 / self.cells, one_look)
        self.edges = np.arange(1, self.cells + 1) / self.cells
        self._counts = np.zeros((1, self.cells), dtype=np.int64)

    def add(self, summary: Integers) -> None:
        self._counts = self._counts + summary
        self.trials = int(self._counts[0].sum())

    @property
    def has_met_a_jump(self) -> bool:
        return bool((self._counts[0] != self._counts[-1]).any())

    def observed(self) -> Floats:
        """The share of the trials below each edge. Within a jump it is the nearest that fits."""
        shares = np.cumsum(self._counts, axis=1) / self.trials
        return shares[0] if len(shares) == 1 else np.clip(self.edges, shares[1], shares[0])

    def _measure(self) -> bool:
        self.distance = float(np.abs(self.observed() - self.edges).max())
        return self._is_beyond(self.distance, self._level() + math.log(2))

    def _rare_share(self) -> float:
        return 1 - int(self._counts.max(axis=1).min()) / self.trials

    def _noise(self) -> float:
        return math.sqrt(math.pi / 2) * math.log(2)  # the mean of Kolmogorov's law


class RankedTable(Refuter):
    """For one look: ranks the table's misfit among those of simulated tables (Barnard).

    The tables are drawn with more scatter than the law has, and weighed back. So a few thousand
    reach any alpha, and the test stays exact (Harrison).
    """

    def __init__(self, chances: Floats, alpha: float) -> None:
        self._chances, self._alpha = chances, alpha

    def look(self, counts: Integers) -> float | None:
        """If it refutes the law, a lower bound on the distance from it."""
        n = int(counts.sum())
        cells = _cells_for(self._chances, n)
        chances = np.bincount(cells, self._chances)
        if len(chances) < 2:
            return None
        table = np.bincount(cells, counts).astype(np.int64)
        # Each table has coins of its own, and the same ones whenever it is judged.
        tail = ranked_tail(table, chances / chances.sum(), np.random.default_rng(table))
        if not self.refutes_by_tail(tail, self._alpha):
            return None
        # A law within d makes no table more than (1 + d / least chance)^n times as likely.
        least = float(chances.min())
        return least * min(math.expm1(min(self.margin / n, 1)), 1)


def ranked_tail(table: Integers, chances: Floats, coins: np.random.Generator) -> float:
    """Under these chances, it is at most any alpha with probability at most alpha."""
    from scipy.special import chdtri, gammaln, ndtri

    n, k = int(table.sum()), len(table)
    # A Dirichlet prior of concentration c multiplies the statistic's mean by about 1 + n / c.
    concentrations = n / np.maximum(chdtri(k - 1, _TAILS) / (k - 1) - 1, 0.01)
    priors = concentrations[:, None] * chances
    # For each tail, the chance of each cell when it alone is loaded, and what scales the others.
    angles = np.arcsin(np.sqrt(chances)) - ndtri(_TAILS[:, None] / k) / (2 * math.sqrt(n))
    loads = np.sin(np.minimum(angles, 1.5)) ** 2
    scales = (1 - loads) / np.array([np.delete(chances, cell).sum() for cell in range(k)])

    ways = 2 * len(_TAILS)
    picks = coins.multinomial(min(_MOST_TABLES, _MOST_DRAWS // k), [1 / ways] * ways)
    tails = np.repeat(np.arange(len(_TAILS)), picks[len(_TAILS) :])
    cells = coins.integers(k, size=len(tails))
    loaded = scales[tails, cells, None] * chances
    loaded[np.arange(len(cells)), cells] = loads[tails, cells]
    laws = np.vstack([*map(coins.dirichlet, priors, picks), loaded])
    tables = np.vstack([table, coins.multinomial(n, laws)])

    misfits = _misfits(tables, chances)
    as_far = tables[misfits >= misfits[0] - 1e-9 * (1 + abs(misfits[0]))]
    spread = np.column_stack([gammaln(prior + as_far).sum(axis=1) for prior in priors])
    spread += gammaln(concentrations) - gammaln(concentrations + n) - gammaln(priors).sum(1)
    spread -= (as_far @ np.log(chances))[:, None]
    by_one_cell = (
        log_mean_exp(as_far * np.log(load / chances) + (n - as_far) * np.log(scale))
        for load, scale in zip(loads, scales, strict=True)
    )
    log_ratios = log_mean_exp(np.column_stack([spread, *by_one_cell]))
    return float(np.exp(-log_ratios).sum()) / len(tables)


def _misfits(tables: Integers, chances: Floats) -> Floats:
    """Of all cells together, and of the one most in excess. Only the order of these matters."""
    from scipy.special import betainc, chdtrc

    n, k = int(tables[0].sum()), len(chances)
    ratios = tables / (n * chances)
    terms = tables * (ratios**_POWER - 1) - _POWER * (tables - n * chances)
    whole = chdtrc(k - 1, terms.sum(axis=1).clip(0) * 2 / (_POWER * (1 + _POWER)))
    cells = np.where(ratios >= 1, terms / np.maximum(1 - chances, 1e-300), -1).argmax(axis=1)
    counts = tables[np.arange(len(tables)), cells]
    one = k * betainc(counts, n - counts + 1, chances[cells])
    return np.logaddexp(-np.log(whole + 1e-300), -_GROWTH * np.log(one + 1e-300) - _HANDICAP)


def _cells_for(chances: Floats, n: int) -> Integers:
    """Rare outcomes share a cell with their neighbours. The counts have no say in it."""
    least = max(1 / n, 1 / _MOST_CELLS)
    is_rare = chances < least
    shared = np.cumsum(chances * is_rare) // least
    return np.unique(np.where(is_rare, shared, -1 - np.arange(len(chances))), return_inverse=True)[
        1
    ]
