import json
from pathlib import Path

import pytest

import workbench as wb
import workbench.assets as il
from tests.widgets.asking import ask
from workbench import records
from workbench.checks import CheckError, KeysPresent, RowCount, Unique


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def define(ids, *checks, name="orders"):
    Path(f"{name}.json").write_text(json.dumps([{"id": each} for each in ids]))

    @records.pipeline(
        f"test.checks.{name}@1.0.0", url=f"{name}.json", entity_type="row", key="id", checks=checks
    )
    class Row:
        id: int

        @classmethod
        def transform(cls, raw):
            return cls(id=raw["id"])

    return Row


@pytest.mark.parametrize("check", [Unique("id"), RowCount(at_most=2), lambda df: df["id"] != 2])
def test_a_failed_check_leaves_the_output_as_it_was(check):
    written = records.run(define([1], check))
    before = {path: path.read_bytes() for path in written.path.parent.glob("test.*")}

    with pytest.raises(CheckError, match="failed its checks, so nothing was written"):
        records.run(define([1, 2, 2], check))

    assert {path: path.read_bytes() for path in written.path.parent.glob("test.*")} == before


def test_a_warning_lets_the_run_write():
    with pytest.warns(UserWarning, match="2 rows with a repeated id"):
        assert records.run(define([2, 2], Unique("id", level="warning"))).record_count == 2


def test_keys_are_looked_up_in_another_pipelines_output():
    customers = define([1, 2], name="customers")
    orders = define([2, 3], KeysPresent("id", customers))
    with pytest.raises(CheckError, match=r"Nothing is stored for test\.checks\.customers"):
        records.run(orders)

    records.run(customers)

    with pytest.raises(CheckError, match=r"1 row whose id is not in test\.checks\.customers: 3\."):
        records.run(orders)
    assert [finding.rows.tolist() for finding in wb.trace(orders).findings] == [[1]]


def test_a_preview_of_the_first_rows_does_not_judge_the_whole():
    orders = define([1, 1, 2, 3], Unique("id"), RowCount(4))

    first, whole = wb.trace(orders, limit=2), wb.trace(orders)

    assert (bool(first["Unique"].value), first["RowCount"].status) == (False, "skipped")
    assert whole["RowCount"].value.is_valid


def test_the_matrix_has_each_check_and_the_whole_table():
    view = wb.show(define(["bad", 1, 1], Unique(["id", "esker_id"]), RowCount(3)), limit=None)

    matrix = ask(view, "quality.matrix", search="", rows=20)

    assert [title for _, title, _ in matrix["checks"]] == ["Unique id, esker_id", "RowCount"]
    states = {label: states for label, states, _ in matrix["matrix"]}
    assert (states["(whole table)"], states["id"]) == (["", "error"], ["error", ""])


def test_a_wrapped_pipeline_is_stopped_by_its_checks_and_goes_stale_with_them():
    store = il.MemoryDestination()

    def dag(*checks):
        return il.DAG(il.from_pipeline(define([1, 1], *checks), key="rows", destinations=[store]))

    assert dag(RowCount(1)).materialize()
    assert "Its code" in dag(RowCount(2)).status()["rows"][None].reason
    assert "repeated id" in repr(dag(Unique("id")).materialize())
