"""A table of counts is never read as one trial a row, whatever its columns are called."""

import csv
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from exactprob import estimate, verify_samples
from exactprob.claims import same_as
from exactprob.errors import InputError

RNG, N = np.random.default_rng(0), 20_000
GAMES = pd.DataFrame(
    {
        "player": RNG.integers(0, 300, N),
        "won": RNG.random(N) < 0.3,
        "wait": RNG.geometric(0.02, N),
        "day": RNG.integers(1, 366, N),
        "die": RNG.integers(1, 7, N),
        "x": RNG.random(N),
    }
)
COUNTS = "may say how often"


def forms(table, folder):
    table.to_csv(folder / "plain.csv", index=False)
    table.to_csv(folder / "indexed.csv")
    table.to_json(folder / "rows.json", orient="records")
    table.to_parquet(folder / "table.parquet")
    yield from folder.iterdir()
    yield from (table, table.to_dict("records"), table.to_dict("list"), pa.table(table))
    yield from (table.to_records(index=False), list(table.itertuples()))


@pytest.mark.parametrize(
    ("keys", "name", "sort"),
    [
        (["player", "won"], "size", True),
        (["player", "won"], "games", False),
        (["won", "die"], "k", False),
    ],
)
def test_a_two_way_table(tmp_path, keys, name, sort):
    table = GAMES.groupby(keys, sort=sort).size().reset_index(name=name)
    table["share"] = table[name] / N
    for data in forms(table, tmp_path):
        column = {"of": "won"} if isinstance(data, list) else {"column": "won"}
        for options in (column, {"of": lambda row: row.won if hasattr(row, "won") else row["won"]}):
            with pytest.raises(InputError, match=f"'{name}' {COUNTS}"):
                estimate(data, **options)
            found = estimate(data, **options, counts=name)
            assert (found.trials, found.value) == (N, GAMES.won.mean())
            assert estimate(data, **options, counts="none").trials == len(table)


@pytest.mark.parametrize("key", ["wait", "day"])
def test_a_long_one_way_table(tmp_path, key):
    sizes = GAMES.groupby(key).size()
    with pytest.raises(InputError, match="sizes of groups"):
        estimate(sizes, bounds=(0, 999))
    np.savetxt(path := tmp_path / "unique.txt", pairs := sizes.reset_index().to_numpy())
    for data, column, counts in ((path, 1, "2"), (pairs, 0, 1), (pairs.tolist(), 0, 1)):
        with pytest.raises(InputError, match=COUNTS):
            estimate(data, column=column, bounds=(0, 999))
        found = estimate(data, column=column, counts=counts, bounds=(0, 999))
        assert found.value == pytest.approx(GAMES[key].mean())
    path.unlink()
    for data in forms(sizes.reset_index(name="k"), tmp_path):
        with pytest.raises(InputError, match=COUNTS):
            estimate(data, of=lambda row: (row[key] if key in row else getattr(row, key)) > 50)


def test_a_table_whose_first_rows_are_all_of_one_group():
    table = GAMES.assign(player=RNG.integers(0, 4000, N)).groupby(["won", "player"]).size()
    with pytest.raises(InputError, match=COUNTS):
        estimate(table.reset_index(), column="won")


def test_the_rows_of_a_reader(tmp_path):
    GAMES.groupby(["player", "won"]).size().to_csv(path := tmp_path / "sizes.csv")
    with path.open() as file, pytest.raises(InputError, match=COUNTS):
        estimate(csv.DictReader(file), of=lambda row: row["won"] == "True")
    with path.open() as file:
        found = estimate(csv.DictReader(file), of=lambda row: row["won"] == "True", counts="0")
    assert found.value == GAMES.won.mean()


