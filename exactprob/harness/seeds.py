"""Chooses the seed of a check, and says how to replay it."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from exactprob.context import derived_seed, fresh_seed, host


class Seeding(NamedTuple):
    seed: int
    replay: str


def choose_seed(given: int | None, name: str, parameters: Mapping[str, Any], exact: str) -> Seeding:
    if given is not None:
        return Seeding(given, f"seed={given}")
    key = repr((name, stable_text(parameters), exact))
    # Hypothesis runs an example again to confirm it, and must get the same verdict.
    repeatable = _inside_hypothesis()
    if (run := host()) is not None:
        return Seeding(run.seed_for(key, repeatable=repeatable), run.replay())
    seed = derived_seed(_process_seed(), key) if repeatable else fresh_seed()
    return Seeding(seed, f"seed={seed}")


def stable_text(value: Any) -> str:
    """Text that is the same in every process. What could change between calls is left out."""
    if isinstance(value, Mapping):
        return repr(sorted((key, _immutable_text(item)) for key, item in value.items()))
    return _immutable_text(value)


@contextmanager
def noting_replay(seeding: Seeding) -> Iterator[None]:
    """Let a simulator's exception through as it is, with the way to replay it."""
    try:
        yield
    except Exception as error:
        also = (
            "" if seeding.replay.startswith("seed=") else f" (this check had seed={seeding.seed})"
        )
        error.add_note(f"Replay: {seeding.replay}{also}")
        raise


def _immutable_text(value: Any) -> str:
    if isinstance(value, tuple):
        return repr([_immutable_text(item) for item in value])
    if value is None or isinstance(value, int | float | str | bytes | Fraction | Decimal):
        return repr(value)
    return type(value).__name__


def _inside_hypothesis() -> bool:
    hypothesis = sys.modules.get("hypothesis")
    return hypothesis is not None and hypothesis.currently_in_test_context()


_process_seed = functools.cache(fresh_seed)
