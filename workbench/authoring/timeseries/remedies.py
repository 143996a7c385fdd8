"""The step that is likely to put a finding right, tried on its column before it is offered."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import workbench.timeseries as ts
from workbench.authoring.draft import Draft, Item, Remedy
from workbench.authoring.timeseries.proposing import as_limit, row_step
from workbench.engine.outcomes.findings import Finding
from workbench.engine.tables.column_errors import list_names
from workbench.engine.time.clock import DAY, HOUR
from workbench.engine.time.time_step import TimeStep
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.timeseries.plan.steps import JOIN
from workbench.timeseries.silence import silenced

_STAGE = "transformers"
_PREPARING = (ts.TimezoneTransformer, ts.ResampleTransformer, ts.ImputeTransformer)
_ON_A_GRID = (ts.DSTNormalizeTransformer, ts.DailyProfileTransformer, ts.DailyStatsTransformer)


@dataclass(frozen=True)
class _Case:
    """A place among the transformers is the count of enabled ones before it."""

    draft: Draft
    finding: Finding
    check: StepRecord
    validator: Any
    items: Sequence[Item]
    """The enabled transformers."""
    steps: Sequence[StepRecord]
    """The step whose frame arrives at each place."""
    zone: str | None

    @property
    def of_sources(self) -> bool:
        """Such a finding stays after a remedy, which mends only what comes later."""
        return any(self.validator is each for each in self.draft.enabled("source_validators"))

    @property
    def info(self) -> dict[str, Any]:
        return self.check.verdict.info if self.check.verdict is not None else {}

    @property
    def checked(self) -> pd.DataFrame:
        return self.frame_at(0 if self.of_sources else len(self.items))

    def frame_at(self, place: int) -> pd.DataFrame:
        return self.steps[place].frame

    def has(self, kind: type) -> bool:
        return any(isinstance(item.value, kind) for item in self.items)

    def after(self, kinds: tuple[type, ...], place: int = 0) -> int:
        """The end of the run of such transformers that starts at `place`."""
        while place < len(self.items) and isinstance(self.items[place].value, kinds):
            place += 1
        return place

    def adding(self, label: str, place: int, *transformers: ts.Transformer) -> Remedy:
        position = self.draft.find(self.items[place - 1].id)[1] + 1 if place else 0
        draft, items = self.draft, list(map(Item, transformers))
        for item in reversed(items):
            draft = draft.inserted(_STAGE, position, item)
        return Remedy(label, draft, items[-1].id)


def remedies(draft: Draft, finding: Finding, trace: Trace) -> list[Remedy]:
    """`finding` is one of `trace.findings`, or one that a step of the trace reported."""
    is_of_times = finding.kind in ("gap", "off_grid", "coarse", "day_length")
    case = _case(draft, finding, trace) if is_of_times else None
    if case is None:
        return []
    propose = {"gap": _for_gap, "day_length": _for_day}.get(str(finding.kind), _for_grid)
    with silenced():
        return list(propose(case))


def _case(draft: Draft, finding: Finding, trace: Trace) -> _Case | None:
    """`None` if the trace is of another draft, or no longer holds its frames."""
    if finding.step is None:
        found = (step for step in trace if any(f is finding for f in step.reported_findings))
        if (reporter := next(found, None)) is None:
            return None
        finding = trace.locate(finding, reporter)
    names = draft.steps()
    items = [item for item in draft.items.get(_STAGE, ()) if item.enabled]
    chain = [JOIN, *(names[item.id] for item in items)]
    check = next((item for item, name in names.items() if name == finding.step), None)
    if check is None or not all(
        name in trace and trace[name].succeeded for name in [*chain, names[check]]
    ):
        return None
    validator, steps = draft.find(check)[2].value, [trace[name] for name in chain]
    zone = draft.enabled("pipeline")[0].timezone
    return _Case(draft, finding, trace[names[check]], validator, items, steps, zone)


def _tried(transformer: ts.Transformer, frame: pd.DataFrame) -> pd.DataFrame | None:
    try:
        return transformer.transform(frame)
    except ValueError:
        return None


def _for_gap(case: _Case) -> Iterator[Remedy]:
    finding = case.finding
    first, last = (
        case.info.get(end, {}).get(finding.column) for end in ("first_valid", "last_valid")
    )
    # Nothing is filled before a column's first value, as in a lag, or after its last.
    if first is None or finding.start is None or not first < finding.start < last:
        return
    # A check that expects more rows than the data ever has is not about a gap.
    rows, expected = row_step(case.checked.index, case.zone), case.info["freq"][finding.column]
    if rows is None or TimeStep.parse(expected).length < rows.length:
        return
    origin = next((n for n, step in enumerate(case.steps) if step.name == finding.first_seen), 0)
    maker = case.items[origin - 1].value if origin else None
    if isinstance(maker, ts.LagTransformer | ts.DailyProfileTransformer):
        label = "Give every day 24 hours first, making up the skipped hour and merging the repeated"
        yield from _normalising(case, label, min(origin - 1, case.after(_PREPARING)))
        return
    columns = _read_from(case, origin)
    if case.of_sources:
        imputing = (i.value for i in case.items if isinstance(i.value, ts.ImputeTransformer))
        filled = {name for step in imputing if not step.suffix for name in step.columns}
        columns = [name for name in columns if name not in filled]
    if columns:
        yield from _imputing(case, columns, case.after((ts.TimezoneTransformer,), origin))


def _read_from(case: _Case, place: int) -> list[str]:
    """The columns at that place which the finding's column is made of."""
    columns: list[Hashable] = [case.finding.column]
    for step in () if case.of_sources else reversed(case.steps[place + 1 :]):
        declared = step.column_origins or {}
        behind = (declared.get(column) or [("", column)] for column in columns)
        columns = list(dict.fromkeys(name for origins in behind for _, name in origins))
    held = case.frame_at(place).columns
    return [name for name in columns if isinstance(name, str) and name in held]


