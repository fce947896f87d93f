"""The options of `explain` and `blind_spots`, which are those of `assert_agrees`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from exactprob.claims.stating import TERMS
from exactprob.core.simulator import name_and_parameters
from exactprob.errors import InputError
from exactprob.harness.streams.options import RunOptions
from exactprob.harness.streams.seeding import choose_seed
from exactprob.harness.suite_defaults import terms_given
from exactprob.harness.verdicts.inquiry import CheckInquiry, CheckOptions

DEFAULT_SECONDS = 30.0


class EditOptions(CheckOptions, total=False):
    """Limits and back ends are taken too, so that a check's options can be passed as they are."""

    over: Mapping[str, Any] | None


def read_inquiry(simulator: Callable[..., Any], exact: Any, options: EditOptions) -> CheckInquiry:
    if unknown := sorted(options.keys() - EditOptions.__annotations__.keys()):
        raise InputError(f"There is no option {unknown[0]}. Give those of assert_agrees.")
    terms: dict[str, Any] = {"alpha": None, "beta": None}
    terms |= {name: x for name, x in options.items() if name in TERMS}
    given_seed = RunOptions(seed=options.get("seed")).seed
    seed = choose_seed(given_seed, *name_and_parameters(simulator), "edits").seed
    cases: list[dict[str, Any]] = []
    if (over := options.get("over")) is not None:
        from exactprob.harness.search import some_cases

        cases = some_cases(over, options.get("examples", 20), seed)
    of, given, rng = options.get("of"), options.get("given"), options.get("rng")
    return CheckInquiry(simulator, exact, terms_given(**terms), of, given, rng, seed, tuple(cases))
