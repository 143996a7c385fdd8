"""The formats that have no sample beside their own tests, as an earlier release wrote them.

Never regenerate the archive: a change of format adds another. Its report is cut after the part
that marks it as ours, since nothing reads the rest.
"""

import json
import shutil
from pathlib import Path

import fsspec
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.assets.storage.shelf import D1, MAKERS, Shelf, row
from tests.export.plans import chain
from tests.faults.writers import SAMPLES, ById
from tests.records.generated import NOON, URL, define
from tests.servers import Reply, serve
from tests.timeseries.cache.publisher import Publisher, hours, run
from workbench import records
from workbench.cli.last_runs import last_run
from workbench.export import record_notebook
from workbench.records.define.registry import resolve
from workbench.records.sources import BulkJsonSource, fetch_rows
from workbench.timeseries.cache.store import Store


@pytest.fixture(autouse=True)
def in_sample(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("generated_side_files_1.tar.gz"), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("workbench.records.define.registry._REGISTRY", {})
    monkeypatch.setenv("ESKER_CACHE_DIR", "cache")
    monkeypatch.setenv("ESKER_CONSUMER_CACHE_DIR", "downloads")


@pytest.fixture
def things():
    pipeline = resolve(define([], {"mw": float}))
    pipeline.defining_file = None  # Its cases are then in ./fixtures.
    return pipeline


def test_a_cache_file_opens_and_is_known_as_ours():
    (piece,) = Store(Path(".held.csv.workbench/source-1")).read().values()
    assert piece.frame.equals(hours(days=1))

    run(Publisher(hours()), end="2024-01-02", cache="held.csv")

    assert len(pd.read_csv("held.csv")) == 48
    assert json.loads(Path("held.csv.meta.json").read_bytes())["rows"] == 48


def test_a_benchmark_download_needs_no_request():
    with serve() as server:
        source = ts.EpftoolboxBenchmarkSource("BE", "benchmark", base_url=server.url(""))

        assert source.fetch("2011", "2012")["price"].tolist() == [30.5]


def test_a_cached_row_is_served():
    assert ById().fetch_cached("row") == records.Fetched({"name": "żuraw"}, URL, NOON)


def test_a_kept_download_is_served_while_the_server_says_that_it_is_current():
    (sample,) = Path("cache").rglob("*.download")
    with serve({"/": Reply("[]", headers={"ETag": '"other"'})}) as server:

        class Kept(BulkJsonSource):
            SOURCE_ID, URL, KEEP_DOWNLOAD = "kept", server.url(), True

        list(fetch_rows(Kept()))  # The copy is named after its URL, whose port is new.
        sample.replace(*set(sample.parent.glob("*.download")) - {sample})
        server.routes["/"] = Reply(status=304)

        assert [fetched.raw for fetched in fetch_rows(Kept())] == [{"n": 1}]
        assert server.requests[-1].headers["If-None-Match"] == '"sample"'


def test_a_downloaded_release_is_read_without_its_remote_file(tmp_path):
    remote, root = fsspec.filesystem("memory"), f"/{tmp_path.name}"
    remote.put(f"{SAMPLES}/generated-catalog-1/", root, recursive=True)
    remote.rm(remote.glob(f"{root}/*/*/data.parquet"))

    frame = records.get("test.plants", catalog=f"memory://{root}")

    remote.rm(root, recursive=True)
    assert frame["code"].tolist() == ["a", "b", "c"]


def test_a_case_passes_and_its_notebook_is_known_as_ours(things):
    report = records.run_fixtures(things)
    Path("cases.ipynb").write_bytes(Path("cases.ipynb").read_bytes() + b" ")

    record_notebook.write_notebook([record_notebook.Tested(report, None)], Path("cases.ipynb"))

    assert [(case.label, case.status) for case in report.cases] == [("sample", "passed")]
    assert Path("cases.ipynb").read_bytes().endswith(b"}\n")


def test_the_note_of_a_last_run_leads_to_its_output(things):
    shutil.copytree(SAMPLES / "format_1", "elsewhere")

    path, manifest = last_run(things, None)

    assert (path, manifest.record_count) == (Path("elsewhere/xx.things.parquet"), 2)


def test_a_failure_mark_is_read_with_the_write_that_it_follows():
    shelf = Shelf(MAKERS["csv"](Path("store")))

    assert [(r.run_id, r.failure) for r in shelf.records().values()] == [("sample", "feed is down")]
    assert shelf.rows(D1) == [row(D1, n=1)]


def test_a_report_is_known_as_ours():
    assert wb.report(wb.trace(chain(1)), "report.html").read_text("utf-8").endswith("</html>\n")
