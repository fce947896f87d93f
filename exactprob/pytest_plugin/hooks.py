"""The plugin's hooks, in each pytest process."""

from __future__ import annotations

import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from exactprob.core.seeds import SEED_LIMIT, derived_seed, fresh_seed
from exactprob.errors import ExactProbError
from exactprob.harness.verdicts.host import UNDER_PYTEST, Unread, hosts
from exactprob.pytest_plugin.ledger import Check, Ledger, Owner
from exactprob.pytest_plugin.settings_options import add_settings, flags_given, read_settings

if TYPE_CHECKING:
    from exactprob.harness.verdicts.inquiry import CheckInquiry
    from exactprob.results.explanation import Explanation
    from exactprob.results.record import Record


_ROOT_MARKS = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg", "setup.py"),
)
_IN_JUNIT = ("verdict", "name", "tol", "trials", "seed")
_FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("exactprob")
    seed_help = "the seed of every exactprob check in the run (default: a fresh one)"
    group.addoption("--exactprob-seed", metavar="N", help=seed_help)
    group.addoption("--exactprob-report", metavar="DIR", help="write one report of all checks here")
    for flag, text in (
        ("explain", "for each check that disagrees, look for a small edit that would meet it"),
        ("blind-spots", "for each check that agrees, list the small edits that it could miss"),
    ):
        group.addoption(f"--exactprob-{flag}", action="store_true", help=text)
    add_settings(parser)
    parser.addini("exactprob_seed", seed_help)


def pytest_configure(config: pytest.Config) -> None:
    plugin = _Plugin(config)
    config.pluginmanager.register(plugin, "exactprob-run")
    hosts.append(plugin)
    config.add_cleanup(lambda: hosts.remove(plugin))


@dataclass
class _SeedScope:
    """A test, a fixture or a file being collected. Its checks' seeds depend on nothing outside."""

    name: str
    owner: Owner
    calls: Counter[str] = field(default_factory=Counter)
    checks: int = 0
    handed_back: list[Unread] = field(default_factory=list)


class _Unsent(NamedTuple):
    """A check that waits for the next test report."""

    check: Check
    error: BaseException | None
    made_at: float


