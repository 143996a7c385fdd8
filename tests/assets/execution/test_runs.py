import asyncio
import os
import signal
import threading

import pytest

import workbench.assets as il
from workbench.assets.errors import AssetError, ConfigError, DestinationError, PartitionError
from workbench.engine.outcomes.validation import ValidationResult

ROW = [{"n": 1}]


def stored(asset, window=None):
    return il.run(il.Upstream.read(asset, asset, window, {}, parameter="x")).data


def make(key, body, *destinations, **settings):
    return il.asset(body, key=key, **settings)(destinations=destinations or il.MemoryDestination())


def reader(key, upstream, *destinations):
    def body(up: il.Upstream):
        return up.rows

    return make(key, body, *destinations, relations={"up": il.Relation("asset", upstream)})


def fail():
    raise KeyError("no such market")


def statuses(result):
    return {each.component_key: each.status for each in result.executions.values()}


def test_events_come_in_order_with_the_runs_metadata():
    seen, dag = [], il.DAG(make("a", lambda: ROW), reader("b", "a"))

    il.run(il.SerialRunner(on_event=seen.append).run(dag, None, {"ticket": 7}))

    own = ["asset_data_started", "asset_data_completed", "dest_write_started"]
    own += ["dest_write_completed", "operation_completed"]
    assert [event.type for event in seen] == [
        *("run_started", "operation_queued", "operation_queued", "operation_started", *own),
        *("operation_started", "dest_read_started", "dest_read_completed", *own, "run_completed"),
    ]
    assert len({(event.metadata["run_id"], event.metadata["ticket"]) for event in seen}) == 1


def test_a_failure_shows_by_key_and_unrelated_branches_finish(caplog):
    dag = il.DAG(
        make("bad", fail), reader("after", "bad"), make("x", lambda: ROW), reader("y", "x")
    )

    result = dag.materialize()

    assert not result
    assert repr(result).splitlines() == [
        "Run failed: 4 assets, 2 completed, 1 failed, 1 canceled",
        "  bad failed: KeyError: 'no such market'",
        "  after canceled",
    ]
    assert "bad failed: KeyError: 'no such market'" in caplog.text


def test_fail_fast_starts_nothing_more_and_reraise_gives_the_original_error():
    dag = il.DAG(make("bad", fail), make("other", lambda: ROW))

    result = il.run(il.SerialRunner(fail_fast=True).run(dag))

    assert statuses(result) == {"bad": "failed", "other": "canceled"}
    with pytest.raises(KeyError, match="no such market"):
        il.run(il.AsyncRunner(reraise=True).run(dag))


def test_a_missing_upstream_is_named_in_a_visible_warning(caplog):
    result = il.DAG(make("a", lambda: ROW)(enabled=False), reader("b", "a")).materialize()

    assert statuses(result) == {"a": "skipped", "b": "completed"}
    assert "b: 'a' has nothing stored, so `up` is empty." in caplog.text


def test_every_window_is_checked_before_anything_runs():
    first = make("first", lambda: ROW)
    daily = make("daily", lambda: ROW, partitioning=il.TimePartitionConfig(column="day"))

    with pytest.raises(PartitionError):
        il.DAG(first, daily).materialize()

    assert stored(first) is None


def test_none_is_an_error_and_keeping_old_data_takes_a_skip():
    answers = [ROW, None, il.Skip("holiday"), []]

    def body():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    a, b = make("a", body), reader("b", "a")
    a.materialize()
    with pytest.raises(AssetError, match="returned None"):
        a.materialize()
    result = il.DAG(a, b).materialize()

    assert result.ok
    assert (result.executions[a.id].status, stored(a), stored(b)) == ("skipped", ROW, ROW)
    a.materialize()
    assert stored(a) == []


def test_an_invalid_check_fails_the_run_and_writes_nothing():
    class Positive:
        def validate(self, frame):
            return ValidationResult(bool((frame["n"] > 0).all()), ["n is not positive."])

    numbers = [1, -1]
    a = make("a", lambda: [{"n": numbers.pop(0)}], checks=[Positive()])
    a.materialize()

    with pytest.raises(AssetError, match="Positive: n is not positive"):
        a.materialize()

    assert stored(a) == ROW


@pytest.mark.parametrize("start", [lambda a: a.materialize(), lambda a: il.DAG(a).materialize()])
def test_direct_and_dag_runs_retry_alike(start):
    calls = []

    def flaky():
        calls.append(1)
        return ROW if len(calls) == 3 else fail()

    a = make("a", flaky, retry=il.RetryPolicy(delay=0))
    start(a)

    assert (len(calls), stored(a)) == (3, ROW)


def test_an_unbound_upstream_and_a_mistyped_destination_key_are_errors():
    with pytest.raises(AssetError, match="Pass `dag=`"):
        reader("b", "a").materialize()
    with pytest.raises(ConfigError, match="memroy"):
        make("a", lambda: ROW, default_destination_key="memroy").materialize()


