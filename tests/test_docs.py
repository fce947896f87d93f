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

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "reports" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for name in [name for name in os.environ if name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    module = ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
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


@pytest.mark.slow
def test_docstrings():
    attempted = 0
    for found in pkgutil.walk_packages(exactprob.__path__, "exactprob."):
        result = doctest.testmod(importlib.import_module(found.name), optionflags=FLAGS)
        assert not result.failed, found.name
        attempted += result.attempted
    assert attempted > 10
