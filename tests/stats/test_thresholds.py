"""Each rule's verdict flips at exactly the count that docs/statistics.md implies.

Nothing here is random. A threshold that is off by a factor of 2 is lost in the noise of a measured
error rate, but it moves the count.
"""

import pytest

from tests.stats import claim_pins, pins, relation_pins
from tests.stats.oracles import AGREES, DISAGREES

PINS = pins.PINS | claim_pins.PINS | relation_pins.PINS


@pytest.mark.parametrize("name", PINS)
def test_the_verdict_flips_where_the_formula_says(name):
    pin = PINS[name]
    before, after = pin.expected.values()
    assert (before[-1], after[-1]) == (pin.before, pin.after), "the pin misses its threshold"
    assert not {AGREES, DISAGREES} & {*before[:-1], *after[:-1]}, "a run would have stopped sooner"
    assert pin.actual() == pin.expected
