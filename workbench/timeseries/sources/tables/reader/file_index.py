"""What is remembered of many files, so that a range is read from those that hold it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine import context
from workbench.io.text import TableError
from workbench.timeseries.scope import Span, current_scope
from workbench.timeseries.silence import silenced
from workbench.timeseries.sources.tables.assembly import Block, has_long_integers
from workbench.timeseries.sources.tables.reader.reading import read_files
from workbench.timeseries.sources.tables.reading_result import Reading, file_of

if TYPE_CHECKING:
    from workbench.timeseries.sources.tables.file_source import FileSource

BATCH_BYTES = 8 << 20
"""New files are gone through so much at a time, which bounds the memory of a first fetch."""
_FLOAT = np.dtype(float)


class _Entry(NamedTuple):
    span: Span | None
    columns: frozenset[Hashable]
    digest: int
    """Of its times, names and values."""


class _Selection(NamedTuple):
    """Some of the files, read as one table."""

    entries: dict[Path, _Entry]
    reading: Reading
    warnings: list[str]


class FileIndex:
    """Each file's span, and the table of the files that were last needed.

    A few files may read otherwise alone than among the rest, which can show that the day comes
    first, say. So each must give the digest that it gave before, or its neighbours are read too.
    """

    def __init__(self) -> None:
        self._lock = RLock()  # Partitions fetch side by side.
        self._versions: dict[Path, tuple[int, ...]] = {}
        self._entries: dict[Path, _Entry] = {}
        self._types: dict[Hashable, Any] = {}
        self._long: set[Hashable] = set()
        self._kept: _Selection | None = None
        self._zone: str | None = None

    def span(self, source: "FileSource") -> Span | None:
        with self._lock:
            self._refresh(source)
            return self._whole_span()

    def reading(self, source: "FileSource", span: Span | None) -> Reading:
        """It holds at least that span's rows, and has the columns and types of all the files."""
        with self._lock:
            newest = self._refresh(source)
            needed = self._holding(span)
            ready = (each for each in (self._kept, newest) if each)
            found = next((each for each in ready if each.entries.keys() >= needed), None)
            found = found or self._settled(source, needed)
            if found is not newest or found.entries.keys() == needed:
                self._kept = found
            for warning in found.warnings:
                context.warn(warning)
            return replace(
                found.reading,
                frame=self._conformed(found.reading.frame),
                details={"files": f"{len(self._versions):,}"},
                span=self._whole_span(),
            )

    def _refresh(self, source: "FileSource") -> _Selection | None:
        """Go through the new and changed files, and return the last of them."""
        versions = {path: _version(path) for path in source.files()}
        scope = current_scope()
        zone = scope.timezone if scope else None
        if zone != self._zone or list(versions.items()) != list(self._versions.items()):
            same = {path for path, _ in versions.items() & self._versions.items()}
            self._entries = {path: entry for path, entry in self._entries.items() if path in same}
            self._versions, self._zone, self._kept = versions, zone, None
        newest = None
        for batch in self._batches():
            if batch - self._entries.keys():
                newest = None  # Freed before the next is read.
                # With a known file on either side, a new one is read as the others were.
                newest = self._settled(source, self._around(batch, 1, self._entries))
        return newest

    def _batches(self) -> Iterator[set[Path]]:
        batch, size = set[Path](), 0
        for path in [path for path in self._versions if path not in self._entries]:
            batch.add(path)
            size += self._versions[path][0]
            if size >= BATCH_BYTES:
                yield batch
                batch, size = set(), 0
        yield batch

    def _around(self, paths: set[Path], reach: int, among: Mapping[Path, Any]) -> set[Path]:
        is_given = pd.Series([path in paths for path in self._versions])
        is_near = is_given.rolling(2 * reach + 1, 1, center=True).sum() > 0
        near = (path for path, flag in zip(self._versions, is_near, strict=True) if flag)
        return paths | {path for path in near if path in among}

    def _settled(self, source: "FileSource", paths: set[Path]) -> _Selection:
        reach = 1
        while len(paths) < len(self._versions):
            try:
                found = _select(source, [path for path in self._versions if path in paths])
            except TableError:
                found = None
            if found and self._admit(found):
                return found
            paths, reach, found = self._around(paths, reach, self._versions), 4 * reach, None
        found = _select(source, list(self._versions))
        self._entries, self._types, self._long = {}, {}, set()
        self._admit(found)
        return found

    def _admit(self, found: _Selection) -> bool:
        """Note the files that are new, unless the others have come out differently."""
        known = found.entries.keys() & self._entries.keys()
        if any(found.entries[path] != self._entries[path] for path in known):
            return False
        if len(known) == len(found.entries):
            return True
        frame = found.reading.frame
        long = self._long | {name for name, cells in frame.items() if has_long_integers(cells)}
        old, new = self._held_types(), dict(frame.dtypes.items())
        types = old | new
        for name in types if old else ():
            both = {each[name] for each in (old, new) if name in each}
            if len(both) > 1 or not (name in old and name in new):
                if name not in long and all(kind.kind in "if" for kind in both):
                    types[name] = _FLOAT
                elif not all(isinstance(kind, pd.StringDtype) for kind in both):
                    return False
        self._entries, self._types, self._long = self._entries | found.entries, types, long
        return True

    def _held_types(self) -> dict[Hashable, Any]:
        held = frozenset[Hashable]().union(*{entry.columns for entry in self._entries.values()})
        return {name: kind for name, kind in self._types.items() if name in held}

    def _holding(self, span: Span | None) -> set[Path]:
        spans = {path: entry.span for path, entry in self._entries.items() if entry.span}
        if span is None or not spans:
            return set(self._versions)
        found = {path for path, own in spans.items() if own[0] < span[1] and own[1] >= span[0]}
        return found or {next(iter(spans))}

    def _whole_span(self) -> Span | None:
        spans = [entry.span for entry in self._entries.values() if entry.span]
        return (min(each[0] for each in spans), max(each[1] for each in spans)) if spans else None

    def _conformed(self, frame: pd.DataFrame) -> pd.DataFrame:
        types = self._held_types()
        if not types or list(types.items()) == list(frame.dtypes.items()):
            return frame
        with_gaps = {name: kind for name, kind in types.items() if kind.kind not in "iub"}
        return frame.reindex(columns=list(types)).astype(with_gaps)


