import gc
import sys
import time
import traceback
from datetime import UTC, datetime, timedelta
from itertools import count

import nbformat
import pytest
from nbclient import NotebookClient
from pydantic import ValidationError

import workbench as wb
from tests.records.generated import NOON, URL, contents, define, named, stored
from workbench import records
from workbench.engine.cancel import Cancelled
from workbench.io import secrets
from workbench.records import Fetched
from workbench.records.runs import ledger


def priced(cls, raw):
    return cls(name=raw.pop("Name"), price=float(raw["Price"]))


def prices(*values):
    return [{"Name": f"n{index}", "Price": value} for index, value in enumerate(values)]


@pytest.mark.parametrize(
    ("bad", "kind", "place"),
    [
        ({"Name": "b", "Price": "n/a"}, ValueError, "field 'price', raw field 'Price'"),
        ({"Name": "b"}, KeyError, "field 'price', raw field 'Price'"),
        ({"Name": 5, "Price": "1"}, ValidationError, "field 'name'"),
    ],
)
def test_a_bad_row_fails_the_run_and_leaves_the_last_output(bad, kind, place, tmp_path):
    rows = prices("1")
    model = define(rows, {"price": float}, transform=priced)
    records.run(model, tmp_path)
    before = contents(tmp_path)
    rows[:] = [*prices(*["1"] * 3000), bad]

    with pytest.raises(kind, match=rf"Row 3000 \(from {URL}\), {place}: ") as caught:
        records.run(model, tmp_path)

    assert type(caught.value) is kind
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("transform", "kind", "message"),
    [
        (lambda cls, raw: None, TypeError, "must return a Thing, but returned None"),
        (lambda cls, raw: raw, TypeError, "but returned dict"),
        (lambda cls, raw: next(iter(())), StopIteration, "Row 0"),
    ],
)
def test_a_transform_that_gives_no_record_is_an_error(transform, kind, message, tmp_path):
    with pytest.raises(kind, match=message):
        records.run(define(named("a"), transform=transform), tmp_path)


def test_quarantine_keeps_the_row_as_it_arrived_until_the_next_run(tmp_path):
    rows = prices("1", "n/a", "3")
    model = define(rows, {"price": float}, transform=priced)

    result = records.run(model, tmp_path, on_error="quarantine")

    found = records.read(result.path)
    (rejected,) = found.rejected().to_dict("records")
    (batch,) = found.lineage.batches
    assert repr(result) == "<RunResult xx.things@1.0.0: 2 records, 1 rejected>"
    assert (rejected["row"], rejected["raw"]) == (1, {"Name": "n1", "Price": "n/a"})
    assert (rejected["source_url"], rejected["lineage_id"]) == (URL, str(batch.lineage_id))
    assert (batch.record_count, batch.rejected_count, batch.positions) == (2, 1, ((0, 1), (2, 3)))
    rows[:] = prices("1")
    assert stored(model, tmp_path).rejected().empty
    assert not result.quarantine_path.exists()
    with pytest.raises(records.NotAnOutputError, match="later run"):
        found.rejected()


@pytest.mark.parametrize(("later", "cause"), [([], "no rows"), (named(1), "all rejected. Row 0")])
def test_a_run_without_records_replaces_nothing_unless_allowed(later, cause, tmp_path):
    rows = named("a")
    model = define(rows)
    records.run(model, tmp_path)
    before, rows[:] = contents(tmp_path), later

    with pytest.raises(records.NoRecordsError, match=cause):
        records.run(model, tmp_path, on_error="quarantine")

    assert contents(tmp_path) == before
    empty = stored(model, tmp_path, on_error="quarantine", allow_empty=True)
    assert (empty.frame.shape, len(empty.positions())) == ((0, 4), 0)


def test_interleaved_batches_record_their_counts_and_positions(tmp_path):
    later = NOON + timedelta(seconds=1)
    origins = [("u", NOON), ("u", NOON.astimezone()), ("v", NOON), ("u", later), ("u", NOON)]

    found = stored(define([Fetched({"name": "a"}, *origin) for origin in origins]), tmp_path)

    batches = found.lineage.batches
    assert [(b.source_url, b.fetched_at, b.record_count, b.positions) for b in batches] == [
        ("u", NOON, 3, ((0, 2), (4, 5))),
        ("v", NOON, 1, ((2, 3),)),
        ("u", later, 1, ((3, 4),)),
    ]
    assert list(found.frame["esker_lineage_id"]) == [
        str(batches[n].lineage_id) for n in (0, 0, 1, 2, 0)
    ]
    assert found.manifest.repeated_key_count == 4


