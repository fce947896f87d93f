"""A formula that is concluded holds at the closed ends of its domain, or is refused."""

import pytest
from sympy import Function, Integral, Piecewise, Pow, Sum, exp, log, oo, sqrt, symbols

from exactprob.errors import DerivationError
from exactprob.symbolic import Parameter, Proof

p, n, k, x = symbols("p n k x")
W, V, R = map(Function, "WVR")


def named(proof, first, second, value):
    proof.premise("One.", W(p), first)
    proof.premise("Another.", V(p), second)
    proof.define("Both.", "R", value)
    return proof.compute("Work it out.", "R")


def by_equal(proof):
    proof.premise("Both.", W(p), p**2)
    proof.equal("Cancel.", W(p) / p, p)
    return proof.premise("Again.", V(p), p)


def at_an_argument(proof):
    proof.premise("A share.", W(k, p), p / (k + p))
    proof.define("With none.", "R", W(0, p))
    return proof.compute("Work it out.", "R")


def in_a_table(proof):
    proof.premise("A share.", W(k), p / (k + p))
    return proof.table("List.", W(k), [0, 1])


def by_a_law(proof):
    s = proof.variable("s", -1, 1)
    generating = proof.premise("Two coins.", "G", Pow((p + p * s) / (2 * p), 2, evaluate=False))
    return proof.law("Expand.", W(k), generating, s)


UNDEFINED_AT_ZERO = {
    "a ratio": lambda proof: named(proof, p**2, p, W(p) / V(p)),
    "a name over a symbol": lambda proof: named(proof, p**2, p, W(p) / p),
    "a premise with a pole": lambda proof: named(proof, 1 / p, p, W(p) * V(p)),
    "a difference": lambda proof: named(proof, 1 / p, 1 / p, W(p) - V(p)),
    "a product with zero": lambda proof: named(proof, 0, log(p), W(p) * V(p)),
    "an inverse function": lambda proof: named(proof, log(p), p, exp(W(p))),
    "a root": lambda proof: named(proof, 1 / sqrt(p), p, W(p) ** 2 * V(p)),
    "in a sum": lambda proof: named(proof, p**2, p, Sum(k * W(p) / V(p), (k, 1, 3))),
    "a series": lambda proof: named(
        proof, Sum((1 - p) ** k, (k, 0, oo)), Sum((1 - p) ** k, (k, 0, oo)), W(p) - V(p)
    ),
    "an integral": lambda proof: named(proof, p, p, Integral(W(p) / (x + p) ** 2, (x, 0, 1))),
    "a premise alone": lambda proof: proof.premise("Odds.", "R", (1 - p) / p),
    "an equation": by_equal,
    "an argument": at_an_argument,
    "a table": in_a_table,
    "a law": by_a_law,
}


@pytest.mark.parametrize("steps", UNDEFINED_AT_ZERO.values(), ids=UNDEFINED_AT_ZERO)
def test_nothing_cancels_where_it_has_no_value(steps):
    proof = Proof(Parameter("p", above=0, below=1))
    assert proof.conclude("result", steps(proof)).proved
    proof = Proof(Parameter("p", low=0, below=1))
    with pytest.raises(DerivationError):
        proof.conclude("result", steps(proof))


def test_a_case_or_a_condition_may_keep_a_divisor_from_zero():
    proof = Proof(Parameter("p", 0, 1))
    result = named(proof, p**2, p, Piecewise((W(p) / V(p), p > 0), (7, True)))
    proof.equal("Cancel.", W(p) / V(p), p, given=p > 0)
    found = proof.conclude("ratio", result)
    assert [found.at(p=value).formula for value in (0, 1)] == [7, 1]


def test_a_fraction_within_a_fraction_has_no_value_at_its_pole():
    proof = Proof()
    proof.premise("A share.", W(k), 1 / (1 + 1 / k))
    with pytest.raises(DerivationError):
        proof.table("List.", W(k), [0, 1])


@pytest.mark.parametrize("value", [p ** (n - 1) - p**n, p**n + p ** (n - 1) * (1 - p) * n])
def test_a_tidy_form_keeps_the_value_at_an_end(value):
    proof = Proof(Parameter("p", 0, 1), Parameter("n", low=1, whole=True))
    proof.premise("A chance.", "R", value)
    found = proof.conclude("chance", proof.compute("Tidy.", "R"))
    assert [found.at(p=0, n=size).formula for size in (1, 2)] == [1, 0]
