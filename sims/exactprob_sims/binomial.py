"""Seasons of n games, each won with probability p, and the intervals drawn from them."""

import math
from random import Random


def season_wins(rng: Random, n: int, p: float) -> int:
    wins = 0
    for _ in range(n):
        if rng.random() < p:
            wins += 1
    return wins


def win_rate(rng: Random, n: int, p: float) -> float:
    return season_wins(rng, n, p) / n


def rate_at_most(rng: Random, n: int, p: float, rate: float) -> bool:
    return win_rate(rng, n, p) <= rate


def worst_season(rng: Random, n: int, p: float, seasons: int) -> float:
    worst = n
    for _ in range(seasons):
        worst = min(worst, season_wins(rng, n, p))
    return worst / n


def best_season(rng: Random, n: int, p: float, seasons: int) -> float:
    best = 0
    for _ in range(seasons):
        best = max(best, season_wins(rng, n, p))
    return best / n


def wald_covers(rng: Random, n: int, p: float, confidence: float) -> bool:
    """The season's Wald interval holds p."""
    rate = win_rate(rng, n, p)
    return _plausible(rate - p, math.sqrt(rate * (1 - rate) / n), confidence)


def wilson_covers(rng: Random, n: int, p: float, confidence: float) -> bool:
    """The season's Wilson interval holds p: the score test accepts it."""
    return _plausible(win_rate(rng, n, p) - p, math.sqrt(p * (1 - p) / n), confidence)


def clopper_pearson_covers(rng: Random, n: int, p: float, confidence: float) -> bool:
    """The season's Clopper-Pearson interval holds p: neither binomial tail is too small."""
    wins = season_wins(rng, n, p)
    tail = _at_most(wins, n, p) if wins <= n * p else _at_most(n - wins, n, 1 - p)
    return 2 * tail >= 1 - confidence


def _plausible(gap: float, standard_error: float, confidence: float) -> bool:
    """The gap is within z standard errors, where ±z holds `confidence` of a normal law."""
    if standard_error == 0:
        return gap == 0
    return math.erf(abs(gap) / standard_error / math.sqrt(2)) <= confidence


def _at_most(k: int, n: int, p: float) -> float:
    """P(wins ≤ k) for k ≤ np, where the terms shrink from k downwards."""
    if p == 0 or p == 1:
        return 1.0 if k >= n * p else 0.0
    ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
    term = total = math.exp(ways + k * math.log(p) + (n - k) * math.log(1 - p))
    while k > 0 and term > total * 1e-17:
        term *= k * (1 - p) / ((n - k + 1) * p)
        total += term
        k -= 1
    return total
