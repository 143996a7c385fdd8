"""Generated replies: time, chunks, failures and settings."""

import traceback
import zipfile
from dataclasses import replace
from io import BytesIO

import pandas as pd
import pytest

import workbench as wb
from tests.entsoe_platform import KEY, NO_DATA, document, platform, refusal, series, window
from tests.servers import Reply, Wire, in_turn, serve
from workbench import demo
from workbench.io.observers import Observer, observed_by
from workbench.timeseries import DataPipeline
from workbench.timeseries.sources.entsoe import (
    EntsoeApiError,
    EntsoeSource,
    documents,
    grids,
    service,
)

DAY = ("2024-01-01T00:00Z", "2024-01-02T00:00Z")
HOUR = pd.Timedelta(hours=1)
EPOCH = pd.Timestamp("2023-01-01T00:00Z")
SECOND_AUCTION = "<{0}>2</{0}>".format("classificationSequence_AttributeInstanceComponent.position")
INTRADAY = "<contract_MarketAgreement.type>A07</contract_MarketAgreement.type>"
ONE_DAY = document(series(*DAY, "PT60M", range(24)))


class Waits(Observer):
    def __init__(self):
        self.seconds = []

    def pause(self, seconds):
        self.seconds += [seconds] if seconds else []


def prices(reply, span=DAY, **options):
    with serve({"/": reply}) as server:
        return EntsoeSource("PL", KEY, "price", base_url=server.url(), **options).fetch(*span)


def zipped(*members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := BytesIO(), "w", method) as archive:
        for number, member in enumerate(members):
            archive.writestr(f"{number}.xml", member)
    return packed.getvalue()