class _Plugin:
    """One pytest process. Under xdist each worker sends its checks home with its test reports.

    Its wrappers are of the old style, the only one that pluggy 1.0 has, which Debian 12 ships.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._is_worker = hasattr(config, "workerinput")
        self._seed, self.settings = _seed(config), read_settings(config)
        self._folder = config.getoption("exactprob_report")
        self._scope = _SeedScope("", "run")
        self._test: str | None = None
        self._attempts = 0
        self._in_test_body = False
        self._was_interrupted = False
        self._unsent: list[_Unsent] = []
        self._ledger = Ledger()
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
        if not repeatable:
            self._scope.calls[key] += 1
        return derived_seed(self._seed, self._scope.name, key, self._scope.calls[key])

    def replay(self) -> str:
        test = []
        if self._test:
            file, colons, name = self._test.partition("::")
            path = os.path.relpath(self._config.rootpath / file, self._config.invocation_params.dir)
            test.append(path + colons + name)
        flags = [*flags_given(self._config), f"--exactprob-seed={self._seed}"]
        return shlex.join(["pytest", *test, *self._root(), *flags])

    def _root(self) -> list[str]:
        """Seeds come from the tests' ids, which are paths from the root directory.

        Pytest works that out from the paths that it is given, so the replay may have to name it.
        """
        config, here = self._config, self._config.invocation_params.dir
        file = config.rootpath / (self._test or "").partition("::")[0]
        between = [folder for folder in file.parents if folder.is_relative_to(here)][:-1]
        has_own = any((folder / name).exists() for folder in between for name in _ROOT_MARKS)
        if config.rootpath == here and not has_own and not config.getoption("rootdir"):
            return []
        return [f"--rootdir={os.path.relpath(config.rootpath, here)}"]

    def collect(self, record: Record, error: BaseException | None) -> None:
        if self._folder:
            from exactprob.results.document import to_json

            stored = to_json(record)
        else:
            stored = {"verdict": record.verdict.value, "alpha": record.alpha}
            stored |= {
                name: getattr(record, name) for name in (*_IN_JUNIT[1:], "seconds", "replay")
            }
        stored["test"] = self._test if self._scope.owner == "test" else None
        self._scope.checks += 1
        check = Check(
            scope=self._scope.name,
            number=self._scope.checks,
            owner=self._scope.owner,
            test="",
            is_caught=False,
            part_failed=False,
            record=stored,
            quicker=_quicker(record),
            advice="" if error else _advice(record),
        )
        self._unsent.append(_Unsent(check, error, time.time()))

    def look_into(self, record: Record, inquiry: CheckInquiry) -> Explanation | None:
        explains = self._config.getoption("exactprob_explain")
        finds_blind_spots = self._config.getoption("exactprob_blind_spots")
        if not (explains or finds_blind_spots):
            return None
        from exactprob.explaining import look_into

        return look_into(record, inquiry, explains, finds_blind_spots)

    def await_reading(self, unread: Unread) -> None:
        self._scope.handed_back.append(unread)

    def announce(self, text: str) -> None:
        capture = self._config.pluginmanager.getplugin("capturemanager")
        if capture is None or getattr(capture, "_capture_fixture", None):  # the test reads it
            print(text, file=sys.stderr, flush=True)
            return
        with capture.global_and_fixture_disabled():
            print(f"\n{text}", file=sys.stderr, flush=True)

    @contextmanager
    def _within(self, name: str, owner: Owner) -> Iterator[None]:
        outer, self._scope = self._scope, _SeedScope(name, owner)
        try:
            yield
        finally:
            self._scope = outer

    def pytest_report_header(self) -> str:
        return f"exactprob: --exactprob-seed={self._seed}"

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["exactprob_seed"] = str(self._seed)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        with self._within(collector.nodeid, "run"):
            outcome = yield
            # A result that the module keeps may yet be read by a test.
            lost = [unread for unread in self._scope.handed_back if unread.result() is None]
        if (text := _never_read(lost)) and outcome.get_result().passed:
            outcome.force_result(pytest.CollectReport(collector.nodeid, "failed", text, None))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        # xdist's loadgroup adds "@group" to an id, which the replay of one test would lack.
        head, name, _ = item.nodeid.rpartition(item.name)
        self._test = head + name or item.nodeid
        try:
            with self._within(self._test, "test"):
                yield
        finally:
            self._test = None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, None]:
        # A rerun gets the same seeds. Fresh ones would give a faulty simulator another chance.
        self._scope = _SeedScope(self._scope.name, self._scope.owner)
        self._attempts += 1
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        self._in_test_body = True
        yield
        self._in_test_body = False

    @pytest.hookimpl(specname="pytest_runtest_call", trylast=True)
    def pytest_after_a_test_that_passed(self) -> None:
        _require_read(self._scope.handed_back)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        # A shared fixture runs for whichever test comes first, so its seeds cannot use that test.
        is_shared = fixturedef.scope != "function"
        home = request.node.nodeid if is_shared else self._scope.name
        name = f"{home} {fixturedef.argname} {getattr(request, 'param_index', 0)}"
        with self._within(name, "run" if is_shared else "test"):
            request.addfinalizer(partial(_require_read, self._scope.handed_back))
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[Any]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        # A report that is made while the test still runs is a subtest's, and takes only its own.
        is_subtest = self._in_test_body
        since = call.start if is_subtest else 0
        sent = [unsent for unsent in self._unsent if unsent.made_at >= since]
        self._unsent = [unsent for unsent in self._unsent if unsent.made_at < since]
        for check, error, _ in sent:
            check["part_failed"] = report.failed
            if is_subtest and check["owner"] == "test":
                check["owner"] = "subtest"
            if error is not None:
                from exactprob.pytest_plugin.catching import was_awaited

                check["is_caught"] = was_awaited(error, call.excinfo and call.excinfo.value)
        report.exactprob_attempt = f"{os.getpid()} {self._attempts}"
        for check, _, _ in sent:
            ours = sum(str(name).startswith("exactprob.") for name, _ in item.user_properties)
            prefix = f"exactprob.{ours // len(_IN_JUNIT) + 1}"
            item.user_properties += [(f"{prefix}.{x}", check["record"][x]) for x in _IN_JUNIT]
        report.user_properties = list(item.user_properties)
        if sent:
            report.exactprob_checks = [unsent.check for unsent in sent]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self._is_worker:
            self._ledger.add_report(report)

    def pytest_keyboard_interrupt(self) -> None:
        """Also called for `pytest.exit`, whose exit code may be 0."""
        self._was_interrupted = True

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._ledger.add_checks([unsent.check for unsent in self._unsent])
        if self._is_worker or not self._folder or self._config.getoption("collectonly"):
            return
        from exactprob.report import write_report
        from exactprob.results.document import make_document

        gave_up = bool(session.shouldfail or session.shouldstop or self._was_interrupted)
        failed_tests = self._ledger.failed_without_verdict()
        if exitstatus == pytest.ExitCode.TESTS_FAILED and not self._ledger.has_failures:
            failed_tests = ["the run itself"]  # Such as a file that could not be collected.
        document = make_document(
            self._ledger.records(),
            seed=self._seed,
            command=f"pytest --exactprob-seed={self._seed}",
            stopped_early=exitstatus not in _FINISHED
            or (gave_up and len(self._ledger.finished) < session.testscollected),
            failed_tests=failed_tests,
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
        if not (self._ledger.records() or self._outcome):
            return
        terminalreporter.section("exactprob")
        settings = (changed := self.settings.changed()) and f"Settings: {changed}"
        replay = _replay_line(self._ledger.records(), self._seed)
        lines = [*self._ledger.summary(), settings, replay, self._outcome]
        for line in filter(None, lines):
            terminalreporter.write_line(line)


def _replay_line(records: list[dict[str, Any]], seed: int) -> str | None:
    replays = [record["replay"] for record in records if record["seed"] is not None]
    if not (lost := replays.count(None)):
        return f"Replay: --exactprob-seed={seed}"
    but = f"but for {lost:,} with randomness or state of {'its' if lost == 1 else 'their'} own"
    return f"Replay: --exactprob-seed={seed} (every check {but})" if any(replays) else None


def _advice(record: Record) -> str:
    """For a check that raises nothing. In a failed `assert`, pytest cuts a result's text short."""
    if record.explanation is not None:
        return str(record.explanation)
    is_ours_to_search = record.verdict == "disagrees" and record.seed is not None
    return f"To look for the faulty line, {UNDER_PYTEST}." if is_ours_to_search else ""


