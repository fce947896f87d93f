"""The long run of simulators that keep state, and of generators."""

import itertools
import random
from collections import deque
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from exactprob import exact_chain, exact_mean, solve, verify
from exactprob.core.measure import Measure
from exactprob.core.simulator import read_simulator
from exactprob.engine.enumeration import Enumeration
from exactprob.engine.kernel.basics.limits import Budget
from exactprob.engine.long_runs import shares, succession
from exactprob.errors import InputError, OutOfReachError, SimulatorError

TOL = Fraction(1, 10**9)


def long_run(simulator, of=None, given=None, bounds=None, **limits):
    measure = Measure().then(of, given)
    return Enumeration(read_simulator(simulator), Budget(**limits), bounds, measure).long_run(TOL)


class Dodger:
    def __init__(self):
        self.misses = 0

    def dodges(self):
        dodged = random.randrange(4) <= self.misses
        self.misses = 0 if dodged else self.misses + 1
        return dodged


MISSES = 0


def in_a_global():
    global MISSES
    dodged = np.random.randint(4) <= MISSES
    MISSES = 0 if dodged else MISSES + 1
    return dodged


def in_a_closure():
    chance = 0.25

    def dodges(rng):
        nonlocal chance
        dodged = rng.random() < chance
        chance = 0.25 if dodged else chance + 0.25
        return dodged

    return dodges


def in_a_generator(rng):
    while True:
        for misses in range(4):
            dodged = rng.randrange(4) <= misses
            yield dodged
            if dodged:
                break


@pytest.mark.parametrize("form", [Dodger().dodges, in_a_global, in_a_closure(), in_a_generator])
def test_state_may_be_kept_anywhere(form):
    found = long_run(form)
    assert found.is_exact
    assert found.mean == found.second_moment == (Fraction(32, 71),) * 2
    assert dict(found.law) == {False: Fraction(39, 71), True: Fraction(32, 71)}
    assert "real trials in a row" in found.law.checked


def test_the_callers_state_is_where_it_starts_and_is_left_alone():
    state = {"place": 5}

    def hop():
        state["place"] = state["place"] // 2 * 2 + random.randrange(2)
        return state["place"]

    found = long_run(hop)
    assert dict(found.law) == {4: Fraction(1, 2), 5: Fraction(1, 2)}
    assert state == {"place": 5}
    assert "starts from the present state of state" in found.law.assumptions[0]


@pytest.mark.slow
def test_of_and_given_apply_to_each_item_of_a_periodic_generator():
    def turns():
        for player in itertools.cycle("abc"):
            yield player, random.randint(1, 6) if player == "a" else 0

    found = long_run(turns, of=1, given=lambda turn: turn[0] != "c")
    assert found.mean == (Fraction(7, 4),) * 2
    assert long_run(turns, of=0).mean is None
    with pytest.raises(InputError, match="never holds"):
        long_run(turns, given=lambda turn: turn[0] == "d")
    with pytest.raises(SimulatorError, match="can return 6"):
        long_run(turns, of=1, bounds=(Fraction(0), Fraction(5)))


def one_coin_for_good(rng, other):
    heads = 5 if rng.randrange(3) else other
    while True:
        yield rng.randrange(10) < abs(heads)


def test_a_mixture_of_closed_classes_is_not_given_as_the_shares():
    with pytest.raises(OutOfReachError, match="themselves random") as refusal:
        long_run(partial(one_coin_for_good, other=9))
    assert "With chance 1/3, the share of True tends to about 0.9." in str(refusal.value)
    assert long_run(partial(one_coin_for_good, other=-5)).mean == (Fraction(1, 2),) * 2


def cycled_deck(rng):
    deck = list(range(12))
    rng.shuffle(deck)
    deck = deque(deck)
    while True:
        card = deck[0]
        deck.rotate(-rng.randint(0, 1))
        yield card, deck[0] > card


def test_solve_gives_the_long_run_and_samples_no_mixture():
    answer = solve(Dodger().dodges, long_run=True)
    assert (answer.grade, answer.mean) == ("exact", Fraction(32, 71))
    with pytest.raises(OutOfReachError, match="themselves random"):
        solve(partial(one_coin_for_good, other=9), long_run=True)


