"""The proof that a turn sets all that it reads. It is asked directly, and no turn is played."""

import random
import runpy
import textwrap

import pytest

from exactprob.programs.lifting.belongings import belongings_of
from exactprob.programs.turn_proof.stale_reads import stale_reads

START = """
import collections, copy, dataclasses, enum, functools, heapq, itertools
import numpy as np
class Player:
    def __init__(self):
        self.score, self.hand = 0, []
    def reset(self):
        self.score = 0
        self.hand = []
    def draw(self):
        self.hand.append(random.randint(1, 6))
        self.score += self.hand[-1]
        return self.score
p, q = Player(), Player()
players, deck, grid = [p, q], list(range(9)), [[0, 0], [0, 0]]
a, m, d, seen = np.zeros(3), np.zeros((2, 2)), {"x": 0, "y": 0}, set()
def die(): return random.randint(0, 1)
"""

# What comes before the loop; the statement that makes a turn harmless; the rest; what it resets.
RESET = {
    "attribute": ("", "p.score = 0", "p.score += die(); return p.score", "p.score"),
    "method": ("", "p.reset()", "return p.draw()", "p.score"),
    "each player": ("", "for x in players: x.reset()", "return p.draw() > q.draw()", "q.score"),
    "listed players": ("", "for x in (p, q): x.reset()", "return q.draw()", "q.hand"),
    "by index": ("", "for i in range(len(players)): players[i].reset()", "return q.draw()", "q."),
    "enumerated": ("", "for i, x in enumerate(players): x.reset()", "return q.draw()", "q.score"),
    "in step": ("", "for x, y in zip(players, grid): y[0] = 0", "grid[1][0] += 1", "grid[1]"),
    "values": ("t = {1: p, 2: q}", "for x in t.values(): x.reset()", "return q.draw()", "q.score"),
    "items": ("t = {1: p, 2: q}", "for k, x in t.items(): x.reset()", "return q.draw()", "q.score"),
    "step by step": ("", "a[0] = 0", "for t in (1, 2): a[t] = a[t - 1] + die()\nreturn a[-1]", "a"),
    "spelled out": ("", "for k in d: d[k] = 0", "k = 'xy'[die()]; d[k] = d[k] + 1; return d", "d"),
    "born again": ("", "p.__init__()", "return p.draw()", "p.score"),
    "any player": ("", "p.reset(); q.reset()", "return random.choice(players).draw()", "p.score"),
    "by a key": (
        "",
        "p.score = q.score = 0",
        "p.score += die(); return max(players, key=lambda x: x.score) is p",
        "p.score",
    ),
    "cleared": ("", "p.hand.clear()", "p.hand.append(die()); return sum(p.hand)", "p.hand"),
    "deleted": ("", "del deck[:]", "deck.append(die()); return len(deck)", "deck"),
    "refilled": ("", "deck[:] = range(9)", "random.shuffle(deck); return deck.pop()", "deck"),
    "shuffled": ("", "random.shuffle(deck)", "return deck[:2]", "deck"),
    "shuffled array": ("", "np.random.shuffle(a)", "return a[0]", "a"),
    "shuffled by its own": (
        "g = np.random.default_rng()",
        "g.shuffle(deck)",
        "return deck[0]",
        "deck",
    ),
    "shuffled elsewhere": (
        "from random import shuffle\ndef mix(cards): shuffle(cards)",
        "mix(deck)",
        "return sum(x for x in deck[:3])",
        "deck",
    ),
    "filled": ("", "a.fill(0)", "a[die()] += 1; return a.max()", "a"),
    "assigned": ("", "m[:] = 0", "m[die(), die()] = 1; return m.sum()", "m"),
    "through a row": ("", "m[:, :] = 0", "row = m[die()]; row += 1; return m[0, 0]", "m"),
    "through a view": ("", "m[...] = 0", "m.ravel()[die()] = 1; return np.sum(m)", "m"),
    "item by item": ("", "for i in range(9): deck[i] = die()", "return sum(deck)", "deck"),
    "grid": (
        "",
        "for row in grid: row[0] = row[1] = 0",
        "grid[die()][die()] = 1; return grid[0] == grid[1]",
        "grid[0]",
    ),
    "one key": ("", "d['x'] = 0", "d['x'] += die(); return d['x'] + d['y']", "d"),
    "every key": ("", "for k in d: d[k] = 0", "d[random.choice('xy')] += 1; return d['x']", "d"),
    "set": ("", "seen.clear()", "seen.add(die()); return 0 in seen", "seen"),
    "heap": ("", "deck.clear()", "heapq.heappush(deck, die()); return deck[0]", "deck"),
    "global": (
        "g = 0\ndef start():\n    global g\n    g = 0\n"
        "def go():\n    global g\n    g += die()\n    return g if die() else go()",
        "start()",
        "return go()",
        "g",
    ),
    "class attribute": ("Player.k = 0", "Player.k = die()", "return Player().k", "Player.k"),
    "in a new object": (
        "class Game:\n    def __init__(self, x): self.x = x\n"
        "    def go(self): return self.x.draw()",
        "p.reset()",
        "return Game(p).go()",
        "p.score",
    ),
    "in a dataclass": (
        "@dataclasses.dataclass\nclass Pair:\n    x: object\n    y: int = 0",
        "p.reset()",
        "return Pair(p).x.draw()",
        "p.score",
    ),
    "in a new list": ("", "p.reset()", "xs = []; xs.append(p); return xs.pop().draw()", "p.score"),
    "in a new dict": ("", "p.reset()", "return [y.draw() for _, y in {1: p}.items()]", "p.score"),
    "as a key": ("", "p.reset()", "return [x.draw() for x in {p: 1}]", "p.score"),
    "zipped": ("", "p.reset()", "return [x.draw() for _, x in enumerate([p])]", "p.score"),
    "mapped": ("", "p.reset()", "return list(map(Player.draw, [p]))", "p.score"),
    "bound": ("go = functools.partial(p.draw)", "p.reset()", "return go()", "p.score"),
    "closed over": ("", "p.reset()", "x = p; f = lambda: x.draw(); return f()", "p.score"),
    "default": ("def f(x=p): return x.draw()", "p.reset()", "return f()", "p.score"),
    "starred": ("def f(*xs): return xs[0].draw()", "p.reset()", "return f(*[p])", "p.score"),
    "yielded": ("def f(): yield p", "p.reset()", "return next(f()).draw()", "p.score"),
    "by its name": ("", "p.reset()", "return getattr(p, 'draw')()", "p.score"),
    "swapped": (
        "",
        "q.reset()",
        "x, y = Player(), q\nwhile die(): x, y = y, x\nreturn x.draw()",
        "q.",
    ),
    "after an error": (
        "",
        "p.reset()",
        "try:\n    x = p; 1 / die(); x = Player()\nexcept ZeroDivisionError: pass\nreturn x.draw()",
        "p.score",
    ),
    "matched": ("", "p.reset()", "match [p]:\n    case [x]: return x.draw()", "p.score"),
    "property": (
        "class B:\n    k = 0\n    @property\n    def v(self): return self.k\nb = B()",
        "b.k = die()",
        "return b.v",
        "b.k",
    ),
    "operator": (
        "class B:\n    k = 0\n    def __lt__(self, other): return self.k < other\nb = B()",
        "b.k = die()",
        "return b < 1",
        "b.k",
    ),
    "parent": (
        "class B(Player):\n    def draw(self): return super().draw()\nb = B()",
        "b.reset()",
        "return b.draw()",
        "b.score",
    ),
    "shallow copy": ("", "p.hand.clear()", "return copy.copy(p).draw()", "p.hand"),
}

