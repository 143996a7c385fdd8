"""The last stage of a draft, which makes an asset of its pipeline."""

import ast
import operator
import re
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from typing import Any, Literal, Self

import pandas as pd
from pydantic import Field, field_validator

import workbench.assets as il
from workbench.authoring.draft import DraftError, Stage
from workbench.engine.params.component import declared
from workbench.engine.params.secrecy import named
from workbench.engine.plan import Plannable
from workbench.export.code.assets import write_dag_of
from workbench.export.code.parameters import Parameter
from workbench.export.code.script import Call, Script
from workbench.io.text import Choice
from workbench.timeseries.time.reach import as_length

_Store = Literal["Parquet", "DuckDB", "CSV", "pickle", "memory"]

_FOLDERS: dict[str, type[il.Destination]] = {
    "Parquet": il.ParquetDestination,
    "CSV": il.CSVDestination,
    "pickle": il.FileDestination,
}
_STORES = {f"il.{kind.__name__}": store for store, kind in _FOLDERS.items()} | {
    "il.DuckDBDestination": "DuckDB",
    "il.MemoryDestination": "memory",
}


@declared
class _Choice:
    key: str = Field(default="data", description="The asset's name, and that of its table.")
    destination: _Store = Field(
        default="Parquet",
        description="Parquet keeps types, and other tools read it. Memory ends with the kernel.",
    )
    location: str | None = Field(
        default=None,
        description="A folder, or DuckDB's file. Parquet also takes a URL such as s3://bucket/lake."
        " Default: lake, or lake.duckdb. Nothing is written until you materialize the asset.",
    )

    @field_validator("key")
    @classmethod
    def _check_key(cls, key: str) -> str:
        if not key.strip() or "." in key or not key.isprintable():
            raise ValueError("Give a name without a dot, such as prices.")
        return key.strip()

    @field_validator("location")
    @classmethod
    def _check_location(cls, location: str | None, info: Any) -> str | None:
        location = (location or "").strip()
        if "\0" in location:
            raise ValueError("A path cannot hold a NUL character.")
        if "://" in location and info.data.get("destination") not in ("Parquet", "memory"):
            raise ValueError("Only Parquet can be stored at a URL. Give a path, or choose Parquet.")
        return location or None

    @classmethod
    def read(cls, call: Any, text: Callable[[ast.expr], str]) -> Self:
        """Loosely, from the call that `write_asset` wrote. `text` gives a path's text."""
        given = _keywords(call)
        store = given.pop("destinations").elts[0]
        settings: dict[str, Any] = {"destination": _STORES[ast.unparse(store.func)]}
        if "partitioning" in given:
            config = _keywords(given.pop("partitioning"))
            unit = config["granularity"].attr.lower() if "granularity" in config else "day"
            settings |= {"partition_by": unit, "partition_label": text(config["column"])}
        for name, value in given.items():
            settings[name.replace("time_column", "time_label")] = text(value)
        choice = cls(**settings)
        if not store.keywords:
            return choice
        place = store.keywords[0].value
        location = text(place.keywords[0].value if choice.destination == "DuckDB" else place)
        return choice if location == choice.place else replace(choice, location=location)

    def settings(self) -> dict[str, Any]:
        """What `from_pipeline` takes, but for the destination."""
        return {"key": self.key}

    def check_columns(self, columns: Collection[Hashable]) -> None:
        """Raises `DraftError` if a table with these cannot be stored."""

    @property
    def place(self) -> str:
        return self.location or ("lake.duckdb" if self.destination == "DuckDB" else "lake")

    def store(self, make: Callable[..., Any], path: Callable[[str], Any]) -> Any:
        """The destination, or its code. `make` stands for calling a class."""
        if self.destination == "DuckDB":
            file = self.place if self.place.startswith(":memory:") else path(self.place)
            return make(il.DuckDBDestination, connection=make(il.DuckDBConnection, database=file))
        if self.destination in _FOLDERS:
            return make(_FOLDERS[self.destination], base_path=path(self.place))
        return make(il.MemoryDestination)

    def dag(self, pipeline: Plannable) -> il.DAG:
        """Nothing is written, and no folder made, until the DAG is materialized."""
        destination = self.store(operator.call, str)
        try:
            return il.DAG(il.from_pipeline(pipeline, **self.settings(), destinations=[destination]))
        except il.errors.ConfigError as error:
            blamed = {"history": str(error)} if "history" in str(error) else {}
            raise DraftError(str(error), blamed) from None


