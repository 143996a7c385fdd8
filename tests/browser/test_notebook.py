"""Jupyter Notebook 7, which the same server offers beside JupyterLab."""

from playwright.sync_api import expect

from tests.browser.cells import IMPORTS, MARKET, SHOW


def test_the_workbench_steps_explains_plots_and_previews_in_notebook_7(notebook):
    book = notebook(IMPORTS, MARKET, SHOW, app="notebook")
    view = book.view()
    assert book.page.evaluate("jupyterapp.name") == "Jupyter Notebook"
    expect(book.page.locator(".wb-static")).to_be_hidden()

    view.select("ImputeTransformer")
    view.button("Next change").click()
    expect(view.find(".wb-hop").first).to_contain_text("Impute")
    view.grid.press("d")
    view.grid.press("d")
    expect(book.page.locator(".jp-CodeCell")).to_have_count(3)
    expect(view.tab("Chart").locator(".scatterlayer .trace").first).to_be_attached()

    view.enter("end", "2024-01-31")
    expect(view.step("ImputeTransformer")).to_contain_text("744 × ")
    assert book.evaluate("print(len(view.wait().result))") == "744"
    # Notebook's own plugins can raise these as it starts, before any widget is on the page.
    own = ("(reading 'schema')", "Command 'filebrowser:open-path' not registered")
    book.problems = [each for each in book.problems if not any(text in each for text in own)]
