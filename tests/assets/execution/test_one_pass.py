"""A backfill that runs a pipeline once stores what running it for each day would."""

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
