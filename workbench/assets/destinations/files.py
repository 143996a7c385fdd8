"""Pickle and CSV files in a local folder.

Neither format has room for a record, so it lies beside the file, under the file's digest. A swap
adds the new entry, renames the file, then drops the old entry: at each moment one entry matches.
"""

import json
import pickle
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, ClassVar

from workbench.assets.data.tables import as_frame, concatenate, require_table
from workbench.assets.destinations.base import key_of, nothing_stored
from workbench.assets.destinations.folders import (
    BOOKKEEPING,
    FolderDestination,
    not_ours,
    safe_name,
)
from workbench.assets.destinations.formats import typed_csv
from workbench.assets.destinations.formats.table_layout import (
    Layout,
    known,
    layout_of,
    table_from_rows,
)
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.staging import Part, Swap
from workbench.assets.destinations.write_record import (
    FORMAT_VERSION,
    Records,
    WriteRecord,
    require_known_version,
)
from workbench.assets.errors import RepresentationError
from workbench.io.disk.folder_lock import FolderLock
from workbench.io.disk.full_disk import room_for
from workbench.io.staging import staging_folder, swap_in, write_draft

Entry = dict[str, Any]

_OUR_MODULES = "workbench.assets."


class _RecordBesideFile(FolderDestination):
    shareable: ClassVar[bool] = True
    file_name: ClassVar[str]
    """The name of the data file in each partition's folder."""

    def _encode(self, context: IOContext, data: Any) -> tuple[bytes, Entry]:
        """The file's content, and what else `_decode` needs."""
        raise NotImplementedError

    def _decode(
        self, context: IOContext, content: bytes, entry: Entry | None
    ) -> tuple[Any, Layout | None]:
        raise NotImplementedError

    def _path(self, asset: Any, key: str | None) -> Path:
        folder = Path(self._table_folder(asset))
        if key is not None:
            folder /= f"{safe_name(asset.partitioning.column)}={safe_name(key)}"
        return folder / self.file_name

    @contextmanager
    def _staging(self, context: IOContext, parts: list[Part]) -> Iterator[Swap]:
        asset, bookkeeping = context.asset, Path(self.base_path, BOOKKEEPING)
        with room_for(Path(self._table_folder(asset))), staging_folder(bookkeeping) as drafts:
            entries: list[Entry] = []
            for number, part in enumerate(parts):
                _own_entry(self._path(asset, part.key), part.key)
                content, notes = self._encode(context, part.data)
                write_draft(drafts / str(number), content)
                facts = {"key": part.key, "sha256": sha256(content).hexdigest(), **notes}
                entries.append(facts | {"record": part.record.to_dict()})

            def swap() -> None:
                with FolderLock(bookkeeping):
                    # All that needs room comes before the first partition is swapped.
                    renames = [
                        _announce(drafts / str(number), self._path(asset, entry["key"]), entry)
                        for number, entry in enumerate(entries)
                    ]
                    for entry, pairs in zip(entries, renames, strict=True):
                        for draft, path in pairs:
                            swap_in(draft, path)
                        self._forget_failure(asset, entry["key"])

            yield swap

    def _load(self, context: IOContext, partition: Any) -> tuple[Any, Layout | None]:
        content, entry = _read(self._path(context.asset, key_of(partition)))
        if content is None or (entry and entry["key"] != key_of(partition)):
            raise nothing_stored(context.asset, partition)
        return self._decode(context, content, entry)

    def _written(self, asset: Any, keys: Collection[str | None] | None) -> Records:
        if keys is not None:
            paths = [self._path(asset, key) for key in keys]
        elif asset.partitioning is None:
            paths = [self._path(asset, None)]
        else:
            pattern = f"{safe_name(asset.partitioning.column)}=*/{self.file_name}"
            paths = list(Path(self._table_folder(asset)).glob(pattern))
        records = {}
        for path in filter(Path.exists, paths):
            entries = _entries(path)
            if entry := entries[0] if len(entries) == 1 else _read(path)[1]:
                records[entry["key"]] = WriteRecord.from_dict(entry["record"])
        return records


