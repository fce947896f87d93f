"""What a program has for a keyboard, a screen and a source of entropy. Only for a child process."""

import builtins
import importlib
import io
import os
import random
import sys
import time
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from traceback import walk_stack
from typing import Any, NoReturn

import numpy as np

from exactprob.programs.confining.generator_states import state_of
from exactprob.programs.confining.scratch_folder import Replacement
from exactprob.source.ownership import Author, author_of_file

_MOST_CHARACTERS = 200_000
_MOST_FIGURES = 12
_MOST_GENERATORS = 20
_SCREEN_COMMANDS = ("clear", "cls", "pause")


class Screen(io.TextIOBase):
    """Keeps the start of what is printed."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.text, self.is_muted = "", False

    def write(self, text: str) -> int:
        if not self.is_muted and len(self.text) < _MOST_CHARACTERS:
            self.text += text
            self.text += "\n...\n" if len(self.text) >= _MOST_CHARACTERS else ""
        return len(text)

    def reconfigure(self, **_: object) -> None:
        """It takes any text already."""


class Keyboard(io.TextIOBase):
    """Types the given answers. `when_empty` is called with the prompt that has none."""

    def __init__(
        self, answers: Sequence[str], screen: Screen, when_empty: Callable[[str], NoReturn]
    ) -> None:
        self._answers, self._screen, self._when_empty = answers, screen, when_empty
        self.used = 0

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        if self.used == len(self._answers):
            self._when_empty(self._screen.text.rstrip().rpartition("\n")[2])
        self.used += 1
        self._screen.write(line := f"{self._answers[self.used - 1]}\n")
        return line

    def read(self, size: int | None = -1) -> str:
        return "".join(self.readline() for _ in range(max(1, len(self._answers) - self.used)))


class Pictures:
    """Matplotlib's figures, each kept as a PNG when it would have been shown."""

    def __init__(self, is_wanted: bool) -> None:
        self.kept: list[bytes] = []
        self.count = 0
        self._is_wanted, self._is_watching = is_wanted, False

    def watch(self) -> None:
        """Call it before the program's `plt.show` is looked up."""
        if not self._is_watching:
            self._is_watching = True
            import matplotlib.pyplot as plt

            plt.switch_backend("agg")
            Replacement(plt, "show", lambda *_, **__: self.keep())
            Replacement(plt, "close", self._closing)
            for name in ("pause", "switch_backend", "waitforbuttonpress", "ginput"):
                Replacement(plt, name, lambda *_, **__: None)

    def keep(self) -> None:
        if self._is_watching:
            sys.modules["matplotlib.pyplot"].close("all")

    def _closing(self, call: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        plt = sys.modules["matplotlib.pyplot"]
        current = plt.gcf()
        before = {number: plt.figure(number) for number in plt.get_fignums()}
        plt.figure(current)
        call(*args, **kwargs)
        for number in sorted(before.keys() - set(plt.get_fignums())):
            self._keep(before[number])

    def _keep(self, figure: Any) -> None:
        self.count += bool(figure.axes)
        if self._is_wanted and figure.axes and len(self.kept) < _MOST_FIGURES:
            figure.savefig(file := io.BytesIO(), format="png", bbox_inches="tight")
            self.kept += [] if file.getvalue() in self.kept else [file.getvalue()]


class Entropy:
    """Gives each generator that the program does not seed a stream that can be had again.

    With a `salt`, the program's own seeds are changed too, which shows what depends on its draws.
    """

    def __init__(self, salt: int) -> None:
        self.source, self._salt = random.Random(0), salt
        self._aside = random.Random()
        self.has_seeded = False
        """Whether the program has seeded a generator, which may be its own."""
        self._last_seeds: deque[str] = deque(maxlen=_MOST_GENERATORS)
        self._seeded: list[Any] = []
        """Some generators of its own."""
        self._unseeded: list[tuple[Any, bytes]] = []
        """Some more, which it made without a seed, each with its state at the mark."""
        self.mark(False)
        seed = random.Random.seed

        def seeded(generator: random.Random, a: Any = None, version: int = 2) -> None:
            self.has_seeded |= a is not None and not _is_housekeeping()
            seed(generator, self._seed_for(a), version)
            self._watch(generator, a)

        random.Random.seed = seeded  # type: ignore[method-assign,assignment]
        Replacement(random, "seed", self._seed_shared)
        Replacement(np.random, "seed", self._seed_shared)
        Replacement(np.random, "default_rng", self._new_generator)
        Replacement(random, "_urandom", lambda _, size: self._source().randbytes(size))
        Replacement(np.random.bit_generator, "randbits", lambda _, k: self._source().getrandbits(k))
        Replacement(np.random.bit_generator, "_coerce_to_uint32_array", self._seed_words)
        if salt:
            vars(np.random)["RandomState"] = _with_other_seeds(self._seed_for)

    def _source(self) -> random.Random:
        return self._aside if _is_housekeeping() else self.source

    def _seed_for(self, seed: Any) -> Any:
        if seed is None:
            return self._source().getrandbits(32)
        return zlib.crc32(repr(seed).encode(), self._salt) if self._salt else seed

    def _seed_words(self, call: Any, seed: Any) -> Any:
        """Each seed of a `SeedSequence`, and so of any bit generator, comes through here."""
        self.has_seeded |= not _is_housekeeping()
        return call(seed) + np.uint32(self._salt)

    def _seed_shared(
        self, call: Any, a: Any = None, *more: Any, seed: Any = None, **named: Any
    ) -> None:
        has_drawn, has_seeded = self.has_drawn(), self.has_seeded
        call(self._seed_for(seed if a is None else a), *more, **named)
        self.has_seeded = has_seeded
        self.mark(has_drawn)

    def _new_generator(self, call: Any, seed: Any = None) -> Any:
        self._watch(generator := call(seed), seed)
        return generator

    def _watch(self, generator: Any, seed: Any) -> None:
        if _is_housekeeping():
            return
        if seed is None:
            has_room = len(self._unseeded) < _MOST_GENERATORS
            self._unseeded += [(generator, state_of(generator))] if has_room else []
            return
        self._last_seeds.append(repr(seed))
        if len(self._seeded) < _MOST_GENERATORS:
            self._seeded.append(generator)
            self._unmoved.append(state_of(generator))

    def repeated_seed(self) -> str | None:
        """The seed that the program has given to one new generator after another."""
        seeds = self._last_seeds
        return seeds[0] if len(seeds) == _MOST_GENERATORS and len(set(seeds)) == 1 else None

    def has_drawn(self) -> bool:
        """Whether a generator has moved since the mark, or another was made afresh."""
        return self.source.getstate() != self._undrawn[0] or self._has_watched_moved()

    def has_moved(self) -> bool:
        """Whether it has drawn a value since the mark. To make a generator is no such draw."""
        return self._has_watched_moved() or any(state_of(x) != y for x, y in self._unseeded)

    def _has_watched_moved(self) -> bool:
        has_moved = list(map(state_of, self._seeded)) != self._unmoved
        return self._has_drawn or has_moved or self.state()[1:] != self._undrawn[1:]

    def mark(self, has_drawn: bool) -> None:
        self._has_drawn, self._undrawn = has_drawn, self.state()
        self._unmoved = list(map(state_of, self._seeded))
        self._unseeded = [(generator, state_of(generator)) for generator, _ in self._unseeded]

    def restart(self, seed: str) -> None:
        has_seeded = self.has_seeded
        self.source.setstate(_stream(seed))
        random.seed()
        np.random.seed()
        self.has_seeded = has_seeded

    def state(self) -> tuple[Any, ...]:
        """That of the global generators too."""
        legacy: Any = np.random.get_state()
        kind, key, *rest = legacy
        return self.source.getstate(), random.getstate(), (kind, tuple(key.tolist()), *rest)

    def restore(self, state: tuple[Any, ...]) -> None:
        self.source.setstate(state[0])
        random.setstate(state[1])
        np.random.set_state(state[2])


def _is_housekeeping() -> bool:
    """Whether a library wants entropy while it is imported, or for the name of a file."""
    for frame, _ in walk_stack(sys._getframe()):
        if (
            frame.f_code.co_name == "_find_and_load"
            or frame.f_globals.get("__name__") == "tempfile"
        ):
            return True
        if author_of_file(frame.f_code.co_filename) is Author.USER:
            break
    return False


def _with_other_seeds(changed: Callable[[Any], Any]) -> type:
    """Passes for `RandomState`, which is compiled, and makes real ones."""
    real = np.random.RandomState

    class PassesForIt(type):
        def __call__(cls, seed: Any = None) -> Any:
            return real(seed if isinstance(seed, np.random.BitGenerator) else changed(seed))

        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, real)

        def __subclasscheck__(cls, kind: type) -> bool:
            return issubclass(kind, real)

    return PassesForIt("RandomState", (real,), {"__module__": "numpy.random"})


