import json
from dataclasses import replace

import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from workbench import demo
from workbench.authoring.draft import DraftError
from workbench.widgets.base import RequestError

MARCH = {"start": "2024-03-10", "end": "2024-03-14"}


class Counted(ts.DataSource):
    fetches = []  # noqa: RUF012

    def fetch(self, start, end):
        self.fetches.append(start)
        return demo.market().loc[start:end].iloc[:-1].tz_convert("UTC")


@pytest.fixture
def pipeline():
    Counted.fetches.clear()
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
    assert len(Counted.fetches) == 1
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
    assert len(Counted.fetches) == 1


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

    assert len(Counted.fetches) == 1
    view.preview(refetch=True)
    view.wait(30)
    assert len(Counted.fetches) == 2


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
