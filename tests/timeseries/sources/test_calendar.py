import dataclasses
import importlib
import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

import workbench.timeseries as ts
from tests.peer import ask_peer, needs_peer, peer
from workbench.engine.cancel import CancelToken
from workbench.engine.context import StepContext
from workbench.timeseries.scope import RunScope
from workbench.timeseries.sources.calendar import CalendarSource, list_regimes
from workbench.timeseries.sources.calendar.countries import CAPITALS


def fetch(source, start="2024-01-01", end="2025-01-01"):
    return source.fetch(pd.Timestamp(start, tz="UTC"), pd.Timestamp(end, tz="UTC"))


def by_day(country, start="2024-01-01", end="2025-01-01", **options):
    return fetch(CalendarSource(country, freq="1D", **options), start, end)


def flagged(column):
    return column.index[column == 1].strftime("%m-%d").tolist()


def in_pipeline(zone):
    return RunScope(zone, pd.Timestamp("2024", tz="UTC"), pd.Timestamp("2025", tz="UTC")).active()


def test_a_day_begins_at_local_midnight():
    frame = fetch(CalendarSource("pl"), "2023-12-31 22:00", "2024-01-01 00:00")

    assert frame.to_dict("list") == {"is_holiday": [0, 1], "weekday": [6, 0]}


def test_rows_are_the_multiples_of_freq_inside_the_range():
    source = CalendarSource("PL", freq="15min")

    assert fetch(source, "2024-01-01 00:10", "2024-01-01 00:45").index.minute.tolist() == [15, 30]
    assert fetch(source, "2024-01-01 00:01", "2024-01-01 00:02").shape == (0, 2)


def test_periods_follow_the_wall_clock_through_both_changes():
    source = CalendarSource("PL", hour="number", freq="30min")

    assert fetch(source, "2024-03-31 00:00", "2024-03-31 02:00").period.tolist() == [2, 3, 6, 7]
    assert fetch(source, "2024-10-27 00:00", "2024-10-27 02:00").period.tolist() == [4, 5, 4, 5]


def test_flags_fall_on_the_right_days():
    regimes = {"works": (date(2024, 6, 1), "2024-06-02"), "late": {"start": "2024-12-31"}}
    frame = by_day("PL", bridge_days=True, christmas_period=True, dst_switch=True, regimes=regimes)

    assert flagged(frame.is_bridge_day) == ["05-02", "05-31", "08-16", "12-27"]
    assert flagged(frame.is_christmas_period) == ["01-01", *(f"12-{d}" for d in range(24, 32))]
    assert flagged(frame.is_dst_switch_day) == ["03-31", "10-27"]
    assert flagged(frame.regime_works) == ["06-01", "06-02"]
    assert flagged(frame.regime_late) == ["12-31"]


@pytest.mark.parametrize(
    "dates", [("2024-02", "2024-02"), (pd.Timestamp("2024-02-01"), "2024-02-29 00:00+01:00")]
)
def test_a_regime_includes_the_whole_of_its_last_day_or_month(dates):
    assert by_day("PL", regimes={"a": dates}).regime_a.sum() == 29


def test_holiday_distance_sees_beyond_the_range():
    frame = by_day("PL", "2024-01-02", "2024-01-05", holiday_distance=3)

    assert frame.days_to_holiday.tolist() == [3, 3, 2]
    assert frame.days_since_holiday.tolist() == [1, 2, 3]


def test_one_hot_columns_do_not_depend_on_the_range():
    short = by_day("PL", "2024-02-01", "2024-02-02", holidays="onehot")

    assert list(short) == list(by_day("PL", "2018-01-01", holidays="onehot"))
    with pytest.raises(ValueError, match="has no column"):
        by_day("PL", "1940-01-01", "1941-01-01", holidays="onehot")


def test_warsaw_daylight_on_new_years_day():
    first = by_day("PL", end="2024-01-02", daylight=True).iloc[0]

    assert first[-3:].tolist() == pytest.approx([7.75, 15.55, 7.78898], abs=1e-5)


