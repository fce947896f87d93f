"""A program's own output is shown from ideal counts, where a real run would resemble it."""

from pathlib import Path

import pytest

slow = pytest.mark.slow


@slow
def test_a_loop_that_counts_only_some_turns(run):
    Path("boys.py").write_text(
        "import random\nn = both = 0\nwhile n < 9000:\n    boys = random.randint(0, 1) + "
        "random.randint(0, 1)\n    if not boys: continue\n    n += 1\n    both += boys == 2\n"
        "print(both, n)"
    )
    assert run("solve boys.py --json")["ideal_output"] == "3000 9000\n"


@slow
def test_rows_get_their_numbers_back_and_zero_or_one_is_a_chance(run):
    Path("rows.py").write_text(
        "import random\nrows = []\nfor i in range(600):\n"
        "    rows.append([i + 1, int(random.randint(1, 6) == 6)])\n"
        "print(rows[-1][0], sum(x for _, x in rows))"
    )
    text = run("solve rows.py")
    assert "rows: the chance of 1 is 1/6" in text
    assert "| 600 100" in text


@slow
def test_two_lists_keep_their_pairs(run):
    Path("pairs.py").write_text(
        "import random\na, b = [], []\nfor _ in range(600):\n    x = random.randint(1, 6)\n"
        "    a.append(x); b.append(7 - x)\nprint({x + y for x, y in zip(a, b)}, sum(a))"
    )
    assert run("solve pairs.py --json")["ideal_output"] == "{7} 2100\n"


RARE = "n += random.randint(0, 1)\n    if random.random() < 1e-3: last = 1"


@slow
@pytest.mark.parametrize(
    ("turn", "after", "name"),
    [
        (RARE, "def show(): print(last)\nshow()", "last"),
        ("n += 1\n    seen[0] = random.randint(0, 1)", "print(alias)", "seen"),
        ("n += 1\n    seen[0] = random.randint(0, 1)", "print(seen)", "seen"),
        (RARE, "print(last)", "last"),
        (RARE, "for last in [n]: print(last)", None),
    ],
)
def test_output_is_shown_only_if_all_that_it_reads_is_ideal(run, turn, after, name):
    Path("kept.py").write_text(
        "import random\nn = last = 0\nseen = alias = [0]\n"
        f"for _ in range(9000):\n    {turn}\n{after}"
    )
    expected = f"not shown, since it may read {name} after" if name else "| 4500\n"
    assert expected in run("solve kept.py")


@slow
def test_the_long_run_is_not_shown_as_the_output_of_so_many_turns(run):
    Path("ring.py").write_text(
        "import random\nplace = home = 0\nfor _ in range(1000):\n"
        "    place = (place + random.choice([-1, 1])) % 200\n    home += place == 0\nprint(home)"
    )
    text = run("solve ring.py")
    assert "1/200" in text
    assert "not shown, since its 1,000 turns may be too few" in text


@slow
@pytest.mark.parametrize("count", ["if right >= 11: passed += 1", "passed += right >= 11"])
def test_a_count_of_totals_is_not_made_from_ideal_ones(run, count):
    Path("quiz.py").write_text(
        "import random\npassed = 0\nfor student in range(15):\n    right = 0\n"
        "    for question in range(20):\n        right += random.randint(0, 1)\n"
        f"    {count}\nprint(passed)"
    )
    assert "Solve that loop with --line 3" in run("solve quiz.py")
    assert "215955/524288" in run("solve quiz.py --line 3")


@slow
def test_the_lists_of_two_entries_are_in_unrelated_orders(run):
    Path("spare.py").write_text(
        "import random\ndef fails(p):\n    return [random.random() < p for _ in range(20000)]\n"
        "print(round(sum(x and y for x, y in zip(fails(0.1), fails(0.2))) / 20000, 2))"
    )
    assert "| 0.02\n" in run("solve spare.py")


@slow
@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "bins = [0] * 100\nfor _ in range(100):\n    bins[random.randrange(100)] += 1\n"
            "print(bins.count(0))",
            "not shown, since most of its 100 turns give an outcome that is due under 5 times",
        ),
        (
            "def heads():\n    return sum(random.randint(0, 1) for _ in range(1000))\n"
            "totals = [heads() for _ in range(10)]\nprint(max(totals) - min(totals))",
            "not shown, since it repeats this loop",
        ),
        (
            "n = 0\nfor i in range(5000):\n    for i in range(3):\n"
            "        n += random.randint(0, 1)\nprint(n / (i + 1))",
            "| 2500.0\n",
        ),
        (
            "n = 0\nfor _ in range(4000):\n    hp = 2\n    def hit():\n        global hp\n"
            "        hp -= random.randint(0, 1)\n    hit()\n    hit()\n    n += hp == 0\nprint(n)",
            "| 1000\n",
        ),
        (
            "n = 0\nfor _ in range(1000):\n    n += random.randrange(400) == 0\nprint(n)",
            "moved or lost rare outcomes of n",
        ),
        (
            "n = 0\nwith open('log', 'w') as log:\n    for _ in range(6000):\n"
            "        n += (x := random.randint(0, 1))\n        print(x, file=log)\n"
            "print(n / len(open('log').readlines()))",
            "not shown, since it reads a file that it wrote",
        ),
        (
            "import io\nn, log = 0, io.StringIO()\nfor _ in range(6000):\n"
            "    n += (x := random.randint(0, 1))\n    print(x, file=log)\n"
            "print(n / len(log.getvalue()))",
            "not shown, since it may read log",
        ),
    ],
    ids=["bins", "spread", "shadowed", "inner helper", "rounding", "a log", "a log in memory"],
)
def test_ideal_output_resembles_a_real_run(run, text, said):
    Path("own.py").write_text(f"import random\n{text}")
    assert said in run("solve own.py")


@slow
@pytest.mark.parametrize("other", ["a", "b"])
def test_a_key_that_no_checked_turn_had_is_not_lost(run, other):
    Path("keys.py").write_text(
        "import random\nc = {}\nfor _ in range(9000):\n"
        f"    k = 'a' if random.random() > 1e-6 else {other!r}\n"
        "    c[k] = c.get(k, 0) + 2\nprint(c)"
    )
    text = run("solve keys.py")
    assert ("at any other key: the chance that" in text) == (other == "b")
    assert ("| {'a': 18000}" in text) == (other == "a")


@slow
@pytest.mark.parametrize("tickets", [100, 10_000])
def test_an_outcome_that_rounding_leaves_out_is_told(run, tickets):
    Path("prize.py").write_text(
        f"import random\nprint(sum(999 * (random.randrange({tickets}) < 1) for _ in range(1000)))"
    )
    assert ("moved or lost rare outcomes" in run("solve prize.py")) == (tickets > 1000)


@slow
@pytest.mark.parametrize("make", ["random.seed(1) or random", "random.Random(1)"])
def test_lists_from_one_seed_are_not_unpaired(run, make):
    Path("paired.py").write_text(
        f"import random\ndef rolls(bonus):\n    rng = {make}\n"
        "    return [rng.randint(1, 20) + bonus for _ in range(2000)]\n"
        "print(all(b > a for a, b in zip(rolls(0), rolls(2))))"
    )
    assert "two of its lists come from one seed" in run("solve paired.py")
