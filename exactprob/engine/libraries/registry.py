"""The libraries whose draws are modelled. To add one, write its module and list it here."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from exactprob.core.generators import GeneratorKind
from exactprob.engine.libraries.modelling import Model
from exactprob.engine.replay.attempt import Attempt


class Library(NamedTuple):
    """A modelled library. Its model is imported on first use, since the library may be heavy."""

    module: str
    """The module whose functions are replaced during a calculation."""
    model_module: str
    """The module of this package whose `model(attempt)` makes the stand-ins."""
    generators: tuple[GeneratorKind, ...]
    draws: tuple[str, ...]
    """The methods and functions that draw. Paths may merge just before a call of one."""

    def load(self) -> Callable[[Attempt], Model]:
        return import_module(f"{__package__}.{self.model_module}").model


LIBRARIES = (
    Library(
        "random",
        "python_random",
        generators=("python",),
        draws=(
            *("random", "uniform", "randint", "randrange", "getrandbits"),
            *("choice", "choices", "sample", "shuffle"),
        ),
    ),
    Library(
        "numpy.random",
        "numpy_random",
        generators=("numpy", "legacy"),
        draws=(
            *("random", "random_sample", "rand", "uniform", "integers", "randint"),
            *("choice", "shuffle", "permutation", "binomial"),
        ),
    ),
)
DRAW_NAMES = frozenset(name for library in LIBRARIES for name in library.draws)
