from playwright.sync_api import expect

from tests.browser.cells import IMPORTS

DAG = """
import threading
import workbench.assets as il

lake = il.ParquetDestination(base_path={folder!r})
market, noon = demo.market(), '2024-01-03 12:00+00:00'
pipeline = ts.DataPipeline([ts.FrameSource(market)], [ts.LagTransformer("price")])
prices = il.from_pipeline(pipeline, key="prices", destinations=[lake])
gate = threading.Event()
gate.set()

@il.asset(partitioning=prices.partitioning)
def daily(context, prices: il.Upstream):
    gate.wait(60)
    if context.partition.key == "2024-01-09":
        raise ValueError("a<b>c</b> & d")
    return [dict(date=context.partition_date, mean=prices.data["price"].mean())]

dag = il.DAG(prices, daily(destinations=[lake]))
dag.backfill(il.TimePartitionWindow("2024-01-01", "2024-01-02"))
dag
"""

MANY = """
import workbench.assets as il

def chain(number):
    made = []
    for n in range(25):
        earlier = f"s{number}.a{n - 1}" if n else f"s{number // 2}.a0"
        relations = {"up": il.Relation("asset", earlier)} if n or number else {}
        body = (lambda up: [{"x": 1}]) if relations else (lambda: [{"x": 1}])
        made.append(il.asset(body, key=f"a{n}", relations=relations))
    return il.source(lambda: made, key=f"s{number}")(destinations=[il.MemoryDestination()])

wb.show(il.DAG(*map(chain, range(20))), panel="lineage")
"""


def track(view, step):
    return view.find(f".wb-board-row[data-step='{step}']")


def test_materializing_a_dragged_range_changes_the_heatmap(notebook, tmp_path):
    book = notebook(IMPORTS, DAG.format(folder=str(tmp_path)))
    view = book.view()
    view.tab("Partitions")
    expect(view.field("Show from")).to_have_value("2024-01-01")
    view.enter("Show to", "2024-01-10")
    expect(track(view, "daily")).to_have_attribute("aria-label", "daily: 2 fresh, 8 missing")

    track(view, "daily").scroll_into_view_if_needed()
    box, mouse = track(view, "daily").bounding_box(), book.page.mouse
    mouse.move(box["x"] + 0.15 * box["width"], box["y"] + 10)
    mouse.down()
    mouse.move(box["x"] + 0.45 * box["width"], box["y"] + 10)
    mouse.up()
    view.button("Materialize…").click()
    expect(view.find(".wb-action")).to_contain_text(
        "Replaces what is stored of prices, daily for 2024-01-02."
    )
    view.button("Materialize").click()
    expect(track(view, "daily")).to_have_attribute("aria-label", "daily: 5 fresh, 5 missing")
    expect(view.button("Cancel")).to_be_disabled()

    view.field("Select to").fill("2024-01-10")
    book.evaluate("gate.clear()")
    view.button("Fill missing…").click()
    view.button("Fill missing").click()
    expect(view.root.get_by_role("progressbar")).to_be_visible()
    view.button("Cancel").click()
    expect(view.find(".wb-action")).to_contain_text("ancel")
    book.evaluate("gate.set()")

    view.button("Fill missing…").click()
    view.button("Fill missing").click()
    expect(track(view, "daily")).to_have_attribute("aria-label", "daily: 9 fresh, 1 failed")
    expect(view.find(".wb-action")).to_contain_text("a<b>c</b> & d")

    book.evaluate("market.__setitem__('price', market['price'].mask(market.index == noon, 0))")
    book.evaluate("prices.materialize(il.TimePartition('2024-01-03'))")
    expect(view.tab("Lineage")).to_contain_text("1 stale")
    view.tab("Partitions")
    expect(track(view, "daily")).to_have_attribute(
        "aria-label", "daily: 8 fresh, 1 stale, 1 failed"
    )
    track(view, "daily").click(position={"x": 0.25 * box["width"], "y": 10})
    expect(view.find(".wb-detail:visible")).to_contain_text("prices has changed since.")
    view.button("Fill missing…").click()
    expect(view.find(".wb-action")).to_contain_text("With stale ones too")
    view.button("Also redo stale").click()
    expect(track(view, "daily")).to_have_attribute("aria-label", "daily: 9 fresh, 1 failed")

    view.enter("Show from", "2023-12-30")
    view.field("Select from").fill("2023-12-30")
    view.field("Select to").fill("2023-12-30")
    view.button("Fill missing…").click()
    view.button("Fill missing").click()
    expect(view.find(".wb-action")).to_contain_text("prices was not written")
    track(view, "prices").click(position={"x": 5, "y": 10})
    expect(view.find(".wb-detail:visible")).to_contain_text("FrameSource gave no rows for it.")


def test_a_wrapped_pipeline_opens_into_its_own_steps(notebook, tmp_path):
    cells = DAG.format(folder=str(tmp_path)) + "wb.show(dag, window='2024-01-09')"
    view = notebook(IMPORTS, cells).view()
    expect(view.tab("Details")).to_contain_text("ValueError: a<b>c</b> & d")
    view.tab("Data")
    view.select("prices")

    chart = view.root.get_by_role("tab", name="Chart")
    expect(chart).to_be_hidden()

    view.step("prices").locator(".wb-fold").click()
    view.select("prices / LagTransformer")
    expect(view.selected).to_contain_text("+1 column")
    expect(view.tab("Chart").locator("[data-step='prices / LagTransformer']")).to_be_visible()

    view.find(".wb-rail").press("ArrowLeft")
    view.showing("prices")
    view.find(".wb-rail").press("ArrowLeft")
    expect(view.step("prices / LagTransformer")).to_have_count(0)
    expect(chart).to_be_hidden()


def test_five_hundred_assets_open_collapsed_and_can_be_searched_and_focused(notebook):
    view = notebook(IMPORTS, MANY).view()
    nodes = view.find(".wb-graph-node")
    expect(nodes).to_have_count(20)

    view.enter("Find step", "s5.a3")
    expect(nodes).to_have_count(19 + 25)
    view.button("Expand all").click()
    expect(nodes).to_have_count(500)
    view.field("Focus").select_option("upstream")

    expect(nodes).to_have_count(4 + 3)
