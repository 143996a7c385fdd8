import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import workbench as wb
from tests.record_drafts import code_of, edit, previewed, run_cell, start, values
from tests.servers import serve
from workbench import records
from workbench.authoring.asset import RecordAsset
from workbench.authoring.draft import DraftError, Item
from workbench.authoring.records import (
    RecordDraft,
    RecordField,
    RecordSettings,
    RecordSource,
    resume_records,
    start_records,
)
from workbench.authoring.records.names import field_name
from workbench.authoring.resuming import draft_of

ROWS = [
    {"id": "a", "mw": 5, "fuel": "gas"},
    {"id": "b", "mw": 1, "fuel": "oil"},
    {"id": "c", "mw": 6, "fuel": None},
    {"id": "d", "mw": 90, "fuel": "gas"},
    {"id": "e", "mw": 7, "fuel": "gas"},
]
LONG = "a rather long key " * 5
EVERY_KIND = [
    RecordField("code", "Code", key=True, pattern=r'^"\w+\'$', min_length=1, max_length=9),
    RecordField("date", "Day", "date", key=True, date_format="%d.%m.%Y"),
    RecordField("at", "At", "datetime", optional=True, missing=["n/a", "-"]),
    RecordField("local", "At", "local datetime", many=True, date_format="%Y %H"),
    RecordField("mw", "MW", "number", True, minimum=-0.5, maximum=1e20, decimal_mark=","),
    RecordField("price", LONG, "decimal", thousands_mark="space", minimum=0, unpadded=True),
    RecordField("units", "Units", "integer", many=True, optional=True, maximum=9, unpadded=True),
    RecordField("fuel", "Fuel", optional=True, allowed=["gas", LONG]),
    RecordField("field", "Kind", allowed=[LONG], min_length=1),
    RecordField("flag", "A", "boolean", inside=["b", LONG], position=2),
    RecordField("number", "No", numbers_as_text=True),
    RecordField("whole", type="json"),
    RecordField("n" * 48, "N", many=True, optional=True, min_length=1),
]
SOURCES = [
    RecordSource(f"data/{LONG}.csv", "csv", encoding="cp1250", delimiter="\t", header_line=2),
    RecordSource("data/plants.parquet", "parquet"),
    RecordSource("/data/plants", "json lines"),
    RecordSource(
        "https://${PLANTS_LOGIN}@example.org/${PLANTS_TOKEN}/{x}",
        user_agent="Plants team@example.org",
        headers={"Authorization": "Bearer ${PLANTS_TOKEN}", "Accept": "*/*"},
        items=r"a\.b.c",
        name_as="id",
    ),
]


def loaded(path):
    (pipeline,) = records.load_pipelines(path).values()
    return pipeline


