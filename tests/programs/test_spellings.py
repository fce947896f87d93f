"""Other spellings of a loop or a tally have the right law, and their near misses are refused."""

from fractions import Fraction as F

import pytest

from exactprob import exact_law, one_trial
from exactprob.errors import InputError
from exactprob.programs.hosting.hosted_run import run_program
from exactprob.programs.hosting.loop_entries import RunPlan
from exactprob.programs.lifted_trials import read_program

START = "import numpy as np\nfrom collections import Counter, defaultdict\n"
ROLL, TURNS = "random.randint(1, 3)", "for _ in range(999)"
LOOP = f"for i in range(2000):\n    x = {ROLL}\n    rare = random.random() < 1e-9\n    "
DIE, HIT = {1: F(1, 3), 2: F(1, 3), 3: F(1, 3)}, {1: F(1, 3), 0: F(2, 3)}
HIGH, SKIPS = {0: F(1, 3), 2: F(1, 3), 3: F(1, 3)}, {1: F(1, 3), None: F(2, 3)}

LAWS = {
    "sum": (f"sum(1 {TURNS} if {ROLL} == 1)", HIT),
    "sum of a list": (f"sum([1 {TURNS} if {ROLL} < 3 if random.random() < 0.5])", HIT),
    "sum of a named item": (f"sum(x {TURNS} if (x := {ROLL}) > 1)", HIGH),
    "sum of several items": (f"sum(x {TURNS} for x in [{ROLL}, 1] if x > 1)", HIGH),
    "mean": (f"from statistics import mean\nmean(1 {TURNS} if {ROLL} == 1)", SKIPS),
    "another sum": (f"from statistics import mean as sum\nsum(1 {TURNS} if {ROLL} == 1)", SKIPS),
    "else": (f"n = 0\n{LOOP}n += x\nelse:\n    n = 0", DIE),
    "else of a while": (
        f"n = k = 0\nwhile k < 999:\n    k += 1\n    n += {ROLL}\nelse: n = 0",
        DIE,
    ),
}
REFUSED = {
    "sum by turn": (f"sum({ROLL} for i in range(999) if i % 2)", "its own variable i"),
    "else after a break": (f"n = 0\n{LOOP}n += x\n    if rare: break\nelse: n = 0", "the break"),
}


@pytest.mark.parametrize("name", LAWS)
def test_a_spelling_has_the_law_of_one_turn(name, script):
    text, law = LAWS[name]
    assert dict(exact_law(one_trial(script(START + text)))) == law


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
