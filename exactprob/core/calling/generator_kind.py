"""Which kind of generator a simulator wants, when its own signature does not say.

The kind matters because `randint` and `triangular` mean one thing to Python and another to NumPy.
So the generator is followed through real trials, until it is given to code that shows its kind.
Where NumPy's is likely and that does not settle it, the user is asked.
"""

from __future__ import annotations

import ast
import inspect
import itertools
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from tokenize import TokenError
from types import CodeType, FrameType, FunctionType
from typing import Any, NoReturn

from exactprob.core.foreign.awaiting import awaited, is_the_loops_own
from exactprob.core.foreign.tensors import loaded_torch
from exactprob.core.foreign.torch_generators import torch_put_back
from exactprob.core.generators import (
    WantedKind,
    annotated_kind,
    class_of,
    has_every_method,
    is_named_like_one,
    is_pythons,
    kind_of,
    kind_shown,
    named_values,
    wanted_torch,
)
from exactprob.core.reachable import Reachable, traced
from exactprob.errors import InputError
from exactprob.source.bytecode import names_in_code, nested_codes
from exactprob.source.draw_table import DRAW_TABLE
from exactprob.source.ownership import Author, author_of_file
from exactprob.source.written_function import WrittenFunction, signature_of
from exactprob.wording import rng_option

_DIFFERENCES = {
    "randint": "Python's includes its upper end, and NumPy's does not",
    "triangular": "Python's takes the mode last, and NumPy's takes it second",
}
_IN_THE_CLAIM = ", in the claim that names it"
_PYTHONS_ALONE = DRAW_TABLE["python"].keys() - DRAW_TABLE["legacy"].keys()
_NUMPY_NAME = re.compile(r"random_?state|numpy|(^|_)(np|rs|prng)($|_)", re.IGNORECASE)
_MOST_TRIALS, _MOST_STEPS, _MOST_SECONDS = 500, 100_000, 0.5

_Takers = dict[CodeType, dict[str, WantedKind]]
"""The functions that have parameters which show a kind."""


def kind_wanted(
    simulator: Any,
    written: WrittenFunction,
    parameter: inspect.Parameter,
    play: Callable[[Any], object],
    unless: str | None = None,
) -> WantedKind | None:
    """None if nothing shows a kind. `play` makes one call of the simulator, with a generator.

    A doubt is an error, but not where the user has named a kind to fall back on, as `unless`.
    A `RandomState` needs a sign of its own, since a port is often checked against its original.
    """
    if kind := kind_shown(written, parameter):
        return kind
    uses = [parent for _, parent in written.mentions(parameter.name)]
    is_passed_on = not written.nodes or not all(isinstance(use, ast.Attribute) for use in uses)
    reachable = Reachable(simulator if is_passed_on else None)
    trail = _Trail(dict(_takers_in(reachable)), _may_reach_torch(reachable))
    met = [kind for kind in trail.follow(play) if has_every_method(kind, written, parameter)]
    if unless and not met and is_pythons(parameter.default):
        return "python"
    if len(met) == 1 or (unless and (met or unless != "legacy")):
        return next(iter(met), None)
    others = [WrittenFunction(x) for x in reachable.functions if x is not written.function]
    calls = [call for function in (written, *others) for call in _differing_calls(function)]
    if not is_passed_on:
        calls = [call for call in calls if call[1] == parameter.name]
    signs = _signs_of_numpy(written, parameter, others, trail) if calls else iter(())
    if calls and is_passed_on:
        signs = itertools.chain(signs, _legacy_in_sight([written, *others], reachable))
    if unless:
        if calls and has_every_method(unless, written, parameter) and not next(signs, None):
            _ask(written, calls[0][0], "the first simulator does", _IN_THE_CLAIM)
        return None
    if "python" in met and calls:
        signs = iter(["it is passed on both to code that wants Python's and to code that does not"])
    if (not met or "python" in met) and (sign := next(signs, None)):
        _ask(written, calls[0][0], sign)
    return next(iter(met), None)


