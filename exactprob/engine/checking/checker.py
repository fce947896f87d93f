"""The check of one answer: real runs, and a witness for each branch that they may miss."""

from __future__ import annotations

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from numbers import Real
from typing import Any

from exactprob.core.numerals import counted
from exactprob.core.outcomes import read_outcome
from exactprob.engine.checking.real_runs import RealError, RealRuns
from exactprob.engine.checking.significance import MOST_RUNS, MOST_WALKS, Finding, Significance
from exactprob.engine.checking.valuation import Valuation, valuations
from exactprob.engine.checking.walks import Walks
from exactprob.engine.explore.branches import Arm, Move
from exactprob.engine.explore.graph import Graph
from exactprob.engine.explore.retelling import draws_to, retell
from exactprob.engine.explore.solving import SolvedLaw
from exactprob.engine.replay.recording import RealRandom
from exactprob.engine.replay.tape import OffTape
from exactprob.engine.signals import Refusal, calls_of_error
from exactprob.errors import ExactProbError

RUNS = 2000
_SECONDS, _SHARE_OF_TIME = 0.04, 0.02
"""Real runs may take this long, or this share of the time that the answer took."""
_SYMBOLIC_SECONDS = 0.1
_WITNESS_RUNS, _WITNESS_WALKS, _WITNESS_SECONDS = 128, 400, 0.03
_SLOW_TRIAL = 0.001
"""A witness whose trials take longer gets only its share of the time that the answer took."""
_DOUBT_SECONDS = 1.0
"""For each further round of runs, while those so far leave doubt."""
_ROUNDS = 4
_SURE = 20
"""Runs that are due to take a branch so many times are sure not to miss it."""
_SCREEN = 3.5

Verdict = tuple[Finding, str]
"""With a sentence that gives both sides, where they may differ."""
_FITS: Verdict = (Finding.FITS, "")


