import asyncio
import threading
import weakref
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress

import pandas as pd
import pytest

import workbench as wb
from workbench.engine import context
from workbench.engine.cancel import Cancelled
from workbench.engine.plan import Display, Plan, Step
from workbench.engine.run.real_run import run


def step(name, function, *inputs, **options):
    return Step(name, "transform" if inputs else "source", function, inputs, **options)


def traced_value(plan, **options):
    return wb.trace(plan, **options)[plan.result].value


either_way = pytest.mark.parametrize("value_of", [run, traced_value])


def test_a_step_can_print_where_there_is_no_output_stream(monkeypatch):
    monkeypatch.setattr("sys.stdout", None)

    assert wb.trace(Plan([step("said", lambda: print("hello"))])).ok


def fail(*_):
    raise ZeroDivisionError("no")


def diamond(left=lambda x: x + 1):
    steps = [
        step("sum", lambda a, b: a + b, "left", "right"),
        step("left", left, "top"),
        step("right", lambda x: x * 10, "top"),
        step("top", lambda: 2),
    ]
    return Plan(steps, name="diamond", result="sum")


@either_way
def test_a_branching_graph_runs_each_step_after_its_inputs(value_of):
    assert value_of(diamond()) == 23
    assert [each.name for each in diamond().steps] == ["top", "left", "right", "sum"]


def test_a_run_raises_the_original_error_with_a_note_naming_the_step():
    with pytest.raises(ZeroDivisionError) as raised:
        run(diamond(fail))

    assert raised.value.__notes__ == ["Raised in step 'left' of diamond."]


def test_a_trace_keeps_the_error_and_finishes_the_other_branch():
    t = wb.trace(diamond(fail))

    assert [each.status for each in t.steps] == ["ok", "failed", "ok", "skipped"]
    assert isinstance(t["left"].error, ZeroDivisionError)
    assert (t.ok, t.result, t["right"].value) == (False, None, 20)


def test_events_tell_the_story_in_order():
    def halfway(x):
        context.progress(0.5, "half")
        raise ValueError("bad")

    events = []
    wb.trace(diamond(halfway), on_event=events.append)

    assert [(event.kind, event.step) for event in events] == [
        ("run_started", None),
        *[("step_started", "top"), ("step_finished", "top")],
        *[("step_started", "left"), ("progress", "left"), ("step_failed", "left")],
        *[("step_started", "right"), ("step_finished", "right")],
        ("step_skipped", "sum"),
        ("run_finished", None),
    ]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([step("a", int, "b"), step("b", int, "a")], "cycle: a → b → a"),
        ([step("a", int), step("a", int)], "Two steps are named 'a'"),
        ([step("a", int, "ghost")], "needs \\['ghost'\\]"),
    ],
)
def test_a_broken_graph_is_refused_before_anything_runs(steps, message):
    with pytest.raises(ValueError, match=message):
        Plan(steps)


@either_way
def test_a_long_chain_listed_backwards_needs_no_recursion(value_of):
    links = [step(str(n), lambda x: x + 1, str(n - 1)) for n in range(1500, 0, -1)]

    assert value_of(Plan([*links, step("0", int)], result="1500")) == 1500


@either_way
def test_concurrent_steps_overlap(value_of):
    both = threading.Barrier(2, timeout=20)
    sources = [step(name, both.wait, concurrent=True) for name in "ab"]

    assert value_of(Plan([*sources, step("c", max, "a", "b")], result="c")) == 1


def test_steps_stay_on_the_callers_thread_unless_an_executor_is_given():
    plan = Plan([step("a", threading.get_ident, concurrent=True)], result="a")

    assert run(plan) == threading.get_ident()
    with ThreadPoolExecutor(1) as pool:
        assert run(plan, executor=pool) == pool.submit(threading.get_ident).result()


@either_way
def test_an_async_step_runs_while_the_callers_loop_is_running(value_of):
    async def double(x):
        await asyncio.sleep(0)
        return x * 2, context.current().step

    async def cell():
        return value_of(Plan([step("a", lambda: 4), step("b", double, "a")], result="b"))

    # On a thread of its own, since the browser tests leave a loop running on this one.
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(asyncio.run, cell()).result() == (8, "b")


