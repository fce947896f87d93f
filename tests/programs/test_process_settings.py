"""A trial is never solved without a setting that its program made."""

import decimal
import json
import py_compile
import random
import sys
from fractions import Fraction as F

import pytest

from exactprob import exact_mean, one_trial
from exactprob.errors import InputError


def test_the_context_for_decimals_goes_with_the_trial(script):
    path = script("""
        from decimal import ROUND_DOWN, Decimal, getcontext
        getcontext().rounding = ROUND_DOWN
        total = 0
        for _ in range(1000):
            total += int((random.randint(1, 4) * Decimal("1.5")).quantize(Decimal(1)))
    """)
    assert exact_mean(one_trial(path)) == F(7, 2)
    assert decimal.getcontext().rounding == decimal.ROUND_HALF_EVEN


def test_a_function_has_its_callers_context():
    def thirds():
        return sum(int(decimal.Decimal(random.randint(1, 2)) / 3 * 100) for _ in range(1000))

    with decimal.localcontext(prec=1):
        trial = one_trial(thirds)
    assert exact_mean(trial) == 50


def test_the_environment_on_a_rare_branch(script):
    path = script("""
        import os
        os.environ["PRIZE"] = "9"
        print(sum(random.random() < 1e-9 and int(os.getenv("PRIZE", 1)) for _ in range(1000)))
    """)
    with pytest.raises(InputError, match="environment variable PRIZE"):
        one_trial(path)


@pytest.mark.skipif(sys.platform != "linux", reason="Only a forked child hashes text alike")
def test_any_other_setting_shows_in_a_replay(script):
    path = script("""
        import calendar
        calendar.setfirstweekday(calendar.SUNDAY)
        print(sum(calendar.firstweekday() * random.randint(1, 6) for _ in range(1000)))
    """)
    before = random.getstate()
    with pytest.raises(InputError, match="other outcomes apart from its program"):
        one_trial(path)
    assert random.getstate() == before


@pytest.mark.parametrize("timed", ["%%timeit\nsides = 20", "%timeit sides = 20"])
def test_what_timeit_assigns_is_its_own(tmp_path, timed):
    assert exact_mean(one_trial(notebook(tmp_path, "sides = 6", timed, ROLLS))) == F(7, 2)


def notebook(folder, *cells):
    sources = [{"cell_type": "code", "source": x} for x in cells]
    (path := folder / "book.ipynb").write_text(json.dumps({"cells": sources}))
    return path


ROLLS = "import random\nsum(random.randint(1, sides) for _ in range(99))"


def test_a_notebook_reads_from_the_folder_that_it_enters(tmp_path):
    (tmp_path / "big").mkdir()
    (tmp_path / "sides").write_text("6")
    (tmp_path / "big" / "sides").write_text("20")
    path = notebook(tmp_path, "%cd nowhere\n%cd big", "sides = int(open('sides').read())", ROLLS)
    assert exact_mean(one_trial(path)) == F(21, 2)


WRITES = "%%writefile die_rules.py\nsides = 20"
APPENDS = "%%writefile die_rules.py\nsides = 2", "%%writefile -a die_rules.py\nsides *= 10"
PLAYS = "%%writefile die_rules.py\nimport random\ndef roll(): return random.randint(1, 20)"
IMPORTS, NUMBER = "from die_rules import sides", "%%writefile 'the sides'\n20"


def stale_files(folder):
    (folder / "die_rules.py").write_text("sides = 6\ndef roll(): return 1\n")
    py_compile.compile(str(folder / "die_rules.py"))
    (folder / "the sides").write_text("6")


@pytest.mark.parametrize("is_stale", [True, False])
@pytest.mark.parametrize(
    "cells",
    [
        (WRITES, IMPORTS, ROLLS),
        (*APPENDS, IMPORTS, ROLLS),
        (PLAYS, "import die_rules\nsum(die_rules.roll() for _ in range(99))"),
        (NUMBER, "sides = int(open('the sides').read())", ROLLS),
        ("%%writefile dice_/__init__.py\nsides = 20", "from dice_ import sides", ROLLS),
    ],
)
def test_a_notebook_sees_what_its_cell_writes(tmp_path, cells, is_stale):
    if is_stale:
        stale_files(tmp_path)
    path = notebook(tmp_path, *cells)
    before = {x: x.is_file() and x.read_bytes() for x in tmp_path.rglob("*")}
    assert exact_mean(one_trial(path)) == F(21, 2)
    assert {x: x.is_file() and x.read_bytes() for x in tmp_path.rglob("*")} == before


RARELY = "import random\nsum(get() if random.random() < 1e-9 else 0 for _ in range(99))"


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (
            (NUMBER, "def get(): return int(open('the sides').read())", RARELY),
            "read that beforehand",
        ),
        ((WRITES, f"def get():\n    {IMPORTS}\n    return sides", RARELY), "imports die_rules"),
        ((IMPORTS, WRITES, IMPORTS, ROLLS), "already been imported"),
        (
            (WRITES, "import runpy\nsides = runpy.run_path('die_rules.py')['sides']", ROLLS),
            "Run that cell first",
        ),
        (("%%writefile {name}\nsides = 20", IMPORTS, ROLLS), "cannot be told"),
    ],
)
def test_a_stale_file_is_not_taken_for_the_cell_that_writes_it(tmp_path, cells, reason):
    stale_files(tmp_path)
    with pytest.raises(InputError, match=reason):
        one_trial(notebook(tmp_path, *cells))
