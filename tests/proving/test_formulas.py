"""Formulas that are known otherwise, and simulators that must get none."""

import math
import random
from collections import namedtuple
from functools import partial

import pytest
import sympy

from exactprob import Problem, assert_agrees, prove
from exactprob.core.numerals import parse_number
from exactprob.errors import DerivationError, InputError, OutOfReachError
from exactprob.gallery.shipped import shipped_problems
from exactprob.proving import monomials
from exactprob.proving.confirming import Confirmer
from exactprob.symbolic import Parameter
from tests.cases import provable
from tests.cases.published import craps


def whole(name, low=None, high=None):
    return Parameter(name, low, high, whole=True)


def positive(name):
    return Parameter(name, above=0)


CHANCE = Parameter("p", above=0, below=1)


def geometric(rng, p):
    n = 1
    while rng.random() >= p:
        n += 1
    return n


def squared_wait(rng, d):
    n = 1
    roll = rng.randint(1, d)
    while roll != d:
        roll = rng.randint(1, d)
        n += 1
    return n * n


def first_wins(rng, p):
    turn = 0
    while True:
        turn += 1
        if rng.random() < p:
            return turn % 2 == 1


def streak(rng, k, p):
    run = flips = 0
    while run < k:
        flips += 1
        run = run + 1 if rng.random() < p else 0
    return flips


def two_heads(rng, p):
    run = flips = 0
    while run < 2:
        flips += 1
        run = run + 1 if rng.random() < p else 0
    return flips


def records(rng, n):
    return sum(rng.randint(1, i) == 1 for i in range(1, n + 1))


def any_six(n):
    return any(random.randint(1, 6) == 6 for _ in range(n))


def distinct(rng, n, m):
    seen = 0
    for _ in range(n):
        if rng.randrange(m) >= seen:
            seen += 1
    return seen


def polya(rng, n):
    red = 1
    for i in range(n):
        if rng.randrange(2 + i) < red:
            red += 1
    return red


def weather(rng, n, p):
    sunny = True
    for _ in range(n):
        if rng.random() < p:
            sunny = not sunny
    return sunny


def markov(rng, n):
    s = 0
    for _ in range(n):
        if s == 0:
            s = rng.choice([0, 1])
        else:
            s = rng.choice([0, 0, 0, 1])
    return s


def compound(rng, n):
    money = 1
    for _ in range(n):
        money *= rng.choice([1.5, 0.6])
    return money


def many_waits(rng, n, p):
    total = 0
    for _ in range(n):
        total += geometric(rng, p)
    return total


def meet(rng, w):
    return abs(rng.random() - rng.random()) <= w


def higher_die(rng, d):
    return max(rng.randint(1, d), rng.randint(1, d))


def normal_is_positive(rng, mu, s):
    return rng.gauss(mu, s) > 0


def normal_squared(rng, mu, s):
    return rng.gauss(mu, s) ** 2


def small_product(rng):
    return rng.random() * rng.random() < 0.5


def scaled(rng, n):
    return int(rng.random() * n)


def needle_of_any_length(rng, L):
    return rng.uniform(0, 0.5) <= L / 2 * math.sin(rng.uniform(0, math.pi))


def ruin_tested_last(rng, a, b):
    x = 0
    while True:
        x += rng.choice([-1, 1])
        if x == b:
            return True
        if x == -a:
            return False


def ruin_at_any_odds(rng, a, N, p):
    while 0 < a < N:
        a += 1 if rng.random() < p else -1
    return a == N


def family(rng, p):
    return rng.random() < p, rng.random() < p


def random_number_of_dice(rng, d):
    return sum(rng.randint(1, 6) for _ in range(rng.randint(1, d)))


def random_number_of_uniforms(rng, p):
    n = geometric(rng, p)
    return sum(rng.random() for _ in range(n))


def first_arrival(rng, a, b):
    return min(rng.expovariate(a), rng.expovariate(b))


def shared_birthday(rng, n, m):
    for i in range(n):
        if rng.randrange(m) < i:
            return True
    return False


def pig(rng):
    t = 0
    while (r := rng.randint(1, 6)) != 1:
        t += r
    return t


def flips_to_k_heads(rng, k, p):
    n = w = 0
    while w < k:
        n += 1
        w += rng.random() < p
    return n


def fourth_power(rng, n):
    s = 0
    for _ in range(n):
        s += rng.uniform(-1, 1)
    return s**4


def petersburg(rng):
    n = 0
    while rng.random() < 0.5:
        n += 1
    return 2**n


