"""Whether each column has a value at every stamp where one is expected."""

import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from workbench.engine.outcomes.findings import Finding, Level
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.component import Names, component
from workbench.engine.tables.column_errors import list_names, suggest_column
from workbench.engine.tables.labels import wall_bound
from workbench.engine.time.durations import parse_duration
from workbench.engine.time.time_step import TimeStep
from workbench.engine.wording import count, lasting
from workbench.timeseries.scope import RunScope, current_scope
from workbench.timeseries.time.dates import resolve_bound
from workbench.timeseries.validators.base import (
    Validator,
    columns_at,
    join_marks,
    positions_named,
    read_clock,
    when,
)
from workbench.timeseries.validators.order import check_order
from workbench.timeseries.validators.outages import Bounds, Measurement, Timeline

_PATTERNS_KEPT = 128
_INFO_DEFAULTS = {
    "freq": None,
    "coverage": 0.0,
    "longest_missing_run": 0,
    "first_valid": None,
    "last_valid": None,
    "off_grid": 0,
}


def _as_text(value: Any) -> Any:
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    return str(value) if isinstance(value, int | float) else value


def _as_date(value: Any) -> Any:
    if value is not None:
        resolve_bound(value, "start", None)
    return str(value) if isinstance(value, np.datetime64) else value


Length = Annotated[str | None, BeforeValidator(_as_text)]
Bound = Annotated[str | datetime | date | None, BeforeValidator(_as_date)]


