import json

import duckdb
import pytest

import workbench as wb
import workbench.assets as il
from tests.assets.execution.market import export, rows, wrap
from tests.widgets.asking import ask
from workbench.checks import KeysPresent, NotEmpty, RowCount, Rule, Unique

DAILY = il.TimePartitionConfig(column="day", allow_window=True)
DAYS = "2024-03-01..2024-03-02"


def shop(store, folder, *checks, ids=(1, 2)):
    """The data lies in a file, so that it is no part of the assets' code."""
    (folder / "ids.json").write_text(json.dumps(ids))

    @il.asset(partitioning=DAILY, checks=checks)
    def orders(context):
        ids = json.loads((folder / "ids.json").read_text())
        return [{"day": each.value, "id": id} for each in context.window for id in ids]

    @il.asset
    def customers():
        return [{"number": 1}, {"number": 2}]

    return il.DAG(orders(destinations=[store]), customers(destinations=[store]))


@pytest.mark.parametrize(
    ("check", "ids", "at_fault"),
    [
        (Unique("id"), [1, 1], [0, 1]),
        (NotEmpty("id"), [1, None], [1]),
        (RowCount(2, 2), [1], None),
        (KeysPresent("id", "customers", "number"), [3, 2], [0]),
        (lambda df: df["id"] < 3, [1, 3], [1]),
    ],
)
def test_a_failed_check_keeps_what_is_stored_and_names_its_rows(check, ids, at_fault, tmp_path):
    store = il.MemoryDestination()
    assert shop(store, tmp_path, check).materialize(DAYS)

    dag = shop(store, tmp_path, check, ids=ids)

    assert "failed its checks, so nothing was written" in repr(dag.materialize(DAYS))
    assert [row["id"] for row in rows(dag.operations[0], DAYS)] == [1, 2, 1, 2]
    (found,) = wb.trace(dag, window="2024-03-01").findings
    assert (None if found.rows is None else found.rows.tolist()) == at_fault


def test_in_a_window_a_finding_names_its_partition_and_rows(tmp_path):
    dag = shop(il.MemoryDestination(), tmp_path, Unique("id"), ids=[1, 2, 2])

    found = wb.trace(dag, window=DAYS).findings

    assert [(each.message[:10], each.rows.tolist()) for each in found] == [
        ("2024-03-01", [1, 2]),
        ("2024-03-02", [4, 5]),
    ]


def test_the_other_asset_runs_first_and_its_changes_make_the_checked_one_stale(tmp_path):
    store = il.MemoryDestination()
    dag = shop(store, tmp_path, KeysPresent("id", "customers", "number"))
    assert dag.backfill(DAYS)
    t = wb.trace(dag, window=DAYS)
    assert (t["orders"].inputs, t["orders: KeysPresent"].inputs[1].name) == ((), "customers")

    il.asset(lambda: [{"number": 1}], key="customers")(destinations=[store]).materialize()

    assert "customers has changed" in dag.status(DAYS)["orders"]["2024-03-01"].reason


def test_an_edit_of_a_check_makes_its_asset_stale(tmp_path):
    store = il.MemoryDestination()

    def status(limit):
        dag = shop(store, tmp_path, lambda df: df["id"] < limit)
        before = dag.status(DAYS)["orders"]["2024-03-01"].status
        dag.backfill(DAYS)
        return before

    assert [status(5), status(5), status(6)] == ["missing", "fresh", "stale"]


def test_the_matrix_of_a_graph_is_about_the_selected_asset(tmp_path):
    view = wb.show(shop(il.MemoryDestination(), tmp_path, Unique("id")), window="2024-03-01")

    matrix = ask(view, "quality.matrix", search="", rows=20, step="orders")

    assert matrix["matrix"] == [["day", [""], "unchecked"], ["id", ["passed"], ""]]
    assert ask(view, "quality.matrix", search="", rows=20, step="customers")["checks"] == []


def test_generated_code_has_the_checks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    checks = [Unique("time"), Rule("price > 0", level="warning")]
    dag = il.DAG(wrap(il.MemoryDestination(), [export()], checks=checks))

    exec(wb.to_code(dag), made := {})

    assert list(made["dag"].operations[0].checks) == checks
    assert made["dag"].materialize("2024-01-02")


def viewed(folder, sql, *checks, ids=(1, 2)):
    store = il.DuckDBDestination(connection=il.DuckDBConnection(database=str(folder / "shop.db")))

    @il.view(checks=checks)
    def totals(orders: il.Upstream):
        return sql.format(orders=orders.data)

    @il.view
    def most(totals: il.Upstream):
        return f"select max(n) as n from {totals.data}"

    views = (each(destinations=[store]) for each in (totals, most))
    return il.DAG(*shop(store, folder, ids=ids).operations, *views)


def test_a_view_is_previewed_over_new_and_stored_rows_and_nothing_is_written(tmp_path):
    sql = "select day, sum(id * rate)::int as n from {orders}, rates group by 1 order by 1"
    with duckdb.connect(tmp_path / "shop.db") as database:
        database.execute("create table rates as select 10 as rate")
    assert viewed(tmp_path, sql).backfill(DAYS)
    stored = (tmp_path / "shop.db").read_bytes()

    t = wb.trace(viewed(tmp_path, sql, ids=[7]), window="2024-03-02")

    assert (t["totals"].frame["n"].tolist(), t["most"].frame["n"].tolist()) == ([30, 70], [70])
    assert (tmp_path / "shop.db").read_bytes() == stored


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("select amount from {orders}", "amount"),
        ("selec 1", "syntax error"),
        ("select 'x'::int as n from {orders}", "Conversion Error"),
        ("copy {orders} to 'leak.csv'", "one SELECT"),
    ],
)
def test_bad_sql_fails_the_trace(sql, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    t = wb.trace(viewed(tmp_path, sql), window="2024-03-01")

    assert not t.ok
    assert cause in str(t["totals"].error)
    assert [path.name for path in tmp_path.iterdir()] == ["ids.json"]


def test_a_view_that_fails_a_check_is_not_made(tmp_path):
    check = KeysPresent("n", "customers", "number")
    dag = viewed(tmp_path, "select id + 1 as n from {orders}", check)

    assert "1 row whose n is not in customers: 3" in repr(dag.materialize("2024-03-01"))
    assert dag.status("2024-03-01")["totals"][None].rows is None
    assert [f.rows.tolist() for f in wb.trace(dag, window="2024-03-01").findings] == [[1]]


def test_a_check_that_is_set_after_the_definition_finds_its_upstream():
    @il.asset
    def customers():
        return [{"id": 1}]

    @il.asset
    def orders(customers: il.Upstream):
        return [{"id": 1}]

    orders.checks = [wb.checks.KeysPresent("id", among="customers")]
    store = il.MemoryDestination()
    dag = il.DAG(customers(destinations=store), orders(destinations=store))

    assert wb.trace(dag).ok
    assert dag.materialize().ok
