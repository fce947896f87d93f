"""Users' files, functions and parameters, as they are named on the command line."""

import difflib
import importlib.util
import sys
from collections.abc import Callable, Iterable
from fractions import Fraction
from pathlib import Path
from types import ModuleType
from typing import Any

from exactprob.core.numerals import parse_number
from exactprob.errors import InputError


def load_module(path: str) -> ModuleType:
    """Import a Python file, with its folder on the path as if it had been run."""
    file = Path(path).resolve()
    if not file.is_file() or file.suffix != ".py":
        raise InputError(f"There is no Python file {path}. Check the path.")
    name = file.stem
    if name in sys.modules or "." in name or importlib.util.find_spec(name) is not None:
        name = f"_user_{name.replace('.', '_')}"
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    # Compiled from the source each time: cached bytecode misses an edit within the same second.
    exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), vars(module))
    return module


def load_function(target: str) -> Callable[..., Any]:
    """The function named by `game.py:craps`."""
    path, colon, name = target.rpartition(":")
    if not colon or not name.isidentifier():
        raise InputError(f"Name a function as FILE.py:FUNCTION, not {target!r}.")
    functions = {key: value for key, value in vars(load_module(path)).items() if callable(value)}
    if name not in functions:
        nearest = difflib.get_close_matches(name, functions, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "Check its name."
        raise InputError(f"{path} has no function {name}. {hint}")
    return functions[name]


def split_assignments(words: Iterable[str]) -> dict[str, str]:
    """`d=6 p=1/3` as names and the text of their values."""
    assignments: dict[str, str] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals or not name.isidentifier() or not text:
            raise InputError(f"Write a parameter as NAME=VALUE, such as d=6, not {word!r}.")
        if name in assignments:
            raise InputError(f"The parameter {name} is given twice. Give it once.")
        assignments[name] = text
    return assignments


def python_value(text: str) -> Any:
    """A simulator's argument: a bool, an int, a float (0.6), a Fraction (3/5), or else text."""
    if text.lower() in {"true", "false"}:
        return text.lower() == "true"
    if text.isidentifier():
        return text
    value = parse_number(text)
    if not isinstance(value, Fraction) or "." in text:
        return float(value)
    return value.numerator if value.denominator == 1 else value
