import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.timeseries.sources.reading import hourly, read, utc

BERLIN = {"timezone": "Europe/Berlin"}


def table(*stamps, header="time"):
    return f"{header};n\n" + "".join(f"{stamp};{n}\n" for n, stamp in enumerate(stamps))


def instants(folder, *stamps, header="time", **options):
    """The instant of each stamp, in the order given."""
    return list(read(folder, table(*stamps, header=header), **options).sort_values("n").index)


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        (["01.02.2024 00:00", "02.02.2024 00:00"], ["2024-02-01", "2024-02-02"]),
        (["01.02.24", "1.3.24"], ["2024-02-01", "2024-03-01"]),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["1/2/2024 12:00 AM", "1/13/2024 1:30 PM"], ["2024-01-02", "2024-01-13 13:30"]),
        (["2024/1/2 3:00"], ["2024-01-02 03:00"]),
        (["2 Jan 2024 03:00", "3-May-24 04:00"], ["2024-01-02 03:00", "2024-05-03 04:00"]),
        (["Jan 2024", "February 2024"], ["2024-01-01", "2024-02-01"]),
        (["2024-01", "2024-02"], ["2024-01-01", "2024-02-01"]),
        (["2023", "2024"], ["2023-01-01", "2024-01-01"]),
        (["20240101", "20240102"], ["2024-01-01", "2024-01-02"]),
        (["2024010123", "2024010124"], ["2024-01-01 23:00", "2024-01-02"]),
        (["202401010015"], ["2024-01-01 00:15"]),
        (["2024-01-01 00:00 Europe/Berlin"], ["2023-12-31 23:00"]),
        (["01.01.2024 00:00 CET"], ["2023-12-31 23:00"]),
        (["01.07.2024 00:00 - 01:00 (CET/CEST)"], ["2024-06-30 22:00"]),
        (["2024-01-01T00:00:00.5Z/2024-01-01T00:00:01.0Z"], ["2024-01-01 00:00:00.5"]),
        (["2024-01-01T06:00Z/PT1H"], ["2024-01-01 06:00"]),
        (["20240101T001500Z"], ["2024-01-01 00:15"]),
        (["1704067200", "1704070800.5"], ["2024-01-01", "2024-01-01 01:00:00.5"]),
        (["1704067200123"], ["2024-01-01 00:00:00.123"]),
        (["1704067200000000000"], ["2024-01-01"]),
        (["2024-01-31 23:00", "2024-01-31 24:00"], ["2024-01-31 23:00", "2024-02-01"]),
        (["2024-01-01 01:00-02:00"], ["2024-01-01 01:00"]),
        (
            ["2024-01-01 01:00-02:00", "2024-01-01 02:00-03:00"],
            ["2024-01-01 01:00", "2024-01-01 02:00"],
        ),
        (
            ["2024-01-01 01:00-02:00", "2024-01-01 02:00-02:00"],
            ["2024-01-01 03:00", "2024-01-01 04:00"],
        ),
        (
            ["2024-03-10 00:00-05:00", "2024-03-11 00:00-04:00"],
            ["2024-03-10 05:00", "2024-03-11 04:00"],
        ),
        (["2024-01-01T01:00-02:00"], ["2024-01-01 03:00"]),
        (["2024-01-01 01:00:00-02:00:00"], ["2024-01-01 01:00"]),
        (["01.02.2024 00:00 - 01.02.2024 01:00"], ["2024-02-01"]),
        (["01.02.2024 00:00 – 01:00 (UTC)"], ["2024-02-01"]),
        (["2024-01-01T00:00+01:00/2024-01-01T01:00+01:00"], ["2023-12-31 23:00"]),
        (["01.02.2024 00:00 +01:00", "01.02.2024 00:00 UTC"], ["2024-01-31 23:00", "2024-02-01"]),
        (
            ["27.10.2024 02:00 CET", "27.10.2024 02:00 CEST"],
            ["2024-10-27 01:00", "2024-10-27 00:00"],
        ),
    ],
)
def test_stamps_are_read_without_options(tmp_path, stamps, expected):
    assert instants(tmp_path, *stamps) == utc(*expected)


