"""The summary and the report say what pytest says."""

import json
import subprocess
import sys

import pytest

PRELUDE = """
import unittest
import pytest
from exactprob import assert_agrees, assert_exact, verify

def coin(rng):
    return rng.random() < 0.5

def good():
    assert_agrees(coin, 0.5, tol=0.2, name="good")

def bad(name="bad"):
    assert_agrees(coin, 0.1, name=name)
"""


class Outcome:
    def __init__(self, folder, output, code):
        self.output, self.code = output, code
        self.report = json.loads((folder / "out" / "report.json").read_bytes())
        self.page = (folder / "out" / "index.html").read_text(encoding="utf-8")
        self.markdown = (folder / "out" / "report.md").read_text(encoding="utf-8")
        self.checks = [(a["name"], a["verdict"], a["expected"]) for a in self.report["agreements"]]
        assert (self.report["verdict"] == "agrees") == (code == 0), output


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    # Drawing the pictures is most of the time, and other tests look at them.
    monkeypatch.setattr("exactprob.report.page._LEADING_CLAIMS", 0)
    monkeypatch.setattr("exactprob.report.page._LARGE_SUITE", 0)

    def run(tests, *options):
        (tmp_path / "test_game.py").write_text(PRELUDE + tests)
        words = ["test_game.py", "--exactprob-report=out", "-p", "no:cacheprovider", *options]
        if "-n" in options:
            line = [sys.executable, "-m", "pytest", *words]
            done = subprocess.run(line, capture_output=True, text=True)
            return Outcome(tmp_path, done.stdout, done.returncode)
        code = pytest.main(words)
        return Outcome(tmp_path, capsys.readouterr().out, code)

    return run


EXPECTED = """
def test_raises():
    with pytest.raises(AssertionError):
        bad("in raises")

@pytest.mark.xfail
def test_xfail():
    bad("in xfail")

def test_by_hand():
    assert not verify(coin, 0.1, name="by hand")

def test_exact():
    assert_exact(coin, "1/2")
    with pytest.raises(AssertionError):
        assert_exact(lambda rng: rng.randint(0, 2), {1: "1/2", 2: "1/2"})
"""


@pytest.mark.slow
def test_failures_that_the_tests_intend_are_shown_as_expected(run):
    outcome = run(EXPECTED)
    assert outcome.code == 0
    assert sorted(outcome.checks) == [
        ("<lambda>", "disagrees", True),
        ("by hand", "disagrees", True),
        ("coin", "agrees", False),
        ("in raises", "disagrees", True),
        ("in xfail", "disagrees", True),
    ]
    assert "1 agree, 0 disagree, 0 inconclusive, 4 failed as expected" in outcome.output
    assert "by luck: at most 3e-09" in outcome.output
    for text in (outcome.page, outcome.markdown):
        assert "disagrees, as expected" in text
        assert "All 5 claims are as expected" in text
        assert "What failed" not in text


def test_exact_results_join_the_report(run):
    outcome = run("""
def test_wrong():
    assert_exact(coin, "1/3")

def test_refused():
    assert_exact(lambda rng: (rng.gauss(0, 1), 0), [0, 0])

def test_symbols():
    import sympy
    p = sympy.Symbol("p")
    assert_exact(lambda rng: rng.random() < p, p)
    assert_exact(lambda rng: rng.random() < p, {True: p, False: 1 - p})
    assert_exact(lambda rng: [rng.random() < p], [p])
""")
    assert "3 agree, 1 disagree, 1 inconclusive" in outcome.output
    assert (outcome.report["verdict"], outcome.report["interrupted"]) == ("disagrees", False)
    wrong = outcome.report["agreements"][-1]
    assert (wrong["exact"], wrong["enumerated"], wrong["trials"]) == ("1/3", "1/2", 0)
    assert "gauss() is not a draw" in outcome.page


def test_a_caught_failure_stays_expected_when_its_test_then_fails(run):
    outcome = run("""
def test_both():
    with pytest.raises(AssertionError):
        bad("caught")
    pytest.raises(AssertionError, bad, "caught by a call")
    try:
        bad("kept for later")
    except AssertionError:
        pass
    with pytest.raises(ValueError):
        bad("let through")
""")
    assert [expected for *_, expected in outcome.checks] == [True, True, False, False]


RERUNS = """
attempts = []

@pytest.fixture
def checked():
    good()

@pytest.mark.flaky(reruns=2)
def test_passes_at_last(checked):
    attempts.append(None)
    good()
    if len(attempts) < 3:
        bad()
"""


@pytest.mark.slow
def test_a_rerun_counts_once(run):
    outcome = run(RERUNS)
    assert "2 rerun" in outcome.output
    assert outcome.checks == [("good", "agrees", False)] * 2
    assert "2 agree, 0 disagree, 0 inconclusive\n" in outcome.output


@pytest.mark.slow
def test_a_rerun_gives_a_simulator_no_second_chance(run):
    outcome = run("""
@pytest.mark.flaky(reruns=2)
def test_it():
    result = verify(coin, 0.1)
    with open("seeds", "a") as file:
        print(result.seed, file=file)
    assert result
""")
    (only,) = outcome.report["agreements"]
    with open("seeds") as file:
        assert file.read().split() == [str(only["seed"])] * 3


