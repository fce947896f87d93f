"""`exactprob check`: one function, or one file of recorded outcomes, against an exact answer."""

from __future__ import annotations

import argparse
import ast
import os
import re
import shlex
import sys
import warnings
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from exactprob.claims.terms import Terms
from exactprob.cli.exits import exit_code
from exactprob.cli.loading import load_function, python_value, split_assignments
from exactprob.cli.run_options import (
    add_run_options,
    check_report_folder,
    publish,
    run_options_of,
    watching,
)
from exactprob.core.generators import GENERATOR_KINDS
from exactprob.core.numerals import parse_number
from exactprob.core.outcomes import read_outcome
from exactprob.core.seeds import fresh_seed
from exactprob.errors import ExactProbWarning, InputError
from exactprob.harness.agreement import Agreement
from exactprob.harness.samples import verify_samples
from exactprob.harness.seeding import Seeding
from exactprob.harness.verifying import check
from exactprob.results.document import make_document, to_json

_TERMS = ("tol", "rel_tol", "bounds", "variance", "slack", "alpha", "beta")
_FOR_FILES = ("column", "counts", "decimal")
_FOR_FUNCTIONS = ("seed", "jit", "rng", "max_trials", "max_seconds", "workers", "scheduler")


def configure(parser: argparse.ArgumentParser) -> None:
    # Otherwise argparse takes -7/495 or -1e3 for an option.
    parser._negative_number_matcher = re.compile(r"-[\d.(]|-(sqrt|log|pi|exp)\b")
    parser.add_argument(
        "target", help="FILE.py:FUNCTION, a file of outcomes, or - for standard input"
    )
    parser.add_argument(
        "parameters", nargs="*", metavar="NAME=VALUE", help="a function's arguments"
    )
    parser.add_argument(
        "--exact",
        required=True,
        help="such as 11/21, 0.59, 59%% or '(sqrt(5)-1)/2'; for a law, 'H=1/2; T=1/2'",
    )
    parser.add_argument("--bounds", nargs=2, metavar=("LOW", "HIGH"), help="check a bounded mean")
    parser.add_argument("--variance", metavar="V", help="check a mean with at most this variance")
    parser.add_argument("--rel-tol", help="the tolerance as a share of the exact value")
    parser.add_argument("--slack", help="how far the exact value itself may be off")
    parser.add_argument("--alpha", help="the chance of a wrong disagrees (default: 1e-9)")
    parser.add_argument("--beta", help="the chance of a wrong agrees (default: 1e-9)")
    add_run_options(parser)
    functions = parser.add_argument_group("for a function")
    functions.add_argument("--max-trials", metavar="N")
    functions.add_argument("--max-seconds", metavar="S")
    functions.add_argument("--rng", choices=GENERATOR_KINDS, help="the generator that it takes")
    files = parser.add_argument_group("for a file")
    files.add_argument("--column", help="the column of outcomes, by name or by position from 1")
    files.add_argument(
        "--counts", metavar="COLUMN", help="the column of counts, or none if each row is one trial"
    )
    files.add_argument("--decimal", metavar="MARK", help="the decimal mark: . or ,")


def run(arguments: argparse.Namespace) -> int:
    is_function = re.search(r"\.py(:[^/\\]*)?$", arguments.target) is not None
    for option in _FOR_FILES if is_function else _FOR_FUNCTIONS:
        if _given(arguments, option):
            kind = "a function" if is_function else "recorded outcomes"
            raise InputError(f"{_flag(option)} does not apply to {kind}. Leave it out.")
    if arguments.parameters and not is_function:
        raise InputError(f"Give one file of outcomes; {arguments.parameters[0]} is one too many.")
    terms = Terms(**{name: getattr(arguments, name) for name in _TERMS if _given(arguments, name)})
    check_report_folder(arguments)
    # Whatever a simulator prints must not spoil the one JSON document.
    with redirect_stdout(sys.stderr if arguments.json else sys.stdout):
        agreement = (_check_function if is_function else _check_file)(arguments, terms)
    if not arguments.json:
        print(agreement)
    records = [to_json(agreement)]
    publish(arguments, make_document(records, seed=agreement.seed, command=agreement.replay))
    return exit_code([agreement.verdict])


def _check_function(arguments: argparse.Namespace, terms: Terms) -> Agreement:
    values = {name: python_value(x) for name, x in split_assignments(arguments.parameters).items()}
    exact = _exact(arguments.exact, values)
    simulator = partial(load_function(arguments.target), **values)
    if arguments.seed is None:
        arguments.seed = fresh_seed()
    limits = {name: getattr(arguments, name) for name in ("max_trials", "max_seconds", "rng")}
    with run_options_of(arguments, **limits) as run_options, watching(1) as start:
        seeding = Seeding(arguments.seed, _command(arguments))
        progress = start(0, arguments.target)
        return check(simulator, exact, terms, run_options, seeding=seeding, progress=progress)


def _check_file(arguments: argparse.Namespace, terms: Terms) -> Agreement:
    reading = {name: getattr(arguments, name) for name in _FOR_FILES}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ExactProbWarning)  # the result repeats them
        exact = _exact(arguments.exact, {})
        agreement = verify_samples(arguments.target, exact, **reading, **asdict(terms))
    return replace(agreement, replay=_command(arguments))


def _exact(text: str, values: dict[str, Any]) -> Any:
    """A number, or a law written as `outcome=probability; ...`."""
    if "=" not in text:
        return parse_number(text, values)
    law = {}
    for part in filter(str.strip, text.split(";")):
        label, _, chance = (piece.strip() for piece in part.rpartition("="))
        outcome = _outcome(label)
        if not label or "=" in label or outcome in law:
            raise InputError(f"Write a law as 'H=1/2; T=1/2', each outcome once, not {text!r:.80}.")
        law[outcome] = parse_number(chance, values)
    return law


def _outcome(label: str) -> Any:
    """A number, a truth value or a tuple where the label reads as one, and otherwise text."""
    if label.lower() in ("true", "false"):
        return label.lower() == "true"
    if re.match(r"0\d", label):  # such as the two coins 01
        return label
    try:
        value = ast.literal_eval(label)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return label
    return read_outcome(value) if isinstance(value, int | float | str | tuple | list) else label


def _command(arguments: argparse.Namespace) -> str:
    target = arguments.target
    words = ["exactprob", "check", os.path.relpath(target) if os.path.isabs(target) else target]
    words += arguments.parameters
    for option in ("exact", *_TERMS, *_FOR_FILES, *_FOR_FUNCTIONS[:-2]):
        if _given(arguments, option):
            value = getattr(arguments, option)
            values = [] if value is True else value if isinstance(value, list) else [str(value)]
            words += [_flag(option), *values]
    return shlex.join(words)


def _given(arguments: argparse.Namespace, option: str) -> bool:
    return getattr(arguments, option) is not None and getattr(arguments, option) is not False


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"
