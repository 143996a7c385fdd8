import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench.timeseries as ts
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

QUARTERS = ["2025-02-03 10:15,1", "2025-02-03 10:30,2"]


@pytest.mark.parametrize(
    "head",
    [
        "Interval End,n",
        "period_end,n",
        "endTime,n",
        "Zeit bis,n",
        "Eindtijd,n",
        "Endzeitpunkt,n",
        "Values are for the preceding 15 minutes\ntime,n",
        "time (end),n",
        "Timestamps mark the end of the interval\ntime,n",
        "Readings, interval ending\n\ntime,n",
        "time,n\nperiod ending,kWh",
    ],
)
def test_a_header_or_title_that_says_ends_is_believed(tmp_path, head):
    source = csv_source(tmp_path, lines(head, *QUARTERS))
    assert list(source.fetch(*EVER).index) == utc("2025-02-03 10:00", "2025-02-03 10:15")
    assert "ends of intervals" in provenance(source).details["stamps"]


@pytest.mark.parametrize(
    "head",
    [
        "Hora do dia,n",
        "from - to,n",
        "Period ending 2025-02-28\ntime,n",
        "Calendar time,n",
        "End use,Heating\ntime,n",
        "time,n\n# end of the notes",
    ],
)
def test_words_that_only_look_like_ends_move_nothing(tmp_path, head):
    assert read(tmp_path, lines(head, *QUARTERS)).index[0] == utc("2025-02-03 10:15")[0]


def test_the_option_overrules_the_header_either_way(tmp_path):
    assert read(tmp_path, lines("End,n", *QUARTERS), stamps="start").index[0].minute == 15
    assert read(tmp_path, lines("Start,n", *QUARTERS), stamps="end").index[0].minute == 0


@pytest.mark.parametrize("midnight", ["2025-02-03 24:00", "2025-02-04 00:00", "2025-02-03 00:00"])
def test_a_day_that_only_has_the_shape_of_ends_is_refused(tmp_path, midnight):
    text = lines("time,n", *(f"2025-02-03 {h:02}:00,{h}" for h in range(1, 24)), f"{midnight},24")

    assert advice(csv_source(tmp_path, text)) == [{"stamps": "end"}, {"stamps": "start"}]
    assert read(tmp_path, text, stamps="end")["n"].to_dict() == dict(
        zip(hourly("2025-02-03", 24), range(1, 25), strict=True)
    )


def test_the_shape_is_judged_on_the_clock_that_offsets_are_written_in(tmp_path):
    ends = pd.date_range("2024-03-30 01:00", "2024-04-01", freq="h", tz="Europe/Athens")
    assert advice(csv_source(tmp_path, lines("t,n", *(f"{t.isoformat()},1" for t in ends))))
    starts = pd.date_range("2024-01-01", periods=48, freq="h", tz="UTC").tz_convert("Europe/Oslo")
    assert len(read(tmp_path, lines("t,n", *(f"{t.isoformat()},1" for t in starts)))) == 48


@settings(max_examples=40)
@given(
    zone=st.sampled_from(["Europe/Lisbon", "America/Chicago", "Australia/Adelaide"]),
    day=st.sampled_from(["03-09", "03-30", "04-05", "10-04", "10-26", "11-02"]),
    step=st.sampled_from(["30min", "1h"]),
    old_clock=st.booleans(),
    newest_first=st.booleans(),
)
def test_ends_round_trip_across_clock_changes(
    tmp_path_factory, zone, day, step, old_clock, newest_first
):
    starts = pd.date_range(f"2024-{day}", periods=110, freq=step, tz=zone)
    length = pd.Timedelta(step)
    ends = starts.tz_localize(None) + length if old_clock else (starts + length).tz_localize(None)
    rows = [f"{end},{n}" for n, end in enumerate(ends)]
    text = lines("Interval Ending,n", *(rows[::-1] if newest_first else rows))

    frame = read(tmp_path_factory.getbasetemp(), text, timezone=zone)

    assert frame["n"].to_dict() == {start: n for n, start in enumerate(starts.tz_convert("UTC"))}


@pytest.mark.parametrize("mark", [" DST", "*", " B", " (repeat)"])
def test_a_word_may_mark_the_repeated_hour(tmp_path, mark):
    hours = ["01:00", "02:00", f"02:00{mark}", "03:00"]
    text = lines("Hour Ending,n", *(f"2022-11-06 {hour},{n}" for n, hour in enumerate(hours)))
    frame = read(tmp_path, text, timezone="America/New_York")
    assert frame["n"].to_dict() == dict(zip(hourly("2022-11-06 04:00", 4), range(4), strict=True))


