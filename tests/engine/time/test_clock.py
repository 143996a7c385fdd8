import numpy as np
import pandas as pd
import pytest

from workbench.engine.tables.labels import label_like
from workbench.engine.time.clock import DAY, HOUR, NO_TIME, Clock, localise, midnights, to_instants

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
