"""States that differ only in what is left of a deck share their paths. Small games are held
against every run, with the checks on and no second try after a mismatch.
"""

from fractions import Fraction as F

import pytest

from exactprob import exact_law, exact_mean
from exactprob.engine.kernel.exploring.analogies import Precedent
from exactprob.process import child
from tests.cases import logged
from tests.engine.test_conformance import Tally, engine
from tests.engine.test_random_abridged import source_of, table, true_law
from tests.engine.test_random_programs import load

pytestmark = pytest.mark.skipif(not child.CAN_FORK, reason="The engine is patched before a fork.")
PRELUDE = """
def top(pack):
    return pack.pop()
"""


def rows_by_analogy(pack, code):
    """How many were found so. The law and the mean must be those of brute force."""
    source = source_of(PRELUDE, [f"pack = {pack}", "rng.shuffle(pack)", code])
    truth, play, found = true_law(source), load(source, readable=True), Tally()
    follow = Precedent.follow

    def counting(*arguments):
        found.add((sums := follow(*arguments)) is not None)
        return sums

    with engine() as (patch, _):
        patch.setattr(Precedent, "follow", counting)
        assert dict(exact_law(play)) == truth
        assert exact_mean(play) == sum(x * chance for x, chance in truth.items())
    return int(found)


ONLY_DRAWN = table("""
total = 0
while total < 7:
    total += top(pack)
return total

odd = turns = 0
while turns < 4:
    odd, turns = (odd + top(pack)) % 2, turns + 1
return odd + 2 * top(pack)

won, turns = 0, 0
while turns < 4:
    won += top(pack) * 3
    turns += 1
return won

books, turns = {"won": 0}, 0
while turns < 4:
    books["won"] += int(top(pack))
    turns += 1
return books["won"]

total = 0
for _ in range(3):
    total = (total + top(pack)) % 2
return total + rng.randrange(2) + 4 * top(pack)

total = turns = 0
while pack and turns < 9:
    total = (2 * total + top(pack)) % 3
    turns += 1
return total
""")


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("code", ONLY_DRAWN)
def test_paths_are_shared_while_a_deck_is_only_drawn_from(code):
    assert rows_by_analogy("[1, 2, 2, 2, 3, 4]", code)


@pytest.mark.slow
@pytest.mark.parametrize("pack", ["[1, 1, 2, 2, 3, 3]", "[1, 2, 3, 4, 5, 6]", "[1, 1, 1, 2, 2]"])
@pytest.mark.parametrize("code", [ONLY_DRAWN[1], ONLY_DRAWN[-1]])
def test_a_kind_of_card_may_run_out(pack, code):
    rows_by_analogy(pack, code)


THREE_TURNS = ["odd = turns = 0", "while (turns := turns + 1) < 4:"]
LOOKED_AT = table("""
top(pack) > 2
1 in pack
sum(pack)
max(pack)
pack[0] == pack[1]
pack[0] % 2
rng.shuffle(pack) or top(pack)
sorted(pack)[1]
rng.sample([1, 1, 2], 2)[0] + top(pack)
""")


@pytest.mark.slow
@pytest.mark.parametrize("look", LOOKED_AT)
def test_any_other_use_of_the_deck_is_run_from_each_state(look):
    lines = [*THREE_TURNS, "    odd = (odd + top(pack)) % 2"]
    rows_by_analogy("[1, 1, 2, 3, 4]", "\n".join([*lines, f"return odd + 2 * ({look})"]))


@pytest.mark.slow
def test_two_decks():
    lines = ["other = [1, 2, 3, 3]", "rng.shuffle(other)", *THREE_TURNS]
    lines += ["    odd = (odd + top(pack)) % 2", "    pack, other = other, pack"]
    rows_by_analogy("[1, 1, 2, 4]", "\n".join([*lines, "return odd + 2 * top(pack)"]))


@pytest.mark.slow
def test_a_deck_that_is_popped_is_laid_face_down_once_its_states_are_many():
    def first_ace(rng):
        pack = list(range(1, 14)) * 4
        rng.shuffle(pack)
        cards = 1
        while pack.pop() != 1:
            cards += 1
        return cards

    assert exact_mean(first_ace, max_states=5000) == F(53, 5)


@pytest.mark.slow
def test_two_hands_of_pontoon():
    assert abs(exact_mean(logged.pontoon) - logged.ANSWERS[logged.pontoon]) < 1e-12
