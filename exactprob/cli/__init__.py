"""The `exactprob` command.

Each command is a module with `configure(parser)` and `run(arguments) -> exit code`. Only the
chosen one is imported, so that `--help` and small commands start quickly.
"""

import argparse
import io
import os
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from exactprob.cli.exits import ExitCode
from exactprob.cli.spelling import in_command
from exactprob.errors import ExactProbError, ExactProbWarning, OutOfReachError
from exactprob.version import VERSION

_COMMANDS = {
    "list": ("names", "show the derivations and their parameters"),
    "verify": ("verify", "run the claims of the shipped problems, or of your own"),
    "derive": ("derive", "derive a formula step by step"),
    "interval": ("interval", "confidence intervals for a proportion"),
    "check": ("check", "check a simulator, or recorded outcomes, against a claim"),
    "estimate": ("estimator", "estimate a probability or a mean, with an interval"),
    "solve": ("solver", "give a simulator's answer: exact, within proved bounds, or estimated"),
    "exact": ("exact", "compute the exact law of a simulator"),
    "prove": ("prove", "derive a simulator's mean from its source, and prove it"),
    "report": ("redraw", "draw a report again from its JSON"),
}
_EXIT_CODES = (
    "exit codes: 0 all agree, 1 something disagrees, 2 bad usage or an error, "
    "3 inconclusive or out of reach"
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = argparse.Namespace(command=None)
    try:
        arguments = _parser(words[0] if words else "").parse_args(words)
        with _short_warnings():
            return int(arguments.run(arguments))
    except SystemExit as stop:
        if arguments.command is None:
            return int(stop.code or 0)
        # A simulator that calls sys.exit(0) must not look like agreement.
        traceback.print_exc()
        return ExitCode.ERROR
    except ExactProbError as error:
        print("exactprob:", in_command(error.message, arguments), file=sys.stderr)
        for note in getattr(error, "__notes__", ()):
            print(in_command(note, arguments), file=sys.stderr)
        return ExitCode.INCONCLUSIVE if isinstance(error, OutOfReachError) else ExitCode.ERROR
    except KeyboardInterrupt:
        print("exactprob: interrupted", file=sys.stderr)
        return ExitCode.INCONCLUSIVE
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitCode.ERROR
    except Exception:
        traceback.print_exc()
        return ExitCode.ERROR


@contextmanager
def _short_warnings() -> Iterator[None]:
    """No line of the user's leads to one of ours, so none is named."""
    usual = warnings.formatwarning

    def short(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> str:
        is_ours = issubclass(category, ExactProbWarning)
        return f"exactprob: {message}\n" if is_ours else usual(message, category, *place, **more)

    warnings.formatwarning = short
    try:
        yield
    finally:
        warnings.formatwarning = usual


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="exactprob",
        description="Test probability simulators against exact answers.",
        epilog=_EXIT_CODES,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"exactprob {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (home, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            module = import_module(f"exactprob.cli.commands.{home}")
            module.configure(command)
            command.set_defaults(run=module.run, command=name)
    return parser
