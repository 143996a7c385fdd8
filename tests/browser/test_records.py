import json

from playwright.sync_api import expect

from workbench import demo

PLANT = """
import os
from typing import Annotated
from pydantic import Field
import workbench as wb
from workbench import demo, records

os.chdir({folder!r})

@records.pipeline("demo.plants@1.0.0", url=demo.url("plants.json"), entity_type="plant", key="id")
class Plant:
    id: int
    fuel: str
    capacity: Annotated[float, Field(gt=0)] | None

    @classmethod
    def transform(cls, raw):
        fuel = raw["fuel"]
        capacity = {capacity}
        return cls(id=raw["id"], fuel=fuel, capacity=capacity)
"""
STRICT, LENIENT = 'float(raw["mw"])', 'None if raw["mw"] == "n/a" else float(raw["mw"])'


def test_a_failing_row_is_found_saved_as_a_fixture_and_accepted_once_fixed(notebook, tmp_path):
    book = notebook(PLANT.format(folder=str(tmp_path), capacity=STRICT), "Plant")
    view = book.view()
    view.button("Preview").click()
    expect(view.step("transform")).to_contain_text("495 × 3")
    expect(view.tab("Fetch").get_by_role("row", name="200")).to_contain_text("plants.json")

    rows = view.tab("Rows")
    expect(rows).to_contain_text("Raw row 17")
    view.button("Next failure").click()
    expect(rows).to_contain_text("Raw row 58")
    expect(rows.locator(".wb-blamed")).to_contain_text("capacityInput should be greater than 0")
    rows.get_by_role("button", name="could not convert").click()
    view.button("Next failure").click()
    expect(rows).to_contain_text("Raw row 140")
    expect(rows.locator(".wb-blamed").first).to_contain_text('mw"n/a"')
    expect(rows.locator(".wb-failure-line").last).to_contain_text(f"capacity = {STRICT}")

    view.field("Fixture label").fill("no-capacity")
    view.button("Save as fixture").click()
    view.button("Open Fixtures").click()
    case = view.root.get_by_role("region", name="no-capacity")
    expect(case).to_contain_text("could not convert")
    (raw,) = tmp_path.rglob("raw_no-capacity.json")
    assert json.loads(raw.read_text()) == demo.plants()[140]

    book.evaluate(PLANT.format(folder=str(tmp_path), capacity=LENIENT))
    view.button("Run again").click()
    expect(case).to_contain_text('"capacity": null')
    view.button("Accept").click()
    expect(view.root).to_contain_text("1 of 1 case passed")
    view.button("Preview").click()
    expect(view.step("transform")).to_contain_text("498 × 3")
    expect(view.step("fetch")).to_contain_text("reused")


def test_run_says_what_it_will_write_and_reports_a_bad_row(notebook, tmp_path):
    cells = PLANT.format(folder=str(tmp_path), capacity=STRICT), "wb.show(Plant, limit=10)"
    view = notebook(*cells).view()
    strip, output = view.find(".wb-action"), tmp_path / "output" / "demo.plants.parquet"

    view.button("Run…").click()
    expect(strip).to_contain_text("Fetch every row and write")
    view.button("Run").click()
    expect(strip).to_contain_text("17")
    assert not output.exists()

    view.button("Run…").click()
    view.button("Run, quarantining bad rows").click()
    expect(strip).to_contain_text("495 records")
    assert output.exists()
    view.button("Run…").click()
    expect(strip).to_contain_text("and replace")
