"""`proved` is true only for a result that follows from the premises."""

import pickle
from dataclasses import replace
from fractions import Fraction

import pytest
import sympy
from sympy import Function, Integral, Limit, Max, S, Sum, oo

from exactprob import Derivation, derive
from exactprob.errors import DerivationError, InputError
from exactprob.problems.sections import written_out
from exactprob.symbolic import Parameter, Proof, Step, indicator
from exactprob.symbolic.certifying import certified, checked

n, k, d, x, A, B = sympy.symbols("n k d x A B")
W, F = Function("W"), Function("F")
TOTAL = Sum(k, (k, 1, n))


def proof():
    return Proof(Parameter("n", low=0, whole=True))


def with_premise():
    steps = proof()
    steps.premise("Add the faces.", "S", TOTAL)
    return steps


def statuses(derivation):
    return [step.status for step in derivation.steps]


def test_each_step_has_a_status():
    steps = proof()
    steps.premise("Add the faces.", W(n), TOTAL)
    steps.compute("Add.", W(n))
    steps.define("Twice that.", "T", 2 * W(n))
    result = steps.conclude("t", steps.equal("Multiply out.", 2 * W(n), n**2 + n))
    assert statuses(result) == ["rule", "computed", "definition", "checked"]
    assert (result.proved, result.at(n=3).formula, result.at(n=3).proved) == (True, 12, True)


def test_another_sum_under_the_same_name_is_a_false_step():
    with pytest.raises(DerivationError, match=r"S already has a value.* It is false: at n = "):
        with_premise().compute("Add.", "S", Sum(k**2, (k, 1, n)))
    steps = with_premise()
    same = steps.compute("Add backwards.", "S", Sum(n + 1 - k, (k, 1, n)))
    assert steps.conclude("s", same).proved


@pytest.mark.parametrize(
    "unrelated",
    [
        lambda steps: steps.equal("True.", (n + 1) ** 2, n**2 + 2 * n + 1),
        lambda steps: steps.equal("True.", 7, 7),
        lambda steps: steps.equal("It has the premise in it.", TOTAL + 1, n * (n + 1) / 2 + 1),
        lambda steps: steps.compute("Add.", "T", Sum(k**2, (k, 1, n))),
        lambda steps: steps.compute("Add.", "T", 2 * TOTAL),
        lambda steps: steps.define("Name it.", "T", n**3),
        lambda steps: steps.best_response(x - x**2, steps.variable("x", 0, 1)),
        lambda steps: steps.interval("Solve.", x**2 - 4, steps.variable("x")),
        lambda steps: steps.law("Expand.", F(k), ((1 + x) / 2) ** n, steps.variable("x", 0, 1)),
        lambda steps: [steps.define("Name it.", F(x), x), steps.table("List.", F(x), [1, 2])][1],
    ],
)
@pytest.mark.parametrize("start", [proof, with_premise])
def test_a_result_that_no_premise_leads_to_is_not_proved(start, unrelated):
    steps = start()
    result = steps.conclude("s", unrelated(steps))
    assert (result.proved, result.steps[-1].status) == (False, "unproved")
    assert "Not proved: Nothing ties this result to a premise" in str(result)


def test_a_definition_must_really_use_a_premise():
    steps = proof()
    steps.premise("Add the faces.", W(n), TOTAL)
    steps.define("W cancels.", "T", (W(n) + 1) ** 2 - W(n) ** 2 - 2 * W(n))
    assert not steps.conclude("t", steps.compute("Work it out.", "T")).proved


def test_a_calculation_cannot_supply_what_a_premise_left_unknown():
    steps = proof()
    steps.premise("It is some function's value.", "P", F(1))
    steps.compute("Slip one in.", F(1), 7)
    with pytest.raises(DerivationError, match="No step arrives"):
        steps.conclude("p", steps.compute("Work it out.", "P"))


def test_two_values_for_one_name():
    steps = with_premise()
    assert not steps.conclude("s", steps.premise("Or this.", "S", n)).proved
    with pytest.raises(InputError, match="already has a value"):
        steps.define("Or this.", "S", 1)


def test_a_result_that_is_not_the_last_quantity_is_named():
    steps = proof()
    coin = steps.premise("The coin is fair.", "P(heads)", S.Half)
    steps.premise("Two are needed.", "P(win)", coin**2)
    assert steps.conclude("win", coin).steps[-1].equation == "P(heads) = 1/2"


@pytest.mark.parametrize(
    "use",
    [W(n - 1), W(n / 2), Sum(W(k), (k, -1, n)), Integral(W(x), (x, 0, 1)), Limit(W(x), x, oo)],
)
def test_a_name_is_known_only_where_it_was_stated(use):
    steps = proof()
    steps.premise("A rule for whole numbers.", W(n), 1 / (n + 2))
    steps.define("Use it elsewhere.", "T", use)
    with pytest.raises(DerivationError):
        steps.conclude("t", steps.compute("Work it out.", "T"))


def test_an_argument_is_not_captured_by_a_sum():
    steps = proof()
    steps.premise("A rule.", W(n), Sum(n, (k, 1, 2)))
    steps.define("Add it up.", "T", Sum(W(k), (k, 1, n)))
    assert steps.compute("Work it out.", "T").subs(n, 3) == 12


def test_a_value_at_one_argument_is_no_rule_for_the_others():
    steps = proof()
    steps.premise("A rule.", W(x), x + n)
    steps.compute("At n.", W(n))
    assert steps.compute("At 3.", W(3)) == n + 3


