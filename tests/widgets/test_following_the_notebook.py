import gc
import os
import time
import weakref
from pathlib import Path

import pytest

from tests.widgets.asking import RefusedError, ask
from workbench.io.secrets import register_secret
from workbench.widgets.notebook import definitions
from workbench.widgets.notebook.follower import OutOfDateError

SCALE = """
class Scale(ts.Transformer):
    def transform(self, df):
        return df * {}
"""
SCALED = "pipeline = ts.DataPipeline([source], [Scale()])"
SHOW = "view = wb.show(pipeline, **DAY)"
ASSET = """
@il.asset
def totals():
    return [dict(total={})]
"""
DAG = "dag = il.DAG(totals(destinations=[il.ParquetDestination(base_path='lake')]))"
PLANT = """
from typing import Annotated
from pydantic import Field
from workbench import demo, records

@records.pipeline("demo.plants@1.0.0", url=demo.url("plants.json"), entity_type="plant", key="id")
class Plant:
    id: Annotated[int, Field(gt={least})]
    size: int

    @classmethod
    def transform(cls, raw):
        return cls(id=raw["id"], size={size})
"""


def plant(size, least=-1):
    return PLANT.format(size=size, least=least)


def notice(view):
    """As the page has it, without asking the view to look."""
    return view._staleness and view._staleness["text"]


def previewed(view):
    view.preview()
    return view.wait(60).result


def stored(book):
    book.run("found = pd.read_parquet(next(__import__('pathlib').Path('lake').rglob('*.parquet')))")
    return book["found"]["total"].tolist()


def materialize(view):
    view.act(view.plan.actions[0].label)
    view.wait(60)


@pytest.mark.parametrize(
    ("definition", "show", "column", "changed"),
    [
        (SCALE + SCALED, SHOW, "x", "`pipeline`"),
        (
            SCALE + "all = dict(pl=ts.DataPipeline([source], [Scale()]))",
            "view = wb.show(all['pl'], **DAY)",
            "x",
            "`all['pl']`",
        ),
        (SCALE + SCALED, "t = wb.trace(pipeline, **DAY); view = wb.show(t)", "x", "`pipeline`"),
        (ASSET + DAG, "view = wb.show(dag, window=None)", "total", "`dag`"),
        (plant("{}"), "view = wb.show(Plant, limit=2)", "size", "`Plant`"),
        (
            "def f(df):\n    return df * {}",
            "df = pd.DataFrame(dict(x=[1])); view = wb.show(f, df)",
            "x",
            "`f`",
        ),
        (
            "df = pd.DataFrame(dict(x=[{}]))",
            "view = wb.show(lambda df: df + 0, df=df)",
            "x",
            "`df`",
        ),
        ("df = pd.DataFrame(dict(x=[{}]))", "view = wb.show(df)", "x", "`df`"),
        (
            "BY = {}",
            "pipeline = ts.DataPipeline([source], [ts.LambdaTransformer(lambda df: df * BY)]);"
            + SHOW,
            "x",
            "`pipeline`",
        ),
    ],
)
def test_an_edited_cell_marks_the_view_and_preview_runs_it(book, definition, show, column, changed):
    book.run(definition.format(2), show)
    view = book["view"]

    book.run(definition.format(2))
    assert notice(view) is None
    book.run(definition.format(5))

    assert notice(view) == f"{changed} has changed. Preview runs the new one."
    assert previewed(view)[column].iloc[0] == 5
    assert view.out_of_date is None


@pytest.mark.parametrize(
    "edit",
    ["pipeline.add_transformer(ts.LagTransformer('x'))", "large.iloc[12_345, 0] = 1", "tweak()"],
)
def test_an_edit_in_place_marks_the_view(book, edit):
    book.run(
        """
        large = pd.DataFrame({"x": range(50_000)})
        pipeline = ts.DataPipeline([source], [ts.LambdaTransformer(lambda df: df + len(large))])
        def tweak(): pipeline.timezone = "Europe/Warsaw"
        """,
        SHOW,
        edit,
    )

    assert "`pipeline` has changed" in notice(book["view"])


