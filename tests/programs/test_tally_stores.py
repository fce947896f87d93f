"""What a tally's container does to a rare key or value happens in the trial too, or is refused."""

import textwrap
from fractions import Fraction as F

import pytest

from exactprob import exact_law, exact_mean, one_trial
from exactprob.errors import InputError, SimulatorError

P = F(1, 10**6)
START = "import array\nimport numpy as np\nfrom collections import Counter, defaultdict\n"
LIST = "class Capped(list):\n    def {}: pass\n"

# What comes before the loop, a turn in which `rare` has the chance P, and the two outcomes.
LAWS = {
    "int array": ("c = np.zeros(5000, int)", "c[i] = 2.5 if rare else 0", 2, 0),
    "bool array": ("c = np.zeros(5000, bool)", "c[i] = 7 if rare else 0", True, False),
    "text array": ("c = np.full(5000, 'ab')", "c[i] = 'long' if rare else 'ab'", "lo", "ab"),
    "float64": ("c = np.zeros(5000)", "c[i] = 2**53 + 1 if rare else 1", 2**53, 1),
    "rarely no count": ("c = np.zeros(5000, int)", "n = 1\nif rare: n += 1.5\nc[i] = n", 2, 1),
    "float16": ("c = np.zeros(5000, 'float16')", "c[i] = 2049 if rare else 1", 2048, 1),
    "rows": ("c = np.zeros((5000, 2), int)", "c[i] = 1.5 if rare else (3, 4)", (1, 1), (3, 4)),
    "negative index": ("c = [0] * 4", "c[-1 if rare else 0] += 1", 3, 0),
    "negative in an array": ("c = np.zeros(4, 'int32')", "c[-1 if rare else 0] += 1", 3, 0),
    "negative in a table": ("c = [[0, 0], [0, 0]]", "c[-rare][-rare] += 1", (1, 1), (0, 0)),
    "open table": ("c = defaultdict(lambda: [0, 0])", "c[-rare][-rare] += 1", (-1, 1), (0, 0)),
    "whole amounts": ("c = np.zeros(2, int)", "c[0] += 2.0 if rare else 1", 2, 1),
    "key is provided": ("c = {}", "c.setdefault(rare, 0)\nc[rare] += 1", True, False),
    "a print raises": ("c = 0", "try: print(1 / (not rare))\nexcept Exception: c += 1", 1, 0),
    "a helper's print raises": (
        "c = 0\ndef show(x): print(f'{1 / x}')\ndef play(x): show(x)",
        "try: play(not rare)\nexcept Exception: c += 1",
        1,
        0,
    ),
    "KeyError is caught": (
        "c, n = {'a': 0}, 0",
        "try: c['b' if rare else 'a'] += 1\nexcept KeyError: n += 1",
        {"c": {}, "n": 1},
        {"c": {"a": 1}, "n": 0},
    ),
    "fixed key is caught": (
        "c, n = {}, 0",
        "try:\n    if rare: c['b'] += 1\nexcept KeyError: n += 1",
        {"c['b']": 0, "n": 1},
        {"c['b']": 0, "n": 0},
    ),
}
ERRORS = {
    "missing key": ("c = {0: 0}", "c[int(rare)] += 1", "KeyError"),
    "missing key of amounts": ("c = {0: 0}", "c[int(rare)] += 2", "KeyError"),
    "missing fixed key": ("c = {'a': 0}", "c['a'] += 1\nif rare: c['b'] += 1", "KeyError"),
    "missing in a row": ("c = {0: {0: 0}}", "c[0 * rare][int(rare)] += 1", "KeyError"),
    "past the end": ("c = [0] * 4", "c[4 * rare] += 1", "IndexError"),
    "past an array's end": ("c = np.zeros(4)", "c[4 * rare] += 1", "IndexError"),
    "mask": ("c = np.zeros(4)", "c[True if rare else 0] += 1", "a mask"),
    "too large an item": ("c = np.zeros(5000, 'int8')", "c[i] = 300 * rare", "OverflowError"),
    "fraction": ("c = np.zeros(2, int)", "c[0] += 0.5 if rare else 1", "Give it floats"),
    "fraction by key": ("c = np.zeros(2, int)", "c[int(rare)] += 1 + rare / 2", "Give it floats"),
    "huge amount": ("c = np.zeros(2, int)", "c[0] += 2**62 * rare", "Give it floats"),
    "rarely narrow": ("c, v = 0, np.ones(1, 'uint8')", "if rare: c += v[0]", "under 64 bits"),
    "None": ("c = []", "if rare: c.append(None)", "gets None"),
}
REFUSALS = {
    "append": (LIST.format("append(self, x)") + "c = Capped()", "if rare: c.append(1)", "Capped"),
    "setitem": (
        LIST.format("__setitem__(self, k, x)") + "c = Capped([0])",
        "c[0] += rare",
        "Capped",
    ),
    "iadd": ("class N(int): pass\nc = N()", "c += rare", "what a N does"),
    "setattr": (
        "class B:\n    n = 0\n    def __setattr__(self, k, x): pass\nc = B()",
        "c.n += rare",
        "B.__setattr__",
    ),
    "array.array": ("c = array.array('b')", "c.append(rare)", "no tally"),
    "wraps round": ("c = np.zeros(2, 'uint8')", "if rare: c[0] += 1", "uint8 may not hold"),
    "becomes narrow": ("c = 0", "c += np.uint8(rare)", "under 64 bits"),
    "in a list": ("c = [0, 0]", "k = int(rare)\nif k in c: c[k] += 1\nelse: c[k] = 1", "no dict"),
    "ragged": ("c = [[0, 0], [0]]", "c[int(rare)][-1] += 1", "rows differ"),
    "one row twice": ("c = [[0, 0]] * 2", "c[int(rare)][-1] += 1", "one row in several"),
    "two names": ("c = d = [0]", "if rare: c[0] += 1; d[0] += 1", "in one list"),
    "broadcast": ("c = np.zeros(2)", "if rare: c += [1]", "Use a list"),
    "helper": (
        "c = np.zeros(2, int)\ndef f(x): c[0] += x",
        "f(-0.5 if rare else 1)",
        "drops any fraction",
    ),
    "factory draws": ("c = defaultdict(lambda: random.random())", "c[rare] += 1", "own for a key"),
    "one place twice": ("c, k = [0, 0], -1", "c[1] += 1\nif rare: c[k] += 1", "no tally"),
    "another error is caught": (
        "c = {0: 0}",
        "try: c[int(rare)] += 1\nexcept ValueError: c[int(rare)] = 1",
        "reads c",
    ),
    "key may have come": (
        "c, n = {}, 0",
        "if rare: c[1] = c.get(1, 0) + 1\ntry: c[1 + 0] += 1\nexcept KeyError: n += 1",
        "depends on earlier turns",
    ),
}
QUICK = {"int array", "missing key", "append"}


