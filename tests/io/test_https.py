"""The client, and the sources that carry a key, against a loopback server with TLS."""

import pytest

import workbench.timeseries as ts
from tests.certificates import server_context
from tests.entsoe_platform import KEY, document, platform, series
from tests.servers import Reply, in_turn, serve
from tests.timeseries.sources.weather_server import Weather
from workbench.io.http import Client, HttpError, Retry

QUICK = Retry(attempts=2, backoff=0)


@pytest.fixture
def trusted(tmp_path, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(path := tmp_path / "trusted.pem"))
    return path


@pytest.fixture
def server(trusted):
    with serve({"/": "whole"}, tls=server_context(trusted)) as server:
        yield server


def test_a_body_arrives_whole_or_in_chunks(server):
    server.routes["/chunks"] = Reply([b"x" * 100_000] * 3)

    assert server.url().startswith("https://")
    assert Client().get(server.url()).text == "whole"
    with Client().stream(server.url("/chunks")) as download:
        assert b"".join(download.chunks) == b"x" * 300_000


def test_a_body_that_breaks_off_is_fetched_again(server):
    server.routes["/"] = in_turn(Reply("wh", headers={"Content-Length": "5"}), "whole")

    assert Client(retry=QUICK).get(server.url()).text == "whole"


def test_a_body_that_stalls_times_out(server):
    def stalling():
        yield b"wh"
        server.closing.wait(30)

    server.routes["/"] = lambda request: Reply(stalling())

    with pytest.raises(HttpError, match="timed out"):
        Client(timeout=0.2, retry=Retry(attempts=1)).get(server.url())


@pytest.mark.parametrize("fault", ["unknown", "expired", "another host's"])
def test_no_key_is_sent_to_a_server_whose_certificate_is_wrong(trusted, fault):
    settings = {"expired": {"days_left": -1}, "another host's": {"address": "127.0.0.2"}}
    context = server_context(trusted, **settings.get(fault, {}))
    if fault == "unknown":
        server_context(trusted)

    with serve({"/": "whole"}, tls=context) as server, pytest.raises(HttpError) as caught:
        Client({"X-Api-Key": KEY}).get(server.url())

    assert "REQUESTS_CA_BUNDLE" in str(caught.value)
    assert "attempts" not in str(caught.value)
    assert not server.requests


def test_a_redirect_to_plain_http_does_not_take_the_key_along(server):
    with serve({"/": "plain"}) as plain:
        server.routes["/"] = Reply(status=302, headers={"Location": plain.url()})

        assert Client({"X-Api-Key": KEY}).get(server.url()).text == "plain"

    assert server.requests[0].headers["X-Api-Key"] == KEY
    assert "X-Api-Key" not in plain.requests[0].headers


def test_the_services_are_read_with_their_keys(server):
    server.routes["/api"] = platform(lambda _, *span: document(series(*span, "PT60M", range(24))))
    server.routes["/v1/forecast"] = Weather(key=KEY)
    sources = [
        ts.EntsoeSource("PL", KEY, base_url=server.url("/api")),
        ts.OpenMeteoSource(52, 21, columns="rain", horizon=1, base_url=server.url(), api_key=KEY),
    ]

    frame = ts.DataPipeline(sources, timezone="Europe/Warsaw").run("2024-01-10", "2024-01-10")

    assert frame.to_dict("list") == {"price": list(range(24)), "rain_d+1": [52] * 24}
