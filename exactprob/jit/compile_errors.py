"""Says what cannot be compiled, in the user's own terms, and what to write in its place."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple, NoReturn

import numba
from numba.core import errors

from exactprob.core.source import Place
from exactprob.errors import CompileError

_OURS = "exactprob says: "
_CHANGES_A_TUPLE = re.compile(
    r"((set|del)item\(|'(append|pop|remove|extend|insert|clear|sort|reverse)' of type )(Uni)?Tuple"
)
_LOCATION = re.compile(r'File "(.+?)", line (\d+):')


class Reference(NamedTuple):
    """A name, and the line that uses it."""

    name: str
    file: str
    line: int


def refuse(place: Reference, reason: str, remedy: str) -> NoReturn:
    raise compile_error(
        f"{place.name} cannot be compiled: {reason}.", place.file, place.line, remedy
    )


def refuse_types(fault: str) -> NoReturn:
    """For an overload. `explain` finds these words again among Numba's own."""
    raise errors.TypingError(f"{_OURS}{fault}")


def compile_error(
    problem: str, file: str | None, line: int, remedy: str = "Change it"
) -> CompileError:
    lines = [problem, f"  {Place(file, line)}"] if file else [problem]
    return CompileError("\n".join([*lines, f"{remedy}, or leave out jit=True."]))


def explain(error: Exception, home: Reference) -> CompileError:
    """Numba's first sentence, and the innermost line of the user's code."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip() for line in text.splitlines()]
    telling = (x for x in lines if x and not x.startswith(("Failed in ", "- Resolution failure")))
    reason = next(telling, type(error).__name__)
    if reason.startswith("No implementation of function"):
        call = next((x.removeprefix(">>> ") for x in lines if x.startswith(">>> ")), "")
        reason = f"Numba has no {call}" if call else reason
    reason = re.sub(r"Unknown attribute '(\w+)' of type rng", r"rng.\1 is not supported", reason)
    if not isinstance(error, numba.core.errors.NumbaError) or "arg mismatch" in reason:
        reason = f"Numba fails ({reason:.60}), as it does when a container is given another type"
    if _CHANGES_A_TUPLE.search(text):
        reason = "it changes a list from outside the trial. Copy that first, with list(...)"
    if found := re.search(f"{_OURS}(.*)", text):
        reason = found[1]
    ours = (str(Path(__file__).parent), str(Path(numba.__file__).parent))
    places = _LOCATION.findall(text) + re.findall(r"Raised from (.+?) \((\d+)", text)
    theirs = [
        (file, int(line))
        for file, line in places
        if int(line) and not os.path.abspath(file).startswith(ours) and "_exactprob_k" not in file
    ]
    file, line = theirs[0] if theirs else (home.file, home.line)
    return compile_error(f"{home.name} cannot be compiled: {reason[:200].rstrip('.')}.", file, line)
