"""Running a pipeline of another form, for a table of the same shape in every partition."""

import copy
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.assets.errors import AssetError
from workbench.assets.partitions import TimePartitionConfig, Window
from workbench.engine import context
from workbench.engine.cancel import Cancelled
from workbench.engine.outcomes.source_rows import has_empty_shards, quarantining
from workbench.engine.params.parameters import is_builtin, parameters, without_builtin_defaults
from workbench.engine.params.working_copy import working_copy
from workbench.engine.plan import Plan
from workbench.engine.plan.captions import Capability
from workbench.engine.run.real_run import run
from workbench.engine.run.tracer import Tracer
from workbench.engine.tables.labels import wall_bound
from workbench.engine.wording import count
from workbench.io.floats import LARGEST_EXACT_FLOAT

MADE_ALREADY: ContextVar[Callable[[], pd.DataFrame | None] | None] = ContextVar(
    "workbench_made_already", default=None
)
"""Gives the running partition's table, if a run of a longer range has it."""


@dataclass(frozen=True)
class Wrapped:
    """A pipeline, and how to get an asset's rows from it."""

    pipeline: Any
    arguments: dict[str, Any]
    volatile_columns: frozenset[str]
    partitioning: Any
    """That of the ranges that it is run for, if it takes any."""
    quarantines: bool = False
    time_column: str | None = None

    @property
    def added_columns(self) -> list[str]:
        """Those that precede the pipeline's own."""
        column = self.partitioning and self.partitioning.column
        return [name for name in (column, self.time_column) if name]

    def recipe(self) -> tuple[list[Any], list[Any]]:
        """The values that make up its code, and those that make up its settings."""
        # A model stands for its pipeline, which has the source, the key and the checks.
        pipeline = getattr(self.pipeline, "__pipeline__", self.pipeline)
        source = getattr(pipeline, "SOURCE", None)
        settings = {name: getattr(source, name) for name in dir(source) if name.isupper()}
        settings = without_builtin_defaults(
            source if isinstance(source, type) else type(source), settings
        )
        return list({id(each): each for each in (self.pipeline, pipeline)}.values()), [settings]

    def plan(self, window: Window, *, preview: bool) -> Plan:
        arguments = self.arguments | (self.range_of(window) if window else {})
        plan: Plan = self.own_pipeline(preview)._plan_(preview=preview, **arguments)
        return plan

    def own_pipeline(self, preview: bool) -> Any:
        # A run leaves its results on the pipeline, and partitions run side by side.
        return copy.copy(self.pipeline)

    def range_of(self, window: Window) -> dict[str, Any]:
        return {}

    def rows(self, window: Window, warn: Callable[[str], None]) -> pd.DataFrame:
        if not self.quarantines:
            return self._rows(window)
        with quarantining() as rejected:
            frame = self._rows(window)
        if not rejected:
            return frame
        first, rows = rejected[0], count(len(rejected), "row")
        cause = f"Row {first['row']} (from {first['source_url']}): {first['message']}"
        if frame.empty:
            raise AssetError(f"The source gave {rows}, all rejected. {cause}")
        warn(f"{rows} quarantined. {cause}")
        return frame

    def _rows(self, window: Window) -> pd.DataFrame:
        step, made = context.current(), MADE_ALREADY.get()
        if made and not context.recording() and (table := made()) is not None:
            return table
        plan = self.plan(window, preview=context.recording())
        if step and step.recording:
            frame = _traced(plan, step, self.quarantines)
        else:
            frame = run(plan, cancel=step.token if step else None)
        return self.shaped(frame, plan, window)

    def shaped(self, frame: pd.DataFrame, plan: Plan, window: Window) -> pd.DataFrame:
        return frame.reset_index(drop=True)


class Dated(Wrapped):
    """A record pipeline whose source is asked for each partition's dates."""

    partitioning: TimePartitionConfig

    def range_of(self, window: Any) -> dict[str, Any]:
        zone = ZoneInfo(self.partitioning.timezone)
        start, end = (each.astimezone(zone) for each in self.partitioning.instants(window))
        return {"dates": f"{start.isoformat()}/{end.isoformat()}"}

    def shaped(self, frame: pd.DataFrame, plan: Plan, window: Any) -> pd.DataFrame:
        table, column = frame.reset_index(drop=True), self.partitioning.column
        if column not in table.columns:
            cells = _partition_cells(self.partitioning, [window.window.first])
            table.insert(0, column, cells[np.zeros(len(table), np.intp)])
        return table


