import json
import re
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from requests.adapters import HTTPAdapter

import workbench as wb
from tests.peer import ask_peer, needs_peer, peer
from tests.servers import Reply, in_turn, serve
from tests.timeseries.sources.weather_server import MODELS, Weather, broken_off, hours, refusal
from workbench.io.http.retries import MinuteQuota
from workbench.io.observers import Observer, observed_by
from workbench.io.secrets import mask
from workbench.timeseries import DataPipeline
from workbench.timeseries.sources.open_meteo import OpenMeteoSource
from workbench.timeseries.sources.open_meteo.runs import Reading
from workbench.timeseries.sources.open_meteo.service import CALLS_A_MINUTE

WARSAW = "Europe/Warsaw"
PATH = "/v1/forecast"
POINT = {"latitude": 52, "longitude": 21}


@pytest.fixture
def server():
    with serve({PATH: Weather()}) as server:
        yield server


def source(server, **options):
    place = {} if "locations" in options else POINT
    return OpenMeteoSource(**{"columns": "run", **place, **options}, base_url=server.url(""))


def run(server, start="2024-01-10", end=None, zone=WARSAW, **options):
    return DataPipeline([source(server, **options)], timezone=zone).run(start, end or start)


def set_clock(monkeypatch, now):
    target = "workbench.timeseries.sources.open_meteo.source.time_ns"
    monkeypatch.setattr(target, lambda: pd.Timestamp(now).value)


class Waits(Observer):
    def __init__(self):
        self.seconds = []

    def pause(self, seconds):
        if seconds:
            self.seconds.append(seconds)


@pytest.mark.parametrize(
    ("model", "column", "expected"),
    [
        ("jma_seamless", "age_d+1", "212222222222222222223333"),
        ("jma_seamless", "age_d+6", "667777767777777777777777"),
        ("gfs_global", "age_d+1", "111111122222222222222222"),
    ],
)
def test_each_hour_takes_the_youngest_forecast_allowed(server, model, column, expected):
    frame = run(server, columns="age", model=model)
    assert "".join(f"{age:.0f}" for age in frame[column]) == expected


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("zone", "start", "end", "options"),
    [
        (WARSAW, "2024-03-23", "2024-04-01", {}),
        (WARSAW, "2024-10-20", "2024-10-28", {"run": "09"}),
        (WARSAW, "2024-10-20", "2024-10-28", {"temporal_resolution": "hourly_6", "horizon": 4}),
        ("America/Los_Angeles", "2024-11-01", "2024-11-04", {"run": "17"}),
        ("Asia/Kolkata", "2024-06-01", "2024-06-02", {"temporal_resolution": "hourly_3"}),
        (WARSAW, "2024-03-29", "2024-04-01", {"api": "single_runs", "run": "06"}),
    ],
)
def test_no_cell_uses_a_run_after_its_cutoff(server, model, zone, start, end, options):
    columns = ["run", "precipitation_run", "radiation_run"]
    frame = run(server, start, end, zone, model=model, strict=True, columns=columns, **options)

    days = frame.index.tz_convert(zone).tz_localize(None).normalize()
    cutoffs = days.map(hours).to_numpy() + int(options.get("run", 0))
    assert not frame.gt(cutoffs, axis=0).any(axis=None)
    assert frame.isna().sum().max() <= 1  # The hour that spring skips.


@pytest.mark.parametrize(
    ("model", "horizon"),
    [
        ("icon_eu", 3),
        ("icon_seamless", 5),
        ("icon_global", 5),
        ("ecmwf_ifs", 6),
        ("ecmwf_ifs025", 6),
        ("gfs_global", 6),
        ("jma_gsm", 6),
        ("gem_global", 5),
        ("gfs_graphcast025", 5),
    ],
)
def test_the_horizon_ends_where_the_archive_would_look_ahead(model, horizon):
    OpenMeteoSource(**POINT, model=model, timezone=WARSAW, horizon=horizon)
    with pytest.raises(ValueError, match=f"at most {horizon} days ahead in Europe/Warsaw"):
        OpenMeteoSource(**POINT, model=model, timezone=WARSAW, horizon=horizon + 1)


