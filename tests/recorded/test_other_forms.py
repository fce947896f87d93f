"""A function or a claim that was written for the data in another form gets no verdict."""

from collections import Counter
from datetime import date
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from exactprob import estimate, verify_samples
from exactprob.claims import at_most, quantile, same_as
from exactprob.errors import ExactProbError, InputError

DICE = np.array(list(product(range(1, 7), repeat=2)) * 100)
FLIPS = DICE > 3
DIE = dict.fromkeys(range(1, 7), "1/6")


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    ("data", "of"),
    [
        (FLIPS, lambda r: r[0] + r[1] == 2),
        (list(FLIPS), lambda r: (r[:1] + r[1:]).sum() == 2),
        ([{"coins": x} for x in FLIPS], lambda r: r["coins"][0] + r["coins"][1] == 2),
        ([tuple(x) for x in FLIPS], lambda r: r[0] + r[1] == 2),
        (DICE.astype("u1"), lambda r: r[0] - r[1] < 0),
        (DICE.astype("u1"), lambda r: np.diff(r)[0] < 0),
        ((DICE * 20).astype("i1"), lambda r: sum(r) > 130),
    ],
)
def test_arithmetic_that_the_type_spoils_is_refused(data, of):
    with pytest.raises(InputError, match=r"True \+ True is True"):
        verify_samples(data, at_most(0.1), of=of, tol=0.1)


@pytest.mark.parametrize(
    ("data", "of", "exact"),
    [
        (FLIPS, lambda r: int(r[0]) + int(r[1]) == 2, "1/4"),
        (FLIPS, lambda r: r.sum() == sum(r) == 2, "1/4"),
        (FLIPS, lambda r: r[0] + r[1] > 0, "3/4"),
        (FLIPS, lambda r: ~r[0] & r[1], "1/4"),
        (FLIPS, lambda r: np.diff(r).sum() == 1, "1/2"),
        (FLIPS, lambda r: np.arange(2)[r].sum() == 1, "1/2"),
        (DICE.astype("u1"), lambda r: r[0] + r[1] == 7, "1/6"),
    ],
)
def test_arithmetic_that_fits_the_type_stands(data, of, exact):
    assert verify_samples(data, exact, of=of, tol=0.1)


def test_row_numbers_are_no_cell_of_the_outcome():
    frame = pd.DataFrame(DICE, columns=["a", "b"]).reset_index()
    for of in (lambda r: sum(r.values()) == 7, lambda r: len(set(r.values())) == 1):
        with pytest.raises(InputError, match="'index' for part of the outcome"):
            verify_samples(frame, "1/6", of=of, tol=0.1)
    for of in (lambda r: sum(list(r.values())[1:]) == 7, lambda r: r["index"] % 6 == 0):
        assert verify_samples(frame, "1/6", of=of, tol=0.1, counts="none")


@pytest.mark.parametrize("count", [np.bincount, lambda x: Counter(x.tolist()).most_common()])
def test_counts_are_not_judged_as_trials(count):
    with pytest.raises(InputError, match="If they are counts"):
        verify_samples(count(DICE[:, 0]), DIE)


def test_a_float32_is_at_the_quantile_that_rounds_to_it():
    values = np.array([0.1, 0.2, 0.3, 0.7] * 1000, "f4")
    assert verify_samples(values, quantile(0.7, 0.3), tol=0.1)


ROLLS = pd.Series(DICE[:, 0], name="die")


@pytest.mark.parametrize("rolls", [ROLLS, ROLLS.rename(None)])
def test_the_outcomes_of_counts_may_be_in_the_index(rolls):
    table = pd.concat([rolls.value_counts(), rolls.value_counts(normalize=True)], axis=1)
    with pytest.raises(InputError, match=r"give data\[\['count'\]\]"):
        verify_samples(table, at_most(2), counts="count", variance=3, tol=0.5)
    assert verify_samples(table[["count"]], DIE, counts="count", tol=0.1)
    assert verify_samples(table.rename_axis("die"), DIE, counts="count", column="die", tol=0.1)


def test_an_index_of_row_numbers_is_no_outcome():
    table = ROLLS.value_counts().reset_index().sort_values("die", ascending=False)
    assert verify_samples(table, DIE, counts="count", tol=0.1)


def test_outcomes_that_differ_by_rounding_get_no_verdict():
    with pytest.raises(InputError, match="a float's rounding"):
        verify_samples(DICE[:, 0] * 0.1, same_as(DICE[:, 0] / 10))


def test_rows_of_many_rolls_are_no_evidence_against_a_die():
    with pytest.raises(InputError, match="ravel"):
        verify_samples(DICE.reshape(-1, 6), DIE)


@pytest.mark.parametrize(
    ("data", "claim"),
    [(DICE[:, 0] * 0.1, quantile(0.45, 0.3)), ((DICE[:, 0] / 3).round(6), quantile(0.1, "1/3"))],
)
def test_a_quantile_that_is_missed_by_a_rounding_gets_no_verdict(data, claim):
    with pytest.raises(InputError, match="only by a rounding"):
        verify_samples(data, claim, tol=0.05)
    assert verify_samples(data, quantile(0.9, 0.3), tol=0.05).verdict == "disagrees"


@pytest.mark.parametrize(
    ("data", "exact", "cause"),
    [
        ([{"die": x} for x in range(1, 7)], DIE, "named fields"),
        ([{"a": 1, "b": 2}], {(1, 2): 1}, "named fields"),
        (["H\n", "T\n"], {"H": 0.5, "T": 0.5}, "white space"),
        (["$5.00", "$1.00"], {5: 0.5, 1: 0.5}, "one is text"),
        ([b"H", b"T"], {"H": 0.5, "T": 0.5}, "one is text"),
    ],
)
def test_outcomes_in_another_form_are_no_evidence_against_a_law(data, exact, cause):
    with pytest.raises(InputError, match=cause):
        verify_samples(data * 200, exact)