def _version(path: Path) -> tuple[int, ...]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


def _select(source: "FileSource", paths: Sequence[Path]) -> _Selection:
    with silenced() as report:
        reading, blocks = read_files(source, paths)
    entries = dict(zip(paths, _entries(blocks, len(paths)), strict=True))
    return _Selection(entries, reading, [event.message for event in report.messages])


def _entries(blocks: Sequence[Block], count: int) -> Iterator[_Entry]:
    limits = np.iinfo(np.int64)
    firsts, lasts = np.full(count, limits.max), np.full(count, limits.min)
    digests = np.zeros(count, np.uint64)
    columns = [frozenset[Hashable]()] * count
    for frame, _, lines in blocks:
        files, times = file_of(lines), pd.DatetimeIndex(frame.index).as_unit("us").asi8
        np.minimum.at(firsts, files, times)
        np.maximum.at(lasts, files, times)
        rows = pd.util.hash_array(times)
        for name, cells in frame.items():
            salt = np.uint64(hash(name) % 2**64)
            rows = pd.util.hash_array(rows ^ salt ^ _hashed(cells))
        np.add.at(digests, files, rows)
        names = frozenset(frame.columns)
        for file in np.unique(files):
            columns[file] = columns[file] | names if columns[file] else names
    for first, last, names, digest in zip(firsts, lasts, columns, digests.tolist(), strict=True):
        span = (_instant(first), _instant(last)) if first <= last else None
        yield _Entry(span, names, digest)


def _hashed(cells: pd.Series) -> Any:
    """The same for 2 and 2.0, and for a gap in a column of any type."""
    if cells.dtype.kind in "iuf" and not has_long_integers(cells):
        hashes = cells.to_numpy(float).view(np.uint64)
    else:
        hashes = pd.util.hash_array(cells.astype("str").to_numpy(object, na_value=""))
    return np.where(cells.isna(), np.uint64(1), hashes)


def _instant(microseconds: int) -> pd.Timestamp:
    return pd.Timestamp(microseconds, unit="us", tz="UTC")
