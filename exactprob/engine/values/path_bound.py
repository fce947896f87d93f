"""The base of the stand-ins that hold what one path has learned, and that no state can hold."""

from typing import Any, NoReturn

from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import LocalShortcut
from exactprob.engine.values.traps import set_fields


class PathBound:
    """Paths do not merge while one is live, and its shortcut is dropped if a loop needs them to."""

    attempt: Attempt
    shortcut: LocalShortcut

    def __init__(self, attempt: Attempt, shortcut: LocalShortcut, **fields: Any) -> None:
        set_fields(self, attempt=attempt, shortcut=shortcut, **fields)

    def given_to(self, builtin: Any) -> Any:
        """What `sum`, `min`, `max`, `sorted` or `set` gives for it alone."""
        self.give_up()

    def give_up(self, *_: Any, **__: Any) -> NoReturn:
        self.attempt.retry(self.shortcut, "the array is used for more than sums and counts")
