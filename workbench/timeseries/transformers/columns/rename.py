"""Giving columns other names."""

from collections.abc import Iterator
from typing import Annotated

import pandas as pd
from pydantic import Field

from workbench.engine.links import Link
from workbench.engine.params.component import component
from workbench.engine.tables.column_errors import require_columns
from workbench.timeseries.time.reach import Reach
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.appending import require_new_names
from workbench.timeseries.transformers.link_tools import Frames

_NAME = "RenameTransformer"


@component
class RenameTransformer(Transformer):
    """Give columns other names. They keep their places.

    >>> frame = pd.DataFrame(columns=["Day-ahead Price", "load"])
    >>> list(RenameTransformer({"Day-ahead Price": "price"}).transform(frame))
    ['price', 'load']
    """

    columns: dict[str, Annotated[str, Field(min_length=1)]] = Field(
        description="Each column to rename, with its new name."
    )

    def __post_init__(self) -> None:
        if not self.columns:
            raise ValueError("`columns` is empty. Add a column, with its new name.")

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        require_columns(df, self.columns, step=_NAME)
        others = df.iloc[:0].drop(columns=list(self.columns))
        require_new_names(others, list(self.columns.values()), step=_NAME)
        return df.rename(columns=self.columns)

    def reach(self) -> Reach:
        return Reach()

    def _links_(self, frames: Frames) -> Iterator[Link]:
        yield frames.in_place()
