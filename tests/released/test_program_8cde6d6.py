"""A program written against release 8cde6d6. It must keep passing, so never edit this file.

It uses every public name, argument, command, flag and exit code of that release, and nothing
private. A later release gets a file of its own.
"""

import dataclasses
import json
import random
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction as F
from functools import partial
from importlib import metadata

import numpy as np
import pytest
import sympy
from hypothesis import strategies as st
from scipy import stats
from sympy import stats as symbolic

import exactprob
from exactprob import (
    Agreement,
    Chain,
    Derivation,
    ExactProbError,
    Law,
    Problem,
    Verdict,
    assert_agrees,
    assert_exact,
    batch,
    binomial_interval,
    closed_form,
    derive,
    errors,
    exact_chain,
    exact_law,
    exact_mean,
    simulate,
    verify,
    verify_samples,
)
from exactprob.report import write_report
from exactprob.symbolic import Parameter, Proof, Step, derives, indicator

DIE = dict.fromkeys(range(1, 7), "1/6")
LIMITS = {"max_states": 1000, "max_paths": 100_000, "max_seconds": 40}
RATES = {"slack": 0, "alpha": 1e-10, "beta": 1e-8}
EFFORT = {"seed": 5, "max_trials": 10**6, "max_seconds": 100, "rng": "python", "jit": False}


def one_in(rng, n):
    return rng.randrange(n) == 0


def die(rng):
    return rng.randint(1, 6)


def numpy_die(rng: np.random.Generator):
    return rng.integers(1, 7)


def flips(rng):
    count = 1
    while rng.randrange(2):
        count += 1
    return count


def endless(rng):
    while True:
        rng.randrange(2)


SIX = partial(one_in, n=6)


def test_the_names():
    names = """
        Agreement Chain Derivation ExactProbError Law Problem Verdict assert_agrees assert_exact
        batch binomial_interval closed_form derive exact_chain exact_law exact_mean simulate verify
        verify_samples
    """
    assert set(names.split()) <= set(exactprob.__all__) <= set(dir(exactprob))
    symbolic_names = {"Derivation", "Parameter", "Proof", "Step", "derives", "indicator"}
    assert symbolic_names <= set(exactprob.symbolic.__all__)
    assert exactprob.symbolic.Derivation is Derivation
    assert isinstance(exactprob.__version__, str)
    assert [Verdict.AGREES, Verdict.DISAGREES, Verdict.INCONCLUSIVE] == [
        "agrees",
        "disagrees",
        "inconclusive",
    ]


def test_the_errors():
    def with_a_file(rng):
        with open(__file__):
            return rng.random() < 0.5

    x = Parameter("x")
    for kind, fault in [
        (errors.InputError, lambda: verify(SIX, "one sixth")),
        (errors.SimulatorError, lambda: verify(die, "1/6")),
        (errors.SimulatorError, lambda: exact_mean(lambda rng: 1 / rng.randrange(2))),
        (errors.CompileError, lambda: verify(with_a_file, 0.5, jit=True)),
        (errors.DerivationError, lambda: Proof(x).equal("Square it.", x.symbol, x.symbol**2)),
        (errors.OutOfReachError, lambda: exact_mean(endless)),
    ]:
        assert issubclass(kind, ExactProbError)
        with pytest.raises(kind):
            fault()
    assert errors.ExactProbError is ExactProbError
    assert issubclass(errors.InputError, ValueError)
    assert issubclass(errors.ExactProbWarning, UserWarning)
    with pytest.warns(errors.ExactProbWarning):
        verify(lambda rng: False, 0.001, tol=0.01)


