"""Dicts that trials only add to, with one value for each key whatever the draws were.

Such a dict may be a memo of a pure function. It is kept out of the state, and each path finds it as
it was. It is taken as harmless if the answer is the same with no entry, a few, and all of them.
"""

from __future__ import annotations

import io
import pickle
from operator import is_
from typing import Any

from exactprob.engine.isolation.reflection import equals_only_itself
from exactprob.engine.isolation.stores import EntryStore, Store
from exactprob.engine.values.stand_ins import is_stand_in


class Memo:
    """The entries that paths have added to one dict."""

    def __init__(self, shared: dict[int, Any]) -> None:
        self._shared = shared
        self.entries: dict[Any, Any] = {}
        self._fingerprints: dict[Any, bytes] = {}
        self.preloaded: list[Any] = []
        """The keys and values that it holds at the start of each path of the next attempt."""

    def absorbs(self, store: Store, before: list[Any]) -> bool:
        """Whether the store has only gained entries that fit the others, which are then noted."""
        now = store.read()
        if not isinstance(store, EntryStore) or len(now) < len(before):
            return False
        if not all(map(is_, now, before)):
            return False
        gained = now[len(before) :]
        for key, value in zip(gained[::2], gained[1::2], strict=True):
            fingerprint = self._fingerprint(key, value)
            if not fingerprint or self._fingerprints.setdefault(key, fingerprint) != fingerprint:
                return False
            self.entries.setdefault(key, value)
        return True

    def preload(self, whole: bool) -> None:
        self.preloaded = [part for pair in self.entries.items() for part in pair] if whole else []

    @property
    def is_whole(self) -> bool:
        return len(self.preloaded) == 2 * len(self.entries)

    def _fingerprint(self, key: Any, value: Any) -> bytes | None:
        file = io.BytesIO()
        try:
            _Fingerprinter(file, self._shared).dump((key, value))
        except Exception:
            return None
        is_new_object = equals_only_itself(key) and id(key) not in self._shared
        return None if is_new_object else file.getvalue()


class _Fingerprinter(pickle.Pickler):
    """Writes a value out in full, with each object that outlives a trial as its address."""

    def __init__(self, file: io.BytesIO, shared: dict[int, Any]) -> None:
        super().__init__(file)
        self.fast = True  # Whether two equal strings are one object must make no difference.
        self._shared = shared

    def reducer_override(self, value: Any) -> Any:
        if is_stand_in(value):
            raise pickle.PicklingError("a stand-in")
        if value is not int and id(value) in self._shared:
            return int, (id(value),)
        return NotImplemented
