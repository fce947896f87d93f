"""The rules behind each verdict: counts and sums in, evidence out. Nothing here draws a number.

docs/statistics.md proves each rule.
"""

from exactprob.stats.intervals import binomial_interval

__all__ = ["binomial_interval"]
