"""An action does what it says, once."""

import subprocess
import sys

from playwright.sync_api import expect

from tests.browser.test_assets import track

ASSETS = """
import threading
import workbench as wb
import workbench.assets as il

lake = il.ParquetDestination(base_path={folder!r})
DAILY = il.TimePartitionConfig(column="day")
gate = threading.Event()
gate.set()

@il.asset(partitioning=DAILY)
def orders(context):
    gate.wait(60)
    context.logger.info("Asked the shop.")
    if context.partition.key == "2024-03-10":
        raise il.Skip("The shop was closed.")
    amount = "12,50" if context.partition.key == "2024-03-11" else "12.50"
    return [dict(day=context.partition_date, amount=float(amount))]

@il.asset(partitioning=DAILY)
def totals(orders: il.Upstream):
    return orders.rows

dag = il.DAG(orders(destinations=[lake]), totals(destinations=[lake]))
"""


def press_day(view, step, day):
    width = track(view, step).bounding_box()["width"]
    track(view, step).click(position={"x": (day - 0.5) / 30 * width, "y": 10})


def has(view, step, summary):
    expect(track(view, step)).to_have_attribute("aria-label", f"{step}: {summary}")


def test_partitions_follow_writes_and_a_confirmation_follows_the_selection(notebook, tmp_path):
    assets = ASSETS.format(folder=str(tmp_path))
    book = notebook(assets, "wb.show(dag, window='2024-03-01', panel='partitions')")
    view = book.view()
    strip, story = view.find(".wb-action"), view.find(".wb-cell-story")
    expect(view.field("Show from")).to_have_value("2024-03-01")

    press_day(view, "orders", 5)
    view.button("Materialize…").dblclick()
    expect(strip).to_contain_text("Writes orders, totals for 2024-03-05.")
    press_day(view, "orders", 25)
    view.field("Only orders").check()
    expect(strip).to_contain_text("Writes orders for 2024-03-25. Replaces nothing.")
    view.button("Materialize").dblclick()
    has(view, "orders", "1 fresh, 29 missing")
    assert book.evaluate("print(*dag.operations[0].partition_row_counts())") == "2024-03-25"
    expect(view.button("Cancel")).to_be_disabled()

    # Another process writes while the confirmation is open.
    press_day(view, "orders", 6)
    view.button("Materialize…").click()
    expect(strip).to_contain_text("2024-03-06. Replaces nothing.")
    (script := tmp_path / "nightly.py").write_text(assets + "dag.materialize('2024-03-06')")
    subprocess.run([sys.executable, script], check=True)
    view.button("Materialize").click()
    expect(strip).to_contain_text("This has changed, so nothing was written.")
    view.button("Not now").click()
    view.button("Refresh").click()
    has(view, "totals", "1 fresh, 29 missing")

    book.evaluate("dag.backfill('2024-03-06..2024-03-11')")
    has(view, "orders", "5 fresh, 1 failed, 1 skipped, 23 missing")
    expect(story).to_contain_text("could not convert")
    press_day(view, "orders", 10)
    expect(story).to_contain_text("The shop was closed.")
    press_day(view, "orders", 11)
    expect(story).to_contain_text("amount=float(amount)")
    expect(story.get_by_role("log")).to_contain_text("Asked the shop.")

    lineage = view.tab("Lineage")
    expect(lineage).to_contain_text("⚠ 1 failed")
    book.evaluate("float = lambda text: 12.5; dag.materialize('2024-03-11')")
    expect(lineage).not_to_contain_text("failed")

    view.tab("Partitions")
    view.field("Select to").fill("2024-03-14")
    view.button("Preview range").click()
    expect(view.step("totals")).to_contain_text("4 × 2")

    book.evaluate("gate.clear()")
    book.evaluate("threading.Thread(target=dag.backfill, args=['2024-03-01..2024-03-04']).start()")
    expect(view.find(".wb-facts")).to_contain_text("Writing 2024-03-01..2024-03-04: 0 of 8")
    view.button("Cancel").click()
    book.evaluate("gate.set()")
    expect(view.button("Cancel")).to_be_disabled()
    assert book.evaluate("print(min(dag.operations[0].partition_row_counts()))") == "2024-03-06"


RECORDS = """
import json, os
import workbench as wb
from workbench import checks, records

os.chdir({folder!r})
with open("plants.json", "w") as file:
    json.dump([dict(id=id, fuel=fuel) for id, fuel in zip([1, 2, 3, 2], "abcd")], file)
"""
PLANT = """
@records.pipeline(
    "demo.plants@1.0.0", url="plants.json", entity_type="plant", key="fuel",
    checks=[checks.Unique("id"), checks.NotEmpty(["id", "fuel"]), checks.RowCount(at_least=9)],
)
class Plant:
    id: int
    fuel: str

    @classmethod
    def transform(cls, raw):
        return cls(id=raw["id"], fuel=raw["fuel"]{change})
"""


def test_a_double_click_acts_once_and_a_finding_opens_its_rows(notebook, tmp_path):
    cells = RECORDS.format(folder=str(tmp_path)), PLANT.format(change="")
    book = notebook(*cells, "wb.show(Plant, limit=None)", "wb.build('plants.json')")
    view, builder = book.view(), book.view(1)

    quality = view.tab("Quality")
    expect(quality.get_by_role("row", name="(whole table) error")).to_be_visible()
    quality.get_by_role("button", name="2 rows with a repeated id: 2.").click()
    expect(view.labels).to_have_text(["1", "3"])

    rows = view.tab("Rows")
    view.button("Save as fixture").dblclick()
    expect(rows).to_contain_text("Saved row 1 as row-1")
    view.button("Next row").dblclick()
    expect(rows).to_contain_text("Raw row 3")
    view.button("Save as fixture").click()
    expect(rows).to_contain_text("Saved row 3 as row-3")

    book.evaluate(PLANT.format(change=".upper()"))
    cases = view.tab("Fixtures")
    expect(cases).to_contain_text("0 of 2 cases passed")
    view.button("Accept").first.dblclick(delay=150)
    expect(view.button("Undo accept of row-1")).to_be_visible()
    view.button("Delete").first.dblclick(delay=150)
    expect(cases).to_contain_text("1 of 1 case passed")
    view.button("Undo delete of row-3").click()
    view.button("Undo accept of row-1").click()
    expect(cases).to_contain_text("0 of 2 cases passed")

    builder.button("Add check").click()
    builder.button("Unique").dblclick()
    expect(builder.step("Unique")).to_contain_text("passed")
    expect(builder.find(".wb-step[data-step^='Unique']")).to_have_count(1)