def test_a_deck_that_is_shuffled_once_has_the_shares_of_the_order_that_is_named():
    found = long_run(cycled_deck, of=1)
    note = found.law.assumptions[0]
    assert "another may have other shares" in note
    order = list(map(int, note.partition("shuffle gave [")[2].partition("]")[0].split(",")))
    rises = sum(a < b for a, b in itertools.pairwise([*order, order[0]]))
    assert found.mean == (Fraction(rises, 24),) * 2


@pytest.mark.slow
def test_state_survives_the_real_runs_that_a_large_game_gets():
    def ring(rng):
        place = 0
        while True:
            place = (place + rng.randrange(8) * rng.randrange(8)) % 41
            yield place == 0

    assert long_run(ring).mean == (Fraction(1, 41),) * 2


def queue_step(rng, waiting, size):
    return min(size, max(0, waiting + rng.choice([-1, 1, 1])))


def queue(rng, size):
    waiting = 0
    while True:
        yield (waiting := queue_step(rng, waiting, size))


def test_bounds_hold_the_exact_shares(monkeypatch):
    monkeypatch.setattr(shares, "_PERHAPS_EXACT", 0)
    found = long_run(partial(queue, size=80))
    exact = exact_chain(partial(queue_step, size=80), 0).stationary()
    assert not found.is_exact
    assert 0 < found.law.unexplored < TOL
    assert all(found.law[x] <= exact[x] <= found.law[x] + found.law.unexplored for x in exact)
    assert found.mean[0] < exact.mean() < found.mean[1]


def test_real_runs_catch_a_chain_with_the_right_shares_in_the_wrong_order(monkeypatch):
    def sticky(rng):
        side = False
        while True:
            side ^= rng.randrange(10) == 0
            yield side

    find_steps = succession.Succession.find_steps

    def as_if_independent(self):
        find_steps(self)
        self.steps = {x: dict.fromkeys(y, sum(y.values()) / len(y)) for x, y in self.steps.items()}

    monkeypatch.setattr(succession.Succession, "find_steps", as_if_independent)
    with pytest.raises(OutOfReachError, match="does not match real runs"):
        long_run(sticky)


def test_a_rare_crash_in_a_later_trial_is_the_simulators():
    def streaks(rng):
        run = 0
        while True:
            run = run + 1 if rng.randrange(10) == 0 else 0
            yield 12 // (12 - run)

    with pytest.raises(SimulatorError, match="raised ZeroDivisionError in trial 12 of a run"):
        long_run(streaks)


@pytest.mark.slow
def test_a_generator_that_ends_and_a_state_that_does_not_recur_are_refused():
    def three(rng):
        for _ in range(3):
            yield rng.randrange(2)

    class Tallying(Dodger):
        attacks = 0

        def dodges(self):
            self.attacks += 1
            return super().dodges()

    with pytest.raises(OutOfReachError, match="can come to an end"):
        long_run(three)
    with pytest.raises(OutOfReachError, match=r"Trials have left .*attacks.* ways so far"):
        long_run(Tallying().dodges, max_states=300)


def test_a_bias_that_is_drawn_once_is_refused_at_the_users_line():
    def bent_coin(rng):
        bias = rng.random()
        while True:
            yield rng.random() < bias

    with pytest.raises(OutOfReachError, match=r"(?s)state at a yield.*test_long_run.py, line"):
        long_run(bent_coin)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:dodges has randomness or state")
def test_refusals_and_verdicts_point_to_the_long_run():
    with pytest.raises(OutOfReachError, match=r"solve\(\) with long_run=True"):
        exact_mean(Dodger().dodges)
    assert "solve() with long_run=True" in " ".join(
        str(verify(Dodger().dodges, "32/71", seed=1)).split()
    )


def test_a_parameter_that_is_drawn_once_has_no_exact_share():
    def season(rng):
        skill = rng.randint(1, 20)
        while True:
            yield rng.randint(1, 20) <= skill

    with pytest.raises(OutOfReachError, match="one of 20 closed classes"):
        solve(season, long_run=True)