def test_verify_and_its_result():
    with ThreadPoolExecutor(2) as pool:
        options = {"tol": 0.03, "workers": 2, "executor": pool, "name": "six", **RATES, **EFFORT}
        result = verify(simulator=SIX, exact="1/n", **options)
    assert isinstance(result, Agreement)
    assert result
    assert (result.name, result.verdict, result.kind) == ("six", Verdict.AGREES, "probability")
    assert (result.exact, result.exact_text, result.exact_value) == (F(1, 6), "1/6", 1 / 6)
    assert (result.tol, result.slack, result.alpha, result.beta) == (0.03, 0, 1e-10, 1e-8)
    assert (result.seed, result.replay, result.parameters) == (5, "seed=5", {"n": 6})
    low, high = result.interval
    assert low <= 1 / 6 <= high
    assert abs(result.estimate - 1 / 6) < 0.03
    assert 0 < result.ruled_out <= 0.03
    last = result.trace[-1]
    assert (last.trials, last.estimate) == (result.trials, result.estimate)
    assert (last.low, last.high) == result.interval
    assert result.formula == r"\frac{1}{6}"
    assert (result.assumptions, result.notes, result.rows, result.weak) == ((), (), (), False)
    assert result.trials_needed is result.problem is None
    assert result.enumerated is result.enumerated_matches is None
    assert isinstance(result.method, str)
    assert result.meaning in str(result)
    assert repr(result).startswith("six agrees with 1/6")
    assert "agrees" in result._repr_html_()
    assert result == verify(SIX, "1/6", tol=0.03, name="six", **RATES, **EFFORT)
    assert not dataclasses.replace(result, verdict=Verdict.DISAGREES)
    assert dataclasses.asdict(result)["exact"] == F(1, 6)
    assert result in {result}
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.name = "other"


def test_each_verdict():
    assert verify(SIX, "1/3").verdict is Verdict.DISAGREES
    short = verify(SIX, "1/6", max_trials=100)
    assert (short.verdict, bool(short)) == (Verdict.INCONCLUSIVE, False)
    assert short.trials_needed > short.trials


@pytest.mark.parametrize(
    ("simulator", "options"),
    [
        (lambda r: r.randint(1, 6), {}),
        (lambda source: die(source), {}),
        (lambda: random.randint(1, 6), {}),
        (lambda: np.random.randint(1, 7), {}),
        (lambda sides=6, rng=None: rng.randint(1, sides), {}),
        (partial(lambda sides, rng: rng.randint(1, sides), sides=6), {}),
        (partial(lambda sides, rng: rng.randint(1, sides), 6), {}),
        (numpy_die, {}),
        (lambda rng: rng.integers(1, 7), {"rng": "numpy"}),
    ],
)
def test_each_form_of_simulator(simulator, options):
    assert verify(simulator, DIE, tol=0.05, **options)
    assert exact_mean(simulator, **options) == F(7, 2)


def test_batches_compiling_and_workers():
    assert verify(batch(function=lambda rng, size: rng.integers(1, 7, size)), DIE)
    assert verify(SIX, "1/6", jit=True)
    assert verify(SIX, "1/6", tol=0.02, workers=2)


@pytest.mark.parametrize(
    ("simulator", "exact", "options", "kind"),
    [
        (SIX, F(1, 6), {"rel_tol": 0.2}, "probability"),
        (SIX, 1 / 6, {"tol": 0.05}, "probability"),
        (SIX, "17%", {"tol": 0.05, "slack": 0.01}, "probability"),
        (SIX, sympy.Rational(1, 6), {"tol": 0.05}, "probability"),
        (lambda rng: rng.random() < 2 / 3, derive("roll1.win", d=2), {"tol": 0.05}, "probability"),
        (die, Decimal("3.5"), {"bounds": (1, 6), "tol": 0.2}, "mean"),
        (die, 3.5, {"variance": "35/12", "tol": 0.2}, "mean"),
        (lambda rng: [die(rng), 1], [3.5, 1], {"bounds": (1, 6), "tol": 0.2}, "vector"),
        (lambda rng: (die(rng), 1), {"a": 3.5, "b": 1}, {"bounds": (1, 6), "tol": 0.2}, "vector"),
        (die, DIE, {"tol": 0.05}, "law"),
        (die, Law(DIE), {"tol": 0.05}, "law"),
        (flips, stats.geom(0.5), {"tol": 0.05}, "law"),
        (die, symbolic.Die("D"), {"tol": 0.05}, "law"),
        (lambda rng: rng.gauss(0, 1), stats.norm(), {"tol": 0.05}, "cdf"),
        (lambda rng: rng.expovariate(2), symbolic.Exponential("E", 2), {"tol": 0.05}, "cdf"),
    ],
)
def test_each_form_of_exact(simulator, exact, options, kind):
    result = assert_agrees(simulator, exact, **options)
    assert (result.verdict, result.kind) == ("agrees", kind)
    if kind == "vector":
        assert result.exact == (F(7, 2), 1)
        assert len(result.estimate) == len(result.interval) == 2
    if exact is DIE:
        assert result.exact == Law(DIE)
        assert [(row.label, row.exact) for row in result.rows] == [(str(x), 1 / 6) for x in DIE]
        assert sum(row.observed for row in result.rows) == pytest.approx(1)


