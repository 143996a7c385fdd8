"""First fixtures: a few valid rows that differ as much as the sample allows."""

from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from workbench.records import Fetched
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.fixtures.canonical import canonical
from workbench.records.fixtures.cases import case_of
from workbench.records.fixtures.folders import case_labels, module_folder
from workbench.records.runs.batches import publish_batch, transform_batch


def first_cases(pipeline: BasePipeline, rows: Sequence[Any], module: Path) -> dict[Path, str]:
    """Each file to write beside the module, with its text."""
    folder = module_folder(module)
    # A label of an earlier save is written again, or its case would be left to go stale.
    earlier, used, files = case_labels(folder), set(), {}
    for label, row in _chosen(pipeline, rows).items():
        raw, record = case_of(pipeline, rows[row])
        if record is not None and (row not in used or label in earlier):
            used.add(row)
            files[folder / f"raw_{label}.json"] = raw
            files[folder / f"expected_{label}.json"] = canonical(record)
    return files


def _chosen(pipeline: BasePipeline, rows: Sequence[Any]) -> dict[str, int]:
    now = datetime.now(UTC)
    batch = transform_batch(pipeline, [Fetched(raw, "sample", now) for raw in rows], 0)
    valid = set(publish_batch(pipeline, batch).rows)
    values = {
        row: list(vars(record).values())
        for row, record in zip(batch.rows, batch.records, strict=True)
        if row in valid
    }
    if not values:
        return {}

    def numbers(row: int) -> list[Any]:
        return [v for v in values[row] if type(v) in (int, float, Decimal) and v == v] or [0]

    def length(row: int) -> int:
        return sum(len(value) for value in values[row] if isinstance(value, str | list))

    return {
        "first": min(values),
        "emptiest": max(values, key=lambda row: values[row].count(None)),
        "fullest": min(values, key=lambda row: values[row].count(None)),
        "smallest": min(values, key=lambda row: min(numbers(row))),
        "largest": max(values, key=lambda row: max(numbers(row))),
        "longest": max(values, key=length),
    }
