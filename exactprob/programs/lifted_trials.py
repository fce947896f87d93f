"""`one_trial`: a simulator made of one turn of a program's own loop."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from exactprob.core.arguments import whole
from exactprob.core.simulator import name_and_parameters
from exactprob.errors import InputError
from exactprob.harness.verdicts.warning import warn
from exactprob.programs.hosting.hosted_run import UserProgram
from exactprob.programs.hosting.loop_entries import LiftedEntry, RunPlan
from exactprob.programs.hosting.script_files import read_cells
from exactprob.programs.loop_choice import TrialLoop, dependence, find_loop, simulator_of
from exactprob.wording import Option

Target = str | os.PathLike[str] | Callable[..., Any]
_LISTED = 12


def one_trial(
    target: Target,
    *,
    line: int | str | None = None,
    entry: int | None = None,
    inputs: Iterable[object] = (),
) -> Callable[..., Any]:
    """Make a simulator of one turn of a program's own loop.

    The program runs in another process, where it changes no file and opens no window. The trial is
    the loop's body, with the values that the program had when it entered the loop.

    Args:
        target: The path of a script or a notebook; `"FILE.py:FUNCTION"`; or a function that needs
            no argument but `rng`, such as a `partial`.
        line: Where the loop starts, if several could be meant. In a notebook, `"3:12"` is line 12
            of the third code cell.
        entry: Which entry of the loop, from 1, if it is entered with several sets of values.
        inputs: The answers to the program's calls of `input()`, in order.

    Returns:
        A simulator. Its outcome is what a turn adds to the loop's tally: the amount, the item that
        is appended, or the key that is counted. With several tallies it is a dict, by their names.

    Raises:
        InputError: No loop's turns are independent trials. The message names the variable.

    Examples:
        >>> import random
        >>> from exactprob import exact_mean, one_trial
        >>> def sixes():
        ...     hits = 0
        ...     for _ in range(100_000):
        ...         if 6 in (random.randint(1, 6), random.randint(1, 6)):
        ...             hits += 1
        ...     print(hits / 100_000)
        >>> exact_mean(one_trial(sixes))
        Fraction(11, 36)
    """
    loop = find_loop(read_program(target, inputs), RunPlan(read_line(line)))
    return independent_trial(loop, entry)


def independent_trial(loop: TrialLoop, entry: int | None) -> Callable[..., Any]:
    row = chosen_row(loop, entry)
    if row.carried:
        raise InputError(
            f"The loop at {loop.place.where} {dependence(row)}. Set that afresh at the start of "
            "each turn, or give the program to exactprob solve for the long run."
        )
    if loop.drawn_note:
        warn(loop.drawn_note)
    trial = simulator_of(row, may_compile=True)
    # The program may make something else of its tally, such as 1 - misses / n.
    what = "a turn" if len(row.tallies) > 1 else f"{row.tallies[0].name} per turn"
    trial.__name__ = f"{what} of {Path(loop.program.title).stem}"
    return trial


def chosen_row(loop: TrialLoop, entry: int | None) -> LiftedEntry:
    if entry is not None or len(loop.rows) == 1:
        return loop.rows[whole(1 if entry is None else entry, "entry", 1, len(loop.rows)) - 1]
    cases = (", ".join(f"{x}={y}" for x, y in loop.case(row).items()) for row in loop.rows)
    lines = [f"  {i}: {case}" for i, case in enumerate(cases, 1)]
    lines[_LISTED:-1] = ["  ..."] if len(lines) > _LISTED + 1 else []
    raise InputError(
        "\n".join([f"The loop at {loop.place.where} is entered with several values:", *lines])
        + f"\nSay which is meant, as with {Option('entry', '1')}."
    )


def read_line(line: int | str | None) -> str | None:
    if line is not None and not re.fullmatch(r"([1-9]\d*:)?[1-9]\d*", str(line)):
        raise InputError(
            f"line is {line!r:.40}, but it must be a line's number, or CELL:LINE in a notebook."
        )
    return None if line is None else str(line)


def read_program(
    target: Target, inputs: Iterable[object] = (), arguments: Mapping[str, object] | None = None
) -> UserProgram:
    if isinstance(inputs, str) or not isinstance(inputs, Iterable):
        raise InputError(f"inputs is {inputs!r:.40}, but it must be a list, such as [5, 1000].")
    answers = tuple(map(str, inputs))
    if callable(target):
        name = name_and_parameters(target)[0]
        return UserProgram(
            name if name.isidentifier() else "trial", function=target, inputs=answers
        )
    if not isinstance(target, str | os.PathLike):
        raise InputError(f"one_trial needs a path or a function, not {target!r:.60}.")
    named = re.fullmatch(r"(.+\.(?:py|ipynb)):(\w+)", os.fspath(target))
    path, function = (Path(named[1]), named[2]) if named else (Path(target), None)
    cells, name = read_cells(path), function or re.sub(r"\W|^(?=\d)", "_", path.stem)
    return UserProgram(name, path.resolve(), cells, function, arguments or {}, answers)
