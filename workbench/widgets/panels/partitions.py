"""The Partitions panel: what is stored for each step and partition."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from workbench.engine.plan.captions import Capability
from workbench.engine.plan.partition_board import BoardRow, PartitionBoard
from workbench.engine.wording import count
from workbench.past_runs.listing import run_behind
from workbench.widgets.core.requests import RequestError, correctable
from workbench.widgets.panels.base import Panel, describe_failure

_ROWS_AT_A_GLANCE = 12
_TROUBLE = ("failed", "stale")


class PartitionsPanel(Panel):
    name = "partitions"
    title = "Partitions"
    needs = frozenset({Capability.PARTITIONS})
    needs_plan = True
    commands = ("run",)

    def answer(self, request: str, params: dict[str, Any]) -> Any:
        with correctable(ValueError):  # What was typed is no range of partitions.
            return super().answer(request, params)

    def ask_board(
        self, shown: list[str] | None, search: str, rows: int, typed: bool = True
    ) -> dict[str, Any]:
        """A range that was not `typed` gives way once something worth showing lies outside it."""
        keys = self._keys(shown, typed)
        found = self._board.rows(keys)
        names = [name for name in found if search.strip().casefold() in name.casefold()]
        if len(found) > _ROWS_AT_A_GLANCE:
            names.sort(key=lambda name: [each not in found[name].statuses for each in _TROUBLE])
        return {
            "keys": keys,
            "previewed": self._board.previewed(),
            "total": len(names),
            "assetsWith": Counter(each for name in names for each in set(found[name].statuses)),
            "rows": [
                {"step": name, "whole": not found[name].is_partitioned, "runs": _runs(found[name])}
                for name in names[:rows]
            ],
        }

    def ask_cell(self, step: str, key: str | None) -> dict[str, Any]:
        status, state, own = self._board.cell(step, key)
        run, entry = run_behind(step, own, state) or (None, None)
        failure, log = (entry.failure, entry.log) if entry and entry.failure else (None, [])
        return {
            "status": status,
            "rows": state.rows,
            "writtenAt": state.written_at and state.written_at.timestamp(),
            "reason": state.reason,
            "failure": describe_failure(failure),
            "log": log,
            "hasRun": run is not None,
        }

    def ask_run(self, step: str, key: str | None) -> dict[str, Any]:
        cell = self._board.cell(step, key)
        if not (found := run_behind(step, cell.key, cell.state)):
            raise RequestError("The record of that run is no longer there.")
        assert self.run.open_past_run
        return {"widget": self.run.open_past_run(found[0])}

    def ask_arguments(self, first: str, last: str) -> dict[str, Any]:
        return dict(self._board.preview_arguments(first, last))

    def ask_summaries(
        self, shown: list[str] | None, typed: bool = True
    ) -> dict[str, dict[str, Any]]:
        """A few words for each step, for the graph."""
        found = self._board.rows(self._keys(shown, typed))
        return {name: _summary(row) for name, row in found.items()}

    @property
    def _board(self) -> PartitionBoard:
        assert self.plan.partitions
        return self.plan.partitions

    def _keys(self, shown: Sequence[str] | None, typed: bool) -> list[str]:
        bounds = shown if shown and typed else self._board.default_range(shown)
        return list(self._board.keys(*bounds)) if bounds else []


def _runs(row: BoardRow) -> list[list[Any]]:
    return [[status, len(list(run))] for status, run in groupby(row.statuses)]


def _summary(row: BoardRow) -> dict[str, Any]:
    tally = Counter(row.tally)
    trouble = [
        status if tally.total() == 1 else f"{tally[status]:,} {status}"
        for status in _TROUBLE
        if tally[status]
    ]
    stored = "nothing" if row.rows_stored is None else count(row.rows_stored, "row")
    return {"trouble": ", ".join(trouble), "stored": f"{stored} stored"}
