"""Recorded outcomes, from a file or from Python, as a stream for `judge`."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from exactprob.claims.base import Claim
from exactprob.core.arguments import whole
from exactprob.core.fields import named_rows
from exactprob.core.law import Law
from exactprob.core.measure import Measure, reader_for
from exactprob.core.outcomes import read_outcome
from exactprob.core.tally import JointTally
from exactprob.errors import InputError, SimulatorError
from exactprob.harness.judging import Judgement
from exactprob.recorded import Chunk, column_names, read_outcomes, read_rows

INDEPENDENCE = "The outcomes are independent, and none was left out for its value."
_CHUNK = 2**14
_MOST_TRIALS = 10**12
"""Beyond this, rounding in the evidence for a law would start to matter."""


@dataclass(frozen=True)
class ReadingOptions:
    """Where in the data the outcomes are."""

    column: str | int | None = None
    counts: str | None = None
    decimal: str | None = None

    def stream(
        self, data: Any, claims: Sequence[Claim], measures: Sequence[Measure]
    ) -> RecordedStream:
        has_fields = any(measures) or any(claim.takes_vectors for claim in claims)
        if isinstance(data, str | os.PathLike):
            label = "standard input" if data == "-" else os.path.basename(data)
            return RecordedStream(self._from_file(data, claims, measures, has_fields), label)
        if self.counts is not None or self.decimal is not None:
            raise InputError("counts and decimal are for files. Give counts as {outcome: count}.")
        if self.column is not None:
            data = _column(data, self.column)
        elif hasattr(data, "to_records"):
            data = np.asarray(data.to_records(index=False))
        elif has_fields and isinstance(data, Mapping) and _has_columns(data):
            data = named_rows(data)
        return RecordedStream(_chunks(data, reader_for(measures) or read_outcome), "the sample")

    def _from_file(
        self, path: Any, claims: Sequence[Claim], measures: Sequence[Measure], has_fields: bool
    ) -> Iterator[Chunk]:
        def note(sentence: str) -> None:
            for claim in claims:
                claim.notes += [] if sentence in claim.notes else [sentence]

        settings: dict[str, Any] = {
            "counts": self.counts,
            "decimal": self.decimal,
            "numeric": not any(measures) and all(claim.labels is None for claim in claims),
            "labels": [label for claim in claims for label in claim.labels or ()],
            "note": note,
        }
        if self.column is None and has_fields:
            firsts = [measure.steps[0][1] if measure else None for measure in measures]
            if all(isinstance(first, str) for first in firsts):
                names = list(dict.fromkeys(map(str, firsts)))
                if path == "-" and len(names) > 1:
                    raise InputError(
                        "Several columns cannot come from standard input. Name a file."
                    )
                return read_rows(path, names, **settings)
            if len(names := column_names(path, self.counts)) > 1:
                return read_rows(path, names, **settings)
        return read_outcomes(path, column=self.column, **settings)


def _has_columns(data: Mapping[Any, Any]) -> bool:
    lengths = {len(column) if hasattr(column, "__len__") else None for column in data.values()}
    return len(lengths) == 1 and None not in lengths


class RecordedStream:
    """Outcomes from elsewhere, as a stream for `judge`. They may be sorted, so all are read."""

    is_sequential = False

    def __init__(self, chunks: Iterable[Chunk], label: str) -> None:
        self._chunks, self.label = chunks, label
        self.played = 0

    def summaries(self, tally: JointTally, cost: float | None) -> Generator[Any, None, None]:
        for chunk in self._chunks:
            total = len(chunk.values) if chunk.counts is None else sum(chunk.counts)
            self.played += total
            if self.played > _MOST_TRIALS:
                raise InputError(
                    "The counts add up to over 1e12 trials, which is the limit. Check them."
                )
            if total:
                yield _summary(tally, chunk)
        if not self.played:
            raise InputError(f"There are no outcomes in {self.label}. Record at least one.")

    def worth_going_on(self, undecided: Sequence[Judgement]) -> bool:
        return True


def _summary(tally: JointTally, chunk: Chunk) -> Any:
    values, counts = chunk.values, None
    present: Sequence[int] = range(len(values))
    if chunk.counts is not None:
        # An outcome that is listed but never happened is no evidence against anything.
        present = [row for row in present if chunk.counts[row]]
        values, counts = [values[row] for row in present], np.array(chunk.counts)[present]

    def locate(index: int, value: Any) -> str:
        return f"{chunk.where(present[index])} holds {value!r:.80}"

    try:
        return tally(values, locate, counts)
    except SimulatorError as error:
        raise InputError(str(error)) from None


def _chunks(data: Any, read: Callable[[Any], Any]) -> Iterator[Chunk]:
    """`read` takes each item of an iterable as it comes, since the next may change it."""
    if isinstance(data, Mapping):
        yield _table(data)
        return
    if not isinstance(data, Iterable) or isinstance(data, set | frozenset):
        raise InputError(
            f"The data is {data!r:.60}. Give every outcome, as an array, an iterable, a mapping to "
            "counts or a path. A simulator goes to verify."
        )
    if np.ma.is_masked(data):
        raise InputError("The data has masked values. Give every trial an outcome.")
    array = np.asarray(data) if hasattr(data, "__array__") else None
    items, start = iter(data), 0
    while True:
        if array is None:
            values: Any = [read(item) for item in islice(items, _CHUNK)]
        else:
            values = array[start : start + _CHUNK]
        if not len(values):
            return
        yield Chunk(values, None, lambda i, start=start: f"Trial {start + i + 1:,}")  # type: ignore[misc]
        start += len(values)


def _table(table: Mapping[Any, Any]) -> Chunk:
    scale = 1
    if isinstance(table, Law):
        if table.trials is None:
            raise InputError("The data is an exact law, not a sample. Compare it by assert_exact.")
        scale = table.trials
    try:
        counts = [
            whole(n * scale, f"The count of {x!r:.60}", 0, _MOST_TRIALS) for x, n in table.items()
        ]
    except InputError as error:
        raise InputError(f"{error} For a mapping of columns, give column=.") from None
    return Chunk(list(table), counts, lambda _: "The table")


def _column(data: Any, column: str | int) -> Any:
    def pick(record: Any) -> Any:
        try:
            return record[column]
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"There is no column {column!r} in {record!r:.80}. Check its name."
            ) from None

    if isinstance(data, np.ndarray) and data.ndim == 2:
        return pick(data.T)
    has_columns = hasattr(data, "columns") or getattr(getattr(data, "dtype", None), "names", None)
    return pick(data) if isinstance(data, Mapping) or has_columns else map(pick, data)
