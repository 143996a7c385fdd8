"""Writing generated assets, and the same work in plain pandas, pyarrow or DuckDB.

Each takes a side, `ours` or `plain`. What it stored is read back once the timing is over.
"""

import datetime as dt
import tempfile
from pathlib import Path
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
from pydantic import Field

import workbench.assets as il
import workbench.timeseries as ts

DAILY = il.TimePartitionConfig(column="day", allow_window=True)


class Reading(il.Schema):
    id: int = Field(ge=0)
    value: float = Field(gt=-100, lt=100)
    site: str
    at: dt.datetime


def prepared(workload, side, folder, *arguments):
    """The work, after one small run of it, since a process's first call imports libraries."""
    make = globals()[workload]
    make(side, Path(tempfile.mkdtemp(dir=folder)), 2, *arguments[1:])[0]()
    work, read = make(side, Path(tempfile.mkdtemp(dir=folder)), int(arguments[0]), *arguments[1:])

    def timed():
        work()
        return SimpleNamespace(to_pickle=lambda path: read().to_pickle(path))

    return timed


def _days(count):
    return [dt.date(2015, 1, 1) + dt.timedelta(number) for number in range(count)]


def _window(days):
    return il.TimePartitionWindow(days[0], days[-1])


def _rows(day):
    return pd.DataFrame({"day": [day] * 100, "value": np.arange(100.0) + day.day})


def _succeeding(run, *arguments):
    def work():
        assert run(*arguments).ok

    return work


def _lake(folder):
    return [il.ParquetDestination(base_path=folder)]


def frame(side, folder, rows, kind):
    at = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(np.arange(rows) * 400, "ms")
    values = np.random.default_rng(0).normal(size=rows)
    table = pd.DataFrame(
        {"id": np.arange(rows), "value": values, "site": "a", "at": at.as_unit("us")}
    )
    by_time = {"partitioning": il.TimePartitionConfig(column="at")}
    asset = il.asset(
        lambda: table, key="big", **({"schema": Reading} if kind == "schema" else {}), **by_time
    )
    (folder / "big").mkdir()
    work = _succeeding(il.DAG(asset(destinations=_lake(folder))).materialize, "2024-01-01")
    return (
        work if side == "ours" else lambda: table.to_parquet(folder / "big/all.parquet"),
        lambda: pd.read_parquet(folder / "big"),
    )


def _chain(destinations):
    @il.asset(partitioning=DAILY)
    def first(context):
        return _rows(context.partition_date)

    @il.asset(partitioning=DAILY)
    def second(first: il.Upstream):
        return first.data

    return il.DAG(first(destinations=destinations), second(destinations=destinations))


def _database(file):
    return [il.DuckDBDestination(connection=il.DuckDBConnection(database=file))]


def _selected(file, table):
    with duckdb.connect(file) as connection:
        return connection.sql(f"from {table} order by all").df()


def duckdb_backfill(side, folder, count):
    days, file = _days(count), folder / "lake.duckdb"

    def plain():
        with duckdb.connect(file) as connection:
            connection.execute("create table first(day date, value double)")
            connection.execute("create table second(day date, value double)")
            for day in days:
                rows = _rows(day)
                for table in ("first", "second"):
                    connection.register("rows", rows)
                    connection.execute(
                        f"begin; delete from {table} where day = '{day}'; "
                        f"insert into {table} from rows; commit"
                    )
                    if table == "first":
                        rows = connection.execute(f"from first where day = '{day}'").df()

    ours = _succeeding(_chain(_database(file)).backfill, _window(days))
    return ours if side == "ours" else plain, lambda: _selected(file, "second")


def duckdb_write(side, folder, count):
    days, file = _days(count), folder / "lake.duckdb"

    def table():
        return pd.DataFrame({"day": np.repeat(days, 100), "value": np.arange(100.0 * count)})

    def plain():
        with duckdb.connect(file) as connection:
            connection.register("rows", table())
            connection.execute("create table big as from rows")

    asset = il.asset(table, key="big", partitioning=DAILY)(destinations=_database(file))
    ours = _succeeding(il.DAG(asset).materialize, _window(days))
    return ours if side == "ours" else plain, lambda: _selected(file, "big")


def parquet_backfill(side, folder, count):
    days = _days(count)

    def plain():
        for name in ("first", "second"):
            (folder / name).mkdir()
        for day in days:
            _rows(day).to_parquet(path := folder / f"first/{day}.parquet")
            pd.read_parquet(path).to_parquet(folder / f"second/{day}.parquet")

    ours = _succeeding(_chain(_lake(folder)).backfill, _window(days))
    return ours if side == "ours" else plain, lambda: pd.read_parquet(folder / "second")


def wrapped(side, folder, count):
    """The last days of ten years of quarter hours: day by day, or in one pass and then split."""
    index = pd.date_range("2015-01-01", "2025-01-01", freq="15min", tz="UTC", inclusive="left")
    prices = pd.DataFrame({"price": np.random.default_rng(0).normal(size=len(index))}, index)
    steps = [
        ts.TimezoneTransformer(),
        ts.ResampleTransformer("1h"),
        ts.LagTransformer("price", [1, 7], "1D"),
    ]
    pipeline = ts.DataPipeline([ts.FrameSource(prices)], steps, timezone="Europe/Berlin")
    window = il.TimePartitionWindow.lookback("2024-12-31", count)
    dag = il.DAG(il.from_pipeline(pipeline, key="prices", destinations=_lake(folder)))
    work = _succeeding(dag.backfill if side == "ours" else dag.materialize, window)
    return work, lambda: pd.read_parquet(folder / "prices").astype({"date": str})


def reader(side, folder, count, kind):
    """A backfill and its status, with a total or a 56-day sum. `side` is the destination."""

    @il.asset(partitioning=DAILY)
    def sales(context):
        return [{"day": context.partition_date, "n": 1}]

    @il.asset
    def total(sales: il.Upstream):
        assert len(sales.rows) == count
        return [{"n": count}]

    @il.asset(partitioning=DAILY, trailing={"sales": 56})
    def recent(context, sales: il.Upstream):
        assert len(sales.rows) == min(56, (context.partition_date - days[0]).days + 1)
        return [{"day": context.partition_date, "n": len(sales.rows)}]

    days, store = _days(count), [il.MemoryDestination()] if side == "memory" else _lake(folder)
    dag = il.DAG(
        sales(destinations=store), (total if kind == "total" else recent)(destinations=store)
    )

    def work():
        assert dag.backfill(_window(days)).ok
        dag.status(_window(days))

    return work, None
