"""The arrays of PyTorch, JAX and the like, as NumPy's or as Python's own values."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from exactprob.errors import InputError
from exactprob.source.ownership import Author, author_of_file

_PRECISIONS = {"float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}
_ROWS_AT_ONCE, _WATCHED_ROWS = 512, 32


def is_array(kind: type) -> bool:
    """That of any library, such as a tensor. Equal ones need not hash alike."""
    return hasattr(kind, "__dlpack__")


def loaded_torch() -> Any:
    """PyTorch if the user has imported it, and otherwise None, as for a mock in its place."""
    torch = sys.modules.get("torch")
    return torch if isinstance(getattr(torch, "Tensor", None), type) else None


def is_tensor(value: object) -> bool:
    """Whether it is PyTorch's."""
    return (torch := loaded_torch()) is not None and issubclass(type(value), torch.Tensor)


def is_torch_distribution(value: object) -> bool:
    torch = loaded_torch()
    return torch is not None and isinstance(value, torch.distributions.Distribution)


def forward_of(value: object) -> Any:
    """The method that a call of a PyTorch module leads to. None for anything else."""
    torch = loaded_torch()
    return value.forward if torch is not None and isinstance(value, torch.nn.Module) else None


def untensored(value: Any) -> Any:
    """A tensor's values as a NumPy array, which may share its memory. Anything else is unchanged.

    The floats that NumPy lacks become float32, which holds each of them exactly.
    """
    if not is_tensor(value):
        return value
    torch, tensor = sys.modules["torch"], _dense(value)
    if tensor.is_floating_point() and tensor.itemsize < 4 and tensor.dtype is not torch.float16:
        tensor = tensor.float()
    return tensor.numpy(force=True)


def rows_in(tensor: Any) -> Iterator[Any]:
    """Tensors of its own type. They are copies, so a function may change one in place."""
    whole = _dense(tensor).detach()
    yield from whole[:_WATCHED_ROWS].clone().as_subclass(_unhashable()).unbind()
    for piece in whole[_WATCHED_ROWS:].split(_ROWS_AT_ONCE):
        yield from piece.clone().unbind()


@cache
def _unhashable() -> type:
    """All that is worked out from such a tensor is one too. It is slow, so few rows are."""

    def refuse(tensor: object) -> int:
        if author_of_file(sys._getframe(1).f_code.co_filename) is Author.EXACTPROB:
            return id(tensor)
        raise InputError(
            "of or given puts a tensor in a set or a dict, or looks for one there. Tensors are "
            "found by their address, and not by their value. Write x.item() or row.tolist()."
        )

    return type("Tensor", (loaded_torch().Tensor,), {"__hash__": refuse})


def items_of(array: Any) -> Any:
    """Any library's array as nested lists, or as a number if it has no axis."""
    if is_tensor(array):
        return _dense(array).tolist()
    return array.tolist() if hasattr(array, "tolist") else array.__array__().tolist()


def scalar_in(value: Any) -> Any:
    """An array with no axis as a NumPy scalar of its type. Anything else is unchanged."""
    if type(value) is float or not (is_array(type(value)) and getattr(value, "ndim", None) == 0):
        return value
    array = untensored(value).__array__()
    return (array.astype("float32") if array.dtype.name == "bfloat16" else array)[()]


def precision_of(value: Any) -> float:
    """The step from 1 to the next number of its type, if that is coarser than a float's, or 0."""
    if is_tensor(value) and value.is_floating_point() and value.itemsize < 8:
        return float(sys.modules["torch"].finfo(value.dtype).eps)
    return _PRECISIONS.get(str(getattr(value, "dtype", "")), 0.0)


def _dense(tensor: Any) -> Any:
    if tensor.is_quantized:
        return tensor.dequantize()
    return tensor if tensor.layout is sys.modules["torch"].strided else tensor.to_dense()
