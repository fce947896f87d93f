"""`of` and `given` on a tensor's rows, against the same functions in plain PyTorch."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from exactprob import batch, simulate, verify, verify_samples
from exactprob.claims import all_of, claim, same_as
from exactprob.core.fields import column_rows
from exactprob.errors import InputError

pytestmark = pytest.mark.slow
OF_A_ROW = [
    "x.var()",
    "x.std()",
    "x.median()",
    "x.max(0)",
    "x.max(0).indices",
    "x.sort().values",
    "x.repeat(2)[1]",
    "x.size(0)",
    "x.sum() * 100.1",
    "x[0] == 0.1",
    "(x > 0.1).to(torch.uint8).sum(dtype=torch.uint8) - 3",
    "torch.logsumexp(x, 0)",
    "torch.equal(x, x.flip(0))",
    "x.mul_(2)[0]",
    "(x[0], x.argmax())",
]


def table(torch, dtype="float32", shape=(60, 4)):
    tenths = torch.randint(4, shape, generator=torch.Generator().manual_seed(0)) / 10
    return tenths.to(getattr(torch, dtype))


def plain(value):
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(plain, value)) if isinstance(value, list | tuple) else value


def shares(values):
    counts = Counter(map(plain, values))
    return {value: Fraction(count, counts.total()) for value, count in counts.items()}


def simulated(make, size, **options):
    """The law of one call of a batch that gives the same rows, in an order of its own."""
    return dict(simulate(batch(lambda size: make(), size=size), size, seed=0, **options))


def recorded(data, of, **options):
    """What the function gave for each trial."""
    found = []

    def noted(row):
        found.append(plain(of(row)))
        return True

    assert verify_samples(data, 1, of=noted, tol=0.5, **options)
    return found


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
@pytest.mark.parametrize("text", OF_A_ROW)
def test_a_function_means_what_it_means_in_pytorch(torch, text, dtype):
    of, rows = eval(f"lambda x: {text}", {"torch": torch}), table(torch, dtype)
    wanted = [plain(of(row)) for row in rows.clone()]
    for make, function in [
        (lambda: rows, of),
        (lambda: list(rows.clone()), of),
        (lambda: {"x": rows, "n": np.arange(60)}, lambda row: of(row["x"])),
        (lambda: {"x": list(rows.clone())}, lambda row: of(row.x)),
    ]:
        assert simulated(make, 60, of=function) == shares(wanted)
    assert recorded(rows, of)[:60] == wanted
    assert recorded({"x": rows, "n": np.arange(60)}, lambda row: of(row.x))[:60] == wanted
    assert recorded({"x": rows}, of, column="x")[:60] == wanted
    assert recorded(torch.stack([rows * 0, rows], 1), of, column=1)[:60] == wanted
    assert torch.equal(rows, table(torch, dtype))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_lone_number_keeps_its_type(torch, dtype):
    numbers = table(torch, dtype, (60,)).requires_grad_()
    wanted = (numbers == 0.1).tolist()
    assert any(wanted)
    assert simulated(lambda: numbers, 60, of=lambda x: x == 0.1) == shares(wanted)
    assert recorded(numbers, lambda x: x == 0.1)[:60] == wanted


@pytest.mark.parametrize("of", [lambda x: len(set(x)) < 4, lambda x: x.sum() in {0, 1}])
def test_a_tensor_is_not_looked_up_by_its_address(torch, of):
    rows = (table(torch) * 10).long()
    for check, source in [(verify, batch(lambda size: rows, size=60)), (verify_samples, rows)]:
        with pytest.raises(InputError, match="by their address"):
            check(source, 0.5, of=of)


def test_what_a_condition_keeps_is_counted_by_its_values(torch):
    rows = (table(torch) * 10).long()
    kept = rows[rows.median(1).values == 1]
    given = lambda x: x.median() == 1  # noqa: E731
    assert simulated(lambda: rows, 60, given=given) == shares(kept)
    assert simulated(lambda: rows, 60, given=given, of=2) == shares(kept[:, 2])
    for column in (rows[:, 0], list(rows[:, 0])):
        law = simulated(lambda x=column: {"a": x}, 60, given=lambda row: row.a > 1)
        assert {row["a"]: p for row, p in law.items()} == shares(x for x in column if x > 1)


def test_a_batch_that_is_too_long_gives_a_function_the_rows_that_a_field_gets(torch):
    rows = batch(lambda size: torch.randint(99, (size, 2)), size=500)
    by_field, by_function = (simulate(rows, 70, seed=1, of=x) for x in (0, lambda x: x[0]))
    assert dict(by_field) == dict(by_function)


def test_a_numpy_truth_beside_a_tensor_can_be_inverted(torch):
    columns = {"won": np.arange(60) < 20, "x": table(torch)}
    assert simulated(lambda: columns, 60, of=lambda row: ~row.won) == shares(~columns["won"])


def test_the_verdict_is_that_of_pytorchs_variance(torch):
    rows = batch(lambda size: torch.randint(2, (size, 2)).float())
    options = {"bounds": (0, 0.5), "tol": 0.03, "of": lambda x: x.var()}
    recording = torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]]).repeat(2000, 1)
    for check, source in [(verify, rows), (verify_samples, recording)]:
        assert check(source, 0.25, **options)
        assert check(source, 0.125, **options).verdict == "disagrees"


def test_a_field_and_a_function_side_by_side(torch):
    def rows(size):
        return {"a": torch.rand(size) < 0.5, "b": torch.randint(2, (size, 2))}

    both = all_of(a=0.5, low=claim(0.25, of=lambda row: row.b.median() == 1))
    assert verify(batch(rows), both, tol=0.05)


def test_a_field_makes_no_tensor_of_a_row(torch, monkeypatch):
    monkeypatch.setattr(column_rows, "rows_in", None)
    rows = table(torch, "float64")
    assert simulated(lambda: rows, 60, of=1) == shares(rows[:, 1])
    assert simulated(lambda: {"a": rows[:, 1]}, 60, of="a") == shares(rows[:, 1])
    assert simulated(lambda: rows, 60) == shares(rows)


def test_recorded_columns_make_rows_as_numpys_do(torch):
    columns = {"a": torch.arange(4000) % 2, "b": torch.arange(4000) // 2 % 2}
    with pytest.raises(InputError, match="takes an outcome for its values"):
        verify_samples(columns, 0.25, of=lambda row: all(row))
    assert verify_samples(columns, 0.25, of=lambda row: all(row.values()), tol=0.1)
    arrays = {name: column.numpy() for name, column in columns.items()}
    for of in (lambda row: row, lambda row: (row, 1), lambda row: {"row": row}):
        assert verify_samples(columns, same_as(arrays), of=of, tol=0.3)


def test_a_recorded_nan_is_not_taken_for_a_loss(torch):
    rows = table(torch)
    rows[7, 1] = torch.nan
    for data, of in [(rows, lambda x: x[1] > 0), ({"x": rows}, lambda row: row.x[1] > 0)]:
        with pytest.raises(InputError, match="Trial 8 has a NaN"):
            verify_samples(data, 0.75, of=of)
    assert recorded(rows.nan_to_num(), lambda x: x[1] > 0)[7] is False
    assert recorded(rows, lambda x: x > 0, column=0)[:60] == (rows[:, 0] > 0).tolist()


def test_a_table_of_counts_has_no_rows_for_a_function(torch):
    faces, counts = torch.arange(2), torch.tensor([3000, 1000])
    options = {"of": lambda x: x > 0, "tol": 0.1}
    with pytest.raises(InputError, match="repeat_interleave"):
        verify_samples({"x": faces, "n": counts}, 0.25, counts="n", column="x", **options)
    assert verify_samples(faces.repeat_interleave(counts), 0.25, **options)
    arrays = {"x": faces.numpy(), "n": counts.numpy()}
    assert verify_samples(arrays, 0.25, counts="n", column="x", **options)


def test_a_tally_of_tensors_is_a_table_of_counts(torch):
    counts = dict(zip(*(torch.arange(6000) % 2).unique(return_counts=True), strict=True))
    assert verify_samples(counts, {0: "1/2", 1: "1/2"}, tol=0.1).trials == 6000