class Timed(Wrapped):
    partitioning: TimePartitionConfig
    time_column: str

    def recipe(self) -> tuple[list[Any], list[Any]]:
        pipeline = self.pipeline
        stages = (
            pipeline.sources,
            pipeline.source_validators,
            pipeline.transformers,
            pipeline.validators,
        )
        components = [component for stage in stages for component in stage]
        code = [
            (
                type(each),
                {name: value for name, value in _chosen(each).items() if callable(value)},
            )
            for each in components
        ]
        settings = [[plain_settings(each) for each in stage] for stage in stages]
        return code, [
            settings,
            pipeline.timezone,
            pipeline.on_invalid,
            self.arguments,
            self.time_column,
        ]

    def own_pipeline(self, preview: bool) -> Any:
        own = super().own_pipeline(preview)
        if not preview:  # A preview makes its own copies.
            # What a step fits on one partition must not reach another.
            steps = own.source_validators, own.transformers, own.validators
            own.source_validators, own.transformers, own.validators = working_copy(steps)
        return own

    def range_of(self, window: Any) -> dict[str, Any]:
        start, end = self.partitioning.instants(window)
        # An hour that the clocks skip has no range, yet its table needs the usual columns.
        return {"start": start, "end": end if end > start else start + timedelta(hours=1)}

    def shaped(self, frame: pd.DataFrame, plan: Plan, window: Any) -> pd.DataFrame:
        """The partition column, the time, and then the frame's own columns."""
        partitioning, time_column = self.partitioning, self.time_column
        _require_columns(frame, partitioning.column, time_column)
        partitions = window.window.partitions
        ends = [pd.Timestamp(partitioning.instants(partition)[1]) for partition in partitions]
        if frame.index.tz is None:
            wall_clock = plan.step(str(plan.result)).caption.timezone or plan.timezone
            ends = [wall_bound(end, wall_clock) for end in ends]
        if frame.index.nanosecond.any():
            raise AssetError("The timestamps are finer than microseconds. Round or resample them.")
        times = frame.index.as_unit("us")
        owners = pd.DatetimeIndex(ends).as_unit("us").asi8.searchsorted(times.asi8, "right")
        inside = owners < len(partitions)
        cells = _partition_cells(partitioning, partitions)
        table = (frame if inside.all() else frame[inside]).reset_index(drop=True)
        steady = {name: kind for name, column in table.items() if (kind := _steady_type(column))}
        table = table.astype(steady) if steady else table
        leading = {partitioning.column: cells[owners[inside]], time_column: times[inside]}
        return pd.concat([pd.DataFrame(leading, copy=False), table], axis=1)


def plain_settings(component: object) -> tuple[str, dict[str, Any]]:
    """Without functions, which are code, or a source's table, which is compared by partition."""
    has_table = is_builtin(component) and hasattr(component, "whole_table")
    return type(component).__name__, {
        name: value
        for name, value in sorted(_chosen(component).items())
        if not (callable(value) or (has_table and isinstance(value, pd.DataFrame)))
    }


def _chosen(component: object) -> dict[str, Any]:
    return without_builtin_defaults(type(component), parameters(component))


def _traced(plan: Plan, step: context.StepContext, quarantines: bool) -> pd.DataFrame:
    # What a time series' sources answer is watched for missing input, so they are always asked.
    reuse = None if Capability.TIME_INDEX in plan.capabilities else step.earlier_inside()
    tracer = Tracer(plan, reuse)
    del reuse  # A failure's traceback keeps this call's variables alive.
    inner = step.report.inner_trace = tracer.record(cancel=step.token)
    if has_empty_shards():
        inner.steps[0].reuse_keys = ()
    if inner.cancelled:
        raise Cancelled
    for traced in inner:
        # Their rows are the inner frame's, whose labels the asset's table does not keep.
        step.report.provenance += [
            replace(p, lines=None, rows=None, table=None, fields=None)
            for p in traced.report.provenance
        ]
    if error := next((traced.error for traced in inner if traced.error), None):
        raise error
    rejected = [error for traced in inner for error in traced.report.row_errors]
    if rejected and not quarantines:  # A preview of the pipeline goes on where a run stops.
        bad = min(rejected, key=lambda error: error.row)
        raise AssetError(
            f"Row {bad.row} (from {bad.source_url}): {bad.error_type}: {bad.message}. "
            '`on_error="quarantine"` sets such rows aside.'
        )
    return inner.result


def _partition_cells(partitioning: TimePartitionConfig, partitions: list[Any]) -> Any:
    starts = [partition.value for partition in partitions]
    # Unlike objects, Arrow's dates keep their type with no rows.
    is_hourly = isinstance(starts[0], datetime)
    return pd.array(starts, None if is_hourly else pd.ArrowDtype(pa.date32()))


def _steady_type(column: pd.Series) -> str | None:
    """The type that a column needs on a day with a gap, where it has another on a full day."""
    if not isinstance(column.dtype, np.dtype):
        return None
    if column.dtype.kind in "iu":
        if ((column > LARGEST_EXACT_FLOAT) | (column < -LARGEST_EXACT_FLOAT)).any():
            raise AssetError(
                f"{column.name!r} holds integers too large for float64, which a gap would make of "
                "them. Give the column the type Int64 or str in its source."
            )
        return "float64"
    if column.dtype.kind not in "bO":
        return None
    held = pd.api.types.infer_dtype(column.dropna()) if column.notna().any() else "boolean"
    return {"boolean": "boolean", "string": "str"}.get(held)


def _require_columns(frame: pd.DataFrame, partition_column: str, time_column: str) -> None:
    if not len(frame.columns):
        raise AssetError(
            "No source has rows in or near this partition, so its columns are unknown. "
            "Check the sources, or choose another range."
        )
    if time_column in (*frame.columns, partition_column):
        raise AssetError(f"The name {time_column!r} is taken. Choose another `time_column`.")
    if partition_column in frame.columns:
        raise AssetError(
            f"The pipeline has a column {partition_column!r} of its own. "
            "Give `partitioning` another `column`."
        )
