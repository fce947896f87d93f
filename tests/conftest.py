import os
import sys
from collections import Counter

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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Fills the long tier. The released programs are in it, and cannot be edited to say so."""
    rows = Counter()
    for item in items:
        rows[table := (item.path, getattr(item, "originalname", item.name))] += 1
        quick = item.get_closest_marker("slow_after")
        if item.path.parent.name == "released" or (quick and rows[table] > quick.args[0]):
            item.add_marker("slow")


@pytest.fixture(scope="module")
def brief_checks():
    """For many small calculations. The check runs, but may not mend an answer that fails it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("exactprob.engine.checking.checker.RUNS", 100)
        patch.setattr("exactprob.engine.checking.checker._WITNESS_RUNS", 20)
        patch.setattr("exactprob.engine.attempts._PLAINER", ())
        yield


@pytest.fixture
def tmp_path(tmp_path):
    """A module imported from one test's folder is forgotten, so the next can reuse its name."""
    before = set(sys.modules)
    yield tmp_path
    for name in set(sys.modules) - before:
        if str(vars(sys.modules[name]).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
