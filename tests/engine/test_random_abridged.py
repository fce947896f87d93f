"""Random programs for the shortcuts that wait for a large game, here taken in games small enough
for brute force. Every branch gets a witness, so the draws that each shortcut records are tested.
"""

import math
import sys
from fractions import Fraction

import pytest

from exactprob import exact_law, exact_mean
from exactprob.engine.shortcuts import load_families
from exactprob.errors import SimulatorError
from tests.engine.table_rows import Row, each_row, program_that_needs
from tests.engine.test_random_programs import indented, law_of_every_run, load

SMALL = {
    "CHECKPOINTS": (4, 6, 12, 24),
    "_VARIED": 2,
    "MOST_ORDERS": 3,
    "_FEW_KINDS": 2,
    "_FEW_RESULTS": 3,
    "_MANY_KINDS": 2,
    "_MANY_FACES": 2,
    "FEWEST_LABELS": 3,
    "_FEWEST_STATES": 4,
    "_FEWEST_LISTS": 20,
    "_LONG_LIST": 4,
    "_BUSHY_PATHS": 200,
    "_LITTLE_DONE": 0.75,
    "_FEWEST_UNDEALT": 2,
    "_MANY_OF_A_KIN": 2,
    "_SURE": math.inf,
    "_WITNESS_WALKS": 100,
}


def lower_thresholds(patch):
    load_families()
    modules = [m for name, m in sys.modules.items() if name.startswith("exactprob.engine")]
    for name, value in SMALL.items():
        owners = [module for module in modules if hasattr(module, name)]
        assert owners, name
        for module in owners:
            patch.setattr(module, name, value)


@pytest.fixture(scope="module", autouse=True)
def small_games_count_as_large(brief_checks):
    with pytest.MonkeyPatch.context() as patch:
        lower_thresholds(patch)
        yield


def source_of(prelude, lines):
    body = indented("\n".join(lines).splitlines())
    return "\n".join([prelude, "def play(rng):", *body, ""])


def true_law(source):
    return law_of_every_run(load(source, readable=False), most_runs=40_000)


def assert_engine_gives(source, truth):
    print(source)
    play = load(source, readable=True)
    assert dict(exact_law(play)) == truth
    if all(isinstance(outcome, int | Fraction) for outcome in truth):
        assert exact_mean(play) == sum(x * chance for x, chance in truth.items())


def agrees_with_brute_force(prelude, lines):
    source = source_of(prelude, lines)
    assert_engine_gives(source, true_law(source))


def assert_row_is_answered(row, write):
    assert_engine_gives(*program_that_needs(row, write, true_law))


def table(text):
    return text.strip().split("\n\n" if "\n\n" in text else "\n")


def branching(values):
    """Each value steers a branch, and all are returned."""
    steps = [
        f"seen.append({value})\nif seen[-1] and rng.randrange(2):\n    seen.append(0)"
        if i == 0
        else f"seen.append({value})"
        for i, value in enumerate(values)
    ]
    return ["seen = []", *steps, "return repr(seen)"]


BOOKS = """
import copy, statistics
from fractions import Fraction

class Player:
    def __init__(self):
        self.turns, self.log, self.text = 0, [], ""

    @property
    def doubled(self):
        return 2 * self.turns

def won(player, amount):
    player.turns += amount
    return player.turns, amount
"""
ENTRIES = table("""
p.turns += roll
p.turns -= 1
p.turns = 2 * p.turns + 1
p.turns = 0 if roll == 2 else p.turns
q.turns += p.turns
q.turns = p.doubled
p, q = q, p
q = copy.deepcopy(p)
stats["wins"] += roll == 1
stats["money"] += Fraction(roll, 2)
stats[roll] = turn
pair = (pair[1] + roll, pair[0])
pair = won(p, roll)
p.log.append(roll)
p.log.append(p.turns)
p.log += [roll, 1]
q.log = p.log
p.log.clear() if roll == 2 else None
p.text += "HTT"[roll]
visited.add((turn, roll))
n += roll
n += p.turns
if p.log[-2:] == [1, 1]: break
if len(p.log) > 1 and p.log[-1] == p.log[-2]: n += 1
if p.text.endswith("HT"): break
if "TT" in p.text: q.turns += 1
if 2 in p.log: continue
if p.turns > 4: break
if p.turns is q.turns: n += 1
n += sum(won(p, rng.randrange(2))[1] for _ in range(1 + (turn == 3)))
""")
TOTALS = table("""
p.turns
p.turns + n
q.turns - 3 * p.turns
p.turns if roll else 0
p.turns > 2
(p.turns, roll)
stats["wins"] + stats["money"]
stats["money"] / 3
pair[0]
len(p.log)
sum(p.log) + len(q.log)
p.log.count(1)
max(p.log, default=0) - min(q.log, default=0)
len(set(p.log))
bool(p.log)
len(p.text) + p.text.count("T")
p.text[-2:]
type(statistics.mean(p.log or [0])).__name__
len(visited) + len(stats)
isinstance(p.turns, int) + n
roll
""")


