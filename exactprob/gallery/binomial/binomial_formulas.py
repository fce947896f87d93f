"""A Skip-Bo player's record: intervals for a win rate, and how much seasons vary.

A season is n independent games, each won with chance p. For an interval, p is the observed rate.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache

import sympy
from sympy import Function, Piecewise, Sum

from exactprob.errors import DerivationError, OutOfReachError
from exactprob.gallery.binomial.binomial_functions import (
    Always,
    Between,
    Ever,
    NormalQuantile,
    Quantile,
    TailRoot,
    masses,
)
from exactprob.symbolic import Parameter, Proof, Step, derives
from exactprob.symbolic.balls import Expr, FiniteSum

CHANCE = Parameter("p", 0, 1)
GAMES = Parameter("n", low=1, whole=True)
CONFIDENCE = Parameter("confidence", above=0, below=1)
SEASONS = Parameter("seasons", low=1, whole=True, limit=10**15)
RATE = Parameter("rate", 0, 1)
_SUMMED_GAMES = replace(GAMES, limit=10_000_000)
_TWICE_SUMMED_GAMES = replace(GAMES, limit=10_000)
_MAX_LAW_DIGITS = 20_000_000

k, w, s = sympy.symbols("k w s")
Pair = tuple[Expr, Expr]


def _mass(k: Expr, n: Expr, p: Expr) -> Expr:
    return sympy.binomial(n, k) * p**k * (1 - p) ** (n - k)


def _defines(proof: Proof, text: str, function: Expr, meaning: Expr) -> None:
    proof._computed(Step(text, (function, meaning), premise=True))


def _define_between(proof: Proof, n: Expr, p: Expr) -> None:
    a, b = sympy.symbols("a b")
    sentence = "Games are independent, so the chance of a to b wins is a sum of binomial terms."
    _defines(proof, sentence, Between(a, b, n, p), Sum(_mass(k, n, p), (k, a, b)))


def _variance(proof: Proof, n: Expr, p: Expr) -> Expr:
    rule = proof.premise(
        "One game counts w = 1 with chance p and otherwise w = 0, so its mean is p.",
        "Var(game)",
        Sum((w - p) ** 2 * (w * p + (1 - w) * (1 - p)), (w, 0, 1)),
    )
    one = proof.compute("Add up.", "Var(game)", rule, around=0)
    rule = proof.premise(
        "The rate is the mean of n independent games, and their variances add.",
        "Var(rate)",
        Sum(one / n**2, (k, 1, n)),
    )
    return proof.compute("Add up.", "Var(rate)", rule)


@derives(CHANCE, GAMES)
def standard_error(proof: Proof, p: Expr, n: Expr) -> Expr:
    """The standard deviation of the win rate in n games."""
    error = sympy.sqrt(_variance(proof, n, p))
    return proof.premise("The standard error is the root of the variance.", "se", error)


def _critical_value(proof: Proof, confidence: Expr) -> tuple[Expr, Expr]:
    z = proof.variable("z", low=0)
    value = NormalQuantile((1 + confidence) / 2)
    sentence = "A standard normal is within z of 0 with a chance equal to the confidence."
    _defines(proof, sentence, z, value)
    return z, value


def _with_z(proof: Proof, ends: Pair, z: Expr, value: Expr) -> Pair:
    low, high = (end.xreplace({z: value}) for end in ends)
    proof._computed(Step("Put in z.", ("interval", sympy.Tuple(low, high))), low, high)
    return low, high


def _wald_ends(variance: Expr, p: Expr, z: Expr) -> Pair:
    return p - z * sympy.sqrt(variance), p + z * sympy.sqrt(variance)


def _score_ends(proof: Proof, variance: Expr, p: Expr, n: Expr, z: Expr) -> Pair:
    """The values t that are within z of their own standard errors from p."""
    t = proof.variable("t", 0, 1)
    excess = (p - t) ** 2 - z**2 * variance.subs(p, t)
    a, b, c = (sympy.expand(n * term) for term in sympy.Poly(excess, t).all_coeffs())
    spread = sympy.factor(((b**2 - 4 * a * c) / z**2).cancel() - z**2)
    root = z * sympy.sqrt(z**2 + (spread / (n * variance)).cancel() * n * variance)
    low, high = (-b - root) / (2 * a), (-b + root) / (2 * a)
    proof.equal(
        "A value t is within z of its own standard errors from p where this quadratic is not "
        "positive, which is between its roots.",
        excess,
        a / n * (t - low) * (t - high),
    )
    return low, high


@derives(CHANCE, GAMES, CONFIDENCE)
def wald(proof: Proof, p: Expr, n: Expr, confidence: Expr) -> Pair:
    """Wald's interval for an observed rate p. It may reach outside 0 to 1."""
    variance = _variance(proof, n, p)
    z, value = _critical_value(proof, confidence)
    ends = _wald_ends(variance, p, z)
    sentence = "Wald's interval reaches z standard errors to each side of the observed rate."
    proof.premise(sentence, "interval", sympy.Tuple(*ends))
    return _with_z(proof, ends, z, value)


