import gzip
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.builder import BuilderView
from tests.servers import serve

PRICE = "Deutschland/Luxemburg [€/MWh] Originalauflösungen"
MARKET = """
import workbench as wb
import workbench.timeseries as ts
from workbench import demo

market = demo.market()
pipeline = ts.DataPipeline(
    [ts.FrameSource(market)],
    [ts.TimezoneTransformer(), ts.ResampleTransformer("1h"), ts.LagTransformer("price")],
    [ts.CoverageValidator(["load_actual"])],
    timezone="Europe/Warsaw",
)
view = wb.show(pipeline, start="2024-03-10", end="2024-03-14")
view
"""


def building(folder):
    return f"""
        import os
        import workbench as wb

        os.chdir({str(folder)!r})
        builder = wb.build()
        builder
    """


def test_an_export_becomes_a_cell_that_gives_the_previewed_frame(notebook, recorded_data, tmp_path):
    shutil.copy(recorded_data / "exports/smard_prices_2022.csv.gz", tmp_path)
    book = notebook(building(tmp_path))
    view = BuilderView(book)

    view.button("smard_prices_2022.csv.gz").click()
    expect(view.item("CsvSource")).to_contain_text("8,760 ×")
    view.open("CsvSource")
    view.pick("Columns", PRICE)
    expect(view.item("Timezone")).to_contain_text("8,760 × 1")
    view.add("transform", "Resample")
    view.pick("Frequency", "1D")
    expect(view.item("Resample")).to_contain_text("365 × 1")
    view.add("transform", "Lag")
    view.pick("Columns", PRICE)
    expect(view.item("Lag")).to_contain_text("365 × 2")
    view.add("check", "Coverage")
    expect(view.item("Coverage")).to_contain_text("passed")
    view.button("Insert as cell").click()
    cell = book.page.locator(".jp-CodeCell").nth(1)
    expect(cell).to_contain_text("ts.ResampleTransformer(")
    book.page.locator("[data-command='notebook:run-cell-and-select-next']").click()

    expect(cell.locator(".dataframe")).to_contain_text("2022-12-31")
    assert (
        book.evaluate(f"""
            print(frame.equals(builder.trace.result), pipeline == builder.pipeline, frame.shape)
            print(frame.loc["2022-01-02", {PRICE + "_d-1"!r}] == frame.loc["2022-01-01", {PRICE!r}])
        """)
        == "True True (365, 2)\nTrue"
    )


def test_a_url_becomes_a_saved_module_whose_fixtures_pass(notebook, recorded_data, tmp_path):
    body = gzip.decompress((recorded_data / "records/sec_company_tickers.json.gz").read_bytes())
    with serve({"/company_tickers.json": body}) as server:
        view = BuilderView(notebook(building(tmp_path)))

        view.field("File or URL").fill(server.url("/company_tickers.json"))
        view.button("Start").click()
        expect(view.titles("Fields")).to_have_text(["cik_str", "ticker", "title"])
        expect(view.item("ticker")).to_contain_text("key")
        view.settled()
        fetches = len(server.requests)
        view.open("cik_str")
        view.enter("Name", "cik")
        view.enter("Minimum", "100000")
        expect(view.item("cik")).to_contain_text("rejected")
        view.button("Undo").click()
        expect(view.item("cik")).not_to_contain_text("rejected")
        view.settled()
        view.button("Save…").click()
        view.button("Save as .py").click()
        expect(view.root.get_by_role("tabpanel", name="Code")).to_contain_text("Saved")
        assert len(server.requests) == fetches

    (module,) = tmp_path.glob("*.py")
    command = [Path(sys.executable).with_name("workbench"), "test", module.name]
    tested = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert tested.returncode == 0, tested.stdout + tested.stderr
    assert "passed" in tested.stdout
    assert "cik: int" in module.read_text()