def test_the_defaults_fetch_a_year_within_the_limits(server):
    frame = run(server, "2024-01-01", "2024-12-31", columns=None, strict=True)

    assert frame.shape == (8784, 14 * 6)
    assert frame.index.is_monotonic_increasing
    assert frame.index.is_unique
    assert (frame.index.name, frame.columns[14]) == ("datetime", "temperature_2m_d+2")
    assert (len(server.requests), server.routes[PATH].refused) == (5, 0)


@pytest.mark.parametrize("api", ["previous_runs", "single_runs"])
def test_targets_keep_their_wall_clock_time_across_clock_changes(server, api):
    options = {"columns": "valid", "horizon": 1, "api": api}
    spring = run(server, "2024-03-29", "2024-04-02", **options)["valid_d+1"]
    autumn = run(server, "2024-10-26", "2024-10-27", **options)["valid_d+1"]

    def lead(column, row):
        return column[row] - hours(pd.Timestamp(row))

    assert [lead(spring, f"2024-03-{day} 11:00") for day in (29, 30, 31)] == [24, 23, 24]
    assert spring.index[spring.isna()].tolist() == [pd.Timestamp("2024-03-30 01:00Z")]
    rows = ["26 00:00", "26 01:00", "27 00:00", "27 01:00"]
    assert [lead(autumn, f"2024-10-{row}") for row in rows] == [24, 25, 25, 24]


@pytest.mark.parametrize(
    "options", [{}, {"api": "single_runs"}, {"temporal_resolution": "hourly_6"}], ids=str
)
def test_a_row_does_not_depend_on_the_range(server, options):
    weather = source(server, columns=["run", "valid"], timezone=WARSAW, **options)
    whole = weather.fetch("2024-03-20", "2024-04-05")
    for hour in range(0, 24, 5):
        start = pd.Timestamp("2024-03-26", tz="UTC") + pd.Timedelta(hours=hour)
        part = weather.fetch(start, start + pd.Timedelta("6h"))
        pd.testing.assert_frame_equal(part, whole.loc[start : start + pd.Timedelta("5h")])
    assert weather.fetch("2024-03-26 00:10", "2024-03-26 00:20").empty


@pytest.mark.parametrize("api", ["previous_runs", "single_runs"])
def test_a_cutoff_still_ahead_means_now(server, monkeypatch, api):
    set_clock(monkeypatch, "2024-01-10 14:37")
    weather = source(server, api=api, timezone=WARSAW, horizon=2, strict=True)

    frame = weather.fetch("2024-01-10", "2024-12-31")

    assert frame.loc["2024-01-11"].max(axis=None) == hours(pd.Timestamp("2024-01-10 12:00"))
    assert frame.max(axis=None) == hours(pd.Timestamp("2024-01-10 12:00"))
    assert frame.iloc[-1].notna().any()
    assert frame.index[-1] < pd.Timestamp("2024-01-27", tz="UTC")
    assert frame.attrs["settled_until"] == pd.Timestamp("2024-01-11", tz=WARSAW)
    assert len(server.requests) <= 4


@pytest.mark.parametrize(
    ("options", "leads"),
    [
        ({}, [25] * 6),
        ({"api": "single_runs"}, [25] * 6),
        ({"temporal_resolution": "hourly_3"}, [27] * 6),
        ({"temporal_resolution": "hourly_6", "api": "single_runs"}, [30, 29, 28, 27, 26, 25]),
    ],
    ids=str,
)
def test_a_sum_or_mean_is_on_the_start_of_its_interval(server, options, leads):
    columns = ["precipitation_valid", "radiation_valid"]
    frame = run(server, zone="UTC", columns=columns, horizon=1, strict=True, **options)

    found = frame.sub(frame.index.map(hours).to_numpy(), axis=0)

    assert found[:6].T.to_numpy().tolist() == [leads, leads]


@pytest.mark.parametrize(
    ("variable", "expected"),
    [
        ("wind_gusts_10m", (True, False)),
        ("snowfall", (True, False)),
        ("snowfall_height", (False, False)),
        ("direct_normal_irradiance", (True, True)),
        ("et0_fao_evapotranspiration", (True, True)),
        ("shortwave_radiation_instant", (False, True)),
        ("apparent_temperature", (False, True)),
        ("temperature_2m", (False, False)),
    ],
)
def test_which_variables_end_their_interval_and_which_read_radiation(variable, expected):
    assert Reading.of(variable, "ecmwf_ifs025") == expected


