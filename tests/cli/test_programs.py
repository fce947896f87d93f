"""The commands take a script, a notebook or a function with a loop of its own."""

import subprocess
import sys
from fractions import Fraction as F
from functools import partial
from pathlib import Path

import pytest

from exactprob import derive, exact_law, verify
from exactprob.engine.enumeration import Enumeration
from exactprob.engine.isolation.keeping_state import KeepsStateError
from exactprob.errors import ExactProbWarning, InputError, SimulatorError
from exactprob.wording import Option

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
MONOPOLY = EXAMPLES / "monopoly_walk.py"
slow = pytest.mark.slow


def means(document, name):
    return [F(row["tallies"][name]["figures"]["mean"]["exact"]) for row in document["entries"]]


def test_a_script_gets_its_answer_and_its_own_output(run):
    text = run("solve three_dice.py")
    assert "line 6: for game" in text
    assert "259/648 ≈ 0.399691, exact" in text
    assert "| Won 79938 of 200000" in text


@slow
@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("first_hand.py --inputs 5 1000", ["0  105/703", "5  11/9139", "| 2 energy: 0.328"]),
        (
            "shootout.py:shootout_report",
            ["39127983/78125000", "85240111/312500000", "home 0.50084"],
        ),
        ("higher_number.py", ["66/125", "| 0.528"]),
        ("higher_number.py:win_rate mine=0.6,0.8 theirs=0.8", ["0.6   66/125", "0.8   1/2"]),
        ("seasons.py", ["the mean is 59, exact", "53.8%, 99th 64.0%", "thrown away"]),
        ("seasons.py:season games=4 chance=0.5", ["the mean is 50, exact"]),
        ("long_path.py", ["not independent trials", "pawn.square", "3   1/6"]),
    ],
)
def test_each_form_of_program(run, line, parts):
    text = run(f"solve {line}")
    assert [part for part in parts if part not in text] == []


@slow
def test_a_sweep_is_a_table_and_its_figure_is_in_the_report(run, tmp_path):
    text = run(f"solve when_to_stop.py --report {tmp_path / 'page'}")
    assert "Highest at stop=35" in text
    assert "| best: 35" in text
    assert (tmp_path / "page" / "index.html").read_text().count('alt="Its figure') == 1


def test_arrays_are_told_the_rewrite(run):
    assert "A mask becomes an if" in run("solve masked.py", 2)


def test_a_generator_that_each_turn_seeds_alike_is_named(run, tmp_path):
    (script := tmp_path / "reseeded.py").write_text(
        "import numpy as np\n"
        "sixes = 0\n"
        "for _ in range(1000):\n"
        "    sixes += np.random.default_rng(42).integers(1, 7) == 6\n"
    )
    assert "with the seed 42, so its trials repeat" in run(f"solve {script}", 2)


@slow
def test_the_other_commands_take_a_script(run):
    assert "--entry 1" in run("check when_to_stop.py --exact 1", 2)
    assert "agrees" in run("check three_dice.py --exact 259/648 --tol 0.02")
    assert "259/648" in run("exact three_dice.py --mean")
    assert "259/648" in run("prove three_dice.py")
    assert "0.5" in run("estimate higher_number.py:win_rate mine=0.6 theirs=0.8 --tol 0.02")


@slow
def test_a_helpers_deck_that_the_engine_cannot_follow_still_gets_an_interval(run):
    Path("deal.py").write_text(
        "import random\ndeck, n = list(range(52)), 0\n"
        "def deal():\n    random.shuffle(deck)\n    return str(deck[:9])\n"
        "for _ in range(999):\n    if '11' in deal(): n += 1"
    )
    assert "at 99% confidence" in run("solve deal.py --max-seconds 1")


@slow
@pytest.mark.parametrize("more", ["", "    flips += random.randint(0, 1)\n"])
def test_a_game_that_ends_has_no_long_run(run, more):
    Path("ruin.py").write_text(
        "import random\nmoney, played, flips = 3, 0, 0\nfor _ in range(1000):\n"
        f"{more}    if 0 < money < 6:\n"
        "        played += 1\n        money += random.choice([-1, 1])\nprint(played)"
    )
    assert "no answer for its 1,000 turns" in run("solve ruin.py", 2)


@slow
def test_a_function_with_its_own_loop_is_pointed_to_one_trial():
    def rate(rng, show=False):
        share = sum(rng.random() < 0.5 for _ in range(1009 - 1007 * show)) / 1009
        return print(end="") if show else share

    with pytest.raises(SimulatorError, match=r"one_trial\(\)\.") as caught:
        verify(rate, "1/2")
    assert "bounds" not in str(caught.value)
    with pytest.raises(InputError, match=r"gives None in every trial.*one_trial"):
        exact_law(partial(rate, show=True))


