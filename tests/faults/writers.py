"""Every writer, as its user calls it. Each writes numbered versions into the working folder."""

import ast
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from hashlib import md5
from pathlib import Path
from runpy import run_path
from unittest.mock import patch
from uuid import uuid4

import fsspec
import pandas as pd

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.assets.storage.shelf import D1, D2, DAILY, MAKERS, Shelf
from tests.export.plans import PRICES, chain
from tests.records.generated import NOON, define
from tests.servers import Reply
from tests.timeseries.cache.publisher import Publisher, hours, run
from workbench import records
from workbench.assets.data import as_rows
from workbench.assets.destinations import WriteRecord
from workbench.assets.destinations.base import record_attempt
from workbench.assets.execution.jobs.quarantine import Quarantine
from workbench.authoring.records import start_records
from workbench.authoring.timeseries import TimeSeriesDraft
from workbench.cli import last_runs
from workbench.engine.cancel import CancelToken
from workbench.export import record_notebook
from workbench.export.fixtures import FixtureError, FixtureMismatchError
from workbench.io.disk.folder_lock import FolderLock
from workbench.io.http import Client
from workbench.records.catalog.datasets import get_release, list_releases, push
from workbench.records.define.registry import resolve
from workbench.records.fixtures import run_fixtures, save_case
from workbench.records.sources import BulkJsonSource, fetch_rows
from workbench.timeseries.cache.store import Store

VERSIONS = (1, 2, 3)
NOTHING = 0
SAMPLES = Path(__file__).parents[1] / "records"


@dataclass(frozen=True)
class Writer:
    write: Callable[[int], object]
    read: Callable[[], set[int]]
    """The version of each part that is stored. It raises if one is not whole."""
    at_rest: Callable[[], object] = lambda: None
    """Further checks, which hold only while nobody writes."""
    in_steps: bool = False
    """It keeps what it has finished, so a full disk may stop it with the new version stored."""
    adds: bool = False
    """Writing a version again stores it again."""
    optional: bool = False
    """Its caller succeeds without it."""


def only(values):
    (value,) = set(values)
    return value


def routes():
    """For the server whose address is in `WRITERS_URL`."""

    def download(request):
        version = int(request.headers["Version"])
        # Tags of different lengths, so that each version's body starts elsewhere in its copy.
        if request.headers["If-None-Match"] == (tag := f'"{"v" * version}"'):
            return Reply(status=304)
        return Reply(json.dumps([{"n": version}] * 2000), headers={"ETag": tag})

    record = "/api/records/4624805"
    files = [
        {"key": f"{name}.csv", "checksum": f"md5:{md5(benchmark_file(n)).hexdigest()}"}
        for n, name in MARKETS.items()
    ]
    contents = {f"{record}/files/{m}.csv/content": benchmark_file(n) for n, m in MARKETS.items()}
    contents |= {f"/version_{n}.json": json.dumps([{"id": "a", "n": n}]) for n in VERSIONS}
    return {record: json.dumps({"files": files}), "/rows.json": download, **contents}


# Time series

HOURS = hours()
MARKETS = {1: "BE", 2: "FR", 3: "NP"}


def day(number):
    return HOURS.index[24 * number]


class Twin(Publisher):
    pass


def fill_cache(version, twins=False):
    """Version n holds the odd days up to 2n. Its last day is expired, which rewrites a piece."""
    sources = [Publisher(HOURS), *[Twin(HOURS.add_prefix("twin_"))] * twins]
    frame = ts.DataPipeline(sources).run("2024-01-01", str(day(2 * version).date()), cache=True)
    assert frame["price"].equals(HOURS["price"][: 24 * (2 * version + 1)])
    for folder in Path(".cache/sources").iterdir():
        Store(folder).expire(day(2 * version), day(2 * version + 1))


def read_cache():
    found = set()
    for folder in Path(".cache/sources").glob("*"):
        with FolderLock(folder):
            pieces = Store(folder).read().values()
        for piece in pieces:
            assert list(piece.frame.iloc[:, 0]) == list(HOURS["price"][piece.frame.index])
        spans = [span for piece in pieces for span in piece.covers]
        held = [any(a <= day(2 * n - 1) < b for a, b in spans) for n in VERSIONS]
        found.add([*held, False].index(False))
    return found or {NOTHING}


def fill_cache_file(version):
    frame = run(Publisher(HOURS), end=f"2024-01-0{version}", cache="held.csv")
    assert frame["price"].equals(HOURS["price"][: 24 * version])


def read_cache_file():
    prices = list(pd.read_csv("held.csv")["price"])
    return {only(n for n in VERSIONS if prices == list(HOURS["price"][: 24 * n]))}


