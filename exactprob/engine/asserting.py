"""`assert_exact`: a simulator's exact answer against an expected one."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any

from exactprob.engine.answers import find_law, find_mean
from exactprob.engine.calculation import Calculation, SimulatorRaised
from exactprob.engine.context import REWARDS
from exactprob.engine.graph import Graph
from exactprob.engine.limits import MAX_PATHS, MAX_SECONDS, MAX_STATES, Budget
from exactprob.engine.machine import Start
from exactprob.engine.witness import draws_to
from exactprob.errors import ExactProbWarning, InputError, OutOfReachError, SimulatorError
from exactprob.law import Law
from exactprob.numerals import Exact, decimal_text, exact_number, is_sympy, short_text

_ROWS = 6
_WITNESS_SECONDS = 10


class SimulatorFailed(SimulatorError, AssertionError):
    """An exception in the simulator, which fails the assertion too."""


def assert_exact(
    simulator: Callable[..., Any],
    expected: Any,
    *,
    rng: str | None = None,
    max_states: int = MAX_STATES,
    max_paths: int = MAX_PATHS,
    max_seconds: float = MAX_SECONDS,
) -> None:
    """Fail unless the simulator's exact mean, or its exact law, is the expected one.

    A number, or text for one, is a mean or a probability. A mapping is the whole law. There is no
    tolerance, and an answer that cannot be known raises `OutOfReachError`: it never passes.

    >>> assert_exact(lambda rng: rng.randint(1, 6) > 4, "1/3")
    """
    __tracebackhide__ = True
    calculation = Calculation(simulator, Budget(max_states, max_paths, max_seconds), rng)
    expected = getattr(expected, "formula", expected)
    try:
        if hasattr(expected, "items"):
            law = _expected_law(expected)
            failure = _compare_laws(calculation, law, find_law(calculation), rng)
        elif is_sympy(expected) and type(expected).__name__ == "Lambda":
            actual = find_law(calculation)
            failure = _compare_laws(calculation, _law_on(actual, expected), actual, rng)
        else:
            failure = _compare_means(calculation, exact_number(expected, "The expected value"))
    except SimulatorRaised as error:
        raise SimulatorFailed(str(error)) from error.__cause__
    if failure:
        raise AssertionError("\n".join(failure))


def _expected_law(expected: Any) -> Law:
    if isinstance(expected, Law):
        if expected.trials is not None:
            raise InputError(
                "The expected law holds observed frequencies, which are not exact. "
                "Give exact probabilities, from exact_law or derive."
            )
        if expected.unexplored:
            raise OutOfReachError(
                f"The expected law leaves a mass of {decimal_text(expected.unexplored, 3)} "
                "unexplored, so nothing can be shown to equal it. Compare the means instead."
            )
        return expected
    law = Law({_plain(outcome): chance for outcome, chance in expected.items()})
    if not _equal(total := sum(law.values(), Fraction(0)), Fraction(1)):
        raise InputError(
            f"The expected probabilities add up to {short_text(total)}, not 1. "
            'Give them all, and exactly, as Fraction(1, 3) or "1/3".'
        )
    return law


def _law_on(actual: Law, chance: Any) -> Law:
    """A formula for each outcome's chance. Where a law matches a whole law, it has no mass left.

    The neighbouring outcomes are tried too, which exposes a formula that is not a law.
    """
    _require_values(chance.free_symbols)
    whole = {int(x) + step for x in actual if isinstance(x, int) for step in (-1, 0, 1)}
    return Law({x: chance(x).doit() for x in sorted(whole)})


def _require_values(symbols: set[Any]) -> None:
    if symbols:
        raise InputError(
            f"The expected answer depends on {', '.join(sorted(map(str, symbols)))}, which the "
            "simulator does not use as a symbol. Give it a value, as in derive(name, d=6)."
        )


def _plain(outcome: Any) -> Any:
    return exact_number(outcome) if is_sympy(outcome) and outcome.is_Rational else outcome


def _compare_means(calculation: Calculation, expected: Exact) -> list[str]:
    actual, assumptions, doubts = find_mean(calculation)
    if _equal(actual, expected):
        for doubt in doubts:
            warnings.warn(doubt, ExactProbWarning, stacklevel=3)
        return []
    if not calculation.symbols.seen:
        _require_values(getattr(expected, "free_symbols", set()))
    rows = [("expected", expected), ("simulator", actual), ("difference", actual - expected)]
    return [
        f"{calculation.name} does not have the mean {short_text(expected, 60)}",
        *_table([(name, *_shown(value)) for name, value in rows]),
        *(f"  {note}" for note in assumptions),
    ]


def _compare_laws(
    calculation: Calculation, expected: Law, actual: Law, rng: str | None
) -> list[str]:
    zero = Fraction(0)
    pairs = {x: (expected.get(x, zero), actual.get(x, zero)) for x in {**expected, **actual}}
    wrong = {x: (want, got) for x, (want, got) in pairs.items() if _differ(want, got, actual)}
    if not wrong and actual.unexplored:
        raise OutOfReachError(
            f"{calculation.name} has a mass of {decimal_text(actual.unexplored, 3)} that cannot "
            "be explored, so its law cannot be shown to be the expected one.\n"
            "Compare the means, or check it by sampling with verify()."
        )
    if not wrong:
        return []
    worst = sorted(wrong, key=lambda x: -_size(wrong[x][1] - wrong[x][0]))[:_ROWS]
    rows = [
        (f"{x!r:.40}", *(" ".join(_shown(p)) for p in wrong[x]), _gap(*wrong[x])) for x in worst
    ]
    lines = [
        f"{calculation.name} does not have the expected law: "
        f"{len(wrong):,} of {len(pairs):,} outcomes differ",
        *_table([("outcome", "expected", "simulator", "difference"), *rows]),
    ]
    if impossible := [x for x, (want, _) in wrong.items() if want == 0]:
        lines.append(f"The outcome {impossible[0]!r:.60} should be impossible.")
        if draws := _witness(calculation.simulator, rng, impossible[0]):
            lines[-1] += " These draws lead to it:"
            lines += [f"  {draw}" for draw in draws]
    if actual.unexplored:
        lines.append(f"  Unexplored mass: {decimal_text(actual.unexplored, 3)}")
    return lines + [f"  {note}" for note in actual.assumptions]


def _differ(want: Exact, got: Exact, law: Law) -> bool:
    if law.unexplored:
        return not got <= want <= got + law.unexplored
    return not _equal(want, got)


def _equal(a: Exact, b: Exact) -> bool:
    """Equality is only ever proved. Two values that cannot be told apart are refused."""
    if not is_sympy(a) and not is_sympy(b):
        return bool(a == b)
    import sympy

    gap = sympy.sympify(a - b).doit()
    # A symbol is known by its name, whatever has been assumed about it.
    gap = gap.xreplace({symbol: sympy.Symbol(symbol.name) for symbol in gap.free_symbols})
    if gap.is_rational_function() and gap.free_symbols and not gap.has(sympy.Function):
        gap = sympy.cancel(gap)
    if gap == 0 or sympy.simplify(gap) == 0:
        return True
    symbols = sorted(gap.free_symbols, key=str)
    for base in (3, 7, 11):
        point = {
            s: sympy.Rational(base - 1, base * (len(symbols) + i) + 1)
            for i, s in enumerate(symbols)
        }
        with suppress(sympy.core.evalf.PrecisionExhausted):
            if gap.subs(point).evalf(30, strict=True, maxn=1000).is_nonzero:
                return False
    raise OutOfReachError(
        f"{short_text(a, 60)} and {short_text(b, 60)} can be neither proved equal nor told apart. "
        "Simplify the expected value."
    )


def _witness(simulator: Any, rng: str | None, outcome: Any) -> list[str]:
    calculation = Calculation(simulator, Budget(max_seconds=_WITNESS_SECONDS), rng)
    calculation.dropped.add(REWARDS)

    def work(graph: Graph, start: Callable[..., Start]) -> list[str]:
        found: list[int] = []
        graph.on_outcome = lambda node, _: found.extend([node] * (graph.outcomes[node] == outcome))
        graph.add_start(start())
        while not found and len(graph.rows) < len(graph.queue):
            graph.expand_next()
        return draws_to(graph, graph.arrivals[found[0]]) if found else []

    try:
        return calculation.run(work, for_mean=False, cuts_below=Fraction(1, 1000))
    except OutOfReachError:
        return []  # The failure stands without its example.


def _shown(value: Exact) -> tuple[str, str]:
    exact, rounded = short_text(value, 44), decimal_text(value, 9)
    return exact, "" if exact == rounded or exact[0] == "≈" else f"({rounded})"


def _gap(want: Exact, got: Exact) -> str:
    gap = got - want
    return ("+" if type(gap) is Fraction and gap > 0 else "") + decimal_text(gap, 3)


def _size(gap: Exact) -> Any:
    return 0 if getattr(gap, "free_symbols", None) else abs(gap)


def _table(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
