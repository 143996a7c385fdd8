"""Cancel, on requests that wait until the test lets them go."""

import pytest
from playwright.sync_api import expect

from tests.browser.cells import IMPORTS
from tests.browser.lab import Notebook

HOLD = """
import sqlite3, threading
from workbench.engine.context import progress
from workbench.widgets.grid import table
from workbench.widgets.panels import quality

free = threading.Event()

def held(function):
    def wait(*args, **kwargs):
        while not free.wait(0.02):
            progress(0.4, "2 of 5")
        return function(*args, **kwargs)
    return wait

table.sort_rows, quality.check_matrix = held(table.sort_rows), held(quality.check_matrix)
"""
FUNCTION = """
connection, calls = sqlite3.connect(":memory:"), []

def prices():
    df = pd.read_sql("select 1 as price union select 2", connection)
    calls.append(len(df))
    if len(calls) == 2:
        threading.Event().wait(120)
    return df * len(calls)

wb.show(prices)
"""


@pytest.fixture(scope="module")
def book(browser, lab):
    opened = Notebook(browser, lab, lab.write([IMPORTS, HOLD, FUNCTION])).run_all()
    yield opened
    opened.close()
    assert not opened.problems, "\n".join(opened.problems)


def test_a_slow_sort_or_tab_shows_progress_leaves_the_kernel_free_and_can_be_cancelled(book):
    view = book.view()
    view.header("price").click()
    expect(view.root.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "40")
    assert book.evaluate("print(6 * 7)") == "42"
    view.button("Cancel: Reading the rows").click()
    expect(view.detail).to_have_text("Cancelled.")
    view.field("Find column").fill("none")
    expect(view.root.get_by_text("No column matches")).to_be_visible()
    view.field("Find column").fill("")

    panel = view.tab("Quality")
    view.button("Cancel: Checking the quality").click()
    expect(panel).to_contain_text("Cancelled. Click the tab to try again.")
    book.evaluate("free.set()")
    expect(view.tab("Quality")).to_contain_text("Findings of this run")
    expect(view.find(".wb-wait:visible")).to_have_count(0)


def test_a_functions_preview_keeps_its_connection_and_can_be_cancelled(book):
    view = book.view()
    view.tab("Data")
    view.button("Preview").click()
    view.button("Cancel: Previewing").click()
    expect(view.root).to_contain_text("Cancelled")
    assert book.evaluate("print(calls)") == "[2, 2]"

    view.button("Preview").click()
    expect(view.find(".wb-grid-row [data-column='price'] ins")).to_have_text(["3", "6"])
