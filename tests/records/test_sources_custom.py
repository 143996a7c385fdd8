import json
import pickle
from dataclasses import FrozenInstanceError
from datetime import UTC, date, datetime, timedelta
from functools import partial
from hashlib import sha256
from itertools import count
from threading import Barrier, Event

import pytest

from tests.servers import Reply, serve
from tests.watching import watching
from workbench.engine.cancel import Cancelled
from workbench.records.sources import EskerSource, Fetched, fetch_rows, shards

NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ESKER_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def row(raw, url="memory:rows"):
    return Fetched(raw=raw, source_url=url, fetched_at=NOON)


class Details(EskerSource):
    SOURCE_ID = "test.details"

    def __init__(self, answer=lambda id: row({"id": id})):
        self.answer, self.asked = answer, []

    def fetch(self, id):
        self.asked.append(id)
        return self.answer(id)

    def fetch_all(self):
        yield self.fetch_cached("1")


class Sharded(EskerSource):
    MAX_PARALLEL_SHARDS = 3

    def __init__(self, shard, number):
        self.shards = [partial(shard, n) for n in range(number)]

    def fetch_shards(self):
        return self.shards

    def fetch_all(self):
        raise AssertionError("shards take its place")


def test_an_envelope_is_a_frozen_value():
    assert pickle.loads(pickle.dumps(row({"a": 1}))) == row({"a": 1})
    with pytest.raises(FrozenInstanceError):
        row({}).raw = 1


def test_a_cached_row_equals_the_fetched_one_and_is_reported():
    raw = {"big": 2**70, "mw": 0.1, "nested": [{"a": None}], "name": "Łódź"}
    details = Details(lambda id: row(raw))

    with watching() as watcher:
        assert details.fetch_cached("1") == details.fetch_cached("1") == row(raw)

    assert details.asked == ["1"]
    assert [(record.url, record.cached) for record in watcher.requests] == [("memory:rows", True)]


def test_a_row_that_was_cached_without_a_key_is_served_and_then_follows_edits(cache):
    Details().fetch_cached("1")
    [entry] = cache.rglob("*.json")
    stored = {
        k: v for k, v in json.loads(entry.read_text()).items() if k not in ("key", "checksum")
    }
    checksum = sha256(json.dumps(stored).encode()).hexdigest()
    entry.write_text(json.dumps(stored | {"checksum": checksum}))
    details = Details()

    assert (details.fetch_cached("1").raw, details.asked) == ({"id": "1"}, [])
    assert Details(lambda id: row({"edited": id})).fetch_cached("1").raw == {"edited": "1"}


def test_distinct_ids_never_share_an_entry_or_leave_the_folder(cache):
    ids = ["a/b", "a:b", "a_b", "A_B", "", "..", "../x", "*", "é", "e\u0301", "\0", 1, "1"]
    ids += ["x" * 5000 + end for end in "ab"]

    for _ in range(2):
        assert [Details().fetch_cached(id).raw["id"] for id in ids] == ids

    [folder] = cache.iterdir()
    assert len({path.name.casefold() for path in folder.glob("*.json")}) == len(ids)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:20],
        lambda text: "[]",
        lambda text: text.replace('"id"', '"di"'),
        lambda text: json.dumps(json.loads(text) | {"format": 2}),
    ],
)
def test_a_damaged_entry_is_fetched_again_and_mended(cache, damage):
    details = Details()
    details.fetch_cached("1")
    [entry] = cache.rglob("*.json")
    entry.write_text(damage(entry.read_text()))

    assert details.fetch_cached("1") == details.fetch_cached("1") == row({"id": "1"})
    assert details.asked == ["1", "1"]


@pytest.mark.parametrize(("age", "fetches"), [(timedelta(days=1), 1), (timedelta(0), 2)])
def test_an_entry_expires_by_when_it_was_stored(age, fetches):
    details = Details()
    details.CACHE_MAX_AGE = age

    details.fetch_cached("1")
    details.fetch_cached("1")

    assert len(details.asked) == fetches


def by_country(body="self.country", more=""):
    """A source as a notebook's cell defines it, and that notebook's variables."""
    scope = {"__name__": "__main__", "EskerSource": EskerSource, "row": row, "asked": [], "ZONE": 1}
    cell = f"""
class Prices(EskerSource):
    SOURCE_ID, COUNTRY, HEADERS = "prices", "PL", {{"X-Api-Key": "first-key"}}
    @property
    def country(self):
        return self.COUNTRY
    def fetch(self, id):
        asked.append(id)
        return row([{body}, ZONE])
    def fetch_all(self):
        {more or "pass"}
"""
    exec(compile(cell, "<ipython-input-1>", "exec"), scope)
    return scope["Prices"], scope


def test_a_cached_row_does_not_outlive_the_code_settings_or_variables_that_made_it():
    source, scope = by_country()
    assert source().fetch_cached("a").raw == ["PL", 1]

    source.COUNTRY = "DE"
    assert source().fetch_cached("a").raw == ["DE", 1]
    scope["ZONE"] = 2
    assert source().fetch_cached("a").raw == ["DE", 2]
    assert by_country("self.country.lower()")[0]().fetch_cached("a").raw == ["pl", 1]


