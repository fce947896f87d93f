"""Dependent trials get no verdict, and the result says why."""

import itertools
import math
import random

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from exactprob import batch, estimate, verify, verify_samples
from exactprob.claims import at_most, same_as
from exactprob.errors import SimulatorError
from exactprob.stats.dependence import Strand, dependence_in

pytestmark = pytest.mark.filterwarnings("ignore::exactprob.errors.ExactProbWarning")
DIE = dict.fromkeys(range(1, 7), "1/6")


def is_called_dependent(result):
    named = "not independent" in " ".join(result.notes)
    assert not named or result.seed is None or result.verdict == "inconclusive"
    return named


def trace(rng, size, stickiness=0.99):
    noise = rng.normal(size=size) * math.sqrt(1 - stickiness**2)
    return signal.lfilter([1], [1, -stickiness], noise, zi=[stickiness * rng.normal()])[0]


def odd_then_even(rng, size):
    return 2 * rng.integers(3, size=size) + (np.arange(size) + rng.integers(2)) % 2 + 1


def changing_sides(chance):
    return batch(lambda rng, size: (rng.integers(2) + np.cumsum(rng.random(size) < chance)) % 2)


def sticky(chance, shown=lambda side, rng: side):
    state = [False]

    def coin(rng):
        state[0] ^= rng.random() < chance
        return shown(state[0], rng)

    return coin


def in_spells():
    turns = itertools.count()
    return lambda rng: next(turns) // 10 % 2 + rng.random()


class Shoe:
    """Each card is as likely as any other, but none comes twice before all have come."""

    def __init__(self):
        self.cards = []

    def deal(self, rng):
        self.cards = self.cards or rng.sample("AKQJT9", 6)
        return self.cards.pop()


@pytest.mark.parametrize(
    ("simulator", "exact", "options"),
    [
        (batch(odd_then_even), DIE, {}),
        (batch(odd_then_even), DIE, {"workers": 2}),
        (batch(odd_then_even), 3.5, {"bounds": (1, 6), "tol": 0.1}),
        (batch(lambda rng, n: odd_then_even(rng, n).tolist()), at_most(4), {"bounds": (1, 6)}),
        (batch(lambda rng, n: np.repeat(rng.random(n), 2)[:n]), stats.uniform(), {}),
        (changing_sides(0.44), "1/2", {}),
        (lambda rng: rng.randint(1, 6), same_as(batch(odd_then_even)), {"tol": 0.05}),
        (Shoe().deal, dict.fromkeys("AKQJT9", "1/6"), {"tol": 0.03}),
        (in_spells(), 1.1, {"bounds": (0, 2), "tol": 0.01}),
        (
            sticky(0.3, lambda x, rng: (rng.random(), x)),
            [0.5, 0.5],
            {"bounds": (0, 1), "tol": 0.03},
        ),
        (
            sticky(0.3, lambda x, rng: {"noise": rng.random(), "won": x}),
            "1/2",
            {"of": "won", "tol": 0.03},
        ),
    ],
)
def test_dependent_trials_never_agree(simulator, exact, options):
    result = verify(simulator, exact, **options)
    assert is_called_dependent(result)
    assert result.ruled_out is None


@pytest.mark.parametrize("chance", [0.01, 0.001])
def test_a_chain_that_strays_by_bad_luck_does_not_disagree(chance):
    for _ in range(10):
        assert is_called_dependent(verify(sticky(chance), "1/2", tol=0.02))
        try:
            assert is_called_dependent(verify(changing_sides(chance), "1/2", tol=0.02))
        except SimulatorError as error:
            assert "not independent" in str(error)  # noqa: PT017


def test_an_estimate_from_dependent_trials_is_an_error():
    with pytest.raises(SimulatorError, match="not independent"):
        estimate(sticky(0.2), tol=0.02)


def test_only_what_is_measured_counts():
    simulator = sticky(0.1, lambda side, rng: (side, rng.random() < 0.5))
    assert verify(simulator, "1/2", of=1, tol=0.03)


def test_a_constant_gets_no_hint_of_a_chain():
    held = []
    for constant in (lambda rng: rng.random() < 0, lambda rng: rng.random() < len(held)):
        result = verify(constant, "1/2")
        assert (result.verdict, result.notes) == ("disagrees", ())
    assert verify(batch(lambda rng, n: rng.random(n) < 0), "1/2").notes == ()


