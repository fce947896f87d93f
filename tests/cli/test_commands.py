"""`verify`, `check` and `interval`, as a user runs them."""

import json
import shlex
import signal
import subprocess
import sys

import pytest

from exactprob.cli import main
from tests.cases.agreements import untimed

GAME = """
import sys
from exactprob import Problem

def one_in(rng, n=6):
    return rng.randrange(n) == 0

def face(rng):
    print("rolling") if rng.random() < 1e-3 else None
    return rng.randint(1, 6)

def stake(rng):
    return rng.choice([-1, -1, 1])

def pair(rng):
    return rng.sample([0, 1], 2)

def broken(rng):
    return 1 / 0

def quits(rng):
    sys.exit(0)

dice = Problem("dice", rules="Roll a <b>die</b>.")
dice.claim("six", one_in, {"n": 6}, exact="1/n", tol=0.03)
dice.claim("nearly", one_in, {"n": 6}, exact="1/n + 1e-9", tol=0.03)
dice.claim("short", one_in, {"n": 6}, exact="1/n", max_trials=100)
dice.claim("rounded", one_in, exact=1 / 6, tol=0.03)
dice.claim("digits", one_in, exact=0.16666666666667, tol=0.03)
dice.claim("faces", face, exact=dict.fromkeys(range(1, 7), "1/6"), tol=0.05, engine=False)
"""


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "game.py").write_text(GAME)
    (tmp_path / "runs.csv").write_text("game;Won\n" + "1;TRUE\n2;no\n" * 5000)

    def run(line):
        code = main(shlex.split(line))
        return code, *capsys.readouterr()

    return run


@pytest.mark.slow_after(6)
@pytest.mark.parametrize(
    ("line", "code", "shown"),
    [
        ("verify roll1.win(d=100) --seed 1", 0, "5051/10100  equal"),
        ("verify roll1.win(d=100)", 0, "agrees (weak)"),
        ("verify 'monopoly.stationary' --tol 0.02", 0, "law    equal"),
        ("verify rol1", 2, "Did you mean roll1?"),
        ("verify --tol 0", 2, "--tol"),
        ("verify game.py dice.six", 0, "1 agree, 0 disagree"),
        ("verify game.py dice.nearly", 1, "DIFFERS"),
        ("verify game.py dice.rounded", 0, "1/6    equal"),
        ("verify game.py dice.digits", 0, "close"),
        ("check game.py:pair --exact '(0, 1)=1/2; (1, 0)=1/2' --tol 0.05", 0, "agrees"),
        ("verify game.py dice.short", 3, "inconclusive"),
        ("verify game.py", 1, "4 agree, 1 disagree, 1 inconclusive"),
        ("verify missing.py", 2, "no Python file"),
        ("check game.py:one_in --exact 1/6 --tol 0.03", 0, "one_in agrees with 1/6"),
        ("check game.py:one_in n=5 --exact 1/n --jit", 0, "one_in(n=5) agrees with 1/5"),
        ("check game.py:one_in --exact 59%", 1, "Replay: exactprob check game.py:one_in"),
        ("check game.py:one_in --exact 1/6 --max-trials 1e3", 3, "would settle it"),
        ("check game.py:stake --exact -1/3 --bounds -1 1 --tol 0.05", 0, "agrees with -1/3"),
        ("check game.py:stake --exact='-1=2/3; 1=1/3' --tol 0.05", 0, "agrees with a law"),
        ("check game.py:face --exact 3.5", 2, "--bounds LOW HIGH"),
        ("check game.py:broken --exact 0.5", 2, "ZeroDivisionError"),
        ("check game.py:quits --exact 0.5", 2, "called sys.exit(0) in trial 1"),
        ("check game.py:onein --exact 0.5", 2, "Did you mean one_in?"),
        ("check game.py:one_in --exact 9**9**9", 2, "too large"),
        ("check game.py:one_in --exact 1/6 --column won", 2, "--column does not apply"),
        ("check runs.csv --column won --exact 0.5 --tol 0.05", 0, "after 10,000 trials"),
        ("check runs.csv --column won --exact 11/21", 3, "rows would settle it"),
        ("check runs.csv --column won --exact '(sqrt(5)-1)/2'", 1, "disagrees"),
        ("check runs.csv --column game --exact 0.5", 2, "line 3"),
        ("check", 2, "required"),
        ("interval 295 500 --confidence 0.99", 0, "wilson           [0.5325246942, 0.6451180236]"),
        ("interval 1 500", 0, "Wald's interval is poor"),
        ("interval 501 500", 2, "successes"),
    ],
)
def test_exit_code_and_message(command, line, code, shown):
    found, out, err = command(line)
    assert (found, shown in out + err) == (code, True), out + err


def test_wald_is_not_warned_of_when_it_is_good(command):
    assert "poor" not in command("interval 295 500")[1]


@pytest.mark.slow
def test_json_is_one_document_and_the_same_on_any_workers(command):
    line = "verify two_slip.random roll1.length_law --tol 0.01 --seed 5 --json --workers "
    one, two = (untimed(command(line + workers)[1]) for workers in "12")
    assert one == two
    assert (one["format"], len(one["agreements"])) == (1, 3)
    assert json.loads(command("verify game.py dice.faces --json")[1])["verdict"] == "agrees"


@pytest.mark.parametrize(
    "line", ["verify game.py --json", "check game.py:one_in n=5 --exact 1/6 --json"]
)
def test_the_replay_command_repeats_the_check(command, line):
    first = untimed(command(line)[1])["agreements"][0]
    again = command(first["replay"].removeprefix("exactprob ") + " --json")[1]
    assert untimed(again)["agreements"] == [first]


def test_a_report_of_a_users_problem(command, tmp_path):
    assert command("verify game.py dice.six --report out")[0] == 0
    assert {file.name for file in (tmp_path / "out").iterdir()} == {
        "report.json",
        "report.md",
        "index.html",
    }
    assert "&lt;b&gt;die" in (tmp_path / "out" / "index.html").read_text()


def test_ctrl_c_prints_what_is_finished(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import sys\n"
        "from exactprob import Problem\n"
        "def coin(rng):\n"
        "    return rng.random() < 0.5\n"
        "def half():\n"
        "    print('started', file=sys.stderr, flush=True)\n"
        "    return 0.5\n"
        "coins = Problem('coins')\n"
        "coins.claim('quick', coin, exact=0.5, tol=0.1)\n"
        "coins.claim('endless', coin, exact=half, tol=1e-5, max_seconds=100)\n"
    )
    words = [sys.executable, "-m", "exactprob", "verify", "slow.py", "--report", "out"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, cwd=tmp_path, **pipes) as process:
        assert process.stderr.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert process.returncode == 3
    assert "coins.quick" in out
    assert "Stopped after 1 of 2 claims" in out
    assert "Traceback" not in err
    assert not (tmp_path / "out" / "report.json").exists()
