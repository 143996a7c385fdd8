"""`cache=path`: one run's joined frame in a file that the user names.

A joined frame has lost each source's rows and types, and a CSV has lost more. So runs are served
from each source's own answer, which lies in a hidden folder beside the file.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.engine.params.input_files import fingerprint_files
from workbench.engine.params.keys import Key
from workbench.engine.plan.span_cache import HeldSpan
from workbench.timeseries.cache import settling
from workbench.timeseries.cache.asking import SourceCache, ask, report_served
from workbench.timeseries.cache.eviction import keep_within_limits
from workbench.timeseries.cache.file import CacheFile
from workbench.timeseries.cache.holes import column_holes
from workbench.timeseries.cache.piece import Piece
from workbench.timeseries.cache.released import lost_no_warning, released_identity
from workbench.timeseries.cache.spans import gaps, spans_of
from workbench.timeseries.cache.store import Store, turn_at
from workbench.timeseries.scope import RunScope, Span
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.sources.keys import files_in_code, variables_key
from workbench.timeseries.sources.remarks import Remark


def join_and_keep(
    join: Callable[..., pd.DataFrame], file: CacheFile, scope: RunScope, *frames: pd.DataFrame
) -> pd.DataFrame:
    file.write(joined := join(*frames), scope)
    if file.in_folder:
        keep_within_limits(file.folder)
    return joined


@dataclass(eq=False)
class FilePart(SourceCache):
    """One source's share of a cache file."""

    file: CacheFile
    position: int

    def location(self) -> str:
        return str(self.file.path)

    def spans(self) -> Sequence[HeldSpan]:
        return self.store.spans() if self.file.path.exists() else []

    def expire(self, start: pd.Timestamp, end: pd.Timestamp) -> None:
        self.store.expire(start, end)

    def fetch(self, running: DataSource) -> Any:
        self.file.refuse_foreign()
        return super().fetch(running)

    def _answer(
        self, running: DataSource, key: Key, variables: str, remarks: list[list[Remark]]
    ) -> pd.DataFrame:
        began = settling.now()
        identity = key.digest + fingerprint_files(self.source)
        identity += files_in_code(self.source, self.scope)
        with turn_at(self.store.folder):
            held = self.store.read()
            if piece := None if self.renewing else self._served(held, identity, began):
                report_served([(self.scope.span, piece)], piece.frame)
                for remark in piece.remarks:
                    remark.say(again=True)
            else:
                remarks.append([])
                piece, added = ask(running, self.scope.span, remarks[0]), None
                if self.renewing and piece.frame.empty:
                    return piece.frame  # It may be an outage, so what is held stays.
                provisional = piece.settled_until and piece.settled_until < self.scope.end
                if not (
                    provisional or piece.frame.empty or variables_key(self.source) != variables
                ):
                    added = self.store.add(replace(piece, identity=identity))
                for path in held.keys() - {added}:
                    path.unlink()
        return piece.frame

    @property
    def store(self) -> Store:
        return Store(self.file.folder / f"source-{self.position}")

    def _served(self, held: dict[Path, Piece], identity: str, began: pd.Timestamp) -> Piece | None:
        for piece in held.values():
            # A run that we waited for may not have reached its join yet.
            present = piece.fetched_at > began or self.file.is_ours(self.file.path)
            if present and piece.identity == identity and self._is_current(piece):
                return piece
        return self._take_over(identity)

    def _take_over(self, identity: str) -> Piece | None:
        """The answer that 0.2.0 kept, which in a folder lies beside a file of another name."""
        if (released := released_identity(self.source, self.scope)) is None:
            return None
        folder = self.file.path.parent
        files = (
            map(CacheFile, folder.glob("data_*.parquet")) if self.file.in_folder else [self.file]
        )
        named = f"v1_{math.floor(self.scope.start.timestamp())}_*"
        for file in files:
            store = Store(file.folder / self.store.folder.name)
            if not (any(store.folder.glob(named)) and file.is_ours(file.path)):
                continue
            for path, piece in store.read().items():
                usable = self._is_current(piece) and lost_no_warning(self.source, piece)
                if piece.identity == released and usable:
                    if self.store.add(replace(piece, identity=identity)):
                        path.unlink(missing_ok=True)
                    return piece
        return None

    def _is_current(self, piece: Piece) -> bool:
        written = pd.Timestamp(piece.fetched_at)
        if piece.asked != self.scope.span or gaps(piece.covers, self.scope.span):
            return False
        if written.date() == settling.now().date():
            return True
        # A hole that was young when the answer was fetched may have been filled since.
        young = written - settling.STILL_ARRIVING
        return self.scope.end <= young or (
            self.scope.end <= settling.revised_from(written, "UTC")
            and all(end <= young for _, end in self._holes(piece))
        )

    def _holes(self, piece: Piece) -> list[Span]:
        rows = gaps(settling.settled(self.source, piece, [], "UTC"), self.scope.span)
        return [*rows, *spans_of(column_holes(self.source, piece.frame, [piece], self.scope))]
