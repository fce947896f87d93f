"""Single draws from a NumPy `Generator` on SFC64, bit for bit as NumPy makes them.

The algorithms for the named distributions are Numba's ports of NumPy's. They check no argument,
so that is done here. A `ValueError` only sends the trial to NumPy, which raises its own.
"""

# See native.py for why overloads carry no annotations.
# ruff: noqa: ANN001, ANN002, ANN003, ANN202
# mypy: disable-error-code="no-untyped-def"

import functools
import inspect
import math

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, overload_method, register_jitable, register_model
from numba.np.random import distributions, generator_core, random_methods

from exactprob.jit import native
from exactprob.jit.native import INLINE, WORD
from exactprob.jit.reference_random import item

HALF_IS_KEPT = 2**32
"""NumPy spends half a word on a small integer. The fifth word is this plus the other half, or 0."""
_HALF = ir.IntType(32)
_FAR = 2**62
_LARGEST_COUNT = 10**9
_LEAST_BETA = 0.05
_SMALL_METHODS = {"random", "integers", "choice", "uniform"}
_SUM_OF_CHANCES = math.sqrt(np.finfo(float).eps)
_REAL = types.Integer, types.Float
_SEQUENCE = types.UniTuple, types.List, types.Array


class NumpyGeneratorType(native.StateType):
    """Numba's type for what a compiled simulator receives as a `numpy.random.Generator`."""

    words = 5


register_model(NumpyGeneratorType)(native.StateModel)
open_generator = native.opener_of(NumpyGeneratorType("Generator"))


def _next_half(builder, pointer):
    slot = builder.gep(pointer, [WORD(4)])
    kept, half = builder.load(slot), cgutils.alloca_once(builder, _HALF)
    with builder.if_else(cgutils.is_not_null(builder, kept)) as (is_kept, is_spent):
        with is_kept:
            builder.store(builder.trunc(kept, _HALF), half)
            builder.store(WORD(0), slot)
        with is_spent:
            word = native.next_word(builder, pointer)
            builder.store(builder.trunc(word, _HALF), half)
            builder.store(builder.or_(builder.lshr(word, WORD(32)), WORD(HALF_IS_KEPT)), slot)
    return builder.load(half)


@intrinsic
def _half(_, rng):
    return types.uint32(rng), lambda context, builder, _, args: _next_half(builder, args[0])


@intrinsic
def _word(_, rng):
    return types.uint64(rng), lambda context, builder, _, args: native.next_word(builder, args[0])


@intrinsic
def _below_by_halves(_, rng, n):
    def generate(context, builder, signature, args):
        bound = builder.trunc(args[1], _HALF)
        drawn = native.lemire(builder, lambda: _next_half(builder, args[0]), bound)
        return builder.zext(drawn, WORD)

    return types.int64(rng, types.int64), generate


@overload(generator_core.next_uint32, jit_options=INLINE)
def _next_uint32(bitgen):
    return (lambda bitgen: _half(bitgen)) if isinstance(bitgen, NumpyGeneratorType) else None


@overload(generator_core.next_uint64, jit_options=INLINE)
def _next_uint64(bitgen):
    return (lambda bitgen: _word(bitgen)) if isinstance(bitgen, NumpyGeneratorType) else None


@overload(generator_core.next_double, jit_options=INLINE)
def _next_double(bitgen):
    return (lambda bitgen: bitgen.random()) if isinstance(bitgen, NumpyGeneratorType) else None


@register_jitable(**INLINE)
def _require(holds):
    if not holds:
        raise ValueError("an argument of a draw is outside the range that compiled code takes")


@register_jitable(**INLINE)
def _is_a_scale(x):
    """NumPy refuses -0.0 too."""
    return math.copysign(1.0, float(x)) > 0 and x < math.inf


@register_jitable(**INLINE)
def _below(rng, n):
    if 1 < n < 2**32:
        return _below_by_halves(rng, n)
    if n == 1:
        return 0
    return np.int64(_half(rng)) if n == 2**32 else native.below(rng, n)


@register_jitable
def _weighted(rng, count, p):
    total = 0.0
    for chance in p:
        _require(chance >= 0)
        total += chance
    _require(len(p) == count and abs(total - 1) <= _SUM_OF_CHANCES)
    point, so_far = rng.random(), 0.0
    for place in range(count - 1):
        so_far += p[place]
        if point < so_far / total:
            return place
    return count - 1


def _population(a):
    raise NotImplementedError("for compiled code only")


@overload(_population, jit_options=INLINE)
def _overload_population(a):
    return (lambda a: range(a)) if isinstance(a, types.Integer) else (lambda a: a)


