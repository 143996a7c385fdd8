"""A `DataPipeline`'s plan: its range, its arguments and its steps."""

from datetime import date, timedelta
from typing import TYPE_CHECKING

import pandas as pd

from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.plan import Plan
from workbench.engine.plan.captions import Argument, Capability
from workbench.engine.tables.column_names import distinct_names
from workbench.engine.time.durations import format_step
from workbench.timeseries.plan.padding import History, Padding
from workbench.timeseries.plan.steps import Cache, Stages, StepList
from workbench.timeseries.scope import RunScope
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.time.dates import DateLike, resolve_range
from workbench.timeseries.validators.lookahead import LookaheadValidator

if TYPE_CHECKING:
    from workbench.timeseries.pipeline import DataPipeline


def make_plan(
    pipeline: "DataPipeline",
    results: dict[str, ValidationResult] | None,
    start: DateLike | None = None,
    end: DateLike | None = None,
    cache: Cache = False,
    history: History | None = None,
) -> Plan:
    """`results` is where a real run stores its checks' results, and is `None` for a preview."""
    stages = Stages(*(getattr(pipeline, name) for name in Stages._fields))
    timezone, stop_if_invalid = pipeline.timezone, pipeline.on_invalid == "raise"
    unready = None
    if not stages.sources:
        unready = "The pipeline has no sources. Add one with `add_source`."
    elif start is None or end is None:
        unready = "Give both `start` and `end`, such as start='2024-01-01', end='2024-01-31'."
    span = None if start is None or end is None else resolve_range(start, end, timezone)
    bounds = span or (pd.NaT, pd.NaT)
    pinned = [bound.isoformat() for bound in span] if span else [None, None]
    periods = {
        column: period
        for source in stages.sources
        if isinstance(source, DataSource)
        for column, period in source.column_periods().items()
    }
    scope = RunScope(timezone, *bounds, periods)
    builder = StepList(stages, scope, stop_if_invalid, results, _padding(history, stages), cache)
    builder.add_trim()
    builder.add_checks(stages.validators, "validators", "Checks")
    yesterday = date.today() - timedelta(days=1)
    return Plan(
        builder.steps,
        name=pipeline.name,
        form="time series",
        result=builder.frame,
        timezone=timezone or builder.scope.wall_clock,
        span=span,
        arguments=(
            Argument("start", "date", start, yesterday - timedelta(days=29), pinned[0]),
            Argument("end", "date", end, yesterday, pinned[1]),
            *([] if history is None else [Argument("history", "text", _as_text(history))]),
        ),
        capabilities=frozenset({Capability.TIME_INDEX, Capability.REQUESTS}),
        unready=unready,
        always_recorded=any(isinstance(check, LookaheadValidator) for check in stages.validators),
    )


def _padding(history: History | None, stages: Stages) -> Padding | None:
    if history is None:
        return None
    names = distinct_names(type(transformer).__name__ for transformer in stages.transformers)
    return Padding.of(history, list(zip(names, stages.transformers, strict=True)))


def _as_text(history: History) -> str:
    return history if isinstance(history, str) else format_step(pd.Timedelta(history).value)
