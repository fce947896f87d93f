"""A comparison that can never hold is refused, and the likely cause of a disagreement is named."""

import csv
import json
from collections import Counter
from functools import cache, partial
from itertools import permutations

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
    ],
)
def test_a_frames_number_is_not_its_text(table, of):
    with pytest.raises(InputError, match=r"Compare with [56] itself"):
        verify_samples(pd.read_csv(table), at_most(0.01), of=of)
    assert estimate(table, of=of).value == (ROLLS >= 5).mean()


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
    assert estimate(table, of=lambda row: SETTINGS["n"] if row["won"] else 0).value == SIXES


def is_double(row):
    first, second = row
    return first == second


@pytest.mark.parametrize(
    "of",
    [
        lambda row: row == 6,
        lambda row: row != (6, "yes"),
        lambda row: 6 in row,
        lambda row: "yes" in row,
        lambda row: len(set(row)) == 1,
        lambda row: sum(row) > 6,
        lambda row: row[0] == row[1],
        is_double,
    ],
)
def test_a_row_is_not_its_values(table, of):
    for data in (table, pd.read_csv(table), pd.read_csv(table).to_dict("list")):
        with pytest.raises(InputError, match="a whole row"):
            verify_samples(data, at_most(0.05), of=of)


@pytest.mark.parametrize(
    "of",
    [
        lambda row: 6 in row.values(),
        lambda row: any(row[name] == 6 for name in row),
        lambda row: "roll" in row and "other" not in row and row.roll == 6,
        lambda row: dict(row)["roll"] == 6,
        lambda row: (lambda roll, won: roll == 6)(**row),
        lambda row: pd.Series(row).iloc[0] == 6,
    ],
)
def test_a_row_is_a_dict(table, of):
    assert estimate(table, of=of).value == SIXES


@pytest.mark.parametrize("write", [str, lambda x: str(x.tolist()), lambda x: str(tuple(x))])
@pytest.mark.parametrize("faces", [[-1, 10], ["H", "T"], [False, True], [0.5, 2.0]])
def test_a_printed_array_is_a_tuple(tmp_path, write, faces):
    pairs = np.array([(a, b) for a in faces for b in faces] * 50)
    (path := tmp_path / "pairs.txt").write_text("\n".join(map(write, pairs)))
    assert estimate(path, of=lambda pair: pair == (faces[0], faces[1])).value == 0.25
    with pytest.raises(InputError, match="equal no list"):
        estimate(path, of=lambda pair: pair[:2] == faces)
    with pytest.raises(InputError, match="a whole array with 10"):
        estimate(path, of=lambda pair: np.any(pair == 10))


@pytest.mark.parametrize("start", ["THHT", "HTTH", "THTH", "TTHH"])
def test_tosses_need_no_header(tmp_path, start):
    (path := tmp_path / "tosses.txt").write_text("\n".join(start + "HTTH" * 50))
    assert estimate(path, of=lambda side: side == "T").value == 0.5


def test_a_printed_tally(tmp_path):
    lines = (f"{face}: {count}" for face, count in Counter(ROLLS.tolist()).items())
    (path := tmp_path / "tally.txt").write_text("\n".join(lines))
    assert verify_samples(path, DIE, column=1, counts="2", tol=0.1)
    path.write_text("heads 500\ntails 500\n")
    with pytest.raises(InputError, match="'heads' is a header, or an outcome"):
        verify_samples(path, "1/2", column=1, counts="2", of=lambda side: side == "heads")


def test_running_totals_are_no_batches(tmp_path):
    rows = [f"{(ROLLS[:n] == 6).sum()},{n}" for n in range(100, 6000, 100)]
    (path := tmp_path / "log.csv").write_text("\n".join(["wins,games", *rows]))
    with pytest.raises(InputError, match="running totals"):
        verify_samples(path, "1/6", column="wins", out_of="games")
    path.write_text("\n".join(["wins,games", *rows[::-1]]))
    with pytest.raises(InputError, match="running totals"):
        verify_samples(path, "1/6", column="wins", out_of="games")


def test_a_verdict_on_three_rows_holds_if_they_are_running_totals(tmp_path):
    (path := tmp_path / "log.csv").write_text("wins,games\n3000,6000\n2500,5000\n2000,4000\n")
    check = partial(verify_samples, path, "1/2", column="wins", out_of="games")
    assert check(tol=0.05).trials == 15_000
    with pytest.raises(InputError, match="running totals"):
        check(tol=0.03)
    low, high = estimate(path, column="wins", out_of="games").interval
    assert high - low > 2 * 1.96 * (0.25 / 6000) ** 0.5


