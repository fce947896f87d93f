"""An exact answer as the command line writes it. The text is parsed, and never run."""

from __future__ import annotations

import ast
import difflib
import re
from contextlib import suppress
from fractions import Fraction
from typing import Any

from exactprob.core.arguments import FLOAT_RANGE
from exactprob.core.numerals import FUNCTIONS, parse_number, to_float
from exactprob.core.outcomes import read_outcome
from exactprob.errors import InputError

_UNIFORM = re.compile(r"\s*uniform\s+(.+?)\s*\.\.\s*(.+?)\s*", re.IGNORECASE)
_CALL = re.compile(r"\s*([a-z]\w*)\s*(?:\((.*)\))?\s*", re.IGNORECASE | re.DOTALL)
_ALIASES = {"normal": "norm", "exponential": "expon", "geometric": "geom", "binomial": "binom"}
_MOST_LISTED = 1000


def read_answer(text: str, values: dict[str, Any]) -> Any:
    """A number, a law by its name, or a law written as `outcome=probability; ...`."""
    if found := _UNIFORM.fullmatch(text):
        return _whole_range(*(parse_number(end, values) for end in found.groups()))
    call = _CALL.fullmatch(text)
    if "=" in text and (call is None or ";" in text):
        return _listed_law(text, values)
    try:
        return parse_number(text, values)
    except InputError:
        is_a_function = call is not None and call[1] in FUNCTIONS - _ALIASES.keys()
        if call is None or is_a_function or (law := _named_law(call[1], call[2], values)) is None:
            raise
    return law


def _whole_range(low: Any, high: Any) -> Any:
    if not all(type(end) is Fraction and end.denominator == 1 for end in (low, high)) or low > high:
        raise InputError(
            "uniform LOW..HIGH needs two whole numbers in order. For a continuous law, write "
            "uniform(loc=LOW, scale=WIDTH)."
        )
    if (size := int(high - low) + 1) <= _MOST_LISTED:
        return dict.fromkeys(range(int(low), int(high) + 1), Fraction(1, size))
    if max(-low, high) >= 2**53:
        raise InputError("The ends of uniform LOW..HIGH must lie within ±2^53.")
    from scipy import stats

    return stats.randint(int(low), int(high) + 1)


def _named_law(name: str, inside: str | None, values: dict[str, Any]) -> Any:
    """One of SciPy's, with SciPy's own parameters. None if the name is like none of them."""
    from scipy import stats

    kinds = stats.rv_continuous | stats.rv_discrete
    families = {key: value for key, value in vars(stats).items() if isinstance(value, kinds)}
    if (family := families.get(_ALIASES.get(name.lower(), name.lower()))) is None:
        if inside is not None and (nearest := difflib.get_close_matches(name, families, 1, 0.75)):
            raise InputError(f"There is no law named {name}. Did you mean {nearest[0]}?")
        return None
    positional, named = [], {}
    for argument in _arguments(inside or ""):
        key, _, text = argument.rpartition("=")
        number = parse_number(text, values)
        if abs(number) > FLOAT_RANGE:
            raise InputError(f"{text.strip():.60} is beyond 1e300, too large for SciPy's {name}.")
        is_int = getattr(number, "denominator", 0) == 1 and abs(number) < 2**63
        value = int(number) if is_int else to_float(number)
        if key:
            named[key.strip()] = value
        else:
            positional.append(value)
    if family is stats.uniform and any(positional[:1]):
        raise InputError(
            "uniform(a, b) would run from a to a + b, as in SciPy. Write uniform(loc=LOW, "
            "scale=WIDTH), or for whole numbers, uniform LOW..HIGH."
        )
    with suppress(TypeError):
        return family(*positional, **named)
    shift = "loc=0" if isinstance(family, stats.rv_discrete) else "loc=0, scale=1"
    form = ", ".join(filter(None, [family.shapes, shift]))
    raise InputError(f"Write it as {family.name}({form}), as in SciPy.")


def _arguments(text: str) -> list[str]:
    """Split at each comma that is in no brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part for part in parts if part.strip()]


def _listed_law(text: str, values: dict[str, Any]) -> dict[Any, Any]:
    law = {}
    for part in filter(str.strip, text.split(";")):
        label, _, chance = (piece.strip() for piece in part.rpartition("="))
        outcome = _outcome(label)
        if not label or "=" in label or outcome in law:
            raise InputError(f"Write a law as 'H=1/2; T=1/2', each outcome once, not {text!r:.80}.")
        law[outcome] = parse_number(chance, values)
    return law


def _outcome(label: str) -> Any:
    """A number, a truth value or a tuple where the label reads as one, and otherwise text."""
    if label.lower() in ("true", "false"):
        return label.lower() == "true"
    if re.match(r"0\d", label):  # such as the two coins 01
        return label
    try:
        value = ast.literal_eval(label)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return label
    return read_outcome(value) if isinstance(value, int | float | str | tuple | list) else label
