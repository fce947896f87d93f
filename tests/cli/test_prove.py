import pytest

from exactprob.cli import main
from tests.cases import provable


def prove(name, *words):
    return main(["prove", f"{provable.__file__}:{name}", *words])


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("name", "words", "shown"),
    [
        ("roll1_win", ["d >= 2"], "roll1_win = 1/2 + 1/(d*(d + 1))"),
        ("die_beats_die", ["1 <= a <= b"], "a is a whole number, at least 1; b is a whole number"),
        ("even_heads", ["whole n >= 1; 0 <= p <= 1"], "p is a number from 0 to 1"),
        ("even_heads", ["n >= 1", "p=0.5", "--formula", "1/2"], "even_heads = 1/2"),
        ("squared_distance", ["-0<=n<=9"], "squared_distance = n"),
        ("at_most", ["whole 1 <= x <= 6"], "at_most = x/6"),
        ("at_most", ["real 1 <= x <= 6"], "at_most = floor(x)/6"),
        ("race", ["a > 0, b > 0", "--latex"], r"\frac{a}{a + b}"),
    ],
)
def test_a_proof_is_printed(name, words, shown, capsys):
    assert prove(name, *words) == 0
    assert shown in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("name", "words", "code", "said"),
    [
        ("wrong_when_large", ["n >= 1", "--formula", "1/n"], 1, "At n=1001"),
        ("at_most", ["1 <= x <= 6"], 2, "x/6 if x is a whole number, but not for every real x"),
        ("walk_to_zero", ["x >= 0"], 3, "while x > 0:"),
        ("roll1_win", ["2 <= "], 2, "Write a range such as"),
        ("roll1_win", [], 2, "needs a value for d. Give its range, as in 'd >= 1'"),
        ("roll1_win", ["d >= 2", "k >= 1"], 2, "no parameter k"),
        ("roll1_win", ["d >= 2", "--formula", "1/k"], 2, "Cannot read"),
    ],
)
def test_a_failure_has_its_exit_code_and_its_cause(name, words, code, said, capsys):
    assert prove(name, *words) == code
    assert said in capsys.readouterr().err
