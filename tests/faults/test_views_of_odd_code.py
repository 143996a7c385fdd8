"""Every request that a page makes, at every step of plain code that is awkward to show."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.widgets.asking import as_sent, ask

GIVEN = pd.DataFrame({"key": ["a", "b", None, "a"], "x": [1.0, 2, 3, None]}, index=[7, 7, 8, 9])


def no_table(df):
    return len(df)


def joins_itself(df):
    return df.merge(df, on="key", how="outer").dropna().iloc[:0]


def loops_without_a_result(df):
    parts = []
    for key in "ab":
        parts.append(df[df["key"] == key])
        df = df.rename(columns={"x": "x"})
    return pd.concat(parts)


def fails_in_a_helper(df):
    def inner(left, right):
        return left.sort_values("x").merge(right, on="none")

    return df.pipe(inner, df.head(2))


def reshapes(df):
    wide = df.pivot_table("x", "key", df.index % 2, "sum")
    return wide.T.stack().groupby(level=0).transform("mean") / df["x"].mean()


def leaves_pandas(df):
    values = np.cumsum(df["x"].to_numpy())
    df.to_csv()
    return pd.DataFrame({"y": values}, pd.date_range("2024", periods=4)).shift(-1)


CODE = [no_table, joins_itself, loops_without_a_result, fails_in_a_helper, reshapes, leaves_pandas]


def references(reply):
    if isinstance(reply, dict) and isinstance(reply.get("rowSet"), list):
        yield reply["rowSet"]
    if isinstance(reply, dict | list):
        for item in reply.values() if isinstance(reply, dict) else reply:
            yield from references(item)


def replies_at(view, step, anchor):
    query = {"step": step}
    yield ask(view, "badges", step=step)
    yield (opened := ask(view, "data.open", query=query, anchor=anchor))
    table = opened["table"] or {"rows": 0}
    for row in range(min(table["rows"], 3)):
        yield from (ask(view, f"data.{each}", query=query, row=row) for each in ("row", "follow"))
        for request in ("cell", "explain", "conditions"):
            yield ask(
                view, f"data.{request}", query=query, row=row, column=len(table["columns"]) - 1
            )


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("function", CODE)
def test_every_request_is_answered_and_all_the_rows_that_it_offers_open(function, pinned, tmp_path):
    view = wb.show(function, GIVEN, pinned=wb.trace(function, GIVEN[1:]) if pinned else None)
    steps = [step["name"] for step in as_sent(view._state)["steps"]]

    for step in steps:
        replies = list(replies_at(view, step, {"query": {"step": steps[0]}, "row": 1}))
        for reference in references(replies):
            table = ask(view, "data.open", query={"step": step, "rowSet": reference})["table"]
            assert table["rowSet"].startswith(f"{table['rows']} row")
    for unfolded in ([], steps):
        graph = ask(view, "lineage.graph", width=800, height=400, unfolded=unfolded)
        for column in ask(view, "lineage.columns", unfolded=unfolded):
            for step, *_ in graph["nodes"]:
                assert ask(view, "lineage.follow", column=column, step=step, unfolded=unfolded)[
                    "notes"
                ]
    looking = {"step": view.step, "search": "", "fold": True, "zoom": None}
    rows = dict.fromkeys(["stats", "coverage", "findings", "matrix"], 20)
    found = ask(view, "quality.sections", view=looking, width=800, rows=rows)["findings"]

    assert found["rows"] == len(view.trace.findings)
    assert {entry["step"] for entry in ask(view, "log.entries")} <= set(steps)
    assert function.__name__ in wb.report(view.trace, tmp_path / "report.html").read_text("utf-8")