def signed(rng):
    return rng.randint(-1, 1) / rng.random()


def rounding(rng):
    return rng.randint(1, 10) * 0.1 <= 0.3


def divides_by_zero(rng, n):
    return 1 / rng.randrange(n)


def waits_that_double(rng, p):
    """An inner loop, in a loop whose total has no mean."""
    total = 1
    while rng.randrange(4):
        for _ in range(4):
            total += total * rng.randrange(2)
    return total


def never_leaves_the_inner_loop(rng):
    turns = 0
    while rng.randrange(2):
        while rng.randrange(2) < 2:
            turns += 1
    return turns


def signs_hide_an_infinite_mean(rng):
    size = 1
    for _ in range(geometric(rng, 0.25)):
        size *= rng.choice([-2, 2])
    return size


def tenths_add_up(rng):
    x, steps = 0, 0
    while x < 1:
        x, steps = x + 0.1, steps + rng.randint(1, 1)
    return steps


def forgets_to_return(rng, n):
    if rng.randrange(n):
        return 1


def range_of_a_float(rng, n):
    return rng.randrange(2 * n / 2)


def tie_behind_a_zero(rng):
    return rng.randrange(2) * rng.random() + 0.1 * 3 <= 0.3


def too_small_to_add(rng):
    return rng.randrange(2) and 1 + 1e-20 > 1


def heavy_tail(rng):
    return rng.randint(-1, 1) * rng.expovariate(rng.random())


def doubles_for_a_random_time(rng):
    size = 1
    for _ in range(int(rng.expovariate(0.1))):
        size *= rng.choice([-2, 2])
    return size


def recurs(rng):
    return rng.randrange(2) and 1 + recurs(rng)


FORMULAS = {
    provable.roll1_win: [whole("d", 2)],
    provable.fair_duration: [whole("start", 0, "goal"), whole("goal")],
    provable.unfair_ruin: [
        whole("start", 0, "goal"),
        whole("goal", 1),
        Parameter("p", above=0, below="1/2"),
    ],
    provable.coupons: [whole("n", 1)],
    provable.even_heads: [whole("n", 1), CHANCE],
    provable.squared_distance: [whole("n", 0)],
    provable.die_beats_die: [whole("a", 1, "b"), whole("b")],
    provable.dart: [],
    provable.needle: [],
    provable.race: [positive("a"), positive("b")],
}
MORE = {
    geometric: ("1/p", CHANCE),
    squared_wait: ("d*(2*d - 1)", whole("d", 1)),
    first_wins: ("1/(2 - p)", CHANCE),
    streak: ("(1 - p^k)/(p^k*(1 - p))", whole("k", 1), CHANCE),
    two_heads: ("(1 + p)/p^2", CHANCE),
    craps: ("244/495",),
    records: ("harmonic(n)", whole("n", 0)),
    any_six: ("1 - (5/6)^n", whole("n", 0)),
    distinct: ("m - m*(m - 1)^n/m^n", whole("n", 0), whole("m", 2)),
    polya: ("1 + n/2", whole("n", 0)),
    weather: ("(1 + (1 - 2*p)^n)/2", whole("n", 0), CHANCE),
    markov: ("2/5*(1 - (-1/4)^n)", whole("n", 0)),
    compound: ("(21/20)^n", whole("n", 0)),
    many_waits: ("n/p", whole("n", 0), CHANCE),
    meet: ("1 - (1 - w)^2", Parameter("w", 0, 1)),
    higher_die: ("(d + 1)*(4*d - 1)/(6*d)", whole("d", 1)),
    normal_is_positive: ("(1 + erf(mu/(s*sqrt(2))))/2", Parameter("mu"), positive("s")),
    normal_squared: ("mu^2 + s^2", Parameter("mu"), positive("s")),
    small_product: ("(1 + log(2))/2",),
    scaled: ("(n - 1)/2", whole("n", 1)),
    needle_of_any_length: ("2*L/pi", Parameter("L", above=0, high=1)),
    ruin_tested_last: ("a/(a + b)", whole("a", 1), whole("b", 1)),
    random_number_of_dice: ("7*(d + 1)/4", whole("d", 1)),
    random_number_of_uniforms: ("1/(2*p)", CHANCE),
    first_arrival: ("1/(a + b)", positive("a"), positive("b")),
    shared_birthday: ("1 - factorial(m)/(m^n*factorial(m - n))", whole("n", 0, "m"), whole("m", 1)),
    pig: ("20",),
    flips_to_k_heads: ("k/p", whole("k", 0), CHANCE),
    fourth_power: ("n/5 + n*(n - 1)/3", whole("n", 0)),
}


