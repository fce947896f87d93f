"""Reads a script or a notebook, as cells of Python. A script is one cell."""

import ast
import json
import linecache
import os
import re
import warnings
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from exactprob.errors import InputError
from exactprob.programs.lifting.cell_files import write_cell
from exactprob.programs.lifting.loop_shapes import ElseMover
from exactprob.source.place import Place

_RUN_AS_THEY_ARE = ("time", "capture", "prun")
_MAGIC = re.compile(
    r"(\s*)(?:%(?:time|timeit)\s+(?:-\w\s*\d*\s+)*(.*)|[%!?].*|[\w.]+\?\??|\w+ *= *!.*)"
)
_SETS_NAMES = re.compile(r"\s*%(run\b|store +-r|(set_)?env +\w+[ =]+\S)")
_ASSIGNS = re.compile(r"[\w, ]+=[^=]")
"""What `%timeit` assigns is local to it."""
_ENTERS = re.compile(r"%?cd +([^=(].*)")
_WRITES = re.compile(
    r"\s*%%\w+ +(?P<before>(-a|--append) +)?(?P<name>'.+'|\".+\"|[^-\s]\S*)"
    r"(?P<after> +(-a|--append))?\s*"
)
_BARE_COMMAND = re.compile(r"(pip|conda|cd|ls|pwd)( [^=(].*)?")


class CodeCell(NamedTuple):
    """Some source, and the name of the file that its code carries."""

    file: str
    text: str

    @property
    def tree(self) -> ast.Module:
        with warnings.catch_warnings(action="ignore"):
            return ElseMover().visit(ast.parse(self.text, self.file))


def read_cells(path: Path) -> list[CodeCell]:
    """Each line keeps its number. A notebook's cells are numbered from 1, its code cells alone."""
    if not path.is_file() or path.suffix not in (".py", ".ipynb"):
        raise InputError(f"There is no script or notebook {path}. Check the path.")
    try:
        if path.suffix == ".py":
            cells = [CodeCell(str(path.resolve()), decode_source(path.read_bytes()))]
        else:
            cells = [_cell(path, i, text) for i, text in enumerate(_sources(path), 1)]
        for cell in cells:
            _ = cell.tree
    except SyntaxError as error:
        where = Place(error.filename or str(path), error.lineno or 1).where
        raise InputError(f"{where} is not valid Python: {error.msg}.") from None
    except ValueError as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    return cells


def _sources(path: Path) -> list[str]:
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (KeyError, TypeError):
        raise ValueError("it is not a notebook of format 4") from None


def _cell(path: Path, number: int, text: str) -> CodeCell:
    file, lines = f"{path.resolve()}, cell {number}", text.split("\n")
    linecache.cache[file] = len(text), None, [f"{line}\n" for line in lines], file
    if magic := re.match(r"\s*%%(\w+)", text):
        first = text[: magic.end()].count("\n")
        if magic[1] in ("writefile", "file"):
            call = _writing(lines[first], lines[first + 1 :], Place(file, first + 1))
            return CodeCell(file, "\n" * first + call)
        lines = [
            "" if i <= first else x for i, x in enumerate(lines) if magic[1] in _RUN_AS_THEY_ARE
        ]
    lines = [_entering(x[1]) if (x := _ENTERS.fullmatch(line)) else line for line in lines]
    lines = ["" if _BARE_COMMAND.fullmatch(line) else line for line in lines]
    # A line that starts with % may go on from the one before, so only those that fail are changed.
    while True:
        try:
            _ = (cell := CodeCell(file, "\n".join(lines))).tree
        except SyntaxError as error:
            at = (error.lineno or 1) - 1
            if at >= len(lines) or not (found := _MAGIC.fullmatch(lines[at])):
                raise
            if _SETS_NAMES.match(lines[at]):
                raise InputError(
                    f"{Place(file, at + 1).where} may set variables, by {lines[at].split()[0]}. "
                    "Set them in the notebook, or import them, as with from settings import *."
                ) from None
            is_local = lines[at].lstrip().startswith("%timeit") and _ASSIGNS.match(found[2] or "")
            lines[at] = found[1] + (found[2] if found[2] and not is_local else "pass")
        else:
            return cell


def _writing(line: str, lines: list[str], place: Place) -> str:
    """The statement for a `%%writefile` cell."""
    found = _WRITES.fullmatch(line)
    if found is None or re.search("[${]", line):
        raise InputError(
            f"{place.where} writes a file whose name cannot be told. Spell it out, as in "
            "%%writefile rules.py."
        )
    text = "\n".join(lines).removesuffix("\n") + "\n"
    given = found["name"].strip("'\""), text, bool(found["before"] or found["after"])
    return f"__import__({write_cell.__module__!r}, fromlist=['_']).write_cell{given!r}"


def _entering(folder: str) -> str:
    """A folder that is not there is passed over, as in a notebook."""
    folder = os.path.expanduser(folder.strip("'\" "))
    return f"if __import__('os').path.isdir({folder!r}): __import__('os').chdir({folder!r})"


def line_name(place: Place) -> str:
    """As `line` takes it: 12 in a script, and 3:12 in a notebook's third cell."""
    cell = re.search(r"\.ipynb, cell (\d+)$", place.file)
    return f"{cell[1]}:{place.line}" if cell else str(place.line)


def show_last_value(tree: ast.Module, text: str) -> None:
    """As a notebook does, unless the cell ends with a semicolon."""
    if (
        tree.body
        and isinstance(last := tree.body[-1], ast.Expr)
        and not text.rstrip().endswith(";")
    ):
        call = ast.Call(ast.Name("show_value_", ast.Load()), [last.value], [])
        last.value = ast.copy_location(call, last.value)


def show_value(*values: object, **_: object) -> None:
    for value in values:
        if value is not None and not re.search(
            "matplotlib|<Axes|^Text\\(|BarContainer", repr(value)
        ):
            print(repr(value))
