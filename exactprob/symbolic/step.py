"""One step of a derivation."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import sympy

from exactprob.symbolic import printing
from exactprob.symbolic.balls import Expr

_RELATIONS = {"=": "=", "≥": r"\geq", "≤": r"\leq", ">": ">", "<": "<", "≈": r"\approx"}


@dataclass(frozen=True)
class Step:
    """One sentence and one equation: a premise, or a consequence that was checked.

    Args:
        text: The sentence.
        sides: The SymPy expressions, or names in words, that the relation joins.
        premise: Whether it states a rule, and so was not checked.
        relation: One of `=`, `≥`, `≤`, `>`, `<` and `≈`.
        given: A condition under which the equation is claimed.

    Examples:
        >>> Step("The coin is fair.", ("P(heads)", sympy.S.Half), premise=True).equation
        'P(heads) = 1/2'
    """

    text: str
    sides: tuple[Any, ...]
    _: KW_ONLY
    premise: bool = False
    relation: str = "="
    given: Expr = sympy.true

    @property
    def latex(self) -> str:
        """The equation as LaTeX."""
        equation = f" {_RELATIONS[self.relation]} ".join(map(printing.latex, self.sides))
        if self.given == sympy.true:
            return equation
        return rf"{equation} \quad \text{{for}}\ {printing.latex(self.given)}"

    @property
    def equation(self) -> str:
        """The equation as one line of text."""
        equation = f" {self.relation} ".join(map(printing.plain, self.sides))
        return equation + (
            "" if self.given == sympy.true else f"  for {printing.plain(self.given)}"
        )
