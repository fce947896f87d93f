"""The parameters of a proof, whose ranges may depend on one another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import sympy

from exactprob.core.numerals import parse_number
from exactprob.errors import InputError
from exactprob.symbolic.balls import Expr
from exactprob.symbolic.derivation import Requirement
from exactprob.symbolic.formulas import as_expression
from exactprob.symbolic.parameter import Parameter, region_of
from exactprob.symbolic.printing import plain
from exactprob.symbolic.region import Bound

_ENDS = {"low": (1, False), "above": (1, True), "high": (-1, False), "below": (-1, True)}


class Ranges:
    """`parameters` have only their constant ends. The others are `requirements`."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        names = [each.name for each in parameters if isinstance(each, Parameter)]
        if len(set(names)) != len(parameters):
            raise InputError(
                "After the simulator, prove takes Parameter objects with different names, such as "
                'Parameter("d", low=2, whole=True).'
            )
        self.symbols = {name: sympy.Symbol(name) for name in names}
        self._links: list[Bound] = []
        self.parameters = tuple(map(self._unlinked, parameters))
        self.requirements = tuple(
            Requirement(link.relation(), f"it is proved only for {plain(link.relation())}.")
            for link in self._links
        )
        self.region = region_of(*self.parameters).where(*self._links)
        if self.region.is_empty():
            raise InputError(
                "No value is in the parameters' ranges. Check the order of their ends."
            )

    def _unlinked(self, parameter: Parameter) -> Parameter:
        if parameter.choices or parameter.default is not None:
            raise InputError(f"{parameter.name} is no symbol. Bind it with functools.partial.")
        for end, (sign, strict) in _ENDS.items():
            if (given := getattr(parameter, end)) is None:
                continue
            if (value := self.read(given, f"An end of {parameter.name}")).free_symbols:
                self._links.append(Bound(sign * (parameter.symbol - value), strict))
                parameter = replace(parameter, **{end: None})  # type: ignore[arg-type]
        return parameter

    def read(self, value: Any, what: str) -> Expr:
        """A number, a parameter, or a formula in the parameters, perhaps as text."""
        if isinstance(value, Parameter):
            value = value.symbol
        expr = as_expression(parse_number(value, self.symbols) if isinstance(value, str) else value)
        expr = expr.xreplace({x: sympy.Symbol(x.name) for x in expr.free_symbols})
        if stray := sorted(map(str, expr.free_symbols - set(self.symbols.values()))):
            raise InputError(f"{what} has {stray[0]} in it, which is not one of the parameters.")
        return expr

    def arguments(self, point: dict[Expr, Expr]) -> dict[str, Any]:
        """What the simulator is given for these values."""
        return {x.name: int(v) if x in self.region.whole else float(v) for x, v in point.items()}

    def points(self) -> Iterator[dict[Expr, Expr]]:
        """A few small values that are well inside the ranges, where there are such."""
        for share, steps in ((sympy.Rational(3, 10), 2), (sympy.Rational(13, 20), 5)):
            region, point = self.region, {}
            for x in self.symbols.values():
                low, high = region.range_of(x)
                start = low if low.is_finite else min(high - steps - 1, sympy.S.Zero)
                width = high - start if high.is_finite else sympy.oo
                if x in region.whole:
                    point[x] = sympy.ceiling(start) + min(steps, sympy.floor(width))
                else:
                    point[x] = start + (share * width if width.is_finite else share * steps)
                region = region.where(Bound(x - point[x]), Bound(point[x] - x))
            if not region.is_empty():
                yield point
