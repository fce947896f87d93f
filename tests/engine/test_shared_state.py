"""State that outlives a trial is allowed if it cannot alter the next, and refused if it can."""

import decimal
import itertools
import logging
import random
import secrets
from collections import Counter, deque
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction as F
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from exactprob import exact_chain, exact_law, exact_mean
from exactprob.engine.checking.checker import Checker
from exactprob.errors import OutOfReachError

GAME = SimpleNamespace(misses=0, trials=0, jackpot=False, last=None, level=1)
PACK, CYCLE, LOG, STACK = list(range(52)), deque([0] * 3000 + [1]), [], [1, 2]
SEEN, TALLY, MEMO, BOARD = set(), Counter(), {}, np.zeros(3, dtype=int)
TICKET = itertools.count().__next__
OWN, OWN_NUMPY = random.Random(1), np.random.RandomState(1)


def reshuffles_a_whole_pack(rng):
    rng.shuffle(PACK)
    return PACK[0] % 13 == PACK[1] % 13


def borrows(rng):
    STACK.append(rng.randrange(2))
    rng.randrange(2)
    return STACK.pop()


def clears_a_set(rng):
    SEEN.clear()
    rolls = 0
    while len(SEEN) < 3:
        SEEN.add(rng.randrange(3))
        rolls += 1
    return rolls


def clears_a_counter(rng):
    TALLY.clear()
    for _ in range(3):
        TALLY[rng.randrange(3)] += 1
    return len(TALLY)


def wipes_an_array(rng):
    BOARD[:] = 0
    while BOARD.max() < 2:
        BOARD[rng.randrange(3)] += 1
    return BOARD.sum()


def remembers_and_never_reads(rng):
    GAME.last = [rng.randint(1, 6), rng.random()]
    return GAME.last[0]


def memo_in_a_long_game(rng):
    total = 0
    for _ in range(30):
        face = rng.randrange(12)
        if face not in MEMO:
            MEMO[face] = face * face
        total += MEMO[face]
    return total


@cache
def scratch():
    return SimpleNamespace(total=0)


def cached_scratch_space(rng):
    scratch().total = 0
    scratch().total += rng.randint(1, 6)
    return scratch().total


def makes_its_generator_once():
    if GAME.last is None:
        GAME.last = random.Random()
    return GAME.last.randint(1, 6)


def logs(rng):
    logging.getLogger("game").error("rolled")
    return rng.randint(1, 6)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("simulator", "mean", "named"),
    [
        (reshuffles_a_whole_pack, F(1, 17), "PACK"),
        (borrows, F(1, 2), ""),
        (clears_a_set, F(11, 2), "SEEN"),
        (clears_a_counter, F(19, 9), "TALLY"),
        (wipes_an_array, F(26, 9), "BOARD"),
        (remembers_and_never_reads, F(7, 2), "GAME.last"),
        (memo_in_a_long_game, 1265, "MEMO"),
        (cached_scratch_space, F(7, 2), "scratch"),
        (makes_its_generator_once, F(7, 2), "GAME.last"),
        (logs, F(7, 2), ""),
    ],
)
def test_harmless_state_is_allowed_and_named(simulator, mean, named):
    assert exact_mean(simulator) == mean
    assert named in " ".join(exact_law(simulator).assumptions)


def pity(rng):
    won = GAME.misses >= 90 or rng.randrange(2) == 0
    GAME.misses = 0 if won else GAME.misses + 1
    return won


def wears_out(rng):
    GAME.trials += 1
    return rng.randint(1, 6) if GAME.trials <= 100_000 else 0


def rare_jackpot(rng):
    paid, GAME.jackpot = GAME.jackpot is True, rng.random() < 1e-6
    return paid


def cycles(rng):
    CYCLE.rotate(-1)
    return CYCLE[0]


def peeks_before_shuffling(rng):
    top = PACK[0]
    rng.shuffle(PACK)
    return top == 51


def appends(rng):
    LOG.append(rng.randrange(2))
    return len(LOG) > 100_000


def counts_in_a_dict(rng):
    MEMO[len(MEMO)] = True
    return len(MEMO) > 100_000


def memo_of_a_draw(rng):
    return MEMO.setdefault("skill", rng.randrange(2))


