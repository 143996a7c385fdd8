"""Where a source's cells were fetched."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.context import Provenance
from workbench.engine.explain.explanation import Origin
from workbench.engine.explain.sentences import Cells
from workbench.engine.links import positions_of
from workbench.engine.links.paths import column_name, column_values
from workbench.engine.tables.cells import (
    CHANGED,
    SAME,
    Mask,
    Positions,
    compare_arrays,
)
from workbench.engine.tables.labels import match_rows
from workbench.engine.wording import count, place

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord


class Places(NamedTuple):
    """For each of some cells: which of `batches` holds it, or -1; and its line there, or 0."""

    batches: Sequence[Provenance]
    batch: Positions
    lines: Positions
    fields: Positions
    """Its column in a workbook's sheet, from 0; otherwise -1."""

    def cell(self, at: int) -> str | None:
        """Its name in a sheet, such as `AB7`."""
        letters, number = "", int(self.fields[at]) + 1
        while number:
            number, letter = divmod(number - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{letters}{self.lines[at]}" if letters and self.lines[at] else None

    def describe(self, at: int) -> str:
        if not (sheet := self.batches[self.batch[at]].sheet):
            return f"line {self.lines[at]:,}"
        cell = self.cell(at)
        return f"sheet {sheet}, " + (f"cell {cell}" if cell else f"row {self.lines[at]:,}")


def places_of(cells: Cells) -> Places:
    """A cell that two batches could hold, or that none is seen to hold, gets no place."""
    step = cells.step
    while not step.provenance and step.parent and step.parent.kind == "source":
        step = step.parent
    batches = step.provenance
    batch, lines = np.full(len(cells.rows), -1), np.zeros(len(cells.rows), np.intp)
    claims, fields = np.zeros(len(cells.rows), np.intp), np.full(len(cells.rows), -1)
    labels = cells.step.table.index[cells.rows]
    for number, found in enumerate(batches):
        if found.rows is not None:
            own = np.isin(cells.rows, found.rows) & (step is cells.step)
            batch[own] = number
            if found.lines is not None:
                _, at, across = _held(found, cells)
                lines[own], fields[own] = at[own], across[own]
        elif found.lines is not None or found.table is not None:
            if len(batches) > 1 and not _may_hold(found, labels):
                continue
            held, at, across = _held(found, cells)
            batch[held], lines[held], fields[held] = number, at[held], across[held]
            claims += held
    batch[claims > 1], lines[claims > 1] = -1, 0
    general = [
        number
        for number, found in enumerate(batches)
        if found.rows is None and found.lines is None and found.table is None
    ]
    # A cell that was read from a file, and then changed, is not another batch's for that.
    read_here = (found.table is not None and cells.name in found.table for found in batches)
    if len({batches[number].location for number in general}) == 1 and not any(read_here):
        batch[(batch < 0) & (claims == 0)] = general[-1]
    return Places(batches, batch, lines, fields)


def _may_hold(found: Provenance, labels: pd.Index) -> bool:
    """By its times alone, to pass quickly over most of a source's many files."""
    times = pd.Index([]) if found.lines is None else found.lines.index
    if not all(
        getattr(each, "tz", None) and len(each) and not each.hasnans for each in (times, labels)
    ):
        return True
    return bool(times.min() <= labels.max() and labels.min() <= times.max())


def _held(found: Provenance, cells: Cells) -> tuple[Mask, Positions, Positions]:
    """Which of the cells the batch has, under the same labels and with the same value."""
    table = cells.step.table
    held, lines = np.ones(len(cells.rows), bool), np.zeros(len(cells.rows), np.intp)
    fields = lines - 1

    name = table.columns[max(cells.column, 0)] if table.shape[1] else None

    def looked_up(given: pd.DataFrame | pd.Series) -> tuple[Positions, Any]:
        """Where each of the step's rows is in `given`, or -1, and its column there."""
        rows = match_rows(given.index, table.index)
        rows = np.arange(len(table)) if rows is None else rows
        if isinstance(given, pd.Series):
            return rows, given.array
        named = positions_of(given).get(name)
        return (np.full(len(table), -1) if named is None else rows), column_values(
            given, named or 0
        )

    if any(given is not None and given.empty for given in (found.table, found.lines)):
        return ~held, lines, fields
    if found.table is not None:
        rows, values = looked_up(found.table)
        held = rows[cells.rows] >= 0
        if cells.column >= 0:
            states = compare_arrays(values[rows], column_values(table, cells.column))
            # In a column that was shifted or worked on, an equal value may be chance.
            held &= (states[cells.rows] == SAME) & (CHANGED not in states[rows >= 0])
    if found.lines is not None:
        rows, numbers = looked_up(found.lines)
        held &= rows[cells.rows] >= 0
        lines = numbers[rows[cells.rows]].to_numpy(np.intp, na_value=0)
        held &= lines > 0
    if found.fields is not None and cells.column >= 0 and held.any():
        rows, numbers = looked_up(found.fields)
        fields = np.where(rows < 0, -1, numbers.to_numpy(np.intp)[rows])[cells.rows]
    return held, lines, fields


def origins_of(cells: Cells, places: Places, inside: str | None) -> list[Origin]:
    step, table = cells.step, cells.step.table
    whole_row = cells.column < 0 and table.index.names[-1 - cells.column] is None
    name = None if whole_row else column_name(table, cells.column)
    values = [None] * len(cells.rows) if whole_row else pd.Series(cells.values, copy=False).tolist()
    batches, batch, lines, _ = places
    sheets = [*(found.sheet for found in batches), None]
    urls = [*(_url(step, found) for found in batches), None if batches else _url(step, None)]
    times = [*(found.fetched_at for found in batches), None]
    partition = step.caption.partitions[0] if len(step.caption.partitions) == 1 else None
    keys = [*(found.details.get("partition", partition) for found in batches), partition]
    return [
        Origin(
            *(step.name, name, label, urls[at], line or None, times[at], value, keys[at], inside),
            sheet=sheets[at],
            cell=places.cell(n) if sheets[at] else None,
        )
        for n, (label, value, at, line) in enumerate(
            zip(table.index[cells.rows], values, batch.tolist(), lines.tolist(), strict=True)
        )
    ]


def _url(step: "StepRecord", batch: Provenance | None) -> str | None:
    """Of several requests, nothing tells which one held a row; so only a single one is named."""
    if batch is None or (batch.rows is None and batch.lines is None):
        asked = {r.url for r in step.report.requests if not r.error and not r.cached}
        if len(asked) == 1:
            return asked.pop()
    return batch.location if batch else None


def describe_origins(cells: Cells, places: Places) -> str:
    step, table = cells.step, cells.step.table
    batches, batch, lines, _ = places
    numbers = pd.unique(batch).tolist()
    found = (
        [_url(step, batches[at]) for at in numbers if at >= 0] if batches else [_url(step, None)]
    )
    urls, lines = list(dict.fromkeys(filter(None, found))), lines[lines > 0]
    where = urls[0] if urls else f"made by {step.name}"
    if len(lines) and "://" not in where:
        where = PurePath(where).name
    if len(urls) > 1:
        where += f" and {count(len(urls) - 1, 'other')}"
    first, last = (place(table.index[cells.rows[at]]) for at in (0, -1))
    if len(cells.rows) == 1:
        which = places.describe(0) if len(lines) else first
        if len(batches) > 1 and batch[0] >= 0 and (held := batches[batch[0]].rows) is not None:
            which += f" (number {list(held).index(cells.rows[0]) + 1:,} there)"
    elif len(lines) == len(cells.rows) and len(urls) == 1:
        sheet = batches[batch[0]].sheet
        which = count(len(np.unique(lines)), "row" if sheet else "line")
        which = (
            f"sheet {sheet}, " * bool(sheet) + f"{which} from {lines.min():,} to {lines.max():,}"
        )
    else:
        which = f"{count(len(cells.rows), 'row')} from {first} to {last}"
    whole_row = cells.column < 0 and table.index.names[-1 - cells.column] is None
    return f"{where}, {which}" + ("" if whole_row else f", column {cells.name}")
