"""A wide law's Bayes factor is kept up trial by trial. It must be the one of the formula."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from exactprob.stats.distances import Counts, LawRule
from exactprob.stats.rule import Promise


def by_the_formula(concentrations, chances, counts):
    def log_factor(c):
        cells = zip(chances, counts, strict=True)
        terms = (math.lgamma(c * p + n) - math.lgamma(c * p) - n * math.log(p) for p, n in cells)
        return math.lgamma(c) - math.lgamma(c + sum(counts)) + math.fsum(terms)

    logs = np.array(list(map(log_factor, concentrations)))
    return np.logaddexp.reduce(logs) - math.log(len(logs))


@given(st.lists(st.tuples(st.integers(1, 400), st.booleans()), min_size=1, max_size=6))
def test_blocks_of_any_size_give_the_factor_of_all_the_counts(blocks):
    chances, rng = np.append(np.arange(1, 40) / 780, 1e-300), np.random.default_rng(0)
    rule = LawRule(chances, 0, Promise(Fraction(1, 10), Fraction(0), 1e-9, 1e-9), False)
    for size, is_looked_at in blocks:
        rule.add(Counts(*np.unique(rng.integers(40, size=size), return_counts=True)))
        if is_looked_at:
            rule.look()
    expected = by_the_formula(rule._concentrations, chances, rule.counts.tolist())
    assert math.isclose(rule._log_bayes_factor(), expected, rel_tol=1e-9, abs_tol=1e-6)
