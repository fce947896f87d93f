"""Runs a program in the guarded child, and brings back what became of its loops."""

import builtins
import difflib
import math
import os
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from time import process_time
from types import ModuleType
from typing import Any, NoReturn

from exactprob.core.generators import new_generator
from exactprob.core.reachable import Reachable
from exactprob.core.simulator import read_simulator
from exactprob.errors import InputError, OutOfReachError
from exactprob.process.child import run_in_child
from exactprob.process.keeping import Limits, StoppedError
from exactprob.process.supervising import Progress
from exactprob.programs.confining.console import (
    Entropy,
    Keyboard,
    Pictures,
    Screen,
    without_widgets,
    without_windows_or_waits,
)
from exactprob.programs.confining.scratch_folder import ScratchFolder
from exactprob.programs.confining.write_guard import TrialGuard
from exactprob.programs.hosting.entry_check import Workshop
from exactprob.programs.hosting.hooking import HOOK, HookedCode
from exactprob.programs.hosting.loop_entries import RunPlan, RunRecord
from exactprob.programs.hosting.loop_watch import LoopWatch
from exactprob.programs.hosting.script_files import CodeCell, show_last_value, show_value
from exactprob.programs.lifting.belongings import belongings_of
from exactprob.programs.lifting.duplicating import UncopiedError, duplicate
from exactprob.programs.lifting.turn_function import own_decimal_context
from exactprob.source.ownership import Author, author_of_file
from exactprob.source.place import Place
from exactprob.source.written_function import signature_of
from exactprob.wording import Option

_PLOTTING = ("matplotlib", "pylab", "seaborn", ".plot", ".hist(")
_POLL_SECONDS = 0.05
_AFTER_A_REFUSAL = 3
"""Seconds in which another loop may yet be found. One that is named by its line has all."""


@dataclass(frozen=True)
class UserProgram:
    """A file, a function of a file, or a function."""

    name: str
    path: Path | None = None
    cells: Sequence[CodeCell] = ()
    function: Callable[..., object] | str | None = None
    arguments: Mapping[str, object] | None = field(default_factory=dict)
    """For a function of the file. With None it is copied, and not called."""
    inputs: Sequence[str] = ()

    @property
    def title(self) -> str:
        """For messages. `name` is an identifier."""
        return self.path.name if self.path and not self.function else self.name


def run_program(program: UserProgram, plan: RunPlan) -> RunRecord:
    with tempfile.TemporaryDirectory(prefix="exactprob-", ignore_cleanup_errors=True) as scratch:
        task = partial(_host, program, plan, scratch, os.getcwd())
        title = Progress(f"Running {program.title}")
        try:
            return run_in_child(task, Limits(plan.max_seconds), title, {})
        except StoppedError as error:
            raise OutOfReachError(
                f"{program.title} could not be run to its loop. {error}"
            ) from None


def _host(program: UserProgram, plan: RunPlan, scratch: str, folder: str, _: object) -> RunRecord:
    return _ProgramHost(program, plan, scratch, folder).run()