def test_counts_are_no_evidence_against_a_mean():
    check = partial(verify_samples, np.full(100, 1000), bounds=(0, 2000))
    with pytest.raises(InputError, match="If they are counts"):
        check("101/2")
    assert check("101/2", counts="none").verdict == check(60).verdict == "disagrees"


def test_a_summary_below_tosses_is_no_trial(tmp_path):
    (path := tmp_path / "tosses.txt").write_text("H\nT\n" * 500 + "Heads: 500\nTails: 500\n")
    with pytest.raises(InputError, match="line 1001"):
        verify_samples(path, {"H": 0.5, "T": 0.5})


@pytest.mark.parametrize(
    "of",
    [
        lambda row: row["dice"] == [6, 6],
        lambda row: row.dice in ([6, 6], [1, 1]),
        lambda row: row.dice != sorted(row.dice),
        lambda row: row.hands[0] == [6, 6],
    ],
)
def test_an_array_in_a_row_is_no_list(tmp_path, of):
    frame = pd.DataFrame({"dice": [[6, 6], [2, 1]] * 9, "hands": [[[6, 6]], [[2, 1]]] * 9})
    frame.to_json(lines := tmp_path / "games.jsonl", orient="records", lines=True)
    frame.to_csv(text := tmp_path / "games.csv", index=False)
    for data in (frame, frame.to_dict("list"), lines, text):
        with pytest.raises(InputError, match="equal no list"):
            estimate(data, of=of)
        assert estimate(data, of=lambda row: row["dice"] == (6, 6)).value == 0.5


@pytest.mark.parametrize("form", ["{}", '"{}"', '{{"bits": "{}"}}'])
def test_str_gives_a_cell_as_it_is_written(tmp_path, form):
    lines = [form.format(f"{k:03b}") for k in range(8)] * 9
    (path := tmp_path / "bits.txt").write_text("\n".join(lines))
    assert estimate(path, of=lambda bits: len(set(str(bits))) == 1).value == 0.25
    assert estimate(path, of=lambda bits: len(set(format(bits, "03d"))) == 1).value == 0.25


def test_a_series_as_one_wide_object_is_refused(tmp_path):
    pd.Series(ROLLS).to_json(path := tmp_path / "rolls.json")
    with pytest.raises(InputError, match="orient='records'"):
        estimate(path, of=lambda roll: roll == 6)


@pytest.mark.parametrize("exact", [DIE, same_as(ROLLS)])
@pytest.mark.parametrize("data", [list(map(str, ROLLS)), ROLLS.reshape(-1, 1)])
def test_data_in_another_form_gets_no_verdict(data, exact):
    with pytest.raises(InputError, match="which is not"):
        verify_samples(data, exact)


@pytest.mark.parametrize("pairs", [Counter(ROLLS).most_common(), Counter(ROLLS).items()])
def test_pairs_with_counts_are_no_trials(pairs):
    with pytest.raises(InputError, match="pass counts=1"):
        verify_samples(pairs, DIE)
    assert verify_samples(dict(pairs), DIE, tol=0.1)
    assert verify_samples(pairs, DIE, counts=1, tol=0.1)
    assert estimate(pairs, of=0, counts="none", bounds=(1, 6)).trials == 6


@pytest.mark.parametrize(("truth", "letters"), [("True False", "TH"), ("yes no", "NS")])
def test_a_letter_of_another_column_leaves_truth_alone(tmp_path, truth, letters):
    rows = [f"{word},{letter}" for word in truth.split() for letter in letters] * 20
    (path := tmp_path / "games.csv").write_text("\n".join(["won,side", *rows]))
    first = letters[0]
    assert estimate(path, of=lambda row: row["won"] is True and row["side"] == first).value == 0.25


@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), ("Y", "N")])
def test_a_word_that_comes_late_is_not_left_to_another_column(tmp_path, yes, no):
    rows = [f"{no},{yes}"] * 9000 + [f"{yes},{no}"] * 1000
    (path := tmp_path / "games.csv").write_text("\n".join(["failed,home", *rows]))
    assert estimate(path, of=lambda row: row["failed"] == yes).value == 0.1


def test_a_method_is_no_column():
    frame = pd.DataFrame({"items": ROLLS, "other": 1})
    with pytest.raises(InputError, match=r"row\[name\]"):
        estimate(frame, of=lambda row: row.items == 6)
    assert estimate(frame, of=lambda row: row["items"] == 6).value == SIXES
    assert estimate(frame, of=lambda row: ("items", 6) in row.items()).value == SIXES


