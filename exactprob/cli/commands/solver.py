"""`exactprob solve`: the best answer that can be had for a simulator, or a table of them."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from exactprob.cli import targets
from exactprob.cli.exits import ExitCode
from exactprob.cli.loading import python_value, split_assignments
from exactprob.cli.printing_aside import output_aside
from exactprob.cli.program_targets import TARGET_HELP, add_program_options, plain_function
from exactprob.cli.solved_programs import check_page_folder, solved_program, write_page
from exactprob.cli.spelling import in_command
from exactprob.core.numerals import parse_number
from exactprob.core.seeds import fresh_seed
from exactprob.core.simulator import RNG_CHOICES
from exactprob.errors import InputError
from exactprob.solving import Answer, Sweep, solve
from exactprob.solving.asking import CONFIDENCE, MAX_SECONDS, MOST_CASES, TOL, SolveOptions
from exactprob.solving.program_views import SolvedProgram

_RANGE = re.compile(r"(.+?)\.\.([^:]+)(?::(.+))?")


def configure(parser: argparse.ArgumentParser) -> None:
    targets.allow_negative_numbers(parser)
    parser.add_argument("target", metavar="TARGET", help=TARGET_HELP)
    parser.add_argument(
        "parameters",
        nargs="*",
        metavar="NAME=VALUE",
        help="an argument; d=2..20, p=0.1..0.9:0.1 or d=4,6,8 gives a table",
    )
    parser.add_argument("--of", metavar="FIELD", help="the field of the outcome, or its index")
    parser.add_argument("--bounds", nargs=2, metavar=("LOW", "HIGH"), help="of every outcome")
    parser.add_argument("--long-run", action="store_true", help="for a simulator that keeps state")
    for flag, metavar, default, words in [
        ("--tol", "T", TOL, "how close proved bounds should be"),
        ("--max-seconds", "S", MAX_SECONDS, "CPU time for each answer"),
        ("--confidence", "C", CONFIDENCE, "for an estimate"),
    ]:
        words += f" (default: {default})"
        parser.add_argument(flag, metavar=metavar, default=default, help=words)
    parser.add_argument("--seed", type=int, help="replay the trials (default: a fresh seed)")
    parser.add_argument("--rng", choices=RNG_CHOICES, help="what it draws from")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    parser.add_argument(
        "--report", metavar="DIR", help="write index.html, with a program's figures"
    )
    add_program_options(parser)


def run(arguments: argparse.Namespace) -> ExitCode:
    check_page_folder(arguments)
    found: Answer | Sweep | SolvedProgram | None
    # What the user's code prints must not mix with the answer.
    with output_aside(True):
        fixed, over = parameters(arguments)
        found = solved_program(arguments, fixed, over, options(arguments))
        first = fixed | {name: values[0] for name, values in over.items() if values}
        found = found or solved(plain_function(arguments.target, arguments, first), arguments)
    if arguments.json:
        print(json.dumps({"format": 1, **found.to_json()}, indent=2, allow_nan=False))
    else:
        print(shown(found, arguments))
    if arguments.report:
        write_page(found, arguments)
    return ExitCode.OK


def solved(simulator: Callable[..., Any], arguments: argparse.Namespace) -> Answer | Sweep:
    """With the parameters and the options of the command line."""
    fixed, over = parameters(arguments)
    simulator = partial(simulator, **fixed) if fixed else simulator
    if over:
        return solve(simulator, over=over, **options(arguments))
    return solve(simulator, **options(arguments))


def shown(found: Answer | Sweep | SolvedProgram, arguments: argparse.Namespace) -> str:
    """For the terminal, with each remedy as the command spells it."""
    lines = [in_command(line, arguments) for line in found._lines()]
    answers = [found] if isinstance(found, Answer) else found.values()
    sampled = [answer for answer in answers if answer.trials]
    if sampled and all(answer._found.seed is not None for answer in sampled):
        lines.append(f"  Replay: --seed {arguments.seed}")
    return "\n".join(lines)


def options(arguments: argparse.Namespace) -> SolveOptions:
    """It gives the arguments a seed, if they have none."""
    if arguments.seed is None:
        arguments.seed = fresh_seed()
    return SolveOptions(
        of=targets.field(arguments),
        bounds=arguments.bounds,
        long_run=arguments.long_run,
        tol=arguments.tol,
        max_seconds=arguments.max_seconds,
        confidence=arguments.confidence,
        seed=arguments.seed,
        rng=arguments.rng,
    )


def parameters(arguments: argparse.Namespace) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Those that have one value, and those that have several."""
    fixed, over = {}, {}
    for name, text in split_assignments(arguments.parameters).items():
        if match := _RANGE.fullmatch(text):
            over[name] = _steps(name, *match.groups())
        elif "," in text and "(" not in text:
            if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
                raise InputError(
                    f"{name}={text} may be one number or several. Write {text.replace(',', '')} "
                    f"for one, or {text}, with a comma at its end, for several."
                )
            over[name] = [python_value(part) for part in text.removesuffix(",").split(",")]
        else:
            fixed[name] = python_value(text)
    return fixed, over


def _steps(name: str, first: str, last: str, size: str | None) -> list[Any]:
    """Both ends count. The values are floats if any of the three is written as one."""
    texts = first, last, size or "1"
    low, high, step = numbers = [parse_number(text) for text in texts]
    is_rational = all(isinstance(x, Fraction) for x in numbers)
    if not is_rational or low > high or step <= 0 or (size is None and (high - low) % 1):
        raise InputError(
            f"Write a range as {name}=LOW..HIGH or {name}=LOW..HIGH:STEP, with the low end first, "
            "such as 2..20 or 0.1..0.9:0.1."
        )
    values = [low + k * step for k in range(min((high - low) // step, MOST_CASES) + 1)]
    if any("." in text for text in texts):
        return list(map(float, values))
    return [x.numerator if x.denominator == 1 else x for x in values]
