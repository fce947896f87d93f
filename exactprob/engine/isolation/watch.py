"""Objects that outlive a trial, and the check that no trial changes them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from exactprob.core.source import Place
from exactprob.engine.signals import Refusal


class Origin(NamedTuple):
    """How the simulator reaches an object: by what name, on which line."""

    name: str
    place: Place | None


class Watch:
    """Copies of the objects that outlive a trial, to see whether any trial changes one."""

    def __init__(self) -> None:
        self._live: list[Any] = []
        self._copies: list[Any] = []
        self._origins: list[Origin] = []
        self._dicts: list[dict[Any, Any]] = []
        self._orders: list[list[Any]] = []
        self._probes: list[tuple[Callable[[], Any], Any, Origin]] = []
        self._generators: list[tuple[Callable[[], Any], Any, Origin]] = []

    def container(self, container: Any, origin: Origin) -> None:
        self._live.append(container)
        self._copies.append(container.copy())
        self._origins.append(origin)

    def order(self, mapping: dict[Any, Any]) -> None:
        """Equal dicts may differ in order. The mapping must be watched as a container too."""
        self._dicts.append(mapping)
        self._orders.append(list(mapping))

    def probe(self, read: Callable[[], Any], origin: Origin) -> None:
        self._probes.append((read, read(), origin))

    def generator(self, read: Callable[[], Any], origin: Origin) -> None:
        """A real generator never returns to an earlier state, so it can be checked rarely."""
        self._generators.append((read, read(), origin))

    def check(self) -> None:
        """Run after every path, since a change that is undone later would still spoil a merge."""
        try:
            unchanged = self._live == self._copies and (
                not self._dicts or list(map(list, self._dicts)) == self._orders
            )
        except Exception:
            unchanged = False
        if not unchanged:
            self.check_closely()
        for read, before, origin in self._probes:
            if not _same(read(), before):
                raise _kept_state(origin)

    def check_closely(self) -> None:
        """Also tells 1 from True, sees the order of a dict, and looks at real generators."""
        for live, copy, origin in zip(self._live, self._copies, self._origins, strict=True):
            if len(live) != len(copy) or not _same_items(live, copy):
                raise _kept_state(origin)
        for read, before, origin in self._generators:
            if read() != before:
                raise Refusal(
                    f"The simulator draws from {origin.name}, which is randomness from elsewhere.",
                    "Take the generator as the first argument, and draw everything from it.",
                    origin.place,
                )


def _same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and type(a) in (int, str, bytes, float) and a == b)


def _same_items(live: Any, copy: Any) -> bool:
    if isinstance(live, set):
        return set(map(id, live)) == set(map(id, copy))
    if isinstance(live, Mapping) and not all(map(_same, live.values(), copy.values())):
        return False
    return all(map(_same, live, copy))


def _kept_state(origin: Origin) -> Refusal:
    return Refusal(
        f"The simulator changes {origin.name}, which outlives the trial, so it keeps state "
        "between trials.",
        "Create it, or copy it, inside the simulator.",
        origin.place,
    )
