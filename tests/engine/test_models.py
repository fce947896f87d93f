"""Each modelled draw against the real method, over the types of its arguments and its errors.

A call either raises what the real one raises, or is refused, or has the real law. The text of a
result shows its type, dtype and shape. The engine's own check is off, so that the model is tested.
"""

import math
import random
import re
import sys
from collections import Counter, deque
from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import pytest
from scipy import stats

from exactprob import exact_law
from exactprob.engine.checking.checker import Checker
from exactprob.engine.libraries.numpy_arrays import FUNCTIONS, UFUNCS
from exactprob.errors import OutOfReachError, SimulatorError

RUNS = 1500
REAL = {"python": random.Random, "numpy": np.random.default_rng, "legacy": np.random.RandomState}
NAMES = {"np": np, "F": F, "Decimal": Decimal, "deque": deque, "math": math}

PYTHON = """
randint(-1, 1); randint(True, 2); randint(np.int64(1), np.uint8(3)); randint(1, 45) // 30
randint(2, 1); randint(1.5, 3); randint("1", 3); randint(None, 3); randint(F(1), 2)
randrange(3); randrange(7, 0, -3); randrange(np.int32(2)); randrange(0); randrange(1, 5, 0)
randrange(1, step=2); randrange(2.5); randrange(0, 4, True)
getrandbits(2); getrandbits(0); getrandbits(True); getrandbits(-1); getrandbits(1.0)
choice("aab"); choice((1, 2.0)); choice(range(5, 0, -2)); choice({0: 1, 1: 2}); choice({1: 1})
choice(np.array([1, 2])); choice(deque([1, 2])); choice([]); choice({1, 2}); choice(3)
choices("ab", k=2); choices("ab", k=0); choices("ab", k=-1); choices("ab", k=1.0); choices([])
choices([], k=0); choices({1, 2}); choices(np.array([1, 2])); choices("ab", 2)
choices("ab", [1, 3]); choices("ab", (0.25, F(3, 4))); choices("ab", [True, True])
choices("ab", iter([1, 3])); choices("ab", {1: 0, 3: 0}); choices("ab", np.array([1, 3]))
choices("ab", np.array([0.25, 0.75])); choices("ab", [Decimal(1), Decimal(3)])
choices("ab", [0, 0]); choices("ab", [1]); choices("ab", [1, math.inf]); choices("ab", "12")
choices("ab", [1, math.nan]); choices("ab", [1, None]); choices("ab", [10**400, 1])
choices("ab", cum_weights=[1, 4]); choices("ab", cum_weights=np.array([0.25, 1]))
choices("ab", cum_weights=iter([1, 4])); choices("ab", [1, 1], cum_weights=[1, 2])
!choices("ab", np.array([True, True])); !choices("ab", np.array([200, 100], np.uint8))
!choices("ab", np.array([0.1, 0.9], np.float32)); !choices("ab", cum_weights=[2, 1])
sample("abc", 2); sample(range(3), True); sample(deque([1, 1, 2]), 2); sample([], 0)
sample("ab", np.int64(1)); sample("ab", 2, counts=[2, 1]); sample("ab", 1, counts=iter([2, 1]))
sample("ab", 3); sample("ab", -1); sample("ab", 1.0); sample({1, 2}, 1); sample({1: 2}, 1)
sample(np.array([1, 2]), 1); sample("ab", 1, counts=[1]); sample("ab", 1, counts=[1.0, 1])
sample("ab", 1, counts=[0, 0]); !sample("abc", 1, counts=[2, -1, 2])
shuffled([1, 2, 3]); shuffled([]); shuffled(deque([1, 2, 3])); shuffled(np.arange(3))
shuffled(np.array([[1, 2], [3, 4]])); shuffled({0: "a", 1: "b"}); shuffled((1, 2)); shuffled("ab")
seen(random()); seen(uniform(0, 3)); seen(uniform(3, 1)); seen(uniform(F(1), np.int64(3)))
seen(uniform(2, 2)); seen(uniform(np.float64(0), 2)); seen(uniform(Decimal(0), Decimal(2)))
seen(uniform("0", 2)); random(1); !seen(uniform(np.float32(0), 2))
"""
if sys.version_info >= (3, 12):
    PYTHON += """
binomialvariate(); binomialvariate(3, 0.3); binomialvariate(p=F(1, 4), n=2); binomialvariate(0)
binomialvariate(2, 1); binomialvariate(2, 0.0); binomialvariate(2, np.float64(0.9))
binomialvariate(40, 0.5) // 10; binomialvariate(-1); binomialvariate(2, 1.5)
binomialvariate(2, "1"); binomialvariate(1, np.float64(0.5))
!binomialvariate(2.5); !binomialvariate(np.int64(2), 1); !binomialvariate(2, np.float32(0.5))
"""
BOTH = """
choice(3); choice(np.int8(2)); choice(["a", "bb"]); choice([0.5, 1], size=(1, 2)); choice(2, ())
choice(range(2)); choice([None, 1]); choice([(0, 1), (1, 0)]); choice("ab"); choice({1, 2})
choice(0); choice([], 0); choice([], 1); choice(2.0); choice(2, -1); choice(2, 3, False)
choice(3, p=[0.2, 0.3, 0.5]); choice(2, p=(F(1, 4), F(3, 4))); choice(2, p=np.array([0, 1]))
choice(3, 2, False); choice(3, 2, False, [0.1, 0.2, 0.7]); choice(2, 2, False, [0, 1])
choice(2, p=[0.5, 0.6]); choice(2, p=[1]); choice(2, p=[-1, 2]); choice(2, p=[math.nan, 1])
choice(2, p=[[0.5, 0.5]]); choice(2, p=0.5); !choice(2, p=np.array([0.5, 0.5], np.float32))
permutation(3); permutation(np.int64(2)); permutation([[1, 2], [3, 4]]); permutation(range(3))
permutation(0); permutation([]); permutation(1.5); permutation("ab"); permutation((0.5, 1))
shuffled([1, 2, 3]); shuffled(np.arange(3)); shuffled(np.array([[1, 2], [3, 4]])); shuffled([])
!shuffled(deque([1, 2]))
binomial(3, 0.3); binomial(1, 0.3, 2); binomial(np.int64(2), np.float64(0.5), ()); binomial(2, 1)
binomial(0, 0.5, 1); binomial(2, 0, ()); binomial(-1, 0.5); binomial(2, 1.5); binomial(2, F(1, 2))
binomial(2, math.nan); binomial(2.5, 0.5); binomial(2, "0.5"); binomial([1, 2], 0.5)
binomial(1, np.array([0.25, 1])); binomial([[1], [2]], [0, 0.5]); binomial([1, 2], 0.5, 3)
hypergeometric(4, 6, 5); hypergeometric(np.int8(3), 1, 2, 2); hypergeometric([1, 2], 2, 2)
hypergeometric(2, 2, 4, ()); hypergeometric(0, 2, 1); hypergeometric(2, 2, 0)
hypergeometric(1, 1, 3); hypergeometric(-1, 2, 1); hypergeometric(2, 2, 1, 0)
!hypergeometric(True, 2, 1)
multinomial(3, [0.2, 0.3, 0.5]); multinomial(2, np.ones(3) / 3); multinomial(1, (0.5, 0.5), 2)
multinomial(2, [0.5, 0.1]); multinomial(2, [0, 1, 0]); multinomial(0, [1]); multinomial(2, [1], ())
multinomial(np.int64(2), [F(1, 4), F(3, 4)]); multinomial(2, [0.7, 0.7, 0]); multinomial(-1, [1])
multinomial(2, [-1, 2]); multinomial(2, [math.nan, 1]); multinomial(2, 0.5); multinomial(1, [1], 0)
!multinomial(2, np.array([0.5, 0.5], np.float32)); !multinomial(True, [0.5, 0.5])
geometric(0.9); geometric(1); geometric(F(9, 10), ()); geometric(np.float64(0.99), (1, 2))
geometric([1, 0.9]); geometric(0.5, 0); geometric(0.25) > 2
geometric(0); geometric(1.5); geometric(math.nan); !geometric(np.float32(0.5)); !geometric(1e-20)
negative_binomial(2, 0.9); negative_binomial(np.int8(3), 0.5) == 2; negative_binomial(2, 1, 2)
negative_binomial([1, 2], 0.99); negative_binomial(0, 0.5); negative_binomial(1, -0.5)
!negative_binomial(2.5, 0.5)
seen(random()); seen(random(2)); seen(random((2, 1))); seen(random(())); seen(random(0))
random(-1); random(1.5); seen(uniform(0, 3)); seen(uniform(3, 1)); seen(uniform(0, 2, size=2))
seen(uniform([0, 1], 2)); seen(uniform(np.float32(0), np.int8(2))); seen(uniform(2, 2))
seen(uniform(F(0), Decimal(2))); uniform(0, math.inf); uniform([0, 1], [2, 3, 4])
"""
INTEGERS = """
{0}(3); {0}(-1, 1, 2); {0}([0, 5], [2, 7]); {0}(1, 3, dtype=np.uint8); {0}(2, dtype=bool)
{0}(2, dtype=int); {0}(np.int8(2), size=()); {0}(True, 3); {0}(2.0); {0}(2, size=0); {0}(0)
{0}(2, 2); {0}(300, dtype=np.uint8); {0}(2, dtype=float); {0}(1, 2, endpoint=True); !{0}(2.5)
"""
NUMPY = """
choice([[1, 2], [3, 4]], axis=1); permutation([[1, 2], [3, 4]], axis=1); randint(2)
shuffled(np.array([[1, 2], [3, 4]]), axis=1); !choice(3, 2, False, shuffle=False)
!seen(random(dtype=np.float32)); !multinomial([1, 2], [0.5, 0.5]); !multinomial(1, np.eye(2))
"""
LEGACY = "seen(rand()); seen(rand(2, 1)); seen(random_sample(2)); integers(2); random(2, float)"
LEGACY += "; !negative_binomial(1, 0)"

