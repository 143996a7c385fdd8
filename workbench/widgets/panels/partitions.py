"""The Partitions panel: what is stored for each step and partition."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from workbench.engine.plan.captions import Capability
from workbench.engine.plan.partition_board import PartitionBoard, PartitionState
from workbench.engine.wording import count
from workbench.widgets.base import RequestError
from workbench.widgets.panels.base import Panel

_MOST_PARTITIONS = 10_000


class PartitionsPanel(Panel):
    name = "partitions"
    title = "Partitions"
    needs = frozenset({Capability.PARTITIONS})
    needs_plan = True

    def ask_board(self, shown: list[str] | None, search: str, rows: int) -> dict[str, Any]:
        keys = self._keys(shown)
        states = self._board.states(keys)
        names = [name for name in states if search.strip().casefold() in name.casefold()]
        return {
            "keys": keys,
            "total": len(names),
            "rows": [
                {
                    "step": name,
                    "whole": not isinstance(states[name], Sequence),
                    "runs": _runs(states[name]),
                }
                for name in names[:rows]
            ],
        }

    def ask_cell(self, step: str, key: str | None) -> dict[str, Any]:
        (state,) = _listed(self._board.states([key] if key else [])[step])
        return {
            "status": state.status,
            "rows": state.rows,
            "writtenAt": state.written_at and state.written_at.timestamp(),
            "reason": state.reason,
        }

    def ask_arguments(self, first: str, last: str) -> dict[str, Any]:
        self._keys([first, last])
        return dict(self._board.preview_arguments(first, last))

    def ask_summaries(self, shown: list[str] | None) -> dict[str, dict[str, Any]]:
        """A few words for each step, for the graph."""
        states = self._board.states(self._keys(shown))
        return {name: _summary(_listed(found)) for name, found in states.items()}

    @property
    def _board(self) -> PartitionBoard:
        assert self.plan.partitions
        return self.plan.partitions

    def _keys(self, shown: Sequence[str] | None) -> list[str]:
        try:
            bounds = shown or self._board.default_range()
            keys = list(self._board.keys(*bounds)) if bounds else []
        except ValueError as error:
            raise RequestError(str(error)) from None
        if shown and len(keys) > _MOST_PARTITIONS:
            raise RequestError(
                f"That is {len(keys):,} partitions. Show {_MOST_PARTITIONS:,} at most."
            )
        return keys[-_MOST_PARTITIONS:]


def _listed(states: Sequence[PartitionState] | PartitionState) -> Sequence[PartitionState]:
    return [states] if isinstance(states, PartitionState) else states


def _runs(states: Sequence[PartitionState] | PartitionState) -> list[list[Any]]:
    statuses = (state.status for state in _listed(states))
    return [[status, len(list(run))] for status, run in groupby(statuses)]


def _summary(states: Sequence[PartitionState]) -> dict[str, Any]:
    tally = Counter(state.status for state in states)
    trouble = [
        status if len(states) == 1 else f"{tally[status]:,} {status}"
        for status in ("failed", "stale")
        if tally[status]
    ]
    known = [state.rows for state in states if state.rows is not None]
    stored = f"{count(sum(known), 'row')} stored" if known else "nothing stored"
    return {"trouble": ", ".join(trouble), "stored": stored}
