"""Every error and warning that exactprob raises on purpose."""


class ExactProbError(Exception):
    """Base of every error that exactprob raises on purpose."""


class InputError(ExactProbError, ValueError):
    """An argument or a file that cannot be used as given."""


class SimulatorError(ExactProbError):
    """A simulator did something that would make a verdict unsound."""


class CompileError(ExactProbError):
    """Numba cannot compile a simulator, or its compiled code differs from its Python code."""


class DerivationError(ExactProbError):
    """A step of a derivation is false, or cannot be checked."""


class OutOfReachError(ExactProbError):
    """No exact answer can be given. The command exits with 3."""


class ExactProbWarning(UserWarning):
    """A check will run, but probably not as its author intends."""