def test_a_cached_row_does_not_outlive_an_ordinary_setting_with_a_secrets_name():
    source = by_country("self.token")[0]
    for source.token in ("bitcoin", "ethereum"):
        assert source().fetch_cached("a").raw == [source.token, 1]


def test_a_cached_row_outlives_an_edit_to_fetch_all_and_a_new_pace():
    by_country()[0]().fetch_cached("a")
    source, scope = by_country(more="yield self.fetch_cached('b')")
    source.REQUESTS_PER_SECOND = 5

    assert source().fetch_cached("a").raw == ["PL", 1]
    assert scope["asked"] == []


def test_a_row_cached_under_one_key_is_not_served_to_another_account():
    by_country()[0]().fetch_cached("a")
    source, scope = by_country()
    source.HEADERS = {"X-Api-Key": "second-key"}

    source().fetch_cached("a")

    assert scope["asked"] == ["a"]


def test_the_cache_holds_no_secret(cache):
    url = "https://example.org/?token=cache-test-key"
    details = Details(lambda id: row({"next": url if id == "echo" else None}, url))

    assert details.fetch_cached("plain").source_url == "https://example.org/?token=***"
    assert details.fetch_cached("echo").raw == {"next": url}

    [entry] = cache.rglob("*.json")
    assert "cache-test-key" not in entry.read_text()


@pytest.mark.parametrize("raw", [{"day": date(2024, 1, 1)}, {"pair": (1, 2)}, {1: "a"}])
def test_a_row_that_the_cache_would_change_is_refused(raw):
    with pytest.raises(TypeError, match="cannot be cached"):
        Details(lambda id: row(raw)).fetch_cached("1")


def test_a_cache_that_cannot_be_written_loses_no_row(cache):
    cache.write_text("a file in the folder's place")

    with pytest.warns(UserWarning, match="Set ESKER_CACHE_DIR"):
        assert Details().fetch_cached("1") == row({"id": "1"})


def test_the_default_id_is_the_class_name_but_a_cache_needs_a_declared_one():
    class Later(Sharded):
        pass

    assert (Sharded.SOURCE_ID, Later.SOURCE_ID) == ("Sharded", "Later")
    with pytest.raises(TypeError, match="Later must declare a SOURCE_ID"):
        Later(print, 0).fetch_cached("1")


def test_the_rate_limit_spaces_misses_and_not_hits():
    details = Details()
    details.REQUESTS_PER_SECOND = 0.001

    with watching() as watcher:
        for id in "1121":
            details.fetch_cached(id)

    assert watcher.waits == pytest.approx([1000], rel=0.1)


def test_shards_run_together_up_to_the_cap_and_keep_their_order():
    together, ended = Barrier(3, timeout=10), [Event() for _ in range(6)]
    running, most = set(), []

    def shard(n):
        running.add(n)
        most.append(len(running))
        together.wait()
        assert n % 3 == 2 or ended[n + 1].wait(10)
        yield from (row((n, part)) for part in "ab")
        running.remove(n)
        ended[n].set()

    rows = [fetched.raw for fetched in fetch_rows(Sharded(shard, 6))]

    assert rows == [(n, part) for n in range(6) for part in "ab"]
    assert max(most) == 3


def test_waiting_shards_hold_few_rows_and_end_with_the_reader(monkeypatch):
    monkeypatch.setattr(shards, "ROWS_AHEAD", 10)
    made, closed = {}, set()

    def shard(n):
        try:
            for made[n] in count(1):
                yield row(n)
        finally:
            closed.add(n)

    rows = fetch_rows(Sharded(shard, 9))
    for _ in range(500):
        next(rows)
    rows.close()

    assert closed == {0, 1, 2}
    assert made[1] == made[2] == 10


def test_closing_ends_a_shard_that_waits_for_a_server_and_reports_its_request():
    asked = Event()

    def stall(request):
        asked.set()
        server.closing.wait()
        return Reply()

    def shard(n):
        yield row(source.http_client().get(server.url(f"/{n}")).text)

    with serve({"/0": b"first", "/1": stall}) as server, watching() as watcher:
        source = Sharded(shard, 2)
        rows = fetch_rows(source)
        assert next(rows).raw == "first"
        assert asked.wait(10)
        rows.close()

        assert [record.whole for record in watcher.requests] == [True, False]


def test_a_shards_error_comes_after_the_rows_before_it():
    def shard(n):
        yield row(n)
        if n == 1:
            raise KeyError("lost")

    seen = []
    with pytest.raises(KeyError, match="lost"):
        seen.extend(fetched.raw for fetched in fetch_rows(Sharded(shard, 3)))
    assert seen == [0, 1]


def test_cancel_reaches_a_reader_whose_shard_is_blocked():
    released = Event()

    def shard(n):
        watcher.cancelled = True
        released.wait(10)
        yield row(n)

    with watching() as watcher, pytest.raises(Cancelled):
        list(fetch_rows(Sharded(shard, 1)))
    released.set()


def test_a_bare_dict_in_place_of_an_envelope_is_named():
    with pytest.raises(TypeError, match="Sharded yielded a dict"):
        list(fetch_rows(Sharded(lambda n: [{"id": n}], 1)))
