import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.frames import hours
from workbench.engine.plain import plan_of_frame

DAYS = pd.date_range("2024-01-01", periods=3)
PAIRS = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", None)], names=["letter", None])


def timed(index, columns=("x",)):
    return pd.DataFrame([[1.0, 2.0, None]] * len(columns), list(columns), index).T


FRAMES = {
    "empty": pd.DataFrame(),
    "no rows": hours().iloc[:0],
    "no columns": hours()[[]],
    "one row": hours().iloc[:1],
    "repeated names": timed(DAYS, ["x", "x"]),
    "names that are not text": timed(DAYS, [1, "1", None, 2.5, DAYS[0], ("a", 1)]),
    "levels of rows": timed(PAIRS),
    "levels of columns": timed(DAYS, "abc").set_axis(PAIRS, axis=1),
    "levels with time": timed(pd.MultiIndex.from_arrays([DAYS, list("abc")])),
    "nested cells": pd.DataFrame({"x": [[1, [2]], {"a": {"b": None}}, np.eye(2)]}, DAYS),
    "frames in cells": pd.DataFrame({"x": pd.Series([hours(), pd.Series([1]), b"\xff"], DAYS)}),
    "long cells": pd.DataFrame({"x": ["a" * 10**6, None, "b"]}, DAYS),
    "other types": pd.DataFrame(
        {
            "kind": pd.Categorical(["a", None, "b"]),
            "span": pd.to_timedelta([1, None, 3], "h"),
            "money": [Decimal("1.5"), None, Decimal(2)],
            "complex": [1j, 2, 3],
            "flag": pd.array([True, None, False]),
            "count": pd.array([1, None, 2]),
            "zoned": DAYS.tz_localize("Europe/Oslo"),
            "month": DAYS.to_period("M"),
            "bin": pd.cut([1, 2, 3], 2),
            "sparse": pd.arrays.SparseArray([1.0, None, 2.0]),
            "infinite": [np.inf, -np.inf, 1],
        },
        DAYS,
    ),
    "naive": timed(DAYS),
    "fixed offset": timed(DAYS.tz_localize("+05:30")),
    "zone of dateutil": timed(DAYS.tz_localize("dateutil/Europe/Oslo")),
    "unsorted": timed(DAYS[[2, 0, 1]]),
    "one time": timed(DAYS[[0, 0, 0]]),
    "some NaT": timed(pd.DatetimeIndex([DAYS[1], None, DAYS[0]], tz="Europe/Oslo")),
    "all NaT": timed(pd.DatetimeIndex([None] * 3)),
    "far years": timed(pd.DatetimeIndex(np.array(["1500", "2000", "9999"], "M8[s]"))),
    "centuries": timed(pd.DatetimeIndex(["1701", "2000", "2199"])),
    "periods": timed(DAYS.to_period("D")),
    "text labels": timed(["a", None, "a"]),
}


def requests(view, frame):
    step = view.step
    query, columns = {"step": step}, list(range(frame.shape[1]))
    whole = {"query": query, "rows": [0, len(frame)], "columns": [0, len(columns)]}
    looking = {"step": step, "search": "", "fold": True, "zoom": None}
    yield "badges", {"step": step}
    for sort in [None, "", *map(str, frame.columns)]:
        yield "data.open", {"query": query | {"sort": sort}}
    yield "data.page", whole
    yield "data.copy", whole
    yield "data.profiles", {"query": query, "columns": columns}
    for row in range(len(frame.head(3))):
        yield "data.open", {"query": query, "anchor": {"query": query, "row": row}}
        for column in columns:
            yield "data.cell", {"query": query, "row": row, "column": column}
            yield "data.explain", {"query": query, "row": row, "column": column}
    yield "quality.coverage", {"view": looking, "width": 800, "rows": 20}
    yield "quality.findings", {"step": step, "search": "", "rows": 20}
    yield "quality.matrix", {"search": "", "rows": 20}
    yield "quality.filled", {"rows": 20, "wanted": True}
    yield "lineage.graph", {"width": 800, "height": 400}
    for name in view.answer("lineage.columns", {}):
        yield "lineage.follow", {"column": name, "step": step}
    yield "log.entries", {}
    if "time_index" in view.plan.capabilities:
        for names in ([], list(map(str, frame.columns))):
            chosen = {"columns": names, "zoom": None, "size": [800, 400], "names": True}
            yield "chart.figure", {"step": step, **chosen}


@pytest.mark.parametrize("name", FRAMES)
def test_every_panel_answers_for_an_awkward_frame(name):
    frame = FRAMES[name]
    view = wb.show(wb.trace(plan_of_frame(frame)))
    view._repr_mimebundle_()

    for method, params in requests(view, frame):
        size = len(json.dumps(view.answer(method, params), allow_nan=False))
        assert size < 100_000 or method == "data.copy"
    saved = view.answer("data.download", {"query": {"step": view.step}, "form": "csv"})

    assert saved["rows"] == len(frame)
    table = view.answer("data.open", {"query": {"step": view.step}})["table"]
    assert (table["rows"], table["allColumns"]) == frame.shape


@pytest.mark.parametrize(
    ("name", "is_timed"),
    [
        ("naive", True),
        ("some NaT", True),
        ("all NaT", False),
        ("far years", False),
        ("empty", False),
    ],
)
def test_only_a_usable_time_index_brings_the_time_panels(name, is_timed):
    assert ("time_index" in plan_of_frame(FRAMES[name]).capabilities) == is_timed


def test_each_of_two_columns_with_one_name_can_be_sorted_by():
    view = wb.show(wb.trace(plan_of_frame(pd.DataFrame([[1, 9], [2, 8]], columns=["x", "x"]))))

    table = view.answer("data.open", {"query": {"step": view.step, "sort": "x#2"}})["table"]

    assert [column[0] for column in table["columns"]] == ["x", "x#2"]
    assert table["page"]["cells"] == [["2", "1"], ["8", "9"]]


def test_the_frame_is_not_copied():
    frame = hours()

    shown = wb.trace(plan_of_frame(frame)).result

    assert np.shares_memory(shown["price"].to_numpy(), frame["price"].to_numpy())


def test_a_later_edit_shows_on_preview_and_not_before():
    frame = hours()
    view = wb.show(wb.trace(plan_of_frame(frame)))

    frame.iloc[0, 0] = -1
    frame.index = range(72)
    before = view.trace.result
    view.preview()

    assert (before.iloc[0, 0], view.wait(20).result.iloc[0, 0]) == (0, -1)
    assert not view.plan.capabilities


@pytest.mark.parametrize(("name", "column"), [("price", "price"), (0, 0), (None, "value")])
def test_a_series_is_one_column(name, column):
    shown = wb.trace(plan_of_frame(pd.Series([1, 2], name=name))).result

    assert shown.to_dict("list") == {column: [1, 2]}
