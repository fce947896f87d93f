"""Each idiom that is rewritten gives Python's value and draws, and raises when it does."""

import collections
import itertools
import logging
import operator
import random
import time

import pytest

from exactprob import simulate, verify
from exactprob.errors import CompileError
from tests.jit.harness import differences, game_of


def tallies(dice):
    for face in range(1, 3):
        yield len([x for x in dice if x != face and x != 4])


SPACE = {
    **{module.__name__: module for module in (collections, itertools, logging, operator, time)},
    "Counter": collections.Counter,
    "defaultdict": collections.defaultdict,
    "product": itertools.product,
    "LOG": logging.getLogger(__name__),
    "PRIZES": {3: 1, 1: 0.5, 2: 4},
    "ROWS": [(5, 0.25), (7, 0.75)],
    "DECK": list(itertools.product(range(3), range(2))),
    "parity": lambda x: x % 2,
    "tallies": tallies,
}
COUNTING = (
    "c = Counter(dice); code(c) + code(c.keys()) + 3 * code(c.values())",
    "c = collections.Counter(x % 3 for x in dice); c[i] + 10 * c[1] + 100 * len(c)",
    "c = Counter(dice); (i in c) + 2 * (i in c.values()) + 4 * (i in c.keys()) + 8 * bool(c)",
    "max(Counter(dice).values())",
    "code([5 * x + n for x, n in Counter(dice).most_common()])",
    "code([5 * x + n for x, n in Counter(dice).most_common(i)])",
    "c = Counter(dice); c.get(i, 9) + 10 * c.pop(2) + 100 * len(c)",
    "c = Counter(dice); c.clear(); c[i] -= 1; code([x * n for x, n in c.items()])",
    "c = Counter(); for x in dice: c[x] += x; code(c.values())",
    "pairs = Counter(zip(dice, dice[1:])); pairs[1, 2] + 5 * pairs[i, i] + 25 * len(pairs)",
    "d = defaultdict(int); for x in dice: d[x] += 1; d[i] + 10 * code(d.keys())",
    "d = defaultdict(int); d[1] += 1; d[i]; unused = d[3] + 1; len(d)",
    "d = defaultdict(int); d[i] = 2; d.get(1, 5) + d.pop(2, 7) + 10 * len(d.items())",
    "d = defaultdict(int); d[i] += 1; d.clear(); d[2] + len(d)",
    "f = defaultdict(float); for x in dice: f[x] += x / 4; f[i] + sum(f.values())",
    "t = {}; for x in dice: t[x] = t.get(x, 0) + 1; code(t.values()) + t.get(i, 0)",
    "u = dict(); for x in dice: u[x] = u.get(x, 0) + 0.5; sum(u.values())",
    "v = {}; for x in dice: v[x] = v.setdefault(x, 3) + v.pop(i, 1); code(v.values())",
    "w = {x: x + i for x in dice}; code(w) + code(w.values())",
    "z = {2: 0, 1: 0}; z[i] += 1; code(z) + code(z.values())",
    "kept = []; for x in dice: kept = [max(kept + [x])] * 2; code(kept)",
    "hand = []; hand += dice; code(hand)",
    "grid = [[0], [0]]; for row in grid: row[0] = i; grid[1][0]",
    "grid = [[0], [0]]; for row in grid: row += dice; len(grid[1])",
)
KEYS = (
    "max(dice, key=dice.count) + 10 * min(dice, key=parity)",
    "max(dice, key=lambda i: i % 2) + 10 * i",
    "min((x + i for x in dice), key=abs, default=i) + 10 * max(dice, default=-1)",
    "max(i, 2, -2, key=abs)",
    "max(dice, key=lambda x: rng.randrange(2))",
    "max((rng.randrange(9) for _ in dice), key=lambda x: x % 3)",
    "max(enumerate(dice), key=operator.itemgetter(1))[0]",
    "code(sorted(dice, key=parity)) + 3 * code(sorted(dice * 3, key=parity, reverse=i > 1))",
    "code(sorted(dice, key=lambda x: rng.randrange(2)))",
    "dice.sort(key=lambda x: x // 2, reverse=True); code(dice)",
    "dice.sort(key=dice.count); code(dice)",
    "dice.sort(key=lambda x: len(dice) * x); code(dice)",
    "max(PRIZES, key=PRIZES.get) + 10 * code(PRIZES)",
    "rng.choices(list(PRIZES), weights=list(PRIZES.values()))[0]",
    "faces, weights = zip(*PRIZES.items()); rng.choices(faces, weights)[0]",
    "sides, chances = zip(*ROWS); rng.choices(sides, chances)[0]",
)
LOOPS = (
    "for turn in itertools.count():\n if rng.random() < 0.3: break; turn",
    "next(n for n in itertools.count(i, -3) if rng.random() < 0.3)",
    "code([n * x for n, x in zip(itertools.count(step=2, start=i), dice)])",
    "code([5 * a + b for a, b in product(dice, range(i))])",
    "code([25 * a + 5 * b + c for a, b, c in product((x for x in dice), repeat=3)])",
    "code([a + 2 * b + 4 * c + 8 * d for a, b, c, d in product(dice, (0, 1), repeat=2)])",
    "code([5 * a + b for a, b in itertools.combinations(dice, 2)])",
    "code([5 * a + b for a, b in itertools.combinations_with_replacement(dice, r=2)])",
    "code([25 * a + 5 * b + c for a, b, c in itertools.permutations(dice, 3)])",
    "for a, b in product(dice, dice): dice.append(a * b); code(dice)",
    "deck = list(product(range(3), range(2))); rng.shuffle(deck); code(deck.pop())",
    "deck = DECK[:]; rng.shuffle(deck); code(deck[i]) + code(rng.sample(DECK, 2)[1])",
    "if verbose: print(f'{i:2d} {dice!r}', end=''); if verbose: print('%d' % i); i",
    "if verbose: print('dice', dice, f'{i / 2}', str(dice)); if verbose: time.sleep(1); i",
    "if verbose: LOG.info('%s', dice); if verbose: logging.debug(f'{i:d}'); i",
    "assert i, f'{dice}'; if i == 1: raise ValueError(f'{i:d}'); i",
)
COMPREHENSIONS = (
    "code([x for x in dice if x != i and x != 2])",
    "code([x if x > 2 else -x for x in dice if x != i or rng.random() < 0.5])",
    "code([6 // (x - i) for x in dice if x > 1 if x < 4])",
    "code([code([x * y for y in dice if y > x]) for x in dice if x != i])",
    "code({x: i for x in dice if x != i and x != 1})",
    "k = 7; t = code([k for k in dice if k != i and k != 1]); k + 10 * t",
    "code([i for i in range(i) if i != 1]) + 100 * i",
    "sum(len([y for y in dice if y != x and y != i]) for x in dice)",
    "odd = lambda n: [y for y in range(n) if y != 2 and y != 0]; code(odd(i))",
    "code(tallies(dice))",
    "x = 9; for x in dice: pass; code([x + 1 for x in range(i)]) + 100 * x",
    "if i > 1: w = 3; t = code([w for w in dice]); t + w",
    "code([code([x for x in range(x)]) + x for x in dice])",
    "code([(lambda x: 2 * x)(x + i) for x in dice])",
    "code([x for x in dice for x in range(x)])",
    "while len([x for x in dice if x > 1]): dice.pop(); len(dice)",
)


