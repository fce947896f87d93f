"""The verdicts of a whole pytest run, set beside what pytest made of each test."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from exactprob.results.figures import luck_figure

if TYPE_CHECKING:
    import pytest

Owner = Literal["subtest", "test", "run"]
"""Whose outcome says if a failing verdict was intended. A shared fixture's checks are the run's."""

_VERDICTS = {"agrees": "agree", "disagrees": "disagree", "inconclusive": "inconclusive"}
_SLOW_SECONDS, _SLOW_LISTED = 2, 5


class Check(TypedDict):
    """One verdict, as plain values that xdist can send home with a test's report."""

    scope: str
    """The test, fixture or file in which it was made."""
    number: int
    """Its place among the checks of that scope."""
    owner: Owner
    test: str
    is_caught: bool
    """Whether `pytest.raises` or the like caught its error."""
    part_failed: bool
    """Whether the phase or subtest that it was sent with failed."""
    record: dict[str, Any]
    quicker: str
    """How it could be made to fit a second, if that is known."""
    advice: str
    """What the summary says of it."""


class Ledger:
    """Kept by the process that reports. Only the last run of each test counts."""

    def __init__(self) -> None:
        self._checks: dict[tuple[str, int], Check] = {}
        self._by_test: dict[str, list[tuple[str, int]]] = {}
        self._attempts: dict[str, str] = {}
        self._failed: set[str] = set()
        self.finished: set[str] = set()

    @property
    def has_failures(self) -> bool:
        return bool(self._failed)

    def add_report(self, report: pytest.TestReport) -> None:
        test = report.nodeid
        # The order of a test's reports says little: a plugin that reruns tests holds some back.
        attempt = getattr(report, "exactprob_attempt", None)
        if attempt is not None and attempt != self._attempts.get(test):
            self._attempts[test] = attempt
            self._failed.discard(test)
            for key in self._by_test.pop(test, ()):
                self._checks.pop(key, None)
        if report.when == "teardown":
            self.finished.add(test)
        if report.failed:
            self._failed.add(test)
        self.add_checks(getattr(report, "exactprob_checks", []), test)

    def add_checks(self, checks: list[Check], test: str = "") -> None:
        """A check that every xdist worker makes, with the same seed, is kept once."""
        for check in checks:
            key = check["scope"], check["number"]
            self._checks[key] = {**check, "test": test}
            if check["owner"] != "run":
                self._by_test.setdefault(test, []).append(key)

    def records(self) -> list[dict[str, Any]]:
        checks = (self._checks[key] for key in sorted(self._checks))
        return [check["record"] | {"expected": self._is_expected(check)} for check in checks]

    def failed_without_verdict(self) -> list[str]:
        """As when a simulator raises, or an ordinary assertion fails."""
        checks = self._checks.values()
        judged = {c["test"] for c in checks if _fails(c) and not self._is_expected(c)}
        return sorted(self._failed - judged)

    def summary(self) -> list[str]:
        records = self.records()
        counts = Counter(record["verdict"] for record in records if not record["expected"])
        line = ", ".join(f"{counts[verdict]:,} {word}" for verdict, word in _VERDICTS.items())
        if expected := len(records) - counts.total():
            line += f", {expected:,} failed as expected"
        luck = luck_figure(record["alpha"] for record in records)
        checks = (self._checks[key] for key in sorted(self._checks))
        advised = (x for x in checks if x["advice"] and not self._is_expected(x))
        return [
            *(f"{x['scope']}: {x['advice']}" for x in advised),
            *self._slowest(),
            line,
            f"Chance that any correct simulator disagrees by luck: at most {luck}",
        ]

    def _slowest(self) -> list[str]:
        from exactprob.plots.text import visible

        slow = [x for x in self._checks.values() if (x["record"]["seconds"] or 0) >= _SLOW_SECONDS]
        slow.sort(key=lambda check: -check["record"]["seconds"])
        lines = ["Slowest checks, in CPU time:"] if slow else []
        for check in slow[:_SLOW_LISTED]:
            record = check["record"]
            where = f" in {record['test']}" if record["test"] else ""
            lines.append(visible(f"{record['seconds']:7.1f} s  {record['name']}{where}"))
            lines += [visible(f"{'':11}{check['quicker']}")] if check["quicker"] else []
        return lines

    def _is_expected(self, check: Check) -> bool:
        """A failing verdict is intended if it was caught, or pytest is content with its owner."""
        owner_failed = {
            "subtest": check["part_failed"],
            "test": check["test"] in self._failed,
            "run": bool(self._failed),
        }
        return _fails(check) and (check["is_caught"] or not owner_failed[check["owner"]])


def _fails(check: Check) -> bool:
    return bool(check["record"]["verdict"] != "agrees")
