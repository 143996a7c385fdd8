"""The contract of a transformer."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from workbench.engine.component import is_builtin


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

    @property
    def holds_user_code(self) -> bool:
        """Such a step gets a deep copy in a trace, and is never reused."""
        return not is_builtin(self)
