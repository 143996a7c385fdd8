import multiprocessing
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from itertools import count
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest

from tests.assets.storage.shelf import D1, D2, D3, MAKERS, Shelf, row
from workbench.assets.destinations import ParquetDestination
from workbench.assets.destinations.base import record_attempt
from workbench.assets.destinations.duckdb.table import DuckTable
from workbench.assets.errors import DestinationError, PartitionError, RepresentationError
from workbench.assets.partitions import ListPartitionConfig, TimePartitionConfig

FOLDERS = ["file", "csv", "parquet"]
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="the writers are forked")


@pytest.fixture(params=[*MAKERS, "s3"])
def store(request, tmp_path):
    (tmp_path / "store").mkdir()
    if request.param == "s3":
        return ParquetDestination(**request.getfixturevalue("s3_destination_options"))
    return MAKERS[request.param](tmp_path / "store")


@pytest.mark.parametrize("kind", [list, pd.DataFrame, pa.Table.from_pylist])
def test_a_window_is_split_and_each_partition_gets_its_own_record(store, kind):
    shelf, rows = Shelf(store), [row(D1, n=1), row(D1, n=2), row(D3, n=3)]
    assert shelf.counts() == {}

    shelf.write(f"{D1}..{D3}", kind(rows), run="first")

    assert shelf.rows(f"{D1}..{D3}") == rows
    assert shelf.counts() == {D1: 2, D2: 0, D3: 1}
    assert {k: (r.run_id, r.rows) for k, r in shelf.records([D1]).items()} == {D1: ("first", 2)}


@pytest.mark.parametrize("partitioned", [True, False])
def test_an_empty_result_replaces_the_rows_and_is_not_missing(store, partitioned):
    shelf, window = (Shelf(store), D1) if partitioned else (Shelf(store, None), None)
    shelf.write(window, [row(D1, n=1)])

    shelf.write(window, [])

    data, missing = shelf.read(window)
    assert (len(data), missing) == (0, [])


def test_an_empty_first_write_is_remembered(store):
    shelf = Shelf(store)
    shelf.write(D1, [])
    shelf.write(D2, [row(D2, n=1)])

    assert shelf.counts() == {D1: 0, D2: 1}
    assert shelf.read(f"{D1}..{D2}")[1] == []


def test_nothing_shows_before_the_commit_or_after_an_abort(store):
    shelf = Shelf(store)
    shelf.write(D1, [row(D1, n=1)], run="old")

    staged = shelf.stage(f"{D1}..{D2}", [row(D1, n=2), row(D2, n=2)])
    assert shelf.rows(f"{D1}..{D2}") == [row(D1, n=1)]
    staged.abort()

    assert shelf.rows(f"{D1}..{D2}") == [row(D1, n=1)]
    assert [record.run_id for record in shelf.records().values()] == ["old"]


@pytest.mark.parametrize("name", [*FOLDERS, "duckdb"])
def test_a_replacement_that_fails_partway_keeps_the_old_rows(name, tmp_path):
    shelf, old = Shelf(MAKERS[name](tmp_path)), [row(D1, n=n) for n in range(3)]
    shelf.write(D1, old)

    with pytest.raises(RepresentationError):
        shelf.write(f"{D1}..{D2}", [row(D1, n=9), row(D2, n=(n for n in ()))])

    assert shelf.rows(f"{D1}..{D2}") == old
    assert list(tmp_path.rglob("*.tmp")) == []


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([row(D1), row(D2), {"day": None}], "2 rows outside 2026-01-01.*2026-01-02, None"),
        ([{"dya": date(2026, 1, 1)}], "partitioned by the column 'day'.*dya"),
        ([{"day": "01/01/2026"}], "'01/01/2026'.*must be ISO"),
    ],
)
def test_rows_that_are_not_the_partitions_own_fail_before_the_write(store, rows, message):
    shelf = Shelf(store)
    shelf.write(D1, [row(D1)])

    with pytest.raises(PartitionError, match=message):
        shelf.write(D1, rows)

    assert shelf.rows(D1) == [row(D1)]


def test_a_read_gives_what_exists_and_names_the_rest(store):
    shelf = Shelf(store)
    assert shelf.read(D1) == (None, [D1])
    shelf.write(D2, [row(D2)])

    assert shelf.rows(f"{D1}..{D3}") == [row(D2)]
    assert shelf.read(f"{D1}..{D3}")[1] == [D1, D3]
    assert shelf.read(D3) == (None, [D3])


def test_keys_and_names_never_become_paths_or_sql(store, tmp_path):
    precious = tmp_path / "input.csv"
    precious.write_text("mine")
    keys = [str(precious), "../../..", "a/b", "a%2Fb", "None", "_x", "x" * 300, "x" * 301, "';--"]
    column = '../"; drop'
    config = ListPartitionConfig(column=column, values=keys, allow_window=True)
    shelf, rows = Shelf(store, config), [{column: key} for key in keys]

    shelf.write(f"{keys[0]}..{keys[-1]}", rows)

    assert shelf.rows(f"{keys[0]}..{keys[-1]}") == rows
    assert shelf.counts() == dict.fromkeys(keys, 1)
    assert precious.read_text() == "mine"
    assert {path.name for path in tmp_path.iterdir()} == {"input.csv", "store"}
    with pytest.raises(PartitionError, match="1 row outside"):
        shelf.write("None", [{column: None}])


