import dataclasses
import json
import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

from exactprob import Agreement
from exactprob.results.document import make_document, to_json
from exactprob.results.schema import parse_document
from tests.cases.agreements import agreement, every_kind, hostile, undecided, wrong

FIELDS = {field.name for field in dataclasses.fields(Agreement)}


def test_a_record_has_the_fields_of_its_agreement():
    record = to_json(agreement())
    assert set(record) == FIELDS
    assert (record["exact"], record["verdict"], record["seed"]) == ("11/21", "agrees", 48213)
    assert set(record["trace"][0]) == {"trials", "estimate", "low", "high"}


def test_every_field_is_read_back():
    originals = [*every_kind(), wrong(expected=True)]
    stored = parse_document(make_document(map(to_json, originals)), "it").agreements
    for original, record in zip(originals, stored, strict=True):
        assert vars(record) | {"exact": original.exact} == vars(original)


def test_a_document_is_strict_json_that_reads_back_equal():
    document = make_document(map(to_json, [*every_kind(), hostile()]), seed=np.int64(7))
    encoded = json.dumps(document, allow_nan=False, ensure_ascii=False).encode()
    assert json.loads(encoded) == document
    assert len(parse_document(document, "it").agreements) == 10


def test_numbers_that_are_not_finite_become_null():
    record = to_json(agreement(estimate=math.nan, interval=(-math.inf, np.float32(0.5))))
    assert (record["estimate"], record["interval"]) == (None, [None, 0.5])


def test_parameters_are_kept_or_become_text(tmp_path):
    loop = []
    loop.append(loop)
    cases = [
        (np.int8(6), 6),
        (np.array([0.5, 0.25]), [0.5, 0.25]),
        ({"a": (True, None)}, {"a": [True, None]}),
        (Fraction(3, 5), "3/5"),
        (2**53 + 1, "9007199254740993"),
        (10**5000, "1" + "0" * 5000),
        (math.inf, "inf"),
        ({1: "a", "1": "b"}, "{1: 'a', '1': 'b'}"),
        (agreement, "agreement"),
        (object(), "<object>"),
        (tmp_path / "deck.txt", "deck.txt"),
        (loop, [[[["[[...]]"]]]]),
    ]
    for value, expected in cases:
        assert to_json(agreement(parameters={"x": value}))["parameters"] == {"x": expected}


@pytest.mark.parametrize(
    ("agreements", "interrupted", "verdict"),
    [
        ([agreement(), agreement()], False, "agrees"),
        ([agreement(), agreement()], True, "inconclusive"),
        ([], False, "inconclusive"),
        ([agreement(), undecided()], False, "inconclusive"),
        ([undecided(), wrong()], True, "disagrees"),
    ],
)
def test_a_run_agrees_only_when_it_is_whole(agreements, interrupted, verdict):
    assert make_document(map(to_json, agreements), stopped_early=interrupted)["verdict"] == verdict


def test_making_a_document_imports_nothing_heavy():
    code = (
        "import sys, exactprob.results.document as d; d.make_document([]); "
        "print({'numpy', 'sympy', 'pydantic', 'matplotlib', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
