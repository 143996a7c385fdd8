import json
import re
from pathlib import Path

import pyarrow as pa
import pytest
from typer.testing import CliRunner

from tests.record_projects import ROWS
from tests.record_projects import project as project
from tests.test_imports import HEAVY, loaded_by
from workbench.cli import app
from workbench.io.secrets import register_secret


def workbench(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def lines(result):
    return re.sub(r"\d+\.\ds", "Ns", result.stdout).splitlines()


def install(project, monkeypatch, *modules):
    info = project.folder / "mine-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    entries = [f"{module} = {module}" for module in modules]
    (info / "entry_points.txt").write_text("\n".join(["[esker.pipelines]", *entries]))
    monkeypatch.syspath_prepend(project.folder)


def test_starting_loads_no_heavy_library():
    assert not loaded_by("import workbench.cli") & (HEAVY | {"pandas", "pydantic", "pyarrow"})


def test_list_finds_a_run_that_went_elsewhere(project):
    project.write()
    assert lines(workbench("list plants.py")) == ["test.plants  1.0.0  -  never run"]

    ran = workbench("run plants.py -o elsewhere")

    assert lines(ran) == ["test.plants@1.0.0", "  3 records · Ns · elsewhere/test.plants.parquet"]
    assert re.search(r"\d\d:\d\d UTC · 3 records · .*elsewhere", workbench("list plants.py").stdout)


@pytest.mark.parametrize(("command", "code"), [("list", 0), ("test", 1), ("check", 1)])
def test_having_no_pipelines_is_explained(project, command, code):
    result = workbench(command)

    assert (result.exit_code, result.stdout) == (code, "")
    assert "No pipelines are installed" in result.stderr


def test_a_broken_entry_point_hides_no_other(project, monkeypatch):
    project.write()
    (project.folder / "broken.py").write_text("import sys\nsys.exit(0)")
    install(project, monkeypatch, "broken", "plants")

    listed = workbench("list")

    assert (listed.exit_code, lines(listed)) == (1, ["test.plants  1.0.0  -  never run"])
    assert "broken.py:2" in listed.stderr
    assert workbench("run test.plants").exit_code == 0


@pytest.mark.parametrize("command", ["run", "test", "check", "schema", "push"])
def test_an_unknown_domain_is_one_line(project, command):
    result = workbench(f"{command} no.such")

    assert result.exit_code == 1
    [line] = result.stderr.splitlines()
    assert "No pipeline is registered for 'no.such'" in line


def test_an_error_is_two_plain_lines_and_a_traceback_only_on_request(project):
    register_secret("cli-secret-1")
    project.serve([{"id": "[/bold] \x1b[2J cli-secret-1\nmore"}])
    project.write(before='raise RuntimeError(raw["id"])')

    brief, verbose = workbench("run plants.py"), workbench("run plants.py -v")

    message, place = brief.stderr.splitlines()
    assert message.startswith(r"RuntimeError: [/bold] \x1b[2J *** · more · Row 0 (from ")
    assert (brief.exit_code, place) == (1, "  plants.py:16")
    assert "Traceback" in verbose.stderr
    assert "cli-secret-1" not in verbose.output


@pytest.mark.parametrize(
    ("source", "words"),
    [("\ndef f(:", "mine.py:2"), ("x = 1", "defines no record pipeline"), (None, "no Python file")],
)
def test_a_file_that_gives_no_pipeline_is_explained(project, source, words):
    if source:
        Path("mine.py").write_text(source)

    result = workbench("run mine.py")

    assert result.exit_code == 1
    assert words in result.stderr


def test_one_of_several_pipelines_must_be_chosen_to_run(project):
    project.write(also=project.source("test.other@1.0.0", name="Other"))

    assert "Choose one, as in plants.py:test.other" in workbench("run plants.py").stderr
    assert lines(workbench("run plants.py:test.other"))[0] == "test.other@1.0.0"


def test_run_can_set_bad_rows_aside(project):
    project.serve([*ROWS, {"id": "d"}])
    project.write()

    assert "3 records · 1 rejected" in workbench("run plants.py --on-error quarantine").stdout


def test_fixtures_fail_until_updated(project):
    project.write()
    assert workbench("test plants.py").exit_code == 1
    assert workbench("test plants.py --allow-untested").exit_code == 0
    project.case("plants_fixtures", "x", expected={})

    failed = workbench("test plants.py --allow-untested --notebook")

    assert failed.exit_code == 1
    assert lines(failed)[1:4] == ["  0 passed · 1 failed · Ns", "  mismatch: x", "    --- expected"]
    assert not list(project.folder.glob("*.ipynb"))
    assert workbench("test plants.py --update").exit_code == 0
    assert lines(workbench("test plants.py")) == ["test.plants@1.0.0", "  1 passed · Ns"]


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ("plants.py --notebook", "test_test_plants.ipynb"),
        ("--notebook plants.py", "test_test_plants.ipynb"),
        ("--notebook tests/x.ipynb plants.py", "tests/x.ipynb"),
    ],
)
def test_the_notebooks_path_is_optional(project, arguments, written):
    project.write()
    project.case("plants_fixtures", "x")

    assert workbench(f"test {arguments}").exit_code == 0
    assert Path(written).is_file()


def test_check_and_push_refuse_a_change_without_its_bump(project):
    project.write()
    assert "--force-untested" in workbench("push plants.py").stderr
    assert lines(workbench("push plants.py --force-untested"))[0] == "test.plants@1.0.0#1"
    project.write(ref="test.plants@1.0.1", field="note: str = ''")

    checked = workbench("check plants.py")

    assert checked.exit_code == workbench("push plants.py --force-untested").exit_code == 1
    assert lines(checked) == [
        "test.plants · ./catalog",
        "  1.0.0 to 1.0.1 · patch · refused: needs a minor bump. Set the version to 1.1.0.",
        "    additive: note: optional field added",
    ]
    assert "note" not in workbench("schema test.plants --remote").stdout
    project.write(ref="test.plants@1.1.0", field="note: str = ''")
    assert workbench("check plants.py").exit_code == 0


def test_schema_prints_a_table_or_an_export_and_nothing_else(project):
    project.write(field="note: str | None = Field(None, description='[b]Free')", also="print(1)")

    table = lines(workbench("schema plants.py"))
    arrow = workbench("schema plants.py --arrow").stdout_bytes

    assert table[0] == "test.plants@1.0.0 · via local"
    assert table[3].split() == ["note", "string", "nullable", "[b]Free"]
    assert json.loads(workbench("schema plants.py --json").stdout)["required"] == ["code", "mw"]
    assert pa.ipc.read_schema(pa.py_buffer(arrow)).names[0] == "code"
