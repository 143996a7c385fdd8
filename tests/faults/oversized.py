"""Inputs past each limit, all generated. Run as a program, it tries those named on its input."""

import bz2
import gzip
import hashlib
import json
import lzma
import os
import sys
import zipfile
from functools import partial
from io import BytesIO
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import workbench as wb
import workbench.timeseries as ts
from tests.entsoe_platform import KEY, document, series
from tests.servers import Reply, serve
from workbench import assets, records
from workbench.engine.expressions import Expression
from workbench.engine.plan import Plan, Step
from workbench.io.http import Client

MEMORY_BYTES = 1 << 30
"""On top of what the imports take."""
CPU_SECONDS = 20
MIB = 1 << 20
DAY = ("2024-01-01", "2024-01-02")
HEADER = b"time,price\n2024-01-01 00:00,1\n"


def saved(name, data):
    Path(name).write_bytes(data)
    return name


def table(name, data):
    return ts.CsvSource(saved(name, data)).fetch(*DAY)


def rows(base, data):
    return sum(1 for _ in type("Rows", (base,), {"URL": saved("rows", data)})().fetch_all())


csv_rows = partial(rows, records.BulkCsvSource)
json_rows = partial(rows, records.BulkJsonSource)
parquet_rows = partial(rows, records.BulkParquetSource)


def bomb(module):
    """8 GiB of line breaks, as members that follow one another."""
    return module.compress(b"\n" * 4 * MIB) * 2048


def zipped(method, size, claimed=None):
    with zipfile.ZipFile(file := BytesIO(), "w", method) as archive:
        archive.writestr("a.csv", bytes(size))
        archive.filelist[0].file_size = claimed or size
    return file.getvalue()


def parquet(column, **options):
    times = pa.array(np.arange(len(column)).astype("M8[s]"))
    columns = pa.table({"time": times, "value": column})
    pq.write_table(columns, file := BytesIO(), compression="zstd", store_schema=False, **options)
    return file.getvalue()