@pytest.mark.parametrize(
    ("stamps", "options", "expected"),
    [
        (["01/02/2024"], {"day_first": True}, ["2024-02-01"]),
        (["01/02/2024"], {"day_first": False}, ["2024-01-02"]),
        (["24/01/02"], {"datetime_format": "%y/%m/%d"}, ["2024-01-02"]),
        (["45292.0416666667"], {"datetime_format": "excel"}, ["2024-01-01 01:00"]),
        (["3600"], {"datetime_format": "epoch"}, ["1970-01-01 01:00"]),
        (["2024-01-01 00:00", "2024-01-01 00:00Z"], BERLIN, ["2023-12-31 23:00", "2024-01-01"]),
        (["27.10.2024 02:00"], BERLIN | {"repeated_hour": "first"}, ["2024-10-27 00:00"]),
        (["27.10.2024 02:00"], BERLIN | {"repeated_hour": "second"}, ["2024-10-27 01:00"]),
    ],
)
def test_doubtful_stamps_need_the_option_that_the_error_names(tmp_path, stamps, options, expected):
    *known, needed = options
    with pytest.raises(ValueError, match=f"line 2.*`{needed}="):
        instants(tmp_path, *stamps, **{name: options[name] for name in known})
    assert instants(tmp_path, *stamps, **options) == utc(*expected)


@pytest.mark.parametrize(
    "stamps",
    [
        ["13/01/2024", "01/14/2024"],
        ["2024-01-01 00:00", "2024-01-01 24:30"],
        ["2024-01-01 00:00", "2024-01-01 01:00 XYZ"],
        ["1704067200", "17"],
        ["1704067200", "soon"],
        ["20240101", "20240102", "20241301"],
    ],
)
def test_one_stamp_out_of_step_with_the_rest_is_an_error(tmp_path, stamps):
    with pytest.raises(ValueError, match=f"line {len(stamps) + 1}: .* is not a timestamp"):
        instants(tmp_path, *stamps)


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [("01/02/2024 24:00", "2024-02-02"), ("01/02/2024 00:00 - 01:00", "2024-02-01")],
)
def test_a_format_also_reads_hour_24_and_intervals(tmp_path, stamp, expected):
    assert instants(tmp_path, stamp, datetime_format="%d/%m/%Y %H:%M") == utc(expected)


def test_a_stray_offset_that_collides_is_corrected_with_a_warning_once_the_zone_is_set(tmp_path):
    stamps = [f"2024-01-01T{hour:02}:00+0{int(hour != 3)}:00" for hour in range(12)]
    with pytest.raises(ValueError, match=r"line 5 and line 6 .*timezone="):
        instants(tmp_path, *stamps)
    with pytest.warns(UserWarning, match="from line 5 on"):
        assert instants(tmp_path, *stamps, **BERLIN) == hourly("2023-12-31 23:00", 12)
    with pytest.raises(ValueError, match="are both for"):
        instants(tmp_path, *stamps[4:], *stamps[:3], "2024-01-01T03:00+00:00", **BERLIN)


def test_the_start_is_preferred_to_the_end_and_to_the_time_of_publication(tmp_path):
    text = "published,End,Start,n\n2023-12-31 12:00,2024-01-01 01:00,2024-01-01 00:00,1\n"
    assert list(read(tmp_path, text).index) == utc("2024-01-01")


def test_an_identifier_that_looks_like_an_epoch_is_not_the_time(tmp_path):
    assert list(read(tmp_path, "id,when\n1700000001,2024-01-01\n").index) == utc("2024-01-01")


def test_two_zone_names_in_one_column_are_an_error(tmp_path):
    with pytest.raises(ValueError, match=r"line 3: .* is not a timestamp"):
        instants(tmp_path, "2024-01-01 00:00 CET", "2024-01-01 01:00 EST", **BERLIN)


def test_a_skipped_hour_is_dropped_only_if_it_is_blank(tmp_path):
    text = "time,area,n\n2024-03-31 01:00,DE,1\n2024-03-31 02:00,DE,{}\n2024-03-31 03:00,DE,3\n"
    assert list(read(tmp_path, text.format("-"), **BERLIN).index) == hourly("2024-03-31", 2)
    with pytest.raises(ValueError, match=r"line 3 has values .* clocks skip"):
        read(tmp_path, text.format(2), **BERLIN)


@given(
    zone=st.sampled_from(["Europe/Berlin", "America/New_York", "Australia/Lord_Howe"]),
    day=st.sampled_from(["03-09", "03-30", "04-05", "10-04", "10-26", "11-02"]),
    step=st.sampled_from(["15min", "30min"]),
    pattern=st.sampled_from(["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M:%S", "%Y%m%d%H%M"]),
    newest_first=st.booleans(),
)
def test_wall_clock_times_round_trip(tmp_path_factory, zone, day, step, pattern, newest_first):
    index = pd.date_range(f"2024-{day}", periods=200, freq=step, tz="UTC")
    index = index[::-1] if newest_first else index
    written = index.tz_convert(zone).strftime(pattern)
    assert instants(tmp_path_factory.getbasetemp(), *written, timezone=zone) == list(index)


def hour_table(day, hours, header="Hour"):
    return f"Date;{header};n\n" + "".join(f"{day};{hour};{n}\n" for n, hour in enumerate(hours))


