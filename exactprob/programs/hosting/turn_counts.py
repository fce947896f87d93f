"""How many turns a loop will have, and how often each outcome comes in them."""

import ast
import itertools
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np

from exactprob.programs.hosting.loop_entries import IdealTurn
from exactprob.programs.lifting.expression_paths import Values, is_pure, package_of
from exactprob.programs.lifting.loop_shapes import LoopShape
from exactprob.programs.lifting.tally_forms import LoopTally, TallyForm, amounts_in

Counts = dict[str, list[tuple[Any, Any]]]
"""For each tally: outcomes, each with how often it comes."""
_SHUFFLED = 2_000_000


def indices_of(iterable: Any) -> Sequence[Any] | None:
    """What a `for` goes through, if that is fixed beforehand."""
    if package_of(iterable) == "tqdm":
        iterable = iterable.iterable
    if isinstance(iterable, itertools.repeat):
        return range(operator.length_hint(iterable)) or None
    if type(iterable) is np.ndarray and iterable.ndim:
        return list(iterable)
    return iterable if isinstance(iterable, range | list | tuple) else None


def counted_by(shape: LoopShape, values: Values) -> range | None:
    """The values that a counting `while`'s variable goes through."""
    assert isinstance(shape.node, ast.While)
    counter, step = (shape.index, shape.step) if shape.step else (shape.goal, 1)
    test, start = shape.node.test, values.get(counter or "")
    match test:
        case ast.Compare(ast.Call(ast.Name("len")), [_], [limit]) if isinstance(start, list):
            start = len(start)
        case ast.Name():
            limit = ast.Constant(0)
        case ast.Compare(ast.Name(name), [_], [limit]) if name == counter:
            pass
        case ast.Compare(limit, [_], [ast.Name(name)]) if name == counter:
            pass
        case _:
            return None
    if not isinstance(start, Integral) or not is_pure(limit, values):
        return None
    end = None
    with suppress(Exception):  # The loop's own test will raise it again.
        end = eval(ast.unparse(limit), {}, values)
    if not isinstance(end, Real) or not math.isfinite(end):
        return None
    distance = (float(end) - int(start)) * step
    is_inclusive = isinstance(getattr(test, "ops", [None])[0], ast.LtE | ast.GtE)
    turns = math.floor(distance) + 1 if is_inclusive else math.ceil(distance)
    return range(int(start), int(start) + turns * step, step)


def share_counted(
    goal: str,
    tallies: Sequence[LoopTally],
    ideal: IdealTurn | None,
    seen: Sequence[Mapping[str, Any]],
) -> Any:
    """The share of the turns that bring a `while` nearer to its limit."""
    tally = next(x for x in tallies if x.path == goal)
    law = ideal.law if ideal else [(x, Fraction(1, len(seen))) for x in seen]
    if tally.form is TallyForm.ITEM:
        return sum(p for x, p in law if x[goal] is not None or not tally.may_skip)
    return ideal.means[goal] if ideal else sum(x[goal] * p for x, p in law)


def scaled_up(outcomes: Sequence[Mapping[str, Any]], turns: int) -> Counts:
    times = _whole([Fraction(1, len(outcomes))] * len(outcomes), turns)
    return {
        name: [(x[name], n) for x, n in zip(outcomes, times, strict=True)] for name in outcomes[0]
    }


def ideal_counts(
    ideal: IdealTurn,
    tallies: Sequence[LoopTally],
    seen: Sequence[Mapping[str, Any]],
    turns: int,
    order: int,
) -> Counts:
    """`turns` times the answer. It is rounded where the turns in `seen` added whole numbers.

    Lists of two entries may be compared item by item, so each entry needs an `order` of its own.
    """
    counts: Counts = {}
    rows = _in_any_order(ideal.law, turns, order)
    for tally in tallies:
        mean = ideal.means.get(tally.name)
        if mean is None:
            counts[tally.name] = [(outcome[tally.name], n) for outcome, n in rows]
        elif tally.form is TallyForm.KEY:
            pairs = zip(mean, _whole(mean.values(), turns), strict=True)
            counts[tally.name] = [(key, n) for key, n in pairs if n]
        else:
            is_one = tally.form is TallyForm.AMOUNT
            added = [x[tally.name] for x in seen]
            amounts = added if is_one else [y for x in added for y in amounts_in(x).values()]
            to_number = round if all(isinstance(x, Integral | np.bool_) for x in amounts) else float
            totals = (
                to_number(mean * turns)
                if is_one
                else {k: to_number(x * turns) for k, x in mean.items()}
            )
            counts[tally.name] = [(totals, 1)]
    return counts


def rounded_away(
    ideal: IdealTurn, tallies: Sequence[LoopTally], turns: int, counts: Counts
) -> list[str]:
    """The tallies with an outcome that comes in no ideal turn, or whose total was moved by 1%."""
    amounts = (x.name for x in tallies if x.form is TallyForm.AMOUNT)
    moved = [
        x
        for x in amounts
        if not math.isclose(counts[x][0][0], ideal.means[x] * turns, rel_tol=0.01)
    ]
    chances = {x.name: [p for _, p in ideal.law] for x in tallies if x.name not in ideal.means}
    chances |= {x.name: [*ideal.means[x.name].values()] for x in tallies if x.form is TallyForm.KEY}
    return moved + [name for name, law in chances.items() if 0 in _whole(filter(None, law), turns)]


def _in_any_order(law: Sequence[tuple[Any, Any]], turns: int, seed: int) -> list[tuple[Any, int]]:
    """A program that looks at its first hundred results should not find them sorted."""
    outcomes, times = [x for x, _ in law], _whole([p for _, p in law], turns)
    if turns > _SHUFFLED or not law:
        return list(zip(outcomes, times, strict=True))
    order = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(law)), times))
    return [(outcomes[i], 1) for i in order.tolist()]


def _whole(chances: Iterable[Any], turns: int) -> list[int]:
    """The running total is rounded, so no error builds up and each quantile is right."""
    ends = [round(total * turns) for total in itertools.accumulate(chances, initial=0)]
    return [b - a for a, b in itertools.pairwise(ends)]
