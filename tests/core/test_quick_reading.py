"""The quick ways to read many outcomes give what reading each in turn gives."""

import copy
import dataclasses
from collections import Counter, defaultdict, namedtuple
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactprob.claims.tallying.centring import Centring
from exactprob.claims.tallying.counting import in_the_pilot
from exactprob.claims.tallying.frequencies import OutcomeTally
from exactprob.core.fields import Fields, ShapeError
from exactprob.core.fields.column_rows import Columns
from exactprob.core.fields.entry_order import EntryAt, EntryOrder
from exactprob.core.matching import OutcomeIndex
from exactprob.core.measure import Measure
from exactprob.core.outcomes import OutcomeKeeper, number_in, read_outcome
from exactprob.errors import SimulatorError

Named = namedtuple("Named", "a b")
Record = dataclasses.make_dataclass("Record", "ab")
Frozen = dataclasses.make_dataclass("Frozen", "ab", frozen=True)
FORMS = [
    lambda a, b: (a, b),
    lambda a, b: [a, b],
    lambda a, b: {"a": a, "b": b},
    lambda a, b: {"b": b, "a": a},
    lambda a, b: {0: a, "b": b},
    lambda a, b: defaultdict(int, a=a),
    lambda a, b: Counter(a=1),
    lambda a, b: Fields({"a": read_outcome(a)}.items(), "Counter"),
    lambda a, b: read_outcome(Record(a, b)),
    lambda a, b: Fields({"b": read_outcome(b), "a": read_outcome(a)}.items(), "Record"),
    Named,
    Record,
    lambda a, b: Frozen(read_outcome(a), read_outcome(b)),
]
NUMBERS = st.sampled_from(
    [0, 1, True, 0.1, Fraction(1, 10), Fraction(-7, 3), Decimal("0.25"), np.int64(2), 2**60 + 1]
)


def lists_of_forms(parts):
    """Most are of one form, which is when the quick ways are taken."""
    forms = st.lists(st.sampled_from(FORMS), min_size=1, max_size=2)
    return forms.flatmap(
        lambda chosen: st.lists(
            st.builds(lambda form, a, b: form(a, b), st.sampled_from(chosen), parts, parts),
            min_size=1,
            max_size=4,
        )
    )


OUTCOMES = lists_of_forms(NUMBERS | lists_of_forms(NUMBERS).map(lambda found: found[0]))
STEPS = st.sampled_from(
    [
        *(("of", key) for key in ("a", "b", "c", "real", 0, -1, 2)),
        ("of", lambda x: [x]),
        ("of", lambda x: x["a"]),
        ("of", lambda x: next(iter(()))),
        ("given", lambda x: "1" in repr(x)),
        ("given", lambda x: np.bool_("0" in repr(x))),
        ("given", lambda x: x),
    ]
)
MEASURES = st.lists(STEPS, min_size=1, max_size=3).map(lambda steps: Measure(tuple(steps)))


def result(work):
    try:
        return repr(list(map(read_outcome, work())))
    except Exception as error:
        return type(error), str(error), getattr(error, "__notes__", None)


@given(OUTCOMES, MEASURES)
def test_a_measure_of_many_is_the_measure_of_each(outcomes, measure):
    quick, outcomes = measure.for_many(), outcomes * 2
    expected = result(lambda: [measure(x) for x in outcomes])
    assert result(lambda: [quick(x) for x in outcomes]) == expected
    assert result(lambda: measure.of_rows(outcomes)) == expected


@given(
    st.lists(st.integers(0, 2), min_size=1, max_size=4),
    st.sampled_from([list, np.array, np.float32, np.bool_, lambda x: np.array([x, x]).T]),
    MEASURES,
)
def test_columns_are_measured_as_their_rows(cells, as_column, measure):
    table = {"a": as_column(cells), "b": np.array(cells) + 1}
    rows = [
        Fields((name, read_outcome(column[i])) for name, column in table.items())
        for i in range(len(cells))
    ]
    columns = Columns(table)
    assert list(columns) == rows == [columns[i] for i in range(len(rows))]
    assert result(lambda: measure.of_rows(columns)) == result(
        lambda: [measure(row) for row in columns]
    )
    some = Measure().then("a", lambda row: row.b > 1)
    assert result(lambda: some.of_rows(columns)) == result(lambda: map(some, rows))