@pytest.mark.parametrize(
    ("now", "latest"),
    [("10 02:00", "09T18:00"), ("10 14:37", "10T06:00"), ("10 01:00", "09T12:00")],
)
def test_a_run_that_is_not_out_yet_gives_way_to_the_latest_that_is(
    server, monkeypatch, now, latest
):
    set_clock(monkeypatch, f"2024-01-{now}")
    server.routes[PATH] = Weather(published_until=f"2024-01-{latest}")

    frame = run(server, "2024-01-09", "2024-01-11", api="single_runs", horizon=1, strict=True)

    used = [min(f"{day}T00:00", latest) for day in ("09", "10", "11")]
    assert frame["run_d+1"][::24].tolist() == [hours(pd.Timestamp(f"2024-01-{at}")) for at in used]


def test_an_old_run_that_breaks_off_as_unavailable_is_missing(server):
    server.routes[PATH] = Weather(published_until="2024-01-09T18:00")

    assert len(run(server, "2024-01-09", "2024-01-10", api="single_runs")) == 24
    assert len(server.requests) == 2


def test_a_reply_that_breaks_off_under_status_200_is_asked_for_again(server):
    failure = broken_off("timeoutReached", sent='{"hourly": {"time": ["2024-')
    turns, weather = in_turn(failure, None, failure), source(server, timezone="UTC")
    server.routes[PATH] = lambda request: turns(request) or Weather()(request)

    with observed_by(Waits()):
        assert len(weather.fetch("2024-01-01", "2024-01-01")) == 24
        with pytest.raises(RuntimeError, match=r"timeoutReached.*Run again later"):
            weather.fetch("2024-01-01", "2024-01-01")

    assert len(server.requests) == 2 + 5


def test_a_key_goes_in_a_header_and_lifts_the_limit_by_the_minute(server, monkeypatch):
    server.routes[PATH] = Weather(key="a-generated-weather-key")
    with pytest.raises(ValueError, match=r"API key required.*OPENMETEO_API_KEY"):
        run(server)
    monkeypatch.setenv("OPENMETEO_API_KEY", "a-generated-weather-key")
    with pytest.raises(ValueError, match="key is invalid"):
        run(server, api_key="another-generated-key")

    with observed_by(paused := Waits()):
        source(server, columns=None, timezone=WARSAW).fetch("2023-01-01", "2025-06-30")

    assert (server.routes[PATH].calls > 600, paused.seconds) == (True, [])
    assert not any("generated" in request.target for request in server.requests)
    assert mask("a-generated-weather-key") == "***"


def test_a_key_chooses_the_customers_host_and_is_never_saved(tmp_path, monkeypatch):
    free, paid = OpenMeteoSource(**POINT), OpenMeteoSource(**POINT, api_key="a-generated-key")

    DataPipeline([free, paid]).save(path := tmp_path / "pipeline.yaml")

    assert free._service.url == "https://previous-runs-api.open-meteo.com/v1/forecast"
    assert paid._service.url == "https://customer-previous-runs-api.open-meteo.com/v1/forecast"
    assert free.get_cache_config() == paid.get_cache_config()
    assert re.findall("api_key.*", path.read_text()) == ["api_key: ${OPENMETEO_API_KEY}"]


def test_a_file_may_name_another_host_only_while_there_is_no_key(tmp_path, monkeypatch):
    pipeline = DataPipeline([OpenMeteoSource(**POINT, base_url="https://weather.example")])
    pipeline.save(path := tmp_path / "pipeline.yaml")

    assert DataPipeline.load(path).sources == pipeline.sources
    monkeypatch.setenv("OPENMETEO_API_KEY", "a-generated-key")
    with pytest.raises(ValueError, match="would send a key"):
        DataPipeline.load(path)


def test_a_run_that_the_archive_lacks_is_a_reported_gap(server, caplog):
    server.routes[PATH] = Weather(lacking=["2024-01-07T00:00", "2024-01-10T00:00"])

    frame = run(server, "2024-01-01", "2024-01-10", api="single_runs")

    assert (len(frame), frame["run_d+5"].isna().sum()) == (9 * 24, 24)
    assert "240 of 1,200 forecasts (20.0%)" in caplog.text
    with pytest.raises(ValueError, match=r"start on 2026-04-02.*hindcasts.*strict=False"):
        run(server, api="single_runs", strict=True)