ARRAYS = """
x + 1; 1 - x; x * np.array([1, 2]); x / 0.5; x // 0.5; 3 * x % 2; -x; +x; abs(x - 2); np.fabs(-x)
np.minimum(2 * x, 1); np.maximum(x, 1); np.sign(x - 0.5); np.floor(3 * x); np.ceil(3 * u)
np.trunc(-2 * x); np.rint(2 * x); x < 0.5; x <= u; x == 0.5; x > x[::-1]; 0.5 >= x; x != u
np.isnan(x); np.isinf(u); np.isfinite(x); x @ [1, 1]; np.float64(2) * u; np.int64(1) > 2 * u
np.sum(x); m.sum(axis=0); np.mean([u, 1.5]); np.median([u, 0.5, 2]); np.ptp([u, 2]); x.min()
np.amin(x); np.max([u, 1]); np.amax(m, 1); x.argmin(); np.argmax(m, axis=0); np.cumsum(x)
np.sort(2 * x); np.argsort(x); np.diff(2 * x); np.round(x); np.around(2 * u); x.round(0)
np.clip(3 * x, 1, None); x.clip(0.5, 2); np.where(x < 0.5, 3 * x, 2); np.dot(x, [1, 1])
np.searchsorted([0.25, 0.5], u); np.searchsorted([0.5], x, side="right"); np.append(x, 2)
np.concatenate([x, [1]]); np.stack([x, x]); np.hstack([x, u]); np.vstack([x, [1, 2]])
np.array([u, 1]); np.array(3 * x, int); np.copy(x); np.asarray(x) is x; np.shape(m); np.ndim(u)
np.size(x); np.zeros_like(x); np.ones_like(m); np.isscalar(x[0]); x.dtype; m.T; x.reshape(1, 2)
m.ravel(); x[[1, 1]]; x[x < 0.5]; x.tolist(); list(x); len(m); x[0].item()
(3 * x).astype(int); (3 * x[0]).astype(int); round(2 * x[0]); x[0] // 0.5; isinstance(x[0], float)
changed(x, x[:1]); changed(x, x[[0]]); changed(x, x.copy()); changed(x, x.reshape(2, 1))
isinstance(x[0], np.floating); np.where(x, 1, 0); x[x > 2].sum(); x[x > 0.5].sum()
changed(y := np.stack([x, x]).T + 0, y.ravel()); changed(y := np.stack([x, x]) + 0, y.ravel())
bool(x); x + [1, 2, 3]; x[2]; x.nothing; u.astype(int)
!np.sqrt(x); !np.add.reduce(x); !x.sum(keepdims=True); !x.astype(np.float32); !x + np.ones(2, "f4")
"""


