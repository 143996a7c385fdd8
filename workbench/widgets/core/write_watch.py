"""Keeping a view abreast of what any cell, thread or other view of this kernel writes."""

import threading
from collections.abc import Callable, Sequence
from time import sleep
from typing import Any

from workbench.engine.outcomes import writes
from workbench.engine.plan.partition_board import PartitionBoard

_SECONDS_BETWEEN_UPDATES = 0.25


class WriteWatch:
    """Publishes a `version` that moves with what is stored, and the progress of a write to it."""

    def __init__(
        self,
        board: Callable[[], PartitionBoard | None],
        publish: Callable[[dict[str, Any]], None],
    ) -> None:
        self._board, self._publish = board, publish
        self._lock = threading.Lock()
        self._changes, self._reporting = 0, False
        writes.watch(self)
        if self._under_way():
            self._publish(self._news(0))
            self()

    def __call__(self) -> None:
        if self._board() is None:
            return
        with self._lock:
            self._changes += 1
            if self._reporting:
                return
            self._reporting = True
        threading.Thread(target=self._report, name="workbench-view", daemon=True).start()

    def cancel(self) -> None:
        for write in self._under_way():
            write.token.cancel()

    def _under_way(self) -> Sequence[writes.Write]:
        board = self._board()
        return board.writes() if board else ()

    def _report(self) -> None:
        while True:
            changes = self._changes
            self._publish(news := self._news(changes))
            sleep(_SECONDS_BETWEEN_UPDATES)
            with self._lock:
                if changes == self._changes and news["progress"] is None:
                    self._reporting = False
                    return

    def _news(self, changes: int) -> dict[str, Any]:
        found = self._under_way()
        parts = [write.progress() for write in found]
        settled, total = sum(p.settled for p in parts), sum(p.total for p in parts)
        progress = {
            "purpose": "write",
            "fraction": settled / max(total, 1),
            "message": f"{'; '.join(write.title for write in found)}: {settled:,} of {total:,}",
            "statuses": {name: "running" for part in parts for name in part.running},
        }
        return {"version": f"{changes}.{settled}", "progress": progress if found else None}
