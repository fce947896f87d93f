"""Runs a program, and chooses its trial loop. Each different entry of that loop is a row."""

import ast
import pickle
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from types import FunctionType

from exactprob.core.simulator import PROVED_INDEPENDENT, read_simulator
from exactprob.engine.enumeration import Enumeration
from exactprob.engine.kernel.basics.limits import Budget
from exactprob.errors import ExactProbError, InputError
from exactprob.process.supervising import cpu_seconds
from exactprob.programs.confining.generator_states import seed_afresh
from exactprob.programs.hosting.hosted_run import UserProgram, run_program
from exactprob.programs.hosting.loop_entries import (
    LEAST_TURNS,
    LiftedEntry,
    RefusedLoop,
    RunPlan,
    RunRecord,
)
from exactprob.programs.hosting.script_files import line_name
from exactprob.programs.hosting.traced_totals import TracedResult
from exactprob.programs.lifting.belongings import belongings_of
from exactprob.programs.lifting.storing.tally_stores import KEYS_ENDING, TYPE_ENDING
from exactprob.source.place import Place
from exactprob.wording import Option

_OTHER_SEEDS, _OTHER_SEEDS_SECONDS = 20, 1
_FEW_TURNS = 20
_DOUBTS_SECONDS = 6
_NAMED, _MOST_ALIKE = 4, 2
DRAWS_FIRST = "The program draws before this loop. The answer is for the values it then had."
_LONG_RUN = Option("long_run", "True")


class NoTrialLoopError(InputError):
    """The program has no loop whose turns could be lifted."""

    def __init__(self, message: str, has_loops: bool = True) -> None:
        super().__init__(message)
        self.has_loops = has_loops
        """Whether some loop draws."""


@dataclass(frozen=True)
class TrialLoop:
    """A loop, with each of its entries that differs from the earlier ones."""

    program: UserProgram
    plan: RunPlan
    rows: Sequence[LiftedEntry]
    drawn: Sequence[str]
    """The values that the program drew before the loop, and that the trial reads."""
    ending: str | None
    may_have_result: bool = False
    draws_first: bool = False
    """Whether it draws before the loop. A rare draw may set a value that `drawn` lacks."""
    is_repeated: bool = False
    """Whether it is entered again and again with the same values, as a part of larger trials."""

    @property
    def place(self) -> Place:
        return self.rows[0].place

    @property
    def varying(self) -> list[str]:
        """The values that tell the rows apart."""
        labels = _differing(self.rows)
        return [x for x in labels if not x.endswith((KEYS_ENDING, TYPE_ENDING))] or labels

    def case(self, row: LiftedEntry) -> dict[str, str]:
        return {x: row.settings[x].shown if x in row.settings else "" for x in self.varying}

    @cached_property
    def returned(self) -> TracedResult:
        """What the function makes of its tallies. A run that fails shows nothing."""
        plan = replace(self.plan, traces=True, is_whole=False, checked_turns=_FEW_TURNS)
        with suppress(ExactProbError):
            return run_program(self.program, plan).returned or TracedResult()
        return TracedResult()

    def may_return_another_number(self, tally: str) -> bool:
        """Than that tally's mean, as with `1 - misses / n` or `4 * inside / n`."""
        return self.may_have_result and self.returned.mean_of != tally

    @property
    def drawn_note(self) -> str | None:
        if not self.drawn:
            return DRAWS_FIRST if self.draws_first else None
        return (
            f"The program draws {listed(self.drawn)} before this loop. The answer is for what came "
            "in one run, and is no average over those draws."
        )


def simulator_of(entry: LiftedEntry, may_compile: bool = False) -> FunctionType:
    """A new copy. Generators that the program seeded alike must stay alike."""
    trial = pickle.loads(entry.pickled if may_compile else entry.restoring)
    if len(generators := belongings_of(trial).own_generators) == 1:
        seed_afresh(generators[0][1])
    if not (entry.carried or entry.doubts):
        setattr(trial, PROVED_INDEPENDENT, True)
    return trial