class _Methods:
    """They have NumPy's parameters in NumPy's order, as far as the last one that is compiled."""

    def random(self):
        return native.top_bits(self, 53) * 2.0**-53

    def integers(self, low, high=None, size=None, dtype=None, endpoint=False):
        if high is None:
            least, end = np.int64(0), np.int64(low)
        else:
            least, end = np.int64(low), np.int64(high)
        _require(-_FAR <= least < end + endpoint and end < _FAR)
        return least + _below(self, end + endpoint - least)

    def choice(self, a, size=None, replace=True, p=None):
        population = _population(a)
        count = len(population)
        _require(count > 0 and replace)
        if p is None:
            return item(population, _below(self, count))
        return item(population, _weighted(self, count, p))

    def shuffle(self, x):
        for i in range(len(x) - 1, 0, -1):
            j = np.int64(random_methods.random_interval(self, i))
            x[i], x[j] = x[j], x[i]

    def permutation(self, x):
        shuffled = np.array(list(_population(x)))
        self.shuffle(shuffled)
        return shuffled

    def uniform(self, low=0.0, high=1.0):
        width = float(high) - float(low)
        _require(0 <= width < math.inf)
        return low + width * self.random()

    def standard_normal(self):
        return distributions.random_standard_normal(self)

    def normal(self, loc=0.0, scale=1.0):
        _require(_is_a_scale(scale))
        return loc + scale * self.standard_normal()

    def lognormal(self, mean=0.0, sigma=1.0):
        return math.exp(self.normal(mean, sigma))

    def standard_exponential(self):
        return distributions.random_standard_exponential(self)

    def exponential(self, scale=1.0):
        _require(_is_a_scale(scale))
        return scale * self.standard_exponential()

    def gamma(self, shape, scale=1.0):
        _require(_is_a_scale(shape) and _is_a_scale(scale))
        return distributions.random_gamma(self, float(shape), float(scale))

    def beta(self, a, b):
        # With smaller ones, powers underflow, which NumPy and Numba treat differently.
        _require(_LEAST_BETA <= a < math.inf and _LEAST_BETA <= b < math.inf)
        return distributions.random_beta(self, float(a), float(b))

    def chisquare(self, df):
        _require(df > 0)
        return self.gamma(df / 2, 2.0)

    def standard_t(self, df):
        _require(0 < df < math.inf)
        return distributions.random_standard_t(self, float(df))

    def laplace(self, loc=0.0, scale=1.0):
        _require(_is_a_scale(scale))
        return distributions.random_laplace(self, float(loc), float(scale))

    def logistic(self, loc=0.0, scale=1.0):
        _require(_is_a_scale(scale))
        return distributions.random_logistic(self, float(loc), float(scale))

    def pareto(self, a):
        _require(a > 0)
        return distributions.random_pareto(self, float(a))

    def weibull(self, a):
        _require(_is_a_scale(a))
        return distributions.random_weibull(self, float(a))

    def triangular(self, left, mode, right):
        _require(left <= mode <= right and left < right)
        return distributions.random_triangular(self, float(left), float(mode), float(right))

    def binomial(self, n, p):
        _require(0 <= n <= _LARGEST_COUNT and 0 <= p <= 1)
        return np.int64(distributions.random_binomial(self, np.int64(n), float(p)))

    def poisson(self, lam=1.0):
        _require(0 <= lam <= _LARGEST_COUNT)
        return np.int64(distributions.random_poisson(self, float(lam)))

    def geometric(self, p):
        _require(1 / _LARGEST_COUNT <= p <= 1)
        return np.int64(distributions.random_geometric(self, float(p)))

    def negative_binomial(self, n, p):
        _require(n > 0 and 0 < p <= 1 and (n + 1) / p <= _LARGEST_COUNT)
        return self.poisson(self.gamma(n, (1 - p) / p))


DRAWS = [name for name in vars(_Methods) if not name.startswith("_")]


def _fits(method, parameter, kind) -> bool:
    """Whether compiled code takes this type for it. With an array, NumPy would draw an array."""
    if not isinstance(kind, types.Type) or isinstance(kind, types.Omitted):
        return True  # It was left at its default.
    if parameter in ("size", "dtype"):
        return isinstance(kind, types.NoneType)
    if parameter in ("endpoint", "replace"):
        return isinstance(kind, types.Boolean)
    if method == "shuffle":
        return isinstance(kind, types.List) or _is_row_of(kind, types.Type)
    if method == "choice" and parameter == "p":
        return isinstance(kind, types.NoneType) or _is_row_of(kind, _REAL)
    if method in ("choice", "permutation"):
        items = (*_REAL, types.Boolean, *([types.UnicodeType] if method == "choice" else []))
        return isinstance(kind, types.Integer | types.RangeType) or _is_row_of(kind, items)
    if method == "integers" or (method, parameter) == ("binomial", "n"):
        return isinstance(kind, types.Integer | types.NoneType)
    return isinstance(kind, _REAL)


def _is_row_of(kind, items) -> bool:
    kind = types.unliteral(kind)
    is_row = isinstance(kind, _SEQUENCE) and getattr(kind, "ndim", 1) == 1
    return is_row and isinstance(kind.dtype, items)


def _share(name, method) -> None:
    @functools.wraps(method)
    def implementation(*args, **kwargs):
        _, *given = inspect.signature(method).bind(*args, **kwargs).arguments.items()
        return method if all(_fits(name, *pair) for pair in given) else None

    options = INLINE if name in _SMALL_METHODS else {}
    overload_method(NumpyGeneratorType, name, jit_options=options)(implementation)


for _name in DRAWS:
    _share(_name, getattr(_Methods, _name))
