"""Fresh objects from the encoding of a state.

Objects are numbered in the order in which they were first met, and are built in that order, so
that a second reference to one finds the same object.
"""

from __future__ import annotations

import functools
import random
import types
from collections import OrderedDict, defaultdict, deque
from collections.abc import Hashable
from typing import Any, NamedTuple, TypeVar

from exactprob.engine.kernel.basics.shortcut import MERGING
from exactprob.engine.kernel.operations.program import POSITION, RUNNER, Frame, Runner
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.hidden_urns import HiddenUrn, Kin
from exactprob.engine.kernel.replay.recording import RealRandom
from exactprob.engine.kernel.replay.stand_ins import Annex
from exactprob.engine.kernel.uniforms.lazy import PolytopeCode, Polytopes
from exactprob.source.reflection import MISSING, native_base, slots_of

Code = tuple[Any, ...]
"""A method of `Builder` and its arguments, or the encodings of several values."""
_UNFINISHED = object()
_T = TypeVar("_T")


class Frozen(NamedTuple):
    """A state's encoding: its values, and what the path knew of those that are undecided."""

    values: Code
    polytope: PolytopeCode | None
    annexes: tuple[tuple[type[Annex], Hashable], ...]
    kin: Kin | None = None
    """The states whose encodings are equal up to here. `left` is what this one's urn holds."""
    left: int = 0


class Builder:
    """Makes fresh objects from an encoding. Each method takes a code that begins with itself."""

    def __init__(self, attempt: Attempt, atoms: dict[int, object]) -> None:
        self._attempt, self._atoms = attempt, atoms
        self._built: list[object] = []

    def thaw(self, frozen: Frozen) -> Frame:
        self._built, attempt = [], self._attempt
        if frozen.annexes:
            attempt.walker.annexes = {x: x.thaw(attempt, code) for x, code in frozen.annexes}
        if frozen.kin is not None:
            attempt.walker.urn = HiddenUrn(frozen.left)
        if frozen.polytope is not None:
            attempt.part(Polytopes).thaw(frozen.polytope)
        try:
            return tuple(self._all(frozen.values))
        except Exception:
            # Such as a key whose hash needs an object that is not yet whole.
            self._attempt.retry(MERGING, "a state could not be rebuilt")

    def frame_head(self, codes: Code) -> tuple[Runner, int]:
        """Enough of an encoded frame to tell where it is."""
        runner, position = codes[RUNNER], codes[POSITION]
        program = self.atom(runner).program if runner[0] is Builder.atom else runner[1]
        return Runner(program, None), position

    def _all(self, codes: Code) -> list[Any]:
        return [code[0](self, code) if type(code) is tuple else code for code in codes]

    def _number(self, value: _T) -> _T:
        self._built.append(value)
        return value

    def _reserve(self) -> int:
        self._built.append(_UNFINISHED)
        return len(self._built) - 1

    def _fill(self, number: int, value: _T) -> _T:
        self._built[number] = value
        return value

    def atom(self, code: Code) -> Any:
        return self._atoms[code[1]]

    def again(self, code: Code) -> object:
        if self._built[code[1]] is _UNFINISHED:
            self._attempt.retry(MERGING, "a state could not be rebuilt")
        return self._built[code[1]]

    def numbered(self, code: Code) -> object:
        return self._fill(self._reserve(), code[1][0](self, code[1]))

    def value(self, code: Code) -> object:
        return code[2]

    def call(self, code: Code) -> object:
        return code[1](*self._all(code[2:]))

    def new_tuple(self, code: Code) -> object:
        return tuple(self._all(code[1]))

    def new_list(self, code: Code) -> object:
        items: list[object] = []
        self._built.append(items)
        items += self._all(code[1])
        return items

    def new_dict(self, code: Code) -> object:
        items: dict[object, object] = self._number({})
        items.update(zip(self._all(code[1]), self._all(code[2]), strict=True))
        return items

    def namespace(self, code: Code) -> object:
        value = self._number(types.SimpleNamespace())
        vars(value).update(zip(self._all(code[1]), self._all(code[2]), strict=True))
        return value

    def iterator(self, code: Code) -> object:
        iterator = self._fill(self._reserve(), code[1](*self._all(code[2])))
        if len(code) > 3 and code[3] is not None:
            iterator.__setstate__(code[3])
        return iterator

    def ours(self, code: Code) -> object:
        """The blank object gets its number first, since its parts may refer to it."""
        _, kind, fixed, held = code
        blank, number = kind.__new__(kind), len(self._built)
        if not kind._has_identity:
            return kind._thaw(blank, self._attempt, fixed, self._all(held))
        self._built.append(blank)
        return self._fill(number, kind._thaw(blank, self._attempt, fixed, self._all(held)))

    def stream(self, code: Code) -> object:
        stream = self._number(RealRandom(0))
        stream.setstate(code[1])
        return stream

    def runner(self, code: Code) -> object:
        return self._fill(self._reserve(), Runner(code[1], *self._all(code[2:])))

    def function(self, code: Code) -> object:
        _, home, name, cells, rest = code
        number = self._reserve()
        # The cells are made first and filled last, since one of them may hold the function.
        closure = tuple(self._all(cells))
        body, namespace = self._all(home)
        function = self._fill(number, types.FunctionType(body, namespace, name, None, closure))
        contents, function.__defaults__, function.__kwdefaults__, function.__dict__ = self._all(
            rest
        )
        fresh = [c for c, cell in zip(closure, cells, strict=True) if cell[0] is Builder.cell]
        for cell, held in zip(fresh, contents, strict=True):
            if held is not MISSING:
                cell.cell_contents = held
        return function

    def cell(self, code: Code) -> object:
        return self._number(types.CellType())

    def partial(self, code: Code) -> object:
        number = self._reserve()
        function, arguments, keywords = self._all(code[1])
        return self._fill(number, functools.partial(function, *arguments, **keywords))

    def array(self, code: Code) -> object:
        import numpy as np

        return self._number(np.frombuffer(code[3], code[1]).reshape(code[2]).copy())

    def instance(self, code: Code) -> object:
        _, kind, contents, rest = code
        native: Any = native_base(kind)
        if native is tuple:
            value = self._fill(self._reserve(), tuple.__new__(kind, self._all(contents)[1:]))
        else:
            maker = random.Random if issubclass(kind, random.Random) else native
            value = self._number(maker.__new__(kind))
            extra, *items = self._all(contents)
            if native is deque:
                deque.__init__(value, items, extra)
            elif native is list:
                list.extend(value, items)
            elif native is defaultdict:
                defaultdict.__init__(value, extra)
            if native in (dict, defaultdict, OrderedDict):
                for key, item in zip(items[::2], items[1::2], strict=True):
                    native.__setitem__(value, key, item)
        attributes, *slots = self._all(rest)
        if attributes is not None:
            object.__setattr__(value, "__dict__", attributes)
        for member, held in zip(slots_of(kind), slots, strict=True):
            if held is not MISSING:
                member.__set__(value, held)
        return value
