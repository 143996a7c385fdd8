import json
import re
from datetime import UTC, datetime
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench as wb
from tests.cli.test_records import workbench
from tests.past_runs.nights import BAD_ROW, LINE, NIGHTS, ROWS, TOKEN, fix, shop_in
from workbench.cli import relative_dates
from workbench.export.fixtures import FixtureMismatchError
from workbench.records.loading import load_pipelines


@pytest.fixture
def shop(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    with shop_in(project.folder) as served:
        yield served


def all_text(folder):
    texts = [file.read_text() for file in folder.rglob("*.jsonl")]
    for file in folder.rglob("*.trace"):
        with ZipFile(file) as archive:
            for name in archive.namelist():
                content = archive.read(name)
                is_table = name.endswith(".parquet")
                texts.append(
                    str(
                        pq.read_table(pa.BufferReader(content)).to_pydict() if is_table else content
                    )
                )
    return "\n".join(texts)


def stored(folder):
    return {file: file.read_bytes() for file in (folder / "lake").rglob("*") if file.is_file()}


def test_the_second_of_three_nights_fails_and_opens_after_the_server_is_corrected(
    shop, project, runs_folder, monkeypatch
):
    nights = []
    for day in (2, 3, 4):
        monkeypatch.setattr(
            relative_dates, "now", lambda d=day: datetime(2024, 3, d, 2, tzinfo=UTC)
        )
        nights.append(workbench("run shop.py --window yesterday"))

    assert [night.exit_code for night in nights] == [0, 1, 0]
    assert re.search(rf"shop\.py:\d+  {re.escape(LINE)}", nights[1].stderr)
    assert f"Row {BAD_ROW}" in nights[1].stderr
    assert "Traceback" not in nights[1].stderr
    status = workbench("status shop.py")
    assert status.exit_code == 1
    assert f"    {NIGHTS[1]}  failed  ValueError" in status.stdout

    shop.is_corrected = True
    assert workbench(f"run shop.py --window {NIGHTS[0]}..yesterday --missing-only").exit_code == 0
    assert workbench("status shop.py").exit_code == 0
    assert [run.ok for run in wb.runs()] == [True, True, False, True]

    failed, asked, lake = wb.runs()[2], len(shop.requests), stored(project.folder)
    assert failed.window == NIGHTS[1]
    assert failed.trace["orders / fetch"].row(BAD_ROW) == {"id": BAD_ROW, "amount": "12,50"}
    assert failed.trace["orders / transform"].failure.lines[-1].code == LINE
    assert [(step.name, step.status) for step in failed.steps] == [
        ("orders", "failed"),
        ("revenue", "cancelled"),
    ]
    assert failed.compare(wb.runs()[3])["other"]["rows"].tolist() == [ROWS, 1]
    assert not failed.replay().ok
    assert "row-17" in failed.save_fixture()
    (case,) = project.folder.rglob("raw_*.json")
    assert json.loads(case.read_text())["amount"] == "12,50"
    assert "still fails" in failed.save_fixture("night")

    fix(project.folder)
    assert failed.replay().result["amount"].tolist() == [12.5] * ROWS
    pipeline = load_pipelines("shop.py")["shop.orders"]
    with pytest.raises(FixtureMismatchError):
        wb.check_fixture(pipeline, "night")
    wb.check_fixture(pipeline, "night", update=True)
    wb.check_fixture(pipeline, "night")
    assert (len(shop.requests), stored(project.folder), len(wb.runs())) == (asked, lake, 4)
    kept = all_text(runs_folder)
    assert "12,50" in kept
    assert TOKEN not in kept
    assert not any(b"raw.pop" in content for content in lake.values())


def test_the_command_lists_runs_and_shows_one_with_its_traceback(shop):
    assert "No run has been recorded" in workbench("runs").stderr
    workbench(f"run shop.py --window {NIGHTS[0]}")
    failing = workbench(f"run shop.py --window {NIGHTS[1]} -v")
    assert "Traceback (most recent call last)" in failing.stderr

    newest, oldest = workbench("runs").stdout.splitlines()
    assert re.fullmatch(rf"\w{{8}}  .* UTC  ok +shop.py  {NIGHTS[0]}  2 steps, 26 rows", oldest)
    assert workbench("runs --failed").stdout.splitlines() == [newest]
    shown = workbench(f"runs {newest.split()[0]}").stdout
    assert LINE in shown
    assert "Traceback" not in shown
    assert "Traceback" in workbench(f"runs {newest.split()[0]} -v").stdout
    assert "There is no run 'nope'" in workbench("runs nope").stderr


def test_status_lists_what_an_edit_has_made_stale(shop, project):
    workbench(f"run shop.py --window {NIGHTS[0]}")
    line = f"status shop.py --window {NIGHTS[0]}..{NIGHTS[2]}"
    assert f"{NIGHTS[1]}..{NIGHTS[2]}  missing" in workbench(line).stdout
    assert workbench(f"{line} --stale").exit_code == 0

    fix(project.folder)
    stale = workbench(f"{line} --stale")

    assert stale.exit_code == 1
    assert f"{NIGHTS[0]}  stale" in stale.stdout
    assert "missing" not in stale.stdout


def test_a_report_of_a_real_run_fetches_once_and_shows_rows_only_on_request(
    shop, project, runs_folder
):
    assert workbench(f"run shop.py --window {NIGHTS[0]} --report good.html").exit_code == 0
    assert (len(shop.requests), list(runs_folder.rglob("*.trace"))) == (3, [])
    assert stored(project.folder)
    assert "<h2>Rows</h2>" not in (project.folder / "good.html").read_text()

    line = f"run shop.py --dates {NIGHTS[1]} --on-error quarantine --report r.html --samples 2"
    assert workbench(line).exit_code == 0
    rows = (project.folder / "r.html").read_text().partition("<h2>Rows</h2>")[2]
    assert re.search(r"rejected rows, as fetched.*?>12,50<", rows)

    assert workbench(f"run shop.py --window {NIGHTS[1]} --report bad.html").exit_code == 1
    assert "float(raw.pop(" in (project.folder / "bad.html").read_text()
    assert wb.runs()[0].trace["orders / fetch"].shape == (ROWS, 2)


def test_a_file_that_does_not_load_leaves_a_record(shop, monkeypatch):
    monkeypatch.delenv("SHOP_TOKEN")

    assert workbench("run shop.py --window yesterday").exit_code == 1

    (run,) = wb.runs()
    assert "SHOP_TOKEN" in run.trace[0].failure.lines[-1].code
    assert not run.ok
