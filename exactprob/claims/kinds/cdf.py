"""The claim that the outcomes have a given continuous CDF."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from exactprob.claims.base import Claim
from exactprob.claims.counting import MOST_ROWS, as_list, as_numbers, refuse
from exactprob.claims.display import Display, known_rows
from exactprob.claims.pictures import alarm, gap_convergence, places_of
from exactprob.claims.terms import Terms
from exactprob.core.expected import Expected, ExpectedCdf
from exactprob.core.outcomes import number_in
from exactprob.core.tally import Locate, Outcomes
from exactprob.errors import InputError
from exactprob.plots.charts import Axis, Chart, Guide, Series, Table
from exactprob.results.record import Record, Row
from exactprob.stats.distances import CdfRule, Integers
from exactprob.stats.rule import Floats, last_refuted

_FINEST_TOLERANCE = Fraction(1, 10**5)


class CdfDisplay(Display):
    measure = "largest gap from the exact CDF"
    gap_name = "distance"
    scope = " at any point of the CDF"
    noun = "CDF"
    row_name = "CDF at"
    rows_shown = 1
    per_entry = False

    def pictures(self, record: Record) -> list[Chart | Table]:
        rows = known_rows(record)
        gaps = [_gap_chart(record, rows)] if rows else []
        return [*gaps, *gap_convergence(record, self.measure)]


class CdfClaim(Claim):
    """The gap is the Kolmogorov distance: the largest difference of the CDFs at any point."""

    kind = "cdf"
    display = CdfDisplay()
    rule: CdfRule

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedCdf)

    def __init__(self, expected: ExpectedCdf, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        promise = terms.distance_promise()
        if promise.tol < _FINEST_TOLERANCE:
            raise InputError("tol for a CDF must be at least 1e-5, which takes about 2e11 trials.")
        self.targets = np.zeros(1)
        self._cdf = expected.cdf
        self.rule = CdfRule(promise, one_look)
        self.tally = CellTally(expected.cdf, self.rule.cells)

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        edges, observed = self.rule.edges[:-1], self.rule.observed()[:-1]
        chosen = np.linspace(0, len(edges) - 1, MOST_ROWS // 2).astype(int)
        chosen = np.unique([*chosen, np.abs(observed - edges).argmax()])
        # Quantiles by bisection on asinh(x), which reaches every float in few steps.
        levels, far = edges[chosen], np.full(len(chosen), 700.0)
        with np.errstate(all="ignore"):
            points = np.sinh(last_refuted(lambda u: self._cdf(np.sinh(u)) < levels, -far, far, 70))
        labels = [repr(float(f"{x:.10g}") if abs(x) > 1e-15 else 0.0) for x in points]
        return tuple(map(Row, labels, levels.tolist(), observed[chosen].tolist()))


class CellTally:
    """Counts of F(outcome) in equal cells, each closed on the left."""

    def __init__(self, cdf: Callable[[Floats], Floats], cells: int) -> None:
        self._cdf, self._cells = cdf, cells

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Integers:
        array = as_numbers(outcomes)
        if array is None or array.ndim != 1 or not np.isfinite(array).all():
            array = np.array([self._point(x, i, locate) for i, x in enumerate(as_list(outcomes))])
        levels = np.asarray(self._cdf(array.astype(np.float64)))
        valid = (levels >= -1e-9) & (levels <= 1 + 1e-9)
        if not valid.all():
            index = int(valid.argmin())
            raise InputError(f"The CDF is {levels[index]} at {array[index]}. Check its parameters.")
        cells = np.minimum((levels * self._cells).astype(np.int64), self._cells - 1)
        return np.bincount(cells, counts, self._cells).astype(np.int64, copy=False)

    def merge(self, first: Integers, second: Integers) -> Integers:
        return first + second

    @staticmethod
    def _point(outcome: Any, index: int, locate: Locate) -> float:
        number = number_in(outcome)
        if number is None or abs(number) > 1e308:
            refuse(locate, index, outcome, "a CDF needs a finite number from every trial.")
        return float(number)


def _gap_chart(record: Record, rows: list[Row]) -> Chart:
    places = places_of(rows)
    across = places or [row.exact for row in rows]
    points = sorted((x, row.observed - row.exact) for x, row in zip(across, rows, strict=True))
    x, gap = max(points, key=lambda point: abs(point[1]))
    reach = record.tol + record.slack
    return Chart(
        title="The gap between the observed and the exact CDF",
        x=Axis("x" if places else "exact CDF"),
        y=Axis("observed − exact"),
        series=(
            Series("gap", "line", "simulated", *zip(*points, strict=True)),
            Series("worst", "rings", alarm(record), (x,), (gap,)),
        ),
        guides=(Guide("", "y", 0.0, role="exact"), Guide("tolerance", "y", -reach, reach, "exact")),
    )
