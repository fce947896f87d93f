"""The exact law of an ordinary Python simulator, for an ideal generator.

The simulator is replayed over its tree of choices (`walker`). Where its source can be read, it is
compiled so that it can pause (`lowering`), and paths that reach equal states merge (`snapshot`).
The states form a Markov chain (`graph`), which is solved in exact arithmetic (`solving`).
"""

from exactprob.engine.answers import exact_law, exact_mean
from exactprob.engine.asserting import assert_exact
from exactprob.engine.chains import exact_chain

__all__ = ["assert_exact", "exact_chain", "exact_law", "exact_mean"]
