"""Fresh objects from the encoding of a state.

Objects are numbered in the order in which they were first met, and are built in that order, so
that a second reference to one finds the same object.
"""

from __future__ import annotations

import functools
import pickle
import random
import types
from collections import OrderedDict, defaultdict, deque
from typing import Any, NamedTuple

from exactprob.engine.explore.paused import PausedGenerator
from exactprob.engine.lowering.program import POSITION, RUNNER, Runner
from exactprob.engine.reflection import MISSING, native_base, slots_of
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.recording import RealRandom
from exactprob.engine.shortcuts import Shortcut
from exactprob.engine.values.domains import Marking, thawed_domains
from exactprob.engine.values.face_down import FaceDown
from exactprob.engine.values.faces import Faces
from exactprob.engine.values.piles import Pile, Underside
from exactprob.engine.values.polytope import Polytope
from exactprob.engine.values.running_totals import RunningTotal
from exactprob.engine.values.unordered import Unordered
from exactprob.engine.values.volume import LinearForm
from exactprob.markov.weights import ONE, ZERO

_UNFINISHED = object()


class Frozen(NamedTuple):
    """A state's encoding: its values, and what is known of the lazy draws and labels among them."""

    values: Any
    polytope: Any
    domains: Any = None


class Builder:
    """Makes fresh objects from an encoding. Each method takes a code that begins with itself."""

    def __init__(self, attempt: Attempt, atoms: dict[int, Any]) -> None:
        self._attempt, self._atoms = attempt, atoms
        self._built: list[Any] = []
        self._markings: dict[int, Marking] = {}

    def thaw(self, frozen: Frozen) -> tuple[Any, ...]:
        self._built = []
        if frozen.domains is not None:
            self._markings = thawed_domains(self._attempt, frozen.domains)
        if frozen.polytope is not None:
            variables, constraints = frozen.polytope
            polytope = Polytope.of(self._attempt)
            for number, (low, high, origin) in enumerate(variables):
                polytope.box[number] = low, high
                if origin is not None:
                    polytope.origins[number] = origin
            polytope.constraints = [
                LinearForm(dict(terms), constant) for terms, constant in constraints
            ]
        try:
            return tuple(self._all(frozen.values))
        except Exception:
            # Such as a key whose hash needs an object that is not yet whole.
            self._attempt.retry(Shortcut.MERGING, "a state could not be rebuilt")

    def frame_head(self, codes: Any) -> tuple[Runner, int]:
        """Enough of an encoded frame to tell where it is."""
        runner, position = codes[RUNNER], codes[POSITION]
        program = self.atom(runner).program if runner[0] is Builder.atom else runner[1]
        return Runner(program, None), position

    def _all(self, codes: Any) -> list[Any]:
        return [code[0](self, code) if type(code) is tuple else code for code in codes]

    def _number(self, value: Any) -> Any:
        self._built.append(value)
        return value

    def _reserve(self) -> int:
        self._built.append(_UNFINISHED)
        return len(self._built) - 1

    def _fill(self, number: int, value: Any) -> Any:
        self._built[number] = value
        return value

    def atom(self, code: Any) -> Any:
        return self._atoms[code[1]]

    def again(self, code: Any) -> Any:
        if self._built[code[1]] is _UNFINISHED:
            self._attempt.retry(Shortcut.MERGING, "a state could not be rebuilt")
        return self._built[code[1]]

    def numbered(self, code: Any) -> Any:
        return self._fill(self._reserve(), code[1][0](self, code[1]))

    def value(self, code: Any) -> Any:
        return code[2]

    def call(self, code: Any) -> Any:
        return code[1](*self._all(code[2:]))

    def new_tuple(self, code: Any) -> Any:
        return tuple(self._all(code[1]))

    def new_list(self, code: Any) -> Any:
        items: list[Any] = []
        self._built.append(items)
        items += self._all(code[1])
        return items

    def new_dict(self, code: Any) -> Any:
        items = self._number({})
        items.update(zip(self._all(code[1]), self._all(code[2]), strict=True))
        return items

    def namespace(self, code: Any) -> Any:
        value = self._number(types.SimpleNamespace())
        vars(value).update(zip(self._all(code[1]), self._all(code[2]), strict=True))
        return value

    def new_set(self, code: Any) -> Any:
        self._attempt.shortcuts.note_stand_in(Shortcut.UNORDERED_SETS)
        return self._number(Unordered(self._attempt, code[1](code[2])))

    def iterator(self, code: Any) -> Any:
        iterator = self._fill(self._reserve(), code[1](*self._all(code[2])))
        if len(code) > 3 and code[3] is not None:
            iterator.__setstate__(code[3])
        return iterator

    def lazy(self, code: Any) -> Any:
        _, kind, (terms, constant), *rest = code
        form = LinearForm(dict(terms), constant)
        return self._number(kind(Polytope.of(self._attempt), form, *rest))

    def total(self, code: Any) -> Any:
        _, origins, kinds, slot = code
        return RunningTotal(self._attempt, origins, kinds, LinearForm({slot: ONE}, ZERO))

    def abridged(self, code: Any) -> Any:
        _, kind, fixed, held = code
        value = self._number(object.__new__(kind))
        value._attempt = self._attempt
        names = "_shortcut", *kind._fixed, *kind._held
        for name, part in zip(names, [*fixed, *self._all(held)], strict=True):
            setattr(value, name, part)
        value._after_copy()
        return value

    def faces(self, code: Any) -> Any:
        return Faces(self._all(code[1]))

    def marking(self, code: Any) -> Any:
        return self._number(self._markings[code[1]])

    def pile(self, code: Any) -> Any:
        _, faces, left, masks, spent_by = code
        pile = self._number(Pile(self._attempt, Faces(), left, masks))
        (pile.faces,), pile.spent_by = self._all(faces), spent_by
        return pile

    def underside(self, code: Any) -> Any:
        side = self._number(Underside(None, code[1]))
        side.pile, side.hand = self._all(code[2])
        return side

    def card(self, code: Any) -> Any:
        return FaceDown(*self._all(code[1]))

    def turned(self, code: Any) -> Any:
        return FaceDown(Underside(None, card=self._all(code[1])[0]))

    def generator(self, code: Any) -> Any:
        generator = self._number(PausedGenerator(self._attempt, None))
        (generator.frame,) = self._all(code[1])
        return generator

    def unpickled(self, code: Any) -> Any:
        return self._number(pickle.loads(code[1]))

    def stream(self, code: Any) -> Any:
        stream = self._number(RealRandom(0))
        stream.setstate(code[1])
        return stream

    def runner(self, code: Any) -> Any:
        return self._fill(self._reserve(), Runner(code[1], *self._all(code[2:])))

    def function(self, code: Any) -> Any:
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

    def cell(self, code: Any) -> Any:
        return self._number(types.CellType())

    def partial(self, code: Any) -> Any:
        number = self._reserve()
        function, arguments, keywords = self._all(code[1])
        return self._fill(number, functools.partial(function, *arguments, **keywords))

    def array(self, code: Any) -> Any:
        import numpy as np

        return self._number(np.frombuffer(code[3], code[1]).reshape(code[2]).copy())

    def instance(self, code: Any) -> Any:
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