def _imputing(case: _Case, columns: list[str], place: int) -> Iterator[Remedy]:
    if (ready := _gaps_as_cells(case, columns, place)) is None:
        return
    place, frame, step, before = ready
    longest = {name: _longest_gap(frame[name]) for name in columns}
    columns, rows = [name for name in columns if longest[name]], max(longest.values())
    ways = {}
    if rows <= 3 or rows * step.length <= 3 * HOUR:
        ways["ffill"] = "the last value"
    if step.length < DAY and HOUR < rows * step.length <= DAY + HOUR:
        ways["previous_day"] = "the day before"
    for method, donor in ways.items() if columns else ():
        impute = ts.ImputeTransformer(columns, method, as_limit(rows, step))  # type: ignore[arg-type]
        filled = _tried(impute, frame)
        if filled is None or any(_longest_gap(filled[name]) for name in columns):
            continue
        verb = f"Resample to {step.text}, then fill" if before else "Fill"
        label = f"{verb} gaps of up to {step.times(rows)} in {list_names(columns)} from {donor}"
        neighbour = case.items[place] if place < len(case.items) and not before else None
        if neighbour and (joint := _joined(neighbour.value, impute)):
            yield Remedy(label, case.draft.changed(neighbour.id, value=joint), neighbour.id)
        else:
            yield case.adding(label, place, *before, impute)


def _gaps_as_cells(
    case: _Case, columns: list[str], first: int
) -> tuple[int, pd.DataFrame, TimeStep, list[ts.Transformer]] | None:
    """Where each gap is empty cells: the place, its frame and step, and what must be added first.

    The earliest is best, since a coarser bin is emptied whole by one missing value.
    """
    given = case.frame_at(first)[columns]
    step, own = row_step(given.index, case.zone), row_step(given.dropna().index, case.zone)
    if step is None or own is None:
        return None
    for place in range(first, case.after(_PREPARING, first) + 1):
        frame = case.frame_at(place)[columns]
        here = row_step(frame.index, case.zone)
        if here is None or here.length > own.length:
            break
        is_whole = (frame.index[1:] - frame.index[:-1]).max().value < 1.5 * here.length
        if is_whole and here == row_step(frame.dropna().index, case.zone):
            return place, frame, here, []
    resample = ts.ResampleTransformer(step.text)
    frame = _tried(resample, given)
    # On another grid than the rows', the values themselves would change.
    if frame is None or not given.index.isin(frame.index).all():
        return None
    return first, frame, step, [resample]


