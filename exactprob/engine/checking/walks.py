"""Outcomes drawn from the engine's own graph, to set beside those of real runs.

The solvers give a law or a mean from the start. Behind a rare branch, or for the shape of a law
whose mean alone was solved, there is no such figure, so the graph is sampled. That takes thousands
of walks, and so is done in floats; `routes` follows a few in exact numbers.
"""

from __future__ import annotations

import math
import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, product
from numbers import Real
from time import process_time
from typing import Any, NamedTuple

from flint import fmpq

from exactprob.engine.checking.valuation import Valuation
from exactprob.engine.kernel.basics.surroundings import Move
from exactprob.engine.kernel.exploring.graph import Graph
from exactprob.engine.kernel.uniforms.lazy import Span, is_lazy
from exactprob.engine.kernel.uniforms.points import Points
from exactprob.markov.elimination import absorb
from exactprob.markov.linear_forms import LinearForm
from exactprob.markov.network import END, REWARD

Interval = tuple[float, float]
_UNKNOWN = (-math.inf, math.inf)
_FAR = 1e300
_STEPS_A_LOOK = 4096
_FEW_PATHS = 256
"""So many ways out of one place are followed again, however little time there is."""
_SHARE_OF_TIME_LEFT = 0.25
_ONE, _GAIN = -1, -2
"""Beside the slots of a state: the number 1, and what the counters have gained."""


class Edge(NamedTuple):
    """One way out of a state. What the counters gain on it is from `low` to `high`."""

    chance: float
    target: int
    low: float = 0
    high: float = 0
    entries: Any = ()
    """At the end of a trial whose means are wanted: each entry, as a float or a linear form."""
    points: Points | None = None
    forms: Sequence[LinearForm] = ()
    """In floats: the target's running totals, or what they add to each entry of an outcome."""


Ways = tuple[list[float], list[Edge]]
"""The edges out of one place, after the running totals of their chances."""


class _TooManyFillingsError(Exception):
    """The paths out of one place cannot all be followed again."""


