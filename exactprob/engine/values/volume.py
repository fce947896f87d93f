"""Exact integrals over polytopes, and exact sums over their integer points.

One variable at a time is integrated out between its greatest lower and least upper bound, with a
case for each pair of bounds that may be those. Sums go the same way, by Faulhaber's formula.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from math import gcd
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq, fmpq_mpoly_ctx, fmpq_poly

from exactprob.markov.weights import ONE, ZERO

Box: TypeAlias = dict[int, tuple[Any, Any]]
"""The least and greatest value of each variable."""


class LinearForm(NamedTuple):
    """A linear form in numbered variables. As a constraint it says that its value is ≥ 0."""

    terms: dict[int, Any]
    constant: Any

    def plus(self, other: LinearForm, factor: Any = 1) -> LinearForm:
        terms = dict(self.terms)
        for variable, coefficient in other.terms.items():
            if total := terms.get(variable, ZERO) + coefficient * factor:
                terms[variable] = total
            else:
                terms.pop(variable, None)
        return LinearForm(terms, self.constant + other.constant * factor)

    def times(self, factor: Any) -> LinearForm:
        terms = {v: c * factor for v, c in self.terms.items()} if factor else {}
        return LinearForm(terms, self.constant * factor)

    def shifted(self, amount: Any) -> LinearForm:
        return LinearForm(self.terms, self.constant + amount)

    def without(self, variable: int) -> LinearForm:
        return LinearForm({v: c for v, c in self.terms.items() if v != variable}, self.constant)

    def fixing(self, variable: int, value: Any) -> LinearForm:
        return self.without(variable).shifted(self.terms.get(variable, ZERO) * value)

    def span(self, box: Box) -> tuple[Any, Any]:
        least = greatest = self.constant
        for variable, coefficient in self.terms.items():
            low, high = box[variable] if coefficient > 0 else box[variable][::-1]
            least, greatest = least + coefficient * low, greatest + coefficient * high
        return least, greatest


def measure(
    box: Box, constraints: Iterable[LinearForm], whole: bool, of: LinearForm | None = None
) -> Any:
    """The integral of a form (by default 1) over a polytope, or its sum over the whole points."""
    ring = fmpq_mpoly_ctx.get(("x", len(box)), "lex")
    integrator = _Integrator(ring, {variable: i for i, variable in enumerate(box)}, whole)
    integrand = ring.constant(1) if of is None else integrator.polynomial(of)
    return integrator.total(integrand, box, list(constraints))


class _Integrator:
    """Integrates, or sums, polynomials over one polytope, a variable at a time."""

    def __init__(self, ring: Any, index: dict[int, int], whole: bool) -> None:
        self.ring, self.index, self.whole = ring, index, whole
        self.generators = ring.gens()

    def polynomial(self, form: LinearForm) -> Any:
        terms = (c * self.generators[self.index[v]] for v, c in form.terms.items())
        return sum(terms, self.ring.constant(form.constant))

    def total(self, integrand: Any, box: Box, constraints: list[LinearForm]) -> Any:
        simplified = self._simplify(dict(box), constraints)
        if simplified is None or integrand.is_zero():
            return ZERO
        box, constraints = simplified
        if not box:
            return integrand.leading_coefficient()
        # A sum has a closed form only between bounds that are whole numbers.
        candidates = [
            v
            for v in box
            if not self.whole or all(abs(c.terms.get(v, ONE)) == 1 for c in constraints)
        ]
        if not candidates:
            return self._by_values(integrand, box, constraints)
        variable = min(reversed(candidates), key=lambda v: _cases(v, constraints))
        low, high = box.pop(variable)
        lowers, uppers, others = [LinearForm({}, low)], [LinearForm({}, high)], []
        for constraint in constraints:
            if coefficient := constraint.terms.get(variable):
                bound = constraint.without(variable).times(-1 / coefficient)
                (lowers if coefficient > 0 else uppers).append(bound)
            else:
                others.append(constraint)
        primitive = self._primitive(integrand, self.index[variable])
        result = ZERO
        for (lower, greatest), (upper, least) in product(
            self._extremes(lowers, 1), self._extremes(uppers, -1)
        ):
            case = self._simplify(dict(box), [*others, *greatest, *least, upper.plus(lower, -1)])
            if case is not None:
                end = self._at(primitive, variable, upper.shifted(int(self.whole)))
                result += self.total(end - self._at(primitive, variable, lower), *case)
        return result

    def _extremes(
        self, bounds: list[LinearForm], sign: int
    ) -> Iterator[tuple[LinearForm, list[LinearForm]]]:
        """Each bound, with the constraints under which it is the first of the tightest."""
        for i, bound in enumerate(bounds):
            gaps = [
                bound.plus(other, -1).times(sign).shifted(-int(self.whole and j < i))
                for j, other in enumerate(bounds)
                if j != i
            ]
            yield bound, gaps

    def _by_values(self, integrand: Any, box: Box, constraints: list[LinearForm]) -> Any:
        variable = min(box, key=lambda v: box[v][1] - box[v][0])
        low, high = box.pop(variable)
        result = ZERO
        for value in map(fmpq, range(int(low), int(high) + 1)):
            fixed = [constraint.fixing(variable, value) for constraint in constraints]
            result += self.total(self._at(integrand, variable, LinearForm({}, value)), box, fixed)
        return result

    def _primitive(self, integrand: Any, position: int) -> Any:
        if not self.whole:
            return integrand.integral(position)
        x, result = self.generators[position], self.ring.constant(0)
        for powers, coefficient in integrand.terms():
            rest = self.ring.term(coefficient, (*powers[:position], 0, *powers[position + 1 :]))
            result += rest * sum(c * x**k for k, c in enumerate(_power_sum(int(powers[position]))))
        return result

    def _at(self, polynomial: Any, variable: int, form: LinearForm) -> Any:
        if not form.terms:
            return polynomial.subs({self.index[variable]: form.constant})
        arguments = list(self.generators)
        arguments[self.index[variable]] = self.polynomial(form)
        return polynomial.compose(*arguments)

    def _simplify(
        self, box: Box, constraints: list[LinearForm]
    ) -> tuple[Box, list[LinearForm]] | None:
        """Fold bounds into the box and drop what is implied. None if plainly nothing is left.

        Of parallel constraints only the tightest stays, so no two bounds are ever the same form.
        """
        tightest: dict[object, LinearForm] = {}
        for constraint in constraints:
            if not constraint.terms:
                if constraint.constant < 0:
                    return None
                continue
            constraint = self._normalised(constraint)
            if len(constraint.terms) == 1:
                ((variable, sign),) = constraint.terms.items()
                low, high = box[variable]
                if sign > 0:
                    box[variable] = max(low, -constraint.constant), high
                else:
                    box[variable] = low, min(high, constraint.constant)
                continue
            direction = frozenset((v, int(c.p), int(c.q)) for v, c in constraint.terms.items())
            if direction not in tightest or constraint.constant < tightest[direction].constant:
                tightest[direction] = constraint
        if any(low > high or (low == high and not self.whole) for low, high in box.values()):
            return None
        kept = []
        for constraint in tightest.values():
            least, greatest = constraint.span(box)
            if greatest < 0 or (greatest == 0 and not self.whole):
                return None
            if least < 0:
                kept.append(constraint)
        return box, kept

    def _normalised(self, constraint: LinearForm) -> LinearForm:
        if not self.whole:
            return constraint.times(1 / abs(constraint.terms[min(constraint.terms)]))
        scaled = constraint.times(fmpq(1, gcd(*(int(c) for c in constraint.terms.values()))))
        return LinearForm(scaled.terms, fmpq(scaled.constant.floor()))


def _cases(variable: int, constraints: list[LinearForm]) -> int:
    signs = [c.terms[variable] > 0 for c in constraints if variable in c.terms]
    return (1 + sum(signs)) * (1 + len(signs) - sum(signs))


@cache
def _power_sum(power: int) -> list[Any]:
    """The coefficients of the polynomial S with S(x + 1) - S(x) = x ** power."""
    return (fmpq_poly.bernoulli_poly(power + 1) / (power + 1)).coeffs()
