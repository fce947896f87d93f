"""A law's event means what it means for the simulator's own outcome, or is an error."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from exactprob import Law
from exactprob.core.outcomes import read_outcome
from exactprob.errors import InputError


@dataclass
class Game:
    home: int
    away: int


def law_of(make):
    outcomes = [make(a, b) for a, b in product(range(3), repeat=2)]
    counts = Counter(map(read_outcome, outcomes))
    return Law({x: Fraction(n, 9) for x, n in counts.items()}), outcomes


@pytest.mark.parametrize(
    ("make", "event"),
    [
        (lambda a, b: [a, b], lambda x: x == [1, 1]),
        (lambda a, b: [a, b], lambda x: x != sorted(x)),
        (lambda a, b: [a, b], lambda x: x[:1] == [1]),
        (lambda a, b: [a] * b, lambda x: x == []),
        (lambda a, b: [[a], [b]], lambda x: [1] in x),
        (lambda a, b: {"dice": [a, b]}, lambda x: x["dice"] == [1, 1]),
        (lambda a, b: np.array([a, b]), lambda x: np.any(x == 2)),
        (lambda a, b: np.array([a, b]), lambda x: np.sum(x == [0, 1]) == 1),
    ],
)
def test_a_comparison_that_a_tuple_would_answer_otherwise_is_refused(make, event):
    law, _ = law_of(make)
    for ask in (law.probability, law.given, law.map):
        with pytest.raises(InputError, match="as a tuple"):
            ask(event)


@pytest.mark.parametrize(
    ("make", "event"),
    [
        (lambda a, b: [a, b], lambda x: list(x) == [1, 1]),
        (lambda a, b: (a, b), lambda x: x == (1, 1) or x[::-1] in {(0, 1)}),
        (lambda a, b: (a, b) if a else 0, lambda x: x == 0),
        (lambda a, b: (a, b), lambda x: (x != np.array([0, 1])).all()),
        (Game, lambda x: x == Game(1, 1)),
        (Game, lambda x: x != Game(1, 1)),
        (lambda a, b: Counter([a, b]), lambda x: x in (Counter([0, 1]), {2: 2})),
        (lambda a, b: {"dice": [a, b]}, lambda x: x == {"dice": [1, 1]}),
    ],
)
def test_any_other_gives_what_the_outcome_itself_does(make, event):
    law, outcomes = law_of(make)
    assert law.probability(event) == Fraction(sum(bool(event(x)) for x in outcomes), 9) > 0


def test_a_list_may_be_one_outcome_or_hold_several():
    law, _ = law_of(lambda a, b: [a, b])
    assert law.probability([1, 1]) == law.probability([[1, 1]]) == Fraction(1, 9)
    assert law.probability([]) == 0
    assert {type(x[0]) for x in law.map(lambda x: [x])} == {tuple}
