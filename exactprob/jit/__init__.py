"""`jit=True`: a plain Python simulator, compiled by Numba and checked against itself."""

from exactprob.jit.compiled_source import CompiledSource

__all__ = ["CompiledSource"]
