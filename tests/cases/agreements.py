"""Agreements of every kind, made without a trial, for the tests of what shows them."""

import json
import math
from fractions import Fraction

from exactprob import Agreement
from exactprob.results.record import Look, Row, Verdict

HOSTILE = (
    "<script>document.title='x'</script><img src=x onerror=alert(1)></svg></style> "
    "a|b \\| `c` *d* _e_ [f](g) $x^{$ &lt; {{ 7*7 }} ~~h~~ http://i.example 日本語"
)


def closing_in(target, spread, trials, floor=-math.inf):
    looks = []
    for step in range(30):
        n = max(1, round(trials ** (0.4 + 0.6 * step / 29)))
        estimate = max(floor, target + spread * math.sin(step) / math.sqrt(n))
        reach = 6 * spread / math.sqrt(n)
        looks.append(Look(n, estimate, max(floor, estimate - reach), estimate + reach))
    return tuple(looks)


def agreement(**changes):
    trace = changes.pop("trace", closing_in(11 / 21, 0.5, 13_000_000))
    last = trace[-1] if trace else Look(1000, 0.52, 0.45, 0.6)
    fields = {
        "name": "first_player_wins(d=6)",
        "verdict": Verdict.AGREES,
        "kind": "probability",
        "exact": Fraction(11, 21),
        "exact_text": "11/21",
        "exact_value": 11 / 21,
        "formula": r"\frac{11}{21}",
        "estimate": last.estimate,
        "interval": (last.low, last.high),
        "trials": last.trials,
        "seed": 48213,
        "tol": 0.001,
        "slack": 0.0,
        "alpha": 1e-9,
        "beta": 1e-9,
        "method": "likelihood ratios",
        "meaning": "A gap of 0.001 or more is ruled out.",
        "parameters": {"d": 6},
        "replay": "pytest test_dice.py::test_six --exactprob-seed=48213",
        "trace": trace,
    }
    return Agreement(**fields | changes)


def wrong(**changes):
    fields = {
        "name": "off_by_one(d=6)",
        "verdict": Verdict.DISAGREES,
        "meaning": "Equality is ruled out.",
        "trace": closing_in(8 / 15, 0.5, 151_040),
    }
    return agreement(**fields | changes)


def undecided(**changes):
    fields = {
        "name": "runs.csv",
        "verdict": Verdict.INCONCLUSIVE,
        "meaning": "Only a gap of 0.08 or more is ruled out.",
        "trace": (),
        "seed": None,
        "trials_needed": 36_000_000,
    }
    return agreement(**fields | changes)


def of_rows(kind, rows, **changes):
    fields = {
        "name": f"some_{kind}",
        "kind": kind,
        "exact": None,
        "exact_text": f"a {kind}",
        "exact_value": None,
        "formula": None,
        "tol": 0.01,
        "rows": tuple(Row(*row) for row in rows),
        "trace": closing_in(0.001, 0.5, 500_000, floor=0),
    }
    if kind == "vector":
        fields["estimate"] = tuple(row[2] for row in rows)
        fields["interval"] = tuple((row[2] - 0.005, row[2] + 0.005) for row in rows)
    return agreement(**fields | changes)


def every_kind():
    geometric = [(str(k), 2**-k, 2**-k + (-1) ** k * 1e-4 / k) for k in range(1, 13)]
    suits = [("'clubs'", 0.25, 0.2), ("'hearts'", 0.25, 0.29), ("'spades'", 0.5, 0.5)]
    uniform = [(repr(i / 50), i / 50, i / 50 + 0.002 * math.sin(i / 4)) for i in range(1, 50)]
    return [
        agreement(),
        agreement(name="fair(d=100)", weak=True, enumerated="11/21", enumerated_matches=True),
        undecided(),
        agreement(
            name="length",
            kind="mean",
            interval=(-math.inf, 0.53),
            assumptions=("The variance is at most 4.",),
        ),
        of_rows("law", geometric),
        of_rows(
            "law",
            [*suits, ("'joker'", 0.0, 0.01)],
            name="deal",
            verdict=Verdict.DISAGREES,
            meaning="An impossible outcome occurred.",
            notes=("'joker' is impossible.",),
        ),
        of_rows("vector", [("0", 0.1, 0.101), ("1", 0.9, 0.899)]),
        of_rows("cdf", uniform),
        wrong(),
    ]


def hostile():
    """Markup of every sort in every field that holds text."""
    texts = dict.fromkeys(("name", "exact_text", "method", "meaning", "replay"), HOSTILE)
    return of_rows(
        "law",
        [("$x^{$ <b>&amp;", 0.5, 0.4), ("_\x00\n\ud800", 0.25, 0.3), (HOSTILE, 0.25, 0.3)],
        **texts,
        verdict=Verdict.DISAGREES,
        formula=r"\href{javascript:alert(1)}{x} \text{<img src=x onerror=alert(1)>}",
        notes=(HOSTILE,),
        assumptions=(HOSTILE,),
        parameters={HOSTILE: HOSTILE},
        enumerated=HOSTILE,
        enumerated_matches=False,
    )


def untimed(text):
    """A report's JSON without what the clock decides."""
    timed = ("seconds", "quick_tol")
    return json.loads(text, object_hook=lambda keys: keys | dict.fromkeys(timed))
