import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from runpy import run_path
from threading import Event
from types import SimpleNamespace

import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.servers import serve
from workbench import demo
from workbench.authoring.draft import DraftError, Item
from workbench.widgets.core.requests import RequestError

MARCH = {"start": "2024-03-10", "end": "2024-03-14"}


class Counted(ts.DataSource):
    """It counts in a file, since a variable that it changed would be a reason to fetch again."""

    def fetch(self, start, end):
        with Path(os.environ["FETCH_LOG"]).open("a") as log:
            log.write(".")
        return demo.market().loc[start:end].iloc[:-1].tz_convert("UTC")


def fetches():
    return len(Path(os.environ["FETCH_LOG"]).read_text())


@pytest.fixture
def pipeline(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FETCH_LOG", str(tmp_path_factory.mktemp("fetches") / "log"))
    return ts.DataPipeline(
        [Counted()],
        [ts.TimezoneTransformer(), ts.ResampleTransformer("1h"), ts.LagTransformer("price")],
        [ts.CoverageValidator(["load_actual"])],
        timezone="Europe/Warsaw",
    )


@pytest.fixture
def view(pipeline):
    built = wb.build(pipeline, **MARCH)
    yield built
    built.close()


def ask(view, method, **params):
    reply = view.answer(method, params)
    view.wait(30)
    return json.loads(json.dumps(reply))


def item(view, title):
    rows = (row for group in view._editing["groups"] for row in group["rows"])
    return next(row["item"] for row in rows if row.get("title") == title)


def statuses(view):
    return {step.name: step.status for step in view.trace}


def test_an_edit_recomputes_from_its_step_and_leaves_the_given_pipeline_alone(view, pipeline):
    before = list(pipeline.transformers)

    ask(view, "edit.apply", item=item(view, "Lag"), typed={"lags": ["1", "2"]})
    ask(view, "edit.apply", item=item(view, "Settings"), typed={"name": "edited"})
    ask(view, "edit.apply", item=item(view, "Lag"), typed={"lags": ["3"]})

    assert view.pipeline.transformers[-1] == ts.LagTransformer("price", 3)
    assert [name for name, status in statuses(view).items() if status != "reused"] == [
        "LagTransformer",
        "CoverageValidator",
    ]
    assert fetches() == 1
    assert (pipeline.transformers, pipeline.name) == (before, "DataPipeline")


def test_a_new_zone_does_not_reach_the_given_pipelines_components(view, pipeline):
    ask(view, "edit.apply", item=item(view, "Settings"), typed={"timezone": "Asia/Tokyo"})

    assert str(view.trace.result.index.tz) == "Asia/Tokyo"
    assert pipeline.transformers[0].market_timezone == "Europe/Warsaw"


def test_a_refused_edit_changes_nothing(view):
    trace = view.trace

    reply = ask(view, "edit.apply", item=item(view, "Lag"), typed={"freq": "soon"})

    assert list(reply["problems"]) == ["freq"]
    assert view.trace is trace
    assert not view._editing["canUndo"]


def test_an_edit_that_fails_on_the_data_keeps_the_last_good_preview(view):
    trace, lag = view.trace, item(view, "Lag")

    ask(view, "edit.apply", item=lag, typed={"columns": ["prise"]})

    trouble = view._editing["trouble"]
    assert (view.trace, trouble["item"], view._editing["lastGood"]) == (trace, lag, True)
    assert "prise" in trouble["message"] + "".join(trouble["problems"].values())
    ask(view, "edit.undo")
    assert view._editing["trouble"] is None
    assert view.trace.ok


def test_steps_are_added_moved_switched_off_and_removed_with_undo_and_redo(view):
    def kinds():
        return [type(each).__name__[:3] for each in view.pipeline.transformers]

    typed = {"columns": ["load_actual"]}
    ask(view, "edit.add", stage="transformers", kind="ImputeTransformer", position=1, typed=typed)
    seen = [kinds()]
    for request, params in [
        ("move", {"item": item(view, "Impute"), "stage": "transformers", "position": 3}),
        ("switch", {"item": item(view, "Resample"), "enabled": False}),
        ("remove", {"item": item(view, "Lag")}),
    ]:
        ask(view, f"edit.{request}", **params)
        seen.append(kinds())

    assert seen == [
        ["Tim", "Imp", "Res", "Lag"],
        ["Tim", "Res", "Lag", "Imp"],
        ["Tim", "Lag", "Imp"],
        ["Tim", "Imp"],
    ]
    for earlier in reversed(seen[:-1]):
        ask(view, "edit.undo")
        assert kinds() == earlier
    ask(view, "edit.redo")
    assert kinds() == seen[1]
    assert fetches() == 1


def test_a_source_switched_off_and_on_is_not_fetched_again(view):
    ask(
        view,
        "edit.add",
        stage="sources",
        kind="CalendarSource",
        position=1,
        typed={"country": "PL"},
    )
    ask(view, "edit.remove", item=item(view, "Lag"))
    ask(view, "edit.remove", item=item(view, "Coverage"))

    for enabled in (False, True):
        ask(view, "edit.switch", item=item(view, "Counted"), enabled=enabled)
        assert ("price" in view.trace.result) == enabled

    assert fetches() == 1
    view.preview(refetch=True)
    view.wait(30)
    assert fetches() == 2


def test_pickers_offer_the_columns_present_at_that_step(view):
    def offered(stage, position):
        return ask(view, "edit.columns", stage=stage, position=position, is_new=True)

    assert offered("transformers", 2) == offered("source_validators", 0) == list(demo.market())
    assert offered("transformers", 3) == offered("validators", 0) == list(view.trace.result)
    assert len(view.trace.result.columns) == 5


def test_a_check_moves_between_stages_and_a_transformer_does_not(view):
    ask(view, "edit.move", item=item(view, "Coverage"), stage="source_validators", position=0)

    assert (len(view.pipeline.source_validators), view.pipeline.validators) == (1, [])
    with pytest.raises(RequestError, match="Lag cannot go under Checks"):
        ask(view, "edit.move", item=item(view, "Lag"), stage="validators", position=0)


def test_the_frames_are_shown_while_the_checks_still_run(pipeline):
    on_screen = []

    class Watching(ts.Validator):
        def validate(self, df):
            on_screen.append(views and views[0]._state["firstPaint"]["data"]["table"]["allColumns"])
            return ts.ValidationResult()

    views = []
    views.append(wb.build(pipeline.add_validator(Watching()), **MARCH))
    ask(views[0], "edit.apply", item=item(views[0], "Lag"), typed={"lags": ["1", "2", "3"]})

    assert on_screen[-1] == 7
    assert views[0].trace.ok
    assert views[0].trace["CoverageValidator"].reported_findings


def test_a_findings_remedy_is_an_edit_like_any_other(view):
    finding = ask(view, "quality.findings", step="CoverageValidator", search="", rows=5)[
        "findings"
    ][0]

    ask(
        view,
        "edit.remedy",
        step=finding["step"],
        number=finding["number"],
        label=finding["remedies"][0],
    )

    assert "ImputeTransformer" in view.trace
    assert view.trace.findings == []
    ask(view, "edit.undo")
    assert "ImputeTransformer" not in view.trace


def test_show_edits_the_pipeline_as_it_is_when_edit_is_pressed(pipeline):
    view = wb.show(pipeline, **MARCH)
    pipeline.add_transformer(ts.DailyStatsTransformer("price"))

    ask(view, "edit.toggle", on=True)
    ask(view, "edit.remove", item=item(view, "Lag"))

    assert "price_day_max" in view.trace.result
    assert len(pipeline.transformers) == 4


def test_edit_opens_the_form_of_the_step_on_screen(pipeline):
    view = wb.show(pipeline, step="ResampleTransformer", **MARCH)

    ask(view, "edit.toggle", on=True)

    assert view.item == item(view, "Resample")


def test_a_component_without_a_form_is_kept(view):
    form = ask(view, "edit.form", item=item(view, "Counted"))

    assert (form["fields"], form["fixed"]) == ([], "Counted()")


@pytest.fixture
def market_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo.market().loc["2024-03-10":"2024-03-14"].to_csv("market.csv")
    return "market.csv"


def test_the_code_gives_the_previewed_frame(market_file):
    view = wb.build(market_file)
    ask(view, "edit.add", stage="transformers", kind="ResampleTransformer", position=9, typed={})

    exec(view.code, names := {})

    assert names["pipeline"] == view.pipeline
    pd.testing.assert_frame_equal(names["frame"], view.trace.result)
    assert len(names["frame"]) >= 5 * 24


def test_a_first_source_is_previewed_over_its_own_dates(market_file):
    view = wb.build()
    ask(view, "welcome.blank", form=None, sample=False)

    ask(
        view,
        "edit.add",
        stage="sources",
        kind="CsvSource",
        position=0,
        typed={"file_path": market_file},
    )

    assert len(view.trace.result) == 5 * 96


def test_start_over_is_undone(market_file):
    view = wb.build(market_file)
    ask(view, "welcome.again")
    assert (view.trace, view._editing["groups"]) == (None, None)

    ask(view, "edit.undo")

    assert len(view.trace.result) == 5 * 96


def test_saving_asks_before_it_replaces_a_file(market_file, tmp_path):
    view = wb.build(market_file)
    (tmp_path / "mine.py").write_text("mine")

    assert ask(view, "code.save", path="mine.py", replace=False) == {"present": ["mine.py"]}
    assert (tmp_path / "mine.py").read_text() == "mine"
    ask(view, "code.save", path="mine.py", replace=True)
    exec((tmp_path / "mine.py").read_text(), names := {"__file__": str(tmp_path / "mine.py")})
    assert names["pipeline"].run(**MARCH).equals(view.pipeline.run(**MARCH))
    with pytest.raises(RequestError, match=r"End the file's name in \.py"):
        ask(view, "code.save", path=market_file, replace=True)


def test_yaml_resumes_and_keeps_its_variables_through_an_edit(market_file, tmp_path, monkeypatch):
    monkeypatch.setenv("MARKET_FILE", str(tmp_path / market_file))
    (tmp_path / "p.yaml").write_text(
        "sources:\n- class: CsvSource\n  params: {file_path: '${MARKET_FILE}'}\n"
    )
    view = wb.build("p.yaml", **MARCH)

    ask(view, "edit.apply", item=item(view, "CsvSource"), typed={"prefix": "pl"})
    ask(view, "code.save", path="p.yaml", replace=True)

    assert "${MARKET_FILE}" in (tmp_path / "p.yaml").read_text()
    assert ts.DataPipeline.load("p.yaml").sources == [
        replace(ts.CsvSource(str(tmp_path / market_file)), prefix="pl")
    ]


def test_an_asset_is_built_and_nothing_is_written(market_file, tmp_path):
    view = wb.build(market_file, form="assets")

    exec(view.code, names := {})

    assert repr(names["dag"]) == repr(view.dag)
    assert wb.trace(view.dag, window="2024-03-11").result.shape == (96, 6)
    assert [path.name for path in tmp_path.iterdir()] == [market_file]


def test_what_forms_cannot_hold_is_refused_and_has_no_edit_button(pipeline):
    class Own(ts.DataPipeline):
        pass

    with pytest.raises(DraftError, match="subclass of DataPipeline"):
        wb.build(Own(pipeline.sources))
    assert not hasattr(wb.show(Own(pipeline.sources)), "edit")


def test_a_plain_frame_is_shown_in_the_grid():
    view = wb.show(pd.DataFrame({"a": [1, 2, 3]}))

    assert view._state["firstPaint"]["data"]["table"]["allRows"] == 3


class Server:
    """It stands for the outside world, which no key covers."""

    _not_parameters = ("gate", "began", "asked", "view", "lag")


SLOW = Server()


class Slow(ts.DataSource):
    def fetch(self, start, end):
        SLOW.asked.append(str(start.date()))
        if (number := len(SLOW.asked)) > 1:
            SLOW.began.set()
            assert SLOW.gate.wait(30)
        return demo.market().loc[start:end].iloc[:-1] + number


@pytest.fixture
def slow(request):
    """A builder whose source is in mid-fetch, until `gate` is set."""
    SLOW.gate, SLOW.began, SLOW.asked = Event(), Event(), []
    view = SLOW.view = wb.build(ts.DataPipeline([Slow()], [ts.LagTransformer("price")]), **MARCH)
    SLOW.lag = item(view, "Lag")
    view.preview(**getattr(request, "param", {"start": "2024-03-12"}))
    assert SLOW.began.wait(30)
    yield SLOW
    SLOW.gate.set()
    view.close()


def test_edits_and_undo_during_a_fetch_wait_for_it_and_keep_its_dates(slow):
    for lags in (["2"], ["3"], ["4"]):
        slow.view.answer("edit.apply", {"item": slow.lag, "typed": {"lags": lags}})
    slow.view.undo()
    with pytest.raises(TimeoutError):
        slow.view.wait(0.2)
    slow.gate.set()

    frame = slow.view.wait(30).result

    assert slow.asked == ["2024-03-10", "2024-03-12"]
    assert (str(frame.index[0].date()), frame.columns[-1]) == ("2024-03-12", "price_h-3")


@pytest.mark.parametrize("slow", [{"refetch": True}], indirect=True)
def test_an_edit_during_a_refetch_shows_the_new_data(slow):
    before = slow.view.trace.result["price"]

    slow.view.answer("edit.apply", {"item": slow.lag, "typed": {"lags": ["2"]}})
    slow.gate.set()

    assert (slow.view.wait(30).result["price"] - before).mean() == pytest.approx(1)
    assert len(slow.asked) == 2


def test_removing_a_source_does_not_wait_for_its_fetch(slow):
    slow.view.answer("edit.remove", {"item": slow.lag})
    typed = {"country": "PL"}
    slow.view.answer(
        "edit.add", {"stage": "sources", "kind": "CalendarSource", "position": 0, "typed": typed}
    )

    ask(slow.view, "edit.remove", item=item(slow.view, "Slow"))

    assert "price" not in slow.view.trace.result
    assert not slow.gate.is_set()


def test_cancel_ends_a_fetch_that_an_edit_waits_for_and_keeps_the_preview(slow):
    trace, fetching = slow.view.trace, slow.view._fetches.running
    slow.view.answer("edit.apply", {"item": slow.lag, "typed": {"lags": ["2"]}})

    ask(slow.view, "cancel")

    assert fetching.token.cancelled
    assert slow.view.trace is trace
    assert "Cancelled" in slow.view._state["notice"]


def test_preview_straight_after_an_edit_is_of_that_edit(view):
    with view._lock:
        view.answer("edit.apply", {"item": item(view, "Lag"), "typed": {"lags": ["5"]}})
        view.preview()

    assert "price_h-5" in view.wait(30).result


def test_an_assets_trouble_outlasts_preview(view):
    class Opaque(ts.Transformer):
        def transform(self, df):
            return df

    view.change(view.draft.inserted("transformers", 0, Item(Opaque())))
    ask(view, "edit.add", stage="asset", kind="TimeSeriesAsset", position=0, typed={})
    trouble = view._editing["trouble"]

    view.preview()
    view.wait(30)

    assert trouble["item"] == item(view, "Asset")
    assert view._editing["trouble"] == trouble


def test_undoing_start_over_brings_back_the_dates_too(view):
    view.preview(start="2024-03-12")
    frame = view.wait(30).result
    ask(view, "welcome.again")

    ask(view, "edit.undo")

    pd.testing.assert_frame_equal(view.trace.result, frame)
    assert fetches() == 2


def test_a_form_that_is_sent_twice_adds_one_step(view):
    new = {"stage": "transformers", "kind": "LagTransformer"}
    own = ask(view, "edit.new_form", **new)["id"]

    for lag in ("2", "3"):
        ask(view, "edit.add", **new, position=3, typed={"lags": [lag]}, id=own)

    assert [step.lags for step in view.pipeline.transformers[2:]] == [(1,), (3,)]


def test_code_that_fails_is_inserted_and_saved_with_a_warning(market_file, tmp_path):
    view = wb.build(market_file)
    typed = {"columns": ["prise"]}
    view.answer(
        "edit.add",
        {"stage": "transformers", "kind": "LagTransformer", "position": 9, "typed": typed},
    )

    (problem,) = view.answer("code.text", {"final": True})["problems"]
    reply = ask(view, "code.save", path="mine.py", replace=False)

    assert problem.startswith("As it stands, this code fails at Lag")
    assert "prise" in problem
    assert reply["problems"] == [problem]
    assert "It has no test" in reply["saved"]
    assert sorted(path.name for path in tmp_path.iterdir()) == [market_file, "mine.py"]


def test_a_saved_time_series_has_a_test_that_notices_a_change(market_file, tmp_path, monkeypatch):
    for folder in ("data", "code"):
        (tmp_path / folder).mkdir()
    view = wb.build(Path(market_file).rename("data/market.csv"))
    ask(view, "edit.add", stage="transformers", kind="LagTransformer", position=9, typed={})
    module = tmp_path / "code/mine.py"

    def run_its_test():
        saved = SimpleNamespace(**run_path(str(module)))
        monkeypatch.setitem(sys.modules, "mine", saved)
        run_path(str(module.with_name("test_mine.py")))["test_each_step_gives_what_was_previewed"]()

    ask(view, "code.save", path="code/mine.py", replace=False)

    assert len(ask(view, "code.save", path="code/mine.py", replace=False)["present"]) == 3
    monkeypatch.chdir(module.parent)
    run_its_test()
    module.write_text(module.read_text().replace('freq="15min"', 'freq="30min"'))
    with pytest.raises(AssertionError, match="LagTransformer"):
        run_its_test()


def test_a_corrected_source_gets_its_zone_and_its_dates(tmp_path):
    hours = pd.date_range("2024-03-30", "2024-04-01 23:00", freq="h", tz="Europe/Berlin")
    prices = pd.DataFrame({"Börse": 1.5}, hours.tz_localize(None).rename("time"))
    prices.to_csv(tmp_path / "old.csv", encoding="cp1252")
    view = wb.build(tmp_path / "old.csv")
    assert view.item == item(view, "CsvSource")

    ask(view, "edit.apply", item=view.item, typed={"encoding": "cp1252"})

    assert list(view.trace.result.index) == list(hours)
    assert view.pipeline.timezone == view.pipeline.sources[0].timezone
    assert view.pipeline.timezone in view._editing["notes"][0]


def test_a_files_pipeline_follows_the_zone_given_to_its_source_and_a_users_does_not(tmp_path):
    (tmp_path / "naive.csv").write_text("time,mw\n2024-01-01 00:00,1\n2024-01-01 01:00,2\n")
    begun = wb.build(tmp_path / "naive.csv")
    resumed = wb.build(begun.pipeline, start="2024-01-01", end="2024-01-01")

    for view in (begun, resumed):
        ask(view, "edit.apply", item=item(view, "CsvSource"), typed={"timezone": "Asia/Tokyo"})

    assert str(begun.trace.result.index[0]) == "2024-01-01 00:00:00+09:00"
    assert "UTC" not in " ".join(begun._editing["notes"])
    assert (resumed.pipeline.timezone, resumed.pipeline.transformers) == (None, [])


def test_undo_past_a_change_of_the_record_source_fetches_nothing():
    with serve({"/a.json": b'[{"id": 1}]', "/b.json": b'[{"code": "x"}]'}) as server:
        view = wb.build(server.url("/a.json"))
        typed = {"location": server.url("/b.json")}
        view.answer("edit.apply", {"item": item(view, "a.json"), "typed": typed})
        assert "code: str" in view.answer("code.text", {"final": True})["code"]
        assert "The key is code" in view._editing["notes"][0]
        asked = len(server.requests)

        ask(view, "edit.undo")

        assert view.trace.result["id"].tolist() == [1]
        assert "The key is id" in view._editing["notes"][0]
        assert len(server.requests) == asked


def test_a_time_series_starts_from_a_copy_of_a_url_which_replaces_no_file(market_file):
    mine = Path("downloaded_prices.csv")
    mine.write_text("mine")
    with serve({"/prices.csv": Path(market_file).read_bytes(), "/a": b"[]"}) as server:
        for _ in range(2):
            view = wb.build(server.url("/prices.csv?key=hunter22"), form="timeseries")
        with pytest.raises(DraftError, match="gives JSON"):
            wb.build(server.url("/a"), form="timeseries")

    assert len(view.trace.result) == 5 * 96
    assert sorted(Path().glob("down*")) == [mine, Path("downloaded_prices_2.csv")]
    assert mine.read_text() == "mine"
    assert "hunter22" not in f"{view.code} {view._editing} {view._state}"
