import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from workbench.engine.cancel import CancelToken
from workbench.engine.plan import plan_of

DAILY = il.TimePartitionConfig(column="day")
DAYS = "2024-01-01..2024-01-03"


@pytest.fixture(params=["memory", "parquet", "duckdb"])
def shop(request, tmp_path):
    store = {
        "memory": il.MemoryDestination,
        "parquet": lambda: il.ParquetDestination(base_path=str(tmp_path)),
        "duckdb": lambda: il.DuckDBDestination(
            connection=il.DuckDBConnection(database=str(tmp_path / "shop.duckdb"))
        ),
    }[request.param]()
    calls, broken = [], set()

    @il.asset
    def rates():
        calls.append("rates")
        return [{"rate": 2}]

    @il.asset(partitioning=DAILY)
    def orders(context, rates: il.Upstream):
        day = context.partition_date
        calls.append(f"orders {day.day}")
        context.logger.info("fetching")
        if day.day in broken:
            raise OSError("feed is down")
        return [{"day": day, "n": day.day * rates.rows[0]["rate"]}]

    @il.asset(partitioning=DAILY)
    def totals(context, orders: il.Upstream):
        calls.append(f"totals {context.partition_date.day}")
        return orders.rows

    assets = {each.key: each(destinations=[store]) for each in (rates, orders, totals)}
    dag = il.DAG(*assets.values())
    return SimpleNamespace(dag=dag, calls=calls, broken=broken, folder=tmp_path, **assets)


def states(dag):
    return {name: [s.status for s in row.values()] for name, row in dag.status(DAYS).items()}


def test_a_backfill_carries_on_past_a_failure_and_redoes_only_that(shop):
    shop.broken.add(2)

    result = shop.dag.backfill(DAYS)

    assert not result.ok
    assert repr(result).splitlines() == [
        "Backfill of 2024-01-01..2024-01-03: 3 partitions, 2 completed, 1 failed",
        "  2024-01-02 orders failed: OSError: feed is down",
    ]
    assert shop.calls.count("rates") == 1
    assert states(shop.dag) == {
        "rates": ["fresh"],
        "orders": ["fresh", "failed", "fresh"],
        "totals": ["fresh", "missing", "fresh"],
    }
    shop.broken.clear()
    shop.calls.clear()
    again = shop.dag.backfill(DAYS, missing_only=True)
    assert (again.ok, again.completed) == (True, ["2024-01-02"])
    assert shop.calls == ["orders 2", "totals 2"]


def test_partitions_run_side_by_side():
    meeting = threading.Barrier(6, timeout=30)

    @il.asset(partitioning=DAILY)
    def waits():
        return [{"place": meeting.wait()}]

    with ThreadPoolExecutor(6) as threads:
        assert il.DAG(waits).backfill("2024-01-01..2024-01-06", threads).ok


def test_cancelling_keeps_what_is_done_and_commits_nothing_more():
    cancel = CancelToken()

    @il.asset(partitioning=DAILY)
    def days(context):
        if context.partition_date.day == 2:
            cancel.cancel()
        return [{"day": context.partition_date}]

    dag = il.DAG(days(destinations=[il.MemoryDestination()]))
    with ThreadPoolExecutor(1) as thread:
        result = dag.backfill(DAYS, thread, cancel=cancel)

    assert result.canceled == ["2024-01-02", "2024-01-03"]
    assert states(dag) == {"days": ["fresh", "missing", "missing"]}


def test_a_preview_passes_values_in_memory_and_writes_nothing(shop):
    trace = wb.trace(shop.dag, window="2024-01-03")

    assert trace.result["n"].tolist() == [6]
    assert [event.message for event in trace["orders"].report.messages] == ["orders: fetching"]
    assert repr(shop.dag.status(DAYS)) == "rates: missing\norders: 3 missing\ntotals: 3 missing"
    assert not list(shop.folder.iterdir())


def test_a_preview_reads_a_disabled_upstream_from_storage(shop):
    shop.dag.backfill(DAYS)
    shop.calls.clear()

    trace = wb.trace(shop.dag.mini_dag(shop.totals.id), window="2024-01-02")

    assert (trace.result["n"].tolist(), shop.calls) == ([4], ["totals 2"])


