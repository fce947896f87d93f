import errno
import json
import os
from pathlib import Path

import pytest

from exactprob.errors import InputError
from exactprob.report import check_destination, read_report, write_report
from exactprob.results.document import make_document, to_json
from exactprob.results.figures import figures
from tests.cases.agreements import agreement, every_kind, undecided

FROZEN = Path(__file__).with_name("format-1.json")


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_three_files_are_written_and_redrawn_byte_for_byte(tmp_path):
    page = write_report(tmp_path / "new" / "first", iter([agreement(), undecided()]))
    write_report(tmp_path / "second", read_report(page.parent))
    assert set(contents(page.parent)) == {"report.json", "report.md", "index.html"}
    assert contents(page.parent) == contents(tmp_path / "second")
    assert str(tmp_path).encode() not in b"".join(contents(page.parent).values())


def test_the_frozen_format_1_report_still_opens(tmp_path):
    """This file stands for the reports that users have stored. It must never be edited."""
    page = write_report(tmp_path, read_report(FROZEN)).read_text(encoding="utf-8")
    stored = json.loads(FROZEN.read_bytes())
    assert json.loads((tmp_path / "report.json").read_bytes()) == stored
    assert "2 of 6 claims disagree" in page
    assert page.count("<svg") == 12
    assert all(exhibit["title"] in page for exhibit in stored["sections"][0]["exhibits"])


def test_every_key_of_format_1_is_still_written():
    stored, fresh = json.loads(FROZEN.read_bytes()), make_document([to_json(agreement())])
    assert set(stored) <= set(fresh)
    assert set(stored["agreements"][0]) <= set(fresh["agreements"][0])


def test_keys_from_a_later_release_are_kept(tmp_path):
    document = make_document([to_json(undecided()) | {"later": 1}]) | {"later": [2]}
    assert read_report(write_report(tmp_path, document).parent) == document


def test_a_full_disk_leaves_the_old_report_whole(tmp_path, monkeypatch):
    write_report(tmp_path, [])
    before, calls = contents(tmp_path), []

    def fail_on_the_third(descriptor):
        calls.append(descriptor)
        if len(calls) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_on_the_third)
    with pytest.raises(InputError, match="No space left"):
        write_report(tmp_path, [undecided()])
    assert contents(tmp_path) == before


def test_checking_a_destination_leaves_nothing(tmp_path):
    check_destination(tmp_path / "a" / "b")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("directory", "message"),
    [
        ("file", "file is not a directory"),
        ("file/below", "file is not a directory"),
        ("taken", "report.md is a directory"),
        ("site", "index.html that is not exactprob's"),
        ("x" * 300, "too long"),
        ("", "empty text"),
    ],
    ids=lambda text: text[:12],
)
def test_an_unusable_destination_is_refused(tmp_path, monkeypatch, directory, message):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    Path("taken/report.md").mkdir(parents=True)
    Path("site").mkdir()
    Path("site/index.html").write_text("<h1>Home</h1>")
    with pytest.raises(InputError, match=message):
        check_destination(directory)


def test_only_agreements_make_a_report(tmp_path):
    with pytest.raises(InputError, match="not of True"):
        write_report(tmp_path, [True])


def test_numbers_that_fit_no_axis_do_not_lose_the_report(tmp_path):
    huge = agreement(kind="mean", trace=(), estimate=1e308, interval=(-1.7e308, 1.7e308))
    assert "do not fit on an axis" in write_report(tmp_path, [huge]).read_text(encoding="utf-8")


@pytest.mark.parametrize("known", every_kind(), ids=lambda result: result.name)
def test_a_kind_from_a_later_release_still_opens(known, tmp_path):
    document = make_document([to_json(known) | {"kind": "at_most", "side": "below"}])
    page = write_report(tmp_path, document).read_text(encoding="utf-8")
    assert read_report(tmp_path) == document
    assert known.meaning in page
    assert figures(known).interval in page
