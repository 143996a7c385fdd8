"""What happens during a run, and the bus that tells subscribers about it."""

import json
import logging
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any, ClassVar
from uuid import uuid4

from workbench.engine.outcomes.failure import Failure
from workbench.io.secrets import mask


class EventType(StrEnum):
    """What an `Event` reports: a stage of a run, an asset, a read or a write, or a logged line."""

    RUN_STARTED = auto()
    RUN_COMPLETED = auto()
    RUN_FAILED = auto()
    OPERATION_QUEUED = auto()
    OPERATION_STARTED = auto()
    OPERATION_COMPLETED = auto()
    OPERATION_FAILED = auto()
    OPERATION_RETRIED = auto()
    OPERATION_CANCELED = auto()
    ASSET_DATA_STARTED = auto()
    ASSET_DATA_COMPLETED = auto()
    ASSET_DATA_FAILED = auto()
    DEST_READ_STARTED = auto()
    DEST_READ_COMPLETED = auto()
    DEST_READ_FAILED = auto()
    DEST_WRITE_STARTED = auto()
    DEST_WRITE_COMPLETED = auto()
    DEST_WRITE_FAILED = auto()
    LOG = auto()


@dataclass
class Event:
    """Something that happened in a run: its `type`, `timestamp`, `metadata` and a unique `id`."""

    type: EventType
    timestamp: datetime = field(default_factory=lambda: datetime.now(UTC))
    metadata: dict[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: str(uuid4()))

    def __post_init__(self) -> None:
        self.metadata = dict(self.metadata)
        for name in ("message", "error", "traceback"):
            if isinstance(text := self.metadata.get(name), str):
                self.metadata[name] = mask(text)

    def to_dict(self) -> dict[str, Any]:
        """The metadata, with the event's id, type and time."""
        return {
            **self.metadata,
            "event_id": self.id,
            "type": self.type.value,
            "timestamp": self.timestamp.isoformat(),
        }

    def to_json(self) -> str:
        """`to_dict` as JSON text."""
        return json.dumps(self.to_dict(), default=str)


Handler = Callable[[Event], object]


class EventBus:
    """One for the whole process. Handlers are called in order, on a background thread."""

    _handlers: ClassVar[list[tuple[Handler, frozenset[EventType]]]] = []
    _changing: ClassVar[threading.Lock] = threading.Lock()
    _courier: ClassVar[ThreadPoolExecutor] = ThreadPoolExecutor(1, "workbench-events")

    @classmethod
    def subscribe(cls, handler: Handler, event_types: Iterable[EventType] | None = None) -> None:
        """Subscribing a handler again replaces its event types."""
        wanted = frozenset(map(EventType, EventType if event_types is None else event_types))
        with cls._changing:
            cls._handlers = [*cls._without(handler), (handler, wanted)]

    @classmethod
    def unsubscribe(cls, handler: Handler) -> None:
        """Stop calling this handler."""
        with cls._changing:
            cls._handlers = cls._without(handler)

    @classmethod
    def _without(cls, handler: Handler) -> list[tuple[Handler, frozenset[EventType]]]:
        return [entry for entry in cls._handlers if entry[0] != handler]

    @classmethod
    def has_subscribers(cls) -> bool:
        """Whether any handler is listening."""
        return bool(cls._handlers)

    @classmethod
    def emit(cls, event: Event | EventType, metadata: dict[str, Any] | None = None) -> None:
        """Send an event, or make one of this type from the metadata."""
        if cls._handlers and not isinstance(event, Event):
            event = Event(event, metadata=metadata or {})
        for handler, wanted in cls._handlers:
            if isinstance(event, Event) and event.type in wanted:
                cls._courier.submit(deliver, handler, event)

    @classmethod
    def flush(cls, timeout: float | None = None) -> bool:
        """Wait for the events sent so far to be handled; false if time ran out."""
        if threading.current_thread().name.startswith("workbench-events"):
            return False
        return not wait([cls._courier.submit(lambda: None)], timeout).not_done


def deliver(handler: Handler, event: Event) -> None:
    try:
        handler(event)
    except Exception as error:
        # A broken listener must not fail the run, nor go unnoticed.
        logging.getLogger("workbench").warning("An event handler raised %s", Failure.of(error))