def _notes(path: Path) -> Path:
    return path.with_name(f".{path.name}.json")


def _entries(path: Path) -> list[Entry]:
    try:
        notes = json.loads(_notes(path).read_bytes())
    except FileNotFoundError:
        return []
    require_known_version(notes)
    return notes["writes"]


def _read(path: Path) -> tuple[bytes | None, Entry | None]:
    """The content, with its entry if we wrote it. Read again if a swap came between the two."""
    seen = None
    while path.exists():
        content = path.read_bytes()
        digest, entries = sha256(content).hexdigest(), _entries(path)
        entry = next((entry for entry in entries if entry["sha256"] == digest), None)
        if entry or seen == (digest, entries):
            return content, entry
        seen = digest, entries
    return None, None


def _own_entry(path: Path, key: str | None) -> Entry | None:
    content, entry = _read(path)
    if content is not None and (entry is None or entry["key"] != key):
        raise not_ours(path)
    return entry


def _announce(draft: Path, path: Path, entry: Entry) -> list[tuple[Path, Path]]:
    """Add the new entry, and return the renames that are left to do."""

    def notes(*entries: Entry) -> Path:
        text = json.dumps({"version": FORMAT_VERSION, "writes": entries})
        return write_draft(draft.with_suffix(".json"), text.encode())

    old = _own_entry(path, entry["key"])
    swap_in(notes(*filter(None, [old, entry])), _notes(path))
    return [(draft, path), (notes(entry), _notes(path))] if old else [(draft, path)]


class _Unpickler(pickle.Unpickler):
    """A stored config or asset names our classes by the modules that they were in at the time."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith(_OUR_MODULES) and module not in sys.modules:
            ours = (each for each in list(sys.modules) if each.startswith(_OUR_MODULES))
            root = name.partition(".")[0]
            module = next((each for each in ours if hasattr(sys.modules[each], root)), module)
        return super().find_class(module, name)


class FileDestination(_RecordBesideFile):
    """Pickles any value. Reading a pickle runs code, so use only a folder that you trust."""

    file_name: ClassVar[str] = "data.pkl"

    def _encode(self, context: IOContext, data: Any) -> tuple[bytes, Entry]:
        import cloudpickle

        try:
            return cloudpickle.dumps(data), {}
        except (pickle.PicklingError, TypeError) as error:
            raise RepresentationError(f"The data cannot be pickled: {error}.") from None

    def _decode(
        self, context: IOContext, content: bytes, entry: Entry | None
    ) -> tuple[Any, Layout | None]:
        return _Unpickler(BytesIO(content)).load(), None


class CSVDestination(_RecordBesideFile):
    """Reads back rows as rows, and any other table as a DataFrame."""

    file_name: ClassVar[str] = "data.csv"

    def _encode(self, context: IOContext, data: Any) -> tuple[bytes, Entry]:
        require_table(data)
        table = data if isinstance(data, list) else as_frame(data)
        content, types = typed_csv.dumps(table, context.schema or context.asset.schema)
        return content, {"types": types, "layout": layout_of(table)}

    def _decode(
        self, context: IOContext, content: bytes, entry: Entry | None
    ) -> tuple[Any, Layout | None]:
        if entry is None:
            return typed_csv.loads_foreign(content, context.schema or context.asset.schema), None
        layout = known(entry["layout"]) if "layout" in entry else None
        return typed_csv.loads(content, entry["types"]), layout

    def _restored(self, parts: list[Any], layout: Layout) -> Any:
        return table_from_rows(concatenate(parts), layout)

    def _partition_as_read(self, context: IOContext, data: Any) -> Any:
        return self._joined([self._decode(context, *self._encode(context, data))])
