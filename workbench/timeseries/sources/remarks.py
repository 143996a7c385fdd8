"""What a source warns of while it fetches, collected so that a cache can say it again."""

import builtins
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.engine import context
from workbench.engine.cancel import CancelToken
from workbench.engine.outcomes.events import MessageLevel
from workbench.engine.outcomes.findings import Finding
from workbench.engine.params.code.class_body import definer
from workbench.engine.params.parameters import is_builtin
from workbench.engine.run.log_capture import capturing
from workbench.io.secrets import mask
from workbench.timeseries.scope import Span

if TYPE_CHECKING:
    from workbench.timeseries.sources.base import DataSource


@dataclass(frozen=True)
class Remark:
    """A warning or a finding."""

    via: str
    """`log`, `warn` or `finding`; or `logging`, `warnings` or `deprecation`, then `:<name>`."""
    content: Finding
    """Its `start` and `end` say which rows it is about, where that is known."""
    request: Span = field(compare=False)

    @property
    def span(self) -> Span | None:
        edges = self.content.start, self.content.end
        known = all(isinstance(edge, pd.Timestamp) and edge.tz is not None for edge in edges)
        return edges if known else None

    def say(self, *, again: bool) -> None:
        """`again` is for one that was stored. A new one has reached its own logger already."""
        way, _, name = self.via.partition(":")
        level, text = self.content.level, self.content.message
        if way == "finding":
            context.report_finding(self.content)
        elif way == "warn":
            context.warn(text)
        elif way in ("warnings", "deprecation"):
            category = getattr(builtins, name, None)
            known = isinstance(category, type) and issubclass(category, Warning)
            # A stored name is never imported, so a library's category is made anew.
            category = category if known else type(name, (UserWarning,), {})
            warnings.warn(text.removeprefix(f"{name}: "), category, stacklevel=1)
        elif way == "log":
            context.log(text, level)
        elif again:
            logging.getLogger(name).log(getattr(logging, level.upper()), "%s", text)
        elif (step := context.current()) and step.recording:
            step.say(level, text)


@dataclass(frozen=True)
class _Listening(context.StepContext):
    outer: context.StepContext | None = None
    request: Any = None
    remarks: list[Remark] = field(default_factory=list)
    reviews_later: bool = False

    def say(self, level: MessageLevel, message: str, via: str = "log") -> None:
        if level != "info":
            self.remarks.append(Remark(via, Finding(level, mask(message)), self.request))
        elif self.outer and (self.outer.recording or via == "log"):
            with self.outer.active():
                context.log(message) if via == "log" else self.outer.say(level, message)


@contextmanager
def listening(source: "DataSource", request: Span, remarks: list[Remark]) -> Iterator[None]:
    """Put the source's warnings and findings in `remarks`. All else reaches the run as usual."""
    outer = context.current() or context.StepContext("", lambda event: None, CancelToken())
    inner = _Listening(
        outer.step,
        outer.listener,
        outer.token,
        recording=True,
        keeps_print=outer.keeps_print,
        report=replace(outer.report, findings=[]),
        outer=outer,
        request=request,
        remarks=remarks,
        reviews_later=reviews_whole_answer(source),
    )
    try:
        with nullcontext() if is_builtin(source) else capturing(), inner.active():
            yield
    finally:
        remarks += [Remark("finding", found, request) for found in inner.report.findings]


def warn_about(rows: Span | None, message: str) -> None:
    """Log a warning that a cache repeats whenever it serves some of these rows."""
    if rows and isinstance(step := context.current(), _Listening):
        content = Finding("warning", message, start=rows[0], end=rows[1])
        step.remarks.append(Remark("log", content, step.request))
    else:
        context.log(message, "warning")


def review(source: "DataSource", frame: pd.DataFrame, span: Span) -> None:
    """For a built-in `fetch`. A cache, which asks for parts, reviews the whole once it has it."""
    if not (isinstance(step := context.current(), _Listening) and step.reviews_later):
        source._review(frame, span)


def reviews_whole_answer(source: "DataSource") -> bool:
    """Not if a subclass has its own `fetch`, whose frame may have other columns."""
    return "_review" in vars(definer(source, "fetch") or object)
