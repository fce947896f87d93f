"""Claims and estimates on the command line."""

import json
import shlex

import numpy as np
import pytest

from exactprob.cli import main
from tests.cases.agreements import untimed

GAME = """
def d20(rng): return rng.randint(1, 20)
def other_d20(rng): return rng.randrange(20) + 1
def d19(rng): return rng.randrange(1, 20)
def threes(rng, dice=12): return sum(rng.randrange(3) == 0 for _ in range(dice))
def wait(rng): return rng.expovariate(0.5)
def hit(rng): return {"hit": rng.random() < 0.25}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "game.py").write_text(GAME)
    rng = np.random.default_rng(0)
    for name, mean in {"a": 0, "b": 0, "c": 0.3}.items():
        np.savetxt(f"{name}.csv", np.sort(rng.normal(mean, size=30_000)))

    def run(words):
        code = main(shlex.split(words))
        return code, "".join(capsys.readouterr())

    return run


@pytest.mark.slow_after(3)
@pytest.mark.parametrize(
    ("words", "code", "text"),
    [
        ("game.py:hit --of hit --at-most 0.25", 0, "0.29 or more is ruled out"),
        ("game.py:hit --of hit --at-least 30%", 1, "a probability of at least 0.3"),
        ("game.py:d20 --at-least 10 --at-most 11 --bounds 1 20", 0, "a mean between 10 and 11"),
        ("a.csv --at-most -1 --variance 1", 1, "a mean of at most -1"),
        ("game.py:d20 --same-as game.py:other_d20", 0, "the law of other_d20"),
        ("game.py:d20 --same-as game.py:d19", 1, "the law of d19"),
        ("a.csv --same-as b.csv", 0, "the two CDFs were compared"),
        ("a.csv --same-as c.csv", 1, "the law of c.csv"),
        ("a.csv --same-as c.csv --variance 1", 1, "the mean of c.csv"),
        ("game.py:d20 --exact 'uniform 1..20'", 0, "a law of 20 outcomes"),
        ("game.py:d19 --exact 'uniform 1..20'", 1, "a law of 20 outcomes"),
        ("game.py:threes --exact 'binom(12, 1/3)'", 0, "binom(12"),
        ("game.py:threes dice=5 --exact 'binom(dice, 1/3)'", 0, "binom(5"),
        ("game.py:wait --exact 'expon(scale=2)'", 0, "expon"),
        ("a.csv --exact norm", 0, "norm"),
        ("a.csv --same-as ./a.csv", 2, "could not fail"),
        ("a.csv --same-as game.py:wait", 2, "two functions, or two files"),
        ("a.csv --exact 1/2 --at-most 1", 2, "Give one claim"),
        ("a.csv --exact 'binomm(3, 0.5)'", 2, "Did you mean binom?"),
        ("a.csv --exact 'binom(3)'", 2, "binom(n, p, loc=0)"),
        ("a.csv --exact 'uniform(1, 6)'", 2, "from a to a + b"),
    ],
)
def test_check(run, words, code, text):
    found, output = run(f"check {words} --tol 0.04")
    assert (found, text in output) == (code, True), output


def test_a_law_is_never_run(run, tmp_path):
    code, _ = run("""check a.csv --exact 'norm(open("ran", "w").write("x"))'""")
    assert (code, (tmp_path / "ran").exists()) == (2, False)


def test_the_replay_command_gives_the_same_result(run):
    _, first = run("check game.py:d20 --same-as game.py:d19 --tol 0.04 --json")
    _, again = run(json.loads(first)["command"].removeprefix("exactprob") + " --json")
    assert untimed(again) == untimed(first)


@pytest.mark.parametrize(
    ("words", "truth"),
    [
        ("game.py:hit --of hit", 0.25),
        ("game.py:wait --variance estimate", 2),
        ("c.csv --variance 1", 0.3),
    ],
)
def test_estimate(run, words, truth):
    code, output = run(f"estimate {words} --tol 0.1 --confidence 99.9999999% --json")
    low, high = json.loads(output)["interval"]
    assert code == 0
    assert high - 0.2 <= low < truth < high


def test_an_estimate_that_is_too_wide_is_inconclusive(run):
    code, output = run("estimate game.py:hit --of hit --max-trials 100")
    assert (code, "wider than was asked for" in output) == (3, True)