@derives(CHANCE, GAMES, CONFIDENCE)
def wilson(proof: Proof, p: Expr, n: Expr, confidence: Expr) -> Pair:
    """Wilson's interval for an observed rate p: all t within z of their own standard errors."""
    variance = _variance(proof, n, p)
    z, value = _critical_value(proof, confidence)
    return _with_z(proof, _score_ends(proof, variance, p, n, z), z, value)


def _tail_rises(proof: Proof, n: Expr) -> None:
    t, j = proof.variable("t", 0, 1), proof.variable("j", 1, n - 1, whole=True)
    inside = (t > 0) & (t < 1)
    slope = j * _mass(j, n, t) / t
    proof.equal(
        "The slope in t of the chance of j wins is a difference, so a tail's slope telescopes.",
        sympy.Derivative(_mass(j, n, t), t),
        slope - slope.subs(j, j + 1),
        given=inside,
    )
    sentence = "What is left is not negative, so the chance of j or more wins rises with t."
    proof.at_least(sentence, slope, 0, given=inside)


@derives(CHANCE, _SUMMED_GAMES, CONFIDENCE)
def clopper_pearson(proof: Proof, p: Expr, n: Expr, confidence: Expr) -> Pair:
    """The Clopper-Pearson interval for an observed rate p, which inverts the exact tails."""
    proof.require(
        sympy.Eq(sympy.floor(n * p), n * p), "the number of wins, n*p, must be a whole number."
    )
    level, t = (1 - confidence) / 2, sympy.Symbol("t")
    _define_between(proof, n, t)
    _tail_rises(proof, n)
    sentence = "So k or more wins have a given chance s at just one t; at k = 0 it is taken as 0."
    _defines(proof, sentence, Between(k, n, n, TailRoot(k, n, s)), s)
    low = proof.premise(
        "The lower end is where so many wins, or more, have half of the excluded chance.",
        "low",
        TailRoot(n * p, n, level),
    )
    high = proof.premise(
        "The upper end is the same for the losses.", "high", 1 - TailRoot(n - n * p, n, level)
    )
    return low, high


@derives(
    CHANCE,
    _SUMMED_GAMES,
    CONFIDENCE,
    Parameter("method", choices=("wald", "wilson", "clopper_pearson")),
)
def coverage(proof: Proof, p: Expr, n: Expr, confidence: Expr, method: str) -> Expr:
    """The chance that a season's interval holds the true p."""
    _define_between(proof, n, p)
    if method == "clopper_pearson":
        _tail_rises(proof, n)
        level = (1 - confidence) / 2
        sentence = (
            "So the interval holds p unless, under p, a tail from the wins seen has less than half "
            "of the excluded chance; Quantile is the fewest wins whose lower tail reaches a chance."
        )
        wins = Quantile(level, n, p), n - Quantile(level, n, 1 - p)
        return proof.premise(sentence, "coverage", Between(*wins, n, p))
    variance = _variance(proof, n, p)
    z, value = _critical_value(proof, confidence)
    if method == "wald":
        ends = _score_ends(proof, variance, p, n, z)
        sentence = "Wald's interval around an observed rate t holds p for just those t."
    else:
        ends = _wald_ends(variance, p, z)
        sentence = "Wilson's interval holds p when the rate is within z of p's own standard errors."
    low, high = (n * end.xreplace({z: value}) for end in ends)
    return proof.premise(sentence, "coverage", Between(low, high, n, p))


@cache
def _season_steps() -> tuple[Step, ...]:
    general, G = Proof(CHANCE, GAMES, Parameter("s", 0, 1)), Function("G")
    chance, games = CHANCE.symbol, GAMES.symbol
    game = 1 - chance + chance * s
    generating = general.first_step(
        "G is the mean of s to the power of the wins: each independent game multiplies it.",
        G(games),
        game * G(games - 1),
        first=game,
    )
    general.equal("At s = 1 it is 1, so the law sums to 1.", generating, 1, given=s >= 1)
    general.variable("k", 0, games, whole=True)
    mass = _mass(k, games, chance)
    earlier = mass.subs(games, games - 1)
    general.equal(
        "The coefficients of s^k in G follow this rule from one game to the next, as these do.",
        Piecewise((chance * earlier.subs(k, k - 1), k > 0), (0, True))
        + Piecewise(((1 - chance) * earlier, k < games), (0, True)),
        mass,
    )
    return tuple(general._steps)


