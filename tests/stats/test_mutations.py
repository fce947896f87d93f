"""The pins can fail: each small fault in a rule's source breaks at least one of them.

When a rule is reworded, reword its rows here. When a threshold is added, add a pin and a row.
"""

import inspect
from types import ModuleType

import pytest

from exactprob.stats.distances import LawRule
from exactprob.stats.means import BoundedMeanRule
from exactprob.stats.monitors import Monitors
from exactprob.stats.proportions import ProbabilityRule
from exactprob.stats.quantiles import QuantileRule
from exactprob.stats.ranges import RangeRule
from exactprob.stats.ratios import RatioRule
from exactprob.stats.relations.contingency import IndependenceRule
from exactprob.stats.relations.excess import ExcessRule
from exactprob.stats.relations.two_samples import TwoSampleRule
from exactprob.stats.rule import Promise
from tests.stats import claim_pins, pins, relation_pins

# Each row is a fault, the text that it replaces, and the text that it puts there.
IN_THE_PROMISE = [
    ("agreement uses alpha", "-math.log(self.beta)", "-math.log(self.alpha)"),
    ("disagreement uses beta", "-math.log(self.alpha)", "-math.log(self.beta)"),
    ("the gap leaves out the slack", "self.slack + self.tol", "self.tol"),
]
IN_A_PROBABILITY = [
    ("the points weigh less", "_POINT_WEIGHT = 0.45", "_POINT_WEIGHT = 0.44"),
    ("a point outside keeps its weight", "_POINT_WEIGHT * len(parts)", "_POINT_WEIGHT * 2"),
    ("a point at 0 keeps its weight", "if 0 < q < 1", "if 0 <= q <= 1"),
    ("the points ignore the slack", "(p - gap, p + gap)", "(p - gap + slack, p + gap - slack)"),
    ("the beta mixture is not normalised", "beta - math.log(math.pi)", "beta"),
    ("no slack to disagree above", "min(p + slack, Fraction(1))", "p"),
    ("no slack to disagree below", "max(p - slack, Fraction(0))", "p"),
    ("no slack to agree above", "_Side(p + slack,", "_Side(p,"),
    ("no slack to agree below", "_Side(1 - p + slack,", "_Side(1 - p,"),
    ("a refuted side is forgotten", "self.refuted |=", "self.refuted ="),
    ("beta is split", "self.needed = needed", "self.needed = needed + math.log(2)"),
    ("a side at 0 or 1 is free", "= needed\n", "= needed if far < 1 else -math.inf\n"),
    ("one side is enough", "self._above.refuted and self._below.refuted)", "self._above.refuted)"),
    ("recorded: alpha is not split", "l), self.promise.alpha / 2)", "l), self.promise.alpha)"),
    ("recorded: beta is split", "(s, n, self.promise.beta)", "(s, n, self.promise.beta / 2)"),
    ("recorded: no slack above", "float(p + slack)", "float(p)"),
    ("recorded: no slack below", "float(p - slack)", "float(p)"),
    ("recorded: no failure is needed at 1", " and s < n", ""),
    ("recorded: no success is needed at 0", " and s > 0", ""),
]
IN_A_MEAN = [
    ("alpha is not split", " + math.log(self._refuted.size)", ""),
    ("alpha is not split over entries", "math.log(self._refuted.size)", "math.log(2)"),
    ("alpha is not split over sides", "math.log(self._refuted.size)", "math.log(len(means))"),
    ("bounded: agreement uses alpha", "gap >= self.promise.to_agree", "gap >= self._to_disagree"),
    ("bounded: other bets", "0.9 * 0.5 **", "0.8 * 0.5 **"),
    ("bounded: one bet fewer", "1e-100)))) + 3", "1e-100)))) + 2"),
    ("bounded: no small bets near a bound", ".min(initial=self._tol)", ".max() * 0 + self._tol"),
    ("bounded: a Gaussian penalty", "bets + np.log1p(-bets)", "-(bets**2) / 2"),
    ("bounded: the best bet, not the average", "evidence > 0).any()", "evidence > np.inf).any()"),
    ("bounded: no slack", "[self._slack, -self._gap]", "[0.0, -self._gap]"),
    ("bounded: no slack in the room", "distances(promise.slack)", "distances(Fraction(0))"),
    ("bounded: a side at a bound is free", "self._distances[1] < 0", "self._distances[1] <= 0"),
    ("bounded: nothing refutes a bound", "np.abs(m), np.inf, -np.inf", "np.abs(m), 0, 0"),
    ("bounded: a side is forgotten", "self._refuted | (against_gap", "(against_gap"),
    ("variance: a side is forgotten", "self._refuted | (self._agreed", "(self._agreed"),
    ("variance: W = V to agree", "self._variance + self._gap**2", "self._variance"),
    ("variance: W = V + t² to agree", "self._gap**2", "self._tol**2"),
    ("variance: W = V + s² to disagree", "4 * self._slack**2), sq", "self._slack**2), sq"),
    ("variance: W is never the observed square", "**2), squares)", "**2), 0)"),
    ("variance: the bet is g/W", "self._tol / self._moment", "self._gap / self._moment"),
    ("variance: one bet fewer", "np.arange(-2,", "np.arange(-1,"),
    ("variance: W counts once to agree", "2 * n * self._moment", "n * self._moment"),
    ("variance: 8 for 6 to disagree", "self._bets**2 / 6", "self._bets**2 / 8"),
    ("variance: refuted at beta", "= self.promise.to_disagree + m", "= self.promise.to_agree + m"),
    ("variance: refuted at alpha/2", "math.log(len(second))", "math.log(2)"),
    ("variance: refuted above V", "fourth, self._moment,", "fourth, self._variance,"),
]
IN_A_DISTANCE = [
    ("the bet is 4t", "else 3 * self._tol", "else 4 * self._tol"),
    ("one look does not take the best bet", "math.sqrt(8 * needed / n)", "3 * self._tol"),
    ("Hoeffding's 8 is 9", "bet / 8", "bet / 9"),
    ("no slack to agree", "disagrees, self._high <= self._slack +", "disagrees, self._high <="),
    ("the shares are 1/j²", "math.log(j * (j + 1))", "math.log(j * j)"),
    ("the shares are 1/2j", "math.log(j * (j + 1))", "math.log(2 * j)"),
    ("one look has half of alpha", "0 if self._one_look else math.log(j", "math.log(j"),
    ("law: the largest excess", "min(listed + unlisted,", "min(float(excess.max()),"),
    ("law: no mean distance", "-= math.sqrt(k / n) / 2", "-= 0"),
    ("law: the rest counts in k", "math.sqrt(k / n)", "math.sqrt((k + 1) / n)"),
    ("law: McDiarmid's 2 is 4", "(2 * self.trials * max", "(4 * self.trials * max"),
    ("law: the rest is not one cell", "lumped -= math", "lumped = self.distance - math"),
    ("law: the rest has no mass", "/ n - self._rest", "/ n"),
    ("law: other concentrations", "8.0 **", "4.0 **"),
    ("law: one concentration more", "math.log(top, 8)) + 1", "math.log(top, 8)) + 2"),
    ("law: the mixture shares alpha", "r() - self.promise.to_disagree", "r() - self._level()"),
    ("law: an impossible outcome passes", "self.refutes(math.inf, 0)", "False"),
    ("CDF: no 1/K", "promise, 1 / self.cells,", "promise, 0.0,"),
    ("CDF: half as many cells", "20 / promise.tol", "10 / promise.tol"),
    ("CDF: K is rounded down", "math.ceil(20 /", "math.floor(20 /"),
    ("CDF: no factor 2", " + math.log(2)", ""),
    ("CDF: only gaps above count", "np.abs(self.observed()", "(self.observed()"),
    ("no slack to disagree", "max(distance - self._slack, 0)", "distance"),
]
IN_A_MONITOR = [
    ("monitors have all of alpha", "2 * (len(chances)", "(len(chances)"),
    ("monitors do not split it", "2 * (len(chances) + others)", "2"),
    ("other priors", "32.0, 1024.0", "16.0, 1024.0"),
    ("no slack below", "np.maximum(chances - slack, 0)", "chances"),
    ("no slack above", "np.minimum(chances + slack, 1)", "chances"),
    ("one slack for two ends", "float(promise.slack) * pieces", "float(promise.slack)"),
    ("the screen hides faults", "over**2 >= self._least", "over**2 >= 9 * self.needed"),
    ("no benefit of the doubt", "fewest[events], most[events]", "most[events], fewest[events]"),
    ("relative: a side is forgotten", "self._refuted |= self._e", "self._refuted = self._e"),
    ("relative: alpha for beta", "self._needed = promise.to_agree", "self._needed = 14"),
    ("relative: no slack", "chances + signs * slack", "chances + signs * 0"),
]
IN_A_RANGE = [
    ("alpha is not split", " + math.log(2)", ""),
    ("the bets share no weight", "(needed + math.log(len(bets))) / n", "needed / n"),
    ("V counts once", "spread + 2 * np.maximum", "spread + np.maximum"),
    ("V is never the observed one", "np.maximum(self._variance, spread)", "self._variance"),
    ("a Gaussian root", "1 - 2 * level / 3", "1"),
    ("no slack above", "(high + slack)", "high"),
    ("no slack below", "low - slack - mean", "low - mean"),
    ("an end is forgotten", "min(self._ends[1], mean + width)", "mean + width"),
    ("one end is enough", "self._ends[0] >= low - gap and ", ""),
]
IN_A_RATIO = [
    ("alpha is not split", " + math.log(2)", ""),
    ("one bet fewer", "np.arange(24)", "np.arange(23)"),
    ("no slack", "np.array([self._slack, -self._gap])", "np.array([0, -self._gap])"),
    ("a side is forgotten", "self._refuted | (far", "(far"),
    ("W counts once", "second + 2 * np.maximum", "second + np.maximum"),
    ("W is never the observed one", ", second - first**2 / n)", ", 0)"),
    ("the wrong corner", "-z.min(axis=-1)", "z.max(axis=-1)"),
]
IN_A_QUANTILE = [
    ("alpha is not split", "promise.with_half_of_alpha()", "promise"),
    ("no slack", "promise.slack + width", "width"),
    ("one side is enough", "verdicts == {Verdict.AGREES}", "Verdict.AGREES in verdicts"),
]
IN_TWO_SAMPLES = [
    ("a block weighs as its smaller side", "1 / float((1 / totals).sum())", "float(totals.min())"),
    ("the event is chosen afterwards", "before > 0, 1", "now > 0, 1"),
    ("the half-line is chosen afterwards", "np.cumsum(before)", "np.cumsum(now)"),
    ("Hoeffding's 8 is 9", "bets**2 / 8", "bets**2 / 9"),
    ("no slack", "self._gain - weight * self._slack", "self._gain"),
    ("one bet fewer", "self._tol)) + 1)", "self._tol)))"),
    ("a span hides nothing", ".max() + hidden", ".max()"),
    ("an atom hides a gap", "shares[:, self._spans]", "shares"),
]
IN_AN_EXCESS = [
    (
        "excess: a block counts as its larger side",
        "min(x.trials, y.trials)",
        "max(x.trials, y.trials)",
    ),
    ("excess: times is not squared", "times**2 * y.variance", "times * y.variance"),
    ("excess: W leaves out the other", "(1 + times**2) * (variance or 0)", "variance or 0"),
    ("excess: the bounds start at 0", "y.mean + self._offset", "y.mean"),
    ("excess: one bet more", "np.arange(24)", "np.arange(25)"),
    ("excess: no slack", "1, np.array([self._slack])", "1, np.array([0.0])"),
    ("excess: the other end", "(m - min(side * end for", "(m - min(-side * end for"),
    (
        "excess: the variance seen is ignored",
        "np.maximum(self._variance / self._unit**2, variance)",
        "self._variance / self._unit**2",
    ),
    ("excess: blocks' means are alike", "self.variance + share * step**2", "self.variance"),
]
IN_A_CONTINGENCY = [
    ("table: the shares are 1/j²", "self._looks * (self._looks + 1)", "self._looks**2"),
    ("table: beta is not halved", "share + math.log(2))", "share)"),
    ("table: groups of one", "level / (n // k)", "level / n"),
    ("table: the variance is as seen", "math.sqrt(step / 2) + math.sqrt(step / 2 + ", "math.sqrt("),
    ("table: one pair a group", "min(pairs * unlike, 1.0)", "min(unlike, 1.0)"),
    ("table: Bernstein's range is 1", "2 * step / 3", "step / 3"),
    ("table: trials never repeat", " + pairs / n", ""),
    ("table: no slack", "beyond - self._slack", "beyond"),
    ("table: the margins are exact", "(self.counts / n, *self.margins())", "(self.counts / n,)"),
    ("table: McDiarmid's step is k", "0) / (k + 1))", "0) / k)"),
    ("table: a tail is one term", " - np.log1p(-ratio)", ""),
    ("table: one side", "math.log(2 * len(scores))", "math.log(len(scores))"),
    ("table: the sum has all of alpha", "math.log(_FOR_THE_SUM) - ", "-"),
    ("table: the largest has all of alpha", "math.log(1 - _FOR_THE_SUM) + largest", "largest"),
    ("table: one degree fewer", "chdtrc(len(scores),", "chdtrc(len(scores) - 1,"),
]
MUTATIONS = {
    inspect.getmodule(Promise): IN_THE_PROMISE,
    inspect.getmodule(ProbabilityRule): IN_A_PROBABILITY,
    inspect.getmodule(BoundedMeanRule): IN_A_MEAN,
    inspect.getmodule(LawRule): IN_A_DISTANCE,
    inspect.getmodule(Monitors): IN_A_MONITOR,
    inspect.getmodule(RangeRule): IN_A_RANGE,
    inspect.getmodule(RatioRule): IN_A_RATIO,
    inspect.getmodule(QuantileRule): IN_A_QUANTILE,
    inspect.getmodule(TwoSampleRule): IN_TWO_SAMPLES,
    inspect.getmodule(ExcessRule): IN_AN_EXCESS,
    inspect.getmodule(IndependenceRule): IN_A_CONTINGENCY,
}


