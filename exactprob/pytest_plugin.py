"""The pytest plugin: one seed a run, a closing summary, and a report.

pytest loads this in every run of every user, so it imports nothing heavy.
"""

from __future__ import annotations

import os
import shlex
import sys
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from exactprob import context
from exactprob.errors import ExactProbError

if TYPE_CHECKING:
    from exactprob.results import Agreement

_VERDICTS = {"agrees": "agree", "disagrees": "disagree", "inconclusive": "inconclusive"}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("exactprob")
    seed_help = "the seed of every exactprob check in the run (default: a fresh one)"
    group.addoption("--exactprob-seed", metavar="N", help=seed_help)
    group.addoption("--exactprob-report", metavar="DIR", help="write one report of all checks here")
    parser.addini("exactprob_seed", seed_help)


def pytest_configure(config: pytest.Config) -> None:
    run = _Run(config)
    config.pluginmanager.register(run, "exactprob-run")
    context.hosts.append(run)
    config.add_cleanup(lambda: context.hosts.remove(run))


class _Run:
    """One pytest process. Under xdist each worker sends its records home with its test reports."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._is_worker = hasattr(config, "workerinput")
        self._seed = _seed(config)
        self._folder = config.getoption("exactprob_report")
        self._scope = ""
        self._test: str | None = None
        self._calls: Counter[str] = Counter()
        self._unsent: list[dict[str, Any]] = []
        self._records: list[tuple[str, dict[str, Any]]] = []
        self._outcome = ""
        if self._folder and not self._is_worker:
            from exactprob.report import check_destination

            self._folder = config.invocation_params.dir / self._folder
            try:
                check_destination(self._folder)
            except ExactProbError as error:
                raise pytest.UsageError(str(error)) from None

    def seed_for(self, key: str, *, repeatable: bool) -> int:
        # The same check made twice in one test gets fresh trials the second time.
        self._calls[key] += not repeatable
        return context.derived_seed(self._seed, self._scope, key, self._calls[key])

    def replay(self) -> str:
        test = []
        if self._test:
            file, colons, name = self._test.partition("::")
            path = os.path.relpath(self._config.rootpath / file, self._config.invocation_params.dir)
            test.append(path + colons + name)
        return shlex.join(["pytest", *test, f"--exactprob-seed={self._seed}"])

    def record(self, agreement: Agreement) -> None:
        if self._folder:
            from exactprob.results.document import to_record

            record = to_record(agreement)
            if self._test and agreement.name.startswith("<lambda>"):
                record["name"] += f" in {self._test.partition('::')[2]}"
        else:
            record = {"verdict": agreement.verdict.value, "alpha": agreement.alpha}
        self._unsent.append(record)

    def announce(self, text: str) -> None:
        capture = self._config.pluginmanager.getplugin("capturemanager")
        if capture is None or getattr(capture, "_capture_fixture", None):  # the test reads it
            print(text, file=sys.stderr, flush=True)
            return
        with capture.global_and_fixture_disabled():
            print(f"\n{text}", file=sys.stderr, flush=True)

    @contextmanager
    def _within(self, scope: str) -> Iterator[None]:
        outer = self._scope, self._calls
        self._scope, self._calls = scope, Counter()
        try:
            yield
        finally:
            self._scope, self._calls = outer

    def pytest_report_header(self) -> str:
        return f"exactprob: --exactprob-seed={self._seed}"

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["exactprob_seed"] = str(self._seed)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        with self._within(collector.nodeid):
            report = yield
        # Every xdist worker collects every file, and makes the same checks while it does.
        if os.environ.get("PYTEST_XDIST_WORKER", "gw0") != "gw0" and self._is_worker:
            self._unsent.clear()
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        # xdist's loadgroup adds "@group" to an id, which the replay of one test would lack.
        head, name, _ = item.nodeid.rpartition(item.name)
        self._test = head + name or item.nodeid
        try:
            with self._within(self._test):
                return (yield)
        finally:
            self._test = None

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, Any]:
        # A shared fixture runs for whichever test comes first, so its seeds cannot use that test.
        owner = self._scope if fixturedef.scope == "function" else request.node.nodeid
        with self._within(f"{owner} {fixturedef.argname} {getattr(request, 'param_index', 0)}"):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        if self._unsent:
            report.exactprob_records, self._unsent = self._unsent, []
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self._is_worker:
            self._records += [(report.nodeid, r) for r in getattr(report, "exactprob_records", ())]

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._records += [("", record) for record in self._unsent]
        if self._is_worker or not self._folder or self._config.getoption("collectonly"):
            return
        from exactprob.report import write_report
        from exactprob.results.document import make_document

        ordered = sorted(self._records, key=lambda pair: pair[0])
        stopped = (
            session.shouldfail or session.shouldstop or exitstatus > pytest.ExitCode.TESTS_FAILED
        )
        # A test that failed before its verdict, as when a simulator raises, is an unfinished check.
        judged = {test for test, record in ordered if record["verdict"] != "agrees"}
        unfinished = session.testsfailed > len(judged)
        document = make_document(
            (record for _, record in ordered),
            seed=self._seed,
            command=f"pytest --exactprob-seed={self._seed}",
            interrupted=bool(stopped or unfinished),
        )
        try:
            write_report(self._folder, document)
            self._outcome = (
                f"Report: {Path(self._config.getoption('exactprob_report'), 'index.html')}"
            )
        except ExactProbError as error:
            self._outcome = f"No report was written. {error}"
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not (self._records or self._outcome):
            return
        counts = Counter(record["verdict"] for _, record in self._records)
        luck = min(sum(record["alpha"] for _, record in self._records), 1)
        terminalreporter.section("exactprob")
        for line in (
            ", ".join(f"{counts[verdict]:,} {word}" for verdict, word in _VERDICTS.items()),
            f"Chance that correct simulators fail this run by luck: at most {luck:.3g}",
            f"Replay: --exactprob-seed={self._seed}",
            *[self._outcome] * bool(self._outcome),
        ):
            terminalreporter.write_line(line)


def _seed(config: pytest.Config) -> int:
    shared = getattr(config, "workerinput", {}).get("exactprob_seed")
    text = str(shared or config.getoption("exactprob_seed") or config.getini("exactprob_seed"))
    if not text:
        return context.fresh_seed()
    if not (text.isdecimal() and len(text) < 20 and int(text) < context.SEED_LIMIT):
        raise pytest.UsageError(
            f"The exactprob seed is {text!r}, but it must be a whole number from 0 to 2**53 - 1."
        )
    return int(text)
