"""Tensors as outcomes, batches and answers."""

import dataclasses
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from exactprob import batch, simulate, verify
from exactprob.core.expected import read_expected
from exactprob.core.outcomes import kept_outcome, read_outcome
from exactprob.errors import InputError

pytestmark = pytest.mark.slow
TYPES = ["bool", "uint8", "int64", "float8_e4m3fn", "bfloat16", "float16", "float32", "float64"]


@dataclasses.dataclass(frozen=True)
class Roll:
    face: object


@pytest.mark.parametrize("name", TYPES)
def test_a_tensor_of_any_type_is_its_values(torch, name):
    tensor = torch.tensor([0, 1]).to(getattr(torch, name))
    assert (read_outcome(tensor), read_outcome(tensor[1])) == ((0, 1), 1)
    assert (kept_outcome(tensor), kept_outcome(tensor[1])) == ((0, 1), 1)


def test_so_is_a_sparse_one_and_one_with_a_gradient(torch):
    tensor = torch.tensor([0.0, 2.0], requires_grad=True)
    assert read_outcome(tensor * 2) == (0, 4)
    assert read_outcome(tensor.to_sparse()) == (0, 2)


def test_a_kept_float32_keeps_its_type_and_not_its_memory(torch):
    tensor = torch.tensor(0.5)
    kept = kept_outcome(tensor)
    tensor += 1
    assert (type(kept), kept) == (np.float32, 0.5)


def test_a_frozen_dataclass_is_counted_by_the_values_of_its_tensors(torch):
    assert set(simulate(lambda rng: Roll(torch.tensor(rng.randrange(2))), 99)) == {Roll(0), Roll(1)}


@pytest.mark.parametrize("name", TYPES)
def test_a_batch_of_any_type(torch, name):
    def bits(size):
        return torch.randint(2, [size]).to(getattr(torch, name))

    for function, of in [(bits, None), (lambda size: {"bit": bits(size)}, "bit")]:
        assert verify(batch(function), 0.5, of=of, tol=0.05)
        assert verify(batch(function), 0.6, of=of, tol=0.05).verdict == "disagrees"


def test_a_batch_with_a_gradient(torch):
    scale = torch.ones(2, requires_grad=True)
    rows = batch(lambda size: torch.rand(size, 2) * scale)
    assert verify(rows, scale / 2, bounds=torch.tensor([0.0, 1.0]), tol=0.05)
    assert not verify(rows, scale / 3, bounds=(0, 1), tol=0.05)
    assert verify(batch(lambda size: list(rows(size))), [0.5, 0.5], bounds=(0, 1), tol=0.1)


def test_one_tensor_that_each_trial_fills_again(torch):
    cell = torch.zeros(())
    assert verify(lambda: cell.uniform_(), stats.uniform(), tol=0.1)


def test_a_tensor_as_an_answer(torch):
    def read(value):
        return read_expected(value, {}, has_bounds=False)

    assert read(torch.tensor(0.3, requires_grad=True)).value == Fraction(3, 10)
    assert read(torch.tensor(1 / 6)).value == Fraction(1, 6)
    assert read(torch.tensor(1 / 6, dtype=torch.float64)).value == Fraction(1, 6)
    assert read(torch.tensor(0.3, dtype=torch.bfloat16)).value == Fraction(77, 256)
    assert (read(torch.tensor(True)).value, read(torch.tensor(7)).value) == (1, 7)
    assert read(torch.tensor([[0.5], [2]])).value == (0.5, 2)
    assert read(torch.tensor(2.0).log()).rounding == 2**-23
    with pytest.raises(InputError, match="finite"):
        read(torch.tensor(float("nan")))
    with pytest.raises(InputError, match="Give SciPy's"):
        read(torch.distributions.Normal(0, 1))