def dependence(row: LiftedEntry) -> str:
    """Ends a sentence that begins with the loop."""
    start = f"carries {listed(row.carried)} from turn to turn"
    if not row.doubts:
        return f"{start}, so its turns are not independent trials"
    where = row.doubts[row.carried[0]].where
    return (
        f"{start}, and {where} may read that before the turn has set it, so its turns may not be "
        "independent trials"
    )


def listed(names: Sequence[str]) -> str:
    more = [f"{len(names) - _NAMED:,} more"] if len(names) > _NAMED else []
    *most, last = [*names[:_NAMED], *more]
    return f"{', '.join(most)} and {last}" if most else last


def find_loop(program: UserProgram, plan: RunPlan) -> TrialLoop:
    record = run_program(program, plan)
    entries = _chosen(program, record, plan.line)
    drawn = _drawn_before(program, plan, entries)
    if drawn and any(entry.follows_skips for entry in entries):
        # What came before was only sketched, and this loop reads it.
        plan = replace(plan, line=line_name(entries[0].place), is_whole=True)
        record = run_program(program, plan)
        entries = _chosen(program, record, plan.line)
    rows = list({entry.key: entry for entry in entries}.values())
    if not all(row.played.come_again() for row in (rows[0], *rows[1:][-1:]) if row.played):
        raise InputError(
            f"A turn of the loop at {rows[0].place.where} gives other outcomes apart from its "
            "program, on the same draws. The program may change a library's settings, as with "
            "np.seterr. Set them within the loop, as with np.errstate."
        )
    rows = _settled(rows)
    may_have_result = bool(program.function and (record.returned or record.ending))
    is_repeated = len(entries) > _MOST_ALIKE * len(rows)
    return TrialLoop(
        program, plan, rows, drawn, record.ending, may_have_result, record.draws_first, is_repeated
    )


def _settled(rows: list[LiftedEntry]) -> list[LiftedEntry]:
    """What stays in doubt counts as carried. The engine, which follows every path, may clear it."""
    end, settled = cpu_seconds() + _DOUBTS_SECONDS, []
    for row in rows:
        if row.doubts and _is_cleared(row, min(end - cpu_seconds(), _DOUBTS_SECONDS / 2)):
            row = replace(row, doubts={})
        settled.append(replace(row, carried=row.carried or sorted(row.doubts)))
    return settled


def _is_cleared(row: LiftedEntry, seconds: float) -> bool:
    """Whether a turn has one law, whatever the earlier ones have left."""
    trial = simulator_of(row)
    keyed = {label for label, _ in belongings_of(trial).of_type(set, dict)}
    if seconds <= 0 or keyed & row.doubts.keys():  # Of their many states, it would try only some.
        return False
    try:
        engine = Enumeration(read_simulator(trial), Budget(max_seconds=seconds))
        return engine.law().unexplored == 0 and not engine.warnings
    except ExactProbError:
        return False


def _chosen(program: UserProgram, record: RunRecord, line: str | None) -> list[LiftedEntry]:
    lifted = {entry.place for entry in record.entries}
    entries = [entry for entry in record.entries if lifted.isdisjoint(entry.within)]
    if not entries:
        raise NoTrialLoopError(_why_none(program, record, line), bool(record.refused))
    turns = {entry.place: entry.turns for entry in entries}
    if (place := entries[0].place) in record.refused:
        raise NoTrialLoopError(_refusal(record.refused[place]))
    around = {place for entry in entries for place in entry.within}
    rivals = [x for x in record.refused.values() if (x.turns or 0) >= min(turns.values())]
    rivals = [x for x in rivals if x.place not in around]
    if len(turns) + len(rivals) > 1:
        lines = [f"{_titled(place)}  ({n:,} turns)" for place, n in turns.items()]
        lines += [f"{_titled(x.place)}  (it {x.reason})" for x in rivals]
        first = line_name(place)
        option = Option("line", first if first.isdigit() else f'"{first}"')
        raise InputError(
            "\n".join([f"{program.title} has several loops that draw:", *lines])
            + f"\nSay which is meant, as with {option}."
        )
    return entries


