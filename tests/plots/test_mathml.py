from xml.etree import ElementTree

import pytest

from exactprob.plots.mathml import mathml

HARMLESS = {"math", "code", "mrow", "mi", "mo", "mtext", "mstyle", "mspace", "mfrac"}


def test_a_fraction_is_typeset():
    root = ElementTree.fromstring(mathml(r"\frac{11}{21} < x"))
    assert [number.text for number in root.findall(".//mfrac//mn")] == ["11", "21"]
    assert "".join(root.itertext()) == "1121<x"


@pytest.mark.parametrize(
    "latex",
    [
        r"\text{</math><script>alert(1)</script>}",
        r"\text{&#x0003C;script&#x0003E;}",
        r"\href{javascript:alert(1)}{x}",
        r"\style{position:fixed}{x} \class{badge}{y} \color{url(x)}{z}",
        r'\hspace{1em" onclick="x}',
        r"\hspace{99999em}",
        r"\def\a{\a\a}\a",
        r"\frac{<script>",
        pytest.param("{" * 5000 + "x" + "}" * 5000, id="deep"),
    ],
)
def test_nothing_but_mathematics_gets_through(latex):
    for element in ElementTree.fromstring(mathml(latex)).iter():
        assert element.tag in HARMLESS
        assert set(element.attrib.items()) <= {("display", "block"), ("width", "1em")}


def test_what_cannot_be_typeset_is_shown_as_written():
    assert mathml(r"\left( <") == r"<code>\left( &lt;</code>"
