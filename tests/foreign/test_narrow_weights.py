"""Chances in float32 and narrower types sum to 1 only within their precision."""

import numpy as np
import pytest

from exactprob import batch, verify
from exactprob.core.expected import read_expected
from exactprob.errors import InputError


def law(chances):
    return read_expected(dict(enumerate(chances)), {}, has_bounds=False)


def test_float32_is_known_by_its_type_or_by_its_values():
    weights = np.sqrt(np.arange(1, 7, dtype="float32"))
    chances = weights / weights.sum()
    assert abs(sum(chances.tolist()) - 1) > 1e-9
    for form in (chances, chances.tolist()):
        assert sum(law(form).table().listed.values()) == pytest.approx(1, abs=1e-12)
    for wrong in (chances * np.float32(1.0001), [0.1234567, 0.8765434]):
        with pytest.raises(InputError, match="over 1"):
            law(wrong)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16"])
def test_a_softmax_of_any_type_and_length(torch, name):
    seeded = torch.Generator().manual_seed(0)
    for length in (2, 3, 10, 100, 5000):
        logits = torch.randn(length, generator=seeded, requires_grad=True).to(getattr(torch, name))
        assert law(logits.softmax(0))
        assert law(logits.exp() / logits.exp().sum())
        with pytest.raises(InputError, match="under 1"):
            law(logits.softmax(0) * 0.95)
    chances = logits[:4].softmax(0)
    draws = batch(lambda size: torch.multinomial(chances.float(), size, replacement=True))
    assert verify(draws, dict(enumerate(chances)))
    assert verify(draws, dict(enumerate(chances.flip(0)))).verdict == "disagrees"
