"""What an expression of a turn may stand for."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from exactprob.source.reflection import MISSING
from exactprob.source.syntax_trees import SCOPES, Definition, name_bound_by, names_read, own_nodes


@dataclass(frozen=True)
class Unchanging:
    """A number, a text or the like. Its value is known only where that is simple."""

    value: Any = MISSING


@dataclass(frozen=True, eq=False)
class Lasting:
    """An object that was there before the turn. There is one of these for each."""

    value: Any


@dataclass(frozen=True)
class NewObject:
    """Any of the objects that one expression makes during the turn."""

    site: object
    kind: type | None = None
    """The user's class, if it has one."""


@dataclass(frozen=True)
class ArrayView:
    """It shares the memory of a lasting array, and has at most so many dimensions."""

    array: Lasting
    dimensions: int


@dataclass(frozen=True)
class NativeMethod:
    """An attribute that a library or Python itself gives to an object."""

    owner: Thing
    name: str


@dataclass(frozen=True)
class OwnMethod:
    """A function of the user's, with its first argument."""

    function: Thing
    owner: Thing


@dataclass(frozen=True)
class ParentOf:
    """What `super()` gives in a method of this class."""

    kind: type
    owner: Thing


class Routine:
    """One `def` or `lambda`. `function` is the lasting one that it is, or that it is written in."""

    def __init__(self, node: Definition, function: FunctionType, outer: Routine | None) -> None:
        self.node, self.function, self.outer = node, function, outer
        self.body = node.body if isinstance(node.body, list) else [ast.Return(node.body)]
        nodes = [x for statement in self.body for x in own_nodes(statement)]
        loops = [x for x in nodes if isinstance(x, ast.comprehension)]
        private = {part for loop in loops for part in ast.walk(loop.target)}
        self.globals = {name for x in nodes if isinstance(x, ast.Global) for name in x.names}
        bound = {name_bound_by(x) for x in [*nodes, *ast.walk(node.args)] if x not in private}
        free = {name for x in nodes if isinstance(x, ast.Nonlocal) for name in x.names}
        self.own = bound - self.globals - free
        late = [x for x in nodes if isinstance(x, (*SCOPES, ast.GeneratorExp))]
        self.captured = {name for x in late for name in names_read(x)}
        """The names that code may read later than where it is written."""
        inner = (y for x in late for y in ast.walk(x) if isinstance(y, ast.Nonlocal))
        self.rebound = {name for x in inner for name in x.names}
        self.yields = any(isinstance(x, ast.Yield | ast.YieldFrom) for x in nodes)


Thing = Unchanging | Lasting | NewObject | ArrayView | NativeMethod | OwnMethod | ParentOf | Routine
Things = frozenset[Thing]
NO_THING: Things = frozenset()
SOME: Things = frozenset({Unchanging()})


def either(sets: Iterable[Things]) -> Things:
    return NO_THING.union(*sets)


def vague(things: Things) -> Things:
    """Without the values of those that are known."""
    return frozenset(Unchanging() if isinstance(x, Unchanging) else x for x in things)


def known(things: Things) -> Any:
    """The one value that it has, or `MISSING`."""
    first = next(iter(things), None)
    return first.value if len(things) == 1 and isinstance(first, Unchanging) else MISSING


@dataclass(frozen=True)
class Given:
    """The arguments of a call. Those in `anywhere` may go to any parameter."""

    site: object
    positional: Sequence[Things] = ()
    named: Mapping[str, Things] = field(default_factory=dict)
    anywhere: Things = NO_THING

    @property
    def all(self) -> Things:
        return either([*self.positional, *self.named.values(), self.anywhere])

    @property
    def first(self) -> Things:
        return self.positional[0] if self.positional else self.all

    def after(self, owners: Things) -> Given:
        return Given(self.site, [owners, *self.positional], self.named, self.anywhere)