class Walks:
    """Random walks on a graph. An outcome that is no number is given a number as its rank."""

    def __init__(self, graph: Graph, valuation: Valuation, chance: random.Random) -> None:
        self._graph, self._valuation, self._chance = graph, valuation, chance
        self._ways: dict[int | Move, Ways] = {}
        self._ranks = {x: rank for rank, x in enumerate(graph.network.outcomes.values())}
        self._are_numbers = all(isinstance(outcome, Real) for outcome in self._ranks)
        self.size = 1 if graph.means is None else graph.means.size
        self._most_paths = graph.attempt.budget.paths
        """A place with more is one at which the exploration itself was cut short."""

    def position(self, outcome: object) -> float:
        """Of an outcome of a law. One that the graph lacks comes after all the others."""
        if not (self._are_numbers and isinstance(outcome, Real)):
            return self._ranks.get(outcome, _FAR)
        return max(-_FAR, min(self._valuation.of_outcome(outcome), _FAR))

    def outcome_at(self, position: float) -> object:
        found = (x for x in self._ranks if self.position(x) == position)
        return next(found, position)

    def sample(self, route: list[Move], count: int, seconds: float) -> list[list[Interval]]:
        """Each entry's value in trials that begin with these moves, of which the last may stop
        short. There are none if that has too many ways on. The sandbox must be entered.
        """
        low = high = 0.0
        held: list[float] = []
        try:
            for move in route[:-1] if self._graph.has_sums else ():
                edge = self._ways_from(move)[1][0]
                low, high, held = low + edge.low, high + edge.high, _carried(edge, held)
            first = self._ways_from(route[-1] if route[-1][1] else route[-1][0])
        except _TooManyFillingsError:
            return []
        deadline = process_time() + seconds
        walks: list[list[Interval]] = []
        while len(walks) < count and process_time() < deadline:
            walks.append(self._walk(first, low, high, held, deadline + seconds))
        return walks

    def _walk(
        self, ways: Ways, low: float, high: float, held: list[float], deadline: float
    ) -> list[Interval]:
        """One that leaves the explored graph, or runs out of time, could end with any value."""
        graph, draw, steps = self._graph, self._chance.random, 0
        while True:
            totals, edges = ways
            edge = edges[bisect_left(totals, draw() * totals[-1])]
            low, high, target = low + edge.low, high + edge.high, edge.target
            held = _carried(edge, held) if edge.forms else []
            if target == END:
                entries = zip(self._entries(edge), held or [0.0] * self.size, strict=True)
                return [(low + x + total, high + x + total) for x, total in entries]
            if target in graph.network.outcomes:
                position = self.position(graph.network.outcomes[target]) + sum(held)
                return [(low + position, high + position)]
            steps += 1
            is_late = not steps % _STEPS_A_LOOK and process_time() >= deadline
            if is_late or target not in graph.network.rows:
                return [_UNKNOWN] * self.size
            try:
                ways = self._ways.get(target) or self._ways_from(target)
            except _TooManyFillingsError:
                return [_UNKNOWN] * self.size

    def _entries(self, edge: Edge) -> list[float]:
        if edge.points is None:
            return edge.entries
        point = edge.points.draw(self._chance)
        return [self._valuation.at(x, point) if type(x) is LinearForm else x for x in edge.entries]

    def _ways_from(self, where: int | Move) -> Ways:
        if where not in self._ways:
            edges = self._edges(where)
            self._ways[where] = list(accumulate(edge.chance for edge in edges)), edges
        return self._ways[where]

    def _edges(self, where: int | Move) -> list[Edge]:
        graph = self._graph
        if not isinstance(where, int):
            return self._replayed(where)
        row, has_gains = graph.network.rows[where], graph.has_sums or graph.network.carries
        if END in row or REWARD in row or (graph.means and has_gains):
            return self._replayed((where, (), ()))  # The row has only the mean of what is gained.
        edges = []
        for target, weight in row.items():
            target, gain = graph.network.shifts.get(target, (target, 0))
            target, forms = graph.network.carries.get(target, (target, ()))
            chance = self._valuation.number(weight)
            edges.append(Edge(chance, target, gain, gain, forms=self._in_floats(forms)))
        return edges

    def _in_floats(self, forms: Sequence[LinearForm]) -> list[LinearForm]:
        number = self._valuation.number
        return [
            LinearForm({slot: number(c) for slot, c in form.terms.items()}, number(form.constant))
            for form in (forms if self._graph.ends.returned else ())
        ]

    def _replayed(self, move: Move) -> list[Edge]:
        """The edges that begin with this move, each with its chance given that beginning."""
        graph, number, exact = self._graph, self._valuation.number, self._valuation.exact
        walker, weights, edges = graph.attempt.walker, [], list[Edge]()
        deadline = process_time() + _SHARE_OF_TIME_LEFT * graph.attempt.budget.seconds_left
        for target, reward, spans, forms, entries in graph.moves_again(move):
            if len(edges) > _FEW_PATHS and (
                len(edges) > self._most_paths or process_time() > deadline
            ):
                self._most_paths = 0  # The time is not spent in vain a second time.
                raise _TooManyFillingsError
            ends = [span.ends(number) for span in spans]
            low, high = (number(reward) + sum(pair[side] for pair in ends) for side in (0, 1))
            points = Points(walker.polytope) if any(map(is_lazy, entries)) else None
            if points is not None:
                points.evaluate_symbols(exact)
            values = [x.form if is_lazy(x) else number(graph.ends.amount(x)) for x in entries]
            edges.append(Edge(0, target, low, high, values, points, self._in_floats(forms)))
            weights.append(fmpq(1, walker.bottom) * exact(walker.top))
        total = sum(weights)
        shares = (number(weight / total) for weight in weights)
        return [edge._replace(chance=share) for edge, share in zip(edges, shares, strict=True)]

    def second_moment(self, root: int, entry: int) -> float:
        """An upper bound on the mean square of an entry that counters or totals add to.

        Each move is a linear map of 1, the counters' gain and the totals, which is bounded by its
        absolute values. A node for each pair of those in each state then collects the mean of
        their product. The sandbox must be entered.
        """
        rows: dict[Any, dict[Any, float]] = defaultdict(lambda: defaultdict(float))
        for node in list(self._graph.network.rows):
            try:
                edges = self._ways_from(node)[1]
            except _TooManyFillingsError:
                return math.inf
            for edge in edges:
                for (a, to_a, x), (b, to_b, y) in product(self._bounds(edge, entry), repeat=2):
                    target = REWARD if edge.target == END else (edge.target, to_a, to_b)
                    rows[node, a, b][target] += edge.chance * x * y
        plain = {node: dict(row) for node, row in rows.items()}
        start: dict[Any, float] = {(root, _ONE, _ONE): 1.0}
        return absorb(plain, start).get(REWARD, 0.0)

    def _bounds(self, edge: Edge, entry: int) -> list[tuple[int, int, float]]:
        """Each part of the map, as its source, its target and its size."""
        parts = [(_GAIN, _GAIN, 1.0), (_ONE, _GAIN, max(-edge.low, edge.high))]
        if edge.target != END:
            parts.append((_ONE, _ONE, 1.0))
        elif edge.points is None:
            parts.append((_ONE, _GAIN, abs(edge.entries[entry])))
        else:
            parts.append((_ONE, _GAIN, max(map(abs, self.range_of(entry)))))
        for slot, form in enumerate(edge.forms):
            if edge.target != END or slot == entry:
                parts.append((_ONE, slot, abs(form.constant)))
                parts += [(source, slot, abs(factor)) for source, factor in form.terms.items()]
        return [part for part in parts if part[2]]

    def range_of(self, entry: int) -> Interval:
        """The least and the greatest number with which a path ends."""
        number = self._valuation.number
        ends = [
            x.ends(number) if type(x) is Span else (number(x),) * 2
            for x in self._graph.ends.seen[entry]
        ]
        return min(low for low, _ in ends), max(high for _, high in ends)


def _carried(edge: Edge, held: list[float]) -> list[float]:
    return [
        form.constant + sum(factor * held[slot] for slot, factor in form.terms.items())
        for form in edge.forms
    ]
