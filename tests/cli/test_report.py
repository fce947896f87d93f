import json

import pytest

from exactprob.cli import main
from exactprob.results.document import make_document, to_json
from tests.cases.agreements import agreement, undecided, wrong


def stored(*agreements, **options):
    return json.dumps(make_document(map(to_json, agreements), **options))


GOOD = stored(agreement(trace=()))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("text", "code"),
    [(GOOD, 0), (stored(wrong()), 1), (stored(undecided()), 3), (stored(), 3)],
    ids=["agrees", "disagrees", "inconclusive", "empty"],
)
def test_the_exit_code_is_the_verdict(tmp_path, text, code):
    (tmp_path / "old.json").write_text(text, encoding="utf-16")
    assert main(["report", "old.json", "--report", "new"]) == code
    assert (tmp_path / "new" / "index.html").exists()


def test_a_report_is_redrawn_in_place_but_never_over_another(tmp_path, capsys):
    (tmp_path / "report.json").write_text(stored())
    (tmp_path / "other.json").write_text(GOOD)
    assert main(["report", "other.json"]) == 2
    assert "--report DIR" in capsys.readouterr().err
    assert main(["report", "."]) == 3
    assert (tmp_path / "report.md").exists()


DAMAGE = {
    "cut short": (GOOD[:200], "damaged, or is not JSON"),
    "empty": ("", "damaged, or is not JSON"),
    "too deep": ("[" * 100_000, "damaged, or is not JSON"),
    "another file": ("[1]", "not an exactprob report"),
    "newer": ('{"format": 2}', "format 2, which is newer"),
    "no claims": (GOOD.replace('"agreements"', '"x"'), "damaged at 'agreements'"),
    "wrong type": (GOOD.replace(": 1000", ': "many"'), "at 'agreements[0].trials'"),
    "NaN": (GOOD.replace("0.001", "NaN"), "NaN is not a JSON number"),
    "overflow": (GOOD.replace("0.001", "1e999"), "finite number"),
    "repeated key": (GOOD.replace('"tol"', '"verdict": "agrees", "tol"'), "same key twice"),
    "wrong shape": (GOOD.replace('"probability"', '"vector"'), "shape of a vector"),
    "unknown verdict": (GOOD.replace('"agrees"', '"passes"'), "damaged at 'verdict'"),
    "edited verdict": (
        stored(wrong()).replace('"disagrees"', '"agrees"', 1),
        'its claims make it "disagrees"',
    ),
}


@pytest.mark.parametrize(("text", "message"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_gets_a_message_and_writes_nothing(tmp_path, capsys, text, message):
    (tmp_path / "old.json").write_text(text)
    assert main(["report", "old.json", "--report", "new"]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert "Traceback" not in error
    assert not (tmp_path / "new").exists()


def test_a_missing_file_is_named(capsys):
    assert main(["report", "gone.json", "--report", "new"]) == 2
    assert "Cannot read gone.json" in capsys.readouterr().err
