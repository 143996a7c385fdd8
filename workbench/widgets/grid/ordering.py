"""Which rows and columns a grid shows, and in what order."""

import re
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Positions
from workbench.engine.tables.labels import label_like
from workbench.engine.time.spacing import spacing
from workbench.widgets.core.requests import RequestError

_UNAMBIGUOUS_TIME = re.compile(r"\d{4}|.*[A-Za-z]{3}.*\d{4}")


def matching_columns(names: pd.Index, search: str) -> Positions:
    """Comma-separated terms, each a part of a name or a `*` pattern, in any case."""
    terms = [term.strip() for term in search.casefold().split(",") if term.strip()]
    if not terms:
        return np.arange(len(names))
    folded = (str(name).casefold() for name in names)
    return np.flatnonzero(
        [any(t in name or ("*" in t and fnmatchcase(name, t)) for t in terms) for name in folded]
    )


def sort_rows(values: pd.Series | pd.Index, rows: Positions, *, descending: bool) -> Positions:
    """Ties keep their order, and empty cells come last either way."""
    values = values.to_flat_index() if isinstance(values, pd.MultiIndex) else values
    keys = pd.Series(values.take(rows)).reset_index(drop=True)
    try:
        ranked = keys.sort_values(ascending=not descending, kind="stable")
    except (TypeError, ValueError, NotImplementedError):  # Mixed or nested cells sort as text.
        texts = pd.Series([str(key) for key in keys]).mask(keys.isna())
        ranked = texts.sort_values(ascending=not descending, kind="stable")
    return rows[ranked.index.to_numpy()]


def parse_label(text: str, index: pd.Index) -> Any:
    """What the user typed, as a label of this index. A time is read on the index's own clock."""
    text = text.strip()
    if not isinstance(index, pd.DatetimeIndex):
        try:
            return int(text.replace(",", "")) if index.dtype.kind in "iu" else text
        except ValueError:
            raise RequestError(f"{text!r} is not a row number.") from None
    try:
        if _UNAMBIGUOUS_TIME.match(text):
            time = pd.Timestamp(text)
            return label_like(time, index, str(index.tz)) if time.tz is None else time
    except (ValueError, OverflowError):
        pass
    raise RequestError(f"Cannot read {text!r} as a time. Put the year first: 2024-03-12 08:00.")


def row_holding(labels: pd.Index, label: Any, zone: str | None, whole: pd.Index) -> int | None:
    """The row with this label; for a time, else the one whose hour or day holds it.

    `labels` are some of `whole`, whose spacing says how long a row lasts.
    """
    if not isinstance(labels, pd.DatetimeIndex) or not isinstance(label, pd.Timestamp):
        return nearest_row(labels, label, zone)
    time = label_like(label, labels, zone)
    if not len(earlier := np.flatnonzero(labels <= time)):
        return None
    row = int(earlier[labels[earlier].argmax()])
    return row if labels[row] == time or time < _end_of_row(labels[row], whole) else None


def _end_of_row(start: pd.Timestamp, index: pd.Index) -> pd.Timestamp:
    step = spacing(index) or pd.Timedelta(0)
    days = round(step / pd.Timedelta(days=1)) if step >= pd.Timedelta(hours=23) else 0
    if not days:
        return start + step
    # Days and months end by the calendar, whatever their length.
    span = pd.DateOffset(months=round(days / 30.4)) if days >= 28 else pd.DateOffset(days=days)
    return label_like(start.tz_localize(None) + span, index, str(start.tz))


def nearest_row(labels: pd.Index, label: Any, zone: str | None) -> int | None:
    """The row with this label; for times, else the first one after it, or else the last."""
    if labels.empty:
        return None
    if not isinstance(labels, pd.DatetimeIndex):
        found = np.flatnonzero(labels.isin([label]))
        return int(found[0]) if len(found) else None
    if not isinstance(label, pd.Timestamp):
        return None
    later = np.flatnonzero(labels >= label_like(label, labels, zone))
    return int(later[labels[later].argmin()] if len(later) else labels.argmax())