def test_a_plan_without_its_window_is_unready_and_suggests_one(shop):
    shop.dag.backfill(DAYS)

    plan = plan_of(shop.dag)

    assert "window" in plan.unready
    assert plan.arguments[0].suggested == "2024-01-03"
    assert plan.partitions.default_range() == ("2024-01-01", "2024-01-30")


def test_actions_say_what_they_replace_and_report_by_step_and_partition(shop):
    shop.dag.backfill("2024-01-01..2024-01-02")
    materialize, fill = plan_of(shop.dag).actions
    selection, seen = {"first": "2024-01-01", "last": "2024-01-03"}, []

    assert materialize.describe(**selection) == (
        "Writes rates; orders, totals for 2024-01-01 to 2024-01-03 (3 partitions). Replaces what "
        "is stored of rates; orders, totals for 2024-01-01 to 2024-01-02 (2 partitions)."
    )
    assert fill.describe(**selection) == "Writes orders, totals for 2024-01-03. Replaces nothing."
    assert fill.choices["Fill missing"](on_event=seen.append, cancel=CancelToken(), **selection)
    finished = [(e.step, e.partition) for e in seen if e.kind == "step_finished"]
    assert finished == [("orders", "2024-01-03"), ("totals", "2024-01-03")]
    assert [e.fraction for e in seen if e.kind == "progress"] == [0.5, 1]


def test_a_check_is_a_step_whose_failure_is_a_finding():
    @il.asset(checks=[ts.CoverageValidator()])
    def gappy():
        return [{"n": 1}, {"n": None}]

    trace = wb.trace(gappy())

    assert [(step.kind, step.status) for step in trace] == [("asset", "ok"), ("check", "ok")]
    assert not trace.steps[1].value.is_valid


def test_a_view_shows_its_rows_in_a_preview_and_passes_staleness_on(tmp_path):
    store = il.DuckDBDestination(connection=il.DuckDBConnection(database=str(tmp_path / "v.db")))

    @il.asset(partitioning=DAILY)
    def orders(context):
        return [{"day": context.partition_date}]

    @il.view
    def counted(orders: il.Upstream):
        return f"select count(*) as n from {orders.data.name}"

    @il.asset
    def report(counted: il.Upstream):
        return counted.rows

    assets = [each(destinations=[store]) for each in (orders, counted, report)]
    dag = il.DAG(*assets)
    view = wb.trace(dag, window="2024-01-01")["counted"]
    assert view.frame["n"].tolist() == [1]

    assert dag.backfill(DAYS).ok
    assert assets[2].run(dag=dag) == [{"n": 3}]
    assert states(dag)["report"] == ["fresh"]
    assert dag.materialize("2024-01-02")
    assets[0].materialize("2024-01-01")
    assets[1].materialize(dag=dag)
    assert states(dag)["report"] == ["fresh"]
    assets[0].materialize("2024-01-09")
    assert states(dag)["report"] == ["stale"]


def test_details_mask_secrets():
    class Keys(il.Config):
        token: str = il.SecretField(default="abc")

    @il.asset
    def fetched(keys: Keys):
        return []

    assert plan_of(fetched()).steps[0].display.details()["keys"] == [("token", "***")]


def test_a_window_with_its_own_order_of_values_finds_what_is_stored():
    zones, calls = il.ListPartitionConfig(column="zone", values=["DE", "FR", "PL"]), []

    @il.asset(partitioning=zones)
    def prices(context):
        calls.append(context.partition.key)
        return [{"zone": context.partition.key}]

    dag = il.DAG(prices(destinations=il.MemoryDestination()))
    dag.backfill("PL")
    window = il.ListPartitionWindow("PL", "DE", ["PL", "DE"])

    states = dag.status(window)["prices"]
    assert {key: state.status for key, state in states.items()} == {"PL": "fresh", "DE": "missing"}
    assert dag.backfill(window, missing_only=True).skipped == ["PL"]
    assert calls == ["PL", "DE"]
