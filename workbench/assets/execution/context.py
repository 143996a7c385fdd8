"""What an asset's `data()` knows about the run that it is part of."""

from collections.abc import Callable
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

from workbench.assets.events import Event, EventBus, EventType
from workbench.assets.partitions import Partition, PartitionWindow, TimeGranularity, TimePartition
from workbench.engine.context import log
from workbench.io.secrets import mask

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset


class ExecutionContext:
    """What a `context` parameter gets: the `asset`, its window and the run's `metadata`."""

    def __init__(
        self,
        asset: "Asset",
        window: Partition | PartitionWindow | None = None,
        metadata: dict[str, Any] | None = None,
        *,
        emit: Callable[[Event], object] = EventBus.emit,
    ) -> None:
        self.asset = asset
        self.metadata = {} if metadata is None else metadata
        self._window = None if window is None else window.window
        self._emit = emit

    @cached_property
    def logger(self) -> "EventLogger":
        """Logs to the run's events, and to a trace's log."""
        return EventLogger(self)

    @property
    def window(self) -> PartitionWindow:
        """The partitions that are being made."""
        if self.asset.partitioning is None:
            raise self._unavailable("is not partitioned. Give it `partitioning=`")
        if self._window is None:
            raise self._unavailable("was given no window. Pass a partition to the run")
        return self._window

    @property
    def partition(self) -> Partition:
        """The one partition that is being made."""
        if len(self.window) > 1:
            raise self._unavailable(
                f"runs on several partitions, {self.window}. Use `context.window`"
            )
        return self.window.partitions[0]

    @property
    def partition_date(self) -> date:
        """The day that is being made, for a daily asset."""
        partition = self.partition
        if isinstance(partition, TimePartition) and partition.granularity is TimeGranularity.DAY:
            return partition.value
        raise self._unavailable("has no daily granularity. Use `context.partition.value`")

    def _unavailable(self, reason: str) -> AttributeError:
        return AttributeError(f"Asset {self.asset.qualified_key!r} {reason}.")

    def emit(self, event_type: EventType, **details: Any) -> None:
        """Send an event that is attributed to this asset and run."""
        facts = {
            "component_id": self.asset.id,
            "component_kind": self.asset.kind,
            "component_key": self.asset.key,
            "qualified_key": self.asset.qualified_key,
            "window": None if self._window is None else str(self._window),
        }
        self._emit(Event(event_type, metadata={**self.metadata, **facts, **details}))


class EventLogger:
    """Each message is a `LOG` event, and also a line in a trace's log or the `workbench` logger."""

    def __init__(self, context: ExecutionContext) -> None:
        self._context = context

    def debug(self, message: object) -> None:
        """Send a `LOG` event only."""
        self._context.emit(EventType.LOG, level="DEBUG", message=str(message))

    def info(self, message: object) -> None:
        """Log what the asset is doing."""
        self._say("info", message)

    def warning(self, message: object) -> None:
        """Log a warning."""
        self._say("warning", message)

    def error(self, message: object) -> None:
        """Log an error. The asset carries on."""
        self._say("error", message)

    def _say(self, level: Any, message: object) -> None:
        self._context.emit(EventType.LOG, level=level.upper(), message=str(message))
        log(mask(f"{self._context.asset.qualified_key}: {message}"), level)
