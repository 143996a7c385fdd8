"""`cache=True`: each source's settled rows are held, and only the rest is fetched."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.engine.params.keys import Key, value_key
from workbench.engine.plan.span_cache import HeldSpan
from workbench.timeseries.cache import settling
from workbench.timeseries.cache.asking import (
    SourceCache,
    ask,
    ask_in_chunks,
    described,
    report_served,
)
from workbench.timeseries.cache.eviction import keep_within_limits
from workbench.timeseries.cache.holes import column_holes, holes_due
from workbench.timeseries.cache.joining import join_chunks
from workbench.timeseries.cache.piece import Piece
from workbench.timeseries.cache.released import lost_no_warning, released_folder
from workbench.timeseries.cache.repeating import remarks_to_repeat, said_once
from workbench.timeseries.cache.spans import at_most, gaps, merged, within, without
from workbench.timeseries.cache.stitching import (
    Claim,
    claim,
    day_zone,
    period_labels,
    period_zones,
    stitch,
)
from workbench.timeseries.cache.store import Store, mark_used, turn_at
from workbench.timeseries.scope import RunScope, Span
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.sources.keys import cache_key, keyed_config, variables_key
from workbench.timeseries.sources.remarks import Remark
from workbench.timeseries.time.zones import local_midnight

_MOST_FETCHES = 8
"""Data with a hole every night or weekend must not cost a request for each."""


@dataclass(eq=False)
class SourceFolder(SourceCache):
    root: Path
    fetched_into: Store | None = None
    """Kept, since a variable that the source reads may change while its trace is on screen."""

    def location(self) -> str:
        return str(self.store.folder)

    def spans(self) -> Sequence[HeldSpan]:
        return self.store.spans()

    def expire(self, start: pd.Timestamp, end: pd.Timestamp) -> None:
        self._take_over(self.store)
        self.store.expire(start, end)

    def _answer(
        self, running: DataSource, key: Key, variables: str, remarks: list[list[Remark]]
    ) -> pd.DataFrame:
        store = self.fetched_into = self._store_for(key)
        self._take_over(store)
        fetch = _Fetch(running, self.scope, store, variables, remarks)
        with turn_at(store.folder):
            frame = fetch.renewed() if self.renewing else fetch.completed()
            mark_used(store.folder)
        if fetch.fresh:
            keep_within_limits(store.folder)
        return frame

    @property
    def store(self) -> Store:
        return self.fetched_into or self._store_for(cache_key(self.source, self.scope))

    def _store_for(self, key: Key) -> Store:
        """Editions of one class with one config differ only in the last part of the name."""
        name = re.sub(r"\W", "", type(self.source).__name__, flags=re.ASCII)[:40] or "Source"
        settings = [keyed_config(self.source, self.scope), self.scope.timezone]
        config = value_key(settings, secrets=True).digest[:8]
        return Store(self.root / f"{name}_{config}_{key.digest[:32]}")

    def _take_over(self, store: Store) -> None:
        name = released_folder(self.source, self.scope)
        if name is None or not (released := Store(self.root / name)).files():
            return
        with turn_at(released.folder), turn_at(store.folder):
            for path, piece in released.read().items():
                if lost_no_warning(self.source, piece):
                    path.replace(store.folder / path.name)
                else:
                    path.unlink()


@dataclass(eq=False)
class _Fetch:
    """One run's use of a source's folder, which is locked meanwhile."""

    source: DataSource
    scope: RunScope
    store: Store
    variables: str
    remarks: list[list[Remark]]
    """Those of each request made, which are still to be said."""
    fresh: list[Piece] = field(default_factory=list)
    retries: dict[Span, int] = field(default_factory=dict)

    def completed(self) -> pd.DataFrame:
        """What is held, with the rest fetched."""
        held = self._usable(list(self.store.read(self.scope.span).values()))
        claims, frame = self._stitched(self._missing(held), held)
        if frame is not None and (holes := self._holes_due(frame, claims, held)):
            for span in holes:
                before = (piece.retries for part, piece in claims if within([part], span))
                self.retries[span] = min(before) + 1
            claims, frame = self._stitched(holes, held)
        served = [claimed for claimed in claims if claimed[1] in held]
        repeated = remarks_to_repeat(served, said_once(self.remarks))
        if frame is None or (served and repeated is None):
            return self._whole(held)
        report_served(served, frame)
        for remark in repeated or ():
            remark.say(again=True)
        return frame

    def renewed(self) -> pd.DataFrame:
        before = self.store.read(self.scope.span)
        frame = self._stitched([self.scope.span], [])[1]
        frame = self._whole([]) if frame is None else frame
        if not frame.empty:
            self.store.withdraw(before, self.scope.span)
        return frame

    def _stitched(
        self, spans: Sequence[Span], held: Sequence[Piece]
    ) -> tuple[list[Claim], pd.DataFrame | None]:
        stored, fresh = set(self.store.files()), list[Piece]()
        for span in spans:
            self.remarks.append([])
            with closing(ask_in_chunks(self.source, span, self.remarks[-1])) as pieces:
                counted = (replace(piece, retries=self.retries.get(span, 0)) for piece in pieces)
                fresh += self._keep(counted, [*held, *self.fresh, *fresh])
        if len(fresh) > 1:
            now = self.store.read(self.scope.span).items()
            added = {path: piece for path, piece in now if path not in stored}
            join_chunks(self.store, added, self.source, self.scope)
        self.fresh[:0] = fresh
        answered = [piece for piece in self.fresh if not piece.frame.empty]
        claims = claim([*answered, *held], self.scope.span)
        return claims, stitch(claims, self.source, self.scope)

    def _whole(self, held: Sequence[Piece]) -> pd.DataFrame:
        """One request for the range, where its parts leave the rows or the warnings in doubt."""
        self.remarks[:] = [[]]
        self.fresh = self._keep([ask(self.source, self.scope.span, self.remarks[0])], held)
        return self.fresh[0].frame

    def _holes_due(
        self, frame: pd.DataFrame, claims: Sequence[Claim], held: Sequence[Piece]
    ) -> list[Span]:
        """The days of the most pressing holes that columns have in the held rows."""
        if not (served := [(span, piece) for span, piece in claims if piece in held]):
            return []
        holes = column_holes(self.source, frame, [piece for _, piece in claims], self.scope)
        zone = day_zone(self.source, self.scope)
        starts, ends = (pd.DatetimeIndex(edge, tz="UTC") for edge in holes_due(holes, served).T)
        days = (edge.tz_convert(zone).date for edge in (starts, ends - pd.Timedelta(1, "us")))
        chosen: list[Any] = []
        for first, last in dict.fromkeys(zip(*days, strict=True)):
            if len(more := merged([*chosen, (first, last + timedelta(days=1))])) > _MOST_FETCHES:
                break
            chosen = more
        spans = ((local_midnight(first, zone), local_midnight(end, zone)) for first, end in chosen)
        return within(spans, self.scope.span)

    def _usable(self, held: list[Piece]) -> list[Piece]:
        """The pieces that the source would give again, less an opening day that only it knows."""
        start = self.scope.start
        if self._starts_inside_a_period():
            opening = [(start, self._midnight(start, days_later=1))]
            held = [
                piece
                if piece.opens_request and piece.asked[0] == start
                else replace(piece, covers=without(piece.covers, opening))
                for piece in held
            ]
        required: Mapping[str, str] = getattr(self.source, "_required_details", dict)()
        return [
            piece
            for piece in held
            if within(piece.covers, self.scope.span)
            and all(piece.details.get(label, fact) == fact for label, fact in required.items())
        ]

    def _starts_inside_a_period(self) -> bool:
        """If so, the source may report at `start` a daily or yearly value that began earlier."""
        instants = pd.DatetimeIndex([self.scope.start - pd.Timedelta(1, "us"), self.scope.start])
        periods = set(period_zones(self.source, self.scope).values())
        return any(period_labels(instants, *period).has_duplicates for period in periods)

    def _missing(self, held: Sequence[Piece]) -> list[Span]:
        start = self.scope.start
        lacking = gaps((span for piece in held for span in piece.covers), self.scope.span)
        widened = merged((max(start, self._midnight(first)), last) for first, last in lacking)
        return at_most(_MOST_FETCHES, widened)

    def _keep(self, pieces: Iterable[Piece], known: Sequence[Piece]) -> list[Piece]:
        now, remarks = settling.now(), self.remarks[-1]
        recent = now - settling.STILL_ARRIVING
        arrived: list[Piece] = []
        try:
            for piece in pieces:
                arrived.append(piece)
                if piece.asked[1] <= recent:
                    self._hold(piece, [*known, *arrived])
        finally:
            # Chunks come in any order, and a recent one is judged by the columns of those before.
            if young := [piece for piece in arrived if piece.asked[1] > recent]:
                others = [*known, *arrived, *self.store.read((recent, now)).values()]
                for piece in young:
                    self._hold(described(piece, remarks), others)
        final = [described(piece, remarks) for piece in arrived]
        for piece, later in zip(arrived, final, strict=True):
            # A source may describe itself, or warn, only after its last chunk.
            if piece not in young and later is not piece:
                self._hold(later, [*known, *arrived])
        return final

    def _hold(self, piece: Piece, others: Sequence[Piece]) -> None:
        covers = settling.settled(self.source, piece, others, self.scope.timezone or "UTC")
        # If a variable changed during the fetch, these rows may answer another question.
        if not covers or variables_key(self.source) != self.variables:
            return
        earlier = self.store.read(piece.asked)
        added = self.store.add(replace(piece, covers=covers))
        for path, old in earlier.items():
            # A hole is asked for on every run, which must not add a file each time.
            replaced = old.asked[0] == piece.asked[0] and not without(old.covers, covers)
            if replaced and added not in (None, path):
                path.unlink()

    def _midnight(self, instant: pd.Timestamp, days_later: int = 0) -> pd.Timestamp:
        zone = day_zone(self.source, self.scope)
        return local_midnight(instant.tz_convert(zone).date() + timedelta(days=days_later), zone)
