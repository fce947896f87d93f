import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from exactprob.errors import InputError
from exactprob.recorded import read_outcomes

TALLY = np.array([(1, 295), (2, 0), (0, 205)], dtype=[("won", "i1"), ("count", "i8")])


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def read(folder, content, **options):
    (folder / "runs.npy").write_bytes(content)
    return list(read_outcomes(folder / "runs.npy", **options))


@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", "f4", ">f8"])
def test_a_long_array_comes_whole_in_several_chunks(tmp_path, dtype):
    array = (np.arange(150_000) % 7).astype(dtype)
    chunks = read(tmp_path, saved(array))
    assert len(chunks) > 1
    assert np.array_equal(np.concatenate([chunk.values for chunk in chunks]), array)


@pytest.mark.parametrize("order", "CF")
def test_a_matrix_is_read_by_rows_however_it_is_stored(tmp_path, order):
    array = np.arange(150_000.0).reshape(-1, 3).copy(order)
    for options, expected in [({}, array), ({"column": 2}, array[:, 1])]:
        chunks = read(tmp_path, saved(array), **options)
        assert np.array_equal(np.concatenate([chunk.values for chunk in chunks]), expected)


def test_the_outcomes_of_a_law_are_hashable(tmp_path):
    for array, expected in [([[1, 2], [3, 4]], [(1, 2), (3, 4)]), (["1", "b"], ["1", "b"])]:
        (chunk,) = read(tmp_path, saved(array), numeric=False, labels=["1"])
        assert chunk.values == expected


def test_counts_leave_out_what_never_occurred(tmp_path):
    (chunk,) = read(tmp_path, saved(TALLY), counts="count")
    assert (chunk.values.tolist(), chunk.counts) == ([1, 0], [295, 205])
    assert chunk.where(1).endswith("runs.npy, index 2")


def test_objects_are_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(InputError, match="pickled objects"):
        read(tmp_path, saved(np.array([Trap()])))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (saved([1.0, np.nan]), {}, "index 1: nan is not a finite number"),
        (saved([1, 0])[:-3], {}, "cut short"),
        (saved([1, 0]) * 2, {}, "after its array"),
        (saved([1, 0])[:20], {}, "header that cannot be read"),
        (saved([]), {}, "holds no outcomes"),
        (saved(np.zeros((2, 2, 2))), {}, r"shape \(2, 2, 2\)"),
        (saved([1j]), {}, "complex128"),
        (saved(TALLY), {"column": "won"}, "--counts count"),
        (saved([1, 0]), {"column": "won"}, "no column 'won'"),
        (b"1\n0\n", {}, "not in NumPy's format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, **options)


def test_an_array_can_be_piped_in():
    code = "from exactprob.recorded import *; c, = read_outcomes('-'); print(c.values.tolist())"
    content = saved(np.array([[1, 2], [3, 4]], order="F"))
    done = subprocess.run([sys.executable, "-c", code], input=content, capture_output=True)
    assert done.stdout.decode().strip() == "[[1, 2], [3, 4]]"
