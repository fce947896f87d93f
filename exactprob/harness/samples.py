"""`verify_samples`: one look at outcomes that were recorded elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from exactprob.claims.kinds.mean import MeanClaim
from exactprob.claims.kinds.same_as import SameLawClaim
from exactprob.claims.planning import Plan, plan_for
from exactprob.claims.selection import make_claim
from exactprob.core.seeds import derived_seed
from exactprob.core.simulator import read_simulator
from exactprob.harness.streams.auditing import audit
from exactprob.harness.streams.live import LiveStream
from exactprob.harness.streams.options import RunOptions
from exactprob.harness.streams.recordings import INDEPENDENCE, ReadingOptions
from exactprob.harness.streams.seeding import choose_seed
from exactprob.harness.streams.standing import Datasets, Reading, require_standing
from exactprob.harness.suite_defaults import terms_given
from exactprob.harness.verdicts.agreement import Agreement
from exactprob.harness.verdicts.concluding import Provenance, conclude
from exactprob.harness.verdicts.host import hand_back
from exactprob.harness.verdicts.judging import Stream, judge
from exactprob.harness.verdicts.warning import warn
from exactprob.process.supervising import all_cpu_seconds, seconds_since
from exactprob.recorded.cells import value_spelled
from exactprob.results.record import Verdict

_MOST_PLAYED = 10**7
"""A simulator that is set against recorded outcomes plays as many trials, up to this."""


def verify_samples(
    data: Any,
    exact: Any,
    *,
    column: str | int | None = None,
    counts: str | None = None,
    decimal: str | None = None,
    header: bool | str | None = None,
    out_of: str | int | None = None,
    where: Mapping[str, Any] | None = None,
    skip_empty: bool = False,
    of: Any = None,
    given: Callable[[Any], Any] | None = None,
    tol: Any = None,
    rel_tol: Any = None,
    bounds: Any = None,
    variance: Any = None,
    slack: Any = 0,
    alpha: float | None = None,
    beta: float | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Agreement:
    """Judge recorded outcomes once, at their final number, so that their order cannot matter.

    Args:
        data: An array, an iterable, a data frame, a mapping from outcome to count, or the path of
            a file. `"-"` is standard input.
        exact: A probability, a mean, a vector of means, a distribution, or a claim from
            `exactprob.claims`.
        column: The outcomes' name. Or their position: from 1 in a file, and from 0 in Python.
        counts: In a table, the column that says how often each outcome occurred, or `"none"`.
        decimal: In a file, the decimal mark, where the file does not show it.
        header: In a text file, `"yes"` or `"no"`, or a bool: whether the first row is a header.
        out_of: In a file, the column of each row's trials. `column` then holds their successes.
        where: In a file, the value that some columns must have, such as `{"p": 1}`. Other rows are
            left out.
        skip_empty: In a file, whether to leave out the rows whose outcome is empty, null or `NA`.
            None of them may be a trial that was lost for its value.
        of: What is measured: a function of the outcome, or the name or index of one of its fields.
            With no `column`, the outcome in a table with several is the whole row.
        given: A predicate on the whole outcome. Those for which it is false are left out.
        tol: The gap that agreement rules out. The default is 1% of a standard deviation, or 0.01
            for a law or a CDF.
        rel_tol: `tol` as a share of the exact value. For a law, of each outcome's chance.
        bounds: `(low, high)` that hold every outcome, or a pair for each entry. It makes a number a
            mean, and a sequence or a mapping a vector of means.
        variance: The outcomes' variance, or more, which is assumed; or one for each entry. It makes
            a mean as `bounds` does.
        slack: How far an approximate formula may itself be off.
        alpha: The chance that a correct simulator disagrees, at most: 1e-9, or the suite's setting.
        beta: The chance that a simulator that is off by `slack + tol` agrees, at most.
        seed: For `same_as` with a simulator: what replays its trials.
        name: The name in messages and reports.

    Returns:
        The verdict with its evidence. With too few outcomes it is inconclusive.

    Raises:
        InputError: An argument or an outcome cannot be used as given.

    Examples:
        >>> verify_samples({True: 5_230, False: 4_770}, "11/21", tol=0.05).verdict
        <Verdict.AGREES: 'agrees'>
    """
    terms = terms_given(
        tol=tol,
        rel_tol=rel_tol,
        bounds=bounds,
        variance=variance,
        slack=slack,
        alpha=alpha,
        beta=beta,
    )
    began = all_cpu_seconds()
    plan = plan_for(exact, terms, {}, of, given)
    reading = ReadingOptions(column, counts, decimal, header, out_of, where, skip_empty)
    sources = Datasets(data)
    texts: frozenset[str] = frozenset()

    def judged(plan: Plan, other_way: Mapping[Any, Any]) -> Reading:
        return sources.settled(lambda: _judged(sources, plan, reading, texts, seed, other_way))

    first = judged(plan, {})
    if texts := _misread_text(first):
        sources.require_another_reading(
            "The file may hold text that was read as a truth or a number."
        )
        first = judged(plan, {})
    for claim in (judgement.claim for judgement in first.judgements):
        for warning in claim.warnings:
            warn(warning)
    require_standing(first, plan, sources, judged)
    label = first.streams[0].label
    label = label if column is None else f"{label}, column {column}"
    source = Provenance(label, name or plan.name, None, None, {})
    agreement = replace(conclude(plan, first.judgements, source), seconds=seconds_since(began))
    hand_back(agreement)
    return agreement


def _misread_text(reading: Reading) -> frozenset[str]:
    """The text in a `same_as`, if one side has some that a file gives as a truth or a number."""
    claims = [one.claim for one in reading.judgements if isinstance(one.claim, SameLawClaim)]
    is_misread = any(value_spelled(x) is not None for claim in claims for x in claim.unmatched)
    if not (is_misread and any(stream.is_file for stream in reading.streams)):
        return frozenset()
    return frozenset(text for claim in claims for text in claim.labels or ())


def _judged(
    sources: Datasets,
    plan: Plan,
    reading: ReadingOptions,
    texts: frozenset[str],
    seed: int | None,
    other_way: Mapping[Any, Any],
) -> Reading:
    claims = [make_claim(part.expected, part.terms, one_look=True) for part in plan.parts]
    measures = [part.measure for part in plan.parts]
    stream = reading.stream(sources.own, claims, measures, texts, **other_way.get(0, {}))
    recorded = [stream]
    rivals: dict[Any, Stream] = {}
    for place, claim in enumerate(claims):
        claim.assumptions.append(INDEPENDENCE)
        rival, rng = claim.rival_in(claim.expected) or (None, None)
        if callable(rival):
            simulator, options = read_simulator(rival, rng), RunOptions(seed=seed)
            chosen = choose_seed(options.seed, simulator.name, simulator.parameters, plan.text).seed
            rivals[claim] = LiveStream(
                simulator, derived_seed(chosen, place), options, simulator.label, None, _MOST_PLAYED
            )
            claim.notes.append(f"{simulator.label} played with seed={chosen}.")
        elif rival is not None:
            data, way = sources.rival(rival), other_way.get(len(recorded), {})
            recorded.append(reading.stream(data, [claim], [measures[place]], texts, **way))
            rivals[claim] = recorded[-1]
    judgements = judge(stream, claims, measures, rivals)
    for one in judgements:
        is_as_given = reading.counts is None and not one.measure
        if isinstance(one.claim, MeanClaim) and one.verdict is Verdict.DISAGREES and is_as_given:
            stream.refuse_counts(float(one.claim.value))
        sides = [stream, rivals.get(one.claim)]
        notes = (x.correlation_note(one.measure) for x in recorded if x in sides)
        one.claim.notes += dict.fromkeys(filter(None, notes))
        if isinstance(live := sides[1], LiveStream):
            audit(live, [one], chosen)
    return Reading(judgements, recorded)
