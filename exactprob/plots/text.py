"""Labels that are safe to draw, and columns of text."""

import unicodedata
from collections.abc import Sequence

# Controls and surrogates are not legal in XML, and the direction overrides would reorder the
# numbers that follow a name.
_HIDDEN = {"Cc", "Cs", "Zl", "Zp"}
_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffe\uffff")


def visible(text: str, width: int | None = None) -> str:
    """The text on one line, with each invisible character as its escape, cut to the width."""
    if not text.isprintable():
        text = "".join(
            character.encode("unicode_escape").decode()
            if character in _OVERRIDES or unicodedata.category(character) in _HIDDEN
            else character
            for character in text
        )
    return text if width is None or len(text) <= width else text[: width - 1] + "…"


def visible_lines(text: str) -> str:
    """The same for each of its lines. A terminal obeys the escapes in what it is given."""
    return "\n".join(map(visible, text.split("\n")))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The indented lines of a table."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
