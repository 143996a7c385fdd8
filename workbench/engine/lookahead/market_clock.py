"""Between instants and a zone's wall clock, in microseconds. An unknown time is -inf."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.engine.lookahead.row_times import Zone, as_index, microseconds
from workbench.engine.lookahead.timing import DAY, OnDay
from workbench.engine.tables.cells import Floats
from workbench.engine.time.clock import localise

_NAIVE, _UTC = pd.DatetimeIndex([]), pd.DatetimeIndex([], tz="UTC")


@dataclass(frozen=True)
class MarketClock:
    zone: Zone

    def index(self, instants: Floats) -> pd.DatetimeIndex:
        return as_index(instants, _UTC).tz_convert(self.zone)

    def wall(self, instants: Floats) -> Floats:
        return microseconds(self.index(instants).tz_localize(None))

    def instants(self, wall: Floats, *, latest: bool = False) -> Floats:
        """A repeated time is its first pass, or its `latest`. A skipped one is the jump itself."""
        return microseconds(localise(as_index(wall, _NAIVE), self.zone, latest=latest))

    def on_day(self, starts: Floats, time: OnDay, *, latest: bool = False) -> Floats:
        """That time, counted from the local day of each of these instants."""
        clock = MarketClock(time.zone) if time.zone else self
        calendar = MarketClock(time.day_zone) if time.day_zone else clock
        codes, days = pd.factorize(np.floor(calendar.wall(starts) / DAY))
        return np.asarray(
            clock.instants((days + time.days) * DAY + time.time, latest=latest)[codes]
        )
