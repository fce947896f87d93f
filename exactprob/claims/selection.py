"""Finds the kind of claim for an expected answer, and the display for a stored result."""

import functools
import importlib
import pkgutil

from exactprob.claims import kinds
from exactprob.claims.base import KINDS, Claim
from exactprob.claims.display import Display
from exactprob.claims.parts import PartsDisplay
from exactprob.claims.terms import Terms
from exactprob.core.expected import Expected
from exactprob.results.record import Record


def kind_for(expected: Expected, terms: Terms | None) -> type[Claim]:
    """Exactly one kind accepts each answer, so the order in which they load cannot matter."""
    _load()
    (kind,) = (kind for kind in KINDS.values() if kind.accepts(expected, terms))
    return kind


def make_claim(expected: Expected, terms: Terms, *, one_look: bool = False) -> Claim:
    return kind_for(expected, terms)(expected, terms, one_look)


def display_for(record: Record) -> Display:
    """A kind from a later release is shown by what every result has."""
    if record.parts:
        return PartsDisplay(display_for)
    _load()
    return KINDS[record.kind].display.for_record(record) if record.kind in KINDS else Display()


@functools.cache
def _load() -> None:
    for module in pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}."):
        importlib.import_module(module.name)
