"""Input past a limit is refused in a process that has little memory and little CPU time."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

from tests.faults.oversized import ANSWERED, CASES

ROOT = Path(__file__).parents[2]
# Threads and allocators reserve address space by the core, which the cap would count.
FRUGAL = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "1", "OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """One child tries all cases, and a new one takes over if a case kills it."""
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on a process's address space")
    children = []

    def try_case(name):
        if not children or children[-1].poll() is not None:
            child = subprocess.Popen(
                [sys.executable, "-m", "tests.faults.oversized"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                cwd=tmp_path_factory.mktemp("oversized"),
                env=os.environ | FRUGAL | {"PYTHONPATH": str(ROOT)},
            )
            children.append(child)
        child = children[-1]
        print(name, file=child.stdin, flush=True)
        line = child.stdout.readline()
        return json.loads(line) if line else f"ended with status {child.wait()}"

    yield try_case
    for child in children:
        child.kill()
        child.communicate()


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused_within_the_caps(outcome, name):
    said = outcome(name)

    assert re.search(CASES[name][1], said), said[:500]


@pytest.mark.parametrize("name", ANSWERED)
def test_input_that_only_looks_costly_is_answered_within_the_caps(outcome, name):
    assert outcome(name) == "answered"


STATED = {
    "Rows that a calendar": "timeseries.size_limit.MAX_ROWS",
    "Columns that one step": "timeseries.size_limit.MAX_COLUMNS",
    "Cells that one step": "timeseries.size_limit.MAX_CELLS",
    "Text of a `CsvSource`": "io.text.MAX_BYTES",
    "Expansion of": "io.text.MAX_EXPANSION",
    "Unpacked size": "io.text.EXPANSION_GRACE_BYTES",
    "Cells of a": "io.csv.split.MAX_CELLS",
    "Columns of a": "io.csv.split.MAX_COLUMNS",
    "Bytes of a workbook": "io.workbook.MAX_BYTES",
    "Cells between": "io.workbook.MAX_CELLS",
    "Characters of a CSV line": "io.csv.split.MAX_LINE_CHARS",
    "Parquet data": "io.parquet_size.MAX_UNPACKED_BYTES",
    "A Parquet record": "records.sources.parquet_rows.MAX_ROW_BYTES",
    "Characters of a JSON": "io.json.cursor.MAX_ROW_CHARS",
    "Nesting of a JSON": "io.json.cursor.MAX_DEPTH",
    "Waiting": "io.http.client.DEFAULT_TIMEOUT",
    "A body in `Client.get`": "io.http.client.MAX_BODY_BYTES",
    "A body in `Client.stream`": "io.http.client.MAX_STREAM_BYTES",
    "Redirects": "io.http.transport.MAX_REDIRECTS",
    "A range asked": "timeseries.sources.chunks.MAX_YEARS",
    "An ENTSO-E reply": "timeseries.sources.entsoe.documents.MAX_REPLY_BYTES",
    "Files in": "timeseries.sources.entsoe.documents.MAX_ZIP_MEMBERS",
    "Values in": "timeseries.sources.entsoe.documents.MAX_VALUES",
    "Tags in": "timeseries.sources.entsoe.documents.MAX_TAGS",
    "An Open-Meteo reply": "timeseries.sources.open_meteo.service.MAX_REPLY_BYTES",
    "A benchmark file": "timeseries.sources.zenodo.MAX_FILE_BYTES",
    "Text, counting": "timeseries.yaml.document.MAX_BYTES",
    "Values, counting": "timeseries.yaml.document.MAX_VALUES",
    "Nesting of YAML": "timeseries.yaml.document.MAX_DEPTH",
    "Characters of an expression": "engine.expressions.source.MAX_LENGTH",
    "Nesting of an expression": "engine.expressions.source.MAX_DEPTH",
    "A whole number": "engine.expressions.operators.MAX_INTEGER_BITS",
    "Characters that one": "engine.expressions.operators.MAX_JOINED_CHARACTERS",
    "Lineage batches": "records.runs.ledger.MAX_BATCHES",
    "Records given to a check": "records.runs.checking.MAX_WHOLE_BYTES",
    "Partitions that a view": "assets.execution.preview.board.MAX_PARTITIONS",
    "The same, times": "assets.execution.preview.board.MAX_CELLS",
    "Partitions in": "assets.partitions.base.MAX_WINDOW_LENGTH",
    "Bytes of a trace": "export.fixtures.writer.MAX_BYTES",
    "A saved trace's": "engine.trace.file.archive.MAX_BYTES",
    "The description of": "engine.trace.file.archive.MAX_DESCRIPTION_BYTES",
    "Steps within": "engine.trace.file.archive.MAX_DEPTH",
    "Nesting of a value": "engine.codec.encoding.MAX_DEPTH",
}


def test_the_manual_states_the_limits_that_are_in_force():
    page = (ROOT / "docs" / "limits.md").read_text("utf-8")
    stated = {}
    for start in STATED:
        [(number, unit)] = re.findall(rf"(?m)^\| {re.escape(start)}[^|]*\| ([\d,]+) (\w*)", page)
        stated[start] = int(number.replace(",", "")) << {"MiB": 20, "GiB": 30}.get(unit, 0)

    assert stated == {start: resolve_name(f"workbench.{name}") for start, name in STATED.items()}
