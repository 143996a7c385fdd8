"""What both kinds of cache do: ask a source for pieces, or tell the run which were served."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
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
from workbench.timeseries.cache.repeating import said_once
from workbench.timeseries.cache.stitching import Claim, rows_in
from workbench.timeseries.cache.store import Store
from workbench.timeseries.fetch import on_utc_index
from workbench.timeseries.scope import RunScope, Span, cut
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.sources.keys import cache_key, variables_key
from workbench.timeseries.sources.remarks import Remark, listening, reviews_whole_answer


@dataclass(eq=False)
class SourceCache(ABC):
    """What is held of one source, as the views and a run see it."""

    source: DataSource
    scope: RunScope
    renewing: bool = field(default=False, init=False)

    @property
    @abstractmethod
    def store(self) -> Store: ...

    @abstractmethod
    def _answer(
        self, running: DataSource, key: Key, variables: str, remarks: list[list[Remark]]
    ) -> pd.DataFrame:
        """`remarks` gets those of each request that it makes."""

    def renew(self) -> None:
        self.renewing = True

    def fetch(self, running: DataSource) -> Any:
        """`running` is the source, or a preview's copy of it."""
        variables, remarks = variables_key(self.source), list[list[Remark]]()
        if (key := cache_key(self.source, self.scope)).unknown:
            context.log(
                f"{type(running).__name__} is not cached, since there is no telling whether "
                f"{list_names(key.unknown)} changed. Keep a session or connection on the instance, "
                "name variables directly, and list what decides the rows in `get_cache_config`.",
                "warning",
            )
            return running.fetch(*self.scope.span)
        try:
            frame = self._answer(running, key, variables, remarks)
        finally:
            for remark in said_once(remarks):
                remark.say(again=False)
        if reviews_whole_answer(running):
            running._review(frame, self.scope.span)
        return frame


def ask(source: DataSource, span: Span, remarks: list[Remark]) -> Piece:
    """What the source warns of is not said yet, but added to `remarks`.

    The scope stays the whole run's, so that a source can tell a part from its start.
    """
    with listening(source, span, remarks):
        answer: Any = source.fetch(*span)
        answer = wait_for(answer) if inspect.isawaitable(answer) else answer
    return described(_piece(source, span, answer), remarks)


def ask_in_chunks(source: Any, span: Span, remarks: list[Remark]) -> Generator[Piece, None, None]:
    owners = (vars(base) for base in type(source).__mro__)
    nearest = next((body for body in owners if "fetch" in body or "fetch_chunks" in body), None)
    # An inherited `fetch_chunks` would bypass a subclass's own `fetch`.
    if nearest is None or "fetch_chunks" not in nearest:
        yield ask(source, span, remarks)
        return
    # Chunk by chunk, so that what the cache says in between is not taken for the source's.
    heard = listening(source, span, remarks)
    chunks = heard(lambda: iter(source.fetch_chunks(*span)))()
    while (chunk := heard(next)(chunks, None)) is not None:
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
