"""A sheet is read by its cells."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.worksheet.table import Table

from exactprob import verify_samples
from exactprob.errors import InputError
from exactprob.recorded import read_outcomes

ROLLS = np.random.default_rng(0).integers(1, 7, 300).tolist()
LONE = [["roll"], *([roll] for roll in ROLLS)]
PAIRS = [["who", "roll"], *(["al", roll] for roll in ROLLS)]


@pytest.fixture
def save(tmp_path):
    def save(rows, edit=lambda page: None, **cells):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for place, value in cells.items():
            book.active[place] = value
        edit(book.active)
        book.save(tmp_path / "runs.xlsx")
        return tmp_path / "runs.xlsx"

    return save


def read(path, **options):
    return [value for chunk in read_outcomes(path, **options) for value in chunk.values]


def rewrite(path, *swaps):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            for old, new in swaps:
                content = content.replace(old, new)
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("options", [{}, {"column": "roll"}, {"column": 1}])
@pytest.mark.parametrize(
    "cells",
    [
        {"C3": "checked"},
        {"B1": "checked"},
        {"B200": 17},
        {"XFD1048576": 3},
        {"C2": "mean", "D2": "=AVERAGE(A:A)", "C3": "rolls", "D3": 300},
    ],
    ids=str,
)
def test_remarks_beside_a_column_are_no_trials(save, cells, options):
    assert read(save(LONE, **cells), **options) == ROLLS


def test_the_result_counts_the_stray_cells(save):
    notes = []
    assert read(save(LONE[1:], D9=4, E2="checked"), note=notes.append) == ROLLS
    assert "2 stray cells" in notes[0]


def test_a_table_may_lie_anywhere(save):
    assert read(save([[], ["Rolls of 2 May"], [], *([None, None, *x] for x in LONE)])) == ROLLS


def test_a_short_column_with_a_header_is_part_of_the_table(save):
    path = save(LONE, B1="bonus", B2=4)
    with pytest.raises(InputError, match="2 columns: 'roll', 'bonus'"):
        read(path)
    with pytest.raises(InputError, match="line 3: the outcome is empty"):
        read(path, column="bonus")


@pytest.mark.parametrize(
    ("rows", "cells", "message"),
    [
        (LONE, {"A9000": 3}, "line 302: the outcome is empty"),
        (PAIRS, {"B9000": 3}, "line 9000: this row stands apart"),
        (PAIRS, {"A303": 12, "B303": 3}, "line 303: this row stands apart"),
        (PAIRS, {"B7": datetime.date(2024, 1, 2)}, "line 7: datetime"),
        (LONE, {"A302": "=1"}, "line 302: this formula has no saved value"),
        ([["roll"], ["=1"], ["=2"]], {}, "line 2: this formula has no saved value"),
        ([["=1"], [1], [2]], {}, "line 1: this formula has no saved value"),
    ],
)
def test_what_is_refused(save, rows, cells, message):
    with pytest.raises(InputError, match=message):
        read(save(rows, **cells), column=len(rows[0]))


def test_a_formula_counts_once_a_spreadsheet_has_worked_it_out(save):
    path = rewrite(save([["won"], [1], ["=1-1"]]), (b"<v />", b"<v>0</v>"), (b"<v/>", b"<v>0</v>"))
    with pytest.raises(InputError, match="line 3: this formula has no saved value"):
        read(path)
    assert read(rewrite(path, (b'fullCalcOnLoad="1"', b""))) == [1, 0]


def test_a_merged_cell_is_not_spread_over_its_rows(save):
    with pytest.raises(InputError, match="line 5: the outcome is empty"):
        read(save(PAIRS, lambda page: page.merge_cells("B4:B6")), column="roll")
    assert read(save(PAIRS, lambda page: page.merge_cells("A4:A6")), column="roll") == ROLLS


def test_hidden_rows_decide_nothing(save):
    rows = [["won"], *([k % 2] for k in range(600)), *[[1]] * 900]
    path = save(rows, lambda page: page.row_dimensions.group(602, 1501, hidden=True))
    with pytest.raises(InputError, match=r"no verdict.*hidden rows, from line 602"):
        verify_samples(path, "1/2", tol=0.2)
    assert verify_samples(path, "1/10").verdict == "disagrees"


def test_text_keeps_its_marks_and_numbers_their_digits(save):
    words = ['a "b', "c\td", "#7", "e\nf"]
    path = save([["x"], *([word] for word in words), [0.1 + 0.25], [1]])
    assert read(path, column="x", numeric=False, labels=[*words, "1"]) == [*words, 0.35, "1"]


@pytest.mark.parametrize("lost", [slice(100, 399), slice(300, None)])
def test_rows_that_pandas_left_empty_may_be_lost_trials(lost, tmp_path):
    frame = pd.DataFrame({"won": np.arange(900) % 2.0, "rolls": 1.0})
    frame.loc[lost] = np.nan
    frame.to_excel(path := tmp_path / "runs.xlsx", index=False)
    with pytest.raises(InputError, match="trials that were lost"):
        verify_samples(path, "1/2", column="won", tol=0.3)


def test_a_formatted_table_shows_the_empty_rows_at_its_end(save):
    path = save(PAIRS, lambda page: page.add_table(Table(displayName="rolls", ref="A1:B9000")))
    with pytest.raises(InputError, match="8,699 empty rows, from line 302"):
        verify_samples(path, 6, column="roll", bounds=(1, 6))
