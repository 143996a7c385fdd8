"""Joining the chunks of one request into fewer files, since each file costs time to open."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from workbench.timeseries.cache.piece import Piece
from workbench.timeseries.cache.stitching import stitch
from workbench.timeseries.cache.store import Store
from workbench.timeseries.scope import RunScope
from workbench.timeseries.sources.base import DataSource

_MOST_CELLS = 1_000_000
"""A file is read whole, even for one of its days."""


def join_chunks(
    store: Store, chunks: Mapping[Path, Piece], source: DataSource, scope: RunScope
) -> None:
    for paths in _neighbours(chunks):
        pieces = [chunks[path] for path in paths]
        claims = [(piece.asked, piece) for piece in pieces]
        if len(paths) < 2 or (frame := stitch(claims, source, scope)) is None:
            continue
        span = (pieces[0].asked[0], pieces[-1].asked[1])
        fetched_at = min(piece.fetched_at for piece in pieces)
        joined = replace(pieces[0], frame=frame, asked=span, covers=[span], fetched_at=fetched_at)
        # A kill in between leaves both, which hold the same rows.
        if store.add(joined):
            for path in paths:
                path.unlink()


def _neighbours(chunks: Mapping[Path, Piece]) -> Iterator[list[Path]]:
    """Runs of wholly settled chunks, each like the one before it."""
    run: list[Path] = []
    cells = 0
    for path, piece in sorted(chunks.items(), key=lambda item: item[1].asked):
        if list(piece.covers) != [piece.asked]:
            continue
        cells += piece.frame.size
        if run and (cells > _MOST_CELLS or not _continues(chunks[run[-1]], piece)):
            yield run
            run, cells = [], piece.frame.size
        run.append(path)
    yield run


def _continues(before: Piece, after: Piece) -> bool:
    return (
        before.asked[1] == after.asked[0]
        and not after.opens_request
        and (before.origin, before.details) == (after.origin, after.details)
        and list(before.remarks) == list(after.remarks)
        and before.frame.dtypes.equals(after.frame.dtypes)
    )
