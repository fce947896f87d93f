"""The list of the problems that ship. A formula is found without loading any simulator."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from exactprob.symbolic import Derivation
from exactprob.symbolic.catalogue import Catalogue

if TYPE_CHECKING:
    from exactprob.problems import Problem

NAMES = ("roll1", "cutoff", "two_slip", "binomial", "monopoly")
SHIPPED = Catalogue(
    item for name in NAMES for item in import_module(f"{__package__}.{name}").FORMULAS.items()
)


def shipped_problems() -> list[Problem]:
    return [import_module(f"{__package__}.{name}.{name}_claims").make_problem() for name in NAMES]


def derive(name: str, /, **parameters: Any) -> Derivation:
    """Derive one of the shipped results from its problem's rules.

    Args:
        name: Such as `"roll1.win"`. `exactprob list` shows the names.
        **parameters: Their values. One that is left out stays a symbol. A float means the decimal
            that was written.

    Returns:
        The formula, with its steps.

    Raises:
        InputError: There is no such name, or a value is outside its domain.

    Examples:
        >>> derive("roll1.win").formula
        1/2 + 1/(d*(d + 1))
        >>> derive("roll1.win", d=6).formula
        11/21
    """
    return SHIPPED.derive(name, **parameters)
