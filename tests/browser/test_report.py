from playwright.sync_api import expect

import workbench as wb
import workbench.timeseries as ts
from tests.engine.test_blame import LAG, prices, traced

NAME = '</script><img src="x" onerror="document.title=1">'


def test_a_report_draws_offline_and_keeps_data_as_text(browser, tmp_path):
    frame = prices()
    frame[NAME] = frame["price"]
    t = traced(ts.ImputeTransformer("price"), LAG, frame=frame, checks=[ts.CoverageValidator()])
    url = wb.report(t, tmp_path / "report.html").as_uri()
    requests, problems = [], []

    with browser.new_context(offline=True, viewport={"width": 1200, "height": 900}) as context:
        page = context.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", problems.append)
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.goto(url)

        expect(page.locator(".figure .hm image")).to_have_count(2)
        expect(page.locator(".figure").last).to_contain_text("Impute")
        expect(page.locator(".figure").first).to_contain_text("</script><img")
        finding = page.locator("section", has_text="Reported by").locator("tr", has_text=NAME)
        expect(finding.locator("td").last).to_have_text("FrameSource")
        expect(page.locator("img")).to_have_count(0)
        page.screenshot(path=tmp_path / "report.png", full_page=True)

    assert [asked for asked in requests if not asked.startswith(("data:", "blob:"))] == [url]
    assert problems == []
