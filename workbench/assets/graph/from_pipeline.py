"""`from_pipeline`: a pipeline of another form as one asset."""

import copy
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import pandas as pd

from workbench.assets.graph.asset import Asset
from workbench.assets.graph.decorators import asset
from workbench.assets.errors import ConfigError
from workbench.assets.partitions import (
    Partition,
    PartitionWindow,
    TimeGranularity,
    TimePartitionConfig,
)
from workbench.assets.execution.wrapped_pipeline import as_table
from workbench.engine import context
from workbench.engine.cancel import Cancelled
from workbench.engine.captions import Capability
from workbench.engine.params.parameters import is_builtin, parameters
from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.recorder import trace
from workbench.engine.run import run
from workbench.engine.working_copy import working_copy

Window = Partition | PartitionWindow | None


def from_pipeline(
    pipeline: Plannable,
    *,
    key: str,
    partitioning: TimePartitionConfig | None = None,
    history: str | timedelta | None = None,
    time_column: str = "time",
    destinations: Any = None,
    **settings: Any,
) -> Asset:
    """An asset instance that runs `pipeline`. `settings` are those of `@asset`.

    A time-series pipeline runs on each partition's range, by default a local day. A record
    pipeline gives all its records, unpartitioned.
    """
    plan = plan_of(pipeline)
    if Capability.TIME_INDEX in plan.capabilities:
        zoned = _in_zone_of(plan, partitioning)
        arguments = {"history": "auto" if history is None else history}
        wrapped: Wrapped = Timed(pipeline, arguments, frozenset(), zoned, time_column)
        settings["partitioning"] = partitioning or zoned
    elif partitioning is None and history is None:
        takes_limit = any(argument.name == "limit" for argument in plan.arguments)
        wrapped = Wrapped(pipeline, {"limit": None} if takes_limit else {}, plan.volatile_columns)
    else:
        raise ConfigError(
            f"{plan.name} has no time range, so {key!r} holds all its rows. "
            "Leave out `partitioning` and `history`."
        )
    try:
        plan_of(pipeline, **wrapped.arguments)
    except ValueError as error:
        raise ConfigError(f"Asset {key!r}: {error}") from None

    def data(context: Any) -> pd.DataFrame:
        return wrapped.rows(context.window if isinstance(wrapped, Timed) else None)

    def subplan(self: Asset, window: Window = None) -> Plan:
        """The preview plan of the wrapped pipeline."""
        return wrapped.plan(window, preview=True)

    data.__name__ = data.__qualname__ = key
    data.__doc__ = f"The rows of {plan.name}."
    made = asset(data, key=key, **settings)
    made.subplan, made.wrapped = subplan, wrapped
    if isinstance(wrapped, Timed):
        made.added_columns = (wrapped.partitioning.column, time_column)
    return made(destinations=destinations)


@dataclass(frozen=True)
class Wrapped:
    """A pipeline, and how to get an asset's rows from it."""

    pipeline: Any
    arguments: dict[str, Any]
    volatile_columns: frozenset[str]

    def recipe(self) -> tuple[list[Any], list[Any]]:
        """The values that make up its code, and those that make up its settings."""
        source = getattr(self.pipeline, "SOURCE", None)
        settings = {name: getattr(source, name) for name in dir(source) if name.isupper()}
        return [self.pipeline], [settings]

    def plan(self, window: Window, *, preview: bool) -> Plan:
        own = self.own_pipeline(preview)
        plan: Plan = own._plan_(preview=preview, **self.arguments, **self.range_of(window))
        return plan

    def own_pipeline(self, preview: bool) -> Any:
        # A run leaves its results on the pipeline, and partitions run side by side.
        return copy.copy(self.pipeline)

    def range_of(self, window: Window) -> dict[str, Any]:
        return {}

    def rows(self, window: Window) -> pd.DataFrame:
        step = context.current()
        plan = self.plan(window, preview=context.recording())
        if step and step.recording:
            frame = _traced(plan, step)
        else:
            frame = run(plan, cancel=step.token if step else None)
        return self.shaped(frame, plan, window)

    def shaped(self, frame: pd.DataFrame, plan: Plan, window: Window) -> pd.DataFrame:
        return frame.reset_index(drop=True)


@dataclass(frozen=True)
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
                {name: value for name, value in parameters(each).items() if callable(value)},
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
        if window is None:
            return {}
        start, end = self.partitioning.instants(window)
        # An hour that the clocks skip has no range, yet its table needs the usual columns.
        return {"start": start, "end": end if end > start else start + timedelta(hours=1)}

    def shaped(self, frame: pd.DataFrame, plan: Plan, window: Any) -> pd.DataFrame:
        wall_clock = plan.step(str(plan.result)).caption.timezone or plan.timezone
        return as_table(frame, wall_clock, window.window, self.partitioning, self.time_column)


def plain_settings(component: object) -> tuple[str, dict[str, Any]]:
    """Without functions, which are code, or a source's table, which is compared by partition."""
    has_table = is_builtin(component) and hasattr(component, "whole_table")
    return type(component).__name__, {
        name: value
        for name, value in sorted(parameters(component).items())
        if not (callable(value) or (has_table and isinstance(value, pd.DataFrame)))
    }


def _in_zone_of(plan: Plan, given: TimePartitionConfig | None) -> TimePartitionConfig:
    """The partitioning whose `instants` are the run's range."""
    if given is None:
        return TimePartitionConfig(
            column="date", allow_window=True, timezone=plan.timezone or "UTC"
        )
    if not isinstance(given, TimePartitionConfig):
        raise ConfigError(
            f"{plan.name} runs on a time range, so `partitioning` must be a TimePartitionConfig."
        )
    if plan.timezone is None or given.granularity is TimeGranularity.HOUR:
        return given
    if given.timezone not in ("UTC", plan.timezone):
        raise ConfigError(
            f"The partitions are {given.describe()}, but {plan.name} counts days in "
            f"{plan.timezone}. Give both the same `timezone`."
        )
    return replace(given, timezone=plan.timezone)


def _traced(plan: Plan, step: context.StepContext) -> pd.DataFrame:
    inner = step.report.inner_trace = trace(plan, cancel=step.token)
    if inner.cancelled:
        raise Cancelled
    for traced in inner:
        # Their rows are the inner frame's, whose labels the asset's table does not keep.
        step.report.provenance += [
            replace(p, lines=None, rows=None, table=None) for p in traced.report.provenance
        ]
    if error := next((traced.error for traced in inner if traced.error), None):
        raise error
    return inner.result
