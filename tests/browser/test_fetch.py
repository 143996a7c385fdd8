from playwright.sync_api import expect

from tests.browser.cells import IMPORTS

CACHED = """
import os
os.chdir({folder!r})
source = ts.EntsoeSource("PL", "not-a-real-key", ["price"], base_url=demo.url("entsoe"))
pipeline = ts.DataPipeline([source], timezone="Europe/Warsaw")
pipeline.run("2024-01-01", "2024-01-10", cache=True)
wb.show(pipeline, start="2024-01-01", end="2024-01-10", cache=True, panel="fetch")
"""


def test_a_held_span_is_shown_and_can_be_asked_for_again(notebook, tmp_path):
    view = notebook(IMPORTS, CACHED.format(folder=str(tmp_path))).view()
    panel = view.tab("Fetch")
    expect(panel).to_contain_text("from the cache")
    expect(panel).not_to_contain_text("documentType")

    view.button("Refresh 1 Jan 2024 00:00 to 11 Jan 2024 00:00").click()

    expect(panel.get_by_role("row", name="documentType=A44").first).to_contain_text("200")
    expect(panel).not_to_contain_text("from the cache")


def test_refetch_asks_the_source_although_the_rows_are_held(notebook, tmp_path):
    view = notebook(IMPORTS, CACHED.format(folder=str(tmp_path))).view()
    panel = view.tab("Fetch")
    expect(panel).to_contain_text("from the cache")

    view.button("Refetch").click()

    expect(panel.get_by_role("row", name="documentType=A44").first).to_contain_text("200")
    expect(panel).not_to_contain_text("from the cache")
    expect(view.button("Refresh 1 Jan 2024 00:00 to 11 Jan 2024 00:00")).to_be_visible()
