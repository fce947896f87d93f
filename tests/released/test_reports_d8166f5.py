"""Reports that release d8166f5 wrote must open whole. Never edit this file, or those reports."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.released.test_reports_8cde6d6 import Page, keeps, texts

FOLDER = Path(__file__).with_name("reports_d8166f5")
# The exit code of each, and the number of pictures that the release drew of it.
REPORTS = {"gallery": (0, 69), "every_claim": (1, 50), "recorded": (0, 2)}


@pytest.mark.parametrize("name", REPORTS)
def test_it_opens_whole(name, tmp_path):
    code, pictures = REPORTS[name]
    text = gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes())
    (tmp_path / "old.json").write_bytes(text)
    line = [sys.executable, "-m", "exactprob", "report", "old.json", "--report", "new"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    stored = json.loads(text)
    assert keeps(json.loads((tmp_path / "new" / "report.json").read_bytes()), stored)
    page = Page(tmp_path / "new" / "index.html")
    parts = [part["name"] for claim in stored["agreements"] for part in claim.get("parts", ())]
    shown = [*texts(stored), *(part.partition(": ")[2] for part in parts), *stored["failed_tests"]]
    assert [text for text in shown if text not in page.text] == []
    assert page.pictures >= pictures
