"""The check works on its own: a fault planted in the engine ends in a refusal or the right answer.

Each fault is first shown to give a wrong number when the check is off. A forked child inherits it.
"""

import math
from fractions import Fraction as F
from functools import partial

import pytest
import sympy
from flint import fmpq

from exactprob import exact_chain, exact_law, exact_mean
from exactprob.combinatorics import urns
from exactprob.engine import questions
from exactprob.engine.checking.checker import Checker
from exactprob.engine.kernel.executing.counters import Counters
from exactprob.engine.kernel.states.rebuilding import Builder
from exactprob.engine.kernel.states.snapshot import Snapshots
from exactprob.engine.kernel.uniforms.uniform import LazyUniform
from exactprob.engine.libraries import numpy_arrays, python_random
from exactprob.engine.shortcuts.cards import partial_shuffles, piles
from exactprob.engine.shortcuts.exchangeable import handfuls
from exactprob.engine.shortcuts.labels import domains
from exactprob.engine.shortcuts.linear.integers import LazyInteger
from exactprob.engine.shortcuts.ranks import ranked
from exactprob.engine.shortcuts.totals.running_totals import RunningTotal
from exactprob.errors import OutOfReachError
from exactprob.process import child
from exactprob.stats.significance import Finding, Significance

pytestmark = pytest.mark.skipif(not child.CAN_FORK, reason="Faults are planted before a fork.")
MILLION = 10**6


def wrap(owner, name, change):
    """A fault that changes what a function of the engine returns."""

    def plant(monkeypatch):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: change(original(*a, **k)))

    return plant


def replace(owner, name, value):
    return lambda monkeypatch: monkeypatch.setattr(owner, name, value)


def reversed_weights(table):
    return table[0], table[1][::-1], table[2]


def weighted(rng):
    return rng.choices([0, 1], [1, 3])[0]


def total(rng):
    return sum(rng.randrange(4) == 0 for _ in range(6))


def stack(rng):
    cards = [0, 1]
    for _ in range(2):
        cards.append(rng.randrange(2) + 2)
    return cards[0]


def wait(rng):
    rolls = 1
    while rng.randrange(3):
        rolls += 1
    return rolls


def kept_list(rng):
    faces = [rng.randrange(2)]
    rng.randrange(2)
    rng.randrange(2)
    return faces[0]


def top_card(rng):
    deck = list(range(12))
    rng.shuffle(deck)
    return deck.pop() < 6


class Shoe:
    def __init__(self, rng):
        self.cards = list(range(12))
        rng.shuffle(self.cards)


def sixes(rng):
    dice = [rng.randint(1, 6) for _ in range(12)]
    return len([die for die in dice if die == 6])


def wait_in_a_dict(rng):
    counts = {"rolls": 1}
    while rng.randrange(3):
        counts["rolls"] += 1
    return counts["rolls"]


def different_days(rng):
    days = set()
    for _ in range(3):
        days.add(rng.randrange(10))
    return len(days)


def any_cell(domain):
    cells = domain.cells
    return domain._part_of(cells[domain.attempt.walker.pick_unlogged([1] * len(cells))], 1)


def labels_from_any_cell(monkeypatch):
    monkeypatch.setattr("exactprob.engine.kernel.exploring.graph.CHECKPOINTS", (48,))
    monkeypatch.setattr(domains.LabelRange, "draw_one", any_cell)


def last_is_best(rng):
    *others, last = rng.sample(range(12), 12)
    return last > max(others)


def forget_the_sizes(winner, loser):
    loser._above, winner._size = winner, 1


def stretch(rng):
    return abs(rng.random() - 0.75)


def ceiling(rng):
    import numpy as np

    return np.ceil(rng.random() * 2)


def first_of_two(walker, cards):
    return walker.below(2)


def same_for_every_list(monkeypatch):
    encode = Snapshots._encode
    monkeypatch.setattr(
        Snapshots, "_encode", lambda self, x: encode(self, [0] if x in ([0], [1]) else x)
    )


FAULTS = {
    "weights": (wrap(python_random, "shares_of", reversed_weights), weighted, F(3, 4)),
    "convolution": (wrap(urns, "totals", reversed_weights), total, F(3, 2)),
    "rebuilding": (wrap(Builder, "new_list", lambda items: items[::-1]), stack, 0),
    "merging": (same_for_every_list, kept_list, F(1, 2)),
    "counters": (wrap(Counters, "take_out", lambda x: (x[0], 3 * x[1])), wait, 3),
    "partial shuffle": (replace(partial_shuffles, "deal_one", first_of_two), top_card, F(1, 2)),
    "face down": (
        replace(piles.Pile, "_ways", lambda self, others, masks: 1 + masks[0] % 2 * 20),
        lambda rng: Shoe(rng).cards[3] < 6,
        F(1, 2),
    ),
    "pools": (wrap(handfuls, "capped_binomial", lambda ways: ways[::-1]), sixes, 2),
    "totals": (replace(RunningTotal, "__add__", RunningTotal.__sub__), wait_in_a_dict, 3),
    "labels": (labels_from_any_cell, different_days, 10 - 10 * F(9, 10) ** 3),
    "ranks": (replace(ranked.Ranked, "_take", forget_the_sizes), last_is_best, F(1, 12)),
    "ranges": (
        replace(LazyInteger, "__gt__", LazyInteger.__le__),
        lambda rng: rng.randrange(100) > 89,
        F(1, 10),
    ),
    "uniforms": (replace(LazyUniform, "__abs__", lambda self: self), stretch, F(5, 16)),
    "numpy": (
        lambda patch: patch.setitem(numpy_arrays._ARITHMETIC, "ceil", math.floor),
        ceiling,
        F(3, 2),
    ),
    "a false error": (
        replace(LazyUniform, "__abs__", lambda self: 1 / 0),
        stretch,
        F(5, 16),
    ),
}


