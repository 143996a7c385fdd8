"""The times that the services and the calendar declare, as look-ahead judges by them."""

import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.entsoe_platform import KEY, document, platform, series
from tests.servers import serve
from tests.timeseries.sources.weather_server import Weather

LABELS = "<businessType>A60</businessType><MktPSRType><psrType>B16</psrType></MktPSRType>"


@pytest.fixture(scope="module")
def server():
    def answer(query, start, end):
        step = {"A31": "P1D", "A33": "P1Y"}.get(query.get("processType"), "PT60M")
        return document(series(start, end, step, [1], LABELS, curve="A03"))

    with serve({"/": platform(answer), "/v1/forecast": Weather()}) as server:
        yield server


def traced(source, zone, day, *steps):
    pipeline = ts.DataPipeline([source], steps, timezone=zone)
    return wb.trace(pipeline, start=day, end=day, history="auto")


def late(trace, decision):
    found = trace.lookahead(decision=decision)
    assert not found.unprobed
    return {item.column: len(item.rows) for item in found.surprises}


@pytest.mark.parametrize(("day", "hours"), [("2024-03-31", 23), ("2024-10-27", 25)])
@pytest.mark.parametrize(
    ("area", "zone", "ahead"), [("PL", "Europe/Warsaw", 0), ("FI", "Europe/Helsinki", 1)]
)
def test_entsoes_deadlines_are_on_the_clock_of_brussels(server, area, zone, ahead, day, hours):
    kinds = ["price", "load", "generation", "transfer_capacity", "installed_capacity"]
    source = ts.EntsoeSource(area, KEY, kinds, neighbours="LT", prefix="e", base_url=server.url())
    trace = traced(source, zone, day)

    def late_at(hour, minute=0):
        found = late(trace, f"D-1 {hour + ahead}:{minute:02}")
        return {name.removeprefix("e_"): rows for name, rows in found.items()}

    cautious = ["transfer_capacity_export_lt", "transfer_capacity_import_lt"]
    cautious += ["installed_capacity_solar"]
    actuals = dict.fromkeys(["load_actual", "generation_solar", *cautious], hours)
    assert late_at(18) == actuals
    assert late_at(13) == late_at(17, 59) == actuals | {"generation_solar_forecast": hours}
    # Helsinki's first hour is sold in the auction of the day before.
    assert late_at(12, 59)["price"] == hours - ahead
    assert not [name for name in late(trace, "D 00:00") if "transfer" in name]
    assert late_at(9, 59).items() - late_at(10).items() == {("load_forecast", hours)}


@pytest.mark.parametrize(("day", "hours"), [("2024-03-31", 23), ("2024-07-01", 24)])
@pytest.mark.parametrize(
    ("options", "too_early", "in_time"),
    [
        ({}, "D 05:59", "D 06:00"),
        ({"run": "09"}, "D 11:59", "D 12:00"),
        ({"run": "18", "model": "ecmwf_ifs025"}, "D+1 01:59", "D+1 02:00"),
    ],
)
def test_weather_is_known_once_its_days_run_is_out(server, options, too_early, in_time, day, hours):
    source = ts.OpenMeteoSource(52, 21, columns="run", horizon=1, base_url=server.url(), **options)
    trace = traced(source, "Europe/Warsaw", day)

    assert late(trace, f"{too_early} UTC, days in Europe/Warsaw") == {"run_d+1": hours}
    assert late(trace, f"{in_time} UTC, days in Europe/Warsaw") == {}


@pytest.mark.parametrize(("run", "rows"), [("00", None), ("06", 24)])
def test_yesterdays_weather_is_in_time_for_the_auction_only_from_an_early_run(server, run, rows):
    source = ts.OpenMeteoSource(52, 21, columns="run", horizon=1, run=run, base_url=server.url())
    steps = ts.TimezoneTransformer(), ts.LagTransformer("run_d+1", 1, "1D")

    trace = traced(source, "Europe/Warsaw", "2024-01-10", *steps)

    assert late(trace, "D-1 12:00").get("run_d+1_d-1") == rows


def test_a_calendar_is_always_known_but_for_hindsight():
    source = ts.CalendarSource("PL", prefix="c", daylight=True, regimes=["core_fb", "war_ukraine"])

    assert late(traced(source, "Europe/Warsaw", "2024-01-10"), "D-9 12:00") == {
        "cregime_war_ukraine": 24
    }
