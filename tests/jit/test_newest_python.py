"""What Python 3.14 added works in compiled code."""

import sys

import pytest

from exactprob import simulate
from tests.jit.harness import defined

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="they came with Python 3.14")

SOURCE = """
import random
from functools import Placeholder, partial
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from nowhere import Missing

class Rules(NamedTuple):
    bonus: Missing

def roll(rng: random.Random, low: Missing, high: Missing = 9) -> Missing:
    return rng.randint(low, high)

up_to_six = partial(roll, Placeholder, Placeholder, 6)
on_the_global = partial(random.randint, Placeholder, 6)
RULES = Rules(0)

def with_helpers(rng) -> Missing:
    def same(x: Missing) -> Missing:
        return x
    face: Missing = up_to_six(rng, 5)
    return same(face) + RULES.bonus

GAMES = {
    "annotations": partial(roll, low=5, high=6),
    "placeholder": partial(roll, Placeholder, 5, 6),
    "helpers": with_helpers,
    "global": lambda: on_the_global(5),
}
"""


@pytest.mark.parametrize("name", ["annotations", "placeholder", "helpers", "global"])
def test_placeholders_and_lazy_annotations_compile(name, tmp_path):
    game = defined(SOURCE, tmp_path, {})["GAMES"][name]
    assert set(simulate(game, 200, jit=True)) == {5, 6}
