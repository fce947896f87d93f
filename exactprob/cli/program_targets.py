"""A target that is a program with a loop of its own: a script, a notebook, or such a function."""

import argparse
import ast
import enum
import os
import select
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from exactprob.cli.spelling import flag
from exactprob.cli.whole_functions import whole_function
from exactprob.core.arguments import positive
from exactprob.errors import InputError
from exactprob.programs.hosting.hosted_run import UserProgram
from exactprob.programs.hosting.loop_entries import LEAST_TURNS, MANY_TURNS, RunPlan
from exactprob.programs.hosting.outer_counts import counting_loop
from exactprob.programs.hosting.script_files import line_name
from exactprob.programs.lifted_trials import chosen_row, independent_trial, read_line, read_program
from exactprob.programs.lifting.tally_forms import TallyForm
from exactprob.programs.loop_choice import NoTrialLoopError, TrialLoop, find_loop, listed
from exactprob.programs.rate_functions import may_return_a_rate, results_of

PROGRAM_OPTIONS = ("line", "entry", "inputs")
TARGET_HELP = "FILE.py, FILE.ipynb, or FILE.py:FUNCTION"
_PIPE_SECONDS = 0.5
_TO_START = 5
"""Seconds that a program always has, since its imports may take them."""


def add_program_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a program with a loop of its own")
    group.add_argument("--line", help="where the loop starts; CELL:LINE in a notebook")
    group.add_argument("--entry", type=int, metavar="N", help="which row of a sweep, from 1")
    group.add_argument("--inputs", nargs="+", metavar="ANSWER", help="what to type at input()")


class Judged(enum.Enum):
    """What a command says of its target."""

    MEAN = enum.auto()
    LAW = enum.auto()


def load_simulator(
    target: str,
    arguments: argparse.Namespace,
    values: Mapping[str, Any],
    judged: Judged | None = None,
) -> Callable[..., Any]:
    """One turn of the target's own loop, or else the function that it names, with these values."""
    loop = trial_loop(target, arguments, values)
    is_whole = not is_loop_chosen(arguments) and _is_one_trial(loop, judged)
    return _simulator(target, None if is_whole else loop, arguments, values, judged)


