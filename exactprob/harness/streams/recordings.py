"""Recorded outcomes, from a file or from Python, as a stream for `judge`."""

from __future__ import annotations

import os
import re
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from exactprob.claims.base import Claim
from exactprob.claims.kinds.discrete_law import LawClaim
from exactprob.claims.kinds.same_as import SameLawClaim
from exactprob.core.fields import FieldBesideOptions
from exactprob.core.fields.column_rows import values_in
from exactprob.core.measure import Measure, reader_for
from exactprob.core.outcomes import read_outcome
from exactprob.core.tally import JointTally
from exactprob.errors import InputError, SimulatorError
from exactprob.harness.verdicts.judging import Judgement
from exactprob.recorded import Chunk, read_outcomes
from exactprob.recorded.doubts import Doubts
from exactprob.recorded.memory.held_counts import columns_of
from exactprob.recorded.memory.in_memory import MOST_TRIALS, has_no_columns, held_outcomes
from exactprob.recorded.misuse.mismatches import Mismatches
from exactprob.recorded.piping import RecordedFile
from exactprob.stats.trial_order import TrialOrder, dependence_note, excerpt

INDEPENDENCE = "The outcomes are independent, and none was left out for its value."
_ASKS_FOR_A_FIELD = re.compile("has no attribute|not subscriptable|indices|index to scalar")
_MOST_COUNTS, _FAR = 1000, 7
"""So many rows may be counts, whose mean fits within so many standard errors."""
_POOLED = "Every row's trials have the same chance, so the rows are added up."


@dataclass(frozen=True)
class ReadingOptions:
    """Where in the data the outcomes are."""

    column: str | int | None = None
    counts: str | None = None
    decimal: str | None = None
    header: bool | str | None = None
    out_of: str | int | None = None
    where: Mapping[str, Any] | None = None
    skip_empty: bool = False

    def stream(
        self,
        data: Any,
        claims: Sequence[Claim],
        measures: Sequence[Measure],
        texts: frozenset[str] = frozenset(),
        **other_way: Any,
    ) -> RecordedStream:
        """`texts` are outcomes that are text, beside those that the claims know of. `other_way`
        is the reading of one of a file's doubts."""

        def note(sentence: str) -> None:
            for claim in claims:
                claim.notes += [] if sentence in claim.notes else [sentence]

        fields, data = _fields_for(claims, measures), as_source(data)
        rivals = (claim.rival_in(claim.expected) for claim in claims)
        is_one_of_two = any(rival and not callable(rival[0]) for rival in rivals)
        labels = texts | {label for claim in claims for label in claim.labels or ()}
        if not isinstance(data, RecordedFile):
            has_rows = not (is_one_of_two and has_no_columns(data))
            if (self.where or self.skip_empty) and has_rows:
                raise InputError(
                    "where and skip_empty are for files. Select the rows first, as with "
                    "frame[frame.p == 1] or dropna(), or give given=."
                )
            # Between two sets of data, an option is for those to which it can apply.
            if replace(self, column=None, counts=None) != ReadingOptions() and not is_one_of_two:
                raise InputError(
                    "out_of, header and decimal are for files. Give counts as {outcome: count}."
                )
            column = None if is_one_of_two and has_no_columns(data) else self.column
            counts = self.counts
            if is_one_of_two and str(counts).lower() != "none" and counts not in columns_of(data):
                counts = None
            mismatches = Mismatches(measures, {}, has_own_tuples=not columns_of(data))
            read = mismatches.keeping(reader_for(measures) or read_outcome)
            laws = [] if any(measures) else [x for x in claims if isinstance(x, LawClaim)]
            chunks = held_outcomes(
                data,
                column,
                counts,
                fields,
                read,
                note,
                labels,
                lambda key: any(law.lists(key) for law in laws),
                any(measure.calls_a_function for measure in measures),
            )
            return RecordedStream(chunks, "the sample", mismatches, column)
        doubts = Doubts()
        is_open = any(isinstance(claim, SameLawClaim) for claim in claims)
        mismatches = Mismatches(measures, data.types, labels, has_all_labels=not is_open)
        is_by_name = fields and self.column is None and all(len(x.steps) == 1 for x in measures)
        are_cells = not any(measures) or bool(is_by_name)
        options: dict[str, Any] = {**asdict(self), "labels": labels, **other_way}
        chunks = read_outcomes(
            data,
            **options,
            calls_a_function=any(measure.calls_a_function for measure in measures),
            fields=fields if self.column is None else None,
            numeric=are_cells and all(claim.labels is None for claim in claims),
            note=note,
            doubts=doubts,
        )
        if self.out_of is not None:
            for claim in claims:
                claim.assumptions.append(_POOLED)
        return RecordedStream(chunks, os.path.basename(data.name), mismatches, self.column, doubts)


def as_source(data: Any) -> Any:
    return RecordedFile(data) if isinstance(data, str | os.PathLike) else data


