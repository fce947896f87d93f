"""Forgetting, deciding late and pausing anywhere: small games against every run, and large ones.

The small ones go without the checks, which would mend a wrong answer before a test could see it.
"""

from fractions import Fraction as F
from itertools import cycle, product
from math import comb

import numpy as np
import pytest

from exactprob import exact_law, exact_mean
from exactprob.engine.shortcuts.forgetting import FORGETTING
from exactprob.engine.shortcuts.linear import LAZY_INTEGERS
from exactprob.engine.shortcuts.totals import BOOKKEEPING
from exactprob.errors import SimulatorError
from exactprob.process import child
from tests.engine.test_conformance import engine, skip_checks
from tests.engine.test_random_abridged import source_of, table, true_law
from tests.engine.test_random_programs import load

pytestmark = pytest.mark.skipif(not child.CAN_FORK, reason="The engine is patched before a fork.")
PRELUDE = """
import copy, json, pickle
import numpy as np
from itertools import *

def fill(pack, hand, stop):
    while sum(hand) < stop:
        hand.append(pack.pop())

class Countdown:
    def __iter__(self):
        self.left = 5
        return self

    def __next__(self):
        self.left -= 1
        return self.left if self.left else next(iter(()))

class Walker:
    def __init__(self):
        self.log = [0]
"""


def paths_of(lines, without=()):
    """How many the engine takes to find the law, which must be that of brute force."""
    source = source_of(PRELUDE, lines)
    with engine(without) as (patch, paths):
        skip_checks(patch)
        assert dict(exact_law(load(source, readable=True))) == true_law(source)
    return int(paths)


LOGS = table("""
log = [0]
for turn in range(9):
    log.append((log[turn] + rng.randrange(2)) % 3)
return log[9]

log = [0] * 10
for turn in range(1, 10):
    log[turn] = (log[turn - 1] + rng.randrange(2)) % 3
return log[-1]

log = [rng.randrange(2), 0]
for turn in range(9):
    log.append((log[turn] + log[0] + rng.randrange(2)) % 3)
return log[10] + log[9]

walker = Walker()
while len(walker.log) < 10:
    walker.log.append((walker.log[len(walker.log) - 1] + rng.randrange(2)) % 3)
return walker.log[9]

log = [{"at": 0}]
for turn in range(9):
    log.append({"at": (log[turn]["at"] + rng.randrange(2)) % 3})
return log[9]["at"]

log = [0]
for turn in range(9):
    log.append((log[turn] + rng.randrange(2)) % 3)
    loop = log
return loop[9] + 3 * log[0]
""")


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("code", LOGS)
def test_what_is_left_behind_is_forgotten(code):
    assert 2 * paths_of([code], [BOOKKEEPING]) < paths_of([code], [BOOKKEEPING, FORGETTING])


LATE_USES = table("""
log[3]
log[1:3] == log[3:5]
log[:3] == other[:3]
log[2] in log[3:5]
log.count(1)
log[2] is None
log[2] is True
callable(log[2])
hasattr(log[2], "__len__")
type(log[2]) is int
isinstance(log[2], bool)
len(set(log[:4]))
repr(log[:3])
"%s" % log[2]
json.dumps(log[:3])
len(pickle.dumps(log[:3]))
copy.deepcopy(log)[2]
str(np.array(log[:3]).dtype)
tuple(log[:3])
log[::-1][5]
log.pop(2)
{0: "a"}.get(log[2])
""")


@pytest.mark.slow_after(2)
@pytest.mark.parametrize(
    ("use", "values"),
    [
        *((use, "[0, 1]") for use in LATE_USES),
        *product(LATE_USES[5:9], ["[True, None]", "['', len]"]),
    ],
)
def test_a_use_of_what_was_forgotten_refutes_the_guess(use, values):
    lines = [
        "log, other = [], []",
        "for turn in range(6):",
        f"    log.append(rng.choice({values}))",
        "    other.append(log[turn] if turn != 1 else 0)",
        "try:",
        f"    return repr({use})",
        "except TypeError:",
        "    return 'an error'",
    ]
    paths_of(lines, [BOOKKEEPING])


