"""Breaking into a thread that runs a simulator, and telling the user's code from ours."""

import ctypes
import os
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD = sysconfig.get_path("stdlib")


def raise_in(thread: int, error: type[BaseException]) -> None:
    """It is raised when that thread next runs Python code."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(error))


class OutOfTime(BaseException):
    """It passes through a library's `except Exception`."""


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Raises `OutOfTime` in the block, if that lasts so long."""
    timer = threading.Timer(seconds, raise_in, (threading.get_ident(), OutOfTime))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    generated = package.startswith("namedtuple_")
    if generated or file.startswith((_OURS, "<frozen")) or package in {"numba", "numpy", "sympy"}:
        return False
    return not (file.startswith(_STANDARD) and package in sys.stdlib_module_names)
