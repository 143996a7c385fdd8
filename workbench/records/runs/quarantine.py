"""Rejected rows as lines of JSON."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from uuid import UUID

from workbench.engine.outcomes.row_errors import RowError
from workbench.io.secrets import mask
from workbench.records.runs.batches import lineage_id
from workbench.records.sources import Fetched


def copying(rows: Iterable[Fetched], copies: list[Fetched]) -> Iterator[Fetched]:
    """Keep each row as it arrived, since a transform may change it before it fails."""
    for envelope in rows:
        copies.append(Fetched(_snapshot(envelope.raw), envelope.source_url, envelope.fetched_at))
        yield envelope


def _snapshot(raw: Any) -> Any:
    if isinstance(raw, dict):
        return {
            name: _snapshot(value) if isinstance(value, (dict, list)) else value
            for name, value in raw.items()
        }
    return list(map(_snapshot, raw)) if isinstance(raw, list) else raw


def quarantine_line(run_id: UUID, error: RowError, fetched: Fetched) -> bytes:
    entry = {"written_by": "workbench", "manifest_version": "1.0", "run_id": str(run_id)}
    entry |= quarantine_entry(error, fetched)
    # Half of a surrogate pair becomes its JSON escape.
    return json.dumps(entry, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def quarantine_entry(error: RowError, fetched: Fetched) -> dict[str, Any]:
    return {
        "row": error.row,
        "source_url": error.source_url,
        "lineage_id": str(lineage_id(fetched.source_url, fetched.fetched_at)),
        "error_type": error.error_type,
        "message": error.message,
        "problems": list(map(vars, error.problems)),
        "raw": _as_json(fetched.raw),
    }


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {mask(str(name)): _as_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    if isinstance(value, int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return mask(str(value))
