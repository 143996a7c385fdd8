import itertools
import json
from pathlib import Path
from typing import Annotated

import pandas as pd
import pytest
from pydantic import Field

import workbench as wb
import workbench.assets as il
from tests.servers import serve
from workbench import demo, plots, records


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def define(url=None, convert=float):
    @records.pipeline(
        "test.preview.plants@1.0.0",
        url=url or demo.url("plants.json"),
        entity_type="plant",
        key="id",
    )
    class Plant:
        id: int
        fuel: str
        mw: Annotated[float, Field(gt=0)] | None
        since: int | None

        @classmethod
        def transform(cls, raw):
            mw = convert(raw.pop("mw"))
            return cls(id=raw["id"], mw=mw, since=raw.get("since"), fuel=raw["fuel"].lower())

    return Plant


def rates(step, title):
    tally = next(tally for tally in step.tallies if title in tally.title)
    return [(rate.label, rate.count, rate.total, rate.note) for rate in tally.rates]


def test_rejected_rows_are_findings_grouped_by_cause_and_nothing_is_written(tmp_path):
    t = wb.trace(define(), limit=None)

    assert t.ok
    assert [(step.name, step.shape) for step in t.steps] == [
        ("fetch", (500, 6)),
        ("transform", (495, 4)),
        ("records", (495, 7)),
    ]
    assert [(f.message, f.start) for f in t.findings] == [
        ("3 rows rejected: mw: ValueError: could not convert string to float: 'n/a'", 17),
        ("1 row rejected: mw: Input should be greater than 0", 58),
        ("1 row rejected: fuel: KeyError: 'fuel'", 260),
    ]
    assert [e.raw_field for e in t["transform"].report.row_errors] == [
        "mw",
        None,
        "mw",
        "fuel",
        "mw",
    ]
    assert sorted(set(range(500)) - set(t.result.index)) == [17, 58, 140, 260, 333]
    assert list(tmp_path.iterdir()) == []


def test_the_diff_compares_raw_fields_with_record_fields_by_row():
    t = wb.trace(define(), limit=20)

    diff = t["transform"].diff

    assert (diff.removed_columns, diff.rows_removed) == (["name", "operator"], 1)
    assert diff.changed == {"fuel": 19, "mw": 19}
    assert t["fetch"].row(0)["mw"] == demo.plants()[0]["mw"]


def test_a_preview_gives_the_records_that_a_run_writes():
    plant = define()

    written = records.read(records.run(plant, on_error="quarantine").path).frame

    previewed = wb.trace(plant, limit=None).result.reset_index(drop=True)
    pd.testing.assert_frame_equal(
        *(f.drop(columns="esker_lineage_id") for f in (previewed, written))
    )


def test_a_preview_stops_downloading_at_its_limit():
    made = []

    class Endless(records.EskerSource):
        SOURCE_ID = "endless"

        def fetch_all(self):
            while True:
                made.append(1)
                yield records.Fetched(
                    {"n": len(made)},
                    "https://example.org/?token=hush1234",
                    pd.Timestamp(0, tz="UTC"),
                )

    @records.pipeline("test.preview.endless@1.0.0", source=Endless, entity_type="n", key="n")
    class Number:
        n: int

        @classmethod
        def transform(cls, raw):
            return cls(**raw)

    t = wb.trace(Number, limit=5)

    assert (len(made), len(t.result)) == (5, 5)
    assert "hush1234" not in t["fetch"].provenance[0].location + t.result.to_csv()


def test_editing_the_transform_fetches_nothing_but_editing_the_file_or_limit_does(tmp_path):
    path = tmp_path / "plants.json"
    path.write_text(json.dumps(demo.plants()))
    t = wb.trace(define(str(path)), limit=20)
    lenient = define(str(path), lambda text: None if text == "n/a" else float(text))

    edited = wb.trace(lenient, limit=20, reuse=t)

    assert (edited["fetch"].status, len(edited.result)) == ("reused", 20)
    assert wb.trace(lenient, limit=21, reuse=t)["fetch"].status == "ok"
    assert wb.trace(define(), limit=20, reuse=t)["fetch"].status == "ok"
    path.write_text(json.dumps(demo.plants()[:3]))
    assert len(wb.trace(lenient, limit=20, reuse=t).result) == 3


def test_fill_rates_pass_rates_and_unread_fields():
    t = wb.trace(define(), limit=None)
    dated = sum(row["since"] is not None for row in demo.plants())

    raw = rates(t["fetch"], "Raw fields")
    assert ("fuel", 499, 500, "text 499, absent 1") in raw
    assert ("since", dated, 500, f"integer {dated}, null {500 - dated}") in raw
    assert rates(t["transform"], "Pass rate") == [("mw", 495, 496, "> 0")]
    assert [rate[0] for rate in rates(t["transform"], "never reads")] == ["name", "operator"]


def test_the_request_and_its_batch_lead_to_the_dataset():
    t = wb.trace(define(), limit=None)

    (request,) = t["fetch"].report.requests
    assert (request.status, request.size) == (200, len(json.dumps(demo.plants())))
    texts = {text for trace in plots.lineage(t).data for text in trace.text or ()}
    assert {"plants.json", "500 rows, 495 kept", "495 records, 5 rejected"} <= texts


