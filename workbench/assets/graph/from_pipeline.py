"""`from_pipeline`: a pipeline of another form as one asset."""

from dataclasses import replace
from datetime import timedelta
from typing import Any, Literal

import pandas as pd

from workbench.assets.errors import ConfigError
from workbench.assets.execution.wrapped_pipeline import Dated, Timed, Wrapped
from workbench.assets.graph.asset import Asset
from workbench.assets.graph.decorators import asset
from workbench.assets.partitions import TimeGranularity, TimePartitionConfig, Window
from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.plan.captions import Capability


def from_pipeline(
    pipeline: Plannable,
    *,
    key: str,
    partitioning: TimePartitionConfig | None = None,
    history: str | timedelta | None = None,
    time_column: str = "time",
    on_error: Literal["raise", "quarantine"] = "raise",
    destinations: Any = None,
    **settings: Any,
) -> Asset:
    """An asset instance that runs `pipeline`. `settings` are those of `@asset`.

    A time-series pipeline runs on each partition's range, by default a local day. A record
    pipeline gives all its records, unpartitioned, unless its source takes dates: then it runs for
    each partition, by default a UTC day. With `on_error="quarantine"`, its bad rows are set aside
    for the asset's `rejected()`.

    >>> pipeline = ts.DataPipeline([ts.FrameSource(wb.demo.market())], timezone="Europe/Warsaw")
    >>> len(from_pipeline(pipeline, key="market").run("2024-01-15"))
    96
    """
    plan = plan_of(pipeline)
    takes, quarantines = {each.name for each in plan.arguments}, on_error == "quarantine"
    every_row = {"limit": None} if "limit" in takes else {}
    if on_error != "raise" and not (quarantines and Capability.ROW_ERRORS in plan.capabilities):
        raise ConfigError(
            f"`on_error` is 'raise' or, for a record pipeline, 'quarantine'; not {on_error!r}."
        )
    if Capability.TIME_INDEX in plan.capabilities:
        zoned = _in_zone_of(plan, partitioning)
        arguments = {"history": "auto" if history is None else history}
        wrapped: Wrapped = Timed(pipeline, arguments, frozenset(), zoned, time_column=time_column)
        settings["partitioning"] = partitioning or zoned
    elif "dates" in takes:
        dated = settings["partitioning"] = partitioning or TimePartitionConfig(column="date")
        if not isinstance(dated, TimePartitionConfig) or dated.allow_window or history:
            raise ConfigError(
                f"{plan.name} is read for one partition's dates at a time. Give it a "
                "TimePartitionConfig without `allow_window`, and no `history`."
            )
        wrapped = Dated(pipeline, every_row, plan.volatile_columns, dated, quarantines)
    elif partitioning is None and history is None:
        wrapped = Wrapped(pipeline, every_row, plan.volatile_columns, None, quarantines)
    else:
        raise ConfigError(
            f"{plan.name} has no time range, so {key!r} holds all its rows. "
            "Leave out `partitioning` and `history`, or put `{date}` in its source's URL."
        )
    try:
        plan_of(pipeline, **wrapped.arguments)
    except ValueError as error:
        raise ConfigError(f"Asset {key!r}: {error}") from None

    def data(context: Any) -> pd.DataFrame:
        window = context.window if context.asset.partitioning else None
        return wrapped.rows(window, context.logger.warning)

    def subplan(self: Asset, window: Window = None) -> Plan:
        """The preview plan of the wrapped pipeline."""
        return wrapped.plan(window, preview=True)

    data.__name__ = data.__qualname__ = key
    data.__doc__ = f"The rows of {plan.name}."
    made: Any = asset(data, key=key, **settings)
    made.subplan, made._wrapped = subplan, wrapped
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