@component
class CoverageValidator(Validator):
    """Find missing values and rows, duplicate timestamps and values off the grid.

    A column's grid passes through its first value. Its step is `freq`, else the period that its
    source declares, else its commonest spacing. A naive index is the pipeline's wall clock, or UTC.

    `stats` has `column, freq, start, end, expected, present, missing, coverage,
    longest_missing_run, longest_missing_start, longest_missing_end, first_valid, last_valid,
    off_grid`. `longest_missing_end` is the last missing stamp. `info` has the main ones by column,
    `duplicate_count` and `unsorted_count`, and any `duplicates` (the first 10) and
    `missing_columns`.

    >>> CoverageValidator("load_actual", min_coverage=1).validate(wb.demo.market()).is_valid
    False
    """

    picture = "outages"

    columns: Names | None = Field(default=None, description="Columns to check. Default: all.")
    start: Bound = Field(
        default=None,
        description="Expect values from here. Default: the run's start or first value.",
    )
    end: Bound = Field(default=None, description="Expect values up to here. A day is included.")
    freq: Length = Field(
        default=None, description="The step, such as `1h` or `MS`. Default: each column's own."
    )
    min_coverage: float = Field(
        default=1.0, ge=0, le=1, description="The share of expected values that must be present."
    )
    max_gap: Length = Field(default=None, description="The longest outage allowed, such as `3h`.")

    def __post_init__(self) -> None:
        for name, read in (("freq", _even_step), ("max_gap", _parse_gap)):
            try:
                if (text := getattr(self, name)) is not None:
                    read(text)
            except ValueError as error:
                raise ValueError(f"`{name}`: {error}") from None

    def validate(self, df: pd.DataFrame) -> ValidationResult:
        result = ValidationResult(validator=type(self).__name__, checked_columns=())
        if df.empty and self.columns and current_scope():
            for name in dict.fromkeys(self.columns):
                result.add_error(f"{name}: no values", column=name)
        elif timeline := _read_timeline(df, result):
            check_order(timeline, result)
            self._check_names(df, result)
            self._check_columns(df, timeline, result)
        return result

    def marks(self, df: pd.DataFrame) -> pd.DataFrame:
        timeline = _read_timeline(df, ValidationResult())
        if timeline is None:
            return super().marks(df)

        @lru_cache(_PATTERNS_KEPT)
        def outages(measured: Measurement) -> dict[str, Any]:
            start, end = (
                timeline.clock.index_at(measured.grid.instants(slots)) for slots in measured.gaps.T
            )
            lengths, which = np.unique(measured.gap_lengths, return_inverse=True)
            labels = [f"{measured.grid.step.times(length)} missing" for length in lengths.tolist()]
            level = "error" if self._breaches(measured) or not measured.coverage else "warning"
            return {"start": start, "end": end, "level": level, "label": np.array(labels)[which]}

        return join_marks(
            (name, outages(measured))
            for name, measured, _ in self._measure(df, timeline)
            if measured and measured.missing
        )

    def _check_names(self, df: pd.DataFrame, result: ValidationResult) -> None:
        if absent := [name for name in dict.fromkeys(self.columns or ()) if name not in df.columns]:
            result.info["missing_columns"] = absent
            result.add_error(
                f"No column {list_names(absent)}. {suggest_column(absent[0], df.columns)}".strip(),
                column=absent[0] if len(absent) == 1 else None,
            )

    def _check_columns(
        self, df: pd.DataFrame, timeline: Timeline, result: ValidationResult
    ) -> None:
        @lru_cache(_PATTERNS_KEPT)
        def judge(measured: Measurement, step_known: bool) -> tuple[list[Finding], dict[str, Any]]:
            return list(self._remarks(measured, timeline, step_known)), _stats(measured, timeline)

        rows, unmeasured = [], False
        for name, measured, step_known in self._measure(df, timeline):
            if measured is None:
                unmeasured = True
                if self.columns and current_scope() and df[[name]].isna().all(axis=None):
                    result.add_error(f"{name}: no values", column=name)
                continue
            remarks, stats = judge(measured, step_known)
            for found in remarks:
                add = result.add_error if found.level == "error" else result.add_warning
                text = f"{name}: {found.message}"
                add(text, column=name, start=found.start, end=found.end, kind=found.kind)
            if stats:
                rows.append({"column": name, **stats})
        if unmeasured:
            result.add_warning("One timestamp gives no step to measure coverage by. Set `freq`.")
        if rows:
            result.stats = pd.DataFrame(rows)
            result.checked_columns = tuple(row["column"] for row in rows)
            for key, default in _INFO_DEFAULTS.items():
                result.info[key] = {row["column"]: row.get(key, default) for row in rows}

    def _measure(
        self, df: pd.DataFrame, timeline: Timeline
    ) -> Iterator[tuple[Hashable, Measurement | None, bool]]:
        """Each column's measurement, and whether its step was stated rather than inferred."""
        scope = current_scope()
        step = TimeStep.parse(self.freq) if self.freq else None
        own = self._bounds(timeline, scope, (None, None))
        named_source = self._bounds(timeline, scope, scope.span) if scope else own
        on_run_range = scope.source_columns if scope and self.columns else frozenset()
        periods = dict(_declared_steps(scope)) if scope else {}
        stamped = df.index.notna() if df.index.hasnans else slice(None)
        wanted = None if self.columns is None else positions_named(df, dict.fromkeys(self.columns))

        # A wide frame has few distinct patterns of empty cells, and each is measured once.
        @lru_cache(_PATTERNS_KEPT)
        def measure(pattern: bytes, period: TimeStep | None, bounds: Bounds) -> Measurement | None:
            has_value = np.unpackbits(np.frombuffer(pattern, np.uint8), count=len(df)).view(bool)
            return timeline.measure(has_value[stamped], step, period, bounds)

        for name, column in columns_at(df, range(df.shape[1]) if wanted is None else wanted):
            period = periods.get(name)
            bounds = named_source if name in on_run_range else own
            measured = measure(np.packbits(pd.notna(column)).tobytes(), period, bounds)
            yield name, measured, measured is not None and measured.grid.step in (step, period)

    def _bounds(self, timeline: Timeline, scope: RunScope | None, usual: tuple[Any, Any]) -> Bounds:
        """As the index counts time: a naive one in a pipeline shows its wall clock."""
        zone = scope.timezone if scope else None
        start = usual[0] if self.start is None else resolve_bound(self.start, "start", zone)
        end = usual[1] if self.end is None else resolve_bound(self.end, "end", zone)
        if scope and scope.wall_clock and timeline.clock.zone is None:
            start = start and start.tz_convert(scope.wall_clock).tz_localize(None)
            end = end and wall_bound(end, scope.wall_clock)
        return start and start.value, end and end.value

    def _remarks(
        self, measured: Measurement, timeline: Timeline, step_known: bool
    ) -> Iterator[Finding]:
        step = measured.grid.step
        start, _, end = map(timeline.label, measured.longest_gap)
        if measured.range_is_empty:
            yield Finding("warning", "no values are expected between `start` and `end`")
            return
        if not measured.coverage:
            within = f" from {when(start)} to {when(end)}" if measured.has_values else ""
            yield Finding("error", f"no values{within}", start=start, end=end)
            return
        if measured.first_off_grid is not None:
            first = timeline.label(measured.first_off_grid)
            finest = min(step.length, (timeline.step or step).length)
            strays = count(measured.off_grid, "value")
            text = f"{strays} off the {step.text} grid, the first at {when(first)}"
            after = timeline.label(measured.first_off_grid + finest)
            yield Finding("error", text, start=first, end=after, kind="off_grid")
        if measured.missing:
            text = f"{step.times(measured.missing)} missing"
            if len(measured.gaps) > 1:
                text += (
                    f" in {len(measured.gaps):,} gaps, the longest {step.times(measured.longest)}"
                )
            breaches = self._breaches(measured)
            verdict = breaches or [f"coverage {_percent(measured)}"]
            text = "; ".join([f"{text} from {when(start)}", *verdict])
            level: Level = "error" if breaches else "warning"
            yield Finding(level, text, start=start, end=end, kind="gap")
        if not step_known and timeline.step and step.length > timeline.step.length:
            yield Finding(
                "warning",
                f"values come every {step.text} but rows every {timeline.step.text}; "
                "set `freq` to say which is right",
                kind="coarse",
            )

    def _breaches(self, measured: Measurement) -> list[str]:
        breaches = []
        if measured.coverage < self.min_coverage:
            breaches.append(f"coverage {_percent(measured)} is below {100 * self.min_coverage:g}%")
        if self.max_gap is not None:
            allowed = _parse_gap(self.max_gap)
            if measured.longest * measured.grid.step.length > allowed:
                breaches.append(f"a gap may last {lasting(allowed)} at most")
        return breaches


