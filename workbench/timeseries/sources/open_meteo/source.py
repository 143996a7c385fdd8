"""The source: its parameters, its chunks, and naming the columns."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from time import time_ns
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field

from workbench.engine import context
from workbench.engine.lookahead.timing import Known
from workbench.engine.params.component import Converted, Integer, Names, component, one_or_many
from workbench.engine.params.parameters import parameters
from workbench.engine.tables.cells import Floats
from workbench.engine.time.clock import DAY, HOUR, NO_TIME, Ints, midnights, to_index
from workbench.engine.wording import stretch
from workbench.io.secrets import register_secret, secrets_in
from workbench.timeseries.scope import FollowsPipelineZone, Span
from workbench.timeseries.sources.base import KNOWN_HELP, BaseUrl, DataSource, without_empty_tail
from workbench.timeseries.sources.chunks import chunks_of, fetch_concurrently
from workbench.timeseries.sources.open_meteo import runs
from workbench.timeseries.sources.open_meteo.forecasts import LONGEST_DELAY, Archive
from workbench.timeseries.sources.open_meteo.places import (
    Places,
    combine,
    is_direction,
    read_places,
)
from workbench.timeseries.sources.open_meteo.service import KEY_VARIABLE, Service
from workbench.timeseries.sources.remarks import review, reviews_whole_answer
from workbench.timeseries.time.dates import resolve_range
from workbench.timeseries.time.zones import Zone

DEFAULT_VARIABLES = (
    *("temperature_2m", "rain", "showers", "snowfall", "relative_humidity_2m", "dew_point_2m"),
    *("apparent_temperature", "precipitation", "weather_code", "surface_pressure"),
    *("pressure_msl", "cloud_cover", "wind_speed_10m", "wind_direction_10m"),
)
CHUNK_DAYS = {"previous_runs": 90, "single_runs": 7}
MAX_SINGLE_RUN_HORIZON = 14
_SINGLE_RUNS_START = (
    " Most models' single runs start on 2026-04-02. Those of ecmwf_ifs start on 2024-03-14, "
    "with hindcasts, which were computed later."
)

Chunk = tuple[pd.Timestamp, pd.Timestamp, pd.DataFrame]


def _with_secrets_registered(url: str) -> str:
    for secret in secrets_in(url if "://" in url else f"http://{url}"):
        register_secret(secret)
    return url.strip()


Statistic = Literal["mean", "median", "min", "max", "sum"]
Statistics = Annotated[Sequence[Statistic], BeforeValidator(one_or_many)]


@component
class OpenMeteoSource(FollowsPipelineZone, DataSource):
    """Weather forecasts for the days ahead, from the model runs started by each day's cutoff.

    >>> source = OpenMeteoSource(52.23, 21.01, columns="temperature_2m", horizon=2)
    """

    drops_empty_tail = True

    latitude: float | None = Field(default=None, ge=-90, le=90, description="Degrees north.")
    longitude: float | None = Field(default=None, ge=-180, le=180, description="Degrees east.")
    locations: Annotated[
        Converted[str | Places | None, Places | None], BeforeValidator(read_places)
    ] = Field(
        default=None,
        validate_default=True,
        description="Several places instead: `name:lat:lon[:weight], …`.",
    )
    agg: Converted[Statistic | Sequence[Statistic] | None, Statistics | None] = Field(
        default=None, validate_default=True, description="How to combine the places."
    )
    keep_locations: bool = Field(default=False, description="Keep each place's columns too.")
    columns: Annotated[
        Names, BeforeValidator(lambda names: DEFAULT_VARIABLES if names is None else names)
    ] = Field(default=DEFAULT_VARIABLES, description="Open-Meteo's hourly variables.")
    horizon: Integer | None = Field(
        default=None, ge=1, description="Days ahead. Default: all there are; 5 for single runs."
    )
    model: str = Field(default="jma_seamless", description="One Open-Meteo weather model.")
    temporal_resolution: Literal["native", "hourly_3", "hourly_6"] | None = Field(
        default=None, description="Ask for points more than an hour apart."
    )
    api: Literal["previous_runs", "single_runs"] = Field(
        default="previous_runs", description="The archive: by age of forecast, or by whole run."
    )
    run: str = Field(default="00", description="The UTC hour of each day's cutoff, `00` to `23`.")
    timezone: Zone | None = Field(
        default=None, description="Whose days count. Default: the pipeline's."
    )
    prefix: str = Field(default="", description="Names become `<prefix>_<name>`.")
    strict: bool = Field(default=False, description="Fail if a past forecast is missing.")
    proxy_url: Annotated[str, AfterValidator(_with_secrets_registered)] | None = Field(
        default=None, repr=False, description="A proxy for this source's requests."
    )
    base_url: BaseUrl | None = Field(default=None, description="A server to use for Open-Meteo's.")
    api_key: Annotated[str, AfterValidator(str.strip)] | None = Field(
        default=None, repr=False, description=f"A paid plan's key. Default: {KEY_VARIABLE}, if set."
    )
    known: Known = Field(default=None, kw_only=True, description=KNOWN_HELP)

    def __post_init__(self) -> None:
        self._check_places()
        if not self.columns or len(set(self.columns)) < len(self.columns):
            raise ValueError("`columns` needs one or more variables, each named once.")
        for name in (*self.columns, self.model):
            if not re.fullmatch(r"\w+", name):
                raise ValueError(f"{name!r} is not one name. Use only letters, digits and `_`.")
        only_directions = all(map(is_direction, self.columns))
        if only_directions and self.agg and "mean" not in self.agg:
            raise ValueError("A direction has no aggregate but the mean. Add 'mean' to `agg`.")
        if not re.fullmatch("[01][0-9]|2[0-3]", self.run):
            raise ValueError(f"`run` is {self.run!r}. Write the UTC hour as '00' to '23'.")
        step = runs.model_named(self.model).run_step
        if self.api == "single_runs" and int(self.run) % step:
            raise ValueError(f"{self.model} has no run at {self.run}. Use a multiple of {step}.")
        self._horizon(self.timezone)

    @property
    def cache_timezone(self) -> str | None:
        """The zone of the market, by whose days the cache goes."""
        return self.market_timezone

    def get_cache_config(self) -> dict[str, Any]:
        settings = {k: list(v) if isinstance(v, tuple) else v for k, v in parameters(self).items()}
        for name in ("proxy_url", "api_key", "known"):
            settings.pop(name, None)
        # The order of the places is that of the columns, and a mapping's may not be kept.
        places = [[name, place] for name, place in (self.locations or {}).items()]
        in_force = {"timezone": self.market_timezone}
        return settings | in_force | {"locations": places}

    def _known_(self) -> Mapping[str, str]:
        days, hour = divmod(runs.model_named(self.model).published(int(self.run)), 24)
        day = f"D+{days}" if days else "D"
        return {"*": f"{day} {hour:02}:00 UTC, days in {self.market_timezone or 'UTC'}"}

    def fetch(self, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
        chunks = sorted(self.fetch_chunks(start, end), key=lambda chunk: chunk[0])
        frame = without_empty_tail(pd.concat([frame for _, _, frame in chunks]))
        review(self, frame, resolve_range(start, end, None))
        return frame

    def fetch_chunks(self, start: pd.Timestamp, end: pd.Timestamp) -> Iterator[Chunk]:
        """Each part of the range with its rows, as it arrives."""
        asked = resolve_range(start, end, None)
        zone, now = self.market_timezone, time_ns()
        if zone is None:
            raise ValueError(
                "OpenMeteoSource needs a time zone to tell which day a row is in. "
                "Give `timezone=` to it or to its pipeline."
            )
        horizon = self._horizon(zone)
        spans = chunks_of(asked, CHUNK_DAYS[self.api], zone, step="OpenMeteoSource")
        self._report(zone, horizon)
        fetched = fetch_concurrently(
            lambda span: self._chunk(span, zone, horizon, now), spans, label="Open-Meteo"
        )
        for span, frame in fetched:
            yield *span, frame

    def _review(self, frame: pd.DataFrame, span: Span) -> None:
        if self.agg and "mean" not in self.agg and any(map(is_direction, self.columns)):
            context.log("OpenMeteoSource: directions are combined only by the mean.", "warning")
        rows = to_index(self._rows(span), "UTC").as_unit("us")
        frame = frame if len(frame) == len(rows) else frame.reindex(rows)
        if (empty := frame.isna().to_numpy()).any():
            due = self._due(frame)
            if missing := int((empty & due).sum()):
                context.log(self._gaps(missing, int(due.sum()), *span), "warning")

    def _accounted_for(self, frame: pd.DataFrame) -> pd.DataFrame:
        filled = frame.notna()
        if filled.all(axis=None) or not reviews_whole_answer(self):
            return filled
        return filled | ~self._due(frame)

    def _due(self, frame: pd.DataFrame) -> NDArray[np.bool_]:
        """The cells whose forecast should exist by now. A skipped hour has none."""
        rows, zone = pd.DatetimeIndex(frame.index).as_unit("ns").asi8, str(self.market_timezone)
        past = runs.cutoffs_of(rows, zone, int(self.run)) <= time_ns()
        ahead = [int(str(name).rpartition("+")[2]) for name in frame.columns]
        due = {days: past & (runs.targets_of(rows, zone, days) != NO_TIME) for days in set(ahead)}
        return np.column_stack([due[days] for days in ahead])

    def _rows(self, span: Span) -> Ints:
        step = self._row_hours * HOUR
        return np.arange(*(-(-bound.value // step) for bound in span), dtype=np.int64) * step

    @property
    def _service(self) -> Service:
        key = os.environ.get(KEY_VARIABLE, "").strip() if self.api_key is None else self.api_key
        register_secret(key)
        host = f"{'customer-' * bool(key)}{self.api.replace('_', '-')}-api.open-meteo.com"
        return Service(f"{self.base_url or f'https://{host}'}/v1/forecast", key, self.proxy_url)

    @property
    def _places(self) -> Places:
        if self.locations:
            return self.locations
        assert self.latitude is not None
        assert self.longitude is not None
        return {"": {"latitude": self.latitude, "longitude": self.longitude}}

    @property
    def _row_hours(self) -> int:
        if self.api == "single_runs" or self.temporal_resolution is None:
            return 1
        model = runs.model_named(self.model)
        native = 1 if model is runs.UNKNOWN else model.spacing
        return {"native": native, "hourly_3": 3, "hourly_6": 6}[self.temporal_resolution]

    def _check_places(self) -> None:
        given = [value is not None for value in (self.latitude, self.longitude)]
        if any(given) if self.locations else not all(given):
            raise ValueError("Give either `latitude` and `longitude`, or `locations`.")
        if self.agg is not None:
            if not self.locations:
                raise ValueError("`agg` combines several places. Give them as `locations`.")
            if not self.agg or len(set(self.agg)) < len(self.agg):
                raise ValueError("`agg` needs one or more aggregates, each named once.")
        elif self.keep_locations:
            raise ValueError("`keep_locations` needs `agg`. Without it, every place is kept.")
        weighted = any("weight" in place for place in self._places.values())
        if weighted and "mean" not in (self.agg or ()):
            raise ValueError("Weights apply only to the mean. Add 'mean' to `agg`, or drop them.")

    def _horizon(self, zone: str | None) -> int:
        if self.api == "single_runs":
            default, limit, hint = 5, MAX_SINGLE_RUN_HORIZON, "Lower `horizon`."
        else:
            readings = {runs.Reading.of(name, self.model) for name in self.columns}
            default = limit = (
                min(runs.longest_horizon(self.model, zone, int(self.run), r) for r in readings)
                if zone
                else runs.model_named(self.model).largest_age
            )
            hint = "Use api='single_runs' or another model" + (
                ", or lower `horizon`." if limit else "."
            )
        if (self.horizon or 1) > limit:
            raise ValueError(
                f"With a cutoff at {self.run}:00 UTC, the {self.api} of {self.model} reach at most "
                f"{limit} days ahead{f' in {zone}' if zone else ''}. {hint}"
            )
        return self.horizon or default

    def _chunk(self, span: Span, zone: str, horizon: int, now: int) -> pd.DataFrame:
        rows = self._rows(span)
        cutoffs = runs.cutoffs_of(rows, zone, int(self.run))
        targets = np.array([runs.targets_of(rows, zone, i + 1) for i in range(horizon)])
        values = np.array(
            [self._at(place, targets, cutoffs, now) for place in self._places.values()]
        )
        due = values[:, (targets != NO_TIME) & (cutoffs <= now)]
        missing = int(np.isnan(due).sum())
        if missing and self.strict:
            raise ValueError(f"{self._gaps(missing, due.size, *span)} Or set strict=False.")
        index = to_index(rows, "UTC").as_unit("us").rename("datetime")
        frame = pd.DataFrame(self._named(values), index=index)
        unpublished = (now - LONGEST_DELAY - int(self.run) * HOUR) // DAY + 1
        frame.attrs["settled_until"] = to_index(midnights(np.array([unpublished]), zone), "UTC")[0]
        return frame

    def _at(self, place: Mapping[str, float], targets: Ints, cutoffs: Ints, now: int) -> Floats:
        query = {
            "latitude": place["latitude"],
            "longitude": place["longitude"],
            "models": self.model,
            "temporal_resolution": self.temporal_resolution,
        }
        archive = Archive(self._service, query, self.columns, self._row_hours * HOUR, now)
        read = archive.single_runs if self.api == "single_runs" else archive.previous_runs
        return read(targets, cutoffs)

    def _named(self, values: Floats) -> dict[str, Floats]:
        """`values` runs by place, day ahead, row and variable."""
        cells = list(product(range(values.shape[1]), enumerate(self.columns)))
        columns: list[tuple[tuple[str, ...], Floats]] = [
            (
                (variable, kind, f"d+{i + 1}"),
                combine(variable, values[:, i, :, v], kind, self._places),
            )
            for kind in self.agg or ()
            for i, (v, variable) in cells
            if kind == "mean" or not is_direction(variable)
        ]
        if self.keep_locations or not self.agg:
            columns += [
                ((place, variable, f"d+{i + 1}"), values[p, i, :, v])
                for p, place in enumerate(self._places)
                for i, (v, variable) in cells
            ]
        named = {"_".join(filter(None, (self.prefix, *parts))): data for parts, data in columns}
        if len(named) < len(columns):
            raise ValueError("OpenMeteoSource would give two columns one name. Rename a place.")
        return named

    def _gaps(self, missing: int, due: int, start: pd.Timestamp, end: pd.Timestamp) -> str:
        return (
            f"OpenMeteoSource: {missing:,} of {due:,} forecasts ({missing / due:.1%}) from "
            f"{stretch(start, end)} UTC are missing. "
            f"Check that the archive of {self.model} has these days and variables."
        ) + _SINGLE_RUNS_START * (self.api == "single_runs")

    def _report(self, zone: str, horizon: int) -> None:
        details = {
            "model": self.model,
            "cutoff": f"{self.run}:00 UTC on each row's day in {zone}",
            "days ahead": str(horizon),
            "places": "; ".join(
                f"{name} {place['latitude']:g}, {place['longitude']:g}".strip()
                for name, place in self._places.items()
            ),
            "credit": "Weather data by Open-Meteo.com (CC BY 4.0)",
        }
        context.report_provenance(context.Provenance(self._service.url, details))