def always(rng, game):
    return game(rng)


def after_a_small_uniform(rng, game):
    return game(rng) if rng.random() < 1e-6 else 0


def after_twenty_heads(rng, game):
    for _ in range(20):
        if rng.getrandbits(1):
            return 0
    return game(rng)


def after_a_match(rng, game):
    if rng.randrange(MILLION) == rng.randrange(MILLION):
        return game(rng)
    return 0


GATES = {
    always: 1,
    after_a_small_uniform: F(1, MILLION),
    after_twenty_heads: F(1, 2**20),
    after_a_match: F(1, MILLION),
}


def gap_and_number(rng):
    """The last of 100 paths is rare. No draw follows it, so only a test can tell it apart."""
    return rng.random() - 2, rng.choices(range(100), [MILLION] * 99 + [1])[0]


class Ticket:
    def __init__(self, rng, is_read=False):
        self.gap, self.number = gap_and_number(rng)
        self.result = 0
        if is_read and self.number == 99:
            self.result = int(abs(self.gap) > 0)

    @property
    def prize(self):
        return int(abs(self.gap) > 0) if self.number == 99 else 0

    def __int__(self):
        return int(self.number == 99 and abs(self.gap) > 0)


class Plain:
    def prize(self, gap, number):
        return int(abs(gap) > 0)


class Derived(Plain):
    def prize(self, gap, number):
        return super().prize(gap, number) if number == 99 else 0


def prize_of(gap, number):
    try:
        return 0 // (number - 99)
    except ZeroDivisionError:
        return int(abs(gap) > 0)


def by_callback(rng):
    gap, number = gap_and_number(rng)
    return sum(map(prize_of, [gap], [number]))


NO_SOURCE = eval("lambda gap, number: int(abs(gap) > 0) if number == 99 else 0")
UNREWRITTEN = {
    "constructor": lambda rng: Ticket(rng, is_read=True).result,
    "property": lambda rng: Ticket(rng).prize,
    "operator": lambda rng: int(Ticket(rng)),
    "super": lambda rng: Derived().prize(*gap_and_number(rng)),
    "callback": by_callback,
    "no source": lambda rng: NO_SOURCE(*gap_and_number(rng)),
}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("where", UNREWRITTEN)
def test_a_rare_branch_gets_a_witness_in_code_that_is_not_rewritten(where, monkeypatch):
    FAULTS["uniforms"][0](monkeypatch)
    with pytest.raises(OutOfReachError, match="does not match real runs"):
        exact_mean(UNREWRITTEN[where])


def answer(ask, simulator):
    try:
        return ask(simulator)
    except OutOfReachError as refusal:
        assert "does not match real runs" in str(refusal)  # noqa: PT017
        return None


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.__name__)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_never_gives_a_wrong_mean(fault, gate, monkeypatch):
    plant, game, mean = FAULTS[fault]
    if gate is after_a_match and fault in ("ranges", "numpy", "face down", "labels"):
        pytest.skip("These drop the ranges, without which the gate has 10^12 paths.")
    simulator, truth = partial(gate, game=game), GATES[gate] * mean
    plant(monkeypatch)
    assert answer(exact_mean, simulator) in (None, truth)
    if fault != "a false error":
        monkeypatch.setattr(Checker, "check", lambda *_: "")
        assert exact_mean(simulator) != truth


@pytest.mark.parametrize("gate", [always, after_a_small_uniform])
@pytest.mark.parametrize("fault", ["weights", "convolution", "merging"])
def test_a_planted_fault_never_gives_a_wrong_law(fault, gate, monkeypatch):
    plant, game, _ = FAULTS[fault]
    truth = exact_law(simulator := partial(gate, game=game))
    plant(monkeypatch)
    assert answer(exact_law, simulator) in (None, truth)


def test_a_fault_in_a_shortcut_is_mended_by_dropping_it(monkeypatch):
    FAULTS["convolution"][0](monkeypatch)
    assert exact_mean(partial(after_a_small_uniform, game=total)) == F(3, 2 * MILLION)


