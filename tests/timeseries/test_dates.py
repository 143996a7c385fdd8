from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.peer import ask_peer, needs_peer, peer
from workbench.timeseries import DataPipeline

WARSAW = DataPipeline(timezone="Europe/Warsaw")
ZONES = ["Europe/Warsaw", "America/Sao_Paulo", "America/Havana", "Asia/Kathmandu", None]
days = st.dates(date(2017, 1, 1), date(2026, 1, 1)) | st.sampled_from(
    [date(2024, 3, 31), date(2024, 10, 27), date(2018, 11, 4), date(2024, 11, 3)]
)


@pytest.mark.parametrize(
    ("end", "expected"),
    [
        ("2024-03-31", "2024-03-31 22:00Z"),
        ("20240331", "2024-03-31 22:00Z"),
        ("31 March 2024", "2024-03-31 22:00Z"),
        (date(2024, 3, 31), "2024-03-31 22:00Z"),
        (np.datetime64("2024-03-31"), "2024-03-31 22:00Z"),
        ("2024-02", "2024-02-29 23:00Z"),
        ("2024", "2024-12-31 23:00Z"),
        ("2024-03-31 00:00", "2024-03-30 23:00Z"),
        (datetime(2024, 3, 31), "2024-03-30 23:00Z"),
        (pd.Timestamp("2024-03-31", tz="UTC"), "2024-03-31 00:00Z"),
    ],
)
def test_an_end_includes_a_whole_day_month_or_year_but_not_an_instant(end, expected):
    assert WARSAW.resolve_range("2024", end) == (
        pd.Timestamp("2023-12-31 23:00Z"),
        pd.Timestamp(expected),
    )


def test_keywords_count_days_from_the_markets_today():
    pipeline = DataPipeline(timezone="Pacific/Kiritimati")
    today = datetime.now(ZoneInfo("Pacific/Kiritimati")).date()

    assert pipeline.resolve_range(" Today_d-7 ", "now_d+1") == pipeline.resolve_range(
        today - timedelta(days=7), today + timedelta(days=1)
    )


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        ("03.02.2024", "day or the month first"),
        ("03/02/2024 10:00", "day or the month first"),
        (20240101, "not a date"),
        (None, "not a date"),
        (pd.NaT, "not a date"),
        ("", "not a date"),
        ("March", "not a date"),
        ("2024-03-31 02:30", "clock change"),
        ("2024-10-27 02:30", "clock change"),
        ("2023-12-31", "must come after"),
        ("9999-12-31", "must lie in the years"),
    ],
)
def test_what_is_not_clearly_a_later_date_is_refused(end, cause):
    with pytest.raises(ValueError, match=cause):
        WARSAW.resolve_range("2024-01-01", end)


@given(days, st.sampled_from(ZONES))
def test_consecutive_days_meet_exactly(day, zone):
    pipeline, following = DataPipeline(timezone=zone), day + timedelta(days=1)

    start, end = pipeline.resolve_range(day, day)

    assert end == pipeline.resolve_range(following, following)[0]
    assert (
        (start - pd.Timedelta("1s")).tz_convert(zone).date() < start.tz_convert(zone).date() == day
    )


@needs_peer
@given(days, st.sampled_from(ZONES), st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%Y-%m-%d 12:30"]))
def test_ranges_equal_the_peers(day, zone, form):
    bounds = [(day + timedelta(days=n)).strftime(form) for n in (0, 1)]

    theirs = ask_peer(lambda: peer.DataPipeline(timezone=zone).resolve_range(*bounds))

    assert DataPipeline(timezone=zone).resolve_range(*bounds) == theirs


@pytest.mark.parametrize(
    ("zone", "day", "start"),
    [
        ("Asia/Kathmandu", "1986-01-01", "1986-01-01 00:15+05:45"),
        ("Pacific/Apia", "2011-12-30", "2011-12-31 00:00+14:00"),
    ],
)
def test_a_day_whose_midnight_is_skipped_starts_where_the_clock_lands(zone, day, start):
    assert DataPipeline(timezone=zone).resolve_range(day, "2012")[0] == pd.Timestamp(start)