def test_assert_agrees():
    unset = dict.fromkeys(("over", "rel_tol", "bounds", "variance", "workers", "executor", "name"))
    assert assert_agrees(simulator=SIX, exact="1/6", tol=0.05, **unset, **RATES, **EFFORT)
    with pytest.raises(AssertionError, match="disagrees"):
        assert_agrees(SIX, "1/3")
    with pytest.raises(AssertionError, match="inconclusive"):
        assert_agrees(SIX, "1/6", max_trials=100)
    listed = assert_agrees(one_in, lambda n: F(1, n), over={"n": range(2, 5)}, tol=0.05)
    assert [result.parameters for result in listed] == [{"n": 2}, {"n": 3}, {"n": 4}]
    drawn = assert_agrees(one_in, "1/n", over={"n": st.integers(2, 9)}, examples=3, tol=0.05)
    assert isinstance(drawn, tuple)
    assert 1 <= len(drawn) <= 3
    with pytest.raises(AssertionError, match="Smallest failing case: n=3"):
        assert_agrees(one_in, "1/2", over={"n": [2, 3, 4]}, tol=0.05)


def test_simulate():
    options = {"seed": 1, "rng": "python", "jit": False, "workers": 1, "executor": None}
    seen = simulate(simulator=die, trials=1000, **options)
    assert (seen.trials, sum(seen.values()), list(seen)) == (1000, 1, [1, 2, 3, 4, 5, 6])
    assert seen == simulate(die, 1000, seed=1)


def test_verify_samples(tmp_path):
    table = tmp_path / "runs.csv"
    table.write_text("gain;times\n0,5;5000\n1,5;5000\n")
    reading = {"column": "gain", "counts": "times", "decimal": ","}
    claim = {"tol": 0.1, "rel_tol": None, "bounds": (0.5, 1.5), "variance": None, **RATES}
    result = verify_samples(data=table, exact=1, name="gains", **reading, **claim)
    assert (result.verdict, result.name, result.trials, result.seed) == (
        "agrees",
        "gains",
        10_000,
        None,
    )
    for data in ({True: 5000, False: 5000}, [0, 1] * 5000, np.arange(10_000) % 2):
        assert verify_samples(data, 0.5, tol=0.05)
        assert verify_samples(data, 0.6, tol=0.05).verdict == "disagrees"


def test_the_engine():
    assert exact_mean(simulator=flips, rng="python", **LIMITS) == 2
    law = exact_law(simulator=flips, rng="python", max_unexplored=0.01, **LIMITS)
    assert (law[3], law.trials) == (F(1, 8), None)
    assert 0 < law.unexplored <= 0.01
    p = sympy.Symbol("p")
    assert exact_mean(lambda rng: rng.random() < p) == p
    assert assert_exact(simulator=SIX, expected="1/6", rng="python", **LIMITS) is None
    assert_exact(die, 3.5)
    assert_exact(die, DIE)
    assert_exact(die, Law(DIE))
    assert_exact(lambda rng: rng.random() < p, p)
    assert_exact(lambda rng: rng.random() < 2 / 3, derive("roll1.win", d=2))
    for wrong in (3, dict.fromkeys(range(6), "1/6")):
        with pytest.raises(AssertionError):
            assert_exact(die, wrong)
    with pytest.raises(errors.OutOfReachError):
        assert_exact(endless, 1)


def test_chains():
    def step(rng, x):
        return (x + rng.choice([-1, 1])) % 4

    ring = exact_chain(step=step, start=0, rng="python", **LIMITS)
    assert isinstance(ring, Chain)
    assert (ring.start, sorted(ring.states)) == (0, [0, 1, 2, 3])
    assert (ring.stationary()[0], ring.after(steps=3)[1]) == (F(1, 4), F(1, 2))
    assert ring.hitting_time(target=2) == ring.hitting_time(lambda x: x == 2) == 4
    assert ring.transitions(state=0) == {1: F(1, 2), 3: F(1, 2)}
    moves = {0: {1: "1/3", 2: "2/3"}, 1: {1: 1}, 2: {2: 1}}
    fork = Chain(transitions=moves, start=0, assumptions=["Given."])
    assert (fork.absorption()[2], fork.assumptions) == (F(2, 3), ("Given.",))


