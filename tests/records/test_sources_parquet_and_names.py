import io
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.servers import serve
from workbench.io.text import TableError
from workbench.records import BulkJsonSource, BulkParquetSource


def served_rows(base, body, **settings):
    with serve({"/rows": body}) as server:
        source = type("Rows", (base,), {"URL": server.url("/rows"), **settings})
        return [row.raw for row in source().fetch_all()]


def test_parquet_rows_are_plain_json_data():
    row = {
        "at": datetime(2024, 1, 31, tzinfo=UTC),
        "in": {"for": [timedelta(minutes=1)], "b": b"\1"},
    }
    pq.write_table(pa.Table.from_pylist([row]), file := io.BytesIO())

    assert served_rows(BulkParquetSource, file.getvalue()) == [
        {"at": "2024-01-31T00:00:00+00:00", "in": {"for": [60.0], "b": "01"}}
    ]
    with pytest.raises(TableError, match="not a whole Parquet file"):
        served_rows(BulkParquetSource, file.getvalue()[:-9])


def test_rows_keep_the_names_that_they_stand_under():
    body = '{"n": 2, "data": {"a": {"mw": 1}, "b": 2}}'

    rows = served_rows(BulkJsonSource, body, ITEMS="data", NAME_AS="id")

    assert rows == [{"id": "a", "mw": 1}, {"id": "b", "value": 2}]


@pytest.mark.parametrize(
    ("body", "said"), [('{"a": {"id": 1}}', "has its own 'id'"), ("[{}]", "not the values of an")]
)
def test_names_that_cannot_be_kept_are_an_error(body, said):
    with pytest.raises(TableError, match=said):
        served_rows(BulkJsonSource, body, NAME_AS="id")
