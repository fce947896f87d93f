"""Tensors as recorded outcomes."""

import pytest

from exactprob import verify_samples


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bfloat16", "float32"])
def test_a_tensor_with_a_gradient_is_a_sample(torch, name):
    bits = (torch.arange(4000) % 2).to(getattr(torch, name)).requires_grad_()
    for data, options in [
        (bits, {}),
        ({"won": bits}, {"column": "won"}),
        ({"a": bits}, {"of": "a"}),
    ]:
        assert verify_samples(data, 0.5, tol=0.1, **options)
        assert verify_samples(data, 0.7, tol=0.1, **options).verdict == "disagrees"
