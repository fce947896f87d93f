"""Turn a function that writes a proof into a function of the parameters' values."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import Any

from exactprob.errors import InputError
from exactprob.symbolic.derivation import Derivation, read_parameters
from exactprob.symbolic.parameter import Parameter
from exactprob.symbolic.proof import Proof


class Recipe:
    """Called with any of the parameters' values, it returns the `Derivation`."""

    def __init__(self, write: Callable[..., Any], domain: tuple[Parameter, ...], name: str) -> None:
        self.write, self.domain, self.name = write, domain, name
        self.summary = " ".join((inspect.getdoc(write) or "").split("\n\n")[0].split())

    def __call__(self, /, **values: Any) -> Derivation:
        values = read_parameters(self.name, self.domain, values)
        fixed = {p.name: p.read(p.default) for p in self.domain if p.default is not None}
        fixed |= {
            p.name: values[p.name]
            for p in self.domain
            if p.name in values and (p.by_value or p.name in fixed)
        }
        general = _written(self.write, self.domain, tuple(fixed.items()))
        late = {name: value for name, value in values.items() if name not in fixed}
        derivation = replace(general, name=self.name, summary=self.summary).at(**late)
        return derivation._with(parameters=values, _again=self)

    def __reduce__(self) -> tuple[Any, ...]:
        # The decorator takes the function's place in its module, so pickle cannot find it there.
        if self.write.__module__.startswith("exactprob."):
            return _shipped, (self.write.__module__, self.write.__name__, self.name)
        return Recipe, (self.write, self.domain, self.name)


def _shipped(module: str, attribute: str, name: str) -> Recipe:
    recipe = getattr(import_module(module), attribute)
    return Recipe(recipe.write, recipe.domain, name)


def derives(*parameters: Parameter) -> Callable[[Callable[..., Any]], Recipe]:
    """Decorate `function(proof, *symbols) -> formula`. The proof is written once, when first used.

    Args:
        *parameters: One for each symbol that the function takes, in order.

    Returns:
        A decorator. Its result takes any of the parameters' values, and gives the `Derivation`.

    Examples:
        >>> @derives(Parameter("p", 0, 1))
        ... def both(proof, p):
        ...     return proof.premise("The two tosses are independent.", "P(two heads)", p * p)
        >>> both(p="1/3").formula
        1/9
    """
    if not all(isinstance(parameter, Parameter) for parameter in parameters):
        raise InputError("Write @derives(Parameter(...), ...), or @derives() for none.")
    return lambda write: Recipe(write, parameters, write.__name__)


@lru_cache(maxsize=256)
def _written(
    write: Callable[..., Any], domain: tuple[Parameter, ...], fixed: tuple[tuple[str, Any], ...]
) -> Derivation:
    values = dict(fixed)
    proof = Proof(*(parameter for parameter in domain if parameter.name not in values))
    formula = write(proof, *(values.get(parameter.name, parameter.symbol) for parameter in domain))
    return proof.conclude(write.__name__, formula)._with(domain=domain)