def test_values_keep_their_meaning(tmp_path):
    waits = pd.Series(pd.to_timedelta(ROLLS, unit="s")).astype("m8[ns]")
    assert estimate(waits, of=lambda wait: wait.total_seconds() > 5).value == SIXES
    with pytest.raises(InputError, match="timedelta"):
        estimate(waits, variance=4)
    with pytest.raises(InputError, match="Trial 1 has a missing value"):
        estimate(waits.shift(), of=lambda wait: wait > pd.Timedelta(0))
    tenths = (ROLLS / 10).astype(np.float32)
    assert estimate(tenths, of=lambda x: x == 0.6).value == SIXES
    assert estimate(pd.DataFrame({"x": tenths, "y": 1}), of=lambda row: row.x == 0.6).value == SIXES
    (path := tmp_path / "rolls.txt").write_text("\n".join(map(repr, ROLLS)))
    assert estimate(path, of=lambda roll: roll == 6).value == SIXES


def test_truth_values_are_no_counts():
    with pytest.raises(InputError, match="True or False for a count"):
        estimate(dict(enumerate(ROLLS == 6)), of=lambda won: won == 1)


def test_a_function_that_raises_is_told_what_it_was_given():
    with pytest.raises(TypeError, match="was called with 6"):
        estimate(pd.DataFrame({"roll": [6, 1]}), of=lambda row: row["roll"] == 6)


@pytest.mark.parametrize("scale", [1e3, 1e6, 1e9])
def test_a_variance_that_is_far_too_small_gives_no_estimate(scale):
    with pytest.raises(InputError, match="more than the variance given"):
        estimate(ROLLS * scale, variance=3)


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
        lambda counts: counts.sort_index().rename("n"),
    ],
)
def test_counts_that_lost_their_marks_are_no_outcomes(change):
    counts = change(pd.Series(ROLLS).value_counts())
    with pytest.raises(InputError, match="to_dict"):
        verify_samples(counts, DIE, tol=0.1)
    assert verify_samples(counts.to_dict(), DIE, tol=0.1)


def test_a_long_tally_is_told_from_a_sorted_column():
    waits = pd.Series(np.repeat(range(1, 401), range(400, 0, -1)), name="wait")
    with pytest.raises(InputError, match="to_dict"):
        estimate(waits.value_counts().rename("n").rename_axis(None), bounds=(1, 400))
    column = waits.sort_values(ascending=False)
    assert estimate(column, bounds=(1, 400)).value == pytest.approx(waits.mean())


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
        (stats.norm.ppf(np.arange(1, 10**5) / 10**5).round(1), stats.norm(), "about 0.02."),
    ],
)
def test_a_disagreement_names_the_form_of_the_data(data, exact, said):
    result = verify_samples(data, exact)
    assert result.verdict == "disagrees"
    assert said in str(result)


@pytest.mark.parametrize("order", ["run", "games"])
def test_running_totals_of_several_runs_are_no_batches(tmp_path, order):
    sixes = (ROLLS[:6000] == 6).reshape(3, 20, 100).sum(2).cumsum(1)
    rows = [(run, 100 * (i + 1), sixes[run, i]) for run in range(3) for i in range(20)]
    log, path = pd.DataFrame(rows, columns=["run", "games", "wins"]), tmp_path / "log.csv"
    log.sort_values(order, kind="stable").to_csv(path, index=False)
    with pytest.raises(InputError, match="running totals"):
        estimate(path, column="wins", out_of="games")
    log.sort_values(order, kind="stable")[::-1].to_csv(path, index=False)
    with pytest.raises(InputError, match="running totals"):
        estimate(path, column="wins", out_of="games")


@pytest.mark.parametrize("is_array", [False, True])
def test_a_key_that_only_a_late_trial_has_is_not_dropped(tmp_path, is_array):
    rows = [{"die": i % 6, "coin": "HT"[i % 2]} for i in range(60_000)]
    rows[50_000]["jackpot"] = True
    path = tmp_path / "runs.json"
    path.write_text(json.dumps(rows) if is_array else "\n".join(map(json.dumps, rows)))
    with pytest.raises(InputError, match="no key 'jackpot'"):
        estimate(path, of=lambda row: row.get("jackpot", False))
    assert estimate(rows, of=lambda row: row.get("jackpot", False)).value == 1 / 60_000
    assert estimate(path, column="coin", of=lambda side: side == "H").value == 0.5


def test_either_side_may_be_the_rounded_one():
    for sides in permutations([ROLLS / 30, (ROLLS / 30).round(10)]):
        with pytest.raises(InputError, match="rounded to 10 places"):
            verify_samples(sides[0], same_as(sides[1]))
