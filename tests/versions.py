"""Marks for what only a recent version of a dependency has."""

import hypothesis
import pytest

needs_recent_hypothesis = pytest.mark.skipif(
    hypothesis.__version_info__ < (6, 179), reason="this Hypothesis may lack the hook"
)
