"""The generator inside compiled code: a pointer to four words, which LLVM keeps in registers."""

# Numba requires an overload's typing function and its implementation to have equal signatures,
# and passes types to the one and values to the other, so these functions carry no annotations.
# ruff: noqa: ANN001, ANN002, ANN003, ANN201, ANN202
# mypy: disable-error-code="no-untyped-def"

import functools
import inspect

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    models,
    overload,
    overload_method,
    register_jitable,
    register_model,
)

from exactprob.jit import reference_random

_WORD = ir.IntType(64)
_WIDE = ir.IntType(128)
_WORDS = 4
_INLINE = {"forceinline": True}
_SMALL_METHODS = {"random", "getrandbits", "randint", "randrange", "choice", "uniform"}


class GeneratorType(types.Type):
    """Numba's type for the generator that a compiled simulator receives."""

    def __init__(self) -> None:
        super().__init__(name="rng")


_GENERATOR = GeneratorType()


@register_model(GeneratorType)
class _GeneratorModel(models.PrimitiveModel):
    """The generator's machine representation: a pointer to its four words."""

    def __init__(self, manager, kind) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


def _words(builder, pointer):
    return [builder.gep(pointer, [_WORD(i)]) for i in range(_WORDS)]


def _copy(builder, source, target) -> None:
    for a, b in zip(_words(builder, source), _words(builder, target), strict=True):
        builder.store(builder.load(a), b)


@intrinsic
def open_generator(_, state):
    """Copy a state array onto the stack. After an exception the array is unchanged."""

    def generate(context, builder, signature, args):
        local = cgutils.alloca_once(builder, _WORD, size=_WORDS)
        _copy(builder, context.make_array(state)(context, builder, args[0]).data, local)
        return local

    return _GENERATOR(state), generate


@intrinsic
def close_generator(_, rng, state):
    def generate(context, builder, signature, args):
        _copy(builder, args[0], context.make_array(state)(context, builder, args[1]).data)
        return context.get_dummy_value()

    return types.none(rng, state), generate


def _next_word(builder, pointer):
    slots = _words(builder, pointer)
    a, b, c, counter = (builder.load(slot) for slot in slots)
    word = builder.add(builder.add(a, b), counter)
    rotated = builder.or_(builder.shl(c, _WORD(24)), builder.lshr(c, _WORD(40)))
    state = (
        builder.xor(b, builder.lshr(b, _WORD(11))),
        builder.add(c, builder.shl(c, _WORD(3))),
        builder.add(rotated, word),
        builder.add(counter, _WORD(1)),
    )
    for value, slot in zip(state, slots, strict=True):
        builder.store(value, slot)
    return word


@intrinsic
def _top_bits(_, rng, k):
    def generate(context, builder, signature, args):
        return builder.lshr(_next_word(builder, args[0]), builder.sub(_WORD(64), args[1]))

    return types.int64(rng, types.int64), generate


@intrinsic
def _below(_, rng, n):
    if not isinstance(n, types.Integer):
        return None

    def generate(context, builder, signature, args):
        pointer, bound = args
        product = cgutils.alloca_once(builder, _WIDE)

        def draw():
            word = builder.zext(_next_word(builder, pointer), _WIDE)
            builder.store(builder.mul(word, builder.zext(bound, _WIDE)), product)

        def is_below(limit):
            return builder.icmp_unsigned("<", builder.trunc(builder.load(product), _WORD), limit)

        draw()
        # The surplus is below the bound, so the division and the loop are almost never needed.
        with cgutils.if_unlikely(builder, is_below(bound)):
            surplus = builder.urem(builder.neg(bound), bound)
            test = builder.append_basic_block("test")
            builder.branch(test)
            builder.position_at_end(test)
            with builder.if_then(is_below(surplus)):
                draw()
                builder.branch(test)
        high = builder.trunc(builder.lshr(builder.load(product), _WIDE(64)), _WORD)
        builder.assume(builder.icmp_unsigned("<", high, bound))
        return high

    return types.int64(rng, types.int64), generate


@overload_method(GeneratorType, "top_bits", jit_options=_INLINE)
def _overload_top_bits(self, k):
    return lambda self, k: _top_bits(self, k)


@overload_method(GeneratorType, "below", jit_options=_INLINE)
def _overload_below(self, n):
    return lambda self, n: _below(self, n)


@overload(reference_random.item, jit_options=_INLINE)
def _overload_item(sequence, index):
    if isinstance(sequence, types.RangeType):
        return lambda sequence, index: sequence.start + index * sequence.step
    return lambda sequence, index: sequence[index]


def _share(name: str, method) -> None:
    @functools.wraps(method)
    def implementation(*args, **kwargs):
        return method

    options = _INLINE if name in _SMALL_METHODS else {}
    overload_method(GeneratorType, name, jit_options=options)(implementation)


register_jitable(reference_random._place)
for _name, _method in inspect.getmembers(reference_random.ReferenceRandom, inspect.isfunction):
    if _name not in ("__init__", "top_bits", "below"):
        _share(_name, _method)
