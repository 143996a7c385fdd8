from datetime import date

import pytest

from workbench.records import parse


def test_nested_gives_none_where_the_path_ends_and_refuses_another_shape():
    raw = {"a": {"b": [1]}, "c": None}

    assert parse.nested(raw, "a", "b", 0) == 1
    assert [parse.nested(raw, *path) for path in (["c", "d"], ["a", "b", 1], ["z"])] == [None] * 3
    with pytest.raises(TypeError, match="Cannot take 'x' from a value of type list"):
        parse.nested(raw, "a", "b", "x")


@pytest.mark.parametrize("text", ["1.5", "12.34,5", "0.123", "1,2,3", ""])
def test_a_misplaced_mark_is_not_read_as_another_number(text):
    with pytest.raises(ValueError, match=r"written like '1\.234,5'"):
        parse.number(text, decimal=",", thousands=".")


def test_a_date_does_not_drop_a_time_of_day():
    assert parse.date("2024-01-31 00:00") == date(2024, 1, 31)
    with pytest.raises(ValueError, match="time of day"):
        parse.date("2024-01-31 10:00")