@pytest.mark.parametrize(
    "table",
    [
        GAMES[:1500].assign(trial=range(1500), count=GAMES.wait)[["trial", "won", "count"]],
        GAMES[:1500][["x", "won", "wait"]],
        GAMES[:1500][["won", "die", "wait"]],
        GAMES[:1500].assign(batch=np.arange(1500) // 50, step=np.arange(1500) % 50)[
            ["batch", "step", "won", "wait"]
        ],
    ],
    ids=["numbered", "continuous", "repeating", "batches"],
)
def test_trials_are_left_alone(tmp_path, table):
    for data in forms(table, tmp_path):
        for of in ("won", lambda row: row.won if hasattr(row, "won") else row["won"]):
            if (
                "batch" in table
                and callable(of)
                and type(data) is list
                and type(data[0]) is not dict
            ):
                # Nothing shows which of a tuple's cells are read, and a grid could be the groups.
                assert estimate(data, of=of, counts="none").value == table.won.mean()
            else:
                assert estimate(data, of=of).value == table.won.mean()


def test_the_counts_of_equal_outcomes_add():
    rounded = RNG.normal(size=5000).round()
    found = estimate(pa.array(rounded).value_counts(), of=lambda x: x == 0)
    assert (found.trials, found.value) == (5000, (rounded == 0).mean())
    found = estimate(pd.Series(rounded).value_counts().rename(abs), of=lambda x: x == 1)
    assert (found.trials, found.value) == (5000, (abs(rounded) == 1).mean())
    assert estimate([(1, 3), (True, 2), (1.0, 1), (0, 4)], counts=1).value == 0.6


def test_a_series_of_a_counter():
    with pytest.raises(InputError, match="sizes of groups"):
        estimate(pd.Series(Counter(GAMES.day[:1500])), bounds=(0, 999))


def test_a_series_of_a_counter_whose_outcomes_start_at_zero():
    counts = pd.Series(Counter(sorted((GAMES.die - 1).tolist())))
    with pytest.raises(InputError, match="sizes of groups"):
        estimate(counts, variance=3)
    assert estimate(counts, variance=1e6, counts="none").trials == len(counts)
    assert estimate(pd.Series([1, 4, 2]), variance=3).trials == 3


def test_a_column_of_joint_counts():
    counts = GAMES[["die", "won"]].value_counts()
    for options in ({"column": "won"}, {"of": "won"}, {"of": lambda pair: pair[1]}):
        assert estimate(counts, **options).value == GAMES.won.mean()


def test_a_column_that_follows_from_two_keys(tmp_path):
    scores = pd.DataFrame(RNG.binomial(10, [0.8, 0.5], (N, 2)), columns=["us", "them"])
    scores["won"] = scores.us > scores.them
    for sizes in (scores.value_counts(), scores.value_counts().sort_index()):
        (table := sizes.reset_index(name="games")).to_csv(tmp_path / "games.csv", index=False)
        for data in (table, tmp_path / "games.csv"):
            with pytest.raises(InputError, match=f"'games' {COUNTS}"):
                estimate(data, column="won")
            assert estimate(data, column="won", counts="games").value == scores.won.mean()


@pytest.mark.parametrize("names", [("d6", "d4"), ("Die 6", "Die 4")])
def test_a_table_of_counts_keeps_its_names(tmp_path, names):
    six, four = names
    dice = pd.DataFrame({six: RNG.integers(1, 7, N), four: RNG.integers(1, 5, N)})
    counts = dice.value_counts()
    counts.to_csv(path := tmp_path / "dice.csv")
    for data, options in (
        (dice, {}),
        (counts, {}),
        (counts.reset_index(), {"counts": "count"}),
        (path, {"counts": "count"}),
    ):
        options |= {"bounds": (1, 6), "tol": 0.4}
        assert verify_samples(data, {four: 2.5, six: 3.5}, **options)
        assert verify_samples(data, {four: 3.5, six: 2.5}, **options).verdict == "disagrees"
    with pytest.raises(InputError, match="in one order"):
        verify_samples(counts, same_as(dice[[four, six]].value_counts()))
