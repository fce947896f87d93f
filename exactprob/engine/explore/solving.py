"""From the graph of a simulator's states to its mean or its law."""

from __future__ import annotations

import heapq
from collections import defaultdict
from fractions import Fraction
from typing import Any, NamedTuple, NoReturn

from flint import fmpq, fmpq_poly

from exactprob.core.numerals import short_text
from exactprob.engine.explore.carries import Network, with_mean_totals, with_shifts, without_totals
from exactprob.engine.explore.graph import REWARD, Graph
from exactprob.engine.shortcuts import Shortcut
from exactprob.engine.signals import Refusal
from exactprob.markov.elimination import absorb
from exactprob.markov.structure import SparseRow, SparseRows, components
from exactprob.markov.weights import ONE, ZERO, Weight, to_exact

_MAX_SPAN = 5_000_000
_MAX_PREFIX = 2**17
Masses = dict[Any, Weight]


class SolvedLaw(NamedTuple):
    """The chance of each outcome, and the mass that is left unexplored."""

    masses: Masses
    left: Weight


def ordered(graph: Graph, rows: SparseRows, roots: list[int]) -> list[list[int]]:
    """The components of the graph, after refusing a game that can be trapped in one."""
    order = components(rows, roots)
    traps = [m for m in order if (len(m) > 1 or m[0] in rows[m[0]]) and _is_trap(rows, m)]
    if not traps:
        return order
    trapped = {node for members in traps for node in members}
    free = {node: row for node, row in rows.items() if node not in trapped}
    chance = sum((p for n, p in absorb(free, {roots[0]: ONE}).items() if n in trapped), ZERO)
    raise Refusal(
        "The game may never end: "
        + (f"with probability {short_text(to_exact(chance))} it" if chance else "it")
        + " enters a loop that it cannot leave.",
        "Give the loop a way out, or a bound.",
        next(filter(None, map(graph.place, traps[0])), None),
    )


def _is_trap(rows: SparseRows, members: list[int]) -> bool:
    inside = {*members, REWARD}
    return all(inside.issuperset(rows[node]) for node in members)


def means(graph: Graph, root: int, size: int) -> list[Weight]:
    rows = without_totals(graph)
    order = ordered(graph, rows, [root])
    if graph.returned:
        totals = absorb(with_mean_totals(graph, rows), {root: ONE})
    else:
        totals = absorb(rows, {root: ONE}, order)
    return [totals.get(REWARD - entry, ZERO) for entry in range(size)]


def law(graph: Graph, root: int, tolerance: Fraction) -> SolvedLaw:
    """Of a graph that is fully explored."""
    network = with_shifts(graph)
    shifts = network.shifts
    if not shifts:
        ends = absorb(network.rows, {root: ONE}, ordered(graph, network.rows, [root]))
        return _labelled(graph, ends)
    if graph.cut is not None:
        _without_shifts(graph)
    rows = {**network.rows, **{node: {target: ONE} for node, (target, _) in shifts.items()}}
    order = ordered(graph, rows, [root])
    repeated = [shifts[n][1] for m in order if len(m) > 1 for n in m if n in shifts]
    rational = not graph.attempt.symbols.seen
    finals = [abs(int(outcome)) for outcome in graph.outcomes.values()]
    span = sum(abs(amount) for _, amount in shifts.values()) + max(finals)
    if rational and not repeated and span < _MAX_SPAN:
        return SolvedLaw(_convolve(network, root, order), ZERO)
    if not rational or min(repeated, default=0) <= 0:
        _without_shifts(graph)
    return _by_levels(network, root, _least_gains(network, rows, order), tolerance)


def _without_shifts(graph: Graph) -> NoReturn:
    shortcut = min(graph.returned, default=Shortcut.REWARDS)
    graph.attempt.retry(shortcut, "the law of the counter cannot be built up in order")


def _labelled(graph: Graph, ends: SparseRow) -> SolvedLaw:
    masses = {graph.outcomes[node]: ends[node] for node in sorted(ends) if node in graph.outcomes}
    left = sum((p for node, p in ends.items() if node not in graph.outcomes), ZERO)
    return SolvedLaw(masses, left)


