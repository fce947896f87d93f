"""Where the mass of a chain ends up, by exact Gaussian elimination.

Rows need not sum to one: an extra exit whose weight is a node's reward collects the mean reward.
Every component must leak, which callers check with `is_closed`.
"""

import heapq
from collections.abc import Iterable
from statistics import fmean

from flint import fmpq, fmpq_mat

from exactprob.markov.stopwatch import UNLIMITED, Stopwatch
from exactprob.markov.structure import SparseRow, SparseRows, components, lump
from exactprob.markov.weights import ZERO, Weight, length_of

# FLINT cannot be interrupted, so a dense system is kept to a size that takes seconds.
_MAX_DENSE = 600
_CHEAP_FILL = 16
_DENSE_SECONDS = 2e-9
"""About what a dense system takes, per cube of its size and square of the words in an entry."""


def absorb(
    rows: SparseRows,
    inflow: SparseRow,
    order: Iterable[list[int]] | None = None,
    stopwatch: Stopwatch = UNLIMITED,
) -> SparseRow:
    """The mass that reaches each exit. `order` is the components, if they are already known."""
    mass = dict(inflow)
    for members in components(rows, inflow) if order is None else order:
        stopwatch.require()
        if len(members) == 1:
            node = members[0]
            if node not in mass:
                continue
            row, arriving = rows[node], mass.pop(node)
            if node in row:
                arriving /= 1 - row[node]
            add_scaled(mass, row, arriving)
            mass.pop(node, None)
        else:
            entering = {node: mass.pop(node) for node in members if node in mass}
            add_scaled(mass, _outflow(rows, members, entering, stopwatch), 1)
    return mass


def visits(rows: SparseRows, inflow: SparseRow, stopwatch: Stopwatch = UNLIMITED) -> SparseRow:
    """The mean number of visits to each node that has a row."""
    system = _System(rows, list(rows), inflow, stopwatch)
    system.eliminate()
    counts = system.solve_rest()
    for node, entering, column, staying in reversed(system.eliminated):
        stopwatch.require()
        counts[node] = sum((counts[s] * weight for s, weight in column), entering) / (1 - staying)
    return counts


def add_scaled(total: SparseRow, row: SparseRow, factor: Weight) -> None:
    for target, weight in row.items():
        if target in total:
            total[target] += factor * weight
        else:
            total[target] = factor * weight


def _outflow(
    rows: SparseRows, members: list[int], inflow: SparseRow, stopwatch: Stopwatch
) -> SparseRow:
    system = _System(rows, members, inflow, stopwatch)
    if system.rational and not system.eliminate(only_cheap=True):
        # Later nodes are lumped too, since members are alike only if their exits are. They come
        # first in the list, so that mass is never handed back to an earlier node.
        onward = [node for later in reversed(components(rows, members)) for node in later]
        rational = all(type(weight) is fmpq for node in onward for weight in rows[node].values())
        leader = lump(rows, onward if rational else members)
        leaders = [node for node in members if leader[node] == node]
        if len(leaders) < len(system.rows):
            lumped = {node: _renamed(rows[node], leader) for node in leaders}
            system = _System(lumped, leaders, _renamed(inflow, leader), stopwatch)
    system.eliminate()
    mass = system.mass
    for node, count in system.solve_rest().items():
        stopwatch.require()
        add_scaled(mass, system.rows[node], count)
    return {node: weight for node, weight in mass.items() if node not in system.rows}


def _renamed(row: SparseRow, names: dict[int, int]) -> SparseRow:
    merged: SparseRow = {}
    for target, weight in row.items():
        name = names.get(target, target)
        merged[name] = merged.get(name, ZERO) + weight
    return merged


class _System:
    """Nodes are removed one at a time, and what flowed through each is sent straight on."""

    def __init__(
        self, rows: SparseRows, members: list[int], inflow: SparseRow, stopwatch: Stopwatch
    ) -> None:
        self._stopwatch = stopwatch
        self.rows = {node: dict(rows[node]) for node in members}
        self.mass = dict(inflow)
        self.sources: dict[int, set[int]] = {node: set() for node in members}
        for node, row in self.rows.items():
            for target in row:
                if target != node and target in self.sources:
                    self.sources[target].add(node)
        self.rational = all(
            type(weight) is fmpq for row in (inflow, *self.rows.values()) for weight in row.values()
        )
        self.eliminated: list[tuple[int, Weight, list[tuple[int, Weight]], Weight]] = []

    def eliminate(self, only_cheap: bool = False) -> bool:
        """Remove nodes, least fill first (Markowitz). True once the rest suit a dense solver.

        Ties go to the node whose row has been rewritten least. On a path that is cyclic
        reduction, in which only a few steps meet long numbers.
        """
        depth = dict.fromkeys(self.rows, 0)
        queue = [(self._fill(node), 0, node) for node in self.rows]
        heapq.heapify(queue)
        while queue:
            fill, level, node = heapq.heappop(queue)
            if node not in self.rows:
                continue
            if (fill, level) != (now := (self._fill(node), depth[node])):
                heapq.heappush(queue, (*now, node))
                continue
            if fill > _CHEAP_FILL and self.rational:
                if len(self.rows) <= min(_MAX_DENSE, 4 * fill):
                    return True
                if only_cheap:
                    return len(self.rows) <= _MAX_DENSE
            for source in self._remove(node):
                depth[source] = max(depth[source], level + 1)
        return True

    def _fill(self, node: int) -> int:
        row = self.rows[node]
        return max(6, len(self.sources[node]) * (len(row) - (node in row)))

    def _remove(self, node: int) -> set[int]:
        row, sources = self.rows.pop(node), self.sources.pop(node)
        staying = row.pop(node, 0)
        if staying:
            leaving = 1 - staying
            row = {target: weight / leaving for target, weight in row.items()}
        column = [(source, self.rows[source].pop(node)) for source in sources]
        for source, weight in column:
            self._stopwatch.require()
            add_scaled(self.rows[source], row, weight)
        entering = self.mass.pop(node, ZERO)
        if entering:
            add_scaled(self.mass, row, entering)
        for target in row:
            if target in self.sources:
                others = self.sources[target]
                others |= sources
                others -= {node, target}
        self.eliminated.append((node, entering, column, staying))
        return sources

    def solve_rest(self) -> SparseRow:
        """The visits to the nodes that are left, from one dense system."""
        if not self.rows:
            return {}
        if self._stopwatch is not UNLIMITED:
            words = 1 + fmean(max(map(length_of, row.values())) for row in self.rows.values()) / 64
            self._stopwatch.require(_DENSE_SECONDS * len(self.rows) ** 3 * words**2)
        index = {node: i for i, node in enumerate(self.rows)}
        matrix = fmpq_mat(len(index), len(index))
        for node, i in index.items():
            row = self.rows[node]
            for target, weight in row.items():
                if target in index:
                    matrix[index[target], i] = -weight
            matrix[i, i] = 1 - row.get(node, ZERO)
        inflow = fmpq_mat(len(index), 1, [self.mass.get(node, ZERO) for node in index])
        return dict(zip(index, matrix.solve(inflow).entries(), strict=True))
