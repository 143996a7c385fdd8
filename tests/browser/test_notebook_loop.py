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
LOAD = "Actual Total Load [MW] - BZN|DE-LU"
GRID = f"""
times = pd.date_range("2024-01-01", periods=96 * 5, freq="15min", tz="UTC")
pd.DataFrame({{{LOAD!r}: 56_000 + np.arange(len(times)) * 3}}, times).to_csv("loop-load.csv")
steps = [ts.ResampleTransformer("1h"), ts.LagTransformer({LOAD!r})]
hourly = ts.DataPipeline([ts.CsvSource("loop-load.csv")], steps)
wb.show(hourly, start="2024-01-03", end="2024-01-04")
"""
PLAIN = f"""
%%workbench
read = pd.read_csv("loop-load.csv")
read["gigawatts"] = read[{LOAD!r}] / 1000
read["rounded"] = read["gigawatts"].round(1).clip(0, 57).shift(-1)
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
    "grid": GRID,
    "code grid": PLAIN,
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
    expect(view.tab("Chart").locator(".legend")).to_contain_text("pinned run")
    view.tab("Data")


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
    expect(notice(view)).to_contain_text("has changed.")
    view.button("Preview").click()

    expect(view.find(f".wb-grid-row [data-column='{column}']").first).to_have_text("555")
    expect(notice(view)).to_be_hidden()


def test_a_recorded_cell_says_to_run_it_again(book):
    book.edit("function", "assign(", "assign(tax=1, ")

    expect(notice(book.view_of("cell view"))).to_contain_text("Run this view's cell again")


def test_an_edited_file_is_offered_for_reloading(book, lab):
    view, file = book.view_of("file view"), lab.root / "loop_plants.py"
    view.tab("Rows")
    view.button("Save as fixture").click()
    view.button("Open Fixtures").click()
    totals = view.root.get_by_text("of 1 case passed")
    expect(totals).to_contain_text("1 of 1")
    file.write_text(file.read_text().replace("111", "555"))

    view.button("Run again").click()
    expect(notice(view)).to_contain_text("loop_plants.py has changed")
    expect(totals).to_have_count(0)
    view.button("Reload").click()

    expect(totals).to_contain_text("0 of 1")
    expect(notice(view)).to_be_hidden()
    view.tab("Data")
    expect(view.find(".wb-grid-row [data-column='size']").first).to_have_text("555")


def test_a_selected_cell_keeps_its_time_across_steps_and_dates(book):
    view = book.view_of("grid")
    view.select("Join")
    view.enter("Go to time", "2024-01-03 19:15")
    expect(view.detail).to_contain_text("at 2024-01-03 19:15")

    view.select("ResampleTransformer")
    expect(view.detail).to_contain_text("at 2024-01-03 19:00")
    view.select("Join")
    expect(view.detail).to_contain_text("at 2024-01-03 19:15")
    view.enter("start", "2024-01-01")
    expect(view.selected).to_contain_text("384 × 1")
    expect(view.find(".wb-size").first).to_contain_text("384 rows")
    expect(view.detail).to_contain_text("at 2024-01-03 19:15")
    view.enter("start", "2024-01-04")
    expect(view.detail).to_contain_text("Select a cell")


def test_the_filter_takes_the_time_column_and_a_number_as_it_is_shown(book):
    view = book.view_of("grid")
    view.select("Join")
    view.button("Filter").click()

    for column, text in [("time", "2024-01-04 08"), (LOAD, "56,963")]:
        view.field("Filter column").fill(column)
        view.field("Test").select_option("contains")
        view.enter("Value", text)

    expect(view.labels).to_have_text(["2024-01-04 08:15 +00:00"])
    view.button("Filter").click()
    for left in (1, 0):
        view.find(".wb-data .wb-chosen button").first.click()
        expect(view.find(".wb-data .wb-chosen")).to_have_count(left)


@pytest.mark.parametrize(("cell", "column"), [("grid", LOAD), ("code grid", "rounded")])
def test_the_hop_that_names_the_file_is_seen_whole_without_scrolling(book, cell, column):
    view = book.view_of(cell)

    view.find(f".wb-grid-row [data-column='{column}']").nth(1).click()

    last = view.find(".wb-hop").last
    expect(last).to_contain_text("loop-load.csv, line")
    view.root.scroll_into_view_if_needed()
    expect(last).to_be_in_viewport(ratio=0.99)


def test_the_column_that_differs_from_the_pin_is_brought_into_view(book):
    view = book.view_of("function view")
    book.edit("function", "tax=1, ", "tax=1, **{f'a long name {n}': n for n in range(12)}, ")
    view.button("Preview").click()
    expect(view.selected).to_contain_text("48 × 15")
    view.button("Pin").click()
    expect(view.button("Unpin")).to_be_visible()

    book.edit("function", "price=", "price=1_000_000_000 + ")
    view.button("Preview").click()

    view.root.scroll_into_view_if_needed()
    cell = view.find(".wb-grid-row [data-column='price']").first
    expect(cell).to_contain_text("1,000,000,")
    expect(cell).to_be_in_viewport(ratio=0.99)


def test_a_slow_answer_is_said_to_be_on_its_way(book):
    view = book.view_of("grid")
    view.select("Join")
    wait = "import os, time\nwhile not os.path.exists('loop-go'): time.sleep(0.05)"
    kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
    book.page.evaluate(f"(code) => void {kernel}.requestExecute({{ code }})", wait)

    view.step("ResampleTransformer").click()

    expect(view.root.get_by_text("Working…")).to_be_visible()
    (book.lab.root / "loop-go").touch()
    view.showing("ResampleTransformer")
    expect(view.root.get_by_text("Working…")).to_be_hidden()


def test_dates_outside_the_data_say_where_it_is_and_offer_to_go_there(book):
    view = book.view_of("grid")

    view.field("end").fill("2031-01-02")
    view.enter("start", "2031-01-01")
    expect(view.find(".wb-data")).to_contain_text("Its data runs from 1 Jan 2024")
    view.button("Preview 2024-01-01 → 2024-01-05").click()

    expect(view.step("CsvSource")).to_contain_text("480 × 1")


def test_the_saved_output_follows_the_view_after_the_page_is_reloaded(book, lab):
    book.command("docmanager:save")
    book.page.reload()
    book.wait_for_kernel()
    view = book.view_of("series view")

    view.enter("end", "2024-01-01")

    expect(book.page.locator(".wb-static").first).to_contain_text("end=2024-01-01")
    assert "end=2024-01-01" in saved_output(book, lab, "series view")
    expect(view.step("Scale")).to_contain_text("24 × 2")


def test_after_a_restart_a_view_says_to_run_its_cell_again(book):
    view, builder = book.view_of("series view"), book.view_of("grid")
    builder.button("Edit").click()
    offers = [builder.button(name) for name in ("Insert as cell", "Add transform", "Export")]
    for each in offers:
        expect(each).to_be_visible()

    book.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")

    expect(notice(view)).to_contain_text("Run the view's cell again")
    expect(view.button("Preview")).to_be_disabled()
    expect(notice(builder)).to_contain_text("Run the view's cell again")
    for each in offers:
        expect(each).to_be_hidden()
    view.step("ImputeTransformer").click()
    view.tab("Chart")
    expect(view.root).not_to_contain_text("Cannot send")
