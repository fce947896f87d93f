"""A program written against release d8166f5. It must keep passing, so never edit this file.

It uses the public names, arguments, commands and flags that this release added to 8cde6d6, and
nothing private.
"""

import gzip
import json
import random
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction as F
from functools import partial
from importlib import metadata
from statistics import NormalDist

import numpy as np
import openpyxl
import pandas as pd
import pytest
import sympy
from scipy import stats

import exactprob
from exactprob import (
    Estimate,
    Problem,
    assert_agrees,
    assert_exact,
    assert_invariant,
    batch,
    closed_form,
    errors,
    estimate,
    exact_chain,
    exact_law,
    exact_mean,
    prove,
    simulate,
    verify,
    verify_samples,
)
from exactprob.claims import (
    all_of,
    at_least,
    at_most,
    between,
    cdf,
    claim,
    covariance,
    quantile,
    ratio,
    same_as,
    variance,
)
from exactprob.symbolic import Parameter, Proof

DIE = dict.fromkeys(range(1, 7), "1/6")


def die(rng):
    return rng.randint(1, 6)


def one_in(rng, n):
    return rng.randrange(n) == 0


def craps(rng):
    point, rolls = die(rng) + die(rng), 1
    if point in (2, 3, 7, 11, 12):
        return {"won": point in (7, 11), "rolls": 1}
    while (last := die(rng) + die(rng)) not in (7, point):
        rolls += 1
    return {"won": last == point, "rolls": rolls + 1}


def first_player_wins(rng, d):
    first = True
    while (d := rng.randint(1, d)) != 1:
        first = not first
    return first


def ruin(rng, start, goal, p):
    while 0 < start < goal:
        start += 1 if rng.random() < p else -1
    return start == goal


def annotated(state: np.random.RandomState):
    return state.randint(1, 7)


def with_a_fallback(rng=None):
    return np.random.default_rng(rng).integers(1, 7)


@dataclass
class Throw:
    first: int
    second: int


def test_the_names():
    assert {"Estimate", "assert_invariant", "estimate", "prove"} <= set(exactprob.__all__)
    names = "all_of at_least at_most between cdf claim covariance quantile ratio same_as variance"
    assert set(names.split()) <= set(exactprob.claims.__all__)


@pytest.mark.parametrize(
    ("simulator", "options"),
    [
        (annotated, {}),
        (with_a_fallback, {}),
        (lambda rng: annotated(rng), {}),
        (lambda n=6, gen=None: gen.randint(1, n), {}),
        (lambda rng: rng.randint(1, 7), {"rng": "legacy"}),
        (lambda random_state: random_state.randint(1, 6), {"rng": "python"}),
        (lambda seed: random.Random(seed).randint(1, 6), {"rng": "seed"}),
    ],
)
def test_each_kind_of_generator(simulator, options):
    assert verify(simulator, DIE, tol=0.05, **options)
    assert exact_mean(simulator, **options) == F(7, 2)


def test_batches():
    assert verify(batch(lambda rng, size: rng.integers(1, 7, size), size=512), DIE, tol=0.05)
    assert verify(batch(stats.gamma(3).rvs), stats.gamma(3), tol=0.05)
    columns = batch(lambda rng, size: {"won": rng.random(size) < 0.5, "roll": rng.random(size)})
    assert verify(columns, "1/2", of="won", tol=0.05)


