import pytest

from exactprob.claims.selection import display_for
from tests.cases.agreements import agreement, of_rows, undecided, wrong


def pictures(result):
    return display_for(result).pictures(result)


def test_the_tolerance_includes_the_slack():
    (chart,) = pictures(agreement(slack=0.002))
    exact, tolerance = chart.guides
    assert exact.start == 11 / 21
    assert (tolerance.start, tolerance.end) == pytest.approx((11 / 21 - 0.003, 11 / 21 + 0.003))


@pytest.mark.parametrize("result", [agreement(), wrong(), undecided()], ids=lambda a: a.name)
def test_the_last_interval_and_the_exact_value_are_in_view(result):
    (chart,) = pictures(result)
    bottom, top = chart.y.limits
    assert (chart.series[0].low[-1], chart.series[0].high[-1]) == result.interval
    assert all(bottom < value < top for value in (*result.interval, result.exact_value))


def test_an_impossible_outcome_is_marked_first_even_among_many():
    rows = [(f"'w{i}'", 0.01, 0.01) for i in range(98)]
    rows += [("'low'", 0.002, 0.001), ("'never'", 0.0, 1e-6)]
    chart, _, table = pictures(of_rows("law", rows))
    marked = [chart.y.names[int(place)] for place in chart.series[-1].y]
    assert marked == [row[0] for row in table.rows] == ["'never'", "'low'"]
    assert "Only 40" in chart.caption


def test_text_that_reads_as_a_number_keeps_its_name():
    chart, *_ = pictures(of_rows("law", [("007", 0.5, 0.4), ("8", 0.5, 0.6)]))
    assert chart.y.names == ("007", "8")


def test_a_cdf_shows_its_gap_in_order():
    gap, _ = pictures(of_rows("cdf", [("2.0", 0.75, 0.5), ("-1.0", 0.25, 0.375)]))
    line, worst = gap.series
    assert (line.x, line.y, worst.x) == ((-1, 2), (0.125, -0.25), (2,))
