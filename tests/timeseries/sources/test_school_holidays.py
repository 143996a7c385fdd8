import json
from datetime import date

import pandas as pd
import pytest

from tests.servers import Reply, serve
from workbench.timeseries import CalendarSource

REGIONS = [{"code": "DE-BY", "children": [{"code": "DE-BY-AU"}]}, {"code": "DE-BE"}]


def period(first, last, *regions, scope="Regional", **more):
    parts = [{"code": code} for code in regions]
    return {
        "startDate": first,
        "endDate": last,
        "subdivisions": parts,
        "regionalScope": scope,
        **more,
    }


GENERATED = [
    *(period(f"{year}-12-24", f"{year}-12-31", nationwide=True) for year in range(2020, 2025)),
    period("2024-02-02", "2024-02-03", "DE-BY"),
    period("2024-02-03", "2024-02-04", "DE-BE", scope="National"),
    period("2024-02-05", "2024-02-05", temporalScope="HalfDay"),
    period("2024-02-06", "2024-02-06", "DE-BY-AU", scope="Local"),
]


def publishing(periods):
    def answer(request):
        first, last = request.query["validFrom"], request.query["validTo"]
        if (date.fromisoformat(last) - date.fromisoformat(first)).days >= 1095:
            return Reply("The range is too long.", 400)
        return json.dumps([p for p in periods if p["endDate"] >= first and p["startDate"] <= last])

    return answer


@pytest.fixture
def server():
    routes = {"/SchoolHolidays": publishing(GENERATED), "/Subdivisions": json.dumps(REGIONS)}
    with serve(routes) as server:
        yield server


def fetch(server, start="2024-02-01", end="2024-02-06", school_holidays=True, **options):
    source = CalendarSource("DE", school_holidays=school_holidays, base_url=server.url(), **options)
    return source.fetch(start, end)


@pytest.mark.parametrize(
    ("options", "column", "expected"),
    [
        ({}, "is_school_holiday", [0, 0, 1, 1, 0, 0]),
        ({"region": "by"}, "is_school_holiday", [0, 1, 1, 0, 0, 0]),
        ({"region": "Bayern"}, "is_school_holiday", [0, 1, 1, 0, 0, 0]),
        ({"school_holidays": "all"}, "school_holiday_share", [0, 0.5, 1, 0.5, 0, 0]),
    ],
)
def test_a_holiday_counts_where_it_applies(server, options, column, expected):
    frame = fetch(server, **options)
    assert frame[column].iloc[12::24].tolist() == expected
    assert (frame.columns[-1], frame[column].dtype) == (column, "float64")
    assert server.requests[0].headers["accept"] == "text/json"


def test_a_holiday_starts_at_local_midnight(server):
    assert fetch(server, "2024-02-02 22:00", "2024-02-03 00:00").iloc[:, -1].tolist() == [0, 1]


def test_days_not_yet_published_are_empty_and_unsettled(server, caplog):
    frame = fetch(server, "2021-01-01", "2025-01-10")
    unpublished = pd.Timestamp("2025-01-01", tz="Europe/Berlin")
    assert frame.attrs["settled_until"] == unpublished
    assert (frame["is_school_holiday"].isna() == (frame.index >= unpublished)).all()
    assert "no school holidays are published for 11 of the days" in caplog.text


def test_over_a_year_without_a_holiday_is_a_gap_whatever_the_range(server):
    server.routes["/SchoolHolidays"] = publishing([GENERATED[0], *GENERATED[2:]])
    whole = fetch(server, "2020-06-01", "2023-06-01")["is_school_holiday"]
    assert whole["2021-01-01":"2022-12-22"].isna().all()
    assert whole["2022-12-24":].notna().all()
    for day in ("2020-12-25", "2021-01-02", "2022-12-22", "2023-01-02"):
        pd.testing.assert_series_equal(fetch(server, day, day).iloc[:, -1], whole[day])


def test_a_country_with_only_regional_holidays_suggests_a_region(server, caplog):
    server.routes["/SchoolHolidays"] = publishing([period("2024-02-02", "2024-02-09", "DE-BY")])
    assert fetch(server).iloc[:, -1].isna().all()
    assert "set `region`" in caplog.text
    assert fetch(server, school_holidays="all").iloc[:, -1].isna().all()


def test_a_region_must_be_one_that_the_service_lists(server):
    with pytest.raises(ValueError, match=r"no region DE-HH\. It has: DE-BY, DE-BE"):
        fetch(server, region="HH")
    server.routes["/Subdivisions"] = "[]"
    with pytest.raises(ValueError, match="no regions"):
        fetch(server, school_holidays="all")


def test_a_failing_service_is_tried_three_times(server, monkeypatch):
    monkeypatch.setattr("workbench.io.observers.Observer.pause", lambda self, seconds: None)
    server.routes["/SchoolHolidays"] = Reply(status=503)
    with pytest.raises(RuntimeError, match="503"):
        fetch(server)
    assert len(server.requests) == 3


@pytest.mark.parametrize("reply", [{}, [period(None, "2024-02-03")], [period("2024-02-02", "")]])
def test_a_reply_that_is_no_list_of_dated_periods_is_not_read_as_term_time(server, reply):
    server.routes["/SchoolHolidays"] = json.dumps(reply)

    with pytest.raises(ValueError, match="does not answer as the OpenHolidays"):
        fetch(server)
