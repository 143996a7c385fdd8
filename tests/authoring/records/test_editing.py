import json
import os
from datetime import date
from pathlib import Path

import pytest

import workbench as wb
from tests.record_drafts import code_of, edit, fields, item, previewed, run_cell, start
from tests.servers import Reply, serve
from workbench import records
from workbench.authoring.draft import DraftError, Item
from workbench.authoring.records import RecordField, start_records
from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.context import StepContext
from workbench.engine.params.component import ParameterError
from workbench.engine.plan import plan_of

ROWS = [
    {"id": "a", "mw": 1.5, "fuel": "gas", "units": 1},
    {"id": "b", "mw": -2, "fuel": None, "units": 1},
    {"id": "c", "mw": 30, "fuel": "coal", "units": 2},
]
BODY = json.dumps(ROWS)


def test_edits_to_fields_and_settings_fetch_nothing_again():
    with serve({"/plants": BODY}) as server:
        draft = start_records(server.url("/plants")).draft
        trace = wb.trace(draft.pipeline())
        assert len(server.requests) == 2

        draft = edit(edit(draft, "mw", name="power", minimum=0), "pipeline", name="pl.plants")
        draft = draft.changed(item(draft, "fuel").id, enabled=False).refreshed(draft)
        trace = wb.trace(draft.pipeline(), reuse=trace)

        assert len(server.requests) == 2
    assert trace.result["esker_id"].tolist() == ["esker:pl:plant:a", "esker:pl:plant:c"]
    assert list(trace.result)[:3] == ["id", "power", "units"]
    assert draft.remarks(trace)[item(draft, "power").id] == [
        ("none", "number"),
        ("error", "1 rejected"),
    ]


def test_a_preview_neither_replaces_nor_runs_the_users_pipeline_of_that_domain():
    draft = start(ROWS).draft
    own = records.resolve(run_cell(code_of(draft))["pipeline"])

    shown = edit(draft, "mw", name="power").pipeline()

    assert records.registered() == {"local.plants": own}
    assert plan_of(shown).latest().SCHEMA is shown


def test_a_rejected_row_shows_the_generated_line():
    draft = edit(start(ROWS).draft, "fuel", type="date")

    error = wb.trace(draft.pipeline())["transform"].report.row_errors[0]

    assert error.code == 'fuel=parse.date(parse.optional(raw.get("fuel"))),'
    assert code_of(draft).splitlines()[error.line - 1].strip() == error.code
    assert error.problems[0].field == "fuel"


def test_a_refused_first_request_leaves_a_source_that_can_be_corrected():
    def route(request):
        return BODY if "@" in request.headers["User-Agent"] else Reply(status=403)

    with serve({"/plants.json": route}) as server:
        begun = start_records(server.url("/plants.json"))
        assert "403" in begun.draft.notes[0]
        assert "403" in str(wb.trace(begun.draft.pipeline())["fetch"].error)

        draft = edit(begun.draft, "source", user_agent="Plants team@example.org")

        assert previewed(draft) == ROWS


def test_sampling_can_be_cancelled():
    token = CancelToken()

    def route(request):
        token.cancel()
        server.closing.wait()
        return BODY

    with (
        serve({"/plants": route}) as server,
        StepContext("start", lambda event: None, token).active(),
        pytest.raises(Cancelled),
    ):
        start_records(server.url("/plants"))


def test_typed_secrets_reach_the_server_but_not_the_code_the_form_or_the_environment():
    with serve({"/plants": BODY}) as server:
        begun = start_records(server.url("/plants?page={1}&api_key=first-secret"))
        draft = edit(begun.draft, "source", headers={"Authorization": "Bearer second-secret"})
        assert previewed(draft) == ROWS
        sent = server.requests[-1]

    assert sent.query == {"page": "{1}", "api_key": "first-secret"}
    assert sent.headers["Authorization"] == "Bearer second-secret"
    assert (
        "-secret"
        not in f"{code_of(draft)} {draft!r} {begun.draft.notes} {dict(os.environ).values()}"
    )
    assert 'SOURCE_API_KEY = os.environ["SOURCE_API_KEY"]' in code_of(draft)


def test_a_known_secret_under_a_plain_name_is_masked_by_the_code_too(monkeypatch):
    monkeypatch.setattr("workbench.io.secrets._registered", ("third-secret",))
    with serve({"/plants": BODY}) as server:
        code = code_of(start_records(server.url("/plants?u=third-secret")).draft)

    assert "third-secret" not in code
    assert "register_secret(SOURCE_U_KEY)" in code


