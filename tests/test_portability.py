"""What Windows and macOS would refuse, as far as it can be seen from another system."""

import ast
import ntpath
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.assets.storage.shelf import MAKERS, Shelf
from tests.record_projects import project  # noqa: F401
from workbench import records
from workbench.io.files.paths import seen_from
from workbench.records import fixtures
from workbench.records.catalog import datasets

PACKAGE = Path(wb.__file__).parent
AWKWARD = ["12:30", "a*b?", 'say "x"', "a|b<c>", "a\\b/c", "dot.", "blank ", "CON", "nul.txt"]
AWKWARD += ["é" * 300, "tab\t"]
UNFIT_NAME = re.compile(
    r'[<>:"\\|?*\x00-\x1f]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE
)
# Of the 259 characters that Windows allows by default, this leaves 60 for the user's folder.
LONGEST_PATH = 199
# Flags such as the one that drops a leading zero, and codes that only some C libraries have.
UNFIT_TIME_FORMAT = re.compile(r"%[-_^#][dHIjmMSyY]|%[klP]\b")


@pytest.fixture
def folder(project, monkeypatch):  # noqa: F811
    """A working folder in which, as on Windows, a file in use cannot be moved or deleted."""
    made, in_use = set(), []

    def watched(call):
        def watching(*paths, **options):
            held = {file.path for file in psutil.Process().open_files()}
            for path in (os.path.realpath(path) for path in paths):
                # filelock has its own code for each system.
                if path in held and not path.endswith(".lock"):
                    in_use.append(path)
                made.add(Path(path))
            return call(*paths, **options)

        return watching

    for name in ("replace", "rename", "unlink", "remove"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    yield project.folder

    root = project.folder.resolve()
    made = {path.relative_to(root) for path in {*made, *root.rglob("*")} if root in path.parents}
    assert in_use == []
    assert [path for path in made if any(map(UNFIT_NAME.search, path.parts))] == []
    assert [path for path in made if len(str(path)) > LONGEST_PATH] == []
    assert max(Counter(str(path).casefold() for path in made).values()) == 1


@pytest.mark.parametrize("kind", ["file", "csv", "parquet"])
def test_assets_store_any_partition_key_in_files_that_windows_allows(folder, kind):
    keys = il.ListPartitionConfig(column="a:b", values=AWKWARD)
    shelf = Shelf(MAKERS[kind](folder), keys)

    for key in [*AWKWARD, AWKWARD[0]]:
        shelf.write(key, [{"a:b": key}])

    assert set(shelf.records()) == set(AWKWARD)


def test_records_are_stored_in_files_that_windows_allows(folder, project):  # noqa: F811
    rows = [{"id": key, "mw": "1"} for key in [*AWKWARD, "a", "A"]]
    project.serve([*rows, {"id": "rejected", "mw": "?"}])
    pipeline = project.load()

    class Source(records.EskerSource):
        SOURCE_ID = "https://host/a:b?"

        def fetch_all(self):
            return map(self.fetch_cached, [row["id"] for row in rows])

        def fetch(self, id):
            return records.Fetched({"id": id}, "generated", release.manifest.published_at)

    for row in rows:
        fixtures.save_case(pipeline, row)
    for _ in range(2):
        records.run(pipeline, on_error="quarantine")
        release = datasets.push(pipeline, "catalog", on_error="quarantine")

    assert len(release.get()) == len(list(Source().fetch_all())) == len(rows)


@pytest.mark.parametrize("cache", [True, "joined.csv"])
def test_a_time_series_is_stored_in_files_that_windows_allows(folder, cache):
    pipeline = ts.DataPipeline(sources=[ts.CalendarSource("PL")])

    for end in ("2024-01-02 12:30", "2024-01-03 12:30"):
        trace = wb.trace(pipeline, start="2024-01-01", end=end, cache=cache)
        pipeline.run("2024-01-01", end, cache=cache)
        pipeline.save("pipeline.yaml")
        wb.fixture(trace, "fixture", replace=True)
        wb.report(trace, "report.html")

    assert wb.check_fixture(pipeline, "fixture")


def test_the_command_prints_to_a_pipe_whose_code_page_lacks_a_character(project):  # noqa: F811
    project.write(field='żółć: str = ""')

    done = subprocess.run(
        [sys.executable, "-c", "from workbench.cli import app; app()", "schema", "plants.py"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )

    assert (done.returncode, done.stderr) == (0, b"")
    assert r"\u017có\u0142\u0107" in done.stdout.decode("cp1252")


def test_a_path_on_another_drive_is_written_whole(monkeypatch):
    monkeypatch.setattr(os.path, "relpath", ntpath.relpath)

    assert seen_from("C:/work", "D:/data/prices.csv").endswith("D:/data/prices.csv")


def leaves_the_encoding_to_the_system(call):
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    if any(keyword.arg == "encoding" for keyword in call.keywords):
        return False
    if name in ("open", "fdopen"):
        texts = [getattr(argument, "value", None) for argument in call.args]
        return any(text in ("r", "w", "a", "x", "r+", "w+", "a+") for text in texts)
    return len(call.args) < {"read_text": 1, "write_text": 2, "TextIOWrapper": 2}.get(name, 0)


def test_no_encoding_or_time_format_depends_on_the_system():
    found = [
        f"{file.relative_to(PACKAGE)}:{node.lineno}"
        for file in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if (isinstance(node, ast.Call) and leaves_the_encoding_to_the_system(node))
        or (isinstance(node, ast.Constant) and UNFIT_TIME_FORMAT.search(str(node.value)))
    ]

    assert found == []