SUBTESTS = """
def test_parts(subtests):
    for check in (good, bad, bad):
        with subtests.test():
            check()
    with subtests.test():
        assert not verify(coin, 0.1, name="meant")

class Old(unittest.TestCase):
    def test_parts(self):
        for check in (bad, good):
            with self.subTest():
                check()
"""


@pytest.mark.slow
def test_subtests_count_where_reruns_are_allowed(run):
    outcome = run("def test_it(subtests):\n    with subtests.test():\n        good()", "--reruns=1")
    assert outcome.checks == [("good", "agrees", False)]


@pytest.mark.slow
def test_an_exit_with_code_0_is_still_an_early_stop(run, tmp_path):
    tests = "def test_a(): good()\ndef test_b(): pytest.exit('', 0)\ndef test_c(): bad()"
    (tmp_path / "test_game.py").write_text(PRELUDE + tests)
    pytest.main(["test_game.py", "--exactprob-report=out", "-p", "no:cacheprovider"])
    report = json.loads((tmp_path / "out" / "report.json").read_bytes())
    assert (report["verdict"], report["stopped_early"]) == ("inconclusive", True)


@pytest.mark.slow
def test_a_failing_subtest_is_a_failure_and_no_interruption(run):
    outcome = run(SUBTESTS)
    assert (outcome.report["verdict"], outcome.report["interrupted"]) == ("disagrees", False)
    assert "2 agree, 3 disagree, 0 inconclusive, 1 failed as expected" in outcome.output
    assert "stopped early" not in outcome.page


@pytest.mark.slow
def test_a_verdict_that_only_a_later_subtest_or_test_asserts_is_not_expected(run):
    outcome = run("""
def test_parts(subtests):
    result = verify(coin, 0.1, name="before")
    for fine in (True, result):
        with subtests.test():
            assert fine

@pytest.fixture(scope="module")
def shared():
    return verify(coin, 0.1, name="shared")

def test_first(shared):
    pass

def test_second(shared):
    assert shared
""")
    assert sorted(outcome.checks) == [
        ("before", "disagrees", False),
        ("shared", "disagrees", False),
    ]


@pytest.mark.slow
def test_a_failure_without_a_verdict_is_named(run):
    outcome = run("""
def test_parts(subtests):
    good()
    with subtests.test():
        assert 1 == 2

@pytest.mark.xfail(strict=True)
def test_mended():
    good()
""")
    assert outcome.report["failed_tests"] == [
        "test_game.py::test_mended",
        "test_game.py::test_parts",
    ]
    assert "2 tests failed without a verdict" in outcome.page
    assert "stopped early" not in outcome.page


@pytest.mark.slow
@pytest.mark.parametrize(("order", "stopped"), [("bad good", True), ("good bad", False)])
def test_stopping_early_means_that_tests_were_left(run, order, stopped):
    tests = "".join(f"def test_{name}():\n    {name}()\n" for name in order.split())
    assert run(tests, "-x").report["stopped_early"] == stopped


@pytest.mark.slow
def test_the_same_holds_on_xdist_workers(run):
    outcome = run("good()\n" + EXPECTED + RERUNS + SUBTESTS, "-n", "2")
    assert "6 agree, 3 disagree, 0 inconclusive, 5 failed as expected" in outcome.output
    assert not outcome.report["interrupted"]


CLAIMS = """
from exactprob import assert_invariant
from exactprob.claims import all_of, at_least, at_most

def test_both():
    assert_agrees(coin, all_of(at_most(0.6), at_least(0.4)), tol=0.05, name="both")

def test_one_of_two_fails():
    assert_agrees(coin, all_of(at_most(0.6), at_least(0.9)), tol=0.05, name="one")

def test_kernel():
    assert_invariant(lambda rng, x: coin(rng), {False: 0.5, True: 0.5}, tol=0.1, name="kernel")
"""


@pytest.mark.slow
def test_several_claims_count_as_one_check(run):
    outcome = run(CLAIMS)
    assert "2 agree, 1 disagree, 0 inconclusive" in outcome.output
    assert "by luck: at most 3e-09" in outcome.output
    assert "a probability of at least 0.9" in outcome.markdown


@pytest.mark.slow
def test_a_name_cannot_send_escapes_to_the_terminal(run):
    outcome = run(
        r"""
from exactprob.claims import claim
NAME = "red\x1b[31m\x1b]0;title\x07"
def test_sampled():
    bad(NAME)
def test_enumerated():
    assert_exact(coin, claim(0.1, name=NAME))
def test_unread():
    verify(coin, 0.1, name=NAME)
""",
        "--color=no",
    )
    assert "\x1b" not in outcome.output
    assert outcome.output.count(r"red\x1b[31m\x1b]0;title\x07 ") >= 3
    assert {name for name, *_ in outcome.checks} == {"red\x1b[31m\x1b]0;title\x07"}