def test_nothing_is_committed_until_every_destination_has_staged(tmp_path):
    (tmp_path / "taken").write_text("")
    a = make(
        "a",
        lambda: ROW,
        il.MemoryDestination(),
        il.CSVDestination(base_path=str(tmp_path / "taken")),
    )

    assert not il.DAG(a).materialize()
    assert stored(a) is None


def test_a_failed_commit_says_which_destinations_hold_the_new_data():
    class Broken(il.Destination):
        async def write_partition(self, context, partition, data):
            raise OSError("disk full")

    with pytest.raises(
        DestinationError, match=r"is in memory_destination.*not in broken.*disk full"
    ):
        make("a", lambda: ROW, il.MemoryDestination(), Broken()).materialize()


@pytest.mark.parametrize("start", [il.DAG.materialize, lambda dag: il.run(dag.materialize_async())])
def test_an_interrupted_run_starts_nothing_more_and_cannot_commit(start, interruptible):
    release, ended, threads = threading.Event(), threading.Event(), []

    def slow():
        threads.append(threading.current_thread())
        os.kill(os.getpid(), signal.SIGINT)
        release.wait(30)
        ended.set()
        return [{"n": "old"}]

    store = il.MemoryDestination()
    a, b = make("a", slow, store), reader("b", "a")
    with pytest.raises(KeyboardInterrupt):
        start(il.DAG(a, b, make("other", lambda: ROW)))
    make("a", lambda: ROW, store).materialize()
    release.set()
    threads[0].join(30)

    assert ended.is_set()
    assert (stored(a), stored(b)) == (ROW, None)


def test_generators_are_drained_and_sync_ones_stay_off_the_loop():
    def sync():
        yield {"on_main_thread": threading.current_thread() is threading.main_thread()}

    async def streamed():
        yield ROW[0]

    assert asyncio.run(make("s", sync).run_async()) == [{"on_main_thread": False}]
    assert make("a", streamed).materialize() == ROW


def test_async_forms_use_the_callers_loop_and_blocking_ones_point_to_them():
    async def main():
        loop = asyncio.get_running_loop()
        answer = loop.create_future()

        async def body():
            return await answer

        a = make("a", body)
        with pytest.raises(RuntimeError, match="materialize_async"):
            a.materialize()
        answer = loop.create_future()
        loop.call_later(0.05, answer.set_result, ROW)
        return await a.materialize_async()

    assert asyncio.run(main()) == ROW


def test_blocking_calls_work_in_a_sync_asset_and_are_refused_in_an_async_one():
    inner = make("inner", lambda: ROW)

    async def blocking():
        return inner.run()

    assert make("outer", lambda: inner.run()).run() == ROW
    with pytest.raises(RuntimeError, match="run_async"):
        make("outer", blocking).run()


def test_execute_materializes():
    a = make("a", lambda: ROW)

    assert il.run(a.execute(il.OperationContext())).exception is None
    assert stored(a) == ROW


def test_bounded_gather_keeps_order_within_its_limit():
    running, peaks = set(), []

    async def one(number):
        running.add(number)
        await asyncio.sleep(0.001 * (5 - number))
        peaks.append(len(running))
        running.remove(number)
        return number

    assert il.run(il.bounded_gather(map(one, range(5)), limit=2)) == [0, 1, 2, 3, 4]
    assert max(peaks) == 2


def test_an_async_asset_runs_from_a_cell_of_a_real_kernel():
    import nbformat
    from nbclient import NotebookClient

    cell = """
import asyncio
import workbench.assets as il

@il.asset
async def answer():
    await asyncio.sleep(0)
    return [{"n": 42}]

a = answer(destinations=[il.MemoryDestination()])
print(a.materialize(), await a.materialize_async(), il.DAG(a).materialize().ok)
print(asyncio.run.__module__)
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    NotebookClient(notebook, timeout=120).execute()

    printed = "".join(out.text for out in notebook.cells[0].outputs if out.get("name") == "stdout")
    assert printed == "[{'n': 42}] [{'n': 42}] True\nasyncio.runners\n"


def test_a_callers_run_id_is_kept():
    events, store = [], il.MemoryDestination()
    asset = make("a", lambda: ROW, store)

    il.DAG(asset).materialize(metadata={"run_id": "mine"}, on_event=events.append)

    assert {event.metadata["run_id"] for event in events} == {"mine"}
    assert store.load_records(asset, None)[None].run_id == "mine"


def test_a_sync_function_is_materialized_on_a_worker_thread():
    asset = make("a", lambda: [{"here": threading.current_thread() is threading.main_thread()}])

    assert (asset.materialize(), asset.run()) == ([{"here": False}], [{"here": True}])