def test_long_columns_keep_their_order_and_a_copy_is_its_own():
    columns = Columns({"a": (numbers := np.arange(1200))})
    kept = columns.copy()
    numbers[:] = 0
    assert [row.a for row in kept] == list(range(1200))
    assert list(kept[510:514]) == [{"a": a} for a in range(510, 514)]


def spoil(value):
    """As the next trial might."""
    is_record = type(value) is Record
    if isinstance(value, Fields) or not (is_record or isinstance(value, dict | list | tuple)):
        return
    parts = vars(value) if is_record else value
    for part in parts.values() if isinstance(parts, dict) else parts:
        spoil(part)
    if not isinstance(parts, tuple):
        parts.clear()


@given(OUTCOMES)
def test_a_kept_outcome_is_safe_from_later_trials(outcomes):
    keeper = OutcomeKeeper()
    for outcome in map(copy.deepcopy, outcomes * 2):
        expected = repr(read_outcome(outcome))
        kept = outcome if type(outcome) in keeper.lasting else keeper.keep(outcome)
        spoil(outcome)
        assert repr(read_outcome(kept)) == expected


@given(OUTCOMES)
def test_outcomes_are_counted_as_they_are_read(outcomes):
    for many in (outcomes * 2, list(map(read_outcome, outcomes)), [Fraction(1, 2)] * 2):
        found = OutcomeTally(OutcomeIndex(()))(many, in_the_pilot).others
        assert repr(found) == repr(Counter(map(read_outcome, many)))


ORDERS = [EntryOrder((2,), keys) for keys in (None, ("a", "b"), ("b", "a"), (1, 0), ("x", "y"))]


@given(lists_of_forms(NUMBERS | st.just((1, 2))), st.sampled_from(ORDERS))
def test_each_entry_is_taken_of_many_as_of_one(outcomes, order):
    measures = [Measure().then(EntryAt(order, place)) for place in (0, 1)]
    quick, outcomes = [x.for_many() for x in measures], [*outcomes, *outcomes, (1, 2, 3)]
    for outcome in outcomes:
        expected = result(lambda: [x(outcome) for x in measures])  # noqa: B023
        assert result(lambda: [x(outcome) for x in quick]) == expected  # noqa: B023


@given(lists_of_forms(NUMBERS), st.sampled_from(ORDERS), st.sampled_from([None, "1/10", 2**61]))
def test_means_are_taken_of_each_rows_exact_entries(outcomes, order, high):
    origins, unit = (Fraction(1, 3), Fraction(-2)), Fraction(7, 2)
    ends = high and (Fraction(-7, 3), Fraction(high))
    centring = Centring(origins, unit, ends and (ends, ends), order)
    try:
        rows = [list(map(number_in, order.entries(outcome))) for outcome in outcomes]
    except ShapeError:
        rows = None
    if rows is None or (ends and max(map(max, rows)) > ends[1] + Fraction(1, 10**16)):
        with pytest.raises(SimulatorError):
            centring(outcomes, in_the_pilot)
        return
    expected = [[float((x - o) / unit) for x, o in zip(r, origins, strict=True)] for r in rows]
    assert np.allclose(centring(outcomes, in_the_pilot), expected, rtol=1e-14, atol=0)


@given(st.lists(st.fractions() | st.decimals(-9, 9) | st.integers(), max_size=4), st.fractions())
def test_exact_numbers_are_rounded_once(numbers, origin):
    numbers, unit = [origin + Fraction(1, 10**40), *numbers], Fraction(3, 10**38)
    found = Centring((origin,), unit, None)(numbers, in_the_pilot)
    assert found[:, 0].tolist() == [float((Fraction(x) - origin) / unit) for x in numbers]


@pytest.mark.parametrize(
    ("outcome", "reason"),
    [
        (1 + Fraction(1, 10**30), "the bounds are"),
        (Decimal("-1e-30"), "the bounds are"),
        (Decimal("NaN"), "finite number"),
        (Decimal("1e999999999"), "finite number"),
    ],
)
def test_an_exact_number_that_does_not_fit_is_refused(outcome, reason):
    centring = Centring((Fraction(0),), Fraction(1), ((Fraction(0), Fraction(1)),))
    with pytest.raises(SimulatorError, match=f"^1, but .*{reason}"):
        centring([Fraction(1), outcome], lambda index, _: str(index))
