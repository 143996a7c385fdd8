import re

import pandas as pd
from playwright.sync_api import expect

from tests.browser.cells import IMPORTS
from tests.frames import generated_orders

CELL = """
%%workbench
orders = pd.read_csv("orders.csv")
customers = pd.read_csv("customers.csv")

paid = orders[orders["status"] == "paid"]
sales = paid.merge(customers, on="customer")
revenue = sales.groupby("region")["amount"].sum()
"""

HELPERS = """
def tidy(orders):
    paid = orders[orders["status"] == "paid"]
    return paid.sort_values("amount")

def report(orders, customers):
    paid = tidy(orders)
    for share in (2, 3):
        paid = paid.assign(amount=paid["amount"] * share)
    return paid.merge(customers, on="client")

wb.show(report, pd.read_csv("orders.csv"), pd.read_csv("customers.csv"))
"""

LEDGER = """
from tests.ledger_form import Ledger, by_region, generated_sales

wb.show(Ledger(by_region, generated_sales()))
"""


def with_orders(lab):
    orders, customers = generated_orders()
    orders.to_csv(lab.root / "orders.csv", index=False)
    customers.to_csv(lab.root / "customers.csv", index=False)
    return orders, customers


def line(view, number):
    return view.find(f".wb-line[data-line='{number}']")


def test_a_cells_silent_join_is_found_and_a_sum_leads_to_its_lines_in_the_file(notebook, lab):
    orders, customers = with_orders(lab)
    paid = orders[orders["status"] == "paid"]
    lost = paid[~paid["customer"].isin(customers["customer"])]
    twice = paid[paid["customer"] == 7]
    view = notebook(IMPORTS, CELL).view()

    view.showing("merge")
    expect(view.find(".wb-about")).to_contain_text(f"repeated {len(twice)} left rows")
    expect(line(view, 5)).to_contain_text(f"−{len(orders) - len(paid)} rows")
    expect(line(view, 6)).to_contain_text(f"−{len(lost)} rows")
    expect(view.button("Preview")).to_have_count(0)
    stored = view.root.page.locator(".wb-static").text_content()
    assert "repeated" in stored
    assert not re.search(r"/|\d ms|0x|In\[", stored), "nbval would see a path, time or address"

    view.button(f"{len(twice)} rows repeated").click()
    numbers = view.find(".wb-grid-row [data-column='order']")
    expect(numbers).to_have_text([str(order) for order in twice["order"].repeat(2)])

    view.button(f"{len(lost)} rows only in paid").click()
    expect(numbers.first).to_have_text(str(lost["order"].iloc[0]))
    numbers.first.click()
    view.button("Where did this row go?").click()
    expect(view.find(".wb-row-strip")).to_contain_text(
        re.compile(f"Dropped at paid.merge.*customer.*{lost['customer'].iloc[0]}")
    )

    line(view, 7).get_by_text("sales.groupby").click()
    view.showing("groupby")
    view.cell("North", "amount").click()
    northern = customers.loc[customers["region"] == "North", "customer"]
    members = paid[paid["customer"].isin(northern)]
    expect(view.detail).to_contain_text(str(members["amount"].sum()))
    expect(view.find(".wb-conditions")).to_contain_text("status in orders")
    view.find(".wb-hop").filter(has_text="orders.csv").click()
    view.showing("orders")
    expect(view.find(".wb-row-set")).to_contain_text(f"{len(members)} rows of orders")
    for at, label in enumerate(members.index[:3]):
        expect(view.find(".wb-file-line").nth(at)).to_have_text(f"line {label + 2}")


def test_a_pin_outlasts_running_the_cell_again(notebook, lab):
    with_orders(lab)
    book = notebook(IMPORTS, CELL)
    book.view().button("Pin").click()
    expect(book.view().find(".wb-comparison")).to_contain_text("run this cell again")
    mended = pd.read_csv(lab.root / "customers.csv").drop_duplicates("customer")
    mended.to_csv(lab.root / "customers.csv", index=False)

    view = book.run_all().view()

    expect(view.find(".wb-comparison")).to_contain_text("First differs from the pinned run at")
    expect(view.step("orders")).to_contain_text("as pinned")
    expect(line(view, 3)).to_contain_text("−1 row")


def test_the_keys_step_into_over_and_out_and_a_failure_shows_every_input(notebook, lab):
    with_orders(lab)
    view = notebook(IMPORTS, HELPERS, width=640).view()
    highlighted = view.find(".wb-line code:has(.wb-current)")

    expect(view.find(".wb-failure")).to_contain_text("KeyError")
    view.button("customers, 61 × 2").click()
    expect(view.header("region")).to_be_visible()

    for key, step, code in [
        ("ArrowUp", "for share", "for share in"),
        ("ArrowUp", "tidy", "tidy(orders)"),
        ("ArrowRight", "tidy / filter", '== "paid"'),
        ("ArrowDown", "tidy / sort_values", "sort_values"),
        ("ArrowLeft", "tidy", "tidy(orders)"),
        ("ArrowDown", "for share", "for share in"),
        ("ArrowRight", "for share / assign", "paid.assign"),
    ]:
        view.find(".wb-listing").press(key)
        view.showing(step)
        expect(highlighted).to_contain_text(code)


def test_a_form_that_the_views_know_nothing_of_is_shown(notebook, pytestconfig):
    view = notebook(IMPORTS, f"import sys; sys.path.append({str(pytestconfig.rootpath)!r})", LEDGER)
    view = view.view()

    view.button("Preview").click()

    expect(view.step("sort")).to_contain_text("reordered")
    expect(view.step("filter")).to_contain_text("−8 rows")
    expect(view.step("total")).to_contain_text("rows into 4 groups")
    view.select("total")
    view.cell("N", "amount").click()
    expect(view.find(".wb-hop").first).to_contain_text("the sum of")
    view.find(".wb-row-strip").get_by_role("button", name="rows of merge").click()
    expect(view.find(".wb-grid-row [data-column='region']").last).to_have_text("N")
    expect(view.tab("Lineage").locator(".wb-graph-node")).to_have_count(8)
