"""Whether every local day has as many rows as its length calls for."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.component import component
from workbench.engine.time.clock import (
    DAY,
    HOUR,
    NO_TIME,
    Clock,
    Ints,
    midnights,
    to_index,
    to_instants,
)
from workbench.engine.time.durations import Duration, format_step, parse_duration
from workbench.engine.time.spacing import commonest_spacing
from workbench.engine.wording import count, date_text
from workbench.timeseries.time.zones import Zone
from workbench.timeseries.validators.base import Validator, join_marks, read_clock

_DAYS_NAMED = 10


@component
class DSTStructureValidator(Validator):
    """Count each local day's rows: 23, 24 or 25 hours' worth, as the clock changes demand.

    `stats` has `date, hours, rows, expected`. `info` has `tz, freq, rows_per_day, dst_days,
    bad_days`, and any `partial_days`.
    """

    picture = "rows_per_day"

    tz: Zone | None = Field(default=None, description="Whose days to count. Default: the index's.")
    freq: Duration | None = Field(default=None, description="The step. Default: the commonest.")
    allow_partial_edges: bool = Field(
        default=True, description="A short first or last day is only a warning."
    )

    def validate(self, df: pd.DataFrame) -> ValidationResult:
        result = ValidationResult(validator=type(self).__name__, checked_columns=())
        days = self._count(df, result)
        if days is None:
            return result
        is_faulty = days["level"].to_numpy() != ""
        faulty = list(days[is_faulty].itertuples()) if is_faulty.any() else []
        bad, partial = ([d for d in faulty if d.level == level] for level in ("error", "warning"))
        for add, named in ((result.add_error, bad[:_DAYS_NAMED]), (result.add_warning, partial)):
            for day in named:
                text = f"{date_text(day.date)}: {_fault(day)}"
                add(text, start=day.start, end=day.end, kind="day_length")
        if rest := bad[_DAYS_NAMED:]:
            result.add_error(
                f"{count(len(rest), 'more day')} with the wrong number of rows",
                start=rest[0].start,
                end=rest[-1].end,
            )
        result.stats = days.loc[:, :"expected"]
        dates, hours, rows = (days[name].to_numpy() for name in ("date", "hours", "rows"))
        result.info |= {
            "rows_per_day": dict(sorted(Counter(rows.tolist()).items())),
            "dst_days": dates[hours != 24].tolist(),
            "bad_days": _records(bad),
        }
        if partial:
            result.info["partial_days"] = _records(partial)
        return result

    def marks(self, df: pd.DataFrame) -> pd.DataFrame:
        days = self._count(df, ValidationResult())
        if days is None:
            return super().marks(df)
        faulty = days[days["level"] != ""]
        stretches = {side: pd.DatetimeIndex(faulty[side]) for side in ("start", "end")}
        labels = [_fault(day) for day in faulty.itertuples()]
        return join_marks(
            [(None, stretches | {"level": faulty["level"].tolist(), "label": labels})]
        )

    def _count(self, df: pd.DataFrame, result: ValidationResult) -> pd.DataFrame | None:
        """A row for each day from the first to the last, or `None` with the reason on `result`."""
        own = read_clock(df, result)
        if own is None:
            return None
        clock = Clock(to_index(own.instants, self.tz or own.zone or "UTC"))
        result.info["tz"] = str(clock.zone)
        step = parse_duration(self.freq) if self.freq else commonest_spacing(clock.instants)
        if step is None:
            result.add_warning("One timestamp gives no step to count rows by. Set `freq`.")
            return None
        result.info["freq"] = self.freq or format_step(step)
        if step >= DAY:
            result.add_warning(f"Rows are {result.info['freq']} apart, so days were not checked.")
            return None
        numbers = np.arange(clock.day.min(), clock.day.max() + 2)
        edges = midnights(numbers, clock.zone)
        day = clock.day - numbers[0]
        lengths = np.diff(edges)
        expected = -(-lengths // step)
        rows = np.bincount(day, minlength=len(lengths))
        slots = _distinct((clock.instants - edges[day]) // step, day)
        if step > HOUR and DAY % step == 0:
            # Bins of several hours may keep to the wall clock instead of elapsed time.
            wall = numbers[:-1, None] * DAY + np.arange(0, DAY, step)
            exists = to_instants(wall.ravel(), clock.zone)[0].reshape(wall.shape) != NO_TIME
            aligned = np.bincount(day, clock.off_grid(step)) == 0
            expected = np.where(aligned & (rows == exists.sum(axis=1)), rows, expected)
            slots = np.maximum(slots, _distinct(clock.slot(step), day))
        is_edge = np.isin(np.arange(len(rows)), [0, len(rows) - 1]) & self.allow_partial_edges
        partial = is_edge & (rows < expected)
        # A doubled row must not make up for an absent one.
        doubled = (rows == expected) & (slots < rows)
        rows = np.where(doubled, slots, rows)
        labels = own.index_at(edges)
        return pd.DataFrame(
            {
                "date": numbers[:-1].astype("M8[D]").astype(object),
                "hours": lengths / HOUR,
                "rows": rows,
                "expected": expected,
                "doubled": doubled,
                "level": np.select([partial, rows != expected], ["warning", "error"], ""),
                "start": labels[:-1],
                "end": labels[1:],
            }
        )


def _distinct(slots: Ints, day: Ints) -> Ints:
    """How many different slots each day has."""
    next_day = day[1:] > day[:-1]
    if (next_day | (day[1:] == day[:-1]) & (slots[1:] > slots[:-1])).all():
        return np.bincount(day)
    order = np.lexsort((slots, day))
    slots, day = slots[order], day[order]
    is_new = np.concatenate([[True], (np.diff(slots) != 0) | (np.diff(day) != 0)])
    return np.bincount(day[is_new])


def _fault(day: Any) -> str:
    text = f"{count(day.rows, 'row')}, {day.expected:,} expected"
    if day.doubled:
        text = f"its rows fill only {day.rows:,} of {day.expected:,} slots"
    if day.hours != 24:
        text += f" on a {day.hours:g}-hour day"
    return text + ("; the data starts or ends within it" if day.level == "warning" else "")


def _records(days: list[Any]) -> list[dict[str, Any]]:
    return [{"date": day.date, "rows": day.rows, "expected": day.expected} for day in days]
