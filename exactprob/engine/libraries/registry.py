"""The libraries that are modelled. To add one, write its module and list it here."""

import sys
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from exactprob.engine.libraries.modelling import Model
from exactprob.engine.replay.attempt import Attempt


class Library(NamedTuple):
    """A modelled library. Its model is imported only if the library is, since it may be heavy."""

    module: str
    model_module: str
    """The module of this package whose `model(attempt)` makes the stand-ins."""
    draws: tuple[str, ...] = ()
    """The methods and functions that draw. Paths may merge just before a call of one."""


LIBRARIES = (
    Library(
        "random",
        "own_generators",
        draws=(
            *("random", "uniform", "randint", "randrange", "getrandbits"),
            *("choice", "choices", "sample", "shuffle", "randbelow", "randbits", "binomialvariate"),
        ),
    ),
    Library("numpy", "numpy_arrays"),
    Library(
        "numpy.random",
        "numpy_generators",
        draws=(
            *("random", "random_sample", "rand", "uniform", "integers", "randint"),
            *("choice", "shuffle", "permutation", "binomial", "rvs"),
            *("hypergeometric", "multinomial", "bernoulli_trial"),
        ),
    ),
)
DRAW_NAMES = frozenset(name for library in LIBRARIES for name in library.draws)
WAIT_NAMES = frozenset({"geometric", "negative_binomial"})
"""The draws that may be loops. A path steps into one, or into the `sum` of an array of them."""


def model_modules() -> list[ModuleType]:
    """Those of the libraries that are loaded."""
    loaded = (library for library in LIBRARIES if library.module in sys.modules)
    return [import_module(f"{__package__}.{library.model_module}") for library in loaded]


def loaded_models(attempt: Attempt) -> list[Model]:
    return [module.model(attempt) for module in model_modules()]
