"""The result that a check returns: a record that can show itself."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from exactprob.harness.verdicts.host import note_read
from exactprob.report.terminal import message
from exactprob.results.record import Record

_ALL_FIELDS = ("__dict__", "__reduce_ex__")


@dataclass(frozen=True, kw_only=True, repr=False)
class Agreement(Record):
    """The verdict of one check, with its inputs and its evidence. True only when it agrees.

    Checks make these, and they are frozen. For a probability or a mean, `estimate` and `interval`
    are about that number. For a vector they hold one item an entry. For a law or a CDF they are
    about the distance from `exact`.

    Examples:
        >>> from exactprob import verify
        >>> result = verify(lambda rng: rng.randint(1, 6) == 6, "1/6", tol=0.02)
        >>> bool(result), result.exact
        (True, Fraction(1, 6))
        >>> low, high = result.interval
        >>> low <= 1 / 6 <= high
        True
    """

    exact: Any = field(compare=False)
    """A Fraction or SymPy constant, a tuple of them, a Law, or a distribution as it was given."""

    if TYPE_CHECKING:  # The claim decides their shape, which a type checker cannot see.
        estimate: Any
        interval: Any

    def __str__(self) -> str:
        return message(self)

    def __repr__(self) -> str:
        # Before 8.4, pytest shows what a test returns, which is not the test's reading it.
        is_returned = sys._getframe(1).f_globals.get("__name__") == "_pytest.python"
        return "an Agreement" if is_returned else str(self)

    if not TYPE_CHECKING:  # A type checker would take any name for an attribute.

        def __getattribute__(self, name: str) -> Any:
            if not name.startswith("__") or name in _ALL_FIELDS:
                note_read(self)
            return object.__getattribute__(self, name)

    def _repr_html_(self) -> str:
        from exactprob.report.notebook import record_html

        return record_html(self)
