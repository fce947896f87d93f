"""A row that shows which of its columns a function reads, and whether it takes it for a tuple."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from exactprob.core.fields import Fields
from exactprob.recorded.misuse.spies import is_in_the_line


class UnseenColumns(BaseException):
    """The function reads columns that the row does not hold yet."""


def _needing_all(method: Callable[..., Any]) -> Callable[..., Any]:
    def checked(self: SpiedRow, *arguments: Any) -> Any:
        self._require_all()
        return method(self, *arguments)

    return checked


class SpiedRow(Fields):
    """It holds only the columns that were read so far, since many rows are alike in those."""

    def __init__(self, names: Sequence[Any], read: set[Any], uses: set[str]) -> None:
        """`read` are the columns that it will hold, and is told of more that are needed. `uses` is
        told of "names" gone through, "lookup" of a name, and use as "values"."""
        super().__init__((), "Row")
        self._names, self._read, self._uses = names, read, uses
        self._unseen = set(names) - read
        for name in names:
            if isinstance(name, str) and hasattr(dict, name):
                setattr(self, name, _HidingMethod(getattr(self, name), uses))

    def _require_all(self) -> None:
        if self._unseen:
            self._read |= self._unseen
            raise UnseenColumns

    def __missing__(self, name: Any) -> Any:
        if not isinstance(name, slice) and name in self._unseen:
            self._read.add(name)
            raise UnseenColumns
        if isinstance(name, int | slice):
            self._uses.add("values")
        raise KeyError(name)

    def __getattr__(self, name: str) -> Any:
        if name[0] == "_" or name not in self._names:
            raise AttributeError(name)
        return self[name]

    def __repr__(self) -> str:
        """An error's note shows the row, which is no use of its columns."""
        return "Row(...)"

    def get(self, name: Any, default: Any = None) -> Any:
        return self[name] if name in self._names else default

    def __iter__(self) -> Iterator[Any]:
        self._require_all()
        self._uses.add("names")
        self.__class__ = _RowGoneThrough
        return iter(self._names)

    def __contains__(self, name: object) -> bool:
        if name in self._names:
            if is_in_the_line(name, [self[name]]):  # A log's first line was taken for names.
                self._uses.add("values")
            return True
        self._require_all()
        if (
            not isinstance(name, str)
            or name in (cells := dict.values(self))
            or is_in_the_line(name, cells)
        ):
            self._uses.add("values")
        return False

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str | int | float | tuple | list):
            self._uses.add("values")
        self._require_all()
        return dict.__eq__(self, other) is True

    keys, values, items = map(_needing_all, (dict.keys, dict.values, dict.items))
    copy, pop, __len__ = _needing_all(dict.copy), _needing_all(dict.pop), _needing_all(dict.__len__)

    def __hash__(self) -> int:  # type: ignore[override]
        self._require_all()
        return object.__hash__(self)


class _RowGoneThrough(SpiedRow):
    """To go through the names is right if they are then looked up."""

    def __getitem__(self, name: Any) -> Any:
        self._uses.add("lookup")
        return super().__getitem__(name)


class _HidingMethod:
    """A dict's method hides a column of its name, such as `items`."""

    def __init__(self, method: Callable[..., Any], uses: set[str]) -> None:
        self._method, self._uses = method, uses

    def __call__(self, *arguments: Any) -> Any:
        return self._method(*arguments)

    def __eq__(self, other: object) -> bool:
        return not self

    def __bool__(self) -> bool:
        self._uses.add("values")
        return True

    __hash__ = None  # type: ignore[assignment]
