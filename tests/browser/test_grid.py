from playwright.sync_api import expect

from tests.browser.cells import IMPORTS, MARKET, SHOW

MARKUP = "a<b>c</b> & d"


def test_finding_sorting_and_filtering_rows_and_columns(notebook):
    view = notebook(IMPORTS, MARKET, SHOW).view()

    view.select("ImputeTransformer")
    view.root.get_by_label("Changed rows only").check()
    expect(view.labels).to_have_text([f"2024-03-12 0{hour}:00 +01:00" for hour in (7, 8, 9)])
    expect(view.cell("08:00", "load_actual").locator("del")).to_have_text("empty")

    view.select("DSTNormalizeTransformer")
    expect(view.labels).to_have_text(["2024-03-31 02:00", "2024-10-27 02:00"])
    view.root.get_by_label("1 removed").check()
    expect(view.labels).to_have_text(["2024-10-27 02:00 +01:00"])
    view.root.get_by_label("1 removed").uncheck()

    view.select("ResampleTransformer")
    view.enter("Go to time", "2024-10-27 02:00")
    expect(view.detail).to_contain_text("at 2024-10-27 02:00 +02:00")
    view.enter("Go to time", "03.02.2024")
    expect(view.detail).to_contain_text("Put the year first")

    view.field("Find column").fill("PRI")
    expect(view.find(".wb-column-name")).to_have_text(["datetime", "price"])
    view.header("price").click()
    expect(view.find("[aria-sort='ascending']")).to_be_visible()
    view.grid.locator("[aria-sort]").click()
    expect(view.labels.first).to_have_text("2024-06-18 19:00 +02:00")
    expect(view.cell("2024-06-18 19:00", "price")).to_contain_text("9,999")


def test_a_finding_leads_to_its_rows_from_the_check_and_from_the_log(notebook):
    view = notebook(IMPORTS, MARKET, SHOW).view()

    view.select("CoverageValidator")
    view.find(".wb-about .wb-link").click()
    expect(view.find(".wb-marked").first).to_contain_text("2024-03-12 06:00 +00:00")
    expect(view.detail).to_contain_text("load_actual at 2024-03-12 06:00 +00:00: empty")

    view.tab("Log").get_by_role("button", name="same value").click()
    expect(view.detail).to_contain_text("price at 2024-08-04 00:00 +00:00")


def test_a_million_rows_and_thousands_of_columns_are_reached_by_keyboard(notebook):
    tall = "over(pd.DataFrame({'n': np.arange(1_000_000)}))"
    wide = "over(pd.DataFrame(np.arange(15_000).reshape(3, 5000)))"
    book = notebook(IMPORTS, tall, wide)
    tall, wide = book.view(0), book.view(1)

    tall.grid.press("Control+End")
    expect(tall.find("[data-cursor]")).to_have_text("999,999")
    tall.grid.press("ArrowUp")
    expect(tall.find("[data-cursor]")).to_have_text("999,998")
    wide.grid.press("End")
    expect(wide.find("[data-cursor]")).to_have_text("4,999")

    assert book.page.locator(".wb-cell").count() < 200
    assert book.bytes_received < 1_500_000
    # Keys pressed in the widget are not notebook shortcuts: this would delete the cell.
    wide.grid.press("d")
    wide.grid.press("d")
    assert book.page.locator(".wb-root").count() == 2


def test_steady_scrolling_finds_its_rows_already_fetched(notebook):
    book = notebook(IMPORTS, "wb.show(pd.DataFrame({'n': np.arange(100_000) + 500_000}))")
    view = book.view()
    view.find(".wb-histogram").wait_for()

    view.grid.evaluate("grid => grid.scrollBy(0, 5 * 24)")
    expect(view.labels.first).to_have_text("5")
    book.evaluate("")  # Its answer comes after that of any request made by now.
    # From here on the kernel answers nothing.
    book.page.evaluate("""() => void jupyterapp.shell.currentWidget.sessionContext.session.kernel
        .requestExecute({ code: "import time; time.sleep(60)" })""")
    view.grid.evaluate("grid => grid.scrollBy(0, 150 * 24)")
    expect(view.find("[data-column='n']").first).to_have_text("500,155")

    view.grid.evaluate("grid => grid.scrollBy(0, 5000 * 24)")
    expect(view.labels.first).to_have_text("…")


def test_large_integers_and_markup_are_shown_exactly(notebook):
    cell = f"""
    def fail(df):
        raise ValueError({MARKUP!r})

    frame = pd.DataFrame({{"id": [9007199254740993], {MARKUP!r}: [{MARKUP!r}]}})
    over(frame, ts.LambdaTransformer(fail))
    """
    view = notebook(IMPORTS, cell).view()

    expect(view.find("[role='gridcell']")).to_have_text(["9007199254740993", MARKUP])
    expect(view.find(".wb-column-name").last).to_have_text(MARKUP)
    expect(view.find(".wb-failure-message")).to_have_text(f"ValueError: {MARKUP}")
    expect(view.find(".wb-failure-line")).to_have_text(
        f"Cell In[2], line 2raise ValueError({MARKUP!r})"
    )
    expect(view.tab("Log")).to_contain_text(f"ValueError: {MARKUP}")
    assert (
        view.root.page.locator(".jp-OutputArea b", has_text="c").filter(has_not_text=" ").count()
        == 0
    )