LAGGED = "ts.DataPipeline([source], [ts.LagTransformer('x', {})])"
MAKE = "def make(source): return " + LAGGED


@pytest.mark.parametrize(
    ("definition", "show", "said"),
    [
        (MAKE, "pipeline = make(source);" + SHOW, "`pipeline` was made from the old `make`."),
        (MAKE, "view = wb.show(make(source), **DAY)", "old `make`. Run this view's cell again."),
        ("N = {}", f"pipeline = {LAGGED.format('N')};" + SHOW, "was made from the old `N`."),
        ("df = pd.DataFrame([{}])", "view = wb.show(df.dropna())", "made from the old `df`."),
        ("df = pd.DataFrame([{}])", "view = wb.show(lambda d: d, df.head())", "old `df`."),
    ],
)
def test_an_edit_to_what_made_it_names_the_cell_to_run_again(book, definition, show, said):
    book.run(definition.format(1), cell="a")
    book.run(show, cell="b")

    book.run(definition.format(1), cell="a")
    assert notice(book["view"]) is None
    book.run(definition.format(2), cell="a")
    assert said in notice(book["view"])


def test_only_a_cell_that_makes_it_anew_clears_that(book):
    book.run(MAKE.format(1), "pipeline = make(source)", SHOW, MAKE.format("1 / 0"))
    with pytest.raises(ZeroDivisionError):
        book.run("pipeline = make(source)")
    assert "old `make`" in notice(book["view"])

    book.run(MAKE.format(2), "pipeline = make(source)")

    assert notice(book["view"]) == "`pipeline` has changed. Preview runs the new one."
    assert list(previewed(book["view"])) == ["x", "x_h-2"]


@pytest.mark.parametrize("make", ["make", "etl.make"])
def test_the_file_of_a_function_that_made_it_is_followed(book, make):
    module, made = "import workbench.timeseries as ts\n" + MAKE, f"pipeline = {make}(source)"
    Path("etl.py").write_text(module.format(1))
    book.run("import etl; from etl import make", f"{made}; {SHOW}")
    view = book["view"]

    Path("etl.py").write_text(module.format(2))
    assert view.out_of_date.endswith("Press Reload.")
    ask(view, "reload")
    assert view.out_of_date.startswith("`pipeline` was made from the old `etl.py`.")
    book.run(made)

    assert list(previewed(view)) == ["x", "x_h-2"]
    assert view.out_of_date is None


@pytest.mark.parametrize(
    "traced", ["t = wb.trace(pipeline, **DAY)", "t = wb.show(pipeline, **DAY).trace"]
)
@pytest.mark.parametrize("edit", ["pipeline.add_transformer(ts.LagTransformer('x'))", "BY = 5"])
def test_a_trace_is_out_of_date_if_its_pipeline_changed_before_it_was_shown(book, traced, edit):
    book.run(
        "BY, big = 2, pd.DataFrame(dict(x=range(50_000)))",
        "pipeline = ts.DataPipeline([source], [ts.LambdaTransformer(lambda d: d * BY + len(big))])",
        f"{traced}; same = wb.show(t); was = same.out_of_date; {edit}; view = wb.show(t)",
    )

    assert book["was"] is None
    assert notice(book["view"]) == "`pipeline` has changed. Preview runs the new one."
    previewed(book["view"])
    assert book["view"].out_of_date is None


def test_a_trace_of_a_pipeline_that_was_since_replaced_says_so(book):
    made = "pipeline = " + LAGGED
    book.run(made.format(1), "t = wb.trace(pipeline, **DAY)", made.format(2), "view = wb.show(t)")

    assert notice(book["view"]).startswith("`t` was made from the old `pipeline`.")


def test_the_builder_gives_no_plain_tick_for_the_code_of_an_earlier_pipeline(book):
    Path("x.csv").write_text("time,x\n2024-01-01T00:00Z,1\n2024-01-01T01:00Z,2")
    made = "pipeline = " + LAGGED
    book.run("source = ts.CsvSource('x.csv')", made.format(1), SHOW, "view.edit()", made.format(2))
    view = book["view"]

    assert "earlier pipeline" in ask(view, "code.text", final=True)["problems"][0]
    with pytest.raises(RefusedError, match="Nothing is written until then"):
        ask(view, "code.save", path="saved.py", replace=False)
    previewed(view)

    assert ask(view, "code.save", path="saved.py", replace=False)["problems"] == []
    assert "lags=[2]" in Path("saved.py").read_text()


