"""Each way to write a loop and a tally gives the law of one turn."""

import json
import random
from fractions import Fraction as F
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from exactprob import assert_agrees, exact_law, exact_mean, one_trial, prove, verify
from exactprob.errors import ExactProbWarning, InputError, SimulatorError

SCRIPTS = Path(__file__).parent / "scripts"
COIN, DIE = {0: F(1, 2), 1: F(1, 2)}, {1: F(1, 3), 2: F(1, 3), 3: F(1, 3)}
TABLE = {(x // 3, x): p for x, p in DIE.items()}
LOOP = "for i in range(5000):\n    x = random.randint(1, 3)\n    "
NUMPY = "import numpy as np\n"

PROGRAMS = {
    "spelled out": (f"n = 7\n{LOOP}n = n + x", DIE),
    "taken away": (f"n = 7\n{LOOP}n -= -x", DIE),
    "appended": (f"xs = [9]\n{LOOP}xs.append(x)", DIE),
    "added list": (f"xs = []\n{LOOP}xs = xs + [x]", DIE),
    "sometimes": (
        f"xs = []\n{LOOP}if x > 1: xs.append(x)",
        {None: F(1, 3), 2: F(1, 3), 3: F(1, 3)},
    ),
    "twice": (f"xs = []\n{LOOP}xs.append(x); xs.append(0)", {(x, 0): F(1, 3) for x in DIE}),
    "list of counts": (f"c = [0] * 4\n{LOOP}c[x] += 1", DIE),
    "weighted": (f"c = [0] * 2\n{LOOP}c[x // 3] += 2", {(2, 0): F(2, 3), (0, 2): F(1, 3)}),
    "Counter": (f"from collections import Counter\nc = Counter()\n{LOOP}c[x] += 1", DIE),
    "if in": (f"c = {{}}\n{LOOP}if x in c: c[x] += 1\n    else: c[x] = 1", DIE),
    "if not in": (f"c = {{}}\n{LOOP}if x not in c: c[x] = 0\n    c[x] += 1", DIE),
    "try": (f"c = {{}}\n{LOOP}try: c[x] += 1\n    except KeyError: c[x] = 1", DIE),
    "fixed key": (f"c = {{'a': 0, 'b': 0}}\n{LOOP}c['a'] += x", DIE),
    "array": (f"{NUMPY}c = np.zeros(4)\n{LOOP}c[x] += 1", DIE),
    "filled": (f"{NUMPY}xs = np.empty(5000)\n{LOOP}xs[i] = x", DIE),
    "np.append": (f"{NUMPY}xs = np.array([])\n{LOOP}xs = np.append(xs, x)", DIE),
    "progress": (f"n = 0\n{LOOP}n += x\n    if i % 100 == 0: print(f'{{n / (i + 1)}}')", DIE),
    "running mean": (f"n = 0; ms = []\n{LOOP}n += x\n    m = n / (i + 1)\n    ms.append(m)", DIE),
    "best so far": (f"n = best = 0\n{LOOP}n += x\n    if x > best: best = x", DIE),
    "logged": (f"n = 0; f = open('log', 'w')\n{LOOP}n += x\n    f.write(str(x))", DIE),
    "exhaustive": (f"n = y = 0\n{LOOP}if x < 2: y = 1\n    elif x >= 2: y = x\n    n += y", DIE),
    "tuple update": (f"n = y = 0\n{LOOP}n, y = n + x, y", DIE),
    "numbered rows": (f"xs = []\n{LOOP}xs.append({{'game': i + 1, 'roll': x}})", DIE),
    "numbered means": (f"n = 0; ms = []\n{LOOP}n += x\n    ms.append((i, n / (i + 1)))", DIE),
    "dict by turn": (f"xs = {{}}\n{LOOP}xs[i] = x", DIE),
    "table": (f"c = [[0] * 4, [0] * 4]\n{LOOP}c[x // 3][x] += 1", TABLE),
    "table in an array": (f"{NUMPY}c = np.zeros((2, 4))\n{LOOP}c[x // 3, x] += 1", TABLE),
    "printed by NumPy": (
        f"{NUMPY}c = np.zeros(4)\n{LOOP}c[x] += 1\n    print(np.array2string(c / (i + 1)))",
        DIE,
    ),
    "helper prints the turn": (f"n = 0\ndef f(k, x): print(k); return x\n{LOOP}n += f(i, x)", DIE),
    "reset at the end": (f"n = y = 0\n{LOOP}y += x\n    n += y\n    y = 0", DIE),
    "break at a count": (
        "n = k = 0\nwhile True:\n    n += random.randint(0, 1)\n    k += 1\n    if k == 90: break",
        COIN,
    ),
    "until long enough": ("xs = []\nwhile len(xs) < 500: xs.append(random.randint(1, 3))", DIE),
    "while": ("n = i = 0\nwhile i < 5000:\n    n += random.randint(0, 1)\n    i += 1", COIN),
    "until enough count": ("n = 0\nwhile n < 500:\n    if random.randint(0, 1): n += 1", COIN),
    "update": (f"import collections as m\nc = m.Counter()\n{LOOP}c.update([x])", DIE),
    "countdown": ("n, k = 0, 900\nwhile k:\n    k -= 1\n    n += random.randint(0, 1)", COIN),
    "comprehension": ("xs = [random.randint(1, 3) for _ in range(5000)]", DIE),
    "bar": (
        "from tqdm import trange\nrandom.seed(1)\nn = 0\n"
        "for _ in trange(5000): n += random.randint(0, 1)",
        COIN,
    ),
    "own generator": (
        f"{NUMPY}rng = np.random.default_rng(3)\nprint(sum(rng.integers(2) for _ in range(999)))",
        COIN,
    ),
    "unseeded generator": ("n = 0\nfor _ in range(99): n += random.Random().randint(0, 1)", COIN),
    "helper's global": (
        """
        wins = 0
        def play():
            global wins
            print("playing")
            wins += random.randint(0, 1)
        for _ in range(5000):
            play()
        """,
        COIN,
    ),
    "helper's list": (
        "xs = []\ndef play(): xs.append(random.randint(1, 3))\nfor _ in range(5000): play()",
        DIE,
    ),
    "helper's argument": (
        "def play(c): c[random.randint(0, 1)] += 1\nn = [0, 0]\nfor _ in range(5000): play(n)",
        {(1, 0): F(1, 2), (0, 1): F(1, 2)},
    ),
    "helper reads the turn": (f"n = 0\ndef get(): return x\n{LOOP}n += get()", DIE),
    "attribute": (
        """
        class Game:
            def __init__(self):
                self.__wins, self.hand = 0, []
            def play(self):
                self.hand.clear()
                self.hand.append(random.randint(0, 1))
                self.__wins += self.hand[0]
            def run(self, n):
                for _ in range(n):
                    self.play()
        Game().run(5000)
        """,
        COIN,
    ),
    "reset": (
        """
        class Player:
            def reset(self):
                self.score = 0
        p, n = Player(), 0
        for _ in range(5000):
            p.reset()
            p.score += random.randint(1, 3)
            n += p.score
        """,
        DIE,
    ),
    "a helper's own name": (f"n = 0\ndef f(k): return sum(n for n in [k])\n{LOOP}n += f(x)", DIE),
    "put back": (
        """
        bag, n = [0, 1], 0
        for _ in range(5000):
            random.shuffle(bag)
            ball = bag.pop()
            n += ball
            bag.append(ball)
        """,
        COIN,
    ),
    "Enum": (
        """
        import enum
        Side = enum.Enum("Side", "A B")
        counts = {side: 0 for side in Side}
        for _ in range(5000):
            counts[random.choice(list(Side))] += 1
        assert sum(counts.values()) == 5000
        """,
        None,
    ),
    "more turns each time": (
        "def f(n): return sum(random.randint(0, 1) for _ in range(n))\n"
        "for n in (10, 100, 1000): f(n)",
        COIN,
    ),
}
QUICK = {"while"}


@pytest.mark.parametrize(
    "name", [x if x in QUICK else pytest.param(x, marks=pytest.mark.slow) for x in PROGRAMS]
)
def test_the_trial_has_the_law_of_one_turn(name, script, capsys):
    text, law = PROGRAMS[name]
    found = dict(exact_law(one_trial(script(text))))
    assert found == law if law else sorted(found.values()) == [F(1, 2)] * 2
    assert capsys.readouterr().out == ""


@pytest.mark.slow
def test_a_script_has_its_exact_answer():
    assert exact_mean(one_trial(SCRIPTS / "three_dice.py")) == F(259, 648)


@pytest.mark.slow
def test_a_shared_deck_and_input():
    law = exact_law(one_trial(SCRIPTS / "first_hand.py", inputs=[5, 1000]))
    assert (law[0], law[5]) == (F(105, 703), F(11, 9139))
    with pytest.raises(InputError, match=r"asks 'How many deals\?'.*inputs="):
        one_trial(SCRIPTS / "first_hand.py", inputs=[5])


@pytest.mark.slow
def test_several_tallies_are_a_dict():
    trial = one_trial(f"{SCRIPTS / 'shootout.py'}:shootout_report")
    assert exact_mean(trial, of="level") == F(85240111, 312500000)


def rate(sides, games=10_000):
    return sum(random.randint(1, sides) == 1 for _ in range(games)) / games


def test_a_function_is_left_as_it_was():
    code = rate.__code__
    assert exact_mean(one_trial(partial(rate, 5))) == F(1, 5)
    assert rate.__code__ is code


@pytest.mark.slow
def test_a_function_that_takes_a_generator():
    trial = one_trial(lambda rng: sum(rng.random() < 0.25 for _ in range(100)) / 100)
    assert exact_mean(trial) == F(1, 4)


@pytest.mark.slow
def test_a_trial_works_wherever_a_simulator_does():
    trial = one_trial(SCRIPTS / "three_dice.py")
    assert_agrees(trial, "259/648", tol=0.02, workers=2)
    assert_agrees(trial, "259/648", tol=0.02, jit=True)
    assert verify(trial, "1/2").verdict == "disagrees"
    assert prove(trial).formula == F(259, 648)


@pytest.mark.slow
def test_each_entry_keeps_its_own_classes(script):
    path = script(
        """
        class Die:
            def roll(self):
                return random.randint(1, sides)
        for sides in (2, 4):
            print(sum(Die().roll() for _ in range(100)))
        """
    )
    with pytest.raises(InputError, match=r"1: sides=2\n  2: sides=4\n.*entry=1"):
        one_trial(path)
    trials = [one_trial(path, entry=i) for i in (1, 2)]
    assert list(map(exact_mean, trials)) == [F(3, 2), F(5, 2)]


@pytest.mark.slow
@pytest.mark.parametrize("made", ["partial(die, n)", "partial(die, n=n)", "lambda *, n=n: die(n)"])
def test_entries_that_differ_only_within_a_function(made, script):
    path = script(
        "from functools import partial\ndef die(n): return random.randint(1, n)\n"
        f"for n in (2, 4):\n    f = {made}\n    sum(f() for _ in range(99))"
    )
    assert exact_mean(one_trial(path, entry=2)) == F(5, 2)


@pytest.mark.slow
def test_several_loops_need_a_line(script):
    path = script("a = [random.randint(1, 3) for _ in range(99)]\nn = 0\n" + LOOP + "n += x > 2")
    with pytest.raises(InputError, match=r"line 2: a = .*\n.*line 4: for.*\n.*line=2"):
        one_trial(path)
    assert exact_mean(one_trial(path, line=4)) == F(1, 3)


@pytest.mark.slow
def test_values_that_were_drawn_before_the_loop_are_the_programs_own(script):
    path = script(
        "random.seed(5)\ndata = [random.randint(0, 9) for _ in range(2000)]\nn = 0\n"
        "for _ in range(5000): n += random.choice(data)"
    )
    rng = random.Random(5)
    with pytest.warns(ExactProbWarning, match="draws data before this loop"):
        trial = one_trial(path, line=5)
    assert exact_mean(trial) == F(sum(rng.randint(0, 9) for _ in range(2000)), 2000)


@pytest.mark.slow
@pytest.mark.parametrize(
    "made",
    [
        "np.random.RandomState(3)",
        "np.random.RandomState([3, 4])",
        "np.random.default_rng([3, 4])",
        "np.random.Generator(np.random.PCG64(3))",
        "random.Random('text')",
    ],
)
def test_values_from_a_seeded_generator_of_its_own_are_named(made, script):
    text = (
        f"{NUMPY}p = round({made}.random(), 3)\nprint(sum(random.random() < p for _ in range(99)))"
    )
    with pytest.warns(ExactProbWarning, match="draws p before this loop"):
        trial = one_trial(script(text))
    assert exact_mean(trial) == F(f"{eval(made, {'np': np, 'random': random}).random():.3f}")


@pytest.mark.slow
def test_a_loop_in_another_module(script):
    script("def rate(n):\n    return sum(random.randint(0, 1) for _ in range(n)) / n", "rules_.py")
    assert exact_mean(one_trial(script("import rules_\nprint(rules_.rate(500))"))) == F(1, 2)


def test_a_magic_that_sets_variables_is_not_passed_over(tmp_path):
    source = "import random\nS = 6\n%run rules.py\nsum(random.randint(1, S) for _ in range(99))"
    cells = [{"cell_type": "code", "source": source}]
    (path := tmp_path / "book.ipynb").write_text(json.dumps({"cells": cells}))
    with pytest.raises(InputError, match="line 3 may set variables, by %run"):
        one_trial(path)


def test_a_notebook_with_magics(tmp_path):
    cells = [
        "%config inline\n!pip install numpy\nimport random",
        "%%bash\necho hello",
        "def roll():\n    return random.randint(1, 3) // (7\n"
        "        % 4 - 2 - (random.random() < 1e-9))",
        "%%time\nn = 0\nfor _ in range(500):\n    n += roll()\nn / 500",
    ]
    sources = [{"cell_type": "code", "source": x.splitlines(keepends=True)} for x in cells]
    (path := tmp_path / "book.ipynb").write_text(json.dumps({"cells": sources}))
    with pytest.raises(SimulatorError, match=r"book.ipynb, cell 3, line \d"):
        exact_mean(one_trial(path, line="4:3"))


@pytest.mark.slow
def test_a_notebooks_progress_bar_needs_no_widgets(script):
    text = "from tqdm.notebook import tqdm\nsum(random.randint(0, 1) for _ in tqdm(range(99)))"
    assert exact_mean(one_trial(script(text))) == F(1, 2)


@pytest.mark.slow
def test_a_seed_decides_a_trial_with_a_shared_deck(script):
    text = "deck, n = list(range(52)), 0\nfor _ in range(99):\n    random.shuffle(deck)\n"
    trial = one_trial(script(f"{text}    n += deck[0]"))
    assert len({random.seed(1) or trial() for _ in range(9)}) == 1
    assert exact_mean(trial) == F(51, 2)
    assert_agrees(trial, "51/2", bounds=(0, 51), tol=2, jit=True)
