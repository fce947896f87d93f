"""A chunk of recorded outcomes, taken apart so that each column can be looked at alone."""

from __future__ import annotations

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from exactprob.core.fields import Fields
from exactprob.core.fields.column_rows import values_in
from exactprob.core.outcomes import read_outcome
from exactprob.recorded.misuse.readings import each_outcome


class ChunkByColumn:
    """An outcome that is no row is one column, whose name is None."""

    def __init__(self, outcomes: Any, cells: Mapping[Any, Any]) -> None:
        fields = getattr(getattr(outcomes, "dtype", None), "names", None)
        outcomes = outcomes if fields else values_in(outcomes)
        self.outcomes, self._cells, first = outcomes, cells, outcomes[0]
        self.is_row = bool(fields) or (type(first) is Fields and first.is_dataclass)
        self.is_mapping, self.names = self.is_row, list(fields or cells or [None])
        if not (fields or cells) and type(first) in (dict, Fields, tuple) and first:
            shape = len if type(first) is tuple else tuple
            if len(set(map(type, outcomes))) == 1 == len(set(map(shape, outcomes))):
                self.is_mapping = type(first) is not tuple
                self.names = list(first if self.is_mapping else range(len(first)))

    def column(self, name: Any) -> list[Any]:
        if name in self._cells:
            return values_in(self._cells[name][0])
        if not isinstance(self.outcomes, np.ndarray):
            return self.outcomes if name is None else list(map(itemgetter(name), self.outcomes))
        column = values_in(self.outcomes[name])
        return list(map(read_outcome, column)) if list in map(type, column) else column

    def outcome(self, row: int) -> Any:
        return each_outcome(self.outcomes[row : row + 1])[0]

    def written(self, name: Any) -> list[Any] | None:
        """The cells as the file has them."""
        if (cells := self._cells.get(name, (None, None))[1]) is None or isinstance(cells, list):
            return cells
        return (cells if isinstance(cells, np.ndarray) else cells.to_numpy(False)).tolist()