def calls(text):
    return [call.strip() for call in re.split(r"[;\n]", text) if call.strip()]


def seen(value):
    """What can be told of a continuous value: its type, and the whole part of each number."""
    kind = type(value).__name__
    if isinstance(value, np.ndarray):
        return kind, str(value.dtype), value.shape, [seen(x) for x in value.ravel()]
    if isinstance(value, list):
        return kind, [seen(x) for x in value]
    return (kind, math.floor(value)) if isinstance(value, float) else repr(value)


def changed(array, other):
    other[0] = 5
    return array


def compare(simulator, kind, is_refused):
    if is_refused:
        with pytest.raises(OutOfReachError):
            exact_law(simulator, rng=kind)
        return
    rng = REAL[kind](1)
    try:
        counts = Counter(simulator(rng) for _ in range(RUNS))
    except Exception as error:
        with pytest.raises(SimulatorError, match=f"raised {type(error).__name__}"):
            exact_law(simulator, rng=kind)
        return
    law = exact_law(simulator, rng=kind)
    assert counts.keys() <= law.keys()
    for outcome, chance in law.items():
        assert stats.binomtest(counts[outcome], RUNS, float(chance)).pvalue > 1e-7


@pytest.fixture(autouse=True)
def unchecked(monkeypatch):
    monkeypatch.setattr(Checker, "check", lambda *_: "")
    monkeypatch.setattr(Checker, "confirm", lambda self, move, error: error)


