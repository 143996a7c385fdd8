"""An asset's own function reads files, whose changes make it stale and erase nothing."""

import json
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.assets.execution.market import DAILY, DAYS, PRICES, reason, rows, statuses, wrap


class Files(il.Config):
    rates: str = "rates.csv"


def by_literal():
    return pd.read_csv("rates.csv")


def by_setting(files: Files):
    return pd.read_csv(files.rates)


def by_sql():
    return duckdb.connect().sql("select * from 'rates.csv'").df()


async def by_parts():
    return pd.read_csv(Path.cwd() / ".".join(["rates", "csv"]))


@pytest.mark.parametrize("read", [by_literal, by_setting, by_sql, by_parts])
def test_other_bytes_in_a_file_make_its_reader_stale(memory, read):
    Path("rates.csv").write_text("rate\n1\n")
    rates = il.asset(read, key="rates")(destinations=[memory])
    dag = il.DAG(rates)
    dag.materialize()

    Path("rates.csv").write_text("rate\n1\n")
    assert statuses(dag, "rates", None) == "f"
    Path("rates.csv").write_text("rate\n22\n")
    assert reason(dag, "rates").endswith("rates.csv has changed since.")
    dag.backfill(stale=True)
    assert (statuses(dag, "rates", None), rows(rates)) == ("f", [{"rate": 22}])


def test_a_days_own_file_stales_only_that_day(store):
    @il.asset(partitioning=DAILY)
    def orders(context):
        return pd.read_csv(f"{context.partition_date}.csv").assign(date=context.partition_date)

    for day in "1234":
        Path(f"2024-01-0{day}.csv").write_text("eur\n1\n")
    dag = il.DAG(orders(destinations=[store]))
    dag.backfill(DAYS)
    Path("2024-01-01.csv").unlink()
    Path("2024-01-03.csv").write_text("eur\n33\n")

    assert statuses(dag, "orders") == "ffsf"


def test_what_the_function_writes_and_its_login_are_no_input(memory):
    @il.asset
    def visits():
        Path("token.json").read_text()
        count = json.loads(Path("state.json").read_text()) + 1
        Path("state.new").write_text(str(count))
        Path("state.new").replace("state.json")
        Path("log.txt").write_text("x" * count)
        return [{"count": count}]

    Path("state.json").write_text("9")
    Path("token.json").write_text("1")
    dag = il.DAG(visits(destinations=[memory]))
    dag.materialize()
    dag.materialize()
    Path("token.json").write_text("22")

    assert statuses(dag, "visits", None) == "f"


@pytest.mark.parametrize("summed", [False, True])
def test_days_that_have_left_the_file_are_kept(memory, summed):
    @il.asset(partitioning=DAILY)
    def prices(context):
        table = pd.read_csv("prices.csv")
        day = table.loc[table["datetime"].str[:10] == str(context.partition_date), ["price"]]
        return (day.sum().to_frame().T if summed else day).assign(date=context.partition_date)

    PRICES.to_csv("prices.csv")
    asset = prices(destinations=[memory])
    dag = il.DAG(asset)
    dag.backfill(DAYS)
    before = rows(asset, DAYS)
    PRICES[48:].to_csv("prices.csv")
    dag.backfill(DAYS, stale=True)

    assert rows(asset, DAYS) == before
    assert statuses(dag, "prices") == "ssff"
    dag.backfill(DAYS, stale=True, allow_incomplete=True)
    assert sum(row["price"] for row in rows(asset, DAYS)) == PRICES["price"][48:96].sum()


class Rate(ts.DataSource):
    def fetch(self, start, end):
        return PRICES.assign(rate=int(Path("rate.txt").read_text()))

    def _validate_config(self):
        pass

    def get_cache_config(self):
        return None


def test_a_file_that_a_sources_code_names_is_followed_by_status_reuse_and_a_cache(memory):
    pipeline, day = ts.DataPipeline([Rate()]), {"start": "2024-01-01", "end": "2024-01-01"}
    dag = il.DAG(wrap(memory, [Rate()]))
    Path("rate.txt").write_text("1")
    dag.backfill(DAYS)
    earlier = wb.trace(pipeline, **day)
    pipeline.run(**day, cache="held/")
    assert statuses(dag, "prices") == "ffff"

    Path("rate.txt").write_text("22")

    assert statuses(dag, "prices") == "ssss"
    assert wb.trace(pipeline, **day, reuse=earlier).result["rate"].iloc[0] == 22
    assert pipeline.run(**day, cache="held/")["rate"].iloc[0] == 22
