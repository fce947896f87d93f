"""Lifts one entry of a loop, and holds the trial against the real loop on the same draws."""

import ast
import copy
import pickle
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import partial
from itertools import product
from types import FunctionType
from typing import Any

import numpy as np

from exactprob.programs.confining.console import Entropy
from exactprob.programs.confining.generator_states import seed_afresh, set_state, state_of
from exactprob.programs.confining.scratch_folder import ScratchFolder
from exactprob.programs.confining.write_guard import TrialGuard
from exactprob.programs.hosting.hooking import HookedCode
from exactprob.programs.hosting.loop_entries import LiftedEntry
from exactprob.programs.hosting.process_settings import Environment, PlayedTurns
from exactprob.programs.hosting.unseen_calls import UnseenCalls
from exactprob.programs.lifting.belongings import belongings_of, values_in_sight
from exactprob.programs.lifting.duplicating import UncopiedError, duplicate
from exactprob.programs.lifting.fingerprints import settings_of
from exactprob.programs.lifting.loop_shapes import LoopShape
from exactprob.programs.lifting.quieting import quiet
from exactprob.programs.lifting.replayed_turns import ReplayedTurns
from exactprob.programs.lifting.tally_forms import (
    LoopTally,
    TallyForm,
    amounts_in,
    are_alike,
    copy_of,
    with_outcomes,
)
from exactprob.programs.lifting.tally_search import start_value
from exactprob.programs.lifting.turn_function import LoopScope, NoDrawError, Turn, UnliftableError
from exactprob.programs.turn_proof.stale_reads import stale_reads
from exactprob.source.place import Place
from exactprob.source.syntax_trees import clone

_CHECK_SECONDS = 0.25
_UNSET = re.compile(r"variable '(\w+)' where it is not|name '(\w+)' is not defined")


@dataclass(frozen=True)
class Workshop:
    """What the lifting of every entry needs of the run."""

    code: HookedCode
    entropy: Entropy
    files: ScratchFolder
    shared_modules: Collection[str]
    """Those that the caller has too."""
    environment: Environment = field(default_factory=Environment)

    def quiet_trees(self, tried: Collection[str] = ()) -> Callable[[FunctionType], Any]:
        """Gives each function's tree, without what only prints, as its names stand now."""
        trees: dict[FunctionType, Any] = {}

        def tree_of(function: FunctionType) -> Any:
            if function not in trees:
                if (tree := clone(self.code.definition(function))) is not None:
                    sight = values_in_sight(function)
                    tree.body = quiet(tree.body, sight, tree.name in tried) or [ast.Pass()]
                trees[function] = tree
            return trees[function]

        return tree_of


