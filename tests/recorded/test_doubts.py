"""A verdict on a file does not hang on empty rows, on a header, or on a decimal mark."""

import os
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from exactprob import estimate, verify_samples
from exactprob.claims import all_of, at_least, claim, quantile, ratio, same_as, variance
from exactprob.errors import InputError
from exactprob.recorded import piping, read_outcomes

DIE = dict.fromkeys(range(1, 7), "1/6")
ROLLS = np.random.default_rng(0).integers(1, 7, 12_000)
LOST = r"no verdict.*lost.*empty rows?, from line"


def saved(path, values, is_empty=(), **more):
    frame = pd.DataFrame({"x": values * 1.0, "n": 1.0, **more})
    frame.loc[is_empty, :] = np.nan
    frame.to_csv(path, index=False)
    return path


CLAIMS = {
    "probability": lambda: claim("1/2", of=lambda row: row.x > 3, tol=0.06),
    "bound": lambda: at_least("1/2", of=lambda row: row.x > 3, tol=0.06),
    "conditional": lambda: claim("1/2", of=lambda r: r.x > 3, given=lambda r: r.n > 0, tol=0.06),
    "law": lambda: claim(DIE, of="x", tol=0.08),
    "bounded mean": lambda: claim(3.5, of="x", bounds=(1, 6), tol=0.25),
    "mean with a variance": lambda: claim(3.5, of="x", variance=3, tol=0.4),
    "vector": lambda: claim({"x": 3.5, "n": 1}, bounds=(0, 6), tol=0.3),
    "variance": lambda: variance("35/12", of="x", bounds=(1, 6), tol=1),
    "quantile": lambda: quantile(0.5, 3.5, of="x", tol=0.06),
    "ratio": lambda: ratio(3.5, bounds=(1, 6), tol=0.4),
    "same law": lambda: same_as({"x": ROLLS[::-1]}, of="x", tol=0.1),
    "several": lambda: all_of(claim(DIE, of="x", tol=0.08), quantile(0.5, 3.5, of="x", tol=0.06)),
}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("kind", CLAIMS)
def test_a_few_empty_rows_are_skipped_and_many_give_no_verdict(kind, tmp_path):
    path = saved(tmp_path / "runs.csv", ROLLS, [100, 5000, 5001])
    result = verify_samples(path, CLAIMS[kind]())
    assert (result.verdict, result.trials) == ("agrees", len(ROLLS) - 3)
    # The rows that are left are just those of a fair die.
    values = np.append(ROLLS, np.ones(6000))
    with pytest.raises(InputError, match=LOST):
        verify_samples(saved(path, values, np.arange(12_000, 18_000)), CLAIMS[kind]())


def test_a_cdf_allows_for_empty_rows(tmp_path):
    values, terms = np.random.default_rng(0).random(12_000), {"column": "x", "tol": 0.08}
    path = saved(tmp_path / "runs.csv", values, np.arange(50, 12_000, 100))
    assert verify_samples(path, stats.uniform(), **terms).verdict == "agrees"
    with pytest.raises(InputError, match=LOST):
        verify_samples(saved(path, values, values > 0.8), stats.uniform(0, 0.8), **terms)


@pytest.mark.slow
def test_a_disagreement_stands_only_if_lost_trials_could_not_have_made_it(tmp_path):
    path = saved(tmp_path / "runs.csv", ROLLS, ROLLS == 6)
    with pytest.raises(InputError, match=LOST):
        verify_samples(path, DIE, column="x")
    assert verify_samples(path, {1: 0.9, 2: 0.1}, column="x").verdict == "disagrees"
    saved(path, np.append(ROLLS, 7), [5])
    assert verify_samples(path, DIE, column="x").verdict == "disagrees"


@pytest.mark.slow
@pytest.mark.parametrize("lost", [1, 10, 100])
def test_what_a_verdict_rules_out_is_ruled_out_however_the_rows_are_filled(lost, tmp_path):
    path, stood = tmp_path / "runs.csv", set()
    for wins in range(1000, 1450, 15):
        path.write_text("won\n" + "1\n" * wins + "\n" * lost + "0\n" * (2000 - wins))
        try:
            stood.add(verdict := verify_samples(path, "1/2", tol=0.17).verdict)
        except InputError:
            continue
        fewest, most, trials = wins, wins + lost, 2000 + lost
        if verdict == "agrees":
            assert stats.binom.cdf(most, trials, 0.67) <= 1e-9
            assert stats.binom.sf(fewest - 1, trials, 0.33) <= 1e-9
        elif verdict == "disagrees":
            assert stats.binom.sf(fewest - 1, trials, 0.5) <= 5e-10
    assert {"agrees", "disagrees"} <= stood


def test_with_no_verdict_the_figures_name_the_empty_rows(tmp_path):
    result = verify_samples(saved(tmp_path / "runs.csv", ROLLS[:50], [9]), DIE, column="x")
    assert "1 empty row, from line 11. The figures hold only if" in " ".join(result.notes)