HARMLESS = {
    "copies": "for x in (deck[:], list(deck), deck.copy(), deck * 2, sorted(deck)): x.pop()",
    "deep copy": "x = copy.deepcopy(players); x[0].draw(); x.pop()",
    "rows of a copy": "x = [row[:] for row in grid]; x[0][0] = 1; return x, grid",
    "sample": "x = random.sample(deck, 3); x.sort(); x.pop(); return deck[0]",
    "order unread": "x = random.choice(deck), len(deck); random.shuffle(deck); return x",
    "only written": "p.score = die(); p.hand.append(1)",
    "numbers of arrays": "x = m.sum() + m[0][1] + len(m); x += 1; y = a * 2; y[0] = 1; return a, m",
    "counted": "x = collections.Counter(deck); x[0] += 1; return x.most_common(1), deck",
}

DOUBTFUL = {
    "reset last": ("", "x = p.draw(); p.reset(); return x", "p.score"),
    "bound in the turn": ("", "return functools.partial(Player.draw, p)()", "p.score"),
    "the other one": ("", "random.choice(players).reset(); return p.draw()", "p.score"),
    "no turn of a loop": ("", "for _ in range(die()): p.reset()\nreturn p.draw()", "p.score"),
    "left early": (
        "",
        "for x in players:\n    x.reset()\n    if die(): break\nq.draw()",
        "q.score",
    ),
    "short circuit": ("", "die() and p.reset(); return p.draw()", "p.score"),
    "never iterated": ("", "(p.reset() for _ in [1]); return p.draw()", "p.score"),
    "error first": (
        "",
        "try:\n    1 / die(); p.reset()\nexcept Exception: pass\np.draw()",
        "p.score",
    ),
    "one item short": ("", "for i in range(8): deck[i] = 0\ndeck[die()] = 1\nsum(deck)", "deck"),
    "a short zip": ("", "for x, _ in zip(players, [1]): x.reset()\nq.draw()", "q.score"),
    "a step ahead": ("", "for t in (0, 1): a[t] = a[t + 1] + die()", "a"),
    "a count that grows": ("", "a[0] = t = 0\nwhile die(): a[t] += 1; t = t + 1", "a"),
    "moved by a shuffle": ("", "deck[0] = die(); random.shuffle(deck); return deck[1]", "deck"),
    "weights": ("", "x = random.choices(deck, range(9)); random.shuffle(deck); return x", "deck"),
    "put in place": ("", "np.add(a, 1, out=a); return a[0]", "a"),
    "put by position": ("", "np.add(a, 1, a); return a[0]", "a"),
    "added at": ("", "np.add.at(a, [0], 1); return a[0]", "a"),
    "unbound method": ("", "list.append(deck, 1); return len(deck)", "deck"),
    "keys that grow": ("c = collections.defaultdict(int)", "c[die()]; return len(c)", "c"),
    "lists that grow": (
        "c = collections.defaultdict(list)",
        "x = c[die()]; x.append(1); len(x)",
        "c",
    ),
    "forgiven": ("", "if die(): y = 1\ntry: return y\nexcept NameError: return 0", "y"),
    "seeded": ("", "if die(): random.seed(1)", "seed"),
    "cached draw": ("f = functools.cache(lambda: die())", "return f()", "cache"),
    "cached list": ("f = functools.cache(lambda: [])", "f().append(1); return len(f())", "cache"),
    "library's object": ("import queue\nb = queue.SimpleQueue()", "b.put(1)", "b"),
    "Enum's list": ("E = enum.Enum('E', {'A': []})", "E.A.value.append(1); len(E.A.value)", "list"),
}


