"""Which of a simulator's parameters get the generator and a size or a state, and how."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from exactprob.core.foreign.tensors import forward_of
from exactprob.core.generators import Use, is_generator, use_of
from exactprob.errors import InputError
from exactprob.source.name_resolution import closure_of
from exactprob.source.written_function import WrittenFunction, signature_of
from exactprob.wording import MissingBinding

VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def outer_signature(function: Any) -> inspect.Signature:
    """That of the function under its decorators, unless one of them supplies an argument."""
    inner = signature_of(function)
    try:
        outer = signature_of(function, follow_wrapped=False)
    except (TypeError, ValueError):  # A decorator that is written in C, such as a cache.
        return inner
    passes_all_on = any(p.kind in VARIADIC for p in outer.parameters.values())
    return inner if passes_all_on or len(outer.parameters) >= len(inner.parameters) else outer


def choose_parameters(
    free: list[inspect.Parameter],
    name: str,
    written: WrittenFunction,
    is_batch: bool,
    is_step: bool,
    seed: inspect.Parameter | None,
) -> tuple[inspect.Parameter | None, inspect.Parameter | None]:
    """The parameter for the generator, and the one for a batch's size or a step's state."""
    named = [p for p in free if p.kind not in VARIADIC]
    required = [p for p in named if p.default is p.empty]
    generator = next((p for p in required + named if is_generator(written, p)), None)
    spare = required[: len(required) - is_step]
    others = [p for p in free if p is not generator]
    if seed is not None:
        generator = seed
    elif is_batch and not is_step and _is_a_size_alone(others, written):
        return generator, others[0]
    elif spare and (generator is None or _outranks(spare[0], generator, written)):
        generator = spare[0]
    rest = [p for p in required if p is not generator]
    second = None
    if is_batch or is_step:
        optional = [p for p in named if p is not generator and (is_step or p.name in {"size", "n"})]
        by_name = [p for p in named if p is not generator and p.name == "size" and not is_step]
        second = next(iter([*by_name, *rest, *optional]), None)
        rest = [p for p in rest if p is not second]
    if rest:
        hint = " If it plays many trials a call, wrap it in exactprob.batch."
        raise InputError(
            f"{name} needs a value for {', '.join(p.name for p in rest)}. "
            f"{MissingBinding(name, rest[0].name)}{'' if is_batch or is_step else hint}"
        )
    if varying := next((p for p in free if p.kind is p.VAR_POSITIONAL), None):
        if free[0] is varying and is_batch:
            generator = generator or varying
        second = second or (varying if is_batch or is_step else None)
    if is_batch and None in (generator, second):
        raise InputError(f"{name} is marked as a batch, so it must take (rng, size) or (size).")
    if is_step and second is None:
        raise InputError(f"{name} takes no state, but a step is called as step(rng, state).")
    return generator, second


def _is_a_size_alone(free: list[inspect.Parameter], written: WrittenFunction) -> bool:
    """Of a batch's parameters, but for a named generator: whether only the first needs a value."""
    if not free or free[0].default is not free[0].empty or free[0].kind in VARIADIC:
        return False
    first, *rest = free
    has_more = any(p.default is p.empty or p.name in {"size", "n"} for p in rest)
    return not has_more and (first.name == "size" or use_of(written, first) is not Use.GENERATOR)


def _outranks(
    first: inspect.Parameter, marked: inspect.Parameter, written: WrittenFunction
) -> bool:
    """Whether the first parameter is the generator, although a later one is named like one."""
    if first is marked or marked.name == "rng":
        return False
    use = use_of(written, first)
    return use is Use.GENERATOR or (use is Use.UNKNOWN and marked.default is not marked.empty)


def wraps_a_generator_form(function: Any, free: list[inspect.Parameter]) -> bool:
    """Whether `f(*args)` should get a generator: not when it just wraps a function of nothing."""
    takes_any = bool(free) and free[0].kind is inspect.Parameter.VAR_POSITIONAL
    if not takes_any or inspect.isbuiltin(function) or inspect.ismethod(function):
        return False
    held = closure_of(function).values() if inspect.isfunction(function) else ()
    wrapped = (
        [forward] if (forward := forward_of(function)) else [*filter(inspect.isfunction, held)]
    )
    if len(wrapped) != 1:
        return True
    parameters = signature_of(wrapped[0]).parameters.values()
    return any(
        p.default is p.empty or is_generator(WrittenFunction(wrapped[0]), p) for p in parameters
    )


def calling_convention(
    function: Any, name: str, wanted: list[inspect.Parameter], free: list[inspect.Parameter]
) -> tuple[Any, tuple[str | None, ...]]:
    """The function to call, and the keyword for each wanted parameter, or None for its position."""
    by_position = [p for p in wanted if p.kind is p.POSITIONAL_ONLY]
    if by_position:
        skipped = free[: free.index(by_position[0])]
        if any(p in wanted for p in skipped):
            raise InputError(f"{name} takes its generator last, by position. Take it first.")
        if skipped:
            function = functools.partial(function, *(p.default for p in skipped))
        free = free[len(skipped) :]
    if wanted == free[: len(wanted)] and all(p.kind is not p.KEYWORD_ONLY for p in wanted):
        return function, (None,) * len(wanted)
    keywords = (None if p.kind in (p.POSITIONAL_ONLY, *VARIADIC) else p.name for p in wanted)
    return function, tuple(keywords)