def _stream(seed: str) -> tuple[Any, ...]:
    """The state of a generator, made without `Random.seed`, which is the program's to use."""
    words = np.random.SeedSequence(list(seed.encode())).generate_state(624)
    return 3, (*words.tolist(), 624), None


def without_windows_or_waits(screen: Screen, keyboard: Keyboard) -> None:
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        os.environ.pop(name, None)
    os.environ.update(MPLBACKEND="agg", SDL_VIDEODRIVER="dummy", QT_QPA_PLATFORM="offscreen")
    sys.modules["_tkinter"] = None  # type: ignore[assignment]
    sys.stdin, sys.stdout, sys.stderr = keyboard, screen, Screen()
    warnings.simplefilter("ignore")
    Replacement(builtins, "input", lambda _, prompt="": _ask(screen, keyboard, str(prompt)))
    Replacement(time, "sleep", lambda call, _: call(0))
    Replacement(os, "system", lambda call, line: 0 if line in _SCREEN_COMMANDS else call(line))


def without_widgets() -> None:
    """A notebook's progress bars become those of a terminal."""
    with suppress(ImportError):
        plain = importlib.import_module("tqdm.std")
        bars = vars(importlib.import_module("tqdm.notebook"))
        bars.update(
            tqdm=plain.tqdm, tqdm_notebook=plain.tqdm, trange=plain.trange, tnrange=plain.trange
        )


def _ask(screen: Screen, keyboard: Keyboard, prompt: str) -> str:
    """A notebook or pytest has its own `input`, which must not be reached."""
    sys.audit("builtins.input", prompt)
    screen.write(prompt)
    return keyboard.readline()[:-1]