def market(query, start, end):
    """Hours count up from 2023, a day's minimum is its date, and a capacity is its year."""
    local = start.tz_convert("Europe/Warsaw")
    if query.get("processType") == "A31":
        days = pd.date_range(local.normalize(), end.tz_convert(local.tz), inclusive="left")
        minimum = "<businessType>A60</businessType>"
        return document(series(days[0].tz_convert("UTC"), end, "P1D", days.day, minimum))
    if query.get("processType") == "A33":
        year = (f"{local.year + n}-12-31T23:00Z" for n in (-1, 0))
        solar = "<MktPSRType><psrType>B16</psrType></MktPSRType>"
        return document(series(*year, "P1Y", [local.year], solar))
    hours = range((start - EPOCH) // HOUR, (end - EPOCH) // HOUR)
    return document(series(start, end, "PT60M", hours))


@pytest.fixture
def server():
    with serve({"/": platform(market, by_month=("A65", "A75"))}) as server:
        yield server


@pytest.mark.parametrize(("curve", "expected"), [("A03", [39, 95]), ("A01", [None, None])])
def test_omitted_positions_repeat_up_to_the_periods_end_under_a03_only(curve, expected):
    reply = document(series(*DAY, "PT15M", {n: n for n in range(1, 96) if n != 40}, curve=curve))
    price = prices(reply, (DAY[0], "2024-01-03T00:00Z"), prefer_15min=True)["price"]

    assert [price.get(f"2024-01-01T{time}Z") for time in ("09:45", "23:45")] == expected
    assert len(price) == (96 if curve == "A03" else 94)


def test_each_period_is_read_at_its_own_resolution():
    end = "2024-01-03T00:00Z"
    reply = document(
        series(*DAY, "PT60M", [7] * 24), series(DAY[1], end, "PT15M", [1, 2, 3, 6] * 24)
    )

    assert prices(reply, (DAY[0], end))["price"].tolist() == [7] * 24 + [3] * 24


def test_an_incomplete_hour_has_no_price():
    reply = document(series(*DAY, "PT15M", ["1,000"] * 7))

    assert prices(reply)["price"].tolist() == [1000]


@pytest.mark.parametrize(("quarters", "expected"), [(False, [9]), (True, [1, 2, 3, 4])])
def test_the_resolution_nearer_the_grid_wins(quarters, expected):
    reply = document(series(*DAY, "PT15M", [1, 2, 3, 4]), series(*DAY, "PT60M", [9]))

    assert prices(reply, prefer_15min=quarters)["price"].tolist() == expected


@pytest.mark.parametrize("labels", [SECOND_AUCTION, INTRADAY])
def test_another_auction_neither_replaces_nor_fills_the_day_ahead_price(labels):
    reply = document(series(*DAY, "PT60M", [9] * 24, labels), series(*DAY, "PT60M", [1, 2]))

    assert prices(reply)["price"].tolist() == [1, 2]


def in_zloty_then_euro(query, start, end):
    """Whole local days, as the platform sends them, and the day after."""
    local = (bound.tz_convert("Europe/Warsaw").normalize() for bound in (start, end))
    parts = []
    for day in pd.date_range(*local):
        name, price = ("PLN", 200) if f"{day:%F}" <= "2019-11-19" else ("EUR", 50)
        bounds = (bound.tz_convert("UTC") for bound in (day, day + pd.DateOffset(days=1)))
        label = f"<currency_Unit.name>{name}</currency_Unit.name>"
        parts.append(series(*bounds, "PT60M", [price], label, curve="A03"))
    return document(*parts)


@pytest.mark.parametrize("cache", [False, True, "held.parquet"])
def test_one_column_never_holds_two_currencies(server, cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.routes["/"] = platform(in_zloty_then_euro)

    def run(start, end, **options):
        source = EntsoeSource("PL", KEY, base_url=server.url(), **options)
        return DataPipeline([source], timezone="Europe/Warsaw").run(start, end, cache)["price"]

    with pytest.raises(ValueError, match=r"PLN from 2019-11-19 to 2019-11-19.*currency='PLN'"):
        run("2019-11-19", "2019-11-19")
    assert set(run("2019-11-20", "2019-12-31")) == {50}
    dates = "PLN from 2019-10-01 to 2019-11-19"
    for _ in range(2):
        with pytest.raises(ValueError, match=f"{dates}.*currency='EUR'"):
            run("2019-10-01", "2019-12-31")
    assert run("2019-11-19", "2019-11-20", currency="eur").tolist() == [50] * 24
    assert set(run("2019-11-10", "2019-11-20", currency="PLN")) == {200}


def test_prices_that_were_cached_in_another_currency_are_not_served(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.routes["/"] = platform(in_zloty_then_euro)
    pipeline = DataPipeline([EntsoeSource("PL", KEY, base_url=server.url())])
    with monkeypatch.context() as earlier:
        earlier.setattr(EntsoeSource, "_currency", "PLN")
        assert set(pipeline.run("2019-11-01", "2019-11-02", cache=True)["price"]) == {200}

    with pytest.raises(ValueError, match="this column is in EUR"):
        pipeline.run("2019-11-01", "2019-11-02", cache=True)


def test_plain_and_unusual_points_are_read_alike_and_in_order():
    values = {1: "1.5", 2: "2e1", 3: "-3", 4: " 4 ", 5: "", 6: "6.", 7: "7,000", "01": "9"}
    reply = document(series(*DAY, "PT60M", values, tag="price.amount"))
    commented = "<!-- <Point><position>5</position><quantity>5</quantity></Point> --></Period>"

    found = prices(reply.replace("</Period>", commented))["price"]

    assert dict(zip(found.index.hour, found, strict=True)) == {
        0: 9,
        1: 20,
        2: -3,
        3: 4,
        5: 6,
        6: 7000,
    }


def test_positions_may_have_a_thousands_comma():
    end = "2024-01-22T00:00Z"
    reply = document(series(DAY[0], end, "PT15M", {f"{n:,}": n for n in range(1, 2017)}))

    assert prices(reply, (DAY[0], end), prefer_15min=True)["price"].tolist() == [*range(1, 2017)]


def test_intraday_auctions_do_not_use_up_a_replys_series(server):
    def answer(query, start, end):
        days = pd.date_range(start, end, inclusive="left")
        kinds = [""] + [INTRADAY] * 4 * (query.get("contract_MarketAgreement.type") != "A01")
        parts = (series(d, d + 24 * HOUR, "PT60M", [1], k, "A03") for d in days for k in kinds)
        return document(*parts)

    server.routes["/"] = platform(answer)

    assert len(EntsoeSource("ES", KEY, base_url=server.url()).fetch("2024-01", "2024-01")) == 744


def test_a_control_area_has_transfer_capacities(server):
    source = EntsoeSource(
        "DE_TENNET", KEY, "transfer_capacity", neighbours="SE", base_url=server.url()
    )

    assert source.fetch(*DAY).shape == (24, 2)
    assert "10YDE-EON------1" in {request.query["in_Domain"] for request in server.requests}


def test_a_request_has_the_platforms_five_minutes_unless_told_otherwise(server):
    server.routes["/"] = lambda request: server.closing.wait(30) and ""

    with observed_by(Waits()), pytest.raises(EntsoeApiError, match=r"nothing for 0\.02 s"):
        EntsoeSource("PL", KEY, base_url=server.url(), timeout=0.02).fetch(*DAY)
    assert EntsoeSource("PL", KEY).timeout == 300


@pytest.mark.parametrize("days", [13, grids.CHUNK_DAYS, 27])
def test_no_row_is_lost_or_repeated_where_chunks_join(server, monkeypatch, days):
    monkeypatch.setattr(grids, "CHUNK_DAYS", days)

    frame = EntsoeSource("PL", KEY, base_url=server.url()).fetch("2023-01-01", "2024-12-31")

    assert frame["price"].tolist() == list(range(17_544))
    assert frame.index.equals(pd.date_range(EPOCH, periods=17_544, freq="h"))


def test_four_auctions_a_day_stay_within_the_limit_on_documents():
    def answer(query, start, end):
        days = pd.date_range(start.floor("D"), end.ceil("D"), inclusive="left")
        auctions = [(day, labels) for day in days for labels in [INTRADAY] * 3 + [""]]
        return document(*(series(d, d + 24 * HOUR, "PT60M", [1] * 24, x) for d, x in auctions))

    assert len(prices(platform(answer), ("2024-01-01", "2024-02-29"))) == 60 * 24


def test_a_minutes_quota_is_sent_at_once_and_the_next_request_waits(server):
    quota = service._quota(server.url("/quota"))

    assert [quota.book(1, now=0) for _ in range(400)] == [0] * 360 + [60] * 40


@pytest.mark.parametrize("zone", ["Europe/Warsaw", "UTC", "Asia/Tokyo", "America/New_York"])
def test_a_daily_value_is_stamped_at_the_pipelines_midnight(server, zone):
    source = EntsoeSource("PL", KEY, "load", prefix="pl", base_url=server.url())

    frame = DataPipeline([source], timezone=zone).run("2024-03-09", "2024-04-02")

    daily = frame["pl_load_forecast_daily_min"].dropna()
    days = pd.date_range("2024-03-09", "2024-04-02", tz=zone)
    assert daily.to_dict() == dict(zip(days, days.day, strict=True))
    assert source.column_periods()["pl_load_forecast_daily_min"] == "1D"


def test_values_running_at_the_start_are_reported_there_and_at_no_other_chunk(server):
    source = EntsoeSource("PL", KEY, ["installed_capacity", "load"], base_url=server.url())
    start = pd.Timestamp("2023-11-20T10:00Z")

    frame = source.fetch(start, "2024-01-31")

    capacity = frame["installed_capacity_solar"].dropna()
    assert capacity.to_dict() == {start: 2023, pd.Timestamp("2023-12-31T23:00Z"): 2024}
    assert frame["load_forecast_daily_min"][start] == 20
    assert list(frame)[:2] == ["installed_capacity_solar", "load_actual"]
    assert sum(request.query["documentType"] == "A68" for request in server.requests) == 2
    assert source.column_periods()["installed_capacity_solar"] == "YS"


def test_cached_runs_equal_uncached_ones_whatever_was_asked_before(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = EntsoeSource("PL", KEY, ["load", "installed_capacity"], base_url=server.url())
    pipeline = DataPipeline([source], timezone="Europe/Warsaw")

    for span in [
        ("2024-01-10 12:00", "2024-01-14"),
        ("2023-12-20", "2024-01-20"),
        ("2024-01-12 06:00", "2024-01-25"),
    ]:
        cached = pipeline.run(*span, cache=True)
        pd.testing.assert_frame_equal(cached, pipeline.run(*span), check_freq=False)


def test_finished_chunks_are_handed_over_before_a_failure():
    def answer(query, start, end):
        return refusal("Broken") if start.month == 2 else market(query, start, end)

    finished = []
    with serve({"/": platform(answer)}) as server:
        source = EntsoeSource("PL", KEY, base_url=server.url())
        with pytest.raises(EntsoeApiError, match="Broken"):
            finished.extend(source.fetch_chunks("2024-01-01", "2024-02-20"))

    assert len(finished) == 2
    assert all(len(frame) == (end - start) / HOUR for start, end, frame in finished)


def test_a_trace_has_the_requests_and_the_origin_but_not_the_key(server):
    source = EntsoeSource("pl", f" {KEY}\n", base_url=server.url())

    trace = wb.trace(DataPipeline([source]), start="2024-01-01", end="2024-01-31")

    report = trace.steps[0].report
    assert [request.status for request in report.requests] == [200, 200]
    assert report.provenance[0].details["area"] == "PL (10YPL-AREA-----S)"
    assert KEY not in repr([report, source, source.get_cache_config()])
    assert not any(KEY in request.target for request in server.requests)


def test_a_late_start_is_logged(caplog):
    prices(ONE_DAY, ("2023-12-25", "2024-01-01"))

    assert "starts over a day after 25 Dec 2023 00:00 UTC" in caplog.text


@pytest.mark.parametrize("status", [200, 400, 503])
def test_no_matching_data_is_no_error_at_any_status(status):
    with observed_by(waits := Waits()):
        assert prices(replace(NO_DATA, status=status)).empty
    assert not waits.seconds


def test_passing_faults_are_tried_again():
    replies = in_turn(Reply("", 503), Wire(), Reply("", 429, {"Retry-After": "30"}), ONE_DAY)
    with observed_by(waits := Waits()):
        assert len(prices(replies)) == 24

    assert waits.seconds == pytest.approx([2, 4, 30], rel=0.25)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (refusal(f"Bad token {KEY}", 401), r"401.*Bad token \*\*\*.*ENTSOE_API_KEY"),
        (refusal(f"Bad token {KEY}", 200), r"refused the request: Bad token \*\*\*"),
        (Wire(), "after 6 attempts"),
        ("<html><body>Maintenance</body></html>", "'html' document"),
        ("", "not valid XML"),
        (ONE_DAY[:-9], "not valid XML"),
        (f"<!--{' ' * 40_000}--><!DOCTYPE a><a/>".encode("utf-16"), "DTD"),
        (document(series(*DAY, "PT0M", [1])), "unknown resolution"),
        (document(series(*DAY, "PT60M", [KEY])), "malformed period"),
        (document(series(*DAY, "PT60M", ["1,5"])), "malformed period"),
        (b"PK broken", "zip archive that cannot be read"),
        (zipped(ONE_DAY, method=zipfile.ZIP_BZIP2), "not packed with deflate"),
        (zipped(*[""] * 1001), "1,000 files"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_bad_reply_is_an_error_with_its_cause_and_without_the_key(reply, cause):
    with observed_by(Waits()), pytest.raises(EntsoeApiError, match=cause) as caught:
        prices(reply)

    assert str(caught.value).startswith("ENTSO-E prices for PL from 1 Jan 2024")
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_a_zip_is_unpacked_within_the_limit(monkeypatch):
    reply = zipped(*(document(series(*DAY, "PT60M", {n: n})) for n in (1, 2)))
    assert prices(reply)["price"].tolist() == [1, 2]

    monkeypatch.setattr(documents, "MAX_REPLY_BYTES", 500)
    with pytest.raises(EntsoeApiError, match="unpacks to more than the limit"):
        prices(reply)


def test_capacity_is_asked_both_ways_for_each_neighbour(server):
    source = EntsoeSource("PL", KEY, "transfer_capacity", False, "cz, SE_4", base_url=server.url())

    frame = source.fetch(*DAY)

    ways = ("export_cz", "import_cz", "export_se_4", "import_se_4")
    assert list(frame) == [f"transfer_capacity_{way}" for way in ways]
    assert len({request.target for request in server.requests}) == 4
    assert {window(r.query) for r in server.requests} == {tuple(map(pd.Timestamp, DAY))}


def test_the_key_comes_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("ENTSOE_API_KEY", f"{KEY}\n")
    assert len(EntsoeSource("PL", type="price", base_url=server.url()).fetch(*DAY)) == 24

    monkeypatch.delenv("ENTSOE_API_KEY")
    with pytest.raises(ValueError, match="set ENTSOE_API_KEY"):
        EntsoeSource("PL", type="price")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"api_key": " "}, "no API key"),
        ({"type": []}, "`type` is empty"),
        ({"type": "prices"}, "'price'"),
        ({"country_code": "PLL"}, "not an ENTSO-E area.*PL"),
        ({"country_code": "DE"}, "not a bidding zone.*DE_LU"),
        ({"type": "transfer_capacity"}, "`neighbours`"),
        ({"neighbours": "CZ"}, "`neighbours`"),
        ({"currency": "złoty"}, "like 'EUR'"),
        ({"currency": "EUR", "type": "load"}, "only for prices"),
        ({"base_url": "http://127.0.0.1/?securityToken=abcdefgh"}, "as `api_key`"),
    ],
)
def test_bad_settings_are_refused_with_a_remedy(settings, message):
    with pytest.raises(ValueError, match=message):
        EntsoeSource(**{"country_code": "PL", "api_key": KEY} | settings)


def test_the_demo_server_gives_the_generated_market_with_its_outage():
    source = EntsoeSource("PL", KEY, ["load", "price"], True, base_url=demo.url("entsoe"))

    frame = DataPipeline([source], timezone="Europe/Warsaw").run("2024-01-01", "2024-12-31")

    expected = demo.market()[["load_actual", "load_forecast", "price"]].tz_convert("UTC")
    pd.testing.assert_frame_equal(frame, expected, check_names=False, check_freq=False)
    assert frame["load_actual"].isna().sum() == 12
