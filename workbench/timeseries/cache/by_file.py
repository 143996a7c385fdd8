"""`cache=path`: one run's joined frame in a file that the user names.

A joined frame has lost each source's rows and types, and a CSV has lost more. So runs are served
from each source's own answer, which lies in a hidden folder beside the file.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path

import pandas as pd
import pyarrow as pa

from workbench.engine import context
from workbench.engine.held import HeldSpan
from workbench.engine.params.input_files import fingerprint_files
from workbench.engine.params.keys import fingerprint
from workbench.io.disk import room_for
from workbench.io.staging import write_file
from workbench.timeseries.cache import settling
from workbench.timeseries.cache.asking import ask, report_served
from workbench.timeseries.cache.identity import identify
from workbench.timeseries.cache.piece import FORMAT, Piece, shows_secret
from workbench.timeseries.cache.spans import gaps
from workbench.timeseries.cache.store import Store, digest, turn_at
from workbench.timeseries.scope import RunScope
from workbench.timeseries.sources.base import DataSource


@dataclass(frozen=True)
class CacheFile:
    path: Path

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

    def join_and_write(
        self, join: Callable[..., pd.DataFrame], scope: RunScope, *frames: pd.DataFrame
    ) -> pd.DataFrame:
        joined = join(*frames)
        if joined.empty or shows_secret(joined):
            return joined
        about = {
            "format": FORMAT,
            "start": scope.start.isoformat(),
            "end": scope.end.isoformat(),
            "timezone": scope.timezone,
            "rows": len(joined),
        }
        plain = joined.copy(deep=False)
        plain.attrs = {}
        is_parquet = self.path.suffix.lower() in (".parquet", ".pq")
        try:
            content = plain.to_parquet() if is_parquet else plain.to_csv().encode()
        except (pa.ArrowException, OverflowError):
            context.warn(f"Parquet cannot hold these columns, so {self.path} was not written.")
            return joined
        with room_for(self.path), turn_at(self.folder):
            files = {self.path: content, self.description: json.dumps(about, indent=2).encode()}
            if all(starmap(self._write, files.items())):
                current = set(starmap(self._receipt, files.items()))
                for receipt in set(self.folder.glob("*.written")) - current:
                    receipt.unlink()
        return joined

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


@dataclass(frozen=True, eq=False)
class FilePart:
    """One source's share of a cache file."""

    source: DataSource
    scope: RunScope
    file: CacheFile
    position: int

    def location(self) -> str:
        return str(self.file.path)

    def spans(self) -> Sequence[HeldSpan]:
        return self._store.spans() if self.file.path.exists() else []

    def expire(self, start: pd.Timestamp, end: pd.Timestamp) -> None:
        self._store.expire(start, end)

    def fetch(self, running: DataSource) -> pd.DataFrame:
        self.file.refuse_foreign()
        began, wanted = settling.now(), (self.scope.start, self.scope.end)
        identity = fingerprint([identify(self.source, self.scope), fingerprint_files(self.source)])
        with turn_at(self._store.folder):
            held = self._store.read()
            for piece in held.values():
                # A run that we waited for may not have reached its join yet.
                present = piece.fetched_at > began or self.file.is_ours(self.file.path)
                if present and piece.identity == identity and self._is_current(piece):
                    report_served([(wanted, piece)], piece.frame)
                    return piece.frame
            piece, added = ask(running, self.scope, wanted), None
            provisional = piece.settled_until is not None and piece.settled_until < wanted[1]
            if not (provisional or piece.frame.empty):
                added = self._store.add(replace(piece, identity=identity))
            for path in held.keys() - {added}:
                path.unlink()
        return piece.frame

    @property
    def _store(self) -> Store:
        return Store(self.file.folder / f"source-{self.position}")

    def _is_current(self, piece: Piece) -> bool:
        wanted, written = (self.scope.start, self.scope.end), pd.Timestamp(piece.fetched_at)
        if piece.asked != wanted or gaps(piece.covers, wanted):
            return False
        was_final = self.scope.end <= settling.revised_from(written, "UTC")
        return was_final or written.date() == settling.now().date()
