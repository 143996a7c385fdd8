"""Replayed code has old inputs, so it must leave today's files alone."""

import builtins
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import polars
import pytest

import workbench as wb
import workbench.assets as il
from tests.cli.test_records import workbench
from workbench.engine.codec.spill import SpillFolder
from workbench.past_runs.read_only import ReplayStoppedError, read_only

START = """
import gzip, io, os, shutil, sqlite3, subprocess, sys, tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np, pandas as pd, polars as pl, pyarrow as pa, pyarrow.parquet as pq

orders = pd.read_csv("orders.csv")
table = pa.Table.from_pandas(orders)
"""


def contents(folder):
    files = (file for file in folder.rglob("*") if file.name != "script.py")
    return {file: file.is_file() and file.read_bytes() for file in files}


@pytest.fixture
def replayed(project):
    (project.folder / "orders.csv").write_text("id\n1\n")
    (script := project.folder / "script.py").write_text(START)
    assert workbench("run script.py --record all").exit_code == 0
    (project.folder / "out").mkdir()
    (project.folder / "out" / "today").write_text("today")
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("create table sales (id); insert into sales values (2)")

    def replay(code):
        script.write_text(START + code)
        before, real_open = contents(project.folder), builtins.open
        trace = wb.runs()[0].replay()
        assert contents(project.folder) == before
        assert builtins.open is real_open
        return trace

    return replay


SKIPPED = """
open("out/today", "a").write(" and then")
assert Path("out/today").read_text() == "today and then"
open("out/today", "w").write("old")
Path("out/today").write_text("older")
assert open("out/today").read() == "older"
os.makedirs("new/deep", exist_ok=True)
np.save("new/deep/ids.npy", orders["id"])
gzip.open("out/today", "wt").close()
shutil.copyfile("orders.csv", "out/today")
pq.write_table(table, "out/today")
pq.write_to_dataset(table, "out")
pl.from_arrow(table).lazy().sink_csv(path="out/today")
pl.from_arrow(table).lazy().sink_ndjson("out/today")
with ThreadPoolExecutor() as pool:
    pool.submit(orders.to_csv, "out/today").result()
with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
    Path(folder, "a").write_text("a")
    os.rename(Path(folder, "a"), Path(folder, "b"))
    assert file.write(b"a") and os.listdir(folder) == ["b"]
assert sqlite3.connect("shop.db").execute("select id from sales").fetchall() == [(2,)]
sqlite3.connect(":memory:").execute("create table anything (id)")
"""


def test_what_a_replayed_script_writes_goes_to_scratch_files(replayed):
    trace = replayed(SKIPPED)

    assert trace.ok, trace


@pytest.mark.parametrize(
    "change",
    [
        "os.remove('out/today')",
        "os.replace('orders.csv', 'out/today')",
        "shutil.rmtree('out', ignore_errors=True)",
        "io.FileIO('out/today', 'w')",
        "subprocess.run([sys.executable, '-c', 'open(\"out/today\", \"w\")'])",
    ],
)
def test_a_replay_stops_before_any_other_change(replayed, change):
    trace = replayed(change)

    assert trace["orders"].shape == (1, 1)
    assert isinstance(trace[-1].error, ReplayStoppedError)


def test_a_replay_empties_no_sqlite_table(replayed):
    trace = replayed("sqlite3.connect('shop.db').executescript('delete from sales')")

    assert "readonly" in trace[-1].failure.message


def test_the_view_of_a_replay_cannot_run_it_again_unguarded(project):
    Path("prices.csv").write_text("time,price\n2024-01-01T00:00Z,1\n2024-01-01T01:00Z,2\n")
    Path("prices.py").write_text(
        "import workbench.timeseries as ts\n"
        "save = ts.LambdaTransformer(lambda df: df.to_csv('copy.csv') or df)\n"
        "pipeline = ts.DataPipeline([ts.CsvSource('prices.csv')], [save])\n"
    )
    command = "run prices.py --start 2024-01-01 --end 2024-01-01 -o out.csv --record all"
    assert workbench(command).exit_code == 0
    Path("copy.csv").write_text("today")
    view = wb.show(wb.runs()[0].replay())

    with pytest.raises(ValueError, match="no pipeline to preview"):
        view.preview()

    assert Path("copy.csv").read_text() == "today"


def test_tables_past_the_memory_budget_still_go_to_disk_and_outlast_the_replay():
    with read_only():
        read = SpillFolder().store(pd.DataFrame({"id": [1, 2]}))

    assert read()["id"].tolist() == [1, 2]


@pytest.mark.parametrize("kind", ["parquet", "json", "avro", "ipc_stream"])
def test_polars_changes_no_file_even_if_the_replay_is_first_to_import_it(
    kind, tmp_path, monkeypatch
):
    (file := tmp_path / "today").write_text("today")
    frame = polars.DataFrame({"id": [1]})
    monkeypatch.delitem(sys.modules, "polars")

    with read_only():
        getattr(frame, f"write_{kind}")(file)

    assert file.read_bytes() == b"today"


def test_a_replayed_asset_leaves_a_file_of_its_own_alone(project):
    @il.asset
    def orders():
        return [{"id": 1}]

    @il.asset
    def mailing(orders: il.Upstream):
        pd.DataFrame(orders.rows).to_csv("mailing.csv")
        return orders.rows

    dag = il.DAG(*(asset(destinations=[il.MemoryDestination()]) for asset in (orders, mailing)))
    dag.materialize(record="all")
    Path("mailing.csv").write_text("today")

    assert wb.runs()[0].replay(dag).ok
    assert "Saved" in wb.runs()[0].save_fixture("fixture", dag)
    assert Path("mailing.csv").read_text() == "today"