def written(source):
    """A simulator with no source file, so that the models are met as they are."""
    namespace = {**NAMES, "seen": seen, "changed": changed}
    exec(source, namespace)
    return namespace["simulator"]


@pytest.mark.slow_after(9)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("kind", "call"),
    [("python", call) for call in calls(PYTHON)]
    + [("numpy", call) for call in calls(BOTH + INTEGERS.format("integers") + NUMPY)]
    + [("legacy", call) for call in calls(BOTH + INTEGERS.format("randint") + LEGACY)],
)
def test_a_draw(kind, call):
    text = re.sub(r"^(seen\()?(?!shuffled)", r"\1rng.", call.lstrip("!"), count=1)
    source = f"""
def simulator(rng):
    def shuffled(items, **options):
        rng.shuffle(items, **options)
        return items
    return repr({text})
"""
    compare(written(source), kind, call[0] == "!")


@pytest.mark.slow_after(6)
@pytest.mark.parametrize("expression", calls(ARRAYS))
def test_an_operation_on_uniform_draws(expression):
    source = f"""
def simulator(rng):
    u, x = rng.random(), rng.random(2)
    m = x.reshape(2, 1)
    return repr(seen({expression.lstrip("!")}))
"""
    compare(written(source), "numpy", expression[0] == "!")


def test_each_listed_operation_is_compared():
    operators = {"add", "subtract", "multiply", "divide", "floor_divide", "remainder", "negative"}
    operators |= {"positive", "absolute", "less", "less_equal", "equal", "not_equal", "greater"}
    named = set(re.findall(r"\.(\w+)\(", ARRAYS)) | operators | {"greater_equal"}
    assert {*FUNCTIONS, *UFUNCS} <= named
