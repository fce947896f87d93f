"""The question of the long run, with what its answer assumes and why it may have none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from flint import fmpq

from exactprob.engine.checking.real_runs import RealRuns
from exactprob.engine.game import GENERATOR_NAME
from exactprob.engine.isolation.keeping_state import KeepsState
from exactprob.engine.kernel.basics.limits import Exhausted
from exactprob.engine.kernel.basics.shortcut import Hazard, Shortcut, exposed_to
from exactprob.engine.kernel.basics.signals import Refusal, Restart
from exactprob.engine.kernel.basics.surroundings import Move
from exactprob.engine.kernel.exploring.explorer import Explorer
from exactprob.engine.kernel.exploring.graph import Graph
from exactprob.engine.kernel.exploring.retelling import draws_to, retell
from exactprob.engine.kernel.replay.floats import listed
from exactprob.engine.kernel.replay.recording import Positions, RealRandom
from exactprob.engine.kernel.replay.walker import TooWide
from exactprob.engine.long_runs.sequences import check_sequences, confirm_error
from exactprob.engine.long_runs.shares import CLASSES_SHOWN, RandomShares, long_run_law
from exactprob.engine.long_runs.succession import Succession
from exactprob.engine.questions import Begin, FoundLaw, Question, Results

_SET_UP_STATES, _SET_UP_PATHS = 500, 20_000
"""A generator that has more before its first yield is set up in one way only."""
_PLAIN_GENERATOR = (
    "Define it in a file, yield outside any `try` or `with`, and keep no continuous draw or "
    "library's object from one yield to the next."
)
_KEEP_LESS = (
    "Keep only what the next trial depends on, in whole numbers, strings, lists or plain objects. "
    "Take out any total or history that is only kept for the record."
)


@dataclass
class LongRunQuestion(Question[FoundLaw]):
    """The limit of each outcome's share of the trials, from the simulator's present state."""

    tolerance: Fraction
    is_generator: bool
    _draws_set_up: bool = False
    _many_classes: RandomShares | None = None
    _chains: dict[Graph, Succession] = field(default_factory=dict)
    has_independent_trials = False

    def ruled_out(self) -> Sequence[Shortcut]:
        return exposed_to(Hazard.STEP, Hazard.WHOLE_OUTCOME)

    def solve(self, explorer: Explorer, begin: Begin) -> Results:
        trials = self._chains[explorer.graph] = Succession(explorer, begin())
        try:
            self._explore(explorer, trials)
            trials.find_steps()
            with trials.sandbox.suspended():  # SciPy may be loaded, which needs the real libraries.
                law = long_run_law(trials, fmpq(*self.tolerance.as_integer_ratio()))
        except RandomShares as refusal:
            if refusal.classes > CLASSES_SHOWN:
                self._many_classes = refusal
                self._try_one_set_up()
            raise
        trials.graph.attempt.assumed.stated += self._notes(trials)
        return {trials.root: law}

    def _explore(self, explorer: Explorer, trials: Succession) -> None:
        if self._draws_set_up:
            trials.draw_the_set_up()
            self._require_a_shuffle(trials)
        elif self.is_generator:
            self._explore_set_up(explorer, trials)
        explorer.explore()
        if trials.graph.attempt.symbols.seen:
            raise Refusal(
                "The long run is worked out for numbers only.", "Give each symbol a value."
            )

    def _explore_set_up(self, explorer: Explorer, trials: Succession) -> None:
        """All that comes before the first yield, unless that can go too many ways."""
        graph, budget = trials.graph, trials.graph.attempt.budget
        most, budget.max_paths = budget.max_paths, min(budget.max_paths, _SET_UP_PATHS)
        try:
            for count, node in enumerate(graph.queue):
                if count > _SET_UP_STATES:
                    self._try_one_set_up()
                if node == trials.root or graph.arrivals[node][0] >= 0:
                    explorer.expand(node)
        except (TooWide, Exhausted) as refusal:
            if refusal is not budget.exhausted:
                self._try_one_set_up()
            raise
        finally:
            budget.max_paths = most

    def _require_a_shuffle(self, trials: Succession) -> None:
        """One order of a deck is a game that people play. One value of a parameter is not."""
        graph = trials.graph
        (node,) = graph.network.rows[trials.root]
        draws = retell(graph, graph.arrivals[node]).recording.draws(RealRandom(0))
        if Positions not in map(type, draws):
            raise self._many_classes or Refusal(
                "The generator can reach its first yield in too many ways to follow, and each may "
                "have shares of its own.",
                "Make what it draws before its loop a parameter, and solve it over those values.",
            )

    def _try_one_set_up(self) -> None:
        if self.is_generator and not self._draws_set_up:
            self._draws_set_up = True
            raise Restart

    def _notes(self, trials: Succession) -> list[str]:
        notes, graph = [], trials.graph
        if trials.has_one_set_up:
            (node,) = trials.steps[trials.root]
            notes.append(
                "The generator can reach its first yield in too many ways to follow. These shares "
                "are for one of them, drawn at random, and another may have other shares: "
                f"{'; '.join(draws_to(graph, graph.arrivals[node]))}."
            )
        if names := [name for name in trials.leftovers.kept if name != GENERATOR_NAME]:
            notes.append(f"The run starts from the present state of {listed(names)}.")
        return notes

    def answer(self, graph: Graph, results: Results) -> FoundLaw:
        (law,) = results.values()
        values = {x: value for x, value in graph.ends.values.items() if value is not None}
        return FoundLaw(law.masses, law.left, bool(law.left), values)

    def check(self, graph: Graph, runs: RealRuns, seconds: float) -> str:
        """Raise `Mismatch`, or say what the chain was checked against."""
        return check_sequences(self._chains[graph], runs, seconds)

    def confirm(self, graph: Graph, runs: RealRuns, move: Move) -> tuple[BaseException, int]:
        """The real error of a run that ends with this move, and the number of its last trial."""
        return confirm_error(self._chains[graph], runs, move)

    def explains(self, refusal: Refusal, graph: Graph) -> bool:
        """Add what is known, if the refusal came from the state that trials keep."""
        if isinstance(refusal, KeepsState):
            refusal.reason += " That state cannot be followed."
            refusal.remedy = _KEEP_LESS
            if refusal.store.origin.name == GENERATOR_NAME:
                refusal.reason = "The generator's state at a yield cannot be followed."
                refusal.remedy, refusal.calls, refusal.place = _PLAIN_GENERATOR, [], None
            return True
        trials = self._chains.get(graph)
        if trials is None or not isinstance(refusal, Exhausted) or len(trials.starts) == 1:
            return False
        count = len(trials.starts)
        if graph.is_explored:
            refusal.reason += (
                f" All {count:,} states between trials were found, but not their shares."
            )
        else:
            kept = trials.leftovers.kept
            names = listed(
                ["the generator's variables" if x == GENERATOR_NAME else x for x in kept]
            )
            refusal.reason += f" Trials have left {names} in {count:,} ways so far."
            if graph.attempt.assumed.fixed_seed is not None:
                refusal.details += ["It makes a generator from a fixed seed. Take the seed out."]
            refusal.remedy, refusal.calls = f"{_KEEP_LESS}\n{refusal.remedy}", []
        return True
