"""From a graph whose moves carry running totals, to one that the plain solvers take."""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import Any, NamedTuple, NoReturn

from exactprob.engine.explore.graph import END, REWARD, Carry, Graph
from exactprob.engine.shortcuts import Shortcut
from exactprob.markov.structure import SparseRow, SparseRows, components
from exactprob.markov.weights import ZERO


class Network(NamedTuple):
    """A graph with no carries. A shift adds a whole number to the outcome, and leads to a node."""

    rows: SparseRows
    shifts: dict[int, tuple[int, int]]
    outcomes: dict[int, Any]


def without_totals(graph: Graph) -> SparseRows:
    """The chances alone, for a graph that has no shifts."""
    if not graph.carries:
        return graph.rows
    rows: dict[int, SparseRow] = {}
    for node, row in graph.rows.items():
        plain = rows[node] = {}
        for target, weight in row.items():
            _add(plain, graph.beyond(target), weight)
    return rows


def with_mean_totals(graph: Graph, chances: SparseRows) -> SparseRows:
    """Each slot of each state gets a node. Its mass is the sum of what it holds at every visit."""
    if graph.returns_floats:
        _require_stability(graph)
    numbers: dict[tuple[int, int], int] = defaultdict(itertools.count(len(graph.arrivals)).__next__)
    gains: dict[int, SparseRow] = defaultdict(dict)
    flows: dict[int, SparseRow] = defaultdict(dict)
    transfers: list[tuple[int, list[tuple[int, Any]]]] = []
    for node, row in graph.rows.items():
        for way in filter(graph.carries.__contains__, row):
            target, forms = graph.carries[way]
            spread = defaultdict(list)
            for slot, form in enumerate(forms):
                into = REWARD - slot if target == END else numbers[target, slot]
                _add(gains[node], into, row[way] * form.constant)
                for source, factor in form.terms.items():
                    _add(flows[numbers[node, source]], into, row[way] * factor)
                    spread[numbers[node, source]].append((into, factor))
            transfers += spread.items()
    links: dict[int, SparseRow] = defaultdict(dict)
    for source, parts in transfers:
        links[source].update(parts)
    kept = _leading_to_exits(links)
    _require_no_growth(graph, {node: links[node] for node in kept}, transfers)
    rows = {node: dict(chances.get(node, {})) for node in (*chances, *kept)}
    for node, row in itertools.chain(gains.items(), ((node, flows[node]) for node in kept)):
        for target, weight in row.items():
            if target < 0 or target in kept:
                _add(rows[node], target, weight)
    return rows


def _require_stability(graph: Graph) -> None:
    """Rounding errors that are magnified can swamp a float if its terms also cancel."""
    forms = [(carry.target, form) for carry in graph.carries.values() for form in carry.forms]
    grows = any(to != END and sum(map(abs, form.terms.values()), ZERO) > 1 for to, form in forms)
    if grows and any(x < 0 for _, form in forms for x in (form.constant, *form.terms.values())):
        _give_up(graph, "rounding errors in a total could grow")


def _leading_to_exits(links: SparseRows) -> set[int]:
    """The other slots are never returned, so it does not matter how they grow."""
    sources = defaultdict(list)
    for node, row in links.items():
        for target in row:
            sources[max(target, END)].append(node)
    found, waiting = set[int](), [END]
    while waiting:
        fresh = set(sources[waiting.pop()]) - found
        found |= fresh
        waiting += fresh
    return found


def _require_no_growth(
    graph: Graph, links: SparseRows, transfers: list[tuple[int, list[tuple[int, Any]]]]
) -> None:
    """A total that is doubled in a loop meets the equations even where its mean is infinite.

    If no move passes on more than it got around a cycle, then totals grow no faster than a power
    of the number of moves, and their sums converge since the game ends.
    """
    cycle = {node: members[0] for members in components(links, links) for node in members}
    for source, parts in transfers:
        if source in cycle:
            around = (abs(factor) for into, factor in parts if cycle.get(into) == cycle[source])
            if sum(around, ZERO) > 1:
                _give_up(graph, "a total is multiplied in a loop")


def with_shifts(graph: Graph) -> Network:
    """For a law. Each slot must have one weight in the outcome, whatever happens later.

    What a move adds to the slots then shifts the outcome by a known amount.
    """
    if not graph.carries:
        return Network(graph.rows, graph.shifts, graph.outcomes)
    weights = _weights(graph) if graph.returned else defaultdict(dict)
    rows: dict[int, SparseRow] = {}
    nodes: dict[tuple[int, int], int] = defaultdict(itertools.count(len(graph.arrivals)).__next__)
    for node, row in graph.rows.items():
        plain = rows[node] = {}
        for way, chance in row.items():
            way, amount = graph.shifts.get(way, (way, 0))
            target, forms = graph.carries.get(way, (way, ()))
            gain = sum(
                (weights[target].get(slot, 0) * form.constant for slot, form in enumerate(forms)),
                ZERO + amount,
            )
            if gain.q != 1:
                _give_up(graph, "the totals are not whole numbers")
            _add(plain, nodes[target, int(gain)] if gain else target, chance)
    return Network(rows, {node: shift for shift, node in nodes.items()}, graph.outcomes)


def _weights(graph: Graph) -> dict[int, dict[int, Any]]:
    if not graph.is_explored or graph.cut is not None:
        _give_up(graph, "the law of the total cannot be built up in order")
    sources = defaultdict(list)
    for node, row in graph.rows.items():
        for way in row:
            way = graph.shifts.get(way, (way,))[0]
            carry = graph.carries.get(way) or Carry(way, ())
            sources[carry.target].append((node, carry.forms))
    weights: dict[int, dict[int, Any]] = defaultdict(dict, {n: {0: 1} for n in graph.outcomes})
    waiting = list(weights)
    while waiting:
        target = waiting.pop()
        for node, forms in sources[target]:
            found: dict[int, Any] = {}
            for slot, form in enumerate(forms):
                for source, factor in form.terms.items():
                    _add(found, source, weights[target].get(slot, 0) * factor)
            found = {slot: weight for slot, weight in found.items() if weight}
            if node not in weights:
                weights[node] = found
                waiting.append(node)
            elif weights[node] != found:
                _give_up(graph, "what a total counts for depends on how the game goes on")
    return weights


def _add(row: SparseRow, target: int, weight: Any) -> None:
    if weight:
        row[target] = row[target] + weight if target in row else weight


def _give_up(graph: Graph, why: str) -> NoReturn:
    graph.attempt.retry(min(graph.returned, default=Shortcut.BOOKKEEPING), why)
