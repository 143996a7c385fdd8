import signal
from datetime import date, datetime
from decimal import Decimal
from threading import Timer

import duckdb
import pandas as pd
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from tests.assets.storage.shelf import D1, D2, D3, MAKERS, Shelf, row
from workbench.assets.destinations import DuckDBDestination, ParquetDestination
from workbench.assets.errors import DestinationError, RepresentationError, SchemaError
from workbench.io.secrets import mask


@pytest.fixture(params=["parquet", "duckdb"])
def store(request, tmp_path):
    return MAKERS[request.param](tmp_path)


def test_a_full_replace_takes_the_new_columns(store):
    shelf = Shelf(store, None)
    shelf.write(None, [{"n": 1}])

    shelf.write(None, [{"name": "a"}])

    assert shelf.rows() == [{"name": "a"}]


def test_a_partition_write_widens_the_table_without_loss(store):
    shelf = Shelf(store)
    shelf.write(D1, [row(D1, n=3, price=Decimal("10.5"), note=None)], run="first")

    shelf.write(D2, [row(D2, n=2.6, price=Decimal("0.123456789012"), note="x", extra=True)])
    shelf.write(D3, [row(D3, n=1)])

    assert shelf.rows(f"{D1}..{D3}") == [
        row(D1, n=3, price=Decimal("10.5"), note=None, extra=None),
        row(D2, n=2.6, price=Decimal("0.123456789012"), note="x", extra=True),
        row(D3, n=1, price=None, note=None, extra=None),
    ]
    assert shelf.records()[D1].run_id == "first"


@pytest.mark.parametrize("first", [D1, D2])
@pytest.mark.parametrize("blank", [{"day": [], "n": []}, [row(D2, n=float("nan"))]])
def test_a_frames_column_without_values_takes_the_type_of_the_others(store, blank, first):
    shelf, writes = Shelf(store), {D1: [row(D1, n="text")], D2: pd.DataFrame(blank)}

    for day in sorted(writes, key=first.__ne__):
        shelf.write(day, writes[day])

    assert [cells["n"] for cells in shelf.rows(f"{D1}..{D2}")] == ["text"] + [None] * len(
        writes[D2]
    )


def test_integers_widen_to_decimals(store):
    shelf = Shelf(store)
    shelf.write(D1, [row(D1, n=2**62)])
    shelf.write(D2, [row(D2, n=Decimal("1.5"))])

    assert [cells["n"] for cells in shelf.rows(f"{D1}..{D2}")] == [2**62, Decimal("1.5")]


@pytest.mark.parametrize(("old", "new"), [(2**53 + 1, 0.5), (0.5, 2**53 + 1), (1, "1")])
def test_a_partition_write_that_would_change_a_value_fails(store, old, new):
    shelf = Shelf(store)
    shelf.write(D1, [row(D1, n=old)])

    with pytest.raises(SchemaError, match="'n'"):
        shelf.write(D2, [row(D2, n=new)])

    assert shelf.rows(f"{D1}..{D2}") == [row(D1, n=old)]
    shelf.write(f"{D1}..{D2}", [row(D2, n=new)])
    assert shelf.rows(f"{D1}..{D2}") == [row(D2, n=new)]


@pytest.mark.parametrize("cells", [(date(2026, 1, 1), datetime(2026, 1, 1, 5)), (0.5, True)])
def test_a_column_of_mixed_types_is_refused(store, cells):
    with pytest.raises(RepresentationError, match=r"'n'.*mixes"):
        Shelf(store, None).write(None, [{"n": cell} for cell in cells])


def test_pandas_and_duckdb_read_a_folder_whose_first_partitions_are_empty_or_null(tmp_path):
    shelf, folder = Shelf(ParquetDestination(base_path=tmp_path)), tmp_path / "shop" / "orders"
    shelf.write(D1, [])
    staged_earlier = shelf.stage(D2, pd.DataFrame([row(D2, n=None)]))
    shelf.write(D3, [row(D3, n=2.5, name="a")])
    staged_earlier.commit()
    unfinished = shelf.stage(D3, [row(D3, n=9.0)])

    assert sorted(p.name for p in folder.iterdir()) == [f"{d}.parquet" for d in (D1, D2, D3)]
    assert pd.read_parquet(folder).n.fillna(0).tolist() == [0, 2.5]
    query = "select n, name from read_parquet(?) order by day"
    assert duckdb.execute(query, [f"{folder}/*"]).fetchall() == [(None, None), (2.5, "a")]
    unfinished.abort()