def test_laws():
    law = Law(probabilities=DIE, unexplored=0, trials=None, assumptions=["Fair."], values={})
    assert (law.mean(), law.variance(), law.quantile(q=0.5)) == (F(7, 2), F(35, 12), 3)
    assert law.probability(event=lambda x: x > 4) == law.probability({1, 2}) == F(1, 3)
    assert (law[1], len(law), law.unexplored, law.assumptions) == (F(1, 6), 6, 0, ("Fair.",))
    assert law.plot().axes
    assert "1/6" in repr(law)
    assert "1/6" in law._repr_html_()


def test_binomial_interval():
    for method, low in [("wald", 0.53334), ("wilson", 0.53252), ("clopper_pearson", 0.53169)]:
        found = binomial_interval(successes=295, trials=500, confidence=0.99, method=method)
        assert found[0] == pytest.approx(low, abs=1e-5)
    assert binomial_interval(295, 500) == binomial_interval(295, 500, 0.95, "wilson")


def test_derive_and_closed_form():
    d = sympy.Symbol("d")
    win = derive("roll1.win")
    assert isinstance(win, Derivation)
    assert (win.name, win.proved, win.domain[0].name) == ("roll1.win", True, "d")
    assert sympy.simplify(win.formula - sympy.S.Half - 1 / (d * (d + 1))) == 0
    assert (win.at(d=6).formula, dict(win.at(d=6).parameters)) == (F(11, 21), {"d": 6})
    first = win.steps[0]
    assert isinstance(first, Step)
    assert first.premise
    assert all(isinstance(x, str) for x in (first.text, first.equation, first.latex, win.summary))
    assert all((str(win), win._repr_html_(), win._repr_latex_()))
    guess = closed_form(simulator=one_in, over={"n": range(1, 12)}, max_seconds=40)
    assert (guess.formula, guess.proved) == (1 / sympy.Symbol("n"), False)


def test_writing_a_derivation():
    n, k, x, y = sympy.symbols("n k x y")
    W = sympy.Function("W")
    proof = Proof(Parameter(name="n", low=1, high=None, whole=True, by_value=False, limit=99))
    proof.require(condition=n >= 2, reason="a die has two sides or more.")
    rule = proof.premise(text="The die is fair.", left="mean", right=sympy.Sum(k / n, (k, 1, n)))
    mean = proof.compute(text="Add them.", name="mean", expression=rule, around=None)
    mean = proof.equal(text="Tidy it.", left=mean, right=(n + 1) / 2, given=True)
    proof.at_least(text="It is above 1.", left=mean, right=1, given=n >= 2, strict=True)
    done = proof.conclude(name="die", formula=mean, summary="The mean of a die.")
    assert (done.at(n=6).formula, done.summary) == (F(7, 2), "The mean of a die.")

    @derives(Parameter("n", 0, whole=True))
    def halved(proof, n):
        return proof.first_step(
            text="Halve.", left=W(n), right=W(n - 1) / 2, solve_for=W(n), first=1
        )

    @derives(Parameter("p", above=0, below=1), Parameter("low", choices=(True, False)))
    def under(proof, p, low):
        event = indicator(x < p if low else x > p)
        rule = proof.premise("It is uniform.", "P", sympy.Integral(event, (x, 0, 1)))
        return proof.compute("Integrate.", "P", rule)

    @derives(Parameter("top", default=1))
    def best(proof, top):
        mine = proof.variable(name="x", low=0, high=top, whole=False)
        return proof.best_response(payoff=proof.premise("The gain.", W(x), x - x**2), mine=mine)

    @derives()
    def balance(proof):
        mine, theirs = proof.variable("x", 0, 1), proof.variable("y", 0, 1)
        payoff = proof.premise("The gain.", "gain", (x - x**2) - (y - y**2))
        return proof.equilibrium(payoff=payoff, mine=mine, theirs=theirs)

    assert halved(n=3).formula == F(1, 8)
    assert under(p="1/4", low=False).formula == F(3, 4)
    assert best().formula == balance().formula == F(1, 2)
    assert (Parameter("n", 2).symbol, Parameter("n", 2).read("3")) == (n, 3)
    assert "at least 2" in Parameter("n", 2).domain
    step = Step(text="Guess.", sides=("P", 1 / n), premise=True, relation="=", given=sympy.true)
    typed = Derivation(
        name="guess",
        formula=1 / n,
        steps=(step,),
        proved=False,
        parameters={},
        summary="",
        domain=(),
    )
    assert typed.at(n=4).formula == F(1, 4)


