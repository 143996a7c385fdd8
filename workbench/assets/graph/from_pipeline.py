"""`from_pipeline`: a pipeline of another form as one asset."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import pandas as pd

from workbench.assets.errors import ConfigError
from workbench.assets.execution.wrapped_pipeline import Timed, Wrapped
from workbench.assets.graph.asset import Asset
from workbench.assets.graph.decorators import asset
from workbench.assets.partitions import (
    TimeGranularity,
    TimePartitionConfig,
    Window,
)
from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.plan.captions import Capability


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
