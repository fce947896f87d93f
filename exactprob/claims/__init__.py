"""Claims beyond "equals this": bounds, spreads, ratios, CDFs, independence, other simulators.

Each goes where an exact answer would. A kind of claim is one file in `kinds`, with its rule, its
tally, its wording and its pictures.
"""

from exactprob.claims.kinds.bound import at_least, at_most, between
from exactprob.claims.kinds.cdf import cdf
from exactprob.claims.kinds.independent_fields import independent
from exactprob.claims.kinds.quantile import quantile
from exactprob.claims.kinds.ratio import ratio
from exactprob.claims.kinds.same_as import same_as
from exactprob.claims.kinds.spread import covariance, variance
from exactprob.claims.stating import all_of, claim

__all__ = [
    "all_of",
    "at_least",
    "at_most",
    "between",
    "cdf",
    "claim",
    "covariance",
    "independent",
    "quantile",
    "ratio",
    "same_as",
    "variance",
]