@pytest.mark.slow
@pytest.mark.parametrize(
    "cases",
    [COUNTING, KEYS, LOOPS, COMPREHENSIONS],
    ids=["counting", "keys and tables", "loops and printing", "comprehensions"],
)
def test_it_plays_pythons_trials(cases, tmp_path):
    game = game_of(cases, tmp_path, SPACE)
    assert differences(cases, game, game) == set()


@pytest.mark.parametrize("read", ["x", "(lambda: x)()"])
def test_an_unset_name_that_a_comprehension_shares_is_never_read_as_zero(read):
    source = (
        "def game(rng):\n"
        "    hand, luck = [x for x in range(2)], rng.randrange(10**5)\n"
        "    if luck > 50_000: x = 1\n"
        f"    return luck >= 50_000 and {read} == hand[1]\n"
    )
    exec(compile(source, "<no source>", "exec"), space := {})
    with pytest.raises((NameError, CompileError), match=r"access (local|free)|Rename one"):
        simulate(space["game"], 10**7, jit=True)


def unset_in_a_lambda(rng):
    luck = rng.randrange(10**5)
    if luck > 50_000:
        x = 1
    return luck >= 50_000 and (lambda: x)() == 1


def unset_in_a_comprehension(rng):
    luck = rng.randrange(10**5)
    if luck > 50_000:
        x = luck
    return luck >= 50_000 and sum([x for _ in range(2)]) > 1


@pytest.mark.parametrize("game", [unset_in_a_lambda, unset_in_a_comprehension])
def test_an_unset_name_that_is_captured_is_never_read_as_zero(game):
    with pytest.raises(NameError, match="variable 'x'"):
        simulate(game, 10**7, jit=True)


LOOT = {"sword": 1, "gold": 3}


def loot_twice():
    from collections import Counter

    found = Counter(random.choices(list(LOOT), weights=list(LOOT.values()), k=2))
    return max(LOOT, key=lambda name: found[name])


@pytest.mark.slow
def test_idioms_work_on_words_and_on_the_global_generator():
    assert verify(loot_twice, {"sword": "7/16", "gold": "9/16"}, jit=True)


def rarely_prints(rng):
    if rng.randrange(10**4) == 0:
        print(f"{rng.random():.2f}")
    return True


def test_a_line_that_was_left_out_is_never_skipped():
    with pytest.raises(CompileError, match=r"(?s)a trial reaches a line.*print\(f"):
        simulate(rarely_prints, 10**7, jit=True)
