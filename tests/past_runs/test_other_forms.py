import re
from datetime import UTC, datetime

import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.cli.test_records import workbench
from workbench import records
from workbench.cli import relative_dates
from workbench.records.runs import recording

SERIES = """
import workbench.timeseries as ts

class Parse(ts.Transformer):
    def transform(self, df):
        df["price"] = df["price"].astype("int64")
        return df.assign(inverse=[1 // price for price in df["price"].tolist()])

steps = [ts.LagTransformer(["price"], [1]), Parse()]
pipeline = ts.DataPipeline([ts.CsvSource("prices.csv")], steps)
"""
SCRIPT = """
import pandas as pd

orders = pd.read_csv("orders.csv")
large = orders[orders["id"] > 0]
large = large.assign(amount=large["amount"].astype(float))
large.to_csv("out.csv")
"""


def test_a_time_series_keeps_its_source_and_the_failed_steps_input(project):
    (project.folder / "prices.csv").write_text(
        "datetime,price\n2024-01-01T00:00Z,1.5\n2024-01-01T01:00Z,0.5\n"
    )
    file = project.folder / "series.py"
    file.write_text(SERIES)
    line = "run series.py --start 2024-01-01 --end 2024-01-01 -o out.csv"
    assert workbench(line).exit_code == 1
    (project.folder / "prices.csv").write_text("datetime,price\n2024-01-01T00:00Z,7\n")
    assert workbench(f"{line} --record all").exit_code == 0

    whole, failed = wb.runs()
    assert failed.trace["Parse"].inputs[0].frame["price"].tolist() == [1.5, 0.5]
    assert failed.trace["Join"].outcome() == "2 rows"
    assert any(step.code for step in whole.trace["Parse"].report.inner_trace)
    assert whole.trace.explain("price", "2024-01-01 00:00").origins
    file.write_text(SERIES.replace("1 // price", "price"))
    assert failed.replay().result["inverse"].tolist() == [1, 0]


def test_a_script_runs_again_on_what_it_read_and_its_writers_are_skipped(project):
    (project.folder / "orders.csv").write_text('id,amount\n0,1\n1,"12,50"\n')
    (project.folder / "script.py").write_text(SCRIPT)
    assert workbench("run script.py").exit_code == 1
    (project.folder / "orders.csv").unlink()
    (project.folder / "script.py").write_text(
        SCRIPT.replace(".astype", '.str.replace(",", ".").astype')
    )

    (run,) = wb.runs()
    replayed = run.replay()

    assert next(step for step in run.trace if step.error).inputs[0].shape[0] == 1
    assert replayed.ok
    assert replayed[-2].frame["amount"].tolist() == [12.5]
    assert not (project.folder / "out.csv").exists()


WRITING = """
import io
import pandas as pd

orders = pd.read_csv("orders.csv")
for number in range(60):
    orders.head(1).to_csv("out-loop.csv")
orders.groupby("id").apply(lambda group: group.to_csv("out-callback.csv"))
pd.DataFrame.to_csv(orders, "out-unbound.csv")
write = orders["id"].to_json
write("out-alias.json")
orders.to_csv(text := io.StringIO())
assert text.getvalue()
"""


def test_a_replay_skips_writers_where_no_step_is_recorded(project):
    (project.folder / "orders.csv").write_text("id,amount\n0,1\n")
    (project.folder / "script.py").write_text(WRITING)
    assert workbench("run script.py --record all").exit_code == 0
    written, before = list(project.folder.glob("out-*")), pd.DataFrame.to_csv
    for file in written:
        file.write_text("later")

    assert wb.runs()[0].replay().ok
    assert [file.read_text() for file in written] == ["later"] * 4
    assert pd.DataFrame.to_csv is before


@pytest.mark.parametrize("level", ["failures", "all"])
def test_a_record_run_keeps_the_row_that_failed_even_past_the_first_rows(
    project, monkeypatch, level
):
    monkeypatch.setattr(recording, "MOST_ROWS_HELD", 2)
    project.serve([*({"id": str(n), "mw": "1"} for n in range(5)), {"id": "x", "mw": "12,50"}])
    pipeline = project.load()
    with pytest.raises(ValueError, match="12,50"):
        records.run(pipeline, record=level)

    trace = wb.runs()[0].trace
    (error,) = trace["transform"].report.row_errors
    assert trace["fetch"].row(error.row) == {"id": "x", "mw": "12,50"}
    assert trace["fetch"].shape[0] == {"failures": 3, "all": 6}[level]
    assert not wb.runs()[0].replay().ok


