"""The quick ways to count outcomes give what counting them one by one gives."""

from collections import Counter
from dataclasses import astuple, replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from exactprob import verify_samples
from exactprob.claims.tallying.cdf_cells import TAILS, CellTally, cell_of, depth_of
from exactprob.claims.tallying.counting import in_the_pilot
from exactprob.claims.tallying.frequencies import OutcomeTally
from exactprob.claims.tallying.projections import ProjectedTally, normal_places
from exactprob.core.expected.joint_laws import from_joint
from exactprob.core.law import exact_sum
from exactprob.core.matching import OutcomeIndex
from exactprob.core.measure import WHOLE_OUTCOME
from exactprob.core.outcomes import read_outcome
from exactprob.core.tally import JointTally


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


JOINT_LAWS = [
    stats.multivariate_normal([5, -1, 0], [[4, 1, 0], [1, 2, -1], [0, -1, 3]]),
    stats.multivariate_normal([0, 1e9, 0], [[1, 0, 1], [0, 1e-6, 0], [1, 0, 1]], True),
    stats.dirichlet([0.05, 0.05, 2]),
]


@settings(max_examples=25)
@given(st.sampled_from(JOINT_LAWS), st.integers(2, 3000), st.sampled_from([3, 20]), st.booleans())
def test_the_parts_of_a_joint_law_are_counted_as_each_alone(law, size, digits, has_counts):
    rng, parts = np.random.default_rng(size), from_joint(law).parts.values()
    rows, counts = (
        law.rvs(size, rng).round(digits),
        rng.integers(1, 9, size) if has_counts else None,
    )
    tallies = [ProjectedTally(part, 200, False) for part in parts]
    together = JointTally(tallies, [WHOLE_OUTCOME] * len(parts))(rows, in_the_pilot, counts)
    for part, (_, found) in zip(parts, together, strict=True):
        top, bottom = (w and (rows * w).sum(axis=1) for w in astuple(part.projection))
        is_kept = np.full(size, True) if bottom is None else bottom >= 1e-6
        x = top if bottom is None else top[is_kept] / bottom[is_kept]
        if not len(x):
            assert found is None
            continue
        alone = CellTally(replace(part, cdf=getattr(part.value, "cdf", part.cdf)), 200, False)
        expected = alone(x, in_the_pilot, counts[is_kept] if has_counts else None)
        assert all(map(np.array_equal, found, expected))


@pytest.mark.parametrize("cells", [20, 667, 2000])
def test_a_normal_is_looked_up_in_its_own_cell_even_at_an_edge(cells):
    edges = stats.norm.ppf([*np.arange(1, cells) / cells, *TAILS, *(1 - TAILS)])
    points = np.concatenate([edges, np.arange(-5, 5, 2.0**-14), [-1e200, 1e200]])
    z = np.array([points + step for step in (-1e-15, 0, 1e-15, 3e-5)])
    levels = stats.norm.cdf(z)
    assert np.array_equal(normal_places(z, cells), (cell_of(levels, cells), depth_of(levels)))


def test_huge_entries_do_not_leave_their_row_out_of_a_joint_law():
    rows = np.random.default_rng(0).standard_normal((3000, 3))
    rows[::2] = 1e300
    result = verify_samples(rows, stats.multivariate_normal([0, 0, 0]), tol=0.2)
    assert result.verdict == "disagrees"
