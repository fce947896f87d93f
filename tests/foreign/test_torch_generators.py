"""PyTorch's generators are seeded, handed over and put back."""

import functools
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

from exactprob import batch, simulate, verify
from exactprob.claims import at_least
from exactprob.core.foreign import torch_generators
from exactprob.core.simulator import read_simulator
from exactprob.errors import ExactProbWarning, InputError, SimulatorError
from exactprob.process.child import run_in_child
from exactprob.process.keeping import Limits
from exactprob.process.supervising import Progress

torch = None
"""Simulators name it as their users' do. The fixture sets it."""
slow = pytest.mark.slow
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(name="loaded")
def _loaded(torch, monkeypatch):
    monkeypatch.setitem(globals(), "torch", torch)


def annotated(source: "torch.Generator"):
    return torch.randint(2**40, (), generator=source)


def passed_on(g):
    return torch.randint(2**40, (), generator=g)


def optional(high=2**40, *, generator=None):
    return torch.empty((), dtype=torch.int64).random_(high, generator=generator)


def through_a_helper(rng):
    return optional(generator=rng)


def through_a_method(rng):
    return torch.full([40], 0.5).bernoulli(generator=rng)


def through_a_sampler(rng):
    return list(torch.utils.data.RandomSampler(range(20), generator=rng))


GIVEN = [annotated, passed_on, optional, through_a_helper, through_a_method, through_a_sampler]
GIVEN += [batch(lambda g, n: torch.randint(2**40, [n], generator=g))]
GIVEN += [batch(lambda size, generator=None: torch.randint(2**40, [size], generator=generator))]
GLOBAL = [
    lambda: torch.randint(2**40, ()),
    lambda rng: torch.randint(2**40, ()),
    lambda rng: (rng.random() < 0.5, torch.randint(2**40, ())),
    batch(lambda size: torch.randint(2**40, [size])),
    batch(lambda rng, size: torch.randint(2**40, [size])),
]


@slow
@pytest.mark.parametrize("simulator", GIVEN + GLOBAL)
def test_a_seed_decides_the_trials_and_the_callers_stream_is_untouched(loaded, simulator):
    before = torch.get_rng_state()
    first = simulate(simulator, 300, seed=1)
    assert torch.equal(torch.get_rng_state(), before)
    assert len(first) == 300
    torch.rand(3)
    assert simulate(simulator, 300, seed=1) == first
    assert not simulate(simulator, 300, seed=2).keys() & first.keys()
    assert read_simulator(simulator).takes_torch == (simulator in GIVEN)


@slow
def test_workers_have_streams_of_their_own_and_replay(loaded, capsys):
    for simulator in (annotated, GLOBAL[0], GLOBAL[-1]):
        shared = simulate(simulator, 8000, seed=1, workers=2)
        assert len(shared) >= 7999
        assert shared == simulate(simulator, 8000, seed=1)
    assert "one worker" not in capsys.readouterr().err


@slow
def test_the_whole_state_is_seeded_as_numpys_twister_would_be(loaded):
    bits = np.random.default_rng([5, 0])
    bits.integers(2**63)
    twister = np.random.MT19937()
    key = bits.integers(2**32, size=624).astype("uint32")
    twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
    with torch_generators.torch_put_back():
        torch_generators.seed_torch(5)
        drawn = torch.empty(2000, dtype=torch.int32).random_().tolist()
    assert drawn == (twister.random_raw(2000) % 2**31).tolist()


@slow
def test_a_devices_generator_is_seeded_and_put_back(loaded, monkeypatch):
    monkeypatch.setattr(torch.cuda, "default_generators", (device := torch.Generator(),))
    before = device.get_state()
    draw = functools.partial(simulate, lambda: passed_on(torch.cuda.default_generators[0]), 50)
    assert draw(seed=1) == draw(seed=1) != draw(seed=2)
    assert torch.equal(device.get_state(), before)


def reseeds():
    torch.manual_seed(0)
    return torch.rand(()) < 0.5


def reseeds_its_own(generator: "torch.Generator"):
    return torch.rand((), generator=generator.manual_seed(0)) < 0.5


@slow
@pytest.mark.parametrize("simulator", [reseeds, reseeds_its_own, lambda rng: reseeds()])
def test_a_fixed_seed_is_refused(loaded, simulator):
    with pytest.raises(SimulatorError, match="repeats its trials"):
        verify(simulator, 0.5, tol=0.1)


