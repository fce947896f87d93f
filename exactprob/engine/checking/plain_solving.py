"""A small game is solved a second time, by plain replay, and must have the same answer.

Rehearsals check where paths lead, but not their chances, and sampling sees only large errors in
those. This check sees any error in a shortcut's chances, where the game is small enough.
"""

from __future__ import annotations

import graphlib
import math
from collections.abc import Iterable
from typing import Any

from exactprob.core.numerals import is_sympy
from exactprob.engine.checking.rehearsals import work_of
from exactprob.engine.checking.routes import ROUNDING
from exactprob.engine.checking.valuation import Valuation
from exactprob.engine.isolation.overwriting import OVERWRITTEN
from exactprob.engine.kernel.exploring.graph import Graph
from exactprob.engine.kernel.replay.recording import Choice, Draw
from exactprob.engine.libraries.wide_draws import SEEDS
from exactprob.engine.questions import Results, sendable
from exactprob.markov.absorbing import SolvedLaw
from exactprob.markov.weights import ZERO, Enclosure, Weight

Figures = dict[tuple[object, object], Weight]
"""The numbers of an answer, each under its start and its outcome or entry."""
KEPT = (SEEDS, OVERWRITTEN)
"""Without these shortcuts, no game that uses them is small."""
_DRAWS = 8000
_DRAWS_A_PATH = 2
_MOST_UNIFORMS = 4
"""The volumes of more may cost far more than their paths."""


def paths_allowed(graph: Graph, tapes: list[list[Draw]]) -> int:
    """How many paths plain replay may take, or 0 if the draws of some trials show it needs more."""
    if not tapes or not graph.is_whole or graph.attempt.sandbox.stores.has_memos:
        return 0
    uniforms = max(sum(type(draw) is float for draw in tape) for tape in tapes)
    allowed = int(_DRAWS / (_DRAWS_A_PATH + max(map(work_of, tapes))))
    widest = max(math.prod(x.size for x in tape if type(x) is Choice) for tape in tapes)
    if uniforms > _MOST_UNIFORMS or max(widest, len(graph.network.rows)) > allowed:
        return 0
    try:
        ways = {node: map(graph.network.beyond, row) for node, row in graph.network.rows.items()}
        graphlib.TopologicalSorter(ways).prepare()
    except graphlib.CycleError:
        return 0
    return allowed


def figures_of(graph: Graph, results: Results) -> Figures:
    """Unlike the numbers of nodes, their keys are the same in every attempt."""
    figures: Figures = {}
    for root, result in results.items():
        start = graph.ends.label(graph.states[root].given)
        pairs = result.masses.items() if type(result) is SolvedLaw else enumerate(result)
        figures |= {(start, k): x.low if type(x) is Enclosure else sendable(x) for k, x in pairs}
    return figures


def slack_of(results: Iterable[Any]) -> Weight:
    """How far below the truth the figures of these results may be, in all."""
    slack = ZERO
    for result in results:
        if type(result) is SolvedLaw:
            slack += result.left
        else:
            slack += sum(mean.width for mean in result if type(mean) is Enclosure)
    return slack


def difference(
    first: Figures, plain: Figures, valuation: Valuation, has_floats: bool, slack: Weight
) -> tuple[object, Weight, Weight] | None:
    """A key at which they differ, with both numbers. Floats may be added up in another order."""
    for key in first | plain:
        pair = first.get(key, 0), plain.get(key, 0)
        if pair[0] == pair[1] or (slack and abs(pair[0] - pair[1]) <= slack):
            continue
        a, b = (valuation.of_outcome(x) if is_sympy(x) else valuation.number(x) for x in pair)
        is_rough = has_floats or any(map(is_sympy, pair))
        if not (is_rough and math.isclose(a, b, rel_tol=ROUNDING, abs_tol=ROUNDING * has_floats)):
            return key[1], *pair
    return None
