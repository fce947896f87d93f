"""Arguments that depend on a simulator's parameters, worked out at one set of values."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from exactprob.claims.stating import Statement
from exactprob.claims.terms import ESTIMATE, Terms
from exactprob.core.numerals import intended_number, is_sympy, parse_number
from exactprob.errors import InputError
from exactprob.source.written_function import signature_of


def terms_at(terms: Terms, values: Mapping[str, Any]) -> Terms:
    names = (field.name for field in dataclasses.fields(terms))
    return Terms(**{name: value_at(getattr(terms, name), values) for name in names})


def value_at(value: Any, values: Mapping[str, Any]) -> Any:
    """An expression in the parameters, or a function of them, at one example."""
    if isinstance(value, Statement):
        return value.with_values(lambda inner: value_at(inner, values), values)
    if isinstance(value, str) and value == ESTIMATE:
        return value
    if hasattr(value, "formula") and hasattr(value, "at"):
        names = {parameter.name for parameter in value.domain}
        return value.at(**{name: x for name, x in values.items() if name in names})
    if is_sympy(value):
        symbols = [s for s in value.free_symbols if s.is_Symbol and s.name in values]
        return value.subs({s: intended_number(values[s.name], s.name) for s in symbols})
    if isinstance(value, str):
        return parse_number(value, values)
    if isinstance(value, tuple | list):
        return tuple(value_at(item, values) for item in value)
    if isinstance(value, dict):
        return {outcome: value_at(p, values) for outcome, p in value.items()}
    if callable(value) and not hasattr(value, "cdf"):
        taken = signature_of(value).parameters
        every = any(p.kind is p.VAR_KEYWORD for p in taken.values())
        missing = [n for n, p in taken.items() if n not in values and p.default is p.empty]
        if missing and not every:
            raise InputError(
                f"A function of the parameters takes {missing[0]}, but the parameters are "
                f"{', '.join(values)}. Use the same names in both."
            )
        return value(**{name: x for name, x in values.items() if every or name in taken})
    return value
