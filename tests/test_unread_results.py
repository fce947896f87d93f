"""`verify` does not raise, so a test that forgets to assert would pass whatever the verdict."""

import json
import subprocess
import sys

import pytest

TESTS = """
import unittest
import pytest
from exactprob import verify, verify_samples

def coin(rng):
    return rng.random() < 0.5

KEPT = verify(coin, 0.9)

@pytest.fixture
def wrong():
    return verify(coin, 0.9)

def test_bare():
    verify(coin, 0.9)

def test_unused():
    result = verify(coin, 0.5, max_trials=10)
    assert result is not None

def test_verdict():
    assert verify(coin, 0.9).verdict

def test_returned():
    return verify(coin, 0.9)

def test_recorded():
    verify_samples([0, 1], 0.5)

def test_from_a_fixture(wrong):
    pass

class Case(unittest.TestCase):
    def test_in_a_class(self):
        verify(coin, 0.9)

def test_ok_agrees():
    verify(coin, 0.5, tol=0.1)

def test_ok_read(wrong):
    assert not verify(coin, 0.9)
    assert "disagrees" in str(verify(coin, 0.9))
    assert wrong.verdict == KEPT.verdict == "disagrees"
"""


def run(folder, *options):
    line = [sys.executable, "-m", "pytest", "--exactprob-report=out", *options]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    return done.stdout, json.loads((folder / "out" / "report.json").read_bytes())


@pytest.mark.parametrize("options", [(), pytest.param(("-n2",), marks=pytest.mark.slow)], ids=str)
def test_a_failing_result_that_is_never_read_fails_its_test(tmp_path, options):
    (tmp_path / "test_forgetful.py").write_text(TESTS)
    output, report = run(tmp_path, *options)
    lines = [
        line.split()[1] for line in output.splitlines() if line.startswith(("FAILED", "ERROR"))
    ]
    names = {"test_bare", "test_unused", "test_recorded", "test_from_a_fixture", "test_in_a_class"}
    assert {line.rpartition("::")[2] for line in lines} == names | {"test_verdict", "test_returned"}
    assert "coin disagrees with 9/10" in output
    assert "Assert on it, or use assert_agrees." in output
    assert report["verdict"] == "disagrees"
    assert sum(one["expected"] for one in report["agreements"]) == 3


def test_so_it_does_at_the_top_of_a_file(tmp_path):
    (tmp_path / "test_script.py").write_text(
        "import exactprob\nexactprob.verify(lambda rng: rng.random() < 0.5, 0.9)\n"
    )
    output, report = run(tmp_path)
    assert "This result was never read" in output
    assert report["verdict"] != "agrees"
