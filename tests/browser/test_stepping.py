"""The main job, on six years of real German prices."""

import pandas as pd
from playwright.sync_api import expect

PIPELINE = """
import workbench as wb
import workbench.timeseries as ts

pipeline = ts.DataPipeline(
    sources=[ts.CsvSource({path!r}, datetime_column="Unnamed: 0", timezone="Etc/GMT-1")],
    transformers=[
        ts.TimezoneTransformer(),
        ts.LambdaTransformer(columns=dict(Price=lambda df: df["Price"].clip(-100, 150))),
        ts.DailyStatsTransformer("Price"),
        ts.LagTransformer("Price", lags=[1, 7], freq="day"),
    ],
    timezone="Etc/GMT-1",
)
wb.show(pipeline, start="2012-01-09", end="2017-12-31")
"""


def test_stepping_through_real_prices(notebook, recorded_data):
    path = recorded_data / "benchmark" / "DE.csv.gz"
    prices = pd.read_csv(path, index_col=0)["Price"]
    clipped = prices[~prices.between(-100, 150)]
    view = notebook(PIPELINE.format(path=str(path))).view()

    view.select("CsvSource")
    expect(view.selected).to_contain_text("52,416 × 3")
    expect(view.find(".wb-provenance")).to_contain_text("DE.csv.gz · fetched")
    for name, badge in [
        ("Join", "no change"),
        ("TimezoneTransformer", "no change"),
        ("LambdaTransformer", f"{len(clipped)} changed"),
    ]:
        view.find(".wb-rail").press("ArrowDown")
        view.showing(name)
        expect(view.selected).to_contain_text(badge)

    view.button("Next change").click()
    cell = view.cell(clipped.index[0][:16], "Price")
    expect(cell.locator("del")).to_have_text(f"{clipped.iloc[0]:.2f}")
    expect(cell.locator("ins")).to_have_text(f"{clipped.clip(-100, 150).iloc[0]:.2f}")
    expect(view.find(".wb-position")).to_have_text(f"change 1 of {len(clipped)}")

    view.select("CsvSource")
    line = prices.index.get_loc(clipped.index[0]) + 2
    expect(view.detail).to_contain_text(f"DE.csv.gz, line {line:,}")

    view.select("DailyStatsTransformer")
    expect(view.selected).to_contain_text("+4 columns")
    view.select("LagTransformer")
    view.grid.hover()
    view.root.page.mouse.wheel(0, 10_000_000)
    expect(view.labels.last).to_have_text("2017-12-31 23:00 +01:00")
    expect(view.labels.last).to_be_in_viewport(ratio=1)
    expect(view.cell("2017-12-31 23:00", "Price_d-1")).to_have_text(f"{prices.iloc[-25]:.2f}")
