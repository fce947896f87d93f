"""First-step recurrences: solved with a summing factor, and proved by induction."""

from __future__ import annotations

import sympy

from exactprob.errors import DerivationError
from exactprob.symbolic.algebra import (
    aligned,
    is_zero,
    require_defined,
    signs,
    tidy,
    with_positive_factors,
)
from exactprob.symbolic.balls import Expr, FiniteSum
from exactprob.symbolic.calculus import NoClosedFormError, antidifference, closed_product
from exactprob.symbolic.region import Bound, Region
from exactprob.symbolic.step import Step


def solve(
    text: str, left: Expr, right: Expr, unknown: Expr, first: Expr | None, region: Region
) -> list[Step]:
    """The steps from a recurrence to its solution, which is the last step's last side."""
    f, n = unknown.func, unknown.args[0]
    start = region.range_of(n)[0] if n.is_Symbol else sympy.nan
    if n not in region.whole or not start.is_Integer:
        raise DerivationError(f"Declare {n} as a whole number with a lowest value.")
    if any(bound.expr.has(n) and bound.expr.free_symbols != {n} for bound in region.bounds):
        raise DerivationError(f"The range of {n} must not depend on another symbol.")
    later = region.where(Bound(n - start - 1))
    equation = left - right
    if bool(equation.has(sympy.Sum)) == (first is not None):
        raise DerivationError(
            f"Give first=, the value at {n} = {start}, exactly when the recurrence has no sum."
        )
    if first is None:
        require_defined(left, region)
        require_defined(right, region)
        first, equation = _subtract_neighbours(equation, unknown, start, region)
        steps = [
            Step(text, (left, right), premise=True),
            Step(f"Solve it at {n} = {start}.", (f(start), first)),
        ]
        sentence = "Subtract neighbours to cancel the sum."
    else:
        require_defined(left, later)
        require_defined(right, later)
        require_defined(first, region)
        if first.has(f, n):
            raise DerivationError(f"The first value must not depend on {n} or on {f}.")
        steps = [
            Step(text, (left, right), premise=True, given=n > start),
            Step("The first case is given.", (f(start), first), premise=True),
        ]
        sentence = "Collect terms."
    a, b, c = _coefficients(equation, f(n), f(n - 1))
    if 0 in signs(a, later):
        raise DerivationError(f"The factor {a} of {unknown} may be zero, so it is not determined.")
    ratio = with_positive_factors(sympy.factor(-b / a), later)
    extra = tidy(aligned(-c / a, later))
    steps.append(Step(sentence, (unknown, ratio * f(n - 1) + extra), given=n > start))
    return steps + _first_order(unknown, ratio, extra, start, first, region)


def _subtract_neighbours(
    equation: Expr, unknown: Expr, start: Expr, region: Region
) -> tuple[Expr, Expr]:
    """The first value, and an equation between the unknown at n and at n - 1."""
    f, n = unknown.func, unknown.args[0]
    total, *others = equation.atoms(sympy.Sum)
    (k, low, high), *inner = total.limits
    if others or inner or total.function.has(n) or not low.is_Integer or high not in (n, n - 1):
        raise DerivationError(
            f"Write the recurrence with one sum, from a fixed start up to {n} or {n - 1}, "
            f"with {n} outside it."
        )
    if high.subs(n, start) < low - 1:
        raise DerivationError(f"At {n} = {start} the sum runs backward. Check its limits.")
    weight, rest = _coefficients(equation, total)
    if 0 in signs(weight, region):
        raise DerivationError(f"The factor {weight} of the sum may be zero.")
    value = -rest / weight
    terms = [total.function.subs(k, i) for i in range(low, high.subs(n, start) + 1)]
    a, c = _coefficients(sympy.Add(*terms) - value.subs(n, start), f(start))
    if 0 in signs(a, region):
        raise DerivationError(f"The recurrence does not determine {f(start)}.")
    first = with_positive_factors(tidy(-c / a), region)
    return first, value - value.subs(n, n - 1) - total.function.subs(k, high)


def _coefficients(expr: Expr, *unknowns: Expr) -> list[Expr]:
    """The multiple of each unknown in a linear expression, and then its constant."""
    stand_ins = [sympy.Dummy() for _ in unknowns]
    linear = expr.xreplace(dict(zip(unknowns, stand_ins, strict=True)))
    found = [sympy.factor(linear.diff(x)) for x in stand_ins]
    found.append(linear.xreplace(dict.fromkeys(stand_ins, sympy.S.Zero)))
    functions = [u.func for u in unknowns if not isinstance(u, sympy.Sum)]
    rebuilt = sympy.Add(*(c * x for c, x in zip(found, [*stand_ins, 1], strict=True)))
    if any(c.has(*stand_ins, *functions) for c in found) or not is_zero(linear - rebuilt, Region()):
        names = " and ".join(map(str, unknowns))
        raise DerivationError(f"The recurrence must come down to one that is linear in {names}.")
    return found


def _first_order(
    unknown: Expr, ratio: Expr, extra: Expr, start: Expr, first: Expr, region: Region
) -> list[Step]:
    """Solve f(n) = ratio f(n - 1) + extra, for n above start."""
    n = unknown.args[0]
    later = region.where(Bound(n - start - 1))
    j = next(x for x in sympy.symbols("j i m j_1") if not sympy.Tuple(unknown, ratio, extra).has(x))
    product = sympy.Product(ratio.subs(n, j), (j, start + 1, n))
    closed = closed_product(product, region)
    if extra == 0 and closed is None:
        require_defined(product, region)
        return [Step("Apply it again and again.", (unknown, first * product))]
    if closed is None or (extra != 0 and 0 in signs(closed, region)):
        raise DerivationError(f"Found no summing factor for {product} that is never zero.")
    steps = []
    solution = first * closed
    if extra != 0:
        term = tidy(extra / closed)
        total = FiniteSum(term.subs(n, j), (j, start + 1, n))
        sentence = "Multiply by the summing factor, and add up the differences."
        if closed == 1:
            sentence = "Add up the differences."
        steps.append(Step(sentence, (unknown / closed, first + total)))
        try:
            primitive = antidifference(term, n, later)
        except NoClosedFormError:
            require_defined(total, region)
            return [
                *steps,
                Step("The sum has no closed form.", (unknown, closed * (first + total))),
            ]
        solution = closed * (first + primitive - primitive.subs(n, start))
    solution = with_positive_factors(sympy.powsimp(tidy(solution), combine="exp"), region)
    require_defined(solution, region)
    step = ratio * solution.subs(n, n - 1) + extra - solution
    if not (is_zero(solution.subs(n, start) - first, region) and is_zero(step, later)):
        raise DerivationError(f"Cannot prove {solution} by induction.")
    sentence = f"This holds at {n} = {start} and meets the recurrence, so by induction for all {n}."
    return [*steps, Step(sentence, (unknown, solution))]