def _fields_for(claims: Sequence[Claim], measures: Sequence[Measure]) -> list[str] | None:
    """The columns that are looked up by name: none for any, and None if an outcome has no parts."""
    firsts = [measure.steps[0][1] if measure else None for measure in measures]
    if all(isinstance(x, str) and type(x) is not FieldBesideOptions for x in firsts):
        return list(dict.fromkeys(map(str, firsts)))
    return [] if any(measures) or any(claim.takes_vectors for claim in claims) else None


class RecordedStream:
    """Outcomes from elsewhere, as a stream for `judge`. They may be sorted, so all are read."""

    is_sequential = False

    def __init__(
        self,
        chunks: Iterable[Chunk],
        label: str,
        mismatches: Mismatches,
        column: str | int | None = None,
        doubts: Doubts | None = None,
    ) -> None:
        self._column = column
        self._chunks, self.label, self._mismatches = chunks, label, mismatches
        self.doubts, self.is_file = doubts or Doubts(), doubts is not None
        self.played = 0
        self._order = TrialOrder([])
        self._few: list[Any] = []
        """The outcomes, if they are few and came one by one."""

    def refuse_counts(self, mean: float) -> None:
        """Where the mean is refuted, but fits if the rows are counts from 0 or from 1."""
        if len(self._few) < 2 or not all(type(x) is int and x >= 0 for x in self._few):
            return
        sizes, places = np.array(self._few, float), np.arange(len(self._few))
        centre = places @ sizes / (total := max(sizes.sum(), 1))
        error = np.sqrt((places - centre) ** 2 @ sizes) / total
        if any(abs(centre + first - mean) < _FAR * error for first in (0, 1)):
            raise InputError(
                f"The {len(sizes)} numbers in {self.label} refute that mean only as trials. If "
                "they are counts, as from np.bincount, give them as {outcome: count}. If they are "
                "trials, pass counts='none'."
            )

    def correlation_note(self, measure: Measure) -> str | None:
        """Only a note: rows may have been put in another order, which changes no verdict."""
        if measure not in self._order.measures:
            return None
        finding = self._order.finding(measure, is_one_call=True)
        whose = f"In their present order, the rows of {self.label}"
        return dependence_note(finding, whose) if finding.is_dependent else None

    def summaries(self, tally: JointTally, cost: float | None) -> Generator[Any, None, None]:
        self._order = TrialOrder(tally.measures)
        try:
            yield from self._summaries(tally)
        except (AttributeError, TypeError, IndexError) as error:
            if not _ASKS_FOR_A_FIELD.search(str(error)):
                raise
            if self._column is None:
                error.add_note("Where a table has one column, of and given see that cell alone.")
                raise
            raise InputError(
                f"of or given fails: {error}. With column={self._column!r}, they see that cell "
                "alone. To let them see the whole row, leave out column, and name the outcome's "
                "column in of."
            ) from error

    def _summaries(self, tally: JointTally) -> Generator[Any, None, None]:
        for chunk in self._chunks:
            total = len(chunk.values) if chunk.counts is None else sum(chunk.counts)
            self.played += total
            if self.played > MOST_TRIALS:
                raise InputError(
                    "The counts add up to over 1e12 trials, which is the limit. Check them."
                )
            is_few = chunk.counts is None and total == self.played <= _MOST_COUNTS
            self._few = list(values_in(chunk.values)) if is_few else []
            if total:
                try:
                    summary = self._checked(tally, chunk)
                except (InputError, AttributeError, TypeError):
                    chunk.review(self._mismatches.columns_read)
                    raise
                chunk.review(self._mismatches.columns_read)
                yield summary
        self._mismatches.finish()
        if not self.played:
            raise InputError(f"There are no outcomes in {self.label}. Record at least one.")

    def worth_going_on(self, undecided: Sequence[Judgement]) -> bool:
        return True

    def _checked(self, tally: JointTally, chunk: Chunk) -> Any:
        try:
            summary = self._summary(tally, chunk)
        except Exception:  # The function may only need the cells in their other form.
            if self._mismatches.turn_to_arrays(chunk.values):
                return self._checked(tally, chunk)
            self._mismatches.see(chunk.values, chunk.cells)
            raise
        self._mismatches.see(chunk.values, chunk.cells)
        return summary

    def _summary(self, tally: JointTally, chunk: Chunk) -> Any:
        values, counts = self._mismatches.as_needed(chunk.values), None
        present: Sequence[int] = range(len(values))
        if chunk.counts is not None:
            # An outcome that is listed but never happened is no evidence against anything.
            present = [row for row in present if chunk.counts[row]]
            values, counts = [values[row] for row in present], np.array(chunk.counts)[present]

        def locate(index: int, value: Any) -> str:
            return f"{chunk.where(present[index])} holds {value!r:.80}"

        def keep(columns: list[Any]) -> None:
            self._order.add([excerpt(columns, self.played - len(values))])

        try:
            return tally(values, locate, counts, keep if counts is None else None)
        except SimulatorError as error:
            causes = (doubt.sentence for doubt in self.doubts.readings.values())
            raise InputError(" ".join([error.message.marked, *causes])) from None