@pytest.mark.parametrize(
    ("rest", "said"), [("", "`f` has changed. Preview"), ("ONE = f(1)", "`etl.py` has changed")]
)
def test_autoreload_is_enough_unless_the_import_called_the_old_code(book, rest, said):
    module = "def f(df):\n    return df * {}\n" + rest
    Path("etl.py").write_text(module.format(2))
    book.run("%load_ext autoreload\n%autoreload 2", "from etl import f")
    book.run("view = wb.show(f, pd.DataFrame(dict(x=[1])))")

    Path("etl.py").write_text(module.format(55))
    os.utime("etl.py", (0, Path("etl.py").stat().st_mtime + 2))
    assert book["view"].out_of_date.endswith("Press Reload.")
    book.run("pass")

    assert notice(book["view"]).startswith(said)
    assert previewed(book["view"])["x"].tolist() == [55]


def test_an_edited_constraint_marks_a_record_view(book):
    book.run(plant(1), "view = wb.show(Plant, limit=2)", plant(1, least=10**6))

    assert "`Plant` has changed" in notice(book["view"])


def test_running_the_pipeline_or_materializing_is_no_edit(book):
    book.run(SCALE.format(2), SCALED, SHOW, "pipeline.run(**DAY)")
    book.run("calls = []", ASSET.format("calls.append(1) or len(calls)"), DAG)
    book.run("other = wb.show(dag, window=None)")

    materialize(book["other"])

    assert (book["view"].out_of_date, book["other"].out_of_date) == (None, None)


def test_an_instance_of_the_old_class_is_named_with_the_cells_to_run_again(book):
    book.run(
        SCALE.format(2), "step = Scale()", "pipeline = ts.DataPipeline([source], [step])", SHOW
    )
    view = book["view"]

    book.run(SCALE.format(2))
    assert notice(view) is None
    book.run(SCALE.format(5))

    assert notice(view) == (
        "`pipeline` still holds the old `Scale`. "
        "Run the cells that define `step` and `pipeline` again."
    )
    with pytest.raises(RefusedError, match="Nothing is written until then"):
        ask(view, "data.fixture", folder="fixture", replace=False)
    book.run("step = Scale()", "pipeline = ts.DataPipeline([source], [step])")
    assert previewed(view)["x"].iloc[0] == 5


@pytest.mark.parametrize(
    ("definition", "use"),
    [
        ("def f(df): return df * {}", "f"),
        ("f = lambda df: df * {}", "f"),
        ("def f(): return lambda df: df * {}", "f()"),
    ],
)
def test_an_old_function_in_a_pipeline_with_no_variable_names_the_views_cell(book, definition, use):
    show = f"view = wb.show(ts.DataPipeline([source], [ts.LambdaTransformer({use})]), **DAY)"
    book.run(definition.format(2), show, definition.format(5))

    assert notice(book["view"]).endswith("still holds the old `f`. Run this view's cell again.")


def test_an_edited_asset_is_not_written_until_its_dag_is_made_again(book):
    book.run(ASSET.format(2), DAG, "view = wb.show(dag, window=None)", ASSET.format(5))
    view = book["view"]

    with pytest.raises(
        OutOfDateError, match=r"old `totals`\. Run the cell that defines `dag` again"
    ):
        materialize(view)
    assert not Path("lake").exists()

    book.run(DAG)
    materialize(view)
    assert stored(book) == [5]


def test_the_header_gains_and_loses_its_window_as_an_asset_does(book):
    daily = """
    @il.asset(partitioning=il.TimePartitionConfig(column="day"))
    def totals(context):
        return [dict(day=context.partition_date, total=5)]
    """
    book.run(ASSET.format(2), DAG, "view = wb.show(dag, window=None)", daily, DAG)
    view = book["view"]

    view.preview()
    assert [field["name"] for field in view._state["arguments"]] == ["window"]
    view.preview(window="2024-01-01")
    assert view.wait(60).result["total"].tolist() == [5]

    book.run(ASSET.format(7), DAG)
    assert previewed(view)["total"].tolist() == [7]


