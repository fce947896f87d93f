"""Bounded answers, held against exact ones."""

import inspect
import random
import sys
from fractions import Fraction as F
from functools import partial

import pytest
import sympy

from exactprob import exact_law, exact_mean
from exactprob.core.measure import Measure
from exactprob.core.simulator import read_simulator
from exactprob.engine import bounded_questions
from exactprob.engine.enumeration import Enumeration
from exactprob.engine.kernel.basics.limits import Budget
from exactprob.engine.kernel.replay.walker import Walker
from exactprob.errors import OutOfReachError, SimulatorError
from exactprob.markov import approximating, bounding, enclosing
from exactprob.markov.weights import Enclosure
from exactprob.process import child
from tests.cases import endless

TOL = F(1, 10**9)


def engine_of(simulator, bounds=None, given=None, **limits):
    measure = Measure().then(None, given)
    return Enumeration(read_simulator(simulator, None), Budget(**limits), bounds, measure)


def bounded(simulator, tol=TOL, **options):
    return engine_of(simulator, **options).bounded(tol)


def holds(ends, value, width=TOL):
    return ends[0] <= value <= ends[1] <= ends[0] + width


@pytest.fixture
def in_floats(monkeypatch):
    """No game is small enough for fractions, nor to be explored without a look at its chances."""
    monkeypatch.setattr(bounding, "_LARGEST_EXACT", 0)
    monkeypatch.setattr(approximating, "_SMALL", 2)
    for name in ("_FIRST_STATES", "_SMALL_STATES"):
        monkeypatch.setattr(bounded_questions, name, 1)


def counted_board(rng, moves, gains):
    """A walk on a table of moves, until it steps off. It gains something at each square."""
    square = total = 0
    while square >= 0:
        total += gains[square]
        square = moves[square][rng.randrange(len(moves[square]))]
    return total + square


def plain_board(rng, moves):
    square = 0
    while square >= 0:
        square = moves[square][rng.randrange(len(moves[square]))]
    return square


def random_moves(seed):
    """Each square has a way off, and leads to the next few, so that far ones are unlikely."""
    rng = random.Random(seed)
    size = rng.randint(2, 40)
    near = [range(max(0, k - 2), min(size, k + 3)) for k in range(size)]
    moves = [(*rng.choices(x, k=2), x[-1], *rng.choices([-1, -2, -7], k=3)) for x in near]
    return tuple(moves), rng


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(k, marks=pytest.mark.slow) for k in range(quick, slow))]


@pytest.mark.parametrize("seed", seeds(2, 24))
def test_a_random_law_is_enclosed(seed, in_floats):
    game, tol = partial(plain_board, moves=random_moves(seed)[0]), F(1, 10 ** (2 + seed % 3 * 5))
    given = (lambda square: square != -7) if seed % 2 else None
    exact, found = exact_law(game, given=given), bounded(game, tol, bounds=(-7, 1), given=given)
    assert 0 < found.law.unexplored <= tol
    assert found.law.unexplored == 1 - sum(found.law.values())
    assert all(chance <= exact[outcome] for outcome, chance in found.law.items())
    assert holds(found.mean, exact.mean(), tol)
    assert holds(found.second_moment, exact.map(lambda x: x * x).mean(), 7 * tol)


def true_counter(moves, gains, steps=60):
    """The law of a counted board within so many steps, and the mass that is still moving."""
    moving, law = {(0, 0): F(1)}, {}
    for _ in range(steps):
        before, moving = moving, {}
        for (square, total), mass in before.items():
            for to in moves[square]:
                gained = total + gains[square]
                held, key = (law, gained + to) if to < 0 else (moving, (to, gained))
                held[key] = held.get(key, 0) + mass / len(moves[square])
        moving = {key: mass for key, mass in moving.items() if mass > 1e-22}
    return law, 1 - sum(law.values())


