"""What a type checker makes of a user's calls."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """\
import random

from exactprob import assert_agrees, assert_exact, estimate, exact_mean, explain, solve, verify
from exactprob.claims import at_most, claim, same_as, variance


def coin(rng: random.Random) -> bool:
    return rng.random() < 0.5


assert verify(coin, "1/2").estimate < 0.6
assert verify(coin, [0.5, 0.5], bounds=(0, 1)).estimate[0] < 0.6
low, high = assert_agrees(coin, "1/2", tol=0.1, rng="python", max_seconds=5).interval
assert low < 0.6 and estimate(coin).value < 0.6
assert assert_agrees(coin, at_most(0.6, tol=0.1), over={"n": [1]})[0].trials > 0
assert_agrees(coin, "1/2", tolerance=0.1)  # wrong
assert_agrees(coin, "1/2", over={"n": [1]}, tolerance=0.1)  # wrong
verify(coin, "1/2", tolerance=0.1)  # wrong
explain(coin, "1/2", tolerance=0.1)  # wrong
at_most(0.6, tolerance=0.1)  # wrong
claim(0.5, tolerance=0.1)  # wrong
variance(0.25, tolerance=0.1)  # wrong
assert_agrees(coin, "1/2", rng="torch")  # wrong
verify(coin, "1/2", rng="torch")  # wrong
assert_exact(coin, "1/2", rng="torch")  # wrong
exact_mean(coin, rng="torch")  # wrong
solve(coin, rng="torch")  # wrong
same_as(coin, rng="torch")  # wrong
verify(coin, "1/2").estimated  # wrong
"""


@pytest.mark.slow
def test_mypy_rejects_just_the_wrong_calls(tmp_path):
    pytest.importorskip("mypy")
    (program := tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", str(program)]
    said = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    rejected = {int(line) for line in re.findall(r"program.py:(\d+): error", said.stdout)}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert rejected == {number for number, line in lines if line.endswith("# wrong")}, said.stdout