def test_a_wrapped_pipeline_is_replaced_by_its_own_cell_and_not_by_a_reuse_of_its_name(book):
    lagged = "pipeline = ts.DataPipeline([source], [ts.LagTransformer('x', {})])"
    book.run(lagged.format(1), cell="a")
    book.run("dag = il.DAG(il.from_pipeline(pipeline, key='p'))", "view = wb.show(dag)", cell="b")

    book.run(lagged.format(2), cell="c")
    assert notice(book["view"]) is None
    book.run(lagged.format(3), cell="a")
    assert "`dag` still holds the old `pipeline`" in notice(book["view"])


def test_a_table_that_its_cell_has_replaced_is_named(book):
    table = "df = pd.DataFrame(dict(x={}), hours)"
    book.run(table.format(1), "pipeline = ts.DataPipeline([ts.FrameSource(df)])", SHOW)

    book.run(table.format(2))

    assert "`pipeline` still holds the old `df`" in notice(book["view"])


def test_an_offer_to_write_is_another_offer_once_the_code_has_changed(book):
    book.run(plant(1), "view = wb.show(Plant, limit=2)")
    offers = []

    for size in (1, 1, 2):
        book.run(plant(size))
        offers.append(ask(book["view"], "describe", label="Run", selection={}))

    assert offers[0] == offers[1] != offers[2]


def test_names_that_a_loop_or_the_views_own_cell_uses_again_are_not_followed(book):
    book.run(
        """
        made, views = [], []
        for n in (1, 2):
            @il.asset(key=f"a{n}")
            def each(): return [dict(x=n)]
            made.append(each)
        views.append(wb.show(il.DAG(*made), window=None))
        for p in [ts.DataPipeline([source]), ts.DataPipeline([source], name="b")]:
            views.append(wb.show(p, **DAY))
        q = ts.DataPipeline([source]); views.append(wb.show(q, **DAY))
        q = ts.DataPipeline([source], name="c")
        """,
        "p = None",
    )

    assert [view.out_of_date for view in book["views"]] == [None] * 4


@pytest.mark.parametrize(
    ("cell", "said"), [("del pipeline", "is gone"), ("pipeline = 3", "type int")]
)
def test_a_variable_that_holds_no_pipeline_is_said_so(book, cell, said):
    book.run(SCALE.format(2), SCALED, SHOW, cell)

    assert said in notice(book["view"])


def test_a_cell_that_changes_the_pipeline_is_the_builders_next_edit(book):
    book.run(SCALE.format(2), SCALED, SHOW)
    view = book["view"]
    view.edit()
    view.change(view.draft.removed(view.draft.items["transformers"][0].id))
    assert view.wait(60).result["x"].iloc[0] == 1

    book.run(SCALE.format(5), SCALED)

    assert previewed(view)["x"].iloc[0] == 5
    assert view.out_of_date is None
    view.undo()
    assert view.wait(60).result["x"].iloc[0] == 1


def test_an_edited_file_stops_its_cases_from_passing_until_it_is_reloaded(book):
    Path("sizes.py").write_text("SIZE = 1")
    Path("plants.py").write_text("from sizes import SIZE\n" + plant("SIZE"))
    book.run("from plants import Plant", "view = wb.show(Plant, limit=2)")
    view = book["view"]
    view._screen.run.plan.cases.save(view.trace, 0, "first")

    Path("sizes.py").write_text("SIZE = 7")

    with pytest.raises(RefusedError, match=r"`sizes\.py` has changed since it was imported"):
        ask(view, "fixtures.cases")
    ask(view, "reload")
    assert [case["status"] == "passed" for case in ask(view, "fixtures.cases")["cases"]] == [False]
    assert previewed(view)["size"].tolist() == [7, 7]
    assert view.out_of_date is None


