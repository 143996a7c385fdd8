"""What Insert and Save give is what the forms and the preview show."""

from pathlib import Path
from runpy import run_path

import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.frames import hours
from tests.servers import serve
from tests.widgets.test_builder import ask, item
from workbench.widgets.core.requests import RequestError

SECOND_DAY = {"start": "2024-01-02", "end": "2024-01-02"}


@pytest.fixture(autouse=True)
def _prices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("workbench.io.secrets._registered", ())
    hours(price=range(72)).to_csv("prices.csv")


def lagged(**options):
    pipeline = ts.DataPipeline([ts.CsvSource("prices.csv")], [ts.LagTransformer("price")])
    return wb.build(pipeline, **SECOND_DAY | options)


def warnings_of(view):
    problems = ask(view, "code.text", final=True)["problems"]
    assert ask(view, "code.save", path="mine.py", replace=True)["problems"] == problems
    return " ".join(problems)


def test_a_valid_edit_counts_while_another_field_is_refused():
    view = lagged()

    reply = ask(view, "edit.apply", item=item(view, "Lag"), typed={"freq": "soon", "lags": ["2"]})

    assert list(reply["problems"]) == ["freq"]
    assert view.pipeline.transformers == [ts.LagTransformer("price", 2)]


def test_a_valid_edit_counts_while_two_other_fields_clash():
    view = lagged()
    source = item(view, "CsvSource")
    ask(view, "edit.apply", item=source, typed={"decimal": 1})

    reply = ask(view, "edit.apply", item=source, typed={"thousands": 1, "text_columns": ["price"]})

    assert "same mark" in str(reply["problems"])
    assert view.pipeline.sources == [ts.CsvSource("prices.csv", decimal=".", text_columns="price")]


def test_another_spelling_of_a_path_is_an_edit():
    view = wb.build(Path("prices.csv").absolute())

    ask(view, "edit.apply", item=item(view, "CsvSource"), typed={"file_path": "prices.csv"})

    assert 'ts.CsvSource("prices.csv")' in view.code


def test_code_that_runs_has_no_warning_and_code_without_a_source_has_one():
    view = lagged()
    assert warnings_of(view) == ""

    ask(view, "edit.switch", item=item(view, "CsvSource"), enabled=False)

    assert "it has no source" in warnings_of(view)


def test_a_check_that_would_stop_a_run_is_a_warning():
    checks = [ts.PlausibilityValidator(ranges={"price": (0, 1)})]
    view = wb.build(ts.DataPipeline([ts.CsvSource("prices.csv")], [], checks), **SECOND_DAY)
    assert warnings_of(view) == ""

    ask(view, "edit.apply", item=item(view, "Settings"), typed={"on_invalid": 1})

    assert "PlausibilityValidator" in warnings_of(view)


def test_rejected_rows_are_a_warning():
    view = wb.build("prices.csv", form="records")

    ask(view, "edit.apply", item=item(view, "price"), typed={"maximum": "69"})

    assert "rejects 2 rows" in warnings_of(view)
    ask(view, "edit.add", stage="asset", kind="RecordAsset", position=0, typed={"on_error": 1})
    assert warnings_of(view) == ""


def test_the_cell_of_dated_records_keeps_the_previewed_day():
    with serve({"/2024-01-02.json": b'[{"id": 1}]'}) as server:
        view = wb.build(server.url("/{date}.json"), dates="2024-01-02")
        assert view.code.endswith('wb.show(pipeline, limit=1000, dates="2024-01-02")\n')
        ask(view, "edit.add", stage="asset", kind="RecordAsset", position=0, typed={})

    assert view.code.endswith('wb.show(dag, window="2024-01-02")\n')


