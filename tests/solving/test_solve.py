"""`solve` gives the best grade that it can, and never a better one than it has."""

import json
import math
import random
import threading
from collections import Counter
from fractions import Fraction
from functools import partial

import pytest
import sympy

from exactprob import Law, assert_agrees, assert_exact, batch, exact_mean, solve
from exactprob.claims import at_most
from exactprob.errors import ExactProbWarning, InputError, OutOfReachError, SimulatorError
from exactprob.solving.distributions import ObservedCounts, ProvedLaw
from exactprob.solving.sampled_means import sampled_mean
from tests.cases import endless

SURE = {"confidence": "99.9999999%", "max_seconds": 0.5}


def two_dice(rng):
    return rng.randint(1, 6) + rng.randint(1, 6)


def first_six(rng):
    rolls = 1
    while rng.randint(1, 6) != 6:
        rolls += 1
    return rolls


def a_six(rng, dice):
    return any(rng.randint(1, 6) == 6 for _ in range(dice))


def share(rng):
    return float(repr(rng.betavariate(2, 1)))  # Its CDF is x². No proof reads repr.


def under(rng, x):
    return share(rng) < x


class Dodger:
    def __init__(self):
        self.misses = 0

    def dodges(self):
        dodged = random.randrange(4) <= self.misses
        self.misses = 0 if dodged else self.misses + 1
        return dodged


def holds(figure, truth):
    return figure.interval[0] <= truth <= figure.interval[1]


@pytest.fixture(scope="module")
def dice():
    return solve(two_dice)


@pytest.fixture(scope="module")
def estimated():
    return solve(share, **SURE)


def test_a_small_game_is_exact_in_every_figure(dice):
    assert (dice.grade, dice.mean, dice.interval, dice.trials) == ("exact", 7, (7, 7), 0)
    assert (dice.median, dice.quantile(0), dice.quantile(1), dice.quantile("1/6")) == (7, 2, 12, 4)
    low, high = map(Fraction, dice.figures["std"].interval)
    assert low**2 < Fraction(35, 6) < high**2
    assert dice.std == pytest.approx(math.sqrt(35 / 6), abs=1e-15)
    assert {figure.grade for figure in dice.figures.values()} == {"exact"}
    assert dice.chance({2, 12}).value == Fraction(1, 18)


def test_a_mean_can_be_exact_while_the_law_is_bounded():
    answer = solve(first_six)
    assert (answer.grade, answer.mean, answer.median) == ("exact", 6, 4)
    assert 0 < answer.law.unexplored <= 1e-9
    chance = answer.chance(lambda rolls: rolls > 2)
    assert chance.grade == "bounded"
    assert holds(chance, Fraction(25, 36))
    level = Fraction(11, 36) + answer.law.unexplored / 2
    assert answer.quantile_interval(level) == (2, 3)
    assert answer.quantile_interval(1)[1] == math.inf
    with pytest.raises(OutOfReachError, match="lies from 2 to 3"):
        answer.quantile(level)


def test_labels_have_a_law_and_no_mean():
    answer = solve(lambda rng: rng.choice(["win", "win", None]))
    assert (answer.grade, answer.mean, answer.interval, answer.std) == ("exact", None, None, None)
    assert answer.law == {"win": Fraction(2, 3), None: Fraction(1, 3)}
    with pytest.raises(InputError, match="outcomes that are numbers"):
        answer.quantile(0.5)


def test_of_and_given():
    def pair(rng):
        return {"first": rng.randint(1, 6), "second": rng.randint(1, 6)}

    assert solve(pair, of="first", given=lambda x: x["first"] > x["second"]).mean == Fraction(14, 3)


def test_an_estimate_holds_the_truth_and_names_its_assumption(estimated):
    assert estimated.grade == "estimated"
    assert holds(estimated, 2 / 3)
    assert estimated.interval[1] - estimated.interval[0] < 0.2
    assert holds(estimated.figures["median"], 0.5**0.5)
    assert holds(estimated.chance(lambda x: x < 0.5), 0.25)
    assert estimated.law.trials == estimated.trials
    assert any("variance is at most" in assumption for assumption in estimated.assumptions)