@pytest.mark.parametrize(
    ("country", "place"),
    [
        ("FI", {}),
        ("NO", {}),
        ("SE", {}),
        ("NO", {"lat": 63.43, "lon": 10.39}),
        ("IS", {"lat": 64.15, "lon": -21.9, "timezone": "Atlantic/Reykjavik"}),
        ("NZ", {"lat": -41.3, "lon": 174.8, "timezone": "Pacific/Auckland"}),
        ("BD", {"lat": 23.8, "lon": 90.4, "timezone": "Asia/Dhaka"}),
        ("KI", {"lat": 1.9, "lon": -157.4, "timezone": "Pacific/Kiritimati"}),
        ("US", {"lat": 61.2, "lon": -149.9, "timezone": "America/Anchorage"}),
    ],
)
def test_daylight_is_known_wherever_the_sun_rises_and_sets(country, place):
    frame = by_day(country, daylight=True, **place)

    assert frame.sunrise.between(2, 12).all()
    np.testing.assert_allclose(frame.sunset - frame.sunrise, frame.daylight_hours, atol=1 / 60)
    assert frame.daylight_hours.diff().abs().max() < 0.15


def test_polar_days_and_nights_are_empty_and_logged(caplog):
    hours = by_day("NO", daylight=True, lat=69.65, lon=18.96).daylight_hours

    assert hours[["2024-06-21", "2024-12-21"]].isna().all()
    assert hours["2024-01-20":"2024-05-15"].notna().all()
    assert "does not both rise and set" in caplog.text


def test_the_zone_is_its_own_then_the_pipelines_then_the_countrys():
    source = CalendarSource("PL", hour="number")

    with in_pipeline("Asia/Tokyo"):
        assert fetch(source, end="2024-01-02").hour.iloc[0] == 9
        assert CalendarSource("PL", "UTC").market_timezone == "UTC"
    with in_pipeline(None):
        assert fetch(source, end="2024-01-02").hour.iloc[0] == 1
    assert source.timezone is None


def test_another_country_works_once_it_has_a_zone():
    with pytest.raises(ValueError, match="Give `timezone=`"):
        by_day("US")
    with in_pipeline("America/New_York"):
        frame = fetch(CalendarSource("US", holidays="name"), "2024-07-04 03:00", "2024-07-04 05:00")

    assert frame.holiday_name.fillna("").tolist() == ["", "Independence Day"]


def test_unknown_years_are_refused_and_foreign_regimes_are_logged(caplog):
    with pytest.raises(ValueError, match="known only for 1925 to 2100"):
        by_day("PL", "2101-01-01", "2101-01-02")
    frame = by_day("PL", "2101-01-01", "2101-01-02", holidays=False, regimes="arenh")

    assert frame.regime_arenh.tolist() == [0]
    assert "arenh did not apply in PL" in caplog.text


def test_it_says_where_its_rows_came_from():
    step = StepContext("calendar", lambda event: None, CancelToken())
    with step.active():
        by_day("DE", region="BY")

    (provenance,) = step.report.provenance
    assert provenance.location == "Calendar of DE"
    assert provenance.details["holidays"] == "public in BY"


def test_settings_survive_a_copy_and_name_the_zone_in_force():
    source = CalendarSource("PL", regimes={"a": date(2024, 1, 1)})

    assert dataclasses.replace(source) == source
    assert json.loads(json.dumps(source.get_cache_config()))["timezone"] == "Europe/Warsaw"


@pytest.mark.parametrize(
    ("options", "end", "reason"),
    [
        ({"freq": "1s"}, "2025-01-01", "31,622,400 rows"),
        ({"freq": "1s", "hour": "onehot"}, "2024-01-02", "cells"),
        ({}, "2250-01-01", "1700 to 2200"),
        ({}, "2024-01-01", "must come after"),
    ],
)
def test_an_absurd_range_is_refused(options, end, reason):
    with pytest.raises(ValueError, match=reason):
        fetch(CalendarSource("PL", **options), end=end)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"country": "XX"}, "two-letter"),
        ({"country": "MON"}, "two-letter"),
        ({"country": "US", "daylight": True}, "`lat` and `lon`"),
        ({"holidays": True}, "binary"),
        ({"hour": "name"}, "onehot"),
        ({"freq": "90min"}, "divide an hour"),
        ({"freq": "5h"}, "divide a day"),
        ({"region": "AT-1"}, "It has: BB"),
        ({"categories": "nope"}, "catholic"),
        ({"categories": []}, "one or more"),
        ({"holiday_distance": 367}, "366"),
        ({"lat": 100}, "90"),
        ({"regimes": ["core_f"]}, "Did you mean 'core_fb'"),
        ({"regimes": []}, "list_regimes"),
        ({"regimes": {}}, "list_regimes"),
        ({"regimes": {"a b": "2024-01-01"}}, "only letters"),
        ({"regimes": {"a": {"end": "2024-01-01"}}}, "needs a start"),
        ({"regimes": {"a": ("2024-02-01", "2024-01-01")}}, "before it starts"),
        ({"regimes": {"a": "01.02.2024"}}, "day or the month"),
        ({"school_holidays": "regional"}, "'national' or 'all'"),
    ],
)
def test_a_bad_setting_is_explained(options, reason):
    with pytest.raises(ValueError, match=reason):
        CalendarSource(**{"country": "DE"} | options)


