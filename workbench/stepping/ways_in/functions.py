"""Calling a user's function so that its statements become steps of the running trace."""

import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace, inner_trace
from workbench.stepping.graph.nodes import Node, Recipe
from workbench.stepping.graph.recording import Recording
from workbench.stepping.graph.tracker import Derived, Tracked, Tracker
from workbench.stepping.recorder.activation import Activation
from workbench.stepping.recorder.arguments import MOST_ITEMS
from workbench.stepping.recorder.failures import record_failure
from workbench.stepping.recorder.hooks import entered
from workbench.stepping.syntax.programs import function_in, program_of
from workbench.stepping.values import TABLES, Kind, kind_of

Known = Sequence[tuple[Any, StepRecord]]


def call(function: Callable[..., Any], /, *args: Any, known: Known = (), **kwargs: Any) -> Any:
    """Call the function. In a trace, its statements go into the running step's inner trace.

    `known` has objects that hold a record's table, row for row. Wherever the code meets one, it
    becomes a source that is linked to that record.
    """
    trace = inner_trace()
    if trace is None:
        return function(*args, **kwargs)
    return record_call(Recording(trace, Tracker()), function, args, kwargs, known)


def call_for_column(
    function: Callable[[Any], Any], frame: Any, known: Known
) -> tuple[Any, StepRecord | None]:
    """`call` within a trace, with the record of the answer, which may be an array or a number."""
    trace = inner_trace()
    assert trace is not None
    running = _Call(Recording(trace, Tracker()), function)
    running.meet(known, dict(named_arguments(function, [frame], {})))
    with running.failing():
        value = running.callee(frame)
    found = running.recording.tracker.get(value)
    if kind_of(value) not in TABLES and isinstance(found, Tracked) and found.watch.holds_for(value):
        record = running.recording.commit(found.node)
        return running.finish(value), record
    return running.finish(value), trace.result_step


def record_call(
    recording: Recording,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    known: Known = (),
) -> Any:
    running = _Call(recording, function)
    running.meet(known, dict(named_arguments(function, args, kwargs)))
    with running.failing():
        value = running.callee(*args, **kwargs)
    return running.awaited(value) if inspect.isawaitable(value) else running.finish(value)


def named_arguments(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Iterator[tuple[str, Any]]:
    """By parameter, with a partial's own and the tables in a list or dict."""
    given = {f"argument {at + 1}": value for at, value in enumerate(args)} | dict(kwargs)
    if isinstance(function, partial):
        yield from named_arguments(
            function.func, (*function.args, *args), function.keywords | {**kwargs}
        )
        return
    with suppress(TypeError, ValueError):
        given = inspect.signature(function).bind(*args, **kwargs).arguments
    for name, value in given.items():
        yield name, value
        if type(value) in (list, tuple, dict) and len(value) <= MOST_ITEMS:
            for key, item in value.items() if type(value) is dict else enumerate(value):
                if kind_of(item) in TABLES:
                    yield str(key) if kwargs.get(str(key)) is item else f"{name}[{key!r}]", item


def name_of_callable(function: Any) -> str:
    function = function.func if isinstance(function, partial) else function
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


class _Call:
    def __init__(self, recording: Recording, function: Callable[..., Any]) -> None:
        self.recording, self.callee, self.name = recording, function, name_of_callable(function)
        self.trace: Trace = recording.root.trace
        self.given: list[Node] = []
        self.activation: Activation | None = None
        own = function_in(function)
        if own and (program := program_of(own)):
            self.activation = Activation(recording, program, recording.root)
            self.activation.original = own
            self.callee = entered(self.activation, function)

    def meet(self, known: Known, arguments: Mapping[str, Any]) -> None:
        recording, tracker = self.recording, self.recording.tracker
        for value, record in known:
            if kind_of(value) in TABLES:
                node = recording.source(value, "").node
            elif record.snapshot and record.shape:
                node = Node(record.snapshot, Kind.OTHER, None, step_kind="source")
                tracker.remember(value, Derived((node,)))
            else:
                continue
            node.copy_of = record
            self.given.append(node)
        for name, value in arguments.items():
            found = tracker.get(value)
            if found is None and kind_of(value) in TABLES:
                found = recording.source(value, name)
                self.given.append(found.node)
            for node in found.nodes if found else ():
                node.variable = node.variable or name
                if kind_of(value) in TABLES:
                    recording.commit(node)

    @contextmanager
    def failing(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self.activation and isinstance(error, Exception):
                record_failure(self.activation, error)
            self.trace.result_step = None
            self._close()
            raise

    async def awaited(self, awaitable: Awaitable[Any]) -> Any:
        with self.failing():
            value = await awaitable
        return self.finish(value)

    def finish(self, value: Any) -> Any:
        recording, found = self.recording, self.recording.tracker.get(value)
        if self.activation:
            self.activation.leave(None)
        self.trace.result_step = None
        if kind_of(value) in TABLES:
            if not isinstance(found, Tracked):
                found = recording.made(value, None, None, recording.root, name=self.name)
                found.node.recipe = Recipe(None, unseen=tuple(self.given))
            elif not found.watch.holds_for(value):
                found = recording.changed(value, found, None, recording.root, self.given)
            self.trace.result_step = recording.commit(found.node)
        self._close()
        return value

    def _close(self) -> None:
        if self.activation:
            self.activation.leave(None)
        self.recording.close()
        self.recording.tracker.close()