def bookkeeping(pick):
    start = "p, q, n, pair, visited = Player(), Player(), 0, (0, 1), set()"
    loop = ["for turn in range(5):", *indented(["roll = rng.randrange(3)", *pick.some(ENTRIES, 4)])]
    end = f"return {pick.only(TOTALS)}"
    return source_of(BOOKS, [start, 'stats = {"wins": 0, "money": 0}', *loop, end])


@pytest.mark.slow
@each_row((ENTRIES, "pass"), (TOTALS, "0"))
def test_bookkeeping(row):
    assert_row_is_answered(row, bookkeeping)


DICE = """
import heapq
from collections import Counter

def roll(rng, count):
    dice = []
    for _ in range(count):
        die = rng.randint(1, 4)
        dice.append(die)
    return dice
"""
POOLS = table("""
[rng.randint(1, 4) for _ in range(4)]
roll(rng, 4)
sorted(rng.choice([1, 1, 3, 7]) for _ in range(4))
rng.choices([0, 2, 5], [1, 2, 1], k=4)
rng.sample([1, 1, 2, 3, 3, 4], 4)
rng.sample(range(6), 3)
""")
READINGS = table("""
sum(sorted(a)[-2:])
sorted(a, reverse=True)[1]
sorted(a)[::2]
sorted(a) == [1, 1, 3, 3]
list(reversed(sorted(a)))
a.sort() or a[0]
a[0]
max(a) - min(a)
sum(a)
len(a)
a.count(1)
3 in a
heapq.nlargest(2, a)
sum(d >= 3 for d in a)
sum(d for d in a if d % 2)
len([d for d in a if d < k])
max((d for d in a if d <= 3), default=0)
any(d == k for d in a)
all(d > 1 for d in a)
sum(12 // (d - 7) for d in a)
max(a.count(d) for d in a)
len(set(a))
len({d // 2 for d in a})
sorted(set(a))
len(set(a) & {1, 2, 5})
set(a) == {1, 3}
set(a) >= {1, 2}
sorted(Counter(a).values())
max(Counter(a).values())
Counter(a)[3]
Counter(a).most_common(1)[0][1]
Counter(a).most_common(1)
any(c >= 3 for c in Counter(a).values())
sum(x > y for x, y in zip(sorted(a, reverse=True), sorted(roll(rng, 3), reverse=True)))
sum(2 if x < y else x == y for x, y in zip(sorted(roll(rng, 3)), sorted(a)))
sum(x - y for x, y in zip(sorted(a), sorted(roll(rng, 3))) if x > y)
len(set(a) & set(rng.sample(range(6), 2)))
""")


def pools(pick):
    return source_of(DICE, [f"a, k = {pick.only(POOLS)}, 3", *branching(pick.some(READINGS, 3))])


@pytest.mark.slow_after(1)
@each_row((POOLS, "[1]"), (READINGS, "None"))
def test_pools(row):
    assert_row_is_answered(row, pools)


CARDS = """
import enum
from collections import Counter, namedtuple

Named = namedtuple("Named", "rank suit")

class Suit(enum.Enum):
    S = 1
    H = 2

class Card:
    def __init__(self, rank, suit):
        self.rank, self.suit = rank, Suit[suit]

    def __getitem__(self, place):
        return (self.rank, self.suit.name)[place]

    def is_high(self):
        return self.rank > 1

PAIRS = [(0, "S"), (1, "S"), (2, "S"), (1, "H"), (2, "H")]
"""
DECKS = table("""
list(PAIRS)
[*PAIRS[:4], PAIRS[0]]
[Named(*pair) for pair in PAIRS]
[Card(*pair) for pair in PAIRS]
""")
LOOKS = table("""
deck[0][0] == 1
deck[1][1] != "S"
deck[2][0] >= 1
deck[3][0] in {0, 2}
deck[0][0] + deck[1][0]
deck[1][0] % 2 == 0
deck[0][0] > deck[2][0]
deck[0][1] == deck[3][1]
deck[2] == (1, "S")
deck[1] in PAIRS[:2]
getattr(deck[0], "rank", 0) == 2
deck[1].is_high() if hasattr(deck[1], "is_high") else 0
deck.pop()[1] == "H"
"".join(card[1] for card in deck[:2])
len({suit for _, suit in deck[:3]})
sorted(Counter(rank for rank, _ in deck[:3]).values())
sum(card[0] for card in deck[:3])
any(card[0] == i for i, card in enumerate(deck))
sum(card[0] != i for i, card in enumerate(deck))
rng.shuffle(deck) if len(deck) < 5 else 0
""")


def decks(pick):
    start = [f"deck = {pick.only(DECKS)}", "rng.shuffle(deck)"]
    looks = [f"(lambda x: x if type(x) is bool else repr(x))({x})" for x in pick.some(LOOKS, 4)]
    return source_of(CARDS, [*start, *branching(looks)])