def fills_up(rng):
    MEMO[rng.randrange(300)] = True
    return len(MEMO) == 300


@cache
def prize():
    return GAME.level


def stale_prize(rng):
    GAME.level = 1 + (rng.randrange(10**6) == 0)
    return prize()


WORKING, BROKEN = "working", "broken"
GAME.state = WORKING


def breaks_down(rng):
    if GAME.state is BROKEN:
        return 0
    if rng.random() < 1e-6:
        GAME.state = BROKEN
    return 1


def cursed_until_cured(rng):
    gold = "curse" not in MEMO or "cure" in MEMO
    if (u := rng.random()) < 1e-5:
        MEMO["cure" if u < 1e-7 else "curse"] = True
    return gold


@dataclass(frozen=True)
class Card:
    rank: int
    foil: bool = field(compare=False)


@cache
def price(card):
    return 1000 if card.foil else 1


class Shop:
    @staticmethod
    @cache
    def price(card):
        return 1000 if card.foil else 1


@cache
def offer():
    return SimpleNamespace(price=GAME.level)


def stale_offer(rng):
    GAME.level = 1 + (rng.random() < 1e-6)
    return offer().price


@cache
def seeded_once():
    return random.Random(42)


FLAG, LOGGER = ContextVar("flag", default=0), logging.getLogger("levels")


def flags(rng):
    before = FLAG.get()
    if rng.random() < 1e-6:
        FLAG.set(1)
    return before


def sets_a_level(rng):
    before = LOGGER.level
    if rng.random() < 1e-6:
        LOGGER.setLevel(10)
    return before


def marks_a_module(rng):
    before = getattr(itertools, "bonus", 0)
    if rng.random() < 1e-6:
        itertools.bonus = 1
    return before


def seeds_at_the_end():
    face = random.randint(1, 6)
    random.seed(1)
    return face


@pytest.mark.slow_after(5)
@pytest.mark.parametrize(
    ("simulator", "named"),
    [
        (pity, "GAME.misses"),
        (wears_out, "GAME.trials"),
        (rare_jackpot, "GAME.jackpot"),
        (cycles, "CYCLE"),
        (peeks_before_shuffling, "PACK"),
        (appends, "LOG"),
        (counts_in_a_dict, "MEMO"),
        (memo_of_a_draw, "MEMO"),
        (fills_up, "MEMO"),
        (stale_prize, "prize"),
        (breaks_down, "GAME.state"),
        (cursed_until_cured, "MEMO"),
        (lambda rng: price(Card(1, rng.random() < 1e-6)), "price"),
        (lambda rng: Shop.price(Card(1, rng.random() < 1e-6)), "Shop.price"),
        (stale_offer, "offer"),
        (lambda: seeded_once().random() > 1 - 1e-6, "seeded_once"),
        (flags, "context variable"),
        (sets_a_level, "LOGGER"),
        (marks_a_module, "itertools"),
        (seeds_at_the_end, "the global random"),
        (lambda: TICKET() > 100_000, "TICKET"),
    ],
)
def test_state_that_carries_over_is_refused(simulator, named):
    with pytest.raises(OutOfReachError, match=f"{named}.*state between trials"):
        exact_mean(simulator)


def test_what_is_left_behind_can_be_called_only_if_the_real_value_can(monkeypatch):
    """The checks would see these too, so they are off."""
    monkeypatch.setattr(Checker, "check", lambda *_: "")
    table, actions = SimpleNamespace(rule=len), [abs, float, round, bool]

    def forgets_its_rule(rng):
        has_rule, table.rule = callable(table.rule), rng.randrange(2)
        return has_rule

    def sets_its_rule(rng):
        rng.shuffle(actions)
        table.rule = actions[0]
        return table.rule(-2)

    assert exact_mean(sets_its_rule) == F(-1, 4)
    with pytest.raises(OutOfReachError, match="keeps state"):
        exact_mean(forgets_its_rule)


def test_a_step_may_use_scratch_space_but_not_a_memory():
    def step(rng, square):
        GAME.last = rng.choice([-1, 1])
        return (square + GAME.last) % 4

    def with_momentum(rng, square):
        GAME.level = rng.choice([GAME.level, GAME.level, -GAME.level])
        return (square + GAME.level) % 4

    assert exact_chain(step, 0).hitting_time(2) == 4
    with pytest.raises(OutOfReachError, match=r"GAME\.level"):
        exact_chain(with_momentum, 0)


