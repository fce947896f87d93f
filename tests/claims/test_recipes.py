"""A planted bug fails each recipe, as docs/recipes.md has it."""

import hashlib
import re
from functools import partial
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")


def recipe(title):
    """Its names. The last line checks a correct simulator, which the test of the docs does."""
    imports, code = (
        re.search(r"```python\n(.*?)\n```", PAGE.partition(f"# {heading}\n")[2], re.S)[1]
        for heading in ("Recipes", title)
    )
    exec(f"{imports}\n{code.rpartition(chr(10))[0]}", names := {"__name__": __name__})
    return names


def disagrees():
    return pytest.raises(AssertionError, match="disagrees")


def test_a_tie_does_not_beat():
    names = recipe("A beats B")
    with disagrees():
        names["beats"](*[partial(names["wins"], stop=8)] * 2)


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng, size: rng.laplace(scale=0.5, size=size),
        lambda rng, size: rng.normal(size=size),
        lambda rng, size: rng.exponential(size=size),
    ],
    ids=["half the scale", "normal", "one-sided"],
)
def test_a_leak(noise):
    with disagrees():
        recipe("A privacy bound")["is_private"](
            lambda rng, size, count: count + noise(rng, size), epsilon=1
        )


def swapping(partner):
    def shuffle(rng, deck):
        for i in range(len(deck) - 1, 0, -1):
            j = partner(rng, i)
            deck[i], deck[j] = deck[j], deck[i]

    return shuffle


def cut(rng, deck):
    place = rng.randrange(52)
    deck[:] = deck[place:] + deck[:place]


@pytest.mark.slow
@pytest.mark.parametrize(
    "shuffle",
    [swapping(lambda rng, i: rng.randrange(52)), swapping(lambda rng, i: rng.randrange(i)), cut],
    ids=["any place", "never in place", "a cut"],
)
def test_a_biased_shuffle(shuffle):
    with disagrees():
        recipe("A shuffle of 52 cards")["is_fair"](shuffle)


@pytest.mark.slow
@pytest.mark.parametrize(
    "new_id",
    [
        lambda rng: hashlib.sha256(rng.randbytes(3)).hexdigest()[:8],
        lambda rng: f"{rng.getrandbits(31):08x}",
        lambda rng: rng.randbytes(2).hex() * 2,
    ],
    ids=["24 bits, hashed", "no top bit", "twice the same half"],
)
def test_ids_with_too_few_bits(new_id):
    with disagrees():
        recipe("Random ids")["is_random"](new_id)
