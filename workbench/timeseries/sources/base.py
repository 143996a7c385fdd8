"""The contract of a source."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd


class DataSource(ABC):
    drops_empty_tail: ClassVar[bool] = False
    """Whether a run leaves out its last rows if they hold no value, with a cache or without."""
    _uniform_details: ClassVar[tuple[str, ...]] = ()
    """The facts in its provenance on which answers must agree, for a cache to join them."""
    is_computed: ClassVar[bool] = False
    """Whether it has rows for any time, as a calendar does, so that they show no data to exist."""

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

    def _accounted_for(self, frame: pd.DataFrame) -> pd.DataFrame:
        """False for each cell that should have a value and has none. A cache asks for it again."""
        return frame.notna()

    def _expected_columns(self) -> list[str]:
        """Those that are a hole from end to end when an answer leaves them out."""
        return list(self.column_periods())

    def _review(self, frame: pd.DataFrame, span: tuple[Any, Any]) -> None:  # noqa: B027
        """Warn of what the answer for a whole range shows, however it was put together."""


def without_empty_tail(frame: pd.DataFrame) -> pd.DataFrame:
    filled = frame.notna().any(axis=1).to_numpy().nonzero()[0]
    return frame.iloc[: filled[-1] + 1 if len(filled) else 0]
