from playwright.sync_api import expect

from tests.browser.cells import IMPORTS, MARKET, SHOW
from workbench import demo

GAP = """
pipeline = ts.DataPipeline(
    [ts.CsvSource({path!r})],
    [
        ts.TimezoneTransformer(),
        ts.ImputeTransformer("price", method="previous_day"),
        ts.LagTransformer("price", freq="day"),
    ],
    timezone="Europe/Warsaw",
)
wb.show(pipeline, start="2024-10-20", end="2024-10-31")
"""


def test_a_lagged_imputed_cell_on_a_clock_change_day_leads_to_its_line(notebook, tmp_path):
    prices = demo.market()[["price"]].resample("1h").first()
    prices.loc["2024-10-26 05:00", "price"] = None
    path = tmp_path / "prices.csv"
    prices.to_csv(path)
    lines = path.read_text().splitlines()
    line = next(n for n, text in enumerate(lines, start=1) if text.startswith("2024-10-25 05:00"))
    view = notebook(IMPORTS, GAP.format(path=str(path))).view()

    view.enter("Go to time", "2024-10-27 05:00")
    view.cell("2024-10-27 05:00", "price_d-1").click()

    hops = view.find(".wb-hop")
    expect(view.find(".wb-explain")).to_contain_text("Why is price_d-1")
    expect(hops.filter(has_text="Impute")).to_contain_text("25 Oct 2024 05:00")
    expect(hops.last).to_contain_text(f"line {line:,}")
    hops.last.click()
    view.showing("CsvSource")
    value = lines[line - 1].partition(",")[2]
    expect(view.detail).to_contain_text(f"price at 2024-10-25 03:00 +00:00: {value}")
    expect(view.detail).to_contain_text(f"prices.csv, line {line:,}")
    expect(hops.filter(has_text="Impute")).to_be_visible()

    quality = view.tab("Quality")
    expect(quality.locator("[data-section='filled']")).to_contain_text("Impute, 1 cell")


def test_a_pinned_run_shows_where_an_edit_first_differs_and_its_cells(notebook):
    book = notebook(IMPORTS, MARKET, SHOW)
    view = book.view()
    view.button("Pin").click()
    expect(view.find(".wb-comparison")).to_contain_text("Pinned")

    book.evaluate("pipeline.transformers[2] = ts.ImputeTransformer('load_actual')")
    view.button("Preview").click()
    view.find(".wb-comparison").get_by_role("button", name="Impute").click()

    expect(view.step("ResampleTransformer")).to_contain_text("as pinned")
    expect(view.step("LagTransformer")).to_contain_text("3 changed")
    view.showing("ImputeTransformer")
    view.button("Next change").click()
    expect(view.detail).to_contain_text("2024-03-12 07:00 +01:00: was 19739.25")
    view.button("Unpin").click()
    expect(view.step("ImputeTransformer")).to_contain_text("3 filled")
