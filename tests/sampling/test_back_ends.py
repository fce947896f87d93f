"""On every back end one seed gives one Agreement, so no block is lost or counted twice."""

import importlib
import multiprocessing
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import getstate, random

import pytest
from scipy import stats

from exactprob import ExactProbError, batch, simulate, verify
from exactprob.claims import same_as
from exactprob.cli import main
from exactprob.sampling.blocks import blocks
from exactprob.sampling.pools import cores, default_workers
from exactprob_sims.roll1 import first_player_wins, game_length
from tests.cases.agreements import untimed

CHECKS = [
    partial(verify, lambda rng: first_player_wins(rng, 6), "11/21", tol=0.02),
    partial(verify, lambda: random() < 0.5, 0.52, tol=0.01),
    partial(verify, lambda rng: rng.choice("HT"), {"H": 0.5, "T": 0.5}, tol=0.02),
    partial(verify, batch(lambda rng, n: rng.normal(size=n)), stats.norm(), tol=0.02),
    partial(verify, partial(game_length, d=6), "197/60", variance=3.75, jit=True),
    partial(verify, lambda rng: rng.random(), same_as(lambda rng: 1 - rng.random()), tol=0.1),
    partial(verify, lambda rng: rng.gauss(0, 1), 0, variance="estimate", tol=0.1, max_trials=10**6),
    partial(simulate, lambda rng: (rng.randint(1, 3), rng.choice("ab")), 12_345),
]


@pytest.fixture(scope="module", params=["workers", "threads", "processes"])
def back_end(request):
    if request.param == "workers":
        yield {"workers": 2}
        return
    spawn = multiprocessing.get_context("spawn")
    with (
        ThreadPoolExecutor(3)
        if request.param == "threads"
        else ProcessPoolExecutor(2, spawn) as pool
    ):
        yield {"executor": pool}


@pytest.mark.slow
def test_the_same_result(back_end):
    for check in CHECKS:
        assert check(seed=11, **back_end) == check(seed=11, workers=1)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_no_block_outlives_its_check():
    """A late block would reseed the global generators under the caller, and under the guards."""
    before = getstate()
    with ThreadPoolExecutor(3) as pool:
        for _ in range(30):  # Such a race is lost in about one check of seven.
            assert verify(lambda: random() < 0.5, 0.52, tol=0.01, executor=pool).notes == ()
            assert getstate() == before


def test_workers_never_run_stale_code(tmp_path, monkeypatch):
    (tmp_path / "patched_game.py").write_text(
        "import functools\n"
        "P = 0.5\n"
        "chance = functools.cache(lambda: P)\n"
        "def coin(rng):\n"
        "    return rng.random() < chance()\n"
        "def imports(rng):\n"
        "    import patched_game\n"
        "    return rng.random() < patched_game.P\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    game = importlib.import_module("patched_game")
    assert verify(game.coin, 0.5, tol=0.02, workers=2)
    game.P = 0.53
    game.chance.cache_clear()
    with pytest.raises(ExactProbError, match="other outcomes in a worker"):
        verify(game.imports, 0.5, tol=0.02, workers=2)
    assert verify(game.coin, 0.5, tol=0.02, workers=2).verdict == "disagrees"


def test_what_cannot_be_sent_is_named():
    lock = threading.Lock()
    with pytest.raises(ExactProbError, match="cannot be sent to a worker"):
        verify(lambda rng: lock and rng.getrandbits(1), 0.5, workers=2)


def test_blocks_cover_the_trials_once():
    plan = list(blocks(10**8 + 1))
    assert [block.start for block in plan[1:]] == [block.start + block.size for block in plan[:-1]]
    assert sum(block.size for block in plan) == 10**8 + 1
    assert plan[:50] == list(blocks(10**5))[:50]


@pytest.mark.slow
def test_the_default_does_not_oversubscribe(monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER_COUNT", raising=False)
    assert (default_workers(is_native=True), default_workers(is_native=False)) == (cores(), 1)
    monkeypatch.setenv("PYTEST_XDIST_WORKER_COUNT", str(cores()))
    assert default_workers(is_native=True) == 1


def test_a_dask_cluster_that_loses_a_worker(tmp_path):
    from distributed import Client, LocalCluster

    ended = tmp_path / "ended"

    def coin(rng):
        # Ends the first worker process that gets some way into its share of the trials.
        if rng.random() < 1e-4 and multiprocessing.parent_process():
            try:
                ended.touch(exist_ok=False)
                os._exit(1)
            except FileExistsError:
                pass
        return rng.random() < 0.5

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        result = verify(coin, 0.5, seed=11, executor=client.get_executor(pure=False))
        assert ended.exists()
        assert result == verify(coin, 0.5, seed=11)


@pytest.mark.slow
def test_the_cluster_that_the_docs_start(tmp_path, capsys):
    page = (Path(__file__).parents[2] / "docs" / "speed.md").read_text()
    with socket.create_server(("127.0.0.1", 0)) as free:
        page = page.replace("8786", str(free.getsockname()[1]))
    servers = [
        subprocess.Popen(
            [sys.executable, "-m", *line.split()], cwd=tmp_path, start_new_session=True
        )
        for line in re.findall(r"^(dask .*) &$", page, re.M)
    ]
    try:
        assert len(servers) == 2
        words = re.search(r"^exactprob (.*--scheduler.*)$", page, re.M)[1].split()
        documents = []
        for command in (words, words[:-2]):
            assert main([*command, "--tol", "0.01", "--seed", "11", "--json"]) == 0
            documents.append(untimed(capsys.readouterr().out))
        assert documents[0] == documents[1]
    finally:
        for server in servers:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()
