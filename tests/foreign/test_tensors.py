"""Tensors as outcomes, batches and answers."""

import dataclasses

import numpy as np
import pytest

from exactprob import simulate
from exactprob.core.outcomes import kept_outcome, read_outcome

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