@pytest.mark.parametrize("seed", seeds(1, 8))
def test_a_random_counter_is_enclosed(seed, in_floats):
    moves, rng = random_moves(seed + 100)
    gains = tuple(rng.randint(-2 * (seed % 2 == 0), 2) for _ in moves)
    game = partial(counted_board, moves=moves, gains=gains)
    found, (law, rest) = bounded(game), true_counter(moves, gains)
    assert 0 < found.law.unexplored <= TOL
    assert all(chance <= law.get(total, 0) + rest for total, chance in found.law.items())
    assert holds(found.mean, exact_mean(game))
    square = sum(total**2 * chance for total, chance in law.items())
    assert square - TOL <= found.second_moment[0] <= found.second_moment[1] <= square + TOL
    assert square <= found.second_moment[1]


@pytest.mark.parametrize("seed", seeds(1, 8))
def test_a_random_sum_of_fractions_has_its_mean_enclosed(seed, in_floats):
    moves, rng = random_moves(seed + 200)
    gains = tuple(F(rng.randint(-1, 1), 2) for _ in moves)
    game = partial(counted_board, moves=moves, gains=gains)
    found = bounded(game, F(1, 100))
    assert holds(found.mean, exact_mean(game))


def test_a_small_game_is_exact():
    found = bounded(lambda rng: rng.randint(1, 6))
    assert found.law == dict.fromkeys(range(1, 7), F(1, 6))
    assert found[1:] == ((F(7, 2), F(7, 2)), (F(91, 6), F(91, 6)), True)
    assert bounded(lambda rng: rng.choice("ab"))[1:] == (None, None, True)
    assert bounded(lambda rng: rng.random()) == (None, (F(1, 2), F(1, 2)), None, True)


def test_endless_states_with_truth_values():
    found = (engine := engine_of(endless.wild_die)).bounded(TOL)
    assert holds(found.mean, F(71, 288))
    assert not found.is_exact
    assert "taken to end with a truth value" in engine.assumptions[-1]
    assert "real runs" in engine.checked


@pytest.mark.slow
@pytest.mark.parametrize("game", endless.BOUNDED)
def test_published_games(game):
    low, high = bounded(game).mean
    assert low - 1e-12 <= endless.BOUNDED[game] <= high + 1e-12 < low + TOL


@pytest.mark.slow
@pytest.mark.parametrize("game", endless.LAWS)
def test_long_laws(game):
    most, chance = endless.LAWS[game]
    low, high = bounded(game).law.probability_bounds(lambda count: count <= most)
    assert low - 1e-12 <= chance <= high + 1e-12 < low + TOL


def test_an_unexplored_path_may_give_any_number(monkeypatch):
    def doubling(rng):
        prize = 1
        while rng.randrange(2):
            prize *= 2
        return prize

    monkeypatch.setattr(bounded_questions, "_FIRST_STATES", 1)
    monkeypatch.setattr(bounded_questions, "_HOPEFUL_STATES", 100)
    found = bounded(doubling)
    assert found[1:] == (None, None, False)
    assert F(1, 4) - TOL < found.law[2] <= F(1, 4)
    with pytest.raises(SimulatorError, match="can return 128"):
        bounded(doubling, bounds=(0, 100))


def test_a_continuous_outcome_of_an_endless_game(in_floats):
    def late_share(rng):
        place = 1
        while place:
            place += 1 if rng.randrange(4) == 0 else -1
        return rng.random()

    found = bounded(late_share, bounds=(0, 1))
    assert found.law is None
    assert holds(found.mean, F(1, 2))


def test_a_loop_with_no_way_out_gets_no_mean(in_floats):
    def stuck(rng):
        place = rng.randrange(1000) // 999
        while place:
            place = rng.randint(1, 3)
        return rng.randrange(2) == 0

    with pytest.raises(OutOfReachError, match="may never end"):
        bounded(stuck)


@pytest.mark.slow
def test_a_walk_that_drifts_away_gets_no_mean():
    def away(rng):
        place = 1
        while place:
            place += 1 if rng.randrange(3) else -1
        return rng.randrange(2) == 0

    with pytest.raises(OutOfReachError, match="still running"):
        bounded(away, max_states=200)


