"""Other spellings of a loop or a tally have the right law, and their near misses are refused."""

from collections.abc import Mapping
from fractions import Fraction as F

import pytest

from exactprob import exact_law, one_trial
from exactprob.errors import InputError, SimulatorError
from exactprob.programs.hosting.hosted_run import run_program
from exactprob.programs.hosting.loop_entries import RunPlan
from exactprob.programs.lifted_trials import read_program

START = "import numpy as np\nfrom collections import Counter, defaultdict\n"
ROLL, TURNS = "random.randint(1, 3)", "for _ in range(999)"
LOOP = f"for i in range(2000):\n    x = {ROLL}\n    rare = random.random() < 1e-9\n    "
DIE, HIT = {1: F(1, 3), 2: F(1, 3), 3: F(1, 3)}, {1: F(1, 3), 0: F(2, 3)}
HIGH, SKIPS = {0: F(1, 3), 2: F(1, 3), 3: F(1, 3)}, {1: F(1, 3), None: F(2, 3)}
PAIR = {"{0: 2}": F(2, 3), "{1: 1, 0: 1}": F(1, 3)}
LESS = {"{0: 2, 1: -1}": F(2, 3), "{0: 1, 1: -1}": F(1, 3)}
TABLE = f"r = np.zeros((2000, 2), int)\n{LOOP}"
ADDED = f"c = Counter()\n{LOOP}c += Counter([x])\n    "
LOG = f"import csv\nn = 0\n{LOOP}n += x\n    with open('log', 'a', newline='') as f: "

LAWS = {
    "sum": (f"sum(1 {TURNS} if {ROLL} == 1)", HIT),
    "sum of a list": (f"sum([1 {TURNS} if {ROLL} < 3 if random.random() < 0.5])", HIT),
    "sum of a named item": (f"sum(x {TURNS} if (x := {ROLL}) > 1)", HIGH),
    "sum of several items": (f"sum(x {TURNS} for x in [{ROLL}, 1] if x > 1)", HIGH),
    "mean": (f"from statistics import mean\nmean(1 {TURNS} if {ROLL} == 1)", SKIPS),
    "another sum": (f"from statistics import mean as sum\nsum(1 {TURNS} if {ROLL} == 1)", SKIPS),
    "overwritten variable": (f"n = 0\nfor x in range(999):\n    x = {ROLL}\n    n += x", DIE),
    "else": (f"n = 0\n{LOOP}n += x\nelse:\n    n = 0", DIE),
    "else of a while": (
        f"n = k = 0\nwhile k < 999:\n    k += 1\n    n += {ROLL}\nelse: n = 0",
        DIE,
    ),
    "update": (f"c = Counter()\n{LOOP}c.update([x // 3, 0])", PAIR),
    "update by a mapping": (f"c = Counter()\n{LOOP}c.update({{0: 2 - x // 3, 1: -1}})", LESS),
    "added Counter": (f"c = Counter()\n{LOOP}c += Counter([x // 3, 0])", PAIR),
    "Counter of one turn": (
        f"c, n = Counter(), 0\n{LOOP}c.clear()\n    c.update([x, 0])\n    n += c[1]",
        HIT,
    ),
    "columns": (
        f"{TABLE}r[i, 0] = x // 3\n    r[i][1] = 2.5",
        {"{'r[:, 0]': 0, 'r[:, 1]': 2}": F(2, 3), "{'r[:, 0]': 1, 'r[:, 1]': 2}": F(1, 3)},
    ),
    "row": (f"r, k = np.zeros((2, 2000)), 1\n{LOOP}r[k, i] = x", DIE),
    "column that is a record": (f"n = 0\n{TABLE}n += x\n    r[i, 0] = n / (i + 1)", DIE),
    "text": (f"s = 'T'\n{LOOP}if x == 1: s += 'HH'", {"HH": F(1, 3), None: F(2, 3)}),
    "imported draw": (
        "def roll():\n    from random import randint as pick\n    return pick(1, 3)\n"
        f"[roll() {TURNS}]",
        DIE,
    ),
    "rows of a file": (f"{LOG}csv.writer(f).writerow([i, x])", DIE),
    "named writer": (f"{LOG}w = csv.writer(f); w.writerow([i, x])", DIE),
}
REFUSED = {
    "a helper reads the overwritten variable": (
        f"n = x = 0\ndef roll(): return {ROLL} + (x > 900)\n"
        "for x in range(999):\n    x = roll()\n    n += x",
        "reads its own variable x",
    ),
    "update of a dict": (
        f"c = defaultdict(int)\n{LOOP}if rare: c.update([(1, 5)])\n    else: c[x] += 1",
        "only in a Counter",
    ),
    "update in a helper": (
        f"c = Counter()\ndef note(x): c.update([x, 0])\n{LOOP}note(x)",
        "only in the loop itself",
    ),
    "Counter taken away": (f"{ADDED}if rare: c -= Counter([1])", "not positive"),
    "count below 0": (f"{ADDED}if rare: c[7] -= 1", "not positive"),
    "one column twice": (f"k = -1\n{TABLE}r[i, 1] = x\n    if rare: r[i, k] = 7", "overlap"),
    "column and row": (f"{TABLE}r[i, 1] = x\n    if rare: r[0, i] = 7", "overlap"),
    "column that moves": (f"k = 0\n{TABLE}k = int(rare)\n    r[i, k] = x", "own variable i"),
    "column that is read": (f"{TABLE}r[i, 0] = r[0, 0] if rare else x", "own variable i"),
    "text that is read": (f"s = ''\n{LOOP}s += s[-1] if rare else str(x)", "reads s"),
    "groups": (f"g = defaultdict(list)\n{LOOP}g[x].append(1)", r"Append \(x, item\) to one"),
    "only written": (
        f"import csv\nw = csv.writer(open('log', 'w'))\n{LOOP}w.writerow([i, x])",
        "append that to a list",
    ),
    "sum by turn": (f"sum({ROLL} for i in range(999) if i % 2)", "its own variable i"),
    "else after a break": (f"n = 0\n{LOOP}n += x\n    if rare: break\nelse: n = 0", "the break"),
}