@pytest.mark.slow_after(1)
@each_row((DECKS, "[]"), (LOOKS, "0"))
def test_decks(row):
    assert_row_is_answered(row, decks)


AGAIN = table("""
seen.append(deck[0] == 1)
seen.append(deck[1] > 1)
seen.append(deck[0] + 0)
seen.append(deck.pop() % 2 == 0)
kept = deck[0]
seen.append(kept == deck[0])
seen.append(sum(deck[:3]))
rng.shuffle(deck)
rng.shuffle(deck)
""")
SMALL_DECKS = ["[0, 1, 2, 3]", "[1, 1, 2, 3]"]


def shuffled_again(pick):
    start = [f"deck, seen, kept = {pick.only(SMALL_DECKS)}, [], 0", "rng.shuffle(deck)"]
    end = ["if deck[-1] == 3:", "    return kept == 3", "return repr(seen)"]
    return source_of("", [*start, *pick.some(AGAIN, 5), *end])


@pytest.mark.slow_after(1)
@each_row((AGAIN, "pass"), (SMALL_DECKS, "[]"))
def test_decks_that_are_shuffled_again(row):
    assert_row_is_answered(row, shuffled_again)


RANKINGS = table("""
best = max(ranks[:2])
seen.append(next((r for r in ranks[2:] if r > best), None) == 4)

best = -1
for r in ranks:
    seen.append(r > best)
    best = max(best, r)

best = min(ranks[:2])
for r in ranks[2:]:
    if r < best:
        seen.append(r == 0)
        break

seen.append(ranks[0] > ranks[1])

seen.append(ranks[2] >= ranks[3])

seen.append(max(ranks[:2]) > max(ranks[2:]))

seen.append(ranks.index(max(ranks)))

seen.append(ranks[1] == max(ranks[:3]))

seen.append(max([max(ranks[:2]), ranks[2]]) == ranks[0])

seen.append(ranks[3] == 4)

seen.append(max(ranks) < 4)

seen.append(ranks[2] > 2)
""")
SAMPLES = ["rng.sample(range(5), 4)", "rng.sample(range(5), 5)"]


def ranks(pick):
    start = f"ranks, seen = {pick.only(SAMPLES)}, []"
    end = ["if seen and seen[0] and rng.randrange(2):", "    return 0", "return repr(seen)"]
    return source_of("", [start, *pick.some(RANKINGS, 3), *end])


@pytest.mark.slow_after(1)
@each_row((RANKINGS, "pass"), (SAMPLES, "[]"))
def test_ranks(row):
    assert_row_is_answered(row, ranks)


LABELS = table("""
a.add(x)
b.add(x) if x in a else a.add(x)
a.discard(x)
missing.discard(x)
counts[x] += 1
firsts[x] = firsts.get(x, 0) + 1
lazy[x] += turn % 2
flags[x - 1] = True
n += x in a
n += x == last
n += flags[x - 1]
n += x == 1
last = x
if x in b: break
if not missing or all(flags): break
a = set() if x == last else a
word |= rng.getrandbits(2) if turn < 2 else 0
word ^= rng.getrandbits(2) & word if turn == 2 else 0
""")
SUMMARIES = table("""
n
len(a) - len(b)
a == b
a == set(range(1, 5))
len(missing) + n
max(counts.values(), default=0)
repr(sorted(firsts.values()))
sum(c == 1 for c in lazy.values()) + len(lazy)
sum(flags) + flags.count(False) * 5
last in a
repr(sorted(a))
word == 3
word.bit_count()
word % 2
""")


def labels(pick):
    made = {
        "a": "set()",
        "b": "set()",
        "missing": "set(range(1, 5))",
        "counts": "Counter()",
        "firsts": "{}",
        "lazy": "defaultdict(int)",
        "flags": "[False] * 4",
    }
    start = ["n, word, last = 0, 0, None", *(f"{name} = {new}" for name, new in made.items())]
    loop = ["for turn in range(4):", *indented(["x = rng.randint(1, 4)", *pick.some(LABELS, 4)])]
    prelude = "from collections import Counter, defaultdict"
    return source_of(prelude, [*start, *loop, f"return {pick.only(SUMMARIES)}"])


@pytest.mark.slow_after(1)
@each_row((LABELS, "pass"), (SUMMARIES, "0"))
def test_labels(row):
    assert_row_is_answered(row, labels)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row", "write"),
    [
        (Row(READINGS, "sum(12 // (d - 7) for d in a)", "0"), pools),
        (Row(LOOKS, 'deck.pop()[1] == "H"', "0"), decks),
        (Row(AGAIN, "seen.append(deck.pop() % 2 == 0)", "pass"), shuffled_again),
    ],
    ids=["a die of 7", "a deck that is too short", "an empty deck"],
)
def test_a_program_that_can_raise_is_refused(row, write):
    """These are the only refusals. In the tests above, every program must get its answer."""
    source, _ = program_that_needs(row, write, true_law, raises=True)
    with pytest.raises(SimulatorError, match="raised"):
        exact_law(load(source, readable=True))
