import json

import pytest

import workbench.assets as il


@pytest.fixture
def subscribe():
    handlers = []

    def add(handler, types=None):
        handlers.append(handler)
        il.EventBus.subscribe(handler, types)

    yield add
    for handler in handlers:
        il.EventBus.unsubscribe(handler)


def test_subscribers_get_their_types_in_order_although_another_handler_raises(subscribe):
    seen = []
    subscribe(lambda event: 1 / 0)
    subscribe(seen.append, [il.EventType.LOG])

    for number, kind in enumerate(["log", "run_started", "log"]):
        il.EventBus.emit(il.Event(il.EventType(kind), metadata={"number": number}))
    il.EventBus.unsubscribe(seen.append)
    il.EventBus.emit(il.Event(il.EventType.LOG))

    assert il.EventBus.flush(5)
    assert [json.loads(event.to_json())["number"] for event in seen] == [0, 2]


def test_a_warning_is_an_attributed_event_and_is_logged_without_secrets(subscribe, caplog):
    seen = []
    subscribe(seen.append)
    asset = il.asset(lambda context: [], key="orders")()

    il.ExecutionContext(asset, None, {"run_id": "r"}).logger.warning("GET http://x/?token=abc")
    il.EventBus.flush()

    facts = [seen[0].metadata[name] for name in ("run_id", "qualified_key", "level", "message")]
    assert facts == ["r", "orders", "WARNING", "GET http://x/?token=***"]
    assert caplog.messages == ["orders: GET http://x/?token=***"]


def test_retry_waits_grow_up_to_the_cap_and_stay_within_the_jitter():
    exact = il.RetryPolicy(delay=5, backoff=2, max_delay=15, jitter=0)
    jittered = {il.RetryPolicy().delay_before(2) for _ in range(50)}

    assert [exact.delay_before(n) for n in (1, 2, 3, 4, 5000)] == [0, 5, 10, 15, 15]
    assert 4.5 <= min(jittered) < max(jittered) <= 5.5
