"""Code that was not written for the engine gets its answer, and known traps get no wrong one."""

from fractions import Fraction as F

import pytest

from exactprob import exact_mean
from exactprob.engine.checking.checker import Checker
from exactprob.errors import OutOfReachError, SimulatorError
from tests.cases import ordinary, traps

REFUSED = {
    traps.object_nan: "NaN beside a uniform",
    traps.mask_as_weights: "numpy.bool",
    traps.lazy_global: "_prize",
    traps.rounding: "rounding decides",
    traps.cancelled: "needs its value",
}


def name(simulator):
    return simulator.__name__


@pytest.fixture
def unchecked(monkeypatch):
    """The cause itself must be fixed, and not only caught by real runs."""
    monkeypatch.setattr(Checker, "check", lambda *_: "")


@pytest.mark.slow_after(6)
@pytest.mark.parametrize("simulator", ordinary.MEANS, ids=name)
def test_ordinary_code(simulator):
    assert exact_mean(simulator) == ordinary.MEANS[simulator]


@pytest.mark.slow_after(2)
@pytest.mark.usefixtures("unchecked")
@pytest.mark.parametrize("simulator", traps.MEANS, ids=name)
def test_a_trap_gets_its_mean_or_a_refusal_each_time(simulator):
    for _ in range(2):
        if simulator in REFUSED:
            with pytest.raises(OutOfReachError, match=REFUSED[simulator]):
                exact_mean(simulator)
        else:
            assert exact_mean(simulator) == traps.MEANS[simulator]


@pytest.mark.parametrize(
    ("simulator", "error"),
    [(traps.pairs_in_legacy_choice, ValueError), (traps.decimal_weights, TypeError)],
)
def test_what_always_raises_is_blamed_with_the_real_error(simulator, error):
    with pytest.raises(SimulatorError) as raised:
        exact_mean(simulator)
    assert type(raised.value.__cause__) is error


def test_what_never_raises_is_not_blamed():
    assert exact_mean(traps.floor_astype) == F(5, 2)
    assert exact_mean(traps.reversed_ends) == F(1, 2)


def test_a_million_coins_are_refused_with_the_shortcut_that_could_not_hold_them():
    with pytest.raises(OutOfReachError, match='"repetition" was dropped'):
        exact_mean(traps.million_coins, max_states=2000)


def test_the_callers_cache_is_not_touched():
    before = traps.without.cache_info()
    assert exact_mean(traps.poisoned_cache) == 15 + 9 * (1 - F(3, 4) ** 3)
    assert traps.without.cache_info() == before
