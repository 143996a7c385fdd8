"""Every fetcher against every faulty server, on generated data."""

import gzip
import io
import json
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from hashlib import md5
from itertools import count

import pandas as pd
import pytest

from tests.entsoe_platform import KEY, document, series, window
from tests.servers import Reply, Wire, serve
from tests.timeseries.sources.weather_server import Weather
from workbench import records
from workbench.authoring.records.items import RecordSource
from workbench.authoring.records.proposal.sampling import take_sample
from workbench.io.http import Client, HttpError, transport
from workbench.io.observers import Observer
from workbench.io.text import TableError
from workbench.records.sources import Fetched, fetch_rows
from workbench.timeseries import CalendarSource, DataPipeline
from workbench.timeseries.sources.benchmark import EpftoolboxBenchmarkSource
from workbench.timeseries.sources.entsoe import EntsoeApiError, EntsoeSource
from workbench.timeseries.sources.open_meteo import OpenMeteoSource

ROWS = [{"id": str(n), "name": f"plant {n}"} for n in range(40)]
CSV = "id,name\n" + "".join(f"{row['id']},{row['name']}\n" for row in ROWS)
LINES = "".join(f"{json.dumps(row)}\n" for row in ROWS)
BENCHMARK = "Date,Prices,Generation,Load\n" + "".join(
    f"2011-01-09 {hour:02}:00,{hour},1,2\n" for hour in range(24)
)
ZENODO = "/api/records/4624805"
PAGE = "<!DOCTYPE html>\n<html><body>Please sign in, then try again.</body></html>\n"
GZIP = {"Content-Encoding": "gzip"}
OK = b"HTTP/1.1 200 OK\r\n"


def prices(request):
    start, end = window(request.query)
    hours = pd.date_range(start, end, freq="h", inclusive="left")
    return document(series(start, end, "PT60M", hours.day_of_year * 24 + hours.hour))


def holidays(request):
    years = range(*(int(request.query[bound][:4]) for bound in ("validFrom", "validTo")))
    days = (f"{year + later}-02-02" for year in years for later in (0, 1))
    return json.dumps([{"startDate": day, "endDate": day} for day in days], indent=1)


def parquet():
    pd.DataFrame(ROWS).to_parquet(file := io.BytesIO())
    return file.getvalue()


def run(source, start, end, zone="UTC"):
    return DataPipeline([source], timezone=zone).run(start, end, cache=True).to_csv()


def entsoe(url, end="2024-01-02"):
    return run(EntsoeSource("PL", KEY, base_url=f"{url}/data"), "2024-01-01", end)


def weather(url, end="2024-01-02"):
    return run(OpenMeteoSource(52, 21, columns="valid", horizon=1, base_url=url), "2024-01-01", end)


def school(url, end="2024-02-03"):
    calendar = CalendarSource("DE", freq="24h", holidays=False, school_holidays=True, base_url=url)
    return run(calendar, "2024-02-01", end)


def benchmark(url):
    source = EpftoolboxBenchmarkSource("BE", "kept", base_url=url)
    return run(source, "2011-01-09", "2011-01-09", source.index_timezone)


def bulk(base, url, **settings):
    settings |= {"URL": f"{url}/data?token={KEY}", "HEADERS": {"X-Key": KEY}, "KEEP_DOWNLOAD": True}
    return [row.raw for row in fetch_rows(type("Plants", (base,), settings)())]


def by_id(url):
    class Plants(records.EskerSource):
        SOURCE_ID = "plants"
        MAX_PARALLEL_SHARDS = 2

        def fetch(self, id):
            reply = self.http_client().get(f"{url}/data", params={"id": id, "token": KEY})
            return Fetched(reply.json(), reply.url, datetime.now(UTC))

        def fetch_shards(self):
            return [lambda id=id: [self.fetch_cached(id)] for id in "abc"]

        def fetch_all(self):
            raise NotImplementedError

    return [row.raw for row in fetch_rows(Plants())]


