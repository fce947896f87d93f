"""`prove`: a simulator's mean as a formula in its parameters, with a proof read from its source."""

from __future__ import annotations

import functools
import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import sympy

from exactprob.core.measure import Measure
from exactprob.core.simulator import Simulator, name_and_parameters, read_simulator, with_parameters
from exactprob.engine.kernel.basics.limits import MAX_SECONDS
from exactprob.errors import DerivationError, InputError
from exactprob.process.child import run_in_child
from exactprob.process.keeping import Keeper, Limits, StoppedError, require_positive
from exactprob.process.supervising import Progress, cpu_seconds
from exactprob.proving.averaging.ending import require_light_tails
from exactprob.proving.averaging.loops import Solver, Stage
from exactprob.proving.averaging.writing import Writer
from exactprob.proving.confirming import Confirmer
from exactprob.proving.enumerated import FiniteGame, are_chances
from exactprob.proving.parameter_ranges import Ranges
from exactprob.proving.translating.draw_calls import HeldGenerator
from exactprob.proving.translating.interpreting import Interpreter, TooManyWaysError
from exactprob.proving.translating.operands import Arithmetic, Operand, Then
from exactprob.proving.translating.plain_values import imported
from exactprob.proving.tree import (
    Mixture,
    Needs,
    Node,
    Returned,
    RoundingError,
    UnprovableError,
    nodes_in,
    rewritten,
    unbounded_among,
)
from exactprob.symbolic import Derivation, Parameter, Step
from exactprob.symbolic.analysis.algebra import counterexample
from exactprob.symbolic.analysis.balls import Expr
from exactprob.symbolic.analysis.cases import cases, worked_out
from exactprob.symbolic.analysis.comparing import require_relation
from exactprob.symbolic.analysis.printing import plain
from exactprob.symbolic.certifying import certified, checked, computed

_SHARE_FOR_THE_PROOF = 0.8
_FIRST_TRY = 6
"""Seconds for the source, before the engine is asked about a game that may be finite."""
_FOR_THE_ENGINE = 3
"""Seconds, where the source has given a proof already."""
_FROM_SOURCE = "from its source, for ideal draws and exact arithmetic"
_BY_THE_ENGINE = "as the engine finds it, for ideal draws"
_BY_BOTH = f"as the engine finds it and {_FROM_SOURCE}"
_DEEPEST = 20_000
_MEAN, _JOINT, _CHANCE = "the mean", "the mean over the trials kept, as 0 in the others", "P(kept)"


def prove(
    simulator: Callable[..., Any],
    *parameters: Parameter,
    formula: Any = None,
    of: Any = None,
    given: Callable[[Any], Any] | None = None,
    max_seconds: float = MAX_SECONDS,
) -> Derivation:
    """Derive a simulator's mean from its source, for every value of the parameters, and prove it.

    Args:
        simulator: `f(rng, ...)`, or `f(...)` on the global `random`, with these parameters unbound.
        *parameters: Their ranges. An end may be another parameter, or a formula in the others.
        formula: The mean that is claimed: text, a SymPy expression or a `Derivation`.
        of: What is measured: a function of the outcome, or the name or index of one of its fields.
        given: A predicate on the whole outcome. Trials in which it is false are left out.
        max_seconds: The most CPU time to spend.

    Returns:
        A proved derivation, whose premises quote the lines that they were read from.

    Raises:
        DerivationError: The formula is false, with a counterexample; or a step cannot be taken,
            and the error is then an `OutOfReachError` too.

    Examples:
        >>> from exactprob.symbolic import Parameter
        >>> def higher(rng, d):
        ...     return rng.randint(1, d) > rng.randint(1, d)
        >>> prove(higher, Parameter("d", low=1, whole=True)).at(d=6).formula
        5/12
    """
    require_positive(max_seconds=max_seconds)
    deadline, ranges = cpu_seconds() + max_seconds, Ranges(parameters)
    limits = Limits(max_seconds * _SHARE_FOR_THE_PROOF)
    if isinstance(formula, Derivation):
        formula = formula.formula
    parts: list[Expr] = []
    claimed = None if formula is None else ranges.read(formula, "The formula", parts)
    measure = Measure().then(of, given)
    task = _Task(_read(simulator, ranges), simulator, ranges, measure, claimed, parts, limits)
    confirmer = Confirmer(simulator, {"of": of, "given": given}, ranges, deadline)
    try:
        found = _from_source_or_engine(task) if are_chances(ranges) else task.done()
    except UnprovableError:
        for point in (*ranges.points(), *ranges.ends()) if claimed is not None else ():
            if (error := confirmer.refutation(claimed, point, None)) is not None:
                raise error from None
        raise
    if found.false_at is not None:
        raise confirmer.refutation(claimed, found.false_at, found.formula)  # type: ignore[misc]
    name = name_and_parameters(simulator)[0]
    words = f" ({measure.words})" if measure.words else ""
    summary = f"The mean of {name}{words}, {found.how}."
    if found.domain != ranges.parameters:
        summary += " Its ranges are given ends, up to which no rounding or overflow changes it."
    return certified(
        Derivation(
            name,
            found.formula,
            found.steps,
            summary=f"{summary} {confirmer.require_agreement(found.formula)}".strip(),
            domain=found.domain,
            _requirements=ranges.requirements,
        )
    )