def doubts(script, before, *lines):
    body = textwrap.indent("\n".join(lines), "    ")
    name = f"game{abs(hash(body))}.py"
    turn = runpy.run_path(str(script(f"{START}{before}\ndef turn():\n{body}", name)))["turn"]
    return list(stale_reads(turn, [], belongings_of(turn), ()).doubts)


@pytest.mark.parametrize("name", RESET)
def test_a_reset_must_come_on_every_way(name, script):
    before, reset, rest, place = RESET[name]
    assert doubts(script, before, reset, rest) == []
    nearly = doubts(script, before, f"if random.random() > 1e-9:\n    {reset}", rest)
    assert any(x.startswith(place) for x in nearly), nearly


@pytest.mark.parametrize("name", HARMLESS)
def test_what_changes_nothing_that_is_read(name, script):
    assert doubts(script, "", HARMLESS[name]) == []


@pytest.mark.parametrize("name", DOUBTFUL)
def test_what_may_be_read_is_named(name, script):
    before, turn, place = DOUBTFUL[name]
    assert any(place in x for x in doubts(script, before, turn))


STEPS = """p.reset(); q.reset(); x.reset(); x = p; x = q; x = Player(); x = random.choice(players)
x, y = y, x; y = copy.copy(x); y = copy.deepcopy(x); x.hand = xs; x.hand = y.hand; xs = x.hand
xs = []; xs = deck; xs = xs[:]; xs = grid[die()]; xs += [1]; xs.clear(); xs.append(die())
xs[:] = [1, 2]; xs.reverse(); xs[0] = die(); xs[-1] = 3; xs[die()] = 4; deck[:] = range(9)
x.score = die(); x.score += 1; out.append(x.score); out.append(x.draw()); out.append(sum(xs))
out.append(len(xs)); out.append(xs[0]); out.append(str(grid)); out.append(x.hand == y.hand)
d['x'] = die(); d[die()] = 1; d.clear(); d.update(x=0, y=1); d.pop('y', 0); out.append(d.get('x'))
out.append(list(d)); out.append(str(d)); d['x'] = xs; xs = d.get('x') or []; d.setdefault('z', xs)
a[0] = die(); a[:] = 0; a[1:] = 1; v = a[1:]; v = m[0]; v = m.T; v = v * 1; v += 1; v[0] = 2
m.fill(0); out.append(a[0]); out.append(a.sum()); out.append(m[0, 1]); out.append(v.sum())
box = [xs, xs]; xs = box[0]; xs = max(box, key=len); box = list(zip(box, box))[0]; f()
f = x.reset; f = lambda: xs.append(5); f = xs.clear; grid[0] = [0, 0]; grid[1] = xs; return out"""
FRAMES = ["if die():", "for _ in range(die()):", "for x in players:", "for xs in grid:", "try:"]


