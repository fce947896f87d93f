import math
from fractions import Fraction

import numpy as np
import pytest
import sympy

from exactprob import Derivation, Problem, derive
from exactprob.gallery.binomial import binomial_exhibits as binomial
from exactprob.gallery.cutoff import cutoff_exhibits as cutoff
from exactprob.gallery.monopoly import monopoly_exhibits as monopoly
from exactprob.gallery.roll1 import roll1_exhibits as roll1
from exactprob.gallery.shipped import shipped_problems
from exactprob.gallery.two_slip import two_slip_exhibits as two_slip
from exactprob.plots.charts import Table
from exactprob.plots.mathml import mathml
from exactprob.problems.exhibiting import ExhibitContext, IllustratedProblem
from exactprob.problems.sections import section, written_out
from exactprob.report import write_report
from exactprob.results.document import make_document
from exactprob.symbolic.catalogue import Catalogue
from tests.cases.agreements import agreement

CONTEXT = ExhibitContext([], seed=1, workers=1)
SIGMAS = 7
"""A correct simulation strays this far less than once in 1e9 runs."""


def close(simulated, exact, trials):
    gaps = np.abs(np.subtract(simulated, exact))
    return bool(np.all(gaps < SIGMAS * 0.5 / math.sqrt(trials)))


def test_roll1():
    claims = [
        agreement(name="roll1.win(d=6)", estimate=0.5241),
        agreement(name="roll1.outlasts(d=6, rolls=3)", estimate=0.375),
    ]
    table, chart = roll1.exhibits(ExhibitContext(claims, seed=1, workers=1))
    assert len(table.rows) == 12
    assert table.rows[4] == ("6", "11/21 ≈ 0.5238", "0.5241", "197/60 ≈ 3.2833", "not run")
    law, seen = chart.series
    assert law.y[:2] == pytest.approx([1 / 6, sum(1 / r for r in range(2, 7)) / 6])
    assert close(seen.y, law.y, 1_000_000)


def test_cutoff(monkeypatch):
    monkeypatch.setattr(cutoff, "_GAMES", 10_000)
    monkeypatch.setattr(cutoff, "_GAMES_A_ROUND", 10)
    chart, round_robin, leaders = cutoff.exhibits(CONTEXT)
    surface = chart.surface
    assert surface.z[surface.y.index(0.8)][surface.x.index(0.6)] == 66 / 125
    assert chart.series[0].x == pytest.approx([(math.sqrt(5) - 1) / 2])
    assert [row[:2] for row in leaders.rows[:3]] == [("0.62", "49"), ("0.61", "48"), ("0.60", "47")]
    scores, seen = round_robin.series
    assert sum(scores.y) == math.comb(50, 2) >= sum(seen.y)
    assert np.corrcoef(scores.y, seen.y)[0, 1] > 0.8


def test_two_slip():
    thresholds, sizes = two_slip.exhibits(CONTEXT)
    assert "499, which wins 1499/1998" in thresholds.caption
    curve, played = thresholds.series
    assert close(played.y, np.interp(played.x, curve.x, curve.y), 200_000)
    halfway, anywhere, played = sizes.series
    assert (halfway.y[-1], anywhere.y[-1]) == pytest.approx((249833 / 333000, 4001 / 6000))
    assert close(played.y, halfway.y + anywhere.y, 200_000)
    assert [guide.start for guide in sizes.guides] == [2 / 3, 3 / 4]


def test_binomial():
    seasons, coverage, extremes, intervals = binomial.exhibits(CONTEXT)
    assert sorted(guide.start for guide in seasons.guides) == [0.534, 0.538, 0.640, 0.646]
    assert "span 98% of seasons, not 99%" in seasons.caption
    assert "0.256843" in extremes.caption
    assert [row[1] for row in extremes.rows] == ["0.504649", "0.673674"]
    assert intervals.rows[0] == ("Wald", "[0.5333, 0.6467]", "0.9891", "0.6325")
    for curve, method in zip(coverage.series, ("wald", "wilson", "clopper_pearson"), strict=True):
        for i in (0, -1):
            exact = derive("binomial.coverage", n=500, p=curve.x[i], confidence=0.99, method=method)
            assert curve.y[i] == pytest.approx(float(exact.formula))


@pytest.mark.slow
def test_monopoly(monkeypatch):
    monkeypatch.setattr(monopoly, "_LENGTHS", (300, 4800))
    board, spread = monopoly.exhibits(CONTEXT)
    exact, independent, cycled = board.series
    assert exact.x[board.y.names.index("JAIL")] == pytest.approx(0.062163062069)
    assert board.guides[0].start == 1 / 40
    assert independent.x != cycled.x
    assert close(independent.x, exact.x, 100 * 4800)
    short, long = spread.series[0].y
    assert short > 1.5 * long


def test_a_section_is_drawn_and_depends_on_the_seed_alone(tmp_path):
    formulas = Catalogue({"roll1.win": lambda: derive("roll1.win")})
    problem = IllustratedProblem("roll1", "Roll.", formulas, roll1.exhibits)
    first, again, other = (section(problem, [], seed=seed, workers=1) for seed in (1, 1, 2))
    assert first == again != other
    page = write_report(tmp_path, make_document([], sections=[first])).read_text(encoding="utf-8")
    assert "The 12 dice" in page
    assert page.count("<math") == len(derive("roll1.win").steps) + 1


def test_each_shipped_problem_gets_its_own_pictures():
    modules = [roll1, cutoff, two_slip, binomial, monopoly]
    for problem, module in zip(shipped_problems(), modules, strict=True):
        assert problem.exhibits is module.exhibits
        problem.exhibits = lambda context: [Table(title="Its own", columns=(), rows=())]
        made = section(problem, [], seed=1)
        assert [table["title"] for table in made["exhibits"]] == ["Its own"]
        for step in (step for derivation in made["derivations"] for step in derivation["steps"]):
            assert "\\" not in mathml(step["latex"])


def test_a_variation_under_a_shipped_name_gets_none_of_its_pictures():
    problem = Problem("roll1", derivations={"win": lambda: Derivation("win", Fraction(1, 3))})
    problem.claim("win", lambda rng: rng.randrange(3) == 0)
    made = section(problem, [], seed=1)
    assert made["exhibits"] == []
    assert [(d["name"], d["proved"]) for d in made["derivations"]] == [("roll1.win", False)]


@pytest.mark.parametrize(
    ("formula", "latex"),
    [
        (sympy.Symbol("p") / 2, r"\frac{p}{2}"),
        (499, "499"),
        (Fraction(1, 3), r"\frac{1}{3} \approx \text{0.333333333333}"),
        (Fraction(10**70, 3 * 10**70 + 1), r"\approx \text{0.333333333333}"),
        ((1, 2), r"\left[1,\ 2\right]"),
    ],
)
def test_a_rounded_result_is_marked(formula, latex):
    assert written_out(Derivation("x", formula))["latex"] == latex


def test_a_long_table_shows_its_largest_values():
    latex = written_out(Derivation("x", {f"k{i}": i for i in range(20)}))["latex"]
    assert latex.startswith(r"\begin{array}{ll} \text{k19} & 19 \\")
    assert "and 12 more, none larger" in latex
