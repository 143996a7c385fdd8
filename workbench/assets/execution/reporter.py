"""The events of one run."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from workbench.assets.events import Event, EventBus, EventType
from workbench.assets.execution.context import ExecutionContext
from workbench.assets.execution.results import Skip
from workbench.engine.outcomes.failure import Failure, traceback_of
from workbench.engine.outcomes.validation import ValidationResult

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset


def describe(error: BaseException) -> str:
    return str(Failure.of(error))


class Sink:
    """Hands each event to the bus and to the run's own handler, one at a time."""

    def __init__(
        self, handler: Callable[[Event], object] | None = None, *, bus: bool = True
    ) -> None:
        self.handler, self.bus, self._turn = handler, bus, threading.RLock()

    @property
    def heard(self) -> bool:
        return self.handler is not None or EventBus.has_subscribers()

    def send(self, event: Event) -> None:
        if self.bus:
            EventBus.emit(event)
        if self.handler:
            try:
                with self._turn:
                    self.handler(event)
            except Exception as error:
                logging.getLogger("workbench").warning("`on_event` raised %s", describe(error))


class Bystander:
    """Is shown each stage of a job, and keeps nothing. A real run has a `Witness` instead."""

    def calling(self, function: Callable[[], Any], given: Mapping[str, Any]) -> Callable[[], Any]:
        """What to call in place of the asset's function, which has been `given` its upstreams."""
        return function

    def returned(self, result: Any) -> Any:
        return result

    def made(self, value: Any) -> None:
        """The result, once it conforms to the schema."""

    def checked(self, name: str, verdict: ValidationResult) -> None:
        pass


_BYSTANDER = Bystander()


class Reporter:
    """Speaks for one asset in one window or, without an asset, for the whole run."""

    def __init__(
        self,
        asset: "Asset | None",
        window: Any,
        metadata: dict[str, Any],
        sink: Sink,
        witness: Bystander = _BYSTANDER,
    ) -> None:
        self.witness = witness
        self.asset, self.window, self.metadata, self.sink = asset, window, metadata, sink
        self.looked_in: dict[str, Any] = {}
        """By name, the data of each other asset that a check of this attempt looks in."""

    @property
    def context(self) -> ExecutionContext:
        assert self.asset
        return ExecutionContext(self.asset, self.window, dict(self.metadata), emit=self.sink.send)

    def emit(self, kind: EventType, message: str = "", **facts: Any) -> None:
        if not self.sink.heard:
            return
        facts["message"] = message or kind.replace("_", " ").capitalize()
        if self.asset is None:
            window = None if self.window is None else str(self.window)
            self.sink.send(Event(kind, metadata={**self.metadata, "window": window, **facts}))
        else:
            self.context.emit(kind, **facts)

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