def test_a_run_pulls_an_iterator_one_item_at_a_time():
    order = []

    def produce():
        for n in range(2):
            order.append(f"made {n}")
            yield n

    def consume(items):
        order.extend(f"used {n}" for n in items)

    run(Plan([step("a", produce), step("b", consume, "a")]))

    assert order == ["made 0", "used 0", "made 1", "used 1"]


@either_way
def test_every_reader_of_an_iterator_gets_all_of_it(value_of):
    readers = [step("sum", sum, "a"), step("max", max, "a")]
    steps = [step("a", lambda: iter([1, 2, 3])), *readers, step("z", divmod, "sum", "max")]

    assert value_of(Plan(steps, result="z")) == (2, 0)


def test_a_lazy_failure_names_the_step_that_made_the_iterator():
    plan = Plan([step("a", lambda: map(fail, [1])), step("b", list, "a")], name="lazy")

    with pytest.raises(ZeroDivisionError) as raised:
        run(plan)

    assert raised.value.__notes__ == ["Raised in step 'a' of lazy."]
    assert [each.status for each in wb.trace(plan).steps] == ["failed", "skipped"]


def test_a_trace_keeps_an_iterators_items_safe_from_the_step_that_reads_them():
    fetch = step("a", lambda: ({"n": n} for n in range(3)), display=Display(pd.DataFrame))
    t = wb.trace(Plan([fetch, step("b", lambda rows: [row.pop("n") for row in rows], "a")]))

    assert t["a"].frame["n"].tolist() == t["b"].value == [0, 1, 2]


def test_a_run_lets_go_of_a_value_once_it_has_been_read():
    seen = []

    def first():
        frame = pd.DataFrame({"x": [1]})
        seen.append(weakref.ref(frame))
        return frame

    steps = [step("a", first), step("b", len, "a"), step("c", lambda _: seen[0]() is None, "b")]

    assert run(Plan(steps, result="c"))


def test_a_run_lets_go_of_the_values_of_steps_that_ended_together():
    class AtOnce(Executor):
        def submit(self, work, *arguments):
            (future := Future()).set_result(work(*arguments))
            return future

    seen = []

    def source():
        seen.append(weakref.ref(frame := pd.DataFrame({"x": [1]})))
        return frame

    steps = [step(name, source, concurrent=True) for name in "abcd"]
    steps += [step("joined", lambda *_: 0, *"abcd")]
    steps += [step("kept", lambda _: sum(each() is not None for each in seen), "joined")]

    assert run(Plan(steps, result="kept"), executor=AtOnce()) == 0


@pytest.mark.parametrize(("allowed", "status"), [(3, "ok"), (2, "failed")])
def test_a_step_is_retried_as_often_as_its_policy_says(allowed, status):
    answers = iter([0, 0, 1])
    flaky = step("a", lambda: 1 / next(answers), retry=lambda n, _: 0.001 if n < allowed else None)

    t = wb.trace(Plan([flaky]))

    assert t["a"].status == status
    assert len(t.log) == allowed - 1


def test_cancelling_does_not_wait_for_a_step_that_ignores_it():
    token, release = wb.CancelToken(), threading.Event()

    def stuck(_):
        token.cancel()
        release.wait(20)

    plan = Plan([step("a", int), step("b", stuck, "a"), step("c", fail, "b")])
    t = wb.trace(plan, cancel=token)
    release.set()

    assert (t.cancelled, t.ok) == (True, False)
    assert [each.status for each in t.steps] == ["ok", "skipped", "skipped"]


def test_cancelling_stops_an_async_step():
    token, stopped = wb.CancelToken(), threading.Event()

    async def sleeper():
        try:
            token.cancel()
            await asyncio.sleep(60)
        finally:
            stopped.set()

    with pytest.raises(Cancelled):
        run(Plan([step("a", sleeper)]), cancel=token)

    assert stopped.wait(20)


@pytest.mark.parametrize("start", [run, wb.trace])
def test_cancelling_stops_an_iterator_at_its_next_item(start):
    token, made = wb.CancelToken(), []

    def produce():
        for n in range(1000):
            made.append(n)
            token.cancel()
            yield n

    with ThreadPoolExecutor(1) as pool, suppress(Cancelled):
        start(Plan([step("a", produce), step("b", list, "a")]), cancel=token, executor=pool)

    assert made == [0]