def _titled(place: Place) -> str:
    return f"  {place}"


def _refusal(loop: RefusedLoop) -> str:
    return f"The loop at {loop.place.where} {loop.reason}."


def _why_none(program: UserProgram, record: RunRecord, line: str | None) -> str:
    ending = [f"{program.title} did not reach its end: {record.ending}."] if record.ending else []
    name = _generator_function(program)
    for_generator = name and f"For the long run of a generator, solve {name}, with {_LONG_RUN}."
    if record.refused:
        longest = sorted(record.refused.values(), key=lambda loop: -(loop.turns or 0))
        remedy = for_generator or "Write one trial as a function that starts afresh, and give that."
        return "\n".join([*map(_refusal, longest[:_NAMED]), *ending, remedy])
    if ending:
        return ending[0]
    if record.repeated_seed:
        return (
            f"{program.title} makes one generator after another with the seed "
            f"{record.repeated_seed:.40}, so its trials repeat. Make one, before the loop."
        )
    if line:
        return (
            f"No loop that draws starts at line {line} of {program.title}, or it is never entered."
        )
    if for_generator:
        return f"{program.title} has no loop of trials. {for_generator}"
    if not record.has_drawn:
        return (
            f"{program.title} drew nothing when it was run. If its trials are in a function that "
            "it does not call, give that function."
        )
    return (
        f"{program.title} draws, but in no loop of {LEAST_TURNS} turns or more. Name a shorter "
        f"loop with {Option('line')}.\nIf it draws all of its trials at once, as arrays, write one "
        "of them in a loop. A mask becomes an if:\n"
        "  results = []\n"
        "  for _ in range(n):\n"
        "      row = np.random.randint(1, 7, size=2)\n"
        "      if row.max() >= 5:\n"
        "          results.append(row.sum() >= 9)"
    )


def _generator_function(program: UserProgram) -> str | None:
    for node in (x for cell in program.cells for x in cell.tree.body):
        if isinstance(node, ast.FunctionDef) and any(
            isinstance(x, ast.Yield) for x in ast.walk(node)
        ):
            return f"{program.path.name}:{node.name}" if program.path else node.name
    return None


def _drawn_before(program: UserProgram, plan: RunPlan, entries: list[LiftedEntry]) -> list[str]:
    """The values that come out otherwise when the program is run on other draws."""
    may_have_drawn = any(entry.follows_draws or entry.follows_seeding for entry in entries)
    runs = _OTHER_SEEDS if may_have_drawn else any(entry.follows_skips for entry in entries)
    end = cpu_seconds() + _OTHER_SEEDS_SECONDS
    for salt in range(1, runs + 1):
        if salt > 2 and cpu_seconds() > end:
            break
        again = run_program(program, replace(plan, salt=salt, checked_turns=_FEW_TURNS)).entries
        others = [entry for entry in again if entry.place == entries[0].place]
        pairs = zip(entries, others, strict=False)
        if found := list(dict.fromkeys(x for pair in pairs for x in _differing(pair, True))):
            return found
    return []


def _differing(entries: Iterable[LiftedEntry], must_have: bool = False) -> list[str]:
    """The labels whose values differ, without those that are parts of another."""
    settings = [entry.settings for entry in entries]
    labels = dict.fromkeys(label for one in settings for label in one)
    found = [
        label
        for label in labels
        if len({x[label].fingerprint for x in settings if label in x}) > 1
        or not (must_have or all(label in x for x in settings))
    ]
    return [x for x in found if not any(x.startswith((f"{y}[", f"{y}.")) for y in found)]
