import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.engine.plan import Plan, Step
from workbench.engine.plan.captions import Caption
from workbench.engine.time.spacing import spacing

nan = np.nan
WARSAW = "Europe/Warsaw"


def diff_of(before, after, zone=None, key=()):
    """Of a step that states no links."""
    steps = [
        Step("before", "source", lambda: before),
        Step("after", "transform", lambda _: after, ("before",), caption=Caption(key=key)),
    ]
    return wb.trace(Plan(steps, timezone=zone))["after"].diff


def diff_by_label(before, after):
    return diff_of(before.rename_axis("id"), after.rename_axis("id"))


def hourly(start, periods, tz="UTC", freq="h"):
    index = pd.date_range(start, periods=periods, freq=freq, tz=tz)
    return pd.DataFrame({"x": np.arange(periods, dtype=float)}, index=index)


def test_each_cell_is_changed_filled_or_emptied():
    before = pd.DataFrame({"a": [1, 2, nan, 4, nan], "gone": 0})
    after = pd.DataFrame({"new": [nan, 1, 1, 1, 1], "a": [1, 9, 3, nan, nan]})

    diff = diff_by_label(before, after)

    assert (diff.changed, diff.filled, diff.emptied) == ({"a": 1}, {"a": 1}, {"a": 1})
    assert (diff.added_columns, diff.removed_columns) == (["new"], ["gone"])
    assert diff.added_empty == {"new": 1}
    assert diff.changed_rows.tolist() == [1, 2, 3]


@given(
    day=st.sampled_from(["2024-03-30", "2024-10-26", "2024-11-02"]),
    zone=st.sampled_from(["Europe/Warsaw", "America/New_York", "Asia/Kathmandu"]),
    unit=st.sampled_from(["s", "us", "ns"]),
)
def test_converting_the_zone_or_the_unit_changes_no_cell(day, zone, unit):
    before = hourly(day, 72)
    after = before.set_axis(before.index.tz_convert(zone).as_unit(unit))

    assert diff_of(before, after).highlights() == []


def test_a_naive_index_is_read_on_the_markets_clock():
    # 01:00, 02:00 summer time, 02:00 winter time, 03:00.
    before = hourly("2024-10-27 01:00", 4, tz="Europe/Warsaw")
    after = hourly("2024-10-27 01:00", 3, tz=None).assign(x=[0, 1.5, 3])

    diff = diff_of(before, after, WARSAW)

    assert (diff.changed, diff.rows_added, diff.rows_removed) == ({"x": 1}, 0, 1)


def test_the_slots_of_the_skipped_spring_hour_are_added_rows():
    before = hourly("2024-03-31 01:00", 8, tz="Europe/Warsaw", freq="15min")
    after = hourly("2024-03-31 01:00", 12, tz=None, freq="15min")
    after["x"] = [0, 1, 2, 3, 9, 9, 9, 9, 4, 5, 6, 7]

    diff = diff_of(before, after, WARSAW)

    assert (diff.changed, diff.rows_added, diff.rows_removed) == ({}, 4, 0)


@pytest.mark.parametrize(
    ("rows", "freq", "words"),
    [(96, "1h", "1 h"), (96, "1D", "1 day"), (96 * 200, "MS", "1 month"), (96, "5min", "5 min")],
)
def test_a_new_grid_is_not_counted_as_changed_cells(rows, freq, words):
    before = hourly("2024-01-01", rows, freq="15min")

    diff = diff_of(before, before.resample(freq).mean())

    assert diff.regridded
    assert diff.highlights() == [("grid", f"regridded 15 min → {words}")]


def test_dropping_scattered_rows_is_not_a_new_grid():
    before = hourly("2024-01-01", 24)

    diff = diff_of(before, before.iloc[[1, 4, 9, 20]] * 2)

    assert (diff.regridded, diff.rows_removed, diff.changed) == (False, 20, {"x": 4})


