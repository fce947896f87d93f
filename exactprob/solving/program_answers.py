"""The answer for each tally of a program's loop."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from exactprob.claims.terms import Terms
from exactprob.core.arguments import positive
from exactprob.core.generators import new_generator
from exactprob.core.simulator import read_simulator
from exactprob.errors import InputError, OutOfReachError, SimulatorError
from exactprob.process.supervising import cpu_seconds
from exactprob.programs.hosting.loop_entries import LiftedEntry
from exactprob.programs.lifting.tally_forms import LoopTally, TallyForm, amounts_in, are_alike
from exactprob.programs.loop_choice import dependence, listed, simulator_of
from exactprob.solving.answer import Answer
from exactprob.solving.asking import CONFIDENCE, MAX_SECONDS, SolveOptions, solve

_FAIR_SECONDS, _LEAST_SECONDS = 2, 0.2
_RESTING_SECONDS, _RESTING_TURNS, _OFTEN = 0.3, 100_000, 10
MOST_KEYS = 60


class GameEndsError(InputError):
    """The loop plays one game, so its long run is no answer."""


class TallyPart(NamedTuple):
    """One thing to solve for: a tally, or one entry of it."""

    name: str
    tally: LoopTally
    options: SolveOptions
    key: object = None
    is_rest: bool = False
    """Whether it asks if a turn adds to an entry that is not among the tally's `keys`."""


@dataclass(frozen=True)
class SolvedRow:
    """One entry of the loop."""

    case: Mapping[str, str]
    entry: LiftedEntry
    answers: Sequence[tuple[TallyPart, Answer]]


def solved_rows(
    cases: Sequence[tuple[Mapping[str, str], LiftedEntry]], options: SolveOptions
) -> list[SolvedRow]:
    """All the answers share the time. While they come out exact, none is cut short."""
    parts = [list(_parts(entry, options)) for _, entry in cases]
    whole = float(positive(options.get("max_seconds", MAX_SECONDS), "max_seconds"))
    end, waiting, is_exact = cpu_seconds() + whole, sum(map(len, parts)), True
    rows = []
    for (case, entry), wanted in zip(cases, parts, strict=True):
        shared = options | SolveOptions(of=None, long_run=bool(entry.carried))
        if len(cases) > 1:
            shared["confidence"] = _each(options.get("confidence", CONFIDENCE), len(cases))
        answers = []
        for part in wanted:
            least = _FAIR_SECONDS if is_exact else _LEAST_SECONDS
            shared["max_seconds"] = min(
                whole, round(max((end - cpu_seconds()) / waiting, least), 1)
            )
            answer = _answer(entry, part, shared)
            if not (part.is_rest and part.tally.keys and answer.interval == (0, 0)):
                answers.append((part, answer))
            waiting, is_exact = waiting - 1, answer.grade == "exact"
        rows.append(SolvedRow(case, entry, answers))
        if entry.carried:
            _require_lasting(rows[-1])
    return rows


def _require_lasting(row: SolvedRow) -> None:
    """The long run of a game that ends tells only of the turns after its end."""
    entry, tallies = row.entry, row.entry.tallies
    moving = {part.tally.name for part, answer in row.answers if not _is_constant(answer)}
    still = [x for x in dict.fromkeys(x.tally.name for x, _ in row.answers) if x not in moving]
    passing = _passing(row)
    ended = [x for x in still if x in passing or len(still) == len(tallies)]
    if not ended and any(answer.grade == "estimated" for _, answer in row.answers):
        ended = _come_to_rest(entry)
    if ended:
        raise GameEndsError(
            f"The loop at {entry.place.where} carries {listed(entry.carried)} from turn to turn, "
            f"and in the long run every turn does the same to {listed(ended)}, as when a game is "
            f"over. That is no answer for its {entry.turns:,} turns.\n"
            "Put the whole loop in a function that starts afresh and returns what you want to "
            "know, and give that."
        )


