"""Keeping some columns, or dropping some."""

from collections.abc import Iterator

import pandas as pd
from pydantic import Field

from workbench.engine.links import Link, Rows
from workbench.engine.params.component import Names, component
from workbench.timeseries.time.reach import Reach
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.patterns import matching_columns
from workbench.timeseries.transformers.link_tools import Columns, Frames

_NAME = "SelectTransformer"


@component
class SelectTransformer(Transformer):
    """Keep some columns, in the order given, or drop some.

    >>> frame = pd.DataFrame(columns=["price", "price_d-1", "price_d-7", "load"])
    >>> list(SelectTransformer("price*", drop="price_d-7").transform(frame))
    ['price', 'price_d-1']
    """

    columns: Names | None = Field(
        default=None,
        min_length=1,
        description="Columns to keep, by name or by a pattern such as price_h*. Unset means all.",
    )
    drop: Names | None = Field(
        default=None, min_length=1, description="Columns to leave out, by name or by a pattern."
    )

    def __post_init__(self) -> None:
        if self.columns is None and self.drop is None:
            raise ValueError("Give the `columns` to keep, or those to `drop`.")

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        kept = self._positions(df)
        if not kept:
            raise ValueError(f"{_NAME} would leave no column. Take a name out of `drop`.")
        # Naming the columns to delete shares the others' memory, which picking them may not.
        if kept == sorted(kept):
            return df.drop(columns=df.columns.delete(kept))
        return df.iloc[:, kept]

    def reach(self) -> Reach:
        return Reach()

    def _links_(self, frames: Frames) -> Iterator[Link]:
        columns: Columns = {new: (old,) for new, old in enumerate(self._positions(frames.before))}
        yield Link(0, columns, Rows.same(len(frames.after)), carries=True)

    def _positions(self, df: pd.DataFrame) -> list[int]:
        dropped = set(matching_columns(df, self.drop or (), step=_NAME))
        names = df.columns.tolist()
        kept = [at for at, name in enumerate(names) if name not in dropped]
        if self.columns is None:
            return kept
        rank = {name: n for n, name in enumerate(matching_columns(df, self.columns, step=_NAME))}
        return sorted((at for at in kept if names[at] in rank), key=lambda at: rank[names[at]])
