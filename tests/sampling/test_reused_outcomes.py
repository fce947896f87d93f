"""A simulator may change one object, and return it in every trial."""

import dataclasses
from functools import partial

import pytest

from exactprob import assert_agrees, batch
from exactprob.claims import all_of, claim
from exactprob.errors import SimulatorError
from exactprob.harness.verifying import verify

MEANS, DIE = {"won": "1/2", "roll": "7/2"}, dict.fromkeys(range(1, 7), "1/6")
RECORDS = [
    dataclasses.make_dataclass("Game", MEANS, **options)
    for options in ({}, {"slots": True}, {"unsafe_hash": True}, {"eq": False})
]


def refill(game, rng):
    fill = game.__setitem__ if isinstance(game, dict) else game.__setattr__
    fill("won", rng.random() < 0.5)
    fill("roll", rng.randint(1, 6))
    return game


@pytest.mark.parametrize("kind", [dict, *RECORDS])
def test_each_trial_is_read_as_it_was(kind):
    simulator = partial(refill, kind(won=False, roll=1))
    assert_agrees(simulator, MEANS, bounds=(0, 6), tol=0.4)
    both = all_of(claim(DIE, of="roll"), claim(MEANS, of=lambda game: game, bounds=(0, 6)))
    assert_agrees(simulator, both, tol=0.4)


def test_the_law_of_a_dataclass_with_a_hash():
    kind = RECORDS[2]
    law = {kind(won, roll): "1/12" for won in (False, True) for roll in DIE}
    assert_agrees(partial(refill, kind(False, 1)), law, tol=0.2)


def test_objects_without_equality_are_still_told_apart():
    first, second = RECORDS[3](True, 1), RECORDS[3](True, 1)
    law = {first: "1/3", second: "2/3"}
    assert_agrees(lambda rng: rng.choice([first, second, second]), law, tol=0.2)


def test_a_list_that_comes_only_in_some_trials():
    kept = [0]

    def play(rng):
        kept[0] = rng.randrange(2)
        return kept if rng.random() < 0.5 else "lost"

    assert_agrees(play, {"lost": "1/2", (0,): "1/4", (1,): "1/4"}, tol=0.05)


def test_a_condition_on_columns_gets_one_row_at_a_time():
    seen = set()

    def is_high(row):
        seen.add(type(row["roll"]))
        return row.roll > 3

    dice = batch(lambda rng, size: {"roll": rng.integers(1, 7, size)})
    assert_agrees(dice, dict.fromkeys((4, 5, 6), "1/3"), of="roll", given=is_high, tol=0.1)
    assert seen == {int}


class Token:
    def __init__(self, place):
        self.place = place

    def __eq__(self, other):
        return isinstance(other, Token) and self.place == other.place

    def __hash__(self):
        return hash(self.place)


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: (x, "red")])
def test_an_object_with_its_own_equality_may_not_be_changed_and_returned_again(wrap):
    tokens = [Token(0), Token(1)]
    law = {wrap(Token(place)): "1/2" for place in (0, 1)}
    assert verify(lambda rng: wrap(rng.choice(tokens)), law, tol=0.1)

    def move(rng):
        tokens[0].place = rng.randrange(2)
        return wrap(tokens[0])

    with pytest.raises(SimulatorError, match="changed and returned again"):
        verify(move, law, tol=0.1)
