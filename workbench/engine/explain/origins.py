"""Where a source's cells were fetched."""

from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from workbench.engine.context import Provenance
from workbench.engine.explain.explanation import Origin, place
from workbench.engine.steps import TracedStep
from workbench.engine.wording import count


def origins_of(
    step: TracedStep,
    frame: pd.DataFrame,
    column: int | None,
    rows: Sequence[int],
    inside: str | None,
) -> list[Origin]:
    name = None if column is None else frame.columns[column]
    labels = frame.index.take(list(rows))
    values = [None] * len(rows) if column is None else frame.iloc[list(rows), column].tolist()
    whole = next((found for found in reversed(step.provenance) if found.rows is None), None)
    batches = {row: found for found in step.provenance for row in found.rows or ()}
    lines: list[int | None] = [None] * len(rows)
    if whole and whole.lines is not None and whole.lines.index.is_unique:
        lines = [None if pd.isna(line) else int(line) for line in whole.lines.reindex(labels)]
    urls = {found: _url(step, found) for found in (*step.provenance, None)}
    origins = []
    for row, label, value, line in zip(rows, labels, values, lines, strict=True):
        batch = batches.get(row, whole)
        fetched_at = batch.fetched_at if batch else None
        origins.append(
            Origin(step.name, name, label, urls[batch], line, fetched_at, value, None, inside)
        )
    return origins


def _url(step: TracedStep, batch: Provenance | None) -> str | None:
    """Of several requests, nothing tells which one held a row; so only a single one is named."""
    if batch is None or (batch.rows is None and batch.lines is None):
        asked = {r.url for r in step.report.requests if not r.error and not r.cached}
        if len(asked) == 1:
            return asked.pop()
    return batch.location if batch else None


def describe_origins(origins: Sequence[Origin]) -> str:
    first, last = origins[0], origins[-1]
    urls = list(dict.fromkeys(origin.url for origin in origins if origin.url))
    lines = [origin.line for origin in origins if origin.line is not None]
    where = urls[0] if urls else f"made by {first.step}"
    if lines and "://" not in where:
        where = PurePath(where).name
    if len(urls) > 1:
        where += f" and {count(len(urls) - 1, 'other')}"
    if len(origins) == 1:
        which = f"line {lines[0]:,}" if lines else place(first.row)
    elif lines:
        which = f"{count(len(lines), 'line')} from {min(lines):,} to {max(lines):,}"
    else:
        which = f"{count(len(origins), 'row')} from {place(first.row)} to {place(last.row)}"
    return f"{where}, {which}" + ("" if first.column is None else f", column {first.column}")