def benchmark_file(version):
    header = "Date,Price,Generation and wind,Grid system load\n"
    return (header + "".join(f"{t:%F %T},{version},1,2\n" for t in HOURS.index)).encode()


def download_benchmark(version):
    source = ts.EpftoolboxBenchmarkSource(MARKETS[version], "downloads", base_url=server())
    assert list(source.fetch("2023", "2025")["price"]) == [version] * len(HOURS)


def read_benchmarks():
    files = {n: Path("downloads", f"{name}.csv") for n, name in MARKETS.items()}
    held = [n for n, file in files.items() if file.exists()]
    assert all(files[n].read_bytes() == benchmark_file(n) for n in held)
    return {max(held, default=NOTHING)}


def server():
    return os.environ["WRITERS_URL"]


def series(version):
    return ts.DataPipeline([ts.CalendarSource("PL")], [ts.LagTransformer(["hour"], [version])])


def read_yaml():
    return {only(ts.DataPipeline.load("pipeline.yaml").transformers[0].lags)}


# Records


def things(version):
    """Its records, its lineage and its one rejected row all name the version."""
    rows = [{"name": str(version)}] * 50 + [{"name": [version]}]
    return define([records.Fetched(row, str(version), NOON) for row in rows])


def run_records(version, **options):
    return records.run(things(version), "output", on_error="quarantine", **options)


def version_of(frame, lineage):
    assert len(frame) == 50
    return int(only([*frame["name"], *(batch.source_url for batch in lineage.batches)]))


def read_records():
    found = records.read("output/xx.things.parquet")
    return {version_of(found.frame, found.lineage)}


def check_quarantine():
    if Path("output/xx.things.parquet").exists():
        rejected = [{"name": [only(read_records())]}]
        assert list(records.read("output/xx.things.parquet").rejected()["raw"]) == rejected
        with suppress(FileNotFoundError):
            in_sight = Path("output/xx.things.rejected.jsonl").read_text().splitlines()
            assert [json.loads(line)["raw"] for line in in_sight] == rejected


def remember_run(version):
    manifest = records.read_manifest(SAMPLES / "format_1" / "xx.things.parquet")
    last_runs.remember(records.RunResult(Path(f"{version}.parquet"), manifest))


def read_last_run():
    note = Path("cache/.last-runs-1/xx.things").read_text()
    return {only(n for n in VERSIONS if note == str(Path(f"{n}.parquet").absolute()))}


def push_release(version):
    push(things(version), "catalog", force_untested=True, on_error="quarantine")


def read_catalog():
    releases = list_releases("xx.things", catalog="catalog")
    assert [release.number for release in releases] == [*range(1, len(releases) + 1)]
    assert all(release.manifest.run_id == release.entry.run_id for release in releases)
    versions = [version_of(release.get(), release.lineage) for release in releases[-2:]]
    return set(versions[-1:]) or {NOTHING}


def download_release(version):
    """Each version is another of a remote release's files."""
    fsspec.filesystem("memory").put(f"{SAMPLES}/generated-catalog-1/", "/remote", recursive=True)
    release = get_release("test.plants", catalog="memory://remote")
    assert getattr(release, ("manifest", "lineage", "json_schema")[version - 1])


def read_downloaded_releases():
    (release,) = SAMPLES.glob("generated-catalog-1/*/*-*")
    files = [(release / f"{name}.json").read_bytes() for name in ("manifest", "lineage", "schema")]
    held = [files.index(file.read_bytes()) + 1 for file in Path("downloads").glob("*/sha256-*")]
    return {max(held, default=NOTHING)}


SERVED = ContextVar("version", default=NOTHING)
"""Out of the cache key's sight, so that all versions share one entry."""


class ById(records.EskerSource):
    SOURCE_ID, CACHE_MAX_AGE = "by-id", None

    def fetch_all(self):
        return iter(())

    def fetch(self, id):
        if not SERVED.get():
            raise FileNotFoundError
        return records.Fetched([SERVED.get()] * 500, "generated", NOON)


def cache_row(version):
    source, serving = ById(), copy_context()
    source.CACHE_MAX_AGE = pd.Timedelta(0)
    serving.run(SERVED.set, version)
    serving.run(source.fetch_cached, "row")


def keep_download(version):
    class Asking(Client):
        def stream(self, url, headers, **options):
            """Out of the source's sight, so that all versions share one copy."""
            return super().stream(url, headers=headers | {"Version": str(version)}, **options)

    class Kept(BulkJsonSource):
        SOURCE_ID, URL, KEEP_DOWNLOAD = "kept", f"{server()}/rows.json", True

        def http_client(self):
            return Asking()

    assert [row.raw for row in fetch_rows(Kept())] == [{"n": version}] * 2000