def _ask(written: WrittenFunction, draw: str, sign: str, where: str = "") -> NoReturn:
    raise InputError(
        f"{getattr(written.function, '__name__', 'The simulator')} calls {draw}, and may want "
        f"NumPy's generator, since {sign}. {_DIFFERENCES[draw]}. Say which it wants{where}: "
        f"{rng_option('legacy')} for a numpy.random.RandomState, or {rng_option('python')} "
        "for a random.Random."
    )


class _Shown(BaseException):
    """Ends a trial that has shown what it can."""


class _Trail:
    """Plays trials, and notes the kind of each parameter that the generator is given to."""

    def __init__(self, takers: _Takers, may_reach_torch: bool) -> None:
        self.unrun = dict(takers)
        self._takers = takers
        self._kinds = {kind for shown in takers.values() for kind in shown.values()}
        self._kinds |= {"torch"} if may_reach_torch else set()
        self._met: list[WantedKind] = []
        self._generator: Any = None
        self._steps = 0

    def follow(self, play: Callable[[Any], object]) -> list[WantedKind]:
        """Nothing is played unless some code in reach may want a library's."""
        for kind in ["python", *sorted(others)] if (others := self._kinds - {"python"}) else ():
            is_enough = self._plays_through(play, kind)
            if self._kinds <= set(self._met) or (is_enough and set(self._met) <= {kind}):
                break
        return self._met

    def _plays_through(self, play: Callable[[Any], object], kind: Any) -> bool:
        """Whether the trials went well with this kind. Their errors are for the real run."""
        self._generator, self._steps = _any_generator(kind), 0
        end = time.process_time() + _MOST_SECONDS
        try:
            with torch_put_back(), traced(self._on_event):
                for _ in range(_MOST_TRIALS):
                    awaited(play(self._generator))
                    if time.process_time() > end or self._steps > _MOST_STEPS:
                        break
            return True
        except (Exception, SystemExit, _Shown) as error:
            if wanted_torch(error) and "torch" not in self._met:
                self._met.append("torch")
        return self._steps > _MOST_STEPS

    def _on_event(self, frame: FrameType, event: str, _: Any) -> Any:
        self._steps += 1
        # Only a long trial is broken off: raised in a finalizer, this would become a warning.
        if self._steps > 2 * _MOST_STEPS and not is_the_loops_own(frame):
            raise _Shown
        if event == "call" and (shown := self._takers.get(frame.f_code)):
            self.unrun.pop(frame.f_code, None)
            for name, kind in shown.items():
                if frame.f_locals.get(name) is self._generator:
                    self._met += [] if kind in self._met else [kind]
                    # No code runs with a generator that it does not want, or keeps one.
                    if not isinstance(self._generator, class_of(kind)):
                        raise _Shown
        return self._on_event


def _any_generator(kind: WantedKind) -> Any:
    """With a fixed seed, so that a simulator is always read in the same way."""
    if kind == "python":
        return random.Random(0)
    if kind == "torch":
        return class_of(kind)()
    from numpy.random import MT19937

    return class_of(kind)(MT19937(0))


def _may_reach_torch(reachable: Reachable) -> bool:
    """PyTorch takes a generator only by that keyword, and refuses one of another kind."""
    functions = reachable.functions if loaded_torch() else []
    constants = (x for f in functions for code in nested_codes(f.__code__) for x in code.co_consts)
    return any(type(keywords) is tuple and "generator" in keywords for keywords in constants)


def _takers_in(reachable: Reachable) -> Iterator[tuple[CodeType, dict[str, WantedKind]]]:
    """A parameter also has the annotation of its namesake in the class."""
    owners = {id(x): kind for kind in reachable.classes for x in vars(kind).values()}
    for function in reachable.functions:
        written = WrittenFunction(function)
        shown: dict[str, WantedKind] = {}
        fields = _annotations_of(owners.get(id(function)))
        for name, parameter in signature_of(function, follow_wrapped=False).parameters.items():
            if _is_users(function) or is_named_like_one(name):
                kind = kind_shown(written, parameter) or annotated_kind(written, fields.get(name))
                shown |= {name: kind} if kind else {}
        if shown:
            yield function.__code__, shown


