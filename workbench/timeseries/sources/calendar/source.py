"""The source: its parameters, and spreading each day's values over that day's rows."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field

from workbench.engine import context
from workbench.engine.lookahead.timing import Known
from workbench.engine.params.component import Converted, Integer, Names, component
from workbench.engine.params.parameters import parameters
from workbench.engine.time.clock import (
    DAY,
    HOUR,
    Clock,
    Ints,
    day_lengths,
    midnights,
    to_index,
    to_wall,
)
from workbench.engine.time.durations import DayStep, parse_duration
from workbench.timeseries.scope import FollowsPipelineZone
from workbench.timeseries.size_limit import require_room
from workbench.timeseries.sources.base import KNOWN_HELP, BaseUrl, DataSource
from workbench.timeseries.sources.calendar import public_holidays
from workbench.timeseries.sources.calendar.countries import CAPITALS
from workbench.timeseries.sources.calendar.daylight import daylight_columns
from workbench.timeseries.sources.calendar.regimes import (
    CATALOGUE,
    Span,
    applies,
    read_regimes,
    spans,
)
from workbench.timeseries.sources.calendar.school_holidays import OPEN_HOLIDAYS, SchoolCalendar
from workbench.timeseries.time.dates import resolve_range
from workbench.timeseries.time.zones import Zone

# Spelled out, because the standard library's names follow the machine's locale.
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

Column = tuple[str, NDArray[Any]]
Encoding = Literal["number", "name", "onehot", False]


Regimes = Converted[
    bool | str | Sequence[str] | Mapping[str, Any], bool | Sequence[str] | Mapping[str, Span]
]


@component
class CalendarSource(FollowsPipelineZone, DataSource):
    """Holidays, weekdays, daylight and market regimes, on the market's wall clock.

    >>> calendar = ts.DataPipeline([CalendarSource("PL")], timezone="Europe/Warsaw")
    >>> int(calendar.run("2024-05-03", "2024-05-03")["is_holiday"].min())
    1
    """

    is_computed = True

    country: Annotated[str, AfterValidator(lambda code: code.strip().upper())] = Field(
        description="Two-letter ISO code, such as `PL`."
    )
    timezone: Zone | None = Field(
        default=None, description="The wall clock. Default: the pipeline's, else the country's."
    )
    holidays: Literal["binary", "name", "onehot", False] = Field(
        default="binary", description="One flag, the holiday's name, or a flag for each holiday."
    )
    weekday: Encoding = Field(default="number", description="How to write the day of the week.")
    hour: Literal["number", "onehot", False] = Field(
        default=False, description="How to write the hour, or the period if `freq` is shorter."
    )
    month: Encoding = Field(default=False, description="How to write the month.")
    daylight: bool = Field(default=False, description="Add sunrise, sunset and hours of daylight.")
    lat: float | None = Field(
        default=None, ge=-90, le=90, description="Latitude for daylight. Default: the capital's."
    )
    lon: float | None = Field(
        default=None, ge=-180, le=180, description="Longitude for daylight. Default: the capital's."
    )
    prefix: str = Field(default="", description="Put before each name, with no separator.")
    freq: DayStep = Field(default="1h", description="The time between rows.")
    region: str | None = Field(default=None, description="Add a region's holidays: `BY`, `DE-BY`.")
    categories: Names | None = Field(
        default=None, description="Kinds of holiday, such as `bank`. Default: `public`."
    )
    bridge_days: bool = Field(default=False, description="Flag working days between two days off.")
    christmas_period: bool = Field(default=False, description="Flag 24 December to 1 January.")
    holiday_distance: Integer = Field(
        default=0, ge=0, le=366, description="Count days to and since a holiday, up to this many."
    )
    dst_switch: bool = Field(default=False, description="Flag the days on which clocks change.")
    regimes: Annotated[Regimes, BeforeValidator(read_regimes)] = Field(
        default=False,
        validate_default=True,
        description="Flag market regimes: the country's, those named, or your own with dates.",
    )
    school_holidays: bool | Literal["national", "all"] = Field(
        default=False,
        description="Flag school holidays, or with `all` give the share of regions on holiday.",
    )
    base_url: BaseUrl | None = Field(
        default=None, description=f"A server to use for {OPEN_HOLIDAYS}."
    )
    known: Known = Field(default=None, kw_only=True, description=KNOWN_HELP)

    def __post_init__(self) -> None:
        step = parse_duration(self.freq)
        if (HOUR % step and step % HOUR) or step % 1000:
            raise ValueError(
                f"`freq` ({self.freq!r}) must divide an hour, as '15min' does, or be whole hours."
            )
        # Schools have zones of their own, such as FR-ZA, which only their service can check.
        is_zone = "-" not in (self.region or "").upper().removeprefix(f"{self.country}-")
        self._holiday_calendar.check(
            any_region=is_zone and self.school_holidays in (True, "national")
        )
        if self.daylight:
            self._place()

    @property
    def market_timezone(self) -> str | None:
        capital = CAPITALS.get(self.country)
        return super().market_timezone or (capital.zone if capital else None)

    def get_cache_config(self) -> dict[str, Any]:
        from importlib.metadata import version

        in_force = {"timezone": self.market_timezone, "holidays_version": version("holidays")}
        return {name: v for name, v in parameters(self).items() if name != "known"} | in_force

    def _known_(self) -> Mapping[str, str]:
        listed = () if isinstance(self.regimes, Mapping) else spans(self.regimes, self.country)
        hindsight = (name for name in listed if not CATALOGUE[name].ex_ante)
        return {"*": "always"} | {f"regime_{n}": "+0h" for n in hindsight}

    def fetch(self, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
        zone = self.market_timezone
        if zone is None:
            raise ValueError(
                f"CalendarSource has no default time zone for {self.country}. "
                "Give `timezone=` to it or to its pipeline."
            )
        index = self._index(*resolve_range(start, end, None), zone)
        clock = Clock(index.tz_convert(zone))
        # A range too short for a row still has its columns.
        days = clock.days if len(index) else np.array([pd.Timestamp(start).value // DAY])
        names = self._holiday_calendar.around(days) if self._needs_holidays else {}
        before = dict(self._holidays_and_weekdays(days, names))
        after = dict(self._other_daily_columns(days, names, zone))
        slots = DAY // self._slot_length if self.hour == "onehot" else bool(self.hour)
        self._require_room(len(index), len(before) + slots + len(after))
        attrs: dict[Hashable, Any] = {}
        if self.school_holidays:
            schools = SchoolCalendar(self.country, self.base_url or OPEN_HOLIDAYS)
            region, all_regions = self._holiday_calendar.region_code, self.school_holidays == "all"
            values, unpublished = schools.share(days, region, all_regions)
            after["school_holiday_share" if all_regions else "is_school_holiday"] = values
            midnight = midnights(np.array([unpublished]), zone)[0]
            attrs["settled_until"] = pd.Timestamp(midnight, tz="UTC")
        columns = {
            **{name: _spread(values, clock.day_position) for name, values in before.items()},
            **{name: _spread(values, slice(None)) for name, values in self._time_of_day(clock)},
            **{name: _spread(values, clock.day_position) for name, values in after.items()},
        }
        self._report(zone)
        frame = pd.DataFrame(columns, index=index, copy=False).add_prefix(self.prefix)
        frame.attrs = attrs
        return frame

    def _accounted_for(self, frame: pd.DataFrame) -> pd.DataFrame:
        # Only school holidays are published. Elsewhere an empty cell is the answer.
        return frame.filter(like="school_holiday").notna()

    @property
    def _holiday_calendar(self) -> public_holidays.HolidayCalendar:
        return public_holidays.HolidayCalendar(self.country, self.region, self.categories)

    @property
    def _needs_holidays(self) -> bool:
        return bool(self.holidays or self.bridge_days or self.holiday_distance)

    @property
    def _slot_length(self) -> int:
        return min(parse_duration(self.freq), HOUR)

    def _place(self) -> tuple[float, float]:
        _, lat, lon = CAPITALS.get(self.country, (None, None, None))
        lat, lon = (lat if self.lat is None else self.lat), (lon if self.lon is None else self.lon)
        if lat is None or lon is None:
            raise ValueError(f"`daylight` in {self.country} needs a place. Give `lat` and `lon`.")
        return lat, lon

    def _index(self, start: pd.Timestamp, end: pd.Timestamp, zone: str) -> pd.DatetimeIndex:
        if start.year < 1700 or end.year > 2200:
            raise ValueError("CalendarSource covers the years 1700 to 2200. Shorten the range.")
        step = parse_duration(self.freq)
        first, stop = (-(-bound.value // step) for bound in (start, end))
        self._require_room(stop - first, 1)
        # From a step earlier, since where the clock is half an hour off UTC the rows come later.
        instants = np.arange(first - 1, stop) * step
        if (late := -to_wall(instants, zone) % self._slot_length).any():
            instants = np.unique(instants + late)
            instants = instants[(instants >= start.value) & (instants < end.value)]
            on_slots = to_wall(instants, zone) % self._slot_length == 0
            return to_index(instants[on_slots], "UTC").as_unit("us")
        opening = pd.Timestamp(first * step, tz="UTC")
        return pd.date_range(opening, periods=stop - first, freq=pd.Timedelta(step), unit="us")

    def _require_room(self, rows: int, columns: int) -> None:
        remedy = f"Shorten the range, or use a longer `freq` than {self.freq!r}."
        require_room(rows, columns, step="CalendarSource", remedy=remedy)

    def _holidays_and_weekdays(
        self, days: Ints, names: public_holidays.NamesByDay
    ) -> Iterator[Column]:
        if self.holidays == "name":
            yield "holiday_name", public_holidays.holiday_names(names, days)
        elif self.holidays:
            yield "is_holiday", public_holidays.is_holiday(names, days)
        if self.holidays == "onehot":
            for slug, flag in self._holiday_calendar.one_hot(names, days).items():
                yield f"holiday_{slug}", flag
        yield from _encode("weekday", self.weekday, public_holidays.weekdays(days), _WEEKDAYS, 0)

    def _time_of_day(self, clock: Clock) -> Iterator[Column]:
        if self.hour:
            name, label = ("hour", "") if self._slot_length == HOUR else ("period", "period_")
            count = DAY // self._slot_length if self.hour == "onehot" else 0
            labels = [f"{label}{slot}" for slot in range(count)]
            yield from _encode(name, self.hour, clock.slot(self._slot_length), labels, 0)

    def _other_daily_columns(
        self, days: Ints, names: public_holidays.NamesByDay, zone: str
    ) -> Iterator[Column]:
        dates = pd.DatetimeIndex(days.astype("M8[D]"))
        month, day = dates.month.to_numpy(), dates.day.to_numpy()
        yield from _encode("month", self.month, month - 1, _MONTHS, 1)
        if self.daylight:
            yield from daylight_columns(days, zone, *self._place()).items()
        if self.bridge_days:
            yield "is_bridge_day", public_holidays.is_bridge_day(names, days)
        if self.holiday_distance:
            ahead, behind = public_holidays.distances(names, days, self.holiday_distance)
            yield from (("days_to_holiday", ahead), ("days_since_holiday", behind))
        if self.christmas_period:
            yield "is_christmas_period", ((month == 12) & (day >= 24)) | (month == 1) & (day == 1)
        if self.dst_switch:
            yield "is_dst_switch_day", day_lengths(days, zone) != DAY
        for name, (first, last) in spans(self.regimes, self.country).items():
            yield f"regime_{name}", (dates >= first) & (dates <= (last or dates[-1]))

    def _report(self, zone: str) -> None:
        named = self.regimes if isinstance(self.regimes, Sequence) else ()
        if foreign := [name for name in named if not applies(name, self.country)]:
            context.log(
                f"CalendarSource: {', '.join(foreign)} did not apply in {self.country}. "
                "Its column is added as asked.",
                "warning",
            )
        details = {"time zone": zone, "step": self.freq}
        if self._needs_holidays:
            kinds = ", ".join(self.categories or ["public"])
            details["holidays"] = f"{kinds} in {self.region or self.country}"
        if self.daylight:
            details["daylight at"] = "{:g}, {:g}".format(*self._place())
        if self.school_holidays:
            details["school holidays"] = f"{self.base_url or OPEN_HOLIDAYS} (ODbL)"
        context.report_provenance(context.Provenance(f"Calendar of {self.country}", details))


def _encode(
    name: str, encoding: Encoding, codes: Ints, labels: Sequence[str], first_number: int
) -> Iterator[Column]:
    if encoding == "number":
        yield name, (codes + first_number).astype(np.int32)
    elif encoding == "name":
        yield f"{name}_name", np.array(labels, object)[codes]
    elif encoding == "onehot":
        yield from ((f"is_{label}", codes == code) for code, label in enumerate(labels))


def _spread(values: NDArray[Any], rows: Ints | slice) -> Any:
    """The values at `rows`, with flags as int64 and words as text."""
    if values.dtype == object:
        return pd.array(values, dtype="str")[rows]
    return (values.astype(np.int64) if values.dtype == bool else values)[rows]