def _from_source_or_engine(task: _Task) -> _ProvedMean:
    """The source is read even for a finite game, since only it shows what rounding may decide."""
    deadline = cpu_seconds() + task.limits.max_seconds
    try:
        proved = replace(task, limits=Limits(min(task.limits.max_seconds, _FIRST_TRY))).done()
    except RoundingError:
        raise
    except UnprovableError as error:
        failure = error
    else:
        return _with_the_engines(proved, task, min(deadline, cpu_seconds() + _FOR_THE_ENGINE))
    halfway = (cpu_seconds() + deadline) / 2
    game = FiniteGame(task.simulator, task.measure, task.ranges, halfway)
    settled, left = game.settled(_MEAN), deadline - cpu_seconds()
    if settled is not None:
        found = _ProvedMean(*settled, task.ranges.parameters, how=_BY_THE_ENGINE)
        return replace(task, limits=Limits(max(left, 1)), settled=found).done()
    if isinstance(failure, _OutOfTimeError) and left > _FIRST_TRY:
        return replace(task, limits=Limits(left)).done()
    raise failure


def _with_the_engines(proved: _ProvedMean, task: _Task, deadline: float) -> _ProvedMean:
    """The engine's formula comes first, if the game is finite. The source's steps follow it."""
    if not task.ranges.symbols or proved.false_at is not None:
        return proved
    settled = FiniteGame(task.simulator, task.measure, task.ranges, deadline).settled(_MEAN)
    is_plain = proved.formula.is_rational_function()
    if settled is None or not is_plain or sympy.cancel(settled[0] - proved.formula) != 0:
        return proved
    again = checked("That settles it. The next steps find the same formula from the source.")
    return proved._replace(steps=(*settled[1], again, *proved.steps), how=_BY_BOTH)


class _OutOfTimeError(UnprovableError):
    """More time might give a proof."""


def _read(simulator: Callable[..., Any], ranges: Ranges) -> Simulator:
    if callable(simulator):
        name, bound = name_and_parameters(simulator)
        for clash in sorted(bound.keys() & ranges.symbols.keys()):
            raise InputError(f"{name} already has a value for {clash}. Leave out one of the two.")
        for unknown in (
            key for key in ranges.symbols if with_parameters(simulator, {key: 1}) is simulator
        ):
            raise InputError(f"{name} has no parameter {unknown}. Check its name.")
        simulator = functools.partial(simulator, **dict.fromkeys(ranges.symbols, 1))
    read = read_simulator(simulator)
    if read.is_batch:
        raise UnprovableError(f"{read.name} plays a batch, and prove reads only one trial.")
    if read.takes_torch or inspect.iscoroutinefunction(simulator):
        what = "takes a torch.Generator" if read.takes_torch else "is async"
        raise UnprovableError(f"{read.name} {what}, which prove does not read.")
    return read


class _ProvedMean(NamedTuple):
    formula: Expr
    steps: tuple[Step, ...]
    domain: tuple[Parameter, ...]
    false_at: dict[Expr, Expr] | None = None
    """Where the formula that was claimed differs from this one."""
    how: str = _FROM_SOURCE