def _convolve(graph: Network, root: int, order: list[list[int]]) -> Masses:
    """Carry the law of the counter through the graph, as an offset and a polynomial."""
    tallies: dict[int | None, tuple[int, Any]] = {root: (0, fmpq_poly([1]))}

    def send(target: int, offset: int, polynomial: Any) -> None:
        key: int | None = target
        if target in graph.outcomes:
            key, offset = None, offset + int(graph.outcomes[target])
        if key in tallies:
            other, held = tallies[key]
            low = min(offset, other)
            polynomial = polynomial.left_shift(offset - low) + held.left_shift(other - low)
            offset = low
        tallies[key] = offset, polynomial

    for members in order:
        inside = {node: graph.rows[node] for node in members if node in graph.rows}
        for node in filter(tallies.__contains__, members):
            offset, polynomial = tallies.pop(node)
            if node in graph.shifts:
                target, amount = graph.shifts[node]
                send(target, offset + amount, polynomial)
                continue
            for target, weight in absorb(
                inside, {node: ONE}, [members] if len(members) == 1 else None
            ).items():
                send(target, offset, polynomial * weight)
    offset, polynomial = tallies[None]
    return {offset + k: chance for k, chance in enumerate(polynomial.coeffs()) if chance}


def _least_gains(graph: Network, rows: SparseRows, order: list[list[int]]) -> dict[int, int]:
    """The least that can still be added to the outcome from each node. No cycle loses."""
    least = {node: int(outcome) for node, outcome in graph.outcomes.items()}
    for members in reversed(order):
        changed = True
        while changed:
            changed = False
            for node in reversed(members):
                if known := [least[target] for target in rows[node] if target in least]:
                    gain = min(known) + (graph.shifts[node][1] if node in graph.shifts else 0)
                    changed |= gain != least.get(node)
                    least[node] = gain
    return least


def _by_levels(graph: Network, root: int, least: dict[int, int], tolerance: Fraction) -> SolvedLaw:
    """The law of an unbounded counter, smallest outcome first, so each chance given is whole.

    Mass waits at the level of the least outcome that it can still reach.
    """
    leaving: dict[int, list[tuple[int, int, Weight]]] = {}
    waiting: dict[int, SparseRow] = defaultdict(dict)
    waiting[least[root]][root] = ONE
    levels, masses, left = [least[root]], {}, ONE
    while left > fmpq(*tolerance.as_integer_ratio()):
        level = heapq.heappop(levels)
        here, ended = waiting[level], ZERO
        while here:
            node = next(iter(here))
            mass = here.pop(node)
            if node in graph.outcomes:
                ended += mass
                continue
            if node not in leaving:
                exits = absorb(graph.rows, {node: ONE}).items()
                leaving[node] = [
                    (graph.shifts.get(way, (way,))[0], least[way] - least[node], weight)
                    for way, weight in exits
                ]
            for target, rise, weight in leaving[node]:
                if level + rise not in waiting:
                    heapq.heappush(levels, level + rise)
                row = waiting[level + rise]
                row[target] = row[target] + mass * weight if target in row else mass * weight
        del waiting[level]
        if ended:
            masses[level], left = ended, left - ended
    return SolvedLaw(masses, left)


def partial_law(graph: Graph, root: int, tolerance: Fraction) -> SolvedLaw | None:
    """The law from the nearest states alone, if little enough mass ever goes beyond them."""
    if graph.attempt.symbols.seen:
        return None
    if graph.shifts or graph.returned:
        _without_shifts(graph)
    size, most, known = 16, min(graph.expanded, _MAX_PREFIX), without_totals(graph)
    while True:
        rows = {node: known[node] for node in graph.queue[: min(size, most)]}
        order = ordered(graph, rows, [root])
        if rows and max(map(len, order)) <= 2000 and _leak(graph, rows, root, order) <= tolerance:
            masses, left = _labelled(graph, absorb(rows, {root: ONE}, order))
            if to_exact(left) <= tolerance:
                return SolvedLaw(masses, left)
        if size >= most:
            return None
        size *= 2


def _leak(graph: Graph, rows: SparseRows, root: int, order: list[list[int]]) -> float:
    """A cheap estimate of the mass that leaves these rows, to spare hopeless exact solves."""
    rough = {node: {t: float(w) for t, w in row.items()} for node, row in rows.items()}
    try:
        ends = absorb(rough, {root: 1.0}, order)
    except (ZeroDivisionError, TypeError):
        return 0.0
    return sum(p for node, p in ends.items() if node not in graph.outcomes)
