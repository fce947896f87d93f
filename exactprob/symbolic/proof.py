"""Steps that are checked as they are written."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from exactprob.errors import DerivationError, InputError
from exactprob.symbolic import games, recurrences
from exactprob.symbolic.algebra import counterexample, is_zero, signs, tidy, with_positive_factors
from exactprob.symbolic.balls import Expr
from exactprob.symbolic.cases import cases, joined, split
from exactprob.symbolic.derivation import Derivation, Requirement
from exactprob.symbolic.formulas import as_expression, map_formula, parts_of, symbols_of
from exactprob.symbolic.parameter import Parameter, region_of
from exactprob.symbolic.printing import plain
from exactprob.symbolic.region import Bound, Region
from exactprob.symbolic.step import Step

_ALLOWED_SIGNS = {"=": {0}, "≥": {0, 1}, ">": {1}}


class Proof:
    """A derivation being written. Each step is a premise, or is checked on the whole domain.

    Args:
        *parameters: The parameters, whose domains each step is checked on.

    Examples:
        >>> from sympy import Sum, Symbol
        >>> d, k = Parameter("d", low=1, whole=True), Symbol("k")
        >>> proof = Proof(d)
        >>> rule = proof.premise("The die is fair.", "mean", Sum(k / d.symbol, (k, 1, d.symbol)))
        >>> proof.conclude("die.mean", proof.compute("Add them.", "mean", rule)).at(d=6).formula
        7/2
    """

    def __init__(self, *parameters: Parameter) -> None:
        names = [parameter.name for parameter in parameters if isinstance(parameter, Parameter)]
        if len(set(names)) != len(parameters):
            raise InputError("Proof takes Parameter objects with different names.")
        self._parameters = parameters
        self._region = region_of(*(p for p in parameters if not p.choices))
        if self._region.is_empty():
            raise InputError("No value is in the parameters' domain. Check the order of its ends.")
        self._variables: dict[Expr, Region] = {}
        self._requirements: list[Requirement] = []
        self._steps: list[Step] = []
        self._results: set[Expr] = set()

    def variable(
        self, name: str, low: Any = None, high: Any = None, *, whole: bool = False
    ) -> Expr:
        """A helper symbol. A step that mentions it is checked for all values from low to high.

        Args:
            name: A name that no parameter has.
            low: Its least value, which may depend on the parameters.
            high: Its greatest value.
            whole: Whether it takes whole numbers only.
        """
        x = sympy.Symbol(name)
        if x in self._variables or name in {parameter.name for parameter in self._parameters}:
            raise InputError(f"The name {name} is taken. Choose another.")
        ends = [(low, 1), (high, -1)]
        bounds = [Bound(sign * (x - as_expression(end))) for end, sign in ends if end is not None]
        self._variables[x] = Region(tuple(bounds), frozenset([x] if whole else []))
        return x

    def require(self, condition: Expr, reason: str) -> None:
        """Narrow the domain by a condition on several parameters.

        Args:
            condition: A SymPy condition.
            reason: The words that end the error for values that break it.
        """
        self._requirements.append(Requirement(self._read(condition), reason))

    def premise(self, text: str, left: Any, right: Any) -> Expr:
        """State a rule of the problem as an equation, and return its right side. Not checked.

        Args:
            text: The rule in words.
            left: The quantity's name, in words or as a function such as `W(d)`.
            right: Its value.
        """
        right = self._read(right)
        self._record(Step(text, (self._name(left), right), premise=True), right)
        return right

    def equal(self, text: str, left: Any, right: Any, *, given: Any = True) -> Expr:
        """Check that two expressions are equal wherever `given` holds, and return the right one.

        Args:
            text: The step's sentence.
            left: One expression.
            right: The other.
            given: A condition under which it is claimed.
        """
        return self._compare(text, left, "=", right, given)

    def at_least(
        self, text: str, left: Any, right: Any, *, given: Any = True, strict: bool = False
    ) -> None:
        """Check that left ≥ right, or left > right when strict, wherever `given` holds.

        Args:
            text: The step's sentence.
            left: The larger expression.
            right: The smaller.
            given: A condition under which it is claimed.
            strict: Whether equality is excluded.
        """
        self._compare(text, left, ">" if strict else "≥", right, given)

    def compute(self, text: str, name: Any, expression: Any, *, around: Any = None) -> Expr:
        """Work out the sums, integrals, limits and cases of an expression, and return the result.

        Args:
            text: The step's sentence.
            name: What the step calls the expression.
            expression: What to work out.
            around: With this, the result is written as it plus a product.
        """
        expression = self._read(expression)
        base = None if around is None else self._read(around)

        def form(value: Expr) -> Expr:
            value = tidy(value) if base is None else base + (value - base).factor()
            return with_positive_factors(value, region)

        with self._checking(text):
            region = self._region_for(expression)
            tree = split(expression, region, self._required())
            if not cases(sympy.S.Zero, region, self._required()):
                raise DerivationError("No value meets its conditions.")
            value = joined(tree, region, form)
        if self._requirements and value.is_Piecewise:
            # Merged cases reach beyond the domain, where subs must not find a plausible number.
            value = sympy.Piecewise((sympy.nan, sympy.to_nnf(~self._required())), *value.args)
        label = self._name(name)
        # The expression is shown unless that would only repeat the cases or the step before.
        earlier = [step.sides[-1] for step in self._steps]
        repeats = expression in [value, *earlier[-1:]] or (
            expression.has(sympy.Piecewise) and any(e.has(sympy.Piecewise) for e in earlier)
        )
        middle = () if repeats else (expression,)
        self._record(Step(text, (label, *middle, value)), expression)
        return value

    def first_step(
        self, text: str, left: Any, right: Any, *, solve_for: Any = None, first: Any = None
    ) -> Expr:
        """State a recurrence as a premise, solve it, and prove the solution by induction.

        The recurrence is linear, in `W(d - 1)` or in one sum over all smaller cases.

        Args:
            text: The rule in words.
            left: The recurrence's left side, such as `W(d)`.
            right: Its right side.
            solve_for: The unknown, where that is not `left`.
            first: For a recurrence in `W(d - 1)`, the value at the lowest d. The recurrence holds
                above it.
        """
        left, right = self._read(left), self._read(right)
        unknown = left if solve_for is None else self._read(solve_for)
        if not (isinstance(unknown, AppliedUndef) and len(unknown.args) == 1):
            raise InputError(f"The unknown must look like Function('W')(d), not {unknown}.")
        start = None if first is None else self._read(first)
        with self._checking(text):
            region = self._region_for(left, right)
            steps = recurrences.solve(text, left, right, unknown, start, region)
        return self._extend(steps)

    def best_response(self, payoff: Any, mine: Expr) -> Expr:
        """A value of `mine` at which the payoff is largest, for each value of one other symbol.

        Args:
            payoff: A continuous payoff that is polynomial in each case.
            mine: The symbol of the strategy to choose.
        """
        payoff = self._read(payoff)
        with self._checking("Find the best response."):
            steps = games.best_response(payoff, mine, self._game_region(payoff, mine))
        return self._extend(steps)

    def equilibrium(self, payoff: Any, mine: Expr, theirs: Expr) -> Expr:
        """The strategy of a symmetric constant-sum game against which no deviation gains.

        Args:
            payoff: The first player's payoff.
            mine: The symbol of that player's strategy.
            theirs: The symbol of the other's.
        """
        payoff = self._read(payoff)
        with self._checking("Find the equilibrium."):
            steps = games.equilibrium(payoff, mine, theirs, self._game_region(payoff, mine, theirs))
        return self._extend(steps)

    def conclude(self, name: str, formula: Any, summary: str = "") -> Derivation:
        """The finished derivation. The formula must be a step's result on the whole domain.

        Args:
            name: What it is called.
            formula: What a step returned, or a pair or a mapping of such.
            summary: What the formula is, in one sentence.
        """
        formula = map_formula(self._read, formula)
        known = {parameter.symbol for parameter in self._parameters}
        if stray := symbols_of(formula) - known:
            names = ", ".join(sorted(map(str, stray)))
            raise DerivationError(f"The result depends on {names}. Declare each as a Parameter.")
        for part in parts_of(formula):
            if part not in self._results or part.has(AppliedUndef):
                raise DerivationError(
                    f"No step arrives at {plain(part):.200} on the whole domain. "
                    "Conclude with the value that a step returned."
                )
        return Derivation(
            name,
            formula,
            tuple(self._steps),
            proved=True,
            summary=summary,
            domain=self._parameters,
            _requirements=tuple(self._requirements),
        )

    def _reuse(self, steps: tuple[Step, ...], result: Expr) -> Expr:
        """Take over the steps by which another proof reached this result."""
        for step in steps:
            self._computed(step, result)
        return result

    def _computed(self, step: Step, *results: Expr) -> None:
        """Record a step that the caller has itself worked out in exact arithmetic."""
        self._steps.append(step)
        self._results.update(results)

    def _record(self, step: Step, source: Expr) -> None:
        """A step's last side is a result if the step holds on the whole domain."""
        self._steps.append(step)
        everywhere = step.given == sympy.true and not source.free_symbols & self._variables.keys()
        if step.relation == "=" and everywhere:
            self._results.add(step.sides[-1])

    def _extend(self, steps: list[Step]) -> Expr:
        self._steps += steps
        self._results.add(steps[-1].sides[-1])
        return steps[-1].sides[-1]

    def _compare(self, text: str, left: Any, relation: str, right: Any, given: Any) -> Expr:
        left, right, given = self._read(left), self._read(right), self._read(given)
        with self._checking(text):
            region = self._region_for(left, right, given)
            found = [
                (smaller, a - b)
                for part, a in cases(left, region, given & self._required())
                for smaller, b in cases(right, part)
            ]
            if not found:
                raise DerivationError("No value meets its conditions.")
            for part, gap in found:
                _require_relation(gap, relation, part)
        self._record(Step(text, (left, right), relation=relation, given=given), left)
        return right

    def _required(self) -> Expr:
        return sympy.And(*(requirement.condition for requirement in self._requirements))

    def _region_for(self, *expressions: Expr) -> Region:
        """A helper's range is assumed only where it is mentioned: it may narrow the parameters."""
        region, mentioned = self._region, symbols_of(expressions)
        for x, extra in reversed(self._variables.items()):
            if x in mentioned:
                region = region.where(*extra.bounds, whole=extra.whole)
                mentioned |= symbols_of([bound.expr for bound in extra.bounds])
        if region.is_empty():
            raise DerivationError("No value meets its conditions.")
        return region

    def _game_region(self, *expressions: Expr) -> Region:
        if self._requirements:
            raise DerivationError("A game's strategies must range freely, with no requirement.")
        return self._region_for(*expressions)

    def _name(self, name: Any) -> Any:
        """Words, or a function such as W(d). Any other left side would be an unchecked claim."""
        if isinstance(name, str | AppliedUndef):
            return name
        raise InputError(f"Name the quantity in words or as Function('W')(d), not as {name}.")

    def _read(self, value: Any) -> Expr:
        expr = as_expression(value)
        for symbol in expr.atoms(sympy.Symbol):
            if symbol != sympy.Symbol(symbol.name):
                raise InputError(
                    f"The symbol {symbol.name} has assumptions of its own, which a proof cannot "
                    "check. Use a plain Symbol, and give its range with Parameter or variable."
                )
        return expr

    @contextmanager
    def _checking(self, text: str) -> Iterator[None]:
        try:
            yield
        except DerivationError as error:
            number = len(self._steps) + 1
            raise DerivationError(f'Step {number} ("{text}") does not check. {error}') from None


def _require_relation(gap: Expr, relation: str, region: Region) -> None:
    allowed = _ALLOWED_SIGNS[relation]
    if relation != "=" and signs(region.pin(gap), region) <= allowed:
        return
    if 0 in allowed and is_zero(gap, region):
        return
    point = counterexample(gap, region, frozenset({-1, 0, 1} - allowed))
    if point is None:
        raise DerivationError(
            f"Cannot show that {plain(gap):.300} {relation} 0. If it is true, take smaller steps."
        )
    where = ", ".join(f"{symbol} = {value}" for symbol, value in point.items())
    difference = f"left minus right is {plain(gap.subs(point)):.200}"
    raise DerivationError(f"It is false: {f'at {where}, ' if where else ''}{difference}.")