IN_A_FILE = "import workbench.timeseries as ts\npipeline = ts.DataPipeline(name={!r})"


def test_a_file_edited_before_the_view_opens_is_seen_and_a_failed_reload_changes_nothing(book):
    Path("etl.py").write_text(IN_A_FILE.format("a"))
    book.run("from etl import pipeline")
    Path("etl.py").write_text(IN_A_FILE.format("b") + "\n1 / 0")
    os.utime("etl.py", (0, time.time()))  # The file system's clock lags by a few milliseconds.
    book.run("pipeline.add_source(source)", SHOW)
    view = book["view"]

    with pytest.raises(RefusedError, match="ZeroDivisionError"):
        ask(view, "reload")

    assert notice(view) == "`etl.py` has changed since it was imported. Press Reload."
    assert book["pipeline"].name == "a"


def test_a_module_reloaded_by_hand_leaves_its_importer_to_run_again(book):
    Path("etl.py").write_text(IN_A_FILE.format("a"))
    book.run("import etl; from etl import pipeline; pipeline.add_source(source)", SHOW)
    Path("etl.py").write_text(IN_A_FILE.format("other"))

    book.run("import importlib; importlib.reload(etl)")

    assert "Run the cell that imports it again" in notice(book["view"])


def test_a_function_is_previewed_on_the_thread_that_its_connection_is_bound_to(book):
    book.run(
        """
        import sqlite3
        def read(con): return pd.read_sql("select 5 as x", con)
        view = wb.show(read, sqlite3.connect(":memory:"))
        """
    )

    assert previewed(book["view"])["x"].tolist() == [5]


def test_a_script_and_what_it_imports_are_followed(book):
    script = "import pandas as pd, helper\ndf = helper.scaled(pd.DataFrame(dict(x=[{}])))"
    Path("helper.py").write_text("def scaled(df):\n    return df * 1")
    Path("clean.py").write_text(script.format(2))
    book.run("view = wb.show('clean.py')")
    view = book["view"]

    Path("clean.py").write_text(script.format(5))
    assert view.out_of_date.startswith("`clean.py` has changed.")
    assert previewed(view)["x"].tolist() == [5]

    Path("helper.py").write_text("def scaled(df):\n    return df * 3")
    assert view.out_of_date.startswith("`helper.py` has changed since it was imported")
    ask(view, "reload")
    assert previewed(view)["x"].tolist() == [15]


def test_an_unrelated_cell_walks_nothing_and_a_related_one_reads_no_large_frame(book, monkeypatch):
    book.run("pipeline = ts.DataPipeline([ts.FrameSource(demo.market())])", SHOW)
    walked, parts = [], definitions.Survey._parts
    monkeypatch.setattr(
        definitions.Survey, "_parts", lambda *given: walked.append(given[1]) or parts(*given)
    )

    book.run("other = pd.DataFrame(), ts.LagTransformer")
    assert not walked
    book.run("pipeline.name")
    assert walked
    assert not any(hasattr(value, "iloc") for value in walked)


def test_a_closed_view_is_released(book):
    book.run(SCALE.format(2), SCALED, SHOW, "view.close()")
    view = weakref.ref(book["view"])

    book.run("del view")
    gc.collect()

    assert view() is None


def test_the_saved_output_has_the_failed_line_without_its_password(book):
    Path("steps.py").write_text("def load(df):\n    return df.get(1, auth=('me', 'hunter2-Xy9'))")
    book.run(
        "from steps import load",
        "pipeline = ts.DataPipeline([source], [ts.LambdaTransformer(load)])",
        SHOW,
    )

    saved = book["view"]._static_output()["text/html"]

    assert "steps.py, line 2" in saved
    assert "return df.get(1, auth=" in saved
    assert "hunter2" not in saved + str(book["view"].get_state())


def test_the_saved_output_masks_a_secret_that_html_would_spell_otherwise(book):
    register_secret("p&ss<w0rd>-42")
    book.run("view = wb.show(pd.DataFrame(dict(reply=['denied: p&ss<w0rd>-42'])))")

    assert "denied: ***" in book["view"]._static_output()["text/html"]
