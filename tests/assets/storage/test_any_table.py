import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.assets.storage.shelf import D1, D2, D3, DAILY, MAKERS, Shelf, row
from workbench.assets.data import as_rows
from workbench.assets.errors import SchemaError

BIG = 2**53 + 1
ROWS = [row(D1, n=BIG), row(D1, n=None), row(D3, n=3)]
KINDS = {
    "series": lambda t: t.to_pandas(integer_object_nulls=True).set_index("day")["n"],
    "arrow": lambda t: t,
    "batch": lambda t: t.to_batches()[0],
    "polars": pl.from_arrow,
    "lazy": lambda t: pl.from_arrow(t).lazy(),
    "relation": lambda t: duckdb.connect().from_arrow(t),
}


class Order(il.Schema):
    day: str
    n: int | None


@pytest.fixture(params=KINDS)
def table(request):
    return KINDS[request.param](pa.Table.from_pylist(ROWS))


@pytest.fixture(params=MAKERS)
def store(request, tmp_path):
    return MAKERS[request.param](tmp_path)


def returning(value, **settings):
    return il.asset(key="orders", dataset="shop", **settings)(lambda: value)


def test_any_table_is_split_into_partitions_and_stored(table, store):
    orders = returning(table, partitioning=DAILY)(destinations=[store])

    orders.materialize(f"{D1}..{D3}")

    assert orders.partition_row_counts() == {D1: 2, D2: 0, D3: 1}
    assert Shelf(store).rows(f"{D1}..{D3}") == ROWS


def test_a_schema_conforms_and_checks_any_table(table):
    class Small(Order):
        n: int

    conformed = returning(table, schema=Order)().run()

    assert as_rows(conformed) == [{"day": str(r["day"]), "n": r["n"]} for r in ROWS]
    is_arrow = isinstance(table, pa.RecordBatch | duckdb.DuckDBPyRelation)
    assert type(conformed) is (pa.Table if is_arrow else type(table))
    with pytest.raises(SchemaError, match="Row 1"):
        returning(table, schema=Small)().run()


def test_any_table_is_shown_alone_and_as_an_asset(table):
    for shown in (table, wb.trace(il.DAG(returning(table)))):
        view = wb.show(shown)
        grid = view.answer("data.open", {"query": {"step": view.step}})["table"]

        assert [cell.replace(",", "") for cell in grid["page"]["cells"][-1][::2]] == [str(BIG), "3"]


@pytest.mark.parametrize("series", [pd.Series([1, 2]), pl.Series([1, 2])])
def test_a_series_without_a_name_is_the_column_value(series, store):
    returning(series)(destinations=[store]).materialize()

    assert Shelf(store, None).rows() == [{"value": 1}, {"value": 2}]


def test_polars_categories_keep_their_order(store):
    sizes = pl.DataFrame({"size": pl.Series(["small"], dtype=pl.Enum(["small", "large"]))})
    shelf = Shelf(store, None)

    shelf.write(None, sizes)

    assert list(il.data.as_frame(shelf.read()[0])["size"].cat.categories) == ["small", "large"]


def test_a_lazy_frames_query_runs_once_for_all_destinations(tmp_path):
    calls = []
    lazy = pl.LazyFrame({"n": [1]}).map_batches(lambda frame: calls.append(1) or frame)
    stores = [MAKERS[name](tmp_path / name) for name in MAKERS]

    returning(lazy, checks=[ts.PlausibilityValidator(ranges={"n": (0, 1)})])(
        destinations=stores
    ).materialize()

    assert [Shelf(store, None).rows() for store in stores] == [[{"n": 1}]] * len(stores)
    assert len(calls) == 1


def test_a_stored_relation_does_not_follow_its_database():
    database, store = duckdb.connect(), il.MemoryDestination()
    database.execute("create table t as select 1 as n")
    returning(database.table("t"))(destinations=[store]).materialize()

    database.execute("update t set n = 2")

    assert Shelf(store, None).rows() == [{"n": 1}]


def test_the_check_that_an_error_suggests_exists():
    with pytest.raises(TypeError, match=r"wb\.checks") as error:
        returning([], checks=["unique"])

    suggested = str(error.value).rpartition("such as ")[2].removesuffix(".")
    assert returning([], checks=eval(suggested, {"wb": wb})).checks