@pytest.mark.parametrize(
    ("country", "kept", "regional"),
    [
        ("GB", ["04-21", "08-25"], ["01-02", "08-04"]),
        ("CH", ["04-18", "04-21", "06-09", "12-26"], ["05-01", "11-01"]),
        ("ES", ["04-17"], ["04-21"]),
        ("CA", ["05-19", "10-13"], ["11-11"]),
        ("DE", ["10-03"], ["10-31"]),
    ],
)
def test_without_a_region_the_holidays_are_those_that_most_of_the_country_keeps(
    country, kept, regional
):
    flags = CalendarSource(country, "UTC", freq="1D").fetch("2025", "2025")["is_holiday"]

    assert {flags[f"2025-{day}"] for day in kept} == {1}
    assert {flags[f"2025-{day}"] for day in regional} == {0}


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Asia/Kolkata", "2024-01-26", range(24)),
        ("Asia/Kathmandu", "2024-01-26", range(24)),
        ("Australia/Adelaide", "2024-10-06", [0, 1, *range(3, 24)]),
        ("America/St_Johns", "2024-11-03", [0, 1, *range(1, 24)]),
    ],
)
def test_rows_start_the_local_hours(zone, day, hours):
    source = CalendarSource("IN", hour="number")
    steps = [ts.TimezoneTransformer(), ts.ResampleTransformer()]

    frame = ts.DataPipeline([source], steps, timezone=zone).run(day, day)

    assert frame["hour"].tolist() == frame.index.hour.tolist() == list(hours)


def test_regimes_are_listed_by_country():
    assert list_regimes("ee").name.tolist() == ["baltic_sync"]


@needs_peer
@pytest.mark.parametrize(("seed", "country"), list(enumerate(CAPITALS)))
@pytest.mark.parametrize("holidays", ["name", "onehot"])
def test_every_country_equals_the_peer(seed, country, holidays):
    rng = np.random.default_rng([seed, len(holidays)])

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    options = {
        "holidays": holidays,
        "weekday": pick("number", "name", "onehot", False),
        "hour": pick("number", "onehot", False),
        "month": pick("number", "name", "onehot", False),
        "freq": pick("30min", "1h", "3h", "1D"),
        "prefix": pick("", "cal_"),
        "holiday_distance": pick(0, 5, 366),
        "region": {"DE": "de-by", "GB": "SCT", "ES": "CT", "CH": "GE"}.get(country),
        "categories": {"SE": ["public", "de_facto"], "AT": "bank"}.get(country),
        # The peer leaves a day or two of the northern summer empty.
        "daylight": country not in ("FI", "NO", "SE"),
    } | dict.fromkeys(["bridge_days", "christmas_period", "dst_switch", "regimes"], True)
    year = int(rng.integers(2010, 2027))
    bounds = f"{year}-01-01 00:20", f"{year + 1}-01-03"

    expected = ask_peer(lambda: fetch(peer.CalendarSource(country, **options), *bounds))

    pd.testing.assert_frame_equal(
        fetch(CalendarSource(country, **options), *bounds), expected, rtol=1e-12, check_freq=False
    )


@needs_peer
def test_the_catalogue_equals_the_peers():
    expected = ask_peer(
        lambda: importlib.import_module("epftoolbox2.data.sources.calendar").list_regimes()
    )

    assert list(list_regimes()) == list(expected)
    pd.testing.assert_frame_equal(list_regimes().iloc[:, :6], expected.iloc[:, :6])