def names(cases):
    return [x if x in QUICK else pytest.param(x, marks=pytest.mark.slow) for x in cases]


def program(before, turn):
    body = textwrap.indent(f"rare = random.random() < 1e-6\n{turn}", "    ")
    return f"{START}{before}\nfor i in range(5000):\n{body}"


@pytest.mark.parametrize("name", names(LAWS))
def test_the_outcome_is_what_the_tally_gets(name, script):
    before, turn, rare, usual = LAWS[name]
    trial = one_trial(script(program(before, turn)))
    law = exact_law(trial, of=lambda x: (rare, usual).index(tuple(x) if type(x) is list else x))
    assert dict(law) == {0: P, 1: 1 - P}


@pytest.mark.parametrize("name", names(ERRORS))
def test_a_rare_turn_raises(name, script):
    before, turn, error = ERRORS[name]
    trial = one_trial(script(program(before, turn)))
    with pytest.raises(SimulatorError, match=error):
        exact_law(trial)


@pytest.mark.parametrize("name", names(REFUSALS))
def test_what_cannot_be_followed_is_refused(name, script):
    before, turn, cause = REFUSALS[name]
    with pytest.raises(InputError, match=cause):
        one_trial(script(program(before, turn)))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["int", "float"])
def test_a_count_with_no_bound_keeps_its_exact_mean_in_an_array(dtype, script):
    flips = "def flips():\n    n = 1\n    while random.random() < 0.5: n += 1\n    return n\n"
    trial = one_trial(script(program(f"{flips}c = np.zeros(5000, {dtype})", "c[i] = flips()")))
    assert exact_mean(trial) == 2


@pytest.mark.parametrize(
    ("decorator", "owner"), [("", "self"), ("@dataclass", "self"), ("", "Player")]
)
def test_a_default_in_the_class_is_no_tally_of_its_own(script, decorator, owner):
    path = script(f"""
        from dataclasses import dataclass
        {decorator}
        class Player:
            wins: int = 0
            def play(self):
                {owner}.wins += random.randint(1, 6) == 6
        ann = Player()
        for _ in range(6000):
            ann.play()
    """)
    assert exact_mean(one_trial(path)) * 6 == 1
