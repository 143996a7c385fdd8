import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

import workbench as wb
import workbench.assets as il
from workbench.assets.errors import ConfigError
from workbench.engine.cancel import CancelToken

DAILY = il.TimePartitionConfig(column="day")
DAYS = il.TimePartitionWindow("2024-01-01", "2024-01-08")
CELL = """
import os
import workbench.assets as il

class FeedError(Exception):
    pass

@il.asset(partitioning=il.TimePartitionConfig(column="day"))
async def orders(context):
    day = context.partition_date
    context.logger.info(os.getpid())
    if day.year == 2023:
        raise FeedError("too early")
    if day.year == 2022:
        raise il.Skip("closed")
    return [{"day": day, "n": day.day}]

@il.asset(partitioning=il.TimePartitionConfig(column="day"))
def doubled(orders: il.Upstream):
    return [{**row, "n": row["n"] * 2} for row in orders.rows]
"""
DOUBLED = [{"day": day.value, "n": day.value.day * 2} for day in DAYS]


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        yield pool


@pytest.fixture(params=["processes", "client"])
def executor(request):
    return request.getfixturevalue(request.param)


def from_a_cell(store):
    names = {"__name__": "__main__"}
    exec(CELL, names)
    return il.DAG(*(names[key](destinations=[store]) for key in ("orders", "doubled"))), names


def last_rows(dag):
    asset = dag.operations[-1]
    return il.run(il.Upstream.read(asset, asset, DAYS, {}, parameter="x")).rows


def test_assets_from_a_cell_run_on_workers_and_report_back(executor, tmp_path):
    dag, _ = from_a_cell(il.ParquetDestination(base_path=str(tmp_path)))
    seen = []

    assert dag.backfill(DAYS, executor, on_event=seen.append).ok

    assert last_rows(dag) == DOUBLED
    pids = [int(event.metadata["message"]) for event in seen if event.type == "log"]
    assert len(pids) == len(DAYS)
    assert os.getpid() not in pids
    assert repr(dag.status(DAYS)) == "orders: 8 fresh\ndoubled: 8 fresh"


def test_a_workers_error_and_skip_come_back(executor, tmp_path):
    dag, names = from_a_cell(il.ParquetDestination(base_path=str(tmp_path)))
    orders = dag.operations[0].id

    failed = dag.materialize("2023-01-01", executor=executor).executions[orders]
    skipped = dag.materialize("2022-01-01", executor=executor).executions[orders]

    assert isinstance(failed.result.exception, names["FeedError"])
    assert "in orders" in failed.traceback
    assert (skipped.status, skipped.skipped_because) == ("skipped", "closed")


def test_what_workers_cannot_share_is_refused_before_anything_runs(executor, tmp_path):
    seen, lock = [], threading.Lock()
    with pytest.raises(ConfigError, match="MemoryDestination"):
        from_a_cell(il.MemoryDestination())[0].backfill(DAYS, executor, on_event=seen.append)
    with pytest.raises(ConfigError, match="cannot be sent"):
        il.DAG(il.asset(lambda: lock, key="held")).materialize(executor=executor)

    assert seen == []


def test_events_arrive_live_and_a_cancelled_worker_does_not_commit(executor, tmp_path):
    cancel, go, done = CancelToken(), tmp_path / "go", tmp_path / "done"

    @il.asset
    def slow(context):
        context.logger.info("under way")
        for _ in range(3000):
            if go.exists():
                break
            time.sleep(0.01)
        done.touch()
        return [{"n": 1}]

    dag = il.DAG(slow(destinations=[il.ParquetDestination(base_path=str(tmp_path / "lake"))]))
    result = dag.materialize(
        executor=executor, cancel=cancel, on_event=lambda e: e.type == "log" and cancel.cancel()
    )
    assert (result.status, done.exists()) == ("canceled", False)
    go.touch()

    # Both workers can meet only once the slow call has ended.
    def meet(own):
        (tmp_path / f"met{own}").touch()
        while not (tmp_path / f"met{1 - own}").exists():
            time.sleep(0.01)

    pair = [il.asset(lambda: meet(0), key="a"), il.asset(lambda: meet(1), key="b")]
    assert il.DAG(*pair).materialize(executor=executor).ok
    assert done.exists()
    assert repr(dag.status()) == "slow: missing"


def test_a_folder_that_workers_do_not_see_is_refused(client, tmp_path, monkeypatch):
    class Relative(il.Destination):
        shareable = True
        base_path: str = "lake"

    monkeypatch.chdir(tmp_path)

    with pytest.raises(ConfigError, match="does not see the same lake"):
        from_a_cell(Relative())[0].backfill(DAYS, client)

    assert not list(tmp_path.iterdir())


def test_a_backfill_outlives_a_killed_worker(client, tmp_path):
    killed = tmp_path / "killed"

    @il.asset(partitioning=DAILY)
    def doubled(context):
        day = context.partition_date
        if day.day == 4 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return [{"day": day, "n": day.day * 2}]

    dag = il.DAG(doubled(destinations=[il.ParquetDestination(base_path=str(tmp_path / "lake"))]))

    assert dag.backfill(DAYS, client).ok
    assert killed.exists()
    assert last_rows(dag) == DOUBLED
    client.wait_for_workers(2, timeout=60)


def test_workers_write_to_s3(client, s3_destination_options):
    dag, _ = from_a_cell(il.ParquetDestination(**s3_destination_options))

    assert dag.backfill(DAYS, client).ok
    assert last_rows(dag) == DOUBLED
    assert dag.backfill(DAYS, client, missing_only=True).completed == []


def test_a_worker_sends_back_the_record_of_its_step(executor, folder):
    @il.asset(partitioning=DAILY)
    def orders(context):
        return [{"day": context.partition_date, "amount": "12,50"}]

    @il.asset(partitioning=DAILY)
    def revenue(context, orders: il.Upstream):
        context.logger.info("Adding up.")
        return [{**row, "amount": float(row["amount"])} for row in orders.rows]

    stores = [il.ParquetDestination(base_path=str(folder))]
    dag = il.DAG(orders(destinations=stores), revenue(destinations=stores))
    for level in ("failures", "all"):
        dag.materialize("2024-01-01", executor, record=level)

        run = wb.runs()[0]
        assert [(step.rows, step.log) for step in run.steps] == [
            (1, []),
            (None, [("info", "revenue: Adding up.")]),
        ]
        assert "float(row" in run.trace["revenue"].failure.lines[-1].code
        assert run.trace["revenue"].inputs[0].frame["amount"].tolist() == ["12,50"]
        assert "float(row" in run.steps[1].traceback
