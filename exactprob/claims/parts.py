"""How a result that is made of several claims is worded and drawn."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from exactprob.claims.display import Display
from exactprob.plots.charts import Chart, Table
from exactprob.results.figures import exact_figure, figures
from exactprob.results.record import Record, Verdict

_DRAWN = 6
_LISTED = 60


class PartsDisplay(Display):
    claim_label = "claimed"
    noun = "several"

    def __init__(self, display_for: Callable[[Record], Display]) -> None:
        self._display_for = display_for

    def pictures(self, record: Record) -> list[Chart | Table]:
        parts = sorted(record.parts, key=urgency)
        table = Table(
            title="Its claims",
            caption=f"Only {_LISTED} are listed." if len(parts) > _LISTED else "",
            columns=("Verdict", "Part", "Claim", "Estimate", "Interval", "Trials"),
            rows=tuple(self.line(record, part) for part in parts[:_LISTED]),
        )
        charts = [
            replace(picture, title=f"{short_name(record, part)}: {picture.title}")
            for part in parts[:_DRAWN]
            for picture in self._display_for(part).pictures(part)[:1]
        ]
        return [table, *charts]

    def line(self, record: Record, part: Record) -> tuple[str, ...]:
        estimate, interval, trials = figures(part)
        if not part.is_enumerated:
            estimate = f"{self._display_for(part).gap_name} {estimate}".strip()
        claimed = exact_figure(part, 28, with_decimal=False)
        return str(part.verdict), short_name(record, part), claimed, estimate, interval, trials


def urgency(part: Record) -> int:
    return [Verdict.DISAGREES, Verdict.INCONCLUSIVE, Verdict.AGREES].index(part.verdict)


def short_name(record: Record, part: Record) -> str:
    return part.name.removeprefix(f"{record.name}: ")
