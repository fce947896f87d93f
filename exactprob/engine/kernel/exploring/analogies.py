"""Finds a state's paths from those of another that differs only in its urn, with no code run.

The simulator sees only the kind of each ball that it draws. So the same kinds, and the same other
choices, take it the same way from either state. Only the chance of the path differs, and what it
leaves in the urn.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from math import perm, prod
from typing import NamedTuple

from exactprob.engine.kernel.exploring.graph import Graph
from exactprob.engine.kernel.replay.hidden_urns import Kin
from exactprob.engine.kernel.replay.walker import Walker
from exactprob.engine.kernel.states.rebuilding import Frozen
from exactprob.markov.linear_forms import LinearForm
from exactprob.markov.network import END, REWARD
from exactprob.markov.weights import Weight

Sums = dict[int, dict[int, Weight]]
"""For each denominator of a path's chance, the sum of the numerators into each node."""
_KEPT = 8
"""One kin keeps so many precedents, since each may lack some kind that another state has."""
_MOST_FAILURES = 3


class _Way(NamedTuple):
    """One path, without the factors that the urn gave its chance."""

    kinds: tuple[int, ...]
    """That of each ball that it draws."""
    top: int
    kin: Kin | None
    """Where it pauses with the urn. With None it leads to `target`, whatever the urn holds."""
    target: int
    gains: tuple[tuple[int, Weight], ...]
    """What it adds to each mean, by the node of that."""
    shift: Weight
    forms: Sequence[LinearForm]
    choices: tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]
    """As the walker had them: those taken, their sizes, and the depths of the urn's."""


class Precedent:
    """All the paths out of one state, as they were really run."""

    def __init__(self, left: int, for_mean: bool) -> None:
        self._left, self._for_mean = left, for_mean
        self.is_sound = True
        """Whether the urn has only been drawn from, on every path so far."""
        self._ways: dict[tuple[int, int], list[_Way]] = defaultdict(list)
        """By the denominator of the other choices, and the number of balls drawn."""
        self._kinds: tuple[int, ...] = ()
        self._lacked = 0
        """The kinds that had run out at some draw."""

    def note(
        self,
        walker: Walker,
        target: int,
        reward: Weight,
        forms: Sequence[LinearForm],
        amounts: Sequence[Weight],
    ) -> None:
        """The walker has just come to the end of a path."""
        urn = walker.urn
        if urn.takings is None or type(walker.top) is not int:
            self.is_sound = False
        if not self.is_sound:
            return
        takings, self._kinds = urn.takings, urn.kinds or self._kinds
        if takings:
            self._lacked |= sum(kind for kind in urn.kinds if not kind & takings[-1].before)
        top = walker.top // prod((x.kind & x.before).bit_count() for x in takings)
        bottom = walker.bottom // perm(self._left.bit_count(), len(takings))
        gains = [(REWARD - entry, x) for entry, x in enumerate(amounts) if x and target == END]
        gains += [(REWARD, reward)] if reward and self._for_mean else []
        choices = tuple(walker.taken), tuple(walker.sizes), tuple(x.depth for x in takings)
        kinds, shift = tuple(x.kind for x in takings), 0 if self._for_mean else reward
        way = _Way(kinds, top, urn.kin, target, tuple(gains), shift, forms, choices)
        self._ways[bottom, len(takings)].append(way)

    @property
    def needs_urn(self) -> bool:
        """Whether any path draws from it, or hands it on."""
        return any(way.kinds or way.kin for ways in self._ways.values() for way in ways)

    def covers(self, left: int) -> bool:
        """Whether each draw that is possible from these contents was possible here too."""
        return not left & self._lacked & ~self._left

    def follow(self, graph: Graph, start: int, visits: float) -> Sums | None:
        """The paths out of the current state, whose urn holds `start`.

        None if one of them comes to a draw that has only one result.
        """
        budget, specimens, size = graph.attempt.budget, graph.specimens, start.bit_count()
        tops: Sums = {}
        paths = budget.paths
        for (others, draws), ways in self._ways.items():
            sums = tops.setdefault(bottom := others * perm(size, draws), {})
            for kinds, top, kin, fixed, gains, shift, forms, choices in ways:
                left = start
                for kind in kinds:
                    if (held := left & kind) == left:
                        return None
                    top *= held.bit_count()
                    left ^= held & -held
                if not top:
                    continue
                target = fixed if kin is None else kin.nodes.get(left, kin.common)
                if target is None:
                    assert kin is not None
                    self._steer(graph.attempt.walker, start, kinds, choices)
                    target = graph.machine.add_to(kin, left)
                if forms or shift:
                    self._steer(graph.attempt.walker, start, kinds, choices)
                    target = graph.carry_node(target, forms) if forms else target
                    target = graph.shift_node(target, shift) if shift else target
                for node, amount in gains:
                    sums[node] = sums.get(node, 0) + top * amount
                sums[target] = sums.get(target, 0) + top
                if paths >= specimens.due:
                    self._steer(graph.attempt.walker, start, kinds, choices)
                    specimens.keep(paths, visits * (top / bottom), graph.step())
                paths += 1
        budget.paths = paths
        return tops

    def _steer(
        self, walker: Walker, left: int, kinds: tuple[int, ...], choices: tuple[Sequence[int], ...]
    ) -> None:
        """Give the walker the choices that would run this path, for the checks to make them."""
        taken, sizes = walker.taken, walker.sizes = list(choices[0]), list(choices[1])
        for depth, kind in zip(choices[2], kinds, strict=True):
            possible = [each for each in self._kinds if each & left]
            taken[depth], sizes[depth] = possible.index(kind), len(possible)
            left ^= (held := left & kind) & -held


class Analogies:
    """The precedents of one graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._precedents: dict[Kin, deque[Precedent]] = defaultdict(lambda: deque(maxlen=_KEPT))
        self._failures: dict[Kin, int] = defaultdict(int)

    def follow(self, state: Frozen, visits: float) -> Sums | None:
        """None if no precedent serves."""
        assert state.kin is not None
        for precedent in self._precedents.get(state.kin, ()):
            if precedent.covers(state.left):
                return precedent.follow(self._graph, state.left, visits)
        return None

    def begin(self, state: Frozen) -> Precedent | None:
        """What is to note this state's paths, if another state may come to need them."""
        assert state.kin is not None
        if len(state.kin.nodes) < 2 or self._failures[state.kin] >= _MOST_FAILURES:
            return None
        return Precedent(state.left, bool(self._graph.means))

    def keep(self, state: Frozen, precedent: Precedent) -> None:
        """Once it has noted them all."""
        assert state.kin is not None
        if precedent.is_sound:
            self._precedents[state.kin].appendleft(precedent)
            if not precedent.needs_urn:
                state.kin.common = self._graph.current
        else:
            self._failures[state.kin] += 1
