from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import pytest
import sympy

from exactprob import ExactProbError
from exactprob.core.numerals import exact_number, exact_text, parse_number


@pytest.mark.parametrize(
    ("given", "value"),
    [
        ("11/21", F(11, 21)),
        ("0.59", F(59, 100)),
        ("59%", F(59, 100)),
        ("1 - (5/6)^4", F(671, 1296)),
        ("2**-3", F(1, 8)),
        ("1e-12", F(1, 10**12)),
        ("binomial(5, 2) / factorial(4)", F(10, 24)),
        ("(sqrt(5)-1)/2", (sympy.sqrt(5) - 1) / 2),
        (0.1, F(1, 10)),
        (np.float32(0.1), F(1, 10)),
        (np.True_, 1),
        (Decimal("0.25"), F(1, 4)),
        (sympy.Float(0.1), F(1, 10)),
    ],
)
def test_a_number_means_what_was_written(given, value):
    assert exact_number(given) == value


@pytest.mark.parametrize(
    "text",
    ["9**9**9", "1e999999999999", "pi**pi**pi**pi", "factorial(10**9)", "exp(exp(99))", "9" * 5000],
)
def test_an_absurd_size_is_refused(text):
    with pytest.raises(ExactProbError, match="too large"):
        parse_number(text)


@pytest.mark.parametrize(
    "text", ["", "0,59", "1/0", "sqrt(-1)", "x", "_0", "(" * 999, "1 if 1 else 0"]
)
def test_what_is_no_real_number_is_refused(text):
    with pytest.raises(ExactProbError):
        parse_number(text)


def test_text_is_never_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ExactProbError, match="Cannot read"):
        parse_number("open('made', 'w').write('1')")
    assert not list(tmp_path.iterdir())


def test_a_huge_fraction_is_written_whole():
    assert exact_text(F(1, 10**6000)) == "1/1" + "0" * 6000
