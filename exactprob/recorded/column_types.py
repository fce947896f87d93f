"""Which of a column's cells are text, although they spell a number or a truth value.

It rests on the whole column, and not on its first rows: what is learned late starts the reading
again, and is kept from one reading to the next.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NoReturn

# Spreadsheets write truth in their own language.
_WORDS = (
    *(("true", "false"), ("yes", "no"), ("wahr", "falsch"), ("vrai", "faux"), ("waar", "onwaar")),
    *(("verdadero", "falso"), ("verdadeiro", "falso"), ("vero", "falso")),
)
TRUTH_WORDS = {word: word == pair[0] for pair in _WORDS for word in pair}
TRUTH_LETTERS = {"t": True, "f": False, "y": True, "n": False}


class ReadAgain(Exception):
    """A column's type has changed since its first cells were read. The message says why."""


@dataclass
class ColumnType:
    """It only ever learns more, so a file is read again a few times at most."""

    as_text: bool | None = None
    """Whether `of` and `given` use it as text, or as values, once they have shown which."""
    is_read: bool = False
    """Whether they are known to read it, although it has a missing value."""
    has_text: bool = False
    has_labels: bool = False
    """Whether it has text that is an outcome of the claim."""
    letters: set[str] = field(default_factory=set)
    fewest_digits: float = math.inf

    def see(self, cell: str, *, is_text: bool, is_label: bool) -> None:
        """`is_text` is for a cell that can be nothing else."""
        if is_text:
            self.has_labels |= is_label
            self.has_text |= not is_label
        elif cell.isdigit():
            self.fewest_digits = min(self.fewest_digits, len(cell))
        elif cell.casefold() in TRUTH_LETTERS:
            self.letters.add(cell)

    def keeps(self, cell: str) -> bool:
        """Beside H, T is tails, and beside t an allele. Beside 0, 00 is another pocket."""
        if self.as_text:
            return True
        if is_padded(cell):
            return len(cell) > self.fewest_digits
        if cell.casefold() in TRUTH_LETTERS:
            is_one_pair = any(self.letters <= set(pair) for pair in ("TF", "tf", "YN", "yn"))
            return self.has_text or self.has_labels or not is_one_pair
        return cell.casefold() in TRUTH_WORDS and self.has_text and self.as_text is None


class UnreadCell:
    """Stands for each cell of a column that cannot be read, for as long as nothing needs it."""

    def __init__(self, kind: ColumnType, cause: str) -> None:
        self._kind, self._cause = kind, cause

    def read(self, *_: object) -> NoReturn:
        self._kind.is_read = True
        raise ReadAgain(self._cause)

    # A row that is handed on whole is counted, taken for numbers, or shown.
    __hash__ = __eq__ = __bool__ = __float__ = __repr__ = read


def is_padded(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == "0" and cell.isdigit()


def truth_in(cell: str) -> bool | None:
    return TRUTH_WORDS.get(word := cell.casefold(), TRUTH_LETTERS.get(word))
