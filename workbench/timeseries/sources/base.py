"""The contract of a source."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd


class DataSource(ABC):
    drops_empty_rows: ClassVar[bool] = False
    """For a source whose rows with no value come and go with the range: a pipeline drops them."""

    @abstractmethod
    def fetch(self, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame | None:
        """The rows from `start` up to `end`, on a UTC index. Surplus rows are cut off later.

        A row's values must not depend on the range asked for.
        """

    def _validate_config(self) -> Any:  # noqa: B027
        """A place for a subclass's own checks; its `__init__` calls it."""

    def get_cache_config(self) -> dict[str, Any] | None:
        """Every setting that affects the output, as JSON values; `None` if it is never cached."""
        return None

    def column_periods(self) -> Mapping[str, str]:
        """How long one value lasts, such as `"1D"` or `"YS"`, where the spacing cannot tell."""
        return {}