@pytest.mark.parametrize(
    ("day", "hours"),
    [
        ("2024-01-15", range(24)),
        ("2024-01-15", range(1, 25)),
        ("2024-01-15", [f"{hour}:00" for hour in range(24)]),
        ("2024-01-15", [f"{hour:02}:00-{hour + 1:02}:00" for hour in range(24)]),
        ("2024-01-15", [f"{hour:02} - {hour + 1:02}" for hour in range(24)]),
        ("2024-03-31", range(1, 24)),
        ("2024-03-31", [1, 2, *range(4, 25)]),
        ("2024-03-31", [1, *range(3, 25)]),
        ("2024-03-31", [0, 1, *range(3, 24)]),
        ("2024-10-27", range(1, 26)),
        ("2024-10-27", [1, 2, "2a", *range(3, 25)]),
        ("2024-10-27", [1, 2, 25, *range(3, 25)]),
        ("2024-10-27", [0, 1, 2, *range(2, 24)]),
        ("2024-10-27", [f"{hour}:00" for hour in (0, 1, 2, *range(2, 24))]),
    ],
)
def test_a_day_and_its_hours_in_separate_columns_begin_at_local_midnight(tmp_path, day, hours):
    frame = read(tmp_path, hour_table(day, hours), **BERLIN)
    midnight = pd.Timestamp(day, tz="Europe/Berlin").tz_convert("UTC")
    assert frame["n"].to_dict() == {
        stamp: n for n, stamp in enumerate(hourly(midnight, len(hours)))
    }
    assert list(frame) == ["n"]


def test_hour_ending_and_numbered_quarter_hours_give_the_start(tmp_path):
    ending = hour_table("2024-01-15", [f"{hour:02}:00" for hour in range(1, 25)], "Hour Ending")
    assert list(read(tmp_path, ending).index) == hourly("2024-01-15", 24)
    quarters = read(tmp_path, hour_table("2024-10-27", range(1, 101), "Period"), **BERLIN)
    assert list(quarters.index[[0, -1]]) == utc("2024-10-26 22:00", "2024-10-27 22:45")


def test_hours_that_could_count_from_0_or_1_need_an_option(tmp_path):
    text = hour_table("2024-01-15", [1, 2])
    with pytest.raises(ValueError, match="first_hour="):
        read(tmp_path, text)
    assert list(read(tmp_path, text, first_hour=1).index) == hourly("2024-01-15", 2)
    assert list(read(tmp_path, text, first_hour=0).index) == hourly("2024-01-15 01:00", 2)


def test_a_column_of_hours_with_an_unknown_name_needs_an_option(tmp_path):
    text = hour_table("2024-01-15", range(1, 25), "Slot")
    with pytest.raises(ValueError, match=r"line 3 repeats a day.*time_column="):
        read(tmp_path, text)
    assert list(read(tmp_path, text, time_column="slot").index) == hourly("2024-01-15", 24)


def test_a_25th_hour_needs_a_zone_in_which_the_day_has_one(tmp_path):
    with pytest.raises(ValueError, match=r"line 26: 2024-10-27 has no hour 25 in UTC.*timezone="):
        read(tmp_path, hour_table("2024-10-27", range(1, 26)))


def test_a_clock_time_beside_distinct_days_is_a_value(tmp_path):
    frame = read(tmp_path, "date,sunrise\n2024-01-01,07:11\n2024-01-02,07:10\n")
    assert frame["sunrise"].to_dict() == dict(
        zip(utc("2024-01-01", "2024-01-02"), ["07:11", "07:10"], strict=True)
    )


def test_days_with_their_hours_across_the_columns_become_one_series(tmp_path):
    rows = [["date", *range(1, 25)], ["2024-03-30", *range(24)], ["2024-03-31", *range(24, 47)]]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    with pytest.raises(ValueError, match=r"line 1 .*hours_across=True"):
        read(tmp_path, text)

    frame = read(tmp_path, text, hours_across=True, **BERLIN)

    assert frame["value"].to_dict() == {t: n for n, t in enumerate(hourly("2024-03-29 23:00", 47))}
    assert read(tmp_path, text, hours_across=False).shape == (2, 24)


def test_series_with_hours_across_need_a_day(tmp_path):
    rows = [["", *range(1, 25)], ["price", *range(24)], ["load", *range(100, 124)]]
    text = "".join(";".join(map(str, row)) + "\n" for row in rows)
    with pytest.raises(ValueError, match="`day`"):
        read(tmp_path, text, hours_across=True)
    frame = read(tmp_path, text, hours_across=True, day="2024-01-15")
    assert frame.loc["2024-01-15 05:00"].to_dict() == {"price": 5, "load": 105}
