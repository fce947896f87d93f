"""The third way to an answer: the exact engine, run on a claim's own simulator."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from exactprob.claims.base import Decision, UndecidableError
from exactprob.claims.planning import Part
from exactprob.claims.selection import kind_for
from exactprob.core.expected.forms import NumberReader
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.law import Law
from exactprob.core.numerals import Exact, exact_number, is_sympy
from exactprob.core.simulator import read_simulator
from exactprob.engine.enumeration import Enumeration
from exactprob.engine.game import NotEnumerableError
from exactprob.engine.kernel.basics.limits import Budget
from exactprob.errors import InputError, OutOfReachError
from exactprob.problems.problem import ProblemClaim

_LIMITS: dict[str, Any] = {"max_states": 5_000, "max_paths": 100_000, "max_seconds": 20}
"""The counts decide what is in reach, so that it does not depend on the machine's speed."""


def decide_claim(claim: ProblemClaim, part: Part) -> Decision | None:
    """None where the engine is out of reach, or its answer would be no test of the claim."""
    irrational = any(is_sympy(x) and not x.is_Rational for x in claim.parameters.values())
    if claim.engine is False or irrational:
        return None
    expected, terms = part.expected, part.terms
    kind = kind_for(expected, terms)
    try:
        if callable(claim.engine):
            # The slack is the simulator's distance from the formula, and this is not the simulator.
            given = _GivenAnswer(partial(claim.engine, **claim.parameters))
            return kind.decide(expected, given, Fraction(0))
        numbers = {
            name: exact_number(x) if is_sympy(x) else x for name, x in claim.parameters.items()
        }
        simulator = read_simulator(partial(claim.simulator, **numbers), claim.run_options.rng)
        engine = Enumeration(simulator, Budget(**_LIMITS), None, part.measure)
        decision = kind.decide(expected, engine, terms.read_slack())
    except (OutOfReachError, UndecidableError, NotEnumerableError):
        return None
    return None if engine.warnings else decision


class _GivenAnswer:
    """The exact answer from a claim's own function, in place of the engine's."""

    has_symbols = False

    def __init__(self, answer: Callable[[], Any]) -> None:
        self._answer, self._read = answer, NumberReader({})

    @property
    def rounding(self) -> Fraction:
        return self._read.rounding

    def mean(self) -> Exact:
        return self._read(self._answer(), "The answer from engine")

    def means(self, order: EntryOrder) -> Sequence[Exact]:
        size = math.prod(order.shape)
        given = self._answer()
        entries = list(given.values() if isinstance(given, Mapping) else given)
        if len(entries) != size:
            raise InputError(
                f"engine gave {len(entries)} means, but exact has {size}. Give as many."
            )
        if order.keys is not None:
            is_named = isinstance(given, Mapping) and set(order.keys) == set(given)
            entries = order.entries(given if is_named else entries)
        return [self._read(entry, "An entry from engine") for entry in entries]

    def law(self) -> Law:
        given = self._answer()
        if isinstance(given, Law):
            return given
        return Law({outcome: self._read(p, "A chance from engine") for outcome, p in given.items()})

    def draws_to(self, outcome: Any) -> list[str]:
        return []

    def of_another(self, simulator: Any, rng: str | None) -> _GivenAnswer:
        raise UndecidableError("A function in place of the engine knows only one simulator.")