def failing_pins(module, source, monkeypatch):
    """Run the pins on a copy of the module that is built in memory from this source."""
    copy = ModuleType(module.__name__)
    exec(compile(source, f"<copy of {module.__name__}>", "exec"), vars(copy))
    for table in (pins, claim_pins, relation_pins):
        found = [n for n, x in vars(table).items() if getattr(x, "__module__", 0) == copy.__name__]
        for name in found:
            monkeypatch.setattr(table, name, getattr(copy, name))
        if found:
            yield from (name for name, pin in table.PINS.items() if pin.actual() != pin.expected)


@pytest.mark.slow
@pytest.mark.parametrize("module", MUTATIONS, ids=lambda module: module.__name__)
def test_an_unchanged_copy_fails_no_pin(module, monkeypatch):
    assert list(failing_pins(module, inspect.getsource(module), monkeypatch)) == []


@pytest.mark.slow_after(26)
@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        pytest.param(module, old, new, id=fault)
        for module, rows in MUTATIONS.items()
        for fault, old, new in rows
    ],
)
def test_a_fault_fails_some_pin(module, old, new, monkeypatch):
    source = inspect.getsource(module)
    assert source.count(old) == 1, "the text to replace must occur exactly once"
    assert any(failing_pins(module, source.replace(old, new), monkeypatch))
