"""What the form of a new component starts with, and what a source's column pickers offer."""

from typing import Any

import pandas as pd

import workbench.timeseries as ts
from workbench.authoring.draft import Draft
from workbench.engine.time.clock import DAY, HOUR, MINUTE, SECOND, Clock
from workbench.engine.time.durations import format_step
from workbench.engine.time.time_step import TimeStep
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.timeseries.plan.steps import JOIN
from workbench.timeseries.sources.calendar.countries import CAPITALS
from workbench.timeseries.sources.tables.file_source import FileSource
from workbench.timeseries.sources.tables.headers import headers
from workbench.timeseries.validators.outages import Timeline

_DAILY_ENDINGS = {
    ts.DailyProfileTransformer: ("_h00", "_s00", "_s000", "_s0000"),
    ts.DailyStatsTransformer: ("_day_min", "_day_max", "_day_mean", "_day_last"),
}


def initial_values(kind: type, draft: Draft, trace: Trace | None) -> dict[str, Any]:
    zone = next((settings.timezone for settings in draft.enabled("pipeline")), None)
    frame = _guide(trace, joined=issubclass(kind, ts.DataSource))
    step = row_step(frame.index, zone)
    slot = step if step and not step.months and DAY % step.length == 0 else None
    market = zone if str(getattr(frame.index, "tz", None)) == "UTC" != zone else None
    values: dict[str, Any] = {}
    if kind is ts.CalendarSource:
        fits = slot and (HOUR % slot.length == 0 or slot.length % HOUR == 0)
        values = {"country": _country(zone), "freq": slot.text if slot and fits else None}
    elif kind is ts.OpenMeteoSource and (country := _country(zone)):
        values = {"latitude": CAPITALS[country].lat, "longitude": CAPITALS[country].lon}
    elif kind is ts.ResampleTransformer and step and step.length > HOUR:
        values = {"freq": step.text}
    elif kind is ts.ImputeTransformer:
        # How far the last value can stand in for those after it: three hours, or three rows.
        limit = step and ("3h" if step.length <= HOUR else 3)
        values = {"columns": _with_gaps(frame), "limit": limit}
    elif kind is ts.DSTNormalizeTransformer:
        values = {"freq": slot and slot.text, "tz": market}
    elif kind is ts.DSTStructureValidator:
        values = {"tz": market}
    elif kind is ts.LagTransformer and step and not step.months and step.length % SECOND == 0:
        values = {"freq": step.text, "lags": _new_lag(draft, step)}
    elif kind in _DAILY_ENDINGS:
        freq = slot.text if slot and slot.length >= MINUTE else None
        values = {"columns": _first_number(frame, _DAILY_ENDINGS[kind]), "freq": freq}
    return {name: value for name, value in values.items() if value}


def source_columns(source: object, trace_step: StepRecord | None) -> list[str]:
    frame = trace_step.frame if trace_step else None
    delivered = [] if frame is None else list(map(str, frame.columns))
    if isinstance(source, FileSource | ts.ParquetSource | ts.FrameSource):
        # A long table's columns are named by its cells.
        return [*headers(source), *([] if source.prefix or source.rename else delivered)]
    if isinstance(source, ts.OpenMeteoSource):
        # Its `columns` are the service's variables, from which the frame's names are made.
        usual = type(source).__pydantic_fields__["columns"].default  # type: ignore[attr-defined]
        return list(dict.fromkeys([*source.columns, *usual]))
    return delivered


def row_step(index: pd.Index, zone: str | None) -> TimeStep | None:
    if not isinstance(index, pd.DatetimeIndex) or index.hasnans or len(index) < 2:
        return None
    return Timeline(Clock(index), zone).step


def as_limit(rows: int, step: TimeStep) -> int | str:
    # Days and months vary in length.
    return format_step(rows * step.length) if step.length <= HOUR else rows


def _guide(trace: Trace | None, *, joined: bool) -> pd.DataFrame:
    """The last frame that was made, or for a source the joined sources."""
    for step in reversed(trace.steps if trace else []):
        if (step.name == JOIN or (step.kind == "transform" and not joined)) and step.shape:
            return step.frame
    return pd.DataFrame()


def _country(zone: str | None) -> str | None:
    found = [country for country, capital in CAPITALS.items() if capital.zone == zone]
    return found[0] if len(found) == 1 else None


def _with_gaps(frame: pd.DataFrame) -> tuple[str, ...]:
    """The columns with an empty cell between two values, or else the first."""
    names = []
    for name, column in frame.items():
        real = pd.notna(column.array)
        inside = real[real.argmax() : len(real) - real[::-1].argmax()] if real.any() else real[:0]
        if not inside.all():
            names.append(name)
    return tuple(name for name in names or frame.columns[:1] if isinstance(name, str))


def _first_number(frame: pd.DataFrame, endings: tuple[str, ...]) -> tuple[str, ...]:
    """The first column of numbers that such a step has not been given yet."""
    for name, column in frame.items():
        is_new = isinstance(name, str) and not any(name + end in frame for end in endings)
        if is_new and column.dtype.kind in "iuf" and column.notna().any():
            return (str(name),)
    return ()


def _new_lag(draft: Draft, step: TimeStep) -> tuple[int, ...]:
    """A lag that is there already would make the same names again."""
    taken = {
        lag * TimeStep.parse(transformer.freq).length
        for transformer in draft.enabled("transformers")
        if isinstance(transformer, ts.LagTransformer)
        for lag in transformer.lags
    }
    return (next(lag for lag in range(1, len(taken) + 2) if lag * step.length not in taken),)