def test_too_many_batches_are_refused_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_BATCHES", 2)
    endless = (Fetched({"name": "a"}, f"u{n}", NOON) for n in count())

    with pytest.raises(ValueError, match=r"at most 2 lineage batches.*same `source_url`"):
        records.run(define(endless), tmp_path)


def test_a_fetch_time_without_a_zone_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"datetime.now\(timezone.utc\)"):
        records.run(define([Fetched({"name": "a"}, URL, datetime(2024, 1, 1))]), tmp_path)


def test_a_source_may_reuse_one_dict_for_every_row(tmp_path):
    def reusing(row):
        for row["name"] in "abc":
            yield row

    assert list(stored(define(reusing({})), tmp_path).frame["name"]) == ["a", "b", "c"]


@pytest.mark.parametrize("parse", [int, str], ids=["by the transform", "by pydantic"])
def test_secrets_reach_no_file_or_message(parse, tmp_path, monkeypatch):
    monkeypatch.setattr(secrets, "_registered", ())
    secrets.register_secret("echoed-back")
    url = "https://me:hunter22@h.test/rows?api_key=opensesame"
    rows = [Fetched({"name": "a", "n": n}, url, NOON) for n in ("1", "echoed-back")]
    model = define(rows, {"n": int}, transform=lambda cls, raw: cls(name="a", n=parse(raw["n"])))

    with pytest.raises(ValueError, match="Row 1") as caught:
        records.run(model, tmp_path)
    found = stored(model, tmp_path, on_error="quarantine")

    seen = [*traceback.format_exception(caught.value), found.frame.to_csv(), repr(found.lineage)]
    seen.append(repr(contents(tmp_path)))
    assert not [s for s in ("hunter22", "opensesame", "echoed-back") if s in "".join(seen)]
    assert found.lineage.batches[0].source_url == "https://***@h.test/rows?api_key=***"


def test_cancelling_stops_a_slow_source_and_leaves_the_last_output(tmp_path):
    records.run(define(named("a")), tmp_path)
    before, token = contents(tmp_path), wb.CancelToken()
    endless = (time.sleep(0.02) or {"name": "b"} for _ in count())

    def cancel_at_progress(event):
        if event.kind == "progress":
            token.cancel()

    with pytest.raises(Cancelled):
        records.run(define(endless), tmp_path, cancel=token, on_event=cancel_at_progress)

    # The step's thread removes its drafts as it stops.
    assert any(time.sleep(0.01) or contents(tmp_path) == before for _ in range(1000))


def test_a_run_reports_progress_and_prints_nothing_off_a_terminal(tmp_path, capsys):
    events, threshold = [], gc.get_threshold()

    records.run(define(named("a", "b")), tmp_path, on_event=events.append)

    assert [e.message for e in events if e.kind == "progress"][-1] == "2 records"
    assert (events[0].kind, events[-1].kind) == ("run_started", "run_finished")
    assert capsys.readouterr() == ("", "")
    assert gc.get_threshold() == threshold


def test_a_terminal_gets_a_bar(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)

    records.run(define(named("a", "b")), tmp_path)

    assert "2 records" in capsys.readouterr().err


def test_a_notebook_shows_a_bar_and_keeps_only_the_result(tmp_path, pytestconfig):
    cell = f"""
import time
from tests.records.generated import define, records
records.run(define(time.sleep(0.15) or {{"name": "a"}} for _ in range(3)), {str(tmp_path)!r})
"""
    updates = []

    class Watching(NotebookClient):
        def process_message(self, message, *others):
            if message["msg_type"] == "update_display_data":
                updates.append(message["content"]["data"]["text/plain"])
            return super().process_message(message, *others)

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    Watching(notebook, timeout=60).execute(cwd=pytestconfig.rootpath)

    assert any("xx.things" in update for update in updates)
    assert [output.data for output in notebook.cells[0].outputs] == [
        {"text/plain": ""},
        {"text/plain": "<RunResult xx.things@1.0.0: 3 records, 2 repeated keys>"},
    ]


def test_a_pipeline_is_due_once_in_each_period_of_its_cadence(tmp_path):
    model = define(named("a"), cadence="daily")
    assert records.is_due(model, tmp_path)

    day = records.run(model, tmp_path).manifest.ingested_at.date()

    midnight = datetime(day.year, day.month, day.day, tzinfo=UTC) + timedelta(days=1)
    evening = midnight - timedelta(seconds=1)
    assert not records.is_due(model, tmp_path, now=evening)
    assert records.is_due(model, tmp_path, now=midnight)
    assert records.is_due(
        define([], cadence="daily", pipeline_version="2.0.0"), tmp_path, now=evening
    )
    with pytest.raises(ValueError, match="'often'"):
        records.is_due(define([], cadence="often"), tmp_path)