def test_at_a_limit_the_bounds_are_wide_and_right():
    def fair(rng):
        place = 1
        while 0 < place < 1000:
            place += rng.choice([-1, 1])
        return place > 0

    low, high = bounded(fair, max_states=50).mean
    assert low <= F(1, 1000) <= high < F(1, 20)


def count_time_in_paths(monkeypatch, seconds):
    """Each path takes so long and nothing else takes any time, whatever the machine."""
    clock, advance = [0.0], Walker.advance

    def tick(walker):
        clock[0] += seconds
        assert clock[0] < walker.budget.max_seconds, "The time is overrun."
        return advance(walker)

    monkeypatch.setattr(Walker, "advance", tick)
    for name, module in list(sys.modules.items()):
        if name.startswith("exactprob.") and hasattr(module, "process_time"):
            monkeypatch.setattr(module, "process_time", lambda: clock[0])


@pytest.mark.skipif(not child.CAN_FORK, reason="The clock is patched before a fork.")
def test_when_time_runs_out_in_one_state_the_rest_is_unexplored(monkeypatch):
    namespace = {}
    many = "[rng.randrange(2) for _ in range(40)][0] > 0"
    exec(f"def late(rng): return rng.randrange(2) > 0 and {many}", namespace)
    count_time_in_paths(monkeypatch, 1 / 25)
    found = bounded(namespace["late"], max_seconds=100)
    assert F(1, 2) - TOL <= found.law[False] <= F(3, 4)
    assert found.law.unexplored > F(1, 100)
    assert holds(found.mean, F(1, 4), F(1, 2) + TOL)


def test_wrong_bounds_fail_the_check_against_real_runs(in_floats, monkeypatch):
    def swapped(rows, inflow):
        found = within(rows, inflow)
        return dict(zip(found, map(Enclosure._make, reversed(found.values())), strict=True))

    within = enclosing.absorb_within
    monkeypatch.setattr(enclosing, "absorb_within", swapped)
    with pytest.raises(OutOfReachError, match="does not match real runs"):
        bounded(lambda rng: "rare" if rng.randrange(10) == 0 else "common")


def test_a_dependence_on_the_order_of_a_set_is_refused(in_floats):
    with pytest.raises(OutOfReachError, match="order of a set of strings"):
        bounded(lambda rng: rng.choice([*list({"a", "b", "c"})[:1], "z"]))
    assert bounded(lambda rng: rng.choice(list({"a", "b", "c"}))).law.unexplored < TOL


def test_symbols_are_refused():
    p = sympy.Symbol("p")
    with pytest.raises(OutOfReachError, match="Bounds need numbers"):
        bounded(lambda rng: rng.random() < p)


def test_a_partial_law_turns_to_floats_when_fractions_are_slow(monkeypatch):
    def flips(rng):
        count = 1
        while rng.randrange(3):
            count += 1
        return count

    assert not exact_law(flips).assumptions
    monkeypatch.setattr(bounding, "_LARGEST_EXACT", 0)
    law = exact_law(flips)
    assert "short of the truth" in law.assumptions[-1]
    assert law.unexplored <= 1e-12
    assert all(1 - TOL < p / (F(2, 3) ** (n - 1) / 3) <= 1 for n, p in law.items())


def test_a_total_that_only_mirrors_the_state_has_a_whole_law():
    def profit(rng):
        purse, won = 2, 0
        while 0 < purse < 5:
            step = rng.choice([-1, 1])
            purse += step
            won += step
        return won

    assert bounded(profit).law == exact_law(profit) == {-2: F(3, 5), 3: F(2, 5)}


@pytest.mark.slow
def test_paths_that_cannot_merge_are_followed_likeliest_first():
    namespace = {"random": random}
    exec("".join(map(inspect.getsource, (endless.exploding, endless.wild_die))), namespace)
    assert holds(bounded(namespace["wild_die"], max_seconds=20).mean, F(71, 288))