def _annotations_of(kind: type | None) -> dict[str, Any]:
    with suppress(NameError):  # They are lazy, and name what is not there.
        return inspect.get_annotations(kind) if kind else {}
    return {}


def _is_users(function: FunctionType | None) -> bool:
    return function is not None and author_of_file(function.__code__.co_filename) is Author.USER


def _differing_calls(written: WrittenFunction) -> Iterator[tuple[str, str]]:
    """Each draw that depends on the kind, with the name that it is asked of."""
    function = written.function
    draws = _DIFFERENCES.keys() & names_in_code(function.__code__) if function else ()
    if draws and not written.nodes:
        yield min(draws), ""
    for node in written.nodes if draws else ():
        if isinstance(node, ast.Attribute) and node.attr in draws:
            source = node.value.func if isinstance(node.value, ast.Call) else node.value
            # A module, a generator at its top, or one that is made on the spot, is not ours.
            known = written.resolve(source)
            if known is None or (isinstance(known, FunctionType) and not kind_of(known)):
                yield node.attr, ast.unparse(node.value)


def _signs_of_numpy(
    written: WrittenFunction,
    parameter: inspect.Parameter,
    others: list[WrittenFunction],
    trail: _Trail,
) -> Iterator[str]:
    if _NUMPY_NAME.search(parameter.name):
        yield f"its parameter is named {parameter.name}"
    if written.function and kind_of(written.function.__globals__.get(parameter.name)) == "legacy":
        yield f"the {parameter.name} of its module is NumPy's"
    for code, shown in trail.unrun.items():
        if "legacy" in shown.values() and author_of_file(code.co_filename) is Author.USER:
            yield f"it may be passed on to {code.co_qualname}, which wants a RandomState"
    for function in (written, *(other for other in others if _is_users(other.function))):
        yield from _signs_within(function)


def _legacy_in_sight(functions: list[WrittenFunction], reachable: Reachable) -> Iterator[str]:
    """Code that makes or holds a `RandomState` may take the generator in that one's place."""
    own = [one for one in functions if one is functions[0] or _is_users(one.function)]
    named = [value for one in own for value in named_values(one)]
    asked = {
        node.attr
        for one in own
        for node in one.nodes
        if isinstance(node, ast.Attribute) and one.resolve(node.value) is None
    }
    if any(value is random or value is random.Random for value in named) or asked & _PYTHONS_ALONE:
        return
    held = reachable.values if len(own) == len(functions) else []
    if any(kind_of(value) == "legacy" for value in (*named, *held)):
        yield "its code also makes or holds a generator of that kind"


def _signs_within(written: WrittenFunction) -> Iterator[str]:
    """In a function that is given a generator, or whose object holds one."""
    if (function := written.function) is None:
        return
    given, where = signature_of(function).parameters, function.__qualname__
    for _, owner in _differing_calls(written):
        if owner.partition(".")[0] not in given:
            continue
        if _NUMPY_NAME.search(owner):
            yield f"{where} calls it {owner}"
        for node in written.nodes:
            is_asked = isinstance(node, ast.Attribute) and ast.unparse(node.value) == owner
            if is_asked and _is_numpys_alone(name := getattr(node, "attr", "")):
                yield f"{where} also asks it for {name}"
    notes = (getattr(node, "annotation", None) for node in written.nodes[1:])
    inner = [x for x in notes if x and not _is_parameters(written, x)]
    typed = _type_comments(function)
    if "RandomState" in " ".join([function.__doc__ or "", *map(ast.unparse, inner), *typed]):
        yield f"{where} speaks of a RandomState"


def _type_comments(function: FunctionType) -> list[str]:
    with suppress(OSError, TypeError, SyntaxError, TokenError):
        return re.findall(r"# *type:.*", inspect.getsource(function))
    return []


def _is_parameters(written: WrittenFunction, annotation: ast.AST) -> bool:
    """Whether it belongs to the function's own signature, which the trials have dealt with."""
    return written.parents[written.parents[annotation]] is getattr(written.nodes[0], "args", None)


def _is_numpys_alone(method: str) -> bool:
    return not hasattr(random.Random, method) and hasattr(class_of("legacy"), method)
