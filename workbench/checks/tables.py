"""What a check reads: a frame in memory, or a file that it goes through in parts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import pandas as pd
from pandas.api.types import is_hashable


class Table(ABC):
    @property
    @abstractmethod
    def columns(self) -> Sequence[Hashable]: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def parts(self, columns: Sequence[Hashable] | None) -> Iterator[pd.DataFrame]:
        """Its rows in order, with these columns or all. It can be gone through again."""

    @abstractmethod
    def whole(self, columns: Sequence[Hashable] | None) -> pd.DataFrame:
        """All its rows at once, which a table that is too large for that refuses."""


Others = Callable[[str], Table | None]
"""Gives another asset's or pipeline's table by its name; `None` if nothing is stored."""


class FrameTable(Table):
    """The named levels of its index count as columns."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame

    @property
    def columns(self) -> Sequence[Hashable]:
        return [*self.frame.columns, *self._levels]

    @property
    def _levels(self) -> list[Hashable]:
        return [n for n in self.frame.index.names if n is not None and n not in self.frame.columns]

    def __len__(self) -> int:
        return len(self.frame)

    def parts(self, columns: Sequence[Hashable] | None) -> Iterator[pd.DataFrame]:
        yield self.whole(columns)

    def whole(self, columns: Sequence[Hashable] | None) -> pd.DataFrame:
        frame = self.frame.copy(deep=False)
        if columns is None:
            return frame
        for name in set(self._levels).intersection(columns):
            frame[name] = frame.index.get_level_values(name)
        return frame[list(columns)]


def comparable(frame: pd.DataFrame) -> pd.DataFrame:
    """With each list, dict or array as its text, since those have no hash."""
    objects = [name for name, column in frame.items() if not _is_flat(column.dtype)]
    frame = frame.copy(deep=False)
    for name in objects:
        cells = [cell if is_hashable(cell) else _text(cell) for cell in frame[name].tolist()]
        frame[name] = pd.Series(cells, frame.index, object)
    return frame


def _is_flat(dtype: Any) -> bool:
    return dtype.kind != "O" or isinstance(dtype, pd.StringDtype)


def _text(cell: Any) -> str:
    return repr(cell.tolist() if hasattr(cell, "tolist") else cell)


def keys_of(frame: pd.DataFrame) -> list[Any]:
    """Each row's one value, or a tuple of its values."""
    cells = [column.tolist() for _, column in frame.items()]
    return cells[0] if len(cells) == 1 else list(zip(*cells, strict=True))
