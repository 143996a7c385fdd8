"""What is particular to S3. Every destination's and catalog's tests also run against it."""

import fsspec
import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
from tests.record_projects import project as project
from workbench import records

DAYS = il.TimePartitionWindow("2024-01-01", "2024-01-03")


def sales_in(lake, **more):
    @il.asset(partitioning=il.TimePartitionConfig(column="day"), version=1)
    def sales(context):
        return [{"day": context.partition_date, "eur": context.partition_date.day, **more}]

    return sales(destinations=lake)


def buckets():
    return fsspec.filesystem("s3").ls("", refresh=True)


def test_a_backfill_is_read_by_pandas_and_a_new_column_reaches_every_file(s3_bucket):
    lake = il.ParquetDestination(base_path=f"{s3_bucket}/lake")
    dag = il.DAG(sales_in(lake))

    assert dag.backfill(DAYS).ok
    assert {state.status for state in dag.status(DAYS)["sales"].values()} == {"fresh"}
    assert dag.backfill(DAYS, stale=True).completed == []

    sales_in(lake, tax=0.5).materialize("2024-01-03")

    frame = pd.read_parquet(f"{s3_bucket[5:]}/lake/sales", filesystem=fsspec.filesystem("s3"))
    assert frame["eur"].tolist() == [1, 2, 3]
    assert frame["tax"].fillna(0).tolist() == [0, 0, 0.5]


def test_a_preview_writes_nothing(s3_bucket):
    dag = il.DAG(sales_in(il.ParquetDestination(base_path=f"{s3_bucket}/lake")))

    assert wb.trace(dag, window="2024-01-02").result["eur"].tolist() == [2]
    assert fsspec.filesystem("s3").find(s3_bucket) == []


def test_a_destination_names_a_bucket_that_does_not_exist(s3_bucket):
    before, sales = buckets(), sales_in(il.ParquetDestination(base_path=f"{s3_bucket}-typo/lake"))

    with pytest.raises(il.errors.DestinationError, match=rf"{s3_bucket[5:]}-typo.*Create it"):
        sales.materialize("2024-01-01")
    assert buckets() == before


def test_a_push_makes_no_bucket_of_a_misspelt_name(project, s3_bucket):
    before = buckets()

    with pytest.raises(records.CatalogError, match=rf"{s3_bucket}-typo.*Create it"):
        records.push(project.load(), f"{s3_bucket}-typo/catalog", force_untested=True)
    assert buckets() == before


def test_the_server_refuses_a_second_release_with_one_number(project, s3_bucket):
    first = records.push(project.load(), s3_bucket, force_untested=True)
    rival = first.entry.model_copy(update={"run_id": first.lineage.batches[0].lineage_id})

    assert not first._store.commit(rival)
    assert records.get_release("test.plants", catalog=s3_bucket).entry == first.entry