def test_problems_and_reports(tmp_path):
    problem = Problem(name="roll", rules="Roll.", derivations={"win": partial(derive, "roll1.win")})
    problem.claim(name="six", simulator=one_in, parameters={"n": 6}, exact="1/n", engine=False)
    assert (problem.name, problem.rules, list(problem.derivations)) == ("roll", "Roll.", ["win"])
    assert [shown.name for shown in problem.shown()] == ["roll.win"]
    page = write_report(directory=tmp_path, report=[verify(SIX, "1/6", tol=0.05)])
    assert page == tmp_path / "index.html"
    stored = json.loads((tmp_path / "report.json").read_bytes())
    assert (stored["verdict"], stored["agreements"][0]["exact"]) == ("agrees", "1/6")
    assert write_report(tmp_path / "again", stored).read_bytes() == page.read_bytes()


GAME = '''
from exactprob import Problem
from exactprob.symbolic import Parameter, derives

def one_in(rng, n=6):
    return rng.randrange(n) == 0

def die(rng):
    return rng.randint(1, 6)

def numpy_die(rng):
    return rng.integers(1, 7)

def broken(rng):
    return 1 / 0

def endless(rng):
    while True:
        rng.randrange(2)

@derives(Parameter("n", 1, whole=True))
def chance(proof, n):
    """One face of n."""
    return proof.premise("The die is fair.", "P", 1 / n)

dice = Problem("dice", rules="Roll a die.", derivations={"six": chance})
dice.claim("six", one_in, {"n": 6}, tol=0.03, alpha=1e-9, beta=1e-9, slack=0, rng="python")
dice.claim("asked", die, exact=3.5, bounds=(1, 6), rel_tol=0.1, engine=lambda: 3.5, max_seconds=99)
dice.claim("spread", die, exact=3.5, variance=3, tol=0.2, jit=False)
dice.claim("nearly", one_in, {"n": 6}, exact="1/n + 1e-9", tol=0.03)
dice.claim("short", one_in, {"n": 6}, exact="1/n", max_trials=100)
'''


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    (script,) = metadata.entry_points(group="console_scripts", name="exactprob")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "game.py").write_text(GAME)
    (tmp_path / "runs.csv").write_text("gain;times\n0,5;5000\n1,5;5000\n")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["exactprob", *shlex.split(line)])
        return script.load()(), capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("line", "code", "shown"),
    [
        ("--version", 0, "exactprob"),
        ("--help", 0, "verify"),
        ("", 2, ""),
        ("list", 0, "monopoly.stationary"),
        ("list game.py", 0, "dice.six(n)"),
        ("derive roll1.win d=6", 0, "11/21"),
        ("derive roll1.win --latex", 0, r"\frac"),
        ("derive game.py dice.six n=4", 0, "1/4"),
        ("derive roll1.win d=1", 2, ""),
        ("verify 'roll1.win(d=6)' --seed 1 --tol 0.02 --workers 2", 0, "11/21"),
        ("verify game.py dice.six dice.asked dice.spread", 0, "3 agree"),
        ("verify game.py dice.six --jit", 0, "1 agree"),
        ("verify game.py dice.nearly", 1, "1 disagree"),
        ("verify game.py dice.short", 3, "1 inconclusive"),
        ("verify nothing", 2, ""),
        ("check game.py:one_in n=5 --exact 1/n --tol 0.03 --seed 1 --workers 1", 0, "agrees"),
        ("check game.py:one_in --exact 1/6 --rel-tol 0.2 --jit --max-seconds 99", 0, "agrees"),
        ("check game.py:one_in --exact 17% --slack 0.01 --tol 0.05 --alpha 1e-9", 0, "agrees"),
        ("check game.py:one_in --exact 'True=1/6; False=5/6' --tol 0.05 --beta 1e-6", 0, "agrees"),
        ("check game.py:die --exact 3.5 --bounds 1 6 --tol 0.2", 0, "agrees"),
        ("check game.py:numpy_die --exact 3.5 --variance 3 --tol 0.2 --rng numpy", 0, "agrees"),
        ("check game.py:one_in --exact 1/2", 1, "disagrees"),
        ("check game.py:broken --exact 1/2", 2, ""),
        ("check game.py:one_in --exact 1/6 --max-trials 100", 3, "inconclusive"),
        (
            "check runs.csv --column gain --counts times --decimal , --exact 1 --bounds 0 2 "
            "--tol 0.1",
            0,
            "agrees",
        ),
        ("interval 295 500 --confidence 99%", 0, "0.5325246942"),
        ("interval 501 500", 2, ""),
        ("exact game.py:one_in n=4 --rng python --max-unexplored 1e-6", 0, "1/4"),
        ("exact game.py:numpy_die --mean --rng numpy", 0, "7/2"),
        ("exact game.py:die --max-states 99 --max-paths 999 --max-seconds 40", 0, "1/6"),
        ("exact game.py:one_in --formula n=1..12", 0, "1/n"),
        ("exact game.py:broken", 2, ""),
        ("exact game.py:endless", 3, ""),
        ("report missing.json --report out", 2, ""),
    ],
)
def test_each_command(command, line, code, shown):
    found, out = command(line)
    assert (found, shown in out) == (code, True), out


