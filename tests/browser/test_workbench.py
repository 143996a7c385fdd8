from playwright.sync_api import expect

from tests.browser.cells import IMPORTS, MARKET, SHOW

SLOW = """
import threading

class Slow(ts.DataSource):
    def fetch(self, start, end):
        calls.append(start)
        print("asking the server")
        release.wait(100)
        return demo.market()

calls, release = [], threading.Event()
ts.DataPipeline([Slow()], timezone="Europe/Warsaw")
"""


def test_a_bare_pipeline_fetches_only_when_asked_and_leaves_the_kernel_free(notebook):
    book = notebook(IMPORTS, SLOW)
    view = book.view()
    expect(view.root).to_contain_text("Nothing has been fetched yet")
    assert book.evaluate("print(len(calls))") == "0"

    view.enter("start", "01/02/2024")
    expect(view.find(".wb-header .wb-alert")).to_contain_text("day or the month first")

    view.enter("start", "today_d-3")
    view.enter("end", "today")
    expect(view.root.get_by_role("progressbar")).to_be_visible()
    expect(view.find(".wb-facts")).to_have_text("Running Slow")
    assert book.evaluate("print(6 * 7)") == "42"
    book.command("docmanager:save")
    book.page.reload()
    expect(view.find(".wb-facts")).to_have_text("Running Slow", timeout=60_000)
    view.button("Cancel").click()
    expect(view.root).to_contain_text("Not run, because the run was cancelled")

    book.evaluate("release.set(); calls.clear()")
    view.button("Preview").click()
    view.button("Preview 2024-01-01 → 2024-12-31").click()
    expect(view.step("Slow")).to_contain_text("35,136 × 4")
    view.button("Preview").click()
    expect(view.step("Slow")).to_contain_text("reused")
    view.button("Refetch").click()
    expect(view.step("Slow")).not_to_contain_text("reused")
    assert book.evaluate("print(len(calls))") == "3"
    expect(view.tab("Log")).to_contain_text("asking the server")


def test_it_fits_a_narrow_window_follows_the_theme_and_survives_a_reload(notebook):
    book = notebook(IMPORTS, MARKET, SHOW, width=900)
    view = book.view()
    view.select("ImputeTransformer")
    expect(book.page.locator(".wb-static")).to_be_hidden()
    overflowing = """root => [root, ...root.querySelectorAll(".wb-header, .wb-toolbar, .wb-cell")]
        .filter(element => element.scrollWidth > element.clientWidth).map(e => e.textContent)"""
    expect(view.header("load_actual").get_by_role("img")).to_be_visible()
    assert view.root.evaluate(overflowing) == []

    expect(view.root).to_have_css("background-color", "rgb(255, 255, 255)")
    book.theme("Dark")
    expect(view.root).to_have_css("background-color", "rgb(33, 33, 33)")
    book.theme("Light")

    book.command("docmanager:save")
    book.page.reload()
    view.showing("ImputeTransformer")
    expect(view.cell("2024-01-01 00:00", "price")).to_be_visible()
    assert book.evaluate("print(view.step)") == "ImputeTransformer"


def test_the_first_rows_show_while_a_later_cell_is_still_running(notebook):
    book = notebook(IMPORTS, MARKET, SHOW, "import time; time.sleep(100)", wait=False)

    expect(book.view().labels.first).to_have_text("2024-01-01 00:00")
    assert book.page.locator(".jp-InputPrompt").last.inner_text() == "[*]:"


def test_a_tab_that_keeps_its_layout_is_out_of_reach_while_hidden_and_current_when_shown(notebook):
    view = notebook(IMPORTS, MARKET, SHOW).view()
    height = view.grid.bounding_box()["height"]
    view.step("CoverageValidator").click()
    current = view.tab("Log").locator("[aria-current='true'] th button")
    expect(current).to_have_text("Coverage")
    expect(view.tab("Look-ahead")).to_contain_text("Surprises")

    view.tab("Data")
    view.select("LagTransformer")
    controls = view.find(".wb-keeps-layout :is(input, button)")
    take_focus = "all => all.map((each) => (each.focus(), document.activeElement === each))"
    assert set(controls.evaluate_all(take_focus)) == {False}
    assert view.grid.bounding_box()["height"] == height

    view.select("PlausibilityValidator")
    view.tab("Log")
    expect(current).to_have_text("Plausibility")


def test_running_a_cell_again_frees_the_view_that_it_replaces(notebook):
    book = notebook(IMPORTS, MARKET, "display(wb.show(pipeline, start='2024', end='2024'))")
    for _ in range(2):
        book.run_all()
    book.view().select("Join")

    traces = "import gc; print(sum(type(x) is wb.Trace for x in gc.get_objects()))"
    assert book.evaluate(traces) == "1"
