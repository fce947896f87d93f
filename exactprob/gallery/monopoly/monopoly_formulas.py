"""Where a Monopoly player lands: Project Euler 84, with the rules of Peter Norvig's notebook.

A state is a square and the count of doubles in a row. Each card is drawn independently.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy
from flint import fmpq, fmpq_mat, fmpz_mat

from exactprob.errors import DerivationError
from exactprob.symbolic import Parameter, Proof, Step, derives
from exactprob.symbolic.balls import Expr

_SQUARES = (
    "GO A1 CC1 A2 T1 R1 B1 CH1 B2 B3 JAIL C1 U1 C2 C3 R2 D1 CC2 D2 D3 "
    "FP E1 CH2 E2 E3 R3 F1 F2 U2 F3 G2J G1 G2 CC3 G3 R4 CH3 H1 T2 H2"
)
BOARD = _SQUARES.split()
SIDES = Parameter("sides", low=1, whole=True, default=6, limit=100)
SECOND_CARD = Parameter("second_card", choices=(False, True))
_CARDS, _DOUBLES = 16, 3
_STATES = [(square, doubles) for square in BOARD for doubles in range(_DOUBLES)]
_INDEX = {state: i for i, state in enumerate(_STATES)}

P, pi = sympy.Function("P"), sympy.Function("pi")
i, j, t = sympy.symbols("i j t")


@derives(SIDES, SECOND_CARD)
def stationary(proof: Proof, sides: int, second_card: bool) -> dict[str, Expr]:
    """The long-run share of rolls that end on each square."""
    moves, scale = _chain(proof, sides, second_card)
    size = len(_STATES)
    balance = fmpq_mat(moves.transpose())
    for state in range(size):
        balance[state, state] -= scale
        # The balance equations add up to 0 = 0, so one gives way to the sum of the shares.
        balance[0, state] = 1
    try:
        shares = balance.solve(fmpq_mat(size, 1, [1] + [0] * (size - 1))).transpose()
    except ZeroDivisionError:
        raise DerivationError("The chain has more than one stationary law.") from None
    if shares * moves != shares * scale or sum(shares.entries()) != 1:
        raise DerivationError("The solution of the balance equations is not stationary.")
    sentence = "With shares that sum to 1, these equations have one solution, in exact fractions."
    proof._computed(Step(sentence, (pi(j), sympy.Sum(pi(i) * P(i, j), (i, 1, size)))))
    return _by_square(proof, shares.entries())


@derives(SIDES, SECOND_CARD, Parameter("rolls", low=1, whole=True, default=100, limit=2000))
def shares(proof: Proof, sides: int, second_card: bool, rolls: int) -> dict[str, Expr]:
    """The mean share of the first so many rolls from GO that end on each square."""
    moves, scale = _chain(proof, sides, second_card)
    size = len(_STATES)
    # Both rows are whole numbers over scale**t, which saves reducing a fraction at every roll.
    now = fmpz_mat(1, size, [int(state == ("GO", 0)) for state in _STATES])
    visits = fmpz_mat(1, size)
    for _ in range(rolls):
        now *= moves
        visits = visits * scale + now
    sentence = "From GO with no doubles, move the law on one roll at a time, and average the laws."
    mean = sympy.Sum(sympy.Function("law")(t, j), (t, 1, rolls)) / rolls
    proof._computed(Step(sentence, (pi(j), mean)))
    return _by_square(proof, [fmpq(count, rolls * scale**rolls) for count in visits.entries()])


def _chain(proof: Proof, sides: int, second_card: bool) -> tuple[Any, int]:
    proof.premise(
        "Two fair dice move the player; G2J or a third double in a row leads to JAIL and resets "
        "the count of doubles, and nobody stays in jail.",
        "P(a roll)",
        Fraction(1, sides**2),
    )
    proof.premise(
        "Each card is drawn independently; 2 Community Chest and 10 Chance cards move the player, "
        f"and going back to CC3 draws {'a' if second_card else 'no'} second card.",
        "P(a card)",
        Fraction(1, _CARDS),
    )
    moves, scale = _moves(sides, second_card)
    if any(sum(row) != scale for row in moves.tolist()):
        raise DerivationError("The chances of a state's moves do not sum to 1.")
    sentence = "Go through every roll and card from each square and count of doubles, to get P."
    proof._computed(Step(sentence, (sympy.Sum(P(i, j), (j, 1, len(_STATES))), sympy.S.One)))
    return moves, scale


@lru_cache(maxsize=16)
def _moves(sides: int, second_card: bool) -> tuple[Any, int]:
    """The transition matrix as whole numbers, and their common denominator."""
    faces = range(1, sides + 1)
    rolls = Counter((a + b, a == b) for a in faces for b in faces)
    endings = {square: list(_endings(square, second_card)) for square in BOARD}
    matrix = fmpq_mat(len(_STATES), len(_STATES))
    for (square, doubles), row in _INDEX.items():
        for (total, is_double), ways in rolls.items():
            landed, count = _ahead(square, total), doubles + 1 if is_double else 0
            if landed == "G2J" or count == _DOUBLES:
                landed, count = "JAIL", 0
            for end, chance in endings[landed]:
                matrix[row, _INDEX[end, count]] += chance * ways / sides**2
    moves, scale = matrix.numer_denom()
    return moves, int(scale)


def _endings(square: str, second_card: bool) -> Iterator[tuple[str, Any]]:
    """Where a turn that lands here ends, with the chances."""
    if square.startswith("CC"):
        cards = ["GO", "JAIL"]
    elif square.startswith("CH"):
        railroad, utility = _next(square, "R"), _next(square, "U")
        cards = ["GO", "JAIL", "C1", "E3", "H2", "R1", railroad, railroad, utility]
        cards.append(_ahead(square, -3))
    else:
        cards = []
    yield square, fmpq(_CARDS - len(cards), _CARDS)
    for card in cards:
        for end, chance in _endings(card, second_card) if second_card else [(card, fmpq(1))]:
            yield end, chance / _CARDS


def _ahead(square: str, steps: int) -> str:
    return BOARD[(BOARD.index(square) + steps) % len(BOARD)]


def _next(square: str, kind: str) -> str:
    return next(s for n in range(1, len(BOARD)) if (s := _ahead(square, n)).startswith(kind))


def _by_square(proof: Proof, by_state: list[Any]) -> dict[str, Expr]:
    totals: dict[str, Any] = {
        s: sum(by_state[_INDEX[s, doubles]] for doubles in range(_DOUBLES)) for s in BOARD
    }
    if sum(totals.values()) != 1:
        raise DerivationError("The squares' shares do not sum to 1.")
    law = {square: sympy.Rational(int(share.p), int(share.q)) for square, share in totals.items()}
    top = max(law, key=law.__getitem__)
    sentence = f"Add each square's counts of doubles; the shares sum to 1, and {top} has the most."
    proof._computed(Step(sentence, (f"share({top})", law[top])), *law.values())
    return law
