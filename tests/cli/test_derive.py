import pytest

from exactprob.cli import main
from exactprob.gallery.shipped import SHIPPED

MINE = '''
from sympy import S, Sum, Symbol
from exactprob import Problem
from exactprob.symbolic import Parameter, Proof, derives

k = Symbol("k")

@derives(Parameter("d", low=1, whole=True))
def mean(proof, d):
    """The mean of one roll."""
    return proof.compute("Average the faces.", "mean", Sum(k / d, (k, 1, d)))

def six(rolls):
    proof = Proof()
    return proof.conclude("six", proof.premise("Rolls add.", "sixes", S(rolls) / 6))

die = Problem("die", rules="Roll a die.", derivations={"mean": mean, "six": six})
'''


@pytest.fixture
def command(capsys):
    def run(*words):
        code = main(words)
        printed = capsys.readouterr()
        return code, printed.out + printed.err

    return run


def test_steps_and_result(command):
    code, text = command("derive", "roll1.win", "d=6")
    assert code == 0
    assert "1. Premise:" in text
    assert text.endswith("roll1.win(d=6) = 11/21 ≈ 0.523809523810\n")


@pytest.mark.parametrize("place", [0, 1, 2])
def test_latex_anywhere(command, place):
    words = ["roll1.win", "d=6"]
    words.insert(place, "--latex")
    code, text = command("derive", *words)
    assert code == 0
    assert r"\frac{11}{21}" in text


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ([], 2, "Name a derivation"),
        (["rol1.win"], 2, "Did you mean roll1.win?"),
        (["roll1.win", "d=1"], 2, "at least 2"),
        (["roll1.win", "6"], 2, "NAME=VALUE"),
        (["roll1.length", "d=1e9"], 3, "up to d = 10,000"),
        (["missing.py", "a.b"], 2, "no Python file"),
        (["monopoly.stationary", "second_card=true"], 0, "0.0622552730"),
    ],
)
def test_messages(command, words, code, message):
    found, text = command("derive", *words)
    assert found == code
    assert message in text


def test_list(command):
    code, text = command("list")
    assert code == 0
    assert all(f"{name}(" in text for name in SHIPPED)
    assert "d is a whole number, at least 2" in text


def test_a_users_problem(command, tmp_path):
    path = tmp_path / "my_die.py"
    path.write_text(MINE)
    assert "die.mean(d)\n    The mean of one roll." in command("list", str(path))[1]
    assert "die.mean(d=6) = 7/2" in command("derive", str(path), "die.mean", "d=6")[1]
    assert "die.six(rolls=3) = 1/2" in command("derive", str(path), "die.six", "rolls=3")[1]
    assert "needs a value for rolls" in command("derive", str(path), "die.six")[1]
    assert "Did you mean die.mean?" in command("derive", str(path), "die.men")[1]
    assert "at least 1" in command("derive", str(path), "die.mean", "d=0")[1]
