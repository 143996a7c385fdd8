import subprocess
import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from workbench.engine.tables.adapter import as_frame, is_table

BIG = 2**53 + 1
NOON = datetime(2026, 7, 1, 12, tzinfo=ZoneInfo("Europe/Warsaw"))
COLUMNS = {"n": [BIG, None], "at": [NOON, None], "ns": [[BIG, None], None], "text": ["a", None]}


def relation(table):
    connection = duckdb.connect()
    connection.execute("set TimeZone = 'Europe/Warsaw'")
    return connection.from_arrow(table)


@pytest.mark.parametrize(
    "kind",
    [
        lambda table: table,
        lambda table: table.to_batches()[0],
        pl.from_arrow,
        lambda table: pl.from_arrow(table).lazy(),
        relation,
    ],
)
def test_digits_and_zones_survive_and_the_table_can_be_read_again(kind):
    table = kind(pa.table(COLUMNS))

    as_frame(table)
    frame = as_frame(table)

    assert is_table(table)
    assert list(frame) == list(COLUMNS)
    assert frame["n"].tolist() == [BIG, pd.NA]
    assert frame["ns"].tolist() == [[BIG, None], None]
    assert (str(frame["at"].dt.tz), frame["at"][0].hour) == ("Europe/Warsaw", 12)
    assert frame["text"].dtype == "str"


def test_a_series_is_one_column_and_keeps_its_index():
    assert as_frame(pd.Series([1], index=["a"])).to_dict() == {"value": {"a": 1}}
    assert list(as_frame(pd.Series([1], name=0))) == [0]
    assert as_frame(pl.Series([BIG, None]))["value"].tolist() == [BIG, pd.NA]
    assert list(as_frame(pl.Series("price", [1]))) == ["price"]


def test_an_arrow_table_made_by_pandas_gets_its_index_back():
    frame = pd.DataFrame({"n": pd.array([BIG, None]), "ns": [[1], [2, 3]]}, index=["a", "b"])

    pd.testing.assert_frame_equal(as_frame(pa.table(frame)), frame)


def test_a_query_may_repeat_a_name_and_give_intervals():
    frame = as_frame(duckdb.sql("select 1 as a, null::int as a, interval 90 minute as span"))

    assert list(frame) == ["a", "a", "span"]
    assert frame.iloc[0].tolist() == [1, pd.NA, timedelta(minutes=90)]


def test_polars_types_that_arrow_lacks_keep_their_values():
    columns = [
        pl.Series("huge", [2**100], pl.Int128),
        pl.Series("kind", ["b"], pl.Enum(["b", "a"])),
        pl.Series("thing", [{1}], pl.Object),
    ]

    assert as_frame(pl.DataFrame(columns)).iloc[0].tolist() == [2**100, "b", {1}]
    assert as_frame(columns[0])["huge"].tolist() == [2**100]


@pytest.mark.parametrize(
    "value", [None, 1, "a", [{"a": 1}], {"a": [1]}, pd.DataFrame, pa.table(COLUMNS).to_reader()]
)
def test_other_values_are_no_tables(value):
    assert not is_table(value)
    assert as_frame(value) is None


def test_asking_loads_neither_polars_nor_duckdb():
    code = (
        "import sys; from workbench.engine.tables.adapter import is_table; is_table(1); "
        "assert not {'polars', 'duckdb'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