def test_edit_opens_forms_in_which_errors_stay_beside_their_field(notebook):
    book = notebook(MARKET)
    view = BuilderView(book)
    view.button("Edit").click()
    view.open("Lag")

    view.enter("Frequency", "soon")
    expect(view.error("freq")).to_contain_text("soon")
    expect(view.item("Lag")).to_contain_text("120 × 5")
    view.enter("Frequency", "1h")
    expect(view.error("freq")).to_be_hidden()
    view.enter("Add to Columns", "prise")
    expect(view.find(".wb-editor")).to_contain_text("last good preview")
    expect(view.form).to_contain_text("Did you mean")
    expect(view.item("Lag")).to_contain_text("120 × 5")
    view.button("Remove prise").click()
    view.enter("Add to Lags", "2, 24")
    expect(view.item("Lag")).to_contain_text("120 × 7")

    view.item("Lag").drag_to(view.item("Resample"), target_position={"x": 40, "y": 3})
    expect(view.titles("Transforms")).to_have_text(["Timezone", "Lag", "Resample"])
    view.find(".wb-rail").press("Alt+ArrowDown")
    expect(view.titles("Transforms")).to_have_text(["Timezone", "Resample", "Lag"])
    view.form.get_by_label("On", exact=True).uncheck()
    expect(view.item("Lag")).to_contain_text("off")
    view.button("Remove").click()
    expect(view.titles("Transforms")).to_have_text(["Timezone", "Resample"])
    view.find(".wb-rail").press("Control+z")
    expect(view.titles("Transforms")).to_have_text(["Timezone", "Resample", "Lag"])

    view.open("Coverage")
    view.find(".wb-data .wb-remedy").first.click()
    expect(view.item("Impute")).to_contain_text("filled")
    expect(view.item("Coverage")).to_contain_text("passed")
    assert (
        book.evaluate("print(len(pipeline.transformers), view.pipeline is pipeline)") == "3 False"
    )


def test_typing_survives_a_slow_click_and_a_redrawn_form(notebook, tmp_path):
    (tmp_path / "plants.json").write_text('[{"id": "a", "mw": 1, "units": 2}]')
    book = notebook(building(tmp_path))
    view = BuilderView(book)
    view.button("plants.json").click()

    view.open("mw")
    view.field("Maximum").fill("9")
    view.item("units").click(delay=400)
    expect(view.field("Name")).to_have_value("units")

    # The kernel follows a new type up, and sends the form again.
    view.field("Type").select_option(label="text")
    view.field("Name").fill("blocks")
    expect(view.field("Numbers as text")).to_be_checked()
    expect(view.field("Name")).to_be_focused()
    expect(view.field("Name")).to_have_value("blocks")

    # With the kernel busy, no edit is answered before the next is made.
    book.page.evaluate(
        "void jupyterapp.shell.currentWidget.sessionContext.session.kernel"
        ".requestExecute({ code: 'import time; time.sleep(1)' })"
    )
    view.field("Longest").fill("5")
    view.button("Insert as cell").click()
    cell = book.page.locator(".jp-CodeCell").nth(1)
    expect(cell).to_contain_text("blocks: Annotated[str, Field(max_length=5)]")
    expect(cell).to_contain_text("mw: Annotated[int, Field(le=9)]")


def test_a_new_source_waits_to_be_fetched_and_its_empty_form_is_no_error(notebook, tmp_path):
    (tmp_path / "p.csv").write_text("time,mw\n2024-01-01 00:00,1\n2024-01-01 01:00,2\n")
    view = BuilderView(notebook(building(tmp_path)))
    fetch = view.button("Add it, and fetch its data")
    view.button("Choose a source, such as ENTSO-E").click()
    view.form.get_by_role("button", name="CsvSource", exact=True).click()

    view.enter("Time zone", "Nowhere")
    # The kernel answers in order, so it has refused that by the time that it gives the code.
    expect(view.tab("Code")).to_contain_text("DataPipeline")
    expect(view.error("file_path")).to_be_hidden()
    fetch.click()
    expect(view.error("file_path")).to_have_text("This is needed.")
    view.enter("File path", "p.csv")
    expect(view.error("timezone")).to_contain_text("Nowhere")
    view.enter("Time zone", "Europe/Warsaw")
    expect(view.error("timezone")).to_be_hidden()
    expect(view.item("CsvSource")).to_have_count(0)
    fetch.click()

    expect(view.item("Timezone")).to_contain_text("2 × 1")
    view.button("Undo").click()
    view.button("Redo").click()
    expect(view.button("Undo")).to_be_focused()
    view.button("Start over").click()
    expect(view.field("File or URL")).to_be_focused()


def test_without_the_extension_insert_as_cell_copies_the_code(notebook):
    book = notebook(MARKET)
    view = BuilderView(book)
    view.root.evaluate(
        "root => root.addEventListener('workbench:insert-cell', e => e.stopPropagation())"
    )

    view.button("Edit").click()
    view.button("Insert as cell").click()

    expect(view.root).to_contain_text("Copied the code")
    assert "ts.FrameSource(market)" in book.page.evaluate("navigator.clipboard.readText()")
    expect(book.page.locator(".jp-CodeCell")).to_have_count(1)
