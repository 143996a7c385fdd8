"""One row for each local day."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.engine import context
from workbench.engine.links import Link, Rows, Sentence, carried
from workbench.engine.params.component import component
from workbench.engine.time.clock import DAY, HOUR, MINUTE, Clock, Ints, first_instants
from workbench.engine.time.durations import checked_by
from workbench.engine.wording import count
from workbench.timeseries.time.reach import Reach
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.daily.slots import name_day, warn_if_utc
from workbench.timeseries.transformers.index_checks import require_datetime_index, require_distinct
from workbench.timeseries.transformers.link_tools import Frames

_NAME = "DailyRowTransformer"


def _since_midnight(text: str) -> int:
    if not (time := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", text)):
        raise ValueError(f"{text!r} is not a time of day. Write it like '00:00' or '18:30'.")
    return int(time[1]) * HOUR + int(time[2]) * MINUTE


@component
class DailyRowTransformer(Transformer):
    """Keep one row a day. After a DailyProfileTransformer, that row holds the whole day.

    >>> hours = pd.date_range("2024-10-27", periods=49, freq="h", tz="Europe/Warsaw")
    >>> DailyRowTransformer().transform(pd.DataFrame({"n": range(49)}, hours))["n"].tolist()
    [0, 25]
    """

    always_shown = ("at",)

    at: Annotated[str, checked_by(_since_midnight)] = Field(
        default="00:00", description="The local time of the row to keep, such as 00:00."
    )

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        clock = Clock(require_datetime_index(df.index, step=_NAME))
        require_distinct(df.index, step=_NAME)
        warn_if_utc(clock, step=_NAME)
        rows = self._rows(clock)
        self._warn_of_lost_days(clock, rows)
        return df.take(rows)

    def reach(self) -> Reach:
        return Reach()

    def _links_(self, frames: Frames) -> Iterator[Link]:
        rows = Rows.take(self._rows(Clock(frames.before.index)))
        why = Sentence("only each day's row at {at} is kept", facts={"at": self.at})
        yield replace(carried(frames.before, frames.after, rows), dropped=why)

    def _instants(self, clock: Clock, days: Ints) -> Ints:
        return first_instants(days * DAY + _since_midnight(self.at), clock.zone)

    def _rows(self, clock: Clock) -> Ints:
        rows = clock.rows_at(self._instants(clock, clock.days))
        return pd.unique(rows[rows >= 0])

    def _warn_of_lost_days(self, clock: Clock, rows: Ints) -> None:
        lost = np.setdiff1d(clock.days, clock.day[rows])
        if rows.size:  # The data may well start or end within a day.
            due = self._instants(clock, lost)
            lost = lost[(due > clock.instants.min()) & (due < clock.instants.max())]
        if lost.size:
            context.warn(
                f"{_NAME} leaves out {count(lost.size, 'day')} with no row at {self.at}, first "
                f"{name_day(lost[0])}. Correct `at`, or put a ResampleTransformer before it."
            )