def test_places_are_combined_by_weight_and_directions_on_a_circle(server):
    frame = run(
        server,
        locations="a:35:0:1, b:1:0:1, c:0:0:2,",
        agg=["mean", "max"],
        keep_locations=True,
        columns=["rain", "direction"],
        horizon=1,
        prefix="w",
    )
    assert list(frame.iloc[0].items())[:5] == [
        ("w_rain_mean_d+1", 9),
        ("w_direction_mean_d+1", 0),
        ("w_rain_max_d+1", 35),
        ("w_a_rain_d+1", 35),
        ("w_a_direction_d+1", 350),
    ]


def test_a_gap_at_one_place_is_a_gap_in_every_aggregate(server):
    server.routes[PATH] = lambda request: (
        refusal("The requested model run is not available")
        if request.query["latitude"] == "1.0"
        else Weather()(request)
    )
    kinds = ["mean", "median", "min", "max", "sum"]
    frame = run(
        server,
        locations="a:1:0,b:2:0",
        agg=kinds,
        keep_locations=True,
        api="single_runs",
        horizon=1,
    )
    assert list(frame.dropna(axis=1, how="all")) == ["b_run_d+1"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({}, "either"),
        ({"latitude": 1}, "either"),
        ({**POINT, "locations": "a:1:2"}, "either"),
        ({"latitude": 91, "longitude": 0}, "latitude"),
        ({"latitude": np.nan, "longitude": 0}, "latitude"),
        ({**POINT, "run": "6"}, "'00' to '23'"),
        ({**POINT, "run": 6}, "`run`"),
        ({**POINT, "run": "03", "api": "single_runs"}, "multiple of 6"),
        ({**POINT, "horizon": True}, "`horizon`"),
        ({**POINT, "horizon": 15, "api": "single_runs"}, "at most 14"),
        ({**POINT, "model": "icon_d2", "timezone": WARSAW}, "single_runs"),
        ({**POINT, "model": "icon_eu,gfs_global"}, "not one name"),
        ({**POINT, "base_url": "http://anna:secret@127.0.0.1"}, "key or password"),
        ({**POINT, "base_url": "127.0.0.1"}, "http://"),
        ({**POINT, "columns": []}, "one or more"),
        ({**POINT, "agg": "mean"}, "`locations`"),
        ({"locations": "a:1:2", "keep_locations": True}, "needs `agg`"),
        ({"locations": "a:1:2, a:3:4"}, "twice"),
        ({"locations": "a:52,2:21,0"}, "name:latitude:longitude"),
        ({"locations": "a b:1:2"}, "only letters"),
        ({"locations": "a:1:200"}, "±180"),
        ({"locations": {"a": {"lat": 1, "lon": 2}}}, "takes latitude"),
        ({"locations": "a:1:2:1, b:1:2", "agg": "mean"}, "every place"),
        ({"locations": "a:1:2:0", "agg": "mean"}, "above 0"),
        ({"locations": "a:1:2:1", "agg": "max"}, "only to the mean"),
        ({"locations": "a:1:2", "agg": "max", "columns": "wind_direction_10m"}, "Add 'mean'"),
    ],
)
def test_a_bad_setting_is_explained(options, reason):
    with pytest.raises(ValueError, match=reason):
        OpenMeteoSource(**options)


def test_the_zone_comes_from_the_pipeline_and_is_part_of_the_cache_key(server):
    weather = source(server)
    with pytest.raises(ValueError, match="needs a time zone"):
        weather.fetch("2024-01-01", "2024-01-02")

    DataPipeline([weather], timezone=WARSAW)

    assert weather.timezone is None
    assert json.loads(json.dumps(weather.get_cache_config()))["timezone"] == WARSAW


def test_a_proxy_is_never_shown_and_never_bypassed(server):
    with serve({PATH: Weather()}) as proxy:
        url = proxy.url("").replace("://", "://anna:pr0xy-pass@")
        weather = source(server, timezone="UTC", proxy_url=url)
        assert len(weather.fetch("2024-01-01", "2024-01-01")) == 24
        assert proxy.requests[0].target.startswith(server.url(PATH))
        assert proxy.requests[0].headers["Proxy-Authorization"].startswith("Basic ")
        proxy.routes[PATH] = Reply("Wrong password pr0xy-pass", 407)
        with pytest.raises(OSError, match="407") as caught:
            weather.fetch("2024-01-01", "2024-01-01")

    assert "pr0xy" not in f"{weather!r} {weather.get_cache_config()} {caught.value}"
    assert mask("pr0xy-pass") == "***"
    assert not server.requests