@pytest.mark.parametrize(
    ("simulator", "exact", "options", "kind"),
    [
        (partial(one_in, n=6), at_most("1/n"), {"tol": 0.05}, "bound"),
        (die, at_least(3, bounds=(1, 6)), {}, "bound"),
        (die, between(3, 4), {"variance": 3}, "bound"),
        (die, same_as(annotated), {"tol": 0.05}, "same_law"),
        (die, same_as(lambda r: r.randint(1, 7), rng="legacy"), {"tol": 0.05}, "same_law"),
        (die, same_as(annotated, bounds=(1, 6)), {"tol": 0.2}, "same_mean"),
        (lambda rng: rng.random(), cdf(lambda x: x.clip(0, 1)), {"tol": 0.05}, "cdf"),
        (lambda rng: rng.gauss(0, 1), NormalDist(), {"tol": 0.05}, "cdf"),
        (lambda rng: rng.expovariate(1), quantile(0.5, "log(2)"), {"tol": 0.05}, "quantile"),
        (die, variance("35/12", bounds=(1, 6)), {"tol": 0.3}, "variance"),
        (die, variance("35/12", kurtosis=2), {"tol": 0.3}, "variance"),
        (
            lambda rng: (rng.getrandbits(1), rng.getrandbits(1)),
            covariance([["1/4", 0], [0, "1/4"]], bounds=(0, 1)),
            {"tol": 0.05},
            "covariance",
        ),
        (lambda rng: (die(rng), 2), ratio("7/4", bounds=(1, 6)), {"tol": 0.1}, "ratio"),
        (lambda rng: (die(rng), 2), ratio("7/4", variance="estimate"), {"rel_tol": 0.1}, "ratio"),
        (die, claim(3.5, variance="estimate", name="mean"), {"tol": 0.2}, "mean"),
        (die, 3.5, {"bounds": (1, 6), "max_trials": 10**7, "jit": True}, "mean"),
        (die, DIE, {"rel_tol": 0.3, "tol": 0.05}, "law"),
        (lambda rng: Throw(die(rng), die(rng)), DIE, {"of": "second", "tol": 0.05}, "law"),
        (
            craps,
            {"rolls": "557/165", "won": "244/495"},
            {"variance": {"rolls": 10, "won": 0.25}, "rel_tol": 0.1},
            "all_of",
        ),
        (
            batch(stats.multivariate_normal([0, 0]).rvs),
            stats.multivariate_normal([0, 0]),
            {"tol": 0.05},
            "all_of",
        ),
    ],
)
def test_each_claim(simulator, exact, options, kind):
    result = assert_agrees(simulator, exact, **options)
    assert (result.verdict, result.kind) == ("agrees", kind)


def test_parts_and_conditions():
    later = assert_agrees(craps, "67/165", of="won", given=lambda x: x["rolls"] > 1, tol=0.05)
    assert 0 < later.kept < later.trials
    both = all_of(won="244/495", rolls=claim("557/165", variance=10, tol=0.3))
    assert [part.name for part in verify(craps, both, tol=0.05).parts] == [
        "craps: won",
        "craps: rolls",
    ]
    wrong = verify(craps, at_most(0.4), of="won")
    assert (wrong.verdict, wrong.limits) == ("disagrees", (None, 0.4))
    assert set(simulate(die, 500, of=lambda x: x % 2, given=lambda x: x > 3)) == {0, 1}


def test_estimate():
    options = {"seed": 3, "max_trials": 10**6, "max_seconds": 100, "rng": "python", "jit": False}
    with ThreadPoolExecutor(2) as pool:
        found = estimate(
            simulator=craps,
            of="won",
            given=None,
            tol=0.05,
            confidence="99.9999999%",
            workers=2,
            executor=pool,
            **options,
        )
    assert isinstance(found, Estimate)
    assert found.interval[0] < 244 / 495 < found.interval[1]
    assert (found.is_precise, found.seed, float(found)) == (True, 3, found.value)
    assert (found.name, found.confidence) == ("craps, won", 0.999999999)
    assert found.trials > 0
    assert found.assumptions == found.notes == ()
    assert estimate(die, bounds=(1, 6), rel_tol=0.1).assumptions
    assert estimate(die, variance="estimate", tol=0.2).is_precise
    assert estimate({True: 300, False: 700}).value == 0.3


def test_assert_invariant():
    def turn(rng, place, size=3):
        return (place + rng.choice([-1, 1])) % size

    law = dict.fromkeys(range(3), "1/3")
    result = assert_invariant(step=turn, target=law, steps=3, moves=0.1, tol=0.05, name="turn")
    assert (result.verdict, result.parts[-1].kind) == ("agrees", "bound")
    ring = lambda size: dict.fromkeys(range(size), F(1, size))  # noqa: E731
    assert len(assert_invariant(turn, ring, over={"size": [3, 4]}, tol=0.1)) == 2
    mix = batch(lambda rng, x: 0.6 * x + 0.8 * rng.normal(size=len(x)))
    assert assert_invariant(mix, stats.norm(), tol=0.05)
    with pytest.raises(AssertionError):
        assert_invariant(lambda rng, place: place, law, tol=0.05)


