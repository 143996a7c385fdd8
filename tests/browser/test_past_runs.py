"""Opening last night's failure, in a kernel that did not see it happen."""

import json

from playwright.sync_api import expect

from tests.browser.test_assets import track
from tests.cli.test_records import workbench
from tests.past_runs.nights import BAD_ROW, LINE, NIGHTS, TOKEN, fix, shop_in
from tests.record_projects import project as project


def test_the_failed_night_opens_at_its_row_and_line_and_becomes_a_fixture(
    notebook, project, monkeypatch
):
    folder = project.folder
    settings = {"SHOP_TOKEN": TOKEN, "WORKBENCH_RUNS": str(folder / "runs")}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with shop_in(folder) as shop:
        codes = [workbench(f"run shop.py --window {night}").exit_code for night in NIGHTS]
        assert codes == [0, 1, 0]
        shop.is_corrected, asked = True, len(shop.requests)

        book = notebook(
            f"import os; os.environ.update({settings!r}); os.chdir({str(folder)!r})",
            "import workbench as wb; wb.runs()",
            "import shop; wb.show(shop.dag, panel='partitions')",
        )
        runs, opened = book.view(0), book.view(1)
        expect(runs.find("tbody tr")).to_contain_text(NIGHTS[::-1])
        runs.find("tbody tr").filter(has_text="failed").click()
        rows = opened.root.get_by_role("tabpanel", name="Rows")
        expect(rows).to_contain_text("12,50")
        expect(rows.locator(".wb-failure-line code")).to_have_text(LINE)

        runs.button("Save as fixture…").click()
        runs.button("Save the row").click()
        expect(runs.root.get_by_role("status")).to_contain_text("Saved the row")
        (case,) = folder.rglob("raw_*.json")
        assert json.loads(case.read_text()) == {"id": BAD_ROW, "amount": "12,50"}
        assert workbench("test shop.py").exit_code == 1

        runs.field("Compare with").select_option(index=2)
        expect(runs.root.get_by_role("status")).to_contain_text("ok · 25 rows")

        fix(folder)
        runs.button("Run today's code…").click()
        runs.button("Run").click()
        expect(runs.root.get_by_role("status")).to_contain_text("ran to the end")
        expect(opened.grid).to_contain_text("12.5")
        assert len(shop.requests) == asked

        grid = book.view(2)
        for end in ("Show to", "Show from"):
            grid.enter(end, NIGHTS[1])
        expect(track(grid, "orders")).to_have_attribute("aria-label", "orders: 1 failed")
        track(grid, "orders").click()
        grid.button("Open the run that failed").click()
        expect(book.view(4).root.get_by_role("tabpanel", name="Rows")).to_contain_text("12,50")
