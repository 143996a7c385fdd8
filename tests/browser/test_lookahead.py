from playwright.sync_api import expect

from tests.browser.cells import IMPORTS

FEATURES = """
steps = [
    ts.TimezoneTransformer(),
    ts.ResampleTransformer("1h"),
    ts.LambdaTransformer(columns={"next": "load_forecast.shift(-2)"}),
    ts.LambdaTransformer(columns={"wind_forecast": "next * 2"}),
    ts.DailyProfileTransformer("load_forecast"),
    ts.LagTransformer(["price", "load_actual"], [1, 7], "day"),
    ts.SelectTransformer(drop="next"),
]
check = ts.LookaheadValidator(decision="D-1 12:00", known={"*_forecast": "D-1 10:00"})
source = ts.FrameSource(demo.market())
for checks in [], [check]:
    pipeline = ts.DataPipeline([source], steps, checks, timezone="Europe/Warsaw")
    display(wb.show(pipeline, start="2024-01-01", end="2024-01-14"))
"""


def test_the_marks_of_a_search_are_back_after_the_page_is_reloaded(notebook):
    book = notebook(IMPORTS, FEATURES)
    view = book.view()
    expect(view.tab("Look-ahead").get_by_role("button", name="wind_forecast")).to_be_visible()
    view.tab("Data")

    book.command("docmanager:save")
    book.page.reload()

    expect(view.root.get_by_text("⚠ looks ahead").first).to_be_visible(timeout=60_000)


def test_the_tab_finds_leaks_with_and_without_a_decision(notebook):
    book = notebook(IMPORTS, FEATURES)
    view = book.view()
    panel = view.tab("Look-ahead")

    # Where the leak comes in, a column of this name is still innocent.
    expect(panel).to_contain_text("not whether its values are published in time")
    expect(panel.locator("code")).to_have_text("decision")
    panel.get_by_role("button", name="wind_forecast").click()
    view.showing("LambdaTransformer")
    expect(view.header("next")).to_contain_text("⚠ looks ahead")
    expect(view.header("wind_forecast")).not_to_contain_text("ahead")

    view.tab("Look-ahead")
    view.enter("Decision", "noon")
    expect(panel.get_by_role("alert")).to_contain_text("Write 'D-1 12:00'")
    view.enter("Decision", "D-1 12:00")
    view.enter("Targets", "price")
    known = {"price": "D-1 13:00", "load_actual": "+1h", "*_forecast": "D-1 10:00"}
    for column, time in known.items():
        view.field("Source column").last.fill(column)
        view.field("Known at").nth(-2).fill(time)
    view.button("Check").click()

    expect(panel.get_by_role("status")).to_contain_text("(Europe/Warsaw): 3 of 31 columns.")
    row = panel.get_by_role("row").filter(has_text="load_actual_d-1")
    expect(row).to_contain_text("the hours from 11:00, by up to 13 hours; a lag of 2 days is safe")
    expect(row.locator(".wb-track")).to_have_accessible_name(
        "load_actual (+1h) is known 10 hours before to 13 hours after"
    )
    late, decision = (row.locator(part).bounding_box() for part in (".wb-too-late", ".wb-decision"))
    assert abs(late["x"] - decision["x"]) < 2 < late["width"]
    row.get_by_role("button").click()
    view.showing("LagTransformer")
    expect(view.header("load_actual_d-1")).to_contain_text("⚠ known too late")

    checked = book.view(1)
    expect(checked.tab("Look-ahead")).to_contain_text("for want of")
    expect(checked.field("Decision")).to_have_value("D-1 12:00")
    expect(checked.field("Source column").first).to_have_value("*_forecast")
