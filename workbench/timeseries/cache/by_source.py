"""`cache=True`: each source's settled rows are held, and only the rest is fetched."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

import pandas as pd

from workbench.engine.held import HeldSpan
from workbench.engine.params.parameters import is_builtin
from workbench.timeseries.cache import settling
from workbench.timeseries.cache.asking import ask, ask_in_chunks, report_served, with_origin
from workbench.timeseries.cache.identity import identify
from workbench.timeseries.cache.joining import join_chunks
from workbench.timeseries.cache.piece import Piece
from workbench.timeseries.cache.spans import at_most, gaps, merged, within, without
from workbench.timeseries.cache.stitching import claim, is_calendar, period_labels, stitch
from workbench.timeseries.cache.store import Store, turn_at
from workbench.timeseries.scope import RunScope, Span
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.zones import local_midnight

_MOST_FETCHES = 8
"""Data with a hole every night or weekend must not cost a request for each."""


@dataclass(frozen=True, eq=False)
class SourceCache:
    source: DataSource
    scope: RunScope
    root: Path

    def location(self) -> str:
        return str(self._store().folder)

    def spans(self) -> Sequence[HeldSpan]:
        return self._store().spans()

    def expire(self, start: pd.Timestamp, end: pd.Timestamp) -> None:
        self._store().expire(start, end)

    def fetch(self, running: DataSource) -> pd.DataFrame:
        store, wanted = self._store(), (self.scope.start, self.scope.end)
        with turn_at(store.folder):
            stored = store.read(wanted)
            held = self._usable(list(stored.values()))
            fresh: list[Piece] = []
            for span in self._missing(held):
                with closing(ask_in_chunks(running, self.scope, span)) as pieces:
                    fresh += self._keep(store, pieces, [*held, *fresh])
            zones, fixed_types = self._period_zones(), is_builtin(self.source)
            if len(fresh) > 1:
                added = {
                    path: piece for path, piece in store.read(wanted).items() if path not in stored
                }
                join_chunks(store, added, zones, fixed_types=fixed_types)
            answered = [piece for piece in fresh if not piece.frame.empty]
            claims = claim([*answered, *held], wanted)
            frame = stitch(claims, zones, fixed_types=fixed_types)
            if frame is None:
                return self._keep(store, [ask(running, self.scope, wanted)], held)[0].frame
        report_served([claimed for claimed in claims if claimed[1] in held], frame)
        return frame

    def _store(self) -> Store:
        return Store(self.root / identify(self.source, self.scope))

    def _usable(self, held: list[Piece]) -> list[Piece]:
        """The pieces, less an opening day that only the source knows."""
        wanted = start, _ = self.scope.start, self.scope.end
        if self._starts_inside_a_period():
            opening = [(start, self._midnight(start, days_later=1))]
            held = [
                piece
                if piece.opens_request and piece.asked[0] == start
                else replace(piece, covers=without(piece.covers, opening))
                for piece in held
            ]
        return [piece for piece in held if within(piece.covers, wanted)]

    def _starts_inside_a_period(self) -> bool:
        """If so, the source may report at `start` a daily or yearly value that began earlier."""
        instants = pd.DatetimeIndex([self.scope.start - pd.Timedelta(1, "us"), self.scope.start])
        periods = set(self._period_zones().values())
        return any(period_labels(instants, *period).has_duplicates for period in periods)

    def _missing(self, held: Sequence[Piece]) -> list[Span]:
        start, end = self.scope.start, self.scope.end
        lacking = gaps((span for piece in held for span in piece.covers), (start, end))
        widened = merged((max(start, self._midnight(first)), last) for first, last in lacking)
        return at_most(_MOST_FETCHES, widened)

    def _keep(self, store: Store, pieces: Iterable[Piece], known: Sequence[Piece]) -> list[Piece]:
        now = settling.now()
        recent = now - settling.STILL_ARRIVING
        arrived: list[Piece] = []
        try:
            for piece in pieces:
                arrived.append(piece)
                if piece.asked[1] <= recent:
                    self._hold(store, piece, [*known, *arrived])
        finally:
            # Chunks come in any order, and a recent one is judged by the columns of those before.
            if young := [piece for piece in arrived if piece.asked[1] > recent]:
                others = [*known, *arrived, *store.read((recent, now)).values()]
                for piece in young:
                    self._hold(store, with_origin(piece), others)
        for piece in arrived:
            # A source may describe itself only after its last chunk.
            if piece not in young and (described := with_origin(piece)) is not piece:
                self._hold(store, described, [*known, *arrived])
        return arrived

    def _hold(self, store: Store, piece: Piece, others: Sequence[Piece]) -> None:
        covers = settling.settled(piece, others, self.scope.timezone or "UTC", self._periods())
        if not covers:
            return
        earlier = store.read(piece.asked)
        added = store.add(replace(piece, covers=covers))
        for path, old in earlier.items():
            # A hole is asked for on every run, which must not add a file each time.
            replaced = old.asked[0] == piece.asked[0] and not without(old.covers, covers)
            if replaced and added not in (None, path):
                path.unlink()

    def _periods(self) -> dict[str, str]:
        return dict(getattr(self.source, "column_periods", dict)())

    def _period_zones(self) -> dict[str, tuple[str, str]]:
        """Days follow the pipeline's zone, and months and years the publisher's."""
        own = getattr(self.source, "cache_timezone", None)
        return {
            name: (period, own if own and is_calendar(period) else self._zone())
            for name, period in self._periods().items()
        }

    def _zone(self) -> str:
        return self.scope.timezone or getattr(self.source, "cache_timezone", None) or "UTC"

    def _midnight(self, instant: pd.Timestamp, days_later: int = 0) -> pd.Timestamp:
        day = instant.tz_convert(self._zone()).date() + timedelta(days=days_later)
        return local_midnight(day, self._zone()).tz_convert("UTC").as_unit("us")
