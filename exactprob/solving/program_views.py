"""A solved program in the terminal, as a page and as JSON."""

from __future__ import annotations

import base64
import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from exactprob.core.outcomes import outcome_label
from exactprob.plots.text import aligned, visible
from exactprob.programs.hosting.loop_entries import RunRecord
from exactprob.programs.lifting.tally_forms import TallyForm
from exactprob.programs.loop_choice import DRAWS_FIRST, TrialLoop, dependence, listed
from exactprob.solving import answer_views
from exactprob.solving.answer import Answer
from exactprob.solving.program_answers import SolvedRow, TallyPart
from exactprob.solving.sweep import Sweep
from exactprob.wording import Message, Option

_MOST_KEYS, _MOST_LINES = 60, 60
_IDEAL = "The program's own output, from ideal counts"
_IDEAL_MEANS = (
    "Each tally was set to its turns times the answer. These are no data: an extreme or a last "
    "item among them means little."
)
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="exactprob">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>{title}</title>
<style>body{{font:16px/1.5 system-ui,sans-serif;max-width:52rem;margin:2rem auto;padding:0 1rem}}
pre{{background:#f4f4f4;padding:.8rem;overflow:auto}}img,svg{{max-width:100%;height:auto}}
td,th{{padding:0 1rem 0 0}}</style></head>
<body><h1>{title}</h1>{body}</body></html>
"""


@dataclass(frozen=True)
class SolvedProgram:
    """`ideal` is the run from ideal counts, or why there is none."""

    loop: TrialLoop
    rows: Sequence[SolvedRow]
    ideal: RunRecord | str | None

    def values(self) -> list[Answer]:
        return [answer for row in self.rows for _, answer in row.answers]

    def _lines(self) -> list[Message]:
        lines = [str(self.loop.place), *(f"  {note}" for note in self._notes())]
        if len(self.rows) > 1:
            lines += [
                x for sweep in self._sweeps() for x in ("", *(y.marked for y in sweep._lines()))
            ]
        else:
            lines += ["", *self._one_row()]
        if isinstance(self.ideal, RunRecord):
            output = self.ideal.output.expandtabs().splitlines()
            output[_MOST_LINES:-_MOST_LINES] = ["..."] if len(output) > 2 * _MOST_LINES else []
            lines += ["", f"{_IDEAL}:", *(f"  | {x}" for x in output or ["(It prints nothing.)"])]
            lines += [f"  {note}" for note in self._ideal_notes(self.ideal)]
        elif self.ideal:
            lines += ["", f"The program's own output is not shown, since {self.ideal}."]
        return answer_views.as_messages(lines)

    def _notes(self) -> Iterator[str]:
        entry = self.rows[0].entry
        verb = "A step" if entry.carried else "A trial"
        yield (
            f"{verb} is one turn of this loop. On the same draws, {entry.checked_turns:,} of them "
            "gave the same tallies as the loop itself."
        )
        if dependent := next((row.entry for row in self.rows if row.entry.carried), None):
            yield f"The loop {dependence(dependent)}. The answers are for the long run."
        if entry.records:
            yield f"Left out, since each turn builds on the last there: {listed(entry.records)}."
        if self.loop.drawn_note:
            yield self.loop.drawn_note
        elif entry.follows_draws:
            yield DRAWS_FIRST
        if self.loop.ending and not isinstance(self.ideal, RunRecord):
            yield f"Later entries or loops may be missing, since {self.loop.ending}."

    def _one_row(self) -> Iterator[str]:
        """The notes that every answer has come once, at the end."""
        notes = [answer_views.footnotes(answer._found) for answer in self.values()]
        shared = [note for note in notes[0] if all(note in others for others in notes)]
        for (part, answer), own in zip(self.rows[0].answers, notes, strict=True):
            yield from _tally_lines(part, answer)
            yield from (f"  {note}" for note in own if note not in shared)
        yield from (f"  {note}" for note in shared)

    def _sweeps(self) -> Iterator[Sweep]:
        names = list(self.rows[0].case)
        keys = [tuple(_cell(row.case.get(name, "")) for name in names) for row in self.rows]
        if len(set(keys)) < len(keys):  # Long values are cut short, and may then look alike.
            names, keys = ["entry", *names], [(i, *key) for i, key in enumerate(keys, 1)]
        tables: dict[str, dict[Any, Answer]] = {}
        for key, row in zip(keys, self.rows, strict=True):
            for part, answer in row.answers:
                tables.setdefault(part.name, {})[key if len(key) > 1 else key[0]] = answer
        return (Sweep(name, names, table) for name, table in tables.items())

    def _ideal_notes(self, run: RunRecord) -> Iterator[str]:
        yield _IDEAL_MEANS
        if rounded := list(dict.fromkeys(run.rounded_away)):
            yield (
                f"Rounding to whole counts has moved or lost rare outcomes of {listed(rounded)}, "
                "so a figure here may be far from the answer above."
            )
        if run.has_drawn or any(entry.place != self.loop.place for entry in run.entries):
            yield "What it draws outside this loop is still random."
        if run.has_figures and not run.figures:
            yield f"For its figures, give {Option('report', 'DIR')}."
        if run.written:
            yield "What it, or a library, wrote to files was thrown away."
        if run.ending:
            yield f"It did not reach its end: {run.ending}."

    def to_json(self) -> dict[str, Any]:
        place, run = self.loop.place, self.ideal if isinstance(self.ideal, RunRecord) else None
        rows = [
            {
                "at": dict(row.case),
                "turns": row.entry.turns,
                "carried": list(row.entry.carried),
                "tallies": {part.name: answer.to_json() for part, answer in row.answers},
            }
            for row in self.rows
        ]
        return {
            "loop": {"where": place.where, "line": place.line},
            "notes": [str(Message(note)) for note in self._notes()],
            "entries": rows,
            "ideal_output": None if run is None else run.output,
        }

    def _repr_html_(self) -> str:
        escaped = answer_views.escaped
        parts = [f"<pre>{escaped(str(self.loop.place))}</pre>"]
        parts += [f"<p>{escaped(note)}</p>" for note in self._notes()]
        shown = list(self._sweeps()) if len(self.rows) > 1 else self.values()
        parts += ["<h2>Answers</h2>", *(each._repr_html_() for each in shown)]
        if isinstance(run := self.ideal, RunRecord):
            parts += [f"<h2>{_IDEAL}</h2>", f"<pre>{html.escape(run.output)}</pre>"]
            for i, figure in enumerate(run.figures, 1):
                data = base64.b64encode(figure).decode()
                parts.append(
                    f'<p><img alt="Its figure {i}" src="data:image/png;base64,{data}"></p>'
                )
            parts += [f"<p><small>{escaped(x)}</small></p>" for x in self._ideal_notes(run)]
        elif run:
            parts.append(f"<p>The program's own output is not shown, since {escaped(run)}.</p>")
        return "\n".join(parts)

    @property
    def name(self) -> str:
        return self.loop.program.title


def page_of(found: Answer | Sweep | SolvedProgram) -> str:
    return _PAGE.format(title=answer_views.escaped(found.name), body=found._repr_html_())


class _ValueText(str):
    """A value of which only the text is known."""

    def __repr__(self) -> str:
        return str(self)


def _cell(text: str) -> object:
    """A number, so that a table's picture has a scale."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return _ValueText(text)


def _is_zero_or_one(part: TallyPart, answer: Answer) -> bool:
    """An estimate says that it assumes so. Any other figure needs the whole law."""
    law = answer._found.distribution
    if part.tally.bounds == (0, 1) or law is None:
        return part.tally.bounds == (0, 1)
    is_whole = answer.grade == "estimated" if law.grade == "estimated" else not law.unexplored
    return is_whole and law.weights.keys() == {0, 1}


def _tally_lines(part: TallyPart, answer: Answer) -> list[str]:
    found, form = answer._found, part.tally.form
    law, head = found.distribution, answer_views.headline(found)
    if part.is_rest:
        return [head.replace("the chance of True", "the chance that a turn adds there", 1)]
    if form is TallyForm.KEY and law is not None and len(law.weights) <= _MOST_KEYS:
        chances = {key: law.chance([key]) for key in answer.law or ()}
        labels = {key: "(none)" if key is None else outcome_label(key) for key in chances}
        rows = [(visible(labels[key], 40), p.figure, p.certainty) for key, p in chances.items()]
        noun = "in the long run, the share" if found.is_long_run else "the chance"
        return [f"{part.name}: {noun} of each key", *aligned(rows)]
    if form in (TallyForm.AMOUNT, TallyForm.AMOUNTS) and _is_zero_or_one(part, answer):
        return [
            re.sub(": the (mean|chance of True) is", ": the chance that a turn adds 1 is", head)
        ]
    if _is_zero_or_one(part, answer):
        return [head.replace(": the mean is", ": the chance of 1 is", 1)]
    if form in (TallyForm.AMOUNT, TallyForm.AMOUNTS):
        head = head.replace(": the mean is", ": the mean that a turn adds is", 1)
    if form is TallyForm.AMOUNTS or found.is_chance:
        return [head]
    plain = replace(found, notes=(), assumptions=(), trials=0, confidence=None)
    return [head, *(line.marked for line in answer_views.lines(plain)[1:])]
