"""The one reading of a simulator: how to call it, with which generator, and what it is called."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from types import MethodType
from typing import Any, Literal, ParamSpec, TypeVar, cast, get_args, overload

from exactprob.core.arguments import whole
from exactprob.core.calling.generator_kind import kind_wanted
from exactprob.core.calling.open_parameters import (
    VARIADIC,
    calling_convention,
    choose_parameters,
    outer_signature,
    wraps_a_generator_form,
)
from exactprob.core.foreign.tensors import forward_of
from exactprob.core.foreign.torch_generators import lent_generator
from exactprob.core.generators import (
    GENERATOR_KINDS,
    Use,
    has_every_method,
    is_bound_generator,
    is_generator,
    use_of,
    wanted_numpy,
    wanted_torch,
)
from exactprob.core.numerals import NamedValues
from exactprob.errors import InputError
from exactprob.source.draw_table import GeneratorKind
from exactprob.source.written_function import WrittenFunction, signature_of
from exactprob.wording import Binding, MissingBinding, rng_option

_P = ParamSpec("_P")
_R = TypeVar("_R")
_BATCH_MARK = "_exactprob_batch"
PROVED_INDEPENDENT = "_exactprob_independent"
"""An attribute of a lifted trial whose turns were shown not to depend on each other."""
_LATER: Any = None
_LARGEST_SIZE = 10**8
RngChoice = Literal["python", "numpy", "legacy", "seed"]
RNG_CHOICES = get_args(RngChoice)
PLACEHOLDER: Any = getattr(functools, "Placeholder", object())
"""From Python 3.14, it keeps a place open among the arguments of a `partial`."""
_FOR_TORCH = "For PyTorch's, annotate the simulator's parameter as torch.Generator."


@overload
def batch(function: Callable[_P, _R], *, size: int | None = None) -> Callable[_P, _R]: ...


@overload
def batch(*, size: int) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]: ...


def batch(function: Any = _LATER, *, size: int | None = None) -> Any:
    """Mark a simulator as playing many trials a call.

    Args:
        function: `function(rng, size)`, which returns `size` independent outcomes: one a row, or
            as a dict of columns. `rng` is a NumPy `Generator`, unless it asks for a `RandomState`
            or a `torch.Generator`. `function(size)` draws from the global generators. The
            `rvs` of a frozen SciPy distribution will do.
        size: Every call then asks for exactly this many, so that JAX compiles once.

    Returns:
        A function that behaves the same, and that the sampling functions call in batches.

    Examples:
        >>> from exactprob import verify
        >>> coins = batch(lambda rng, size: rng.random(size) < 0.5)
        >>> print(verify(coins, "1/2").verdict)
        agrees
    """
    fixed = None if size is None else whole(size, "size", 1, _LARGEST_SIZE)
    if function is _LATER and fixed is not None:
        return functools.partial(batch, size=fixed)
    if not callable(function):
        raise InputError(f"batch needs a function f(rng, size), not {function!r:.60}.")

    if forward := forward_of(module := function):  # A module's own signature takes anything.
        function = functools.wraps(forward)(lambda *args, **kwargs: module(*args, **kwargs))

    @functools.wraps(function)
    def marked(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    setattr(marked, _BATCH_MARK, fixed or _fixed_size(function))
    return marked


@dataclass(frozen=True)
class Simulator:
    """A user's callable, with how to call it."""

    function: Callable[..., Any]
    name: str
    parameters: Mapping[str, Any]
    generator: GeneratorKind | None
    """What it is given to draw from. None when it uses the global generators."""
    is_batch: bool
    keywords: tuple[str | None, ...]
    """The keyword for the generator, and for a size or a state; None to pass one by position."""
    suspect: inspect.Parameter | None
    """The parameter that gets the generator, if nothing shows that it was meant for one."""
    asked: str | None = None
    """The `rng` that the user gave."""
    batch_size: int | None = None
    """The only size that a batch may be asked for."""
    takes_torch: bool = False
    """Whether `function` has had a `torch.Generator` bound."""

    @property
    def takes_seed(self) -> bool:
        """Whether each call gets a 32-bit integer from the generator, in place of the generator."""
        return self.asked == "seed"

    @property
    def label(self) -> str:
        """Such as `first_player_wins(d=6)`."""
        return f"{self.name}({assignments(self.parameters)})" if self.parameters else self.name

    @property
    def names(self) -> NamedValues:
        """What the text of a claim may name: only the parameters that are bound."""
        unbound = (x for x in _names(self.function) if x not in self.parameters)
        return NamedValues(self.parameters, {x: f"{Binding(self.name, x)}" for x in unbound})

    def arguments(self, *values: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The generator, and any size or state, as positional and keyword arguments."""
        pairs = list(zip(self.keywords, values, strict=True))
        return tuple(x for key, x in pairs if not key), {key: x for key, x in pairs if key}

    def caller(self) -> Callable[..., Any]:
        """The function, taking the generator and any size by position."""
        call = self._by_position()
        if not self.takes_seed:
            return call
        if self.is_batch:
            return lambda rng, size: call(int(rng.integers(2**32)), size)
        return lambda rng, *state: call(rng.getrandbits(32), *state)

    def _by_position(self) -> Callable[..., Any]:
        function, keywords = self.function, self.keywords
        if not any(keywords):
            return function
        if len(keywords) == 1:
            key = str(keywords[0])
            return lambda value: function(**{key: value})

        def call(*values: Any) -> Any:
            positional, named = self.arguments(*values)
            return function(*positional, **named)

        return call

    def with_torch_generator(self) -> Simulator:
        """It is bound like a parameter, since it is seeded with the global generators."""
        key, function, lent = self.keywords[0], self.function, lent_generator()
        bound = (
            functools.partial(function, **{key: lent}) if key else functools.partial(function, lent)
        )
        return replace(
            self,
            function=bound,
            takes_torch=True,
            generator=None,
            keywords=self.keywords[1:],
            suspect=None,
        )

    def without_generator(self) -> Simulator:
        """With its suspect parameter left at its default. Only an optional one can be."""
        assert self.suspect is not None
        if self.suspect.default is self.suspect.empty:
            raise self.unbound_error()
        return replace(self, generator=None, keywords=self.keywords[1:], suspect=None)

    def generator_hint(self, error: BaseException) -> str | None:
        """For an error that came of giving one kind of generator to code that wants another."""
        if self.generator is None or self.takes_seed:
            return None
        if wanted_torch(error):
            return _FOR_TORCH
        if self.generator != "python" or not wanted_numpy(error):
            return None
        return (
            f"It was given a random.Random. For a NumPy Generator, pass {rng_option('numpy')}; "
            f"for a RandomState, {rng_option('legacy')}; and for a whole number, "
            f"{rng_option('seed')}."
        )

    def unbound_hint(self) -> str:
        """For a failure that the suspect parameter may explain."""
        assert self.suspect is not None
        return (
            f"{self.name} was given the generator as {self.suspect.name}. If that is a parameter, "
            f"bind it, {Binding(self.name, self.suspect.name)}."
        )

    def unbound_error(self) -> InputError:
        """For a simulator that draws, but never from its suspect parameter."""
        assert self.suspect is not None
        return InputError(
            f"{self.name} needs a value for {self.suspect.name}, which it never draws from. "
            f"{MissingBinding(self.name, self.suspect.name)} If it is the generator, name it rng."
        )


def read_simulator(
    function: Callable[..., Any],
    rng: str | None = None,
    *,
    is_step: bool = False,
    default: str | None = None,
) -> Simulator:
    """Work out how to call a simulator, or refuse it. A step also takes a chain's state.

    `default` is the kind of generator for one that shows none.
    """
    if not callable(function):
        raise InputError(
            f"The simulator is {function!r:.60}, which cannot be called. Pass the function "
            "itself, with functools.partial for its parameters; recorded outcomes go to "
            "verify_samples."
        )
    if rng is not None and rng not in RNG_CHOICES:
        raise InputError(
            f'rng is {rng!r:.60}, but it must be "python", "numpy", "legacy" or "seed".'
            + (f" {_FOR_TORCH}" if rng == "torch" else "")
        )
    inner, _, _, is_batch = unwrap(function)
    name, bound = name_and_parameters(function)
    free = _free_parameters(function, name, bound)
    written = WrittenFunction(inner)
    seed = next((p for p in free if p.name == "seed" and rng == "seed"), None)
    generator, second = choose_parameters(free, name, written, is_batch, is_step, seed)
    if generator is None and wraps_a_generator_form(inner, free) and not is_step:
        generator = free[0]
    wanted = [parameter for parameter in (generator, second) if parameter is not None]
    kind: GeneratorKind | None = None
    suspect = None
    if rng == "seed":
        if generator is None:
            raise InputError(
                f"{name} has no parameter for a seed. Add one, or leave out {rng_option('seed')}."
            )
        kind = "numpy" if is_batch else "python"
    elif generator is not None:
        use = Use.GENERATOR if generator.kind in VARIADIC else use_of(written, generator)
        if use is Use.VALUE:
            hint = f" For a fresh seed in each trial, pass {rng_option('seed')}."
            raise InputError(
                f"{name} needs a value for {generator.name}, which it does not use as a generator. "
                f"{MissingBinding(name, generator.name)}{hint if 'seed' in generator.name else ''}"
            )
        suspect = generator if use is Use.UNKNOWN else None
    size = _fixed_size(function)
    function, keywords = calling_convention(function, name, wanted, free)
    simulator = Simulator(function, name, bound, kind, is_batch, keywords, suspect, rng, size)
    if generator is None or rng == "seed":
        return simulator
    # A step's first state is not known here. Most steps pass the generator on before they look.
    call, more = simulator.caller(), (size or 2,) if is_batch else (0,) if is_step else ()
    fallback = "numpy" if is_batch else default
    shown = rng or kind_wanted(function, written, generator, lambda x: call(x, *more), fallback)
    if not shown and default in GENERATOR_KINDS and has_every_method(default, written, generator):
        shown = default
    if shown == "torch":
        return simulator.with_torch_generator()
    if is_batch and shown != "legacy":
        shown = "numpy"
    return replace(simulator, generator=cast(GeneratorKind, shown or "python"))


def read_rival(function: Any, rng: str | None, first: Simulator) -> Simulator:
    """Another simulator in a check. It gets the first one's `rng` unless it shows its own kind."""
    if rng is None and unwrap(function)[0] is unwrap(first.function)[0]:
        rng = first.asked
    if rng is None and first.takes_seed:
        name, bound = name_and_parameters(function)
        free, written = (
            _free_parameters(function, name, bound),
            WrittenFunction(unwrap(function)[0]),
        )
        rng = "seed" if free and not any(is_generator(written, p) for p in free) else None
    return read_simulator(function, rng, default=None if first.takes_seed else first.asked)


def _fixed_size(function: Any) -> int | None:
    while isinstance(function, functools.partial):
        function = function.func
    is_python = inspect.isfunction(function) or inspect.ismethod(function)
    return getattr(function, _BATCH_MARK, None) if is_python else None


def name_and_parameters(function: Any) -> tuple[str, dict[str, Any]]:
    """A simulator's name, and the values that `partial` has bound."""
    inner, args, keywords, _ = unwrap(function)
    name = getattr(inner, "__name__", type(inner).__name__)
    given = zip(_names(inner), args, strict=False)
    return name, {key: value for key, value in given if value is not PLACEHOLDER} | keywords


def with_parameters(function: Any, parameters: Mapping[str, Any]) -> Any:
    """The function, with each of these that it takes by name and has not had bound."""
    inner, bound = unwrap(function)[0], name_and_parameters(function)[1]
    wanted = {key: parameters[key] for key in _names(inner) if key in parameters.keys() - bound}
    return functools.partial(function, **wanted) if wanted else function


def unwrap(function: Any) -> tuple[Any, tuple[Any, ...], dict[str, Any], bool]:
    """The function under any `partial` and `batch`, its bound arguments, and if it is a batch."""
    args: tuple[Any, ...] = ()
    keywords: dict[str, Any] = {}
    is_batch = False
    while True:
        if isinstance(function, functools.partial):
            args, keywords = (*filled(function.args, args),), function.keywords | keywords
            function = function.func
        elif inspect.isfunction(function) and _BATCH_MARK in vars(function):
            function, is_batch = vars(function)["__wrapped__"], True
        elif inspect.ismethod(function) and _BATCH_MARK in getattr(function, "__dict__", ()):
            function, is_batch = MethodType(vars(function)["__wrapped__"], function.__self__), True
        else:
            return function, args, keywords, is_batch


def filled(bound: Sequence[Any], given: Sequence[Any]) -> list[Any]:
    """The positional arguments of a `partial`, whose placeholders take the first that are given."""
    rest = iter(given)
    return [*(next(rest, x) if x is PLACEHOLDER else x for x in bound), *rest]


def assignments(parameters: Mapping[str, Any]) -> str:
    """Such as `d=6, p=1/3`."""
    return ", ".join(f"{name}={_shown(value)}" for name, value in parameters.items())


def _shown(value: Any) -> str:
    if isinstance(value, Fraction) or getattr(value, "ndim", None) == 0:
        text = str(value)
    else:
        text = getattr(value, "__name__", None) or repr(value)
    text = " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())
    return text if len(text) <= 60 else f"{text[:59]}…"


def _names(function: Any) -> list[str]:
    try:
        return list(signature_of(function).parameters)
    except (TypeError, ValueError):
        return []


def _free_parameters(function: Any, name: str, bound: Mapping[str, Any]) -> list[inspect.Parameter]:
    inner = unwrap(function)[0]
    try:
        signature = outer_signature(function)
    except (TypeError, ValueError):
        if bound and _names(inner):
            raise InputError(
                f"{name} does not take the parameters ({assignments(bound)}). "
                f"Its parameters are: {', '.join(_names(inner))}."
            ) from None
        return []
    if taken := [key for key, value in bound.items() if is_bound_generator(key, value)]:
        raise InputError(
            f"{name} has its generator {taken[0]} bound already. Leave it open, so that the "
            "check can supply one."
        )
    return [
        parameter
        for parameter in signature.parameters.values()
        if parameter.name not in bound or (parameter.name == "rng" and bound["rng"] is None)
    ]
