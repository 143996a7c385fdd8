"""What lies behind a cell of an asset. An asset's function is never run again to find out."""

from collections.abc import Sequence

import pandas as pd

from workbench.assets.execution.job import Job
from workbench.assets.execution.windows import window_for
from workbench.assets.partitions import PartitionWindow
from workbench.engine.accounts import Account, Cells, Read
from workbench.engine.cells import compare_cells
from workbench.engine.step_record import StepRecord


def asset_cells(
    job: Job, window: PartitionWindow | None, step: StepRecord, column: int, rows: Sequence[int]
) -> Account | None:
    if step.report.skipped_because:
        return None
    if inner := step.report.inner_trace:
        added = getattr(job.asset, "added_columns", ())
        return _wrapped_cells(step, inner[inner.plan.result], added, column, rows)
    if not step.inputs:
        return None
    read = [
        Read(given, [partition.key for partition in window_for(upstream, window) or ()])
        for given, upstream in zip(step.inputs, job.upstream_assets, strict=True)
    ]
    names = ", ".join(given.name for given in step.inputs)
    said = f"made by its function from {names}; which cells it used is not known"
    return Account(said, exact=False, read=read)


def _wrapped_cells(
    step: StepRecord, result: StepRecord, added: Sequence[str], column: int, rows: Sequence[int]
) -> Account:
    """`added` names the partition and time columns, which precede the pipeline's own."""
    table, frame = step.frame, result.frame
    assert table is not None
    assert frame is not None
    name, names = table.columns[column], [*added, *frame.columns]
    unknown = Account("changed by the asset's schema or normalizer, past following", exact=False)
    # A normalizer renames columns, and keeps their order.
    if name not in names and len(names) != table.shape[1]:
        return unknown
    inner = (names.index(name) if name in names else column) - len(added)
    if inner < 0:
        return Account("the row's time" if inner == -1 else "the partition of the row's time")
    positions = list(rows)
    if len(table) != len(frame) and not frame.index.is_monotonic_increasing:
        # Rows past the partition's end were left out, and were not the last ones.
        if not (added and added[-1] in table and frame.index.is_unique):
            return unknown
        positions = frame.index.get_indexer(pd.Index(table[added[-1]].iloc[positions])).tolist()
    if not all(0 <= position < len(frame) for position in positions):
        return unknown
    same = not compare_cells(frame.iloc[positions, inner], table.iloc[list(rows), column]).any()
    said = "as the wrapped pipeline made it" if same else "converted from the pipeline's value"
    return Account(said, [Cells(result, inner, positions)], name in names, passed_on=same)
