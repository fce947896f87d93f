"""Ends an endless recursion in compiled code, before it overruns the stack."""

from __future__ import annotations

import ctypes
import functools
import sys
from typing import Any

from numba.core import cgutils

from exactprob.jit.foreign_calls import call

_USUAL_STACK = 8 * 2**20
_STACK_WITHOUT_A_LIMIT = 2 * 2**20
"""What the GNU C library gives a thread under `ulimit -s unlimited`."""
_STACK_ON_WINDOWS = 2**20


def is_too_deep(builder: Any) -> Any:
    """The stack grows down from the highest address at which this thread has asked."""
    word = cgutils.intp_t
    here, key = builder.ptrtoint(cgutils.alloca_once(builder, word), word), word(_thread_key())
    top = call(builder, "PyThread_tss_get", word, key)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">", here, top)):
        call(builder, "PyThread_tss_set", cgutils.int32_t, key, here)
    return builder.icmp_unsigned("<", builder.add(here, word(_smallest_stack() * 5 // 8)), top)


def _smallest_stack() -> int:
    """In bytes, of the main thread and of those that it starts."""
    if sys.platform == "win32":
        return _STACK_ON_WINDOWS
    import resource

    limit = resource.getrlimit(resource.RLIMIT_STACK)[0]
    return _STACK_WITHOUT_A_LIMIT if limit == resource.RLIM_INFINITY else min(limit, _USUAL_STACK)


@functools.cache
def _thread_key() -> int:
    """The code may hold this address, since recursive code is never cached."""
    key = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))()
    ctypes.pythonapi.PyThread_tss_create(ctypes.c_void_p(key))
    return int(key)