def get(url):
    return Client({"X-Key": KEY}).get(f"{url}/data").text


def stream(url):
    with Client({"X-Key": KEY}).stream(f"{url}/data") as download:
        return b"".join(download.chunks)


def builder(url):
    sample = take_sample(RecordSource(f"{url}/data"), {}, detect=True)
    if not sample.whole:
        raise TableError(sample.problem)
    return sample.rows


@dataclass
class Fetcher:
    fetch: Callable
    body: object
    """What the healthy server sends, or a function from the request to that."""
    errors: tuple = (HttpError, TableError)
    path: str = "/data"
    streams: bool = False
    """It hands rows on as they come, so it cannot start again."""
    reads_a_format: bool = True


def from_bulk(base, body, **settings):
    return Fetcher(partial(bulk, base, **settings), body, streams=True)


NOT_JSON = (HttpError, ValueError)
FILE = f"{ZENODO}/files/BE.csv/content"
LISTING = json.dumps(
    {"files": [{"key": "BE.csv", "checksum": md5(BENCHMARK.encode()).hexdigest()}]}
)
FETCHERS = {
    "entsoe": Fetcher(entsoe, prices, (EntsoeApiError,)),
    "open-meteo": Fetcher(weather, lambda request: Weather()(request), NOT_JSON, "/v1/forecast"),
    "school holidays": Fetcher(school, holidays, (RuntimeError, ValueError), "/SchoolHolidays"),
    "zenodo record": Fetcher(benchmark, LISTING, NOT_JSON, ZENODO),
    "zenodo file": Fetcher(benchmark, BENCHMARK, NOT_JSON, FILE),
    "json": from_bulk(records.BulkJsonSource, json.dumps(ROWS, indent=1)),
    "named json": from_bulk(
        records.BulkJsonSource, json.dumps(dict(enumerate(ROWS)), indent=1), NAME_AS="key"
    ),
    "json lines": from_bulk(records.BulkJsonSource, LINES, LINES=True),
    "csv": from_bulk(records.BulkCsvSource, CSV),
    "parquet": from_bulk(records.BulkParquetSource, parquet()),
    "by id": Fetcher(by_id, lambda request: json.dumps([request.query["id"], *ROWS]), NOT_JSON),
    "get": Fetcher(get, CSV, reads_a_format=False),
    "stream": Fetcher(stream, CSV, streams=True, reads_a_format=False),
    "builder": Fetcher(builder, CSV, streams=True),
}
IN_CHUNKS = {
    "entsoe": partial(entsoe, end="2024-02-20"),
    "open-meteo": partial(weather, end="2024-07-10"),
    "school holidays": partial(school, end="2029-02-03"),
    "by id": by_id,
}


