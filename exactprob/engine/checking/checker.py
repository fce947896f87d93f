"""The check of one answer: real runs, witnesses for rare branches, whole paths played again, and
a second solution.

Sampling comes first. A branch that real runs would seldom take gets a witness: runs that are fed
the draws which lead into it, and then go on at random. Their outcomes are compared with walks on
the graph from the same point.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from time import process_time
from typing import Any

from exactprob.core.numerals import counted
from exactprob.core.outcomes import read_outcome
from exactprob.engine.checking.comparison import DOUBT_SECONDS, Comparison
from exactprob.engine.checking.plain_solving import difference, figures_of, paths_allowed, slack_of
from exactprob.engine.checking.real_runs import FEW_RUNS, RealError, RealRuns, Seconds
from exactprob.engine.checking.rehearsals import Rehearsals, Slip
from exactprob.engine.checking.valuation import Valuation, valuations
from exactprob.engine.checking.walks import Interval, Walks
from exactprob.engine.kernel.basics.signals import Refusal, Restart, calls_of_error
from exactprob.engine.kernel.basics.surroundings import Move
from exactprob.engine.kernel.exploring.graph import Graph
from exactprob.engine.kernel.exploring.retelling import draws_on, draws_to, retell
from exactprob.engine.kernel.operations.branches import Arm, Branches
from exactprob.engine.kernel.replay.recording import Draw, RealRandom
from exactprob.engine.kernel.replay.tape import OffTape
from exactprob.engine.questions import Results
from exactprob.errors import ExactProbError, OutOfReachError
from exactprob.process.line_coverage import noting_lines
from exactprob.source.place import Place
from exactprob.stats.significance import MOST_RUNS, Finding, Significance
from exactprob.wording import VERIFY

RUNS = 2000
_SECONDS, _SHARE_OF_TIME = 0.04, 0.02
"""Real runs may take this long, or this share of the time that the answer took."""
_SYMBOLIC_SECONDS = 0.1
_WITNESS_RUNS, _WITNESS_WALKS, _WITNESS_SECONDS = 128, 400, 0.03
_SLOW_TRIAL = 0.001
"""Witnesses whose trials take longer share twice the time of one."""
_SLOW_SECONDS, _SLOW_SHARE = 0.25, 0.05
"""The checks that go by counts of work stop here too, since one trial may take any time."""
_SHARE_OF_TIME_LEFT = 0.2
"""No stage after the first real runs plans on more. One may take three times what it planned."""
_SHOWN_RUNS, _SHOWN_SECONDS = 200, 5
_ROUNDS = 4
_SURE = 20
"""Runs that are due to take a branch so many times are sure not to miss it."""

SolvePlainly = Callable[[int, float], tuple[Graph, Results] | None]
"""Solves the game without shortcuts, if so many paths and seconds are enough."""


class MismatchError(OutOfReachError):
    """An answer failed its checks, so no other answer of the engine is to be tried in its place."""


class Mismatch(Refusal):
    """The real simulator does not do what the engine found."""

    error_type = MismatchError

    def __init__(
        self, difference: str, draws: list[str] | None = None, place: Place | None = None
    ) -> None:
        super().__init__(
            f"The engine's answer does not match real runs, so it is not given. {difference}",
            "The simulator may have randomness or state that the engine cannot see. Check it by "
            f"sampling with {VERIFY}.",
            place,
        )
        self.details += ["These draws lead there:", *(f"  {d}" for d in draws)] if draws else []


class Checker:
    """Checks the answers from one graph. It is used while the sandbox is not entered."""

    def __init__(self, graph: Graph, runs: RealRuns, seconds: float) -> None:
        """`seconds` is how long the answer took."""
        self._graph, self._runs, self._seconds = graph, runs, seconds
        self._chance = RealRandom()
        self._valuations = valuations(graph.attempt, self._chance)
        entries = 1 if graph.means is None else graph.means.size
        arms = len(graph.attempt.part(Branches).arms)
        tests = 3 * len(self._valuations) * len(graph.states) + arms
        self._significance = Significance(tests * entries)
        self._use(self._valuations[0])

    def _use(self, valuation: Valuation) -> None:
        self._valuation, self._runs = valuation, replace(self._runs, valuation=valuation)
        self._walks = Walks(self._graph, valuation, self._chance)
        self._compare = Comparison(self._graph, valuation, self._walks, self._significance)

    def _at_most(self, seconds: float, stages: int = 1) -> float:
        """Cut down to fit the time that is left, which so many like stages must share."""
        left = max(0.0, self._graph.attempt.budget.seconds_left)
        return min(seconds, _SHARE_OF_TIME_LEFT * left / stages)

    def check(self, results: Results, solve_plainly: SolvePlainly) -> str:
        """Raise `Mismatch`, or say what the answers were checked against."""
        said = self._check_by_sampling(results)
        seconds = max(_SLOW_SECONDS, self._seconds * _SLOW_SHARE)
        paths, tapes = self._check_paths(self._at_most(seconds))
        if paths:
            said += (
                f" The simulator gave the same outcome on the draws of {counted(paths, 'path')}."
            )
        allowed = paths_allowed(self._graph, tapes)
        if allowed and (plain := solve_plainly(allowed, self._at_most(seconds))) is not None:
            self._require_the_same(results, *plain)
            said += " Solving it without shortcuts gave the same answer."
        return said

    def note_lines(self, starts: Iterable[int], crash: Move | None = None) -> None:
        """Play real trials for a coverage tool: one into each branch, and some from each start.

        They come after the checks and judge nothing, so measuring changes no answer.
        """
        graph = self._graph
        deadline = process_time() + min(_SHOWN_SECONDS, graph.attempt.budget.seconds_left / 4)
        moves = [crash] if crash else [arm.first for arm in graph.attempt.part(Branches).arms]
        given = [graph.states[start].given for start in starts]
        trials = itertools.islice(itertools.cycle(given), max(len(given), _SHOWN_RUNS))
        failures = (RealError, OffTape, Refusal, Restart, ExactProbError)
        for move in dict.fromkeys(filter(None, moves)):
            if process_time() < deadline and graph.start_of(move).left is None:
                with suppress(*failures):
                    feed = self._feeder(move, None)
                    with noting_lines():
                        feed(1, 0)
        if (left := deadline - process_time()) > 0:
            with suppress(*failures), noting_lines():
                self._runs.play(trials, type, Seconds(min(left, _SLOW_SECONDS), left))

    def _check_paths(self, seconds: float) -> tuple[int, list[list[Draw]]]:
        """How many whole paths were played again, and on what draws."""
        rehearsals = Rehearsals(self._graph, self._runs, seconds)
        if (slip := rehearsals.first_slip()) is not None:
            with self._graph.attempt.sandbox.entered():
                draws = draws_on(self._graph, slip.fill.path.route)
            raise Mismatch(self._slip_text(slip), draws)
        return len(rehearsals.played), rehearsals.tapes

    def _slip_text(self, slip: Slip) -> str:
        expected, found = slip.expected, slip.found
        if isinstance(found, RealError):
            does = str(found)
        else:
            does = "asks for other draws" if isinstance(found, OffTape) else f"gives {found!r:.60}"
        if (means := self._graph.means) is not None:
            expected = expected[: len(expected) - means.is_conditional]
            expected = expected if means.order else expected[0]
        return f"On one path the engine finds {expected!r:.60}, but the real simulator {does}."

    def _require_the_same(self, results: Results, plain: Graph, again: Results) -> None:
        graph = self._graph
        has_floats = graph.attempt.floats.is_used or plain.attempt.floats.is_used
        figures = figures_of(graph, results), figures_of(plain, again)
        slack = slack_of([*results.values(), *again.values()])
        if (found := difference(*figures, self._valuation, has_floats, slack)) is not None:
            what = "A mean" if graph.means else f"The chance of {found[0]!r:.60}"
            raise Mismatch(f"{what} is {found[1]} with shortcuts, and {found[2]} without them.")

    def _check_by_sampling(self, results: Results) -> str:
        runs = []
        for valuation in self._valuations:
            self._use(valuation)
            runs.append(self._check_runs(results))
        per_start = min(runs) / len(results)
        branches = self._graph.attempt.part(Branches)
        taken = branches.at_every_end if per_start >= FEW_RUNS else None
        # Several arms are often first reached by the same choices, and then share one witness.
        missed = {
            arm.first: arm
            for number, arm in enumerate(branches.arms)
            if arm.first and arm.visits * per_start < _SURE and number not in (taken or ())
            if branches.watched[number] or per_start < FEW_RUNS
        }.values()
        seconds = max(self._seconds * _SHARE_OF_TIME, 2 * _WITNESS_SECONDS)
        witnessed = sum(
            self._check_arm(arm, seconds / len(missed), len(missed) - done)
            for done, arm in enumerate(missed)
        )
        text = f"Checked against {counted(sum(runs), 'real run')}"
        if self._valuation:
            text += f", at {len(runs)} values of the symbols"
        if witnessed:
            rare = f"{witnessed:,} rare {'branch' if witnessed == 1 else 'branches'}"
            text += f", and against real runs that were steered into {rare}"
        return f"{text}."

    def _read(self, outcome: object) -> object:
        """An outcome in the form that the graph has: a label, or a float for each entry."""
        means = self._graph.means
        if means is None:
            hash(label := read_outcome(outcome))
            return label
        return [self._valuation.of_outcome(entry) for entry in means.entries(outcome)]

    def _check_runs(self, results: Results) -> int:
        """How many runs were made. The starts that leave doubt get further rounds."""
        outcomes: dict[int, list[Any]] = {root: [] for root in results}
        roots, count = self._chance.sample(list(results), len(results)), RUNS
        least = _SYMBOLIC_SECONDS if self._valuation else _SECONDS
        seconds = max(least, self._at_most(self._seconds * _SHARE_OF_TIME) / len(self._valuations))
        for _ in range(_ROUNDS):
            order = list(itertools.islice(itertools.cycle(roots), count))
            trials = (self._graph.states[root].given for root in order)
            time = Seconds(seconds, 3 * seconds + self._at_most(self._seconds / 2))
            with self._reporting():
                played = self._runs.play(trials, self._read, time)
            for root, outcome in zip(order, played, strict=False):
                outcomes[root].append(outcome)
            doubtful = []
            for root in filter(outcomes.__getitem__, roots):
                finding, text = self._compare.result(root, results, outcomes[root])
                if finding is Finding.DIFFERS:
                    given = self._graph.states[root].given
                    where = f"From the state {given[0]!r:.60}: " if given else ""
                    at = f"At {self._valuation}: " if self._valuation else ""
                    raise Mismatch(f"{where}{at}{text}")
                doubtful += [root] if finding is Finding.DOUBTFUL else []
            if not doubtful:
                break
            roots, count, seconds = doubtful, min(3 * count, MOST_RUNS // 3), DOUBT_SECONDS
        return sum(map(len, outcomes.values()))

    def _check_arm(self, arm: Arm, share: float, to_come: int) -> bool:
        """Whether it got a witness. Real runs cannot start from a stand-in for old state.

        `to_come` counts it with those that wait. Rounds that settle a doubt are never cut down.
        """
        assert arm.first is not None
        graph = self._graph
        route = graph.route(arm.first)
        if graph.start_of(arm.first).left is not None:
            return False
        feed = self._feeder(arm.first, arm.place)
        with self._reporting(arm.first, arm.place):
            outcomes = feed(2, _SLOW_TRIAL)
        walks: list[list[Interval]] = []
        runs, count = _WITNESS_RUNS, _WITNESS_WALKS
        seconds = max(share, _WITNESS_SECONDS) if len(outcomes) == 2 else share
        seconds = self._at_most(seconds, to_come)
        for _ in range(_ROUNDS):
            with self._reporting(arm.first, arm.place):
                outcomes += feed(runs, seconds)
            with graph.attempt.sandbox.entered():
                walks += self._walks.sample(route, count, max(seconds, _SLOW_TRIAL))
            entries = outcomes if graph.means else [[self._walks.position(x)] for x in outcomes]
            finding, text = max(
                self._compare.samples([x[entry] for x in entries], [x[entry] for x in walks])
                for entry in range(self._walks.size)
            )
            if finding is Finding.DIFFERS:
                raise self._mismatch(
                    f"They differ behind this branch. {text}", arm.first, arm.place
                )
            if finding is Finding.FITS:
                break
            runs, count, seconds = 4 * runs, 4 * count, DOUBT_SECONDS
        return bool(outcomes and walks)

    def _feeder(self, move: Move, place: Place | None) -> Callable[[int, float], list[Any]]:
        """Plays so many real trials that begin with the draws of this move, for so long."""
        graph = self._graph
        with graph.attempt.sandbox.entered():
            retold = retell(graph, move)
        if not retold.is_whole:
            raise Mismatch("A path does not lead here again when no states merge.", place=place)
        retold.recording.evaluate_symbols(self._valuation.exact)
        given = graph.start_of(move).given

        def feed(runs: int, seconds: float) -> list[Any]:
            trials = ((given, retold.recording.draws(self._chance)) for _ in range(runs))
            most = seconds + max(_SYMBOLIC_SECONDS, self._at_most(self._seconds / 2))
            return self._runs.feed(trials, self._read, Seconds(seconds, most))

        return feed

    def confirm(self, move: Move, error: BaseException) -> BaseException:
        """The real simulator's error, on the draws for which a path raised this one."""
        raised = f"On these draws the engine's copy raises {type(error).__name__}: {error}."
        try:
            outcomes = self._feeder(move, None)(1, 0)
        except RealError as real:
            return real.error
        except (OffTape, ExactProbError):
            outcomes = []
        shown = outcomes and (outcomes[0][0] if self._graph.means else outcomes[0])
        gives = f"gives {shown!r:.60}" if outcomes else "does not"
        mismatch = self._mismatch(f"{raised} The real simulator {gives}.", move, None)
        mismatch.calls = calls_of_error(error)
        raise mismatch

    def _mismatch(self, difference: str, move: Move | None, place: Place | None) -> Mismatch:
        if move is None:
            return Mismatch(difference, place=place)
        with self._graph.attempt.sandbox.entered():
            return Mismatch(difference, draws_to(self._graph, move), place)

    @contextmanager
    def _reporting(self, move: Move | None = None, place: Place | None = None) -> Iterator[None]:
        try:
            yield
        except RealError as real:
            mismatch = self._mismatch(f"A real run {real}, and no path does.", move, place)
            mismatch.calls = calls_of_error(real.error)
            raise mismatch from None
        except OffTape as off:
            difference = "The real simulator asks for other draws than the engine's path made."
            raise self._mismatch(difference, move, off.place or place) from None