def test_a_list_that_holds_itself_is_rebuilt():
    lines = ["log = [0]", "for turn in range(6):", "    log += [rng.randrange(2), log]"]
    paths_of([*lines, "return log[-1][-1][-2] + 2 * len(log[-1])"], [BOOKKEEPING])


READINGS = table("""
return sum(rolls[k] > rolls[k - 1] for k in range(1, len(rolls)))

return any(rolls[k : k + 3] == [1, 1, 1] for k in range(len(rolls)))

return sum(a != b for a, b in zip(rolls, rolls[1:]))

run = best = 0
for roll in rolls:
    run = run + 1 if roll else 0
    best = max(best, run)
return best

for turn, roll in enumerate(reversed(rolls)):
    if roll:
        return turn + 10 * rolls[0]
return -1

return rolls[0] + 2 * rolls[-8] + 4 * rolls[rolls[1]] + 8 * rolls[::-1][0]

first = rolls[0]
rolls[0] = 5
return first + rolls[0] + rolls[1]

return rolls[0] + 2 * sum(rng.sample(rolls, 2))

try:
    return rolls[6 + rolls[0] + rolls[1]]
except IndexError as error:
    return str(error)

return rolls[0] + 2 * rng.choice(rolls) + 4 * (1 in rolls)
""")
LISTS = table("""
rolls = [rng.randrange(3) // 2 for _ in range(8)]
rolls = rng.choices([0, 1], k=8)
""")


@pytest.mark.slow_after(2)
@pytest.mark.parametrize(("making", "reading"), [*zip(cycle(LISTS), READINGS)])
def test_a_list_that_is_decided_late_has_the_law_of_every_run(making, reading):
    paths_of([making, reading])


def triple(rng, count=60):
    rolls = []
    for _ in range(count):
        rolls.append(rng.randint(1, 6))
    for k in range(2, len(rolls)):  # noqa: SIM110 - as it is often written.
        if rolls[k] == rolls[k - 1] == rolls[k - 2]:
            return True
    return False


@pytest.mark.slow
def test_a_triple_in_a_long_list():
    single, double = F(1), F(0)
    for _ in range(19):
        single, double = (single + double) * F(5, 6), single / 6
    assert exact_mean(lambda rng: triple(rng, 20)) == 1 - single - double


def test_a_crash_after_a_late_list_shows_its_draws():
    def ratio(rng):
        flips = [rng.randrange(2) for _ in range(30)]
        return flips[0] / flips[2]

    with pytest.raises(SimulatorError, match=r"the list gave \[0, \?, 0, \?"):
        exact_mean(ratio)


def press_on(rng, goal):
    purse, stakes, results, turn = 63, [], [], 0
    while purse < goal:
        stake = 2 * stakes[turn - 1] if turn and not results[turn - 1] else 1
        if stake > purse:
            break
        won = rng.randrange(3) < 1
        purse += stake if won else -stake
        stakes.append(stake)
        results.append(won)
        turn += 1
    return purse >= goal


@pytest.mark.slow
def test_a_martingale_with_its_logs():
    assert exact_mean(lambda rng: press_on(rng, 71)) == (1 - F(2, 3) ** 6) ** 8


@pytest.mark.slow
def test_a_walk_in_a_list_that_is_made_beforehand():
    def home(rng):
        places = [0] * 41
        for step in range(1, 41):
            places[step] = places[step - 1] + rng.choice([-1, 1])
        return places[-1] == 0

    assert exact_mean(home) == F(comb(40, 20), 2**40)


