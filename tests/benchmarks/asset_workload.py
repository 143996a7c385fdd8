"""One program for both libraries: assets that return one row, stored in memory."""

import importlib
import os
from datetime import date

WIDTH = 10
YEAR = (date(2025, 1, 1), date(2025, 12, 31))


def library(name):
    if name == "interloper":
        os.environ.update(DO_NOT_TRACK="1", OTEL_SDK_DISABLED="true")
        return importlib.import_module(name)
    return importlib.import_module("workbench.assets")


def graph(il, size):
    """Layers 10 wide. Each asset adds one to the number in the asset above it."""
    store, assets = il.MemoryDestination(), []
    for position in range(size):
        if position < WIDTH:

            def data():
                return [{"depth": 0}]

            relations = {}
        else:

            def data(above: il.Upstream):
                return [{"depth": above.rows[0]["depth"] + 1}]

            relations = {"above": il.Relation("asset", f"a{position - WIDTH}")}
        assets.append(il.asset(data, key=f"a{position}", relations=relations)(destinations=[store]))
    return il.DAG(*assets), assets[-1]


def run_graph(il, size):
    dag, last = graph(il, size)
    assert dag.materialize().status == "completed"
    assert _stored(il, last, None) == [{"depth": size // WIDTH - 1}]


def backfill(il):
    """A chain of three over a year of days, with one run for each day."""
    daily = il.TimePartitionConfig(column="day")

    @il.asset(partitioning=daily)
    def first(context):
        return [{"day": context.partition_date, "n": context.partition_date.day}]

    @il.asset(partitioning=daily)
    def second(first: il.Upstream):
        return [{**row, "n": row["n"] * 2} for row in first.rows]

    @il.asset(partitioning=daily)
    def third(second: il.Upstream):
        return [{**row, "n": row["n"] + 1} for row in second.rows]

    store = il.MemoryDestination()
    assets = [each(destinations=[store]) for each in (first, second, third)]
    dag, year = il.DAG(*assets), il.TimePartitionWindow(*YEAR)
    if hasattr(dag, "backfill"):
        assert dag.backfill(year).ok
    else:
        assert all(dag.materialize(day).status == "completed" for day in year)
    expected = [{"day": day.value, "n": day.value.day * 2 + 1} for day in year]
    assert _stored(il, assets[-1], year) == expected


def _stored(il, asset, window):
    return il.run(il.Upstream.read(asset, asset, window, {}, parameter="result")).rows
