"""A user's code may write anywhere, so nothing that only looks may call it again."""

from playwright.sync_api import expect

PIPELINE = """
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd

import workbench as wb
import workbench.timeseries as ts
from workbench import demo


def checkpoint(df):
    df.to_csv("once.csv", mode="a", header=False)
    with closing(sqlite3.connect("once.sqlite")) as database:
        df.to_sql("prices", database, if_exists="append")
    with duckdb.connect("once.duckdb") as database:
        database.execute("create table if not exists t(p double)")
        database.execute("insert into t select price from df")
    return df.assign(next=df["price"].shift(-1))


def written():
    with closing(sqlite3.connect("once.sqlite")) as lite, duckdb.connect("once.duckdb") as duck:
        counts = lite.execute("select count(*) from prices"), duck.execute("select count(*) from t")
        return [len(pd.read_csv("once.csv", header=None)), *(c.fetchone()[0] for c in counts)]


steps = [ts.ImputeTransformer("load_actual"), ts.LambdaTransformer(checkpoint)]
pipeline = ts.DataPipeline([ts.FrameSource(demo.market())], steps, [ts.LookaheadValidator()])
view = wb.show(pipeline, start="2024-03-12", end="2024-03-12", memory_budget=0)
view
"""
LOOKING = """
t = view.trace
assert t.explain("next", t.result.index[3]).exact
assert t.follow("FrameSource", t.result.index[3]).rows
assert [item.column for item in t.lookahead().surprises] == ["next"]
wb.report(t, "once.html")
t.save("once.trace")
"""


def test_a_step_that_writes_has_written_once_after_every_way_of_looking(notebook):
    book = notebook(PIPELINE, LOOKING)
    view = book.view()

    view.select("LambdaTransformer")
    view.cell("2024-03-12 01:00", "next").click()
    expect(view.root).to_contain_text("a DataFrame in memory")
    tabs = view.root.get_by_role("tab").all_inner_texts()
    for name in tabs:
        view.tab(name)
        book.wait_for_kernel()

    assert {"Fetch", "Chart", "Quality", "Lineage", "Look-ahead"} <= set(tabs)
    assert book.evaluate("print(written())") == "[96, 96, 96]"