def test_a_change_of_type_counts_only_where_it_loses_digits():
    before = pd.DataFrame({"id": [1, 2**53 + 1]})

    diff = diff_by_label(before, before.astype(float))

    assert (diff.changed, diff.retyped) == ({"id": 1}, {"id": ("int64", "float64")})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["a", "b", None], ["a", "c", None]),
        ([[1, nan], {"k": [1]}, None], [[1, float("nan")], {"k": [2]}, None]),
        ([np.ones(2), np.ones(2), "x"], [np.ones(2), np.ones(3), "x"]),
        (pd.array([1, 2, None], "Int64"), [1.0, 2.5, nan]),
        (pd.Categorical(["a", "b", None]), pd.Categorical(["a", "z", None])),
        (pd.to_datetime(["2024", "2025", None]), pd.to_datetime(["2024", "2026", None])),
        ([1, 2, 3], [1, "2", 3]),
    ],
)
def test_cells_of_any_type_are_compared(old, new):
    diff = diff_by_label(pd.DataFrame({"x": old}), pd.DataFrame({"x": new}))

    assert (diff.changed, diff.filled, diff.emptied) == ({"x": 1}, {}, {})


def test_repeated_labels_match_in_order():
    before = pd.DataFrame([[1, 2], [3, 4], [5, 6]], index=[7, 7, 8], columns=["a", "a"])
    after = pd.DataFrame([[5, 6], [1, 2], [3, 0], [9, 9]], index=[8, 7, 7, 7], columns=["a", "a"])

    diff = diff_by_label(before, after)

    assert (diff.changed, diff.rows_added, diff.added_columns) == ({"a": 1}, 1, [])


cells = st.dictionaries(st.integers(0, 12), st.sampled_from([None, 0.0, 1.0, np.inf]))


@given(cells, cells)
def test_counts_agree_with_a_plain_loop(old, new):
    before, after = (pd.Series(side, dtype=float).to_frame("x") for side in (old, new))
    pairs = [(old[row], new[row]) for row in old.keys() & new.keys() if old[row] != new[row]]

    diff = diff_by_label(before, after)

    assert diff.filled.get("x", 0) == sum(a is None for a, _ in pairs)
    assert diff.emptied.get("x", 0) == sum(b is None for _, b in pairs)
    assert diff.changed.get("x", 0) == sum(None not in pair for pair in pairs)
    assert diff.rows_added == len(new.keys() - old.keys())
    assert diff.rows_removed == len(old.keys() - new.keys())


def test_keeping_each_noon_is_a_selection_of_rows():
    before = hourly("2024-01-01", 72)

    diff = diff_of(before, before[before.index.hour == 12] * 2)

    assert (diff.regridded, diff.rows_removed, diff.changed) == (False, 69, {"x": 3})


def test_an_empty_time_is_no_part_of_the_spacing():
    index = pd.DatetimeIndex(["2024-01-01 00:00", "2024-01-01 01:00", None])

    assert spacing(index) == pd.Timedelta("1h")
    assert spacing(index[2:]) is None


ORDERS = pd.DataFrame({"id": range(6), "status": list("aabbaa"), "amount": np.arange(6.0) * 1.5})


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda df: df[df.id != 1].reset_index(drop=True), "−1 row"),
        (lambda df: df[::-1].reset_index(drop=True), "reordered"),
        (lambda df: df.rename(columns={"amount": "eur"}), "1 renamed"),
        (lambda df: df.set_axis(list("xyz"), axis=1), "3 renamed"),
        (lambda df: df.merge(pd.DataFrame({"id": [0, 0, 5]})), "+1 row, −4 rows"),
        (lambda df: df[1:].assign(amount=-df.amount).reset_index(drop=True), "−1 row, 5 changed"),
        (lambda df: df.assign(id=df.id + 10, status="c", amount=-1.0), "rows could not be matched"),
    ],
)
def test_numbered_rows_are_matched_by_their_values_and_never_by_position(change, said):
    diff = diff_of(ORDERS, change(ORDERS))

    assert repr(diff) == f"Diff({said})"
    assert diff.inferred


def test_a_value_that_many_rows_share_does_not_make_a_new_row_a_changed_one():
    after = pd.concat([ORDERS[1:], pd.DataFrame({"id": [9], "status": "a", "amount": 99.0})])

    assert repr(diff_of(ORDERS, after)) == "Diff(+1 row, −1 row)"


def test_a_declared_key_decides_where_values_would_mislead():
    after = ORDERS.assign(amount=ORDERS.amount[::-1].to_numpy(), status="c")

    assert diff_of(ORDERS, after, key=("id",)).changed == {"status": 6, "amount": 6}
