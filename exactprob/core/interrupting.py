"""Breaking into a thread that runs a simulator."""

import ctypes


def raise_in(thread: int, error: type[BaseException]) -> None:
    """It is raised when that thread next runs Python code."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(error))


class OutOfTime(BaseException):
    """It passes through a library's `except Exception`."""