def cut(body):
    """At the end of a row, where the format has lines."""
    return body[: body.rfind(b"\n", 0, len(body) // 2) + 1 or len(body) // 2]


def cut_gzip(body):
    with gzip.GzipFile(fileobj=(file := io.BytesIO()), mode="wb") as packer:
        packer.write(cut(body))
        packer.flush()
        return file.getvalue()


def slowly(server, start, rest=b""):
    yield start
    while not server.closing.wait(0.02):
        yield rest


def length(body):
    return b"Content-Length: %d\r\n\r\n" % len(body)


CUT = "broke off|cut short"
# Each has what it makes of the right body, and what the error must say.
BEFORE_THE_BODY = {
    "429": (lambda body, _: Reply("Slow down", 429, {"Retry-After": "3"}), "429"),
    "500": (lambda body, _: Reply(cut(body), 500), "500"),
    "hang-up": (lambda body, _: Wire(), "connection failed"),
    "cut headers": (lambda body, _: Wire([OK, b"Content-Ty"]), CUT),
    "unasked 206": (lambda body, _: Reply(cut(body), 206), "not the whole"),
    "unasked 304": (lambda body, _: Reply(b"", 304), "not the whole"),
    "silence": (lambda body, server: Wire(slowly(server, b"")), "timed out"),
}
IN_THE_BODY = {
    "cut with a length": (lambda body, _: Wire([OK, length(body), cut(body)]), CUT),
    "cut chunks": (
        lambda body, _: Wire(
            [OK, b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n" % (len(cut(body)), cut(body))]
        ),
        CUT,
    ),
    "cut gzip": (lambda body, _: Reply(cut_gzip(body), headers=GZIP), CUT),
    "cut gzip with no length": (
        lambda body, _: Wire([OK, b"Content-Encoding: gzip\r\n\r\n", cut_gzip(body)]),
        CUT,
    ),
    "stall": (
        lambda body, server: Wire(slowly(server, OK + length(body) + cut(body))),
        "timed out",
    ),
    "drip": (lambda body, server: Reply(slowly(server, cut(body), b"\n")), "timed out"),
}
FAULTS = BEFORE_THE_BODY | IN_THE_BODY
SLOW = ("silence", "stall", "drip")


def with_no_length(body, _=None):
    return Wire([OK, b'ETag: "1"\r\n\r\n', body])


class Scene:
    """A fetcher, and a server that spoils the replies whose turns are listed."""

    def __init__(self, fetcher, server):
        self.fetcher, self.server = fetcher, server
        server.routes = {ZENODO: LISTING, FILE: BENCHMARK, fetcher.path: self.answer}
        self.spoil(None, ())

    def spoil(self, fault, turns):
        self.fault, self.turns, self.turn = fault, set(turns), count()

    def body(self, request):
        body = self.fetcher.body(request) if callable(self.fetcher.body) else self.fetcher.body
        return body.encode() if isinstance(body, str) else body

    def answer(self, request):
        if (turn := next(self.turn)) in self.turns:
            self.turns.remove(turn)
            return self.fault(self.body(request), self.server)
        if request.headers["If-None-Match"]:
            return Reply(status=304)
        return Reply(self.body(request), headers={"ETag": '"1"'})

    def fetch(self):
        return self.fetcher.fetch(self.server.url(""))

    def fails(self, cause):
        with pytest.raises(self.fetcher.errors, match=cause) as raised:
            self.fetch()
        assert KEY not in "".join(traceback.format_exception(raised.value))


ALWAYS = range(100)


@pytest.fixture(scope="module")
def right(tmp_path_factory):
    """What a fetcher gives with a healthy server and an empty cache."""
    known = {}

    def result(fetcher):
        if fetcher.fetch not in known:
            with pytest.MonkeyPatch.context() as patch, serve() as server:
                patch.chdir(tmp_path_factory.mktemp("healthy"))
                known[fetcher.fetch] = Scene(fetcher, server).fetch()
            assert len(known[fetcher.fetch]) > 2
        return known[fetcher.fetch]

    return result


@pytest.fixture(autouse=True)
def _own_cache_and_no_back_off(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ESKER_CACHE_DIR", "cache")
    monkeypatch.setattr("workbench.io.http.client.observer", Impatient)


class Impatient(Observer):
    def pause(self, seconds):
        pass


@pytest.fixture(params=FETCHERS)
def scene(request):
    with serve() as server:
        yield Scene(FETCHERS[request.param], server)


def shorten_timeouts(scene, monkeypatch):
    """Only while faults are due, so that a busy machine cannot time a healthy reply out."""
    start = transport.Attempt.__init__

    def impatient(attempt, url, headers, timeout, *rest):
        is_due = scene.turns and url.partition("?")[0].endswith(scene.fetcher.path)
        start(attempt, url, headers, 0.04 if is_due else timeout, *rest)

    monkeypatch.setattr(transport.Attempt, "__init__", impatient)
    monkeypatch.setattr("workbench.io.prefetch._TICK", 0.01)


@pytest.mark.parametrize("name", FAULTS)
def test_a_lasting_fault_is_named_and_leaves_nothing_short_cached(scene, right, name, monkeypatch):
    fault, cause = FAULTS[name]
    expected = right(scene.fetcher)
    if name in SLOW:
        shorten_timeouts(scene, monkeypatch)
    scene.spoil(fault, ALWAYS)

    scene.fails(cause)

    scene.spoil(None, ())
    assert scene.fetch() == expected


def test_passing_faults_are_ridden_out_until_rows_have_been_handed_on(scene, right, tmp_path):
    passing = BEFORE_THE_BODY if scene.fetcher.streams else FAULTS
    for name in passing.keys() - SLOW:
        with pytest.MonkeyPatch.context() as patch:
            (tmp_path / name).mkdir()
            patch.chdir(tmp_path / name)
            scene.spoil(passing[name][0], [0])

            assert scene.fetch() == right(scene.fetcher), name
            assert not scene.turns


def test_a_server_that_stops_in_the_same_row_each_time_is_an_error(scene, right):
    scene.spoil(lambda body, _: with_no_length(cut(body)[:-2]), ALWAYS)
    scene.fails(f"{CUT}|checksum")

    scene.spoil(None, ())
    assert scene.fetch() == right(scene.fetcher)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FETCHERS)
def test_a_body_with_no_length_is_read_if_it_shows_its_end_or_is_trusted(name, right, monkeypatch):
    with serve() as server:
        scene = Scene(FETCHERS[name], server)
        scene.spoil(with_no_length, ALWAYS)
        if name in ("json lines", "csv", "get", "stream"):
            scene.fails("add 127.0.0.1 to the environment variable WORKBENCH_TRUST_END")
        if name in ("json lines", "csv", "get", "stream", "builder"):
            monkeypatch.setenv("WORKBENCH_TRUST_END", "example.org, 127.0.0.1")

        assert scene.fetch() == right(scene.fetcher)


def test_a_document_that_shows_its_own_end_is_fetched_once():
    reply = Wire([OK, b"Content-Type: application/json\r\n\r\n{}"])
    with serve({"/": reply}) as server:
        assert Client().get(server.url()).json() == {}
    assert len(server.requests) == 1


@pytest.mark.parametrize("name", [name for name in FETCHERS if FETCHERS[name].reads_a_format])
def test_a_web_page_is_not_taken_for_data_nor_kept_in_its_place(name, right):
    with serve() as server:
        scene = Scene(FETCHERS[name], server)
        scene.spoil(lambda body, _: Reply(PAGE, headers={"Content-Type": "text/html"}), ALWAYS)
        scene.fails("HTML|text/html|web pages|checksum|not a whole Parquet")

        scene.spoil(None, ())
        assert scene.fetch() == right(scene.fetcher)


def test_a_redirect_to_another_origin_is_followed_without_the_key(scene, right):
    with serve({scene.fetcher.path: scene.body}) as other:
        scene.server.routes[scene.fetcher.path] = lambda request: Reply(
            status=307, headers={"Location": other.url(request.target)}
        )

        assert scene.fetch() == right(scene.fetcher)

    assert other.requests
    assert not any(KEY in f"{request.target} {request.headers}" for request in other.requests)


@pytest.mark.parametrize("name", IN_CHUNKS)
@pytest.mark.parametrize("fault", ["500", "cut chunks"])
def test_one_failed_chunk_fails_the_run_and_is_fetched_by_the_next(name, fault, right):
    fetcher = replace(FETCHERS[name], fetch=IN_CHUNKS[name])
    spoil, cause = FAULTS[fault]
    with serve() as server:
        scene, targets = Scene(fetcher, server), []

        def second_chunk_fails(request):
            targets.append(request.target)
            is_second = list(dict.fromkeys(targets)).index(request.target) == 1
            return spoil(scene.body(request), server) if is_second else scene.body(request)

        server.routes[fetcher.path] = second_chunk_fails
        scene.fails(cause)

        server.routes[fetcher.path] = scene.body
        assert scene.fetch() == right(fetcher)