def test_a_trace_fixture_replays_a_record_pipeline(tmp_path):
    wb.fixture(wb.trace(define(), limit=30), tmp_path / "saved")

    assert "Same as the fixture" in str(wb.check_fixture(define(), tmp_path / "saved"))
    with pytest.raises(AssertionError, match="transform"):
        wb.check_fixture(define(convert=lambda text: 1.0), tmp_path / "saved")


def test_a_key_that_the_reply_repeats_in_its_links_reaches_no_record_view_or_fixture(tmp_path):
    key = "hush" + "12345"
    body = json.dumps([{"id": 1, "links": {"self": f"https://example.org/1?api_key={key}"}}])
    with serve({"/rows": body.encode()}) as server:
        url = f"{server.url('/rows')}?api_key={key}"

        @records.pipeline("test.preview.links@1.0.0", url=url, entity_type="row", key="id")
        class Linked:
            id: int
            link: str

            @classmethod
            def transform(cls, raw):
                return cls(id=raw["id"], link=raw["links"]["self"])

        t = wb.trace(Linked)
        written = records.read(records.run(Linked).path).frame

    assert t["fetch"].row(0)["links"]["self"] == "https://example.org/1?api_key=***"
    assert (
        written["link"].tolist()
        == t.result["link"].tolist()
        == ["https://example.org/1?api_key=***"]
    )


def test_a_row_shown_as_rejected_is_not_accepted_by_saving_it(monkeypatch):
    view = wb.show(define(), limit=20)
    # As in a notebook, so that the case is saved in the scratch folder.
    monkeypatch.setattr(records.resolve(define(convert=lambda text: None)), "defining_file", None)

    saved = view.answer("rows.save", {"row": 17, "label": ""})

    assert (saved["label"], saved["status"]) == ("row-17", "no expected record")


@pytest.fixture
def as_in_a_notebook(monkeypatch):
    def defined(**options):
        model = define(**options)
        monkeypatch.setattr(records.resolve(model), "defining_file", None)
        return model

    return defined


def test_the_record_saved_is_the_one_shown(as_in_a_notebook, tmp_path):
    counter = itertools.count(1)
    view = wb.show(as_in_a_notebook(convert=lambda _: next(counter)), limit=20)

    saved = view.answer("rows.save", {"row": 2, "label": "third"})

    (expected,) = tmp_path.rglob("expected_third.json")
    assert (json.loads(expected.read_text())["mw"], saved["status"]) == (3, "mismatch")


def test_accept_and_delete_are_undone_unless_the_file_was_edited(as_in_a_notebook, tmp_path):
    view = wb.show(as_in_a_notebook(), limit=20)
    view.answer("rows.save", {"row": 2, "label": "a"})
    (expected,) = tmp_path.rglob("expected_a.json")
    expected.write_text("{}")
    (case,) = view.answer("fixtures.cases", {})["cases"]

    accepted = view.answer("fixtures.accept", {"label": "a", "diff": case["diff"]})
    deleted = view.answer("fixtures.delete", {"label": "a"})
    assert list(tmp_path.rglob("*_a.json")) == []
    view.preview()
    view.wait()
    view.answer("fixtures.undo", {"ticket": deleted})
    assert view.answer("fixtures.cases", {})["cases"][0]["status"] == "passed"
    view.answer("fixtures.undo", {"ticket": accepted})
    assert expected.read_text() == "{}"

    deleted = view.answer("fixtures.delete", {"label": "a"})
    expected.write_text("mine")
    with pytest.raises(wb.WorkbenchError, match="has changed since"):
        view.answer("fixtures.undo", {"ticket": deleted})
    assert expected.read_text() == "mine"


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        (100, 20, "reused"),
        (None, 20, "reused"),
        (900, None, "reused"),
        (20, 100, "ok"),
        (20, None, "ok"),
    ],
)
def test_a_fetch_serves_any_limit_whose_rows_it_holds(first, second, status):
    model = define()

    t, fresh = (
        wb.trace(model, limit=second, reuse=r) for r in (wb.trace(model, limit=first), None)
    )

    assert t["fetch"].status == status
    pd.testing.assert_frame_equal(t["transform"].frame, fresh["transform"].frame)
    assert t["fetch"].provenance[0].rows == fresh["fetch"].provenance[0].rows
    assert [e.message for e in t["fetch"].report.messages] == [
        e.message for e in fresh["fetch"].report.messages
    ]


def test_a_wrapped_pipeline_fails_on_a_bad_row_and_is_mended_without_a_new_download():
    def wrapped(convert):
        return il.from_pipeline(define("rows.json", convert), key="plants")

    Path("rows.json").write_text('[{"id": 1, "fuel": "Coal", "mw": "1,5"}]')
    failed = wb.trace(wrapped(float))
    mended = wb.trace(wrapped(lambda text: text.replace(",", ".")), reuse=failed)

    assert "Row 0" in str(failed["plants"].error)
    assert (mended.result["mw"].tolist(), mended["plants / fetch"].status) == ([1.5], "reused")
    Path("rows.json").write_text('[{"id": 1, "fuel": "Coal", "mw": "22"}]')
    assert wb.trace(wrapped(float), reuse=mended).result["mw"].tolist() == [22]
