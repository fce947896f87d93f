"""The objects that outlive a trial, during one attempt.

Each path must find them as the game left them, and not as the last replay did. Most never change,
which is checked after every path. Those that do become part of the game's state.
"""

from __future__ import annotations

from functools import cached_property
from typing import NoReturn

from exactprob.engine.isolation.keeping_state import cannot_restore
from exactprob.engine.isolation.memos import Memo
from exactprob.engine.isolation.world import World
from exactprob.engine.kernel.basics.signals import Recompiled, Restart
from exactprob.engine.kernel.basics.surroundings import Changes
from exactprob.source.ownership import home, is_installed_module
from exactprob.surveying.baseline import Baseline
from exactprob.surveying.library_objects import inside_libraries, parts_of
from exactprob.surveying.stores import CodeStore, OpaqueStore, Store

_MOST_RECOMPILED = 50


class SharedState:
    """Puts the stores back before each path, and sees what each path did to them."""

    def __init__(self, world: World, missed: dict[Store, list[object]]) -> None:
        """`missed` has the keys that the running path has not found in each memo."""
        self._world, self._missed = world, missed
        self.changing = list(world.changing)
        self._memos = dict(world.memos)
        self.is_moving = bool(self.changing or self._memos)
        self.baseline = Baseline([*self.changing, *self._memos], cannot_restore)
        self._quiet = Baseline((), cannot_restore)
        """The stores that no path has been seen to change."""
        self._known = 0
        self.watch_new_stores()
        for contents in self.baseline.contents.values():
            world.survey.lasting.update((id(item), item) for item in contents)

    def watch_new_stores(self) -> None:
        stores = self._world.survey.stores
        new = (store for store in stores[self._known :] if store not in self.baseline.contents)
        self._quiet.add(new, self._world.survey.is_within_reach)
        self._known = len(stores)

    @property
    def has_memos(self) -> bool:
        return bool(self._memos)

    def takes_stand_ins(self, store: Store) -> bool:
        """A library's compiled code would read one in its own objects as the real thing."""
        return id(store.owner) not in self._inside_libraries

    @cached_property
    def _inside_libraries(self) -> set[int]:
        return inside_libraries(self._world.survey.lasting)

    def may_change(self, owner: object) -> bool:
        return any(store.owner is owner for store in self.baseline.contents)

    def changes(self) -> Changes:
        return tuple(self.baseline.difference(store, store.read()) for store in self.changing)

    def begin_path(self, changes: Changes | None) -> None:
        """With no changes, all is as it was before any trial."""
        for keys in self._missed.values():
            keys.clear()
        if changes is None:
            self.baseline.restore()
            return
        for store, difference in zip(self.changing, changes, strict=True):
            self.baseline.apply(store, difference)
        for store in filter(self.baseline.differs, self._memos):
            self.baseline.write(store, self.baseline.contents[store])

    def is_filling_a_memo(self) -> bool:
        """A path may not pause between missing a key and giving it a value."""
        return not all(map(self._is_filled, self._missed))

    def _is_filled(self, memo: Store) -> bool:
        return all(key in memo.owner for key in self._missed[memo])

    def check(self) -> None:
        """Run after every path, since a change that is undone later would still spoil a merge."""
        if not self._quiet.is_unchanged():
            self.check_closely()
        for store, memo in self._memos.items():
            if not (self._is_filled(store) and memo.absorbs(store, self.baseline.contents[store])):
                self._world.distrust_memos([store])
                raise Restart

    def check_closely(self) -> None:
        """Start again if any store has changed that was taken to be left alone."""
        changed = self._quiet.changed()
        if code := next((store for store in changed if isinstance(store, CodeStore)), None):
            self._keep_compiled(code, changed)
        survey = self._world.survey
        # What pandas has worked out from these is not watched, and so would not be put back.
        cached = parts_of(survey.caching, survey.lasting) if changed else ()
        for store in changed:
            if isinstance(store, OpaqueStore) or id(store.owner) in cached:
                raise cannot_restore(store)
            self._classify(store, self._quiet.contents[store])
        if changed:
            raise Restart

    def _keep_compiled(self, code: CodeStore, changed: list[Store]) -> NoReturn:
        """A package that compiles a function on its first call, as NetworkX does, is left to.

        Its new code and names are taken to be the same whatever the draws, as an import's are.
        """
        before = self._quiet.contents[code]
        functions = [f for f, old in zip(code.owner, before, strict=True) if f.__code__ is not old]
        packages = {home(function).partition(".")[0] for function in functions}
        if (
            not all(map(is_installed_module, packages))
            or self._world.recompiled >= _MOST_RECOMPILED
        ):
            raise cannot_restore(code, f"the code of {functions[0].__name__}")
        for store in changed:
            if store is code or store.package in packages:
                self._quiet.contents[store] = store.read()
        self._world.recompiled += 1
        raise Recompiled

    def _classify(self, store: Store, before: list[object]) -> None:
        """From the next attempt on, the store is a memo or else part of the state."""
        memo = Memo(self._world.survey.lasting)
        held = (each for each in self._world.survey.holdings if each.value is store.owner)
        if (
            memo.absorbs(store, before)
            and all(each.slot for each in held)
            and self.takes_stand_ins(store)
        ):
            # A dict that each trial clears shows itself as soon as it starts with an entry.
            memo.preload(whole=True)
            self._world.memos[store] = memo
        else:
            self._world.changing.append(store)

    def restore(self) -> None:
        self.baseline.restore()
        self._quiet.restore()
