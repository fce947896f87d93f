"""The forms that a simulator can take, and what it is called."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, ParamSpec, TypeVar

from exactprob.errors import InputError

Form = Literal["random", "numpy", "global", "batch"]
_P = ParamSpec("_P")
_R = TypeVar("_R")
_BATCH_MARK = "_exactprob_batch"
_GENERATOR_NAMES = {"rng", "random", "rand", "rnd", "gen", "generator", "random_state"}
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def batch(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Mark `function(rng, size)` as returning `size` outcomes from a NumPy `Generator`.

    >>> coins = batch(lambda rng, size: rng.random(size) < 0.5)
    """
    if not callable(function):
        raise InputError(f"batch needs a function f(rng, size), not {function!r:.60}.")

    @functools.wraps(function)
    def marked(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        return function(*args, **kwargs)

    setattr(marked, _BATCH_MARK, True)
    return marked


@dataclass(frozen=True)
class Simulator:
    """A user's callable, with how to call it."""

    function: Callable[..., Any]
    form: Form
    keywords: tuple[str, ...]
    """The names of the generator and the size, where they cannot be passed by position."""
    name: str
    parameters: Mapping[str, Any]

    @property
    def label(self) -> str:
        """Such as `first_player_wins(d=6)`."""
        return f"{self.name}({assignments(self.parameters)})" if self.parameters else self.name

    def caller(self) -> Callable[..., Any]:
        """The function, taking the generator and any size by position."""
        function, keywords = self.function, self.keywords
        if not keywords:
            return function
        return lambda *values: function(**dict(zip(keywords, values, strict=True)))


def describe(function: Callable[..., Any], rng: str | None = None) -> Simulator:
    """Work out a simulator's form from its signature, or refuse it."""
    if not callable(function):
        raise InputError(
            f"The simulator is {function!r:.60}, which cannot be called. Pass the function "
            "itself, with functools.partial for its parameters; recorded outcomes go to "
            "verify_samples."
        )
    check_rng(rng)
    inner, args, keywords, is_batch = unwrap(function)
    name = getattr(inner, "__name__", type(inner).__name__)
    bound = dict(zip(_names(inner), args, strict=False)) | keywords
    wanted = _open_parameters(function, name, bound, 2 if is_batch else 1)
    form: Form
    if is_batch:
        if len(wanted) < 2 and not any(p.kind in _VARIADIC for p in wanted):
            raise InputError(f"{name} is marked as a batch, so it must take (rng, size).")
        form = "batch"
    elif not wanted:
        form = "global"
    elif rng is None:
        form = "numpy" if "Generator" in str(wanted[0].annotation) else "random"
    else:
        form = "numpy" if rng == "numpy" else "random"
    by_name = any(p.kind is p.KEYWORD_ONLY for p in wanted)
    return Simulator(function, form, tuple(p.name for p in wanted if by_name), name, bound)


def check_rng(rng: object) -> None:
    if rng not in (None, "python", "numpy"):
        raise InputError(f'rng is {rng!r:.60}, but it must be "python" or "numpy".')


def unwrap(function: Any) -> tuple[Any, tuple[Any, ...], dict[str, Any], bool]:
    """The function under any `partial` and `batch`, its bound arguments, and if it is a batch."""
    args: tuple[Any, ...] = ()
    keywords: dict[str, Any] = {}
    is_batch = False
    while True:
        if isinstance(function, functools.partial):
            args, keywords = function.args + args, function.keywords | keywords
            function = function.func
        elif inspect.isfunction(function) and _BATCH_MARK in vars(function):
            function, is_batch = vars(function)["__wrapped__"], True
        else:
            return function, args, keywords, is_batch


def assignments(parameters: Mapping[str, Any]) -> str:
    """Such as `d=6, p=1/3`."""
    return ", ".join(f"{name}={_shown(value)}" for name, value in parameters.items())


def _shown(value: Any) -> str:
    if isinstance(value, Fraction) or getattr(value, "ndim", None) == 0:
        text = str(value)
    else:
        text = getattr(value, "__name__", None) or repr(value)
    text = " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())
    return text if len(text) <= 60 else f"{text[:59]}…"


def _names(function: Any) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return []


def _open_parameters(
    function: Any, name: str, bound: Mapping[str, Any], most: int
) -> list[inspect.Parameter]:
    """The parameters that we fill: the generator, and for a batch the size."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        if bound and _names(unwrap(function)[0]):
            raise InputError(
                f"{name} does not take the parameters ({assignments(bound)}). "
                f"Its parameters are: {', '.join(_names(unwrap(function)[0]))}."
            ) from None
        return []
    if taken := [key for key in bound if key in _GENERATOR_NAMES and hasattr(bound[key], "random")]:
        raise InputError(
            f"{name} has its generator {taken[0]} bound already. Leave it open, so that each "
            "block of trials gets a stream that the seed replays."
        )
    free = [p for p in signature.parameters.values() if p.name not in bound]
    required = [p for p in free if p.default is p.empty and p.kind not in _VARIADIC]
    optional = [
        p
        for p in free
        if p not in required
        and (
            p.name in _GENERATOR_NAMES
            or (most == 2 and p.name in {"size", "n"})
            or re.search(r"\b(Random|Generator)\b", str(p.annotation))
        )
    ]
    wanted = required + optional[: max(0, most - len(required))]
    unfilled = [p.name for p in required[most:]]
    if not unfilled and most == 1 and required and any(p.name == "rng" for p in optional):
        unfilled = [required[0].name]
    if unfilled:
        hint = " If it plays many trials a call, wrap it in exactprob.batch." * (most == 1)
        raise InputError(
            f"{name} needs a value for {', '.join(unfilled)}. Bind it first, as in "
            f"functools.partial({name}, {unfilled[0]}=...).{hint}"
        )
    if len(wanted) < most and free and free[0].kind is free[0].VAR_POSITIONAL:
        return [] if inspect.isbuiltin(function) or inspect.ismethod(function) else free[:1]
    if wanted != free[: len(wanted)]:
        return [p.replace(kind=p.KEYWORD_ONLY) for p in wanted]
    return wanted