@declared
class RecordAsset(_Choice):
    """Store the records as one table, which has a partition a day if the URL takes a date."""

    on_error: Literal["raise", "quarantine"] = Field(
        default="raise",
        title="When a row is rejected",
        description="Whether materializing stops, or sets the row aside and goes on.",
    )

    def settings(self) -> dict[str, Any]:
        chosen = {} if self.on_error == "raise" else {"on_error": self.on_error}
        return super().settings() | chosen


@declared
class TimeSeriesAsset(_Choice):
    """Store the result in partitions, which can be filled and redone one by one."""

    partition_by: Literal["hour", "day", "month", "year"] = Field(
        default="day", description="Days, months and years are the pipeline's. Hours are UTC's."
    )
    history: str = Field(
        default="auto",
        description="The data loaded around a partition, so that lags at its edges come out right: "
        "auto for what the steps declare, or a duration such as 7D.",
    )
    partition_label: str = Field(
        default="date",
        min_length=1,
        title="Partition column",
        description="The name of the added column that says which partition a row is in.",
    )
    time_label: str = Field(
        default="time",
        min_length=1,
        title="Time column",
        description="The name of the added column that takes the timestamps.",
    )

    @field_validator("history")
    @classmethod
    def _check_history(cls, history: str) -> str:
        if history.strip().lower() in ("auto", ""):
            return "auto"
        as_length(history)
        return history

    def __post_init__(self) -> None:
        if self.time_label == self.partition_label:
            raise ValueError("`partition_label` is the time column's name too. Choose another.")

    def check_columns(self, columns: Collection[Hashable]) -> None:
        for label in ("partition_label", "time_label"):
            if (name := getattr(self, label)) in columns:
                other = f"{label.removesuffix('_label')}_{name}".replace("time_time", "timestamp")
                problem = f"The result has a column {name!r} of its own. Choose another name."
                raise DraftError("", {label: problem}, [Choice(f"Call it {other}", {label: other})])

    def window(self, start: pd.Timestamp, end: pd.Timestamp, zone: str | None) -> str:
        """The partitions that cover a range, whose end is excluded."""
        unit = il.TimeGranularity(self.partition_by)
        clock = "UTC" if self.partition_by == "hour" else zone or "UTC"
        ends = (start, end - pd.Timedelta(microseconds=1))
        keys = (unit.format(moment.tz_convert(clock).tz_localize(None)) for moment in ends)
        return "..".join(dict.fromkeys(keys))

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        if (self.partition_by, self.partition_label) != ("day", "date"):
            # `from_pipeline` reads UTC here as the pipeline's zone, for all but hours.
            settings["partitioning"] = il.TimePartitionConfig(
                column=self.partition_label,
                allow_window=True,
                granularity=il.TimeGranularity(self.partition_by),
            )
        if self.history != "auto":
            settings["history"] = self.history
        if self.time_label != "time":
            settings["time_column"] = self.time_label
        return settings


def _keywords(call: ast.Call) -> dict[Any, Any]:
    return {keyword.arg: keyword.value for keyword in call.keywords}


def named_after(pipeline: str) -> dict[str, str]:
    """The first values of an asset's form."""
    key = re.sub(r"\W+", "_", pipeline.removesuffix("Pipeline").lower()).strip("_")
    return {"key": key} if key else {}


def asset_stage(kind: type[_Choice]) -> Stage:
    return Stage("asset", "Asset", "asset", lambda: (kind,), most=1)


def write_asset(script: Script, choice: _Choice) -> None:
    """Add the code that binds the asset and `dag`, as `choice.dag` makes them."""
    # Not written from the built destination, which has forgotten that its path was relative.
    path = Parameter(script, choice, named("location")).path
    destination = choice.store(lambda kind, **given: Call(script.refer(kind), **given), path)
    write_dag_of(script, choice.settings() | {"destinations": [destination]})