def test_shuffled_row_numbers_are_no_cell_of_the_outcome():
    frame = pd.DataFrame(DICE, columns=["a", "b"]).reset_index().sample(frac=0.8, random_state=0)
    with pytest.raises(InputError, match="for part of the outcome"):
        verify_samples(frame, "11/36", of=lambda r: max(r.values()) == 6, tol=0.1, counts="none")


@pytest.mark.parametrize("table", [pa.table, lambda x: pd.DataFrame(x).convert_dtypes()])
def test_is_none_does_not_pass_over_a_null(table):
    data = table({"point": [None, 4] * 1500, "won": [True, False] * 1500})
    with pytest.raises(InputError, match="a null is read as a NaN"):
        verify_samples(data, "1/2", of="won", given=lambda r: r.point is not None, tol=0.1)
    for given in (lambda r: not pd.isna(r.point), lambda r: not r.point != r.point):  # noqa: SIM202
        assert verify_samples(data, 0, of="won", given=given, tol=0.1)


def test_the_end_of_a_line_is_not_overlooked():
    with pytest.raises(InputError, match="just that text"):
        verify_samples(["H\n", "T\n"] * 1000, at_most(0.1), of=lambda x: x == "H", tol=0.1)


def test_a_last_column_named_count_does_not_make_the_other_the_outcome():
    counts = pd.Series(DICE.max(axis=1)).value_counts()
    with pytest.raises(InputError, match="in the frame's index"):
        estimate(pd.DataFrame({"share": counts / counts.sum(), "count": counts}), bounds=(0, 6))
    trials = pd.DataFrame({"time": np.linspace(0, 1, 1500), "count": np.arange(1500) // 100 + 1})
    with pytest.raises(InputError):
        verify_samples(trials, 0.5, bounds=(0, 1), tol=0.1)


def test_an_array_of_text_is_not_taken_for_one_word():
    flips = np.where(FLIPS, "H", "T")
    data = pa.table({"flips": flips.tolist(), "game": range(len(flips))})
    with pytest.raises(InputError, match=r"write np.array\(x\)"):
        verify_samples(data, at_most(0.02), of=lambda r: np.sum(r.flips == "H") == 2, tol=0.1)
    assert verify_samples(data, "1/4", of=lambda r: r.flips == ("H", "H"), tol=0.1)


@pytest.mark.parametrize("law", [stats.poisson(3), stats.geom(1 / 6), stats.randint(2, 13)])
def test_nor_are_counts_from_zero(law):
    expected = (law.pmf(np.arange(law.ppf(0.9999) + 1)) * 10_000).round().astype(int)
    with pytest.raises(InputError, match="If they are counts"):
        verify_samples(expected, law)


def test_means_whose_keys_are_misspelt_names_do_not_go_in_order():
    frame = pd.DataFrame({"Attack": DICE[:, 0], "Total damage": 2 * DICE[:, 1]})
    assert verify_samples(frame, {"attack": 3.5, "total_damage": 7}, bounds=(1, 12), tol=1)
    with pytest.raises(ExactProbError, match="no field 'total_damage'"):
        verify_samples(frame, {"total_damage": 3.5, "attack": 7}, bounds=(1, 12), tol=1)


def test_a_rows_spread_needs_its_divisor():
    for of in (lambda row: row.var(), lambda row: abs(row.mean()) < 2 * (row - 1).std()):
        with pytest.raises(InputError, match="ddof=1 or ddof=0"):
            estimate(pd.DataFrame(DICE), of=of, bounds=(0, 13))
    for of, share in [(lambda row: row.var(ddof=1), 1), (lambda row: np.var(row - 1), 0.5)]:
        found = estimate(pd.DataFrame(DICE), of=of, bounds=(0, 13))
        assert found.value == pytest.approx(share * 35 / 12)


@pytest.mark.parametrize("label", ["games", "total_flips", "Games played", "num_trials"])
@pytest.mark.parametrize("others", [{"wins": 4929}, {"wins": 4929, "losses": 5071}])
def test_the_number_of_trials_is_no_outcome(label, others):
    with pytest.raises(InputError, match="looks like a summary"):
        estimate(others | {label: 10_000}, of=lambda key: key == "wins")


def test_n_is_the_number_of_trials_only_as_the_sum_of_several():
    with pytest.raises(InputError, match="looks like a summary"):
        estimate({"wins": 49, "losses": 51, "n": 100}, of=lambda key: key == "wins")
    assert estimate({"N": 80, "R": 15, "SR": 5}, of=lambda key: key == "SR").value == 0.05


def test_a_cap_that_one_side_rounds_is_no_gap_between_two_cdfs():
    capped = np.minimum(np.linspace(0, 2, 20_000), 0.7)
    with pytest.raises(InputError, match="differ only in form"):
        verify_samples(capped.astype("f4"), same_as(capped))
    assert verify_samples(
        capped.astype("f4"), same_as(capped), of=lambda x: round(float(x), 5), tol=0.1
    )
    assert verify_samples(np.minimum(capped, 0.69), same_as(capped)).verdict == "disagrees"


@pytest.mark.parametrize("side", [0, 1])
def test_either_side_of_a_comparison_may_have_the_other_form(side):
    days = [date(2020, 1, int(x)) for x in DICE[:, 0]]
    for pair in [(DICE[:, 0], DICE[:, :1]), (days, [f"{x:%d/%m/%Y}" for x in days])]:
        with pytest.raises(InputError, match="differ only in form"):
            verify_samples(pair[side], same_as(pair[1 - side]))
