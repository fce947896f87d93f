import itertools
import random
from fractions import Fraction as F
from math import comb, factorial, perm

import pytest
import sympy

from exactprob import closed_form
from exactprob.conjecture import guessing
from exactprob.conjecture.guessing import conjecture
from exactprob.errors import InputError, OutOfReachError

n, d, N = sympy.symbols("n d N")


def H(m, order=1):
    return sum(F(1, k**order) for k in range(1, m + 1))


def fibonacci(m):
    a, b = 0, 1
    for _ in range(m):
        a, b = b, a + b
    return a


def guess(sequence, points=range(2, 21)):
    return conjecture("f", ("n",), {(x,): F(sequence(x)) for x in points})


CLOSED = {
    "constant": lambda m: F(1, 3),
    "zero": lambda m: 0,
    "rational": lambda m: F(m**2 + 3, m**3 + m + 1),
    "harmonic": lambda m: (m + 1) * H(m) - 2 * m,
    "second order": lambda m: m * m * H(m, 2) - m * H(m),
    "power": lambda m: 1 - F(35, 36) ** m,
    "two powers": lambda m: 1 - 2 * F(5, 6) ** m + F(2, 3) ** m,
    "power over n": lambda m: (1 - F(2, 7) ** m) / m,
    "factorial": lambda m: F(1, factorial(m)),
    "central binomial": lambda m: F(comb(2 * m, m), 4**m),
    "birthday": lambda m: 1 - F(perm(365, m), 365**m),
    "all different": lambda m: F(factorial(m), m**m),
    "parity": lambda m: F(m // 2, m),
    "ratio of powers": lambda m: F(2 ** (m - 1), 2**m - 1),
    "roulette": lambda m: (F(10, 9) ** 2 - 1) / (F(10, 9) ** m - 1),
    "weighted ratio": lambda m: m - F(m, 3**m + 1),
}
RECURRENT = {
    "derangements": lambda m: sum(F((-1) ** k, factorial(k)) for k in range(m + 1)),
    "no two heads": lambda m: F(fibonacci(m + 2), 2**m),
}


@pytest.mark.parametrize("name", CLOSED | RECURRENT)
def test_a_guess_predicts_values_that_it_never_saw(name):
    sequence = (CLOSED | RECURRENT)[name]
    found = guess(sequence)
    assert [found.at(n=m).formula for m in (21, 40)] == [sequence(21), sequence(40)]
    assert not found.proved
    assert ("No closed form" in str(found)) == (name in RECURRENT)
    assert "conjecture" in found._repr_html_()


def test_noise_fits_nothing():
    rng = random.Random(0)
    with pytest.raises(OutOfReachError, match="No formula fits"):
        guess(lambda m: F(rng.randrange(1000), 1000))


@pytest.mark.parametrize("odd_one", [11, 20])
def test_one_value_that_is_off_is_never_ignored(odd_one):
    def sequence(m):
        return F(1, m) + F(m == odd_one, 10**30)

    with pytest.raises(OutOfReachError):
        guess(sequence)


def test_five_values_must_be_left_to_check():
    def cubic(m):
        return m**3 + m + 7

    with pytest.raises(OutOfReachError):
        guess(cubic, range(1, 9))
    assert "checked at n = 5..9" in str(guess(cubic, range(1, 10)))


def test_a_constant_tail_is_no_evidence():
    with pytest.raises(OutOfReachError):
        guess(lambda m: {2: F(1, 7), 3: F(5, 11), 4: F(2, 3)}.get(m, 0))


def test_fractional_points():
    found = guess(lambda p: p / (2 - p), [F(k, 10) for k in range(1, 10)])
    assert found.at(n="1/3").formula == F(1, 5)


def first_player_wins(rng, d):
    first = True
    while (d := rng.randint(1, d)) != 1:
        first = not first
    return first


def game_length(rng, d):
    rolls = 1
    while (d := rng.randint(1, d)) != 1:
        rolls += 1
    return rolls


def two_slip(rng, N):
    x, y = rng.sample(range(N), 2)
    return y > x if x <= rng.randrange(N) else x > y


def coupons(rng, n):
    seen, draws = set(), 0
    while len(seen) < n:
        seen.add(rng.randrange(n))
        draws += 1
    return draws


def a_six(rng, n):
    return any(rng.randint(1, 6) == 6 for _ in range(n))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("simulator", "over", "expected"),
    [
        (first_player_wins, {"d": range(2, 21)}, sympy.S.Half + 1 / (d * (d + 1))),
        (game_length, {"d": range(2, 21)}, 1 + sympy.harmonic(d - 1)),
        (two_slip, {"N": range(2, 13)}, sympy.S.Half + (N + 1) / (6 * N)),
        (coupons, {"n": range(1, 11)}, n * sympy.harmonic(n)),
        (a_six, {"n": range(1, 13)}, 1 - sympy.Rational(5, 6) ** n),
    ],
)
def test_from_the_simulator_alone(simulator, over, expected):
    found = closed_form(simulator, over=over)
    assert sympy.simplify(found.formula - expected) == 0
    assert (found.name, found.proved) == (simulator.__name__, False)


