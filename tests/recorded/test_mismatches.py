"""A comparison that can never hold is refused, and the likely cause of a disagreement is named."""

import csv
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from exactprob import estimate, verify_samples
from exactprob.claims import at_most, same_as
from exactprob.errors import InputError

DIE = dict.fromkeys(range(1, 7), "1/6")
ROLLS = np.random.default_rng().permutation(np.repeat(range(1, 7), range(1000, 1006)))
SIXES = 1005 / len(ROLLS)
SETTINGS = {"n": 1}


@pytest.fixture
def table(tmp_path):
    frame = pd.DataFrame({"roll": ROLLS, "won": np.where(ROLLS == 6, "yes", "no")})
    frame.to_csv(path := tmp_path / "games.csv", index=False)
    return path


@pytest.mark.parametrize(
    "of",
    [
        lambda row: row["roll"] in [str(face) for face in range(5, 7)],
        lambda row: {str(face): True for face in range(5, 7)}.get(row.roll, False),
        lambda row: row["won"] and row["roll"] == str(6),
    ],
)
def test_a_files_number_is_not_its_text(table, of):
    with pytest.raises(InputError, match=r"Compare with [56] itself"):
        verify_samples(table, at_most(0.01), of=of)


@pytest.mark.parametrize(
    "of",
    [
        lambda roll: str(roll) == "6",
        lambda roll: roll in (6, "6"),
        lambda roll: {"6": True}.get(f"{roll}", False),
        cache(lambda roll: int(roll) == 6),
    ],
)
def test_a_function_that_converts_is_left_alone(table, of):
    assert verify_samples(table, "1/6", column="roll", of=of, tol=0.1).estimate == SIXES
    assert estimate(list(map(str, ROLLS)), of=of).value == SIXES


def test_text_is_not_its_number(table):
    with pytest.raises(InputError, match="Compare with '6' itself"):
        verify_samples(list(map(str, ROLLS)), at_most(0.05), of=lambda roll: roll == 6)
    with table.open() as file, pytest.raises(InputError, match="Compare with '6' itself"):
        estimate(csv.DictReader(file), of=lambda row: row["roll"] == 6)


def test_no_is_not_true(table):
    with pytest.raises(InputError, match="text 'no' for truth"):
        estimate(pd.read_csv(table), of=lambda row: bool(row["won"]))
    with pytest.raises(InputError, match="text 'no' for truth"):
        estimate(table, of=lambda row: SETTINGS["n"] if row["won"] else 0)


def test_a_row_is_not_one_value(table):
    for data in (table, pd.read_csv(table)):
        with pytest.raises(InputError, match="a whole row"):
            estimate(data, of=lambda roll: roll == 6)


def test_a_loop_does_not_wait_on_a_stand_in(table):
    def ends_at_six(row):
        square = row["roll"]
        while square not in {5, 6}:
            square = {1: 2, 2: 3, 3: 4, 4: 5}.get(square, square)
        return square == 6

    assert estimate(table, of=ends_at_six).value == SIXES


@pytest.mark.parametrize(
    "change",
    [
        lambda counts: counts.reindex(range(1, 7), fill_value=0),
        lambda counts: counts.reindex(range(7), fill_value=0),
        lambda counts: counts.rename("n"),
    ],
)
def test_counts_that_lost_their_marks_are_no_outcomes(change):
    counts = change(pd.Series(ROLLS).value_counts())
    with pytest.raises(InputError, match="to_dict"):
        verify_samples(counts, DIE, tol=0.1)
    assert verify_samples(counts.to_dict(), DIE, tol=0.1)


@pytest.mark.parametrize("remark", ["Done", "Mean: 3.49\nDone"])
def test_a_closing_remark_is_no_trial(tmp_path, remark):
    (path := tmp_path / "rolls.txt").write_text("\n".join([*map(str, ROLLS), remark]))
    with pytest.raises(InputError, match=f"line 6016: '{remark[:4]}.*may be no trial"):
        verify_samples(path, DIE, tol=0.1)
    path.write_text("\n".join(map(str, [*ROLLS[:9], remark, *ROLLS[9:]])))
    assert verify_samples(path, DIE, tol=0.1).verdict == "disagrees"


@pytest.mark.parametrize(
    ("data", "exact", "said"),
    [
        (list(Counter(ROLLS).values()), DIE, "If these are counts"),
        (list(map(str, ROLLS)), same_as(ROLLS), "The other has"),
        (ROLLS.reshape(-1, 1), same_as(ROLLS), "The other has"),
        (stats.norm.ppf(np.arange(1, 10**5) / 10**5).round(1), stats.norm(), "about 0.02."),
    ],
)
def test_a_disagreement_names_the_form_of_the_data(data, exact, said):
    result = verify_samples(data, exact)
    assert result.verdict == "disagrees"
    assert said in str(result)
