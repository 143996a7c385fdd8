"""Every request that a page makes, about frames that are awkward to show."""

import io
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.frames import hours
from tests.widgets.asking import as_sent, ask
from workbench.engine.plan import Step
from workbench.engine.plan.lone_table import plan_of_frame

DAYS = pd.date_range("2024-01-01", periods=3)
PAIRS = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", None)], names=["letter", None])


def timed(index, columns=("x",)):
    return pd.DataFrame([[1.0, 2.0, None]] * len(columns), list(columns), index).T


def gappy(*names):
    values = np.arange(6.0 * len(names)).reshape(6, -1)
    values[np.arange(len(names)) % 4 + 1, np.arange(len(names))] = np.nan
    return pd.DataFrame(values, index=hours().index[:6], columns=pd.Index(names))


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def circular():
    value = {}
    value["self"] = value
    return value


FRAMES = {
    "empty": pd.DataFrame(),
    "no rows": hours().iloc[:0],
    "no columns": hours()[[]],
    "one row": hours().iloc[:1],
    "only empty cells": hours(x=[np.nan] * 3, y=[None] * 3, z=[pd.NaT] * 3),
    "5,000 columns": pd.DataFrame(np.arange(15_000.0).reshape(3, -1), DAYS).add_prefix("c"),
    "repeated names": gappy("a", "b", "a", "a#2"),
    "names that are not text": gappy(0, "0", 1.5, None, DAYS[0], ("a", 1), b"x", ""),
    "a name that is no Unicode": gappy(0, "\ud800"),
    "levels of rows": timed(PAIRS),
    "levels of columns": timed(DAYS, "abc").set_axis(PAIRS, axis=1),
    "levels with time": timed(pd.MultiIndex.from_arrays([DAYS, list("abc")])),
    "nested cells": pd.DataFrame({"x": [[1, [2]], {"a": {"b": None}}, np.eye(2)]}, DAYS),
    "frames in cells": pd.DataFrame({"x": pd.Series([hours(), pd.Series([1]), b"\xff"], DAYS)}),
    "deep cells": hours(x=[nested(100), circular(), {(1, 2): {3}}]),
    "long cells": hours(x=["a" * 10**6, None, "b"], y=[b"z" * 10**6, [0] * 10**5, None]),
    "extreme numbers": hours(
        floats=[np.inf, -1.7e308, 1.7e308],
        tiny=[5e-324, 0.0, 1e-323],
        unsigned=np.array([2**64 - 1, 0, 1], np.uint64),
        huge=pd.Series([10**400, Decimal("NaN"), 1], hours().index[:3], object),
        half=np.array([1, 2, np.nan], np.float16),
    ),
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
    "centuries": timed(pd.DatetimeIndex(["1701", "1950", "2199"])),
    "periods": timed(DAYS.to_period("D")),
    "text labels": timed(["a", None, "a"]),
}
CHART = {"zoom": None, "size": [800, 400], "names": True}


def reversed_cells(frame):
    return frame.iloc[::-1].set_axis(frame.index)


def view_of(frame):
    """The frame as `show` takes it, and then a step that changes its cells."""
    plain = plan_of_frame(frame)
    change = Step("reversed", "transform", reversed_cells, (plain.result,), user_code=False)
    return wb.show(wb.trace(replace(plain, steps=[*plain.steps, change])))


def requests(view, step, table):
    query, names = {"step": step}, [name for name, *_ in table["columns"][:12]]
    corner = {"query": query, "rows": [0, 3], "columns": [0, len(names)]}
    yield "badges", {"step": step}
    yield "code", {"step": step}
    yield "data.page", corner
    yield "data.copy", corner
    yield "data.profiles", {"query": query, "columns": list(range(len(names)))}
    yield "data.change", {"query": query, "row": 0, "direction": 1}
    yield "data.open", {"query": query | {"search": "a, c1*", "sort": "", "rows": "changed"}}
    yield "data.download", {"query": query, "form": "csv"}
    for column, name in enumerate(names):
        filters = [{"test": "contains", "column": name, "value": "1"}]
        anchor = {"query": query, "row": column % 3}
        yield "data.open", {"query": query | {"sort": name}, "anchor": anchor}
        yield "data.open", {"query": query | {"search": name, "filters": filters}}
        for row in range(min(table["rows"], 3)):
            yield "data.cell", {"query": query, "row": row, "column": column}
            yield "data.explain", {"query": query, "row": row, "column": column}
    for name in ask(view, "lineage.columns")[:12]:
        yield "lineage.follow", {"column": name, "step": step}
    looking = {"step": step, "search": "", "fold": True, "zoom": None}
    rows = dict.fromkeys(["stats", "coverage", "findings", "matrix"], 20)
    yield "quality.sections", {"view": looking, "width": 800, "rows": rows}
    yield "lineage.graph", {"width": 800, "height": 400}
    yield "log.entries", {}
    if "time_index" in view.plan.capabilities:
        for chosen in ([], names[:8], names[8:]):
            yield "chart.figure", {"step": step, "columns": chosen, **CHART}


@pytest.mark.parametrize("name", FRAMES)
def test_every_request_gets_an_answer_of_modest_size(name):
    frame = FRAMES[name]
    plain, view = wb.show(frame), view_of(frame)
    for each in (plain, view):
        as_sent([each.get_state("_state"), each._repr_mimebundle_()])
    table = ask(view, "data.open", query={"step": "reversed"})["table"]

    for method, params in requests(view, "reversed", table):
        size = len(str(ask(view, method, **params)))
        assert size < 200_000 or method in ("data.copy", "data.download"), method

    assert ask(plain, "quality.filled", rows=20)["outages"] == []
    assert (table["rows"], len({name for name, *_ in table["columns"]})) == frame.shape


@pytest.mark.parametrize("name", ["repeated names", "names that are not text"])
def test_chart_and_coverage_name_each_column_as_the_grid_does(name):
    frame = FRAMES[name]
    view, step = wb.show(frame), "DataFrame"
    names = [each[0] for each in ask(view, "data.open", query={"step": step})["table"]["columns"]]
    everything = {"step": step, "search": "", "fold": True, "zoom": None}
    ask(view, "quality.coverage", view=everything, width=800, rows=20)

    for position, column in enumerate(names):
        chart = ask(view, "chart.figure", step=step, columns=[column], **CHART)
        line, values = chart["figure"]["data"][0], frame.iloc[:, position]
        gap = ask(view, "quality.gap", view=everything, row=position, between=[0, 2 * 10**12])

        assert (chart["available"], chart["columns"]) == (names, [column])
        assert [y for y in line["y"] if y is not None] == values.dropna().tolist()
        assert (line["meta"]["column"], gap["column"]) == (column, column)
        assert pd.Timestamp(gap["start"]) == values.index[values.isna()][0]


def test_a_sparse_column_downloads_as_parquet():
    view = wb.show(hours(x=pd.arrays.SparseArray([1.0, np.nan, 2.0])))

    reply = ask(view, "data.download", query={"step": "DataFrame"}, form="parquet")

    assert pd.read_parquet(io.BytesIO(reply["buffer"]))["x"].fillna(0).tolist() == [1, 0, 2]


def test_a_key_that_json_lacks_is_kept_in_a_download():
    view = wb.show(hours(x=[{(1, 2): 3}]))

    reply = ask(view, "data.download", query={"step": "DataFrame"}, form="csv")

    assert pd.read_csv(io.BytesIO(reply["buffer"]))["x"].tolist() == ["{(1, 2): 3}"]