class _ProgramHost:
    """The program has a thread of its own, so that it can be left there, whatever it catches."""

    def __init__(self, program: UserProgram, plan: RunPlan, scratch: str, folder: str) -> None:
        self._program, self._plan = program, plan
        self._is_over, self._screen = threading.Event(), Screen()
        self._pictures = Pictures(plan.keeps_figures)
        self._error: InputError | None = None
        sys.dont_write_bytecode = True
        without_windows_or_waits(
            self._screen, Keyboard(program.inputs, self._screen, self._unanswered)
        )
        if program.path is not None and program.path.suffix == ".ipynb":
            folder = str(program.path.parent)
        self._files = ScratchFolder(scratch)
        self._files.install(folder)
        shared = set(sys.modules) - ({"__main__", program.path.stem} if program.path else set())
        self._shop = Workshop(HookedCode(), Entropy(plan.salt), self._files, shared)
        self._shop.entropy.restart(str(plan.salt))
        self._shop.entropy.mark(False)
        self._watch = LoopWatch(program.name, plan, self._shop, self._screen, self._stop)
        setattr(builtins, HOOK, self._watch)

    def run(self) -> RunRecord:
        record, end = self._watch.record, process_time() + self._plan.max_seconds
        last = math.inf
        threading.Thread(target=copy_context().run, args=[self._play], daemon=True).start()
        while not self._is_over.wait(_POLL_SECONDS):
            if not record.entries and self._watch.has_refused_a_long_loop:
                last = min(last, process_time() + _AFTER_A_REFUSAL)
                if process_time() > last:
                    break
            if process_time() > end:
                record.ending = f"it was stopped after {self._plan.max_seconds:g} s"
                break
        if self._error is not None:
            raise self._error
        return replace(
            record,
            entries=list(record.entries),
            refused=dict(record.refused),
            has_drawn=self._shop.entropy.has_drawn()
            or (self._shop.entropy.has_seeded and not record.entries),
            repeated_seed=self._shop.entropy.repeated_seed(),
            has_read_back=self._files.reads > 0,
            output=self._screen.text,
            figures=list(self._pictures.kept),
            has_figures=self._pictures.count > 0,
            written=sorted(self._files.written),
        )

    def _play(self) -> None:
        ending = None
        try:
            try:
                self._execute()
            finally:
                self._pictures.keep()
        except SystemExit as stop:
            said = sys.stderr.text.strip().rpartition("\n")[2]  # type: ignore[union-attr]
            ending = f"it exited with {said or stop.code!r}" if stop.code else None
        except BaseException as error:
            ending = f"{_last_place(error)} raised {type(error).__name__}: {error}"
        self._stop(ending)

    def _execute(self) -> None:
        program, function = self._program, self._program.function
        if "matplotlib.pyplot" in sys.modules or any(
            x in y.text for x in _PLOTTING for y in program.cells
        ):
            self._pictures.watch()
        if any("tqdm" in cell.text and "notebook" in cell.text for cell in program.cells):
            without_widgets()
        if program.path is not None:
            self._watch.is_on, self._screen.is_muted = function is None, function is not None
            namespace = self._run_file(program.path)
            if isinstance(function, str):
                self._watch.begin()
                self._use(self._find(namespace, function), namespace)
        elif callable(function):
            for reached in Reachable(function).functions:
                self._shop.code.hook_function(reached)
            self._use(function, {})

    def _run_file(self, path: Path) -> dict[str, Any]:
        is_main = self._program.function is None or path.suffix == ".ipynb"
        name = "__main__" if is_main else f"_user_{path.stem.replace('.', '_')}"
        module = sys.modules[name] = ModuleType(name)
        module.__file__, sys.argv = str(path), [str(path)]
        sys.path.insert(0, str(path.parent))
        if path.suffix == ".ipynb":
            vars(builtins).update(display=show_value, show_value_=show_value, get_ipython=_Shell)
        for done, cell in enumerate(self._program.cells, 1):
            tree, self._shop.code.later = cell.tree, [x.tree for x in self._program.cells[done:]]
            if path.suffix == ".ipynb":
                show_last_value(tree, cell.text)
            exec(self._shop.code.compiled(tree, cell.file), vars(module))
            if path.suffix == ".ipynb":
                self._pictures.keep()
        return vars(module)

    def _find(self, namespace: dict[str, Any], name: str) -> Callable[..., object]:
        if not callable(function := namespace.get(name)):
            nearest = difflib.get_close_matches(
                name, [x for x, y in namespace.items() if callable(y)], 1
            )
            hint = f"Did you mean {nearest[0]}?" if nearest else "Check its name."
            self._error = InputError(
                f"{os.path.basename(str(self._program.path))} has no function {name}. {hint}"
            )
            self._stop(None)
        return function

    def _use(self, function: Callable[..., object], namespace: dict[str, Any]) -> None:
        if self._program.arguments is not None:
            before = self._files.contents()
            result = _called(partial(function, **self._program.arguments))
            self._watch.record.unheard = self._files.unheard_since(before)
            if result is not None:
                print(result)
                self._watch.note_result(result)
        else:
            tree_of = self._shop.quiet_trees()
            getattr(function, "__dict__", {})["guard"] = TrialGuard()
            reach = belongings_of(function, tree_of)
            try:
                setting = self._shop.environment.lost_to(reach.words)
                if setting or own_decimal_context():
                    raise UncopiedError(setting or "its script's context for decimals")
                self._watch.record.function = duplicate(
                    function, namespace, reach, tree_of, self._shop.shared_modules
                )
            except UncopiedError as error:
                self._error = InputError(
                    f"{self._program.name} uses {error}, which cannot be copied out of its script. "
                    "Make that inside the function, or put the script's own work under "
                    'if __name__ == "__main__":'
                )

    def _unanswered(self, prompt: str) -> NoReturn:
        asked = f"asks {prompt.strip()!r}" if prompt.strip() else "asks for input"
        given = len(self._program.inputs)
        self._stop(
            f"it {asked}{f', after its {given} answers' if given > 1 else ''}. Give an answer to "
            f"each question, in order, with {Option('inputs', '[...]')}"
        )

    def _stop(self, ending: str | None) -> NoReturn:
        self._watch.record.ending = ending
        self._is_over.set()
        while True:
            threading.Event().wait()


class _Shell:
    """What an exported notebook gets from `get_ipython()`. Its magics do nothing."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *_, **__: None


def _called(function: Callable[..., object]) -> object:
    """With a new generator, if it wants one."""
    parameter = signature_of(function).parameters.get("rng")
    if parameter is None or parameter.default is not parameter.empty:
        return function()
    kind = read_simulator(function).generator or "python"
    return function(rng=new_generator(kind))


def _last_place(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [x for x in frames if author_of_file(x.filename) is Author.USER]
    return Place(own[-1].filename, own[-1].lineno or 0).where if own else "it"