class EntryCheck:
    """Plays some trials when it is made, and leaves the program and its generators as they were."""

    def __init__(
        self, shape: LoopShape, scope: LoopScope, name: str, shop: Workshop, turns: int, of: int
    ) -> None:
        self._shape, self._name, self._shop = shape, name, shop
        self._tree_of = shop.quiet_trees(shop.code.tried_in(shape.body))
        self.turn = Turn(shape, scope, self._tree_of, of)
        if not turns:
            raise UnliftableError("has no number of turns that is fixed beforehand")
        if setting := shop.environment.lost_to(self.turn.reach.words):
            raise UnliftableError(
                f"reads {setting} in each turn. Read it into a variable before the loop"
            )
        self._starts = [
            copy_of(x, start_value(x.path, self.turn.values)) for x in self.turn.tallies
        ]
        self._generators = [x for _, x in self.turn.reach.own_generators]
        has_drawn = shop.entropy.has_drawn()
        before, reads = shop.entropy.state(), shop.files.reads
        self._carried: set[str] = set()
        self._restoring: bytes | None = None
        try:
            while not self._has_played(turns, before):
                pass
        finally:
            shop.entropy.restore(before)
            shop.entropy.mark(has_drawn)
        if shop.files.reads != reads:
            raise UnliftableError("reads a file that the program itself has written")
        if self._after == (before, self._states_before) and not self.carried:
            raise NoDrawError

    def _has_played(self, turns: int, state: tuple[Any, ...]) -> bool:
        """False if a variable turns out to be read before it is set."""
        trial = self._copy()
        reach = belongings_of(trial)
        generators = [x for _, x in reach.own_generators]
        play: Callable[[], object] = trial
        if passed := self.turn.passed_generator():
            generators = [copy.deepcopy(passed[1])]
            play = partial(trial, generators[0])
        self._states_before = sorted(map(state_of, generators))
        self._at_entry = belongings_of(untouched := pickle.loads(self._pickled))
        arguments = pickle.dumps(generators if passed else [])
        test = ReplayedTurns(play, reach, partial(self._rewind, generators))
        self._shop.entropy.restore(state)  # Copying a NumPy generator takes entropy.
        calls, files = UnseenCalls(reach), self._shop.files.contents()
        try:
            with calls.watching():
                test.play(turns, _CHECK_SECONDS)
        except Exception as error:
            unset = _UNSET.search(str(error)) if isinstance(error, NameError) else None
            if unset and unset[1] and unset[1] not in self._carried:
                self._carried.add(unset[1])
                return False
            raise UnliftableError(self._failure(error)) from None
        self._require_no_writes(calls, files)
        self.outcomes = test.outcomes
        self._after = self._shop.entropy.state(), sorted(map(state_of, generators))
        moved = (old for old, new in zip(state, self._after[0], strict=True) if old != new)
        self._start = hash((repr(list(moved)), *self._states_before))
        can_replay = self._after[0][0] == state[0] and _is_plain(self.outcomes)
        played = PlayedTurns(self._pickled, arguments, state[1:], self.outcomes)
        self._played = played if can_replay else None
        self.carried = sorted(self.turn.carried | self._carried) or test.changed_in_libraries()
        self.doubts: Mapping[str, Place] = {}
        self._scratch: set[str] = set()
        self._changed = set(test.changed)
        self._arguments = generators if passed else []
        if not self.carried:
            self._judge(untouched, self._arguments, test)
        return True

    def _require_no_writes(self, calls: UnseenCalls, before: Mapping[str, object]) -> None:
        """What a library writes through Python, such as a cache as it is imported, was heard."""
        for name in self._shop.files.unheard_since(before):
            raise UnliftableError(f"writes {name}, and so each trial would change your files")
        if callee := calls.first():
            raise UnliftableError(
                f"calls {callee} where no checked turn has, and that could change your files"
            )

    def unfinished(self) -> set[str]:
        """All but the tallies that would be otherwise, had the loop played every turn."""
        trial = pickle.loads(self._pickled)
        found = stale_reads(trial, self._arguments, belongings_of(trial), self.turn.held)
        changed = {*found.written, *self._changed} - set(self.turn.held)
        changed -= set(found.reordered)
        return changed | self.turn.unfinished()

    def _judge(self, trial: FunctionType, arguments: list[Any], test: ReplayedTurns) -> None:
        """What the source leaves in doubt is carried, if real turns show a difference."""
        found = stale_reads(trial, arguments, self._at_entry, self.turn.held)
        self._scratch = {*found.written, *test.changed, *self.turn.held}
        arrays = self.turn.reach.of_type(np.ndarray)
        for (one, a), (other, b) in product([x for x in arrays if x[0] in self._scratch], arrays):
            if a is not b and np.may_share_memory(a, b):
                raise UnliftableError(f"changes {one}, and also reads it as {other}")
        unforeseen = sorted(test.changed - found.written - set(self.turn.held))
        self.doubts = found.doubts or dict.fromkeys(unforeseen, self._shape.place)
        if not test.repeat():
            changed = [x for x in self.doubts if x in found.written or x in test.changed]
            self.carried = changed or sorted(test.changed - set(self.turn.held))
            if not self.carried:
                objects = self.turn.reach.objects.values()
                cached = [x for x, y in objects if hasattr(type(y), "cache_info")]
                raise UnliftableError(
                    "gave its tallies another value when a turn was repeated on the same draws"
                    + (f". It calls {cached[0]}, which keeps results in a cache" if cached else "")
                )
        if found.reordered and not (self.doubts or self.carried):
            # No turn sees the old order, so this changes no chance. A seed then decides each trial.
            self._copy(found.reordered)
            self._restoring = self._pickled
            self._copy([x for x in found.reordered if self.turn.has_to_itself(x)])

    def _failure(self, error: Exception) -> str:
        if isinstance(error, PermissionError) and str(error).startswith("a trial may not"):
            return f"cannot be repeated apart from its program, since {error}"
        if carried := self.turn.carried | self._carried:
            return f"carries {min(carried)} from turn to turn, and a turn raised {error!r}"
        return f"had a turn that raised {error!r}"

    def _copy(self, decks: Sequence[str] = ()) -> FunctionType:
        trial = self.turn.function(self._name, self._carried, decks)
        vars(trial)["guard"] = TrialGuard()
        try:
            self._pickled = duplicate(
                trial, trial.__globals__, self.turn.reach, self._tree_of, self._shop.shared_modules
            )
            return pickle.loads(self._pickled)
        except UncopiedError as error:
            raise UnliftableError(f"uses {error}, which cannot be copied") from None
        except Exception as error:
            raise UnliftableError(f"uses something that cannot be copied ({error})") from None

    def _rewind(self, generators: list[Any]) -> Callable[[], None]:
        shared, own = self._shop.entropy.state(), list(map(state_of, generators))

        def rewind() -> None:
            self._shop.entropy.restore(shared)
            for generator, state in zip(generators, own, strict=True):
                set_state(generator, state)

        return rewind

    def compare(self, values: Mapping[str, Any], indices: Sequence[Any]) -> None:
        """Call it after as many turns of the real loop, with what its names then stand for."""
        played = [(self.by_name(outcome), 1) for outcome in self.outcomes]
        for tally, start in zip(self.turn.tallies, self._starts, strict=True):
            total = start_value(tally.path, values)
            if (
                isinstance(total, np.number)
                and total.itemsize < 8
                and type(start) is not type(total)
            ):
                raise UnliftableError(
                    f"turns {tally.name} into a NumPy {total.dtype}, which may not hold the total. "
                    "Convert what it adds with int() or float()"
                )
            try:
                lifted = self.added(tally, start, [(x[tally.name], n) for x, n in played], indices)
                is_same = are_alike(lifted, total)
            except Exception:
                is_same = False
            if not is_same:
                raise UnliftableError(
                    f"gave {tally.name} another value than its turns do one at a time, on the same "
                    "draws"
                )
        if self._after != (self._shop.entropy.state(), sorted(map(state_of, self._generators))):
            raise UnliftableError("drew other numbers than its turns do one at a time")

    def by_name(self, outcome: Any) -> Mapping[str, Any]:
        tallies = self.turn.tallies
        return {tallies[0].name: outcome} if len(tallies) == 1 else outcome

    def added(
        self, tally: LoopTally, start: Any, counts: list[tuple[Any, Any]], indices: Sequence[Any]
    ) -> Any:
        return with_outcomes(tally, start, [(self._own(x), n) for x, n in counts], indices)

    def final_values(
        self, counts: Mapping[str, list[tuple[Any, Any]]], indices: Sequence[Any]
    ) -> dict[str, Any]:
        """Each tally by its path, as it would be if the loop had had just these outcomes."""
        values = {}
        for tally, start in zip(self.turn.tallies, self._starts, strict=True):
            value = self.added(tally, start, counts[tally.name], indices)
            if isinstance(start, np.ndarray):
                value = np.array(value, start.dtype if len(start) == len(value) else None)
            values[tally.path] = value
        return values

    def _own(self, outcome: Any) -> Any:
        """With the program's own Enum members, for those of the trial's copy."""
        if isinstance(outcome, Enum):
            kinds = [x for _, x in self.turn.reach.of_type(type)] + self.turn.reach.enums
            own = next((x for x in kinds if x.__qualname__ == type(outcome).__qualname__), None)
            return outcome if own is None else own[outcome.name]
        if type(outcome) is dict:
            return {self._own(key): self._own(x) for key, x in outcome.items()}
        return type(outcome)(map(self._own, outcome)) if type(outcome) in (tuple, list) else outcome

    def seed_afresh(self) -> None:
        for generator in self._generators:
            seed_afresh(generator)

    def _with_keys(self, tally: LoopTally, start: Any) -> LoopTally:
        if tally.form is not TallyForm.AMOUNTS:
            return tally
        added = [start, *(self.by_name(outcome)[tally.name] for outcome in self.outcomes)]
        keys = [key for amounts in added for key in amounts_in(amounts)]
        is_plain = all(isinstance(key, int | float | str | tuple | np.generic) for key in keys)
        return replace(tally, keys=list(dict.fromkeys(keys)) if is_plain else ())

    def entry(self, turns: int) -> LiftedEntry:
        return LiftedEntry(
            self._shape.place,
            turns,
            list(map(self._with_keys, self.turn.tallies, self._starts)),
            self._pickled,
            self._restoring or self._pickled,
            self.carried,
            sorted(self.turn.records),
            settings_of(self._at_entry, () if self.carried else self._scratch - {*self.doubts}),
            len(self.outcomes),
            {} if self.carried else self.doubts,
            self.outcomes[1:] if self.carried and _is_plain(self.outcomes) else (),
            self._played,
            self._shape.goal,
            self._start,
        )


def _is_plain(value: object) -> bool:
    """Whether it means the same in another process."""
    if isinstance(value, dict | list | tuple):
        parts = value.items() if isinstance(value, dict) else value
        return type(value) in (dict, list, tuple) and all(map(_is_plain, parts))
    kinds = (bool, int, float, str, type(None), Decimal, Fraction)
    return isinstance(value, np.generic) or type(value) in kinds
