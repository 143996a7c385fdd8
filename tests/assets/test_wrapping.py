import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import cloudpickle
import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.record_projects import ROWS
from tests.record_projects import project as project
from tests.timeseries.gappy import random_case

ZONE = "Europe/Warsaw"
HOURS = pd.date_range("2024-03-25", "2024-04-05", freq="h", tz=ZONE, inclusive="left")
MARKET = pd.DataFrame({"price": range(len(HOURS)), "peak": HOURS.hour > 8, "area": "PL"}, HOURS)
DAY = il.TimePartition("2024-03-31")


def market(*steps, frame=MARKET, **options):
    steps = [ts.TimezoneTransformer(), *steps]
    return ts.DataPipeline([ts.FrameSource(frame)], steps, timezone=ZONE, **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(100, 110))
def test_partitions_add_up_to_one_window_and_to_one_long_run(seed):
    pipeline, history, days = random_case(seed)
    prices = il.from_pipeline(pipeline, key="prices", history=history)

    parts = [prices.run(il.TimePartition(day)) for day in days]

    window = prices.run(il.TimePartitionWindow(days[0], days[-1]))
    assert all(part.dtypes.equals(window.dtypes) for part in parts)
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), window, check_exact=True)
    whole = pipeline.run(*(date.fromisoformat(days[0]) + timedelta(n) for n in (-40, 40)))
    expected = whole[whole.index.strftime("%F").isin(days)]
    assert window["date"].tolist() == expected.index.date.tolist()
    numbers = expected.select_dtypes("number").astype(float).reset_index(drop=True)
    pd.testing.assert_frame_equal(window[numbers.columns].astype(float), numbers, check_exact=True)


def test_a_partition_is_the_local_day_with_its_lags_filled():
    rows = il.from_pipeline(market(ts.LagTransformer("price", 48)), key="prices").run(DAY)

    assert list(rows) == ["date", "time", "price", "peak", "area", "price_h-48"]
    assert rows["date"].tolist() == [date(2024, 3, 31)] * 23
    assert rows["time"].iloc[0] == pd.Timestamp("2024-03-31", tz=ZONE)
    assert (rows["price"] - rows["price_h-48"]).tolist() == [48] * 23


@pytest.mark.parametrize("step", [ts.LagTransformer(lags=24), ts.ResampleTransformer()])
@pytest.mark.parametrize("day", ["2024-03-25", "2024-03-28", "2031-01-01"])
def test_first_and_empty_days_have_the_usual_columns_and_types(step, day):
    prices = il.from_pipeline(market(step, frame=MARKET[HOURS.day != 28]), key="prices")

    assert prices.run(il.TimePartition(day)).dtypes.equals(prices.run(DAY).dtypes)


@pytest.mark.parametrize(
    ("granularity", "zone", "key", "rows"),
    [
        ("month", "UTC", "2024-04", 96),
        ("year", ZONE, "2024", len(HOURS)),
        ("hour", "UTC", "2024-03-31T02", 1),
        ("hour", ZONE, "2024-03-31T02", 0),
    ],
)
def test_other_granularities(granularity, zone, key, rows):
    config = il.TimePartitionConfig(column="part", granularity=granularity, timezone=zone)

    table = il.from_pipeline(market(), key="prices", partitioning=config).run(config.partition(key))

    assert [config.key_of(cell) for cell in table["part"]] == [key] * rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "ImputeTransformer is unbounded.*history="),
        ({"partitioning": il.ListPartitionConfig(column="x", values=["a"])}, "TimePartitionConfig"),
        ({"partitioning": il.TimePartitionConfig(column="x", timezone="Asia/Tokyo")}, "same"),
    ],
)
def test_what_cannot_match_a_long_run_is_refused_when_the_asset_is_made(options, message):
    with pytest.raises(il.errors.ConfigError, match=message):
        il.from_pipeline(market(ts.ImputeTransformer("price")), key="prices", **options)


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"date": 1}, "another `column`"), ({"time": 1}, "time_column"), ({"id": 2**60}, "Int64")],
)
def test_no_column_is_overwritten_or_rounded(columns, message):
    with pytest.raises(il.errors.AssetError, match=message):
        il.from_pipeline(market(frame=MARKET.assign(**columns)), key="prices").run(DAY)


