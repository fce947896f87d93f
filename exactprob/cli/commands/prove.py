"""`exactprob prove FILE.py:FUNCTION RANGE... [--formula TEXT]`."""

from __future__ import annotations

import argparse
import itertools
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import sympy

from exactprob.cli.exits import ExitCode
from exactprob.cli.loading import python_value, split_assignments
from exactprob.cli.printing_aside import output_aside
from exactprob.cli.program_targets import TARGET_HELP, Judged, add_program_options, load_simulator
from exactprob.cli.targets import allow_negative_numbers, field
from exactprob.core.numerals import parse_number
from exactprob.engine.kernel.basics.limits import MAX_SECONDS
from exactprob.errors import DerivationError, InputError, OutOfReachError
from exactprob.proving import prove
from exactprob.source.written_function import signature_of
from exactprob.symbolic import Derivation, Parameter
from exactprob.symbolic.analysis.printing import plain
from exactprob.symbolic.presenting import as_latex

_ENDS = {
    "<=": ("high", "low"),
    "<": ("below", "above"),
    ">=": ("low", "high"),
    ">": ("above", "below"),
}
"""For `a <= b`: what b is to a, and what a is to b."""
_KIND = re.compile(r"\s*(whole|real)\s+(.*)", re.S)
_ANNOTATIONS = {"int": "whole", "float": "real"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: exactprob prove game.py:ruin '0 <= start <= goal' '0 < p < 1/2'"
    allow_negative_numbers(parser)
    parser.add_argument("simulator", metavar="TARGET", help=TARGET_HELP)
    parser.add_argument(
        "ranges",
        nargs="*",
        metavar="RANGE",
        help="such as 'd >= 2', 'whole 1 <= a <= b' or 'real z'; or NAME=VALUE to fix an argument",
    )
    parser.add_argument("--formula", metavar="TEXT", help="the mean to prove or refute")
    parser.add_argument("--of", metavar="FIELD", help="the field of the outcome, or its index")
    parser.add_argument("--max-seconds", type=float, default=MAX_SECONDS, metavar="S")
    parser.add_argument("--latex", action="store_true", help="print LaTeX")
    add_program_options(parser)


def run(arguments: argparse.Namespace) -> ExitCode:
    fixed = [word for word in arguments.ranges if re.fullmatch(r"\w+=[^=<>]+", word)]
    values = {name: python_value(text) for name, text in split_assignments(fixed).items()}
    with output_aside(True):
        function = load_simulator(arguments.simulator, arguments, values, Judged.MEAN)
        ranges = [word for word in arguments.ranges if word not in fixed]
        parameters, guessed = _parameters(function, ranges)
        options = {"of": field(arguments), "max_seconds": arguments.max_seconds}
        attempt = partial(prove, function, **options)
        try:
            proof = attempt(*parameters, formula=arguments.formula)
        except OutOfReachError:
            raise
        except DerivationError as refuted:
            print("exactprob:", refuted, file=sys.stderr)
            return ExitCode.DISAGREES
        for name in guessed:
            _require_one_reading(attempt, parameters, name, proof)
    print(as_latex(proof) if arguments.latex else proof)
    return ExitCode.OK


def _require_one_reading(
    attempt: Callable[..., Derivation], parameters: list[Parameter], name: str, proof: Derivation
) -> None:
    """That a parameter is whole was a guess, so it must not be what makes the formula true."""
    wider = [replace(each, whole=False) if each.name == name else each for each in parameters]
    try:
        if attempt(*wider).formula != proof.formula:
            attempt(*wider, formula=proof.formula)
    except OutOfReachError:
        return
    except DerivationError:
        raise InputError(
            f"The mean is {plain(proof.formula)} if {name} is a whole number, but not for every "
            f"real {name}. Say which it is, with 'whole' or 'real' before its range."
        ) from None


def _parameters(
    function: Callable[..., Any], words: list[str]
) -> tuple[list[Parameter], list[str]]:
    """With the names of those that are only guessed to be whole."""
    ends: dict[str, dict[str, str]] = {}
    kinds: dict[str, str] = {}
    for group in (group for word in words for group in word.split(";")):
        kind, text = found.groups() if (found := _KIND.fullmatch(group)) else (None, group)
        for chain in text.split(","):
            names = _read_chain(chain, ends)
            kinds |= dict.fromkeys(names, kind) if kind else {}
    for name, parameter in signature_of(function).parameters.items():
        annotation = parameter.annotation
        if (kind := _ANNOTATIONS.get(getattr(annotation, "__name__", annotation))) is not None:
            kinds.setdefault(name, kind)
    linked = {name: _linked(name, ends) for name in ends}
    is_whole = {name: kinds.get(name, _likely_kind(linked[name])) == "whole" for name in ends}
    parameters = [Parameter(name, **own, whole=is_whole[name]) for name, own in ends.items()]  # type: ignore[arg-type]
    return parameters, [name for name in ends if is_whole[name] and name not in kinds]


def _read_chain(chain: str, ends: dict[str, dict[str, str]]) -> list[str]:
    """Adds what a chain such as `0 <= a <= b` says to the ends, and gives the names in it."""
    parts = [
        part.strip()
        for part in re.split(r"(<=|>=|<|>)", chain.replace("≤", "<=").replace("≥", ">="))
    ]
    names = [part for part in parts[::2] if part.isidentifier() and part not in ("pi", "e")]
    if not (names and all(parts)):
        raise InputError(f"Write a range such as 'd >= 2' or '0 < p < 1', not {chain.strip()!r}.")
    for name in names:
        ends.setdefault(name, {})
    for (left, right), operator in zip(itertools.pairwise(parts[::2]), parts[1::2], strict=True):
        options = zip((left, right), _ENDS[operator], (right, left), strict=True)
        free = [
            option for option in options if option[0] in names and option[1] not in ends[option[0]]
        ]
        if not free:
            raise InputError(
                f"Cannot use {left} {operator} {right}. Give each name one end on each side."
            )
        name, end, value = free[0]
        ends[name][end] = value
    return names


def _linked(name: str, ends: dict[str, dict[str, str]]) -> list[dict[str, str]]:
    """Its own ends, and those of each parameter that it is an end of, or that is an end of it."""
    return [
        own
        for other, own in ends.items()
        if other == name or name in own.values() or other in ends[name].values()
    ]


def _likely_kind(ranges: list[dict[str, str]]) -> str:
    """A range is of whole numbers if it has only closed, whole ends, other than 0 and 1."""
    texts = [
        (end, text)
        for own in ranges
        for end, text in own.items()
        if not re.search("[a-zA-Z]", text)
    ]
    is_open = any(end in ("above", "below") for end, _ in texts)
    is_share = ("low", "0") in texts and ("high", "1") in texts
    is_whole = all(sympy.S(parse_number(text)).is_Integer and "." not in text for _, text in texts)
    return "whole" if texts and is_whole and not (is_open or is_share) else "real"
