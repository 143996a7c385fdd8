"""A hole in one column is asked for again, although other columns fill its rows."""

import numpy as np
import pandas as pd
import pytest

import workbench.timeseries as ts
from tests.entsoe_platform import KEY, document, platform, series
from tests.servers import serve
from tests.timeseries.cache.publisher import Publisher, hours, run, utc
from workbench.timeseries.cache import settling


def without_price(table, first, last=None):
    table = table.copy()
    table.loc[first : last or first, "price"] = np.nan
    return table


@pytest.mark.parametrize("dates", [("2024-01-01", "2024-01-05"), ("2024-01-03", "2024-01-03")])
def test_a_price_day_that_is_published_late_arrives(dates):
    late = {utc("2024-01-03")}

    def answer(query, start, end):
        days = set(pd.date_range(start.floor("D"), end.ceil("D"), inclusive="left"))
        days -= late if query["documentType"] == "A44" else set()
        parts = [series(d, d + pd.Timedelta(days=1), "PT60M", range(24)) for d in sorted(days)]
        return document(*parts) if parts and query.get("processType") != "A31" else None

    with serve({"/": platform(answer)}) as server:
        source = ts.EntsoeSource("PL", KEY, ["load", "price"], base_url=server.url())
        run(source, *dates)
        run(source, *dates)
        late.clear()
        expected = run(source, *dates, cache=False)
        pd.testing.assert_frame_equal(run(source, *dates), expected, check_freq=False)
    assert run(source, *dates)["price"].count() == len(expected)


@pytest.mark.parametrize("day", ["2024-01-01", "2024-01-02", "2024-01-04"])
def test_only_the_day_of_the_hole_is_asked_for(day):
    quarters = hours().resample("15min").asfreq().assign(load=1.5)
    run(source := Publisher(without_price(quarters, day)))
    source.table, source.asked = quarters, []

    assert [run(source)["price"].count() for _ in range(2)] == [96, 96]
    assert source.asked == [(utc(day), utc(day) + pd.Timedelta(days=1))]


@pytest.mark.parametrize(("period", "late"), [("1D", "2024-03-31"), ("MS", "2024-04-01")])
def test_a_declared_period_without_its_value_is_a_hole(period, late):
    class Declaring(Publisher):
        def column_periods(self):
            return {"price": period}

    table = hours("2024-03-25", days=12).tz_convert("Europe/Warsaw").assign(load=1.5)
    table["price"] = table["price"].where(
        (table.index.hour == 0) & ((table.index.day == 1) | (period == "1D"))
    )
    dates = {"start": "2024-03-27", "end": "2024-04-03", "timezone": "Europe/Warsaw"}
    run(source := Declaring(without_price(table, late)), **dates)
    source.table = table
    assert run(source, **dates)["price"].count() == (8 if period == "1D" else 1)

    source.asked.clear()
    run(source, **dates)
    assert source.asked == []


def test_many_holes_cost_eight_requests_a_run_and_each_gets_its_turn():
    complete = hours(days=24).assign(load=1.5)
    holed = complete.assign(price=complete["price"].mask(np.arange(len(complete)) % 48 == 5))
    run(source := Publisher(holed), end="2024-01-24")
    source.asked.clear()
    run(source, end="2024-01-24")
    assert len(source.asked) == 8

    source.table = holed.combine_first(complete.loc["2024-01-23":])
    assert run(source, end="2024-01-24").loc["2024-01-23", "price"].count() == 24


def test_a_column_that_began_late_is_asked_for_once_a_month(monkeypatch):
    source = Publisher(without_price(hours(days=60).assign(load=1.5), "2024-01-01", "2024-02-15"))
    counts = []
    for today in ("2025-01-01", "2025-01-20", "2025-02-10", "2025-02-11"):
        monkeypatch.setattr(settling, "now", lambda today=today: utc(today))
        run(source, end="2024-02-28")
        counts.append(len(source.asked))

    assert counts == [1, 1, 2, 2]


@pytest.mark.parametrize(("today", "expected"), [("2024-01-10", [6, 7]), ("2025-01-01", [4, 5])])
def test_an_old_hole_that_stays_is_soon_asked_for_only_daily(monkeypatch, today, expected):
    source, counts = Publisher(without_price(hours().assign(load=1.5), "2024-01-02")), []
    for hour in (0, 1, 2, 3, 4, 5, 30):
        monkeypatch.setattr(settling, "now", lambda h=hour: utc(today) + pd.Timedelta(hours=h))
        run(source)
        counts.append(len(source.asked))

    assert counts[-2:] == expected


def test_a_cache_file_with_a_young_hole_is_not_final(monkeypatch):
    complete = hours().assign(load=1.5)
    monkeypatch.setattr(settling, "now", lambda: utc("2024-01-09"))
    run(source := Publisher(without_price(complete, "2024-01-03")), cache="held.csv")
    source.table = complete
    monkeypatch.setattr(settling, "now", lambda: utc("2024-01-10"))

    assert run(source, cache="held.csv")["price"].count() == 96


def test_a_day_without_a_holidays_name_is_no_hole(monkeypatch):
    run(source := ts.CalendarSource("PL", holidays="name"))
    monkeypatch.delattr(ts.CalendarSource, "_index")

    assert run(source)["holiday_name"].count() == 23