@pytest.mark.parametrize("name", LAWS)
def test_a_spelling_has_the_law_of_one_turn(name, script):
    text, law = LAWS[name]
    found = exact_law(one_trial(script(START + text))).items()
    assert {repr(x) if isinstance(x, Mapping) else x: p for x, p in found} == law


@pytest.mark.parametrize("name", REFUSED)
def test_a_near_miss_is_refused(name, script):
    text, reason = REFUSED[name]
    with pytest.raises(InputError, match=reason):
        one_trial(script(START + text))


def test_an_else_sees_the_whole_loop(script):
    text = f"n = 0\n{LOOP}n += 1\nelse:\n    print(i, n)"
    record = run_program(read_program(script(text)), RunPlan())
    assert (len(record.entries), record.output) == (1, "1999 2000\n")


def test_a_name_that_a_comprehension_sets_is_still_seen_after_it(script):
    text = f"x = 9\n[(x := k) for k in range(4)]\n[random.randint(1, x) {TURNS}]"
    assert dict(exact_law(one_trial(script(text)))) == DIE


def test_a_rare_negative_count_is_not_added_as_it_is(script):
    text = f"{START}c = Counter()\n{LOOP}c += Counter({{x: -1 if rare else 1}})"
    with pytest.raises(SimulatorError, match="drops a count"):
        exact_law(one_trial(script(text)))


@pytest.mark.parametrize(
    ("before", "update", "shown", "output"),
    [
        ("c = Counter()", "c.update([x, 0, 0])", "c[0], c.total()", "4000 6000"),
        ("c = Counter([0])", "c += Counter([x, 0])", "c[0], c.total()", "2001 4001"),
        ("r = np.zeros((2000, 3), int)", "r[i, 1] = x", "*(r > 0).sum(0)", "0 2000 0"),
        ("s = 'go'", "s += f'{x},'", "s[:2], len(s)", "go 4002"),
    ],
)
def test_the_program_goes_on_with_the_whole_tally(before, update, shown, output, script):
    path = script(f"{START}{before}\n{LOOP}{update}\nprint({shown})")
    record = run_program(read_program(path), RunPlan())
    assert (len(record.entries), record.output.strip()) == (1, output)


def test_a_turn_may_not_import_a_module_that_the_program_could_have_changed(script):
    script("sides = 6", "house_rules.py")
    text = "import house_rules\nhouse_rules.sides = 2\ndef bonus():\n"
    text += (
        f"    from house_rules import sides\n    return sides\nn = 0\n{LOOP}if rare: n += bonus()"
    )
    with pytest.raises(InputError, match="imports house_rules within a turn"):
        one_trial(script(text))
