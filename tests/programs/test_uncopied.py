"""A function is taken out of its file without that file's changing any other."""

import pytest

from exactprob.cli import main

GAME = """
import threading

LOCK = threading.Lock()
for side in (1, 2):
    pass

def coin(rng):
    with LOCK:
        return rng.random() < 0.5
"""


def test_a_function_that_holds_a_lock(tmp_path):
    (file := tmp_path / "locked_coin.py").write_text(GAME)
    assert main(["check", f"{file}:coin", "--exact", "1/2", "--tol", "0.1"]) == 0


@pytest.mark.slow
def test_what_cannot_be_copied_is_named_and_the_remedy_works(script, capsys):
    game = """
        import sqlite3
        BOOK = sqlite3.connect(":memory:", check_same_thread=False)
        def coin(rng):
            return rng.random() < BOOK.execute("select 0.5").fetchone()[0]
        {}open("results.txt", "w").close()
        """
    check = ["--exact", "1/2", "--tol", "0.1"]
    assert main(["check", f"{script(game.format(''))}:coin", *check]) == 2
    assert "coin uses BOOK (Connection)" in capsys.readouterr().err
    guarded = script(game.format('if __name__ == "__main__": '), "guarded_coin.py")
    assert main(["check", f"{guarded}:coin", *check]) == 0
    assert not guarded.with_name("results.txt").exists()


@pytest.mark.parametrize(
    "start",
    [
        "import pathlib\nsize = pathlib.Path('kept.txt').write_text('lost')",
        pytest.param("import writes_on_import", marks=pytest.mark.slow),
        pytest.param(
            "import os\ntry: gone = os.remove('kept.txt')\nexcept: pass", marks=pytest.mark.slow
        ),
    ],
)
def test_a_file_that_seems_only_to_define_things_changes_none(start, script, tmp_path):
    (kept := tmp_path / "kept.txt").write_text("data")
    script("open('kept.txt', 'w').close()", "writes_on_import.py")
    path = script(f"{start}\ndef coin(rng): return rng.random() < 0.5", "quiet_coin.py")
    assert main(["check", f"{path}:coin", "--exact", "1/2", "--tol", "0.1"]) == 0
    assert kept.read_text() == "data"
