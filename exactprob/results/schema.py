"""Format 1 as types. Whatever is shown has passed through here, whoever wrote the file.

A key added later needs a default, so that older files still open. Unknown keys are ignored.
"""

from __future__ import annotations

import json
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from exactprob import __version__
from exactprob.errors import InputError
from exactprob.plots.charts import Chart, Table
from exactprob.results.agreement import Agreement, Kind, Verdict
from exactprob.results.document import FORMAT, overall_verdict, to_record

Number = float | None
"""None stands for a number that is not finite, such as the open end of an interval."""
Count = Annotated[int, Field(ge=0, lt=10**308)]
Span = tuple[Number, Number]


class _Model(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)


class Look(_Model):
    trials: Count
    estimate: Number
    low: Number
    high: Number


class Row(_Model):
    label: str
    exact: Number
    observed: Number


class Record(_Model):
    name: str
    verdict: Verdict
    kind: Kind
    exact: str
    estimate: Number | tuple[Number, ...]
    interval: Span | tuple[Span, ...]
    trials: Count
    seed: int | None
    tol: float
    slack: float
    alpha: float
    beta: float
    method: str
    meaning: str
    parameters: dict[str, Any] = {}
    assumptions: tuple[str, ...] = ()
    exact_value: Number = None
    formula: str | None = None
    ruled_out: Number = None
    trials_needed: Count | None = None
    notes: tuple[str, ...] = ()
    weak: bool = False
    replay: str | None = None
    trace: tuple[Look, ...] = ()
    rows: tuple[Row, ...] = ()
    problem: str | None = None
    enumerated: str | None = None
    enumerated_matches: bool | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        nested = [isinstance(part, tuple) for part in self.interval]
        if self.kind == "vector":
            fits = isinstance(self.estimate, tuple) and nested == [True] * len(self.estimate)
        else:
            fits = not isinstance(self.estimate, tuple) and nested == [False, False]
        if not fits:
            raise ValueError(f"the estimate and interval do not have the shape of a {self.kind}")
        if self.verdict is Verdict.AGREES and self.enumerated_matches is False:
            raise ValueError("it agrees, although its enumeration does not match")
        return self


class Step(_Model):
    text: str
    latex: str
    premise: bool


class Derivation(_Model):
    name: str
    summary: str = ""
    steps: tuple[Step, ...]
    latex: str | None = None
    proved: bool


class Section(_Model):
    name: str
    rules: str
    derivations: tuple[Derivation, ...] = ()
    exhibits: tuple[Annotated[Chart | Table, Field(discriminator="kind")], ...] = ()


class Document(_Model):
    format: int
    verdict: Verdict
    interrupted: bool
    seed: int | None
    command: str | None
    versions: dict[str, str]
    agreements: tuple[Record, ...]
    sections: tuple[Section, ...]

    @model_validator(mode="after")
    def _verdict_follows(self) -> Self:
        due = overall_verdict((record.verdict for record in self.agreements), self.interrupted)
        if self.verdict is not due:
            raise ValueError(f'its verdict is "{self.verdict}", but its claims make it "{due}"')
        return self


def parse_document(data: Any, source: str) -> Document:
    """Check decoded JSON against the format, naming the first fault."""
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(
            f'{source} is not an exactprob report: it has no "format" number. '
            "Give the report.json that --report wrote."
        )
    if version > FORMAT:
        raise InputError(
            f"{source} is in format {version}, which is newer than exactprob {__version__} can "
            f"read (format {FORMAT}). Upgrade exactprob."
        )
    try:
        return Document.model_validate_json(json.dumps(data))
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(_step(part) for part in fault["loc"]).lstrip(".")
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(
            f"{source} is damaged{f' at {place!a:.80}' if place else ''}: {cause:.200}. "
            "Restore the file, or run the checks again."
        ) from None


def as_record(agreement: Agreement) -> Record:
    return Record.model_validate_json(json.dumps(to_record(agreement)))


def _step(part: int | str) -> str:
    """One step of the path to a fault, without the names of the types that were tried."""
    if isinstance(part, int):
        return f"[{part}]"
    return f".{part}" if part.isidentifier() and part not in {"float", "chart", "table"} else ""
