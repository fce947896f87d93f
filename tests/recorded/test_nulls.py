"""A null is never taken for an outcome, however a library stores it."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import feather, parquet

from exactprob import verify_samples
from exactprob.errors import InputError

COIN = {"H": 0.5, "T": 0.5}
SIDES, FLAGS = ["H", "T", None, "T"], [True, False, None, False]
ARROW = {
    "text": pa.array(SIDES),
    "dictionary": pa.array(SIDES).dictionary_encode(),
    "null in the dictionary": pa.array(SIDES).dictionary_encode(null_encoding="encode"),
    "runs": pc.run_end_encode(pa.array(SIDES)),
    "truth": pa.array(FLAGS),
    "whole": pa.array([1, 0, None, 0]),
    "list": pa.array([[1], [0], None, [0]]),
    "in a list": pa.array([[1], [0], [None], [0]]),
    "in a fixed list": pa.array([[1], [0], [None], [0]], pa.list_(pa.int8(), 1)),
}
PANDAS = {
    **{kind: pd.Series(SIDES, dtype=kind) for kind in ("string", "category", "string[pyarrow]")},
    **{kind: pd.Series(FLAGS, dtype=kind) for kind in ("boolean", "Int64", "Float64", "float32")},
    "on Arrow": pd.Series(pd.arrays.ArrowExtensionArray(ARROW["dictionary"])),
    "object": pd.Series(["H", "T", pd.NA, "T"], dtype=object),
}
COLUMNS = {**ARROW, **{f"pandas {name}": series for name, series in PANDAS.items()}}
MISSING = r"Trial 3 (has|holds) .*a missing value"


def is_heads(outcome):
    return outcome in ("H", 1, (1,))


@pytest.mark.parametrize("name", COLUMNS)
def test_a_null_in_memory_is_refused(name):
    frame = (pa.table if name in ARROW else pd.DataFrame)({"x": COLUMNS[name], "y": [1] * 4})
    for data, column in ((COLUMNS[name], None), (frame, "x")):
        with pytest.raises(InputError, match=MISSING):
            verify_samples(data, COIN, column=column)
        with pytest.raises(InputError, match=MISSING):
            verify_samples(data, 0.5, column=column, of=is_heads)
    with pytest.raises(InputError, match=MISSING):
        verify_samples(frame, 0.5, of=lambda row: is_heads(row.x))
    assert verify_samples(frame, 1, of=lambda row: row.y == 1).estimate == 1


@pytest.mark.parametrize("name", ARROW)
def test_a_null_in_a_file_is_refused(name, tmp_path):
    is_for_parquet = name not in ("runs", "null in the dictionary")
    for write in (feather.write_feather, parquet.write_table)[: 1 + is_for_parquet]:
        write(pa.table({"x": ARROW[name]}), path := tmp_path / "runs")
        with pytest.raises(InputError, match="index 2: null"):
            verify_samples(path, 0.5, column="x", of=is_heads)


def test_a_function_may_ask_whether_a_value_is_missing():
    data = np.array([1, 5, np.nan, 2])
    with pytest.raises(InputError, match=MISSING):
        verify_samples(data, 0.5, of=lambda x: x > 3)
    for is_missing in (math.isnan, pd.isna, lambda x: x != x):
        assert verify_samples(data, 0.5, of=is_missing).estimate == 1 / 4


def test_masked_values_are_refused():
    grid = np.ma.array([[1, 0], [0, 1]], mask=[[0, 0], [1, 0]])
    rows = np.ma.array([(1, 0), (0, 1)], [("x", int), ("y", int)], mask=[(0, 0), (1, 0)])
    for data, options in ((grid, {"column": 0}), (rows, {"column": "x"}), (rows, {"of": "x"})):
        with pytest.raises(InputError, match="masked"):
            verify_samples(data, 0.5, **options)


def test_arrows_counts():
    sides = pa.chunked_array([["H", "T"], ["H", "H"]])
    grouped = pa.table({"side": sides}).group_by("side").aggregate([([], "count_all")])
    for counts in (pc.value_counts(sides), pc.value_counts(sides.dictionary_encode())):
        result = verify_samples(counts, 0.5, of=is_heads)
        assert (result.trials, result.estimate) == (4, 3 / 4)
    assert verify_samples(grouped, COIN).trials == 4
    with pytest.raises(InputError, match="'count_all' may say how often"):
        verify_samples(grouped, 0.5, of=is_heads)
    for counts in (pc.value_counts(ARROW["text"]), PANDAS["string"].value_counts(dropna=False)):
        with pytest.raises(InputError, match="a missing value"):
            verify_samples(counts, COIN)


def test_numpys_counts_are_not_two_trials():
    counts = np.unique(["H", "T", "H"], return_counts=True)
    with pytest.raises(InputError, match=r"dict\(zip"):
        verify_samples(counts, COIN)
    assert verify_samples(dict(zip(*counts, strict=True)), COIN).trials == 3


def test_a_null_that_was_taken_out_of_its_column_is_refused():
    for items in (PANDAS["string"].tolist(), iter(ARROW["text"]), PANDAS["float32"].tolist()):
        with pytest.raises(InputError, match=MISSING):
            verify_samples(items, 0.5, of=is_heads)


def test_the_sizes_of_groups_are_not_trials():
    sizes = pd.DataFrame({"side": ["H", "T"] * 50}).groupby("side").size()
    for data in (sizes, sizes.reset_index(name="len")):
        with pytest.raises(InputError, match="may"):
            verify_samples(data, COIN)
    assert verify_samples(sizes.to_dict(), COIN).trials == 100
