"""Input that is cut short or gone never takes the place of stored records."""

import gzip
import io
import json
import zipfile
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
import workbench.assets as il
from tests.servers import Reply, Wire, in_turn, serve
from workbench import records
from workbench.authoring.draft import DraftError
from workbench.authoring.timeseries.downloading import download
from workbench.io.http import HttpError
from workbench.io.http.body_end import shown_whole
from workbench.records import Fetched

CSV = b"id,v\n" + b"".join(b"k%d,%d\n" % (n, 100_000 + n) for n in range(20))
IN_A_NUMBER = CSV[: CSV.index(b"k9,") + 6]
AFTER_A_ROW = CSV[: CSV.index(b"k9,")]
UNPROVEN = "may be cut short"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ESKER_CACHE_DIR", "cache")


@pytest.fixture
def server():
    with serve({"/": CSV}) as server:
        yield server


def no_length(body):
    return Wire([b'HTTP/1.1 200 OK\r\nETag: "1"\r\n\r\n', body])


def model_of(source):
    @records.pipeline("x.y@1.0.0", source=source, entity_type="e", key="id")
    class Row:
        id: str
        v: int

        @classmethod
        def transform(cls, raw):
            return cls(**raw)

    return Row


def bulk(location, base=records.BulkCsvSource, **settings):
    return model_of(type("Rows", (base,), {"URL": location, **settings}))


def stored():
    return records.read("o/x.y.parquet").frame["v"].tolist()


ALL = list(range(100_000, 100_020))


@pytest.mark.parametrize(
    "bodies", [(IN_A_NUMBER, CSV[:30]), (IN_A_NUMBER,), (AFTER_A_ROW,), (CSV,)]
)
@pytest.mark.parametrize("on_error", ["raise", "quarantine"])
def test_a_download_that_cannot_be_shown_whole_replaces_no_output(server, bodies, on_error):
    model = bulk(server.url())
    records.run(model, "o")
    server.routes["/"] = in_turn(*map(no_length, bodies))

    with pytest.raises(HttpError, match=UNPROVEN):
        records.run(model, "o", on_error=on_error)
    assert stored() == ALL


def test_a_first_run_and_a_preview_use_it_and_say_so(server):
    server.routes["/"] = no_length(CSV)
    model = bulk(server.url(), KEEP_DOWNLOAD=True)

    assert len(wb.trace(model)["records"].frame) == 20
    with pytest.warns(UserWarning, match="may lack its last rows"):
        records.run(model, "o")

    assert stored() == ALL
    assert not list(Path("cache").rglob("*.download"))


@pytest.mark.parametrize(
    "replies",
    [
        [no_length(IN_A_NUMBER)],
        [no_length(AFTER_A_ROW), no_length(CSV)],
        [no_length(AFTER_A_ROW), no_length(CSV[:30])],
        [no_length(AFTER_A_ROW), Reply(status=410)],
    ],
)
def test_a_first_run_refuses_it_unless_it_ends_with_a_line_and_comes_again(server, replies):
    server.routes["/"] = in_turn(*replies)

    with pytest.raises(HttpError, match=UNPROVEN):
        records.run(bulk(server.url()), "o")
    assert not Path("o/x.y.parquet").exists()


@pytest.mark.filterwarnings("ignore:.*may lack its last rows")
def test_a_first_run_does_not_replace_one_that_ended_meanwhile(server):
    Path("rows.csv").write_bytes(CSV)
    overtaking = [bulk("rows.csv")]

    def route(request):
        if overtaking:
            records.run(overtaking.pop(), "o")
        return no_length(AFTER_A_ROW)

    server.routes["/"] = route

    with pytest.raises(FileExistsError, match="meanwhile"):
        records.run(bulk(server.url()), "o")
    assert stored() == ALL


@pytest.mark.filterwarnings("error")
def test_a_trusted_server_replaces_output_with_one_download(server):
    model = bulk(server.url(), TRUST_END=True)
    records.run(model, "o")
    server.routes["/"] = no_length(AFTER_A_ROW)

    records.run(model, "o")

    assert (stored(), len(server.requests)) == (ALL[:9], 2)


def test_the_first_of_many_json_lines_is_not_a_closed_document(server):
    first, second = (b'{"id": "k", "v": %d}\n' % v for v in (1, 2))
    server.routes["/"] = in_turn(first + second, no_length(first))
    model = bulk(server.url(), records.BulkJsonSource, LINES=True)
    records.run(model, "o")

    with pytest.raises(HttpError, match=UNPROVEN):
        records.run(model, "o")
    assert stored() == [1, 2]


def test_it_does_not_become_the_latest_release(server):
    model = bulk(server.url())
    records.push(model, "catalog", force_untested=True)
    server.routes["/"] = no_length(AFTER_A_ROW)

    with pytest.raises(HttpError, match=UNPROVEN):
        records.push(model, "catalog", force_untested=True)
    assert records.get("x.y", catalog="catalog")["v"].tolist() == ALL