def test_the_engine():
    def flush(rng):
        deck = [(rank, suit) for rank in range(13) for suit in "SHDC"]
        return len({suit for _, suit in rng.sample(deck, 5)}) == 1

    def best_three(rng):
        return sum(sorted(rng.randint(1, 10) for _ in range(20))[-3:])

    def shared_birthday(rng: np.random.Generator):
        return len(np.unique(rng.integers(365, size=23))) < 23

    assert exact_mean(flush) == F(33, 16660)
    assert exact_law(best_three)[3] == F(1, 10**20)
    assert round(float(exact_mean(shared_birthday)), 6) == 0.507297
    assert exact_mean(lambda rng: rng.geometric(0.5) > 10, rng="numpy") == F(1, 1024)
    assert exact_mean(craps, of="won", given=lambda x: x["rolls"] > 1) == F(67, 165)
    law = exact_law(die, of=lambda x: x % 2, given=lambda x: x > 3)
    assert (law[0], "real runs" in law.checked) == (F(2, 3), True)
    assert exact_law(die).given(lambda x: x > 3).map(lambda x: x % 2) == law
    assert exact_chain(lambda rng, x: rng.randrange(2), 0).checked
    assert_exact(die, all_of(quantile(0.5, 3), variance("35/12"), at_most(4), same_as(annotated)))
    assert_exact(lambda rng: (die(rng), 1), {"a": 3.5, "b": 1}, bounds=(1, 6))
    assert_exact(lambda rng: sum(rng.random() < 0.3 for _ in range(9)), stats.binom(9, 0.3))
    under = lambda rng, n, k: rng.randrange(n) < k  # noqa: E731
    guess = closed_form(under, over={"n": range(1, 6), "k": lambda n: range(n + 1)})
    assert str(guess.formula) == "k/n"


def test_prove():
    d = sympy.Symbol("d")
    win = prove(first_player_wins, Parameter("d", low=2, whole=True), max_seconds=100)
    assert win.proved
    assert sympy.simplify(win.formula - sympy.S.Half - 1 / (d * (d + 1))) == 0
    assert {step.status for step in win.steps} >= {"rule", "checked"}
    ranges = Parameter("start", 0, "goal", whole=True), Parameter("goal", low=1, whole=True)
    fair = prove(partial(ruin, p=F(1, 2)), *ranges)
    assert fair.at(start=2, goal=5).formula == F(2, 5)
    assert prove(die, of=lambda x: x == 6, given=lambda x: x > 3).formula == F(1, 3)
    with pytest.raises(errors.DerivationError, match="false"):
        prove(one_in, Parameter("n", low=1, whole=True), formula="1/(n + 1)")


def test_writing_a_derivation():
    i, N, p = sympy.symbols("i N p")
    W = sympy.Function("W")
    proof = Proof(
        Parameter("i", low=0, whole=True),
        Parameter("N", low=1, whole=True),
        Parameter("p", above=0, below=1),
    )
    proof.require(i <= N, "it starts at or under the goal.")
    proof.first_step("Bet 1.", W(i), p * W(i + 1) + (1 - p) * W(i - 1), first=0, last=1)
    done = proof.conclude("ruin", proof.define("The other ending.", "P(ruin)", 1 - W(i)))
    assert (done.at(i=2, N=5, p="1/3").formula, done.proved) == (F(28, 31), True)


def test_compiled_idioms():
    def full_house():
        counts = Counter(random.randint(1, 6) for _ in range(5))
        return len(counts) == 2 and 3 in counts.values()

    def numpy_die(rng: np.random.Generator):
        return rng.integers(1, 7)

    def chance(rng, p):
        return rng.random() < p

    assert verify(full_house, "300/7776", jit=True)
    assert verify(numpy_die, DIE, jit=True)
    assert verify(partial(chance, p=F(1, 3)), "p", jit=True)


def test_each_form_of_recorded_outcomes(tmp_path):
    rng = np.random.default_rng()
    frame = pd.DataFrame({"won": rng.random(20_000) < 0.5, "roll": rng.integers(1, 7, 20_000)})
    frame.to_csv(tmp_path / "runs.csv", index=False)
    frame.to_parquet(tmp_path / "runs.parquet")
    frame.to_feather(tmp_path / "runs.feather")
    frame.to_json(tmp_path / "runs.json", orient="records")
    frame.to_json(tmp_path / "runs.jsonl", orient="records", lines=True)
    (tmp_path / "runs.gz").write_bytes(gzip.compress((tmp_path / "runs.csv").read_bytes()))
    np.save(tmp_path / "runs.npy", frame.to_records(index=False))
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    book.save(tmp_path / "runs.xlsx")
    for data in (frame, *tmp_path.iterdir()):
        assert verify_samples(data, DIE, column="roll", tol=0.1), data
    assert verify_samples(frame, "1/2", of="won", given=lambda row: row["roll"] > 2, tol=0.1)
    assert verify_samples(frame["roll"].value_counts(), same_as(die), tol=0.1, seed=None)
    (tmp_path / "pooled.csv").write_text("5000,10000\n5010,10000\n")
    assert verify_samples(tmp_path / "pooled.csv", 0.5, column=1, out_of=2, header="no", tol=0.1)


