"""Waits for what an `async def` simulator returns, from a check, which is an ordinary function."""

from __future__ import annotations

import inspect
import os
import sys
import threading
import weakref
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from types import FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import asyncio

_TICK = 0.05
_PATIENCE_SECONDS = 1
_THREAD = threading.local()


def awaited(value: Any) -> Any:
    """The value, or if it can be awaited, what that gives.

    In an async test under asyncio it runs on the test's own loop, which keeps turning meanwhile,
    so that the tasks and the connections of fixtures can answer.
    """
    if not inspect.isawaitable(value):
        return value
    errand = _Errand(value)
    (_beside_trio if _is_in_trio() else _under_asyncio)(errand)
    return errand.result()


def is_the_loops_own(frame: FrameType | None) -> bool:
    """Whether the frame is an event loop's or another task's, while a trial is being awaited."""
    while frame is not None and frame.f_code is not _Errand.run.__code__:
        if frame.f_code is awaited.__code__:
            return True
        frame = frame.f_back
    return False


class _Errand:
    """Keeps whatever is raised from the loop, to which `SystemExit` and the like mean "stop"."""

    def __init__(self, work: Awaitable[Any]) -> None:
        self._work = work
        self._value: Any = None
        self._error: BaseException | None = None

    async def run(self) -> None:
        try:
            self._value = await self._work
        except BaseException as error:
            self._error = error

    def result(self) -> Any:
        if self._error is not None:
            raise self._error
        return self._value


def _under_asyncio(errand: _Errand) -> None:
    import asyncio

    running = asyncio._get_running_loop()
    with _paused(running):
        # A loop that is written in C, as uvloop is, cannot be turned from inside.
        loop = running if isinstance(running, asyncio.BaseEventLoop) else _threads_loop()
        task = loop.create_task(errand.run())
        try:
            _turn(loop, task, None)
        finally:
            if not task.done():  # The time is up, or Ctrl-C was pressed.
                task.cancel()
                _turn(loop, task, _PATIENCE_SECONDS)


@contextmanager
def _paused(loop: asyncio.AbstractEventLoop | None) -> Iterator[None]:
    """Sets aside the task that has called the check, as if it were awaiting it."""
    import asyncio

    task = loop and asyncio.current_task(loop)
    if loop and task:
        asyncio._leave_task(loop, task)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
        if loop and task:
            asyncio._enter_task(loop, task)


def _turn(loop: Any, task: asyncio.Task[None], seconds: float | None) -> None:
    """Runs the loop until the task is done, or for so long."""
    import asyncio

    end = loop.create_task(asyncio.wait([task], timeout=seconds)) if seconds else task
    if not loop.is_running():
        loop.run_until_complete(end)
        return
    counted = len(loop._ready)
    asyncio._set_running_loop(loop)
    try:
        while not end.done():
            loop._run_once()
    finally:
        # The turn that we are inside has counted its callbacks, and will take as many.
        for _ in range(counted - len(loop._ready)):
            loop.call_soon(int)


class _OwnLoop:
    """It lasts as long as its thread, since a simulator's queues and connections are tied to it."""

    def __init__(self) -> None:
        import asyncio

        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.loop, self.process = runner.get_loop(), os.getpid()
        weakref.finalize(self, _close, runner, self.process)


def _close(runner: asyncio.Runner, process: int) -> None:
    if os.getpid() == process:  # A forked child shares its parent's selector.
        runner.close()


def _threads_loop() -> asyncio.AbstractEventLoop:
    loops: dict[int, _OwnLoop] = vars(_THREAD).setdefault("loops", {})
    if os.getpid() not in loops:
        loops[os.getpid()] = _OwnLoop()
    return loops[os.getpid()].loop


def _is_in_trio() -> bool:
    with suppress(KeyError, RuntimeError):
        return sys.modules["trio"].lowlevel.current_task() is not None
    return False


def _beside_trio(errand: _Errand) -> None:
    """A run of Trio cannot be entered again, so another thread has one of its own."""
    trio, is_given_up = sys.modules["trio"], threading.Event()

    async def watch(scope: Any) -> None:
        while not is_given_up.is_set():
            await trio.sleep(_TICK)
        scope.cancel()

    async def main() -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch, nursery.cancel_scope)
            await errand.run()
            nursery.cancel_scope.cancel()

    thread = threading.Thread(target=copy_context().run, args=(trio.run, main), daemon=True)
    thread.start()
    try:
        while thread.is_alive():
            thread.join(_TICK)
    finally:
        is_given_up.set()
        thread.join(_PATIENCE_SECONDS)
