"""A cached run says what an uncached one does."""

import logging
import warnings

import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.entsoe_platform import KEY, document, platform, series
from tests.servers import serve
from tests.timeseries.cache.publisher import Publisher, hours, run, utc
from tests.timeseries.sources.weather_server import Weather
from workbench.engine import context
from workbench.engine.outcomes.findings import Finding

BOTH_MODES = pytest.mark.parametrize("cache", [True, "held.parquet"])
BAD_DAY, DAY = utc("2024-01-03"), pd.Timedelta(days=1)
WAYS = {
    "warn": lambda text: context.warn(text),
    "log": lambda text: context.log(text, "warning"),
    "warnings": lambda text: warnings.warn(text, RuntimeWarning, stacklevel=1),
    "logging": lambda text: logging.getLogger("mine").warning(text),
    "finding": lambda text: context.report_finding(
        Finding("error", text, "price", BAD_DAY, BAD_DAY + DAY, kind="gap")
    ),
}


class Complaining(Publisher):
    way = "warn"

    def fetch(self, start, end):
        if start <= BAD_DAY < end:
            WAYS[self.way]("3 January is estimated.")
        return super().fetch(start, end)


def said(source, first, last, cache, zone=None):
    dates = {"start": f"2024-01-{first:02}", "end": f"2024-01-{last:02}"}
    t = wb.trace(ts.DataPipeline([source], timezone=zone), **dates, cache=cache)
    assert t.ok
    return sorted((event.level, event.message) for event in t.log), t.findings


def check_ranges(source, cache, ranges, zone=None):
    """Returns whether each range had anything to say."""
    expected = [said(source, *each, False, zone) for each in ranges]
    assert [said(source, *each, cache, zone) for each in ranges] == expected
    return [any(each) for each in expected]


@BOTH_MODES
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.filterwarnings("always")
def test_a_users_warning_is_given_for_the_ranges_that_it_is_about(cache, way):
    source = Complaining(hours())
    source.way = way
    ranges = [(1, 4), (1, 4), (1, 8), (1, 2), (3, 3), (5, 8), (1, 8)]

    assert check_ranges(source, cache, ranges) == [True, True, True, False, True, False, True]
    source.asked.clear()
    assert any(said(source, 1, 8, cache))
    assert source.asked == []


@BOTH_MODES
@pytest.mark.parametrize(("way", "category"), [("warn", UserWarning), ("warnings", RuntimeWarning)])
def test_a_plain_run_warns_in_the_same_way(cache, way, category):
    source = Complaining(hours())
    source.way = way
    for _ in range(2):
        with pytest.warns(category, match="^3 January is estimated") as caught:
            run(source, cache=cache)
        assert len(caught) == 1
    assert len(source.asked) == 1


def test_a_source_that_always_warns_is_still_fetched_by_parts():
    class Unofficial(Publisher):
        def fetch(self, start, end):
            context.log("This is a test server.", "warning")
            return super().fetch(start, end)

    said(source := Unofficial(hours()), 1, 4, True)

    assert said(source, 2, 6, True) == ([("warning", "This is a test server.")], [])
    assert source.asked[1:] == [(utc("2024-01-05"), utc("2024-01-07"))]


@BOTH_MODES
@pytest.mark.parametrize("fault", ["starts late", "stray point"])
def test_entsoe_warns_of_the_whole_range(cache, fault):
    def day(start):
        points = range(25 if fault == "stray point" and start == BAD_DAY - DAY else 24)
        return series(start, start + DAY, "PT60M", points)

    def answer(query, start, end):
        first = max(start, BAD_DAY) if fault == "starts late" else start
        parts = list(map(day, pd.date_range(first.floor("D"), end.ceil("D"), inclusive="left")))
        return document(*parts) if parts else None

    with serve({"/": platform(answer)}) as server:
        source = ts.EntsoeSource("PL", KEY, base_url=server.url())
        ranges = [(1, 1), (5, 6), (1, 6), (1, 6), (5, 6)]
        assert check_ranges(source, cache, ranges)[1:] == [False, True, True, False]


@BOTH_MODES
def test_missing_forecasts_are_counted_over_the_whole_range(cache):
    with serve({"/v1/forecast": Weather(lacking=["2024-01-03T00:00"])}) as server:
        source = ts.OpenMeteoSource(
            52, 21, columns="run", api="single_runs", horizon=1, base_url=server.url("")
        )
        ranges = [(1, 4), (1, 6), (1, 6), (5, 6)]
        assert check_ranges(source, cache, ranges, "UTC") == [True, True, True, False]


@BOTH_MODES
def test_a_calendar_warns_of_polar_nights(cache):
    source = ts.CalendarSource("NO", daylight=True, lat=78, lon=15)

    assert all(check_ranges(source, cache, [(1, 4), (1, 4), (2, 3)]))
