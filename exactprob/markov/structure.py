"""The shape of a chain: its strongly connected components, and the states that behave alike."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import lcm
from typing import TypeAlias

from exactprob.markov.weights import Weight

SparseRow: TypeAlias = dict[int, Weight]
SparseRows: TypeAlias = Mapping[int, SparseRow]
"""The weights out of each node. A node that has no row is an exit."""


def components(rows: SparseRows, roots: Iterable[int]) -> list[list[int]]:
    """The components reachable from the roots, each before those that it leads to (Tarjan)."""
    found: list[list[int]] = []
    low: dict[int, int] = {}
    open_nodes: list[int] = []
    closed = len(rows)
    for root in roots:
        if root in low or root not in rows:
            continue
        low[root] = 0
        open_nodes.append(root)
        path = [(root, 0, iter(rows[root]))]
        while path:
            node, position, targets = path[-1]
            for target in targets:
                if target in low:
                    if low[target] < low[node]:
                        low[node] = low[target]
                elif target in rows:
                    low[target] = len(open_nodes)
                    path.append((target, len(open_nodes), iter(rows[target])))
                    open_nodes.append(target)
                    break
            else:
                path.pop()
                if low[node] == position:
                    found.append(open_nodes[position:])
                    del open_nodes[position:]
                    for member in found[-1]:
                        low[member] = closed
                elif low[node] < low[parent := path[-1][0]]:
                    low[parent] = low[node]
    found.reverse()
    return found


def is_closed(rows: SparseRows, members: list[int]) -> bool:
    """Whether nothing ever leaves this component."""
    inside = set(members)
    return all(inside.issuperset(rows[node]) for node in members)


def lump(rows: SparseRows, members: list[int]) -> dict[int, int]:
    """Map each member to the first member that behaves like it.

    The classes are the coarsest in which members send equal weight to each class and to each
    outside node (ordinary lumpability), so they all reach the outside with the same law.
    """
    scale = lcm(*{int(weight.q) for node in members for weight in rows[node].values()})
    whole = {n: [(t, int(w.p) * scale // int(w.q)) for t, w in rows[n].items()] for n in members}
    sources = defaultdict(list)
    for node in members:
        for target in rows[node]:
            sources[target].append(node)
    # Classes are numbered by complex numbers so that they cannot collide with outside nodes.
    class_of = dict.fromkeys(members, 1j)
    sizes = {1j: len(members)}
    stale = set(members)
    while stale:
        splits: dict[complex, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
        for node in stale:
            sent: dict[complex, int] = defaultdict(int)
            for target, weight in whole[node]:
                sent[class_of.get(target, target)] += weight
            splits[class_of[node]][frozenset(sent.items())].append(node)
        stale = set()
        for old, by_signature in splits.items():
            parts = sorted(by_signature.values(), key=len)
            if sum(map(len, parts)) == sizes[old]:
                parts.pop()
            for part in parts:
                new = (len(sizes) + 1) * 1j
                sizes[new] = len(part)
                sizes[old] -= len(part)
                for node in part:
                    class_of[node] = new
                    stale.update(sources[node])
    first: dict[complex, int] = {}
    return {node: first.setdefault(class_of[node], node) for node in members}