def test_the_other_files_empty_rows_count_too(tmp_path):
    ours = saved(tmp_path / "ours.csv", ROLLS)
    with pytest.raises(InputError, match=r"theirs.csv has [\d,]+ empty rows"):
        verify_samples(ours, same_as(saved(tmp_path / "theirs.csv", ROLLS, ROLLS == 6)), column="x")


def test_empty_lines_are_lost_trials_only_in_a_lone_column(tmp_path):
    path, lines = tmp_path / "runs.csv", [f"{roll}\n" for roll in ROLLS]
    path.write_text("x\n" + "".join(lines) + "\n" * 3000)
    with pytest.raises(InputError, match=LOST):
        verify_samples(path, DIE, tol=0.08)
    for text in ("x\n\n" + "\n".join(lines), "n,x\n1," + "1,".join(lines) + "\n" * 3000):
        path.write_text(text)
        assert verify_samples(path, DIE, column="x", tol=0.08).verdict == "agrees"


def test_an_empty_row_among_batches_may_be_a_whole_batch(tmp_path):
    (path := tmp_path / "runs.csv").write_text("won,n\n5000,10000\n,\n5010,10000\n")
    with pytest.raises(InputError, match=LOST):
        verify_samples(path, "1/2", column="won", out_of="n", tol=0.05)
    path.write_text("won,n\n1,5000\n,\n0,5000\n")
    assert verify_samples(path, "1/2", counts="n", tol=0.05).verdict == "agrees"


def test_standard_input_is_judged_as_a_file_is(tmp_path):
    command = [sys.executable, "-m", "exactprob", "check", "-", "--exact", "1/2", "--tol", "0.1"]
    done = subprocess.run(command, input=b"won\n1\n\n" + b"1\n0\n" * 2000, capture_output=True)
    assert done.stdout.startswith(b"standard input agrees")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_long_pipe_is_read_whole_but_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr(piping, "MOST_PIPED", 100)
    os.mkfifo(pipe := tmp_path / "pipe")

    def judged(text):
        threading.Thread(target=pipe.write_text, args=[text], daemon=True).start()
        return verify_samples(pipe, "1/2", tol=0.1)

    assert judged("1\n0\n" * 2000).trials == 4000
    with pytest.raises(InputError, match=r"1 empty row.*Save it as a file"):
        judged("1\n\n" + "1\n0\n" * 2000)


def appended(path, batches, **options):
    path.write_text("".join(pd.DataFrame(batch).to_csv(**options) for batch in batches))
    return path


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("header", [None, "yes"])
@pytest.mark.parametrize("cuts", [[6000], [7, 7, 300, 2500, 9000], list(range(9, 12_000, 9))])
def test_a_numbered_header_at_any_steps_decides_nothing(header, cuts, tmp_path):
    path = appended(tmp_path / "rolls.csv", np.split(ROLLS, cuts), index=False)
    with pytest.raises(InputError, match=r"may be a header"):
        verify_samples(path, DIE, header=header, tol=0.08)
    assert verify_samples(path, DIE, header="no").verdict == "disagrees"


def test_headers_that_would_make_a_wrong_mean_agree(tmp_path):
    cuts = np.cumsum(np.random.default_rng(0).integers(4, 11, 1600))
    path = appended(tmp_path / "rolls.csv", np.split(ROLLS + 0.5, cuts), index=False)
    with pytest.raises(InputError, match=r"comes 1,601 times"):
        verify_samples(path, 3.5, bounds=(0, 7), tol=0.3)


def test_a_header_of_several_numbers(tmp_path):
    path = appended(tmp_path / "rolls.csv", np.split(ROLLS.reshape(-1, 3), [2500]), index=False)
    with pytest.raises(InputError, match=r"'0,1,2', comes 2 times"):
        verify_samples(path, DIE, column=1, counts="none")
    assert verify_samples(path, DIE, column=2, counts="none", tol=0.15).verdict == "agrees"


def test_a_header_among_zeros_and_ones_shows_by_its_even_steps(tmp_path):
    wins = np.random.default_rng(0).integers(0, 2, (60, 500))
    with pytest.raises(InputError, match=r"line 502.* every 501 rows"):
        verify_samples(appended(tmp_path / "wins.csv", wins, index=False), "1/2")
    np.savetxt(path := tmp_path / "wins.txt", np.append(0, wins), "%d")
    assert verify_samples(path, "1/2", tol=0.05).verdict == "agrees"
    assert verify_samples(path, "0.6").verdict == "disagrees"


def test_a_header_beside_row_numbers_is_known_for_one(tmp_path):
    path = appended(tmp_path / "rolls.csv", np.split(ROLLS, [30, 5000]))
    result = verify_samples(path, DIE, column=2, tol=0.08)
    assert (result.verdict, result.trials) == ("agrees", len(ROLLS))