def test_json_and_reports_from_the_command(command, tmp_path):
    for line in ("verify game.py dice.six", "check game.py:one_in --exact 1/6 --tol 0.05"):
        printed = json.loads(command(f"{line} --json --report out")[1])
        assert printed == json.loads((tmp_path / "out" / "report.json").read_bytes())
        assert (printed["verdict"], printed["agreements"][0]["exact"]) == ("agrees", "1/6")
    assert command("report out")[0] == command("report out/report.json --report copy")[0] == 0
    assert {file.name for file in (tmp_path / "copy").iterdir()} == {
        "report.json",
        "report.md",
        "index.html",
    }
    law = json.loads(command("exact game.py:die --json")[1])
    assert law["law"][0] == {"outcome": 1, "exact": "1/6", "decimal": 1 / 6}
    assert (law["mean"]["exact"], law["unexplored"]["exact"]) == ("7/2", "0")
    assert {"format", "simulator", "parameters", "assumptions"} <= set(law)
    ends = json.loads(command("interval 295 500 --json")[1])
    assert set(ends["intervals"]) >= {"wald", "wilson", "clopper_pearson"}
    assert (ends["successes"], ends["trials"], ends["confidence"]) == (295, 500, 0.95)


def test_the_scheduler_flag(command, tmp_path):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        for line in ("verify game.py dice.six", "check game.py:one_in --exact 1/6 --tol 0.05"):
            assert command(f"{line} --scheduler {cluster.scheduler_address}")[0] == 0


def test_the_module_and_the_pytest_plugin(tmp_path):
    def run(*words):
        line = [sys.executable, "-m", *words]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    assert run("exactprob", "interval", "2", "1").returncode == 2
    (tmp_path / "test_coin.py").write_text(
        "from exactprob import assert_agrees\n"
        "def test_coin():\n"
        "    assert_agrees(lambda rng: rng.random() < 0.5, 0.5, tol=0.1)\n"
    )
    by_flag = run("pytest", "--exactprob-seed=7", "--exactprob-report=flag")
    assert by_flag.returncode == 0
    assert "1 agree, 0 disagree, 0 inconclusive" in by_flag.stdout
    (tmp_path / "pytest.ini").write_text("[pytest]\nexactprob_seed = 7\n")
    assert run("pytest", "--exactprob-report=ini").returncode == 0
    flag, ini = (json.loads((tmp_path / x / "report.json").read_bytes()) for x in ("flag", "ini"))
    for check in (*flag["agreements"], *ini["agreements"]):  # The step that CHANGELOG.md gives.
        del check["seconds"], check["quick_tol"]
    assert flag == ini
    assert (flag["seed"], flag["verdict"]) == (7, "agrees")