def command(name, *arguments):
    program = Path(sys.executable).with_name(name)
    done = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def own_modules(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("workbench.io.secrets._registered", ())
    yield
    sys.modules.pop("plants", None)


def test_a_saved_module_passes_its_fixtures_and_finds_its_data_from_anywhere(monkeypatch):
    draft, path = start(ROWS).draft, Path("project/plants.py")
    listed = draft.files(path, None)

    said = draft.save(path, None)

    assert said == "Saved project/plants.py, and 4 fixtures in plants_fixtures/."
    assert {file.resolve() for file in listed} == set(path.parent.resolve().rglob("*.*"))
    chosen = {f.stem: json.loads(f.read_text())["id"] for f in listed if f.match("raw_*")}
    assert chosen == {
        "raw_first": "a",
        "raw_emptiest": "c",
        "raw_smallest": "b",
        "raw_largest": "d",
    }
    assert "4 passed" in command("workbench", "test", str(path))
    monkeypatch.chdir("project/plants_fixtures")
    assert records.run(loaded("../plants.py"), "output").record_count == 5


def test_the_sec_file_on_loopback_becomes_a_module_that_passes_and_runs(recorded_data):
    body = gzip.decompress((recorded_data / "records/sec_company_tickers.json.gz").read_bytes())
    with serve({"/company_tickers.json": body}) as server:
        draft = edit(
            start_records(server.url("/company_tickers.json")).draft, "cik_str", name="cik"
        )
        draft.save(Path("plants.py"), wb.trace(draft.pipeline()))
        result = records.run(loaded("plants.py"), "output")

    assert (result.record_count, result.repeated_key_count) == (10_061, 0)
    assert "passed" in command("workbench", "test", "plants.py")


def test_saving_again_renews_its_own_cases_and_keeps_the_users():
    draft, path = start(ROWS).draft, Path("plants.py")
    draft.save(path, None)
    records.save_case(loaded(path), ROWS[4], "mine")
    mine = {file: file.read_bytes() for file in Path().rglob("*_mine.json")}

    said = edit(edit(draft, "mw", minimum=5, maximum=7), "fuel", name="kind").save(path, None)

    assert "Kept 1 other fixture" in said
    assert [file.read_bytes() for file in mine] == list(mine.values())
    assert [case.label for case in records.run_fixtures(loaded(path)).cases if not case.ok] == [
        "mine"
    ]


def test_every_kind_of_field_and_source_is_clean_for_ruff_and_resumes(monkeypatch):
    monkeypatch.setenv("PLANTS_LOGIN", "generated:login")
    monkeypatch.setenv("PLANTS_TOKEN", "generated-token")
    assets = [
        RecordAsset(),
        RecordAsset("records", "DuckDB", "x.duckdb"),
        RecordAsset("a", "memory"),
    ]
    for number, source in enumerate(SOURCES):
        options = RecordSettings(f"pl.plants{number}", "path", "2.0.0", "https://x/{code}", "daily")
        draft = RecordDraft.of(options, source, EVERY_KIND)
        for asset in assets[number:][:1]:
            draft = draft.inserted("asset", 0, Item(asset))
        draft.save(path := Path(f"project/plants_{number}.py"), None)

        assert values(draft_of(loaded(path))) == values(draft)

    command("ruff", "check", "--isolated", "--no-cache", "project")
    command("ruff", "format", "--diff", "--isolated", "--no-cache", "project")


def test_a_cell_shows_its_result_and_resumes(monkeypatch):
    shown = []
    monkeypatch.setattr(wb, "show", lambda *given, **named: shown.append((given, named)))
    draft = start(ROWS).draft

    pipeline = run_cell(code_of(draft, cell=True, limit=5))["pipeline"]

    assert shown == [((pipeline,), {"limit": 5})]
    assert values(draft_of(pipeline)) == values(draft)
    assert values(draft_of(records.resolve(pipeline))) == values(draft)


TEXT = st.text(st.sampled_from("\"'\\\n\r{}$ #.é\u2028x"), max_size=8) | st.text(max_size=8)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(key=TEXT, inner=TEXT, value=TEXT, query=TEXT)
def test_any_key_value_or_url_stays_text(key, inner, value, query):
    Path("rows.json").write_text(json.dumps([{key: {inner: f"<{value}>"}}]))
    name = field_name([key, inner], ())
    field = RecordField(name, key, inside=[inner], key=True, allowed=[f"<{value}>"])
    local = RecordDraft.of(RecordSettings("a.b"), RecordSource("rows.json"), [field])
    url = f"https://example.org/?q={query.replace('${', '')}"
    remote = RecordDraft.of(RecordSettings("a.b"), RecordSource(url), [field])

    pipeline = run_cell(code_of(remote))["pipeline"]

    assert previewed(local) == [{name: f"<{value}>"}]
    assert url == records.resolve(pipeline).SOURCE.URL
    assert values(resume_records(pipeline)) == values(remote)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('raw["id"]', 'raw["id"].upper()'),
        ('raw["mw"]', 'raw["mw"] * 2'),
        ("mw: int", "mw: int = 0"),
        ("mw: int", "mw: int  # Net."),
        ("class Plant:", 'class Plant:\n    """A plant."""'),
        ("        return cls(", "        print(raw)\n        return cls("),
        ('"plants.json"', '"plants.json"\n    KEEP_DOWNLOAD = True'),
        ("pipeline = Plant", "pipeline = Plant\ndef helper(): ..."),
        ("pipeline = Plant", "pipeline = Plant\nprint(1)"),
        ("from pathlib", "import json\nfrom pathlib"),
    ],
)
def test_hand_written_code_is_never_opened_in_forms(old, new):
    start(ROWS).draft.save(path := Path("plants.py"), None)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))

    with pytest.raises(DraftError, match=r"Plant cannot be edited in forms.*Edit it in plants\.py"):
        resume_records(loaded(path))


def test_a_hand_edit_that_the_forms_can_hold_is_opened():
    start(ROWS).draft.save(path := Path("plants.py"), None)
    path.write_text(path.read_text().replace("mw: int", "mw:   float").replace('"', "'"))

    assert previewed(resume_records(loaded(path)))[0]["mw"].hex() == (5.0).hex()
