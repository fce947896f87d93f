"""Explores the likeliest states first, until those that still wait weigh little enough.

The order goes by `Graph.visits`, which misses mass that comes back to a state after it was
expanded. So it only steers: what really waits is found by solving the chain so far.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from exactprob.engine.kernel.exploring.diagnosis import growth_in
from exactprob.engine.kernel.exploring.explorer import Explorer
from exactprob.engine.kernel.exploring.graph import Graph
from exactprob.markov.weights import Enclosure

_BAND = 16
"""One sweep expands each state that is at least this near to the likeliest."""
_GROWTH = 1.25
"""The chain is solved again only once it has so many times the rows."""

Weigh = Callable[[], tuple[Mapping[int, Enclosure], float]]
"""Solves the chain so far. It gives the mass at each exit, and how much may be left waiting."""


def follow_likeliest(explorer: Explorer, weigh: Weigh, allowed: float) -> None:
    """It also stops when nothing waits, or the explorer's time is up."""
    graph, rows, visits = explorer.graph, explorer.graph.network.rows, explorer.graph.visits
    waiting, due = waiting_in(graph), len(rows)
    while waiting and not explorer.is_late:
        if len(rows) >= due and sum(map(visits.__getitem__, waiting)) <= allowed:
            masses, allowed = weigh()
            for node in waiting:
                visits[node] = max(0.0, float(masses[node].low)) if node in masses else 0.0
            if sum(map(visits.__getitem__, waiting)) <= allowed:
                return
            due = int(_GROWTH * len(rows))
        waiting = _sweep(explorer, waiting, max(map(visits.__getitem__, waiting)) / _BAND)


def _sweep(explorer: Explorer, waiting: list[int], least: float) -> list[int]:
    """Expand those that weigh so much, and the new ones that do. The rest wait on."""
    queue, visits, rest = explorer.graph.queue, explorer.graph.visits, []
    room = len(queue)
    for node in waiting:
        if visits[node] < least or not room or explorer.is_late:
            rest.append(node)
        else:
            known, room = len(queue), room - 1
            explorer.expand(node)
            waiting += queue[known:]
    return [node for node in rest if node not in explorer.graph.network.rows]


def waiting_in(graph: Graph) -> list[int]:
    return [node for node in graph.queue if node not in graph.network.rows]


def seems_endless(graph: Graph) -> bool:
    """A guess, which only decides how long the exploration goes on."""
    growth = growth_in(graph)
    return graph.cut is not None or (growth is not None and not growth.is_bounded)
