"""A file is read as its writer meant it, or gets no verdict."""

import json
from collections import Counter
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest

from exactprob import estimate, verify_samples
from exactprob.claims import at_most, same_as
from exactprob.errors import InputError

Result = Enum("Result", {"WIN": True, "LOSS": False})
DICE = np.array(list(product(range(1, 7), repeat=2)) * 100)
FLIPS = DICE > 3
DIE = dict.fromkeys(range(1, 7), "1/6")


@pytest.mark.parametrize("mark", "|; ")
def test_a_label_that_was_split_is_refused(tmp_path, mark):
    lines = (mark.join(map(str, row)) for row in FLIPS.astype(int))
    (path := tmp_path / "genes.csv").write_text("\n".join(["genotype", *lines]))
    for of in (lambda x: x == f"1{mark}1", lambda x: x in {f"1{mark}1"}):
        with pytest.raises(InputError, match="each line is one label"):
            verify_samples(path, "1/4", of=of, tol=0.1)
        assert verify_samples(path, "1/4", column="genotype", of=of, tol=0.1)
    assert verify_samples(path, "1/2", of=lambda x: x[0] == x[1], tol=0.1)
    assert verify_samples(path, "1/4", of=lambda x: str(x) == "(1, 1)", tol=0.1)


@pytest.mark.parametrize(
    "of",
    [
        lambda r: isinstance(r["dice"], list) and sum(r["dice"]) == 7,
        lambda r: str(r["dice"]) == "[6, 1]",
    ],
)
def test_an_array_that_is_taken_for_a_list_is_refused(tmp_path, of):
    rows = [{"dice": dice, "seat": "N"} for dice in DICE.tolist()]
    (path := tmp_path / "dice.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for data in (path, pd.DataFrame(rows)):
        with pytest.raises(InputError, match="for a list"):
            verify_samples(data, at_most(0.01), of=of, tol=0.1)


def test_points_between_thousands_do_not_pass_a_bound(tmp_path):
    (path := tmp_path / "won.csv").write_text(
        "\n".join(f"{x / 1000:.3f}" for x in range(1000, 3001))
    )
    with pytest.raises(InputError, match="Say which is meant"):
        verify_samples(path, at_most(1000), bounds=(0, 3000), tol=300)
    low, high = estimate(path, bounds=(0, 3000)).interval
    assert low < 2 < 2000 < high
    assert verify_samples(path, at_most(2.5), bounds=(0, 3), tol=0.3)
    assert verify_samples(path, at_most(0.3), of=lambda x: x > 2.5, tol=0.1)
    assert estimate(path, bounds=(0, 3)).interval[1] < 2.1


ROLLS = pd.Series(DICE[:, 0], name="die")


def written(tmp_path, lines):
    (path := tmp_path / "outcomes.csv").write_text("\n".join(map(str, lines)))
    return path


def test_printed_fractions_among_whole_numbers_are_refused(tmp_path):
    halves = [Fraction(int(x), 2) for x in ROLLS]
    path, law = written(tmp_path, halves), dict.fromkeys(halves, "1/6")
    for claim in (law, same_as(halves)):
        with pytest.raises(InputError, match="one is text"):
            verify_samples(path, claim, tol=0.3)
    assert verify_samples(path, law, of=Fraction, tol=0.3)


@pytest.mark.parametrize("form", ["[x{}, x{}]", "Bool[{}, {}]", "array([{}, {}])"])
def test_brackets_are_not_split(tmp_path, form):
    path = written(tmp_path, (form.format(*row) for row in FLIPS.astype(int)))
    with pytest.raises(InputError, match="brackets run across"):
        verify_samples(path, at_most(0.1), of=lambda r: r[0] == r[1], tol=0.1)


@pytest.mark.parametrize(
    ("cells", "of"),
    [
        (("$0.00", "$5.00"), lambda r: r.prize == 0),
        (("$0.00", "$5.00"), lambda r: r.prize != 5 and r.game > 0),
        (("SANT", "FALSKT"), lambda r: not r.prize),
        (('"1,1"', '"1,2"'), lambda r: r.prize == (1, 1)),
    ],
)
def test_text_is_not_taken_for_a_number_or_a_truth(tmp_path, cells, of):
    path = written(tmp_path, ["game,prize", *(f"{i + 1},{cells[i % 2]}" for i in range(1200))])
    with pytest.raises(InputError, match="of or given"):
        verify_samples(path, at_most(0.1), of=of, tol=0.1)


def test_text_that_never_comes_up_is_no_mistake(tmp_path):
    path = written(tmp_path, ["game,card", *(f"{i + 1},{'K7Q'[i % 3]}" for i in range(1200))])
    for of in (lambda r: r.card == "Joker", lambda r: r.card == 11):
        assert verify_samples(path, at_most(0.1), of=of, tol=0.1)


@pytest.mark.parametrize("letters", ["Tt", "Yy"])
def test_the_case_of_a_letter_counts_where_both_occur(tmp_path, letters):
    rows = (f"{letters[a]},{letters[b]}" for a, b in FLIPS.astype(int))
    path = written(tmp_path, ["mum,dad", *rows])
    assert verify_samples(path, "1/2", of=lambda r: r.mum == r.dad, tol=0.1)


@pytest.mark.parametrize("first", ["H", "T"])
def test_a_column_named_like_a_truth_letter_is_a_header(tmp_path, first):
    rows = [f"{'HT'[i % 2]},{i // 2 % 2}" for i in range(4000)]
    path = written(tmp_path, ["coin,y", f"{first},0", *rows])
    assert verify_samples(path, "1/4", of=lambda r: r.coin == "T" and r.y == 1, tol=0.1)


def test_a_first_line_that_counts_the_trials_gives_no_verdict(tmp_path):
    path = written(tmp_path, [len(ROLLS), *ROLLS])
    with pytest.raises(InputError, match="may be the number of trials"):
        verify_samples(path, DIE, tol=0.1)
    assert verify_samples(path, DIE, tol=0.1, header="yes")


def test_printed_thirds_are_no_fault_of_the_simulator(tmp_path):
    path = written(tmp_path, (f"{x / 3:f}" for x in ROLLS))
    with pytest.raises(InputError, match="rounded to 6 places"):
        verify_samples(path, {Fraction(face, 3): "1/6" for face in DIE}, tol=0.1)


def test_joining_lists_is_not_taken_for_adding_arrays(tmp_path):
    rows = [{"hand": hand, "extra": 1} for hand in DICE.tolist()]
    for data in (written(tmp_path, map(json.dumps, rows)), pd.DataFrame(rows)):
        with pytest.raises(InputError, match=r"write list\(x\)"):
            estimate(data, of=lambda r: sum(r.hand + [r.extra]), variance=6)  # noqa: RUF005
        assert estimate(
            data, of=lambda r: sum([*r.hand, r.extra]), variance=6
        ).value == pytest.approx(8)
        assert estimate(data, of=lambda r: r.hand.sum(), variance=6).value == pytest.approx(7)


def test_merged_cells_do_not_hide_a_table_of_counts(tmp_path):
    index = pd.MultiIndex.from_product([range(100), [False, True]], names=["a", "won"])
    pd.Series([800, 200] * 100, index, name="games").to_excel(path := tmp_path / "games.xlsx")
    with pytest.raises(InputError, match="may say how often"):
        verify_samples(path, "1/2", column="won", tol=0.3)


def test_words_that_were_printed_side_by_side(tmp_path):
    lines = [f"{a} {b}" for a, b in product(["rock", "paper", "scissors"], repeat=2)] * 300
    with pytest.raises(InputError, match="one label, or 2 cells"):
        verify_samples(written(tmp_path, lines), "1/3", of=lambda r: r[0] == r[1], tol=0.1)
    path = written(tmp_path, ["me you", *lines])
    assert verify_samples(path, "1/3", of=lambda r: r.me == r.you, tol=0.1)
    path = written(tmp_path, ["throws", *lines])
    assert verify_samples(path, "1/9", of=lambda x: x == "rock rock", tol=0.1)


@pytest.mark.parametrize("mark", " ;|")
def test_a_header_shows_the_separator(tmp_path, mark):
    path = written(tmp_path, ["total,dice", *(f"{a + b},{a}{mark}{b}" for a, b in DICE)])
    assert verify_samples(path, "1/6", column=1, of=lambda x: x == 7, tol=0.1)


def test_no_printed_container_stays_text_among_others(tmp_path):
    def table(*cells):
        return written(tmp_path, ["game,loot", *(f'{i + 1},"{cells[i % 2]}"' for i in range(3000))])

    assert verify_samples(table({}, {"gem": 1}), "1/2", of=lambda r: len(r.loot) > 0, tol=0.1)
    with pytest.raises(InputError, match="not a finite number"):
        verify_samples(table([1, 2], [1, np.inf]), 1, of=lambda r: len(r.loot) == 2)
    with pytest.raises(InputError, match="takes one letter"):
        verify_samples(table("c(1, 1)", "c(1, 2)"), "1/2", of=lambda r: r.loot[0] == r.loot[1])


def test_a_price_is_not_compared_with_a_decimal_by_its_last_bit(tmp_path):
    path = written(tmp_path, ["game,price", *(f"{i + 1},{(19.99, 5)[i % 2]}" for i in range(3000))])
    with pytest.raises(InputError, match=r"Decimal\(str\(x\)\)"):
        verify_samples(path, "1/2", of=lambda r: r.price >= Decimal("19.99"), tol=0.1)
    assert verify_samples(
        path, "1/2", of=lambda r: Decimal(str(r.price)) >= Decimal("19.99"), tol=0.1
    )


def test_a_comma_is_not_taken_for_a_die(tmp_path):
    path = written(tmp_path, ["dice", *(f"{a},{b}" for a, b in DICE)])
    with pytest.raises(InputError, match="takes one letter"):
        verify_samples(path, "1/6", of=lambda r: r[0] == r[1], tol=0.1)


@pytest.mark.parametrize(
    ("line", "of"),
    [
        (lambda i, won: f"trial={i} won={won}", lambda x: "True" in x),
        (lambda i, won: f"Rolled {i % 6}, you {'win' if won else 'lose'}", lambda x: "win" in x),
        (lambda i, won: f"Game {i}: you {'win' if won else 'lose'}", lambda x: "win" not in x),
        (lambda i, won: "Wow, you win" if won else "Oh, you lose", lambda x: "Wow, you" in x),
        (lambda i, won: "draw" if i % 3 == 0 else won, lambda x: x is True),
        (lambda i, won: Result(won), lambda x: x == Result.WIN),
        (lambda i, won: f'"c({i % 2}, {int(won)})"', lambda x: len(set(x)) == 1),
        (lambda i, won: f'"{{1,{1 + won}}}"', lambda x: sum(x) == 2),
    ],
)
def test_printed_text_never_passes_a_false_bound(tmp_path, line, of):
    path = written(tmp_path, (line(i, i % 4 < 2) for i in range(3000)))
    with pytest.raises(InputError):
        verify_samples(path, at_most(0.02), of=of, tol=0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"of": np.all},
        {"of": lambda row: len(np.unique(row)) == 1},
        {"of": lambda row: len(Counter(row)) == 1},
        {"of": "a", "given": np.any},
        {"of": np.any, "given": lambda row: not row.a},
    ],
)
def test_a_function_that_needs_no_names_was_written_for_the_values(tmp_path, options):
    frame = pd.DataFrame(FLIPS, columns=["a", "b"])
    frame.to_csv(tmp_path / "flips.csv", index=False)
    for data in (frame, tmp_path / "flips.csv"):
        with pytest.raises(InputError, match="for its values"):
            estimate(data, **options)
        assert estimate(data, of=lambda row: "a" in row and len(row) == 2).value == 1