@pytest.mark.filterwarnings("ignore:.*may lack its last rows")
def test_a_row_made_from_it_is_not_cached(server):
    class Sizes(records.EskerSource):
        SOURCE_ID = "sizes"

        def fetch(self, id):
            size = len(self.http_client().get(server.url()).content)
            return Fetched({"id": id, "v": size}, server.url(), datetime.now(UTC))

        def fetch_all(self):
            yield self.fetch_cached("a")

    server.routes["/"] = no_length(AFTER_A_ROW)
    records.run(model_of(Sizes), "o")
    server.routes["/"] = CSV

    assert Sizes().fetch_cached("a").raw["v"] == len(CSV)


@pytest.mark.parametrize("later", [no_length(AFTER_A_ROW), b"id,v\n", b""])
def test_a_wrapped_pipeline_keeps_its_table(server, later):
    asset = il.from_pipeline(
        bulk(server.url()), key="rows", destinations=[il.ParquetDestination(base_path="lake")]
    )
    assert il.DAG(asset).materialize().ok
    server.routes["/"] = later

    il.DAG(asset).materialize()

    assert pd.read_parquet("lake/rows")["v"].tolist() == ALL


def test_the_builder_makes_no_copy_of_it(server):
    server.routes["/"] = no_length(AFTER_A_ROW)

    with pytest.raises(DraftError, match=UNPROVEN):
        download(server.url())
    assert not list(Path().iterdir())


def passes(body, size=7):
    chunks = (body[start : start + size] for start in range(0, len(body), size))
    try:
        return b"".join(shown_whole(chunks, "", lines=False, excuse=lambda _: False)) == body
    except HttpError:
        return False


def zipped(body):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("rows.csv", body)
    return file.getvalue()


@pytest.mark.parametrize(
    "body",
    [
        gzip.compress(CSV),
        zipped(CSV),
        pd.DataFrame({"v": ALL}).to_parquet(),
        b'<?xml version="1.0"?><a><b>1</b><b/></a>',
        b"[]",
    ],
    ids=["gzip", "zip", "parquet", "xml", "empty array"],
)
def test_a_format_with_an_end_of_its_own_passes_only_whole(body):
    assert passes(body)
    assert not any(passes(body[:end], 999) for end in range(1, len(body)))


@given(st.lists(st.dictionaries(st.text('"\\[]{}a'), st.lists(st.text('"\\[]{}'), max_size=2))))
def test_json_passes_only_whole_whatever_its_strings_hold(value):
    body = json.dumps(value[:3]).encode()

    assert passes(body)
    assert not any(passes(body[:end]) for end in range(1, len(body)))
    assert not passes(body + b"\n" + body)


@pytest.mark.parametrize("content", [None, b"", b"id,v\n", gzip.compress(b"")])
def test_an_absent_or_empty_file_replaces_no_output(content):
    Path("rows.csv").write_bytes(CSV)
    records.run(model := bulk("rows.csv"), "o")
    Path("rows.csv").unlink()
    if content is not None:
        Path("rows.csv").write_bytes(content)

    with pytest.raises((FileNotFoundError, ValueError), match=r"no file|is empty|no rows"):
        records.run(model, "o")
    assert stored() == ALL


def by_year(workers):
    class Years(records.EskerSource):
        MAX_PARALLEL_SHARDS = workers

        def year(self, year):
            for path in sorted(Path().glob(f"{year}-*.txt")):
                yield Fetched({"id": path.stem, "v": year}, "files", datetime.now(UTC))

        def fetch_shards(self):
            return [partial(self.year, year) for year in (2023, 2024, 2025)]

        def fetch_all(self):
            raise NotImplementedError

    for name in ("2023-a", "2024-a", "2024-b"):
        Path(f"{name}.txt").touch()
    return model_of(Years)


@pytest.mark.parametrize("workers", [1, 3])
def test_a_shard_whose_pattern_no_longer_matches_replaces_no_output(workers):
    records.run(model := by_year(workers), "o")
    Path("2023-a.txt").unlink()

    with pytest.raises(records.NoRecordsError, match="2 rows where the last run had 3"):
        records.run(model, "o")
    assert stored() == [2023, 2024, 2024]

    records.run(model, "o", allow_empty=True)
    assert stored() == [2024, 2024]


def test_such_a_shard_makes_no_release_either():
    records.push(model := by_year(1), "catalog", force_untested=True)
    Path("2023-a.txt").unlink()

    with pytest.raises(records.NoRecordsError, match="2 shards gave no rows"):
        records.push(model, "catalog", force_untested=True)


def test_a_shard_that_was_always_empty_does_not_stop_an_output_from_shrinking():
    records.run(model := by_year(1), "o")
    Path("2024-b.txt").unlink()

    records.run(model, "o")

    assert stored() == [2023, 2024]


def test_an_id_that_is_not_found_does_not_end_the_ids_in_silence():
    rows = [{"id": id, "v": 1} for id in "abc"]

    class ById(records.EskerSource):
        SOURCE_ID = "ids"

        def fetch(self, id):
            return Fetched(next(row for row in rows if row["id"] == id), "", datetime.now(UTC))

        def fetch_all(self):
            return map(self.fetch_cached, "abxc")

    with pytest.raises(RuntimeError, match="StopIteration for 'x'"):
        records.run(model_of(ById), "o")