@pytest.mark.slow
def test_an_estimate_is_never_worded_as_more(estimated):
    for text in (repr(estimated), estimated._repr_html_()):
        assert "99.9999999% confidence" in text
        assert "proved" not in text
        assert "exact" not in text.replace("not exact", "").replace("followed exactly", "")
    document = json.loads(json.dumps(estimated.to_json(), allow_nan=False))
    assert {(x["grade"], x["exact"]) for x in document["figures"].values()} == {("estimated", None)}
    assert sum(bar["decimal"] for bar in document["distribution"]["histogram"]) == pytest.approx(1)


def test_labels_are_estimated_too():
    answer = solve(lambda rng: "low" if share(rng) < 0.5 else None, **SURE)
    assert (answer.grade, answer.mean) == ("estimated", None)
    assert holds(answer.chance("low"), 0.25)


@pytest.mark.slow
def test_a_batch_is_solved():
    assert holds(solve(batch(lambda rng, size: rng.beta(2, 1, size) < 0.5), **SURE), 0.25)


@pytest.mark.parametrize(
    "simulator", [lambda rng: rng.paretovariate(0.2), lambda rng: 10**9 * (share(rng) < 1e-9)]
)
def test_a_mean_whose_variance_is_unknown_has_no_interval(simulator):
    answer = solve(simulator, **SURE)
    assert answer.interval == (-math.inf, math.inf)
    assert "The mean has no interval" in repr(answer)


def test_no_variance_is_assumed_that_the_proved_part_of_the_law_refutes():
    counts = Counter({1: 500, 2: 500})
    known = ProvedLaw(Law({1: "0.5", 2: "0.499998", 10**9: "1e-6"}, unexplored="1e-6"))
    for law, is_finite in ((None, True), (known, False)):
        mean = sampled_mean(ObservedCounts(counts, 0.01), counts, law, None, "game").mean
        assert math.isfinite(mean.width) == is_finite


@pytest.mark.slow
def test_outcomes_too_large_for_a_float():
    answer = solve(lambda rng: 10**400 * rng.randint(1, 3))
    assert answer.mean == answer.median == 2 * 10**400
    assert json.dumps(answer.to_json(), allow_nan=False)
    assert "estimated law" in repr(solve(lambda rng: 10**400 * (share(rng) < 0.5), **SURE))


@pytest.mark.slow
def test_the_noise_of_a_float_moves_no_outcome_into_another_range():
    answer = solve(lambda rng: rng.randrange(100) / 100 * 100)
    bars = answer.to_json()["distribution"]["histogram"]
    assert [bar["exact"] for bar in bars] == ["1/10"] * 10


def test_the_refusal_of_an_exact_mean_points_here():
    with pytest.raises(OutOfReachError, match=r"use solve\(\)"):
        exact_mean(share)


@pytest.mark.parametrize("simulator", [two_dice, share])
def test_bounds_are_checked(simulator):
    with pytest.raises(SimulatorError, match="the bounds are"):
        solve(simulator, bounds=(0, 0.5), **SURE)


@pytest.mark.slow
def test_a_continuous_draw_is_proved_and_only_its_histogram_is_sampled():
    answer = solve(lambda rng: rng.expovariate(2), confidence=SURE["confidence"])
    assert (answer.grade, answer.mean) == ("exact", Fraction(1, 2))
    assert answer.figures["median"].grade == "estimated"
    assert holds(answer.figures["median"], math.log(2) / 2)


@pytest.mark.slow
def test_a_symbol_gives_a_formula():
    def heads(rng, p):
        return sum(1 for _ in range(2) if rng.random() < p)

    p = sympy.Symbol("p")
    answer = solve(partial(heads, p=p))
    assert (answer.grade, answer.mean) == ("exact", 2 * p)
    assert "the mean is 2*p, exact" in repr(answer)


def test_a_crash_is_reported_from_real_trials():
    def lost_key():
        rolls = [random.randint(1, 6) for _ in range(40)]
        return 1 / (sum(rolls[k] > rolls[k - 1] for k in range(1, 40)) - 16)

    with pytest.raises(SimulatorError, match=r"(?s)ZeroDivisionError.*in lost_key.*in trial"):
        solve(lost_key)