def test_a_printed_set_misses_its_text_only_by_its_form(tmp_path):
    lines = ["{2, 1}", "{3}"] * 500
    with pytest.raises(InputError, match="one is text"):
        verify_samples(written(tmp_path, lines), same_as(lines), tol=0.3)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_the_spaces_of_a_board_are_its_empty_squares(tmp_path, suffix):
    boards = [f"{a}O{b}" for a, b in product("XO ", repeat=2)] * 200
    frame, path = pd.DataFrame({"game": range(1800), "board": boards}), tmp_path / f"b.{suffix}"
    getattr(frame, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(path, index=False)
    if suffix != "parquet":
        with pytest.raises(InputError, match="may be part of the outcome"):
            estimate(path, of=lambda row: " " in row.board)
        return
    assert estimate(path, of=lambda row: " " in row.board).value == 5 / 9
    assert verify_samples(path, same_as(boards), column="board", tol=0.4)


@pytest.mark.parametrize("align", "<^>")
def test_padding_is_still_dropped(tmp_path, align):
    path = written(tmp_path, ["n,side", *(f"1,{x:{align}7}" for x in ["heads", "edge"] * 50)])
    assert estimate(path, column="side", of=lambda x: x == "edge").value == 0.5


@pytest.mark.parametrize(
    ("names", "index"), [(["Die 1", "Seven", "Win"], False), (["Win", "Seven", "Die 1"], True)]
)
def test_a_heading_of_two_words_moves_no_column(tmp_path, names, index):
    frame = pd.DataFrame({"Die 1": DICE[:, 0], "Seven": DICE.sum(1) == 7, "Win": DICE.sum(1) > 6})
    path = written(tmp_path, [frame[names].to_string(index=index)])
    with pytest.raises(InputError, match="do not line up"):
        estimate(path, column="Seven")
    path = written(tmp_path, [frame[names].rename(columns={"Die 1": "Die"}).to_string(index=index)])
    assert estimate(path, column="Seven").value == 1 / 6


@pytest.mark.parametrize("form", ["Balance: {:,.2f}", "Run 7: ${:,.0f}", "{:,.2f}"])
def test_a_number_is_not_cut_at_its_comma(tmp_path, form):
    path = written(tmp_path, (form.format(40_000 + 7.25 * i) for i in range(2000)))
    with pytest.raises(InputError, match="within a number"):
        estimate(path, column=2, variance=1e8)


def test_a_bare_mean_below_the_rolls_is_no_roll(tmp_path):
    with pytest.raises(InputError, match="the mean of the others"):
        verify_samples(written(tmp_path, [*DICE[:, 0], 3.5]), DIE)
    assert verify_samples(written(tmp_path, [*DICE[:, 0], 2.5]), DIE).verdict == "disagrees"


def test_a_printed_counter_has_no_missing_key(tmp_path):
    path = written(tmp_path, (f'"{Counter(hand)}"' for hand in ["RR", "RB", "BB", "BR"] * 50))
    assert estimate(path, of=lambda hand: hand["R"] == 0).value == 0.25


def test_the_label_none_is_not_skipped(tmp_path):
    path = written(tmp_path, ["drop", *["None", "None", "Common", "Rare"] * 500])
    with pytest.raises(InputError, match="None may be an outcome"):
        verify_samples(path, same_as(["Common", "Rare"] * 500), column="drop", skip_empty=True)


def test_a_column_does_not_end_early_for_a_function_of_the_row(tmp_path):
    prizes = pd.Series(DICE[:1200, 1]).reindex(range(3600))
    pd.DataFrame({"stake": DICE[:, 0], "prize": prizes}).to_csv(path := tmp_path / "games.csv")
    with pytest.raises(InputError, match="may have a use for this row"):
        estimate(path, of=lambda row: pd.notna(row.prize))
    assert estimate(path, column="prize", bounds=(1, 6)).trials == 1200


def test_hands_below_a_header_of_one_word_are_text(tmp_path):
    deck = [rank + suit for rank in "23456789TJQKA" for suit in "SHDC"]
    hands = [" ".join(hand) for hand in product(deck, deck[:20])]
    path = written(tmp_path, ["hand", *hands])
    with pytest.raises(InputError, match="'hand' is a header"):
        estimate(path, of=lambda hand: "A" in hand)
    assert estimate(path, of=lambda hand: "A" in hand, header=True).value == 1 / 13


def test_merged_settings_are_not_skipped(tmp_path):
    frame = pd.DataFrame({"side": np.where(FLIPS[:, 0], "a", "b"), "won": FLIPS[:, 1]})
    sizes, path = frame.groupby(["side", "won"]).size().rename("count"), tmp_path / "games.xlsx"
    options = {"column": "won", "counts": "count", "where": {"side": "b"}, "skip_empty": True}
    sizes.to_excel(path)
    with pytest.raises(InputError, match="may be of any setting"):
        estimate(path, **options)
    sizes.reset_index().to_excel(path)
    assert estimate(path, **options).value == 0.5


def test_a_column_that_a_number_names(tmp_path):
    path = written(tmp_path, ["2,3,4", *(f"{a},{b + 10},{b + 20}" for a, b in DICE)])
    with pytest.raises(InputError, match="may name the columns"):
        estimate(path, column=3, bounds=(0, 30))
    assert estimate(path, column=3, bounds=(0, 30), header=True).value == pytest.approx(13.5)


def test_checkpoints_at_powers_of_ten_are_running_totals(tmp_path):
    path = written(tmp_path, ["games,wins", *(f"{10**i},{3 * 10**i // 10}" for i in range(1, 6))])
    with pytest.raises(InputError, match="running totals"):
        estimate(path, column="wins", out_of="games")


@pytest.mark.parametrize("form", ["[{}]", "deque([{}])", "({})"])
def test_a_list_of_objects_is_not_measured_by_its_letters(tmp_path, form):
    hands = [form.format(", ".join(["8H"] * (a + 1))) for a, _ in DICE]
    pd.DataFrame({"bet": DICE[:, 1], "hand": hands}).to_csv(path := tmp_path / "h.csv", index=False)
    for of in (lambda row: len(row.hand) >= 4, lambda row: len(set(row.hand)) >= 6):
        with pytest.raises(InputError, match="the letters of the text"):
            estimate(path, of=of)
    assert estimate(path, of=lambda row: len(row.hand[1:-1].split(", ")) >= 5).value == 0.5


@pytest.mark.parametrize("name", ["trial", "run", "id"])
def test_counts_of_an_outcome_that_is_named_like_a_row_number(tmp_path, name):
    frame = pd.DataFrame({name: DICE.max(1)})
    (counts := frame[name].value_counts()).sort_index().to_csv(path := tmp_path / "counts.csv")
    for data, column in [(path, name), (counts, None), (frame.groupby(name).size(), None)]:
        with pytest.raises(InputError, match=r"how often|sizes of groups"):
            estimate(data, column=column, bounds=(0, 2000))
    assert estimate(path, column=name, counts="count", bounds=(1, 6)).trials == len(DICE)


@pytest.mark.parametrize("save", ["to_csv", "to_excel"])
def test_no_verdict_rests_on_a_first_row_that_may_be_settings(tmp_path, save):
    path = tmp_path / ("n.csv" if save == "to_csv" else "n.xlsx")
    getattr(pd.DataFrame(DICE, columns=[10, 100]), save)(path, index=False)
    with pytest.raises(InputError, match="may name the columns"):
        verify_samples(path, DIE, column=2, tol=0.1)
    assert verify_samples(path, DIE, column=2, tol=0.1, header=True)
