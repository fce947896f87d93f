"""A control-flow graph: straight runs of real Python, and the ways out of each."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field


@dataclass(eq=False)
class BasicBlock:
    """Statements that run straight through, and the one way out of them."""

    statements: list[ast.stmt] = field(default_factory=list)
    exit: Exit | None = None
    """None after a `raise`."""


@dataclass
class Jump:
    """Go on with another block."""

    to: BasicBlock


@dataclass
class Branch:
    """Go on with one of two blocks, by a test."""

    test: ast.expr
    yes: BasicBlock
    no: BasicBlock


@dataclass
class Return:
    """End the function with a value."""

    value: ast.expr


@dataclass
class Pause:
    """A place where paths may merge."""

    to: BasicBlock
    line: int
    is_loop: bool


@dataclass
class Call:
    """A call that may pause inside the callee."""

    call: ast.Call
    result: str
    to: BasicBlock


@dataclass
class Opaque:
    """A statement that runs as a whole, such as `try`, and may break, continue or return."""

    statement: ast.stmt
    to: BasicBlock
    loop: tuple[BasicBlock, BasicBlock] | None
    """Where `continue` and `break` lead."""


Exit = Jump | Branch | Return | Pause | Call | Opaque


def successors(block: BasicBlock) -> list[BasicBlock]:
    match block.exit:
        case Jump(to) | Pause(to) | Call(_, _, to):
            return [to]
        case Branch(_, yes, no):
            return [yes, no]
        case Opaque(_, to, loop):
            return [to, *(loop or ())]
    return []


def reachable(entry: BasicBlock) -> list[BasicBlock]:
    """In reverse postorder, so that only loops jump backwards."""
    order: list[BasicBlock] = []
    seen = {entry}
    path = [(entry, reversed(successors(entry)))]
    while path:
        for block in path[-1][1]:
            if block not in seen:
                seen.add(block)
                path.append((block, reversed(successors(block))))
                break
        else:
            order.append(path.pop()[0])
    return order[::-1]
