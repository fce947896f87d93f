"""Faults of kinds met in public bug reports: the bad twin disagrees and the good twin agrees."""

import pytest

from exactprob import verify
from tests.cases import faults

CAP = 200_000


@pytest.mark.slow_after(7)
@pytest.mark.filterwarnings("ignore:The tolerance")
@pytest.mark.parametrize("twin", ["good", "bad"])
@pytest.mark.parametrize("name", faults.CASES)
def test_twin(name, twin):
    case = faults.CASES[name]
    simulator = getattr(faults, f"{name}_{twin}")
    options = {"tol": case["tol"], "bounds": case.get("bounds")}
    result = verify(simulator, case["exact"], max_trials=CAP, **options)
    if result.verdict == "inconclusive":
        if result.trials_needed > 20_000_000:
            assert result.trials == CAP
            assert (name, twin) in {
                ("modulo_d20", "good"),
                ("modulo_d20", "bad"),
                ("no_rejection", "good"),
                ("zero_weight", "good"),
            }
            return
        result = verify(simulator, case["exact"], seed=result.seed, **options)
    assert result.verdict == {"good": "agrees", "bad": "disagrees"}[twin]