def test_a_flag_places_the_repeated_hour_wherever_its_row_stands(tmp_path):
    rows = ["01:00,N,0", "02:00,Y,2", "02:00,N,1", "03:00,N,3"]
    text = lines("Day,Hour Ending,DSTFlag,n", *(f"2022-11-06,{row}" for row in rows))
    assert read(tmp_path, text, timezone="America/Chicago")["n"].tolist() == [0, 1, 2, 3]


def test_a_gap_or_a_new_resolution_does_not_change_an_intervals_length(tmp_path):
    starts = [*hourly("2025-01-01", 6), *hourly("2025-01-01 09:00", 5)]
    ends = [start + pd.Timedelta("1h") for start in starts]
    starts += list(pd.date_range("2025-01-01 14:00", periods=20, freq="15min", tz="UTC"))
    ends += [start + pd.Timedelta("15min") for start in starts[11:]]
    assert list(read(tmp_path, lines("End,n", *(f"{end},1" for end in ends))).index) == starts


@pytest.mark.parametrize(
    ("ends", "starts"),
    [
        (["2024-01-31", "2024-02-29"], ["2024-01-01", "2024-02-01"]),
        (["2024-01-07", "2024-01-14"], ["2024-01-01", "2024-01-08"]),
        (["2024-01-02", "2024-01-03"], ["2024-01-02", "2024-01-03"]),
        (["2024-03-31 00:00", "2024-04-01 00:00"], ["2024-03-30", "2024-03-31"]),
    ],
)
def test_a_date_is_its_periods_last_day_and_a_midnight_comes_after_it(tmp_path, ends, starts):
    text = lines("Period end,n", *(f"{end},1" for end in ends))
    frame = read(tmp_path, text, timezone="Europe/Rome")
    assert list(frame.index) == [pd.Timestamp(start, tz="Europe/Rome") for start in starts]


def test_a_lone_end_has_no_length_unless_its_header_gives_one(tmp_path):
    assert advice(csv_source(tmp_path, lines("End,n", QUARTERS[0]))) == [{"stamps": "start"}]
    assert read(tmp_path, "Hour ending,n\n2025-02-03 10:00,1\n").index[0].hour == 9


def test_a_frames_index_may_hold_ends_too():
    frame = pd.DataFrame({"n": [1, 2]}, hourly("2025-01-01 01:00", 2))
    assert list(ts.FrameSource(frame, stamps="end").fetch(*EVER).index) == hourly("2025-01-01", 2)


@pytest.mark.parametrize(
    ("first", "count", "form", "zone"),
    [
        ("01:00", 47, "%FT%RZ", None),
        ("01:00", 49, "%FT%RZ", None),
        ("23:00", 48, "%F %R", None),
        ("01:00", 48, "%FT%RZ", "Atlantic/Azores"),
    ],
)
def test_stamps_that_need_not_be_ends_are_not_refused(tmp_path, first, count, form, zone):
    times = hourly(f"2024-01-15 {first}", count)
    text = lines("t,n", *(f"{time.strftime(form)},1" for time in times))
    assert list(read(tmp_path, text, timezone=zone).index) == times


def test_a_day_with_both_its_midnights_is_taken_as_written(tmp_path):
    text = lines("t,n", *(f"2024-01-15 {hour:02}:00,1" for hour in range(25)))
    assert list(read(tmp_path, text).index) == hourly("2024-01-15", 25)


@pytest.mark.parametrize("rest", ["59", "59:59", "59:59.999"])
def test_an_end_may_be_the_last_moment_of_its_interval(tmp_path, rest):
    text = lines("period end,n", *(f"2024-01-15 0{hour}:{rest},1" for hour in range(3)))
    assert list(read(tmp_path, text).index) == hourly("2024-01-15", 3)


@pytest.mark.parametrize("form", ["{}", "{:02}00", "{}00"])
def test_hours_that_end_may_be_clock_times_without_a_colon(tmp_path, form):
    ends = hourly("2024-01-15 01:00", 48)
    text = lines("Date,Hour Ending,n", *(f"{end:%F},{form.format(end.hour)},1" for end in ends))
    assert list(read(tmp_path, text).index) == hourly("2024-01-15", 48)


def test_a_title_that_denies_ends_moves_nothing(tmp_path):
    text = lines("Times are not hour ending", "time,n", *QUARTERS)
    assert read(tmp_path, text).index[0] == utc("2025-02-03 10:15")[0]
