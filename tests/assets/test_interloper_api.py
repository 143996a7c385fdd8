"""The expected values are those that interloper 0.117.0 gives."""

from datetime import date, datetime

import pytest

import workbench.assets as il

HOUR, DAY, MONTH, YEAR = il.TimeGranularity


def test_a_relation_takes_its_kind_and_key_by_name():
    relation = il.Relation(kind="asset", key="*.spend", many=True, on_delete="detach")

    assert (relation.kind, relation.key, relation.many) == ("asset", "*.spend", True)
    with pytest.raises(ValueError, match="on_delete"):
        il.Relation(kind="asset", on_delete="cascade")


@pytest.mark.parametrize(
    ("name", "snake"),
    [
        ("sales30d", "sales_30d"),
        ("sales_30d", "sales_30d"),
        ("sales30D", "sales_30_d"),
        ("a1b2", "a_1b_2"),
        ("7dClick", "7d_click"),
        ("HTTPCode2", "http_code_2"),
    ],
)
def test_digits_start_a_word_and_do_not_end_one(name, snake):
    assert il.Normalizer(snake_case_digits=True).column_name(name) == snake


@pytest.mark.parametrize(
    ("unit", "key", "start", "after"),
    [
        (HOUR, "2026-02-01T04", datetime(2026, 2, 1, 4), datetime(2026, 2, 1, 5)),
        (DAY, "2026-01-31", date(2026, 1, 31), date(2026, 2, 1)),
        (MONTH, "2026-01", date(2026, 1, 1), date(2026, 2, 1)),
        (YEAR, "2026", date(2026, 1, 1), date(2027, 1, 1)),
    ],
)
def test_a_granularity_formats_parses_and_steps(unit, key, start, after):
    moment = datetime.fromisoformat("2026-01-31T23:30-05:00")

    assert unit.format(moment) == key
    assert unit.parse(key) == unit.truncate(moment) == unit.advance(after, -1) == start
    assert unit.bounds(moment) == (start, after)
    assert unit.periods_between(after, moment) == -1
    with pytest.raises(ValueError, match=f"not one {unit}"):
        unit.parse("2026" if unit is not YEAR else "2026-01")