def repeated_text(count=100_000):
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), ["x" * (MIB // 2)])


def listed_text():
    return pa.ListArray.from_arrays([0, 1000], repeated_text(1000))


def answered(reply, fetch, path="/"):
    with serve({path: reply}) as server:
        return fetch(server.url(""))


def entsoe(reply, span=DAY):
    return answered(reply, lambda url: ts.EntsoeSource("PL", KEY, base_url=url).fetch(*span))


def weather(reply, span=DAY):
    def fetch(url):
        return ts.OpenMeteoSource(52, 21, timezone="UTC", base_url=url).fetch(*span)

    return answered(reply, fetch, "/v1/forecast")


def school_holidays(url):
    return ts.CalendarSource("DE", school_holidays=True, base_url=url).fetch(*DAY)


def endless():
    return Reply(repeat(b" " * MIB))


def laughs(first, later, levels=9):
    return first + "".join(later(level) for level in range(1, levels))


ENTITIES = laughs('<!ENTITY e0 "ha">', lambda n: f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">')
ALIASES = laughs("a0: &a0 [ha]\n", lambda n: f"a{n}: &a{n} [{f'*a{n - 1}, ' * 10}]\n")
MERGES = laughs("a0: &a0 {k: v}\n", lambda n: f"a{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 10}]}}\n")


def load(text):
    return ts.DataPipeline.load(saved("pipeline.yaml", text.encode()))


def frame(*stamps, count=None, freq=None):
    if freq:
        stamps = pd.date_range(stamps[0], periods=count, freq=freq)
    return pd.DataFrame({"price": 1.0}, pd.DatetimeIndex(stamps).tz_localize("UTC"))


def in_warsaw(frame):
    return frame.tz_convert("Europe/Warsaw")


def around_spring():
    start = pd.Timestamp("2024-03-31")
    return in_warsaw(frame(*(start + pd.Timedelta(n, "us") for n in (0, 1, 2, 3, 8 * 10**9))))


def edited_fixture(edit):
    plan = Plan(
        [Step("read", "source", lambda: frame(*DAY)), Step("n", "transform", len, ("read",))]
    )
    wb.fixture(wb.trace(plan), "fixture", replace=True)
    manifest = json.loads((path := Path("fixture/fixture.json")).read_text())
    edit(manifest, manifest["steps"][0]["value"][1])
    path.write_text(json.dumps(manifest))
    wb.check_fixture(plan, "fixture")


def add_repeated_text(manifest, stored):
    content = parquet(repeated_text())
    manifest["files"].append(f"fixture-{hashlib.sha256(content).hexdigest()[:20]}.parquet")
    saved(f"fixture/{manifest['files'][-1]}", content)


def claim_endless_rows(manifest, stored):
    stored |= {"index": ["range", [None], 0, 10**10, 1], "columns": []}
    stored["labels"] = ["text", [None], []]


GZIP = {"Content-Encoding": "gzip"}
EXPANDS = "limit of 500 times"
LONG_LINE = "line is longer than the limit"
WIDE = "limit of 20,000 columns"
REPLY = "larger than the limit"
MADE = "would make .* limit"
# Each has what to try, and what its error must say.
CASES = {
    "declared reply": (
        lambda: answered(Reply(headers={"Content-Length": 1 << 40}), Client().get),
        REPLY,
    ),
    "gzip reply": (lambda: answered(Reply(bomb(gzip), headers=GZIP), Client().get), EXPANDS),
    "entsoe reply": (lambda: entsoe(endless()), REPLY),
    "open-meteo reply": (lambda: weather(endless()), REPLY),
    "holidays reply": (lambda: answered(endless(), school_holidays, "/SchoolHolidays"), REPLY),
    "nested reply": (lambda: weather("[" * MIB), "not JSON"),
    "xml entities": (lambda: entsoe(f"<!DOCTYPE a [{ENTITIES}]><a>&e8;</a>"), "DTD"),
    "xml tags": (lambda: entsoe("<a>" * 20 * MIB), "limit of 2,000,000 tags"),
    "xml period": (
        lambda: entsoe(document(series("1900", "2200", "PT1M", [1], curve="A03"))),
        "limit of 2,000,000 values",
    ),
    "xml step": (lambda: entsoe(document(series(*DAY, "PT99999999M", [1]))), "resolution"),
    "zipped reply": (lambda: entsoe(zipped(zipfile.ZIP_DEFLATED, 65 * MIB)), "limit of 64 MiB"),
    "gzip table": (lambda: table("a.csv.gz", bomb(gzip)), EXPANDS),
    "bz2 table": (lambda: table("a.csv.bz2", bomb(bz2)), EXPANDS),
    "xz table": (lambda: table("a.csv.xz", lzma.compress(bytes(4 * MIB), preset=0) * 300), EXPANDS),
    "zip table": (lambda: table("a.csv.zip", zipped(zipfile.ZIP_BZIP2, 9, 900 * MIB)), EXPANDS),
    "gzip rows": (lambda: json_rows(bomb(gzip)), EXPANDS),
    "long table line": (lambda: table("a.csv", HEADER + b"," * 100 * MIB), LONG_LINE),
    "wide table line": (lambda: table("a.csv", HEADER + (b"," * MIB + b"\n") * 150), WIDE),
    "long table cell": (
        lambda: table("a.csv", HEADER + b'2024-01-01 01:00,"' + b"x\n" * 10 * MIB),
        "overlong cell",
    ),
    "long row": (lambda: csv_rows(b"a,b\n" + b"x" * 100 * MIB), LONG_LINE),
    "wide rows": (lambda: csv_rows(b"a,b\n" + (b"," * MIB + b"\n") * 150), WIDE),
    "long cell": (lambda: csv_rows(b'a,b\n1,"' + (b"x" * 999 + b"\n") * 20_000), "field limit"),
    "nested json": (lambda: json_rows(b"[" * 20 * MIB), "limit of 200 levels"),
    "nested json object": (lambda: json_rows(b'{"a":' * MIB), "limit of 200 levels"),
    "long json row": (lambda: json_rows(b'["' + b"x" * 80 * MIB), "longer than the limit"),
    "long json number": (lambda: json_rows(b"[" + b"9" * MIB + b"]"), "too many digits"),
    "parquet rows": (lambda: parquet_rows(parquet(repeated_text())), "limit of 4 GiB"),
    "parquet row": (lambda: parquet_rows(parquet(listed_text())), "limit of 64 MiB"),
    "parquet table": (
        lambda: ts.ParquetSource(saved("a.parquet", parquet(repeated_text()))).fetch(*DAY),
        "limit of 4 GiB",
    ),
    "fixture file": (lambda: edited_fixture(add_repeated_text), "limit"),
    "fixture rows": (lambda: edited_fixture(claim_endless_rows), "damaged"),
    "yaml aliases": (lambda: load(ALIASES), "each use of an alias"),
    "yaml merges": (lambda: load(MERGES), "each use of an alias"),
    "yaml nesting": (lambda: load("[" * 500_000), "limit of 20 levels"),
    "yaml size": (lambda: load("#" * 2 * MIB), "limit of 1 MiB"),
    "expression length": (lambda: Expression("1+" * MIB), "limit is 10,000"),
    "expression nesting": (lambda: Expression("-" * 9000 + "x"), "more than 200"),
    "expression power": (lambda: Expression("9**9**9**9"), r"limit of 2\*\*1024"),
    "expression repeat": (lambda: Expression("'x' * 10**12"), "not on text"),
    "expression join": (
        lambda: Expression(f"price.astype('str') + '{'x' * 9000}'").evaluate(
            frame("2024", count=200_000, freq="s")
        ),
        "limit of 200,000,000",
    ),
    "duration": (lambda: ts.ResampleTransformer("1" * 100_000), "unit|duration"),
    "calendar rows": (lambda: ts.CalendarSource("PL", freq="1s").fetch("1900", "2100"), MADE),
    "calendar cells": (
        lambda: ts.CalendarSource("PL", freq="1min", hour="onehot").fetch("2023", "2024"),
        MADE,
    ),
    "history": (
        lambda: ts.DataPipeline([ts.CalendarSource("PL", freq="1min")]).run(*DAY, history="36000D"),
        MADE,
    ),
    "resample": (lambda: ts.ResampleTransformer("1s").transform(frame("1900", "2100")), MADE),
    "lag count": (lambda: ts.LagTransformer("price", range(1, 10**9), "1s"), MADE),
    "lag cells": (
        lambda: ts.LagTransformer("price", range(1, 9000), "1s").transform(
            frame("2024", count=100_000, freq="s")
        ),
        MADE,
    ),
    "daily profile": (
        lambda: ts.DailyProfileTransformer("price", freq="1min").transform(
            in_warsaw(frame("2024", count=400_000, freq="min"))
        ),
        MADE,
    ),
    "skipped hour": (
        lambda: ts.DSTNormalizeTransformer(freq="1us").transform(around_spring()),
        MADE,
    ),
    "entsoe range": (lambda: entsoe("", ("1700", "2200")), "limit is 40 years"),
    "open-meteo range": (lambda: weather("", ("1700", "2200")), "limit is 40 years"),
    "partition window": (
        lambda: assets.TimePartitionWindow("0001-01-01", "9999-01-01", "hour"),
        "limit is 200,000",
    ),
    "partition lookback": (
        lambda: assets.TimePartitionWindow.lookback("2024-01-01", 10**12),
        "years 1 to 9999",
    ),
}
# These look as costly, but need no limit.
ANSWERED = {
    "coverage": lambda: ts.CoverageValidator(freq="1us").validate(frame("1900", "2100")),
    "dst structure": lambda: ts.DSTStructureValidator(freq="1us").validate(
        in_warsaw(frame("1950", "2050"))
    ),
    "blanks in a number": lambda: csv_rows(b"a,b\n" + (b"1" + b" " * 100_000 + b"x,2\n") * 3),
    "blanks in a note": lambda: table("a.csv", b"1" + b" " * 100_000 + b"x\n" + HEADER),
    "centuries of prices": lambda: entsoe(
        document(series("1800", "2200", "P1D", [1], curve="A03"))
    ),
}


def try_named_cases():
    import resource

    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ceiling = resource.getrlimit(resource.RLIMIT_CPU)[1]
    for name in map(str.strip, sys.stdin):
        resource.setrlimit(resource.RLIMIT_CPU, (int(sum(os.times()[:2])) + CPU_SECONDS, ceiling))
        try:
            (ANSWERED.get(name) or CASES[name][0])()
            outcome = "answered"
        except Exception as error:
            outcome = f"{type(error).__name__}: {error}"
        print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    try_named_cases()
