"""How a kind of claim is worded and drawn. It sees only a `Record`, so it serves stored reports."""

from __future__ import annotations

import math

from exactprob.claims.pictures import convergence
from exactprob.plots.charts import Chart, Table
from exactprob.results.record import Record, Row


class Display:
    """The words and pictures that suit any result. Each kind overrides what it can do better."""

    measure = "estimate"
    """What the estimate measures, as the label of an axis."""
    gap_name = ""
    """What the estimate is called, where it is a gap from the exact answer and should be 0."""
    scope = ""
    """Where a gap is ruled out, such as " in any entry"."""
    claim_label = "exact"
    """What the thing that was claimed is called."""
    noun = ""
    """One word for the exact answer, where that is not a number."""
    row_name = "row"
    """What each of the record's rows stands for."""
    row_reference = "exact"
    """What each row's observed value is set against."""
    rows_shown = 5
    per_entry: bool | None = None
    """Whether the estimate and the interval hold one item an entry. None if they may."""

    def pictures(self, record: Record) -> list[Chart | Table]:
        """The most telling comes first."""
        return convergence(record, self.measure)

    def for_record(self, record: Record) -> Display:
        """Another display, where one kind words its results in several ways."""
        return self

    def short_claim(self, record: Record) -> str:
        """For a narrow column, where that is not the exact number."""
        return self.noun

    def worst_rows(self, record: Record) -> list[Row]:
        """The rows that differ, worst first."""
        apart = [row for row in known_rows(record) if row.observed != row.exact]
        return sorted(apart, key=self.badness, reverse=True)

    def badness(self, row: Row) -> tuple[bool, float]:
        return False, abs(row.observed - row.exact)


def known_rows(record: Record) -> list[Row]:
    return [row for row in record.rows if math.isfinite(row.exact + row.observed)]
