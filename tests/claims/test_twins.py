"""Each faulty twin disagrees, and each correct one agrees."""

import inspect
import re

import pytest

from exactprob import batch, verify
from tests.cases import twins

CASES = [(name, *case) for name, cases in twins.CASES.items() for case in cases]


def result(name, exact, options):
    function = getattr(twins, name)
    is_batch = "size" in inspect.signature(function).parameters
    return verify(batch(function) if is_batch else function, exact, **options)


@pytest.mark.slow_after(4)
@pytest.mark.parametrize(("name", "exact", "options"), CASES, ids=[case[0] for case in CASES])
def test_twins(name, exact, options):
    assert result(f"{name}_bad", exact, options).verdict == "disagrees"
    assert result(f"{name}_good", exact, options).verdict == "agrees"


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("clipped", r"Outcomes (above |below -)3\.\d: due [\d,]+ times, seen 0"),
        ("negative_wait", r"Outcomes outside the support \[0, inf\]: due 0 times, seen \d"),
        ("seventh_face", r"Outcomes that the law excludes: due 0 times, seen \d"),
        ("wide_poisson", "by its CDF"),
    ],
)
def test_a_failure_names_what_it_saw(name, event):
    assert re.search(event, str(result(f"{name}_bad", *twins.CASES[name][0])))
