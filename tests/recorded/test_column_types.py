"""A function gets each column in the form in which it uses it, whatever rows come first."""

import json
import math
import random
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import cache
from operator import itemgetter

import numpy as np
import pandas as pd
import pytest

from exactprob import estimate, verify_samples
from exactprob.claims import same_as
from exactprob.core.fields import Fields
from exactprob.errors import InputError

RNG, RANKS = np.random.default_rng(0), list("23456789TJQKA")
VALUES = pd.DataFrame(
    {
        "trial": range(1, 301),
        "a": RNG.integers(1, 13, 300),
        "die": RNG.integers(1, 7, 300),
        "won": RNG.random(300) < 0.5,
        "home": RNG.random(300) < 0.5,
        "away": RNG.random(300) < 0.5,
        "p": RNG.choice([0.25, 0.5], 300),
        "x": RNG.random(300),
        "bits": RNG.choice([0, 1, 10, 11], 300),
        "card": RNG.choice(RANKS, 300),
    }
)
TEXTS = VALUES.astype(str).assign(
    won=VALUES.won.map({True: "yes", False: "no"}),
    home=VALUES.home.map({True: "Y", False: "N"}),
    away=VALUES.away.map({True: "Y", False: "N"}),
    p=VALUES.p.map("{:.2f}".format),
    bits=VALUES.bits.map("{:02d}".format),
)
WRITERS = {
    "csv": lambda path: TEXTS.to_csv(path, index=False),
    "jsonl": lambda path: TEXTS.to_json(path, orient="records", lines=True),
    "parquet": TEXTS.to_parquet,
}
SIX, POINTS = str(2 * 3), {str(face): face % 2 for face in range(1, 7)}


@cache
def is_pair_of_sixes(a, b):
    return a == SIX and b == SIX


NAMES = globals() | {"math": math, "Decimal": Decimal, "Fraction": Fraction, "Counter": Counter}
USES = """
| r.die == 6
| r.a + r.die > 9
| r.a + r.die == 7
| r.a > r.die
| r.a * 2 == 12
| r.die in {5, 6}
| max(r.a, r.die) == 6
| r.won and r.die > 2
| r.won == 1
| r.home == True
| bool(r.home) and not r.away
| r.won + r.home == 2
| r.p == 0.5 and r.x < r.p
| len(Counter([r.a, r.die])) == 1
| r.die in (6, "6") and r.die > 3
| Fraction(str(r.p)) == Fraction(1, 2)
| r.bits == 1
die | r.die == SIX
die | r["die"] != SIX
die | r.get("die") in {SIX}
die | POINTS.get(r.die, 0)
die | POINTS[r.die]
die | itemgetter("die")(dict(r)) == SIX
die | r.x > 0.98 and r.die in {"1", "2", "3"}
die | r.a in {1, 2} and r.die in {SIX}
die | int(r.die) + 1 > 3 and r.die == SIX
a die | r.a in {SIX} and r.die in {SIX, "1"}
a die | r.a + r.die == "11"
a die | r.die == SIX and r.a == r.die
a die | r.die != SIX and len({r.a, r.die}) == 1
won | r.won == "yes"
won | str(r.won).strip().lower() == "yes"
won | r.won.startswith("y") and r.die > 3
won | r.won[0] == "y"
home away | r.home + r.away == "YY"
home away | f"{r.home}{r.away}" == "YN"
p | r.p == "0.50"
bits | r.bits.count("1") == 1
bits | len(set(str(r.bits))) == 1
card | r.card in "JQK"
card | r.card == "7" and r.die == 1
card | r.card == "T"
card | RANKS.index(r.card) > 5
"""
TWO_WAYS = """
r.die + 1 > 3 and r.die == SIX
r.die % 2 == 0 and r.die != SIX
r.die * 2 == 4 or r.die == SIX
r.die == 5 or r.die in {SIX}
r.die in range(1, 7) and r.die == SIX
r.x > 0.9 and r.die == SIX or r.die > 6
r.won == "maybe" or r.won == "yes" and r.home or not r.won
r.a > r.die and r.a != "9"
"""


def function(text):
    return eval(f"lambda r: {text}", NAMES | {"itemgetter": itemgetter})


@pytest.fixture(scope="module", params=WRITERS)
def path(request, tmp_path_factory):
    WRITERS[request.param](path := tmp_path_factory.mktemp("types") / f"games.{request.param}")
    return path


@pytest.mark.parametrize("use", USES.strip().splitlines())
def test_a_column_is_what_the_function_takes_it_for(path, use):
    as_text, of = use.split("|")[0].split(), function(use.split("|")[1])
    frame = VALUES.assign(**{name: TEXTS[name] for name in as_text})
    meant = np.mean([of(Fields(row.items())) for row in frame.to_dict("records")])
    assert 0 < estimate(path, of=of).value == meant
    assert estimate(frame, of=of).value == meant


