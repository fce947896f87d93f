"""PyTorch's generators, which are seeded for each block of trials and then put back."""

from __future__ import annotations

import functools
import hashlib
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from exactprob.core.foreign.tensors import loaded_torch
from exactprob.errors import InputError

_WORDS = slice(3, 627)
"""Where a saved state, read as 64-bit numbers, has the 624 words of its Mersenne Twister."""


def torch_class() -> type:
    """Only for a simulator that has asked for a `torch.Generator`: it may import PyTorch."""
    try:
        return importlib.import_module("torch").Generator
    except ImportError as error:
        raise InputError(
            f"A torch.Generator is asked for, but PyTorch cannot be imported: {error}. Install it."
        ) from error


def is_torch_generator(value: object) -> bool:
    torch = loaded_torch()
    return torch is not None and issubclass(type(value), torch.Generator)


@functools.cache
def lent_generator() -> Any:
    """The one that simulators are given. To all else it is one more global generator."""
    return torch_class()()


def torch_generators() -> list[Any]:
    """There are none until PyTorch is loaded, and none for a GPU until one has been used."""
    torch = loaded_torch()
    return (
        [torch.default_generator, lent_generator(), *torch.cuda.default_generators] if torch else []
    )


def torch_generator_at(place: int) -> Any:
    """A worker's own, in place of the one that has this place in the caller's list."""
    torch_class()
    return torch_generators()[place]


def state_mark(generator: Any) -> int:
    """The same in every process, for generators in the same state."""
    state = generator.get_state().numpy()
    return int.from_bytes(hashlib.blake2b(state, digest_size=12).digest())


@contextmanager
def torch_put_back() -> Iterator[None]:
    saved = [(generator, generator.get_state()) for generator in torch_generators()]
    try:
        yield
    finally:
        for generator, state in saved:
            generator.set_state(state)


def seed_torch(number: int) -> None:
    """On a CPU, `manual_seed` uses only 32 bits, so two blocks in 80,000 would probably have the
    same trials. The whole state is therefore filled."""
    from numpy.random import default_rng

    for place, generator in enumerate(torch_generators()):
        bits = default_rng([number, place])
        generator.manual_seed(int(bits.integers(2**63)))
        if generator.device.type == "cpu":
            state = generator.get_state()
            state.numpy().view("uint64")[_WORDS] = bits.integers(2**32, size=624)
            generator.set_state(state)