def _even_step(text: str) -> TimeStep:
    if not (step := TimeStep.parse(text)).is_even:
        raise ValueError(f"{text!r} makes no even grid. Use a step such as '1h', '1D' or 'MS'.")
    return step


def _parse_gap(text: str) -> int:
    return 0 if re.fullmatch(r"0 ?[A-Za-z]*( 00:00:00)?", text.strip()) else parse_duration(text)


def _percent(measured: Measurement) -> str:
    # Rounded down, so that one missing hour in ten years does not read as 100%.
    return f"{1000 * (measured.expected - measured.missing) // measured.expected / 10:g}%"


def _read_timeline(df: pd.DataFrame, result: ValidationResult) -> Timeline | None:
    clock, scope = read_clock(df, result), current_scope()
    if clock and scope:
        return Timeline(clock, scope.timezone, (scope.end - scope.start).value)
    return Timeline(clock, None) if clock else None


def _declared_steps(scope: RunScope) -> Iterator[tuple[Hashable, TimeStep]]:
    for name, period in scope.periods.items():
        with suppress(ValueError):
            yield name, _even_step(period)


def _stats(measured: Measurement, timeline: Timeline) -> dict[str, Any]:
    counts = {
        "expected": measured.expected,
        "present": measured.expected - measured.missing,
        "missing": measured.missing,
        "coverage": measured.coverage,
    }
    if not measured.expected:
        return {} if measured.range_is_empty else {"freq": measured.grid.step.text, **counts}
    return {
        "freq": measured.grid.step.text,
        "start": timeline.label(measured.start),
        "end": timeline.label(measured.end),
        **counts,
        "longest_missing_run": measured.longest,
        "longest_missing_start": timeline.label(measured.longest_gap[0]),
        "longest_missing_end": timeline.label(measured.longest_gap[1]),
        "first_valid": timeline.label(measured.first_valid),
        "last_valid": timeline.label(measured.last_valid),
        "off_grid": measured.off_grid,
    }
