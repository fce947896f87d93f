"""Outcomes drawn from the engine's own graph, to set beside those of real runs."""

from __future__ import annotations

import math
import random
from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate
from numbers import Real
from time import process_time
from typing import Any, NamedTuple

from flint import fmpq

from exactprob.engine.checking.valuation import Valuation
from exactprob.engine.explore.branches import Move
from exactprob.engine.explore.graph import CUT, END, REWARD, Graph
from exactprob.engine.explore.machine import Finished
from exactprob.engine.explore.measuring import Span, is_lazy
from exactprob.engine.values.points import Points
from exactprob.markov.elimination import absorb

Interval = tuple[float, float]
_UNKNOWN = (-math.inf, math.inf)
_FAR = 1e300
_STEPS_A_LOOK = 4096


class Edge(NamedTuple):
    """One way out of a state. What the counters gain on it is from `low` to `high`."""

    chance: float
    target: int
    low: float = 0
    high: float = 0
    entries: Any = ()
    """At the end of a trial whose means are wanted: each entry, as a float or a linear form."""
    points: Points | None = None


class Walks:
    """Random walks on a graph. An outcome that is no number is given a number as its rank."""

    def __init__(self, graph: Graph, valuation: Valuation, chance: random.Random) -> None:
        self._graph, self._valuation, self._chance = graph, valuation, chance
        self._ways: dict[Any, tuple[list[float], list[Edge]]] = {}
        self._ranks = {outcome: rank for rank, outcome in enumerate(graph.outcomes.values())}
        self._are_numbers = all(isinstance(outcome, Real) for outcome in self._ranks)
        self.size = 1 if graph.means is None else graph.means.size

    def position(self, outcome: Any) -> float:
        """Of an outcome of a law. One that the graph lacks comes after all the others."""
        if not (self._are_numbers and isinstance(outcome, Real)):
            return self._ranks.get(outcome, _FAR)
        return max(-_FAR, min(self._valuation.of_outcome(outcome), _FAR))

    def outcome_at(self, position: float) -> Any:
        found = (x for x in self._ranks if self.position(x) == position)
        return next(found, position)

    def sample(self, route: list[Move], count: int, seconds: float) -> list[list[Interval]]:
        """Each entry's value in trials that begin with these moves, of which the last may stop
        short. The sandbox must be entered.
        """
        low = high = 0.0
        for move in route[:-1] if self._graph.machine.has_rewards else ():
            edge = self._ways_from(move)[1][0]
            low, high = low + edge.low, high + edge.high
        first = self._ways_from(route[-1] if route[-1][1] else route[-1][0])
        deadline = process_time() + seconds
        walks: list[list[Interval]] = []
        while len(walks) < count and process_time() < deadline:
            walks.append(self._walk(first, low, high, deadline + seconds))
        return walks

    def _walk(self, ways: Any, low: float, high: float, deadline: float) -> list[Interval]:
        graph, draw, steps = self._graph, self._chance.random, 0
        while True:
            totals, edges = ways
            edge = edges[bisect_left(totals, draw() * totals[-1])]
            low, high, target = low + edge.low, high + edge.high, edge.target
            if target == END:
                return [(low + x, high + x) for x in self._entries(edge)]
            if target in graph.outcomes:
                position = self.position(graph.outcomes[target])
                return [(low + position, high + position)]
            steps += 1
            if target not in graph.rows or not (steps % _STEPS_A_LOOK or process_time() < deadline):
                return [_UNKNOWN] * self.size
            ways = self._ways.get(target) or self._ways_from(target)

    def _entries(self, edge: Edge) -> list[float]:
        if edge.points is None:
            return edge.entries
        point, number = edge.points.draw(self._chance), self._valuation.number
        return [
            x
            if type(x) is float
            else number(x.constant) + sum(number(c) * float(point[v]) for v, c in x.terms.items())
            for x in edge.entries
        ]

    def _ways_from(self, where: int | Move) -> tuple[list[float], list[Edge]]:
        if where not in self._ways:
            edges = self._edges(where)
            self._ways[where] = list(accumulate(edge.chance for edge in edges)), edges
        return self._ways[where]

    def _edges(self, where: int | Move) -> list[Edge]:
        graph = self._graph
        if not isinstance(where, int):
            return self._replayed(where)
        if (
            END in graph.rows[where]
            or REWARD in graph.rows[where]
            or (graph.for_mean and graph.machine.has_rewards)
        ):
            return self._replayed((where, (), ()))  # The row has only the mean of what is gained.
        edges = []
        for target, weight in graph.rows[where].items():
            target, gain = graph.shifts.get(target, (target, 0))
            edges.append(Edge(self._valuation.number(weight), target, gain, gain))
        return edges

    def _replayed(self, move: Move) -> list[Edge]:
        machine, walker, exact = (
            self._graph.machine,
            self._graph.attempt.walker,
            self._valuation.exact,
        )
        spans = machine.lazy_rewards = []
        weights, edges = [], []
        try:
            for end in self._graph.paths_again(move):
                edge = Edge(0, end) if isinstance(end, int) else self._ending(end)
                ends = [span.ends(self._valuation.number) for span in spans]
                gain = self._valuation.number(machine.reward) if edge.target != CUT else 0
                low, high = (gain + sum(pair[side] for pair in ends) for side in (0, 1))
                edges.append(edge._replace(low=low, high=high))
                weights.append(fmpq(1, walker.bottom) * exact(walker.top))
                spans.clear()
        finally:
            machine.lazy_rewards = None
            machine.runtime.branches.reached.clear()
        total = sum(weights)
        shares = (self._valuation.number(weight / total) for weight in weights)
        return [edge._replace(chance=share) for edge, share in zip(edges, shares, strict=True)]

    def _ending(self, end: Finished) -> Edge:
        graph, node = self._graph, self._graph.outcome_node(end.outcome)
        if graph.means is None:
            return Edge(0, node)
        entries = graph.means.entries(end.outcome)
        points = None
        if any(map(is_lazy, entries)):
            points = Points(graph.attempt.walker.polytope)
            points.evaluate_symbols(self._valuation.exact)
        number, amount = self._valuation.number, graph.machine.amount
        values = [x.form if is_lazy(x) else number(amount(x)) for x in entries]
        return Edge(0, END, entries=values, points=points)

    def second_moment(self, root: int) -> float:
        """An upper bound on the mean square of an outcome that counters add to.

        With a the most that a move can add, (Σa)² is Σa² plus twice each a times the sum of those
        after it. A second copy of the graph collects that later sum. The sandbox must be entered.
        """
        rows: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for node in list(self._graph.rows):
            squares, later = rows[2 * node], rows[2 * node + 1]
            for edge in self._ways_from(node)[1]:
                size = max(-edge.low, edge.high) + self._largest_entry(edge)
                squares[REWARD] += edge.chance * size * size
                later[REWARD] += edge.chance * size
                if edge.target >= 0:
                    squares[2 * edge.target] += edge.chance
                    squares[2 * edge.target + 1] += 2 * edge.chance * size
                    later[2 * edge.target + 1] += edge.chance
        plain = {node: dict(row) for node, row in rows.items()}
        return absorb(plain, {2 * root: 1.0}).get(REWARD, 0.0)

    def _largest_entry(self, edge: Edge) -> float:
        if edge.target != END:
            return 0.0
        if edge.points is None:
            return abs(edge.entries[0])
        return max(map(abs, self.range_of(0)))

    def range_of(self, entry: int) -> Interval:
        """The least and the greatest number with which a path ends."""
        number = self._valuation.number
        ends = [
            x.ends(number) if type(x) is Span else (number(x),) * 2
            for x in self._graph.endings.entries[entry]
        ]
        return min(low for low, _ in ends), max(high for _, high in ends)