@pytest.mark.parametrize("use", TWO_WAYS.strip().splitlines())
def test_a_column_that_is_used_in_two_ways_is_refused(path, use):
    with pytest.raises(InputError, match=r"The column '\w+' is used in two ways"):
        estimate(path, of=function(use))


@pytest.mark.parametrize(
    "use", ["r.a + r.die == 7", "r.a > r.die", "r.die * 2 == 12", "r.bits[0] == 1", "not r.home"]
)
def test_text_in_memory_is_not_taken_for_its_value(use):
    for data in (TEXTS, list(TEXTS.itertuples())):
        with pytest.raises(InputError, match="of or given"):
            estimate(data, of=function(use))


def test_numpys_text_is_not_taken_for_its_value():
    for data in (TEXTS[["a", "die"]].to_numpy(str), [(1, x) for x in TEXTS.die.to_numpy(str)]):
        with pytest.raises(InputError, match="Compare with '6' itself"):
            estimate(data, of=lambda row: row[1] == 6)


def test_a_stray_word_does_not_make_numbers_text(tmp_path):
    (path := tmp_path / "runs.csv").write_text("a,b\n" + "1,2\n4,3\n" * 50 + "2,oops\n1,2\n")
    with pytest.raises(TypeError, match="b='oops'"):
        estimate(path, of=lambda r: r.a > r.b)


def test_another_spelling_of_a_truth_value_is_refused(tmp_path):
    VALUES.to_csv(path := tmp_path / "runs.csv")
    assert estimate(path, of=lambda r: r.won == "True").value == VALUES.won.mean()
    with pytest.raises(InputError, match="looks for 'TRUE'"):
        estimate(path, of=lambda r: r.won == "TRUE")


def test_a_function_may_change_its_row_and_catch_anything(path):
    def is_six(row):
        with suppress(BaseException):
            return row.pop("die") == SIX and len(row) > 0

    assert estimate(path, of=is_six).value == (VALUES.die == 6).mean()


def test_a_cache_hides_no_comparison(path):
    is_pair_of_sixes.cache_clear()
    with pytest.raises(InputError, match="'6'"):
        estimate(VALUES, of=lambda r: is_pair_of_sixes(r.a, r.die))
    is_six = cache(lambda die: die == SIX)
    assert estimate(path, column="die", of=is_six).value == (VALUES.die == 6).mean()


def test_the_last_row_is_looked_at_too(tmp_path):
    rows = [f"{k / 7},{k % 5},True" for k in range(40_000)] + ["-0.123456,3,True"]
    (path := tmp_path / "runs.csv").write_text("\n".join(["x,die,won", *rows]))
    found = estimate(path, of=lambda r: r.x < 0 and r.won is True and r.die == "3")
    assert found.value == 1 / 40_001


@pytest.mark.parametrize(("first", "late"), [("T", "H"), ("F", "N"), ("00", "0"), ("no", "maybe")])
@pytest.mark.parametrize("step", [1, -1])
def test_a_late_cell_shows_that_earlier_ones_are_text(tmp_path, first, late, step):
    cells = ([first] * 3000 + [late] * 1000)[::step]
    (path := tmp_path / "runs.csv").write_text("\n".join(["x", *cells]))
    result = verify_samples(path, same_as(path), column="x")
    assert {(row.label, row.observed) for row in result.rows} == {(first, 0.75), (late, 0.25)}


def test_a_cell_that_is_handed_on_is_as_the_claim_has_it(path):
    die, home = dict.fromkeys(range(1, 7), "1/6"), VALUES[VALUES.home]
    assert verify_samples(path, die, of="die", given=lambda r: r.home).verdict == "inconclusive"
    assert estimate(path, of="won", given=lambda r: r.home).value == home.won.mean()
    with pytest.raises(InputError, match="used in two ways"):
        verify_samples(path, die, of="die", given=lambda r: r.die != SIX)
    law = {"yes": 0.5, "no": 0.5}
    assert verify_samples(path, law, of=lambda r: "yes" if r.won else "no", tol=0.4)


def test_a_law_of_numbers_and_text(path):
    law = {int(rank) if rank.isdigit() else rank: "1/13" for rank in RANKS}
    for given in (None, lambda row: row.x >= 0):
        if given or path.suffix != ".jsonl":
            assert verify_samples(path, law, of="card", given=given, tol=0.6)


def test_numbered_trials_are_told_from_a_long_tally(tmp_path):
    VALUES[["trial", "die"]].to_csv(path := tmp_path / "x.csv", index=False, header=["k", "die"])
    assert estimate(path, of=lambda row: row.die == 6).value == (VALUES.die == 6).mean()
    path.write_text("wait,games\n" + "".join(f"{2 * k},{k % 7 + 2}\n" for k in range(300)))
    with pytest.raises(InputError, match="--counts games"):
        estimate(path, of=lambda row: row.wait > 9)


