"""Simulators on other people's packages get their answer."""

import sys

import pytest

from exactprob import exact_mean

if sys.version_info >= (3, 15):
    pytest.importorskip("d20", reason="its parser imports sre_parse, which Python removed")

from tests.cases import packages


@pytest.mark.slow
@pytest.mark.parametrize("simulator", packages.MEANS, ids=lambda simulator: simulator.__name__)
def test_packages(simulator):
    mean, known = exact_mean(simulator, max_seconds=200), packages.MEANS[simulator]
    assert (round(float(mean), 12) if type(known) is float else mean) == known
