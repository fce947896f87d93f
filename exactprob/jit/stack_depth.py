"""Ends an endless recursion in compiled code, before it overruns the stack."""

from __future__ import annotations

import ctypes
import functools
import os
from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils

_ROOM = 6 * 2**20 if os.name == "posix" else 2**19
"""In bytes. A thread usually has 8 MB or more, but 1 MB on Windows."""


def is_too_deep(builder: Any) -> Any:
    """The stack grows down from the highest address at which this thread has asked."""
    word = cgutils.intp_t
    here, key = builder.ptrtoint(cgutils.alloca_once(builder, word), word), word(_thread_key())
    top = _call(builder, "PyThread_tss_get", word, key)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">", here, top)):
        _call(builder, "PyThread_tss_set", cgutils.int32_t, key, here)
    return builder.icmp_unsigned("<", builder.add(here, word(_ROOM)), top)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = llvm.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@functools.cache
def _thread_key() -> int:
    """The code may hold this address, since recursive code is never cached."""
    key = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))()
    ctypes.pythonapi.PyThread_tss_create(ctypes.c_void_p(key))
    return int(key)
