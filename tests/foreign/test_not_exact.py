"""One run of a simulator that draws where the readers cannot see is never called exact."""

import asyncio

import pytest

from exactprob import exact_law, exact_mean, prove, simulate, solve
from exactprob.errors import CompileError, OutOfReachError
from exactprob.proving.tree import UnprovableError

RARE = 1e-7
"""No real run shows such an event, so only a refusal keeps the answer from being 0."""


def rare_events(torch):
    cell, coin = torch.zeros(()), torch.distributions.Bernoulli(RARE)
    dropout, one, own = torch.nn.Dropout(RARE), torch.ones(()), torch.Generator()
    bound = cell.uniform_

    def imports():
        import torch as inner

        return inner.rand(()).item() < RARE

    def swallows(rng):
        try:
            return bool(torch.rand(()) < RARE)
        except BaseException:
            return False

    def given(generator: torch.Generator):
        return torch.rand((), generator=generator).item() < RARE

    return {
        "function": lambda: torch.rand(()).item() < RARE,
        "method": lambda: bool(cell.uniform_() < RARE),
        "bound method": lambda: bool(bound() < RARE),
        "distribution": lambda: bool(coin.sample()),
        "module": lambda rng: bool(dropout(one) == 0) and rng.random() < 0.5,
        "operator": lambda: torch.ops.aten.rand([]).item() < RARE,
        "own generator": lambda: own.seed() % 10**7 == 0,
        "import": imports,
        "swallowed": swallows,
        "given": given,
    }


@pytest.mark.slow
def test_each_reader_refuses_each_way_to_draw_from_torch(torch):
    for simulator in rare_events(torch).values():
        with pytest.raises(OutOfReachError, match="compiled code"):
            exact_mean(simulator)
        with pytest.raises(UnprovableError):
            prove(simulator)
        with pytest.raises(CompileError):
            simulate(simulator, 10, jit=True)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["function", "distribution", "given"])
def test_solve_only_estimates_it(torch, way):
    answer = solve(rare_events(torch)[way], max_seconds=1)
    assert answer.grade == "estimated"
    assert answer.interval[1] > RARE


async def toss(rng):
    await asyncio.sleep(0)
    return rng.random() < 0.5


@pytest.mark.parametrize("simulator", [toss, lambda rng: toss(rng)])
def test_a_coroutine_is_not_taken_for_its_outcome(simulator):
    with pytest.raises(OutOfReachError, match="is async"):
        exact_mean(simulator, of=bool)
    with pytest.raises(OutOfReachError, match="is async"):
        exact_law(simulator)