@derives(replace(CHANCE, by_value=True), replace(GAMES, limit=5000, by_value=True))
def season_law(proof: Proof, p: Expr, n: Expr) -> Expr:
    """The chance of exactly k wins in a season."""
    for step in _season_steps():
        proof._computed(step)
    step = Step(
        "The chance of k wins is that coefficient.",
        ("P(k wins)", _mass(k, GAMES.symbol, CHANCE.symbol)),
        premise=True,
    )
    p = sympy.S(p)
    if not isinstance(n, int):
        on_support = (k >= 0) & (k <= n) & sympy.Eq(sympy.floor(k), k)
        law = sympy.Lambda(k, Piecewise((_mass(k, n, p), on_support), (0, True)))
        proof._computed(step, law)
        return law
    if not p.is_Rational:
        table = {wins: _mass(wins, n, p) for wins in range(n + 1)}
    elif (digits := n * n * math.log10(p.q)) > _MAX_LAW_DIGITS:
        raise OutOfReachError(
            f"This law has about {digits:,.0f} digits, and the limit is {_MAX_LAW_DIGITS:,}. "
            "Give a smaller n or a shorter p, or leave n out for the probability function."
        )
    else:
        table = dict(enumerate(masses(n, p)))
        if sum(chance.p * (p.q**n // chance.q) for chance in table.values()) != p.q**n:
            raise DerivationError("The law of a season does not sum to 1.")
    proof._computed(step, *table.values())
    return table


@derives(CHANCE, GAMES)
def mean(proof: Proof, p: Expr, n: Expr) -> Expr:
    """The mean win rate of a season."""
    rule = proof.premise(
        "Each game counts w = 1 with chance p and otherwise w = 0, and means add.",
        "E(rate)",
        Sum(w * (w * p + (1 - w) * (1 - p)), (w, 0, 1), (k, 1, n)) / n,
    )
    return proof.compute("Add up.", "E(rate)", rule)


@derives(CHANCE, _SUMMED_GAMES, RATE)
def at_most(proof: Proof, p: Expr, n: Expr, rate: Expr) -> Expr:
    """The chance that a season's win rate is at or under a rate."""
    _define_between(proof, n, p)
    return proof.premise("That is at most n*rate wins.", "P(at most)", Between(0, n * rate, n, p))


@derives(CHANCE, _SUMMED_GAMES, RATE)
def at_least(proof: Proof, p: Expr, n: Expr, rate: Expr) -> Expr:
    """The chance that a season's win rate is at or over a rate."""
    _define_between(proof, n, p)
    return proof.premise("That is at least n*rate wins.", "P(at least)", Between(n * rate, n, n, p))


@derives(CHANCE, _SUMMED_GAMES, Parameter("q", above=0, high=1))
def percentile(proof: Proof, p: Expr, n: Expr, q: Expr) -> Expr:
    """The lowest win rate that a season is at or under with a chance of at least q."""
    _define_between(proof, n, p)
    sentence = "Quantile is the fewest wins k for which Between(0, k, n, p) is at least q."
    return proof.premise(sentence, "percentile", Quantile(q, n, p) / n)


def _define_extremes(proof: Proof, function: Expr, n: Expr, p: Expr, seasons: Expr) -> None:
    a, b = sympy.symbols("a b")
    _define_between(proof, n, p)
    once = Between(a, b, n, p)
    if function is Always:
        text, meaning = "all of them have a to b wins", once**seasons
    else:
        text, meaning = "at least one has a to b wins", 1 - (1 - once) ** seasons
    sentence = f"Seasons are independent, so this is the chance that {text}."
    _defines(proof, sentence, function(a, b, n, p, seasons), meaning)


@derives(CHANCE, _TWICE_SUMMED_GAMES, SEASONS)
def minimum(proof: Proof, p: Expr, n: Expr, seasons: Expr) -> Expr:
    """The mean of the worst win rate in so many seasons."""
    _define_extremes(proof, Always, n, p, seasons)
    sentence = "A count's mean is the sum of its tails, and the worst has k wins or more if all do."
    tails = FiniteSum(Always(k, n, n, p, seasons), (k, 1, n))
    return proof.premise(sentence, "E(worst)", tails / n)


@derives(CHANCE, _TWICE_SUMMED_GAMES, SEASONS)
def maximum(proof: Proof, p: Expr, n: Expr, seasons: Expr) -> Expr:
    """The mean of the best win rate in so many seasons."""
    _define_extremes(proof, Ever, n, p, seasons)
    sentence = (
        "A count's mean is the sum of its tails, and the best has k wins or more if any does."
    )
    tails = FiniteSum(Ever(k, n, n, p, seasons), (k, 1, n))
    return proof.premise(sentence, "E(best)", tails / n)


@derives(CHANCE, _SUMMED_GAMES, SEASONS, RATE)
def minimum_at_most(proof: Proof, p: Expr, n: Expr, seasons: Expr, rate: Expr) -> Expr:
    """The chance that the worst of so many seasons is at or under a rate."""
    _define_extremes(proof, Ever, n, p, seasons)
    sentence = "The worst season is at or under the rate if any season is."
    return proof.premise(sentence, "P(worst at most)", Ever(0, n * rate, n, p, seasons))
