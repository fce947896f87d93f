"""What one trial leaves to the next, and the proof that it cannot alter the next one's answer.

Each path that ends a trial leaves the shared state in some condition. Each such condition is made
the start of another trial, until no new one appears, and all must give the same answer. To keep
them few, a value that trials set is replaced by a stand-in that passes for any value. Only where
the next trial reads it does the real value count.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

from exactprob.engine.isolation.keeping_state import KeepsState
from exactprob.engine.isolation.overwriting import LeftBehind, Overwritten
from exactprob.engine.isolation.shared_state import SharedState
from exactprob.engine.kernel.basics.surroundings import Move
from exactprob.engine.kernel.registry import Families, Family
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.dealing import likeness
from exactprob.engine.kernel.replay.floats import listed
from exactprob.engine.kernel.replay.forgotten import Forgotten, card_behind, stand_in_for
from exactprob.engine.kernel.replay.stand_ins import Entangled, StandIn, Unmergeable
from exactprob.engine.kernel.states.rebuilding import Frozen
from exactprob.engine.kernel.states.snapshot import Snapshots
from exactprob.engine.kernel.uniforms.uniform import LazyUniform
from exactprob.source.reflection import MISSING
from exactprob.surveying.stores import ItemStore, Store
from exactprob.wording import IF_STATE_IS_MEANT

RESET_IT = f"Create it, or reset it, at the start of each trial. {IF_STATE_IS_MEANT}"


class _Change(NamedTuple):
    """A store or one of its variables, and the last move of the first path to leave it changed."""

    store: Store
    key: Any
    move: Move


class Leftovers:
    """The conditions in which the paths of one attempt have left the shared state."""

    def __init__(self, attempt: Attempt, stores: SharedState) -> None:
        self._attempt, self._stores, self._lasting = attempt, stores, attempt.sandbox.lasting
        self.is_settling = False
        """Whether the game has been solved from its first starts, and now has these too."""
        self.conditions: dict[Frozen, None] = {}
        self.latest: Frozen | None = None
        """The condition that was last noted. None is that before any trial."""
        self.changed: dict[str, _Change] = {}
        """The name of all that a trial has left changed."""
        self.kept: dict[str, _Change] = {}
        """Those whose real contents are part of a condition."""
        self.has_read_values = False
        self._move: Move = -1, (), ()
        self._forgotten: dict[tuple[Store, Hashable], dict[type, Forgotten] | None] = {}
        """For each place that has changed, its stand-ins by their classes. None if it is read."""
        self._decks: dict[Store, tuple[Counter[object], list[object]]] = {}
        """The cards of each, and a stand-in for each of its places."""

    def note(self, move: Move) -> None:
        """Call this when a move has ended a trial."""
        self._move, self.latest = move, None
        baseline = self._stores.baseline
        contents = [(store, self._abstracted(store)) for store in self._stores.changing]
        changes = tuple(baseline.difference(store, now) for store, now in contents)
        if all(
            len(change) == 1 and change[0] == len(baseline.contents[store])
            for change, (store, _) in zip(changes, contents, strict=True)
        ):
            return
        try:
            condition, held = self._attempt.part(Snapshots).freeze((changes,))
        except Entangled as entangled:
            self._attempt.retry(entangled.shortcut, "the draw is left for the next trial")
        except Unmergeable as obstacle:
            raise self.refusal(f"leaves {obstacle} in {{}}, which the next trial reads") from None
        if condition.polytope is not None or held.has_undecided:
            for *_, origin in condition.polytope.variables if condition.polytope else ():
                if origin is not None:
                    self._attempt.retry(origin[0].shortcut, "a draw is left for the next trial")
            raise self.refusal("leaves a draw in {}, which the next trial reads")
        self.conditions[condition], self.latest = None, condition

    @property
    def has_reordered_decks(self) -> bool:
        """Whether a condition may stand for a deck in any order."""
        return bool(self._decks)

    def refusal(self, what: str) -> KeepsState:
        """`what` has a place for the names."""
        names = self.kept or self.changed
        reason = f"The simulator {what.format(listed(list(names)))}"
        store, key, move = next(iter(names.values()), (self._stores.changing[0], None, None))
        refusal = KeepsState(f"{reason}, so it keeps state between trials.", RESET_IT, store, key)
        refusal.move = move
        return refusal

    def _abstracted(self, store: Store) -> list[object]:
        """Its contents, with a stand-in for each changed value that is guessed not to be read."""
        now, before = store.read(), self._stores.baseline.contents[store]
        if store.is_bytes:
            if now != before:
                self._note_change(store, store.origin.name, is_kept=True)
            return now
        is_deck = type(store) is ItemStore and self._stores.takes_stand_ins(store)
        if is_deck and (deck := self._as_reordered_deck(store, now)) is not None:
            return deck
        places = store.value_places(now)
        if len(now) != len(before) and not store.is_namespace:
            self._note_change(store, store.origin.name, is_kept=True)
        for place, value in enumerate(now):
            is_changed = place >= len(before) or value is not before[place]
            if place not in places:
                if is_changed and not store.is_namespace:
                    self._note_change(store, store.origin.name, is_kept=True)
                continue
            key = store, now[place - 1] if store.has_keys else place
            if is_changed or key in self._forgotten:
                now[place] = self._stand_in(key, store.name_at(place, now), value)
        return now

    def _note_change(self, store: Store, name: str, is_kept: bool, key: object = None) -> None:
        for names in (self.changed, self.kept) if is_kept else (self.changed,):
            if name not in names:
                names[name] = _Change(store, key, self._move)

    def _stand_in(self, key: tuple[Store, Hashable], name: str, value: object) -> object:
        """One serves each place, so that the conditions that differ only there are one."""
        store = key[0]
        is_variable = store.is_namespace or (store.has_keys and type(key[1]) is str)
        guess = Overwritten(store, key[1] if is_variable else None)
        may_forget = self._stores.takes_stand_ins(store) and self._allows(guess)
        made = self._forgotten.setdefault(key, {} if may_forget else None)
        self._note_change(store, name, made is None, key[1] if store.is_namespace else None)
        self.has_read_values |= made is None
        if made is None or (kind := self._class_for(value)) is None:
            return value
        if kind not in made:
            made[kind] = LeftBehind(self._attempt, guess).stand_in(kind)
        return made[kind]

    def _class_for(self, value: object) -> type[Forgotten] | None:
        """That of a stand-in which no code could tell from it, without its hearing of that."""
        if issubclass(kind := type(value), Forgotten):
            return kind
        if value is MISSING or self._has_identity(value):
            return None
        # A stand-in of ours, such as a card that is face down, is never one for a callable.
        habits = self._attempt.sandbox.habits
        return Forgotten if issubclass(kind, StandIn) else stand_in_for(kind, habits)

    def _has_identity(self, value: object) -> bool:
        """Whether the code may hold it elsewhere, and compare the two by `is`."""
        habits, kind = self._attempt.sandbox.habits, type(value)
        if not habits.compares_identity:
            return False
        if habits.users_compare_identity:
            return kind not in (float, LazyUniform) or id(value) in self._lasting
        # A package is taken not to compare numbers by `is`.
        return kind in (bool, str) or (id(value) in self._lasting and kind not in (int, float))

    def _allows(self, guess: Overwritten) -> bool:
        return self._attempt.shortcuts.allows(guess)

    def _as_reordered_deck(self, store: Store, now: list[object]) -> list[object] | None:
        """Stand-ins for the first cards in any order, if the list holds just those cards."""
        before, guess = self._stores.baseline.contents[store], Overwritten(store, "order")
        if len(now) != len(before) or not all(map(self._allows, (guess, Overwritten(store, None)))):
            return None
        if store not in self._decks:
            kinds = set(map(self._class_for, before))
            if len(kinds) != 1 or (kind := kinds.pop()) is None:
                return None
            order = LeftBehind(self._attempt, guess, before)
            places: list[object] = [order.stand_in(kind, item) for item in range(len(before))]
            self._decks[store] = Counter(map(likeness, before)), places
        cards, places = self._decks[store]
        items = self._attempt.part(Families).first(Family.in_any_order)(now)
        if Counter(likeness(card_behind(x)) for x in (now if items is None else items)) != cards:
            return None
        self._note_change(store, store.origin.name, is_kept=False)
        return places
