"""`exactprob exact`: the exact law of a simulator, or a closed form over its parameters."""

import argparse
import json
import re
import sys
from collections.abc import Callable
from numbers import Real
from typing import Any

from exactprob.cli.exits import ExitCode
from exactprob.cli.loading import python_value, split_assignments
from exactprob.cli.printing_aside import output_aside
from exactprob.cli.program_targets import TARGET_HELP, Judged, add_program_options, load_simulator
from exactprob.cli.spelling import in_command
from exactprob.core.law import Law
from exactprob.core.numerals import Exact, decimal_text, exact_text, is_sympy, short_text, to_float
from exactprob.core.outcomes import jsonable
from exactprob.core.simulator import RNG_CHOICES, read_simulator
from exactprob.engine.answers import exact_law, pointing_to_solve
from exactprob.engine.enumeration import Enumeration
from exactprob.engine.kernel.basics import limits
from exactprob.engine.kernel.exploring.outcome_labels import ContinuousOutcomeError
from exactprob.errors import InputError, OutOfReachError

_RANGE = re.compile(r"(\w+)=(-?\d+)\.\.(-?\d+)")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("simulator", metavar="TARGET", help=TARGET_HELP)
    parser.add_argument("parameters", nargs="*", metavar="NAME=VALUE")
    wanted = parser.add_mutually_exclusive_group()
    wanted.add_argument("--mean", action="store_true", help="give the mean alone")
    wanted.add_argument(
        "--formula",
        metavar="NAME=LOW..HIGH",
        help="conjecture a closed form for the mean, from its exact values over this range, "
        "or over two with a comma between them",
    )
    parser.add_argument("--rng", choices=RNG_CHOICES, help="the generator that it takes")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    add_program_options(parser)
    group = parser.add_argument_group("limits")
    for flag, kind, default in [
        ("--max-states", int, limits.MAX_STATES),
        ("--max-paths", int, limits.MAX_PATHS),
        ("--max-seconds", float, limits.MAX_SECONDS),
        ("--max-unexplored", float, limits.MAX_UNEXPLORED),
    ]:
        group.add_argument(flag, type=kind, default=default, metavar="N", help=f"{default:,}")


def run(arguments: argparse.Namespace) -> ExitCode:
    texts = split_assignments(arguments.parameters)
    names = ("rng", "max_states", "max_paths", "max_seconds")
    options = {name: getattr(arguments, name) for name in names}
    # What the simulator prints must not mix with the answer.
    with output_aside(True):
        values = {name: python_value(text) for name, text in texts.items()}
        judged = Judged.MEAN if arguments.mean or arguments.formula else Judged.LAW
        simulator = load_simulator(arguments.simulator, arguments, values, judged)
        if arguments.formula:
            text, document = _formula(simulator, arguments.formula, options)
        elif arguments.mean:
            text, document = _mean(simulator, options)
        else:
            text, document = _law(simulator, options, arguments.max_unexplored)
    head = {"format": 1, "simulator": arguments.simulator, "parameters": texts}
    print(json.dumps(head | document, indent=2) if arguments.json else text)
    return ExitCode.OK


def _law(simulator: Any, options: dict[str, Any], unexplored: float) -> tuple[str, dict[str, Any]]:
    try:
        law = exact_law(simulator, max_unexplored=unexplored, **options)
    except ContinuousOutcomeError:
        text, document = _mean(simulator, options)
        return f"The outcome is continuous, so only its mean is given.\n{text}", document
    mean = _mean_of(law, simulator, options)
    document = {
        "law": [{"outcome": jsonable(x), **_number(p)} for x, p in law.items()],
        "unexplored": _number(law.unexplored),
        "mean": None if mean is None else _number(mean),
        "assumptions": list(law.assumptions),
        "checked": law.checked,
    }
    is_event = all(type(outcome) is bool for outcome in law)
    return repr(law) + ("" if mean is None or is_event else f"\n{_mean_line(mean)}"), document


def _mean_of(law: Law, simulator: Any, options: dict[str, Any]) -> Exact | None:
    if not all(isinstance(outcome, Real) and outcome - outcome == 0 for outcome in law):
        return None
    if not law.unexplored:
        return law.mean()
    try:
        return _enumeration(simulator, **options).mean()
    except OutOfReachError as error:
        why = in_command(error.message, argparse.Namespace(command="exact", **options))
        print(f"exactprob: the mean is not known. {why}", file=sys.stderr)
        return None


def _mean(simulator: Any, options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    engine = _enumeration(simulator, **options)
    with pointing_to_solve():
        mean = engine.mean()
    notes = [*engine.assumptions, engine.checked]
    text = "\n".join([_mean_line(mean), *(f"  {note}" for note in notes)])
    return text, {
        "mean": _number(mean),
        "assumptions": engine.assumptions,
        "checked": engine.checked,
    }


def _enumeration(simulator: Any, rng: str | None, **most: Any) -> Enumeration:
    return Enumeration(read_simulator(simulator, rng), limits.Budget(**most))


def _formula(
    simulator: Callable[..., Any], span: str, options: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    over = {}
    for part in span.split(","):
        match = _RANGE.fullmatch(part.strip())
        if not match or int(match[2]) >= int(match[3]) or match[1] in over:
            raise InputError(
                "Write --formula as NAME=LOW..HIGH, such as d=2..20 or a=1..7,b=1..7, "
                f"not {span!r}."
            )
        over[match[1]] = range(int(match[2]), int(match[3]) + 1)
    from exactprob.conjecture import closed_form

    derivation = closed_form(simulator, over=over, **options)
    return str(derivation), {"formula": str(derivation.formula), "proved": derivation.proved}


def _mean_line(mean: Exact) -> str:
    exact, rounded = short_text(mean, 200), decimal_text(mean, 10)
    return f"Mean: {exact}" + ("" if exact in (rounded, f"≈{rounded}") else f" ({rounded})")


def _number(value: Exact) -> dict[str, Any]:
    representable = not (is_sympy(value) and value.free_symbols) and abs(value) < 10**300
    return {"exact": exact_text(value), "decimal": to_float(value) if representable else None}
