"""Coverage and charts, on six years of real German prices with an outage planted in them."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.cells import IMPORTS, MARKET, SHOW

PRICES = """
pipeline = ts.DataPipeline(
    sources=[ts.CsvSource({path!r}, timezone="Etc/GMT-1")],
    transformers=[ts.TimezoneTransformer(), ts.LagTransformer("Price", freq="day")],
    validators=[ts.CoverageValidator("Price")],
    timezone="Etc/GMT-1",
)
wb.show(pipeline, start="2012-01-09", end="2017-12-31", step="TimezoneTransformer")
"""
OUTAGE = slice("2015-03-12 07:00:00", "2015-03-12 09:00:00")


@pytest.fixture
def prices(recorded_data):
    return pd.read_csv(recorded_data / "benchmark" / "DE.csv.gz", index_col=0)


def open_prices(notebook, frame, folder):
    frame.to_csv(folder / "prices.csv")
    return notebook(IMPORTS, PRICES.format(path=str(folder / "prices.csv"))).view()


def plot_in(panel, label):
    plot = panel.get_by_role("figure", name=label).locator(".js-plotly-plot")
    plot.locator(".nsewdrag").first.scroll_into_view_if_needed()
    return plot


def pixel(plot, instant, height=0.5):
    """Where a UTC time is on the page; `height` is the share of the way down the plot."""
    box = plot.locator(".nsewdrag").first.bounding_box()
    start, end = map(pd.Timestamp, plot.evaluate("plot => plot.layout.xaxis.range"))
    share = (pd.Timestamp(instant) - start) / (end - start)
    return box["x"] + share * box["width"], box["y"] + height * box["height"]


def drag(plot, start, end):
    mouse, earlier = plot.page.mouse, plot.evaluate("plot => plot.layout.xaxis.tickvals[1]")
    origin, target = pixel(plot, start), pixel(plot, end)
    mouse.move(*origin)
    mouse.down()
    mouse.move(*target, steps=5)
    mouse.up()
    redrawn = "([plot, tick]) => plot.layout.xaxis.tickvals[1] !== tick"
    plot.page.wait_for_function(redrawn, arg=[plot.element_handle(), earlier])


@pytest.mark.parametrize("rows_absent", [False, True])
def test_a_three_hour_gap_shows_in_six_years_and_a_click_lands_on_its_rows(
    notebook, prices, tmp_path, rows_absent
):
    prices.loc[OUTAGE, "Price"] = None
    view = open_prices(notebook, prices.dropna() if rows_absent else prices, tmp_path)
    panel = view.tab("Quality")
    bins, mouse = panel.locator(".wb-coverage-bins"), view.root.page.mouse
    amber = bins.locator("[data-class='some missing']")
    bins.scroll_into_view_if_needed()

    box, mark = bins.bounding_box(), amber.bounding_box()
    first, last, outage = map(pd.Timestamp, ("2012-01-09", "2018-01-01", "2015-03-12"))
    x = box["x"] + box["width"] * (outage - first) / (last - first)
    assert mark["x"] <= x <= mark["x"] + mark["width"]
    assert 3 <= mark["width"] < 12
    y = mark["y"] + mark["height"] / 2
    mouse.move(x, y)
    expect(bins).to_have_text("1 Mar 2015: 3 hours missing")
    mouse.down()
    mouse.move(x + 20, y)
    mouse.up()
    expect(panel).to_contain_text("Coverage by column, per day")
    view.button("Reset zoom").click()
    expect(panel).to_contain_text("Coverage by column, per month")
    bins.click(position={"x": x - box["x"], "y": y - box["y"]})

    if rows_absent:
        expect(view.detail).to_contain_text("There are no rows from 12 Mar 2015 07:00 to 10:00")
    else:
        outage = [f"2015-03-12 0{hour}:00 +01:00" for hour in (7, 8, 9)]
        expect(view.find(".wb-marked [role='rowheader']")).to_have_text(outage)
        expect(view.detail).to_contain_text(f"Price at {outage[0]}: empty")


def test_a_chart_zooms_from_six_years_to_single_hours(notebook, prices, tmp_path):
    prices.loc[OUTAGE, "Price"] = None
    view = open_prices(notebook, prices, tmp_path)
    plot = plot_in(view.tab("Chart"), "Chart")
    values = plot.evaluate("plot => plot.data[0].y")
    assert len(values) < 2000
    assert {prices["Price"].min(), prices["Price"].max(), None} <= set(values)

    drag(plot, "2015-02-01", "2015-04-20")
    drag(plot, "2015-03-10", "2015-03-15")
    drag(plot, "2015-03-12 03:30", "2015-03-12 10:30")

    shown = dict(plot.evaluate("({ data: [line] }) => line.text.map((t, n) => [t, line.y[n]])"))
    for hour in ("05", "06", "10", "11"):
        assert shown[f"2015-03-12 {hour}:00 +01:00"] == prices["Price"][f"2015-03-12 {hour}:00:00"]
    assert len(shown) < 10
    # The browser is in Denver.
    expect(plot.locator(".xtick")).to_contain_text(["06:00", "07:00", "08:00"])
    view.enter("Add column", "wind")
    expect(plot.locator(".annotation")).to_contain_text(["Price", "Wind"])
    view.button("Reset zoom").click()
    expect(plot.locator(".xtick")).to_contain_text(["2013", "2017"])


def test_five_workbenches_with_plots_open_send_under_three_megabytes(notebook):
    panels = ["chart", "quality", "chart", "quality", "lineage"]
    shows = [f"wb.show(pipeline, start='2024', end='2024', panel={name!r})" for name in panels]
    book = notebook(IMPORTS, MARKET, *shows, height=3600)

    drawn = book.page.locator(".wb-figure .nsewdrag:visible, .wb-coverage-bins:visible")
    expect(drawn.nth(3)).to_be_visible()
    for position in range(5):
        expect(book.view(position).step("LagTransformer")).to_contain_text("+2 columns")

    assert 1_000_000 < book.bytes_received < 3_000_000


def test_quality_controls_findings_and_a_figure_by_itself(notebook):
    lone = "wb.show(wb.plots.series(view.trace, 'price'))"
    book = notebook(IMPORTS, MARKET, SHOW, lone, height=1500)
    view = book.view()
    expect(book.page.locator(".wb-lone-figure .scatterlayer .trace")).to_have_count(1)

    panel = view.tab("Quality")
    expect(panel).to_contain_text("Coverage by column, per week")
    view.button("Zoom in").click()
    expect(panel).to_contain_text("Coverage by column, per day")
    view.button("Reset zoom").click()
    expect(panel.get_by_role("row", name="wind_forecast")).to_contain_text("unchecked")

    view.step("PlausibilityValidator").click()
    expect(panel).to_contain_text("Out-of-range and frozen stretches")
    marker = plot_in(panel, "The check's picture").locator(".point").last.bounding_box()
    book.page.mouse.click(marker["x"] + marker["width"] / 2, marker["y"] + marker["height"] / 2 - 2)
    expect(view.detail).to_contain_text("price at 2024-08-04 00:00 +00:00")