def test_a_mismatch_shows_the_draws_and_both_outcomes(monkeypatch):
    monkeypatch.setattr(python_random.IdealRandom, "choice", lambda self, items: items[0])

    def prize(rng):
        return rng.choice([5, 7, 7, 7, 7, 7]) if rng.random() < 1e-6 else 0

    with pytest.raises(OutOfReachError) as refusal:
        exact_law(prize)
    text = str(refusal.value)
    assert "random gave a number from 0 to 1/1000000" in text
    assert "5" in text.splitlines()[0]
    assert "7" in text.splitlines()[0]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("game", [lambda rng: rng.randint(1, 6), wait])
def test_a_fault_in_the_solver_is_caught(game, monkeypatch):
    wrap(questions, "solved_means", lambda means: [means[0] * fmpq(5, 4)])(monkeypatch)
    assert answer(exact_mean, game) is None


def test_a_chain_is_checked(monkeypatch):
    def step(rng, square):
        return (square + weighted(rng)) % 3

    assert exact_chain(step, 0).checked.startswith("Checked against")
    FAULTS["weights"][0](monkeypatch)
    with pytest.raises(OutOfReachError, match="From the state"):
        exact_chain(step, 0)


def test_a_formula_is_checked_at_values_of_its_symbols(monkeypatch):
    p = sympy.Symbol("p")

    def coin(rng):
        return rng.choices([0, 1], [p, 4])[0]

    assert "at 3 values of the symbols" in exact_law(coin).checked
    FAULTS["weights"][0](monkeypatch)
    with pytest.raises(OutOfReachError, match="At p = "):
        exact_mean(coin)


def test_the_result_says_what_it_was_checked_against():
    law = exact_law(partial(after_twenty_heads, game=weighted))
    assert "real runs that were steered into" in law.checked
    assert law.checked in repr(law)


def test_a_way_out_that_every_trial_takes_needs_no_witness():
    def walk(rng, leak=False):
        place = 20
        while 0 < place < 40:
            place += rng.choice((-1, 1))
            if leak and rng.randrange(MILLION) == 0:
                return -1
        return place

    assert "steered" not in exact_law(walk).checked
    assert "steered" in exact_law(partial(walk, leak=True)).checked


def rare_prizes(rng):
    won = 0
    for _ in range(3):
        won += 10**9 * (rng.randrange(MILLION) == 0)
    return won


def endless_wait(rng):
    run, flips = 0, 0
    while run < 60:
        run = (run + 1) * rng.randrange(2)
        flips += 1
    return flips


@pytest.mark.parametrize(("game", "mean"), [(rare_prizes, 3000), (endless_wait, 2**61 - 2)])
def test_a_mean_that_real_runs_cannot_show_raises_no_alarm(game, mean):
    assert exact_mean(game) == mean


LEVEL = math.log(2 * 70_000 * 10 / 1e-12)


def test_the_threshold_for_a_share():
    """With no hit in n runs, the surprise is n log(1 / (1 - p))."""
    runs = math.ceil((LEVEL + math.log(7)) / math.log(2))
    assert Significance(10).of_share(0, runs, 0.5, 0.6, 7) is Finding.DIFFERS
    assert Significance(10).of_share(0, runs - 1, 0.5, 0.6, 7) is Finding.DOUBTFUL
    assert Significance(10).of_share(0.55, 10**4, 0.5, 0.6, 7) is Finding.FITS


def test_the_threshold_for_two_samples():
    """Two samples of n that do not overlap differ once 2 sqrt(level / 2n) is below 1."""
    runs = math.ceil(2 * LEVEL)
    for count, finding in ((runs, Finding.DIFFERS), (runs - 1, Finding.DOUBTFUL)):
        assert Significance(10).of_samples([0] * count, [(1, 2)] * count)[0] is finding
    assert Significance(10).of_samples([1.5] * runs, [(1, 2)] * runs)[0] is Finding.FITS


def test_the_threshold_for_a_mean():
    """For many runs, Catoni's bound is sqrt(2 level / n) standard deviations."""
    gap = 3 * math.sqrt(2 * LEVEL / 10**4)
    assert Significance(10).of_mean([1.01 * gap] * 10**4, 0, 9) is Finding.DIFFERS
    assert Significance(10).of_mean([-0.99 * gap] * 10**4, 0, 9) is Finding.DOUBTFUL


def test_a_range_that_is_forgotten_does_not_spoil_a_witness():
    def faces():
        yield from range(1, 7)

    def play(rng):
        total = 0
        for _ in range(2):
            if rng.randrange(10**6) == 0:
                total += 10**6
                break
        total += rng.choice(list(faces()))
        while rng.randrange(2):
            total += 0
        return total

    assert exact_mean(play) * 10**6 == 5_499_999


def test_a_rare_branch_that_is_settled_in_the_middle_of_a_deal():
    def aces(rng):
        hand = rng.sample(["A"] * 4 + ["x"] * 48, 5)
        return hand.count("A") >= 2 and hand[0] == "A"

    assert exact_mean(aces) == F(4, 52) * (1 - F(math.comb(48, 4), math.comb(51, 4)))
