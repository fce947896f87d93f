"""A law's event means what it means for the simulator's own outcome, or is an error."""

import random
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from exactprob import Chain, Law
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
    assert law.probability([]) == law.probability((7, 7)) == 0
    with pytest.raises(InputError, match="a list of outcomes"):
        law.probability(((1, 2), (2, 1)))
    assert {type(x[0]) for x in law.map(lambda x: [x])} == {tuple}


@pytest.mark.parametrize(
    ("make", "function"),
    [
        (lambda a, b: np.array([a, b, 1]), lambda x: np.any(x[1:] == x[:-1])),
        (lambda a, b: np.array([a, b, 2]), lambda x: np.all(x[1:] > x[:-1])),
        (lambda a, b: np.array([a, b]), lambda x: np.mean(100 * x)),
        (lambda a, b: (np.array([a, 0]), np.array([0, b])), lambda x: np.all(x[0] > x[1])),
        (lambda a, b: Counter([a, b]), lambda x: max(x, key=x.get)),
        (lambda a, b: dict.fromkeys([a, b], 1), lambda x: next(iter(x))),
    ],
)
def test_a_function_that_hangs_on_what_a_law_does_not_keep_is_refused(make, function):
    with pytest.raises(InputError, match="a law does not keep that"):
        law_of(make)[0].map(function)


@pytest.mark.parametrize(
    ("make", "function"),
    [
        (lambda a, b: ((a, 0), (0, b)), lambda x: x[0] > x[1]),
        (lambda a, b: (a, b), lambda x: x == (1, 1)),
        (lambda a, b: (a, b), lambda x: tuple(x) * 2),
        (lambda a, b: {"a": a, "b": b}, lambda x: next(iter(x.values()))),
        (lambda a, b: Counter([a, b]), lambda x: max(sorted(x), key=x.get)),
    ],
)
def test_one_that_does_not_gives_what_the_outcomes_do(make, function):
    law, outcomes = law_of(make)
    assert {x: 9 * p for x, p in law.map(function).items()} == Counter(map(function, outcomes))


@pytest.mark.parametrize("event", [(1, 2), np.arange(3), "1", ["1"], iter([1])])
def test_an_event_that_is_unlike_every_outcome_is_refused(event):
    with pytest.raises(InputError, match="unlike every outcome"):
        law_of(lambda a, b: a + b)[0].probability(event)


def test_a_float_is_the_fraction_that_it_stands_for():
    tenths = Law({Fraction(i, 10): 0.05 for i in range(20)})
    assert tenths.probability(0.3) == tenths.map(float).probability([Fraction(3, 10)]) > 0
    assert (tenths.probability(7), tenths.probability(None)) == (0, 0)
    assert tenths.quantile(1 - 0.95) == 0
    assert Law({1: 1 / 3, 2: 2 / 3}).mean() == Fraction(5, 3)
    with pytest.raises(InputError, match=r"add up to 0\.9"):
        Law({1: 0.5, 2: 0.4}).mean()


@dataclass(frozen=True)
class Card:
    rank: int
    suit: int = field(compare=False)


def is_won(game):
    match game:
        case Game(home=2):
            return True
    return False


@pytest.mark.parametrize(
    ("make", "function"),
    [
        (Game, lambda x: isinstance(x, Game)),
        (Game, lambda x: type(x) is Game),
        (lambda a, b: (Game(a, b),), lambda x: is_won(x[0])),
        (lambda a, b: np.True_ if a else np.False_, lambda x: ~x),
        (Game, bool),
        (Game, str),
        (Card, lambda x: x.suit == 0),
    ],
)
def test_what_a_law_does_not_keep_of_a_type_is_refused(make, function):
    law, _ = law_of(make)
    with pytest.raises(InputError, match="which a law does not keep"):
        law.map(function)


def test_a_mapped_float_is_the_fraction_that_it_stands_for():
    assert law_of(Card)[0].map(lambda card: card.rank / 3).mean() == Fraction(1, 3)


OWN, NUMPYS = random.Random(), np.random.default_rng()


@pytest.mark.parametrize(
    "draw",
    [
        random.random,
        np.random.random,
        OWN.random,
        lambda: NUMPYS.random(),
        lambda: np.random.default_rng().random(),
    ],
)
def test_a_function_that_draws_gives_nothing_exact(draw):
    law, chain = Law({1: "1/2", 2: "1/2"}), Chain({0: {1: 1}, 1: {0: 1}}, 0)
    for ask in (law.probability, law.given, law.map, chain.hitting_time):
        with pytest.raises(InputError, match="The function draws"):
            ask(lambda x: x > draw())
