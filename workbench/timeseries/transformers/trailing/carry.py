"""Carrying a slow series' last value forward."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.engine import context
from workbench.engine.links import Deferred, Link, Rows, carried, positions_of
from workbench.engine.params.component import Names, component
from workbench.engine.time.clock import Clock, Ints
from workbench.engine.time.durations import Duration
from workbench.engine.wording import count
from workbench.timeseries.time.reach import Reach
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.patterns import matching_columns, single_column
from workbench.timeseries.transformers.columns.values import take_rows
from workbench.timeseries.transformers.index_checks import sorted_clock
from workbench.timeseries.transformers.link_tools import Frames
from workbench.timeseries.transformers.trailing.spans import reach_back, span_starts

_NAME = "CarryForwardTransformer"


@component
class CarryForwardTransformer(Transformer):
    """Carry a slow series, such as a gas price, over weekends and past its last quote.

    >>> days = pd.date_range("2024-01-05", periods=4, tz="Europe/Warsaw")
    >>> frame = pd.DataFrame({"gas": [31.0, None, None, None]}, days)
    >>> CarryForwardTransformer("gas", limit="2D").transform(frame)["gas"].tolist()
    [31.0, 31.0, 31.0, nan]
    """

    always_shown = ("limit",)

    columns: Names = Field(
        min_length=1, description="Columns to carry, by name or by a pattern such as gas_*."
    )
    limit: Duration = Field(
        default="5D", description="The oldest that a carried value may be, such as 5D or 36h."
    )

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        oldest = self._oldest_rows(sorted_clock(df.index, step=_NAME))
        result, filled, left = df.copy(deep=False), 0, 0
        for name in matching_columns(df, self.columns, step=_NAME):
            context.check_cancelled()
            column = single_column(df, name, step=_NAME)
            latest = _latest_values(column)
            gaps, near = latest != np.arange(len(df)), latest >= oldest
            if (gaps & near).any():
                result[name] = take_rows(column, np.where(near, latest, -1), df.index)
            filled, left = filled + int((gaps & near).sum()), left + int((~near).sum())
        context.log(f"Carried values into {count(filled, 'empty cell')}; {left:,} remain empty.")
        return result

    def reach(self) -> Reach:
        return reach_back(self.limit)

    def _links_(self, frames: Frames) -> Iterator[Link | Deferred]:
        given = positions_of(frames.before)
        written = [given[name] for name in matching_columns(frames.before, self.columns, step="")]
        yield carried(frames.before, frames.after, but=written)
        for position in written:
            yield Deferred([position], partial(self._column_links, frames, position))

    def _column_links(self, frames: Frames, position: int) -> Iterator[Link]:
        index, link = frames.before.index, partial(frames.link, {position: (position,)})
        latest = _latest_values(frames.before.iloc[:, position])
        oldest, own = self._oldest_rows(Clock(index)), np.arange(len(index))
        kept, gaps = own[latest == own], own[latest != own]
        yield link(kept, Rows.take(kept))
        at = gaps[latest[gaps] >= oldest[gaps]]
        yield link(at, Rows.take(latest[at]), "empty, so carried from {row}")
        at = own[latest < 0]
        yield link(at, Rows.take(at), "empty: no earlier value to carry")
        at = own[(latest >= 0) & (latest < oldest)]
        too_old = "empty: over the limit of {limit} past the value at {time}"
        yield link(at, Rows.take(at), too_old, limit=self.limit, time=index[latest[at]])
        since = Rows.windows(np.maximum(latest + 1, oldest)[gaps], gaps + 1)
        yield replace(link(gaps, since), role="condition")

    def _oldest_rows(self, clock: Clock) -> Ints:
        return clock.instants.searchsorted(span_starts(clock, self.limit))


def _latest_values(column: pd.Series) -> Ints:
    """For each row, the last one up to it that has a value, or -1."""
    return np.maximum.accumulate(np.where(pd.isna(column.array), -1, np.arange(len(column))))
