"""What every family of shortcuts must pass, on its games in `family_cases.py`.

Nothing here knows a family's insides. Spies and faults go into the kernel, before the child is
forked, and tell a family by the folder that its code is in.
"""

import functools
import mmap
import pkgutil
import sys
from contextlib import contextmanager, suppress
from importlib import import_module

import numpy as np
import pytest

from exactprob import exact_law, exact_mean
from exactprob.engine import shortcuts
from exactprob.engine.checking.checker import Checker
from exactprob.engine.kernel import registry
from exactprob.engine.kernel.basics.shortcut import Shortcut
from exactprob.engine.kernel.replay.recording import Choice, Positions, decided
from exactprob.engine.kernel.replay.stand_ins import Freezable
from exactprob.engine.kernel.replay.walker import Walker
from exactprob.engine.kernel.states.rebuilding import Builder
from exactprob.engine.kernel.states.snapshot import Snapshots
from exactprob.engine.solutions import GameSolver
from exactprob.errors import OutOfReachError
from exactprob.process import child
from tests.engine.family_cases import FAMILIES
from tests.engine.test_random_abridged import lower_thresholds
from tests.engine.test_random_programs import law_of_every_run
from tests.engine.test_waits import ScriptedWaits

pytestmark = pytest.mark.skipif(not child.CAN_FORK, reason="The engine is patched before a fork.")
import_module("numpy.random")
shortcuts.load_families()
MOST_PATHS = 3000
GAMES = [(family, game) for family, cases in FAMILIES.items() for game in cases.small]


def each_game(wanted=lambda game: True):
    rows = [
        pytest.param(*row, id=f"{row[0]}: {row[1].shortcut}") for row in GAMES if wanted(row[1])
    ]
    return pytest.mark.parametrize(("family", "game"), rows)


def folder_of(module):
    """The family that a module of this name belongs to, or None."""
    is_inside = module.startswith(f"{shortcuts.__name__}.")
    return module.split(".")[shortcuts.__name__.count(".") + 1] if is_inside else None


def shortcuts_of(family):
    stated = vars(import_module(f"{shortcuts.__name__}.{family}")).values()
    return {each.name: each for each in stated if isinstance(each, Shortcut)}


def classes_of(family, base):
    found = {kind for kind in base.__subclasses__() if folder_of(kind.__module__) == family}
    return found.union(*(classes_of(family, kind) for kind in base.__subclasses__()))


def is_running(family):
    frame = sys._getframe()
    while frame is not None and folder_of(frame.f_globals.get("__name__", "")) != family:
        frame = frame.f_back
    return frame is not None


class Ideal:
    """The oracle's generator. A uniform draw may only be compared with quarters."""

    def __init__(self, scripted):
        self._scripted, self.geometric = scripted, ScriptedWaits(scripted).geometric

    def __getattr__(self, name):
        return getattr(self._scripted, name)

    def random(self):
        return (self.randrange(4) + 0.5) / 4

    def integers(self, low, high, size):
        return np.array([low + self.randrange(high - low) for _ in range(size)])


@functools.cache
def truth(game):
    return dict(law_of_every_run(lambda scripted: game.play(Ideal(scripted)), most_runs=40_000))


class Tally:
    """A number that the child sets, and the test reads."""

    def __init__(self):
        self._cell = memoryview(mmap.mmap(-1, 8)).cast("q")

    def add(self, amount=1):
        self._cell[0] += amount

    def __int__(self):
        return self._cell[0]


@contextmanager
def engine(without=(), is_small=True, mends=False):
    """Gives a patcher, and the paths of the first solution. Unless it `mends`, an answer that fails
    its checks is refused, where it would be found again without shortcuts.
    """
    solve, paths = GameSolver.solve, Tally()

    def solve_without(self, **options):
        self.shortcuts.drop(*without)
        solution = solve(self, **options)
        for dropped in solution.graph.attempt.shortcuts.reasons:  # pytest shows these on a failure.
            print(f"{dropped.shortcut} gave up at {dropped.place}, since {dropped.why}.")
        paths.add(0 if int(paths) else solution.graph.attempt.budget.paths)
        return solution

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GameSolver, "solve", solve_without)
        if is_small:
            lower_thresholds(patch)
        if not mends:
            patch.setattr("exactprob.engine.attempts._PLAINER", ())
        yield patch, paths


def skip_checks(patch):
    """Where the oracle judges, they only cost time."""
    patch.setattr(Checker, "check", lambda *_: "")


def is_right(game, may_be_partial=False):
    """Whether the engine's law is the oracle's. A partial one must enclose that."""
    law, true = exact_law(game.play, max_paths=MOST_PATHS, max_unexplored=1e-6), truth(game)
    slack = law.unexplored if may_be_partial else 0
    return law.keys() == true.keys() and all(law[x] <= true[x] <= law[x] + slack for x in true)


def paths_without(dropped, game):
    """It must have the same law."""
    is_own = game.shortcut in [each.name for each in dropped]
    with engine(dropped) as (patch, paths):
        skip_checks(patch)
        assert is_right(game, may_be_partial=game.is_endless and is_own), game.shortcut
    return int(paths)


def test_every_folder_and_every_shortcut_has_its_cases():
    folders = {found.name for found in pkgutil.iter_modules(shortcuts.__path__) if found.ispkg}
    assert set(FAMILIES) == folders
    assert {folder_of(kind.__module__) for kind in registry.FAMILIES if kind.shortcuts} == folders
    for family, cases in FAMILIES.items():
        kinds = classes_of(family, registry.Family)
        registered = {each.name for kind in kinds for each in kind.shortcuts}
        assert {game.shortcut for game in cases.small} == set(shortcuts_of(family)) == registered


