"""What `solve` gives for several values of a simulator's parameters."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from numbers import Real
from typing import TYPE_CHECKING, Any

from exactprob.core.float_reading import AsWritten
from exactprob.core.numerals import decimal_text, has_symbols
from exactprob.core.outcomes import jsonable, truth_of
from exactprob.core.simulator import assignments
from exactprob.errors import InputError
from exactprob.harness.verdicts.warning import warn
from exactprob.plots.charts import Axis, Chart, Role, Series
from exactprob.plots.text import aligned, visible
from exactprob.solving import answer_views
from exactprob.solving.answer import Answer
from exactprob.solving.quantities import Quantity, finite_float
from exactprob.wording import Message

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMED = 5
_LIKELIEST = 3


class Sweep(Mapping[Any, Answer]):
    """A mapping from a parameter's values to their answers. With several, each key is a tuple.

    Args:
        name: What was solved.
        parameters: The names of the parameters that vary.
        answers: The answer for each key.

    Examples:
        >>> from exactprob import solve
        >>> def a_six(rng, dice):
        ...     return any(rng.randint(1, 6) == 6 for _ in range(dice))
        >>> sweep = solve(a_six, over={"dice": range(1, 6)})
        >>> sweep.first(lambda chance: chance > 0.5), sweep[4].mean
        (4, Fraction(671, 1296))
    """

    def __init__(self, name: str, parameters: Sequence[str], answers: Mapping[Any, Answer]) -> None:
        self.name, self.parameters, self._answers = name, tuple(parameters), dict(answers)

    def __getitem__(self, key: Any) -> Answer:
        return self._answers[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._answers)

    def __len__(self) -> int:
        return len(self._answers)

    def best(self, *, lowest: bool = False) -> Any:
        """The key with the highest mean. It warns if intervals overlap, so that another may be.

        Args:
            lowest: Whether the lowest mean is the best.
        """
        key, rivals = self._extreme(lowest)
        if rivals and not self._are_exact([key, *rivals]):
            warn(self._extreme_note(lowest))
        return key

    def first(self, predicate: Callable[[Any], Any]) -> Any:
        """The first key whose mean meets a condition, or None.

        It warns if the condition changes within the interval of that mean, or of an earlier one.

        Args:
            predicate: A function of the mean. It is tried at both ends of each interval too. A
                float that it compares with is the decimal that was written.
        """
        found, doubtful = None, []
        for key, mean in self._means().items():
            points = (
                AsWritten(x) if type(x) is Fraction else x for x in (mean.value, *mean.interval)
            )
            results = [truth_of(predicate(x), "The predicate") for x in points]
            doubtful += [key] if len(set(results)) > 1 else []
            if results[0]:
                found = key
                break
        if doubtful:
            warn(f"The intervals leave open whether the condition holds at {self._list(doubtful)}.")
        return found

    def plot(self) -> Figure:
        """A matplotlib figure of the means, with their intervals."""
        from exactprob.plots.drawing import draw

        return draw(self._chart(), titled=True)

    def to_json(self) -> dict[str, Any]:
        """All of it as plain data, as `exactprob solve --json` prints it."""
        rows = [
            {"at": {name: jsonable(x) for name, x in self._case(key).items()}, **answer.to_json()}
            for key, answer in self.items()
        ]
        return {"name": self.name, "over": list(self.parameters), "answers": rows}

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> list[Message]:
        rows = [[visible(cell) for cell in row] for row in (self._head(), *self._rows())]
        notes = (f"  {note}" for note in self._notes())
        return answer_views.as_messages([self.name, *aligned(rows), *notes])

    def _repr_html_(self) -> str:
        parts = [f"<p><strong>{answer_views.escaped(self.name)}</strong></p>"]
        parts += [answer_views.picture(self._chart())] if self._has_means() else []
        parts.append(answer_views.table(self._rows(), self._head()))
        return answer_views.block(parts, self._notes())

    def _has_means(self) -> bool:
        return all(x.mean is not None and not has_symbols(x.mean) for x in self.values())

    def _means(self) -> dict[Any, Quantity]:
        if not self._has_means():
            raise InputError(
                f"The means of {self.name} are not all numbers, so they cannot be compared. "
                "Measure a number or an event, with of=."
            )
        return {key: answer.figures["mean"] for key, answer in self.items()}

    def _are_exact(self, keys: list[Any]) -> bool:
        return all(self[key].grade == "exact" for key in keys)

    def _extreme(self, lowest: bool) -> tuple[Any, list[Any]]:
        """The key that looks best, and the others that may be as good."""
        means = self._means()
        best = (min if lowest else max)(means, key=lambda key: means[key].value)
        low, high = means[best].interval
        others = ((key, mean.interval) for key, mean in means.items() if key != best)
        return best, [key for key, (a, b) in others if (a <= high if lowest else b >= low)]

    def _extreme_note(self, lowest: bool) -> str:
        key, rivals = self._extreme(lowest)
        head = f"{'Lowest' if lowest else 'Highest'} at {self._list([key])}"
        if not rivals:
            return f"{head}."
        if self._are_exact([key, *rivals]):
            return f"{head}, in a tie with {self._list(rivals)}."
        return f"{head} so far, but intervals overlap, so it may be at {self._list(rivals)}."

    def _case(self, key: Any) -> dict[str, Any]:
        return dict(zip(self.parameters, key if len(self.parameters) > 1 else [key], strict=True))

    def _list(self, keys: list[Any]) -> str:
        named = [assignments(self._case(key)) for key in keys[:_NAMED]]
        more = [f"{len(keys) - _NAMED:,} more"] if len(keys) > _NAMED else []
        return "; ".join([*named, *more])

    def _noun(self) -> str:
        if any(answer.mean is None for answer in self.values()):
            return "answer"
        return "chance of True" if all(x._found.is_chance for x in self.values()) else "mean"

    def _head(self) -> list[str]:
        return [*self.parameters, self._noun(), ""]

    def _rows(self) -> list[list[str]]:
        return [
            [*(assignments({"": x})[1:] for x in self._case(key).values()), *_cells(answer)]
            for key, answer in self.items()
        ]

    def _notes(self) -> list[str]:
        notes = []
        if len(self) > 1 and self._has_means():
            notes += [self._extreme_note(lowest) for lowest in (False, True)]
        if levels := [
            x.confidence for x in self.values() if x.grade == "estimated" and x.confidence
        ]:
            joint = answer_views.percent(max(0, 1 - math.fsum(1 - level for level in levels)))
            notes.append(f"The estimated intervals hold together with {joint} confidence.")
        # Rows tend to be estimated for one reason, so the first speaks for all.
        rough = [key for key, answer in self.items() if answer.grade == "estimated"]
        for key in rough[:1]:
            notes += [f"At {self._list([key])}: {x.marked}" for x in self[key]._found.notes]
        assumed: dict[str, list[Any]] = {}
        for key, answer in self.items():
            for assumption in answer.assumptions:
                assumed.setdefault(assumption, []).append(key)
        lines = [
            f"Assumed{'' if len(keys) == len(self) else f' at {self._list(keys)}'}: {assumption}"
            for assumption, keys in sorted(assumed.items(), key=lambda pair: -len(pair[1]))
        ]
        more = ["Each answer lists the rest of its assumptions."] if len(lines) > _NAMED else []
        return [*notes, *lines[:_NAMED], *more]

    def _chart(self) -> Chart:
        """The first parameter runs across, and each value of the others has its series."""
        means, (across, *others) = self._means(), self.parameters
        firsts = list(dict.fromkeys(self._case(key)[across] for key in self))
        is_scale = all(isinstance(x, Real) and not isinstance(x, bool) for x in firsts)
        groups: dict[str, dict[float, Quantity]] = {}
        for key, mean in means.items():
            case = self._case(key)
            place = case[across] if is_scale else firsts.index(case[across])
            groups.setdefault(assignments({x: case[x] for x in others}), {})[float(place)] = mean
        is_rough = any(mean.grade == "estimated" for mean in means.values())
        roles: tuple[Role, ...] = ("simulated" if is_rough else "exact", "other", "fault", "guide")
        series = tuple(
            _series(label or "estimated" * is_rough, roles[i % len(roles)], points)
            for i, (label, points) in enumerate(groups.items())
        )
        names = () if is_scale else tuple(map(str, firsts))
        return Chart(
            title=self.name, x=Axis(across, names=names), y=Axis(self._noun()), series=series
        )


def _cells(answer: Answer) -> tuple[str, str]:
    if (mean := answer.figures.get("mean")) is not None:
        return mean.figure, mean.certainty
    bars = answer._distribution().histogram()
    shown = (f"{visible(label, 20)}: {decimal_text(p, 4)}" for label, p in bars[:_LIKELIEST])
    return ", ".join([*shown, *["…"] * (len(bars) > _LIKELIEST)]), f"the law is {answer.grade}"


def _series(label: str, role: Role, points: Mapping[float, Quantity]) -> Series:
    columns = zip(*((x.value, *x.interval) for x in points.values()), strict=True)
    values, lows, highs = (tuple(map(finite_float, column)) for column in columns)
    return Series(label, "points", role, tuple(points), values, lows, highs)
