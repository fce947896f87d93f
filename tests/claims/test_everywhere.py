"""Each kind of claim, through each way of running one."""

import json
from collections import Counter
from functools import partial

import numpy as np
import pytest

from exactprob import Problem, assert_agrees, assert_exact, batch, verify, verify_samples
from exactprob.claims import at_most, claim, quantile, same_as, variance
from exactprob.cli import main
from exactprob.errors import InputError
from exactprob.report import write_report
from tests.cases.statements import STATEMENTS, backwards, lower, roll, rolls

each_kind = pytest.mark.parametrize("kind", STATEMENTS)


def recorded(claimed):
    """The rows are sorted, which must not matter."""
    counts = Counter(map(tuple, rolls(np.random.default_rng(0), 60_000).tolist()))
    return verify_samples(np.array(sorted(counts.elements())), claimed)


@pytest.mark.slow_after(6)
@each_kind
@pytest.mark.parametrize(
    "check",
    [
        partial(verify, roll),
        partial(verify, batch(rolls)),
        partial(verify, roll, jit=True),
        recorded,
    ],
    ids=["plain", "batch", "jit", "recorded"],
)
def test_verdicts(kind, check):
    true, false, words = STATEMENTS[kind]
    assert check(true).verdict == "agrees"
    failure = check(false)
    assert failure.verdict == "disagrees"
    assert words in str(failure)
    assert "exact  " not in str(failure).split("\n")[1] or kind == "given"


@pytest.mark.slow_after(2)
@each_kind
def test_exactly(kind):
    true, false, _ = STATEMENTS[kind]
    if kind == "cdf":
        with pytest.raises(InputError, match="cannot be compared exactly"):
            assert_exact(roll, true)
        return
    assert_exact(roll, true)
    with pytest.raises(AssertionError, match="does not have"):
        assert_exact(roll, false)


@pytest.mark.slow
@pytest.mark.parametrize("back_end", ["workers", "dask"])
def test_other_processes_give_the_same_result(back_end, tmp_path):
    def compare(**options):
        for kind, (true, _, _) in STATEMENTS.items():
            assert verify(roll, true, seed=5, **options) == verify(roll, true, seed=5), kind

    if back_end == "workers":
        compare(workers=2)
        return
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(1, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        compare(executor=client.get_executor(pure=False))


@pytest.mark.parametrize(
    ("true", "false"),
    [
        (at_most("(sides + 1)/2", of=0, bounds=(1, "sides")), at_most(2, of=0, bounds=(1, 6))),
        (same_as(backwards), same_as(lambda rng, sides: backwards(rng, min(sides, 3)))),
        (
            quantile(0.5, lambda sides: sides // 2 + 1, of=0),
            quantile(0.5, 2, of=0, given=lambda x: x[0] > 1),
        ),
        (
            variance(lambda sides: (sides**2 - 1) / 12, of=0, kurtosis=2),
            variance(lambda sides: min(sides**2 - 1, 8) / 12, of=0, kurtosis=9),
        ),
    ],
)
def test_a_search_over_parameters(true, false):
    assert len(assert_agrees(roll, true, over={"sides": [3, 4]}, tol=0.15)) == 2
    with pytest.raises(AssertionError, match="sides=4"):
        assert_agrees(roll, false, over={"sides": [3, 4]}, tol=0.15)


@pytest.mark.slow
def test_a_problem_has_the_engines_column(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "from exactprob import Problem\n"
        "from tests.cases.statements import STATEMENTS, roll\n"
        "dice = Problem('dice', rules='Roll two.')\n"
        "for kind, pair in STATEMENTS.items():\n"
        "    dice.claim(f'true_{kind}', roll, exact=pair.true)\n"
        "    dice.claim(f'false_{kind}', roll, exact=pair.false)\n"
    )
    assert main(["verify", str(tmp_path / "mine.py"), "--json"]) == 1
    found = json.loads(capsys.readouterr().out)["agreements"]
    assert len(found) == 2 * len(STATEMENTS)
    for one in found:
        is_true = "true_" in one["name"]
        assert one["verdict"] == ("agrees" if is_true else "disagrees"), one["name"]
        assert one["enumerated_matches"] is (None if "cdf" in one["name"] else is_true), one["name"]


def test_a_problem_refuses_a_claims_unknown_option():
    with pytest.raises(InputError, match="no option seed"):
        Problem("dice", rules="").claim("tie", roll, exact=claim(0.5, seed=1))


@pytest.mark.slow
def test_a_report_draws_each_and_reads_it_back(tmp_path):
    results = [verify(batch(rolls), one) for pair in STATEMENTS.values() for one in pair[:2]]
    results.append(verify(roll, same_as(lower, of=lambda pair: hash(pair), tol=0.1)))
    page = write_report(tmp_path / "first", results).read_text(encoding="utf-8")
    assert page.count("<svg") >= len(results)
    for pair in STATEMENTS.values():
        assert pair.words in page
    assert (
        main(["report", str(tmp_path / "first/report.json"), "--report", str(tmp_path / "b")]) == 1
    )
    assert (tmp_path / "b/index.html").read_text(encoding="utf-8") == page
