import numpy as np
import pandas as pd
import pytest

from workbench.engine.tables.labels import label_like
from workbench.engine.time.clock import (
    DAY,
    HOUR,
    NO_TIME,
    Clock,
    first_instants,
    localise,
    midnights,
    skipped_spans,
    to_index,
    to_instants,
    to_wall,
)

ZONES = ["Europe/Warsaw", "America/Havana", "America/Santiago", "Australia/Lord_Howe", "UTC"]


def ns(*texts):
    return np.array([pd.Timestamp(text).value for text in texts])


@pytest.mark.parametrize("zone", ZONES)
def test_wall_times_map_to_the_instants_that_pandas_finds(zone):
    wall = pd.date_range("2024", "2025", freq="30min", unit="ns")

    first, last = to_instants(wall.asi8, zone)

    for found, summer in ((first, True), (last, False)):
        expected = wall.tz_localize(zone, ambiguous=np.full(len(wall), summer), nonexistent="NaT")
        np.testing.assert_array_equal(found, expected.asi8)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_the_calendar_of_an_autumn_night_is_the_same_in_every_unit(unit):
    clock = Clock(pd.date_range("2024-10-26 23:00", periods=6, freq="h", tz=ZONES[0], unit=unit))

    assert clock.slot(HOUR).tolist() == [23, 0, 1, 2, 2, 3]
    assert clock.second_pass.tolist() == [False, False, False, False, True, False]
    assert clock.day_position.tolist() == [0, 1, 1, 1, 1, 1]
    assert (clock.day_lengths // HOUR).tolist() == [24, 25]
    rebuilt = clock.index_at(clock.instants)
    assert (list(rebuilt), rebuilt.dtype) == (list(clock.index), clock.index.dtype)


def test_rows_are_found_by_wall_time_in_an_unsorted_index():
    clock = Clock(pd.date_range("2024-10-27", periods=5, freq="h", tz=ZONES[0])[::-1])
    wall = ns("2024-10-27 02:00", "2024-10-27 03:00", "2024-10-27 09:00", "2024-03-31 02:00")

    assert clock.rows_at_wall(wall).tolist() == [2, 0, -1, -1]
    assert clock.rows_at_wall(wall, second_pass=True).tolist() == [1, 0, -1, -1]


def test_a_naive_index_has_only_days_of_24_hours():
    clock = Clock(pd.date_range("2024-03-31", periods=24, freq="h"))

    assert clock.day_lengths.tolist() == [DAY]
    assert clock.rows_at_wall(ns("2024-03-31 02:00")).tolist() == [2]


def test_a_day_whose_midnight_is_skipped_starts_at_the_jump():
    day = ns("2024-03-10")

    assert to_instants(day, "America/Havana")[0].tolist() == [NO_TIME]
    assert midnights(day // DAY, "America/Havana").tolist() == ns("2024-03-10 05:00Z").tolist()


def test_a_missing_timestamp_is_refused():
    with pytest.raises(ValueError, match="Row 1 has no timestamp"):
        Clock(pd.DatetimeIndex(["2024-01-01", None]))


@pytest.mark.parametrize(
    ("zone", "skipped", "lands"),
    [
        ("Europe/Warsaw", "2024-03-31 02:30", "2024-03-31 03:00+02:00"),
        ("Australia/Lord_Howe", "2024-10-06 02:15", "2024-10-06 02:30+11:00"),
        ("Pacific/Chatham", "2024-09-29 02:50", "2024-09-29 03:45+13:45"),
        ("Antarctica/Troll", "2024-03-31 01:30", "2024-03-31 03:00+02:00"),
    ],
)
def test_a_skipped_time_is_placed_where_the_clock_lands(zone, skipped, lands):
    placed = localise(pd.DatetimeIndex([skipped, None]), zone)

    assert placed.tolist() == [pd.Timestamp(lands), pd.NaT]


def test_a_skipped_label_means_the_jump_even_where_that_is_not_an_hour():
    index = pd.DatetimeIndex([], tz="UTC")

    found = label_like("2024-10-06 02:15", index, "Australia/Lord_Howe")

    assert found == pd.Timestamp("2024-10-06 02:30+11:00")


@pytest.mark.parametrize("seed", range(4))
def test_any_zone_and_century_agree_with_pandas(seed):
    random = np.random.default_rng(seed)
    odd = ["Pacific/Apia", "Africa/Monrovia", "Africa/Casablanca", "dateutil/Europe/Warsaw"]

    for name in [*ZONES, *odd][seed::4]:
        start = pd.Timestamp(year=int(random.integers(1900, 2090)), month=1, day=1).value
        instants = start + random.integers(0, 3 * 366 * 96, 20_000) * (HOUR // 4)
        expected = to_index(instants, name).tz_localize(None).asi8

        wall = to_wall(instants, name)
        first, last = to_instants(wall, name)

        np.testing.assert_array_equal(wall, expected)
        assert ((first == instants) | (last == instants)).all()
        np.testing.assert_array_equal(first_instants(wall, name), first)


def test_no_time_stays_no_time_on_the_wall_clock():
    assert (
        to_wall(ns("NaT", "2024-07-01"), ZONES[0]).tolist()
        == ns("NaT", "2024-07-01 02:00").tolist()
    )


def test_a_skipped_date_is_one_span_of_a_day():
    starts, ends = skipped_spans(*ns("2011-12-01", "2012-01-31"), "Pacific/Apia")

    assert (starts.tolist(), ends.tolist()) == (
        ns("2011-12-30").tolist(),
        ns("2011-12-31").tolist(),
    )
