"""Work whose cost must grow no faster than its input: reports, comparisons and the row cache."""

import json
import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb
import workbench.timeseries as ts
from workbench import records

IDS = [str(number) for number in range(10_000)]


def _with_gaps(days):
    rng = np.random.default_rng(0)
    minutes = pd.date_range("2023-01-01", periods=1440 * days, freq="min", tz="UTC")
    frame = pd.DataFrame(rng.normal(size=(len(minutes), 4)), minutes).add_prefix("c")
    frame = frame.mask(rng.random(frame.shape) < 0.02)
    pipeline = ts.DataPipeline([ts.FrameSource(frame)], [ts.ImputeTransformer(list(frame))])
    return lambda: wb.trace(pipeline, start="2023-01-01", end=str(minutes[-1].date()))


def _chain(steps):
    """Each step adds a column, so ten times the steps hold a hundred times the cells."""
    hours = pd.date_range("2024-01-01", periods=720, freq="h", tz="UTC")
    frame = pd.DataFrame({"x0": np.random.default_rng(0).normal(size=720)}, hours)
    formulas = (f"x{n} + 1" if n % 10 else f"x{n}.rolling(2).mean()" for n in range(steps))
    added = [ts.LambdaTransformer(columns={f"x{n}": text}) for n, text in enumerate(formulas, 1)]
    pipeline = ts.DataPipeline([ts.FrameSource(frame)], added)
    return wb.trace(pipeline, start="2024-01-01", end="2024-01-30")


def gaps(work, days, folder):
    """`work` is `trace` or `report`. Both have been done once before, on two days."""
    path = Path(folder, "report.html")
    wb.report(_with_gaps(2)(), path)
    trace = _with_gaps(int(days))
    if work == "trace":
        return trace
    traced = trace()

    def report():
        wb.report(traced, path)
        assert "Filled outages" in path.read_text("utf-8")

    return report


def many_steps(work, steps, folder):
    def lookahead(trace, _):
        assert not trace.lookahead().surprises

    def decision(trace, _):
        assert len(trace.lookahead("D-1 12:00")) == trace.result.shape[1]

    def report(trace, _):
        wb.report(trace, Path(folder, "report.html"))

    def compare(trace, other):
        assert trace.compare(other).first_difference is None

    do = {"lookahead": lookahead, "decision": decision, "report": report, "compare": compare}[work]
    do(_chain(2), _chain(2))
    traces = _chain(int(steps)), _chain(int(steps))
    return lambda: do(*traces)


def many_columns(columns):
    """Look-ahead against a decision, on a lag of every source column."""
    hours = pd.date_range("2024-01-01", periods=720, freq="h", tz="UTC")
    frame = pd.DataFrame(np.ones((720, int(columns))), hours).add_prefix("c")
    pipeline = ts.DataPipeline([ts.FrameSource(frame)], [ts.LagTransformer(lags=48)])
    warm, trace = (wb.trace(pipeline, start="2024-01-01", end="2024-01-30") for _ in range(2))
    warm.lookahead("D-1 12:00")

    def look():
        assert len(trace.lookahead("D-1 12:00")) == frame.shape[1]

    return look


def _row(id):
    return {"id": id, "name": f"Plant {id}", "mw": 12.5, "fuel": "wind"}


def cached_rows(side, folder):
    """The floor writes each row to a JSON file of its own, unless that is there."""
    os.chdir(tempfile.mkdtemp(dir=folder))

    class Plants(records.EskerSource):
        SOURCE_ID = "plants"

        def fetch(self, id):
            return records.Fetched(_row(id), f"https://example.org/{id}", datetime.now(UTC))

        def fetch_all(self):
            return map(self.fetch_cached, IDS)

    def plainly(id):
        if (path := Path(f"{id}.json")).exists():
            return json.loads(path.read_bytes())
        path.write_text(json.dumps(row := _row(id)))
        return row

    if side == "floor":
        return lambda: pd.DataFrame(map(plainly, IDS))
    return lambda: pd.DataFrame(fetched.raw for fetched in Plants().fetch_all())
