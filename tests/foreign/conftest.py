import pytest


@pytest.fixture
def torch():
    """Only a test of the long tier may ask for it, so that the quick tier never loads it."""
    return pytest.importorskip("torch", reason="`make test-all` installs a CPU build of PyTorch")
