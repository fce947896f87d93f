"""From what a check was given to the single claims in it, each with its terms and its measure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from exactprob.claims.stating import TERMS, Statement, as_stated
from exactprob.claims.terms import Terms
from exactprob.core.expected import (
    Expected,
    ExpectedJoint,
    ExpectedMeans,
    ExpectedNumber,
    entries_of,
    read_expected,
    with_readings,
)
from exactprob.core.expected.forms import NumberReader
from exactprob.core.fields.entry_order import EntryAt
from exactprob.core.measure import Measure, OfTheWhole
from exactprob.core.numerals import counted, exact_text
from exactprob.errors import InputError


@dataclass(frozen=True)
class Part:
    """One claim of a check."""

    expected: Expected
    terms: Terms
    measure: Measure
    name: str
    """What tells it from the check's other claims, or from the whole outcome. It may be empty."""


@dataclass(frozen=True)
class Plan:
    """The claims of one check."""

    parts: tuple[Part, ...]
    whole: Expected | None
    """What they say together, if the result is to have `parts`."""
    name: str | None
    """The name that the outermost claim was given."""

    def with_tolerance(self, tol: Any) -> Plan:
        """In place of every claim's own."""
        parts = (replace(p, terms=replace(p.terms, tol=tol, rel_tol=None)) for p in self.parts)
        return replace(self, parts=tuple(parts))

    def place_of(self, part: Part) -> int:
        return next(place for place, one in enumerate(self.parts) if one is part)

    @property
    def text(self) -> str:
        return (self.whole or self.parts[0].expected).text


@dataclass(frozen=True)
class _Inherited:
    """What a claim takes from the check, and from the claims around it."""

    terms: Terms
    conditions: tuple[Any, ...] = ()
    selectors: tuple[Any, ...] = ()
    names: tuple[str, ...] = ()
    field: Any = None
    """The one that `all_of` named, if `selectors` still ends in it."""

    def within(self, options: Mapping[str, Any]) -> _Inherited:
        """Conditions add up, since each is about the whole outcome. Other options replace."""
        terms = {key: options[key] for key in TERMS if key in options}
        if "tol" in terms or "rel_tol" in terms:
            terms = {"tol": None, "rel_tol": None} | terms
        if callable(of := options.get("of")) and self.field is not None:
            of = OfTheWhole(of, self.field)
        return _Inherited(
            replace(self.terms, **terms),
            (*self.conditions, options.get("given")),
            self.selectors if of is None else (of,),
            self.names if options.get("name") is None else (*self.names, str(options["name"])),
            self.field if of is None else None,
        )

    def sharing(self, count: int) -> _Inherited:
        return replace(self, terms=self.terms.with_share_of_alpha(count))

    def part(self, expected: Expected) -> Part:
        measure = Measure()
        for condition in self.conditions:
            measure = measure.then(given=condition)
        for selector in self.selectors:
            measure = measure.then(of=selector)
        terms = self.terms
        if expected.slack:
            terms = replace(terms, slack=terms.read_slack() + expected.slack)
        return Part(expected, terms, measure, ", ".join(self.names) or measure.words)


def plan_for(
    exact: Any, terms: Terms, parameters: Mapping[str, Any], of: Any = None, given: Any = None
) -> Plan:
    if isinstance(exact, Plan):
        return exact
    name = None
    if isinstance(exact, Statement):
        name = exact.options.get("name")
        exact = replace(exact, options={**exact.options, "name": None})
    planner = _Planner(parameters)
    parts = tuple(planner.parts(exact, _Inherited(terms).within({"of": of, "given": given})))
    whole = planner.groups[0] if planner.groups else None
    if whole is not None and not whole.text:
        whole = replace(whole, text=f"all of {counted(len(parts), 'claim')}")
    notes = (note for group in planner.groups for note in group.notes)
    return Plan(parts, whole and replace(whole, notes=tuple(dict.fromkeys(notes))), name)


class _Planner:
    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._parameters = parameters
        self.groups: list[Expected] = []
        """Each thing that was split into several claims, the outermost first."""

    def parts(self, exact: Any, around: _Inherited) -> Iterator[Part]:
        if not isinstance(exact := as_stated(exact), Statement):
            expected = read_expected(exact, self._parameters, has_bounds=around.terms.is_mean)
            yield from self._split(expected, around)
            return
        around = around.within(exact.options)
        if exact.read is None:
            yield from self._members(exact, around)
        elif exact.is_per_entry and any(entries_of(number) for number in exact.numbers):
            yield from self._entries(exact, around)
        else:
            read = NumberReader(self._parameters, around.terms.is_mean)
            expected = exact.read(read, around.terms.is_mean, *exact.numbers)
            yield around.part(with_readings(expected, read, exact.numbers))

    def _members(self, group: Statement, around: _Inherited) -> Iterator[Part]:
        if group.is_group:
            self.groups.append(Expected(value=group, text="", notes=group.notes))
        for key, member in group.members:
            inner = around.sharing(len(group.members))
            if key is not None:
                is_named = isinstance(member, Statement) and member.options.get("name") is not None
                name = f"entry {key}" if isinstance(key, Integral) else str(key)
                names = inner.names if is_named else (*inner.names, name)
                inner = replace(inner, selectors=(*inner.selectors, key), names=names, field=key)
            yield from self.parts(member, inner)

    def _split(self, expected: Expected, around: _Inherited) -> Iterator[Part]:
        if isinstance(expected, ExpectedJoint):
            self.groups.append(expected)
            inner = around.sharing(len(expected.parts))
            for name, part in expected.parts.items():
                yield replace(inner, names=(*inner.names, name)).part(part)
        elif isinstance(expected, ExpectedMeans) and around.terms.is_per_entry:
            self.groups.append(expected)
            for mean, inner in zip(expected.value, _each_entry(expected, around), strict=True):
                text, rounding = exact_text(mean), expected.rounding
                yield inner.part(ExpectedNumber(value=mean, text=text, rounding=rounding))
        else:
            yield around.part(expected)

    def _entries(self, statement: Statement, around: _Inherited) -> Iterator[Part]:
        vectors = [entries_of(number) for number in statement.numbers]
        first, *others = filter(None, vectors)
        if any(other.order != first.order for other in others):
            raise InputError("The two limits have different entries. Give both the same ones.")
        self.groups.append(Expected(value=statement, text=""))
        for place, inner in enumerate(_each_entry(first, around)):
            pairs = zip(statement.numbers, vectors, strict=True)
            numbers = tuple(vector.value[place] if vector else x for x, vector in pairs)
            yield from self.parts(replace(statement, options={}, numbers=numbers), inner)


def _each_entry(vector: ExpectedMeans, around: _Inherited) -> Iterator[_Inherited]:
    around = around.sharing(len(vector.labels))
    for place, terms in enumerate(around.terms.for_each_entry(vector.order)):
        selectors = (*around.selectors, EntryAt(vector.order, place))
        names = (*around.names, vector.labels[place])
        yield replace(around, terms=terms, selectors=selectors, names=names)
