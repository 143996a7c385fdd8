"""A record pipeline joined with real prices, backfilled from the command line."""

import random
import runpy
import subprocess
import sys
import time

import pandas as pd
import pytest

YEAR = "2016-01-01..2016-12-31"
MARKET = """
from pathlib import Path
import workbench.assets as il
import workbench.timeseries as ts
from workbench.records import pipeline

@pipeline("test.tariffs@1.0.0", url={tariffs!r}, entity_type="tariff", key="name")
class Tariff:
    name: str
    fee: float

    @classmethod
    def transform(cls, raw):
        return cls(name=raw["name"], fee=raw["fee"])

market = ts.DataPipeline(
    [ts.CsvSource({prices!r}, timezone="Etc/GMT-1")],
    [ts.TimezoneTransformer(), ts.LagTransformer("Price", 24)],
    timezone="Etc/GMT-1",
)
lake = [il.ParquetDestination(base_path=str(Path(__file__).parent / "lake"))]
prices = il.from_pipeline(market, key="prices", destinations=lake)
tariffs = il.from_pipeline(Tariff, key="tariffs", destinations=lake)

@il.asset(partitioning=prices.partitioning)
def billed(prices: il.Upstream, tariffs: il.Upstream):
    return prices.data.merge(tariffs.data[["name", "fee"]], how="cross")

dag = il.DAG(prices, tariffs, billed(destinations=lake))
"""


@pytest.fixture
def script(tmp_path, recorded_data):
    tariffs, file = tmp_path / "tariffs.json", tmp_path / "market.py"
    tariffs.write_text('[{"name": "home", "fee": 1.5}, {"name": "works", "fee": 0.5}]')
    prices = recorded_data / "benchmark" / "DE.csv.gz"
    file.write_text(MARKET.format(tariffs=str(tariffs), prices=str(prices)))
    return file


def start(script, *options):
    program = [sys.executable, "-c", "from workbench.cli import app; app()"]
    return subprocess.Popen(
        [*program, "run", script, "--window", YEAR, *options], cwd=script.parent
    )


def written(script, asset):
    return {f: f.stat().st_mtime_ns for f in script.parent.glob(f"lake/{asset}/*.parquet")}


def assert_equals_one_long_run(script):
    whole = runpy.run_path(str(script))["market"].run("2015-12-01", "2016-12-31").loc["2016":]
    fees = pd.DataFrame({"name": ["home", "works"], "fee": [1.5, 0.5]})
    expected = whole.rename_axis("time").reset_index().merge(fees, how="cross")
    stored = pd.read_parquet(script.parent / "lake" / "billed")

    assert len(expected) == 366 * 24 * 2
    assert expected["Price_h-24"].notna().all()
    pd.testing.assert_frame_equal(stored[expected.columns], expected, check_exact=True)


def test_a_year_survives_kills_and_equals_one_long_run(script):
    chance, finished = random.Random(5), {}
    for days in sorted(chance.sample(range(1, 330), 4)):
        with start(script, "--missing-only") as process:
            while len(written(script, "billed")) < days and process.poll() is None:
                time.sleep(0.05)
            time.sleep(chance.random() / 10)
            process.kill()
        assert process.returncode == -9
        for asset, rows in (("prices", 24), ("billed", 48)):
            for file, moment in written(script, asset).items():
                if file not in finished:
                    assert len(pd.read_parquet(file)) == rows
                    finished[file] = moment

    assert start(script, "--missing-only").wait() == 0

    assert finished.items() <= (written(script, "prices") | written(script, "billed")).items()
    assert_equals_one_long_run(script)


def test_a_year_on_dask_equals_one_long_run(script, client):
    assert start(script, "--scheduler", client.scheduler.address).wait() == 0

    assert_equals_one_long_run(script)
