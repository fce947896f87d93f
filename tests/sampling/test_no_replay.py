"""A check that its seed does not decide prints no way to replay it, and says how to seed it."""

import os
import random
import secrets
import subprocess
import sys
import uuid

import numpy as np
import pytest

from exactprob import batch, simulate, verify
from exactprob.claims import all_of
from exactprob.errors import ExactProbWarning, SimulatorError


class Coin:
    def __init__(self, rng):
        self.rng = rng

    def toss(self):
        return self.rng.random() < 0.5


COIN = Coin(np.random.default_rng())
SYSTEM = random.SystemRandom()
CAUSES = [
    (COIN.toss, r"the attribute rng of Coin\. .*`rng: numpy\.random\.Generator`"),
    (Coin(random.Random(1)).toss, r"the attribute rng of Coin\. .*`rng: random\.Random`"),
    (lambda: secrets.randbelow(2), r"operating system \(test_no_replay.py, line \d+: .*secrets"),
    (lambda rng: os.urandom(1)[0] % 2, r"operating system .*os\.urandom"),
    (lambda: SYSTEM.random() < 0.5, r"operating system .*SYSTEM"),
    (lambda: random.Random().random() < 0.5, r'operating system .*rng="seed"'),
    (batch(lambda rng, n: np.random.default_rng().random(n) < 0.5), "operating system"),
    (lambda rng: np.random.random() < 0.5, "global generator of numpy.random"),
]


@pytest.mark.parametrize(("simulator", "cause"), CAUSES)
def test_the_cause_is_named_in_place_of_a_replay(simulator, cause):
    with pytest.warns(ExactProbWarning, match=cause):
        result = verify(simulator, 0.6, tol=0.05)
    assert (result.verdict, result.replay) == ("disagrees", None)
    assert "Replay" not in str(result)
    assert "will not replay" in str(result)


@pytest.mark.filterwarnings("error")
def test_nor_has_the_warning_one_as_an_error():
    with pytest.raises(ExactProbWarning) as caught:
        verify(COIN.toss, 0.5, tol=0.1)
    assert not hasattr(caught.value, "__notes__")


def test_a_trial_that_undoes_its_draws_is_refused():
    def peeks(rng):
        state, drawn = rng.getstate(), rng.random()
        rng.setstate(state)
        return drawn

    with pytest.raises(SimulatorError, match="puts its generator back"):
        simulate(peeks, 10)


def test_nor_have_several_claims_one():
    with pytest.warns(ExactProbWarning):
        assert verify(COIN.toss, all_of(0.5, 0.7), tol=0.1).replay is None


def with_ours(rng: np.random.Generator, coin=Coin(None)):  # noqa: B008
    coin.rng = rng
    return coin.toss()


def with_a_seed(seed):
    return random.Random(seed).random() < 0.5


def with_an_id(rng):
    return uuid.uuid4() and rng.random() < 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("simulator", "rng"),
    [
        (with_ours, None),
        (lambda seed: random.Random(seed).random() < 0.5, "seed"),
        (with_an_id, None),
    ],
)
def test_each_remedy_replays_and_so_does_entropy_that_decides_nothing(simulator, rng):
    first = verify(simulator, 0.9, rng=rng, seed=1)
    assert (first.verdict, first.replay) == ("disagrees", "seed=1")
    assert verify(simulator, 0.9, rng=rng, seed=1) == first


def test_an_error_has_a_replay_only_if_it_comes_again():
    with pytest.raises(ZeroDivisionError, match="Replay: seed=1"):
        simulate(lambda rng: uuid.uuid4() and 1 / rng.randrange(9), 999, seed=1)
    with pytest.raises(ZeroDivisionError, match=r"will not replay.*operating system") as caught:
        simulate(lambda: 1 / secrets.randbelow(9), 999)
    assert "Replay" not in str(caught.value.__notes__)


@pytest.mark.slow
def test_the_summary_of_a_suite_says_which_checks_replay(tmp_path):
    (tmp_path / "test_mixed.py").write_text(
        "import secrets\n"
        "from exactprob import assert_agrees\n"
        "def test_own(): assert_agrees(lambda: secrets.randbelow(2), 0.7)\n"
        "def test_seeded(): assert_agrees(lambda rng: rng.randrange(2), 0.5, tol=0.1)\n"
    )

    def output(*options):
        command = [sys.executable, "-m", "pytest", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert "disagrees" in (alone := output("-k", "own"))
    assert "Replay:" not in alone
    assert "(every check but for 1 with randomness or state of its own)" in output()


def test_an_outcome_that_entropy_seldom_decides():
    def trial(rng):
        return rng.randrange(2) if secrets.randbelow(100) else secrets.randbits(60) + 2

    with pytest.warns(ExactProbWarning, match="operating system"):
        assert verify(trial, {0: 0.5, 1: 0.5}).replay is None
