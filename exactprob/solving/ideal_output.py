"""A program's own output from ideal counts, where a real run would resemble it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from exactprob.core.numerals import to_float
from exactprob.errors import ExactProbError
from exactprob.programs.hosting.hosted_run import run_program
from exactprob.programs.hosting.loop_entries import IdealTurn, LiftedEntry, RunRecord
from exactprob.programs.hosting.outer_counts import counting_loop
from exactprob.programs.hosting.script_files import line_name
from exactprob.programs.lifting.tally_forms import TallyForm
from exactprob.programs.loop_choice import TrialLoop, listed, simulator_of
from exactprob.solving.answer import Answer
from exactprob.solving.asking import SolveOptions, solve
from exactprob.solving.program_answers import MOST_KEYS, SolvedRow

_IDEAL_SECONDS = 10
_MOST_UNEXPLORED = Fraction(1, 10**6)
_COUNTED = (TallyForm.AMOUNT, TallyForm.AMOUNTS, TallyForm.KEY)
_LEAST_COUNT = 5
"""An outcome that is due less often is missed or repeated by luck, and never in ideal counts."""
_ENOUGH_TRIALS = 10_000
_MOST_ALIKE = 2
"""Two like entries may be compared. More are there to show a spread."""


def ideal_run(
    loop: TrialLoop, rows: Sequence[SolvedRow], options: SolveOptions, keeps_figures: bool
) -> RunRecord | str:
    """The program, with each tally set to its turns times the answer; or why that cannot be."""
    ideal = {}
    for row in rows:
        if row.entry.records:
            return f"the order of the turns matters to {listed(row.entry.records)}"
        if row.entry.carried:
            return f"its {row.entry.turns:,} turns may be too few to settle into the long run"
        if outer := counting_loop(row.entry.place, row.entry.within):
            return (
                f"the loop at {outer.where} counts how these totals fall, and ideal ones have no "
                f"spread. Solve that loop with --line {line_name(outer)}, or as a function if it "
                "reads its own variable"
            )
        enough = min(row.entry.turns, _ENOUGH_TRIALS)
        if rough := [part.name for part, answer in row.answers if _is_rough(answer, enough)]:
            return f"the answer for {listed(rough)} is rougher than a real run would be"
        if isinstance(turn := _ideal_turn(row, options), str):
            return turn
        if _is_sparse(turn, row.entry):
            return (
                f"most of its {row.entry.turns:,} turns give an outcome that is due under "
                f"{_LEAST_COUNT} times, and ideal counts have no gaps or repeats by luck"
            )
        ideal[row.entry.key] = turn
    plan = replace(
        loop.plan,
        ideal=ideal,
        keeps_figures=keeps_figures,
        max_seconds=min(loop.plan.max_seconds, _IDEAL_SECONDS),
    )
    try:
        record = run_program(loop.program, replace(plan, is_whole=False))
    except ExactProbError as error:
        return str(error)
    if unfinished := list(dict.fromkeys(record.unfinished)):
        return f"it may read {listed(unfinished)} after the loop, for which there is no ideal value"
    if record.has_read_back:
        return "it reads a file that it wrote, which may lack most of the turns"
    if any(x.place == loop.place and x.key not in ideal for x in record.entries):
        return "each entry of the loop depends on how the earlier ones went"
    starts = [x.start for x in record.entries if any(y.form not in _COUNTED for y in x.tallies)]
    if len(set(starts)) < len(starts):
        return "two of its lists come from one seed, and ideal ones would not be paired by it"
    like = Counter((x.key, x.turns) for x in record.entries if x.place == loop.place)
    if max(like.values(), default=0) > _MOST_ALIKE:
        return "it repeats this loop with the same values, and ideal totals have no spread"
    return record


def _is_rough(answer: Answer, enough: int) -> bool:
    if answer.grade == "bounded" and (mean := answer._found.mean) is not None:
        return bool(mean.width**2 * enough > max(1, mean.value**2))
    return answer.grade == "estimated" and answer.trials < enough


def _is_sparse(turn: IdealTurn, entry: LiftedEntry) -> bool:
    laws: list[Iterable[Fraction]] = [(p for _, p in turn.law)]
    laws += [turn.means[x.name].values() for x in entry.tallies if x.form is TallyForm.KEY]
    return any(2 * sum(p for p in law if p * entry.turns < _LEAST_COUNT) > 1 for law in laws)


def _ideal_turn(row: SolvedRow, options: SolveOptions) -> IdealTurn | str:
    means: dict[str, Any] = {}
    for part, answer in row.answers:
        name, form = part.tally.name, part.tally.form
        if part.is_rest:
            if answer.mean:
                return f"a turn may add to other keys of {name} than those above"
        elif form is TallyForm.KEY and answer.law is not None:
            means[name] = {key: _plain(p) for key, p in answer.law.items()}
        elif form is TallyForm.AMOUNTS and answer.mean is not None:
            means.setdefault(name, {})[part.key] = _plain(answer.mean)
        elif form is TallyForm.AMOUNT and answer.mean is not None:
            means[name] = _plain(answer.mean)
    tallies = row.entry.tallies
    lists = [tally.name for tally in tallies if tally.form not in _COUNTED]
    if any(len(x.keys) > MOST_KEYS for x in tallies) or len(means) + len(lists) < len(tallies):
        return "not every tally was solved"
    if not lists:
        return IdealTurn(means, [])
    answers = [answer for part, answer in row.answers if part.tally.name in lists]
    if not all(map(_has_whole_law, answers)):
        return f"the whole law of {listed(lists)} is not known"
    if is_joint := len(answers) > 1:
        together = partial(_fields, lists if len(tallies) > 1 else None)
        wanted = options | SolveOptions(of=together, bounds=None)
        answers = [solve(simulator_of(row.entry), **wanted)]
    if not _has_whole_law(answers[0]) or (law := answers[0].law) is None:
        return f"the joint law of {listed(lists)} is not known"
    rows = ((x if is_joint else [x], _plain(p / (1 - law.unexplored))) for x, p in law.items())
    return IdealTurn(means, [(dict(zip(lists, x, strict=True)), p) for x, p in rows])


def _fields(names: Sequence[str] | None, outcome: Any) -> tuple[Any, ...]:
    return (outcome,) if names is None else tuple(outcome[name] for name in names)


def _has_whole_law(answer: Answer) -> bool:
    law = answer._found.distribution
    return law is not None and law.grade != "estimated" and law.unexplored <= _MOST_UNEXPLORED


def _plain(number: Any) -> Fraction:
    return number if isinstance(number, Fraction) else Fraction(to_float(number))