def test_an_unset_variable_is_named():
    with serve() as server:
        draft = start_records(server.url("/plants?token=${PLANTS_UNSET}")).draft

    with pytest.raises(DraftError, match="PLANTS_UNSET is not set"):
        draft.pipeline()


def test_a_changed_source_keeps_the_edits_that_still_fit():
    draft = edit(edit(start(ROWS).draft, "mw", name="power"), "fuel", max_length=9)
    Path("more.csv").write_text("id,mw,town,units\nx,3,Gdynia,1.5\n")

    draft = edit(draft, "source", location="more.csv")

    assert previewed(draft) == [{"id": "x", "power": 3.0, "units": 1.5, "town": "Gdynia"}]
    assert (item(draft, "fuel").enabled, item(draft, "fuel").value.max_length) == (False, 9)


def test_a_source_that_cannot_be_read_keeps_the_fields():
    draft = start(ROWS).draft

    assert fields(edit(draft, "source", location="missing.json")) == fields(draft)


def test_a_json_number_can_be_retyped_as_text():
    assert previewed(edit(start(ROWS).draft, "units", type="text"))[0]["units"] == "1"


def test_text_retyped_as_a_date_finds_its_format():
    draft = edit(start("id,day\na,31.01.2024\n", "days.csv").draft, "day", type="text")

    assert previewed(edit(draft, "day", type="date"))[0]["day"] == date(2024, 1, 31)


def test_required_text_rejects_an_empty_cell():
    draft = edit(start("id,town\na,Gdynia\nb,\n", "towns.csv").draft, "town", optional=False)

    assert wb.trace(draft.pipeline()).result["id"].tolist() == ["a"]


@pytest.mark.parametrize(
    ("name", "changes", "label"),
    [
        ("fuel", {"optional": False}, "Make fuel optional"),
        ("mw", {"type": "integer"}, "Read mw as number"),
        ("mw", {"minimum": 0}, "Remove the minimum of mw"),
        ("fuel", {"allowed": ["gas"]}, "Allow 'coal'"),
        ("fuel", {"type": "number"}, "Read 'gas', 'coal' as no value"),
    ],
)
def test_the_first_remedy_accepts_the_rejected_rows(name, changes, label):
    draft = edit(start(ROWS).draft, name, **changes)
    trace = wb.trace(draft.pipeline())

    remedy = draft.remedies(trace.findings[0], trace)[0]

    assert (remedy.label, remedy.item) == (label, item(draft, name).id)
    assert len(previewed(remedy.draft.refreshed(draft))) == 3


def test_a_repeated_key_offers_a_unique_one():
    draft = edit(edit(start(ROWS).draft, "units", key=True), "id", key=False)
    trace = wb.trace(draft.pipeline())

    (remedy,) = draft.remedies(trace.findings[0], trace)

    assert ("warning", "key repeats") in draft.remarks(trace)[item(draft, "units").id]
    assert remedy.label == "Make id the key"
    assert wb.trace(remedy.draft.pipeline()).findings == []


def test_a_new_field_starts_from_a_raw_field_that_none_reads():
    draft = start(ROWS).draft
    draft = draft.removed(item(draft, "fuel").id)
    trace = wb.trace(draft.pipeline())

    added = Item(RecordField(**draft.initial(RecordField, trace)))

    assert previewed(draft.inserted("fields", 2, added)) == ROWS
    assert draft.columns("fields", 0, trace) == list(ROWS[0])


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "class"},
        {"name": "a b"},
        {"name": "model_fields"},
        {"pattern": "(?<=a)b"},
        {"minimum": 1},
        {"type": "integer", "maximum": 0.5},
        {"type": "number", "minimum": 2, "maximum": 1},
        {"type": "date", "allowed": ["a"]},
        {"key": True, "many": True},
    ],
)
def test_a_bad_setting_is_reported_under_its_own_name(settings):
    with pytest.raises(ParameterError) as caught:
        RecordField(**{"name": "x"} | settings)

    assert list(caught.value.problems) == [list(settings)[-1]]


@pytest.mark.parametrize(
    ("name", "changes", "said"),
    [
        ("mw", {"name": "id"}, "Two fields are called id"),
        ("id", {"key": False}, "No field is the key"),
        ("pipeline", {"source_url": "https://example.org/{code}"}, "references field 'code'"),
        ("pipeline", {"source_url": "https://example.org/?token=abcdefg"}, "cannot hold a key"),
    ],
)
def test_fields_that_do_not_fit_together_say_so(name, changes, said):
    draft = edit(start(ROWS).draft, name, **changes)

    with pytest.raises(DraftError, match=said):
        draft.pipeline()