def root_of_nothing(rng, a):
    return math.sqrt(a * rng.random()) > 0


def coin_in_an_exponent(rng):
    return math.exp(rng.randint(0, 1) * rng.random()) <= 1


def same_square(rng):
    x, y = rng.random(), rng.random()
    return (x - y) ** 2 != (y - x) ** 2


def size_equals_gap(rng):
    x, y = rng.random(), rng.random()
    return math.sqrt((x - y) ** 2) == x - y


def copy_of_a_draw(rng, n):
    x = copy = rng.random()
    ties = 0
    for _ in range(n):
        ties += copy == x
        copy = copy * 1
    return ties


def heavy_ends(rng):
    x = rng.random()
    return rng.uniform(-1 / x, 1 / x)


def heavy_ends_after_a_loop(rng):
    turns = 0
    while rng.random() < 0.5:
        turns += 1
    return rng.uniform(-(4**turns), 4**turns)


def heavy_steps(rng):
    total = 0
    for turn in range(int(rng.expovariate(0.5))):
        total += rng.choice([-1, 1]) * 4**turn
    return total


def doubles_for_a_drawn_time(rng):
    product = 1
    for _ in range(rng.randint(0, int(rng.expovariate(0.5)))):
        product *= rng.choice([-4, 4])
    return product


def doubles_for_a_summed_time(rng, n):
    turns = sum(int(rng.expovariate(0.5)) for _ in range(n))
    product = 1
    for _ in range(turns):
        product *= rng.choice([-4, 4])
    return product


REFUSED = {
    root_of_nothing: ("rounding", Parameter("a", 0, 1)),
    coin_in_an_exponent: ("rounding",),
    same_square: ("rounding",),
    size_equals_gap: ("rounding",),
    copy_of_a_draw: ("rounding", whole("n", 1)),
    heavy_ends: ("may leave no mean",),
    heavy_ends_after_a_loop: ("grow too fast",),
    heavy_steps: ("not just added to",),
    doubles_for_a_drawn_time: ("not just added to",),
    doubles_for_a_summed_time: ("not just added to", whole("n", 1)),
    provable.doubling: ("not just added to", whole("stake", 1)),
    provable.walk_to_zero: ("finitely many values", whole("x", 0)),
    geometric: ("go on for ever", Parameter("p", 0, 1)),
    petersburg: ("grow too fast",),
    signed: ("large of either sign",),
    rounding: ("rounding",),
    tenths_add_up: ("finitely many values",),
    divides_by_zero: ("divides by zero", whole("n", 1)),
    waits_that_double: ("not just added to", CHANCE),
    never_leaves_the_inner_loop: ("go on for ever",),
    signs_hide_an_infinite_mean: ("not just added to",),
    forgets_to_return: ("may return None", whole("n", 1)),
    range_of_a_float: ("is an int", whole("n", 1)),
    tie_behind_a_zero: ("rounding",),
    too_small_to_add: ("rounding",),
    heavy_tail: ("may leave no mean",),
    doubles_for_a_random_time: ("not just added to",),
    recurs: ("recursion",),
    provable.roll1_win: ("never empty", whole("d", 0)),
    provable.die_beats_die: ("declare it whole", Parameter("a", 1), whole("b", 1)),
}


def name(simulator):
    return simulator.__name__


@pytest.fixture
def unconfirmed(monkeypatch):
    """The proof itself must be right, and not only caught by real runs."""
    monkeypatch.setattr(Confirmer, "require_agreement", lambda *_: "")


def is_same(found, text, parameters):
    known = sympy.S(parse_number(text, {each.name: each.symbol for each in parameters}))
    return sympy.simplify(found - known) == 0


@pytest.mark.parametrize("simulator", FORMULAS, ids=name)
def test_a_formula_is_found_and_proved(simulator):
    found = prove(simulator, *FORMULAS[simulator])
    assert found.proved
    assert is_same(found.formula, provable.FORMULAS[simulator][1], FORMULAS[simulator])
    assert "It also matches" in found.summary
    assert all(step.quotes for step in found.steps if step.premise)


@pytest.mark.usefixtures("unconfirmed")
@pytest.mark.parametrize("simulator", MORE, ids=name)
def test_more_formulas(simulator):
    text, *parameters = MORE[simulator]
    assert is_same(prove(simulator, *parameters).formula, text, parameters)


