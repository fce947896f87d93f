"""Small programs with a parameter: every formula that is proved equals the engine's values."""

from functools import partial

import pytest
import sympy
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from exactprob import exact_mean, prove
from exactprob.errors import OutOfReachError
from exactprob.proving.confirming import Confirmer
from exactprob.symbolic import Parameter
from tests.engine.test_random_programs import indented, load

pytestmark = pytest.mark.usefixtures("brief_checks")

HELPERS = """
from fractions import Fraction
from math import ceil, floor

PRIZES = {"H": 3, "T": -1}

def wait(rng, sides=2):
    tries = 1
    while rng.randrange(sides):
        tries += 1
    return tries

def other_than(rng, x, sides):
    while (y := rng.randrange(sides)) == x:
        pass
    return y
"""
NUMBERS = """1
n
x
flag
rng.randint(1, 3)
rng.randrange(n)
rng.randrange(-1, 2)
rng.choice([0, 2, True])
rng.choice(range(n, 0, -1))
rng.choices([0, 1], [1, n])[0]
rng.getrandbits(2) // 2
rng.randint(-2, 2) % 3
(rng.random() < 0.25)
(rng.uniform(1, -1) > rng.random())
int(rng.uniform(-2, 3))
ceil(2 * rng.random())
floor(Fraction(rng.randint(0, 3), 2))
PRIZES[rng.choice("HT")]
(rng.randint(1, n) in (1, 2))
(0 < rng.randint(0, n) < n)
abs(rng.randint(0, n) - 1)
min(rng.randint(1, n), 2)
max(rng.randrange(2), flag)
(rng.randrange(2) or 3)
(rng.randrange(3) and not flag)
(flag ^ (rng.randrange(3) == 0))
wait(rng)
other_than(rng, 0, n + 1)
sum(rng.randrange(2) for _ in range(n) if rng.randrange(2))
all(rng.randrange(3) for _ in range(2))""".splitlines()
ACTIONS = """x += {}
x -= {}
y += x + {}
y = {}
x, y = y, {}
flag = not flag
flag = bool({})
x = 2 * x + {}
if {}: y += 1
if {} > 1: return x
if not {}: break
if {} == 1: continue""".splitlines()
LOOPS = """for _ in range(1):
for i in range(n):
for i in range(n, 1, -1):
while rng.randrange(3):
while (k := rng.randint(1, k)) > 1:
while 0 < (k := k + rng.choice([-1, 1])) <= n:
while (k := k - rng.randrange(2)) > 0:""".splitlines()
ENDINGS = ["x", "x + y", "y * flag", "x * x", "x % 2", "flag", "k", "x / n"]

actions = st.builds(str.format, st.sampled_from(ACTIONS), st.sampled_from(NUMBERS))


def program(loop, steps, ending):
    lines = ["x, y, k, flag = 0, 1, n, True", loop, *indented(steps), f"return {ending}"]
    return load(HELPERS + "def play(rng, n):\n" + "\n".join(indented(lines)) + "\n", readable=True)


def check(play):
    """False if nothing could be compared."""
    try:
        found = prove(play, Parameter("n", low=1, whole=True), max_seconds=10)
        means = {n: exact_mean(partial(play, n=n), max_states=5000) for n in (1, 2, 4)}
    except OutOfReachError:
        return False
    assert found.proved
    assert {n: found.at(n=n).formula for n in means} == {n: sympy.S(x) for n, x in means.items()}
    return True


@pytest.fixture(scope="module", autouse=True)
def unconfirmed():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Confirmer, "require_agreement", lambda *_: "")
        yield


@pytest.mark.slow
@settings(max_examples=12, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(LOOPS), st.lists(actions, min_size=1, max_size=2), st.sampled_from(ENDINGS))
def test_a_proved_formula_equals_the_engines_values(loop, steps, ending):
    assume(check(program(loop, steps, ending)))


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("numbers", [NUMBERS[i::6] for i in range(6)])
def test_each_expression_is_read_as_python_runs_it(numbers):
    for number in numbers:
        ending = "x" if "wait" in number else "x * (x + 3)"  # The engine squares no counter.
        assert check(program(LOOPS[0], [f"x += {number}"], ending)), number
