"""What the constructors of claims give: a claim as it was written, not yet read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from numbers import Integral
from typing import Any, TypedDict, Unpack

from exactprob.core.expected import Expected
from exactprob.core.expected.forms import Solved
from exactprob.core.expected.sympy_laws import is_sympy_law
from exactprob.core.fields import FieldBesideOptions
from exactprob.core.law import Law
from exactprob.core.numerals import is_sympy
from exactprob.errors import InputError

TERMS = ("tol", "rel_tol", "bounds", "variance", "slack", "alpha", "beta")
_OPTIONS = ("of", "given", "name", *TERMS)
_LIKE_FIELDS = ("alpha", "beta", "variance", "name", "slack")
_EACH_ALONE = "Each field was checked by itself, and not how the fields depend on each other."


class ClaimOptions(TypedDict, total=False):
    """What each claim takes, for type checkers."""

    of: Any
    given: Callable[[Any], Any] | None
    name: str | None
    tol: Any
    rel_tol: Any
    bounds: Any
    variance: Any
    slack: Any
    alpha: float | None
    beta: float | None


@dataclass(frozen=True)
class Statement:
    """A claim with its own options. Its numbers may depend on a simulator's parameters."""

    options: Mapping[str, Any]
    read: Callable[..., Expected] | None = None
    """Takes a `NumberReader`, whether bounds or a variance are given, and then `numbers`."""
    numbers: tuple[Any, ...] = ()
    is_per_entry: bool = False
    """Whether sequences or mappings among the numbers make it one claim for each entry."""
    members: tuple[tuple[Any, Any], ...] = field(default=())
    """Without `read`: the claims that it holds, each with the part that it is about, if any."""
    is_group: bool = False
    notes: tuple[str, ...] = ()
    """What the result of a group must say of how it is checked."""

    def __post_init__(self) -> None:
        for option in self.options.keys() - set(_OPTIONS):
            raise InputError(
                f"A claim has no option {option}. It takes {', '.join(_OPTIONS)}. The others, "
                "such as seed and max_trials, go to the check."
            )

    def __bool__(self) -> bool:
        raise InputError("A claim is neither true nor false yet. Pass it to assert_agrees.")

    def with_values(self, value_of: Callable[[Any], Any], values: Mapping[str, Any]) -> Statement:
        """With each number, term and member worked out at these values of the parameters."""
        return replace(
            self,
            options={key: value_of(x) if key in TERMS else x for key, x in self.options.items()},
            numbers=tuple(map(value_of, self.numbers)),
            members=tuple((key, value_of(member)) for key, member in self.members),
        )


def claim(exact: Any, **options: Unpack[ClaimOptions]) -> Statement:
    """Any exact answer, with options of its own.

    Args:
        exact: Whatever `verify` takes: a number, a vector of means, a law, or another claim.
        **options: `of`, `given`, `name`, `tol`, `rel_tol`, `bounds`, `variance`, `slack`, `alpha`
            and `beta`. Those that are left out are the check's.

    Examples:
        >>> from exactprob import verify
        >>> even = claim("1/3", given=lambda face: face % 2 == 0, of=lambda face: face == 6)
        >>> print(verify(lambda rng: rng.randint(1, 6), even, tol=0.03).verdict)
        agrees
    """
    return Statement(options, members=((None, exact),))


def all_of(*claims: Any, **fields: Any) -> Statement:
    """Several claims, judged on one stream of trials. They share alpha.

    Args:
        *claims: Exact answers or claims, each about the whole outcome unless it has an `of`.
        **fields: The same, each about the outcome's field of that name. The name of an option,
            such as `tol` or `given`, is that option, unless its value is a claim. If the outcome
            has a field such as `alpha` or `variance` too, that is an error.

    Returns:
        A claim whose result has one `Agreement` for each in `parts`.

    Examples:
        >>> from exactprob import verify
        >>> def roll(rng):
        ...     face = rng.randint(1, 6)
        ...     return {"six": face == 6, "face": face}
        >>> both = all_of(six="1/6", face=claim("7/2", bounds=(1, 6)), tol=0.05)
        >>> [str(part.verdict) for part in verify(roll, both).parts]
        ['agrees', 'agrees']
    """
    options = {k: x for k, x in fields.items() if k in _OPTIONS and not isinstance(x, Statement)}
    named = [(key, member) for key, member in fields.items() if key not in options]
    if not claims and not named:
        raise InputError("all_of has no claims, so it could not fail. Give it at least one.")
    if doubtful := tuple(x for x in _LIKE_FIELDS if x in options):
        named = [(FieldBesideOptions(key, doubtful), member) for key, member in named]
    return Statement(options, members=(*((None, one) for one in claims), *named), is_group=True)


def as_stated(exact: Any) -> Any:
    """A mapping or a sequence that holds laws or claims is one claim for each of those fields."""
    if isinstance(exact, Law) or not isinstance(exact, Mapping | list | tuple):
        return exact
    fields = exact._asdict() if hasattr(exact, "_asdict") else exact
    members = tuple(fields.items() if isinstance(fields, Mapping) else enumerate(fields))
    if not any(_is_no_number(member) for _, member in members):
        return exact
    for key, _ in members:
        if not isinstance(key, str | Integral) or isinstance(key, bool):
            raise InputError(
                f"exact holds laws, so its keys are fields of the outcome, but one is {key!r:.60}. "
                "Give each field's name or its index."
            )
    notes = (_EACH_ALONE,) if len(members) > 1 else ()
    return Statement({}, members=members, is_group=True, notes=notes)


def _is_no_number(given: Any) -> bool:
    """Whether it is a claim, or a whole distribution in any form."""
    if type(given) in (int, float, str, Fraction):
        return False
    if isinstance(given, Solved):
        given = given._as_yardstick().value
    if is_sympy(given := getattr(given, "formula", given)):
        return is_sympy_law(given)
    is_a_law = any(callable(getattr(given, name, None)) for name in ("items", "cdf", "rvs"))
    return is_a_law or isinstance(given, Statement)
