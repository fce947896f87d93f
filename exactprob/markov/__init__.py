"""Exact Markov chains whose states keep their labels."""

from exactprob.markov.chain import Chain

__all__ = ["Chain"]
