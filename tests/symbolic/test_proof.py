"""A true step is accepted, and a false one raises, even when it fails at a single point."""

from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import (
    Abs,
    Derivative,
    Eq,
    Function,
    Integral,
    Limit,
    Max,
    Min,
    Piecewise,
    Product,
    S,
    Sum,
    binomial,
    exp,
    factorial,
    floor,
    harmonic,
    log,
    oo,
    sqrt,
)

from exactprob.errors import DerivationError, InputError
from exactprob.symbolic import Parameter, Proof, indicator

n, p, x, k, j, u, v, A, B = sympy.symbols("n p x k j u v A B")
W = Function("W")


def proof():
    return Proof(Parameter("n", low=0, whole=True), Parameter("p", 0, 1), Parameter("x"))


TRUE = [
    ((x + 1) ** 2, x**2 + 2 * x + 1),
    (Sum(k**2, (k, 1, n)), n * (n + 1) * (2 * n + 1) / 6),
    (Sum(1 / (k * (k + 1)), (k, 1, n)), n / (n + 1)),
    (Sum(harmonic(k), (k, 1, n)), (n + 1) * harmonic(n) - n),
    (Sum(k / 2**k, (k, 1, oo)), 2),
    (Sum(1 / k**2, (k, 1, oo)), sympy.pi**2 / 6),
    (Sum((p / 2) ** k, (k, 0, n + 1)), Sum((p / 2) ** k, (k, 0, n + 1))),
    (Sum(n, (n, 1, n)), n * (n + 1) / 2),
    (Sum(indicator(2 * k <= n), (k, 1, n)), floor(n / 2)),
    (Product(k + 1, (k, 1, n)), factorial(n + 1)),
    (Integral(Max(u, p), (u, 0, 1)), (1 + p**2) / 2),
    (Integral(indicator(u + v < p), (u, 0, 1), (v, 0, 1)), p**2 / 2),
    (Integral(indicator(Eq(u, p)), (u, 0, 1)), 0),
    (Integral(u * exp(-(p + 1) * u), (u, 0, oo)), 1 / (p + 1) ** 2),
    (Abs(x), Max(x, -x)),
    (sqrt(p**2), p),
    (log(4 * (p + 1)), 2 * log(2) + log(p + 1)),
    (0.1 * x + x / 5, 3 * x / 10),
]
FALSE = [
    ((x + 1) ** 2, x**2 + 1),
    (x, x + S(10) ** -400),
    (sqrt(2), S(14142135623730951) / 10**16),
    (exp(sympy.pi * sqrt(163)), 262537412640768744),
    ((n**2 - 4) / (n - 2), n + 2),
    ((n**2 - 10**12) / (n - 10**6), n + 10**6),
    (sqrt(x**2), x),
    (log(x**2), 2 * log(x)),
    (sqrt((n - 1000) ** 2), 1000 - n),
    (indicator(p < 1), 1),
    (indicator(Eq(n, 12345)), 0),
    (indicator(Eq(p, sqrt(2) / 2)), 0),
    (indicator(x**2 > 0), 1),
    (Piecewise((1, p > 0)), 1),
    (Min(n, 10**9), n),
    (floor(x), x),
    (S.NegativeOne**n, 1),
    (0**n, 0),
    (n * factorial(n - 1), factorial(n)),
    (harmonic(n - 1) + 1 / n, harmonic(n)),
    (binomial(n, 3) * factorial(n - 3) * 6, factorial(n)),
    (Sum(1, (k, 3, n)), n - 2),
    (Sum(1, (k, 0, x)), x + 1),
    (Sum(p**k, (k, 0, n)), (1 - p ** (n + 1)) / (1 - p)),
    (Sum((1 - p) * p**k, (k, 0, oo)), 1),
    (Sum(S.NegativeOne**k, (k, 0, oo)), S.Half),
    (Sum(2**k, (k, 0, oo)), -1),
    (Sum(1 / ((k - 5) * (k - 4)), (k, 0, 10)), -S(11) / 30),
    (Sum(S.NegativeOne**k * binomial(n, k), (k, 0, n)), 0),
    (Sum(1 / k, (k, 1, oo)) - Sum(1 / j, (j, 1, oo)), 0),
    (Product(k - 3, (k, 1, n)), 0),
    (Integral(1 / u**2, (u, -1, 1)), -2),
    (Integral(1 / u, (u, -1, 1)), 0),
    (Integral(1 / (2 + sympy.cos(u)), (u, 0, 2 * sympy.pi)), 0),
    (Integral(p * exp(-p * u), (u, 0, oo)), 1),
    (Integral(indicator(u < x), (u, 0, 1)), x),
    (Integral(u, (u, -oo, oo)), 0),
    (Limit(p**k, k, oo), 0),
    (Limit(1 / (p * k), k, oo), 0),
    (Limit(p * k / (p * k + 1), k, oo), 1),
    (Derivative(Abs(x), x) ** 2, 1),
    (W(n), W(n + 1)),
]


@pytest.mark.parametrize(("left", "right"), TRUE, ids=str)
def test_a_true_step_is_accepted_and_its_twin_is_not(left, right):
    proof().equal("True.", left, right)
    with pytest.raises(DerivationError):
        proof().equal("Off by a little.", left, right + p / 10**20)


@pytest.mark.parametrize(("left", "right"), FALSE, ids=lambda side: str(side)[:60])
def test_a_false_step_raises(left, right):
    with pytest.raises(DerivationError, match=r'Step 1 \("False."\) does not check'):
        proof().equal("False.", left, right)


