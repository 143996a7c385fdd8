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


def fetch(server, start="2024-02-01", end="2024-02-06", country="DE", **options):
    source = CalendarSource(country, base_url=server.url(), **{"school_holidays": True} | options)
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


def coded(*codes):
    return [{"code": code} for code in codes]


def february(first, last, *regions, groups=(), **more):
    dates = (f"2024-02-0{day}" for day in (first, last))
    return period(*dates, *regions, groups=coded(*groups), **more)


COUNTRIES = {
    "BE": ([], [february(1, 3, groups=["BE-NL"]), february(3, 4, groups=["BE-FR", "BE-DE"])]),
    "NL": (
        [
            {"code": "NL-GR", "groups": coded("NL-NO")},
            {
                "code": "NL-UT",
                "groups": coded("NL-MI", "NL-NO"),
                "children": [
                    {"code": f"NL-UT-{n}", "groups": coded(zone)}
                    for n, zone in enumerate(["NL-MI", "NL-MI", "NL-NO"])
                ],
            },
        ],
        [february(1, 2, groups=["NL-NO"]), february(2, 4, groups=["NL-MI"])],
    ),
    "FR": (coded("FR-ZA", "FR-ZB"), [february(1, 2, "FR-ZA"), february(3, 4, "FR-ZB")]),
    "DE": (
        coded("DE-MV", "DE-SH"),
        [
            february(1, 2, "DE-MV", groups=["DE-MV-ABS"]),
            february(2, 3, "DE-MV", groups=["DE-MV-BBS"]),
            february(3, 3, "DE-SH"),
            february(1, 4, "DE-SH", tags=["Exception"]),
        ],
    ),
    "IT": (
        [
            {"code": "IT-TO", "isoCode": "IT-52"},
            {
                "code": "IT-PI",
                "children": [{"code": "IT-PI-TO", "isoCode": "IT-TO"}, {"code": "IT-PI-CN"}],
            },
        ],
        [february(1, 1, "IT-TO"), february(2, 3, "IT-PI-TO"), february(3, 4, "IT-PI-CN")],
    ),
    "LT": ([], [february(1, 2, type="School"), february(3, 3, type="BackToSchool")]),
}


@pytest.mark.parametrize(
    ("country", "options", "expected"),
    [
        ("BE", {}, [0, 0, 1, 0]),
        ("BE", {"region": "BE-NL"}, [1, 1, 1, 0]),
        ("BE", {"school_holidays": "all"}, [1 / 3, 1 / 3, 1, 2 / 3]),
        ("NL", {"region": "NL-UT"}, [0, 1, 1, 1]),
        ("NL", {"region": "gr"}, [1, 1, 0, 0]),
        ("NL", {"region": "Midden"}, [0, 1, 1, 1]),
        ("FR", {"region": "FR-ZA"}, [1, 1, 0, 0]),
        ("DE", {"region": "MV"}, [1, 1, 0, 0]),
        ("DE", {"region": "SH"}, [0, 0, 1, 0]),
        ("IT", {"school_holidays": "all"}, [0.5, 0.25, 0.5, 0.25]),
        ("IT", {"region": "TO"}, [0, 1, 1, 0]),
        ("LT", {"timezone": "Europe/Vilnius"}, [1, 1, 0, 0]),
    ],
    ids=str,
)
def test_zones_school_types_exceptions_and_parts_of_regions(server, country, options, expected):
    regions, periods = COUNTRIES[country]
    server.routes["/Subdivisions"] = json.dumps(regions)
    server.routes["/SchoolHolidays"] = publishing([*periods, *GENERATED[:5]])

    frame = fetch(server, end="2024-02-04", country=country, **options)

    assert frame.iloc[12::24, -1].tolist() == pytest.approx(expected)


def test_a_school_zone_is_refused_where_nothing_would_check_it():
    with pytest.raises(ValueError, match="needs school_holidays=True"):
        CalendarSource("FR", region="ZA", school_holidays="all")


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
