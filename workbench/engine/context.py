"""How code inside a step reports to its run. Every function also works outside a run."""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from io import StringIO
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.outcomes.events import Event, Listener, MessageLevel
from workbench.engine.outcomes.findings import Finding
from workbench.engine.outcomes.row_errors import RowError
from workbench.engine.params.nearby_secrets import mask_said
from workbench.io.context_variables import set_to
from workbench.io.observers import Observer, RequestRecord, observed_by

if TYPE_CHECKING:
    from workbench.engine.snapshots import Budget
    from workbench.engine.trace.step_record import StepRecord
    from workbench.engine.trace.tree import Trace

_LOGGER = logging.getLogger("workbench")
_LOGGING_LEVELS = {"info": logging.INFO, "warning": logging.WARNING, "error": logging.ERROR}


@dataclass(frozen=True, eq=False)
class Provenance:
    """Where a source's rows came from."""

    location: str
    """A path, a URL without secrets, or a few words for data that has neither."""
    details: Mapping[str, str] = field(default_factory=dict)
    """Facts for the fetch preview, such as `{"separator": ";"}`."""
    lines: pd.Series | pd.DataFrame | None = None
    """Lines in the file, counted from 1: by row label, and by column too where those differ."""
    span: tuple[Any, Any] | None = None
    """The first and last row label held there, whatever range was asked for."""
    fetched_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    """When they were read."""
    rows: Sequence[int] | None = None
    """Which of the step's rows these are, where it fetched several batches."""
    table: pd.DataFrame | None = None
    """The cells as they were read. Only a cell that still equals one of them is placed here."""
    sheet: str | None = None
    """The sheet, if the location is a workbook."""
    fields: pd.DataFrame | None = None
    """In that sheet, each cell's column, counted from 0. Its row is in `lines`."""


@dataclass
class Report:
    """All that one attempt at a step said about itself.

    It has the step's `messages`, what it `printed`, its `findings`, its HTTP `requests`, the
    `provenance` of its rows, and the `row_errors` of those that it rejected.
    """

    messages: list[Event] = field(default_factory=list)
    printed: StringIO = field(default_factory=StringIO)
    findings: list[Finding] = field(default_factory=list)
    provenance: list[Provenance] = field(default_factory=list)
    requests: list[RequestRecord] = field(default_factory=list)
    row_errors: list[RowError] = field(default_factory=list)
    inner_trace: "Trace | None" = None
    """The steps inside this one: of the pipeline that it wraps, or of the user's own code."""
    skipped_because: str | None = None
    """Why a step chose not to run. It may have several lines, such as a view's SQL."""
    suggested_arguments: Mapping[str, Any] | None = None
    """Run arguments that would give this step something to show."""
    settings: dict[str, Any] | None = None
    """How a source, or a reader such as `read_csv`, was set up when it ran."""
    rows_left_out: int | None = None
    """In a past run: the length of the step's table, if the table itself was not kept."""


@dataclass(frozen=True)
class StepContext(Observer):
    step: str
    listener: Listener
    token: CancelToken
    recording: bool = False
    """A trace keeps messages in its log, where a run hands them to `logging` and `warnings`."""
    keeps_print: bool = False
    shows_warnings: bool = False
    """Plain code's warnings are logged, and also shown as they are without a trace."""
    report: Report = field(default_factory=Report)
    record: "StepRecord | None" = None
    """In a trace, the step's own record, whose `inputs` have ended."""
    budget: "Budget | None" = None
    earlier_inside: "Callable[[], Trace | None]" = lambda: None
    """Hands over the step's inner trace in the run that this one reuses."""

    @contextmanager
    def active(self) -> Iterator[None]:
        with set_to(_CURRENT, self), observed_by(self):
            yield

    def requested(self, record: RequestRecord) -> None:
        # A real run may make millions, and only a trace shows them.
        if self.recording or self.record:
            self.report.requests.append(record)
        self.listener(Event("request", self.step, record.url, request=record))

    def progressed(self, fraction: float | None, message: str) -> None:
        self.listener(Event("progress", self.step, message, fraction=fraction))

    def pause(self, seconds: float) -> None:
        if seconds:
            wait([self.token.future], seconds)
        if self.token.cancelled:
            raise Cancelled

    def say(self, level: MessageLevel, message: str, via: str = "log") -> None:
        """`via` is the way that it came, for a cache that will say it again."""
        event = Event("message", self.step, mask_said(message), level)
        self.report.messages.append(event)
        self.listener(event)


_CURRENT: ContextVar[StepContext | None] = ContextVar("workbench_step", default=None)


def current() -> StepContext | None:
    return _CURRENT.get()


def real_context(step: str, listener: Listener, token: CancelToken) -> StepContext:
    """For a step of a real run. One that runs inside a traced step reports to that step's log."""
    if (outer := current()) and outer.recording:
        return StepContext(outer.step, outer.listener, outer.token, True, report=outer.report)
    return StepContext(step, listener, token)


def recording() -> bool:
    """Whether the calling code runs in a trace."""
    step = current()
    return step is not None and step.recording


def log(message: str, level: MessageLevel = "info") -> None:
    """Add a line to a trace's log, or else to the `workbench` logger."""
    if step := current():
        step.say(level, message)
    if not recording():
        _LOGGER.log(_LOGGING_LEVELS[level], "%s", message)


def warn(message: str) -> None:
    """Add a warning to a trace's log, or else issue a `UserWarning`."""
    if step := current():
        step.say("warning", message, "warn")
    if not recording():
        warnings.warn(message, UserWarning, stacklevel=3)


def progress(fraction: float | None, message: str = "") -> None:
    """Say how far the step has come. This is also a point at which it can be cancelled."""
    check_cancelled()
    if step := current():
        step.progressed(fraction, message)


def check_cancelled() -> None:
    if (step := current()) and step.token.cancelled:
        raise Cancelled


def report_finding(finding: Finding) -> None:
    if step := current():
        step.report.findings.append(finding)


def report_provenance(provenance: Provenance) -> None:
    if step := current():
        step.report.provenance.append(provenance)
