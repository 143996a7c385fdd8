"""The file that `cache=path` names, and the receipts which show that we wrote it."""

import json
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path

import pandas as pd
import pyarrow as pa

from workbench.engine import context
from workbench.engine.params.keys import value_key
from workbench.io.disk.full_disk import room_for
from workbench.io.staging import write_file
from workbench.timeseries.cache.piece import shows_secret
from workbench.timeseries.cache.store import Store, digest, mark_used, turn_at
from workbench.timeseries.scope import RunScope

_FORMAT = 1


@dataclass(frozen=True)
class CacheFile:
    path: Path
    in_folder: bool = False
    """Whether it is one of many in a folder, under a name that we chose."""

    @property
    def folder(self) -> Path:
        return self.path.with_name(f".{self.path.name}.workbench")

    @property
    def description(self) -> Path:
        return self.path.with_name(f"{self.path.name}.meta.json")

    def refuse_foreign(self) -> None:
        if self.path.exists() and not (self.folder.exists() or self.description.exists()):
            raise ValueError(
                f"`cache` names {self.path}, which Workbench did not write and will not "
                "overwrite. Give a path that does not exist yet."
            )

    def is_ours(self, path: Path) -> bool:
        return path.is_file() and self._receipt(path, path.read_bytes()).exists()

    def stores(self) -> list[Store]:
        return list(map(Store, sorted(self.folder.glob("source-*"))))

    def files(self) -> list[Path]:
        pieces = (path for store in self.stores() for path in store.files())
        return [*pieces, *filter(Path.is_file, (self.path, self.description))]

    def clear(self) -> bool:
        for path in filter(self.is_ours, (self.path, self.description)):
            path.unlink()
        for store in self.stores():
            store.clear()
        return not self.files()

    def write(self, joined: pd.DataFrame, scope: RunScope) -> None:
        if joined.empty or shows_secret(joined):
            return
        about = {
            "format": _FORMAT,
            "start": scope.start.isoformat(),
            "end": scope.end.isoformat(),
            "timezone": scope.timezone,
            "rows": len(joined),
        }
        plain = joined.copy(deep=False)
        plain.attrs = {}
        try:
            content, made = self._content(plain)
        except (pa.ArrowException, OverflowError):
            context.warn(f"Parquet cannot hold these columns, so {self.path} was not written.")
            return
        with room_for(self.path), turn_at(self.folder):
            files = {self.path: content, self.description: json.dumps(about, indent=2).encode()}
            if all(starmap(self._write, files.items())):
                current = set(starmap(self._receipt, files.items()))
                made.touch()
                for receipt in set(self.folder.glob("*.written")) - current - {made}:
                    receipt.unlink()
            mark_used(self.folder)

    def _content(self, frame: pd.DataFrame) -> tuple[bytes, Path]:
        """With a receipt that it is this frame's, since making a CSV file again takes long."""
        key = value_key(frame, secrets=True)
        content = self.path.read_bytes() if self.path.is_file() else b""
        if key.unknown or not self._receipt(self.path, content + key.digest.encode()).exists():
            is_parquet = self.path.suffix.lower() in (".parquet", ".pq")
            content = frame.to_parquet() if is_parquet else frame.to_csv().encode()
        return content, self._receipt(self.path, content + key.digest.encode())

    def _write(self, path: Path, content: bytes) -> bool:
        receipt = self._receipt(path, content)
        before = self._receipt(path, path.read_bytes()) if path.is_file() else None
        if before and not before.exists():
            context.warn(
                f"{path} is damaged, edited or not Workbench's, so it was left as it is. "
                "Delete or move it to have it written again."
            )
            return False
        if before != receipt:
            # The receipt comes first, so that the file is known as ours whenever we are killed.
            receipt.touch()
            write_file(path, content)
        return True

    def _receipt(self, path: Path, content: bytes) -> Path:
        return self.folder / f"{digest(content)}{path.suffix}.written"
