"""`exactprob check`: one function, or one file of recorded outcomes, against an exact answer."""

from __future__ import annotations

import argparse
import os
import shlex
import warnings
from collections.abc import Callable
from dataclasses import asdict, replace
from fractions import Fraction
from typing import Any

from exactprob.claims import between, same_as
from exactprob.claims.terms import Terms
from exactprob.cli import targets
from exactprob.cli.answers_in_text import read_answer
from exactprob.cli.exits import exit_code
from exactprob.cli.printing_aside import output_aside
from exactprob.cli.program_targets import PROGRAM_OPTIONS, Judged, load_with_rival
from exactprob.cli.run_options import add_run_options, check_report_folder, publish, watching
from exactprob.cli.spelling import flag
from exactprob.cli.targets import FOR_FILES, FOR_FUNCTIONS, is_given
from exactprob.core.numerals import NamedValues, is_sympy
from exactprob.core.simulator import read_simulator
from exactprob.errors import ExactProbWarning, InputError
from exactprob.harness.samples import verify_samples
from exactprob.harness.streams.seeding import Seeding
from exactprob.harness.verdicts.agreement import Agreement
from exactprob.harness.verdicts.inquiry import CheckInquiry
from exactprob.harness.verifying import check
from exactprob.results.document import make_document, to_json
from exactprob.results.record import Verdict

_CLAIMS = ("exact", "at_least", "at_most", "same_as")
_TERMS = ("tol", "rel_tol", "bounds", "variance", "slack", "alpha", "beta")
_SEARCHES = {
    "explain": "if it disagrees, look for a small edit that would meet the claim",
    "blind_spots": "if it agrees, list the small edits that the check could miss",
}


def configure(parser: argparse.ArgumentParser) -> None:
    targets.add_target(parser)
    claims = parser.add_argument_group("the claim")
    claims.add_argument(
        "--exact",
        help="such as 11/21, 59%% or '(sqrt(5)-1)/2'; for a law, 'H=1/2; T=1/2', 'uniform 1..20' "
        "or one of SciPy's, such as 'binom(12, 1/3)'",
    )
    claims.add_argument("--at-most", metavar="LIMIT", help="of a probability or a mean")
    claims.add_argument("--at-least", metavar="LIMIT", help="the same; both together give a range")
    claims.add_argument("--same-as", metavar="FILE", help="another function, or another file")
    parser.add_argument("--rel-tol", help="the tolerance as a share of the exact value")
    parser.add_argument("--slack", help="how far the exact value itself may be off")
    parser.add_argument("--alpha", help="the chance of a wrong disagrees (default: 1e-9)")
    parser.add_argument("--beta", help="the chance of a wrong agrees (default: 1e-9)")
    edits = parser.add_argument_group("edits of a function, which are made in memory")
    for option, text in _SEARCHES.items():
        edits.add_argument(flag(option), action="store_true", help=text)
    add_run_options(parser)
    targets.add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    is_function = targets.is_function_checked(arguments)
    terms = Terms(
        **{name: getattr(arguments, name) for name in _TERMS if is_given(arguments, name)}
    )
    check_report_folder(arguments)
    # Whatever a simulator prints must not spoil the one JSON document.
    with output_aside(arguments.json):
        agreement = (_check_function if is_function else _check_file)(arguments, terms)
    if not arguments.json:
        print(agreement)
        if is_function and agreement.verdict is Verdict.DISAGREES and not arguments.explain:
            print("  To look for the faulty line, add --explain.")
    records = [to_json(agreement)]
    publish(arguments, make_document(records, seed=agreement.seed, command=agreement.replay))
    return exit_code([agreement.verdict])


def _check_function(arguments: argparse.Namespace, terms: Terms) -> Agreement:
    (simulator, exact), of = _simulator_and_claim(arguments), targets.field(arguments)
    with targets.run_options(arguments) as run_options, watching(1) as start:
        seeding, progress = Seeding(arguments.seed, _command(arguments)), start(0, arguments.target)
        agreement = check(
            simulator, exact, terms, run_options, of=of, seeding=seeding, progress=progress
        )
    if not (arguments.explain or arguments.blind_spots):
        return agreement
    from exactprob.explaining import look_into

    inquiry = CheckInquiry(simulator, exact, terms, of, None, arguments.rng, arguments.seed)
    found = look_into(agreement, inquiry, arguments.explain, arguments.blind_spots)
    return replace(agreement, explanation=found)


def _simulator_and_claim(arguments: argparse.Namespace) -> tuple[Callable[..., Any], Any]:
    exact, values = _claim(arguments), targets.values(arguments)
    if arguments.same_as is not None:
        is_mean = is_given(arguments, "bounds") or is_given(arguments, "variance")
        ours, theirs = load_with_rival(arguments, values, Judged.MEAN if is_mean else Judged.LAW)
        return ours, same_as(theirs)
    is_law = arguments.exact is not None and not (isinstance(exact, Fraction) or is_sympy(exact))
    simulator = targets.simulator(arguments, Judged.LAW if is_law else Judged.MEAN)
    if arguments.exact is not None:  # Only now is it known which parameters have no value.
        unbound = read_simulator(simulator, arguments.rng).names.unbound
        read_answer(arguments.exact, NamedValues(values, unbound))
    return simulator, exact


def _check_file(arguments: argparse.Namespace, terms: Terms) -> Agreement:
    if asked := next((option for option in _SEARCHES if is_given(arguments, option)), None):
        raise InputError(
            f"{flag(asked)} edits code, and a file of outcomes has none. Leave it out."
        )
    options = asdict(targets.reading(arguments)) | {name: getattr(terms, name) for name in _TERMS}
    options["of"] = targets.field(arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ExactProbWarning)  # the result repeats them
        agreement = verify_samples(arguments.target, _claim(arguments), **options)
    return replace(agreement, replay=_command(arguments))


def _claim(arguments: argparse.Namespace) -> Any:
    given = [name for name in _CLAIMS if is_given(arguments, name)]
    if len(given) != 1 and given != ["at_least", "at_most"]:
        raise InputError("Give one claim: --exact, --same-as, or --at-least and/or --at-most.")
    if arguments.exact is not None:
        return read_answer(arguments.exact, targets.values(arguments))
    if (other := arguments.same_as) is None:
        return between(arguments.at_least, arguments.at_most)
    if targets.is_function(other) != targets.is_function(arguments.target):
        raise InputError("--same-as compares two functions, or two files. Give the same sort.")
    if targets.is_function(other):
        return None  # The two functions are loaded together.
    if other == arguments.target or os.path.realpath(other) == os.path.realpath(arguments.target):
        raise InputError("--same-as names the target itself, so it could not fail. Name another.")
    return same_as(other)


def _command(arguments: argparse.Namespace) -> str:
    words = ["exactprob", "check", _relative(arguments.target), *arguments.parameters]
    for option in (*_CLAIMS, "of", *_TERMS, *FOR_FILES, *FOR_FUNCTIONS[:-2], *PROGRAM_OPTIONS):
        if is_given(arguments, option):
            value = getattr(arguments, option)
            value = _relative(value) if option == "same_as" else value
            values = [] if value is True else value if isinstance(value, list) else [str(value)]
            each = [[x] for x in values] if option == "where" else [values]
            words += [word for some in each for word in (flag(option), *some)]
    return shlex.join(words)


def _relative(path: str) -> str:
    return os.path.relpath(path) if os.path.isabs(path) else path
