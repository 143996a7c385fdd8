"""Edit a cell, run it, press Preview: for each form, on one page."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.cells import IMPORTS
from tests.browser.lab import Notebook

SERIES = """
class Scale(ts.Transformer):
    def transform(self, df):
        return df * df["no such column"]
"""
PIPELINE = """
hours = pd.date_range("2024-01-01", periods=48, freq="h", tz="UTC")
load = pd.DataFrame({"load": [np.nan if n == 25 else n for n in range(48)]}, hours)
pipeline = ts.DataPipeline(
    [ts.FrameSource(load)], [ts.ImputeTransformer("load", method="previous_day"), Scale()]
)
"""
ASSET = """
import workbench.assets as il

@il.asset
def totals():
    return [dict(total=111)]
"""
PLANTS = """
from workbench import demo, records

@records.pipeline("demo.plants@1.0.0", url=demo.url("plants.json"), entity_type="plant", key="id")
class Plant:
    id: int
    size: int

    @classmethod
    def transform(cls, raw):
        return cls(id=raw["id"], size=111)
"""
CELLS = {
    "imports": IMPORTS,
    "class": SERIES,
    "pipeline": PIPELINE,
    "series view": 'wb.show(pipeline, start="2024-01-01", end="2024-01-02")',
    "asset": ASSET,
    "dag": "dag = il.DAG(totals(destinations=[il.ParquetDestination(base_path='loop-lake')]))",
    "dag view": "wb.show(dag, window=None)",
    "records": PLANTS,
    "records view": "wb.show(Plant, limit=3)",
    "function": "def priced(df):\n    return df.assign(price=111)",
    "function view": "wb.show(priced, load)",
    "file view": "from loop_plants import Plant as Filed\nwb.show(Filed, limit=3)",
    "cell view": "%%workbench\nout = priced(load)",
}


class Loop(Notebook):
    def edit(self, name, old="", new=""):
        self.edit_cell(list(CELLS).index(name), old, new)

    def view_of(self, name):
        return self.view_in(list(CELLS).index(name))


@pytest.fixture(scope="module")
def book(browser, lab):
    (lab.root / "loop_plants.py").write_text(PLANTS.replace("demo.plants", "demo.filed"))
    opened = Loop(browser, lab, lab.write(CELLS.values())).run_all()
    yield opened
    opened.close()
    assert not opened.problems, "\n".join(opened.problems)


def notice(view):
    return view.find(".wb-staleness")


def saved_output(book, lab, name):
    book.command("docmanager:save")
    path = book.page.evaluate("jupyterapp.shell.currentWidget.context.path")
    cell = json.loads((lab.root / path).read_text())["cells"][list(CELLS).index(name)]
    return "".join(cell["outputs"][0]["data"]["text/html"])


def test_a_time_series_is_repaired_saved_as_repaired_and_compared_with_its_pin(book, lab):
    view = book.view_of("series view")
    assert "no such column" in saved_output(book, lab, "series view").partition("Failed at")[2]

    book.edit("class", 'df["no such column"]', "2")
    expect(notice(view)).to_contain_text("pipeline still holds the old Scale")
    book.edit("pipeline")
    expect(notice(view)).to_contain_text("Preview runs the new one")
    view.button("Preview").click()
    expect(view.step("Scale")).to_contain_text("48 changed")
    expect(notice(view)).to_be_hidden()
    assert "failed" not in saved_output(book, lab, "series view").lower()

    view.button("Pin").click()
    expect(view.button("Unpin")).to_be_visible()
    book.edit("pipeline", "previous_day", "ffill")
    view.button("Preview").click()
    expect(view.find(".wb-comparison")).to_contain_text("differs from the pinned run at Impute")
    book.edit("series view")
    expect(view.find(".wb-comparison")).to_contain_text("differs from the pinned run at Impute")


def test_an_edited_asset_is_refused_until_its_dag_is_made_again(book, lab):
    view = book.view_of("dag view")

    book.edit("asset", "111", "555")
    view.tab("Partitions").get_by_role("button", name="Materialize").click()
    refusal = view.root.get_by_text("Nothing is written until then")
    expect(refusal).to_be_visible()

    book.edit("dag")
    expect(refusal).to_be_hidden()
    view.button("Preview").click()
    expect(view.tab("Data").locator("[data-column='total']").last).to_have_text("555")
    assert not (lab.root / "loop-lake").exists()


@pytest.mark.parametrize(("cell", "column"), [("records", "size"), ("function", "price")])
def test_preview_runs_the_edited_cell(book, cell, column):
    view = book.view_of(f"{cell} view")

    book.edit(cell, "111", "555")
    expect(notice(view)).to_contain_text("has changed since this run")
    view.button("Preview").click()

    expect(view.find(f".wb-grid-row [data-column='{column}']").first).to_have_text("555")
    expect(notice(view)).to_be_hidden()


def test_a_recorded_cell_says_to_run_it_again(book):
    book.edit("function", "assign(", "assign(tax=1, ")

    expect(notice(book.view_of("cell view"))).to_contain_text("Run this view's cell again")


def test_an_edited_file_is_offered_for_reloading(book, lab):
    view, file = book.view_of("file view"), lab.root / "loop_plants.py"
    file.write_text(file.read_text().replace("111", "555"))

    view.tab("Fixtures")
    expect(notice(view)).to_contain_text("loop_plants.py has changed")
    view.button("Reload").click()

    expect(notice(view)).to_be_hidden()
    view.tab("Data")
    expect(view.find(".wb-grid-row [data-column='size']").first).to_have_text("555")


def test_after_a_restart_a_view_says_to_run_its_cell_again(book):
    view = book.view_of("series view")

    book.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")

    expect(notice(view)).to_contain_text("Run the view's cell again")
    expect(view.button("Preview")).to_be_disabled()
    view.step("ImputeTransformer").click()
    view.tab("Chart")
    expect(view.root).not_to_contain_text("Cannot send")
