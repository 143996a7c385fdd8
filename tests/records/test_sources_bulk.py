import csv
import gzip
import json
from itertools import chain, islice, repeat

import pytest

from tests.servers import Reply, serve
from tests.watching import watching
from workbench.io.text import TableError
from workbench.records.sources import BulkCsvSource, BulkJsonSource, fetch_rows

ROWS = [{"city": "Łódź"}, {"city": "Köln"}]
JSON = json.dumps(ROWS, ensure_ascii=False).encode()
CSV = "city\nŁódź\nKöln\n".encode()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ESKER_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def source(url, base=BulkJsonSource, **settings):
    return type("Cities", (base,), {"URL": url, **settings})()


def raws(source):
    return [fetched.raw for fetched in fetch_rows(source)]


def cached_files(cache):
    return [path for path in cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize(("base", "data"), [(BulkJsonSource, JSON), (BulkCsvSource, CSV)])
@pytest.mark.parametrize(
    "pack",
    [
        bytes,
        gzip.compress,
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: gzip.compress(data[:6]) + gzip.compress(data[6:]),
    ],
)
def test_paths_file_urls_and_web_addresses_give_the_same_rows(tmp_path, base, data, pack):
    path = tmp_path / "my cities"
    path.write_bytes(pack(data))

    with serve({"/": Reply(bytes([byte]) for byte in pack(data))}) as server:
        for url in (path, str(path), path.as_uri(), server.url()):
            assert raws(source(url, base)) == ROWS


def test_rows_share_one_time_and_a_url_without_its_key():
    with serve({"/cities": JSON}) as server:
        cities = source(server.url("/cities?apikey=abc"), USER_AGENT="me", HEADERS={"A": "b"})
        first, second = fetch_rows(cities)

    assert first.source_url == server.url("/cities?apikey=***")
    assert (first.source_url, first.fetched_at) == (second.source_url, second.fetched_at)
    assert first.fetched_at.tzinfo is not None
    assert [server.requests[0].headers[name] for name in ("User-Agent", "A")] == ["me", "b"]
    assert cities.SOURCE_ID == "127.0.0.1/cities"


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize(
    ("base", "start", "row"),
    [(BulkJsonSource, b"[", b'{"a": "1"},'), (BulkCsvSource, b"a\n", b"1\n")],
)
def test_the_download_stops_when_the_reader_does(cache, base, start, row, keep):
    endless = Reply(chain([start], repeat(row * 1000)), headers={"ETag": '"1"'})

    with serve({"/": endless}) as server, watching() as watcher:
        rows = fetch_rows(source(server.url(), base, KEEP_DOWNLOAD=keep))
        assert [fetched.raw for fetched in islice(rows, 3)] == [{"a": "1"}] * 3
        rows.close()

        assert server.requests[0].ended.wait(10)
    assert [record.whole for record in watcher.requests] == [False]
    assert cached_files(cache) == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(CSV)[:-3], "cut short"),
        (gzip.compress(CSV) + b"junk", "damaged"),
        (b"PK\x03\x04 and more", "zip archive"),
        ("city\nKöln\n".encode("cp1252"), "not utf-8 text.*Set `ENCODING = "),
    ],
    ids=["cut", "damaged", "zip", "cp1252"],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, data, message):
    (tmp_path / "cities.csv").write_bytes(data)

    with pytest.raises(TableError, match=f"cities.csv: .*{message}"):
        raws(source(tmp_path / "cities.csv", BulkCsvSource))


def test_encoding_and_delimiter_are_used(tmp_path):
    (tmp_path / "a.csv").write_text("city:mw\nŁódź:1,5\n", "utf-16")

    cities = source(tmp_path / "a.csv", BulkCsvSource, ENCODING="utf-16", DELIMITER=":")

    assert raws(cities) == [{"city": "Łódź", "mw": "1,5"}]


def test_a_file_named_as_json_lines_may_hold_one_row(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1}\n')

    assert raws(source(tmp_path / "a.jsonl")) == [{"id": 1}]


def test_a_missing_file_or_url_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no file at .*absent\.json"):
        raws(source(tmp_path / "absent.json"))
    with pytest.raises(TypeError, match="Cities must declare a URL"):
        raws(source(None))


def test_a_kept_download_is_used_until_it_changes_or_is_damaged(cache):
    current = {"tag": '"1"', "body": JSON}

    def route(request):
        if request.headers["If-None-Match"] == current["tag"]:
            return Reply(status=304)
        return Reply(current["body"], headers={"ETag": current["tag"]})

    with serve({"/": route}) as server, watching() as watcher:
        cities = source(server.url(), KEEP_DOWNLOAD=True)
        assert raws(cities) == raws(cities) == ROWS
        [copy] = cached_files(cache)
        copy.write_bytes(copy.read_bytes().replace(b"city", b"town"))
        assert raws(cities) == ROWS
        current.update(tag='"2"', body=b'[{"city": "Oslo"}]')
        assert raws(cities) == raws(cities) == [{"city": "Oslo"}]

    assert [record.cached for record in watcher.requests] == [False, True, False, False, True]


def test_a_download_that_echoes_the_key_is_read_but_not_kept(cache):
    rows = [{"next": "/?token=echoed-key"}, *[{"next": None}] * 20_000]

    with serve({"/": Reply(json.dumps(rows), headers={"ETag": '"1"'})}) as server:
        assert raws(source(server.url("/?token=echoed-key"), KEEP_DOWNLOAD=True)) == [
            {"next": "/?token=***"},
            *rows[1:],
        ]
    assert cached_files(cache) == []


def test_real_files_are_read_as_the_standard_library_reads_them(recorded_data):
    folder = recorded_data / "records"
    sec, rockets = folder / "sec_company_tickers.json.gz", folder / "spacex_rockets_v3.json"
    yields = folder / "treasury_par_yield_2022.csv"

    assert raws(source(sec)) == list(json.loads(gzip.decompress(sec.read_bytes())).values())
    assert raws(source(rockets)) == json.loads(rockets.read_bytes())
    assert raws(source(yields, BulkCsvSource)) == [*csv.DictReader(yields.read_text().splitlines())]
