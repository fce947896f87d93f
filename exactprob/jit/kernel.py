"""Builds the compiled loop around a simulator, through a cache on disk."""

from __future__ import annotations

import functools
import hashlib
import inspect
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from exactprob.core.simulator import Simulator, unwrap
from exactprob.errors import CompileError
from exactprob.jit import containers, disk_cache, native
from exactprob.jit.edges import Edges, Gates, edges_of
from exactprob.jit.reach import Reach, Reference, compile_error

Kernel = Callable[[Any, int, Any], Any]
"""Takes a generator's state and a number of trials. It plays them, or as many as fit a buffer.

It keeps the index of the current trial in its third argument. If it raises, the state is unchanged.
"""

_TEMPLATE = """\
def kernel(state, most, reached, {parameters}):
    reached[0] = 0
    rng = open_generator(state)
    first = play({arguments})
    buffer = new_buffer(first, most)
    store(buffer, 0, first)
    for index in range(1, len(buffer)):
        reached[0] = index
        store(buffer, index, play({arguments}))
    close_generator(rng, state)
    return buffer
"""
_GENERATOR = object()
_LOCK = threading.Lock()
_CHANGES_A_TUPLE = re.compile(
    r"((set|del)item\(|'(append|pop|remove|extend|insert|clear|sort|reverse)' of type )(Uni)?Tuple"
)
_LOCATION = re.compile(r'File "(.+?)", line (\d+):')


def build_kernel(simulator: Simulator) -> tuple[Kernel, Edges]:
    """Numbers bound by `partial` are passed at run time, so a new value needs no compiling."""
    function, values = _bound(simulator)
    reach = Reach()
    space = {"play": reach.copy(function, _place(function, simulator.name))}
    passed, arguments = {}, []
    for i, (name, value) in enumerate(values.items()):
        arguments.append("rng" if value is _GENERATOR else f"argument_{i}")
        if type(value) in (bool, float, Fraction) or isinstance(value, np.number) or _small(value):
            reach.uses_numpy |= isinstance(value, np.number)
            passed[arguments[-1]] = float(value) if isinstance(value, Fraction) else value
        elif value is not _GENERATOR:
            space[arguments[-1]] = reach.copy(value, _place(function, name))
    text = _TEMPLATE.format(parameters=", ".join(passed), arguments=", ".join(arguments))
    signature = (
        numba.uint64[::1],
        numba.int64,
        numba.int64[::1],
        *map(numba.typeof, passed.values()),
    )
    reach.note(text, str(signature), reach.uses_numpy, _toolchain())
    with _LOCK:
        edges = edges_of(reach.digest())
    left_out = edges.left_out
    reach.note(sorted(left_out))
    name = f"_exactprob_kernel_{reach.digest()}"
    with _LOCK:
        if name not in sys.modules:
            reach.name_copies(
                name, Gates(edges.symbol, left_out, reach.recursive, reach.uses_numpy)
            )
            # Numba's cached code crashes the process when it makes a recursive call.
            file = None if reach.recursive else disk_cache.source_file(name, text)
            _compile(name, text, space, signature, file, _place(function, simulator.label))
    kernel, numbers = sys.modules[name].kernel, tuple(passed.values())
    return lambda state, most, reached: kernel(state, most, reached, *numbers), edges


def _small(value: Any) -> bool:
    return type(value) is int and -(2**63) <= value < 2**63


def _place(function: FunctionType, name: str) -> Reference:
    return Reference(name, function.__code__.co_filename, function.__code__.co_firstlineno)


def _bound(simulator: Simulator) -> tuple[FunctionType, dict[str, Any]]:
    """The function under any `partial`, and the value of each of its parameters in order."""
    function, args, keywords, _ = unwrap(simulator.function)
    function = getattr(function, "py_func", function)
    if (
        simulator.generator != "python"
        or simulator.takes_seed
        or not isinstance(function, FunctionType)
    ):
        raise CompileError(
            f"{simulator.label} cannot be compiled: jit=True takes a function f(rng) that draws "
            "from the random.Random passed in. Write it that way, or leave out jit=True."
        )
    positional, named = simulator.arguments(_GENERATOR)
    args, keywords = args + positional, keywords | named
    signature = inspect.signature(function, follow_wrapped=False)
    if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in signature.parameters.values()):
        place = _place(function, simulator.name)
        problem = f"{simulator.label} cannot be compiled: it takes *args or **kwargs."
        raise compile_error(problem, place.file, place.line, "Name its parameters")
    call = signature.bind(*args, **keywords)
    call.apply_defaults()
    return function, call.arguments


def _compile(
    name: str, text: str, space: dict[str, Any], signature: Any, file: Path | None, home: Reference
) -> None:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(
        space,
        open_generator=native.open_generator,
        close_generator=native.close_generator,
        new_buffer=containers.new_buffer,
        store=containers.store,
    )
    try:
        exec(compile(text, str(file or name), "exec"), vars(module))
        with warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
            vars(module)["kernel"] = disk_cache.compiled(module.kernel, signature, bool(file))
    except BaseException as error:
        del sys.modules[name]
        if isinstance(error, Exception):
            raise _explain(error, home) from None
        raise


@functools.cache
def _toolchain() -> tuple[str, ...]:
    ours = hashlib.sha256(
        b"".join(f.read_bytes() for f in sorted(Path(__file__).parent.glob("*.py")))
    )
    return sys.version, numba.__version__, np.__version__, ours.hexdigest()


def _explain(error: Exception, home: Reference) -> CompileError:
    """Numba's first sentence, and the innermost line of the user's code."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip() for line in text.splitlines()]
    telling = (x for x in lines if x and not x.startswith(("Failed in ", "- Resolution failure")))
    reason = next(telling, type(error).__name__)
    if reason.startswith("No implementation of function"):
        call = next((x.removeprefix(">>> ") for x in lines if x.startswith(">>> ")), "")
        reason = f"Numba has no {call}" if call else reason
    reason = re.sub(r"Unknown attribute '(\w+)' of type rng", r"rng.\1 is not supported", reason)
    if not isinstance(error, numba.core.errors.NumbaError) or "arg mismatch" in reason:
        reason = f"Numba fails ({reason:.60}), as it does when a container is given another type"
    if _CHANGES_A_TUPLE.search(text):
        reason = "it changes a list from outside the trial. Copy that first, with list(...)"
    ours = (str(Path(__file__).parent), str(Path(numba.__file__).parent))
    places = _LOCATION.findall(text) + re.findall(r"Raised from (.+?) \((\d+)", text)
    theirs = [
        (file, int(line))
        for file, line in places
        if int(line) and not os.path.abspath(file).startswith(ours) and "_exactprob_k" not in file
    ]
    file, line = theirs[0] if theirs else (home.file, home.line)
    return compile_error(f"{home.name} cannot be compiled: {reason[:200].rstrip('.')}.", file, line)