def test_dependent_trials_are_pointed_to_the_long_run():
    with pytest.raises(SimulatorError, match="long_run=True"):
        solve(Dodger().dodges)


@pytest.mark.slow
def test_state_that_only_the_engine_can_see_gets_no_interval():
    played = [0]

    def pity():
        played[0] = (played[0] + 1) % 10**7
        return played[0] == 0 or random.random() < 0.5

    answer = solve(pity, max_seconds=1)
    assert answer.interval == (-math.inf, math.inf)
    assert "long_run=True" in repr(answer)


@pytest.mark.parametrize("period", [50, 64])
def test_state_behind_a_draw_that_the_engine_refuses_gets_no_interval(period):
    played = [0]

    def pity(rng):
        is_lucky = share(rng) < 0.7
        played[0] += 1
        return is_lucky or played[0] % period == 0

    answer = solve(pity, max_seconds=1)
    assert answer.interval == (-math.inf, math.inf)
    assert "long_run=True" in repr(answer)


def test_a_sweeps_threshold_is_the_decimal_that_was_written():
    sweep = solve(lambda rng, need: rng.randint(1, 20) >= need, over={"need": range(14, 17)})
    assert sweep.first(lambda p: p <= 0.3) == sweep.first(lambda p: 1 - p >= 0.7) == 15
    assert sweep.first(lambda p: round(p, 2) == 0.3) == 15
    assert sweep.first(lambda p: p < 0.3) == sweep.first(lambda p: p < Fraction(3, 10)) == 16


def test_an_exact_chance_equals_its_number():
    answer = solve(two_dice)
    assert answer.chance(7) == Fraction(1, 6)
    assert answer.chance(7) == pytest.approx(1 / 6) == float(answer.chance(7))
    assert (answer.chance(13) == 0, answer.chance(13) != 0) == (True, False)
    assert (bool(answer.chance(13)), f"{answer.chance(7):.1%}") == (False, "16.7%")


def test_the_first_trials_leave_the_state_as_it_was():
    spare = [3]

    def lucky_at_first():
        spare[0] = max(spare[0] - 1, 0)
        return spare[0] > 0 or random.random() < 0.5

    answer = solve(lucky_at_first, max_seconds=1)
    assert (answer.grade, answer.confidence) == ("estimated", None)


@pytest.mark.slow
def test_a_long_run_that_is_only_estimated_has_no_interval():
    def drift(rng):
        place = 0.0
        while True:
            place = 0.9 * place + rng.gauss(0, 1)
            yield place > 0

    with pytest.raises(InputError, match="long_run=True"):
        solve(drift)
    answer = solve(drift, long_run=True, max_seconds=0.5)
    assert (answer.grade, answer.confidence) == ("estimated", None)
    assert answer.interval == answer.chance(True).interval == (-math.inf, math.inf)


@pytest.mark.slow
def test_a_clock_has_no_long_run():
    def arrivals(rng):
        time = 0.0
        while True:
            yield (time := time + rng.expovariate(1))

    with pytest.raises(OutOfReachError, match="did not settle"):
        solve(arrivals, long_run=True, max_seconds=1)


@pytest.mark.slow
def test_a_simulator_that_no_child_can_be_sent_is_estimated(monkeypatch):
    monkeypatch.setattr("exactprob.process.child.CAN_FORK", False)
    lock = threading.Lock()

    def locked(rng):
        with lock:
            return rng.random() < 0.25

    answer = solve(locked, **SURE)
    assert holds(answer, 0.25)
    assert "cannot be sent" in repr(answer)


def test_a_function_that_returns_nothing_is_refused():
    with pytest.raises(InputError, match="None"):
        solve(lambda rng: print(rng.randint(1, 6)))


