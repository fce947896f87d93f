"""What `solve` gives for one simulator."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from exactprob.core.arguments import rational
from exactprob.core.expected.forms import Solved, Yardstick
from exactprob.core.law import Law
from exactprob.core.numerals import Exact, intended_chance, to_float
from exactprob.errors import InputError, OutOfReachError
from exactprob.solving import answer_views
from exactprob.solving.distributions import Distribution
from exactprob.solving.findings import Findings
from exactprob.solving.quantities import Ends, EventChance, Grade, Quantity, finite_float
from exactprob.wording import VERIFY, Message

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Answer(Solved):
    """A simulator's mean and its whole distribution, each with the certainty that it has.

    An exact or a bounded one can be given to a check as `exact`, with its half-width as slack.

    Examples:
        >>> from exactprob import solve
        >>> dice = solve(lambda rng: rng.randint(1, 6) + rng.randint(1, 6))
        >>> dice.grade, dice.mean, dice.median
        ('exact', Fraction(7, 1), 7)
        >>> dice.chance(lambda total: total >= 10)
        1/6 ≈ 0.166667, exact
    """

    _found: Findings

    @property
    def name(self) -> str:
        """The simulator with its parameters, and what was measured."""
        return self._found.name

    @property
    def grade(self) -> Grade:
        """`"exact"`, `"bounded"` or `"estimated"`: that of the mean, or with none, of the law."""
        return self._found.grade

    @property
    def mean(self) -> Exact | None:
        """A `Fraction` or a formula if it is exact, and else a float. None for labels."""
        return None if self._found.mean is None else self._found.mean.value

    @property
    def interval(self) -> Ends | None:
        """Where the mean lies: by proof, or if it is estimated, with `confidence`.

        The ends are infinite where no interval can be had.
        """
        return None if self._found.mean is None else self._found.mean.interval

    @property
    def std(self) -> float | None:
        """The standard deviation, as a float. `figures["std"]` says how well it is known."""
        std = self._found.std
        if std is None:
            return None
        return std.value if (number := finite_float(std.value)) is None else number

    @property
    def median(self) -> Any:
        """The same as `quantile(0.5)`."""
        return self.quantile(Fraction(1, 2))

    @property
    def law(self) -> Law | None:
        """Exact, partial with its `unexplored` mass, or observed with its `trials`."""
        return None if self._found.distribution is None else self._found.distribution.law

    @property
    def figures(self) -> dict[str, Quantity]:
        """`"mean"`, `"std"`, `"5%"`, `"25%"`, `"median"`, `"75%"` and `"95%"`, as far as known.

        Each has its own `grade`, `value` and `interval`.
        """
        return self._found.figures

    @property
    def confidence(self) -> float | None:
        """The chance, at least, that any one estimated interval holds. None if there is none."""
        return self._found.confidence

    @property
    def trials(self) -> int:
        """How many stand behind the figures that are estimated."""
        return self._found.trials

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the figures take for granted."""
        return self._found.assumptions

    @property
    def notes(self) -> tuple[str, ...]:
        """How it was found and checked, and why it is no better."""
        return self._found.notes

    def quantile(self, q: Any) -> Any:
        """The smallest outcome x with P(outcome ≤ x) ≥ q. It is estimated if the law is.

        Args:
            q: A number from 0 to 1.

        Raises:
            OutOfReachError: The law is bounded, and leaves it open between two outcomes.
        """
        if (found := self._quantile(q)).grade == "bounded":
            raise OutOfReachError(
                f"The bounds leave the {q} quantile open: it lies {found.figure}. "
                "quantile_interval gives both ends."
            )
        return found.value

    def quantile_interval(self, q: Any) -> tuple[Any, Any]:
        """Where that quantile lies: by proof, or if the law is estimated, with `confidence`.

        Args:
            q: A number from 0 to 1.
        """
        return self._quantile(q).interval

    def chance(self, event: Any) -> Quantity:
        """The chance of an event, with its own `grade`, `value` and `interval`.

        Args:
            event: A predicate; a set, list or range of outcomes; or one outcome.
        """
        return EventChance(**vars(self._distribution().chance(event)))

    def plot(self) -> Figure:
        """A matplotlib figure of the distribution."""
        from exactprob.plots.drawing import draw

        return draw(answer_views.chart(self.name, self._distribution()), titled=True)

    def to_json(self) -> dict[str, Any]:
        """All of it as plain data, as `exactprob solve --json` prints it."""
        return answer_views.document(self._found)

    def __float__(self) -> float:
        if self.mean is None:
            raise InputError(f"The outcomes of {self.name} are no numbers, so it has no mean.")
        return to_float(self.mean)

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> list[Message]:
        return answer_views.lines(self._found)

    def _repr_html_(self) -> str:
        return answer_views.markup(self._found)

    def _as_yardstick(self) -> Yardstick:
        if self.grade == "estimated":
            raise InputError(
                f"exact is only an estimate for {self.name}, and noise is not truth. To compare "
                f"two simulators, give same_as(simulator) to {VERIFY}."
            )
        if (mean := self._found.mean) is None:
            assert self.law is not None
            return Yardstick(self.law, self.law.unexplored, self.assumptions)
        if mean.grade == "exact":
            return Yardstick(mean.value, Fraction(0), self.assumptions)
        middle, (low, high) = Fraction(repr(float(mean.value))), map(Fraction, mean.interval)
        return Yardstick(middle, max(high - middle, middle - low), self.assumptions)

    def _distribution(self) -> Distribution:
        if self._found.distribution is None:
            raise OutOfReachError(f"Only the mean of {self.name} is known, and not its law.")
        return self._found.distribution

    def _quantile(self, q: Any) -> Quantity:
        if not 0 <= (level := rational(intended_chance(q, "q"), "q")) <= 1:
            raise InputError(f"q is {q}, but a quantile needs 0 ≤ q ≤ 1.")
        if not (distribution := self._distribution()).has_quantiles:
            raise InputError("A quantile needs outcomes that are numbers, and no symbols.")
        return distribution.quantile(level)
