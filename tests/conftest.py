import os
import sys

import pytest
from hypothesis import HealthCheck, settings

# Idle BLAS threads spin, which slows the other xdist workers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "exactprob",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("exactprob")


@pytest.fixture
def tmp_path(tmp_path):
    """A module imported from one test's folder is forgotten, so the next can reuse its name."""
    before = set(sys.modules)
    yield tmp_path
    for name in set(sys.modules) - before:
        if str(vars(sys.modules[name]).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
