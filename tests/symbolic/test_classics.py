"""Textbook results, each derived from its definition and compared with the known answer."""

from fractions import Fraction
from math import perm

import pytest
import sympy
from sympy import Function, Integral, Product, S, Sum, binomial, exp, factorial, harmonic, oo

from exactprob.errors import DerivationError
from exactprob.symbolic import Parameter, Proof

n, k, p, i, N, r, x = sympy.symbols("n k p i N r x")
W = Function("W")
COUNT, SIZE = Parameter("n", low=0, whole=True), Parameter("n", low=1, whole=True)
CHANCE, INSIDE = Parameter("p", 0, 1), Parameter("p", above=0, below=1)
MASS = binomial(n, k) * p**k * (1 - p) ** (n - k)


def computed(expression, *parameters):
    proof = Proof(*parameters)
    proof.premise("The rule.", "S", expression)
    result = proof.conclude("s", proof.compute("Work it out.", "S"))
    assert result.proved
    return result


@pytest.mark.parametrize(
    ("expression", "parameters", "expected"),
    [
        (Sum(MASS, (k, 0, n)), [COUNT, CHANCE], 1),
        (Sum(k * MASS, (k, 1, n)), [COUNT, CHANCE], n * p),
        (Sum((k - n * p) ** 2 * MASS, (k, 0, n)), [COUNT, CHANCE], n * p * (1 - p)),
        (Sum((1 + (-1) ** k) / 2 * MASS, (k, 0, n)), [COUNT, CHANCE], (1 + (1 - 2 * p) ** n) / 2),
        (Sum(binomial(n, k) ** 2, (k, 0, n)), [COUNT], binomial(2 * n, n)),
        (Sum(binomial(n, k) / (k + 1), (k, 0, n)), [COUNT], (2 * 2**n - 1) / (n + 1)),
        (Sum(binomial(k + 3, 3), (k, 0, n)), [COUNT], binomial(n + 4, 4)),
        (Sum(k**2 * exp(-p) * p**k / factorial(k), (k, 0, oo)), [CHANCE], p * (p + 1)),
        (
            Sum(k * binomial(k - 1, n - 1) * p**n * (1 - p) ** (k - n), (k, n, oo)),
            [SIZE, INSIDE],
            n / p,
        ),
        (Sum(n / (n - k), (k, 0, n - 1)), [SIZE], n * harmonic(n)),
        (Sum(1 / (n + k), (k, 1, n)), [SIZE], harmonic(2 * n) - harmonic(n)),
        (Integral(x * n * x ** (n - 1), (x, 0, 1)), [SIZE], n / (n + 1)),
        (Integral(1 - x**n, (x, 0, 1)), [COUNT], n / (n + 1)),
        (Product(1 - 1 / (k + 1) ** 2, (k, 1, n)), [COUNT], (n + 2) / (2 * (n + 1))),
        (Product(2**-k, (k, 1, n)), [COUNT], 2 ** (-n * (n + 1) / 2)),
    ],
    ids=lambda value: str(value)[:50],
)
def test_sums_integrals_and_products(expression, parameters, expected):
    found = computed(expression, *parameters).formula
    assert sympy.expand(sympy.together(found - expected).as_numer_denom()[0]) == 0


@pytest.mark.parametrize(
    "expression",
    [
        Sum((-1) ** k * binomial(n, k), (k, 0, n)),
        Sum(k**3 * binomial(n, k) * (-2) ** k, (k, 2, n + 2)),
        Sum(k * binomial(n + 2, k) * binomial(3, n - k), (k, 0, n)),
        Sum(binomial(n + 1, k), (k, 0, n)),
        Sum(1 / (k - n - 1) ** 2, (k, 0, n)),
        Product((2 * k - 1) / (2 * k), (k, 1, n)),
        Product(3 - k, (k, 0, n)),
        Product(-2 * (k + 20), (k, 1, n)),
        Product((1 - 2 * k) * (k + 25) ** 2, (k, 1, n)),
    ],
    ids=str,
)
def test_edges_equal_the_terms_taken_one_by_one(expression):
    found, (_, low, high) = computed(expression, COUNT), expression.limits[0]
    combine = sympy.Mul if isinstance(expression, Product) else sympy.Add
    for m in range(7):
        terms = (expression.function.subs({n: m, k: j}) for j in range(low, high.subs(n, m) + 1))
        assert found.at(n=m).formula == combine(*terms)


