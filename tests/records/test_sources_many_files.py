import pandas as pd
import pytest

import workbench as wb
from workbench import records
from workbench.io.text import TableError


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "orders").mkdir()
    (folder / "README.txt").write_text("Not a table")
    for month in (9, 10):
        frame = pd.DataFrame({"id": [month], "name": ["a"]})
        frame.to_csv(folder / f"{month}.csv", index=False)
        frame.to_excel(folder / f"{month}.xlsx", index=False)
    return folder


def source(base, url, **settings):
    return type("Orders", (base,), {"URL": url, **settings})


WAYS = {
    "folder": lambda folder, ending: str(folder),
    "pattern": lambda folder, ending: str(folder / "*"),
    "list": lambda folder, ending: [(folder / f"9{ending}").as_uri(), folder / f"1*{ending}"],
}


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
@pytest.mark.parametrize(
    ("base", "ending"), [(records.BulkCsvSource, ".csv"), (records.BulkExcelSource, ".xlsx")]
)
def test_each_row_comes_in_order_with_its_own_file(folder, way, base, ending):
    rows = source(base, way(folder, ending))().fetch_all()
    assert [(row.raw["id"], row.source_url) for row in rows] == [
        (name, (folder / f"{name}{ending}").as_uri()) for name in ("9", "10")
    ]


def test_an_error_names_the_file_at_fault(folder):
    (folder / "11.csv").write_text("id,name\n1,a\n2,b\n3\n")
    with pytest.raises(TableError, match=r"11\.csv: line 4"):
        list(source(records.BulkCsvSource, folder)().fetch_all())


def test_a_preview_sees_a_file_that_is_added_to_the_folder(folder):
    @records.pipeline(
        "shop.orders@1.0.0",
        entity_type="order",
        key="id",
        source=source(records.BulkCsvSource, str(folder)),
    )
    class Order:
        id: str

        @classmethod
        def transform(cls, raw):
            return cls(id=raw["id"])

    before = wb.trace(Order)
    (folder / "11.csv").write_text("id,name\n11,a\n")

    assert wb.trace(Order, reuse=before).result["id"].tolist() == ["9", "10", "11"]


def test_a_folder_of_records_opens_in_the_builder(folder):
    assert wb.build(folder / "*.csv").trace.result["id"].tolist() == [9, 10]


def test_a_wrong_path_to_json_rows_offers_the_right_one(tmp_path):
    (path := tmp_path / "a.json").write_text('{"count": 1, "data": {"rows": [{"id": 1}]}}')
    with pytest.raises(TableError) as caught:
        list(source(records.BulkJsonSource, path, ITEMS="results")().fetch_all())
    assert [choice.options for choice in caught.value.choices] == [{"ITEMS": "data.rows"}]
