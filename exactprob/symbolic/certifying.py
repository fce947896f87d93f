"""The only way to vouch for a step or a derivation.

Call these right after the check or the calculation that justifies them. An import contract keeps
them from every package that states problems, so that a shipped formula has no unchecked way in.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from exactprob.symbolic.derivation import Derivation, Seal
from exactprob.symbolic.step import Status, Step


def defined(text: str, *sides: Any, **options: Any) -> Step:
    """A step that gives a name to something. The options are those of `Step`."""
    return _with_status(Step(text, sides, **options), Status.DEFINITION)


def checked(text: str, *sides: Any, **options: Any) -> Step:
    """A step whose claim the caller has shown."""
    return _with_status(Step(text, sides, **options), Status.CHECKED)


def computed(text: str, *sides: Any, **options: Any) -> Step:
    """A step whose last side the caller has worked out from earlier steps."""
    return _with_status(Step(text, sides, **options), Status.COMPUTED)


def certified(derivation: Derivation) -> Derivation:
    """Vouch that the steps arrive at the formula on the whole domain.

    The result is `proved` if it also has a premise, and no step is unproved.
    """
    return replace(derivation, proved=True, _seal=Seal.of(derivation))


def _with_status(step: Step, status: Status) -> Step:
    object.__setattr__(step, "status", status)
    return step
