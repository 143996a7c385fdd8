"""The copies that keep a trace safe from user code."""

import numpy as np
import pandas as pd
import pytest

from workbench.engine.tables.copies import private_copy, share_unchanged

TIMES = pd.date_range("2024-01-01", periods=2)
EVERY_TYPE = pd.DataFrame(
    {
        "float": [0.0, np.nan],
        "complex": [1j, 2],
        "flag": [True, False],
        "nullable": pd.array([1, None]),
        "text": ["a", "b"],
        "objects": pd.Series(["a", "b"], dtype=object),
        "lists": [[1], [2]],
        "kind": pd.Categorical(["a", "b"]),
        "naive": TIMES,
        "zoned": TIMES.tz_localize("Europe/Warsaw"),
        "period": TIMES.to_period(),
        "lasting": TIMES - TIMES[0],
    }
)


@pytest.mark.parametrize("frame", [EVERY_TYPE, EVERY_TYPE[:0], EVERY_TYPE[[]]])
def test_a_copy_keeps_every_type(frame):
    pd.testing.assert_frame_equal(private_copy(frame), frame)
    pd.testing.assert_frame_equal(share_unchanged(private_copy(frame), [frame]), frame)


def test_a_column_is_shared_only_if_every_bit_is_the_same():
    given = pd.DataFrame({"same": [0.0, np.nan], "signed": [0.0, 1.0]})

    kept = share_unchanged(given.copy().assign(signed=[-0.0, 1.0]), [given])

    assert [np.shares_memory(kept[name], given[name]) for name in given] == [True, False]


def test_a_copy_of_rows_shares_nothing_that_can_change_and_keeps_their_shape():
    tags = ["a"]
    rows = [{"id": 1, "tags": tags, "more": {"tags": tags, "set": {1}}}]
    rows.append(rows)

    copied = private_copy(rows)
    copied[0]["tags"].append("b")
    copied[0]["more"]["set"].clear()

    assert rows[0] == {"id": 1, "tags": ["a"], "more": {"tags": ["a"], "set": {1}}}
    assert copied[0]["more"]["tags"] == ["a", "b"]
    assert copied[1] is copied


@pytest.mark.parametrize("table", [pd.DataFrame({"x": [1]}), pd.Series([["a"]])])
def test_a_table_that_a_value_holds_twice_is_one_table_in_the_copy(table):
    copied = private_copy({"all": table, "train": table})

    assert copied["all"] is copied["train"] is not table


def test_a_series_or_a_frame_inside_another_value_shares_no_cell():
    tags = pd.Series([["a"]], index=["first"], name=("tags", 1))

    alone, (nested,) = private_copy(tags), private_copy([tags.to_frame("tags")])
    tags["first"].append("b")

    assert (alone.name, alone.to_dict()) == (("tags", 1), {"first": ["a"]})
    assert nested["tags"].tolist() == [["a"]]