def test_an_answer_can_be_the_exact_value(dice, estimated):
    def other(rng):
        return rng.randint(6, 8)

    assert_exact(other, dice)
    assert_exact(other, at_most(dice))
    assert_agrees(other, dice, bounds=(6, 8), tol=0.2)
    with pytest.raises(AssertionError):
        assert_exact(first_six, dice)
    with pytest.raises(InputError, match="noise is not truth"):
        assert_agrees(share, estimated, bounds=(0, 1))


@pytest.mark.slow
def test_a_bounded_law_is_the_exact_value_with_slack():
    def label(rng):
        rolls = 1
        while rng.randint(1, 6) != 6:
            rolls += 1
        return f"roll {rolls}"

    answer = solve(label)
    assert answer.grade == "bounded"
    assert assert_agrees(label, answer, tol=0.1).slack == float(answer.law.unexplored)


def test_a_game_with_no_end_of_states_is_bounded():
    answer = solve(endless.wild_die)
    assert (answer.grade, answer.trials, answer.confidence) == ("bounded", 0, None)
    assert holds(answer, Fraction(71, 288))
    assert answer.interval[1] - answer.interval[0] <= 1e-9
    assert ", proved" in repr(answer)
    agreement = assert_agrees(lambda rng: rng.randrange(288) < 71, answer, tol=0.05)
    assert 0 < agreement.slack <= 1e-9
    assert_exact(lambda rng: rng.randrange(288) < 71, answer)
    with pytest.raises(InputError, match="only bounded"):
        assert_exact(endless.wild_die, at_most(answer))


@pytest.mark.slow
def test_a_law_can_be_bounded_while_the_mean_is_estimated():
    answer = solve(endless.walk_home, max_seconds=4, confidence=SURE["confidence"])
    assert answer.grade == "estimated"
    assert holds(answer, 2)
    assert answer.figures["median"].grade == "exact"
    assert holds(answer.chance(range(4)), Fraction(57, 64))
    assert 0 < answer.law.unexplored <= 1e-9


@pytest.mark.slow
def test_a_sweep_of_exact_answers():
    sweep = solve(a_six, over={"dice": [3, 4, 5]})
    assert {key: x.mean for key, x in sweep.items()} == {
        k: 1 - Fraction(5, 6) ** k for k in (3, 4, 5)
    }
    assert (sweep.best(), sweep.best(lowest=True)) == (5, 3)
    assert (sweep.first(lambda p: p > 0.5), sweep.first(lambda p: p > 0.9)) == (4, None)
    assert [row["at"] for row in sweep.to_json()["answers"]] == [{"dice": k} for k in (3, 4, 5)]
    assert list(sweep.plot().axes[0].lines[0].get_xdata()) == [3, 4, 5]


def test_a_sweep_says_when_intervals_leave_the_choice_open():
    sweep = solve(under, over={"x": [0.1, 0.5, 0.5001]}, **SURE)
    assert sweep.best(lowest=True) == 0.1
    assert "intervals overlap" in repr(sweep)
    with pytest.warns(ExactProbWarning, match="intervals overlap"):
        assert sweep.best() in (0.5, 0.5001)
    with pytest.warns(ExactProbWarning, match="holds at x=0.5"):
        sweep.first(lambda p: p > 0.25)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"over": {"dice": []}}, "Give it some values"),
        ({"over": {"dice": 3}}, "Give it some values"),
        ({"over": {"dice": [[1]]}}, "hashable"),
        ({"over": {"dice": range(10**12)}}, "10,000 cases"),
        ({"over": {"die": [1]}}, "does not take"),
        ({"over": range(3)}, "must map"),
        ({"tol": 0}, "tol"),
        ({"tol": 2}, "tol"),
        ({"max_seconds": -1}, "max_seconds"),
        ({"confidence": 99}, "confidence"),
        ({}, "needs a value for dice"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises(InputError, match=words):
        solve(a_six, **options)


@pytest.mark.slow
def test_a_partial_law_says_why_it_has_no_mean():
    def explode(rng):
        total = 0
        while (face := rng.randint(1, 6)) == 6:
            total += face
        return total + face

    found = solve(explode, given=lambda total: total > 120, max_seconds=3)
    assert (found.grade, found.mean) == ("bounded", None)
    assert "It has no mean here" in str(found)
