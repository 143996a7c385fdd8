"""Whether the positions in a file lie inside their tables. A wrong one would name a wrong cell."""

from collections.abc import Iterable

import numpy as np

from workbench.engine.links import INNER, Link, Rows
from workbench.engine.outcomes.findings import Finding
from workbench.engine.tables.cells import Positions
from workbench.engine.trace.file.layout import MAX_ROWS
from workbench.engine.trace.step_record import StepRecord

_MOST_LEVELS = 1_000


def link_fits(link: Link, step: StepRecord) -> bool:
    height, width = step.shape or (0, 0)
    if not _columns_fit([at for at in link.columns if at is not None], width):
        return False
    reads = link.carries or any(map(len, link.columns.values()))
    if not reads:  # It names constants, so that no row of its input is looked at.
        return link.rows is None or link.rows.height == height
    if link.input == INNER:
        inner = step.report.inner_trace
        if not (inner and inner.result_step):
            return False
    elif not 0 <= link.input < len(step.inputs):
        return False
    given = step.linked(link.input).shape or (0, 0)
    if not all(_columns_fit(read, given[1]) for read in link.columns.values()):
        return False
    return link.rows is None or (link.rows.height == height and _rows_fit(link.rows, given[0]))


def findings_fit(findings: Iterable[Finding], step: StepRecord) -> bool:
    for found in findings:
        holder = step if found.input is None else step.inputs[found.input]
        if not _within(found.rows, 0, (holder.shape or (0, 0))[0] - 1):
            return False
    return True


def _columns_fit(positions: Iterable[int], width: int) -> bool:
    return all(-_MOST_LEVELS <= at < width for at in positions)


def _rows_fit(rows: Rows, input_height: int) -> bool:
    read = input_height if rows.inner is None else rows.inner.height
    entries = rows.height if rows.at is None else len(rows.at)
    slots = read if rows.order is None else len(rows.order)
    if rows.starts is None or rows.stops is None:
        is_whole = rows.starts is rows.stops and (
            entries <= slots if rows.order is None else entries == slots
        )
    else:
        filled = rows.stops > rows.starts
        is_whole = len(filled) == entries and _within(rows.starts[filled], 0, slots)
        is_whole = is_whole and _within(rows.stops[filled], 0, slots)
    return (
        is_whole
        and 0 <= rows.height <= MAX_ROWS
        and _within(rows.at, 0, rows.height - 1)
        and _within(rows.order, -1, read - 1)
        and (rows.inner is None or _rows_fit(rows.inner, input_height))
    )


def _within(positions: Positions | None, least: int, most: int) -> bool:
    if positions is None or not len(positions):
        return True
    held = np.asarray(positions)
    return held.dtype.kind in "iu" and bool(least <= held.min() and held.max() <= most)
