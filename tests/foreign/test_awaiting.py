"""Simulators that are `async def`, in ordinary tests and in async ones."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from exactprob import assert_agrees, batch, simulate, verify
from exactprob.claims import same_as
from exactprob.errors import CompileError, SimulatorError

pytestmark = pytest.mark.filterwarnings("error")


def roll(rng):
    return rng.randint(1, 6)


async def roll_later(rng):
    await asyncio.sleep(0)
    return roll(rng)


class Table:
    async def __call__(self, rng):
        async with asyncio.timeout(60):
            return (await asyncio.gather(roll_later(rng)))[0]


def in_a_loop(work):
    async def main():
        await asyncio.sleep(0)
        result = work()
        await asyncio.sleep(0)
        return result

    return asyncio.run(main())


EITHER_WAY = pytest.mark.parametrize("call", [lambda work: work(), in_a_loop])


@EITHER_WAY
@pytest.mark.parametrize("simulator", [roll_later, lambda rng: roll_later(rng), Table()])
def test_it_plays_the_trials_of_its_plain_twin(call, simulator):
    assert call(lambda: simulate(simulator, 99, seed=1)) == simulate(roll, 99, seed=1)


@EITHER_WAY
def test_a_part_a_batch_and_a_rival(call):
    async def rolls(rng, size):
        await asyncio.sleep(0)
        return rng.integers(1, 7, size)

    assert call(lambda: verify(roll_later, "1/2", of=lambda face: face > 3, tol=0.1))
    assert call(lambda: verify(batch(rolls), same_as(roll_later), tol=0.3))
    assert not call(lambda: verify(roll_later, "1/2", of=lambda face: face > 5, tol=0.1))


@EITHER_WAY
def test_the_kind_of_generator_is_followed_through_an_await(call):
    async def helper(rng: np.random.RandomState):
        return rng.randint(0, 2)

    async def trial(rng):
        await asyncio.sleep(0)
        return await helper(rng)

    assert set(call(lambda: simulate(trial, 99))) == {0, 1}


def test_a_task_of_the_tests_own_loop_answers_and_its_other_callbacks_run_once():
    async def main():
        questions, calls = asyncio.Queue(), []

        async def serve():
            while True:
                rng, answer = await questions.get()
                answer.set_result(roll(rng))

        async def ask(rng):
            await questions.put((rng, answer := asyncio.get_running_loop().create_future()))
            return await answer

        async def bystander():
            calls.append(1)

        async def check():
            me = asyncio.current_task()
            assert simulate(ask, 99, seed=1) == simulate(roll, 99, seed=1)
            assert asyncio.current_task() is me

        server = asyncio.create_task(serve())
        await asyncio.gather(check(), bystander(), bystander(), bystander())
        server.cancel()
        return calls

    assert asyncio.run(main()) == [1, 1, 1]


@EITHER_WAY
def test_an_error_names_its_trial(call):
    async def fails(rng):
        return 1 / (await roll_later(rng) - 6)

    async def exits(rng):
        sys.exit(0)

    with pytest.raises(ZeroDivisionError, match=r"fails raised this in trial \d+.\nReplay"):
        call(lambda: simulate(fails, 999))
    with pytest.raises(SimulatorError, match=r"called sys\.exit"):
        call(lambda: simulate(exits, 9))


@pytest.mark.slow
@EITHER_WAY
def test_a_trial_that_waits_for_ever_is_cancelled(call):
    cancelled = []

    async def waits(rng):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(True)

    with pytest.raises(AssertionError, match="inconclusive"):
        call(lambda: assert_agrees(waits, 0.5, max_seconds=0.1))
    assert cancelled


@pytest.mark.slow
def test_workers_await_it_too():
    assert simulate(roll_later, 9000, seed=1, workers=2) == simulate(roll, 9000, seed=1)


def test_it_is_not_compiled():
    pytest.importorskip("numba")
    with pytest.raises(CompileError, match=r"is async\. Leave out jit=True"):
        simulate(roll_later, 9, jit=True)


SUITE = """
import anyio, asyncio, pytest
from exactprob import assert_agrees

async def toss(rng):
    with anyio.fail_after(60):
        await anyio.sleep(0)
    return rng.random() < 0.5

async def check():
    assert_agrees(toss, 0.5, tol=0.1)
    with pytest.raises(AssertionError, match="Replay: pytest"):
        assert_agrees(toss, 0.1)
    await anyio.sleep(0)
"""
UNLOADED = Path(sys.prefix, "unloaded")
PLUGINS = {
    "pytest_asyncio.plugin": "@pytest.mark.asyncio\nasync def test_it():\n    await check()",
    "anyio.pytest_plugin": "@pytest.mark.anyio\nasync def test_it():\n    await check()",
}


@pytest.mark.slow
@pytest.mark.parametrize(("plugin", "passed"), list(zip(PLUGINS, [1, 2], strict=True)))
def test_in_an_async_test(plugin, passed, tmp_path, monkeypatch):
    """AnyIO runs its test under asyncio and under Trio."""
    if plugin.startswith("pytest_asyncio") and not UNLOADED.exists():
        pytest.skip("`make test-all` installs pytest-asyncio")
    monkeypatch.setenv("PYTHONPATH", str(UNLOADED), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    (tmp_path / "test_async.py").write_text(f"{SUITE}\n{PLUGINS[plugin]}\n")
    scope = ["-o", "asyncio_default_fixture_loop_scope=function"] * (passed == 1)
    plugins = ["-p", plugin, "-p", "exactprob.pytest_plugin"]
    command = [sys.executable, "-m", "pytest", "-W", "error", *plugins, *scope]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, f"{passed} passed" in done.stdout) == (0, True), done.stdout


@pytest.mark.slow
def test_in_a_notebook(tmp_path):
    import nbclient
    import nbformat

    cells = [SUITE, "assert_agrees(toss, 0.5, tol=0.1)", "await check()", "print('still alive')"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.cells[0].source = SUITE.replace("Replay: pytest", "Replay: seed")
    nbclient.execute(notebook, cwd=tmp_path, timeout=120)
    assert [output.text for output in notebook.cells[-1].outputs] == ["still alive\n"]
    assert [x for cell in notebook.cells for x in cell.outputs if x.get("name") == "stderr"] == []
