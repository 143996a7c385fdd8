"""The graph of steps, and following a column through it."""

import re
import shutil

from playwright.sync_api import expect

from tests.browser.cells import IMPORTS, MARKET

PRICES = """
pipeline = ts.DataPipeline(
    sources=[
        ts.CsvSource({path!r}, datetime_column="Unnamed: 0", timezone="Etc/GMT-1"),
        ts.CalendarSource("DE"),
    ],
    transformers=[
        ts.TimezoneTransformer(),
        ts.LambdaTransformer(columns=dict(Price="Price.clip(-100, 150)")),
        ts.LagTransformer("Price", lags=[1, 7], freq="day"),
    ],
    validators=[ts.CoverageValidator("Price_d-7")],
    timezone="Etc/GMT-1",
)
wb.show(pipeline, start="2012-01-09", end="2017-12-31")
"""

LARGE = """
from workbench.engine.plan import Plan, Step

def step(n):
    inputs = tuple({f"asset {n // 2}", f"asset {max(0, n - 17)}"}) if n else ()
    return Step(f"asset {n}", "asset", lambda *_: pd.DataFrame({"<img src=x>": [n]}), inputs)

view = wb.show(wb.trace(Plan([step(n) for n in range(500)])), panel="lineage")
view
"""

GATED = """
import threading
from workbench.engine.plan import Plan, Step

gate = threading.Event()
plan = Plan([
    Step("read", "source", lambda: pd.DataFrame({"a": [1, 2]})),
    Step("slow", "transform", lambda df: gate.wait(60) and df, ("read",)),
    Step("broken", "transform", lambda df: 1 / 0, ("slow",)),
])
wb.show(plan, panel="lineage")
"""


def node(panel, name):
    return panel.locator(f"[data-node='{name}']")


def detail(panel, name):
    return node(panel, name).locator(".wb-graph-detail")


def pick(panel, field, text):
    panel.get_by_label(field, exact=True).fill(text)
    panel.get_by_label(field, exact=True).press("Enter")


def test_a_lagged_column_is_followed_to_its_source(notebook, recorded_data, tmp_path):
    path = shutil.copy(recorded_data / "benchmark" / "DE.csv.gz", tmp_path)
    view = notebook(IMPORTS, PRICES.format(path=str(path))).view()
    panel = view.tab("Lineage")
    expect(detail(panel, "CsvSource")).to_have_text("52,416 × 3")

    pick(panel, "Column", "d-7")

    expect(panel.get_by_role("status")).to_contain_text(
        "Price_d-7 at Lag comes from Price in CsvSource. Changed by Lambda; made by Lag."
    )
    expect(detail(panel, "CsvSource")).to_have_text("gives Price")
    expect(detail(panel, "TimezoneTransformer")).to_have_text("passes on Price")
    expect(detail(panel, "CoverageValidator")).to_have_text("↳ checks Price_d-7")
    expect(node(panel, "CalendarSource")).to_have_attribute("data-looks", "dim")

    node(panel, "CsvSource").click()
    expect(view.selected).to_contain_text("CsvSource")
    pick(panel, "Column", "Price")
    expect(detail(panel, "LambdaTransformer")).to_have_text("↳ changes Price")
    view.step("LambdaTransformer").click()
    expect(node(panel, "LambdaTransformer")).to_have_attribute("aria-selected", "true")
    expect(panel.get_by_role("status")).to_contain_text("Price at Lambda comes from")
    expect(panel.get_by_role("status")).to_contain_text("It feeds Price_d-1 and Price_d-7.")

    panel.get_by_label("Column", exact=True).press("Escape")
    expect(detail(panel, "CsvSource")).to_have_text("52,416 × 3")


def test_five_hundred_steps_can_be_searched_panned_and_zoomed(notebook):
    book = notebook(IMPORTS, LARGE)
    view, mouse = book.view(), book.page.mouse
    panel = view.tab("Lineage")
    expect(panel.locator("[data-node]")).to_have_count(500)
    expect(node(panel, "asset 499")).to_be_in_viewport(ratio=1)

    panel.get_by_role("button", name="Fit").click()
    for name in ("asset 0", "asset 499"):
        expect(node(panel, name)).to_be_in_viewport()
    pick(panel, "Find step", "asset 123")
    expect(view.selected).to_contain_text("asset 123")
    found = node(panel, "asset 123")
    expect(found.locator(".wb-graph-title")).to_be_in_viewport(ratio=1)

    before = found.bounding_box()
    found.hover()
    mouse.down()
    mouse.move(before["x"] + before["width"] / 2 - 90, before["y"] + before["height"] / 2)
    mouse.up()
    assert round(before["x"] - found.bounding_box()["x"]) == 90
    book.page.keyboard.down("Control")
    mouse.wheel(0, -100)
    book.page.keyboard.up("Control")
    expect(panel.locator(".wb-graph-zoom")).to_have_text("126%")

    pick(panel, "Column", "img")
    expect(panel.get_by_role("status")).to_contain_text("<img src=x> at asset 123 has no certain")
    expect(panel.locator("img")).to_have_count(0)


def test_the_graph_shows_before_a_run_and_follows_it_in_place(notebook):
    book = notebook(IMPORTS, GATED)
    view = book.view()
    panel = view.tab("Lineage")
    expect(detail(panel, "slow")).to_have_text("not run yet")
    expect(panel.get_by_label("Column", exact=True)).to_be_disabled()
    drawn = node(panel, "slow").element_handle()

    view.button("Preview").click()
    expect(detail(panel, "slow")).to_have_text("running")
    book.evaluate("gate.set()")

    expect(detail(panel, "broken")).to_have_text("ZeroDivisionError")
    expect(detail(panel, "slow")).to_have_text("2 × 1")
    expect(panel.get_by_label("Column", exact=True)).to_be_enabled()
    assert drawn.evaluate("node => node.isConnected")


def test_keys_walk_the_graph_and_the_wheel_still_scrolls_the_notebook(notebook):
    show = 'wb.show(pipeline, step="FrameSource", panel="lineage")'
    book = notebook(IMPORTS, MARKET, show, width=900, height=800)
    view = book.view()
    panel = view.tab("Lineage")
    graph = panel.get_by_role("listbox", name="Graph of steps")
    expect(node(panel, "LagTransformer")).to_be_visible()

    for key, title in [("Right", "Join"), ("Right", "Timezone"), ("Left", "Join")]:
        graph.press(f"Arrow{key}")
        expect(view.selected).to_contain_text(title)
    zoom = panel.locator(".wb-graph-zoom")
    expect(zoom).to_have_text(re.compile(r"^(8\d|9\d|100)%$"))

    graph.hover()
    top, scale = graph.bounding_box()["y"], zoom.inner_text()
    book.page.mouse.wheel(0, -200)
    book.page.wait_for_function(
        "top => document.querySelector('.wb-graph').getBoundingClientRect().y > top + 50", arg=top
    )
    expect(zoom).to_have_text(scale)
