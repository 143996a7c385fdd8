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

from workbench.assets.data.tables import as_frame, require_table
from workbench.assets.destinations.folders import Draft, FolderDestination, not_ours, safe_name
from workbench.assets.destinations.formats import typed_csv
from workbench.assets.destinations.formats.table_layout import Stored, known, layout_of, restored
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.staging import Part, Swap
from workbench.assets.destinations.write_record import (
    FORMAT_VERSION,
    Records,
    WriteRecord,
    require_known_version,
)
from workbench.assets.errors import RepresentationError

Entry = dict[str, Any]

_OUR_MODULES = "workbench.assets."


class _RecordBesideFile(FolderDestination):
    shareable: ClassVar[bool] = True
    file_name: ClassVar[str]
    """The name of the data file in each partition's folder."""

    def _encode(self, context: IOContext, data: Any) -> tuple[bytes, Entry]:
        """The file's content, and what else `_decode` needs."""
        raise NotImplementedError

    def _decode(self, context: IOContext, content: bytes, entry: Entry | None) -> Stored:
        raise NotImplementedError

    def _path(self, asset: Any, key: str | None) -> Path:
        folder = Path(self._table(asset).folder)
        if key is not None:
            folder /= f"{safe_name(asset.partitioning.column)}={safe_name(key)}"
        return folder / self.file_name

    @contextmanager
    def _staging(self, context: IOContext, parts: list[Part]) -> Iterator[Swap]:
        table, drafts = self._table(context.asset), []
        with table.drafting([part.key for part in parts]) as draft:
            for part in parts:
                _own_entry(path := self._path(context.asset, part.key), part.key)
                content, notes = self._encode(context, part.data)
                entry = {"key": part.key, "sha256": sha256(content).hexdigest(), **notes}
                entry["record"] = part.record.to_dict()
                drafts.append((path, entry, draft(str(path), content)))

            def swap() -> None:
                with table.lock():
                    # All that needs room comes before the first partition is swapped.
                    endings = [_announce(draft, path, entry) for path, entry, _ in drafts]
                    for (_, entry, swap_file), drop_old in zip(drafts, endings, strict=True):
                        swap_file()
                        drop_old()
                        table.remove(table.failure_path(entry["key"]))

            yield swap

    def _load(self, context: IOContext, key: str | None) -> Stored | None:
        content, entry = _read(self._path(context.asset, key))
        if content is None or (entry and entry["key"] != key):
            return None
        return self._decode(context, content, entry)

    def _written(self, asset: Any, keys: Collection[str | None] | None) -> Records:
        if keys is not None:
            paths = [self._path(asset, key) for key in keys]
        elif asset.partitioning is None:
            paths = [self._path(asset, None)]
        else:
            pattern = f"{safe_name(asset.partitioning.column)}=*/{self.file_name}"
            paths = list(Path(self._table(asset).folder).glob(pattern))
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


def _announce(draft: Draft, path: Path, entry: Entry) -> Swap:
    """Add the new entry. The result drops the old one."""

    def notes(*entries: Entry) -> Swap:
        text = json.dumps({"version": FORMAT_VERSION, "writes": entries})
        return draft(str(_notes(path)), text.encode())

    old = _own_entry(path, entry["key"])
    notes(*filter(None, [old, entry]))()
    return notes(entry) if old else lambda: None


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

    def _decode(self, context: IOContext, content: bytes, entry: Entry | None) -> Stored:
        return _Unpickler(BytesIO(content)).load(), None


class CSVDestination(_RecordBesideFile):
    """Reads back rows as rows, and any other table as a DataFrame."""

    file_name: ClassVar[str] = "data.csv"

    def _encode(self, context: IOContext, data: Any) -> tuple[bytes, Entry]:
        require_table(data)
        table = data if isinstance(data, list) else as_frame(data)
        content, types = typed_csv.dumps(table, context.schema or context.asset.schema)
        return content, {"types": types, "layout": layout_of(table)}

    def _decode(self, context: IOContext, content: bytes, entry: Entry | None) -> Stored:
        if entry is None:
            return typed_csv.loads_foreign(content, context.schema or context.asset.schema), None
        layout = known(entry["layout"]) if "layout" in entry else None
        return typed_csv.loads(content, entry["types"]), layout

    def _partition_as_read(self, context: IOContext, data: Any) -> Any:
        return restored([self._decode(context, *self._encode(context, data))])