@pytest.mark.parametrize(("zone", "month"), [("UTC", "2026-02"), ("America/New_York", "2026-01")])
def test_rows_are_counted_by_key_in_the_partitionings_zone(store, zone, month):
    shelf = Shelf(store, TimePartitionConfig(column="at", granularity="month", timezone=zone))
    late = datetime(2026, 1, 31, 23, 30, tzinfo=timezone(timedelta(hours=-5)))

    for _ in range(2):
        shelf.write(month, pd.DataFrame({"at": [late, late + timedelta(minutes=1)]}))

    assert shelf.counts() == {month: 2}


def test_types_survive_a_round_trip(store):
    cells = {
        "flag": False,
        "text": "",
        "large": 2**53 + 1,
        "exact": Decimal("0.123456789012345"),
        "share": 2.6,
        "at": datetime(2026, 1, 1, 5, tzinfo=UTC),
        "span": timedelta(hours=25),
        "raw": b"\x00\xff",
        "nested": {"n": 2**53 + 1, "on": date(2026, 1, 1)},
        "items": [2**53 + 1, None],
    }
    shelf, rows = Shelf(store), [row(D1, **cells), row(D1, **dict.fromkeys(cells))]
    shelf.write(D1, rows)
    shelf.write(D2, [row(D2, **dict.fromkeys(cells))])

    found = shelf.rows(f"{D1}..{D2}")

    assert found == [*rows, row(D2, **dict.fromkeys(cells))]
    assert found[0]["flag"] is False


def test_a_time_index_is_stored_and_can_be_the_partition_column(store):
    hours = pd.date_range(D1, periods=48, freq="h", tz="UTC", name="day")
    shelf = Shelf(store)

    shelf.write(f"{D1}..{D2}", pd.DataFrame({"n": range(48)}, index=hours))

    assert shelf.rows(f"{D1}..{D2}") == [{"day": at, "n": n} for n, at in enumerate(hours)]


def test_a_failure_keeps_the_data_and_ends_with_the_next_write(store):
    shelf = Shelf(store)
    shelf.write(D1, [row(D1)], run="good")
    for key in (D1, D2):
        record_attempt(store, shelf.asset, key, failure="it broke")

    found = {key: (r.run_id, r.failure) for key, r in shelf.records([D1, D2, D3]).items()}
    assert found == {D1: ("good", "it broke"), D2: (None, "it broke")}
    assert (shelf.counts(), shelf.read(D2)) == ({D1: 1}, (None, [D2]))

    shelf.write(f"{D1}..{D2}", [row(D1)])
    assert [record.failure for record in shelf.records().values()] == [None, None]


def test_threads_write_different_partitions_at_once(store):
    shelf, days = Shelf(store), [f"2026-01-0{n}" for n in range(1, 7)]

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda day: shelf.write(day, [row(day, **{day: 1})]), days))

    assert shelf.counts() == dict.fromkeys(days, 1)


@forks
@pytest.mark.parametrize("name", [*FOLDERS, "duckdb"])
def test_processes_write_different_partitions_at_once(name, tmp_path):
    shelf, fork = Shelf(MAKERS[name](tmp_path)), multiprocessing.get_context("fork")
    writers = [fork.Process(target=shelf.write, args=(day, [row(day)])) for day in (D1, D2, D3)]

    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()

    assert shelf.rows(f"{D1}..{D3}") == [row(D1), row(D2), row(D3)]


@forks
def test_a_kill_between_duckdbs_rows_and_their_record_keeps_both_old(tmp_path):
    shelf = Shelf(MAKERS["duckdb"](tmp_path))
    shelf.write(D1, [row(D1, n=1)], "old")

    def write():
        DuckTable.save_records = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        shelf.write(D1, [row(D1, n=2)], "new")

    writer = multiprocessing.get_context("fork").Process(target=write)
    writer.start()
    writer.join()

    assert writer.exitcode == -signal.SIGKILL
    assert (shelf.rows(D1), shelf.records()[D1].run_id) == ([row(D1, n=1)], "old")


def write_until_killed(shelf, renames):
    rename, left = os.replace, count(renames, -1)

    def rename_or_die(*paths):
        if not next(left):
            os.kill(os.getpid(), signal.SIGKILL)
        rename(*paths)

    os.replace = rename_or_die
    shelf.write(f"{D1}..{D2}", [row(D1, run="new", more=1), row(D2, run="new", more=1)], "new")