@dataclass
class _Task:
    """The proof, which is made in a child process so that it can be stopped at any point."""

    read: Simulator
    simulator: Callable[..., Any]
    ranges: Ranges
    measure: Measure
    claimed: Expr | None
    claimed_parts: list[Expr]
    limits: Limits
    stage: Stage = field(default_factory=Stage)
    settled: _ProvedMean | None = None
    """The mean, if the engine has found it."""

    def done(self) -> _ProvedMean:
        try:
            return run_in_child(self, self.limits, Progress("Proving"), {})
        except StoppedError as stopped:
            raise _OutOfTimeError(f"The proof was stopped. {stopped}") from None

    def __call__(self, _: Callable[[str], None]) -> _ProvedMean:
        sys.setrecursionlimit(_DEEPEST)
        try:
            return Keeper(self.limits).run(self._found)
        except StoppedError:
            reason = (
                f"Time or memory ran out while {self.stage.text}. Raise max_seconds, or simplify."
            )
            raise _OutOfTimeError(reason) from None
        except UnprovableError:
            raise
        except DerivationError as error:
            raise UnprovableError(f"This failed while {self.stage.text}. {error}") from None
        except Exception as error:
            frame = list(traceback.walk_tb(error.__traceback__))[-1][0]
            if not frame.f_globals["__name__"].startswith("sympy."):
                raise
            cause = f"{type(error).__name__}: {error!s:.200}"
            raise UnprovableError(f"SymPy failed while {self.stage.text}. {cause}") from None

    def _found(self) -> _ProvedMean:
        """Loops are read on symbols first, since a tree grows fast when they are written out."""
        if self.settled is not None:
            return self._compared(self.settled)
        reader = Interpreter(Arithmetic(self.ranges.region, self.ranges.symbols))
        try:
            found = self._from_source(reader)
        except DerivationError as error:
            if not reader.has_short_loops:
                raise
            stage, arithmetic = self.stage.text, Arithmetic(self.ranges.region, self.ranges.symbols)
            try:
                found = self._from_source(Interpreter(arithmetic, writes_out=True))
            except TooManyWaysError:
                self.stage.text = stage
                raise error from None
        return self._compared(found)

    def _from_source(self, reader: Interpreter) -> _ProvedMean:
        region, domain, arithmetic = self.ranges.region, self.ranges.parameters, reader.do
        self.stage.text = "reading the simulator"
        tree = self._tree(reader)
        if not self.measure.is_conditional:
            steps, mean = self._mean(tree, 0, _MEAN, "V")
        else:
            steps, joint = self._mean(tree, 0, _JOINT, "V")
            more, chance = self._mean(tree, 1, _CHANCE, "K")
            self._require_some_kept(chance)
            mean = worked_out(joint / chance, region, sympy.true)
            steps += [*more, checked("Some trials are kept.", chance, 0, relation=">")]
            steps.append(computed("Divide the one by the other.", _MEAN, mean))
        self.stage.text = "showing that the mean has a value throughout the ranges"
        cases(mean, region)
        if (ceiling := arithmetic.precision.ceiling) is not None:
            domain = self.ranges.up_to(ceiling, arithmetic.precision.open_ends)
        return _ProvedMean(mean, tuple(steps), domain)

    def _compared(self, found: _ProvedMean) -> _ProvedMean:
        if self.claimed is None:
            return found
        mean, steps, domain, region = (
            found.formula,
            [*found.steps],
            found.domain,
            self.ranges.region,
        )
        self.stage.text = f"comparing the formula with the mean, which is {plain(mean)}"
        for written in (*self.claimed_parts, self.claimed):
            cases(written, region)
        for part, gap in cases(mean - self.claimed, region):
            if (point := counterexample(gap, part)) is not None:
                rest = next(self.ranges.points(), {})
                false_at = {x: point.get(x, rest.get(x)) for x in self.ranges.symbols.values()}
                return _ProvedMean(mean, (), domain, false_at)
        require_relation(mean, "=", self.claimed, region)
        if mean != self.claimed:
            steps.append(
                checked("That is the formula which was claimed.", _MEAN, mean, self.claimed)
            )
        return found._replace(formula=self.claimed, steps=tuple(steps))

    def _require_some_kept(self, chance: Expr) -> None:
        self.stage.text = "showing that some trials are kept"
        try:
            require_relation(chance, ">", sympy.S.Zero, self.ranges.region)
        except DerivationError:
            raise DerivationError(
                f"Their chance is {plain(chance)}. Leave out any values for which that is 0."
            ) from None

    def _mean(self, pairs: Node, part: int, name: str, letter: str) -> tuple[list[Step], Expr]:
        tree = rewritten(
            pairs, lambda x: Returned(x.value[part]) if isinstance(x, Returned) else None
        )
        writer = Writer(tree, letter)
        writer.opening(name, "Average what the code returns over its draws.")
        self.stage.text = "working out the sums and integrals"
        require_light_tails(tree, unbounded := unbounded_among(nodes_in(tree)))
        solver = Solver(writer, frozenset(unbounded), stage=self.stage)
        mean = solver.mean(tree, self.ranges.region)
        writer.closing(name, mean)
        return writer.steps, mean

    def _tree(self, reader: Interpreter) -> Node:
        """Each trial ends in its measured value and 1, or in two zeros if it is left out."""
        kind = self.read.generator
        positional, named = self.read.arguments(*([HeldGenerator(kind)] if kind else []))
        for name, symbol in self.ranges.symbols.items():
            named[name] = Operand(symbol, is_float=symbol not in self.ranges.region.whole)
        then: Then = _ended
        for role, step in reversed(self.measure.steps):
            then = functools.partial(_measured, reader, role, step, then)
        return reader.call(self.simulator, list(positional), named, None, then)


def _measured(reader: Interpreter, kind: str, step: Any, then: Then, outcome: Any) -> Node:
    at: Any = None
    if kind == "given":
        left_out = Returned((sympy.S.Zero, sympy.S.Zero))

        def tested(value: Any) -> Node:
            if not isinstance(value, Operand):
                raise InputError("The condition in given must give True or False on every path.")
            return reader.truth(value, at, lambda is_kept: then(outcome) if is_kept else left_out)

        return reader.call(step, [outcome], {}, at, tested)
    if callable(step):
        return reader.call(step, [outcome], {}, at, then)
    if (
        isinstance(step, str)
        and step in getattr(outcome, "_fields", ())
        and not isinstance(outcome, Operand)
    ):
        return then(getattr(outcome, step))
    return reader.item(outcome, imported(step, at), at, then)


def _ended(outcome: Any) -> Node:
    if isinstance(outcome, Operand):
        return Returned((outcome.expr, sympy.S.One))
    shown = "None" if outcome is None else f"a {type(outcome).__name__}"
    reason = f"The simulator may return {shown}, but a mean needs a number. Use of= or given=."
    return Needs(sympy.S.Zero, frozenset(), reason, None, Mixture(()))