def forks():
    with torch.random.fork_rng(devices=[]):
        return torch.rand(()) < 0.5


@slow
def test_so_is_a_generator_that_is_new_or_put_back_in_each_trial(loaded):
    with pytest.raises(SimulatorError, match=f"fixed seed {torch.Generator().initial_seed()}"):
        verify(lambda: passed_on(torch.Generator()) > 0, at_least(0.9), tol=0.1)
    with pytest.raises(SimulatorError, match="puts its generator back"):
        verify(forks, at_least(0.9), tol=0.1)


@slow
def test_a_module_is_called_as_its_forward_asks(loaded):
    class Dropped(torch.nn.Module):
        def forward(self):
            return torch.nn.functional.dropout(torch.ones(())) > 0

    class Drawn(torch.nn.Module):
        def forward(self, generator=None):
            return torch.rand((), generator=generator) < 0.5

    assert verify(Dropped(), 0.5, tol=0.1)
    assert verify(Drawn(), 0.5, tol=0.1)


@slow
def test_a_fixed_model_with_random_inputs_is_not(loaded):
    def trial(rng):
        torch.manual_seed(0)
        return torch.rand(()) * rng.choice([-1, 1]) > 0

    assert verify(trial, 0.5, tol=0.1)


@slow
def test_a_parameter_is_not_taken_for_a_generator_because_torch_drew(loaded):
    def toss(is_fair):
        return torch.rand(()) < (0.5 if is_fair else 0.9)

    with pytest.raises(InputError, match="needs a value for is_fair"):
        verify(lambda is_fair: toss(is_fair), 0.5, tol=0.1)


@slow
def test_a_generator_of_its_own_is_named(loaded):
    own = torch.Generator()
    with pytest.warns(ExactProbWarning, match=r"the variable own\..*`rng: torch\.Generator`"):
        assert verify(lambda: passed_on(own) % 2, 0.5, tol=0.1, workers=2).replay is None


@slow
def test_the_wrong_kind_gets_a_remedy(loaded):
    with pytest.raises(InputError, match=r"wants PyTorch's generator.*annotate"):
        simulate(passed_on, 10, rng="numpy")
    with pytest.raises(InputError, match="annotate"):
        simulate(passed_on, 10, rng="torch")


@slow
def test_torch_is_loaded_only_by_the_user_and_may_be_within_a_trial(torch, tmp_path):
    (script := tmp_path / "late.py").write_text(
        "import sys\n"
        "from exactprob import exact_mean, simulate, verify\n"
        "def late():\n"
        "    import torch\n"
        "    return torch.rand(()).item()\n"
        "assert verify(lambda rng: rng.random() < 0.5, 0.5, tol=0.1)\n"
        "assert exact_mean(lambda rng: rng.random() < 0.5) == 0.5\n"
        "assert 'torch' not in sys.modules\n"
        "assert simulate(late, 50, seed=1) == simulate(late, 50, seed=1)\n"
    )
    subprocess.run([sys.executable, "-W", "error", script], check=True)


@slow
def test_a_forked_child_does_not_wait_for_its_parents_threads(loaded):
    def total(_):
        return torch.ones(10**6).exp().round().sum().item()

    assert total(None) == run_in_child(total, Limits(5), Progress("Adding"), {}) == 3 * 10**6


def test_a_mock_in_torchs_place_is_left_alone():
    with mock.patch.dict(sys.modules, torch=mock.MagicMock()):
        assert torch_generators.torch_generators() == []


def test_a_batch_of_a_size_alone_draws_from_the_global_generators():
    draws = batch(lambda size: np.random.random(size))
    before = np.random.get_state()[1:3]
    assert simulate(draws, 99, seed=1) == simulate(draws, 99, seed=1) != simulate(draws, 99, seed=2)
    assert np.array_equal(np.append(*np.random.get_state()[1:3]), np.append(*before))


@pytest.mark.slow
def test_a_module_is_a_batch_as_its_forward_is(torch):
    class Coins(torch.nn.Module):
        def forward(self, size):
            return torch.rand(size) < 0.3

    assert verify(batch(Coins()), 0.3, tol=0.05)