def test_a_function_may_draw(path):
    rng = random.Random(0)
    assert 50 < estimate(path, of=lambda r: r.die in {1, 2} or rng.random() < 0.5).value * 300 < 280


@pytest.mark.parametrize(
    "use", ["~r.won", "bool(~r.won)", "~r.won | r.home", "~r.won + 2", "~(r.x < 0.5)"]
)
def test_a_tilde_is_no_negation(path, use):
    for data in (path, VALUES, VALUES.assign(won=VALUES.won * 1)):
        with pytest.raises(InputError, match=r"not row\.won"):
            estimate(data, of=function(use), bounds=(-2, 2))


@pytest.mark.parametrize("first", ["K", "T", "7"])
def test_cards_need_no_header(tmp_path, first):
    cards = [first, "Q", *VALUES.card]
    (path := tmp_path / "cards.txt").write_text("\n".join(cards))
    found = estimate(path, of=lambda card: card in "JQK")
    assert (found.trials, found.value) == (302, np.mean([card in "JQK" for card in cards]))
    path.write_text("\n".join(["card", *cards]))
    assert estimate(path, of=lambda card: card in "JQK").trials == 302


def test_a_rare_first_outcome_is_not_lost_as_a_header(tmp_path):
    (path := tmp_path / "spins.txt").write_text(("jackpot\n" + "1\n2\n" * 1100) * 50)
    with pytest.raises(InputError, match=r"'jackpot', comes again in line 2202"):
        verify_samples(path, 0, of=lambda spin: spin == "jackpot", tol=0.01)
    assert verify_samples(path, "1/2", of=lambda spin: spin > 1, tol=0.05).trials == 110_000


def test_rows_with_no_names_are_tuples(tmp_path):
    array = VALUES[["a", "die"]].to_numpy()
    np.savetxt(path := tmp_path / "pairs.csv", array, "%d", ",")
    for data in (path, pd.DataFrame(array)):
        assert estimate(data, of=lambda x: x[0] > x[1]).value == (VALUES.a > VALUES.die).mean()
        assert estimate(data, of=lambda x: sum(x) == 7).value == (array.sum(1) == 7).mean()
    named = pd.DataFrame(array, columns=[1, 2])
    assert estimate(named, of=lambda x: x[2] == 6).value == (VALUES.die == 6).mean()
    assert estimate(path, of=lambda x: "6" in x).value == (array == 6).any(1).mean()


def test_options_apply_to_the_side_that_has_columns(path):
    for other in (VALUES.die.to_numpy(), VALUES.die, list(VALUES.die), Counter(VALUES.die)):
        assert verify_samples(path, same_as(other), column="die", counts="none").estimate == 0
        assert verify_samples(other, same_as(VALUES), column="die").estimate == 0


def test_estimate_reads_as_verify_samples_does(tmp_path):
    (path := tmp_path / "tally.csv").write_text("1;30\n0;10\n")
    assert estimate(path, column=1, counts="2", header="no", decimal=",").value == 0.75
    assert estimate(VALUES, column="won").value == VALUES.won.mean()
    with pytest.raises(InputError, match="give of="):
        estimate(lambda rng: {"won": True}, column="won")


@pytest.mark.parametrize("name", ["die", None])
def test_saved_counts_get_a_remedy_that_works(tmp_path, name):
    counts, sixes = VALUES.die.rename(name).value_counts(), (VALUES.die == 6).mean()
    assert estimate(counts.sort_index(), of=lambda die: die == 6).value == sixes
    counts.to_frame().to_parquet(path := tmp_path / "counts.parquet")
    with pytest.raises(InputError, match="--counts count"):
        estimate(path, of=lambda die: die == 6)
    assert estimate(path, of=lambda die: die == 6, counts="count").value == sixes
    (path := tmp_path / "counts.json").write_text(json.dumps(Counter(VALUES.die.tolist())))
    with pytest.raises(InputError, match=r"json\.load"):
        estimate(path, of=lambda die: die == 6)
    loaded = {int(x): n for x, n in json.loads(path.read_text()).items()}
    assert estimate(loaded, of=lambda die: die == 6).value == sixes


def test_a_column_called_count_is_not_read_as_counts():
    frame = VALUES.assign(count=VALUES.a + 20)
    for column in (frame["count"][frame.won], frame["count"].sort_values(ascending=False)):
        with pytest.raises(InputError, match="to_numpy"):
            estimate(column, bounds=(0, 300))
    by_trial = frame.set_index("trial")["count"][:100]
    assert estimate(by_trial, counts="none", bounds=(0, 300)).trials == 100
