"""The places where blocks can run: threads, processes, or the user's own executor."""

from __future__ import annotations

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, NamedTuple

from exactprob.sampling.blocks import Block
from exactprob.sampling.job import Failed, Job, Played

_GRACE_SECONDS = 1


class Pool(NamedTuple):
    """Workers that are ready to play the blocks of one job."""

    submit: Callable[[Sequence[Block]], Future[Any]]
    unpack: Callable[[Any], list[Played | Failed]]
    width: int
    task_seconds: float
    """Long enough to hide the cost of sending a task, and short enough to waste little."""
    elsewhere: bool = False
    """Whether the workers are other processes, whose code could differ from this one's."""


def default_workers(jit: bool) -> int:
    """This process's share of the cores for compiled code. Plain Python stays in the process."""
    if not jit:
        return 1
    return max(1, cores() // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT") or 1))


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def open_pool(
    job: Job, workers: int | None, executor: Executor | None, deadline: float | None
) -> Iterator[Pool]:
    width = workers or getattr(executor, "_max_workers", None) or cores()
    if isinstance(executor, ThreadPoolExecutor) or (executor is None and job.jit):
        with _threads(job, width, executor, deadline) as pool:
            yield pool
        return

    from exactprob.sampling.shipping import pack, play_packed

    packed = pack(job)
    processes = executor or _processes(width)

    def submit(task: Sequence[Block]) -> Future[Any]:
        # Another machine has another clock, so it is told how long, and not until when.
        seconds = None if deadline is None else deadline - time.monotonic()
        return processes.submit(play_packed, packed, task, seconds)

    try:
        yield Pool(submit, pickle.loads, width, 0.1, True)
    except KeyboardInterrupt:
        if executor is None:
            processes.shutdown(wait=False, kill_workers=True)  # type: ignore[call-arg]
        raise


@contextmanager
def _threads(
    job: Job, width: int, executor: Executor | None, deadline: float | None
) -> Iterator[Pool]:
    threads = executor or ThreadPoolExecutor(width, thread_name_prefix="exactprob")
    stop = threading.Event()
    unfinished: set[Future[Any]] = set()

    def submit(task: Sequence[Block]) -> Future[Any]:
        unfinished.add(future := threads.submit(job.play_all, task, deadline, stop.is_set))
        future.add_done_callback(unfinished.discard)
        return future

    try:
        yield Pool(submit, list, width, 0.02)
    finally:
        stop.set()
        if executor is None:
            threads.shutdown(wait=False, cancel_futures=True)
        # A Python block that outlived the check would go on changing what the caller sees, such
        # as the global generators.
        if not job.jit and not isinstance(sys.exception(), KeyboardInterrupt):
            left = (
                None if deadline is None else max(deadline - time.monotonic(), 0) + _GRACE_SECONDS
            )
            wait([future for future in unfinished.copy() if not future.cancel()], left)


def _processes(width: int) -> Executor:
    # Unlike multiprocessing's, these workers need no `if __name__ == "__main__"` in a script.
    from loky import get_reusable_executor

    # Workers are kept for the next check, unless these arguments have changed by then.
    variables = {name: x for name, x in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    surroundings = (os.getcwd(), variables, list(sys.path))
    return get_reusable_executor(width, initializer=_start_worker, initargs=surroundings)


def _start_worker(*_: Any) -> None:
    """Ctrl-C is for the parent to handle."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