def _longest_gap(column: pd.Series) -> int:
    return int(np.diff(np.flatnonzero(pd.notna(column.array))).max(initial=1)) - 1


def _joined(other: object, impute: ts.ImputeTransformer) -> ts.ImputeTransformer | None:
    """One step for both, if they differ only in their columns."""
    if type(other) is not ts.ImputeTransformer or replace(other, columns=impute.columns) != impute:
        return None
    return replace(other, columns=list(dict.fromkeys([*other.columns, *impute.columns])))


def _for_grid(case: _Case) -> Iterator[Remedy]:
    if not (own := case.info.get("freq", {}).get(case.finding.column)):
        return
    effect = "the stray values" if case.finding.kind == "off_grid" else "the finer columns"
    yield from _resampling(case, own, f"Resample to {own}, averaging {effect} into its bins")
    if case.finding.kind == "coarse" and (rows := row_step(case.checked.index, case.zone)):
        label = f"Resample to {rows.text}, repeating each coarser value over its period"
        yield from _resampling(case, rows.text, label)


def _resampling(case: _Case, freq: str, label: str) -> Iterator[Remedy]:
    place = case.after((ts.TimezoneTransformer, ts.ResampleTransformer))
    later = (item.value for item in case.items[place:] if isinstance(item.value, _ON_A_GRID))
    if case.of_sources and case.has(ts.ResampleTransformer):
        return
    if any(TimeStep.parse(step.freq).length != TimeStep.parse(freq).length for step in later):
        return
    resample = ts.ResampleTransformer(freq)
    sample = case.frame_at(place)[_read_from(case, place)]
    if _ends_finding(case, _tried(resample, sample)):
        yield case.adding(label, place, resample)


def _for_day(case: _Case) -> Iterator[Remedy]:
    finding, frame = case.finding, case.checked.iloc[:, :1]
    if not isinstance(case.validator, ts.DSTStructureValidator) or case.of_sources:
        return
    if str(frame.index.tz) == "UTC" and case.zone and not case.has(ts.TimezoneTransformer):
        local = case.validator.validate(frame.tz_convert(case.zone))
        if finding.level == "warning" and len(local.findings) < len(case.check.reported_findings):
            yield case.adding(f"Count days in {case.zone}", 0, ts.TimezoneTransformer())
    if finding.level == "error":
        freq = case.info["freq"]
        yield from _resampling(case, freq, f"Resample to {freq}; absent rows become empty rows")
        if finding.end - finding.start != pd.Timedelta(days=1) and case.validator.tz is None:
            label = "Give every day 24 hours, which hides a missing pass of the repeated hour"
            yield from _normalising(case, label, case.after(_PREPARING))


def _normalising(case: _Case, label: str, place: int) -> Iterator[Remedy]:
    frame = case.frame_at(place).iloc[:, :1]
    step = row_step(frame.index, case.zone)
    if case.has(ts.DSTNormalizeTransformer) or step is None or HOUR % step.length:
        return
    # These need an index with a zone.
    if any(isinstance(item.value, ts.TimezoneTransformer) for item in case.items[place:]):
        return
    normalise = ts.DSTNormalizeTransformer(step.text)
    clocks_change = np.ptp(frame.index.tz_localize(None).asi8 - frame.index.asi8) > 0
    if clocks_change and _ends_finding(case, _tried(normalise, frame)):
        yield case.adding(label, place, normalise)


def _ends_finding(case: _Case, frame: pd.DataFrame | None) -> bool:
    """Whether the tried step ran, and for a day with the wrong rows, put that day right."""
    if frame is None or case.finding.kind != "day_length":
        return frame is not None
    start = case.finding.start
    day = (start.tz_convert(case.info["tz"]) if start.tz else start).date()
    left = case.validator.validate(frame.assign(row=0)).info.get("bad_days", [])
    return all(bad["date"] != day for bad in left)
