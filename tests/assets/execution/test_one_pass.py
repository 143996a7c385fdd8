"""A backfill that runs a pipeline once stores what running it for each day would."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from workbench.assets.execution.wrapped_pipeline import Timed

DAYS = il.TimePartitionWindow("2024-10-20", "2024-10-31")  # Clocks go back on the 27th.
TIMES = pd.date_range("2024-10-10", "2024-11-10", freq="15min", tz="UTC")
WHOLE = pd.DataFrame({"x": np.random.default_rng(0).lognormal(0, 3, len(TIMES)), "n": 1}, TIMES)
FRAMES = {
    "whole": WHOLE,
    "gap": WHOLE.drop(WHOLE.loc["2024-10-23 05:00":"2024-10-25 03:00"].index),
    "hole": WHOLE.assign(x=WHOLE["x"].mask((TIMES.day == 24) & (TIMES.hour > 19))),
    "short": WHOLE.loc["2024-10-21":"2024-10-29"],
}
STEPS = {
    "lag": [ts.ResampleTransformer("1h"), ts.LagTransformer("x", [1], "1D")],
    "impute": [ts.ImputeTransformer("x", limit=2), ts.DSTNormalizeTransformer("15min")],
    "rolling": [ts.RollingTransformer("x", "5h", ["mean", "std", "sum"])],
    "formula": [ts.LambdaTransformer(columns={"y": "x.rolling(8).mean()"})],
}


def wrapped(steps, frame=WHOLE, **settings):
    steps = [ts.TimezoneTransformer(), *steps]
    pipeline = ts.DataPipeline([ts.FrameSource(frame)], steps, timezone="Europe/Berlin")
    store = il.MemoryDestination()
    return il.DAG(il.from_pipeline(pipeline, key="prices", destinations=[store], **settings))


def stored(dag):
    [asset] = dag.operations
    records = asset.default_destination.load_records(asset, None)
    return {k: (r.content, r.sources, r.withheld, r.failure) for k, r in records.items()}


@pytest.fixture
def plans(monkeypatch):
    made, plan = [], Timed.plan
    monkeypatch.setattr(Timed, "plan", lambda *a, **k: made.append(a[1]) or plan(*a, **k))
    return made


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("steps", "frame"),
    [*zip(["lag", "impute", "rolling", "lag"], FRAMES, strict=True), ("rolling", "whole")],
)
def test_each_day_is_as_if_it_had_run_alone(steps, frame):
    together, alone = (wrapped(STEPS[steps], FRAMES[frame]) for _ in range(2))

    together.backfill(DAYS)
    for day in DAYS:
        alone.materialize(day)

    assert stored(together) == stored(alone)


def test_built_in_steps_run_for_the_range_and_for_one_day_to_compare(plans):
    assert len(wrapped(STEPS["lag"]).backfill(DAYS).completed) == len(DAYS)

    assert list(map(len, plans)) == [len(DAYS), 1]


class Own(ts.LagTransformer):
    pass


@pytest.mark.parametrize("steps", [[Own("x", [1])], STEPS["formula"]])
def test_a_users_step_or_a_running_sum_runs_once_for_each_day(plans, steps):
    assert wrapped(steps).backfill(DAYS)

    assert list(map(len, plans)) == [1] * len(DAYS)


def test_a_day_that_fails_after_the_pass_has_its_own_inputs_on_record():
    class Full(il.MemoryDestination):
        def write_partition(self, context, partition, data):
            if partition.key == "2024-10-22":
                raise OSError("full")
            super().write_partition(context, partition, data)

    [asset] = wrapped(STEPS["lag"]).operations
    result = il.DAG(asset(destinations=[Full()])).backfill(DAYS)

    assert len(result.completed) == len(DAYS) - 1
    fetched = wb.runs()[0].at("2024-10-22").trace["prices / FrameSource"].frame
    assert fetched.index[0].day < 22 < fetched.index[-1].day < 31


HOURS = pd.date_range("2024-05-01", "2024-07-01", freq="h", tz="UTC")
JUNE = il.TimePartitionWindow("2024-06-01", "2024-06-08")
SPIKE = pd.DataFrame({"x": 1.0 + 8 * (HOURS == "2024-06-08 05:00"), "n": 7}, HOURS)
SPARSE = SPIKE[(HOURS < "2024-06-03") | (HOURS >= "2024-06-06") | (HOURS.hour % 3 == 0)]


@pytest.mark.parametrize(
    ("formula", "frame"),
    [
        ("n.where(x < 5).fillna(0).astype('str')", SPIKE),
        ("n.where(x < 5).fillna(0).astype('s' + 'tr')", SPIKE),
        ("x.where(x < 5, 'high')", SPIKE),
        ("n.where(x < 5, 0.5) ** 25", SPIKE),
        ("x.shift(2)", SPARSE),
    ],
)
def test_one_days_odd_value_or_sparse_rows_reach_no_other_day(formula, frame):
    steps = [ts.LambdaTransformer(columns={"y": formula})]
    pipeline = ts.DataPipeline([ts.FrameSource(frame)], steps)
    together, alone = (
        il.DAG(il.from_pipeline(pipeline, key="prices", destinations=[il.MemoryDestination()]))
        for _ in range(2)
    )

    together.backfill(JUNE)
    for day in JUNE:
        alone.materialize(day)

    assert stored(together) == stored(alone)


def test_each_day_reads_the_file_as_its_upstream_left_it(tmp_path):
    file, store = tmp_path / "prices.csv", [il.MemoryDestination()]
    daily = il.TimePartitionConfig(column="date")

    @il.asset(partitioning=daily)
    def download(context):
        SPIKE.assign(n=context.partition_date.day).to_csv(file, index_label="datetime")
        return [{"date": context.partition_date}]

    SPIKE.to_csv(file, index_label="datetime")
    reads = {"download": il.Relation("asset", "download")}
    pipeline = ts.DataPipeline([ts.CsvSource(file)])
    prices = il.from_pipeline(pipeline, key="prices", destinations=store, relations=reads)
    with ThreadPoolExecutor(1) as in_order:
        assert il.DAG(download(destinations=store), prices).backfill(JUNE, executor=in_order)

    rows = store[0].read(il.IOContext(prices, JUNE))
    assert rows["n"].tolist() == rows["time"].dt.day.tolist()


def test_cancelling_during_the_pass_stores_nothing_and_marks_no_failure(monkeypatch):
    token, plan, dag = wb.CancelToken(), Timed.plan, wrapped(STEPS["lag"])
    with monkeypatch.context() as patch:
        patch.setattr(Timed, "plan", lambda *a, **k: token.cancel() or plan(*a, **k))
        dag.backfill(DAYS, cancel=token)

    assert stored(dag) == {}
    assert len(dag.backfill(DAYS, missing_only=True).completed) == len(DAYS)