@pytest.mark.parametrize(
    ("reason", "waits"),
    [("Too many concurrent requests", [2, 4]), ("Minutely API request limit exceeded.", [60, 60])],
)
def test_a_passing_refusal_is_waited_out(server, reason, waits):
    turns = in_turn(refusal(reason, 429), refusal(reason, 429), None)
    server.routes[PATH] = lambda request: turns(request) or Weather()(request)

    paused = Waits()
    with observed_by(paused):
        frame = source(server, timezone="UTC").fetch("2024-01-01", "2024-01-01")

    assert len(frame) == 24
    assert paused.seconds == pytest.approx(waits, rel=0.26)


@pytest.mark.parametrize(
    ("reply", "error", "reason"),
    [
        (refusal("Daily API request limit exceeded.", 429), RuntimeError, "Daily"),
        (refusal("Hourly API request limit exceeded.", 429), RuntimeError, "Hourly"),
        (refusal("No such variable", 200), ValueError, "No such variable"),
        ("<html>Sign in</html>", ValueError, "not JSON"),
        ("[]", ValueError, "not a table"),
        ('{"hourly": {"time": []}}', ValueError, "lacks 'run_previous_day1'"),
    ],
)
def test_a_lasting_refusal_fails_at_once(server, reply, error, reason):
    server.routes[PATH] = reply
    with pytest.raises(error, match=reason):
        run(server)
    assert len(server.requests) == 1


def test_calls_past_a_minutes_worth_wait_for_the_oldest_to_lapse():
    quota = MinuteQuota("Open-Meteo", CALLS_A_MINUTE)
    asked = [(400, 0), (200, 10), (1, 15), (400, 60), (1, 61)]
    assert [quota.book(calls, now) for calls, now in asked] == [0, 0, 45, 0, 9]


def test_a_long_fetch_waits_before_it_would_pass_the_rate_limit(server):
    class Stop(Observer):
        def pause(self, seconds):
            if seconds:
                raise InterruptedError

    weather = source(server, columns=None, timezone=WARSAW)
    with observed_by(Stop()), pytest.raises(InterruptedError):
        weather.fetch("2023-01-01", "2025-12-31")
    assert 500 < server.routes[PATH].calls <= 600


def test_finished_chunks_are_handed_over_before_a_failure(server):
    server.routes[PATH] = lambda request: (
        refusal("broken") if request.query["start_date"] > "2024-06" else Weather()(request)
    )
    chunks = source(server, timezone="UTC").fetch_chunks("2024-01", "2024-07")
    assert [len(next(chunks)[2]) for _ in range(2)] == [90 * 24, 90 * 24]
    with pytest.raises(ValueError, match="broken"):
        next(chunks)


def test_a_trace_keeps_the_requests_and_the_cutoff(server):
    pipeline = DataPipeline([source(server, api="single_runs")], timezone=WARSAW)
    step = wb.trace(pipeline, start="2024-01-01", end="2024-01-09").steps[0]
    assert [request.status for request in step.report.requests] == [200] * 9
    assert step.report.provenance[0].details["cutoff"] == f"00:00 UTC on each row's day in {WARSAW}"


@pytest.mark.parametrize("api", ["previous_runs", "single_runs"])
def test_a_cached_run_equals_an_uncached_one(server, tmp_path, monkeypatch, api):
    monkeypatch.chdir(tmp_path)
    pipeline = DataPipeline([source(server, api=api, columns=["run", "valid"])], timezone=WARSAW)
    expected = pipeline.run("2024-03-20", "2024-04-05")
    pipeline.run("2024-03-25", "2024-03-30", cache=True)
    pipeline.run("2024-03-20", "2024-04-05", cache=True)
    server.requests.clear()

    pd.testing.assert_frame_equal(pipeline.run("2024-03-20", "2024-04-05", cache=True), expected)
    assert not server.requests


