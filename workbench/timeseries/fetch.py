"""Asking each source for the run's range, and joining the answers."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import pandas as pd

from workbench.engine import context
from workbench.engine.outcomes.findings import Finding
from workbench.engine.outcomes.source_rows import note_answer
from workbench.engine.params.code.class_body import definer
from workbench.engine.params.code.usercode import is_user_class
from workbench.engine.wording import moment
from workbench.timeseries.scope import RunScope, cut
from workbench.timeseries.sources.base import DataSource, without_empty_tail


def fetch(
    source: DataSource,
    scope: RunScope,
    through_cache: Callable[[DataSource], Any] | None,
    original: DataSource,
) -> Any:
    """The source's rows in range, on a UTC index; or an awaitable of them.

    In a preview, `source` may be a working copy of the `original`.
    """
    try:
        with scope.active():
            answer = through_cache(source) if through_cache else _stepped(source, *scope.span)
    except Exception as error:
        if "thread" in str(error):
            error.add_note("Sources may run on other threads. Open connections inside `fetch`.")
        raise
    if not inspect.isawaitable(answer):
        return _noted(answer, original, scope)

    async def finish() -> pd.DataFrame:
        with scope.active():
            return _noted(await answer, original, scope)

    return finish()


def join(labels: Sequence[str], *frames: pd.DataFrame) -> pd.DataFrame:
    """An outer join on the timestamp, with columns in source order."""
    given = [(label, frame) for label, frame in zip(labels, frames, strict=True) if not frame.empty]
    owners: dict[Hashable, str] = {}
    for label, frame in given:
        for column in frame.columns:
            if column in owners:
                makers = f"twice from {label}" if owners[column] == label else None
                raise ValueError(
                    f"Column {column!r} comes {makers or f'from both {owners[column]} and {label}'}"
                    ". Give a source a `prefix`, or rename the column."
                )
            owners[column] = label
    if not given:
        return _no_rows()
    parts = [frame for _, frame in given]
    if all(part.index.equals(parts[0].index) for part in parts):
        return pd.concat(parts, axis=1, sort=False)
    for label, frame in given:
        if not frame.index.is_unique:
            repeated = frame.index[frame.index.duplicated()][0]
            raise ValueError(
                f"{label} has more than one row at {repeated}, so it cannot be joined with the "
                "other sources. Drop or combine the repeats in the source."
            )
    return pd.concat(parts, axis=1, sort=True)


def on_utc_index(answer: pd.DataFrame | None, name: str) -> pd.DataFrame:
    """What the source of this name returned, checked."""
    if answer is not None and not isinstance(answer, pd.DataFrame):
        raise TypeError(f"{name}.fetch returned a {type(answer).__name__}. Return a DataFrame.")
    if answer is None or answer.empty:
        return _no_rows()
    if not isinstance(answer.index, pd.DatetimeIndex):
        raise TypeError(
            f"{name}.fetch returned a frame with a {type(answer.index).__name__}. "
            "Set its timestamps as the index, with `set_index`."
        )
    if answer.index.hasnans:
        raise ValueError(
            f"{name}.fetch returned {answer.index.isna().sum():,} rows without a timestamp. "
            "Correct or drop them in the source."
        )
    frame = answer.tz_localize("UTC") if answer.index.tz is None else answer.tz_convert("UTC")
    frame.attrs = {key: value for key, value in frame.attrs.items() if key != "settled_until"}
    return frame


def _stepped(source: Any, start: pd.Timestamp, end: pd.Timestamp) -> Any:
    """In a trace, the statements of a user's `fetch` are steps."""
    step, owner = context.current(), definer(source, "fetch") or type(source)
    if step is None or step.record is None or not is_user_class(owner):
        return source.fetch(start, end)
    from workbench import stepping

    return stepping.call(source.fetch, start, end)


def _noted(answer: pd.DataFrame | None, source: DataSource, scope: RunScope) -> pd.DataFrame:
    rows = _in_range(answer, source, scope)
    note_answer(source, rows, scope.start, scope.end)
    return rows


def _in_range(answer: pd.DataFrame | None, source: DataSource, scope: RunScope) -> pd.DataFrame:
    name = type(source).__name__
    frame = on_utc_index(answer, name)
    if getattr(source, "drops_empty_tail", False):
        # Its own `fetch` has done so, but the chunks that a cache joins do not know they are last.
        frame = without_empty_tail(cut(frame, scope.span, None))
    if frame.empty:
        return _report_no_rows(name, scope, span=None)
    inside = (frame.index >= scope.start) & (frame.index < scope.end)
    if not inside.any():
        return _report_no_rows(name, scope, span=(frame.index.min(), frame.index.max()))
    if scope.asked and cut(frame, scope.asked, None).empty:
        _report_no_rows(name, scope, span=None)
    if (step := context.current()) and not step.report.provenance:
        context.report_provenance(context.Provenance(f"{name}.fetch"))
    return frame if inside.all() else frame[inside]


def _report_no_rows(name: str, scope: RunScope, span: tuple[Any, Any] | None) -> pd.DataFrame:
    step = context.current()
    if step and span is None:
        inside = step.report.inner_trace.walk() if step.report.inner_trace else ()
        said = [*step.report.provenance, *(found for each in inside for found in each.provenance)]
        span = next((found.span for found in said if found.span), None)
    zone = scope.timezone or "UTC"
    start, end = (bound.tz_convert(zone) for bound in scope.asked or scope.span)
    effect = "" if scope.asked else ", so it adds no columns"
    message = f"{name} has no rows from {moment(start)} to {moment(end)}{effect}."
    if span:
        first, last = (pd.Timestamp(time).tz_convert(zone) for time in span)
        message += f" Its data runs from {moment(first)} to {moment(last)} ({zone})."
        if step:
            step.report.suggested_arguments = {"start": str(first.date()), "end": str(last.date())}
    context.report_finding(Finding("warning", message, start=start, end=end))
    if not context.recording():
        context.log(message, "warning")
    return _no_rows()


def _no_rows() -> pd.DataFrame:
    return pd.DataFrame(index=pd.DatetimeIndex([], tz="UTC"))
