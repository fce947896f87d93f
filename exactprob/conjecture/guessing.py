"""From a simulator to a formula in one of its parameters."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import partial
from typing import Any

import sympy

from exactprob.conjecture.fitting import CHECKS, Fit, Values, fit_formula, usual_families
from exactprob.conjecture.recurrence import Recurrence, recurrences
from exactprob.core.numerals import exact_number, short_text
from exactprob.core.simulator import name_and_parameters
from exactprob.errors import InputError, OutOfReachError
from exactprob.symbolic import Derivation, Parameter, Step
from exactprob.symbolic.balls import Expr

_MAX_VALUES = 200
_RECURRENCES_TRIED = 4


def closed_form(
    simulator: Callable[..., Any], *, over: Mapping[str, Iterable[Any]], **options: Any
) -> Derivation:
    """Guess a formula for the simulator's mean, from its exact values over one parameter.

    The formula is fitted on the first values and must give at least five others exactly. It is
    still a conjecture: `proved` is false.

    Args:
        simulator: As for `exact_mean`, but with one parameter unbound.
        over: That parameter's name, mapped to its values. About twenty are usually enough.
        **options: Those of `exact_mean`.

    Returns:
        The formula, with the values that it was fitted to and checked on.

    Raises:
        OutOfReachError: No formula fits, or a mean cannot be known.

    Examples:
        >>> closed_form(lambda rng, n: rng.randint(1, n), over={"n": range(1, 12)}).formula
        (n + 1)/2
    """
    from exactprob.engine.answers import exact_mean

    name, arguments = _read(over)
    values = {}
    for point, argument in arguments.items():
        try:
            value = exact_mean(partial(simulator, **{name: argument}), **options)
        except OutOfReachError as error:
            error.add_note(f"This was at {name}={argument}. Try a range that leaves it out.")
            raise
        if not isinstance(value, int | Fraction):
            raise OutOfReachError(
                f"At {name}={argument} the mean is {value!s:.80}, and only fractions can be "
                "fitted. Give every other parameter a rational value."
            )
        values[point] = Fraction(value)
    return conjecture(name_and_parameters(simulator)[0], name, values)


def conjecture(title: str, name: str, values: Values) -> Derivation:
    """A formula that gives these values, whose points are in increasing order."""
    n, points = sympy.Symbol(name), list(values)
    fit, recurrence = _search(values, n)
    wrong = fit is None or any(fit.formula.subs(n, x) != y for x, y in values.items())
    if fit is None or wrong:
        shown = ", ".join(short_text(y) for y in itertools.islice(values.values(), 6))
        raise OutOfReachError(
            f"No formula fits the exact values of {title} at {name} = {_listed(points)} with "
            f"{CHECKS} of them to spare. They begin {shown}.\nA longer range allows a longer "
            "formula, and a later start leaves out first values that are exceptions."
        )
    f = sympy.Function("f")
    used, checked = points[: fit.used], points[fit.used :]
    steps = [
        Step(
            f"The simulator's exact mean f was computed at {name} = {_listed(points)}.",
            (sympy.Tuple(*map(f, points[:3])), sympy.Tuple(*(values[x] for x in points[:3]))),
        )
    ]
    sentence = f"This is fitted to the values at {name} = {_listed(used)}."
    if recurrence is None:
        steps.append(Step(sentence, (f(n), fit.formula)))
    else:
        order = len(recurrence.weights)
        rule = recurrence.applied([f(n - i) for i in range(1, order + 1)])
        steps.append(Step(sentence, (f(n), rule), given=n >= points[order]))
        first = sympy.Tuple(*map(f, points[:order])), sympy.Tuple(*map(values.get, points[:order]))
        steps.append(Step("No closed form was found; the recurrence starts from these.", first))
    sentence = f"It also gives the {len(checked)} values at {name} = {_listed(checked)} exactly."
    steps.append(Step(sentence, (f(checked[-1]), sympy.S(values[checked[-1]]))))
    whole = all(isinstance(x, int) for x in points)
    return Derivation(
        title,
        fit.formula,
        tuple(steps),
        proved=False,
        summary=f"A conjecture, checked at {name} = {_listed(checked)}.",
        domain=(Parameter(name, points[0], None if whole else points[-1], whole=whole),),
    )


def _search(values: Values, n: Expr) -> tuple[Fit | None, Recurrence | None]:
    if fit := fit_formula(values, n, usual_families(n)):
        return fit, None
    found = list(itertools.islice(recurrences(values, n), _RECURRENCES_TRIED))
    for recurrence in found:
        terms = recurrence.solutions(n, min(values))
        if terms and (fit := fit_formula(values, n, [terms, (sympy.S.One, *terms)])):
            # The values that chose the terms are no test of them.
            return Fit(fit.formula, max(fit.used, recurrence.used)), None
    if found:
        return Fit(found[0].formula(values, n), found[0].used), found[0]
    return None, None


def _read(over: Mapping[str, Iterable[Any]]) -> tuple[str, dict[Any, Any]]:
    """The parameter's name, and its arguments by their exact values in increasing order."""
    example = "such as over={'d': range(2, 21)}"
    if not isinstance(over, Mapping) or len(over) != 1:
        raise InputError(f"over needs one parameter, {example}. Fix the others with partial.")
    ((name, given),) = over.items()
    if not (isinstance(name, str) and name.isidentifier()):
        raise InputError(f"over needs a parameter's name, {example}, not {name!r}.")
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise InputError(f"over needs the values of {name}, {example}, not {given!r:.60}.")
    listed = list(itertools.islice(given, _MAX_VALUES + 1))
    arguments = {}
    for argument in listed:
        point = exact_number(argument, name)
        if not isinstance(point, Fraction):
            raise InputError(f"{name} is {argument}, but its values must be rational.")
        arguments[point.numerator if point.denominator == 1 else point] = argument
    if len(arguments) <= CHECKS or len(listed) > _MAX_VALUES:
        raise InputError(
            f"Give {name} from {CHECKS + 1} to {_MAX_VALUES} different values: {CHECKS} are kept "
            "to check the formula. About twenty are usually enough."
        )
    return name, dict(sorted(arguments.items()))


def _listed(points: list[Any]) -> str:
    if len(points) > 2 and all(b - a == 1 for a, b in itertools.pairwise(points)):
        return f"{points[0]}..{points[-1]}"
    return ", ".join(map(str, points))
