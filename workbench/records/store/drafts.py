"""Writing a run's files as drafts, then swapping them in."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa

from workbench.io.disk.folder_lock import FolderLock
from workbench.io.disk.full_disk import room_for
from workbench.io.staging import copy_permissions, flush, staged, swap_in
from workbench.records.store.manifest import DatasetManifest, LineageBundle
from workbench.records.store.output_files import (
    NotAnOutputError,
    OutputFiles,
    footer,
    is_our_json,
    open_output,
    sha256,
)

_ROW_GROUP_BYTES = 64 << 20
"""Large rows end a row group early, which bounds memory."""
_MOVE_IT = "Move or delete it, or choose another `output`."


def replaceable_run(files: OutputFiles, domain_id: str) -> DatasetManifest | None:
    """The run that wrote these files, if any. Raises `FileExistsError` if one is not ours."""
    for path in (files.lineage, files.manifest, files.quarantine):
        if path.exists() and not is_our_json(path):
            raise FileExistsError(f"{path} was not written by a record pipeline. {_MOVE_IT}")
    if not files.parquet.exists():
        return None
    with files.parquet.open("rb") as file:
        try:
            manifest = open_output(file, files.parquet)[1]
        except NotAnOutputError as error:
            raise FileExistsError(f"{error} {_MOVE_IT}") from None
    if manifest.domain_id != domain_id:
        raise FileExistsError(f"{files.parquet} holds {manifest.domain_id}. {_MOVE_IT}")
    return manifest


class Draft:
    """A run's files while they are written. Nothing is visible until `commit`."""

    def __init__(self, target: OutputFiles, folder: Path, schema: pa.Schema, size: int) -> None:
        self._target, self._files = target, OutputFiles(folder / "draft.parquet")
        self.parquet, self._group_size = self._files.parquet, size
        self._pending = [schema.empty_table()]
        self._pending_rows = self._pending_bytes = 0
        self._writer: Any = None

    def add(self, table: pa.Table) -> None:
        self._pending.append(table)
        self._pending_rows += len(table)
        self._pending_bytes += table.get_total_buffer_size()
        if whole := self._pending_rows // self._group_size * self._group_size:
            self._write(whole)
        elif self._pending_bytes > _ROW_GROUP_BYTES:
            self._write(self._pending_rows)

    def _write(self, rows: int) -> None:
        import pyarrow.parquet as pq

        table = pa.concat_tables(self._pending)
        with room_for(self._target.parquet):
            # The first row group shows which columns gain from a dictionary.
            self._writer = self._writer or pq.ParquetWriter(
                self._files.parquet,
                table.schema,
                use_dictionary=_repetitive_columns(table),
                write_page_checksum=True,
            )
            if rows:
                self._writer.write_table(table[:rows], self._group_size)
        self._pending = [table[rows:]]
        self._pending_rows, self._pending_bytes = len(table) - rows, 0

    def reject(self, lines: Iterable[bytes]) -> None:
        with room_for(self._target.quarantine), self._files.quarantine.open("ab") as file:
            file.writelines(lines)

    def finish(self, manifest: DatasetManifest, lineage: LineageBundle) -> DatasetManifest:
        """Complete the drafts, and return the manifest with their hashes."""
        self._write(self._pending_rows)
        lineage_json = lineage.to_bytes()
        manifest = manifest.model_copy(update={"lineage_hash": sha256(lineage_json)})
        self._writer.add_key_value_metadata(footer(manifest, lineage_json))
        with room_for(self._target.parquet):
            self._writer.close()
            with self._files.parquet.open("rb") as file:
                manifest = manifest.model_copy(update={"content_hash": sha256(file)})
            self._files.lineage.write_bytes(lineage_json)
            self._files.manifest.write_bytes(manifest.to_bytes())
            for path in self._files.parquet.parent.iterdir():
                flush(path)
        self._run_id = manifest.run_id
        return manifest

    def commit(self, domain_id: str, approve: Callable[[DatasetManifest | None], None]) -> None:
        """Swapping the Parquet file is what ends the old run and starts the new.

        Meanwhile both runs' rejected rows are hidden under their run ids, where `read` finds
        them. So a kill loses neither, and leaves none in sight beside the other run's records.
        `approve` is shown the run that would be replaced, and raises to keep it.
        """
        drafts, target = self._files, self._target
        with room_for(target.parquet), FolderLock(target.parquet.parent):
            approve(previous := replaceable_run(target, domain_id))
            try:
                if drafts.quarantine.exists():
                    copy_permissions(target.quarantine, drafts.quarantine)
                    drafts.quarantine.replace(target.hidden_quarantine(self._run_id))
                if target.quarantine.exists():
                    hidden = target.hidden_quarantine(previous.run_id if previous else uuid4())
                    target.quarantine.replace(hidden)
                _replace(drafts.parquet, target.parquet)
            finally:
                _show_quarantine(target, replaceable_run(target, domain_id))
            _replace(drafts.lineage, target.lineage)
            _replace(drafts.manifest, target.manifest)

    def close(self) -> None:
        if self._writer is not None:
            with suppress(OSError):  # The footer may not fit, and nobody will read it.
                self._writer.close()


def _replace(draft: Path, target: Path) -> None:
    if target.is_symlink():  # It may lead to another file system.
        with staged(target) as copy:
            shutil.copyfile(draft, copy)
    else:
        swap_in(draft, target)


def _show_quarantine(files: OutputFiles, run: DatasetManifest | None) -> None:
    for path in files.hidden_quarantines():
        if run and path == files.hidden_quarantine(run.run_id):
            path.replace(files.quarantine)
        else:
            path.unlink()


def _repetitive_columns(table: pa.Table) -> list[str]:
    return [
        name
        for name, column in zip(table.column_names, table.columns, strict=True)
        if not pa.types.is_nested(column.type) and 2 * len(column.unique()) <= len(column)
    ]