@needs_peer
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"temporal_resolution": "hourly_6"},
        {"agg": ["max", "mean", "median"], "keep_locations": True, "prefix": "w"},
        {"agg": "mean", "locations": "a:35:2:3,b:3:4:1"},
    ],
    ids=str,
)
def test_rows_columns_and_aggregates_equal_the_peers(server, monkeypatch, options):
    send = HTTPAdapter.send

    def send_to_loopback(adapter, request, **settings):
        request.url = server.url(f"{PATH}?{urlsplit(request.url).query}")
        return send(adapter, request, **settings | {"proxies": {}})

    monkeypatch.setattr(HTTPAdapter, "send", send_to_loopback)
    shared = {"locations": "a:1:2,b:3:4", "columns": ["valid", "wind_direction_10m"], "horizon": 2}
    settings = shared | {"timezone": "UTC"} | options
    span = pd.Timestamp("2024-01-10", tz="UTC"), pd.Timestamp("2024-01-12", tz="UTC")

    expected = ask_peer(lambda: peer.OpenMeteoSource(**settings).fetch(*span))

    pd.testing.assert_frame_equal(
        source(server, **settings).fetch(*span), expected, check_freq=False
    )


def replay(server, recorded_data, name, status=200):
    server.routes[PATH] = Reply((recorded_data / "open-meteo" / name).read_bytes(), status)
    return json.loads(server.routes[PATH].body).get("hourly")


def test_a_recorded_reply_gives_its_values(server, recorded_data, monkeypatch):
    set_clock(monkeypatch, "2026-10-03 18:30")
    replay(server, recorded_data, "previous_runs_temperature.json")
    options = {"columns": "temperature_2m", "model": "gfs_global", "horizon": 1}
    frame = run(server, "2026-10-01", zone="UTC", **options)
    assert frame["temperature_2m_d+1"].tolist() == [14.2, 12.9, 12.1]


def test_a_recorded_reply_in_local_time_is_read_at_its_one_offset(server, recorded_data):
    hourly = replay(server, recorded_data, "previous_runs_dst_autumn_new_york.json")
    hourly["precipitation_previous_day2"] = list(range(72))  # It hardly rained.
    server.routes[PATH] = json.dumps(json.loads(server.routes[PATH].body) | {"hourly": hourly})
    options = {"columns": "precipitation", "model": "gfs_global", "horizon": 1}
    frame = run(server, "2025-11-01", zone="America/New_York", **options)
    # Noon on 2 November is 17:00 UTC, which the reply labels 13:00, and its rain 14:00.
    assert frame.loc["2025-11-01 16:00", "precipitation_d+1"] == 24 + 14


def test_recorded_nulls_are_gaps(server, recorded_data):
    hourly = replay(server, recorded_data, "forecast_12_models.json")
    names = list(hourly)[1:]
    frame = run(server, "2025-11-24", zone="UTC", columns=names, api="single_runs")
    firsts = {name: 120 + Reading.of(name, "").ends_interval for name in names}
    expected = np.array([hourly[name][at : at + 24] for name, at in firsts.items()], float).T
    assert np.isnan(expected).any()
    np.testing.assert_array_equal(frame.filter(like="d+5"), expected)


def test_a_recorded_refusal_is_quoted(server, recorded_data):
    replay(server, recorded_data, "error_out_of_range.json", 400)
    with pytest.raises(ValueError, match="out of allowed range from 2016-01-01"):
        run(server)


@pytest.mark.parametrize(
    ("start", "end", "rows"),
    [
        ("2024-01-10", "2024-01-12", 72),
        ("2024-01-09", "2024-01-14", 96),
        ("2024-01-13", "2024-01-14", 0),
    ],
)
def test_a_cached_run_equals_an_uncached_one_where_runs_are_lacking(
    server, tmp_path, monkeypatch, caplog, start, end, rows
):
    monkeypatch.chdir(tmp_path)
    server.routes[PATH] = Weather(lacking=[f"2024-01-{day}T00:00" for day in (11, 13, 14)])
    pipeline = DataPipeline([source(server, api="single_runs", horizon=1)], timezone=WARSAW)
    pipeline.run("2024-01-10", "2024-01-11", cache=True)

    expected = pipeline.run(start, end)

    assert len(expected) == rows
    for _ in ("filling", "warm"):
        caplog.clear()
        pd.testing.assert_frame_equal(pipeline.run(start, end, cache=True), expected)
        assert ("has no rows" in caplog.text) == (not rows)