def _come_to_rest(entry: LiftedEntry) -> list[str]:
    """The tallies that often varied in the first half of a real run, and never in the second."""
    simulator, names = read_simulator(simulator_of(entry)), [x.name for x in entry.tallies]
    given = [new_generator(simulator.generator)] if simulator.generator else []
    play, end, seen = simulator.caller(), cpu_seconds() + _RESTING_SECONDS, list[Any]()
    while len(seen) < _RESTING_TURNS and (len(seen) % 100 or cpu_seconds() < end):
        seen.append(play(*given))
    resting = []
    for name in names:
        column = [repr(x[name] if len(names) > 1 else x) for x in seen]
        others = [turn for turn, x in enumerate(column) if x != column[-1]]
        resting += [name] * (len(others) >= _OFTEN and 2 * others[-1] < len(column))
    return resting


def _passing(row: SolvedRow) -> list[str]:
    """The tallies to which an early turn did what none does in the long run."""
    names = []
    for part, answer in row.answers:
        law, of = answer._found.distribution, part.options.get("of")
        if law is None or law.grade != "exact" or law.unexplored or "given" in part.options:
            continue
        early = {repr(x): x for x in row.entry.early}.values()
        seen = [x if of is None else of(x) if callable(of) else x[of] for x in early]
        if not all(any(are_alike(x, y) for y in law.weights) for x in seen):
            names.append(part.tally.name)
    return list(dict.fromkeys(names))


def _is_constant(answer: Answer) -> bool:
    law = answer._found.distribution
    return law is not None and law.grade != "estimated" and len(law.weights) == 1


def _each(confidence: Any, rows: int) -> Fraction:
    """The intervals of a table hold together."""
    return 1 - Fraction(Terms().with_confidence(confidence).alpha) / rows


def _answer(entry: LiftedEntry, part: TallyPart, shared: SolveOptions) -> Answer:
    options = shared | part.options
    if shared.get("bounds") is not None:
        options["bounds"] = shared["bounds"]
    try:
        return Answer(replace(solve(simulator_of(entry), **options)._found, name=part.name))
    except OutOfReachError as error:
        carried = f" The loop {dependence(entry)}." if entry.carried else ""
        error.add_note(f"This was for the tally {part.tally.name}.{carried}")
        raise
    except SimulatorError as error:
        if not (name := re.search(r"UnboundLocalError: .*? variable '(\w+)'", str(error))):
            raise
        raise SimulatorError(
            f"A turn of the loop at {entry.place.where} may read {name[1]} without having set it, "
            f"so its turns are not independent trials. Set it at the start of each turn.\n{error}"
        ) from None


def _parts(entry: LiftedEntry, options: SolveOptions) -> Iterator[TallyPart]:
    names, wanted = [tally.name for tally in entry.tallies], options.get("of")
    if wanted is not None and wanted not in names:
        raise InputError(f"The loop has no tally {wanted}. It has {listed(names)}.")
    for tally in entry.tallies:
        if wanted not in (None, tally.name):
            continue
        field = tally.name if len(names) > 1 else None
        if tally.form is TallyForm.AMOUNTS:
            for key in tally.keys[:MOST_KEYS]:
                own = SolveOptions(of=partial(_amount_at, field, key))
                yield TallyPart(f"{tally.name}[{key!r}]", tally, own, key)
            if tally.may_gain_keys:
                own = SolveOptions(of=partial(_adds_elsewhere, field, frozenset(tally.keys)))
                yield TallyPart(f"{tally.name}, at any other key", tally, own, is_rest=True)
        elif tally.form is TallyForm.ITEM and tally.may_skip:
            happens = partial(_is_appended, field)
            yield TallyPart(
                f"{tally.name}, if appended", tally, SolveOptions(of=field, given=happens)
            )
            yield TallyPart(f"{tally.name} is appended to", tally, SolveOptions(of=happens))
        else:
            yield TallyPart(tally.name, tally, SolveOptions(of=field, bounds=tally.bounds))


def _amount_at(field: str | None, key: object, outcome: Any) -> Any:
    return amounts_in(outcome if field is None else outcome[field]).get(key, 0)


def _adds_elsewhere(field: str | None, keys: frozenset[object], outcome: Any) -> bool:
    return any(key not in keys for key in (outcome if field is None else outcome[field]))


def _is_appended(field: str | None, outcome: Any) -> bool:
    return (outcome if field is None else outcome[field]) is not None
