"""Whatever a program does, the user's files stay as they are, and nothing waits."""

import sys

import pytest

from exactprob import exact_mean, one_trial
from exactprob.errors import InputError

LOOP = "\nprint(sum(random.randint(0, size) for _ in range(100)))"
HEAD = "import os, shutil, pathlib, subprocess, sys\nhere = os.path.dirname(__file__)\n"

REDIRECTED = {
    "open": "open('data.txt', 'w').write('1')\nassert open(here + '/data.txt').read() == '1'",
    "append": "open(here + '/data.txt', 'a').write('1')\nassert open('data.txt').read() == '41'",
    "remove": "os.remove('data.txt')\nassert not os.path.exists('data.txt')",
    "rename": "os.rename('data.txt', 'b')\nassert sorted(os.listdir()) == ['b', 'game.py', 'old']",
    "shutil": "shutil.copy('data.txt', 'old/a')\nshutil.move('data.txt', 'b')\n"
    "shutil.rmtree('old')",
    "pathlib": "p = pathlib.Path('x/y')\np.mkdir(parents=True)\n(p / 'z').write_text('1')\n"
    "pathlib.Path('old/a').unlink()\npathlib.Path('data.txt').touch()",
    "numpy": "import numpy as np\nnp.savetxt('data.txt', [1]); np.save(here + '/a', [1])\n"
    "np.arange(3).tofile('old/a')",
    "pandas": "import pandas as pd\npd.read_csv('data.txt').to_csv('old/a')",
    "savefig": "import matplotlib.pyplot as plt\nplt.plot([1]); plt.savefig('a.png'); plt.show()",
    "sqlite": "import sqlite3\nsqlite3.connect(here + '/a.db').execute('create table a (b)')",
    "tempfile": "import tempfile\nwith tempfile.TemporaryDirectory() as d: open(d + '/a', 'w')",
}
REFUSED = {
    "subprocess": "subprocess.run([sys.executable, '-c', 'open(\"%s/a\", \"w\")' % here])",
    "system": "os.system(f'echo 1 > {here}/data.txt')",
    "raw file": "import io\nio.FileIO(here + '/data.txt', 'w')",
    "link": "os.link(here + '/data.txt', 'b')\nopen('b', 'w')",
}


def contents(folder):
    return {x: (x.stat().st_mtime_ns, x.is_dir() or x.read_bytes()) for x in folder.rglob("*")}


@pytest.fixture
def program(script, tmp_path):
    def save(text):
        (tmp_path / "old").mkdir()
        (tmp_path / "old" / "a").write_text("old")
        (tmp_path / "data.txt").write_text("4")
        path = script(f"{HEAD}size = int(open('data.txt').read())\n{text}{LOOP}")
        before.update(contents(tmp_path))
        return path

    before = {}
    yield save
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "name", [x if x == "append" else pytest.param(x, marks=pytest.mark.slow) for x in REDIRECTED]
)
def test_writes_go_to_a_scratch_folder(name, program):
    assert exact_mean(one_trial(program(REDIRECTED[name]))) == 2


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_redirected_is_refused(name, program):
    with pytest.raises(InputError, match="PermissionError: it may not"):
        one_trial(program(REFUSED[name]))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It needs Landlock.")
def test_a_compiled_library_cannot_write(program):
    text = "import pyarrow as pa\npa.OSFile(here + '/data.txt', 'wb')"
    with pytest.raises(InputError, match="Permission denied"):
        one_trial(program(text))


def test_a_trial_cannot_write_on_a_path_that_the_check_never_took(script, tmp_path, monkeypatch):
    text = f"""
        import os
        n = 0
        for _ in range(100):
            n += random.randint(0, 1)
            if os.environ.get("RARE"):
                open({str(tmp_path / "log")!r}, "w")
        """
    trial = one_trial(script(text))
    monkeypatch.setenv("RARE", "1")
    with pytest.raises(PermissionError, match="log"):
        trial()
    assert not (tmp_path / "log").exists()


@pytest.mark.slow
def test_a_question_that_is_asked_until_it_is_answered(script):
    path = script(
        "while True:\n    try: size = int(input('Size? ')); break\n    except: pass" + LOOP
    )
    with pytest.raises(InputError, match="asks 'Size\\?'"):
        one_trial(path)
    assert exact_mean(one_trial(path, inputs=["many", 6])) == 3


WRITE = 'pa.csv.write_csv(pa.table({"x": [x]}), "out.csv")'


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (WRITE, "writes out.csv"),
        ("pa.output_stream('out.bin').close()", "writes out.bin"),
        (f"if random.random() < 1e-9: {WRITE}", "calls write_csv"),
        (f"random.random() < 1e-9 and {WRITE}", "calls write_csv"),
        ("if random.random() < 1e-9:\n        pa.output_stream('out.bin')", "calls output_stream"),
        ("if random.random() < 1e-9:\n        keep('out.bin')", "calls keep"),
    ],
)
def test_a_turn_that_calls_a_compiled_writer_is_no_trial(script, line, reason):
    path = script(
        "import pyarrow as pa, pyarrow.csv\nsixes, keep = 0, pa.output_stream\n"
        f"for _ in range(1200):\n    sixes += (x := random.randint(1, 6)) == 6\n    {line}"
    )
    with pytest.raises(InputError, match=reason):
        one_trial(path)
    assert [x.name for x in path.parent.iterdir()] == [path.name]


def test_a_compiled_library_that_is_seen_to_write_nothing_may_be_called(script):
    path = script("""
        import pandas as pd
        sixes = 0
        for _ in range(1200):
            rolls = [int(pd.Series([6, random.randint(1, 6)]).max())]
            if random.random() < 1e-9:
                rolls.append(random.randint(1, 6))
            sixes += rolls[0]
    """)
    assert one_trial(path)() == 6


def test_nor_is_one_whose_objects_write_as_they_go(script):
    path = script("""
        class Die:
            def __del__(self, open=open): open("save.txt", "w").close()
            def roll(self): return random.randint(1, 6)
        die = Die()
        print(sum(die.roll() for _ in range(1000)))
    """)
    with pytest.raises(InputError, match="calls __del__"):
        one_trial(path)
