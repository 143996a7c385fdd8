from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench.assets as il
from workbench.assets.errors import PartitionError

HOUR, DAY, MONTH, YEAR = il.TimeGranularity
DAILY = il.TimePartitionConfig(column="day", start="2024-01-01")
COUNTRIES = il.ListPartitionConfig(column="country", values=["DE", "FR", "PL", "a..b"])


@pytest.mark.parametrize(
    ("unit", "key", "bounds"),
    [
        (HOUR, "2024-12-31T23", (datetime(2024, 12, 31, 23), datetime(2025, 1, 1))),
        (DAY, "2024-12-31", (date(2024, 12, 31), date(2025, 1, 1))),
        (MONTH, "2024-12", (date(2024, 12, 1), date(2025, 1, 1))),
        (YEAR, "2024", (date(2024, 1, 1), date(2025, 1, 1))),
    ],
)
def test_a_moment_is_floored_to_its_period(unit, key, bounds):
    partition = il.TimePartition("2024-12-31T23:45", unit)

    assert (partition.key, partition.id, partition.bounds) == (key, key, bounds)
    assert il.TimePartition.from_key(key) == partition


@given(
    st.datetimes(datetime(1950, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(il.TimeGranularity),
    st.sampled_from(["UTC", "Europe/Warsaw", "America/New_York", "Asia/Kolkata"]),
)
def test_every_instant_lies_within_the_partition_that_its_key_names(moment, unit, zone):
    config = il.TimePartitionConfig(column="at", granularity=unit, timezone=zone)
    partition = config.partition(config.key_of(moment))
    start, end = config.instants(partition)

    assert start <= moment < end
    assert config.key_of(partition.value) == partition.key


def test_a_cell_is_filed_in_the_partitionings_zone_which_is_utc_by_default():
    cell = pd.Timestamp("2024-01-01 23:30-05:00")

    assert DAILY.key_of(cell) == DAILY.key_of(cell.isoformat()) == "2024-01-02"
    new_york = il.TimePartitionConfig(column="at", timezone="America/New_York")
    assert new_york.key_of(cell) == "2024-01-01"


@pytest.mark.parametrize(("key", "hours"), [("2024-10-27T02", 2), ("2024-03-31T02", 0)])
def test_a_repeated_hour_is_one_partition_and_a_skipped_hour_is_empty(key, hours):
    config = il.TimePartitionConfig(column="at", granularity="hour", timezone="Europe/Warsaw")

    start, end = config.instants(config.partition(key))

    assert end - start == timedelta(hours=hours)


@pytest.mark.parametrize("cell", [None, pd.NaT, float("nan"), "31/01/2024", "", 20240131])
def test_a_cell_that_is_no_date_has_no_key(cell):
    with pytest.raises(PartitionError, match="is not a date"):
        DAILY.key_of(cell)


def test_a_window_holds_both_ends_oldest_first():
    window = DAILY.parse_window(" 2024-02-28 .. 2024-03-01")

    assert [each.key for each in window] == ["2024-02-28", "2024-02-29", "2024-03-01"]
    assert (str(window), str(window.last.window)) == ("2024-02-28..2024-03-01", "2024-03-01")
    assert [each.value for each in COUNTRIES.parse_window("DE..PL")] == ["DE", "FR", "PL"]
    assert str(COUNTRIES.parse_window("a..b")) == "a..b"


def test_lookback_ends_before_now_and_is_clipped_at_the_start():
    lookback, now = il.TimePartitionWindow.lookback, date(2024, 1, 5)

    assert str(lookback(now, 3)) == "2024-01-02..2024-01-04"
    assert str(lookback(now, 2, granularity=MONTH)) == "2023-11..2023-12"
    assert str(lookback(now, 3, start=date(2024, 1, 4))) == "2024-01-04"
    assert lookback(now, 3, start=now) is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: DAILY.window("2024-01-02", "2024-01-01"), "Swap them"),
        (lambda: DAILY.window("0224-01-01", "2024-01-01"), "the limit is 200,000"),
        (lambda: DAILY.partition("2024-01"), "not one day"),
        (lambda: COUNTRIES.window("PL", "DE"), "Swap them"),
        (lambda: COUNTRIES.partition("ES"), "not one of 'DE'"),
        (lambda: il.ListPartitionConfig(column="c", values="DE"), "list of non-empty"),
        (lambda: il.ListPartitionConfig(column="c", values=["a", "a"]), "distinct"),
        (lambda: il.TimePartitionConfig(column="c", timezone="Warsaw"), "not a time zone"),
        (lambda: DAILY.check(None, asset="a"), "pass a partition"),
        (lambda: DAILY.check(il.ListPartition("DE"), asset="a"), "is a ListPartitionWindow"),
        (lambda: DAILY.check(il.TimePartition("2024", YEAR), asset="a"), "is by year"),
        (lambda: DAILY.check(il.TimePartition("2023-12-31"), asset="a"), "before its start"),
        (lambda: DAILY.check(DAILY.window("2024-01-01", "2024-01-02"), asset="a"), "backfill"),
        (lambda: COUNTRIES.check(il.ListPartition("ES"), asset="a"), "holds 'ES'"),
    ],
)
def test_a_misfit_is_refused_with_its_cause(make, message):
    with pytest.raises(PartitionError, match=message):
        make()


def test_the_context_says_why_a_partition_is_unavailable():
    plain = il.asset(lambda context: [], key="plain")()
    daily = il.asset(lambda context: [], key="daily", partitioning=DAILY)()
    listed = il.asset(lambda context: [], key="listed", partitioning=COUNTRIES)()

    day = il.ExecutionContext(daily, DAILY.partition("2024-01-02")).partition_date
    assert day == date(2024, 1, 2)
    for asset, window, reason in [
        (plain, None, "not partitioned"),
        (daily, None, "no window"),
        (daily, DAILY.window("2024-01-01", "2024-01-02"), "several partitions"),
        (listed, COUNTRIES.partition("DE"), "no daily granularity"),
    ]:
        with pytest.raises(AttributeError, match=reason):
            _ = il.ExecutionContext(asset, window).partition_date
