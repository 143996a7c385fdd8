"""A backfill remembers what it has seen in a DuckDB file for as long as it holds the file."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import workbench.assets as il

DAYS = il.TimePartitionWindow("2024-01-01", "2024-01-04")


def backfilled(file, before=lambda day: None, **settings):
    @il.asset(partitioning=il.TimePartitionConfig(column="day"), **settings)
    def sales(context):
        before(context.partition_date.day)
        return [{"day": context.partition_date, "n": 1}]

    store = il.DuckDBDestination(connection=il.DuckDBConnection(database=file))
    asset = sales(destinations=[store])
    with ThreadPoolExecutor(1) as in_order:
        assert il.DAG(asset).backfill(DAYS, executor=in_order).ok
    return store, asset


@pytest.mark.parametrize(("file", "dataset"), [("lake", "raw"), ("a \"b\" 'c'", 'É."x"; --')])
def test_a_second_backfill_replaces_each_record_and_layout(tmp_path, file, dataset):
    file = tmp_path / f"{file}.duckdb"
    backfilled(file, dataset=dataset)
    store, asset = backfilled(file, dataset=dataset)

    assert len(store.read(il.IOContext(asset, DAYS))) == len(DAYS)
    with duckdb.connect(file) as database:
        for notes in ("writes", "layouts"):
            assert len(database.sql(f"from _workbench.{notes}").fetchall()) == len(DAYS)


def test_a_table_that_is_dropped_meanwhile_is_made_again(tmp_path):
    def drop(day):
        if day == 3:
            with duckdb.connect(tmp_path / "lake.duckdb") as database:
                database.execute("drop table sales")

    store, asset = backfilled(tmp_path / "lake.duckdb", drop)

    assert store.load_records(asset, None).keys() == {"2024-01-03", "2024-01-04"}
