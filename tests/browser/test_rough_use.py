"""Quick clicks on two views of one pipeline, and awkward frames, in a real page."""

import random

from playwright.sync_api import expect

from tests.browser.cells import IMPORTS, MARKET, SHOW

SECOND_VIEW = 'wb.show(pipeline, start="2024-03-01", end="2024-03-02")'
AWKWARD = """
days = pd.date_range("2024-01-01", periods=2)
odd = [[1.0, 2.0, {"a": [1, {"b": None}]}, "x" * 10**6]] * 2
display(wb.show(pd.DataFrame()))
display(wb.show(pd.DataFrame(np.arange(10_000).reshape(2, -1), days)))
display(wb.show(pd.DataFrame(odd, days, ["a", "a", (1, 2), "start" + "-" * 500 + "end"])))
"""
# Much faster than a hand, and without waiting for any answer.
CLICK_ALL = """async (clicks) => {
    for (const [view, selector, choice, pause] of clicks) {
        const found = document.querySelectorAll(".wb-root")[view].querySelectorAll(selector);
        found[choice % found.length]?.click();
        await new Promise((resolve) => setTimeout(resolve, pause));
    }
}"""
TARGETS = [
    *[".wb-step", ".wb-tab:not([hidden])"] * 3,
    ".wb-header .wb-primary",
    ".wb-header [title='Stop this run.']",
    ".wb-page:not([hidden]) .wb-toolbar :is(.wb-icon, [type='checkbox'])",
]


def test_views_bear_rough_use(notebook):
    book = notebook(IMPORTS, MARKET, SHOW, SECOND_VIEW, AWKWARD)
    year, two_days, empty, wide, odd = map(book.view, range(5))
    expect(odd.root).to_be_visible()
    dice = random.Random(0)
    clicks = [
        [dice.randrange(2), dice.choice(TARGETS), dice.randrange(99), dice.choice([0, 0, 20])]
        for _ in range(120)
    ]

    book.page.evaluate(CLICK_ALL, clicks)

    for view, rows, first in ((year, "8,784", "2024-01-01"), (two_days, "48", "2024-03-01")):
        expect(view.root.get_by_role("progressbar")).to_be_hidden()
        view.tab("Data")
        view.select("ImputeTransformer")
        view.field("Changed rows only").uncheck()
        expect(view.find(".wb-data .wb-size")).to_contain_text(f"{rows} rows")
        view.grid.press("Control+Home")
        expect(view.labels.first).to_contain_text(f"{first} 00:00")
        expect(view.root.get_by_role("alert")).to_have_count(0)

    expect(empty.root).to_contain_text("No rows.")
    expect(empty.tab("Quality")).to_contain_text("this pipeline has no checks")
    wide.grid.press("End")
    expect(wide.cell("2024-01-02", "4999")).to_have_text("9,999")
    expect(odd.cell("2024-01-01", "a#2")).to_have_text("2")
    expect(odd.cell("2024-01-01", "(1, 2)")).to_have_text('{"a": [1, {"b": None}]}')
    odd.grid.press("End")
    expect(odd.header("start---------…----------end")).to_be_visible()