def load_with_rival(
    arguments: argparse.Namespace, values: Mapping[str, Any], judged: Judged
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """A turn is set against a turn, or else against a whole function only for their means."""
    others = argparse.Namespace(**dict.fromkeys(PROGRAM_OPTIONS))
    ours = trial_loop(arguments.target, arguments, values)
    theirs, is_chosen = trial_loop(arguments.same_as, others, {}), is_loop_chosen(arguments)
    if not is_chosen:
        ours = None if _is_one_trial(ours, Judged.MEAN) else ours
        is_other = theirs is not None and theirs.may_have_result and not theirs.returned.mean_of
        theirs = None if is_other or _is_one_trial(theirs, Judged.MEAN) else theirs
        if ours is None or theirs is None:
            ours, theirs = (None if _is_one_trial(x, judged) else x for x in (ours, theirs))
    return (
        _simulator(arguments.target, ours, arguments, values, judged),
        _simulator(arguments.same_as, theirs, others, {}, None),
    )


def _simulator(
    target: str,
    loop: TrialLoop | None,
    arguments: argparse.Namespace,
    values: Mapping[str, Any],
    judged: Judged | None,
) -> Callable[..., Any]:
    if loop is None:
        function = plain_function(target, arguments, values)
        return partial(function, **values) if values else function
    trial = independent_trial(loop, arguments.entry)
    if judged and not is_loop_chosen(arguments):
        of = getattr(arguments, "of", None)
        if arguments.command == "check":
            _require_one_meaning(loop, of, judged)
        _require_its_result(loop, of)
    print(f"A trial is one turn of the loop at {loop.place}", file=sys.stderr)
    tallies = listed([x.name for x in chosen_row(loop, arguments.entry).tallies])
    print(f"Its outcome is what that turn gives {tallies}.", file=sys.stderr)
    return trial


def is_loop_chosen(arguments: argparse.Namespace) -> bool:
    return arguments.line is not None or arguments.entry is not None


def _is_one_trial(loop: TrialLoop | None, judged: Judged | None) -> bool:
    """A function's rate has the mean of a turn, if turns are independent, but not its law."""
    if loop is None or not loop.may_have_result:
        return False
    return bool(loop.rows[0].carried or (judged is Judged.LAW and loop.returned.mean_of))


def _require_one_meaning(loop: TrialLoop, of: str | None, judged: Judged) -> None:
    """A claim may be about what the program makes of the tally."""
    row, own = loop.rows[0], f"{flag('line')} {line_name(loop.place)}"
    names = [x.name for x in row.tallies]
    tally = of if of in names else listed(names)
    if len(names) > 1 and of is None and judged is Judged.MEAN:
        raise InputError(
            f"The loop at {loop.place.where} has the tallies {tally}. Choose one, with "
            f"{flag('of')}. For a ratio of two, use one_trial in Python, with given."
        )
    if row.goal and of in names and of != row.goal:
        raise InputError(
            f"The loop at {loop.place.where} may have turns that add nothing to {row.goal}. To "
            f"check {tally} over all turns, give {own}. To leave those out, use one_trial in "
            "Python, with given."
        )
    if any(x.may_skip and x.form is TallyForm.ITEM and x.name == tally for x in row.tallies):
        raise InputError(
            f"Some turns may give {tally} no item. To leave those out, use one_trial in Python, "
            f"with given. To check all turns, with None for no item, give {own}."
        )
    if outer := counting_loop(row.place, row.within):
        raise InputError(
            f"The loop at {outer.where} counts how the totals of {tally} fall. To check that "
            f"count, give {flag('line')} {line_name(outer)}. To check {tally}, give {own}."
        )
    if loop.is_repeated:
        raise InputError(
            f"The loop at {loop.place.where} is entered again and again, so the claim may be about "
            f"its totals. To check one turn's {tally}, give {own}. To check a total, give a "
            "function that returns one."
        )


def _require_its_result(loop: TrialLoop, of: str | None) -> None:
    """A question about a function is about what it returns."""
    names = [x.name for x in loop.rows[0].tallies]
    if loop.may_return_another_number(tally := of if of in names else listed(names)):
        raise InputError(
            f"What {loop.program.name} returns may not be the mean of {tally} over its turns. For "
            f"one turn, give {flag('line')} {line_name(loop.place)}. For what it returns, let each "
            "turn add that, or pass the function itself in Python."
        )


def trial_loop(
    target: str, arguments: argparse.Namespace, values: Mapping[str, Any]
) -> TrialLoop | None:
    """None for a function that plays one trial.

    A function is a program if it returns nothing or a rate over a long loop, or has a line given.
    """
    program, line = _program(target, arguments, values), read_line(arguments.line)
    plan = RunPlan(line)
    if (seconds := getattr(arguments, "max_seconds", None)) is not None:
        plan = replace(plan, max_seconds=max(float(positive(seconds, "max_seconds")), _TO_START))
    if program.function is None:
        if values:
            raise InputError(
                f"{target} is run as it is, and takes no {min(values)}=.... Name one of its "
                f"functions, as {target}:FUNCTION, or change the value in the file."
            )
        return find_loop(program, plan)
    if is_loop_chosen(arguments):
        return find_loop(program, plan)
    if (least := _least_turns(program)) is None:
        return None
    try:
        loop = find_loop(program, replace(plan, least_turns=least))
    except NoTrialLoopError as error:
        if least == LEAST_TURNS and error.has_loops:
            raise
        return None
    # The mean of a rate is over what each call draws before its loop too.
    is_whole = least == MANY_TURNS and (loop.drawn_note or loop.returned.is_curved)
    return None if is_whole else loop


def plain_function(
    target: str, arguments: argparse.Namespace, values: Mapping[str, Any]
) -> Callable[..., Any]:
    """`values` are for a first call, and are not bound."""
    return whole_function(_program(target, arguments, values))


def _program(target: str, arguments: argparse.Namespace, values: Mapping[str, Any]) -> UserProgram:
    program = read_program(target, arguments.inputs or (), values)
    if arguments.inputs is None and any("input(" in cell.text for cell in program.cells):
        arguments.inputs = _piped_lines() or None
    return replace(program, inputs=arguments.inputs or ())


def _piped_lines() -> list[str]:
    """What is waiting on standard input, if that is no terminal."""
    with suppress(OSError, ValueError):
        if not sys.stdin.isatty() and select.select([sys.stdin], [], [], _PIPE_SECONDS)[0]:
            return os.read(sys.stdin.fileno(), 2**16).decode(errors="replace").splitlines()
    return []


def _least_turns(program: UserProgram) -> int | None:
    """How long a loop must be for the function to count as a program. None if it never does."""
    statements = (x for cell in program.cells for x in cell.tree.body)
    found = [x for x in statements if isinstance(x, ast.FunctionDef) and x.name == program.function]
    if not found or any(x.arg == "rng" for x in ast.walk(found[-1].args) if isinstance(x, ast.arg)):
        return None
    if results_of(found[-1]) == []:
        return LEAST_TURNS
    return MANY_TURNS if may_return_a_rate(found[-1]) else None
