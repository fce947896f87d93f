"""Offers face-down cards for large shuffles, and keeps them from code that could tell."""

from __future__ import annotations

import ast
import functools
import gc
from collections.abc import Sequence
from types import MethodType
from typing import Any

from exactprob.engine.kernel.lowering.scope import Scope
from exactprob.engine.kernel.lowering.syntax import Shallow, helper
from exactprob.engine.kernel.registry import BuiltInHook, Crowd, Family
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.stand_ins import StandIn, is_data
from exactprob.engine.shortcuts.cards import CARD_PARTS, FACE_DOWN, PARTIAL_SHUFFLE
from exactprob.engine.shortcuts.cards.decks import defer_shuffles
from exactprob.engine.shortcuts.cards.face_down import (
    FaceDown,
    face_up,
    finest_in_use,
    is_in,
    suggest_ranking,
)
from exactprob.engine.shortcuts.cards.partial_shuffles import BetterFaceDown, PartialShuffles
from exactprob.engine.shortcuts.cards.piles import CardTable
from exactprob.engine.shortcuts.cards.shuffling import sampled, shuffled, uncovered
from exactprob.source.ownership import home, is_library

_FEWEST_STATES = 1024
_BLIND_TO_CARDS = frozenset(
    {"builtins", "collections", "itertools", "heapq", "_heapq", "_bisect", "_operator", "math"}
    | {"_functools", "numpy", "exactprob"}
)
"""These use the items of a container only through their methods, or raise on a stand-in."""


class CardsFamily(Family):
    """A deck that is only popped needs no stand-ins, so that is tried first, from the source."""

    shortcuts, priority = (PARTIAL_SHUFFLE, FACE_DOWN, CARD_PARTS), 4

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt)
        self._table = attempt.part(CardTable)

    def shuffle(self, deck: list[object]) -> list[object] | None:
        return shuffled(self.attempt, deck)

    def sample(self, values: Sequence[object], count: int) -> list[object] | None:
        return sampled(self.attempt, values, count)

    def guess(self, crowd: Crowd) -> list[BetterFaceDown] | None:
        if self._table.is_laid or len(crowd.states) < _FEWEST_STATES:
            return None
        varied = self.attempt.part(PartialShuffles).varied
        return list(filter(self.attempt.shortcuts.is_new, varied)) or None

    def rewrite(self, scope: Scope) -> None:
        defer_shuffles(scope)

    def instrument(self, tree: ast.Module) -> None:
        if not self.attempt.sandbox.habits.names.isdisjoint(("shuffle", "sample")):
            _Membership().visit(tree)

    def built_ins(self) -> dict[object, BuiltInHook]:
        return {min: self._extreme, max: self._extreme}

    def _extreme(self, _: object, args: tuple[Any, ...], options: dict[str, object]) -> object:
        is_plain = self._table.is_laid and len(args) == 1 and options.keys() <= {"default"}
        if is_plain and type(args[0]) in (list, tuple) and {*map(type, args[0])} == {FaceDown}:
            suggest_ranking(args[0])
        return NotImplemented

    def in_any_order(self, items: list[object]) -> list[object] | None:
        return [card for _, card in uncovered(items) or ()]

    def unread(self, function: Any) -> object:
        if not self._table.is_laid:
            return function
        owner = type(function.__self__) if type(function) is MethodType else object
        if issubclass(owner, StandIn) and owner._takes_stand_ins:
            return function
        package = home(function).partition(".")[0]
        if is_library(package) and package not in _BLIND_TO_CARDS and package[:10] != "namedtuple":
            return face_up(functools.partial(self._without_cards, function))
        return face_up(function)

    def _without_cards(self, function: Any, /, *args: object, **kwargs: object) -> object:
        """Calls library code that may go by the type or the identity of what its arguments hold."""
        seen, layer = set[int](), [*args, *kwargs.values()]
        while fresh := {id(x): x for x in layer if id(x) not in seen}:
            if FaceDown in map(type, fresh.values()):
                why = "a library could tell a card from its stand-in"
                self.attempt.retry(finest_in_use(self.attempt), why)
            seen.update(fresh)
            layer = gc.get_referents(*filter(is_data, fresh.values()))
        return function(*args, **kwargs)


class _Membership(Shallow):
    """Sends each `in` to `is_in`."""

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) > 1 or not isinstance(node.ops[0], ast.In | ast.NotIn):
            return node
        found = helper(is_in, node.left, *node.comparators)
        return found if isinstance(node.ops[0], ast.In) else ast.UnaryOp(ast.Not(), found)
