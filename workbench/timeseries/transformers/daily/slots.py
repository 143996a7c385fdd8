"""What the steps that read whole local days ask of a frame."""

from collections.abc import Hashable
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from workbench.engine import context
from workbench.engine.tables.cells import Floats, Mask
from workbench.engine.time.clock import Clock, Ints
from workbench.engine.time.durations import DayStep, format_step
from workbench.engine.time.gaps import opens_a_run
from workbench.engine.wording import count
from workbench.timeseries.transformers.columns.patterns import single_column
from workbench.timeseries.transformers.index_checks import require_datetime_index

_UTC_NAMES = {"UTC", "Etc/UTC"}


def _as_text(freq: Any) -> Any:
    return format_step(pd.Timedelta(freq).value) if isinstance(freq, timedelta) else freq


SlotLength = Annotated[DayStep, BeforeValidator(_as_text)]
"""A step that divides a day. A `timedelta` is kept as text."""


def warn_if_utc(clock: Clock, *, step: str) -> None:
    if str(clock.zone) in _UTC_NAMES:
        context.warn(
            f"{step} was given a UTC index, so its days are UTC days. "
            "For the market's days, put a TimezoneTransformer before it."
        )


def name_day(day: int) -> str:
    return str(np.datetime64(int(day), "D"))


class DaySlots:
    """An index whose rows each start a slot of their local day."""

    def __init__(self, index: pd.Index, slot_length: int, *, step: str) -> None:
        self._step = step
        self.slot_length = slot_length
        self.clock = clock = Clock(require_datetime_index(index, step=step))
        if (off_grid := clock.off_grid(slot_length)).any():
            raise ValueError(
                f"{step} found {count(off_grid.sum(), 'timestamp')} off the "
                f"{format_step(slot_length)} grid, first {index[off_grid.argmax()]}. "
                "Set `freq` to the data's step, or put a ResampleTransformer before it."
            )
        warn_if_utc(clock, step=step)

        order = np.lexsort((clock.instants, clock.day))
        distinct = opens_a_run(clock.instants[order])
        self.rows: Ints = order[distinct]
        """The first row at each timestamp, in time order."""
        self.row_days: Ints = clock.day_position[self.rows]
        """Where the day of each of `rows` is in `clock.days`."""
        if not distinct.all():
            context.warn(
                f"{step} found {count((~distinct).sum(), 'repeated timestamp')}, first "
                f"{index[order[distinct.argmin()]]}, and reads one row at each. "
                "Remove the repeats to choose which."
            )

    @cached_property
    def _adjacent(self) -> Mask:
        """On the wall clock or in elapsed time, since a clock change parts the two."""
        wall, instants = self.clock.wall[self.rows], self.clock.instants[self.rows]
        return np.minimum(np.abs(np.diff(wall)), np.diff(instants)) <= self.slot_length

    def numbers(self, frame: pd.DataFrame, name: Hashable) -> Floats:
        column = single_column(frame, name, step=self._step)
        problem = ValueError(
            f"{self._step} needs numbers, but {name!r} holds {column.dtype}. "
            "Convert it, or take it out of `columns`."
        )
        if column.dtype.kind in "mMc":
            raise problem
        try:
            return column.to_numpy(dtype=np.float64, na_value=np.nan)
        except (ValueError, TypeError):
            raise problem from None

    def require_one_value(self, name: Hashable, values: Floats) -> None:
        """Repeats of a timestamp must agree, since nothing says which is right."""
        if len(self.rows) == len(values):
            return
        differing = pd.Series(values).groupby(self.clock.instants).transform("nunique") > 1
        if differing.any():
            raise ValueError(
                f"{self._step} found different values of {name!r} at the repeated timestamp "
                f"{self.clock.index[differing.argmax()]}. Drop or combine the repeats first."
            )

    def warn_if_coarser(self, name: Hashable, values: Floats, effect: str) -> bool:
        """Warn of days whose values never lie in neighbouring slots, as hours do at `15min`."""
        clock = self.clock
        present = ~np.isnan(values)[self.rows]
        paired = np.zeros(len(clock.days), bool)
        pairs = self._adjacent & present[1:] & present[:-1]
        paired[self.row_days[1:][pairs]] = paired[self.row_days[:-1][pairs]] = True
        # A day's only value says nothing of its step, unless no day has neighbours.
        least = 2 if paired.any() else 1
        counts = np.bincount(self.row_days[present], minlength=len(paired))
        coarse = np.flatnonzero(~paired & (counts >= least) & (counts.sum() > 1))
        if coarse.size:
            gaps = np.diff(clock.instants[self.rows[present]])
            spacing = gaps[np.isin(self.row_days[present][1:], coarse)].min()
            context.warn(
                f"{self._step}: on {count(coarse.size, 'day')} "
                f"from {name_day(clock.days[coarse[0]])}, "
                f"the values of {name!r} are {format_step(int(spacing))} or more apart, but `freq` "
                f"is {format_step(self.slot_length)}, so {effect}. "
                "Set `freq` to the data's step, or put a ResampleTransformer before it."
            )
        return bool(coarse.size)
