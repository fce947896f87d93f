"""A suite's settings, its budget, and what JUnit XML gets."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from exactprob import batch, verify
from exactprob.claims import all_of, at_most
from exactprob.errors import InputError
from exactprob.harness.verdicts.host import host
from exactprob.harness.verdicts.suite_settings import SuiteSettings


def coins(p):
    return batch(lambda rng, size: rng.random(size) < p)


@pytest.fixture
def settings(monkeypatch):
    return lambda **given: monkeypatch.setattr(host(), "settings", SuiteSettings(**given))


def test_a_checks_own_arguments_win(settings):
    settings(alpha=1e-12, beta=1e-3, tol_factor=4)
    result = verify(coins(0.5), "1/2")
    assert (result.alpha, result.beta, result.tol) == (1e-12, 1e-3, 0.02)
    result = verify(coins(0.5), "1/2", alpha=1e-10, beta=0.1, tol=0.05)
    assert (result.alpha, result.beta, result.tol) == (1e-10, 0.1, 0.05)


def test_no_factor_lets_an_event_that_never_happens_agree(settings):
    settings(tol_factor=1000)
    assert verify(coins(0), "1/100").verdict == "disagrees"


def test_the_factor_widens_the_cap_on_a_default_too(settings):
    settings(tol_factor=5)
    dice = batch(lambda rng, size: rng.integers(1, 7, size))
    assert verify(dice, 3.5, variance=25).tol == pytest.approx(0.1 * 1.708, rel=0.05)


def test_a_budget_finds_what_the_tolerance_lets_through():
    result = verify(coins(0.51), "1/2", tol=0.3, budget=60)
    assert (result.verdict, result.tol, result.alpha) == ("disagrees", 0.3, 1e-9)
    assert result.meaning.endswith("below 1e-09.")


def test_a_budget_ends_at_the_last_step_that_passed():
    both = all_of("1/2", at_most("1/2"))
    result = verify(coins(0.5), both, tol=0.2, budget=60, max_trials=6000)
    assert (result.verdict, result.tol, result.alpha) == ("agrees", 0.2, 1e-9)
    assert all(part.ruled_out <= 0.1 and part.tol == 0.2 for part in result.parts)


def test_a_budget_that_is_spent_at_once_fails_nothing():
    assert verify(coins(0.5), "1/2", tol=0.1, budget=1e-9)
    assert verify(lambda rng: rng.gauss(0, 1), 0, variance="estimate", tol=0.3, budget=1e-3)
    with pytest.raises(InputError, match="budget is -1"):
        verify(coins(0.5), "1/2", budget=-1)


@pytest.mark.slow
def test_under_pytest(tmp_path):
    (tmp_path / "pytest.ini").write_text(
        "[pytest]\nexactprob_tol_factor = 2\nexactprob_beta = 0.01"
    )
    (tmp_path / "test_coin.py").write_text(
        "from exactprob import assert_agrees\n"
        "def test_coin():\n"
        "    assert_agrees(lambda rng: rng.random() < 0.5, '1/2')\n"
        "    assert_agrees(lambda rng: rng.random() < 0.9, '1/2', name='bent')\n"
    )

    def run(*flags):
        line = [sys.executable, "-m", "pytest", *flags]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    out = run("--exactprob-tol-factor=10", "--junitxml=out.xml", "-n1")
    assert "Settings: beta=0.01, tol_factor=10" in out
    assert "test_coin --exactprob-tol-factor=10 --exactprob-seed=" in out
    listed = ElementTree.parse(tmp_path / "out.xml").iter("property")
    found = {one.get("name").removeprefix("exactprob."): one.get("value") for one in listed}
    assert (found["1.verdict"], found["1.tol"]) == ("agrees", "0.05")
    assert (found["2.verdict"], found["2.name"]) == ("disagrees", "bent")
    assert int(found["1.trials"]) > 0
    assert found["1.seed"] != found["2.seed"]
    assert "alpha is '2', but it must be a number between 0 and 1" in run("--exactprob-alpha=2")


SLOW_SUITE = """
import time
import pytest
from exactprob import assert_agrees, assert_exact

def coin(rng):
    return rng.random() < 0.5

def slow_coin(rng):
    end = time.process_time() + 1e-4
    while time.process_time() < end:
        pass
    return coin(rng)

def test_slow():
    assert_agrees(slow_coin, "1/2", tol=0.015, beta=1e-12)

@pytest.mark.parametrize("way", ["one", "other"])
def test_quick(way):
    assert_agrees(coin, "1/2", tol=0.1)
"""


@pytest.mark.slow
def test_the_summary_lists_slow_checks_and_the_report_names_each_test(tmp_path):
    (tmp_path / "test_coin.py").write_text(SLOW_SUITE)
    line = [sys.executable, "-m", "pytest", "-n1", "--exactprob-report=out"]
    out = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True).stdout
    listed = r"s  slow_coin in test_coin.py::test_slow\n +tol=(.+) would fit a second, in place of"
    assert 0.02 <= float(re.search(listed, out)[1]) <= 0.1
    for name in ("index.html", "report.md"):
        text = (tmp_path / "out" / name).read_text().replace("\\", "")
        assert all(x in text for x in ("test_quick[one]", "test_quick[other]", "Seconds"))
    stored = json.loads((tmp_path / "out" / "report.json").read_text())["agreements"]
    assert max(stored, key=lambda one: one["seconds"])["test"] == "test_coin.py::test_slow"
