"""Simulators from text, and single compiled trials."""

import numpy as np

from exactprob.jit.edges import AtEdge


def defined(source, folder, space):
    """The names of a module with this source. It gets a file, since some rewrites read that."""
    file = folder / f"game_{len(list(folder.iterdir()))}.py"
    file.write_text(source)
    exec(compile(source, file, "exec"), space := {"__name__": "game", **space})
    return space


def compiled_trial(kernel, edges, state):
    with edges.on_trial() as open_edge:
        while True:
            try:
                return kernel(state, 1, np.zeros(1, dtype=np.int64))[0]
            except AtEdge as stop:
                open_edge(stop.args)