@pytest.mark.usefixtures("unconfirmed")
@pytest.mark.parametrize("simulator", REFUSED, ids=name)
def test_what_cannot_be_shown_is_refused(simulator):
    reason, *parameters = REFUSED[simulator]
    with pytest.raises(OutOfReachError, match=reason) as refusal:
        prove(simulator, *parameters)
    assert isinstance(refusal.value, DerivationError)


def test_a_formula_that_fails_only_far_out_gets_its_counterexample():
    with pytest.raises(DerivationError, match=r"At n=1001 .* 1/1000. The engine confirms") as error:
        prove(provable.wrong_when_large, whole("n", 1), formula="1/n")
    assert not isinstance(error.value, OutOfReachError)
    assert prove(provable.wrong_when_large, whole("n", 1, 1000), formula="1/n").proved


def test_a_false_formula_is_refuted_where_no_true_one_is_found():
    def highest(rng, n):
        return max([rng.randrange(n) for _ in range(3)])

    with pytest.raises(DerivationError, match=r"false.*engine confirms"):
        prove(highest, whole("n", 1), formula="n - 1")


@pytest.mark.usefixtures("unconfirmed")
def test_a_tie_that_has_a_chance_keeps_it():
    def larger(rng):
        return max(math.exp(rng.randint(0, 1) * rng.random()), 1)

    assert prove(larger).formula == sympy.E / 2


def test_the_fair_case_is_a_case_of_its_own():
    found = prove(ruin_at_any_odds, whole("a", 0, "N"), whole("N", 1), CHANCE)
    assert found.at(a=1, N=4, p="1/2").formula == sympy.Rational(1, 4)
    assert found.at(a=1, N=2, p="2/3").formula == sympy.Rational(2, 3)
    with pytest.raises(InputError, match="proved only for"):
        found.at(a=5, N=4, p="1/2")


Duel = namedtuple("Duel", "won turns")


def duel(rng, d):
    turns = 1
    while (roll := rng.randint(1, d)) > 2:
        turns += 1
    return Duel(roll == 1, turns)


def test_of_and_given():
    d, p = sympy.symbols("d p")
    assert prove(duel, whole("d", 2), of="turns", given=lambda x: x.won).formula == d / 2
    assert prove(duel, whole("d", 2), of=0).formula == sympy.S.Half
    assert prove(
        family, CHANCE, of=lambda x: x[0] and x[1], given=lambda x: True in x
    ).formula == p / (2 - p)
    with pytest.raises(OutOfReachError, match="some trials are kept"):
        prove(family, Parameter("p", 0, 1), of=0, given=lambda x: x[1])


def test_a_wrong_guess_is_never_proved(monkeypatch, unconfirmed):
    guess = monomials.guess
    monkeypatch.setattr(monomials, "guess", lambda *args: guess(*args) + 1)
    with pytest.raises(OutOfReachError, match="does not fit every state"):
        prove(provable.coupons, whole("n", 1))


def test_code_that_does_not_do_what_its_source_says_is_caught(monkeypatch):
    monkeypatch.setattr("exactprob.proving.operands.Arithmetic.truth", lambda *a: a[-1](True))
    with pytest.raises(OutOfReachError, match="does not show"):
        prove(lambda rng, n: 5 if rng.randrange(n) else 0, whole("n", 2))


def test_time_runs_out_with_the_step_that_it_was_at(monkeypatch):
    def for_ever(*_):
        while True:
            pass

    monkeypatch.setattr(monomials, "guess", for_ever)
    with pytest.raises(OutOfReachError, match="while trying to solve the equation of the loop"):
        prove(geometric, CHANCE, max_seconds=3)


def test_it_serves_as_an_exact_answer_and_in_a_problem():
    found = prove(provable.roll1_win, whole("d", 2))
    assert_agrees(partial(provable.roll1_win, d=3), found.at(d=3), tol=0.05)
    (shown,) = Problem("mine", derivations={"win": found.at}).shown()
    assert shown.proved
    assert "while (d := rng.randint(1, d)) != 1:" in shown._repr_html_()


@pytest.mark.parametrize("problem", shipped_problems(), ids=lambda problem: problem.name)
def test_shipped_results_follow_from_the_simulators(problem, unconfirmed):
    expected = {"roll1": 2, "cutoff": 2, "two_slip": 4, "binomial": 1, "monopoly": 0}
    proofs = [each.checked() for each in problem.source_proofs]
    assert [proof.proved for proof in proofs] == [True] * expected[problem.name]
    assert all(step.quotes for proof in proofs for step in proof.steps if step.premise)
