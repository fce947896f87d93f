"""Checks that the lowering puts before an operation, where Numba would go on and Python not."""

# See native.py for why overloads carry no annotations.
# ruff: noqa: ANN001, ANN201, ANN202
# mypy: disable-error-code="no-untyped-def"

import math
from typing import Any

import numpy as np
from numba import literal_unroll, types
from numba.core import cgutils
from numba.extending import overload

from exactprob.jit.compile_errors import WouldDiffer
from exactprob.jit.native import INLINE, WORD

_NAN = (
    "a NaN is looked for, ordered or compared among items, where Python goes by its identity and "
    "its place. Leave it out first, with math.isnan"
)
_HOLDERS = (
    *(types.List, types.Set, types.Array),
    *(types.DictKeysIterableType, types.DictValuesIterableType, types.DictItemsIterableType),
)
_LONGEST_POWER = 2**16


def may_hold_nan(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(may_hold_nan, kind))
    if isinstance(kind, types.DictType):
        return may_hold_nan(kind.key_type) or may_hold_nan(kind.value_type)
    if isinstance(kind, types.Array):
        return may_hold_nan(kind.dtype)
    if isinstance(kind, _HOLDERS):
        return may_hold_nan(kind.iterator_type.yield_type)
    return isinstance(kind, types.Float)


def without_nan(value):
    no_nan(value)


def no_nan(value):
    raise NotImplementedError("for compiled code only")


@overload(no_nan, jit_options=INLINE)
def _no_nan(value):
    def in_a_float(value):
        if value != value:
            raise WouldDiffer(_NAN)

    def in_items(value):
        for item in value:
            no_nan(item)

    def in_a_record(value):
        for item in literal_unroll(value):
            no_nan(item)

    if not may_hold_nan(value):
        return lambda value: None
    if isinstance(value, types.Float):
        return in_a_float
    if isinstance(value, types.DictType):
        return lambda value: no_nan(value.items())
    return in_a_record if isinstance(value, types.Tuple | types.NamedTuple) else in_items


def fit_key(key):
    """Numba's dictionaries compare the bits of floats."""
    _plain_zeros(key)


def _plain_zeros(key):
    raise NotImplementedError("for compiled code only")


@overload(_plain_zeros, jit_options=INLINE)
def _no_minus_zero(key):
    def in_a_float(key):
        if key == 0 and math.copysign(1.0, key) < 0:
            raise WouldDiffer("a key of a dictionary is -0.0. Add 0.0 to it, which makes it 0.0")

    def in_a_record(key):
        for item in literal_unroll(key):
            _plain_zeros(item)

    def in_keys(key):
        for item in key:
            _plain_zeros(item)

    if not may_hold_nan(key):
        return lambda key: None
    if isinstance(key, types.Float):
        return in_a_float
    return in_a_record if isinstance(key, types.BaseTuple) else in_keys


def fit_wholes(sought):
    """Among whole numbers, a larger float would equal all that round to it."""
    if 2.0**53 <= abs(sought) <= 2.0**63:
        raise WouldDiffer("a float past 2**53 is looked for among whole numbers. Apply int() first")


def fit_powers(exponents):
    """NumPy raises for a negative one. Numba takes a huge one by way of floats."""
    if np.any(np.asarray((exponents < 0) | (exponents > _LONGEST_POWER))):
        raise ValueError("an array of whole numbers has a power outside 0 to 65,536")


def fit_shifts(counts):
    if np.any(np.asarray((counts < 0) | (counts > 63))):
        raise ValueError("an array is shifted by a count outside 0 to 63")


def has_changed(context: Any, builder: Any, kind: Any, iterator: Any) -> Any:
    """Whether a dictionary has gained or lost a key since the loop over it began.

    Numba would end the loop in silence. Its iterator is the words (dictionary, table, size,
    place), a dictionary starts with (size, table), and a table's third word counts its insertions.
    """
    state = context.make_helper(builder, kind, iterator).state

    def word(address: Any, place: int) -> Any:
        return builder.load(
            builder.gep(builder.inttoptr(address, WORD.as_pointer()), [WORD(place)])
        )

    owner, table, size, place = (word(builder.ptrtoint(state, WORD), i) for i in range(4))
    insertions, at_first = word(word(owner, 1), 2), cgutils.alloca_once(builder, WORD)
    is_new = builder.or_(*(cgutils.is_null(builder, x) for x in (place, builder.load(at_first))))
    builder.store(builder.select(is_new, insertions, builder.load(at_first)), at_first)
    changed = builder.icmp_signed("!=", insertions, builder.load(at_first))
    for now, before in ((word(owner, 0), size), (word(owner, 1), table)):
        changed = builder.or_(changed, builder.icmp_signed("!=", now, before))
    return changed