@pytest.mark.slow_after(2)
@each_game()
def test_a_shortcut_saves_paths_and_equals_brute_force(family, game):
    assert len(truth(game)) > 1
    with engine() as (_, paths):
        assert is_right(game)
    assert 0 < int(paths) < paths_without([shortcuts_of(family)[game.shortcut]], game)
    with engine():
        assert exact_mean(game.play) == sum(x * chance for x, chance in truth(game).items())


def holds_one_of(family, code):
    if isinstance(code, tuple):
        return any(holds_one_of(family, part) for part in code)
    is_ours = isinstance(code, type) and issubclass(code, Freezable)
    return is_ours and folder_of(code.__module__) == family


@pytest.mark.slow_after(2)
@each_game()
def test_freezing_what_was_thawed_gives_the_same_code(family, game):
    thaw, held, changed = Builder.thaw, Tally(), Tally()

    def thaw_and_freeze(self, frozen):
        values = thaw(self, frozen)
        held.add(holds_one_of(family, frozen))
        again, substitutes = values, {}
        for abridge in self._attempt.part(registry.Families).each(registry.Family.abridge):
            again = abridge(again, substitutes)
        code, contents = Snapshots(self._attempt).freeze(again, substitutes, bool(frozen.kin))
        left = contents.urn.leave_in(None) if frozen.kin else 0
        changed.add(code._replace(kin=frozen.kin, left=left) != frozen)
        return values

    with engine() as (patch, _):
        skip_checks(patch)
        patch.setattr(Builder, "thaw", thaw_and_freeze)
        assert is_right(game)
    assert (bool(int(held)), int(changed)) == (game.is_held, 0)


def spy_on_witnesses(patch, family, change):
    """Counts how often one of the family's is filled in. Each of its draws is then changed."""
    record, filled = Walker.record, Tally()

    def record_changed(self, item, since=None):
        def witness(point, chance):
            filled.add()
            return map(change, decided([item], point, chance))

        record(self, witness if self.log is not None and is_running(family) else item, since)

    patch.setattr(Walker, "record", record_changed)
    return filled


@pytest.mark.slow_after(2)
@each_game()
def test_the_simulator_gives_each_paths_outcome_on_its_witnesses(family, game):
    with engine() as (patch, _):
        filled = spy_on_witnesses(patch, family, lambda draw: draw)
        law = exact_law(game.play)
    assert "The simulator gave the same outcome on the draws of" in law.checked
    assert bool(int(filled)) == game.is_recorded


def least(draw):
    """A draw of the same shape, so that only the simulator's outcome can show the difference."""
    if type(draw) is Positions:
        return Positions(draw.size, list(range(len(draw.places))))
    return Choice(draw.size, 0) if type(draw) is Choice else draw


@pytest.mark.slow_after(1)
@each_game(lambda game: game.is_recorded)
def test_a_false_witness_is_caught(family, game):
    with engine() as (patch, _):
        spy_on_witnesses(patch, family, least)
        with pytest.raises(OutOfReachError, match="does not match real runs"):
            exact_law(game.play)


def favour_the_first_branch(patch, family):
    pick = Walker.pick

    def skewed(self, weights, total):
        if is_running(family):
            weights, total = [20 * weights[0], *weights[1:]], total + 19 * weights[0]
        return pick(self, weights, total)

    patch.setattr(Walker, "pick", skewed)


def lose_what_was_learned(patch, family):
    """Each stand-in is frozen as the first of its class was, as if a slot had been left out."""
    encode, firsts = Snapshots._encode_ours, {}

    def as_the_first(self, value, kind):
        code = encode(self, value, kind)
        return firsts.setdefault(kind, code) if folder_of(kind.__module__) == family else code

    patch.setattr(Snapshots, "_encode_ours", as_the_first)


def one_too_many(operator):
    return lambda self, other: operator(self, other + 1 if type(other) is int else other)


def miscount(patch, family):
    for kind in classes_of(family, Freezable):
        for name in vars(kind).keys() & {"__add__", "__gt__"}:
            patch.setattr(kind, name, one_too_many(vars(kind)[name]))


def reversing(hook):
    return lambda *call: found[::-1] if type(found := hook(*call)) is list else found


def reverse_what_built_ins_give(patch, family):
    for kind in classes_of(family, registry.Family):

        def built_ins(self, right=kind.built_ins):
            return {function: reversing(hook) for function, hook in right(self).items()}

        patch.setattr(kind, "built_ins", built_ins)


FAULTS = (favour_the_first_branch, lose_what_was_learned, miscount, reverse_what_built_ins_give)


def is_wrong_with(fault, family, game, is_checked):
    with engine(mends=True) as (patch, _), suppress(OutOfReachError):
        fault(patch, family)
        if not is_checked:
            skip_checks(patch)
        return not is_right(game, may_be_partial=game.is_endless)
    return False


@pytest.mark.slow_after(2)
@each_game()
def test_a_planted_fault_never_comes_out_as_an_answer(family, game):
    """At least one of the faults must give a wrong law when the checks are off."""
    harmful = [fault for fault in FAULTS if is_wrong_with(fault, family, game, is_checked=False)]
    assert harmful
    assert [fault for fault in harmful if is_wrong_with(fault, family, game, is_checked=True)] == []


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_small_game_has_the_same_law_without_the_family(family):
    for _, game in GAMES:
        paths_without(shortcuts_of(family).values(), game)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("family", FAMILIES)
def test_one_game_needs_the_family(family):
    _, large, mean = FAMILIES[family]
    with engine(is_small=False):
        assert exact_mean(large, max_paths=MOST_PATHS) == mean
    with (
        engine(shortcuts_of(family).values(), is_small=False),
        pytest.raises(OutOfReachError, match=r"paths|too many to follow"),
    ):
        exact_mean(large, max_paths=MOST_PATHS)
