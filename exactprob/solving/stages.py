"""The ways to an answer, best first, each with its share of the time."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from exactprob.core.law import Law, tidy
from exactprob.core.measure import Measure
from exactprob.core.numerals import Exact, exact_number, has_symbols
from exactprob.core.outcomes import bounds_text
from exactprob.core.seeds import derived_seed
from exactprob.core.simulator import PROVED_INDEPENDENT, Simulator
from exactprob.engine.enumeration import Bounded, Enumeration
from exactprob.engine.isolation.keeping_state import KeepsStateError
from exactprob.engine.kernel.basics.limits import Budget
from exactprob.engine.long_runs.shares import RandomSharesError
from exactprob.errors import DerivationError, InputError, OutOfReachError, SimulatorError
from exactprob.process.sending import UnsendableError
from exactprob.process.supervising import cpu_seconds
from exactprob.results.figures import rounded_up
from exactprob.solving.distributions import ObservedCounts, ProvedLaw
from exactprob.solving.findings import Findings
from exactprob.solving.quantities import NO_INTERVAL, Quantity
from exactprob.solving.real_trials import Glimpse, Sample, first_trials, play, yields
from exactprob.solving.sampled_means import TRUTH_VALUES, sampled_mean
from exactprob.wording import BOUNDS, ONE_TURN, PROVE, Option

LONG_RUN = Option("long_run", "True")
_FIRST, _ENGINE, _PROOFS = 0.1, 0.8, 0.9
"""The share of the time by which each stage ends. Sampling always has the rest."""
_FOR_A_MEAN, _FOR_A_FRACTION = 1, 0.25
"""The seconds for which an exact mean is sought, with no bounds on it and with some, if the engine
was as quick so far."""
_TRIALS_A_SECOND = 50_000
"""An estimate stops at so many for each second that it was allowed in all."""
_PILOT = 10_000
_SHARE_FOR_A_LAW = 0.1
"""Of the time and the trials, where the mean is settled and only the histogram is left."""
_ROUGH = 1e-3
"""Sampling may do better than bounds that are wider than this, for a number about 1."""


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """What `solve` was asked for, apart from the simulator."""

    measure: Measure
    bounds: tuple[Fraction, Fraction] | None
    long_run: bool
    tol: Fraction
    max_seconds: float
    alpha: float
    sampling_share: float = 1
    """In a sweep, each estimate is made from fewer trials."""


class Stages:
    """Each stage runs only if those before it left something open."""

    def __init__(self, simulator: Simulator, wanted: Wanted, seed: int) -> None:
        self._simulator, self._wanted, self._seed = simulator, wanted, seed
        self._began = cpu_seconds()
        name = ", ".join(filter(None, [simulator.label, wanted.measure.words]))
        self._found = Findings(name, is_long_run=wanted.long_run)
        self._glimpse = Glimpse()
        self._refusals: list[OutOfReachError] = []

    def findings(self) -> Findings:
        if any(map(has_symbols, self._simulator.parameters.values())):
            return self._formula()
        self._play_first()
        if self._simulator.is_batch:
            self._refusals.append(OutOfReachError("The engine cannot follow a batch."))
        else:
            self._enumerate()
        if self._found.mean is None and self._may_be_proved():
            self._prove()
        if self._lacks_mean() or self._lacks_law():
            self._estimate()
        self._require_outcomes()
        return self._found.noting(self._what_is_open())

    def _what_is_open(self) -> str:
        """Where a partial law leaves a figure open, and no trial has stood in."""
        found, law = self._found, self._found.distribution
        if found.trials or law is None or not law.is_of_numbers:
            return ""
        if found.mean is None:
            return (
                "It has no mean here: what is unexplored may hold an outcome of any size, and no "
                f"trial could be kept. If the outcomes have limits, give {BOUNDS}."
            )
        if found.std is not None and found.std.grade == "estimated":
            return "The std is that of the explored part alone. The rest could change it greatly."
        return ""

    def _formula(self) -> Findings:
        """No real trial can be played with a symbol."""
        if self._wanted.long_run:
            raise InputError("The long run needs a number for each symbol. Give them values.")
        try:
            self._take_whole_law(self._engine(self._seconds_until(1 / 2)).law(self._wanted.tol))
        except OutOfReachError as refusal:
            self._refusals.append(refusal)
        if self._lacks_mean():
            self._seek_fraction(self._seconds_until(1))
        if self._found.mean is None and self._found.distribution is None:
            raise self._refusals[-1]
        return self._found

    def _seconds_until(self, share: float) -> float:
        return share * self._wanted.max_seconds - (cpu_seconds() - self._began)

    def _lacks_mean(self) -> bool:
        mean, law = self._found.mean, self._found.distribution
        if mean is None:
            return self._glimpse.may_be_numbers if law is None else law.is_of_numbers
        return mean.grade != "exact" and self._is_rough(mean.width / max(1, abs(mean.value)))

    def _lacks_law(self) -> bool:
        law = self._found.distribution
        return law is None or (not law.has_symbols and self._is_rough(law.unexplored))

    def _is_rough(self, width: float | Fraction) -> bool:
        return width > max(_ROUGH, 2 * float(self._wanted.tol))

    def _play_first(self) -> None:
        wanted = self._wanted
        if yields(self._simulator) and not wanted.long_run:
            raise InputError(
                f"{self._simulator.label} yields its outcomes, so each may depend on the last. "
                f"For their shares in the long run, give {LONG_RUN}."
            )
        seed, seconds = derived_seed(self._seed, "first"), min(_FIRST * wanted.max_seconds, 1)
        self._glimpse = first_trials(self._simulator, wanted.measure, seed, seconds)
        if self._glimpse.is_dependent and not wanted.long_run:
            raise self._dependence_error()

    def _engine(self, seconds: float) -> Enumeration:
        budget = Budget(max_seconds=float(f"{max(seconds, 0.01):.2g}"))
        return Enumeration(self._simulator, budget, self._wanted.bounds, self._wanted.measure)

    def _enumerate(self) -> None:
        """A game that took long to bound is not explored again for a fraction."""
        began, engine = cpu_seconds(), self._engine(self._seconds_until(_ENGINE))
        ask = engine.long_run if self._wanted.long_run else engine.bounded
        try:
            self._take(ask(self._wanted.tol), engine)
        except RandomSharesError:
            raise  # One run would show one of them, as if it were the answer.
        except OutOfReachError as refusal:
            self._refusals.append(refusal)
        except UnsendableError as error:
            self._refusals.append(OutOfReachError(str(error)))
        if self._wanted.long_run or self._keeps_state():
            return
        mean = self._found.mean
        seconds = _FOR_A_MEAN if self._lacks_mean() else _FOR_A_FRACTION * bool(mean)
        if (mean is None or mean.grade != "exact") and cpu_seconds() - began < seconds:
            self._seek_fraction(min(self._seconds_until(_PROOFS), seconds))

    def _take(self, proved: Bounded, engine: Enumeration) -> None:
        law = None if proved.law is None else ProvedLaw(proved.law)
        mean = std = None
        if law is not None and law.is_of_numbers:
            self._require_within_bounds(law)
        if proved.mean is not None:
            mean = Quantity.between(*proved.mean)
        if proved.mean is not None and proved.second_moment is not None:
            (low, high), (least, most) = proved.mean, proved.second_moment
            squares = (0 if low < 0 < high else min(low**2, high**2)), max(low**2, high**2)
            std = Quantity.root_of(Quantity.between(least - squares[1], most - squares[0]))
        elif law is not None and law.fits_floats:
            std = Quantity("estimated", law.moments()[1] ** 0.5, NO_INTERVAL)
        found = replace(self._found, distribution=law, mean=mean, std=std)
        self._found = found.assuming(*engine.assumptions).noting(engine.checked)

    def _take_whole_law(self, law: Law) -> None:
        self._found = replace(self._found, distribution=(proved := ProvedLaw(law)))
        if proved.is_of_numbers and not law.unexplored:
            mean, variance = Quantity.exactly(law.mean()), Quantity.exactly(law.variance())
            self._found = replace(self._found, mean=mean, std=Quantity.root_of(variance))
        self._found = self._found.assuming(*law.assumptions).noting(law.checked)

    def _seek_fraction(self, seconds: float) -> None:
        try:
            mean = (engine := self._engine(seconds)).mean()
        except OutOfReachError as refusal:
            self._refusals.append(refusal)
            return
        except InputError as error:  # Some outcome is no number.
            self._refusals.append(OutOfReachError(error.message.marked))
            return
        self._take_exact_mean(mean)
        self._found = self._found.assuming(*engine.assumptions).noting(engine.checked)

    def _may_be_proved(self) -> bool:
        """Where the obstacle is not its size, but something like a continuous draw."""
        if any(map(_is_a_limit, self._refusals)):
            return False
        is_fresh = not (self._wanted.long_run or self._keeps_state())
        return is_fresh and self._found.distribution is None and self._glimpse.may_be_numbers

    def _prove(self) -> None:
        from exactprob.proving import prove

        seconds = min(self._seconds_until(_PROOFS), self._wanted.max_seconds / 2)
        if self._simulator.asked is not None or seconds <= 0:
            return
        steps: dict[str, Any] = dict(self._wanted.measure.steps)
        try:
            proof = prove(self._simulator.function, **steps, max_seconds=seconds)
        except (DerivationError, InputError, OutOfReachError):
            return
        if proof.proved:
            self._take_exact_mean(exact_number(proof.formula))
            self._found = self._found.noting(f"{PROVE} shows the steps. {proof.summary}")

    def _take_exact_mean(self, mean: Exact) -> None:
        self._found = replace(self._found, mean=Quantity.exactly(mean))
        if self._found.distribution is None and self._glimpse.are_truths and _is_chance(mean):
            chances = {False: tidy(1 - mean), True: mean}
            self._take_whole_law(Law(chances, assumptions=[TRUTH_VALUES]))

    def _keeps_state(self) -> bool:
        """A limit that is met while shared state settles is only a doubt, which a proof ends."""
        is_proved = hasattr(self._simulator.function, PROVED_INDEPENDENT)
        kept = (x for x in self._refusals if isinstance(x, KeepsStateError))
        return any(not (is_proved and _is_a_limit(x)) for x in kept)

    def _estimate(self) -> None:
        wanted, lacks_mean, lacks_law = self._wanted, self._lacks_mean(), self._lacks_law()
        is_side = self._found.mean is not None and not lacks_mean
        share = min(wanted.sampling_share, _SHARE_FOR_A_LAW if is_side else 1)
        seconds = max(self._seconds_until(1), (1 - _PROOFS) * wanted.max_seconds)
        seconds = min(seconds, share * wanted.max_seconds)
        trials = max(round(share * wanted.max_seconds * _TRIALS_A_SECOND), 1000)
        pilot: Counter[Any] = Counter()
        if lacks_mean and wanted.bounds is None and not self._glimpse.are_truths:
            pilot = self._play("pilot", max(_PILOT, trials // 20), seconds / 10).counts
            seconds *= 0.9
        sample = self._play("estimate", trials, seconds)
        if not sample.counts:
            self._require_some_answer(sample)
            return
        is_sound = not (wanted.long_run or self._keeps_state() or sample.seems_stateful)
        observed = ObservedCounts(sample.counts, wanted.alpha if is_sound else None)
        before = self._found
        if lacks_law:
            self._found = replace(self._found, distribution=observed)
        if observed.fits_floats and (before.distribution or observed).is_of_numbers:
            self._require_within_bounds(observed)
            self._take_sampled_moments(observed, pilot, before)
        if self._found != before:
            self._describe(sample, observed, before)

    def _play(self, key: str, trials: int, seconds: float) -> Sample:
        seed = derived_seed(self._seed, key)
        sample = play(self._simulator, self._wanted.measure, seed, trials, seconds)
        is_carried = self._keeps_state() and not sample.is_replayable
        if (sample.is_dependent or is_carried) and not self._wanted.long_run:
            raise self._dependence_error()
        if self._wanted.long_run and sample.drifts:
            raise OutOfReachError(
                f"The outcomes of {self._found.name} did not settle in {sample.played:,} trials: "
                "most lie beyond all the early ones, so they may have no long run. Measure "
                "something that does not build up, such as a wait in place of a time."
            )
        return sample

    def _take_sampled_moments(
        self, observed: ObservedCounts, pilot: Counter[Any], before: Findings
    ) -> None:
        if before.std is None or self._found.distribution is observed:
            std = Quantity("estimated", observed.moments()[1] ** 0.5, NO_INTERVAL)
            if before.std is None or before.std.width > _ROUGH * std.value:
                self._found = replace(self._found, std=std)
        if before.mean is not None and not self._lacks_mean():
            return
        known, bounds = before.distribution, self._wanted.bounds
        mean, assumed, notes = sampled_mean(observed, pilot, known, bounds, before.name)
        if before.mean is not None:
            if before.mean.width <= mean.width:
                return
            if not (before.is_chance and before.mean.width >= 1):
                notes += (f"What is proved of the mean is only {before.mean.figure}.",)
        self._found = replace(self._found, mean=mean).assuming(*assumed).noting(*notes)

    def _describe(self, sample: Sample, observed: ObservedCounts, before: Findings) -> None:
        confidence = None if observed.alpha is None else 1 - observed.alpha
        seed = self._seed if sample.is_replayable else None
        found = replace(self._found, trials=observed.total, confidence=confidence, seed=seed)
        if self._wanted.measure.is_conditional:
            kept = f"The condition held in {observed.total:,} of {sample.played:,} trials."
            found = found.noting(kept)
        if found.grade == "estimated":
            found = found.noting(f"Why it is not exact: {self._obstacle(before)}")
        if self._wanted.long_run:
            found = found.noting("The trials may depend on each other, so there is no interval.")
            found = found.assuming("This one run is long enough, and others settle as it does.")
            if yields(self._simulator):
                found = found.noting(
                    "What it draws at its start, such as a deck's order, is this run's."
                )
        elif sample.seems_stateful:
            found = found.noting(
                "The same draws give other outcomes, so the trials may depend on each other, and "
                "there is no interval. Make what a trial changes, such as a deck, inside it, and "
                f"draw from one generator. If they are meant to depend, give {LONG_RUN}."
            )
        elif self._keeps_state():
            found = found.noting(
                "The trials may depend on each other, so there is no interval. If they are meant "
                f"to, give {LONG_RUN}."
            )
        elif not sample.is_replayable:
            found = found.assuming(
                "The trials are independent, though they draw from a generator of their own. "
                "Their order shows no dependence."
            ).noting(sample.why_no_replay)
        self._found = found.noting(*sample.notes)

    def _obstacle(self, proved: Findings) -> str:
        if (law := proved.distribution) is not None and self._is_rough(law.unexplored):
            return f"The engine left a mass of up to {rounded_up(law.unexplored)} unexplored."
        if law is not None and law.unexplored and proved.mean is None:
            return "The little that is unexplored may hold an outcome of any size."
        return _cause(self._refusals[0]) if self._refusals else "Its bounds are wide."

    def _dependence_error(self) -> SimulatorError:
        causes = [_cause(x) for x in self._refusals if isinstance(x, KeepsStateError)]
        return SimulatorError(
            "\n".join(
                [
                    f"The trials of {self._simulator.label} depend on each other, so one trial "
                    "has no one answer.",
                    *causes,
                    f"For the shares in the long run, give {LONG_RUN}. Or start each trial afresh.",
                ]
            )
        )

    def _require_some_answer(self, sample: Sample) -> None:
        if self._found.mean or self._found.distribution:
            return
        head = f"No trial of {self._simulator.label} ended in time."
        if sample.played:
            head = f"The condition in given held in none of {sample.played:,} trials."
        causes = [*sample.notes, *map(_cause, self._refusals[-1:])]
        raise OutOfReachError(
            "\n".join([head, *causes, f"Check it, or raise {Option('max_seconds')}."])
        )

    def _require_within_bounds(self, law: ProvedLaw | ObservedCounts) -> None:
        if (bounds := self._wanted.bounds) is None:
            return
        for outcome in (min(law.weights), max(law.weights)):
            low, high = map(float, bounds) if isinstance(outcome, float) else bounds
            if not low <= outcome <= high:
                raise SimulatorError(
                    f"The simulator can return {outcome}, but {bounds_text(bounds)}"
                )

    def _require_outcomes(self) -> None:
        if (law := self._found.distribution) is not None and list(law.weights) == [None]:
            raise InputError(
                f"{self._found.name} gives None in every trial. Return the trial's outcome. "
                f"If it prints the results of a loop of its own, {ONE_TURN}"
            )


def _is_a_limit(refusal: OutOfReachError) -> bool:
    return any(isinstance(x, Option) and x.name.startswith("max_") for x in refusal.message.parts)


def _is_chance(mean: Exact) -> bool:
    return not has_symbols(mean) and bool(0 <= mean <= 1)


def _cause(refusal: OutOfReachError) -> str:
    """Its first line. The remedies that follow are for someone who must have a fraction."""
    return refusal.message.marked.partition("\n")[0]
