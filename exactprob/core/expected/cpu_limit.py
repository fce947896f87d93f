"""A limit on a library's work in reading an expected answer."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from exactprob.core.interrupting import OutOfTime, raise_in

_SHORTEST_WAIT = 0.01


@contextmanager
def within_cpu(seconds: float) -> Iterator[None]:
    """Raises `OutOfTime` in the block after so much CPU time, which a busy machine does not use."""
    thread, deadline = threading.get_ident(), time.process_time() + seconds
    is_over = threading.Event()

    def watch() -> None:
        while (left := deadline - time.process_time()) > 0:
            if is_over.wait(max(left, _SHORTEST_WAIT)):
                return
        raise_in(thread, OutOfTime)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
