"""`jit=True`: a plain Python simulator, compiled by Numba and checked against itself."""

from exactprob.sampling.compiled.source import CompiledSource

__all__ = ["CompiledSource"]
