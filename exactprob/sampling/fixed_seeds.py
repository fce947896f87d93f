"""Finds a generator that is given the same seed in trial after trial.

Its draws are then constants. Outcomes alone cannot show that, since an event that never comes looks
like a rare one. So the first trials are traced, if their code has a call that may seed anything.
"""

from __future__ import annotations

import ast
import dis
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from numpy.random import SeedSequence

from exactprob.core.generators import kind_of
from exactprob.core.reachable import Reachable, traced
from exactprob.source.bytecode import names_in_code, nested_codes
from exactprob.source.ownership import Author, author_of_file, is_simulators
from exactprob.source.place import Place
from exactprob.source.written_function import WrittenFunction

_SEEDERS = {
    *("Random", "seed", "default_rng", "RandomState", "SeedSequence"),
    *("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64", "manual_seed", "PRNGKey", "key"),
}
_RESTORERS = {"fork_rng", "set_rng_state", "set_state", "setstate"}
_TORCH_SEEDERS = {"seed", "manual_seed", "set_state"}
_TORCHS_SEED = ast.parse("67280421310721", mode="eval").body
"""That of every `torch.Generator()` until it is given another."""
_LIBRARIES = {"random", "numpy", "torch", "jax", "cupy"}
_KEYWORDS = {"seed", "random_state", "rng"}
_SEEDING_FRAMES = {"seed", "inner"}
_HARMLESS = (ast.Name, ast.Attribute, ast.Constant, ast.Subscript, ast.BinOp, ast.Tuple, ast.List)
_TRIALS, _MOST_STEPS, _MOST_CALLS, _CONVINCING = 64, 200_000, 50_000, 8


class FixedSeed(NamedTuple):
    """A line that gives one seed in every trial that runs it."""

    place: Place
    seed: Any
    is_a_generators: bool
    """Otherwise it is only an argument that is named like a seed, as that of a hash may be."""

    def __str__(self) -> str:
        return f"the fixed seed {self.seed!r:.40} ({self.place})"


class _Site(NamedTuple):
    """A call that may seed something."""

    place: Place
    callee: CodeType | None
    seed: CodeType
    is_literal: bool
    is_named: bool


class SeedWatch:
    """Notes the seeds that each such call is given, in each of the first trials."""

    def __init__(self, reachable: Reachable, entry: FunctionType | None) -> None:
        """A trial begins with each call of `entry`."""
        self._entry = entry and entry.__code__
        self._sites: dict[CodeType, dict[int, _Site]] = {}
        own = [
            function
            for function in reachable.functions
            if function is entry or author_of_file(function.__code__.co_filename) is Author.USER
        ]
        names = {name for function in own for name in names_in_code(function.__code__)}
        self.may_put_back = not _RESTORERS.isdisjoint(names)
        """Whether the code may undo its draws, by giving a generator an earlier state."""
        seeds_torch = not _TORCH_SEEDERS.isdisjoint(names)
        for function in own:
            self._sites |= _sites_in(function, "Generator" in names and not seeds_torch)
        self._may_seed = bool(self._sites) or any(map(_may_seed, reachable.functions))
        self._seen: dict[tuple[Place, bool, bool], dict[int, list[Any]]] = defaultdict(dict)
        """By a call's place, whether its seed is a literal, and whether it is a generator's."""
        self._trials = self._steps = self._calls = 0

    def watching(self) -> AbstractContextManager[None]:
        return traced(self._on_call) if self._may_seed and not self._is_done else nullcontext()

    def found(self, may_be_drawn: bool) -> FixedSeed | None:
        """A seed that `may_be_drawn` from the check's generator must repeat more often."""
        fixed = [
            FixedSeed(place, first[0], is_a_generators)
            for (place, is_literal, is_a_generators), trials in self._seen.items()
            for first, *rest in [trials.values()]
            if len(trials) >= (_CONVINCING if may_be_drawn and not is_literal else 2)
            and all(seeds[: len(first)] == first[: len(seeds)] for seeds in rest)
        ]
        return max(fixed, key=lambda one: one.is_a_generators, default=None)

    @property
    def _is_done(self) -> bool:
        """Tracing slows each call, which would also spoil the forecast of a slow check."""
        is_costly = self._calls > _MOST_CALLS and self._trials > _CONVINCING
        return self._trials > _TRIALS or self._steps > _MOST_STEPS or is_costly

    def _on_call(self, frame: FrameType, event: str, _: Any) -> Any:
        self._trials += frame.f_code is self._entry
        self._calls += 1
        if self._is_done:
            sys.settrace(None)
            return None
        if frame.f_code.co_name in _SEEDING_FRAMES:
            self._note_within(frame)
        if frame.f_code not in self._sites:
            return None
        frame.f_trace, frame.f_trace_opcodes = self._on_step, True
        return self._on_step

    def _on_step(self, frame: FrameType, event: str, _: Any) -> Any:
        self._steps += 1
        if event == "opcode" and (site := self._sites[frame.f_code].get(frame.f_lasti)):
            with suppress(Exception):  # A name of it is in a scope that the frame does not show.
                self._note(site, frame.f_globals, dict(frame.f_locals))
        if self._steps > _MOST_STEPS // _CONVINCING * self._trials:
            frame.f_trace_opcodes = frame.f_trace_lines = False  # Later trials need their share.
        return self._on_step

    def _note(self, site: _Site, *scopes: dict[str, Any]) -> None:
        is_a_generators = site.callee is not None and _seeds(eval(site.callee, *scopes))
        if is_a_generators or site.is_named:
            self._keep(eval(site.seed, *scopes), (site.place, site.is_literal, is_a_generators))

    def _note_within(self, frame: FrameType) -> None:
        """Where a library seeds in Python, the seed shows however it was worked out."""
        if frame.f_code is random.Random.seed.__code__:
            seed = frame.f_locals["a"]
        elif frame.f_globals.get("__name__") == "numpy._core._ufunc_config":
            # This wraps a method of the SeedSequence behind a Generator.
            sequence = next(iter(frame.f_locals.get("args", ())), None)
            is_root = isinstance(sequence, SeedSequence) and not sequence.spawn_key
            seed = getattr(sequence, "entropy", None) if is_root else None
        else:
            return
        while frame.f_back is not None and not is_simulators(frame):
            if author_of_file((frame := frame.f_back).f_code.co_filename) is Author.EXACTPROB:
                return
        is_users = author_of_file(file := frame.f_code.co_filename) is Author.USER
        self._keep(seed, (Place(file, frame.f_lineno), False, is_users))

    def _keep(self, seed: Any, key: tuple[Place, bool, bool]) -> None:
        seed = seed.tolist() if hasattr(seed, "tolist") else seed
        if isinstance(seed, int | float | str | bytes | tuple | list):
            self._seen[key].setdefault(self._trials, []).append(seed)


