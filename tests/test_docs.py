"""Runs every example in the README, the docs and the docstrings, a page at a time.

`pycon` blocks are doctests and `python` blocks are executed, in one namespace a page. A `python`
block that opens with `# name.py` is also saved as that file. In a `console` block each `$` line
is run, and its output must match, with `...` for anything. `sh` blocks set a machine up, and are
run by CI itself or by their own tests.
"""

import doctest
import importlib
import linecache
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import exactprob
from exactprob.engine.kernel.basics.shortcut import SHORTCUTS
from exactprob.engine.kernel.registry import FAMILIES
from exactprob.engine.shortcuts import load_families

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "reports" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture
def module(monkeypatch):
    """A page's namespace. A family or a shortcut that it defines must not outlive it."""
    monkeypatch.setitem(sys.modules, "page", page := ModuleType("page"))
    yield page
    defined = set(map(id, vars(page).values()))
    for registry in (FAMILIES, SHORTCUTS):
        registry[:] = [each for each in registry if id(each) not in defined or _is_shipped(each)]


def _is_shipped(value):
    ours = [module for name, module in sys.modules.items() if name.startswith("exactprob.engine")]
    return any(each is value for module in ours for each in vars(module).values())


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples(page, module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for name in [name for name in os.environ if name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    if "\nimport torch\n" in page.read_text():
        pytest.importorskip("torch", reason="`make test-all` installs a CPU build of PyTorch")
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.M | re.S)
    for number, (kind, text) in enumerate(blocks):
        if kind == "python":
            named = re.match(r"# (\w+\.py)\n", text)
            file = tmp_path / (named[1] if named else f"block_{number}.py")
            file.write_text(text)
            sys.modules.pop(file.stem, None)  # A page may correct a file that it has imported.
            linecache.checkcache()
            exec(compile(text, str(file), "exec"), vars(module))
        elif kind == "pycon":
            test = doctest.DocTestParser().get_doctest(
                text, {}, f"{page.name}-{number}", str(page), 0
            )
            test.globs = vars(module)
            report = []
            result = doctest.DocTestRunner(optionflags=FLAGS).run(
                test, out=report.append, clear_globs=False
            )
            assert not result.failed, "".join(report)
        elif kind == "console":
            for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                done = subprocess.run(
                    command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
                )
                assert doctest.OutputChecker().check_output(expected, done.stdout, FLAGS), (
                    f"$ {command}\n{done.stdout}"
                )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def _quoted_in_design():
    prose = re.sub(r"^```.*?^```$", "", (ROOT / "docs/design.md").read_text(), flags=re.M | re.S)
    return [text for text in re.findall(r"`([\w./]+)`", prose) if "NAME" not in text]


def test_the_design_names_only_files_that_exist():
    """It may name one by any ending of its path."""
    tops = [ROOT / top for top in ("exactprob", "sims", "tests", ".ci")]
    files = [file for top in tops for file in top.rglob("*") if "__pycache__" not in file.parts]
    paths = {f"/{file.relative_to(ROOT).as_posix()}" for file in files if file.is_file()}
    paths |= {path[: path.rindex("/")] for path in paths}
    named = [text for text in _quoted_in_design() if "/" in text or text.endswith(".py")]
    assert len(named) > 50
    assert [x for x in named if not any(p.endswith(f"/{x.rstrip('/')}") for p in paths)] == []


def test_the_design_names_only_modules_and_members_that_exist():
    packages = "|".join(found.name for found in pkgutil.iter_modules(exactprob.__path__))
    named = [x for x in _quoted_in_design() if re.fullmatch(rf"({packages})(\.(?!py$)\w+)+", x)]
    assert len(named) > 10
    for name in named:
        pkgutil.resolve_name(f"exactprob.{name}")


def test_the_glossary_has_no_word_twice():
    glossary = (ROOT / "docs/design.md").read_text().partition("## Glossary")[2]
    cells = [cell for cell in re.findall(r"^\| (.*?) \|", glossary, re.M) if cell != "Word"]
    words = ", ".join(cells).lower().split(", ")
    assert len(words) == len(set(words)) > 40


def test_the_reference_lists_just_the_shortcuts_that_there_are():
    importlib.import_module("numpy.random")
    importlib.import_module("exactprob.engine.solutions")
    load_families()
    table = (ROOT / "docs/engine.md").read_text().partition("### Shortcuts\n\n")[2].split("\n\n")[0]
    cells = re.findall(r"^\| (.*?) \|", table, re.M)[1:]
    assert sorted(", ".join(cells).lower().split(", ")) == sorted(x.name for x in SHORTCUTS)


@pytest.mark.slow
def test_docstrings():
    attempted = 0
    for found in pkgutil.walk_packages(exactprob.__path__, "exactprob."):
        result = doctest.testmod(importlib.import_module(found.name), optionflags=FLAGS)
        assert not result.failed, found.name
        attempted += result.attempted
    assert attempted > 10
