"""Chooses the seed of a check, and says how to replay it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from exactprob.core.seeds import derived_seed, fresh_seed
from exactprob.harness.streams.under_hypothesis import inside_hypothesis
from exactprob.harness.verdicts.host import host
from exactprob.sampling.unseeded import NoReplay

_T = TypeVar("_T")


class Seeding(NamedTuple):
    """A check's seed, and the command or argument that gives it that seed again."""

    seed: int
    replay: str


def choose_seed(given: int | None, name: str, parameters: Mapping[str, Any], exact: str) -> Seeding:
    if given is not None:
        return Seeding(given, f"seed={given}")
    key = repr((name, stable_text(parameters), exact))
    # Hypothesis runs an example again to confirm it, and must get the same verdict.
    repeatable = inside_hypothesis()
    if (run := host()) is not None:
        return Seeding(run.seed_for(key, repeatable=repeatable), run.replay())
    seed = derived_seed(_process_seed(), key) if repeatable else fresh_seed()
    return Seeding(seed, f"seed={seed}")


def stable_text(value: Any) -> str:
    """Text that is the same in every process. What could change between calls is left out."""
    if isinstance(value, Mapping):
        return repr(sorted((key, _immutable_text(item)) for key, item in value.items()))
    return _immutable_text(value)


def noting_replay(seeding: Seeding, work: Callable[[], _T]) -> _T:
    """Let a simulator's exception through as it is, with the way to replay it if there is one."""
    try:
        return work()
    except Exception as error:
        # On its way out of our generators, Python wraps a simulator's StopIteration.
        wrapped = type(error) is RuntimeError and isinstance(error.__cause__, StopIteration)
        own = error.__cause__ if wrapped and hasattr(error.__cause__, "__notes__") else error
        assert own is not None
        also = (
            "" if seeding.replay.startswith("seed=") else f" (this check had seed={seeding.seed})"
        )
        texts = (*own.args, *getattr(own, "__notes__", ()))  # Under -W error, it is a warning's.
        if not any(isinstance(text, NoReplay) for text in texts):
            own.add_note(f"Replay: {seeding.replay}{also}")
        if own is error:
            raise
    raise own


def _immutable_text(value: Any) -> str:
    if isinstance(value, tuple):
        return repr([_immutable_text(item) for item in value])
    if value is None or isinstance(value, int | float | str | bytes | Fraction | Decimal):
        return repr(value)
    return type(value).__name__


_process_seed = functools.cache(fresh_seed)