def test_parquet_gives_a_frame_its_index_back(tmp_path):
    hours = pd.date_range(D1, periods=2, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"n": pd.array([1, None], "Int64"), "name": ["a", None]}, index=hours)
    shelf = Shelf(ParquetDestination(base_path=tmp_path), None)

    shelf.write(None, frame)

    pd.testing.assert_frame_equal(shelf.read()[0], frame, check_freq=False)
    direct = pd.read_parquet(tmp_path / "shop" / "orders")
    pd.testing.assert_frame_equal(direct, frame, check_freq=False)


def test_parquet_refuses_to_mix_two_partitionings_in_a_folder(tmp_path):
    store = ParquetDestination(base_path=tmp_path)
    Shelf(store, None).write(None, [row(D1)])

    with pytest.raises(DestinationError, match="another partitioning"):
        Shelf(store).write(D1, [row(D1)])


def test_a_footer_is_read_from_a_place_that_every_store_understands(tmp_path, monkeypatch):
    starts, read = [], MemoryFileSystem.cat_file

    def noting(self, path, start=None, **options):
        starts.append(start)
        return read(self, path, start, **options)

    monkeypatch.setattr(MemoryFileSystem, "cat_file", noting)
    shelf = Shelf(ParquetDestination(base_path=f"memory://{tmp_path.name}"))
    shelf.write(D1, [row(D1, n=n) for n in range(20_000)])
    shelf.write(D2, [row(D2, n=1)])

    assert shelf.counts() == {D1: 20_000, D2: 1}
    assert min(start for start in starts if start is not None) == 0 < max(filter(None, starts))


def test_storage_options_are_masked():
    options = {"client_kwargs": {"aws_secret_access_key": "deep-in-the-options"}}
    store = ParquetDestination(base_path="memory://lake", storage_options=options)

    assert "deep-in" not in f"{store!r} {store} {store.shown_settings()}"
    assert mask("refused deep-in-the-options") == "refused ***"
    assert not store.shareable


def test_a_view_follows_its_upstream_and_the_file_is_free_afterwards(tmp_path):
    store = MAKERS["duckdb"](tmp_path)
    orders, total = Shelf(store), Shelf(store, None, key="total")
    orders.write(D1, [row(D1, n=1)])

    sql = f"select max(n) as n from {store.reference(orders.asset).name}"
    store.write_view(total.context(), sql)
    orders.write(D2, [row(D2, n=2.5)])

    assert total.rows() == [{"n": 2.5}]
    with duckdb.connect(tmp_path / "shop.duckdb", read_only=True) as database:
        assert database.sql("from shop.shop.total").fetchall() == [(2.5,)]


def test_a_table_made_elsewhere_is_read_but_never_replaced(tmp_path):
    shelf = Shelf(MAKERS["duckdb"](tmp_path), None)
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.sql("create schema shop.shop; create table shop.shop.orders as select 1 as n")

    with pytest.raises(DestinationError, match="left alone"):
        shelf.write(None, [{"n": 2}])

    assert shelf.rows() == [{"n": 1}]


def test_duckdb_without_a_connection_keeps_one_database_in_memory():
    shelf = Shelf(DuckDBDestination())
    shelf.write(D1, [row(D1)])

    assert shelf.rows(D1) == [row(D1)]


def test_an_interrupt_inside_a_duckdb_query_stays_an_interrupt(
    tmp_path, monkeypatch, interruptible
):
    def long_query(table, records):
        # While another of its threads has the query's one task, DuckDB looks for no signal.
        table.cursor.execute("set threads = 1")
        Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        table.cursor.execute("select sum(hash(range)) from range(1e10::bigint)").fetchall()

    shelf = Shelf(MAKERS["duckdb"](tmp_path))
    shelf.write(D1, [row(D1, n=1)])
    monkeypatch.setattr(
        "workbench.assets.destinations.duckdb.destination.DuckTable.save_records", long_query
    )

    with pytest.raises(KeyboardInterrupt):
        shelf.write(D1, [row(D1, n=2)])

    assert shelf.rows(D1) == [row(D1, n=1)]
