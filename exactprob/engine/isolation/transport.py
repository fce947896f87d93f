"""What crosses between the caller and the child: the task one way, and the result the other.

A class or a marker object in an outcome must come back as the caller's own, and not as a copy. So
each such object travels as a key: its `id` in the caller's process.
"""

from __future__ import annotations

import io
import pickle
import sys
import traceback
import types
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from exactprob.core.outcomes import PLAIN
from exactprob.engine.isolation.trust import is_library, is_mock
from exactprob.errors import ExactProbError, InputError, SimulatorError


class _ResultPickler(pickle.Pickler):
    """Writes the caller's objects as their keys."""

    def __init__(self, file: io.BytesIO, keys: dict[int, int]) -> None:
        super().__init__(file)
        self._keys = keys

    def persistent_id(self, value: Any) -> int | None:
        return self._keys.get(id(value))


class _ResultUnpickler(pickle.Unpickler):
    """Reads keys as the caller's objects."""

    def __init__(self, data: bytes, lasting: dict[int, Any]) -> None:
        super().__init__(io.BytesIO(data))
        self._lasting = lasting

    def persistent_load(self, key: int) -> Any:
        return self._lasting[key]


def dump_result(result: Any, keys: dict[int, int]) -> bytes:
    file = io.BytesIO()
    try:
        _ResultPickler(file, keys).dump(result)
    except Exception as error:
        raise SimulatorError(
            f"An outcome cannot be sent back from the calculation's process: {error}.\n"
            "Return a number, a string, a tuple, or an object whose class is made outside the "
            "simulator."
        ) from None
    return file.getvalue()


def load_result(data: bytes, lasting: dict[int, Any]) -> Any:
    return _ResultUnpickler(data, lasting).load()


def dump_error(error: BaseException, keys: dict[int, int]) -> bytes:
    """The error and its cause. A traceback cannot be pickled, so it goes as a note."""
    cause = error.__cause__ and _sendable(error.__cause__, keys)
    if not isinstance(error, ExactProbError):
        error = _sendable(error, keys)
    return dump_result((error, cause), keys)


def _sendable(error: BaseException, keys: dict[int, int]) -> BaseException:
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    note = f"Traceback in the calculation's process (most recent call last):\n{frames}"
    summary = traceback.format_exception_only(error)[-1].strip()
    # Its arguments may hold stand-ins, and its class may not be able to rebuild it from them.
    with suppress(Exception):
        if all(type(argument) in PLAIN for argument in error.args):
            copy = type(error)(*error.args)
            copy.add_note(note)
            if str(copy) == str(error) and dump_result(copy, keys):
                return copy
    other = RuntimeError(summary)
    other.add_note(note)
    return other


def pack_task(task: Any, lasting: dict[int, Any]) -> bytes:
    """For a worker that starts afresh: the task, the keys of what it holds, and the patches."""
    from exactprob.core.by_value import ValuePickler, user_code_by_value

    sent: dict[int, Any] = {}

    class TaskPickler(ValuePickler):
        """Notes which of the caller's objects it has sent."""

        def reducer_override(self, value: Any) -> Any:
            if id(value) in lasting:
                sent[id(value)] = value
            return _reduce_specially(value) or super().reducer_override(value)

    file = io.BytesIO()
    try:
        with user_code_by_value():
            pickler = TaskPickler(file)
            pickler.dump((task, list(_patches(lasting))))
            pickler.dump(dict(sent))
    except Exception as error:
        raise InputError(
            f"The simulator cannot be sent to the calculation's process: {error}. "
            "Keep open files, locks and running generators out of its reach."
        ) from error
    return file.getvalue()


def unpack_task(data: bytes) -> tuple[Any, dict[int, int]]:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    task, patches = unpickler.load()
    for owner, name, value in patches:
        setattr(owner, name, value)
    _KEPT.append(sent := unpickler.load())
    return task, {id(value): key for key, value in sent.items()}


_KEPT: list[Any] = []
"""Objects that have keys, which must stay alive so that no other gets their `id`."""


def _patches(lasting: dict[int, Any]) -> Iterator[tuple[Any, str, Any]]:
    """What a test may have put into the modules and classes that a worker imports for itself."""
    from exactprob.core.by_value import is_by_value

    for owner in lasting.values():
        is_module = isinstance(owner, types.ModuleType)
        if not (is_module or isinstance(owner, type)):
            continue
        home = owner.__name__ if is_module else owner.__module__
        if home not in sys.modules or (not is_module and is_by_value(owner)):
            continue
        for name, value in list(vars(owner).items()):
            is_users = type(value) is types.FunctionType and is_by_value(value)
            is_setting = is_module and name[0] != "_" and type(value) in (*PLAIN, float)
            if is_mock(value) or is_users or (is_setting and not is_library(home)):
                yield owner, name, value


def _reduce_specially(value: Any) -> Any:
    if is_mock(value):
        return _mock, (value.return_value if _has_result(value) else None, value.side_effect)
    # `from random import randint` holds the global generator, and must get the worker's own.
    for module in ("random", "numpy.random"):
        if module in sys.modules and value is _global_generator(module):
            return _global_generator, (module,)
    return None


def _has_result(mock: Any) -> bool:
    return callable(mock) and not is_mock(mock.return_value)


def _mock(result: Any, side_effect: Any) -> Any:
    from unittest.mock import MagicMock

    return MagicMock(return_value=result, side_effect=side_effect)


def _global_generator(module: str) -> Any:
    return __import__(module, fromlist=["getstate"]).shuffle.__self__