def test_a_case_is_not_the_whole():
    steps = proof()
    steps.premise("A rule.", W(n), Max(n, 5))
    steps.equal("For large n.", W(n), n, given=n >= 5)
    assert steps.compute("At 2.", W(2)) == 5
    with pytest.raises(DerivationError, match="No step arrives"):
        steps.conclude("w", n)


def test_a_requirement_on_a_helper_does_not_narrow_the_parameters():
    steps = proof()
    steps.require((x > 0) & (x < n), "x is between.")
    rule = steps.premise("A rule.", "P", indicator(n > 0))
    assert steps.conclude("p", steps.compute("Work it out.", "P", rule)).at(n=0).formula == 0


def test_a_defined_symbol_must_meet_what_was_assumed_of_it():
    steps = proof()
    z = steps.variable("z", low=0)
    with pytest.raises(DerivationError, match="false"):
        steps.define("Out of its range.", z, n - 1)
    steps.require(z > 5, "z is large.")
    steps.define("Not large.", z, n)
    rule = steps.premise("A rule.", "P", indicator(z > 5))
    with pytest.raises(DerivationError, match="No step arrives"):
        steps.conclude("p", steps.compute("Work it out.", "P", rule))


def test_an_induction_does_not_assume_a_requirement():
    steps = proof()
    steps.premise("A rule.", F(n), Max(n, 5))
    steps.require(n >= 5, "n is large.")
    steps.compute("For large n.", F(n))
    with pytest.raises(DerivationError):
        steps.first_step("Add them up.", W(n), W(n - 1) + F(n), first=0)


def test_requirements_that_nothing_meets():
    steps = with_premise()
    steps.require(n < 0, "never.")
    with pytest.raises(DerivationError, match="No value meets"):
        steps.conclude("s", TOTAL)


def test_a_table_cannot_be_rearranged():
    steps = Proof()
    table = steps.shares({"Flip.": {"a": {"a": 0.5, "b": 0.5}, "b": {"a": 1}}})
    assert steps.conclude("t", table).formula == {"a": Fraction(2, 3), "b": Fraction(1, 3)}
    table["a"], table["b"] = table["b"], table["a"]
    with pytest.raises(DerivationError, match="No step arrives"):
        steps.conclude("t", table)


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ({0: {0: 0.5, 1: 0.4}, 1: {0: 1}}, "sum to 1"),
        ({0: {0: 2, 1: -1}, 1: {0: 1}}, "0 or more"),
        ({0: {0: 1}, 1: {1: 1}}, "where the chain starts"),
    ],
)
def test_a_chain_without_one_long_run(moves, message):
    with pytest.raises(DerivationError, match=message):
        Proof().shares({"Move.": moves})


def test_another_derivation_is_used_only_on_its_own_domain():
    win = derive("roll1.win")
    wider = Proof(Parameter("d", low=1, whole=True))
    with pytest.raises(DerivationError, match="No step arrives"):
        wider.conclude("win", wider.use(win))
    narrower = Proof(Parameter("d", low=3, whole=True))
    assert narrower.conclude("win", narrower.use(win)).proved
    with pytest.raises(InputError, match="has a value for d"):
        narrower.use(win.at(d=6))
    renamed = Proof()
    renamed.use(win, F(d))
    result = renamed.conclude("six", renamed.compute("Take six sides.", F(6)))
    assert (result.formula, result.proved) == (Fraction(11, 21), True)
    assert statuses(result)[-2:] == ["definition", "computed"]


def test_a_derivation_can_be_a_payoff_and_a_guess_stays_one():
    payoff = derive("cutoff.win")
    for given, proved in ((payoff, True), (replace(payoff, proved=False), False)):
        game = Proof()
        best = game.equilibrium(given, game.variable("A", 0, 1), game.variable("B", 0, 1))
        assert (best, game.conclude("best", best).proved) == ((sympy.sqrt(5) - 1) / 2, proved)


def test_what_is_made_or_changed_by_hand_is_not_proved():
    win = derive("roll1.win")
    assert pickle.loads(pickle.dumps(replace(win, name="mine"))).at(d=6).proved
    forged = [
        Derivation("win", 2, proved=True),
        Derivation("win", 2, win.steps, proved=True, domain=win.domain),
        replace(win, formula=2 * win.formula),
        replace(win, steps=win.steps[:1]),
        replace(win, domain=(Parameter("d"),)),
        replace(win.at(d=6), parameters={"d": 7}),
    ]
    assert not any(derivation.proved for derivation in forged)
    assert (forged[2].at(d=6).formula, forged[2].at(d=6).proved) == (Fraction(22, 21), False)
    assert replace(win.steps[1], sides=(W(2), 1)).status == "unproved"
    with pytest.raises(TypeError):
        Step("Trust me.", (1, 2), status="checked")


def test_a_tool_builds_a_derivation_from_quoted_premises():
    rule = Step("A roll.", ("mean", n), premise=True, quotes=[("game.py", 3, "x = a < b")])
    ends = checked("The loop ends.")
    assert certified(Derivation("mean", n, (rule, ends))).proved
    assert not certified(Derivation("mean", n, (ends,))).proved
    open_ended = certified(Derivation("mean", n, (rule, Step("The loop ends.", ()))))
    assert not open_ended.proved
    assert "game.py, line 3: x = a < b\n" in str(open_ended)
    assert "2. Not proved: The loop ends." in str(open_ended)
    assert "x = a &lt; b" in open_ended._repr_html_()
    assert [(s["status"], s["quotes"]) for s in written_out(open_ended)["steps"]] == [
        ("rule", ["game.py, line 3: x = a < b"]),
        ("unproved", []),
    ]