class Mismatch(Refusal):
    """The real simulator does not do what the engine found."""

    def __init__(self, difference: str, draws: list[str] | None = None, place: Any = None) -> None:
        super().__init__(
            f"The engine's answer does not match real runs, so it is not given. {difference}",
            "The simulator may have randomness or state that the engine cannot see. Check it by "
            "sampling with verify().",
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
        self._use(self._valuations[0])
        entries = self._walks.size
        tests = 3 * len(self._valuations) * len(graph.states) + len(
            graph.machine.runtime.branches.arms
        )
        self._significance = Significance(tests * entries)

    def _use(self, valuation: Valuation) -> None:
        self._valuation = valuation
        self._walks = Walks(self._graph, valuation, self._chance)

    def check(self, results: dict[int, Any]) -> str:
        """Raise `Mismatch`, or say what the answers were checked against."""
        runs = []
        for valuation in self._valuations:
            self._use(valuation)
            runs.append(self._check_runs(results))
        per_start = min(runs) / len(results)
        branches = self._graph.machine.runtime.branches
        # Several arms are often first reached by the same choices, and then share one witness.
        missed = {
            arm.first: arm
            for arm, is_watched in zip(branches.arms, branches.watched, strict=True)
            if arm.first and (is_watched or not per_start) and arm.visits * per_start < _SURE
        }.values()
        witnessed = sum(
            self._check_arm(arm, self._seconds * _SHARE_OF_TIME / len(missed)) for arm in missed
        )
        text = f"Checked against {counted(sum(runs), 'real run')}"
        if self._valuation:
            text += f", at {len(runs)} values of the symbols"
        if witnessed:
            rare = f"{witnessed:,} rare {'branch' if witnessed == 1 else 'branches'}"
            text += f", and against real runs that were steered into {rare}"
        return f"{text}."

    def _read(self, outcome: Any) -> Any:
        means = self._graph.means
        if means is None:
            hash(label := read_outcome(outcome))
            return label
        return [self._valuation.of_outcome(entry) for entry in means.entries(outcome)]

    def _check_runs(self, results: dict[int, Any]) -> int:
        outcomes: dict[int, list[Any]] = {root: [] for root in results}
        roots, count = self._chance.sample(list(results), len(results)), RUNS
        least = _SYMBOLIC_SECONDS if self._valuation else _SECONDS
        seconds = max(least, self._seconds * _SHARE_OF_TIME / len(self._valuations))
        for _ in range(_ROUNDS):
            order = list(itertools.islice(itertools.cycle(roots), count))
            trials = (self._graph.states[root].given for root in order)
            with self._reporting():
                played = self._runs.play(
                    trials, self._read, seconds, 3 * seconds + self._seconds / 2, self._valuation
                )
            for root, outcome in zip(order, played, strict=False):
                outcomes[root].append(outcome)
            doubtful = []
            for root in filter(outcomes.__getitem__, roots):
                finding, text = self._compare(root, results[root], outcomes[root], len(results))
                if finding is Finding.DIFFERS:
                    given = self._graph.states[root].given
                    where = f"From the state {given[0]!r:.60}: " if given else ""
                    at = f"At {self._valuation}: " if self._valuation else ""
                    raise Mismatch(f"{where}{at}{text}")
                doubtful += [root] if finding is Finding.DOUBTFUL else []
            if not doubtful:
                break
            roots, count, seconds = doubtful, min(3 * count, MOST_RUNS // 3), _DOUBT_SECONDS
        return sum(map(len, outcomes.values()))

    def _compare(self, root: int, result: Any, outcomes: list[Any], starts: int) -> Verdict:
        if isinstance(result, SolvedLaw):
            return self._compare_law(result, outcomes, starts)
        verdicts = (
            self._compare_mean(root, entry, self._valuation.number(mean), outcomes)
            for entry, mean in enumerate(result)
        )
        return max(verdicts)

    def _compare_law(self, law: SolvedLaw, outcomes: list[Any], starts: int) -> Verdict:
        counts, runs, left = Counter(outcomes), len(outcomes), self._valuation.number(law.left)
        for outcome in counts.keys() - law.masses.keys():
            if not law.left:
                return (
                    Finding.DIFFERS,
                    f"A real run gave {outcome!r:.60}, which it calls impossible.",
                )
        chances = {x: self._valuation.number(mass) for x, mass in law.masses.items()}
        events = [
            (f"{x!r:.60}", counts[x], chance)
            for x, chance in chances.items()
            if counts[x] or chance * runs > 1
        ]
        unlisted = sum(count for x, count in counts.items() if x not in chances)
        events.append(("an outcome that it does not list", unlisted, 0.0))
        if all(isinstance(x, Real) for x in chances):
            ordered, seen, due = sorted(chances), 0, 0.0
            for x, following in zip(ordered, [*ordered[1:], None], strict=True):
                seen, due = seen + counts[x], due + chances[x]
                if counts[x] or counts[following]:
                    events.append((f"at most {x!r:.60}", seen, due))
        possible = (2 * len(chances) + 1) * starts
        worst = _FITS
        for name, seen, due in events:
            finding = self._significance.of_share(seen / runs, runs, due, due + left, possible)
            if finding > worst[0]:
                came = f"{seen:,} of {runs:,} runs"
                worst = finding, f"It gives {name} the chance {due:.4g}, but that came in {came}."
        return worst

    def _compare_mean(self, root: int, entry: int, mean: float, outcomes: list[Any]) -> Verdict:
        values, graph = [outcome[entry] for outcome in outcomes], self._graph
        runs, average = len(values), math.fsum(x / len(values) for x in values)
        text = f"It has the mean {mean:.6g}, but {runs:,} runs gave {average:.6g}."
        if math.isnan(average):
            return Finding.DIFFERS, "A real run gave something other than a finite number."
        finding = Finding.FITS
        if not graph.machine.has_rewards:
            low, high = self._walks.range_of(entry)
            slack = 1e-9 * (1 + max(-low, high))
            for value in (min(values), max(values)):
                if not low - slack <= value <= high + slack:
                    span = f"{low:.6g}" if low == high else f"from {low:.6g} to {high:.6g}"
                    return Finding.DIFFERS, f"A real run gave {value:.6g}, and its paths {span}."
            width = high - low + 2 * slack
            share, due = ((x - low + slack) / width for x in (average, mean))
            finding = self._significance.of_share(share, runs, due, due, 1)
            if len(graph.endings.entries[entry]) <= 2 and {*values} <= {low, high}:
                return finding, text  # With two values, the mean is the whole law.
        error = math.sqrt(math.fsum((x - average) * (x - average) for x in values)) / runs
        if finding is Finding.DIFFERS or abs(average - mean) <= _SCREEN * error + 1e-9 * abs(mean):
            return finding, text
        # A rare prize can put the mean far from what runs give, so a gap alone proves nothing.
        with graph.sandbox.entered():
            walks = self._walks.sample([(root, (), ())], min(5 * runs, MOST_WALKS), _DOUBT_SECONDS)
            if graph.machine.has_rewards:
                finding = self._compare_unbounded(root, values, mean)
        return max((finding, text), self._compare_samples(values, [x[entry] for x in walks]))

    def _compare_unbounded(self, root: int, values: list[float], mean: float) -> Finding:
        moments: list[float] = []
        with suppress(ArithmeticError):
            budget = self._graph.attempt.budget
            budget.within(_DOUBT_SECONDS, lambda: moments.append(self._walks.second_moment(root)))
        # Solving in floats loses digits, so the bound is given a margin.
        variance = 1.01 * moments[0] - mean * mean if moments else math.inf
        if not 0 <= variance < math.inf:
            return Finding.FITS
        return self._significance.of_mean(values, mean, variance)

    def _compare_samples(self, values: list[float], walks: list[tuple[float, float]]) -> Verdict:
        if not values or not walks:
            return _FITS
        if any(map(math.isnan, values)):
            return Finding.DIFFERS, "A real run gave something other than a finite number."
        finding, where = self._significance.of_samples(values, walks)
        if finding is Finding.FITS:
            return _FITS
        ours = statistics.mode(low for low, _ in walks)
        shown = self._shown
        if values.count(where) * 20 > len(values):
            theirs = sum(low <= where <= high for low, high in walks) / len(walks)
            share = values.count(where) / len(values)
            if abs(share - theirs) > 0.05:
                return finding, (
                    f"Real runs give {shown(where)} with chance {share:.2g}, and the engine with "
                    f"{theirs:.2g}. Its likeliest outcome is {shown(ours)}."
                )
        real, ours = statistics.median_low(values), statistics.median_low(x for x, _ in walks)
        return finding, (
            f"The two laws differ most at {shown(where)}. The median of real runs is "
            f"{shown(real)}, and the engine's is {shown(ours)}."
        )

    def _shown(self, position: float) -> str:
        if self._graph.for_mean:
            return f"{position:.6g}"
        return f"{self._walks.outcome_at(position)!r:.60}"

    def _check_arm(self, arm: Arm, share: float) -> bool:
        """Whether it got a witness. Real runs cannot start from a stand-in for old state."""
        assert arm.first is not None
        graph = self._graph
        route = graph.route(arm.first)
        if graph.states[route[0][0]].left is not None:
            return False
        feed = self._feeder(arm.first, arm.place)
        with self._reporting(arm.first, arm.place):
            outcomes = feed(2, _SLOW_TRIAL)
        walks: list[Any] = []
        runs, count = _WITNESS_RUNS, _WITNESS_WALKS
        if len(outcomes) == 2:
            seconds = max(share, _WITNESS_SECONDS)
        else:
            seconds = share if share > _WITNESS_SECONDS else 0
        for _ in range(_ROUNDS):
            with self._reporting(arm.first, arm.place):
                outcomes += feed(runs, seconds) if seconds else []
            with graph.sandbox.entered():
                walks += self._walks.sample(route, count, max(seconds, _SLOW_TRIAL))
            entries = outcomes if graph.for_mean else [[self._walks.position(x)] for x in outcomes]
            finding, text = max(
                self._compare_samples([x[entry] for x in entries], [x[entry] for x in walks])
                for entry in range(self._walks.size)
            )
            if finding is Finding.DIFFERS:
                raise self._mismatch(
                    f"They differ behind this branch. {text}", arm.first, arm.place
                )
            if finding is Finding.FITS:
                break
            runs, count, seconds = 4 * runs, 4 * count, _DOUBT_SECONDS
        return bool(outcomes)

    def _feeder(self, move: Move, place: Any) -> Callable[[int, float], list[Any]]:
        """Plays so many real trials that begin with the draws of this move, for so long."""
        graph = self._graph
        with graph.sandbox.entered():
            retold = retell(graph, move)
        if not retold.is_whole:
            raise Mismatch("A path does not lead here again when no states merge.", place=place)
        retold.recording.evaluate_symbols(self._valuation.exact)
        given = graph.states[graph.route(move)[0][0]].given

        def feed(runs: int, seconds: float) -> list[Any]:
            return self._runs.feed(
                itertools.repeat(given, runs),
                lambda: retold.recording.draws(self._chance),
                self._read,
                seconds,
                seconds + max(_SYMBOLIC_SECONDS, self._seconds / 2),
                self._valuation,
            )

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
        shown = outcomes and (outcomes[0][0] if self._graph.for_mean else outcomes[0])
        gives = f"gives {shown!r:.60}" if outcomes else "does not"
        mismatch = self._mismatch(f"{raised} The real simulator {gives}.", move, None)
        mismatch.calls = calls_of_error(error)
        raise mismatch

    def _mismatch(self, difference: str, move: Move | None, place: Any) -> Mismatch:
        if move is None:
            return Mismatch(difference, place=place)
        with self._graph.sandbox.entered():
            return Mismatch(difference, draws_to(self._graph, move), place)

    @contextmanager
    def _reporting(self, move: Move | None = None, place: Any = None) -> Iterator[None]:
        try:
            yield
        except RealError as real:
            error = real.error
            difference = f"A real run raises {type(error).__name__}: {error}, and no path does."
            mismatch = self._mismatch(difference, move, place)
            mismatch.calls = calls_of_error(error)
            raise mismatch from None
        except OffTape as off:
            difference = "The real simulator asks for other draws than the engine's path made."
            raise self._mismatch(difference, move, off.place or place) from None
