"""The exact law of an ordinary Python simulator, for an ideal generator.

The simulator is replayed over its tree of choices (`replay`), drawing from stand-ins (`libraries`,
`values`) and cut off from real randomness (`isolation`). Where its source can be read, it is
compiled so that it can pause (`lowering`). Paths that reach equal states merge, and the states form
a Markov chain that is solved in exact arithmetic (`explore`). docs/design.md tells it in full.
"""
