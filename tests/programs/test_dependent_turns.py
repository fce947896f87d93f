"""Turns that depend on each other are never taken for trials, and the message names the cause."""

import textwrap

import pytest

from exactprob import one_trial
from exactprob.errors import InputError

BOX = "class Box: pass\nbox = Box()\nbox.luck = 0\n"
RARE = "random.random() < 1e-9"

# What comes before the loop, the rest of a turn that has drawn x, and what the message names.
CASES = {
    "variable": ("last = 0", "n += x == last\nlast = x", "carries last"),
    "set only sometimes": ("y = 0", "if x == 1: y = random.randint(0, 1)\nn += y", "carries y"),
    "set rarely": ("y = 0", f"if {RARE}: y = 1\nn += x + y", "carries y"),
    "read rarely": ("y = 0", f"if {RARE}: n += y\ny = x\nn += x", "carries y"),
    "inner loop": ("y = 0", "for _ in range(2): y = (y + x) % 5\nn += y", "carries y"),
    "streak": ("s = 0", "s = s + 1 if x == 1 else 0\nif s == 3: n += 1", "carries s"),
    "tally is read": ("", "if n < 10**6: n += x", "reads n"),
    "tally is read later": ("m = 0", "m += x\nif m > 10**6: n += 1", "carries m"),
    "tally's other name": ("a = b = []", "a.append(x)\nn += len(b) > 10**6", "also reads it as b"),
    "helper reads the tally": ("def f(): return n > 10**6", "n += x + f()", "reads n"),
    "break": ("", f"n += x\nif {RARE}: break", "break at line"),
    "loop variable": ("", "n += x + (i > 4000)", "its own variable i"),
    "helper reads it": ("def f(): return i > 4000", "n += x + f()", "its own variable i"),
    "seeded by it": ("", "random.seed(i)\nn += x", "its own variable i"),
    "deck dealt out": ("deck = [0, 1] * 9000", "random.shuffle(deck)\nn += deck.pop()", "deck"),
    "deck cycled": ("deck = [0, 1, 1]", "deck.append(deck.pop(0))\nn += deck[0] * x", "deck"),
    "deck read first": ("deck = [0, 1]", "n += deck[0]\nrandom.shuffle(deck)", "carries deck"),
    "deck not always shuffled": (
        "deck = [0, 1]",
        "if x > 1: random.shuffle(deck)\nn += deck[0]",
        "carries deck",
    ),
    "deck changed rarely": (
        "d = [0, 1]",
        f"if {RARE}: d.pop()\nn += random.choice(d)",
        "carries d",
    ),
    "array": (
        "import numpy as np\na = np.zeros(2)",
        "n += a[0]\na[:] = x",
        "carries a",
    ),
    "attribute": (BOX, "n += box.luck\nbox.luck = x", "carries box.luck"),
    "rare attribute": (
        f"{BOX}def f(b):\n    if {RARE}: b.luck = 1\n    return b.luck",
        "n += x + f(box)",
        "carries box.luck",
    ),
    "attribute that seldom changes": (
        BOX,
        f"n += x + box.luck\nbox.luck = int({RARE})",
        "box.luck",
    ),
    "attribute that is seldom read": (
        BOX,
        f"if {RARE}: n += box.luck\nbox.luck = x\nn += x",
        "line 9 may read",
    ),
    "helper's global that is seldom read": (
        f"g = 0\ndef f(x):\n    global g\n    old = g if {RARE} else 0\n    g = x\n    return old",
        "n += x + f(x)",
        "carries g",
    ),
    "deck seldom left unshuffled": (
        "deck = [0, 1]",
        f"if not {RARE}: random.shuffle(deck)\nn += deck[0]",
        "carries deck",
    ),
    "reset to another value": ("y = 1", "y += x\nn += y\ny = 0", "carries y"),
    "reset may be skipped": ("y = 0", f"y += x\nn += y\nif {RARE}: continue\ny = 0", "carries y"),
    "swap": ("y, z = 0, 1", "y, z = z, y\nn += x * y", "carries y"),
    "row of a table is read": (
        "c = [[0] * 4]\nrow = c[0]",
        "c[x // 4][x] += 1\nn += row[1] > 10**6",
        "also reads it as row",
    ),
    "view of a tally is read": (
        "import numpy as np\nc = np.zeros(4)\nv = c[1:]",
        "c[x] += 1\nn += v[0] > 10**6",
        "also reads it as v",
    ),
    "numbered row is read": ("", "xs = []\nxs.append((i, x))\nn += xs[0][0] > 4000", "variable i"),
    "view is seldom read": (
        "import numpy as np\na = np.zeros(4)\nv = a[1:]",
        f"if {RARE}: n += v[0]\na[1] = x\nn += x",
        "also reads it as v",
    ),
    "tally breaks a rare tie": (
        "import dataclasses\n@dataclasses.dataclass(order=True)\nclass P:\n    roll: int = 0\n"
        "    wins: int = 0\na, b = P(), P()",
        "a.roll, b.roll = random.randrange(10**9), random.randrange(10**9)\n"
        "if a > b: a.wins += 1\nn += a > b",
        "carries a.wins",
    ),
    "tally is read by its name": (
        f"import operator\n{BOX}",
        f"box.luck += 1\nif {RARE}: n += operator.attrgetter('luck')(box)\nn += x",
        "carries box.luck",
    ),
    "late attribute": (BOX, "box.luck += 1\nn += x + (box.luck > 10**6)", "carries box.luck"),
    "new attribute": (BOX, "n += getattr(box, 'y', 0)\nbox.y = x", "box.y"),
    "class attribute": (BOX + "Box.y = 0", "n += Box.y\nBox.y = x", "carries Box.y"),
    "helper's global": (
        "g = 0\ndef f():\n    global g\n    g += 1\n    return g > 10**6",
        "n += x + f()",
        "carries g",
    ),
    "helper's attribute": (
        "def f():\n    f.calls += 1\n    return f.calls > 10**6\nf.calls = 0",
        "n += x + f()",
        "carries f.calls",
    ),
    "default": (
        "def f(x, seen=[]):\n    seen.append(x)\n    return len(seen) > 10**6",
        "n += f(x)",
        "a default of f",
    ),
    "closure": (
        "def make():\n    k = 0\n    def f():\n        nonlocal k\n        k += 1\n"
        "        return k > 10**6\n    return f\nf = make()",
        "n += x + f()",
        "shares k",
    ),
    "set": ("seen = set()", "n += x in seen\nseen.add(x)", "carries seen"),
    "dict": ("d = {'y': 0}", "n += d['y']\nd['y'] = x", "carries d"),
    "iterator": ("import itertools\nc = itertools.cycle([0, 1])", "n += next(c) * x", "from c"),
    "clock": ("import time", "n += x + time.perf_counter_ns() % 1000", "another value"),
    "cache": (
        "import functools\n@functools.cache\ndef f(k): return random.randint(0, 9)",
        "n += f(x) + random.randint(0, 9)",
        "in a cache",
    ),
    "globals": ("", "n += x + (globals()['n'] > 10**6)", "uses globals"),
    "question": ("", "n += x + int(input())", "input"),
    "file": ("", "n += x\nopen('log', 'a').close()", "may not change log"),
}
QUICK = {"variable", "deck read first", "rare attribute"}


@pytest.mark.parametrize(
    "name", [x if x in QUICK else pytest.param(x, marks=pytest.mark.slow) for x in CASES]
)
def test_it_is_refused_with_the_cause(name, script):
    before, turn, cause = CASES[name]
    body = textwrap.indent(f"x = random.randint(1, 3)\n{turn}", "    ")
    with pytest.raises(InputError, match=cause):
        one_trial(script(f"n = 0\n{before}\nfor i in range(5000):\n{body}"))


@pytest.mark.slow
def test_a_loop_within_a_long_path_is_no_trial_loop(script):
    path = script(
        """
        at, visits = 0, [0] * 7
        for _ in range(5000):
            at = (at + sum(random.randint(0, 1) for _ in range(30))) % 7
            visits[at] += 1
        """
    )
    with pytest.raises(InputError, match="line 4 carries at"):
        one_trial(path)
