"""`wb.trace`, for a pipeline of any form and for plain code."""

from concurrent.futures import Executor
from typing import Any

from workbench.engine.cancel import CancelToken
from workbench.engine.outcomes.events import Listener
from workbench.engine.plan import plan_of
from workbench.engine.run.observers import observers
from workbench.engine.run.tracer import Tracer
from workbench.engine.snapshots import MEMORY_BUDGET
from workbench.engine.trace.tree import Trace
from workbench.stepping.ways_in.pipelines import as_pipeline


def trace(
    pipeline: Any,
    *args: Any,
    reuse: Trace | None = None,
    memory_budget: int = MEMORY_BUDGET,
    on_event: Listener | None = None,
    cancel: CancelToken | None = None,
    executor: Executor | None = None,
    **arguments: Any,
) -> Trace:
    """Run a pipeline or plain code once, keeping each step's frame, and its error if it fails.

    A pipeline writes nothing, and `arguments` are its own, such as `start` and `end`. With `reuse`,
    only what an edit affects is fetched or computed again. A function is called with `args` and
    `arguments`, on copies of their tables. The path of a `.py` or `.ipynb` file runs that file.

    >>> def paid(orders):
    ...     return orders[orders["status"] == "paid"]
    >>> t = trace(paid, pd.DataFrame({"status": ["paid", "open"]}))
    >>> t.follow("orders", 1).dropped_at
    'filter'
    """
    pipeline, arguments = with_arguments(pipeline, args, arguments)
    tracer = Tracer(plan_of(pipeline, **arguments), reuse, memory_budget)
    del reuse  # A failed step's traceback keeps this call's variables alive.
    recorded = tracer.record(on_event=on_event, cancel=cancel, executor=executor)
    recorded.pipeline, recorded.arguments = pipeline, arguments
    for observer in observers:
        observer(recorded)
    return recorded


def with_arguments(
    target: Any, args: tuple[Any, ...], arguments: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """What to run, and its run arguments. Plain code takes its own along, and has none left."""
    if code := as_pipeline(target, args, arguments):
        return code, {}
    if args:
        raise TypeError("A pipeline takes its arguments by name, such as `start=` and `end=`.")
    return target, arguments