def read_download():
    # Not `rglob`, which fails if a writer's folder of drafts goes while it is walked.
    bodies = [path.read_bytes().rpartition(b"\n")[2] for path in Path("cache").glob("*/*.download")]
    return {only(row["n"] for row in json.loads(body)) for body in bodies} or {NOTHING}


@cache
def tested():
    model = define([], {"note": str})
    resolve(model).defining_file = None  # Its cases go in ./fixtures.
    return model


def add_case(version):
    save_case(tested(), {"name": str(version), "note": "x" * 500})


def read_cases():
    """A kill between a case's two renames leaves its row, whose record can then be accepted."""
    cases = run_fixtures(tested()).cases
    assert {case.status for case in cases} <= {"passed", "no expected record"}
    return {max((int(case.label[0]) for case in cases), default=NOTHING)}


def write_notebook(version):
    case = records.fixtures.Case(f"version-{version}", "passed", Path("fixtures"), actual="{}\n")
    report = records.fixtures.FixtureReport("xx.things@1.0.0", (case,))
    record_notebook.write_notebook([record_notebook.Tested(report, None)], Path("cases.ipynb"))


def named_version(text):
    return {int(only(re.findall(r"version.(\d)", text)))}


# Assets


def shelf(kind, key="orders"):
    return Shelf(MAKERS[kind](Path("store")), key=key)


def day_rows(version, days):
    """Each version adds a column, which a Parquet table then adds to its other files."""
    cells = {"version": version, f"only_{version}": "x"}
    return [{"day": date.fromisoformat(one), "n": n, **cells} for one in days for n in range(20)]


def materialize(kind, days, keys, version):
    def rows():
        return day_rows(version, days)

    store = MAKERS[kind](Path("store"))
    declare = partial(il.asset, dataset="shop", partitioning=DAILY)
    dag = il.DAG(*(declare(key=key)(rows)(destinations=[store]) for key in keys))
    for execution in dag.materialize(f"{days[0]}..{days[-1]}").executions.values():
        if execution.error:
            raise execution.result.exception


def write_days(kind, days, version):
    shelf(kind).write(f"{days[0]}..{days[-1]}", day_rows(version, days), str(version))


def versions_by_day(shelf, days):
    data = shelf.read(f"{days[0]}..{days[-1]}")[0]
    rows = [] if data is None else as_rows(data)
    by_day = {day: [row for row in rows if str(row["day"])[:10] == day] for day in days}
    assert all([row["n"] for row in held] in ([], [*range(20)]) for held in by_day.values())
    return {day: only(row["version"] for row in held) for day, held in by_day.items() if held}


def read_days(kind, days, keys=("orders",)):
    tables = [versions_by_day(shelf(kind, key), days) for key in keys]
    found = {table.get(day, NOTHING) for table in tables for day in days}
    assert kind != "duckdb" or len(found) == 1, "A window is one transaction."
    return found


def check_write_records(kind, days):
    recorded = {day: int(record.run_id) for day, record in shelf(kind).records().items()}
    assert recorded == versions_by_day(shelf(kind), days)


def destination(kind, *days):
    parts = (partial(do, kind, days) for do in (write_days, read_days, check_write_records))
    return Writer(*parts)


def on_threads(kind, keys=("orders", "returns")):
    write, read = (partial(do, kind, [D1, D2], keys) for do in (materialize, read_days))
    return Writer(write, read, in_steps=True)


def read_failure():
    marks = shelf("parquet").records().values()
    return {int(only(mark.failure)) for mark in marks} or {NOTHING}


# Exports


def plan(version):
    return chain(PRICES + version, double=lambda frame: frame * 2 + version)


def read_fixture():
    try:
        wb.check_fixture(chain(PRICES, double=lambda frame: frame * 2), "fixture")
    except FixtureMismatchError as mismatch:
        return {only(round(cell.expected - cell.actual) for cell in mismatch.cells)}
    except FixtureError as error:
        if "There is no fixture" not in str(error):
            raise
    return {NOTHING}


def read_trace():
    if not Path("run.trace").exists():
        return {NOTHING}
    return {only((wb.load("run.trace")["fetch"].frame - PRICES).stack())}


def write_report(version):
    wb.report(wb.trace(chain(1, **{f"version_{version}": str})), "report.html")


def read_report():
    page = Path("report.html").read_text("utf-8")
    assert page.rstrip().endswith("</html>")
    return {int(only(re.findall(r"version_(\d)", page)))}


def save_series_module(version):
    TimeSeriesDraft.of(series(version)).save(Path("built.py"), None)


def save_record_module(version):
    start_records(f"{server()}/version_{version}.json").draft.save(Path("built.py"), None)


