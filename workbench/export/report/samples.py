"""A few of the rows behind each finding and each step's changes."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from workbench.engine.blame import rows_within
from workbench.engine.outcomes.findings import Finding
from workbench.engine.tables.cells import SAME, Positions
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count, shown
from workbench.export.report.markup import note, table, text
from workbench.io.secrets import mask

_MOST_SAMPLES, _MOST_COLUMNS, _LONGEST_CELL = 100, 20, 200


def samples(trace: Trace, size: int) -> Iterator[str]:
    steps = list(trace.walk())
    for kind in (_of_findings, _of_changes):
        parts = (part for step in steps for part in kind(step, size))
        for number, part in enumerate(parts):
            if number == _MOST_SAMPLES:
                yield note(f"Only the first {_MOST_SAMPLES} of this kind are sampled.")
                break
            yield part


def _of_findings(step: StepRecord, size: int) -> Iterator[str]:
    if rejected := step.report.row_errors:
        source = step
        while source.inputs:
            source = source.inputs[0]
        rows = source.table.index.get_indexer([error.row for error in rejected])
        if len(rows := rows[rows >= 0]):
            yield _sample(f"{step.path}: rejected rows, as fetched", source.table, rows, size)
    for finding in step.reported_findings:
        is_told = rejected and finding.level == "error"
        if not (finding.step or is_told):
            holder = step.shown_step if finding.input is None else step.linked(finding.input)
            if holder.shape and len(rows := _rows_of(finding, holder)):
                first = np.flatnonzero([name == finding.column for name in holder.columns])
                yield _sample(f"{step.path}: {finding.message}", holder.table, rows, size, first)


def _rows_of(finding: Finding, holder: StepRecord) -> Positions:
    if finding.rows is not None:
        return np.asarray(finding.rows)
    if finding.start is None:
        return np.array([], np.intp)
    return rows_within(holder, finding.start, finding.end)


def _of_changes(step: StepRecord, size: int) -> Iterator[str]:
    if step.kind == "check" or not (step.baseline and (diff := step.diff)):
        return
    before, after, alignment = step.baseline.table, step.table, diff.alignment
    added = np.flatnonzero(alignment.columns < 0)
    rows = diff.changed_rows if len(diff.changed_rows) else np.arange(len(after))
    if len(rows) and (len(diff.changed_rows) or len(added) or not alignment.compares_cells):
        sampled, earlier = rows[:size], {}
        for column in diff.changed_columns[:_MOST_COLUMNS].tolist():
            for row in sampled[
                alignment.cell_states(before, after, column, sampled) != SAME
            ].tolist():
                place = alignment.earlier_rows(np.array([row]))[0], alignment.columns[column]
                earlier[row, column] = before.iat[place]
        said = ", ".join(words for _, words in diff.highlights())
        first = [*diff.changed_columns, *added]
        yield _sample(f"{step.path}: {said}", after, rows, size, first, earlier)
    if diff.rows_removed and alignment.compares_cells and alignment.rows is not None:
        removed = np.setdiff1d(np.arange(len(before)), alignment.rows)
        yield _sample(f"{step.path}: removed rows", before, removed, size)


def _sample(
    title: str,
    frame: pd.DataFrame,
    rows: Positions,
    size: int,
    first: "Sequence[int] | Positions" = (),
    earlier: dict[tuple[int, int], object] | None = None,
) -> str:
    """The `first` columns come first. A cell that has an `earlier` value shows both."""
    columns = list(dict.fromkeys([*map(int, first), *range(frame.shape[1])]))[:_MOST_COLUMNS]

    def cell(row: int, column: int) -> str:
        was = f"{_written(earlier[row, column])} → " if earlier and (row, column) in earlier else ""
        return was + _written(frame.iat[row, column])

    lines = [
        [_written(frame.index[row]), *(cell(row, column) for column in columns)]
        for row in rows[:size].tolist()
    ]
    header = ["Row", *(mask(str(frame.columns[column])) for column in columns)]
    hidden = frame.shape[1] - len(columns)
    more = note(f"{count(hidden, 'more column')} not shown.") if hidden else ""
    return f"<h3>{text(title)}</h3>{table(header, lines, len(rows))}{more}"


def _written(value: object) -> str:
    return shown(value, _LONGEST_CELL, in_full=True)
