"""Reads a whole trial, until nothing new is learned of what its turns may write."""

from collections.abc import Collection, Mapping, Sequence
from types import FunctionType
from typing import NamedTuple

from exactprob.programs.lifting.belongings import Belongings
from exactprob.programs.turn_proof.expression_reader import TurnTools
from exactprob.programs.turn_proof.object_model import ObjectModel
from exactprob.programs.turn_proof.things import NO_THING, Given, Routine, Things, either, vague
from exactprob.programs.turn_proof.turn_memory import TurnMemory
from exactprob.programs.turn_proof.turn_reader import TurnReader
from exactprob.source.place import Place

_STATEMENTS, _WRITTEN_OUT = 100_000, 12_000


class StaleReads(NamedTuple):
    """With no doubts, what a turn gives owes nothing to the turns before it."""

    doubts: Mapping[str, Place]
    """What a turn may read as an earlier one left it, and where."""
    written: set[str]
    """All that outlives a turn, and that one may change."""
    reordered: list[str]
    """The part of it that only changes its order, as a deck does."""


class _TooLongError(Exception):
    """The trial has too many calls to follow."""


def stale_reads(
    trial: FunctionType, arguments: Sequence[object], reach: Belongings, reset: Collection[str]
) -> StaleReads:
    """The trial itself first empties the tallies in `reset`.

    Loops are written out only if that may lift a doubt, as when each player is reset in turn.
    """
    for writes_out in (False, True):
        reading = _WholeReading(reach, writes_out)
        reading.settle(trial, arguments)
        doubts = {x: place for x, place in reading.memory.doubts.items() if x not in reset}
        if not doubts:
            break
    return StaleReads(doubts, reading.memory.written(), reading.memory.reordered())


class _WholeReading:
    def __init__(self, reach: Belongings, writes_out: bool) -> None:
        self.memory = TurnMemory(reach)
        self._objects = ObjectModel(self.memory, self._follow)
        self._tools = TurnTools(self.memory, self._objects, self._spend, self._may_write_out)
        self._writes_out, self._spent, self._written_out = writes_out, 0, 0
        self._open: set[Routine] = set()
        self._calls: dict[object, tuple[Things, int, int]] = {}

    def settle(self, trial: FunctionType, arguments: Sequence[object]) -> None:
        memory, known = self.memory, None
        given = Given(trial, [memory.things(x) for x in arguments])
        try:
            while known != (known := (memory.growth, len(memory.cached))):
                memory.sure, memory.doubts, self._calls = 0, {}, {}
                self._spent = self._written_out = 0
                self._objects.call(memory.things(trial), given)
        except Exception:  # Also a value that cannot be hashed or measured. No program may see it.
            memory.doubt("more than can be followed")

    def _spend(self) -> None:
        self._spent += 1
        if self._spent > _STATEMENTS:
            raise _TooLongError

    def _may_write_out(self, turns: int) -> bool:
        may = self._writes_out and max(self._written_out + turns, self._spent // 2) <= _WRITTEN_OUT
        self._written_out += turns * may
        return may

    def _follow(self, routine: Routine, given: Given) -> Things:
        """A call within itself only adds to what the outer call's parameters may be."""
        memory, variables = self.memory, self._parameters(routine, given)
        if routine in self._open:
            for name, things in variables.items():
                memory.hold((routine, "again"), things, name)
            return memory.held((routine, "result"))
        variables = {x: y | memory.held((routine, "again"), x) for x, y in variables.items()}
        before, draws = memory.sure, memory.draws
        if (key := (routine, before, *variables.values())) not in self._calls:
            self._open.add(routine)
            result = TurnReader(routine, variables, self._tools).result()
            self._open.remove(routine)
            if routine.yields:
                result, memory.sure = memory.new(routine, NO_THING), before
            memory.hold((routine, "result"), result)
            self._calls[key] = result, memory.sure, memory.draws - draws
        result, memory.sure, drawn = self._calls[key]
        memory.draws = draws + bool(drawn)
        return result

    def _parameters(self, routine: Routine, given: Given) -> dict[str, Things]:
        signature, memory = routine.node.args, self.memory
        names = [x.arg for x in (*signature.posonlyargs, *signature.args)]
        found = dict(zip(names, given.positional, strict=False))
        for name in (*names, *(x.arg for x in signature.kwonlyargs)):
            if name not in found:
                default = given.anywhere | self._default(routine, name)
                found[name] = given.named.get(name, default)
        rest = either([*given.positional[len(names) :], *given.named.values(), given.anywhere])
        for extra in filter(None, (signature.vararg, signature.kwarg)):
            found[extra.arg] = memory.new(extra, vague(rest))
        return found

    def _default(self, routine: Routine, name: str) -> Things:
        if routine.outer is not None:
            return self.memory.held(routine)
        function, code = routine.function, routine.function.__code__
        last = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(last, reversed(function.__defaults__ or ()), strict=False))
        defaults |= function.__kwdefaults__ or {}
        return self.memory.things(defaults[name]) if name in defaults else NO_THING
