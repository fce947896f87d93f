"""Proves from its source that no turn reads what an earlier turn has left.

`stale_reads` follows every branch of a trial without running it. Each expression stands for a set
of `things`: the objects that it may be. The `turn_memory` knows which places any turn may write,
and which of them this turn has surely set by now. To read one of the others is a doubt, and so is
whatever cannot be followed. The `turn_reader` follows statements, the `expression_reader`
expressions, and the `object_model` attributes and calls. `library_effects` says what a library's
function may do with its arguments.
"""
