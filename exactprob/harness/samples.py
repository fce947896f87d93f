"""`verify_samples`: one look at outcomes that were recorded elsewhere."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from exactprob.errors import InputError, SimulatorError
from exactprob.harness.claims import Claim, make_claim
from exactprob.harness.concluding import conclude
from exactprob.harness.options import Terms, whole
from exactprob.harness.verifying import recorded, warn, warn_of_loose_bounds
from exactprob.law import Law
from exactprob.recorded import Chunk, read_outcomes
from exactprob.results import Agreement, Verdict
from exactprob.sampling.sources import frozen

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

    `data` is an array, an iterable, a mapping from outcome to count, or the path of a file
    ("-" for standard input). The other arguments are those of `verify`, and docs/recorded.md's.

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
    claim = make_claim(exact, terms, one_look=True)
    for warning in claim.warnings:
        warn(warning)
    if isinstance(data, str | os.PathLike):
        label = "standard input" if data == "-" else os.path.basename(data)
        chunks = read_outcomes(
            data,
            column=column,
            counts=counts,
            decimal=decimal,
            numeric=claim.kind != "law",
            labels=claim.labels,
            note=claim.notes.append,
        )
    elif counts is not None or decimal is not None:
        raise InputError("counts and decimal are for files. Give counts as {outcome: count}.")
    else:
        label, chunks = "the sample", _chunks(data, column)
    for chunk in chunks:
        _add(claim, chunk)
    if not claim.rule.trials:
        raise InputError(f"There are no outcomes in {label}. Record at least one.")
    claim.assumptions.append("The outcomes are independent, and none was left out for its value.")
    verdict = claim.rule.look()
    if verdict is Verdict.AGREES:
        warn_of_loose_bounds(claim, terms)
    name = name or (label if column is None else f"{label}, column {column}")
    states = [claim.rule.state()]
    return recorded(
        conclude(claim, verdict, states, name=name, parameters={}, seed=None, replay=None)
    )


def _add(claim: Claim, chunk: Chunk) -> None:
    values, counts = chunk.values, None
    present: Sequence[int] = range(len(values))
    total = len(values) if chunk.counts is None else sum(chunk.counts)
    if claim.rule.trials + total > _MOST_TRIALS:
        raise InputError("The counts add up to over 1e12 trials, which is the limit. Check them.")
    if chunk.counts is not None:
        # An outcome that is listed but never happened is no evidence against anything.
        present = [row for row in present if chunk.counts[row]]
        values, counts = [values[row] for row in present], np.array(chunk.counts)[present]
    if not total:
        return

    def blame(index: int, value: Any) -> str:
        return f"{chunk.where(present[index])} holds {value!r:.80}"

    try:
        claim.add(claim.tally(values, blame, counts))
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
            values: Any = [frozen(item) for item in islice(items, _CHUNK)]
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