class Loaded(random.Random):
    def randrange(self, *args):
        return max(super().randrange(*args), super().randrange(*args))


@pytest.mark.slow_after(5)
@pytest.mark.parametrize(
    ("simulator", "mean", "listed"),
    [
        (lambda: OWN.randint(1, 6), F(7, 2), "OWN"),
        (lambda: OWN_NUMPY.randint(1, 7), F(7, 2), "OWN_NUMPY"),
        (lambda: random.Random().random() < 0.25, F(1, 4), "the one made at"),
        (lambda: random.SystemRandom().randrange(2), F(1, 2), "the system's"),
        (lambda: secrets.randbelow(4) + secrets.randbits(1), 2, "the system's"),
        (lambda: Loaded().randrange(2), F(3, 4), "the one made at"),
        (lambda rng: random.Random(rng.getrandbits(64)).randint(1, 6), F(7, 2), "the one made"),
        (lambda rng: random.Random(rng.random()).randint(1, 6), F(7, 2), "the one made"),
        (lambda: np.random.default_rng(np.random.randint(2**31)).integers(3), 1, "the one made"),
        (lambda: np.random.Generator(np.random.PCG64()).integers(3), 1, "the one made"),
        (lambda: stats.randint.rvs(1, 7), F(7, 2), ""),
        (lambda: stats.binom(4, 0.25).rvs(), 1, ""),
        (
            lambda rng: random.Random(rng.randrange(3)).randrange(100),
            F(sum(random.Random(seed).randrange(100) for seed in range(3)), 3),
            "",
        ),
    ],
)
def test_every_generator_is_ideal_unless_a_constant_seeds_it(simulator, mean, listed):
    law = exact_law(simulator)
    assert law.mean() == mean
    assert listed in " ".join(law.assumptions)


@pytest.mark.parametrize("draw", [lambda rng: rng.getrandbits(64), lambda rng: rng.random()])
def test_two_generators_with_one_seed_are_not_independent(draw):
    def twins(rng):
        seed = draw(rng)
        return random.Random(seed).randrange(10**4) == random.Random(seed).randrange(10**4) + 1

    with pytest.raises(OutOfReachError, match="seed"):
        exact_mean(twins)


@pytest.mark.parametrize("make", [random.Random, np.random.default_rng, np.random.RandomState])
def test_two_lasting_generators_in_one_state_are_not_independent(make):
    twins, others = [make(42), make(42)], [make(1), make(2)]
    with pytest.raises(OutOfReachError, match="in the same state"):
        exact_mean(lambda: all([pump.random() < 1e-5 for pump in twins]))  # noqa: C419
    assert exact_mean(lambda: all(pump.random() < 1e-5 for pump in others)) == F(1, 10**10)


JACKPOTS = []


def note_a_jackpot():
    JACKPOTS.append(1)


def rare_jackpot(rng):
    for _ in range(3):
        if rng.random() < 1e-6:
            note_a_jackpot()
    return len(JACKPOTS)


def more_digits(rng):
    decimal.getcontext().prec += 1
    return rng.randint(1, 6)


@pytest.mark.parametrize(
    ("simulator", "lines"),
    [
        (rare_jackpot, ["in rare_jackpot: note_a_jackpot()", "in note_a_jackpot: JACKPOTS.append"]),
        (more_digits, ["in more_digits: decimal.getcontext().prec += 1"]),
    ],
)
def test_a_refusal_shows_the_calls_that_change_the_state(simulator, lines):
    with pytest.raises(OutOfReachError, match="state between trials") as refusal:
        exact_mean(simulator)
    shown = str(refusal.value).splitlines()[1:-1]
    assert all(line in text for line, text in zip(lines, shown, strict=True))


def test_a_masked_array_may_be_in_reach():
    gap, prizes = np.ma.masked, np.ma.array([1, 2, 3], mask=[0, 1, 0])
    assert exact_mean(lambda rng: prizes[rng.randrange(3)] is gap) * 3 == 1
