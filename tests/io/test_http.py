import gzip
import logging
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from itertools import repeat
from threading import current_thread

import pytest

from tests.servers import Reply, Wire, in_turn, serve
from tests.watching import watching
from workbench.engine.cancel import Cancelled
from workbench.io.http import Client, HttpError, RateLimit, Retry

KEY = "k3y/of+the-test"
ONCE = Retry(attempts=1)
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture
def watcher():
    with watching() as watcher:
        yield watcher


@pytest.fixture
def server():
    with serve() as server:
        yield server


def drip(server, start=b""):
    yield start
    while not server.closing.wait(0.01):
        yield b"x"


def test_a_request_is_sent_with_its_settings_and_reported_once(server, watcher):
    server.routes["/"] = '{"city": "Łódź"}'

    response = Client({"Accept": "a/b"}).get(server.url("/?a=1"), params={"b": [2, 3], "c": None})

    assert response.json() == {"city": "Łódź"}
    assert response.text == '{"city": "Łódź"}'
    assert server.requests[0].target == "/?a=1&b=2&b=3"
    assert server.requests[0].headers["Accept"] == "a/b"
    [record] = watcher.requests
    assert (record.status, record.size, record.whole, record.error) == (200, 19, True, None)


def test_passing_faults_are_retried_with_growing_waits(server, watcher):
    cut = Reply(b"ha", headers={"Content-Length": "4"})
    server.routes["/"] = in_turn(Reply(status=503), Wire(), cut, b"half")

    assert Client().get(server.url()).content == b"half"
    assert watcher.waits == pytest.approx([0.5, 1, 2], rel=0.25)
    assert [(record.status, record.retries) for record in watcher.requests] == [(200, 3)]


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_sets_the_wait(server, watcher, as_date):
    asked = formatdate(time.time() + 100, usegmt=True) if as_date else "100"
    server.routes["/"] = in_turn(Reply(status=429, headers={"Retry-After": asked}), b"ok")

    assert Client().get(server.url()).content == b"ok"
    assert watcher.waits == pytest.approx([100], abs=20)


def test_a_wait_past_the_limit_is_reported_and_not_sat_through(server, watcher):
    server.routes["/"] = Reply(status=429, headers={"Retry-After": "3600"})

    with pytest.raises(HttpError, match=r"429 Too Many Requests.*wait of 3,600 s"):
        Client().get(server.url())
    assert watcher.waits == []


def test_a_refusal_carries_its_body_and_is_not_retried(server, watcher):
    server.routes["/"] = Reply("<text>No matching data</text>", 400)

    with pytest.raises(HttpError, match=r"400 Bad Request \('No matching data'\)") as raised:
        Client().get(server.url())

    assert (raised.value.status, raised.value.body) == (400, "<text>No matching data</text>")
    assert len(server.requests) == 1
    assert watcher.requests[0].error == str(raised.value)


def test_a_callers_rule_has_the_last_word_on_retries(server, watcher):
    server.routes["/"] = in_turn(Reply("busy", 400), Reply("daily limit", 429))
    retry = Retry(rule=lambda error, wait: 7 if error.body == "busy" else None)

    with pytest.raises(HttpError, match=r"after 2 attempts.*daily limit"):
        Client(retry=retry).get(server.url())
    assert watcher.waits == [7]


