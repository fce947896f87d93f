"""Whose code a function is: the user's, a known library's, or compiled code that is unknown."""

import sys
from typing import Any

from exactprob.engine.reflection import native_base

_KNOWN = frozenset(
    {"numpy", "scipy", "sympy", "mpmath", "flint", "gmpy2", "pandas", "exactprob"}
    | {"typing_extensions", "cachetools"}
)
"""Packages that keep no state of their own, and draw only from generators that are modelled."""


def home(value: Any) -> str:
    """The name of the module that defines a function or a class.

    Code that was built by `exec` claims to be from `builtins`, and must not be trusted for that.
    """
    namespace = getattr(value, "__globals__", None)
    if type(namespace) is dict:
        name = str(namespace.get("__name__"))
        real = getattr(sys.modules.get(name), "__dict__", None) is namespace
        return name if real or name.startswith("namedtuple_") else "__main__"
    owner = getattr(value, "__objclass__", value)
    name = str(getattr(owner, "__module__", None) or type(value).__module__)
    if isinstance(owner, type) and native_base(owner) is not owner:
        return name if hasattr(sys.modules.get(name), owner.__name__) else "__main__"
    return name


def is_library(module: str) -> bool:
    """Whether this is code that is run as it is, and neither read nor rewritten."""
    package = module.partition(".")[0]
    return package in _KNOWN or package.startswith("namedtuple_") or _is_standard(package)


def _is_standard(package: str) -> bool:
    """A user's own `test.py` or `code.py` may bear the name of a standard module."""
    if package == "__main__" or package not in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(package), "__file__", None)
    return package in sys.modules and (file is None or file.startswith(sys.base_prefix))


def is_installed(module: str) -> bool:
    return is_installed_file(str(getattr(sys.modules.get(module), "__file__", "")))


def is_installed_file(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def is_mock(value: Any) -> bool:
    mock = sys.modules.get("unittest.mock")
    return mock is not None and issubclass(type(value), mock.NonCallableMock)
