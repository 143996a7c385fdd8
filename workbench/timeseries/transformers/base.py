"""The contract of a transformer."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from workbench.engine.component import is_builtin
from workbench.timeseries.reach import Direction, Reach


class Transformer(ABC):
    @abstractmethod
    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        """The next frame."""

    def column_origins(
        self, columns: Sequence[Hashable]
    ) -> Mapping[Hashable, Sequence[Hashable] | None] | None:
        """For an input with these columns: the input columns behind each output column.

        `None` means unknown, for one column or for the whole step. A column made from the
        index alone has no origins.
        """
        return None

    def reach(self) -> Reach | None:
        """How far from an output row its input may lie, for `history=`. `None` means unknown."""
        return None

    def needs_more(
        self, df: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp
    ) -> set[Direction]:
        """The directions in which input beyond `df` could change the rows from `start` to `end`.

        For a step that looks for the nearest value, which a gap can put past its `reach`.
        """
        return set()

    @property
    def holds_user_code(self) -> bool:
        """Such a step gets a deep copy in a trace, and is never reused."""
        return not is_builtin(self)
