"""From a simulator's source to equations, and from those to a proved formula for its mean."""

from exactprob.proving.prover import prove

__all__ = ["prove"]
