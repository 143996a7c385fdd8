"""The description of a saved trace. Steps and snapshots are listed once, and named by number."""

from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from workbench.engine.plan.captions import StepKind
from workbench.engine.trace.step_record import Status

MAX_ROWS = 2**31


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class StoredSnapshot(_Part):
    value: Any = None
    """Left out where the table stands for it."""
    table: dict[str, Any] | None = None
    rows: int | None = Field(None, ge=0, le=MAX_ROWS)
    has_own_table: bool
    is_exact: bool


class StoredTrace(_Part):
    overview: Any
    call: NonNegativeInt | None
    steps: list[NonNegativeInt]
    result: NonNegativeInt | None
    files: Any
    cancelled: bool
    unfinished: bool


class StoredStep(_Part):
    inputs: list[NonNegativeInt]
    snapshot: NonNegativeInt | None
    inner: StoredTrace | None
    failure: Any
    record: dict[str, Any]
    """The other fields of its `StepRecord`."""
    report: dict[str, Any]
    on_demand: dict[str, Any]
    """What each gave, or under `{"raised": ...}` its failure."""


class Description(_Part):
    trace: StoredTrace
    steps: list[StoredStep]
    """Each after those that it reads or holds."""
    snapshots: list[StoredSnapshot]
    parts: Any = None


NOT_PLAIN = ("inputs", "snapshot", "error", "report", "on_demand", "parent")
"""The fields of a record that have a place of their own."""
NOT_SAVED = ("reuse_keys", "version", "printed")
"""A key is a digest of secrets too, and what was printed is in the log."""
KINDS, STATUSES = get_args(StepKind), get_args(Status)
