import pandas as pd
from playwright.sync_api import expect

from tests.browser.cells import IMPORTS, MARKET, SHOW
from workbench import demo


def clipboard(view):
    return view.root.page.evaluate("navigator.clipboard.readText()")


def add_filter(view, test, column=None, value=None):
    view.field("Test").select_option(test)
    for field, text in (("Filter column", column), ("Value", value)):
        if text:
            view.field(field).fill(text)
    view.button("Add filter").click()


def test_filtering_copying_and_downloading(notebook):
    book = notebook(IMPORTS, MARKET, SHOW)
    view = book.view()
    view.select("TimezoneTransformer")
    market = demo.market()
    expected = market[(market["price"] >= 180) & (market["wind_forecast"] < 1000)]

    view.button("Filter").click()
    add_filter(view, "is empty", "load_actual")
    expect(view.root).to_contain_text("12 of 35,136 rows")
    view.button("Remove the filter load_actual is empty").click()
    expect(view.find(".wb-chosen")).to_have_count(0)
    add_filter(view, "is between", "Price", "180")
    expect(view.find(".wb-chosen")).to_have_count(1)
    view.field("Test").select_option("expression")
    view.enter("Value", "wind_forecast < 1000")
    expect(view.root).to_contain_text(f"{len(expected)} of 35,136 rows")

    cells = view.find("[role='gridcell']")
    cells.nth(0).click()
    cells.nth(5).click(modifiers=["Shift"])
    view.grid.press("Control+c")
    expect(view.detail).to_contain_text("Copied 4 cells")
    assert clipboard(view).splitlines() == expected.iloc[:2, :2].to_csv(sep="\t").splitlines()

    view.button("Export").click()
    for name, read in (("CSV", pd.read_csv), ("Parquet", pd.read_parquet)):
        with book.page.expect_download() as download:
            view.button(f"Download {name}").click()
        assert read(download.value.path())["price"].tolist() == expected["price"].tolist()

    view.button("Copy code").click()
    expect(view.detail).to_contain_text('view.trace["TimezoneTransformer"].frame')
    assert book.evaluate(f"print({clipboard(view)}.shape)") == "(35136, 4)"


def test_a_view_with_no_name_gives_code_that_runs_and_saves_a_fixture(notebook, tmp_path):
    book = notebook(IMPORTS, MARKET, "wb.show(pipeline, start='2024-03-11', end='2024-03-12')")
    view = book.view()
    view.button("Export").click()

    view.button("Copy code").click()
    expect(view.detail).to_contain_text("wb.trace(pipeline")
    assert book.evaluate(f"print(len({clipboard(view)}))") == "48"

    view.field("Fixture folder").fill(str(tmp_path / "march"))
    view.button("Save fixture").click()
    expect(view.detail).to_contain_text("Replay it with")
    view.button("Save fixture").click()
    view.button("Replace it").click()
    expect(view.detail).to_contain_text("Replay it with")
    replay = f"wb.check_fixture(pipeline, {str(tmp_path / 'march')!r}); print('same')"
    assert book.evaluate(replay) == "same"


def test_the_picked_cell_outlasts_a_step_that_does_not_show_it(notebook):
    view = notebook(IMPORTS, MARKET, SHOW).view()
    view.select("ImputeTransformer")
    view.root.get_by_label("Changed rows only").check()
    view.cell("2024-03-12 08:00", "load_actual").click()

    view.select("TimezoneTransformer")
    expect(view.root).to_contain_text("changed no existing cell")
    view.select("FrameSource")

    expect(view.detail).to_contain_text("load_actual at 2024-03-12 07:00 +00:00: empty")