@pytest.mark.parametrize(
    "simulator",
    [
        batch(lambda rng, n: np.sort(rng.integers(1, 7, n))),
        batch(lambda rng, n: np.repeat([3, 1, 4, 6, 5, 2], rng.multinomial(n, [1 / 6] * 6))),
        lambda rng, own=random.Random(): own.randint(1, 6),  # noqa: B008
    ],
)
def test_independent_trials_agree_even_if_a_batch_sorts_them(simulator):
    assert verify(simulator, DIE, tol=0.03)


def test_a_longer_look_keeps_to_max_trials():
    calls = []
    result = verify(lambda rng: calls.append(rng.random()) is None, "1/2", max_trials=300)
    assert result.verdict == "disagrees"
    assert result.trials < len(calls) <= 300


def test_recorded_outcomes_keep_their_verdict_and_get_a_note():
    rng = np.random.default_rng()
    for outcomes, exact in ((trace(rng, 5000), stats.norm()), (trace(rng, 5000) > 0, "1/2")):
        assert "correlated" in " ".join(verify_samples(outcomes, exact).notes)
    assert "correlated" in " ".join(estimate(trace(rng, 5000) > 0).notes)
    alternating = verify_samples([0, 1] * 5000, "1/2", tol=0.05)
    assert alternating
    assert is_called_dependent(alternating)
    fresh = rng.normal(size=5000)
    for outcomes in (fresh, np.sort(fresh)):
        assert verify_samples(outcomes, stats.norm()).notes == ()


def test_that_note_looks_at_what_is_selected():
    rng, size = np.random.default_rng(), 20_000
    chain, fresh = trace(rng, size) > 0, rng.random(size) < 0.5
    is_chain = rng.random(size) < 0.5
    mixed = np.where(is_chain, chain, fresh)
    rows = pd.DataFrame({"fresh": fresh, "chain": chain, "mixed": mixed, "is_chain": is_chain})
    for data in (rows, rows[["chain", "fresh", "mixed", "is_chain"]]):
        assert is_called_dependent(verify_samples(data, "1/2", of="chain"))
        assert not is_called_dependent(verify_samples(data, "1/2", of="fresh"))
    for kept in (True, False):
        result = verify_samples(rows, "1/2", of="mixed", given=lambda x, k=kept: x.is_chain == k)
        assert is_called_dependent(result) == kept


def log_jeffreys(n, s):
    return math.lgamma(s + 0.5) + math.lgamma(n - s + 0.5) - math.lgamma(n + 1) - math.log(math.pi)


def test_the_threshold_for_threes():
    """Labels in the pattern a a b, all new each time, so that only this test has evidence."""
    needed = math.log(2 / 1e-9) + math.log(2)
    least = next(n for n in itertools.count(1) if log_jeffreys(n, n) + n * math.log(2) >= needed)
    for threes in (least - 1, least):
        values = 2 * np.repeat(np.arange(threes), 3)[::-1] + np.tile([0, 0, 1], threes)
        values[-3:] += 1000  # Nor are they sorted.
        found = dependence_in([Strand(values, is_numeric=False)], [len(values)])
        assert found.is_dependent == (threes == least)


def test_the_threshold_for_steps():
    """Spells of six, which no three in a row can tell from independent trials."""

    def evidence(values):
        steps = list(itertools.pairwise(values[16:] == values[0]))
        rows = [[after for before, after in steps if before == side] for side in (False, True)]
        hits, n = sum(after for _, after in steps), len(steps)
        best = hits * math.log(hits / n) + (n - hits) * math.log(1 - hits / n)
        return sum(log_jeffreys(len(row), sum(row)) for row in rows) - best

    spells, seen = np.arange(400) // 6 % 2, set()
    for size in range(40, 400):
        found = dependence_in([Strand(spells[:size], is_numeric=False)], [size])
        assert found.is_dependent == (evidence(spells[:size]) >= math.log(2 * 2 / 1e-9))
        seen.add(found.is_dependent)
    assert seen == {False, True}


@pytest.mark.parametrize("draw", ["random", "poisson", "rare"])
def test_independent_trials_seldom_give_evidence(draw):
    """At a level of 0.05, in 600 runs. The limit is passed with a chance under 1e-9."""
    rng = np.random.default_rng()
    make = {"random": rng.random, "poisson": lambda n: rng.poisson(2, n) * 1.0}
    make["rare"] = lambda n: 1.0 * (rng.random(n) < 0.02)
    findings = [dependence_in([Strand(make[draw](300), True)], [300]) for _ in range(600)]
    assert sum(one.evidence >= math.log(20) for one in findings) < 68
