"""`verify_samples`: one look at outcomes that were recorded elsewhere."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from exactprob.claims.base import Claim
from exactprob.claims.selection import make_claim
from exactprob.claims.terms import Terms
from exactprob.core.arguments import whole
from exactprob.core.expected import read_expected
from exactprob.core.law import Law
from exactprob.core.outcomes import read_outcome
from exactprob.core.tally import Tally
from exactprob.errors import InputError, SimulatorError
from exactprob.harness.agreement import Agreement
from exactprob.harness.concluding import conclude
from exactprob.harness.host import tell_host
from exactprob.harness.judging import judge
from exactprob.harness.warning import warn
from exactprob.recorded import Chunk, read_outcomes

_CHUNK = 2**14
_MOST_TRIALS = 10**12
"""Beyond this, rounding in the evidence for a law would start to matter."""


def verify_samples(
    data: Any,
    exact: Any,
    *,
    column: str | int | None = None,
    counts: str | None = None,
    decimal: str | None = None,
    tol: Any = None,
    rel_tol: Any = None,
    bounds: tuple[Any, Any] | None = None,
    variance: Any = None,
    slack: Any = 0,
    alpha: float = 1e-9,
    beta: float = 1e-9,
    name: str | None = None,
) -> Agreement:
    """Judge recorded outcomes once, at their final number, so that their order cannot matter.

    Args:
        data: An array, an iterable, a mapping from outcome to count, or the path of a file. `"-"`
            is standard input.
        exact: A probability, a mean, a vector of means, a discrete law or a continuous
            distribution.
        column: The outcomes' name. Or their position: from 1 in a file, and from 0 in Python.
        counts: In a file, the column that says how often each outcome occurred, or `"none"`.
        decimal: In a file, the decimal mark, where the file does not show it.
        tol: The gap that agreement rules out. The default is 1% of a standard deviation, or 0.01
            for a law or a CDF.
        rel_tol: `tol` as a share of the exact value.
        bounds: `(low, high)` that hold every outcome. It makes a number a mean, and a sequence or
            a mapping a vector of means.
        variance: The outcomes' variance, or more, which is assumed. It makes a number a mean.
        slack: How far an approximate formula may itself be off.
        alpha: The chance that a correct simulator disagrees, at most.
        beta: The chance that a simulator that is off by `slack + tol` agrees, at most.
        name: The name in messages and reports.

    Returns:
        The verdict with its evidence. With too few outcomes it is inconclusive.

    Raises:
        InputError: An argument or an outcome cannot be used as given.

    Examples:
        >>> verify_samples({True: 5_230, False: 4_770}, "11/21", tol=0.05).verdict
        <Verdict.AGREES: 'agrees'>
    """
    terms = Terms(
        tol=tol,
        rel_tol=rel_tol,
        bounds=bounds,
        variance=variance,
        slack=slack,
        alpha=alpha,
        beta=beta,
    )
    claim = make_claim(
        read_expected(exact, {}, has_bounds=bounds is not None), terms, one_look=True
    )
    for warning in claim.warnings:
        warn(warning)
    if isinstance(data, str | os.PathLike):
        label = "standard input" if data == "-" else os.path.basename(data)
        chunks = read_outcomes(
            data,
            column=column,
            counts=counts,
            decimal=decimal,
            numeric=claim.labels is None,
            labels=claim.labels or (),
            note=claim.notes.append,
        )
    elif counts is not None or decimal is not None:
        raise InputError("counts and decimal are for files. Give counts as {outcome: count}.")
    else:
        label, chunks = "the sample", _chunks(data, column)
    (judgement,) = judge(RecordedStream(chunks, label), [claim])
    claim.assumptions.append("The outcomes are independent, and none was left out for its value.")
    name = name or (label if column is None else f"{label}, column {column}")
    agreement = conclude(judgement, name=name, parameters={}, seed=None, replay=None)
    tell_host(agreement)
    return agreement


class RecordedStream:
    """Outcomes from elsewhere, as a stream for `judge`. They may be sorted, so all are read."""

    is_sequential = False

    def __init__(self, chunks: Iterable[Chunk], label: str) -> None:
        self._chunks, self._label = chunks, label
        self.played = 0

    def summaries(self, tally: Tally, cost: float) -> Generator[Any, None, None]:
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
            raise InputError(f"There are no outcomes in {self._label}. Record at least one.")

    def worth_going_on(self, undecided: Sequence[Claim]) -> bool:
        return True


def _summary(tally: Tally, chunk: Chunk) -> Any:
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


def _chunks(data: Any, column: str | int | None) -> Iterator[Chunk]:
    if column is not None:
        data = _column(data, column)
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
            values: Any = [read_outcome(item) for item in islice(items, _CHUNK)]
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
