"""Whole rows of a table, as outcomes with one field for each named column."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from exactprob.core.fields import named_rows
from exactprob.errors import InputError
from exactprob.recorded.columns import folded
from exactprob.recorded.reading import read_outcomes
from exactprob.recorded.request import Chunk


class _HeaderFound(BaseException):
    """Ends the reading, past the readers' own handlers."""


def column_names(source: str | os.PathLike[str], counts: Any) -> list[str]:
    """Those of the outcomes. Standard input can be read only once, so it shows none."""
    names: list[str] = []

    def stop(header: Sequence[str]) -> None:
        names.extend(name.strip() for name in header if name.strip())
        raise _HeaderFound

    try:
        if source != "-":
            list(islice(read_outcomes(source, numeric=False, on_header=stop), 1))
    except (_HeaderFound, InputError):
        pass  # The real reading will meet any fault, with the user's own settings.
    return [name for name in names if counts is None or folded(name) != folded(str(counts))]


def read_rows(
    source: str | os.PathLike[str], names: Collection[str], **settings: Any
) -> Iterator[Chunk]:
    """Each column is read by itself, so that it is held to the same rules as a lone one."""
    columns = [read_outcomes(source, column=name, **settings) for name in names]
    for chunks in zip(*columns, strict=True):
        values = dict(zip(names, (chunk.values for chunk in chunks), strict=True))
        yield chunks[0]._replace(values=named_rows(values, "Row"))