@forks
@pytest.mark.parametrize("name", FOLDERS)
def test_a_kill_before_any_rename_leaves_data_and_record_agreeing(name, tmp_path):
    fork, seen = multiprocessing.get_context("fork"), set()
    for renames in count():
        folder = tmp_path / str(renames)
        shelf = Shelf(MAKERS[name](folder))
        shelf.write(f"{D1}..{D3}", [row(day, run="old") for day in (D1, D2, D3)], "old")
        writer = fork.Process(target=write_until_killed, args=(shelf, renames))
        writer.start()
        writer.join()

        runs = tuple(cells["run"] for cells in shelf.rows(f"{D1}..{D3}"))
        assert runs == tuple(shelf.records()[day].run_id for day in (D1, D2, D3))
        seen.add(runs[:2])
        shelf.write(D1, [row(D1, run="next")])
        assert list(folder.rglob("*.tmp")) == []
        if writer.exitcode != -signal.SIGKILL:
            break

    assert seen == {("old", "old"), ("new", "old"), ("new", "new")}


@pytest.mark.parametrize(
    ("name", "file"), [("file", "data.pkl"), ("csv", "data.csv"), ("parquet", "data.parquet")]
)
def test_a_file_that_we_did_not_write_is_never_replaced(name, file, tmp_path):
    theirs = tmp_path / "shop" / "orders" / file
    theirs.parent.mkdir(parents=True)
    theirs.write_text("precious")

    with pytest.raises(DestinationError, match="left alone"):
        Shelf(MAKERS[name](tmp_path), None).write(None, [{"n": 1}])

    assert theirs.read_text() == "precious"


@pytest.mark.parametrize("name", [*FOLDERS, "duckdb"])
def test_the_first_stored_format_still_opens(name, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("generated_format_1.tar.gz"), tmp_path)
    shelf = Shelf(MAKERS[name](tmp_path / name))

    assert shelf.rows(D1) == [row(D1, n=1, flag=False)]
    assert [(r.run_id, r.rows) for r in shelf.records().values()] == [("sample", 1)]
    shelf.write(D1, [])
    assert shelf.counts() == {D1: 0}


@pytest.mark.parametrize("kind", [list, pa.Table.from_pylist])
def test_the_two_halves_of_a_repeated_hour_go_to_their_own_partitions(store, kind):
    shelf = Shelf(store, TimePartitionConfig(column="at", granularity="hour", allow_window=True))
    twice = [
        datetime(2024, 10, 27, 2, 30, fold=n, tzinfo=ZoneInfo("Europe/Warsaw")) for n in (0, 1)
    ]

    shelf.write("2024-10-27T00..2024-10-27T01", kind([{"at": at} for at in twice]))

    assert [len(shelf.rows(f"2024-10-27T0{hour}")) for hour in (0, 1)] == [1, 1]


def test_a_padded_date_is_found_and_replaced(store):
    shelf, rows = Shelf(store), [{"day": " 2026-01-31"}]

    for _ in range(2):
        shelf.write("2026-01-31", rows)

    assert (shelf.rows("2026-01-31"), shelf.counts()) == (rows, {"2026-01-31": 1})


def test_an_empty_frame_without_the_partition_column_blocks_nothing(store):
    shelf = Shelf(store)
    shelf.write(D1, pd.DataFrame({"n": []}))
    assert (shelf.rows(D1), shelf.counts()) == ([], {D1: 0})

    shelf.write(D2, [row(D2, n=1)])

    assert shelf.rows(f"{D1}..{D2}") == [row(D2, n=1)]


@pytest.mark.parametrize("name", ["csv", "parquet", "duckdb"])
@pytest.mark.parametrize("rows", [[{}], pd.DataFrame(index=range(2)), [{1: "a", "1": "b"}]])
def test_rows_or_columns_that_would_vanish_are_refused(name, rows, tmp_path):
    with pytest.raises(RepresentationError, match=r"without columns|Several columns"):
        Shelf(MAKERS[name](tmp_path), None).write(None, rows)


@pytest.mark.parametrize("kind", FOLDERS)
def test_keys_that_would_share_a_file_where_case_is_ignored_are_refused(tmp_path, kind):
    # Such a disk finds our folder under this name too, but only once the folder is there.
    if not Path(__file__.swapcase()).exists():
        (tmp_path / ".WORKBENCH").symlink_to(tmp_path / ".workbench")
    zones = ListPartitionConfig(column="zone", values=["de", "DE"], allow_window=True)
    shelf = Shelf(MAKERS[kind](tmp_path), zones)

    with pytest.raises(DestinationError, match="'de' and 'DE' would share a file"):
        shelf.write("de..DE", [{"zone": "de"}, {"zone": "DE"}])

    assert shelf.counts() == {}


@pytest.mark.parametrize("kind", MAKERS)
def test_looking_at_an_empty_store_makes_no_file(tmp_path, kind):
    shelf = Shelf(MAKERS[kind](tmp_path))

    assert (shelf.read(D1), shelf.records(), shelf.counts()) == ((None, [D1]), {}, {})
    assert not list(tmp_path.iterdir())
