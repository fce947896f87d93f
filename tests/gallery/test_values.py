"""Published values, and what happens outside each domain."""

import json
from fractions import Fraction as F
from pathlib import Path

import pytest
import sympy

from exactprob import derive
from exactprob.errors import InputError, OutOfReachError

SEASON = {"p": 0.59, "n": 500}
INTERVAL = {**SEASON, "confidence": 0.99}
SHARES = json.loads((Path(__file__).parents[1] / "cases" / "monopoly.json").read_text())


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("roll1.win", {"d": 2}, F(2, 3)),
        ("roll1.win", {"d": 6}, F(11, 21)),
        ("roll1.length", {"d": 2}, 2),
        ("roll1.length", {"d": 6}, F(197, 60)),
        ("roll1.length_variance", {"d": 2}, 2),
        ("roll1.length_variance", {"d": 6.0}, F(13489, 3600)),
        ("cutoff.higher", {"A": 0.5, "B": 0.6}, F(2, 5)),
        ("cutoff.higher", {"A": "3/5", "B": F(1, 2)}, F(3, 5)),
        ("cutoff.higher", {"A": 1, "B": 0}, 1),
        ("cutoff.higher", {"A": 0.3, "B": 1}, 0),
        ("cutoff.win", {"A": 0.6, "B": 0.8}, F(66, 125)),
        ("cutoff.win", {"A": "(sqrt(5)-1)/2", "B": "2/(sqrt(5)+1)"}, F(1, 2)),
        ("cutoff.equilibrium", {}, (sympy.sqrt(5) - 1) / 2),
        ("two_slip.any_threshold", {"separates": "1/3"}, F(2, 3)),
        ("two_slip.random", {"N": 1000}, F(4001, 6000)),
        ("two_slip.random_limit", {}, F(2, 3)),
        ("two_slip.fixed", {"N": 1000, "z": 500}, F(249833, 333000)),
        ("two_slip.fixed_limit", {}, F(3, 4)),
        ("two_slip.best_threshold", {"N": 1000}, 499),
        ("two_slip.best_win", {"N": 1000}, F(1499, 1998)),
        ("binomial.mean", SEASON, F(59, 100)),
        ("binomial.percentile", {**SEASON, "q": "0.5%"}, F("0.534")),
        ("binomial.percentile", {**SEASON, "q": 0.01}, F("0.538")),
        ("binomial.percentile", {**SEASON, "q": 0.99}, F("0.640")),
        ("binomial.percentile", {**SEASON, "q": 0.995}, F("0.646")),
    ],
)
def test_exact_values(name, parameters, expected):
    assert derive(name, **parameters).formula == expected


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("two_slip.normal", {"N": 1000, "mu": 500, "sigma": 100}, "0.740239917666"),
        ("binomial.standard_error", SEASON, "0.0219954540758"),
        ("binomial.wald", INTERVAL, "0.5333434648 0.6466565352"),
        ("binomial.wilson", INTERVAL, "0.5325246942 0.6451180236"),
        ("binomial.clopper_pearson", INTERVAL, "0.5316920901 0.6465622329"),
        ("binomial.coverage", INTERVAL, "0.989127960"),
        ("binomial.coverage", {**INTERVAL, "p": 0.002}, "0.632487682"),
        ("binomial.minimum", {**SEASON, "seasons": 10_000}, "0.504648650"),
        ("binomial.maximum", {**SEASON, "seasons": 10_000}, "0.673673596"),
        ("binomial.minimum_at_most", {**SEASON, "seasons": 10_000, "rate": 0.5}, "0.256843"),
    ],
)
def test_rounded_values(name, parameters, expected):
    formula = derive(name, **parameters).formula
    parts = formula if isinstance(formula, tuple) else [formula]
    for part, digits in zip(parts, expected.split(), strict=True):
        assert not part.has(sympy.Float)
        assert f"{float(part):.{len(digits) - 2}f}" == digits
        assert abs(part.evalf(120) - part.evalf(60)) < 1e-59


def test_the_round_robin():
    beaten = derive("cutoff.round_robin").formula
    assert len(beaten) == 50
    assert [beaten[F(percent, 100)] for percent in (62, 61, 60)] == [49, 48, 47]


@pytest.mark.parametrize(
    ("variant", "parameters"),
    [
        ("six_sides", {}),
        ("four_sides", {"sides": 4}),
        ("six_sides_second_card", {"second_card": True}),
    ],
)
def test_monopoly_in_the_long_run(variant, parameters):
    law = derive("monopoly.stationary", **parameters).formula
    assert list(law) == list(SHARES[variant])
    assert sum(law.values()) == 1
    assert law["G2J"] == 0
    assert all(abs(law[square] - F(share)) < 1e-15 for square, share in SHARES[variant].items())


def test_monopoly_from_go():
    law = derive("monopoly.shares").at(rolls=100).formula
    assert [f"{float(law[s]):.12f}" for s in ("JAIL", "GO")] == ["0.062393143563", "0.030348421741"]
    assert derive("monopoly.shares", rolls=1).formula["CH1"] == F(6, 36) * F(6, 16)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("roll1.wins", {}, "Did you mean roll1.win"),
        ("roll1", {}, "Choose from roll1.win, roll1.length"),
        ("roll1.win", {"D": 6}, "Did you mean d"),
        ("roll1.win", {"d": 1}, "d is 1, but it must be a whole number, at least 2"),
        ("roll1.win", {"d": 2.5}, "whole number"),
        ("roll1.win", {"d": None}, "d must be a whole number"),
        ("cutoff.win", {"A": True}, "A is True"),
        ("cutoff.win", {"B": float("nan")}, "finite"),
        ("cutoff.win", {"A": "sqrt(2)"}, "from 0 to 1"),
        ("cutoff.higher", {"A": 1, "B": 1}, "they tie"),
        ("two_slip.normal", {"sigma": 0}, "above 0"),
        ("binomial.wald", {"confidence": 99}, "below 1"),
        ("binomial.clopper_pearson", {"p": 0.591, "n": 500}, "whole number"),
        ("binomial.coverage", {"method": "exact"}, "wald or wilson or clopper_pearson"),
        ("monopoly.stationary", {"second_card": "maybe"}, "false or true"),
    ],
)
def test_outside_the_domain(name, parameters, message):
    with pytest.raises(InputError, match=message):
        derive(name, **parameters)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("roll1.length", {"d": 10**9}),
        ("roll1.outlasts", {"d": 500, "rolls": 100_000}),
        ("binomial.season_law", {"p": "1e-300", "n": 5000}),
        ("binomial.minimum", {"n": 10**9}),
        ("cutoff.round_robin", {"step": 1e-9}),
        ("monopoly.shares", {"rolls": 10**9}),
    ],
)
def test_absurd_sizes_are_refused(name, parameters):
    with pytest.raises(OutOfReachError, match=r"limit is \d|up to \w+ = \d"):
        derive(name, **parameters)


def test_substituting_a_tie_gives_no_number():
    assert derive("cutoff.higher").formula.subs({"A": 1, "B": 1}) is sympy.nan
