"""What a function or a method of a library may read, change and give back.

One that is not known to leave its arguments alone is taken to read and to change all within them.
"""

from collections import deque
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from exactprob.programs.lifting.belongings import GENERATORS
from exactprob.programs.lifting.expression_paths import CHANGING_ARGUMENTS, package_of
from exactprob.programs.turn_proof.things import (
    NO_THING,
    SOME,
    ArrayView,
    Given,
    Lasting,
    NativeMethod,
    NewObject,
    Thing,
    Things,
    Unchanging,
    either,
    known,
)
from exactprob.programs.turn_proof.turn_memory import (
    HOLDS_ITEMS,
    Aspect,
    TurnMemory,
    has_own_attributes,
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READING_PACKAGES = _words(
    "builtins math cmath statistics itertools functools collections copy fractions decimal string "
    "random secrets re time datetime json typing dataclasses enum numpy scipy pandas sympy mpmath "
    "networkx tqdm"
)
_CHANGING_PREFIXES = ("add_", "remove", "clear", "update", "set", "pop", "insert", "reset", "__set")
_CHANGING_OPTIONS = _words("out inplace copy overwrite_input")
_NO_READ = _words("isinstance issubclass callable id")
_SCALARS = _words("int float bool str repr format round abs range any all ord chr hash divmod pow")
_COPYING = _words(
    "list tuple set frozenset reversed iter deque sorted sample choices filter islice chain "
    "permutation copy keys values tqdm"
)
_PAIRING = _words("enumerate zip items product permutations combinations pairwise most_common")
_PICKING = _words("choice next max min pop popleft get setdefault")
_TAKING_APART = _words("Counter dict OrderedDict fromkeys union intersection difference join")
_SHALLOW = (_COPYING | _PAIRING | _PICKING) - _words("sorted set frozenset max min most_common")
_BLIND_TO_ORDER = _words("sample choice choices permutation sorted sum count")
_VIEWING = _words(
    "asarray asanyarray ascontiguousarray reshape ravel view transpose swapaxes moveaxis "
    "squeeze expand_dims atleast_1d atleast_2d atleast_3d flip fliplr flipud rot90 split hsplit "
    "vsplit array_split diagonal diag broadcast_to real imag nditer einsum as_strided "
    "sliding_window_view frombuffer rollaxis DataFrame Series"
)
_ADDING = _words("append appendleft add insert")
_EXTENDING = _words("extend extendleft update subtract")
_READING_METHODS = _words(
    "count index get keys values items copy most_common elements total union intersection "
    "difference symmetric_difference issubset issuperset isdisjoint _asdict _replace __len__ "
    "__getitem__ __contains__ __iter__"
)
_CHANGING_ARRAYS = _words("fill sort partition put resize itemset setfield byteswap __setitem__")
_SEEDING = _words("seed setstate set_state")


class LibraryEffects:
    """`call_back` calls those of some things that can be called, and `use` their operators."""

    def __init__(
        self,
        memory: TurnMemory,
        call_back: Callable[[Things, Given], Things],
        use: Callable[[Things, Given], Things],
    ) -> None:
        self._memory, self._call_back, self._use = memory, call_back, use

    def function(self, function: Any, given: Given) -> Things:
        name = str(getattr(function, "__name__", ""))
        package = package_of(function).lstrip("_")
        package = "numpy" if isinstance(function, np.ufunc) else package
        if isinstance(function, np.ufunc):
            self._change_all(either(given.positional[function.nin :]))
        is_reading = package in _READING_PACKAGES or name in _words("itemgetter nlargest nsmallest")
        if name in _SEEDING and given.all:
            self._memory.doubt("the seed of its generator")
        elif name == "shuffle" and is_reading:
            return self._shuffle(given.first)
        elif name in CHANGING_ARGUMENTS or not is_reading or hasattr(function, "__objclass__"):
            self._change_all(given.all)
        return self._result(name, package, given)

    def method(self, method: NativeMethod, given: Given, is_sure: bool) -> Things:
        """`is_sure`: it is the only thing that the call can reach."""
        owner, name = method.owner, method.name
        value = owner.array.value if isinstance(owner, ArrayView) else getattr(owner, "value", None)
        if isinstance(owner, Unchanging):
            return self._result(name, "builtins", given) | SOME
        if name in ("shuffle", *_SEEDING) or isinstance(value, GENERATORS):
            self._memory.draws += 1
            if name in _SEEDING and given.all and isinstance(owner, Lasting):
                self._memory.doubt("the seed of its generator")
            is_numpys = isinstance(value, GENERATORS[1:])
            if name == "shuffle":
                return self._shuffle(given.first)
            return self._result(name, "numpy" if is_numpys else "random", given)
        if isinstance(value, np.ndarray):
            return self._of_array(owner, name, given, is_sure)
        if isinstance(owner, NewObject) or isinstance(value, HOLDS_ITEMS):
            return self._of_container(owner, name, given, is_sure)
        assert isinstance(owner, Lasting)
        if isinstance(value, type | np.ufunc):
            self._change_all(given.all if name in CHANGING_ARGUMENTS else NO_THING)
            return self._result(name, package_of(value), given)
        self._memory.draws += name == "rvs"
        is_changed = name.startswith(_CHANGING_PREFIXES) or "inplace" in given.named
        if is_changed or package_of(type(value)) not in _READING_PACKAGES - {"collections"}:
            self._memory.doubt(self._memory.label(owner))
        return self._result(name, package_of(type(value)), given)

    def _shuffle(self, decks: Things) -> Things:
        for deck in decks:
            self._memory.change(deck, Aspect.ORDER, NO_THING, len(decks) == 1)
        self._use(decks, Given("shuffle", anywhere=SOME))
        return SOME

    def _of_array(self, owner: Thing, name: str, given: Given, is_sure: bool) -> Things:
        if name in _CHANGING_ARRAYS:
            is_filled = name == "fill" and is_sure
            self._memory.change(owner, Aspect.WHOLE, given.all, is_filled)
            if is_filled:
                return SOME
        return self._result(name, "numpy", given.after(frozenset({owner})))

    def _of_container(self, owner: Thing, name: str, given: Given, is_sure: bool) -> Things:
        memory, alone = self._memory, frozenset({owner})
        if name == "clear":
            memory.change(owner, Aspect.WHOLE, NO_THING, is_sure)
        elif name in _ADDING:
            memory.change(owner, Aspect.WHOLE, given.all)
        elif name in _EXTENDING:
            added = memory.contents(given.all) | either(given.named.values())
            added |= self._use(given.all, Given(given.site)) | memory.contents(_new_ones(added))
            memory.change(owner, Aspect.WHOLE, added)
            memory.hold(owner, added, Aspect.KEYS)
        elif name in ("sort", "reverse", "rotate") and not isinstance(_value(owner), dict):
            memory.change(owner, Aspect.ORDER, NO_THING)
            return self._result(
                "sorted" if name == "sort" else "iter", "builtins", given.after(alone)
            )
        elif name == "get" and given.positional:
            return memory.items(alone, given.first) | either(given.positional[1:]) | SOME
        elif name == "keys":
            return memory.new(given.site, memory.items(alone))
        else:
            if name not in _READING_METHODS:
                is_kept = name in ("setdefault", "send", "put") or name[:2] == "__"
                memory.change(owner, Aspect.WHOLE, given.all if is_kept else NO_THING)
            if isinstance(owner, NewObject) and name in _BLIND_TO_ORDER:
                return self._result(name, "builtins", given) | memory.held(owner)
            return self._result(name, "builtins", given.after(alone))
        return SOME

    def _change_all(self, things: Things) -> None:
        within = self._memory.everything_in(things)
        for thing in within:
            if isinstance(thing, Lasting) and has_own_attributes(thing.value):
                self._memory.doubt(self._memory.label(thing))
            elif not callable(value := _value(thing)) and not isinstance(value, GENERATORS):
                self._memory.change(thing, Aspect.WHOLE, within)

    def _result(self, name: str, package: str, given: Given) -> Things:
        memory, site, everything = self._memory, given.site, given.all
        if changed := _CHANGING_OPTIONS & given.named.keys():
            self._change_all(given.named["out"] if changed == {"out"} else everything)
        ends = (
            [known(x) for x in given.positional] if name == "range" and not given.anywhere else []
        )
        if ends and all(type(x) is int for x in ends) and 0 not in ends[2:]:
            return memory.things(range(*ends))
        if name in _NO_READ or all(isinstance(x, Unchanging) for x in everything):
            is_scalar = name in _NO_READ | _SCALARS or package == "math"
            return SOME if is_scalar else self._anything(site, SOME)
        if name == "len":
            return self._length(everything)
        is_blind = name in _BLIND_TO_ORDER and given.named.keys() <= {"k", "size", "replace"}
        is_blind &= name not in ("choices", "sum") or len(given.positional) == 1
        is_blind &= len(given.positional) <= 2 and not given.anywhere
        items = memory.contents(given.first, is_blind)
        if name == "sorted" and items != SOME:  # Those that tie stay in their order.
            memory.contents(given.first)
        others = either([*given.positional[1:], *given.named.values(), given.anywhere])
        items |= memory.contents(others) | self._use(everything, Given(site, anywhere=SOME))
        within = items
        if name not in _SHALLOW or package == "copy":
            within = memory.everything_in(items | either(map(memory.attributes, everything)))
            self._use(within, Given(site, anywhere=within))
        passed = items if name in ("map", "filter") or "key" in given.named else items | everything
        passed = frozenset(x for x in passed if type(_value(x)) is not FunctionType)
        answers = self._call_back(everything, Given(site, anywhere=passed))
        answers = NO_THING if "key" in given.named else answers
        if name in _SCALARS or package == "math":
            return SOME
        if package in ("numpy", "scipy", "pandas"):
            return self._numerical(name, site, everything, within | answers)
        if package == "copy" or name in ("replace", "_replace"):
            return self._copies(site, everything, within if name == "deepcopy" else None)
        if name in _PAIRING:
            return memory.new(site, memory.new((site, "pair"), items | SOME))
        if name in _COPYING - {"chain"} or name == "map":
            return memory.new(site, answers if name == "map" else items)
        if name in _PICKING:
            is_among = name in ("max", "min") and len(given.positional) != 1
            return items | others | (given.first if is_among else NO_THING)
        if name == "sum":
            return SOME | memory.new(site, memory.contents(items | others)) | _objects(within)
        is_taken_apart = name in _TAKING_APART or package == "statistics"
        made = self._anything(site, within | answers | (others if is_taken_apart else everything))
        return made | items | answers

    def _anything(self, site: object, items: Things) -> Things:
        """A number, or containers to any depth."""
        return SOME | self._memory.new(site, items | {NewObject(site)})

    def _length(self, things: Things) -> Things:
        self._use(things, Given("len"))
        return either(
            self._memory.length(x) if isinstance(x, Lasting) and isinstance(x.value, HOLDS_ITEMS)
            else SOME
            for x in things
        )  # fmt: skip

    def _numerical(self, name: str, site: object, given: Things, within: Things) -> Things:
        """Lists become new arrays, and other objects are kept as they are."""
        kept = _objects(within)
        if name in _VIEWING:
            arrays = (x.array if isinstance(x, ArrayView) else x for x in given)
            kept |= {
                ArrayView(x, 32)
                for x in arrays
                if isinstance(x, Lasting) and isinstance(x.value, np.ndarray)
            }
        return self._anything(site, kept | SOME) | kept

    def _copies(self, site: object, things: Things, deep: Things | None) -> Things:
        """A deep copy shares nothing that can change."""
        memory = self._memory

        def twins(originals: Things) -> Things:
            return frozenset(
                x if _is_shared(x) else NewObject(site, _own_class(x)) for x in originals
            )

        parts = memory.contents(things) | either(map(memory.attributes, things))
        inner = parts if deep is None else twins(deep)
        for twin in twins(things | (deep or NO_THING)):
            if isinstance(twin, NewObject):
                memory.hold(twin, inner | (things if deep is None and len(things) > 1 else SOME))
        return twins(things)


def _value(thing: Thing) -> Any:
    return thing.value if isinstance(thing, Lasting) else None


def _own_class(thing: Thing) -> type | None:
    if isinstance(thing, NewObject):
        return thing.kind
    return type(_value(thing)) if has_own_attributes(_value(thing)) else None


def _is_shared(thing: Thing) -> bool:
    if isinstance(thing, Lasting):
        return callable(thing.value) and not has_own_attributes(thing.value)
    return not isinstance(thing, NewObject | ArrayView)


def _new_ones(things: Things) -> Things:
    return frozenset(x for x in things if isinstance(x, NewObject) and x.kind is None)


def _objects(things: Things) -> Things:
    """Those that no array would take apart."""
    sequences = (list, tuple, deque, np.ndarray)
    return frozenset(
        x
        for x in things
        if not isinstance(x, ArrayView | Unchanging) and not isinstance(_value(x), sequences)
    )
