"""What `exactprob solve` does with a program that has a loop of its own, and with `--report`."""

import argparse
import itertools
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from exactprob.cli.program_targets import is_loop_chosen, trial_loop
from exactprob.errors import InputError
from exactprob.programs.hosting.loop_entries import LiftedEntry
from exactprob.programs.lifted_trials import chosen_row
from exactprob.report import check_destination
from exactprob.solving import Answer, Sweep
from exactprob.solving.asking import SolveOptions
from exactprob.solving.ideal_output import ideal_run
from exactprob.solving.program_answers import GameEndsError, solved_rows
from exactprob.solving.program_views import SolvedProgram, page_of


def solved_program(
    arguments: argparse.Namespace,
    fixed: Mapping[str, Any],
    over: Mapping[str, Sequence[Any]],
    options: SolveOptions,
) -> SolvedProgram | None:
    """None if the target is a function that plays one trial."""
    cases: list[tuple[Mapping[str, str], LiftedEntry]] = []
    for values in itertools.product(*over.values()):
        given = dict(zip(over, values, strict=True))
        if (loop := trial_loop(arguments.target, arguments, {**fixed, **given})) is None:
            return None
        entries = loop.rows if arguments.entry is None else [chosen_row(loop, arguments.entry)]
        cases += [({x: str(y) for x, y in given.items()} | loop.case(row), row) for row in entries]
    assert loop is not None
    try:
        rows = solved_rows(cases, options)
    except GameEndsError:
        if loop.may_have_result and not is_loop_chosen(arguments):
            return None
        raise
    is_whole = not over and arguments.entry is None and arguments.of is None
    ideal = ideal_run(loop, rows, options, bool(arguments.report)) if is_whole else None
    return SolvedProgram(loop, rows, ideal)


def check_page_folder(arguments: argparse.Namespace) -> None:
    if arguments.report is not None:
        check_destination(arguments.report)
        if Path(arguments.report, "report.json").exists():
            raise InputError(f"{arguments.report} holds a report of checks. Name another folder.")


def write_page(found: Answer | Sweep | SolvedProgram, arguments: argparse.Namespace) -> None:
    (page := Path(arguments.report, "index.html")).parent.mkdir(parents=True, exist_ok=True)
    page.write_text(page_of(found), "utf-8", "backslashreplace")
    print(f"Wrote {page}", file=sys.stderr if arguments.json else sys.stdout)
