import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.frames import hours
from workbench.engine.plan.lone_table import plan_of_frame

DAYS = pd.date_range("2024-01-01", periods=3)


@pytest.mark.parametrize(
    ("index", "is_timed"),
    [
        (DAYS, True),
        (pd.DatetimeIndex([DAYS[1], None, DAYS[0]], tz="Europe/Oslo"), True),
        (pd.DatetimeIndex([None] * 3), False),
        (pd.DatetimeIndex(np.array(["1500", "2000", "9999"], "M8[s]")), False),
        (pd.RangeIndex(0), False),
    ],
)
def test_only_a_usable_time_index_brings_the_time_panels(index, is_timed):
    assert ("time_index" in plan_of_frame(pd.DataFrame(index=index)).capabilities) == is_timed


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
    view = wb.show(frame)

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
