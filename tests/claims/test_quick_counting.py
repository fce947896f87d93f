"""The quick ways to count outcomes give what counting them one by one gives."""

from collections import Counter
from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from exactprob.claims.tallying.counting import in_the_pilot
from exactprob.claims.tallying.frequencies import OutcomeTally
from exactprob.core.law import exact_sum
from exactprob.core.outcomes import OutcomeIndex, read_outcome


def one_by_one(index, outcomes, counts):
    listed, others = Counter(), Counter()
    for outcome, count in zip(map(read_outcome, outcomes), counts, strict=True):
        if (place := index.find(outcome)) is None:
            others[outcome] += count
        else:
            listed[place] += count
    return sorted(listed.items()), others


def as_pairs(found):
    return list(zip(*(x.tolist() for x in found.listed), strict=True)), found.others


@given(
    st.lists(st.integers(0, 9), min_size=1, unique=True),
    st.lists(st.tuples(st.integers(0, 9), st.integers(1, 2**55)), min_size=2, max_size=8),
    st.sampled_from([(0, "uint8"), (-128, "int8"), (2**62 - 9, "int64"), (2**63, "uint64")]),
    st.booleans(),
    st.booleans(),
)
def test_whole_numbers_are_found_in_a_law_by_their_value(law, rows, start, is_array, has_counts):
    (shift, dtype), law = start, [*law, *(x for x, _ in rows[1:])]
    index = OutcomeIndex(dict.fromkeys(x + shift for x in law))
    values, counts = [x + shift for x, _ in rows], [n if has_counts else 1 for _, n in rows]
    outcomes, tally = np.array(values, dtype) if is_array else values, OutcomeTally(index)
    halves = (
        tally(outcomes[part], in_the_pilot, np.array(counts[part]) if has_counts else None)
        for part in (slice(1), slice(1, None))
    )
    assert as_pairs(tally.merge(*halves)) == one_by_one(index, values, counts)


@given(st.lists(st.fractions(max_denominator=6), max_size=12))
def test_a_sum_by_denominators(numbers):
    assert exact_sum(numbers) == sum(numbers, Fraction(0))
