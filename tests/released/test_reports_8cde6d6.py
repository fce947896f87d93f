"""Reports that release 8cde6d6 wrote must open whole. Never edit this file, or those reports."""

import gzip
import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

from exactprob import verify
from exactprob.report import write_report

FOLDER = Path(__file__).with_name("reports_8cde6d6")
# The exit code of each, and the number of pictures that the release drew of it.
REPORTS = {
    "gallery": (0, 69),
    "every_kind": (1, 16),
    "pytest_incomplete": (3, 1),
    "recorded": (3, 1),
}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.pictures = "", 0
        self.feed(path.read_text(encoding="utf-8"))

    def handle_data(self, data):
        self.text += data

    def handle_starttag(self, tag, attributes):
        self.pictures += tag == "svg"


def stored_bytes(name):
    return gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes())


def keeps(new, old):
    """A later format may add keys, but must lose and change nothing."""
    if isinstance(old, dict):
        return all(key in new and keeps(new[key], old[key]) for key in old.keys() - {"format"})
    if isinstance(old, list):
        return len(new) == len(old) and all(map(keeps, new, old))
    return new == old


def texts(report):
    yield report["command"] or ""
    for claim in report["agreements"]:
        yield from (claim["name"], claim["meaning"], claim["method"], claim["replay"] or "")
        yield from (*claim["notes"], *claim["assumptions"], f"{claim['trials']:,}")
        yield (claim["enumerated"] or "")[:100]
    for section in report["sections"]:
        yield from (section["name"], section["rules"])
        for derivation in section["derivations"]:
            yield from (derivation["name"], *(step["text"] for step in derivation["steps"]))
        for exhibit in section["exhibits"]:
            yield from (exhibit["title"], exhibit["caption"])
            yield from (cell for row in exhibit.get("rows", ()) for cell in row)


@pytest.mark.parametrize("name", REPORTS)
def test_it_opens_whole(name, tmp_path):
    code, pictures = REPORTS[name]
    (tmp_path / "old.json").write_bytes(stored_bytes(name))
    line = [sys.executable, "-m", "exactprob", "report", "old.json", "--report", "new"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    stored = json.loads(stored_bytes(name))
    assert keeps(json.loads((tmp_path / "new" / "report.json").read_bytes()), stored)
    page = Page(tmp_path / "new" / "index.html")
    assert [text for text in texts(stored) if text not in page.text] == []
    assert page.pictures >= pictures
    markdown = (tmp_path / "new" / "report.md").read_text(encoding="utf-8").replace("\\", "")
    assert all(f"{claim['trials']:,}" in markdown for claim in stored["agreements"])


def test_every_key_is_still_written(tmp_path):
    write_report(tmp_path, [verify(lambda rng: rng.choice("HT"), {"H": 0.5, "T": 0.5}, tol=0.1)])
    fresh = json.loads((tmp_path / "report.json").read_bytes())
    stored = json.loads(stored_bytes("every_kind"))
    assert set(stored) <= set(fresh)
    old = next(claim for claim in stored["agreements"] if claim["kind"] == "law")
    (new,) = fresh["agreements"]
    assert set(old) <= set(new)
    assert all(set(old[key][0]) <= set(new[key][0]) for key in ("trace", "rows"))
