"""Outages that a step filled."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.blame import gap_origin
from workbench.engine.cells import CHANGED, EMPTIED, Positions, compare_cells, same_memory
from workbench.engine.gaps import Times, find_gaps
from workbench.engine.reliance import count_reliance
from workbench.engine.rows import instants, spacing
from workbench.engine.step_record import StepRecord
from workbench.engine.trace import Trace


@dataclass(frozen=True)
class FilledOutage:
    column: Hashable
    """The column that holds the filled values."""
    start: pd.Timestamp
    end: pd.Timestamp
    """Excluded. Both bound the whole outage, of which the step may have filled only part."""
    first_seen: str
    filled_by: str
    cells: int
    """Those that the step filled in this outage."""
    final_cells: int
    """The result's cells that rest on any value that the step filled in `counted_columns`.

    It is counted per step and column, not per outage, so a column's outages share one figure.
    """
    counted_columns: tuple[Hashable, ...]
    """`column` alone, or all that the step filled where a wide frame then meets opaque code."""
    exact: bool
    """False where `final_cells` may be too low."""


def find_filled(trace: Trace) -> list[FilledOutage]:
    found = []
    for step in trace.steps:
        if step.kind in ("check", "join") or not step.shape or step.baseline is None:
            continue
        outages = list(_outages(step, step.baseline))
        rows: dict[Hashable, list[Positions]] = {}
        for column, _, _, _, filled in outages:
            rows.setdefault(column, []).append(filled)
        counts = count_reliance(trace, step, {c: np.concatenate(r) for c, r in rows.items()})
        for column, origin, start, end, filled in outages:
            blamed = gap_origin(step.baseline, origin, start, end)
            found.append(
                FilledOutage(column, start, end, blamed, step.name, len(filled), *counts[column])
            )
    return found


def _outages(
    step: StepRecord, given: StepRecord
) -> Iterator[tuple[Hashable, Hashable, Any, Any, Positions]]:
    """Each with the filled column, its name in the input, the bounds and the filled rows."""
    before, after = given.frame, step.frame
    assert before is not None
    assert after is not None
    old_step, new_step = spacing(before.index), spacing(after.index)
    if not (old_step and new_step):
        return
    old_times, new_times = _times(before.index, given), _times(after.index, step)
    same_rows = before.index.equals(after.index)
    zone = step.timezone or after.index.tz or "UTC"
    extent = int(old_times[old_times != pd.NaT.value].min()), int(old_times.max()) + old_step.value
    order = np.argsort(new_times, kind="stable")
    ordered = new_times[order]
    inputs = dict(before.items())
    gaps: dict[Hashable, tuple[Times, Times]] = {}
    for name, new in after.loc[:, ~after.columns.duplicated(keep=False)].items():
        origin = name if name in inputs else _only_origin(step, name) if same_rows else None
        if origin not in inputs or (same_rows and same_memory(inputs[origin], new)):
            continue
        present, valued = pd.notna(inputs[origin].array), pd.notna(new.array)
        if same_rows and not (valued & ~present).any():
            continue
        # A new column is a filled copy only if it keeps every real value, as a lag does not.
        if origin != name and (
            not present.any()
            or np.isin(compare_cells(inputs[origin], new), (CHANGED, EMPTIED)).any()
        ):
            continue
        if origin not in gaps:
            times = np.unique(old_times[present & (old_times != pd.NaT.value)])
            gaps[origin] = find_gaps(times, extent, old_step.value)
        starts, ends = gaps[origin]
        # A bin that reaches beyond the gap is made from real values.
        firsts = ordered.searchsorted(starts)
        overhang = new_step.value if new_step > 1.12 * old_step else 1
        stops = ordered.searchsorted(ends - overhang, side="right")
        for start, end, first, stop in zip(starts, ends, firsts, stops, strict=True):
            rows = order[first:stop]
            if len(rows := rows[valued[rows]]):
                bounds = [pd.Timestamp(int(t), tz="UTC").tz_convert(zone) for t in (start, end)]
                yield name, origin, bounds[0], bounds[1], rows


def _times(index: pd.DatetimeIndex, step: StepRecord) -> Times:
    return instants(index, step.timezone).as_unit("ns").asi8


def _only_origin(step: StepRecord, name: Hashable) -> Hashable:
    origins = (step.column_origins or {}).get(name) or []
    return origins[0][1] if len(origins) == 1 else None
