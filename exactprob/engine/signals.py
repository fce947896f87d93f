"""How the engine breaks out of a simulator, and how it says where."""

import os
import sys
import sysconfig
from types import FrameType

from exactprob.core.source import Place
from exactprob.engine.shortcuts import Drift, Droppable
from exactprob.errors import OutOfReachError

USE_VERIFY = "Check it by sampling instead, with verify()."
ENGINE_FOLDER = os.path.dirname(__file__)
_OURS = os.path.dirname(ENGINE_FOLDER) + os.sep
_STANDARD = sysconfig.get_path("stdlib")


class Signal(BaseException):
    """Breaks out of a simulator. It is no `Exception`, so that the simulator's own `except
    Exception` lets it through.
    """


class Refusal(Signal):
    """No exact answer can be given."""

    error_type = OutOfReachError

    def __init__(self, reason: str, remedy: str = USE_VERIFY, place: Place | None = None) -> None:
        self.reason, self.remedy = reason, remedy
        self.place = place or current_place()

    def error(self, fallback: Place | None) -> OutOfReachError:
        place = self.place or fallback
        return self.error_type(
            "\n".join([self.reason, *([f"  {place}"] if place else []), self.remedy])
        )


class Cut(Refusal):
    """This path cannot be followed further. A partial law may count its mass as unexplored."""


class Retry(Signal):
    """A shortcut does not suit this simulator, so the work starts again without it."""

    def __init__(self, shortcut: Droppable) -> None:
        self.shortcut = shortcut


class Guess(Signal):
    """The states seem to grow without end, so the work starts again with a guess at why."""

    def __init__(self, drift: Drift) -> None:
        self.drift = drift


class Drawn(Signal):
    """The simulator does draw from the argument that was suspected of being no generator."""


def is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    generated = package.startswith("namedtuple_")
    if generated or file.startswith((_OURS, "<frozen")) or package in {"numpy", "sympy"}:
        return False
    return not (file.startswith(_STANDARD) and package in sys.stdlib_module_names)


def current_place() -> Place | None:
    """The simulator's line that is running now, or None when only the engine is running."""
    place = None
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if place is None and is_users(frame):
            place = Place(frame.f_code.co_filename, frame.f_lineno)
        elif place is not None and frame.f_code.co_filename.startswith(ENGINE_FOLDER):
            return place
        frame = frame.f_back
    return None


def place_of_error(error: BaseException) -> Place | None:
    place, trace = None, error.__traceback__
    while trace is not None:
        if is_users(trace.tb_frame):
            place = Place(trace.tb_frame.f_code.co_filename, trace.tb_lineno)
        trace = trace.tb_next
    return place