def test_a_false_step_shows_where_it_fails():
    with pytest.raises(DerivationError, match=r"It is false: at n = 1, .* is 1/2"):
        Proof(Parameter("n", 0, whole=True)).equal("Add.", Sum(k, (k, 1, n)), n**2 / 2)


@pytest.mark.parametrize("gap", [p * (1 - p), (x - sqrt(2)) ** 2, n**2 - n + 1, 1 - p * p, exp(x)])
def test_a_true_inequality(gap):
    proof().at_least("True.", gap, 0)
    with pytest.raises(DerivationError):
        proof().at_least("Reversed.", 0, gap)


@pytest.mark.parametrize(
    "gap",
    [(p - S(1) / 3) ** 2 - S(10) ** -30, x**3, 10**9 - n, 1 / p, p * x, (x - 1) * (x - 1.001)],
)
def test_a_false_inequality(gap):
    with pytest.raises(DerivationError):
        proof().at_least("False.", gap, 0)


@pytest.mark.parametrize("gap", [p, x**2, (x**2 - 2) ** 2, binomial(n, 2), harmonic(n)])
def test_a_strict_inequality_fails_at_a_zero(gap):
    with pytest.raises(DerivationError):
        proof().at_least("False.", gap, 0, strict=True)


def test_a_step_about_nothing_raises():
    with pytest.raises(DerivationError, match="No value"):
        proof().equal("Vacuous.", 0, 1, given=p > 2)


def test_a_symbol_cannot_bring_its_own_assumptions():
    with pytest.raises(InputError, match="assumptions"):
        proof().equal("Smuggled.", sympy.Symbol("x", positive=True), x)


def test_only_a_result_on_the_whole_domain_can_be_concluded():
    steps = proof()
    steps.equal("On part of it.", Abs(x), x, given=x > 0)
    helper = steps.variable("j", 1, n, whole=True)
    steps.equal("Where the helper exists.", Min(n, 1) + helper - Abs(helper), 1)
    for claimed in (x, 1, p):
        with pytest.raises(DerivationError, match="No step arrives"):
            steps.conclude("claim", claimed)


@settings(max_examples=12, deadline=None)
@given(slope=st.sampled_from([-2, -1, 1, 3]), shift=st.integers(-2, 2), strict=st.booleans())
def test_sums_over_cases_equal_brute_force(slope, shift, strict):
    def term(k, j, x, when):
        return when(slope * k < x if strict else slope * k <= x) * when(j + shift > k) * (j + 1)

    total = proof().compute("Add.", "S", Sum(term(k, j, x, indicator), (j, 0, 4), (k, 0, 3)))
    for point in (-7, -2, Fraction(-1, 2), 0, Fraction(1, 2), 1, 3, 9, 10):
        expected = sum(term(k, j, point, int) for k in range(4) for j in range(5))
        assert total.subs(x, point) == expected


@pytest.mark.parametrize(
    ("right", "first", "rule"),
    [
        (2 * W(n - 1) + 1, 0, lambda m, w: 2 * w[-1] + 1),
        (n * W(n - 1) + 1, 1, lambda m, w: m * w[-1] + 1),
        (W(n - 1) / 3 + n, 5, lambda m, w: w[-1] / 3 + m),
        (
            (1 + 2 * Sum(W(k), (k, 0, n - 1))) / (n + 1),
            None,
            lambda m, w: (1 + 2 * sum(w)) / S(m + 1),
        ),
    ],
)
def test_recurrences_equal_their_iteration(right, first, rule):
    steps = proof()
    found = steps.conclude("w", steps.first_step("Rule.", W(n), right, first=first))
    values = [S(first) if first is not None else rule(0, [])]
    for m in range(1, 8):
        values.append(rule(m, values))
    assert [found.at(n=m).formula for m in range(8)] == values


@pytest.mark.parametrize(
    ("right", "first"),
    [
        (W(n - 1) ** 2, 2),
        (W(n - 1) + W(n - 2), 1),
        (W(n - 1) / (n - 5), 1),
        (W(n) * (n - 2) + W(n - 1), 1),
        (W(n - 1) + 1, None),
        (Sum(W(k), (k, 0, n)), None),
        (Sum(W(k), (k, 3, n - 1)) + 1, None),
    ],
)
def test_a_recurrence_that_cannot_be_solved_raises(right, first):
    with pytest.raises(DerivationError):
        proof().first_step("Rule.", W(n), right, first=first)


def game():
    return Proof(Parameter("A", 0, 1), Parameter("B", 0, 1))


def test_a_best_response_may_be_an_end_or_jump_between_peaks():
    best = game().best_response((A - B) ** 2, A)
    assert [best.subs(B, b) for b in (0, S(2) / 5, S(3) / 5, 1)] == [1, 1, 0, 0]


def test_a_payoff_with_a_jump_is_refused():
    with pytest.raises(DerivationError, match="jumps"):
        game().best_response(A * indicator(A < B), A)


def test_a_stationary_point_that_is_no_equilibrium_is_passed_over():
    def merit(s):
        return (s - S(1) / 3) ** 2

    assert game().equilibrium(merit(A) - merit(B), A, B) == 1
    with pytest.raises(DerivationError, match="constant"):
        game().equilibrium(A * B, A, B)
    with pytest.raises(DerivationError, match="no single strategy"):
        game().equilibrium((A - B) * (1 - 2 * Abs(A - B)), A, B)


def test_a_sum_with_no_closed_form_still_evaluates():
    total = proof().compute("Add.", "S", Sum(binomial(n, k) / (k * k + 1), (k, 0, n)))
    expected = sum(Fraction(int(binomial(300, i)), i * i + 1) for i in range(301))
    assert float(total.subs(n, 300)) == pytest.approx(float(expected), rel=1e-14)
