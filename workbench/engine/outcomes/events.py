"""What a run tells its listeners."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from workbench.io.observers import RequestRecord

EventKind = Literal[
    "run_started",
    "step_started",
    "step_retrying",
    "step_finished",
    "step_reused",
    "step_failed",
    "step_skipped",
    "progress",
    "request",
    "message",
    "run_finished",
]
MessageLevel = Literal["info", "warning", "error"]


@dataclass(frozen=True)
class Event:
    """Something that happened in a run, of some `kind`, at a `time` and perhaps in a `step`.

    A logged line has its `message` and `level`, and an HTTP request its record in `request`.
    """

    kind: EventKind
    step: str | None = None
    message: str = ""
    level: MessageLevel = "info"
    fraction: float | None = None
    """For `progress`: how much of the step is done, from 0 to 1, if that is known."""
    partition: str | None = None
    """In a run over many partitions: the key of the one that this is about."""
    request: RequestRecord | None = None
    time: datetime = field(default_factory=lambda: datetime.now(UTC))


Listener = Callable[[Event], None]
"""Called on whichever thread the event happens."""