def test_concurrent_partitions_judge_their_own_checks(tmp_path):
    pipeline = market(
        frame=MARKET.drop(HOURS[30]),
        validators=[ts.CoverageValidator(["price"])],
        on_invalid="raise",
    )
    prices = il.from_pipeline(
        pipeline, key="prices", destinations=[il.ParquetDestination(base_path=str(tmp_path))]
    )

    with ThreadPoolExecutor(4) as threads:
        il.DAG(prices).backfill(
            il.TimePartitionWindow("2024-03-25", "2024-03-28"), executor=threads
        )

    assert prices.partition_row_counts() == {f"2024-03-{day}": 24 for day in (25, 27, 28)}
    assert pipeline.validation_results == {}


def test_a_trace_holds_the_inner_trace_and_its_findings():
    pipeline = market(frame=MARKET.drop(HOURS[150]), validators=[ts.CoverageValidator(["price"])])
    prices = il.from_pipeline(pipeline, key="prices")

    trace = wb.trace(il.DAG(prices), window=DAY)

    report = trace["prices"].report
    assert [s.name for s in report.inner_trace] == [s.name for s in prices.subplan(DAY).steps]
    assert [f.message for f in trace.findings] == [f.message for f in report.inner_trace.findings]
    assert trace.findings
    assert [found.location for found in report.provenance] == ["a DataFrame in memory"]
    assert len(trace.result) == 22


def test_a_failed_inner_step_fails_the_traced_asset():
    prices = il.from_pipeline(market(ts.LagTransformer("absent")), key="prices")

    step = wb.trace(il.DAG(prices), window=DAY)["prices"]

    assert step.status == "failed"
    assert step.error is step.report.inner_trace["LagTransformer"].error


def test_the_asset_survives_cloudpickle():
    prices = il.from_pipeline(market(ts.LagTransformer("price")), key="prices", tags=["power"])

    again = cloudpickle.loads(cloudpickle.dumps(prices))

    pd.testing.assert_frame_equal(again.run(DAY), prices.run(DAY))
    assert again.tags == ["power"]


def test_a_record_pipeline_gives_all_its_records_and_writes_none(project):
    project.serve([{"id": str(n), "mw": n} for n in range(1200)])
    plants = il.from_pipeline(project.load(), key="plants")

    assert plants.run()["mw"].tolist() == list(range(1200))
    assert plants.partitioning is None
    assert not list(project.folder.rglob("*.parquet"))


def test_a_bad_row_fails_a_record_asset(project):
    project.serve([*ROWS, {"id": "d", "mw": "n/a"}])

    with pytest.raises(ValueError, match="n/a"):
        il.from_pipeline(project.load(), key="plants").run()


def test_a_record_asset_takes_no_history(project):
    with pytest.raises(il.errors.ConfigError, match="no time range"):
        il.from_pipeline(project.load(), key="plants", history="1D")


def test_a_record_pipeline_from_a_script_runs_in_another_process(project):
    save = "open('asset.pkl', 'wb').write(cloudpickle.dumps(il.from_pipeline(Plant, key='plants')))"
    script = project.write(also=f"import cloudpickle, workbench.assets as il\n{save}\n")
    subprocess.run([sys.executable, script], check=True)

    assert cloudpickle.loads(Path("asset.pkl").read_bytes()).run()["mw"].tolist() == [1.5, 20, 20]


def test_a_time_validator_in_checks_reads_the_tables_time_column():
    pipeline = ts.DataPipeline([ts.FrameSource(wb.demo.market())], timezone="Europe/Warsaw")
    checks, stored = [ts.CoverageValidator("load_actual")], [il.MemoryDestination()]
    market = il.from_pipeline(pipeline, key="market", checks=checks, destinations=stored)

    result = il.DAG(market).backfill(il.TimePartitionWindow("2024-03-11", "2024-03-13"))

    assert list(market.partition_row_counts()) == ["2024-03-11", "2024-03-13"]
    assert "3 hours missing" in repr(result)


def test_an_upstream_named_wrapped_does_not_make_its_reader_a_pipeline():
    @il.asset
    def wrapped():
        return pd.DataFrame({"n": [1]})

    @il.asset
    def sent(wrapped: il.Upstream):
        return wrapped.data.assign(m=2)

    parcels = wrapped()
    reader = sent(wrapped=parcels)

    assert wb.trace(il.DAG(parcels, reader))["sent"].report.inner_trace["assign"].shape == (1, 2)