def _quicker(record: Record) -> str:
    slowest = max(record.parts, key=lambda part: part.trials, default=record)
    if slowest.quick_tol is None or slowest.quick_tol <= slowest.tol:
        return ""
    whose = "" if slowest is record else f" for {slowest.name}"
    return f"tol={slowest.quick_tol:g}{whose} would fit a second, in place of {slowest.tol:.2g}"


def _never_read(results: list[Unread]) -> str | None:
    message = next((unread.message for unread in results if not unread.was_read), None)
    return message and (
        f"{message}\nThis result was never read, since verify and verify_samples do not raise. "
        "Assert on it, or use assert_agrees."
    )


def _require_read(results: list[Unread]) -> None:
    if text := _never_read(results):
        pytest.fail(text, pytrace=False)


def _seed(config: pytest.Config) -> int:
    shared = getattr(config, "workerinput", {}).get("exactprob_seed")
    text = str(shared or config.getoption("exactprob_seed") or config.getini("exactprob_seed"))
    if not text:
        return fresh_seed()
    if not (text.isdecimal() and len(text) < 20 and int(text) < SEED_LIMIT):
        raise pytest.UsageError(
            f"The exactprob seed is {text!r}, but it must be a whole number from 0 to 2**53 - 1."
        )
    return int(text)