COMPARED = table("""
step = 1 if rng.randrange(12) < 5 else -1

roll = rng.randint(1, 12)
step = 2 if roll == 12 else 1 if roll > 7 else -1
""")


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("code", COMPARED)
def test_a_narrow_draw_that_is_only_compared_stays_a_range(code):
    body = [f"    {line}" for line in code.split("\n")]
    lines = ["place = 0", "for _ in range(3):", *body, "    place = abs(place + step)"]
    lines += ["return place"]
    assert 2 * paths_of(lines) < paths_of(lines, [LAZY_INTEGERS])


def test_a_legacy_draw_of_numpy_stays_a_range_and_is_an_int():
    def ticket():
        number = np.random.randint(10**6)
        return isinstance(number, int) and number < 1234

    assert exact_mean(ticket, max_paths=100) == F(1234, 10**6)
    assert exact_mean(lambda: int(np.arange(50)[np.random.randint(50)])) == F(49, 2)
    assert exact_mean(lambda: np.float64(0.5) * np.random.randint(50)) == F(49, 4)


ITERABLES = table("""
seats.values()
map(sum, seats.items())
map(sum, enumerate(seats))
filter(None, range(-1, 9))
map(sum, product(range(3), repeat=2))
map(sum, combinations(range(5), 2))
map(sum, pairwise(range(10)))
islice(count(), 9)
chain([1, 2], (), range(7))
repeat(1, 9)
""")


def loop_over(iterable, step="pass"):
    return [
        "seats, pot = dict.fromkeys(range(9), 1), 0",
        f"items = iter({iterable})",
        "for number in items:",
        "    pot = (2 * pot + rng.randrange(2) + number) % 5",
        f"    {step}",
        "return pot + 5 * next(items, 7)",
    ]


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("iterable", ITERABLES)
def test_paths_merge_while_an_iterator_is_live(iterable):
    assert paths_of(loop_over(iterable)) < 200


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "step",
    [
        "seats[8] = pot",
        "if pot == 4 and number == 1: seats[3], seats[8] = 0, seats.pop(8) + 1",
        "if pot == 4 and number == 1 and 9 not in seats: seats[9] = 1",
        "if pot == 4 and seats[0] == 1 == number: seats[0] = 2; next(items, 0)",
        "if pot == 4 and 8 in seats and len(seats) == 9: seats[9] = seats.pop(8) + 2",
    ],
)
def test_a_dict_may_change_while_it_is_iterated_over(step):
    lines = loop_over("seats.values()", step)
    paths_of(["try:", *(f"    {line}" for line in lines), "except RuntimeError:", "    return -1"])


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("iterable", ["map(abs, Countdown())", "map(sum, enumerate(Countdown()))"])
def test_an_iterator_that_rewinds_is_not_rebuilt(iterable):
    paths_of(loop_over(iterable, "if pot == 4: break"))


DEALS = table("""
pass
top = pack[-1]
spare = pack[:]
top = pack.pop(0)
""")


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("aside", DEALS)
def test_cards_that_are_turned_over_in_a_helper(aside):
    lines = ["pack, top, spare = [1, 2, 3, 4, 5], 0, [0]", "rng.shuffle(pack)"]
    lines += ["mine, bank = [pack.pop()], []", aside, "fill(pack, mine, 3)"]
    lines += ["fill(pack, bank, 1 + rng.randrange(3))"]
    paths_of([*lines, "return sum(mine) - sum(bank) + 20 * top + 200 * spare[-1]"])


def fill(pack, hand, stop):
    while sum(hand) < stop:
        hand.append(pack.pop())


@pytest.mark.slow
def test_two_long_hands_from_one_pack():
    def duel(rng):
        pack = [1, 2] * 15
        rng.shuffle(pack)
        mine, bank = [pack.pop(), pack.pop()], [pack.pop(), pack.pop()]
        fill(pack, mine, 20)
        fill(pack, bank, 20)
        return (sum(mine) > sum(bank)) - (sum(mine) < sum(bank))

    assert exact_mean(duel, max_paths=50_000) == 0  # The hands can change places in the pack.