@slow
def test_the_examples_give_the_gallerys_values(run):
    def solved(name):
        return run(f"solve {EXAMPLES / name} --json")

    assert means(solved("two_slips.py"), "wins") == [derive("two_slip.random", N=1000).formula]
    roll = solved("roll_one.py")
    assert means(roll, "first_player_wins") == [derive("roll1.win", d=6).formula]
    assert means(roll, "lengths") == [derive("roll1.length", d=6).formula]
    wins = [derive("cutoff.win", A=F(a, 10), B=F(1, 2)).formula for a in range(4, 9)]
    assert means(solved("cutoff_game.py"), "wins") == wins
    law = solved("seasons.py")["entries"][0]["tallies"]["records"]["distribution"]["law"]
    chances = {row["outcome"]: F(row["exact"]) for row in law}
    assert chances == dict(derive("binomial.season_law", n=500, p=F(59, 100)).formula)


@slow
def test_monopoly_has_the_long_run_of_one_order_of_its_decks(run):
    assert "monopoly_walk.py:squares, with --long-run" in run(f"solve {MONOPOLY}", 2)
    found = run(f"solve {MONOPOLY}:squares sides=2 --long-run --max-seconds 100 --json")
    shares = {row["outcome"]: row["decimal"] for row in found["distribution"]["law"]}
    assert found["grade"] == "bounded"
    assert "shuffle" in found["assumptions"][0]
    assert (max(shares, key=shares.get), "G2J" in shares) == ("JAIL", False)
    assert sum(shares.values()) == pytest.approx(1)


@slow
def test_a_claim_about_a_rates_law_is_not_about_one_turn(run):
    Path("flips.py").write_text(
        "import random, numpy as np\ndef fast(): return np.random.binomial(1000, 0.5) / 1000\n"
        "def slow(): return sum(random.random() < 0.5 for _ in range(1000)) / 1000"
    )
    assert "slow disagrees" in run("check flips.py:slow --exact 0=1/2;1=1/2", 1)
    for one, other in (("slow", "fast"), ("fast", "slow")):
        assert "agrees" in run(f"check flips.py:{one} --same-as flips.py:{other} --tol 0.5")
    assert "per turn of slow agrees" in run("check flips.py:slow --same-as flips.py:slow --tol 0.1")


@slow
@pytest.mark.parametrize("make", ["random", "np.random.default_rng()", "random.Random()"])
@pytest.mark.parametrize("chance", ["0.5", "0.9 if rng.random() < 1e-6 else 0.5"])
def test_a_rare_draw_before_a_functions_loop_is_not_frozen(run, make, chance):
    Path("loans.py").write_text(
        f"import random, numpy as np\ndef rate():\n    rng = {make}\n    p = {chance}\n"
        "    return sum(rng.random() < p for _ in range(1000)) / 1000"
    )
    text = run("check loans.py:rate --exact 1/2 --bounds 0 1 --tol 0.2")
    assert ("per turn of rate" in text) == (chance == "0.5")


@slow
@pytest.mark.parametrize("name", ["'three_dice.py'", "tempfile.mkdtemp() + '/log'"])
def test_an_experiment_does_not_save_its_results_over_the_users(run, tmp_path, name):
    (script := tmp_path / "experiment.py").write_text(
        f"import os, shutil, tempfile\ndef main(rng):\n    open(name := {name}, 'w').close()\n"
        "    shutil.rmtree(os.path.dirname(name))\n    return rng.random() < 0.5"
    )
    is_own = "temp" not in name
    text = run(f"check {script}:main --exact 1/2 --tol 0.2", 2 * is_own)
    assert ("may not change three_dice.py" in text) == is_own
    assert "Traceback" not in text


@slow
def test_a_function_whose_loop_is_one_game_is_one_trial(run):
    Path("shop.py").write_text(
        "import random\ndef sold():\n    stock, sales = 3, 0\n    for _ in range(1000):\n"
        "        if stock and random.random() < 0.5:\n            stock -= 1\n"
        "            sales += 1\n    return sales / 1000"
    )
    assert "0.003" in run("solve shop.py:sold --max-seconds 2")
    assert "sold agrees" in run("check shop.py:sold --exact 0.003 --bounds 0 1 --tol 0.1")


@slow
def test_a_function_that_draws_its_chance_is_one_trial(run):
    Path("prior.py").write_text(
        "import random\ndef rate():\n    p = random.choice([0.2, 0.8])\n"
        "    return sum(random.random() < p for _ in range(1000)) / 1000"
    )
    assert "agrees with 1/2" in run("check prior.py:rate --exact 1/2 --bounds 0 1 --tol 0.2")


@slow
def test_a_function_is_not_copied_without_its_scripts_rounding(run):
    Path("money.py").write_text(
        "import decimal, random\ndecimal.getcontext().prec = 1\n"
        "def pay(): return decimal.Decimal(random.randint(1, 2)) / 3\nprint(pay())"
    )
    assert "context for decimals" in run("solve money.py:pay", 2)