def read_record_module():
    text = Path("built.py").read_text("utf-8")
    assert ast.unparse(ast.parse(text).body[-1]).startswith("pipeline = ")
    assert all(json.loads(case.read_bytes()) for case in Path().glob("built_fixtures/*.json"))
    return named_version(text)


TIME_SERIES = {
    "source cache": Writer(fill_cache, read_cache, in_steps=True),
    "source cache, on threads": Writer(partial(fill_cache, twins=True), read_cache, in_steps=True),
    "cache file": Writer(fill_cache_file, read_cache_file, in_steps=True),
    "benchmark": Writer(download_benchmark, read_benchmarks),
    "yaml": Writer(lambda version: series(version).save("pipeline.yaml"), read_yaml),
}
RECORDS = {
    "records": Writer(run_records, read_records, check_quarantine),
    "records, on a thread": Writer(
        lambda version: run_records(version, cancel=CancelToken()), read_records, check_quarantine
    ),
    "last run": Writer(remember_run, read_last_run, optional=True),
    "catalog": Writer(push_release, read_catalog, adds=True),
    "release download": Writer(download_release, read_downloaded_releases),
    "cached row": Writer(cache_row, lambda: {only(ById().fetch_cached("row").raw)}, optional=True),
    "kept download": Writer(keep_download, read_download),
    "case": Writer(add_case, read_cases, adds=True),
    "case notebook": Writer(
        write_notebook,
        lambda: named_version(str(json.loads(Path("cases.ipynb").read_bytes())["cells"])),
    ),
}
ASSETS = {
    "pickle": destination("file", D1),
    "csv window": destination("csv", D1, D2),
    "parquet window": destination("parquet", D1, D2),
    "duckdb window": destination("duckdb", D1, D2),
    "parquet, on threads": on_threads("parquet"),
    "failure mark": Writer(
        lambda n: record_attempt(
            (s := shelf("parquet")).destination, s.asset, D1, failure=str(n) * 300
        ),
        read_failure,
    ),
}


def in_own_folder_of_runs(function, *arguments):
    with patch.dict(os.environ, WORKBENCH_RUNS="runs"):
        return function(*arguments)


def record_run(fails, version):
    def numbers():
        return [{"version": version}] * 50

    def reader(numbers: il.Upstream):
        return 1 / 0 if fails else numbers.rows

    store = [il.MemoryDestination()]
    last = il.asset(reader, key=f"version_{version}")(destinations=store)
    result = il.DAG(il.asset(numbers)(destinations=store), last).materialize(record="all")
    assert result.ok is not fails


def read_run():
    listed = wb.runs()
    assert not listed.unreadable
    if not listed:
        return {NOTHING}
    (version,) = named_version(listed[0].name)
    assert all(set(step.frame["version"]) == {version} for step in listed[0].trace if step.shape)
    return {version}


def keep_quarantine(version):
    Quarantine(WriteRecord(write_id="0" * 32), None, [{"raw": version}] * 50).keep()


def read_quarantine():
    files = Path("runs/quarantine").glob("*.json")
    return {row["raw"] for file in files for row in json.loads(file.read_text())["rows"]} or {
        NOTHING
    }


RUNS = {
    f"record of a run that {ending}": Writer(
        partial(in_own_folder_of_runs, record_run, ending == "fails"),
        partial(in_own_folder_of_runs, read_run),
        adds=True,
        optional=True,
    )
    for ending in ("fails", "succeeds")
}
RUNS["quarantine of an asset"] = Writer(
    partial(in_own_folder_of_runs, keep_quarantine), read_quarantine, optional=True
)
EXPORTS = {
    "trace fixture": Writer(
        lambda version: wb.fixture(wb.trace(plan(version)), "fixture", replace=True), read_fixture
    ),
    "saved trace": Writer(lambda version: wb.trace(plan(version)).save("run.trace"), read_trace),
    "report": Writer(write_report, read_report),
    "built series": Writer(
        save_series_module, lambda: {only(run_path("built.py")["pipeline"].transformers[0].lags)}
    ),
    "built records": Writer(save_record_module, read_record_module),
}


def write_in_place(version):
    Path("file").write_text(str(version) * 500)


def write_leaving_drafts(version):
    draft = Path(f"{uuid4().hex}.draft")
    draft.write_text(str(version) * 500)
    draft.replace("file")


def read_file():
    text = Path("file").read_text()
    assert len(text) == 500, "The file is torn."
    return {int(only(text))}


BROKEN = {
    "in place": Writer(write_in_place, read_file),
    "untidy": Writer(write_leaving_drafts, read_file),
}
WRITERS = TIME_SERIES | RECORDS | ASSETS | RUNS | EXPORTS | BROKEN