@pytest.mark.parametrize(
    "reply",
    [
        Reply(b"half", headers={"Content-Length": "8"}),
        Wire([b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"]),
        Reply(gzip.compress(b"half")[:-4], headers=GZIP),
    ],
)
def test_a_stream_that_breaks_off_is_an_error_and_does_not_start_again(server, watcher, reply):
    server.routes["/"] = reply

    with Client().stream(server.url()) as download:
        assert next(download.chunks) == b"half"
        with pytest.raises(HttpError, match=r"GET http.* (broke off|cut short)"):
            next(download.chunks)

    assert len(server.requests) == 1
    assert watcher.requests[0].error


@pytest.mark.parametrize("part", ["silence", "headers", "body"])
def test_a_server_that_stalls_or_drips_meets_the_timeout(server, part):
    server.routes["/"] = {
        "silence": lambda request: server.closing.wait() and Wire(),
        "headers": Wire(drip(server, b"HTTP/1.1 200 OK\r\nSlow: ")),
        "body": Reply(drip(server)),
    }[part]

    with pytest.raises(HttpError, match=r"timed out.* 0.15 s"):
        Client(timeout=0.15, retry=ONCE).get(server.url())


def test_cancel_ends_a_wait_for_a_silent_server(server, watcher):
    def cancel_and_stall(request):
        watcher.cancelled = True
        server.closing.wait()
        return Wire()

    server.routes["/"] = cancel_and_stall

    with pytest.raises(Cancelled):
        Client().get(server.url())


def test_leaving_a_stream_ends_the_download(server, watcher):
    server.routes["/"] = Reply(repeat(b"x" * 10_000))

    with Client().stream(server.url()) as download:
        next(download.chunks)

    assert server.requests[0].ended.wait(10)
    assert [(record.whole, record.error) for record in watcher.requests] == [(False, None)]


def test_progress_rises_to_the_whole(server, watcher):
    server.routes["/"] = bytes(500_000)

    Client().get(server.url())

    assert watcher.fractions[0] < watcher.fractions[-1] == 1


@pytest.mark.parametrize(
    "reply",
    [
        Reply(headers={"Content-Length": "5000"}),
        Reply(repeat(b"x" * 600)),
        Reply(gzip.compress(bytes(5000)), headers=GZIP),
    ],
)
def test_a_body_past_the_size_limit_is_refused(server, reply):
    server.routes["/"] = reply

    with pytest.raises(HttpError, match="limit of 1,000 bytes"):
        Client(max_bytes=1000).get(server.url())
    assert len(server.requests) == 1


def test_the_proxy_comes_from_the_environment(server, monkeypatch):
    with serve({"/rows": b"through the proxy"}) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url(""))
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.delenv("NO_PROXY", raising=False)

        assert Client().get(server.url("/rows")).content == b"through the proxy"
    assert server.requests == []


def test_secrets_follow_a_redirect_only_within_their_origin(server):
    with serve({"/c": b"moved"}) as other:

        def onward(base):
            def route(request):
                query = request.target.partition("?")[2]
                return Reply(status=302, headers={"Location": f"{base}{query}"})

            return route

        server.routes = {"/a": onward("/b?"), "/b": onward(other.url("/c?Signature=theirs&"))}
        client = Client({"X-Odd-Name": "private", "User-Agent": "mine"})
        url = server.url("/a").replace("//", "//ann:password1@")

        assert client.get(url, params={"token": KEY, "day": 2}).content == b"moved"

    within, beyond = server.requests[1], other.requests[0]
    assert (within.query["token"], within.headers["X-Odd-Name"]) == (KEY, "private")
    assert "Authorization" in within.headers
    assert beyond.query == {"Signature": "theirs", "day": "2"}
    assert not {"X-Odd-Name", "Authorization"} & set(beyond.headers)
    assert beyond.headers["User-Agent"] == "mine"


@pytest.mark.parametrize(
    ("location", "message"), [("/", "more than 10 times"), ("file:///rows", "no web address")]
)
def test_a_redirect_that_leads_nowhere_is_refused(server, location, message):
    server.routes["/"] = Reply(status=302, headers={"Location": location})

    with pytest.raises(HttpError, match=message):
        Client().get(server.url())


def test_a_redirects_own_body_is_not_read_and_the_callers_cookie_stays(server):
    server.routes["/"] = Reply(repeat(b"x" * 10_000), 302, {"Location": "/on"})
    server.routes["/on"] = lambda request: request.headers["Cookie"]

    assert Client({"Cookie": "a=1"}, retry=ONCE).get(server.url()).text == "a=1"


def test_no_proxy_applies_to_each_host_of_a_redirect(server, monkeypatch):
    server.routes["/on"] = b"direct"
    direct = server.url("/on").replace("127.0.0.1", "localhost")
    with serve({"/": Reply(status=302, headers={"Location": direct})}) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url(""))
        monkeypatch.setenv("no_proxy", f"localhost:{server.server_port}")

        assert Client().get(server.url()).content == b"direct"
    assert [request.path for request in proxy.requests] == ["/"]


def test_netrc_does_not_replace_the_callers_login(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login ann password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server.routes["/"] = lambda request: request.headers["Authorization"]

    assert Client({"Authorization": "Mine"}).get(server.url()).text == "Mine"


@pytest.mark.parametrize("fault", ["echo", "hang up", "timeout", "odd headers", "bad header"])
def test_no_error_log_or_record_holds_a_secret(server, watcher, caplog, fault):
    header = "h3ader-of-the-test"
    server.routes["/"] = {
        "echo": lambda request: Reply(f"bad {KEY} {header} {request.target}", 401),
        "timeout": lambda request: server.closing.wait() and Wire(),
        "odd headers": Wire([b"HTTP/1.1 401 No\r\nno colon here\r\n\r\n"]),
    }.get(fault, Wire())
    value = f"Bearer {header}" + ("\nmore" if fault == "bad header" else "")
    client = Client({"Authorization": value}, timeout=0.2, retry=ONCE)

    with caplog.at_level(logging.DEBUG), pytest.raises(HttpError) as raised:
        client.get(server.url(), params={"securityToken": KEY})

    error = raised.value
    said = (
        f"{traceback.format_exception(error)}{vars(error)}{caplog.text}{watcher.requests}{client}"
    )
    assert "securityToken=***" in str(error)
    assert "k3y" not in said
    assert "h3ader" not in said
    assert error.__context__ is None


def test_a_header_from_an_unset_variable_is_named(server):
    with pytest.raises(TypeError, match="X-Api-Key must be text, got NoneType"):
        Client({"X-Api-Key": None}).get(server.url())


def test_a_page_in_place_of_json_is_named(server):
    server.routes["/"] = Reply("<html>", headers={"Content-Type": "text/html"})

    with pytest.raises(ValueError, match=r"\(text/html\) is not JSON"):
        Client().get(server.url()).json()


def test_a_rate_limit_gives_each_request_its_turn(server, watcher):
    server.routes["/"] = b"ok"
    client = Client(rate_limit=RateLimit(per_second=0.001))

    for _ in range(3):
        client.get(server.url())

    assert watcher.waits == pytest.approx([1000, 2000], rel=0.1)


def test_a_connection_is_used_again(server):
    # The server has a thread for each connection.
    server.routes["/"] = lambda _: Reply(
        current_thread().name, headers={"Connection": "keep-alive"}
    )

    assert Client().get(server.url()).text == Client().get(server.url()).text


def test_threads_share_a_client(server):
    server.routes["/"] = lambda request: Reply(
        request.query["n"], 200, {"Connection": "keep-alive"}
    )
    client = Client(retry=ONCE)

    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: client.get(server.url(), params={"n": n}).json(), range(60))

    assert list(answers) == list(range(60))
