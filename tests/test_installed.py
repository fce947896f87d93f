"""The wheel, installed away from the checkout, beside a user's own small suite."""

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SUITE = """
from functools import partial

import pytest
from hypothesis import strategies as st

from exactprob import assert_agrees, verify


def first_player_wins(rng, d):
    d = 2 if d >= 7 else d  # the fault
    first = True
    while (d := rng.randint(1, d)) != 1:
        first = not first
    return first


@pytest.fixture(scope="module")
def shared():
    return verify(partial(first_player_wins, d=2), "2/3", tol=0.05, name="shared")


@pytest.mark.parametrize("d", [2, 3, 8])
def test_die(d, shared):
    assert_agrees(lambda rng: rng.random() < 0.5, 0.5, tol=0.1)
    assert_agrees(partial(first_player_wins, d=d), f"1/2 + 1/{d * (d + 1)}", tol=0.05)


def test_every_die():
    over = {"d": st.integers(2, 100)}
    assert_agrees(first_player_wins, "1/2 + 1/(d*(d+1))", over=over, tol=0.05)
"""

pytestmark = pytest.mark.xdist_group("installed")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    venv.create(home / "env", symlinks=True)
    python = home / "env" / "bin" / "python"
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*install, *home.glob("*.whl")], check=True, capture_output=True)
    # The dependencies are borrowed. Their folder's own .pth files, which lead here, are not read.
    (packages,) = (home / "env").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    suite = home / "suite"
    suite.mkdir()
    (suite / "test_dice.py").write_text(SUITE)
    environment = {
        key: x for key, x in os.environ.items() if not key.startswith(("PYTEST", "PYTHON", "CI"))
    }

    def run(line):
        words = [python, *shlex.split(line)]
        return subprocess.run(words, cwd=suite, env=environment, capture_output=True, text=True)

    run.suite = suite
    return run


def checks(run, folder):
    document = json.loads((run.suite / folder / "report.json").read_text())
    return {
        (a["test"], a["name"], a["seed"], a["trials"], a["estimate"])
        for a in document["agreements"]
    }


@pytest.mark.slow
def test_a_failure_its_replay_and_its_smallest_case(run):
    first = run("-m pytest -n 2 --exactprob-report=first")
    assert first.returncode == 1, first.stdout + first.stderr
    assert "2 failed, 2 passed" in first.stdout
    assert "first_player_wins(d=8) disagrees with 37/72" in first.stdout
    assert "Smallest failing case: d=7" in first.stdout
    (seed,) = set(re.findall(r"--exactprob-seed=(\d+)", first.stdout))
    agree, disagree = map(
        int, re.search(r"(\d+) agree, (\d+) disagree, 0 inc", first.stdout).groups()
    )
    assert agree >= 6
    assert f"by luck: at most {(agree + disagree) * 1e-9:.3g}" in first.stdout

    assert any(str(test).endswith("::test_die[3]") for test, *_ in checks(run, "first"))

    run(f"-m pytest -o exactprob_seed={seed} --exactprob-report=serial")
    assert checks(run, "serial") == checks(run, "first")

    replays = set(re.findall(r"Replay: (pytest .*)", first.stdout))
    assert len(replays) == 2
    for replay, more in zip(sorted(replays), ("-n 2", ""), strict=True):
        alone = run(f"-m {replay} {more} --exactprob-report=alone")
        assert "1 failed" in alone.stdout
        assert checks(run, "alone") < checks(run, "first")
        assert set(re.findall(r"simulated .* trials", alone.stdout)) <= set(
            re.findall(r"simulated .* trials", first.stdout)
        )


def test_the_plugin_imports_nothing_heavy(run):
    (run.suite / "light.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    assert 'site-packages' in sys.modules['exactprob.pytest_plugin'].__file__\n"
        "    assert not {'numpy', 'scipy', 'sympy', 'numba', 'matplotlib'} & set(sys.modules)\n"
    )
    # The benchmarks' peer, if it is installed, is a plugin that imports NumPy.
    assert run("-m pytest light.py -p no:stochastic").returncode == 0
    assert "whole number" in run("-m pytest light.py --exactprob-seed=x").stderr


@pytest.mark.slow
def test_the_command_runs_from_the_wheel(run):
    result = run("-m exactprob verify cutoff.higher --tol 0.01 --report out")
    assert result.returncode == 0, result.stderr
    assert "<svg" in (run.suite / "out" / "index.html").read_text()


WITHOUT_EXTRAS = (
    "import sys;"
    "sys.modules.update(dict.fromkeys(['numba', 'pyarrow', 'openpyxl', 'distributed']));"
    "from exactprob.cli import main; sys.exit(main(sys.argv[1:]))"
)


def without_extras(run, line):
    return run(f"-c {shlex.quote(WITHOUT_EXTRAS)} {line}")


@pytest.mark.slow_after(2)
@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("verify cutoff.higher --jit", "jit"),
        ("check runs.csv --exact 1/2", "files"),
        ("verify cutoff.higher --scheduler tcp://127.0.0.1:1", "dask"),
    ],
)
def test_a_missing_extra_gives_its_install_command(run, line, extra):
    (run.suite / "runs.csv").write_text("0\n1\n")
    result = without_extras(run, line)
    assert result.returncode == 2
    assert re.search(rf'pip install "exactprob\[{extra}\] @ file:.*\.whl"', result.stderr)


@pytest.mark.parametrize(
    ("names", "claims"),
    [("cutoff.higher", 2), pytest.param("--report all", 54, marks=pytest.mark.slow)],
)
def test_the_problems_are_checked_without_extras(run, names, claims):
    result = without_extras(run, f"verify {names}")
    assert result.returncode == 0, result.stderr
    assert re.search(r"plain Python, at tolerances 8 times as wide:.*0\.008", result.stdout, re.S)
    assert f"{claims} agree, 0 disagree" in result.stdout
    assert "so wide that" not in result.stdout


def test_a_default_install_has_no_large_library():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert not re.search("numba|pyarrow|openpyxl|dask", " ".join(project["dependencies"]))
    assert set(project["optional-dependencies"]) == {"jit", "files", "dask", "all"}
