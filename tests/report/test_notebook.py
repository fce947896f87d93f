import sympy

from exactprob import Law
from tests.cases.agreements import agreement, hostile

PICTURE = 'src="data:image/png;base64,iVBOR'


def test_an_agreement_shows_its_table_formula_and_plot():
    html = agreement()._repr_html_()
    for part in (">agrees<", "11/21", "13,000,000", "<mfrac>", PICTURE):
        assert part in html


def test_names_stay_text():
    html = hostile()._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script" not in html
    assert html.count("<img") == html.count(PICTURE) == 2


def test_a_law_shows_a_plot_unless_it_holds_symbols():
    p = sympy.Symbol("p")
    assert PICTURE in Law({"a": 0.5, "b": 0.5})._repr_html_()
    assert PICTURE not in Law({"a": p, "b": 1 - p})._repr_html_()
