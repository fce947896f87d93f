"""Draw, test, stop. Nothing here knows about any particular problem."""

from exactprob.harness.asserting import assert_agrees
from exactprob.harness.observing import simulate
from exactprob.harness.samples import verify_samples
from exactprob.harness.verifying import verify

__all__ = ["assert_agrees", "simulate", "verify", "verify_samples"]