def test_a_key_that_the_environment_lacks_or_has_another_value_for_is_a_warning(monkeypatch):
    with serve({"/a.json": b'[{"id": 1}]'}) as server:
        view = wb.build(server.url("/a.json?api_key=a-made-up-key"))

    for held in (None, "another-key"):
        monkeypatch.setenv("SOURCE_API_KEY", held) if held else None
        assert "Set SOURCE_API_KEY" in warnings_of(view)
    monkeypatch.setenv("SOURCE_API_KEY", "a-made-up-key")
    assert warnings_of(view) == ""


@pytest.mark.parametrize(
    ("unit", "window"),
    [(0, "2024-01-01T23..2024-01-02T22"), (1, "2024-01-02"), (2, "2024-01")],
)
def test_an_assets_cell_shows_the_previewed_dates(unit, window, monkeypatch):
    view = lagged(form="assets")
    ask(view, "edit.apply", item=item(view, "Settings"), typed={"timezone": "Europe/Oslo"})
    ask(view, "edit.apply", item=item(view, "Asset"), typed={"partition_by": unit})
    shown = []
    monkeypatch.setattr(wb, "show", lambda dag, **named: shown.append(wb.trace(dag, **named)))

    exec(view.code, {})

    assert f'wb.show(dag, window="{window}")' in view.code
    stored, previewed = shown[0].result.set_index("time"), view.trace.result
    assert stored.loc[previewed.index, "price_h-1"].tolist() == previewed["price_h-1"].tolist()


def test_the_preview_has_the_assets_history_for_as_long_as_it_has_the_asset():
    view = lagged(form="assets")
    assert view.trace.result["price_h-1"].iloc[0] == 23
    with pytest.raises(ValueError, match="asset's form"):
        view.preview(history="1D")

    ask(view, "edit.switch", item=item(view, "Asset"), enabled=False)

    assert pd.isna(view.trace.result["price_h-1"].iloc[0])
    assert "history" not in view.code


def test_a_clash_with_the_partition_column_shows_at_once_and_offers_another_name():
    hours(date=range(72)).to_parquet("dated.parquet")
    view = wb.build("dated.parquet", form="assets")

    assert list(view._editing["trouble"]["problems"]) == ["partition_label"]
    assert "column 'date' of its own" in warnings_of(view)
    ask(view, "edit.choose", label=view._editing["choices"][0])

    assert view._editing["trouble"] is None
    assert list(wb.trace(view.dag, window="2024-01-02").result) == [
        "partition_date",
        "time",
        "date",
    ]


def test_a_new_source_is_fetched_over_the_typed_dates_and_not_added_with_bad_ones():
    view = wb.build()
    ask(view, "welcome.blank", form=None, sample=False)
    new = {"stage": "sources", "kind": "CsvSource", "position": 0}
    new["typed"] = {"file_path": "prices.csv"}

    with pytest.raises(RequestError, match="someday"):
        ask(view, "edit.add", **new, arguments={"start": "someday", "end": "2024-01-02"})
    ask(view, "edit.add", **new, arguments=SECOND_DAY)

    assert view.trace.result["price"].tolist() == list(range(24, 48))


def test_the_first_screen_lists_saved_pipelines_and_says_why_another_file_does_not_open():
    lagged().answer("code.save", {"path": "mine.py", "replace": False})
    Path("environment.yml").write_text("name: lab\nchannels: [conda-forge]\n")

    view = wb.build("environment.yml")

    assert "environment.yml cannot be opened as a pipeline" in repr(view)
    assert ask(view, "welcome.files")["files"] == ["mine.py", "prices.csv"]
    ask(view, "welcome.open", location="mine.py", form=None)
    assert (view.trace.result.shape, view._editing["unopened"]) == ((72, 2), None)
    assert ask(view, "code.text")["fileName"] == "mine.py"


def test_the_test_that_is_saved_with_an_asset_passes_on_its_padded_preview():
    lagged(form="assets").answer("code.save", {"path": "mine.py", "replace": False})

    wb.check_fixture(run_path(str(Path("mine.py").absolute()))["pipeline"], "mine_fixture")
    assert wb.build("mine.py", **SECOND_DAY).trace.result["price_h-1"].iloc[0] == 23
