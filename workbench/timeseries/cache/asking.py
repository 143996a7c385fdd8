"""A source's answers as pieces, and telling the run which pieces were served instead."""

import inspect
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from workbench.engine import context
from workbench.engine.params.keys import Key
from workbench.engine.run.event_loop import wait_for
from workbench.engine.tables.column_errors import list_names
from workbench.engine.wording import stretch
from workbench.io.observers import RequestRecord, observer
from workbench.io.secrets import mask
from workbench.timeseries.cache import settling
from workbench.timeseries.cache.piece import Piece
from workbench.timeseries.cache.stitching import Claim, rows_in
from workbench.timeseries.fetch import on_utc_index
from workbench.timeseries.scope import RunScope, Span, cut
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.sources.remarks import Remark, listening


def is_keyed(source: DataSource, key: Key) -> bool:
    """Whether all that decides the source's rows is known. If not, it says so."""
    if key.unknown:
        context.log(
            f"{type(source).__name__} is not cached, since there is no telling whether "
            f"{list_names(key.unknown)} changed. Keep a session or connection on the instance, "
            "name variables directly, and list what decides the rows in `get_cache_config`.",
            "warning",
        )
    return not key.unknown


def fetch_plainly(source: DataSource, scope: RunScope, span: Span) -> Any:
    """The scope stays the whole run's, so that a source can tell a part from its start."""
    with scope.active():
        answer: Any = source.fetch(*span)
        return wait_for(answer) if inspect.isawaitable(answer) else answer


def ask(source: DataSource, scope: RunScope, span: Span, remarks: list[Remark]) -> Piece:
    """What the source warns of is not said yet, but added to `remarks`."""
    with listening(source, span, remarks):
        answer = fetch_plainly(source, scope, span)
    return described(_piece(source, span, answer), remarks)


def ask_in_chunks(
    source: Any, scope: RunScope, span: Span, remarks: list[Remark]
) -> Generator[Piece, None, None]:
    owners = (vars(base) for base in type(source).__mro__)
    nearest = next((body for body in owners if "fetch" in body or "fetch_chunks" in body), None)
    # An inherited `fetch_chunks` would bypass a subclass's own `fetch`.
    if nearest is None or "fetch_chunks" not in nearest:
        yield ask(source, scope, span, remarks)
        return
    with scope.active():
        with listening(source, span, remarks):
            chunks = iter(source.fetch_chunks(*span))
        while True:
            # Chunk by chunk, so that what the cache says in between is not taken for the source's.
            with listening(source, span, remarks):
                chunk = next(chunks, None)
            if chunk is None:
                return
            start, end, answer = chunk
            piece = _piece(source, (max(start, span[0]), min(end, span[1])), answer)
            yield replace(described(piece, remarks), opens_request=start <= span[0])


def report_served(claims: Sequence[Claim], frame: pd.DataFrame) -> None:
    for (start, end), piece in claims:
        rows = range(*frame.index.searchsorted([start, end])) if len(claims) > 1 else None
        size = _bytes_in(rows_in((start, end), piece))
        label = f"{piece.origin} ({stretch(start, end)} UTC)"
        observer().requested(RequestRecord(label, None, size, 0.0, cached=True))
        context.report_provenance(
            context.Provenance(piece.origin, piece.details, fetched_at=piece.fetched_at, rows=rows)
        )


def _bytes_in(frame: pd.DataFrame) -> int:
    """Text counts as a pointer a cell. `memory_usage` would build a Series for every column."""
    return len(frame) * (8 + sum(getattr(kind, "itemsize", 8) for kind in frame.dtypes))


def described(piece: Piece, remarks: Sequence[Remark]) -> Piece:
    """With all that the source has said of its request so far; the same piece if no news."""
    step, origin, details = context.current(), piece.origin, piece.details
    # A piece has one origin, so of a source that read several places it names none.
    if step and len({said.location for said in step.report.provenance}) == 1:
        said = step.report.provenance[-1]
        origin = mask(said.location)
        details = {label: mask(str(fact)) for label, fact in said.details.items()}
    # A deprecation is about the code that ran, not about its rows.
    remarks = [remark for remark in remarks if not remark.via.startswith("deprecation:")]
    if (origin, details, len(remarks)) == (piece.origin, piece.details, len(piece.remarks)):
        return piece
    return replace(piece, origin=origin, details=details, remarks=tuple(remarks))


def _piece(source: DataSource, span: Span, answer: Any) -> Piece:
    name = type(source).__name__
    span = (span[0].tz_convert("UTC"), span[1].tz_convert("UTC"))
    frame = on_utc_index(answer, name)
    inside = cut(frame, span, None)
    said = None if answer is None else answer.attrs.get("settled_until")
    return Piece(
        frame if len(inside) == len(frame) else inside,
        span,
        [span],
        settling.now().to_pydatetime(),
        f"{name}.fetch",
        settled_until=None if said is None else pd.to_datetime(said, utc=True),
    )