@pytest.mark.parametrize("most", [60, None])
def test_birthdays(most):
    different = Product(1 - k / S(365), (k, 0, n - 1))
    shared = computed(1 - different, Parameter("n", 1, most, whole=True))
    assert shared.formula == 1 - binomial(365, n) * factorial(n) / 365**n
    for people in (1, 23, most or 400):
        assert shared.at(n=people).formula == 1 - Fraction(perm(365, people), 365**people)


def ruin(chance, cost, last, *parameters):
    proof = Proof(Parameter("i", low=0, whole=True), Parameter("N", low=1, whole=True), *parameters)
    proof.require(i <= N, "the gambler starts at or under the goal.")
    step = cost + chance * W(i + 1) + (1 - chance) * W(i - 1)
    return proof.conclude("ruin", proof.first_step("Bet once.", W(i), step, first=0, last=last))


def test_the_gamblers_ruin():
    assert ruin(S.Half, 0, 1).formula == i / N
    assert ruin(S.Half, 1, 0).formula == i * (N - i)
    wins, bets = ruin(p, 0, 1, INSIDE), ruin(p, 1, 0, INSIDE)
    assert (wins.proved, bets.proved) == (True, True)
    chances = ("1/3", "1/2", "2/3")
    assert [wins.at(i=2, N=5, p=c).formula * 155 for c in chances] == [15, 62, 120]
    assert [bets.at(i=2, N=5, p=c).formula * 31 for c in chances] == [141, 186, 174]
    with pytest.raises(DerivationError, match="may be zero"):
        ruin(p, 0, 1, CHANCE)


def test_coupons_counted_from_the_end():
    proof = Proof(Parameter("k", low=0, whole=True), SIZE)
    proof.require(k <= n, "there are n kinds.")
    left = proof.first_step("Open a box.", W(k), 1 + (k * W(k) + (n - k) * W(k + 1)) / n, last=0)
    assert left == n * harmonic(n - k)


@pytest.mark.parametrize(
    ("right", "first"),
    [
        (p * (1 - W(n - 1)) + (1 - p) * W(n - 1), (1,)),
        (p * W(n - 1) + n, (0,)),
        (W(n - 1) / 2 + W(n - 2) / 4, (1, 1)),
        (2 * W(n - 1) - W(n - 2) + n, (p, 1)),
        ((p + S(3) / 2) * W(n - 1) - (p + S.Half) * W(n - 2) + 1, (0, 1)),
    ],
    ids=str,
)
def test_recurrences_with_a_parameter_equal_their_iteration(right, first):
    proof = Proof(COUNT, CHANCE)
    found = proof.conclude("w", proof.first_step("Rule.", W(n), right, first=first))
    for chance in (S.Zero, S.One / 3, S.Half, S.One):
        values = {W(m): S(value).subs(p, chance) for m, value in enumerate(first)}
        for m in range(len(first), 6):
            values[W(m)] = right.subs({n: m, p: chance}).subs(values)
        assert [found.at(n=m, p=chance).formula for m in range(6)] == list(values.values())


@pytest.mark.parametrize(
    "right",
    [
        W(n - 1) + W(n + 1),
        -2 * (W(n - 1) + W(n + 1)) / 5 + W(n + 2),
        (n * W(n - 1) + W(n + 1)) / (n + 1),
        (W(n - 1) + W(n + 1)) / 2 + 2**n,
    ],
    ids=str,
)
def test_a_boundary_problem_out_of_reach_is_refused(right):
    proof = Proof(Parameter("n", 0, 6, whole=True))
    with pytest.raises(DerivationError):
        proof.first_step("Rule.", W(n), right, first=0, last=1)


def test_a_boundary_problem_with_many_solutions_is_refused():
    proof = Proof(Parameter("n", 0, 6, whole=True))
    with pytest.raises(DerivationError):
        proof.first_step("Rule.", W(n + 1), W(n - 1), solve_for=W(n), first=0, last=0)
