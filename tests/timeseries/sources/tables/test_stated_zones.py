import pandas as pd
import pytest

from tests.timeseries.sources.reading import (
    EVER,
    advice,
    csv_source,
    hourly,
    lines,
    provenance,
    read,
    utc,
)

NOON = "2024-07-10 12:00,1"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (lines("HourUTC,n", NOON), "12:00"),
        (lines("startTimeUtc,n", NOON), "12:00"),
        (lines("UTCTime,n", NOON), "12:00"),
        (lines("DATETIMEUTC,n", NOON), "12:00"),
        (lines("Time (Z),n", NOON), "12:00"),
        (lines("Time (+02:00),n", NOON), "10:00"),
        (lines("Time UTC+5.5,n", NOON), "06:30"),
        (lines("time_utc_plus_2,n", NOON), "10:00"),
        (lines("Time (ACST),n", NOON), "02:30"),
        (lines("All times are UTC+2.", "time,n", NOON), "10:00"),
        (lines("time,n,offset", f"{NOON},+03:00"), "09:00"),
        (lines("time,n,Zone", f"{NOON},UTC"), "12:00"),
        (lines("Time (MST),n", NOON), "19:00"),
        (lines("datetime_ept,n", NOON), "16:00"),
        (lines("MTU (CET/CEST),n", NOON), "10:00"),
        (lines("Time (UTC+5:30),n", NOON), "06:30"),
        (lines("time Asia/Tokyo,n", NOON), "03:00"),
        (lines("time,n", "UTC,MW", NOON), "12:00"),
        (lines("Day,EST,n", "2024-07-10,12:00,1"), "17:00"),
        (lines("All times are UTC-3", "time,n", NOON), "15:00"),
        (lines("# Time reference: Universal time (UT)", "time,n", NOON), "12:00"),
        (lines("Times are Eastern Standard Time", "time,n", NOON), "17:00"),
        (lines("Time zone,-7", "", "local time,n", NOON), "19:00"),
        (lines("timezone,utc_offset_seconds", "Europe/Paris,3600", "", "time,n", NOON), "11:00"),
        (lines("Time Zone,Local Time Zone", "0,-7", "", "time,n", NOON), "12:00"),
        (lines("time,n,Time Zone", f"{NOON},PDT"), "19:00"),
        (lines("time,n,utc_offset", f"{NOON},+03:00"), "09:00"),
    ],
)
def test_a_zone_that_the_file_states_wins_and_the_preview_says_so(tmp_path, text, expected):
    assert list(read(tmp_path, text).index) == utc(f"2024-07-10 {expected}")

    source = csv_source(tmp_path, text, timezone="Europe/London")
    assert list(source.fetch(*EVER).index) == utc(f"2024-07-10 {expected}")
    assert "wins over timezone='Europe/London'" in provenance(source).details["time zone"]

    forced = read(tmp_path, text, timezone="Europe/London", force_timezone=True)
    assert list(forced.index) == utc("2024-07-10 11:00")


@pytest.mark.parametrize(
    "head",
    [
        "Exported at 09:30 UTC\ntime,n",
        "Load of the WEST region\ntime,n",
        "Hourly load, weather zone: WEST\ntime,n",
        "Est. time,n",
        "time,n (UTC day)",
        "local time,n",
        "Time zone: (UTC+01:00) Amsterdam, Berlin\n\ntime,n",
        "Time (CET),n",
    ],
)
def test_a_zone_that_is_only_mentioned_or_agrees_leaves_the_option_in_force(tmp_path, head):
    frame = read(tmp_path, lines(head, NOON), timezone="Europe/Warsaw")
    assert list(frame.index) == utc("2024-07-10 10:00")


def test_cet_in_summer_is_asked_about_unless_the_rows_show_a_clock_change(tmp_path):
    text = lines("Time (CET),n", NOON)
    assert advice(csv_source(tmp_path, text)) == [
        {"timezone": "Europe/Berlin"},
        {"timezone": "Etc/GMT-1"},
    ]
    assert list(read(tmp_path, text, timezone="Etc/GMT-1").index) == utc("2024-07-10 11:00")


@pytest.mark.parametrize("day", ["2024-03-09", "2024-11-02"])
@pytest.mark.parametrize("zone", ["America/New_York", "Etc/GMT+5"])
def test_est_is_winter_time_all_year_unless_the_rows_follow_the_clocks(tmp_path, day, zone):
    times = pd.date_range(day, periods=72, freq="h", tz=zone)
    text = lines("Time (EST),n", *(f"{time:%F %R},1" for time in times))
    assert list(read(tmp_path, text).index) == list(times)

    numbers = pd.Series(times.date).groupby(times.date).cumcount() + 1
    rows = (f"{time:%F},{hour},1" for time, hour in zip(times, numbers, strict=True))
    assert list(read(tmp_path, lines("Day,Hour (EST),n", *rows)).index) == list(times)


def test_an_abbreviation_that_the_users_zone_has_too_means_that_zone(tmp_path):
    frame = read(tmp_path, lines("Time (CST),n", NOON), timezone="Asia/Shanghai")
    assert list(frame.index) == utc("2024-07-10 04:00")


def test_a_column_may_give_each_row_its_own_offset(tmp_path):
    text = lines("time,tz,n", "2024-11-03 01:00,EST,2", "2024-11-03 01:00,EDT,1")
    frame = read(tmp_path, text, timezone="Europe/Paris")
    assert frame["n"].to_dict() == dict(zip(hourly("2024-11-03 05:00", 2), [1, 2], strict=True))


def test_a_header_that_the_rows_prove_wrong_can_be_overruled(tmp_path):
    text = lines("time_utc,n", *(f"2024-10-27 0{hour}:00,1" for hour in (1, 2, 2, 3)))
    assert advice(csv_source(tmp_path, text, timezone="Europe/Oslo"))[0] == {"force_timezone": True}


@pytest.mark.parametrize(
    ("zone", "day", "winter"),
    [
        ("America/Toronto", "2023-03-12", "Etc/GMT+5"),
        ("Australia/Sydney", "2023-10-01", "Etc/GMT-10"),
    ],
)
def test_the_hint_for_a_skipped_hour_fits_the_users_zone(tmp_path, zone, day, winter):
    text = lines("time,n", *(f"{day} 0{hour}:00,1" for hour in (1, 2, 3)))
    assert advice(csv_source(tmp_path, text, timezone=zone)) == [
        {"always_24_hours": True},
        {"timezone": winter},
    ]


def test_days_of_24_rows_keep_their_local_times_in_summer(tmp_path):
    wall = pd.date_range("2024-03-30", "2024-10-28 23:00", freq="h")
    text = lines("time,hour of day", *(f"{time},{time.hour}" for time in wall))

    frame = read(tmp_path, text, timezone="Europe/Berlin", always_24_hours=True)

    assert len(frame) == len(wall) - 1
    assert (frame.index.tz_convert("Europe/Berlin").hour == frame["hour of day"]).all()


def test_each_row_may_name_its_own_zone(tmp_path):
    text = lines("time,n,tz", f"{NOON},Europe/Berlin", "2024-07-10 13:00,2,Europe/London")
    frame = read(tmp_path, text, timezone="UTC")
    assert list(frame.index) == utc("2024-07-10 10:00", "2024-07-10 12:00")


def test_a_zone_that_is_denied_is_not_stated(tmp_path):
    frame = read(tmp_path, lines("Times are not in UTC", "time,n", NOON), timezone="Europe/London")
    assert list(frame.index) == utc("2024-07-10 11:00")
