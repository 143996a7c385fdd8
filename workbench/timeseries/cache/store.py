"""A folder of pieces. Each file's name holds its digest, which shows that it is ours and whole."""

import hashlib
import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

import pandas as pd

from workbench.engine import context
from workbench.engine.plan.span_cache import HeldSpan
from workbench.io.disk.folder_lock import FolderLock
from workbench.io.staging import write_file
from workbench.timeseries.cache.piece import FORMAT, Piece, decode, encode
from workbench.timeseries.cache.spans import without
from workbench.timeseries.cache.stitching import claim
from workbench.timeseries.scope import Span, cut

_NAME = re.compile(r"v[12]_(-?\d+)_(-?\d+)_([0-9a-f]{32})\.parquet")
_EXPIRED = ".expired"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def turn_at(folder: Path) -> FolderLock:
    """Wait for other threads and processes. The wait can be cancelled."""
    message = "Waiting for another run that is filling the cache"
    return FolderLock(folder, waiting=lambda: context.progress(None, message))


@dataclass(frozen=True)
class Store:
    folder: Path

    def read(self, span: Span | None = None) -> dict[Path, Piece]:
        """The pieces that may overlap `span`, newest first. Damaged files are passed over."""
        first, last = (edge.timestamp() for edge in span) if span else (-math.inf, math.inf)
        found = {}
        for path in self.folder.glob("*.parquet"):
            name = _NAME.fullmatch(path.name)
            if name and int(name[1]) <= last and int(name[2]) >= first:
                with suppress(OSError):
                    content = path.read_bytes()
                    if digest(content) == name[3]:
                        found[path] = decode(content)
        return dict(sorted(found.items(), key=lambda item: item[1].fetched_at, reverse=True))

    def add(self, piece: Piece) -> Path | None:
        if not piece.covers:
            return None
        try:
            content = encode(piece)
        except ValueError as error:
            context.log(f"The answer from {piece.origin} is not cached: {error}.", "warning")
            return None
        start, end = piece.asked
        seconds = f"{math.floor(start.timestamp())}_{math.ceil(end.timestamp())}"
        path = self.folder / f"v{FORMAT}_{seconds}_{digest(content)}.parquet"
        write_file(path, content)
        return path

    def spans(self) -> list[HeldSpan]:
        held = []
        for span, piece in claim(list(self.read().values())):
            rows = cut(piece.frame, span, None)
            empty_cells = int(rows.isna().to_numpy().sum())
            held.append(HeldSpan(*span, len(rows), empty_cells, piece.fetched_at))
        return held

    def expire(self, start: pd.Timestamp, end: pd.Timestamp) -> None:
        if self.folder.is_dir():
            with turn_at(self.folder):
                self.withdraw(self.read((start, end)), (start, end))
                write_file(self.folder / _EXPIRED, uuid4().hex.encode())

    def expired_at(self) -> str:
        """A mark that changes whenever something is expired."""
        with suppress(OSError):
            return (self.folder / _EXPIRED).read_bytes().hex()
        return ""

    def withdraw(self, pieces: Mapping[Path, Piece], span: Span) -> None:
        """Stop these pieces from being served for `span`."""
        for path, piece in pieces.items():
            left = without(piece.covers, [span])
            if left != list(piece.covers) and path.exists():
                self.add(replace(piece, covers=left))
                path.unlink()

    def files(self) -> list[Path]:
        return [path for path in self.folder.glob("*.parquet") if _NAME.fullmatch(path.name)]

    def clear(self) -> bool:
        """Whether all is gone. A file that does not match its digest may be someone's edit."""
        for path in self.files():
            if path.stem.endswith(digest(path.read_bytes())):
                path.unlink()
        return not self.files()


def mark_used(folder: Path) -> None:
    """Eviction goes by the folder's modification time."""
    with suppress(OSError):
        os.utime(folder)