def test_a_word_that_recurs_among_words_decides_nothing(tmp_path):
    sides = pd.Series(np.where(ROLLS > 3, "heads", "tails"), name="side")
    path = appended(
        tmp_path / "sides.csv", [sides[i : i + 4] for i in range(0, 3000, 4)], index=False
    )
    with pytest.raises(InputError, match="may be a header"):
        verify_samples(path, same_as(sides))


def test_a_batch_with_its_columns_in_another_order_is_refused(tmp_path):
    frame = pd.DataFrame({"ours": ["H"] * 2500, "theirs": "T"})
    path = appended(tmp_path / "sides.csv", [frame, frame[["theirs", "ours"]]], index=False)
    with pytest.raises(InputError, match=r"line 2502: .* another order"):
        verify_samples(path, {"H": 0.5, "T": 0.5}, column="ours")


def test_points_that_may_lie_between_thousands_cause_no_disagreement(tmp_path):
    (path := tmp_path / "runs.csv").write_text("x\n" + "1.250\n1.750\n" * 500)
    with pytest.raises(InputError, match=r"'1.250' is 1.25 with --decimal \."):
        verify_samples(path, 1500, bounds=(0, 2000), tol=200)
    assert verify_samples(path, 1500, bounds=(0, 2000), tol=200, decimal=",").verdict == "agrees"
    assert verify_samples(path, 1.5, bounds=(0, 2), tol=0.2).verdict == "agrees"
    assert verify_samples(path, 1, bounds=(0, 2)).verdict == "disagrees"


WRITERS = {
    "runs.csv": pd.DataFrame.to_csv,
    "runs.parquet": pd.DataFrame.to_parquet,
    "runs.xlsx": pd.DataFrame.to_excel,
    "runs.jsonl": lambda frame, path, index: frame.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("usual", "label"), [("A", "Total"), ("A", "A subtotal"), ("7", "Mean")])
def test_a_labelled_summary_is_found_deep_in_a_file(name, usual, label, tmp_path):
    frame = pd.DataFrame({"set": usual, "x": ROLLS[:2200]})
    frame.loc[2100, "set"] = label
    WRITERS[name](frame, path := tmp_path / name, index=False)
    with pytest.raises(InputError, match=f"(line 210[12]|index 2100): '{label}' looks like a summ"):
        list(read_outcomes(path, column="x"))


def test_a_category_is_no_summary(tmp_path):
    kinds = ["partial"] * 3000 + ["Max", "Ann"] * 10 + ["total"] * 50 + ["partial"] * 9
    pd.DataFrame({"kind": kinds, "x": 1}).to_csv(path := tmp_path / "runs.csv", index=False)
    assert verify_samples(path, 1, column="x").trials == len(kinds)


@pytest.mark.parametrize("batches", [2, 5])
def test_subtotals_with_no_label_are_refused(batches, tmp_path):
    rows = [[*batch, batch.sum()] for batch in np.split(np.tile(ROLLS, 25), batches)]
    np.save(path := tmp_path / "rolls.npy", np.ravel(rows))
    with pytest.raises(InputError, match=f"index {300_000 // batches}: .* subtotals"):
        verify_samples(path, DIE)


def test_a_prize_that_happens_to_be_the_sum_so_far_is_an_outcome(tmp_path):
    np.save(path := tmp_path / "prizes.npy", [1, 0, 1, 1, 0, 1, 1, 5] + [0, 1, 0, 5] * 10)
    assert verify_samples(path, 1, bounds=(0, 5)).trials == 48


def test_a_number_apart_from_a_table_is_refused(tmp_path):
    (path := tmp_path / "runs.csv").write_text("who,x\nal,1\nal,2\nbo,2\n,\n,42\n")
    with pytest.raises(InputError, match="line 6: this row stands apart"):
        list(read_outcomes(path, column="x"))
    path.write_text("x\n" + "1\n2\n" * 20 + "\n1.5\n0.5\n")
    with pytest.raises(InputError, match="line 43: this row stands apart"):
        list(read_outcomes(path))


@pytest.mark.slow
def test_an_estimate_allows_for_empty_rows_and_for_headers(tmp_path):
    path = saved(tmp_path / "runs.csv", ROLLS, ROLLS == 6)
    low, high = estimate(path, of="x", bounds=(1, 6)).interval
    assert low < 3.5 < high
    with pytest.raises(InputError, match="no estimate"):
        estimate(path, of="x", variance=3)
    for terms in ({"bounds": (1, 6)}, {"variance": 3}):
        found = estimate(saved(path, ROLLS, [7]), of="x", tol=0.2, **terms)
        assert found.is_precise
        assert 3.3 < found.interval[0] < 3.5 < found.interval[1] < 3.7
    appended(path, np.split(ROLLS, np.cumsum(ROLLS[:2000] + 2)), index=False)
    low, high = estimate(path, bounds=(0, 6), confidence=0.9999).interval
    assert low < 3.5 < high