PAIRS = {
    "rational": lambda a, b: F(a, a + b),
    "polynomial": lambda a, b: a * (b - a),
    "each side": lambda a, b: F(a - 1, 2 * b) if a <= b else 1 - F(b + 1, 2 * a),
    "power": lambda a, b: b * (1 - (1 - F(1, b)) ** a),
    "ruin": lambda a, b: (F(3, 2) ** a - 1) / (F(3, 2) ** b - 1),
    "harmonic": lambda a, b: b * H(a),
    "birthday": lambda a, b: 1 - F(perm(a, b), a**b),
}


def guess_pair(function, first=range(1, 9), second=range(1, 9)):
    values = {(a, b): F(function(a, b)) for a in first for b in second}
    return conjecture("f", ("a", "b"), values)


@pytest.mark.parametrize("name", PAIRS)
def test_a_guess_in_two_parameters_predicts_too(name):
    found = guess_pair(PAIRS[name])
    for a, b in ((13, 30), (30, 13), (20, 20)):
        assert found.at(a=a, b=b).formula == PAIRS[name](a, b)


def test_a_count_and_a_chance():
    chances = [F(k, 10) for k in range(1, 8)]
    found = guess_pair(lambda m, p: (1 + (1 - 2 * p) ** m) / 2, second=chances)
    assert found.at(a=30, b="1/3").formula == (1 + F(1, 3) ** 30) / 2


@pytest.mark.slow
@pytest.mark.parametrize("odd_one", [(8, 1), (1, 8), (4, 4)])
def test_one_pair_that_is_off_is_never_ignored(odd_one):
    with pytest.raises(OutOfReachError, match="No formula fits"):
        guess_pair(lambda a, b: F(a, a + b) + F((a, b) == odd_one, 10**9))


@pytest.mark.slow
def test_two_parameters_from_the_simulator_alone():
    def below(rng, n, k):
        return rng.randrange(n) < k

    found = closed_form(below, over={"n": range(1, 6), "k": lambda n: range(n + 1)})
    assert found.formula == sympy.Symbol("k") / n
    with pytest.raises(InputError, match="fitted only where k ≤ n"):
        found.at(n=3, k=4)


@pytest.mark.parametrize(
    ("mean", "last", "refuted"),
    [
        (lambda n: int(sympy.isprime(n)), 21, "n = 2[2-6] "),
        (
            lambda n: F(1, min(n, 1000)),
            12,
            "n = 1203 it gives 1/1203, and the exact mean is 1/1000",
        ),
    ],
)
def test_a_pattern_that_ends_beyond_the_range_is_not_offered(monkeypatch, mean, last, refuted):
    monkeypatch.setattr(guessing, "_mean", lambda simulator, given, options: F(mean(**given)))
    with pytest.raises(OutOfReachError, match=f"But at {refuted}"):
        closed_form(a_six, over={"n": range(2, last + 1)})


def test_a_game_that_has_no_larger_size_keeps_its_formula():
    def at_most(rng, n):
        return rng.randint(1, 8) <= [1, 2, 3, 4, 5, 6, 7, 8][n - 1]

    found = closed_form(at_most, over={"n": range(1, 9)})
    assert found.formula == n / 8
    assert "No value beyond the range" in str(found)


@pytest.mark.parametrize(
    "over",
    [{}, {"d": range(2, 7)}, {"d": [2] * 9}, {"d": 6}, {"d": itertools.count(2)}, range(20)],
)
def test_a_bad_range_is_refused(over):
    with pytest.raises(InputError):
        closed_form(first_player_wins, over=over)
