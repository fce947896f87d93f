"""The outcome of a check, and the report that stores many of them."""

from exactprob.results.agreement import Agreement, Verdict

__all__ = ["Agreement", "Verdict"]
