"""Reading a run's output. Rows, manifest and lineage all come from one open file."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import ValidationError

from workbench.engine.wording import count
from workbench.records.store.frames import table_to_frame
from workbench.records.store.manifest import DatasetManifest, LineageBundle
from workbench.records.store.output_files import (
    NotAnOutputError,
    OutputFiles,
    lineage_in,
    open_output,
    sha256,
)

_REJECTED_COLUMNS = ["row", "source_url", "lineage_id", "error_type", "message", "problems", "raw"]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A run's output at `path`: its rows in `frame`, with their `manifest` and `lineage`."""

    path: Path
    frame: pd.DataFrame
    manifest: DatasetManifest
    lineage: LineageBundle

    def positions(self) -> pd.Series:
        """Each row's position in the fetch, counted from 0."""
        ranges = [np.arange(*span) for batch in self.lineage.batches for span in batch.positions]
        return pd.Series(np.sort(np.concatenate([np.arange(0), *ranges])), name="position")

    def rejected(self) -> pd.DataFrame:
        """The rows that this run quarantined, with their raw payloads and reasons."""
        files, expected = OutputFiles(self.path), self.manifest.rejected_count
        if not expected:
            return pd.DataFrame([], columns=_REJECTED_COLUMNS)
        run_id = self.manifest.run_id
        # A run that is ending may move the file either way between two looks.
        for path in (files.quarantine, files.hidden_quarantine(run_id), files.quarantine):
            with suppress(FileNotFoundError):
                rows = list(map(json.loads, path.read_bytes().splitlines()))
                if [row["run_id"] for row in rows] == [str(run_id)] * expected:
                    return pd.DataFrame(rows, columns=_REJECTED_COLUMNS)
        raise NotAnOutputError(
            f"{files.quarantine} does not hold the {count(expected, 'row')} that this run "
            "rejected. Read the output again if a later run has replaced it; otherwise run again."
        )

    def __repr__(self) -> str:
        about = self.manifest
        records = count(about.record_count, "record")
        return f"<Dataset {about.domain_id}@{about.schema_version}: {records}>"


def read(path: str | os.PathLike[str]) -> Dataset:
    """The rows of a run's Parquet file, with that same run's manifest and lineage."""
    path = Path(path).expanduser()
    with path.open("rb") as file:
        parquet, manifest = open_output(file, path)
        content_hash = sha256(file)
        if _copied_hash(path, manifest) not in (None, content_hash):
            raise NotAnOutputError(
                f"{path} has changed since its run: its hash is not its manifest's. Run again."
            )
        frame = table_to_frame(parquet.read())
        return Dataset(path, frame, _hashed(manifest, content_hash), lineage_in(parquet))


def read_manifest(path: str | os.PathLike[str]) -> DatasetManifest:
    """The manifest of a run's Parquet file, without reading or verifying its rows."""
    path = Path(path).expanduser()
    with path.open("rb") as file:
        manifest = open_output(file, path)[1]
        return _hashed(manifest, _copied_hash(path, manifest) or sha256(file))


def _hashed(manifest: DatasetManifest, content_hash: str) -> DatasetManifest:
    return manifest.model_copy(update={"content_hash": content_hash})


def _copied_hash(path: Path, manifest: DatasetManifest) -> str | None:
    """The hash in the JSON copy, unless that is missing, damaged or another run's."""
    try:
        copy = DatasetManifest.model_validate_json(OutputFiles(path).manifest.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    return copy.content_hash if copy.run_id == manifest.run_id else None