def test_problems():
    problem = Problem("dice", rules="Roll.")
    problem.claim("six", die, exact=at_most(0.2), of=lambda x: x == 6, given=lambda x: x > 0)
    assert problem.name == "dice"


GAME = """
def one_in(rng, n=6):
    return rng.randrange(n) == 0

def die(rng):
    return rng.randint(1, 6)

def legacy_die(rng):
    return rng.randint(1, 7)

def pair(rng):
    return {"won": rng.random() < 0.5, "roll": rng.randint(1, 6)}

def normal(rng):
    return rng.gauss(0, 1)

def doubling(rng, stake):
    while rng.random() < 0.5:
        stake *= 2
    return stake
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    (script,) = metadata.entry_points(group="console_scripts", name="exactprob")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "game.py").write_text(GAME)
    (tmp_path / "tally.csv").write_text("won,count\nyes,26190\nno,23810\n")
    (tmp_path / "pooled.csv").write_text("wins,games\n5000,10000\n5010,10000\n")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["exactprob", *shlex.split(line)])
        return script.load()(), capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("line", "code", "shown"),
    [
        ("check game.py:one_in --at-most 0.2 --at-least 0.1 --tol 0.05", 0, "agrees"),
        ("check game.py:one_in --at-least 0.3", 1, "disagrees"),
        ("check game.py:die --same-as game.py:die --tol 0.05", 0, "agrees"),
        ("check game.py:legacy_die --exact 'uniform 1..6' --rng legacy --tol 0.05", 0, "agrees"),
        ("check game.py:pair --of won --exact 1/2 --tol 0.05", 0, "agrees"),
        ("check game.py:normal --exact 'norm(0, 1)' --tol 0.05", 0, "agrees"),
        ("check tally.csv --counts count --header yes --exact 11/21 --tol 0.03", 0, "agrees"),
        ("check pooled.csv --column wins --out-of games --exact 1/2 --tol 0.05", 0, "agrees"),
        ("estimate game.py:one_in n=4 --tol 0.05 --confidence 99% --seed 1", 0, "99%"),
        ("estimate game.py:die --bounds 1 6 --rel-tol 0.1 --json", 0, "interval"),
        ("estimate game.py:one_in --max-trials 100", 3, "within"),
        ("estimate tally.csv --counts count", 0, "0.52"),
        ("prove game.py:one_in 'n >= 1'", 0, "one_in = 1/n"),
        ("prove game.py:one_in 'whole 1 <= n' --formula 1/n --latex", 0, r"\frac"),
        ("prove game.py:one_in 'n >= 1' --formula 1/2 --max-seconds 100", 1, ""),
        ("prove game.py:one_in 'm >= 1'", 2, ""),
        ("prove game.py:doubling 'stake >= 1'", 3, ""),
    ],
)
def test_each_command(command, line, code, shown):
    found, out = command(line)
    assert (found, shown in out) == (code, True), out


def test_failures_that_a_test_expects(tmp_path):
    (tmp_path / "test_coin.py").write_text(
        "import pytest\n"
        "from exactprob import assert_agrees, assert_exact, verify\n"
        "coin = lambda rng: rng.random() < 0.5\n"
        "def test_coin():\n"
        "    assert_exact(coin, 0.5)\n"
        "    assert not verify(coin, 0.9)\n"
        "    assert verify(coin, 0.9).verdict == 'disagrees'\n"
        "    with pytest.raises(AssertionError):\n"
        "        assert_agrees(coin, 0.9)\n"
    )
    line = [sys.executable, "-m", "pytest", "--exactprob-report=out"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "1 agree, 0 disagree, 0 inconclusive, 3 failed as expected" in done.stdout
    report = json.loads((tmp_path / "out" / "report.json").read_bytes())
    assert (report["verdict"], report["stopped_early"]) == ("agrees", False)
    assert [one["expected"] for one in report["agreements"]].count(True) == 3
