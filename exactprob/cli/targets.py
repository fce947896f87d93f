"""What `check` and `estimate` share: a target that is a function, or a file of outcomes."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from exactprob.cli.loading import python_value, split_assignments
from exactprob.cli.program_targets import (
    PROGRAM_OPTIONS,
    TARGET_HELP,
    Judged,
    add_program_options,
    load_simulator,
)
from exactprob.cli.run_options import run_options_of
from exactprob.cli.spelling import flag
from exactprob.core.seeds import fresh_seed
from exactprob.core.simulator import RNG_CHOICES
from exactprob.errors import InputError
from exactprob.harness.streams.options import RunOptions
from exactprob.harness.streams.recordings import ReadingOptions

FOR_FILES = ("column", "counts", "decimal", "header", "out_of", "where", "skip_empty")
FOR_FUNCTIONS = ("seed", "jit", "rng", "max_trials", "max_seconds", "workers", "scheduler")


def allow_negative_numbers(parser: argparse.ArgumentParser) -> None:
    """Otherwise argparse takes -7/495 or -1e3 for an option."""
    parser._negative_number_matcher = re.compile(r"-[\d.(]|-(sqrt|log|pi|exp)\b")


def add_target(parser: argparse.ArgumentParser) -> None:
    allow_negative_numbers(parser)
    parser.add_argument(
        "target", help=f"{TARGET_HELP}; a file of outcomes, or - for standard input"
    )
    parser.add_argument(
        "parameters", nargs="*", metavar="NAME=VALUE", help="a function's arguments"
    )


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bounds", nargs=2, metavar=("LOW", "HIGH"), help="for a bounded mean")
    parser.add_argument(
        "--variance", metavar="V", help="for a mean with at most this variance; or estimate"
    )
    functions = parser.add_argument_group("for a function")
    functions.add_argument("--of", metavar="FIELD", help="the field of the outcome, or its index")
    functions.add_argument("--max-trials", metavar="N")
    functions.add_argument("--max-seconds", metavar="S")
    functions.add_argument("--rng", choices=RNG_CHOICES, help="what it draws from")
    add_program_options(parser)
    files = parser.add_argument_group("for a file")
    files.add_argument("--column", help="the column of outcomes, by name or by position from 1")
    files.add_argument(
        "--counts", metavar="COLUMN", help="the column of counts, or none if each row is one trial"
    )
    files.add_argument(
        "--out-of", metavar="COLUMN", help="each row's trials, of which --column has the successes"
    )
    files.add_argument(
        "--where",
        action="append",
        metavar="NAME=VALUE",
        help="only the rows that have this; repeat it for more",
    )
    files.add_argument(
        "--skip-empty", action="store_true", help="leave out the rows whose outcome is empty"
    )
    files.add_argument("--header", choices=("yes", "no"), help="whether the first row is one")
    files.add_argument("--decimal", metavar="MARK", help="the decimal mark: . or ,")


def is_function(target: str) -> bool:
    return re.search(r"\.(py|ipynb)(:[^/\\]*)?$", target) is not None


def is_function_checked(arguments: argparse.Namespace) -> bool:
    """Whether the target is one. An option for the other sort of target is refused."""
    found = is_function(arguments.target)
    for option in FOR_FILES if found else (*FOR_FUNCTIONS, *PROGRAM_OPTIONS):
        if is_given(arguments, option):
            kind = "a function" if found else "recorded outcomes"
            raise InputError(f"{flag(option)} does not apply to {kind}. Leave it out.")
    if arguments.parameters and not found:
        raise InputError(f"Give one file of outcomes; {arguments.parameters[0]} is one too many.")
    return found


def values(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: python_value(x) for name, x in split_assignments(arguments.parameters).items()}


def simulator(arguments: argparse.Namespace, judged: Judged | None = None) -> Callable[..., Any]:
    return load_simulator(arguments.target, arguments, values(arguments), judged)


def field(arguments: argparse.Namespace) -> str | int | None:
    text = arguments.of
    return int(text) if text and re.fullmatch(r"-?\d{1,9}", text) else text


def reading(arguments: argparse.Namespace) -> ReadingOptions:
    where: dict[str, str] = {}
    for word in arguments.where or ():
        name, equals, value = word.partition("=")
        if not (name and equals) or name in where:
            raise InputError(f"Give --where as NAME=VALUE, once for each column, not {word!r}.")
        where[name] = value
    options = {name: getattr(arguments, name) for name in FOR_FILES}
    options["where"] = where or None
    return ReadingOptions(**options)


def run_options(arguments: argparse.Namespace) -> AbstractContextManager[RunOptions]:
    """It gives the arguments a seed, if they have none."""
    if arguments.seed is None:
        arguments.seed = fresh_seed()
    limits = {name: getattr(arguments, name) for name in ("max_trials", "max_seconds", "rng")}
    return run_options_of(arguments, **limits)


def is_given(arguments: argparse.Namespace, option: str) -> bool:
    return getattr(arguments, option) is not None and getattr(arguments, option) is not False