def _seeds(callee: Any) -> bool:
    if callee is random.Random or kind_of(callee) == "torch":
        return True
    owner = getattr(callee, "__self__", None)
    module = getattr(callee, "__module__", None) or type(owner).__module__
    return callee.__name__ in _SEEDERS and module.partition(".")[0] in _LIBRARIES


def _may_seed(function: FunctionType) -> bool:
    codes, names = nested_codes(function.__code__), names_in_code(function.__code__)
    aliases = (getattr(function.__globals__.get(name), "__name__", None) for name in names)
    named = {alias for alias in aliases if type(alias) is str}  # Some objects have any attribute.
    keywords = {x for code in codes for c in code.co_consts if type(c) is tuple for x in c}
    return not (_SEEDERS.isdisjoint(names | named) and _KEYWORDS.isdisjoint(keywords))


def _sites_in(function: FunctionType, has_new_torch: bool) -> dict[CodeType, dict[int, _Site]]:
    """With `has_new_torch`, nothing in reach seeds a `torch.Generator` after it is made."""
    if not (_may_seed(function) or has_new_torch):
        return {}
    file = function.__code__.co_filename
    calls = dict(_seeding_calls(WrittenFunction(function), file, has_new_torch))
    sites: dict[CodeType, dict[int, _Site]] = defaultdict(dict)
    for code in nested_codes(function.__code__):
        for step in dis.get_instructions(code):
            end = step.positions and (step.positions.end_lineno, step.positions.end_col_offset)
            if step.opname in ("CALL", "CALL_KW") and end in calls:
                sites[code][step.offset] = calls[end]
    return sites


def _seeding_calls(
    written: WrittenFunction, file: str, has_new_torch: bool
) -> Iterator[tuple[Any, _Site]]:
    """Each by where it ends, which is all that its instruction shares with it."""
    for node in written.nodes:
        if not isinstance(node, ast.Call):
            continue
        keyed = [keyword.value for keyword in node.keywords if keyword.arg in _KEYWORDS]
        name = getattr(written.resolve(node.func), "__name__", None) or _last_name(node.func)
        seeds = [*keyed, *(node.args[:1] if name in _SEEDERS else ())]
        if has_new_torch and kind_of(written.resolve(node.func)) == "torch":
            seeds = [_TORCHS_SEED]
        if seeds and (seed := _compiled(seeds[0])):
            is_literal = isinstance(seeds[0], ast.Constant)
            site = _Site(
                Place(file, node.lineno), _compiled(node.func), seed, is_literal, bool(keyed)
            )
            yield (node.end_lineno, node.end_col_offset), site


def _last_name(node: ast.expr) -> str:
    return ast.unparse(node).rpartition(".")[2]


def _compiled(node: ast.expr) -> CodeType | None:
    """None unless it can be worked out again without drawing or changing anything."""
    if all(isinstance(x, _HARMLESS) for x in ast.walk(node) if isinstance(x, ast.expr)):
        return compile(ast.Expression(node), "<seed>", "eval")
    return None