def random_block(rng, depth):
    for _ in range(rng.randint(1, 3 + 3 * depth)):
        if depth and rng.random() < 0.2:
            yield (head := rng.choice(FRAMES))
            yield from (f"    {line}" for line in random_block(rng, depth - 1))
            yield from ["    1 / die()", "except Exception: pass"] if head == "try:" else []
        else:
            yield rng.choice(STEPS.replace("\n", "; ").split("; "))


@pytest.mark.parametrize("count", [20, pytest.param(600, marks=pytest.mark.slow)])
def test_with_no_doubt_the_draws_alone_decide_a_real_turn(count, script):
    rng, proved = random.Random(count), 0
    start = "out, x, y, xs, v, f = [], p, Player(), [0], np.zeros(2), int\nbox = [xs]"
    for number in range(count):
        body = textwrap.indent("\n".join([start, *random_block(rng, 2), "return out"]), "    ")
        path = script(f"{START}\ndef turn():\n{body}", f"random_game{number}.py")
        turn = runpy.run_path(str(path))["turn"]
        if not stale_reads(turn, [], belongings_of(turn), ()).doubts:
            proved += 1
            outcomes = {}
            for seed in [*range(6), *rng.choices(range(6), k=20)]:
                random.seed(seed)
                try:
                    outcome = str(turn())
                except Exception:
                    break
                assert outcomes.setdefault(seed, outcome) == outcome, body
    assert proved > count / 10