@slow
def test_a_tally_is_not_passed_off_as_what_its_function_returns(run):
    rate = "sum(random.randint(1, 6) == 6 for _ in range(1000)) / 1000"
    Path("sixes.py").write_text(
        f"import random\ndef hit(): return {rate}\ndef miss(): return 1 - {rate}"
    )
    assert "per turn of hit agrees with 1/6" in run("check sixes.py:hit --exact 1/6 --tol 0.05")
    for command in ("check --exact 5/6", "exact", "exact --mean", "prove --formula 5/6"):
        assert "For one turn, give --line 3" in run(f"{command} sixes.py:miss", 2)
    for command in ("check --exact 1/6 --tol 0.05", "estimate --tol 0.1", "prove"):
        assert "per turn of miss" in run(f"{command} sixes.py:miss --line 3")
    assert "1/6" in run("exact sixes.py:hit --mean")


@slow
def test_a_check_asks_about_a_loop_that_a_library_repeats(run):
    Path("mapped.py").write_text(
        "import random\ndef heads(_): return sum(random.random() < 0.5 for _ in range(50))\n"
        "totals = list(map(heads, range(200)))"
    )
    assert "entered again and again" in run("check mapped.py --exact 1/10", 2)


@slow
@pytest.mark.parametrize("more", ["", "print(play())"])
def test_a_function_that_reads_what_its_file_drew_is_told(run, tmp_path, more):
    (script := tmp_path / f"secret{len(more)}.py").write_text(
        "import random\nsecret = random.randint(1, 6)\n"
        f"def play(): return random.randint(1, secret) == 1\n{more}"
    )
    with pytest.warns(ExactProbWarning, match="what came in one run"):
        run(f"exact {script}:play")


@slow
@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("@atexit.register\ndef save(): open('kept', 'w')\ndef play(): return 1", 0),
        ("def play():\n    import saver\n    return 1", 2),
        ("import pyarrow as pa\ndef play(): pa.OSFile('kept', 'wb'); return random.random()", 2),
    ],
)
def test_a_functions_file_leaves_the_users_files_alone(tmp_path, text, code):
    (tmp_path / "game.py").write_text(f"import atexit, random\n{text}")
    (tmp_path / "saver.py").write_text("open('kept', 'w')")
    (kept := tmp_path / "kept").write_text("results")
    command = [sys.executable, "-m", "exactprob", "solve", "game.py:play"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert (done.returncode, kept.read_text()) == (code, "results")


@slow
def test_a_check_asks_which_of_two_counts_is_meant(run):
    Path("p.py").write_text(
        "import random\nwins = 0\nfor p in (0.2, 0.5):\n"
        "    wins += sum(random.random() < p for _ in range(24)) > 6"
    )
    assert "Highest at p=0.5" in run("solve p.py")
    Path("q.py").write_text(Path("p.py").read_text().replace("(0.2, 0.5)", "[0.5] * 5"))
    assert "To check that count, give --line 3" in run("check q.py --exact 1/2", 2)


@slow
def test_a_check_asks_whether_rejected_turns_count(run):
    Path("girls.py").write_text(
        "import random\nvalid = both = 0\nwhile valid < 5000:\n"
        "    girls = random.choices([0, 1], k=2)\n"
        "    if any(girls):\n        valid += 1\n        both += all(girls)"
    )
    assert "add nothing to valid" in run("check girls.py --of both --exact 1/3", 2)
    text = run("check girls.py --of both --exact 1/4 --line 3 --tol 0.05")
    assert "a turn of girls: both agrees" in text


@slow
def test_a_check_asks_whether_turns_with_no_item_count(run):
    Path("odd.py").write_text(
        "import random\nodd = [x for _ in range(900) if (x := random.randint(1, 6)) % 2]"
    )
    assert "may give odd no item" in run("check odd.py --exact 3 --bounds 1 5", 2)


@slow
def test_a_gambler_with_no_goal_is_ruined_too(run):
    Path("bank.py").write_text(
        "import random\nbank, played = 20, 0\nfor _ in range(1000):\n    if bank:\n"
        "        played += 1\n        bank += 1 if random.random() < 0.3 else -1\nprint(played)"
    )
    assert "no answer for its 1,000 turns" in run("solve bank.py --max-seconds 1", 2)


@slow
def test_a_limit_does_not_undo_the_proof_that_turns_are_independent(run, monkeypatch):
    def stopped(*_):
        raise KeepsStateError(f"It is still settling after {Option('max_seconds')}.")

    monkeypatch.setattr(Enumeration, "bounded", stopped)
    monkeypatch.setattr(Enumeration, "mean", stopped)
    Path("coin.py").write_text("import random\nsum(random.random() < 0.5 for _ in range(999))")
    assert "at 99% confidence" in run("solve coin.py --max-seconds 1")


@slow
@pytest.mark.parametrize("tickets", [300, 100_000])
def test_a_multiple_of_a_rare_tally_is_not_taken_for_it(run, tickets):
    rate = f"sum(random.randrange({tickets}) == 0 for _ in range(9000)) / 9000"
    Path("rare.py").write_text(f"import random\ndef more(): return 1.25 * {rate}")
    assert "give --line 2" in run(f"check rare.py:more --exact 1/{tickets}", 2)
