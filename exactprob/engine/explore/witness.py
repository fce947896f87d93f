"""The draws that lead to a node of the graph, found by running that path again."""

from __future__ import annotations

import sys
from contextlib import suppress
from types import FrameType
from typing import Any

from exactprob.core.numerals import short_text
from exactprob.core.source import Place
from exactprob.engine.explore.graph import Graph, Move
from exactprob.engine.lowering.scope import DRAWS
from exactprob.engine.signals import ENGINE_FOLDER, current_place
from exactprob.engine.values.integers import LazyInteger
from exactprob.engine.values.uniform import LazyUniform
from exactprob.markov.weights import Ratio, to_exact

_SHOWN = 16
_NAMES = {"repeat": "the repeated draws", "shuffle_top": "the shuffle", "pop_any": "the deck"}
_DRAWING = DRAWS | {"repeat", "_choices_unordered", "_sample_unordered"}


def draws_to(graph: Graph, step: Move) -> list[str]:
    """One line for each draw on a shortest way to the end of this step."""
    steps = [step]
    while graph.arrivals[steps[-1][0]][0] >= 0:
        steps.append(graph.arrivals[steps[-1][0]])
    lines = [line for each in reversed(steps) for line in _replay(graph, each)]
    if len(lines) > _SHOWN:
        lines[_SHOWN // 2 : -_SHOWN // 2] = [f"… {len(lines) - _SHOWN:,} more draws"]
    return lines


def _replay(graph: Graph, step: Move) -> list[str]:
    node, taken, sizes = step
    draws: list[tuple[Place | None, str, Any]] = []
    outermost: list[FrameType] = []

    def listen(frame: FrameType, event: str, result: Any) -> None:
        code = frame.f_code
        if event == "call" and not outermost:
            if code.co_name in _DRAWING and code.co_filename.startswith(ENGINE_FOLDER):
                outermost.append(frame)
        elif event == "return" and outermost and frame is outermost[0]:
            outermost.clear()
            shown = frame.f_locals["x"] if code.co_name == "shuffle" else result
            name = _NAMES.get(code.co_name, code.co_name.removesuffix("_unordered").lstrip("_"))
            if shown is not None and not (type(shown) is list and not shown):
                draws.append(
                    (current_place(), name, shown.copy() if type(shown) is list else shown)
                )

    graph.attempt.walker.begin(taken, sizes)
    previous = sys.getprofile()
    sys.setprofile(listen)
    try:
        with suppress(Exception, SystemExit):
            graph.machine.run(graph.states[node])
    finally:
        sys.setprofile(previous)
    return [
        f"{f'line {place.line}: ' if place else ''}{name} gave {_text(value):.200}"
        for place, name, value in draws
    ]


def _text(value: Any) -> str:
    """A lazy draw is shown by what the path has learned of it."""
    if type(value) is LazyUniform or type(value) is LazyInteger:
        box, constraints = value.polytope.part(value.form.terms)
        if Ratio in map(type, [value.form.constant, *value.form.terms.values()]):
            return "a number"
        low, high = (short_text(to_exact(end)) for end in value.form.span(box))
        if low == high:
            return low
        return f"a number from {low} to {high}" + (
            " that suits the comparisons" if constraints else ""
        )
    if hasattr(type(value), "tolist"):
        value = value.tolist()
    if type(value) is list:
        return f"[{', '.join(map(_text, value))}]"
    return repr(value)
