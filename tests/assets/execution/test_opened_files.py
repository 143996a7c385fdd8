"""An asset's own function reads files, whose changes make it stale and erase nothing."""

import glob
import json
import os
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


SAVED_AS = {
    "prices.csv": pd.DataFrame.to_csv,
    "prices.csv.gz": pd.DataFrame.to_csv,
    "prices.txt": lambda table, path: table.to_csv(path, date_format="%d.%m.%Y %H:%M"),
    "prices.tsv": lambda table, path: table.to_csv(path, date_format="%m/%d/%Y %H:%M"),
    "prices.json": lambda table, path: table.reset_index().to_json(
        path, orient="records", date_format="iso"
    ),
    "prices.parquet": pd.DataFrame.to_parquet,
}


def summing(path, days_back):
    @il.asset(partitioning=DAILY)
    def total(context):
        read = {"json": pd.read_json, "parquet": pd.read_parquet}.get(path[7:], pd.read_csv)
        table = read(path).reset_index()
        days = pd.to_datetime(table["datetime"], dayfirst=path.endswith("txt")).dt.date
        first = context.partition_date - pd.Timedelta(days=days_back)
        summed = table["price"][days.between(first, context.partition_date)].sum()
        return [{"date": context.partition_date, "price": float(summed)}]

    return total


@pytest.mark.parametrize("path", SAVED_AS)
def test_a_file_that_now_starts_at_noon_leaves_that_days_sum_and_corrects_a_later_one(memory, path):
    SAVED_AS[path](PRICES[:96], path)
    dag = il.DAG(total := summing(path, 0)(destinations=[memory]))
    dag.backfill(DAYS)
    expected = [row["price"] for row in rows(total, DAYS)]

    rolled = PRICES[36:96].copy()
    rolled.iloc[-1, rolled.columns.get_loc("price")] += 1000
    expected[3] += 1000
    SAVED_AS[path](rolled, path)
    result = dag.backfill(DAYS, stale=True)

    assert [row["price"] for row in rows(total, DAYS)] == pytest.approx(expected)
    assert statuses(dag, "total") == "ssff"
    assert f"{path} has lost rows that it was made from." in str(result)


def test_a_trailing_sum_stays_when_its_earlier_days_have_left_the_file(memory):
    PRICES[:96].to_csv("prices.csv")
    dag = il.DAG(total := summing("prices.csv", 1)(destinations=[memory]))
    dag.backfill(DAYS)
    before = rows(total, DAYS)

    PRICES[48:96].to_csv("prices.csv")
    dag.backfill(DAYS, stale=True)

    assert rows(total, DAYS) == before
    assert statuses(dag, "total") == "sssf"


@pytest.mark.parametrize(
    "listing",
    [
        lambda: glob.glob("sales/*"),  # noqa: PTH207
        lambda: Path("sales").glob("*"),
        lambda: Path("sales").rglob("*"),
        lambda: Path("sales").iterdir(),
        lambda: [Path("sales", name) for name in os.listdir("sales")],  # noqa: PTH208
        lambda: [Path(top, name) for top, _, names in os.walk("sales") for name in names],
    ],
)
def test_a_new_file_in_a_folder_that_the_function_lists_makes_it_stale(memory, listing):
    @il.asset
    def sales():
        return pd.concat(pd.read_csv(path) for path in listing() if "draft" not in str(path))

    Path("sales").mkdir()
    for name in ("north", "draft"):
        Path(f"sales/{name}.csv").write_text("eur\n1\n")
    dag = il.DAG(sales(destinations=[memory]))
    dag.materialize()
    Path("unrelated.csv").write_text("eur\n1\n")
    assert statuses(dag, "sales", None) == "f"

    Path("sales/south.csv").write_text("eur\n2\n")
    assert reason(dag, "sales") == "sales/south.csv was added since."
    dag.materialize()
    assert statuses(dag, "sales", None) == "f"


def test_a_new_file_stales_only_the_day_whose_pattern_it_matches(memory):
    @il.asset(partitioning=DAILY)
    def sales(context):
        day = context.partition_date
        return pd.concat(map(pd.read_csv, Path().glob(f"{day}-*"))).assign(date=day)

    for day in "1234":
        Path(f"2024-01-0{day}-a.csv").write_text("eur\n1\n")
    dag = il.DAG(sales(destinations=[memory]))
    dag.backfill(DAYS)
    Path("2024-01-02-b.csv").write_text("eur\n1\n")

    assert statuses(dag, "sales") == "fsff"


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
