"""Runs commands among the scripts of tests/programs."""

import json
import shutil
from pathlib import Path

import pytest

from exactprob.cli import main

SCRIPTS = Path(__file__).parents[1] / "programs" / "scripts"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in a folder that holds the scripts, and requires that they stay alone."""
    shutil.copytree(SCRIPTS, folder := tmp_path / "scripts")
    monkeypatch.chdir(folder)

    def command(line, code=0):
        before = {x: x.read_bytes() for x in folder.iterdir()}
        assert main(line.split()) == code
        assert {x: x.read_bytes() for x in folder.iterdir()} == before
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in line else out + err

    return command