def test_a_record_run_writes_the_same_whatever_is_kept(project):
    project.serve([{"id": "a", "mw": "1"}, {"id": "b", "mw": "x"}, {"id": "a", "mw": "2"}])
    pipeline = project.load()
    written = [
        records.read(records.run(pipeline, level, on_error="quarantine", record=level).path)
        for level in ("none", "all")
    ]

    plain, whole = (each.frame.drop(columns="esker_lineage_id") for each in written)
    pd.testing.assert_frame_equal(plain, whole)
    assert [len(each.rejected()) for each in written] == [1, 1]
    for run in wb.runs():
        assert [step.rows for step in run.steps] == [3, 2, 2]
        assert [found.level for step in run.steps for found in step.findings] == [
            "error",
            "warning",
        ]
    assert wb.runs()[0].trace.explain("mw", 2).origins


def test_a_source_that_fails_is_the_step_that_failed(project):
    pipeline = project.load()
    next(project.folder.glob("*.json")).unlink()
    with pytest.raises(OSError, match="json"):
        records.run(pipeline)

    assert [step.status for step in wb.runs()[0].steps] == ["failed", "skipped", "skipped"]


@pytest.mark.parametrize(
    ("granularity", "window", "keys"),
    [
        ("day", "yesterday", "2024-02-29..2024-02-29"),
        ("day", "today_d-7..Yesterday", "2024-02-23..2024-02-29"),
        ("day", "2024-01-01..today", "2024-01-01..2024-03-01"),
        ("hour", "yesterday", "2024-02-29T00..2024-02-29T23"),
        ("month", "yesterday..today", "2024-02..2024-03"),
    ],
)
def test_a_relative_window_counts_days_on_the_partitions_clock(
    monkeypatch, granularity, window, keys
):
    # It is 1 March in Warsaw already.
    monkeypatch.setattr(relative_dates, "now", lambda: datetime(2024, 2, 29, 23, 30, tzinfo=UTC))
    config = il.TimePartitionConfig(column="at", granularity=granularity, timezone="Europe/Warsaw")

    assert relative_dates.absolute_window(window, config) == keys


def test_a_report_samples_changed_cells_and_removed_rows(project):
    def clean(orders):
        orders = orders[orders["amount"] > 0]
        orders["note"] = orders["note"].str.upper()
        return orders

    orders = pd.DataFrame({"amount": [-7, 1, 2, 3], "note": ["gone", "<b>", "two", "three"]})
    page = wb.report(wb.trace(clean, orders), "r.html", samples=2).read_text()

    rows = page.partition("<h2>Rows</h2>")[2].partition("</section>")[0]
    assert re.search("removed rows.*?>gone<", rows)
    assert "&lt;b&gt; → &lt;B&gt;" in rows
    assert "THREE" not in rows
    assert "And 1 more." in rows


def test_a_run_that_fetched_again_with_more_padding_is_replayed_without_a_fetch():
    calls = []

    class Meter(ts.DataSource):
        def fetch(self, start, end):
            calls.append(start)
            hours = pd.date_range(start, end, freq="h", inclusive="left")
            table = pd.DataFrame({"load": hours.day.astype(float)}, hours)
            return table.mask((table >= 8) & (table <= 20))

    def graph(*checks):
        steps = [ts.ImputeTransformer("load", method="ffill", limit=400)]
        stores = [il.MemoryDestination()]
        pipeline = ts.DataPipeline([Meter()], steps)
        return il.DAG(il.from_pipeline(pipeline, key="load", destinations=stores, checks=checks))

    graph(lambda table: False).materialize("2024-03-20")
    fetched = len(calls)
    replayed = wb.runs()[0].replay(graph())

    assert fetched > 1
    assert (len(calls), set(replayed.result["load"])) == (fetched, {7})
