"""Which library code is known to depend on its arguments alone."""

import sys
from typing import Any

from exactprob.engine.isolation.reflection import native_base

_PURE_TEXT = """
    abc array bisect builtins cmath collections contextlib copy copyreg dataclasses decimal enum
    fractions functools gmpy2 flint hashlib heapq itertools json logging math mpmath numbers numpy
    operator pprint random re reprlib statistics string struct sympy textwrap types typing
    typing_extensions warnings __future__
"""
_PURE = frozenset(_PURE_TEXT.split())
_IMPURE_PARTS = ("numpy.random", "sympy.stats", "sympy.core.random", "numpy.lib._npyio")
_IMPURE_BUILTINS_TEXT = """
    __import__ breakpoint compile dir eval exec globals hash id input locals open vars
"""
IMPURE_BUILTINS = frozenset(_IMPURE_BUILTINS_TEXT.split())
_IMPURE_NAMES = (
    *(("decimal", name) for name in ("getcontext", "setcontext")),
    *(("numpy", name) for name in ("datetime64", "empty", "empty_like")),
)


def is_impure(value: Any) -> bool:
    """Whether this is a part of a trusted library that reads a clock, a setting or raw memory."""
    return any(value is getattr(sys.modules.get(m), name, None) for m, name in _IMPURE_NAMES)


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


def is_trusted(module: str) -> bool:
    if module.startswith(_IMPURE_PARTS):
        return False
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        package = package if package in _PURE else package.lstrip("_")
    return package in _PURE or module.startswith(("scipy.special", "namedtuple_"))


def is_library(module: str) -> bool:
    """Whether this is code that is judged by its name, rather than read."""
    package = module.partition(".")[0]
    return (
        is_trusted(module)
        or package in {"numpy", "scipy", "sympy", "pandas", "numba", "exactprob"}
        or (package in sys.stdlib_module_names and package != "__main__" and _is_standard(package))
    )


def _is_standard(package: str) -> bool:
    """A user's own `test.py` or `code.py` may bear the name of a standard module."""
    file = getattr(sys.modules.get(package), "__file__", None)
    return package in sys.modules and (file is None or file.startswith(sys.base_prefix))
