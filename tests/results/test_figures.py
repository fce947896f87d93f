from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactprob.report import write_report
from exactprob.report.facts import table_line
from exactprob.report.terminal_table import print_table
from exactprob.results.figures import figures
from tests.cases.agreements import agreement, every_kind

NUMBERS = st.floats(-1e300, 1e300) | st.floats(0.52, 0.53)


@given(NUMBERS, NUMBERS, NUMBERS)
def test_the_interval_shown_holds_the_true_one_and_still_excludes_what_it_did(a, b, exact):
    low, high = sorted((a, b))
    record = agreement(kind="mean", exact_value=exact, interval=(low, high), trace=())
    start, end = (float(Decimal(text)) for text in table_line(record).interval[1:-1].split(", "))
    assert start <= low <= high <= end
    assert (start <= exact <= end) == (low <= exact <= high)


@pytest.mark.parametrize(
    ("text", "value", "shown"),
    [
        ("11/21", 11 / 21, "11/21 ≈ 0.523810"),
        ("2", 2.0, "2"),
        ("1" * 40 + "/" + "3" * 40, 1 / 3, "≈ 0.333333"),
    ],
)
def test_a_rounded_exact_value_is_marked(text, value, shown):
    assert table_line(agreement(exact_text=text, exact_value=value)).exact == shown


def test_a_rare_event_keeps_its_digits():
    rare = agreement(exact_value=1e-12, estimate=1.0021e-12, interval=(0.9912e-12, 1.0098e-12))
    assert table_line(rare)[1:3] == ("1.002e-12", "[9.91e-13, 1.010e-12]")


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("result", every_kind(), ids=lambda result: result.name)
def test_every_rendering_shows_the_same_figures(result, tmp_path, capsys):
    print_table([result], 1, seed=0)
    write_report(tmp_path, [result])
    files = [(tmp_path / name).read_text(encoding="utf-8") for name in ("index.html", "report.md")]
    for text in (str(result), result._repr_html_(), capsys.readouterr().out, *files):
        assert all(figure in text for figure in figures(result))
