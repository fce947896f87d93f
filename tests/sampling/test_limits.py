"""A trial that never ends, exits or prints does no harm to the check, on any back end."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Executor, Future

import psutil
import pytest

from exactprob import batch, estimate, verify
from exactprob.errors import InputError, SimulatorError
from exactprob.sampling.blocks import blocks, for_any_trials

SCRIPT = """\
import sys, multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from exactprob import verify

def game(rng):
    place = 1 if rng.randrange({odds}) == 0 else 0
    while place:
        place = 3 - place
    return rng.random() < 0.5

if __name__ == "__main__":
    print("ready", flush=True)
    print(verify(game, "1/2", seed=1, {options}))
"""
BACK_ENDS = [
    "workers=1",
    "workers=2",
    "jit=True, workers=1",
    "jit=True, workers=2",
    "executor=ThreadPoolExecutor(2)",
    "executor=ProcessPoolExecutor(2, multiprocessing.get_context('spawn'))",
]
PATIENCE = 120
"""Only so that a hang fails."""


def started(folder, odds, options):
    (folder / "game.py").write_text(SCRIPT.format(odds=odds, options=options))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(
        [sys.executable, "game.py"], cwd=folder, start_new_session=True, **pipes
    )


def output_once_all_has_ended(process):
    """The pipe stays open for as long as any worker lives."""
    try:
        return process.communicate(timeout=PATIENCE)[0]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise


@pytest.mark.slow
@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_an_endless_trial_is_stopped_and_named(tmp_path, back_end):
    seconds = 6 if "workers=2" in back_end or "Process" in back_end else 2
    process = started(tmp_path, 10_000, f"max_seconds={seconds}, {back_end}")
    output = " ".join(output_once_all_has_ended(process).split())
    assert process.returncode == 0, output
    assert "inconclusive" in output
    assert re.search(r"still in trial [\d,]+ \(game.py, line [78]: .*seed=1 leads", output), output


@pytest.mark.slow
@pytest.mark.parametrize("back_end", BACK_ENDS[1:4])
def test_ctrl_c_ends_an_endless_trial(tmp_path, back_end):
    process = started(tmp_path, 10_000, back_end)
    assert process.stdout.readline() == "ready\n"
    family = psutil.Process(process.pid)
    while sum(sum(one.cpu_times()[:2]) for one in (family, *family.children())) < 6:
        time.sleep(0.1)
    os.killpg(process.pid, signal.SIGINT)
    assert "KeyboardInterrupt" in output_once_all_has_ended(process)


def loops_by_a_value(rng):
    """The endless trial takes no branch of its own, so it is the compiled code that is stuck."""
    step, left = min(rng.randrange(100_000), 1), 2
    while left > 0:
        left -= step
    return rng.random() < 0.5


def loops_until_a_break(rng):
    step, left = min(rng.randrange(100_000), 1), 2
    while True:
        left -= step
        if left <= 0:
            break
    return rng.random() < 0.5


def loops_by_either_way(rng):
    step, left = min(rng.randrange(100_000), 1), 9
    while not (left <= 0 or left > 9):
        left -= step
        if rng.random() < 0.5:
            continue
        left -= step
    return rng.random() < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("game", [loops_by_a_value, loops_until_a_break, loops_by_either_way])
def test_compiled_code_is_stopped_too(game, workers):
    before = set(threading.enumerate())
    result = verify(game, "1/2", tol=1e-4, jit=True, workers=workers, max_seconds=1)
    assert result.verdict == "inconclusive"
    stuck = int(re.search(r"still in trial ([\d,]+)", result.notes[-1])[1].replace(",", ""))
    assert result.trials < stuck
    # The opening trials are also played in Python, and only Python can name a line.
    assert (".py, line" in result.notes[-1]) == (result.trials == 0)
    for thread in set(threading.enumerate()) - before:
        thread.join(PATIENCE)
        assert not thread.is_alive()
    assert verify(loops_by_a_value, "1/10", jit=True, seed=0).verdict == "disagrees"


def loops_at_once(rng):
    left = 2
    while left > 0:
        left -= rng.randrange(1)
    return rng.random() < 0.5


@pytest.mark.slow
def test_an_endless_opening_trial_of_compiled_code_is_stopped_in_python():
    result = verify(loops_at_once, "1/2", jit=True, max_seconds=1)
    assert (result.verdict, result.trials) == ("inconclusive", 0)
    assert "still in trial 1 (test_limits.py, line" in result.notes[-1]


def swallows(rng):
    try:
        while True:
            pass
    except BaseException:
        return True


@pytest.mark.slow
@pytest.mark.parametrize(
    "simulator",
    [swallows, lambda rng: time.sleep(1e6), batch(lambda rng, size: threading.Event().wait())],
)
def test_a_wait_or_a_bare_except_gives_no_outcome(simulator):
    result = verify(simulator, "1/2", max_seconds=0.1)
    assert (result.verdict, result.trials) == ("inconclusive", 0)
    assert "inconclusive" in str(result)
    assert signal.getsignal(signal.SIGURG) is signal.SIG_DFL


def test_an_estimate_and_a_pilot_name_the_stuck_trial():
    with pytest.raises(InputError, match="still in trial 1 "):
        estimate(lambda rng: time.sleep(1e6), max_seconds=0.1)
    with pytest.raises(SimulatorError, match="still in the pilot's trial 1 "):
        verify(lambda rng: time.sleep(1e6), 1, variance="estimate", max_seconds=0.1)


def test_only_whole_blocks_are_judged():
    result = verify(lambda rng: time.sleep(1e-4) or rng.random() < 0.5, "1/2", max_seconds=0.5)
    assert result.trials in {block.start for block in blocks(10**5, for_any_trials)}
    assert result.notes == ()


def leaves(rng):
    return sys.exit(0) if rng.randrange(5000) == 0 else rng.random() < 0.5


@pytest.mark.parametrize(
    ("simulator", "workers"), [(leaves, 1), (leaves, 2), (batch(lambda rng, n: sys.exit(0)), 1)]
)
def test_an_exit_in_a_trial_is_an_error(simulator, workers):
    with pytest.raises(
        SimulatorError, match=r"called sys.exit\(0\) in trial.*test_limits.py, line"
    ):
        verify(simulator, "1/2", workers=workers)


class TimesOut(Executor):
    def submit(self, *_):
        future = Future()
        future.set_exception(TimeoutError("the cluster's own"))
        return future


@pytest.mark.parametrize("limit", [None, 60])
def test_an_executors_own_timeout_is_an_error(limit):
    with pytest.raises(TimeoutError, match="the cluster's own"):
        verify(lambda rng: rng.random() < 0.5, "1/2", executor=TimesOut(), max_seconds=limit)


def test_printing_in_workers_does_not_break_the_json(tmp_path):
    (tmp_path / "game.py").write_text(
        "import os\n"
        "def game(rng):\n"
        "    if rng.random() < 0.01:\n"
        "        print('lucky')\n"
        "        os.write(1, b'lucky')\n"
        "    return rng.random() < 0.5\n"
    )
    words = ["check", "game.py:game", "--exact", "1/2", "--tol", "0.02", "--workers", "2", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "exactprob", *words], cwd=tmp_path, capture_output=True
    )
    assert '"agrees"' in json.dumps(json.loads(done.stdout))
    assert b"lucky" in done.stderr
