"""The events of one run."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from workbench.assets.destinations import IOContext
from workbench.assets.events import Event, EventBus, EventType, Handler, deliver
from workbench.assets.execution.context import ExecutionContext
from workbench.assets.execution.results import Skip
from workbench.engine.outcomes.failure import Failure, traceback_of
from workbench.engine.outcomes.validation import ValidationResult

if TYPE_CHECKING:
    from workbench.assets.execution.jobs.upstream import Upstream
    from workbench.assets.graph.asset import Asset

NOTHING = object()


def describe(error: BaseException) -> str:
    return str(Failure.of(error))


class Sink:
    """Hands each event to the bus and to the run's own handler, one at a time."""

    def __init__(self, handler: Handler | None = None, *, bus: bool = True) -> None:
        self.handler, self.bus, self._turn = handler, bus, threading.RLock()

    @property
    def heard(self) -> bool:
        return self.handler is not None or EventBus.has_subscribers()

    def send(self, event: Event) -> None:
        if self.bus:
            EventBus.emit(event)
        if self.handler:
            with self._turn:
                deliver(self.handler, event)


def worded(kind: EventType) -> str:
    return kind.replace("_", " ").capitalize()


class Reporter:
    """Speaks for one attempt at one asset in one window, and keeps what its stages gave."""

    def __init__(self, asset: "Asset", window: Any, metadata: dict[str, Any], sink: Sink) -> None:
        self.asset, self.window, self.metadata, self.sink = asset, window, metadata, sink
        self.steps_in: Callable[[Callable[[], Any]], Any] | None = None
        """How a preview calls the asset's function."""
        self.looked_in: dict[str, Any] = {}
        """By name, the data of each other asset that a check looks in."""
        self.value: Any = NOTHING
        """The result, once it conforms to the schema."""
        self.verdicts: list[tuple[Any, ValidationResult]] = []
        """Each check that has run, with its verdict."""

    def call(self, function: Callable[[], Any], read: "Sequence[Upstream]") -> Any:
        """Call the asset's function, which has been given what was `read`."""
        return self.steps_in(function) if self.steps_in else function()

    def returned(self, result: Any) -> Any:
        return result

    @property
    def context(self) -> ExecutionContext:
        return ExecutionContext(self.asset, self.window, dict(self.metadata), emit=self.sink.send)

    @property
    def where(self) -> IOContext:
        return IOContext(self.asset, self.window, self.metadata, self.asset.schema)

    def emit(self, kind: EventType, message: str = "", **facts: Any) -> None:
        if self.sink.heard:
            self.context.emit(kind, **facts, message=message or worded(kind))

    def warn(self, message: str) -> None:
        self.context.logger.warning(message)

    def phase(self, name: str, **facts: Any) -> AbstractContextManager[dict[str, Any]]:
        """Emit `<name>_STARTED`, then how it ended, with what the block adds to the facts."""
        return self._phase(name, facts) if self.sink.heard else nullcontext(facts)

    @contextmanager
    def _phase(self, name: str, facts: dict[str, Any]) -> Iterator[dict[str, Any]]:
        self.emit(EventType[f"{name}_STARTED"], **facts)
        try:
            yield facts
        except Skip as skip:
            self.emit(EventType[f"{name}_COMPLETED"], str(skip), **facts)
            raise
        except Exception as error:
            facts |= {"error": describe(error), "traceback": traceback_of(error)}
            self.emit(EventType[f"{name}_FAILED"], **facts)
            raise
        self.emit(EventType[f"{name}_COMPLETED"], **facts)
