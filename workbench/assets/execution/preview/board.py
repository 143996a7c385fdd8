"""What views need in order to show a DAG's partitions."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from workbench.assets.errors import PartitionError
from workbench.assets.execution.freshness.reads import stored_records
from workbench.assets.execution.freshness.status import NOT_WRITTEN, Statuses
from workbench.assets.execution.runs.under_way import AssetWrite, places
from workbench.assets.execution.windows import in_order, keys_in, main_partitioning
from workbench.assets.partitions import PartitionWindow, TimePartitionConfig, TimePartitionWindow
from workbench.engine.outcomes.writes import under_way
from workbench.engine.plan.partition_board import BoardRow, Cell, CellStatus, PartitionState
from workbench.engine.tables.column_errors import list_names

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG

_FEWEST_SHOWN, _MOST_SHOWN = 30, 1100
MAX_PARTITIONS, MAX_CELLS = 10_000, 100_000
"""In one range, for one asset and for all together. More is likely a mistyped year."""


class Board:
    def __init__(self, dag: "DAG", window: Any = None) -> None:
        self.dag, self.assets = dag, in_order(dag)
        self.config = main_partitioning(self.assets)
        self._window = getattr(window, "window", None)
        partitioned = sum(bool(asset.partitioning) for asset in self.assets)
        self._most = min(MAX_PARTITIONS, max(MAX_CELLS // max(partitioned, 1), _FEWEST_SHOWN))

    def previewed(self) -> tuple[str, str] | None:
        return self._ends(self._window) if self._window else None

    def default_range(self, shown: Sequence[str] | None = None) -> tuple[str, str] | None:
        """What is previewed, being written or stored, or else the latest that is over."""
        config = self.config
        if not isinstance(config, TimePartitionConfig):
            values = getattr(config, "values", ())[: self._most]
            return (values[0], values[-1]) if values else None
        windows = [write.window for write in self.writes()] + [self._window]
        in_focus = [key for window in windows for key in self._ends(window) or ()]
        keys = [*in_focus, *self._stored_keys()] or [self._latest_over()]
        if shown and shown[0] <= min(keys) and max(keys) <= shown[1]:
            return shown[0], shown[1]
        unit, most = config.granularity, min(_MOST_SHOWN, self._most)
        first, last = min(keys), max(keys)
        if unit.periods_between(first, last) >= most:
            # Whatever is in focus stays in, with as much as fits before it.
            last = in_focus[1] if in_focus else last
        # A few cells would leave nothing to select.
        lacking = _FEWEST_SHOWN - 1 - unit.periods_between(first, last)
        ahead = min(lacking, unit.periods_between(last, self._latest_over()))
        end = unit.advance(last, max(ahead, 0))
        length = min(max(unit.periods_between(first, end) + 1, _FEWEST_SHOWN), most)
        start = self._start() and min(first, config.key_of(self._start()))
        return self._ends(TimePartitionWindow.lookback(end, length, 0, unit, start))

    def suggested_window(self) -> str | None:
        if isinstance(self.config, TimePartitionConfig):
            return max(self._stored_keys(), default=None) or self._latest_over()
        return (self.default_range() or [None])[0]

    def _ends(self, window: Any) -> tuple[str, str] | None:
        """`None` for a window of another kind than the board's."""
        unit = getattr(self.config, "granularity", None)
        fits = window and getattr(window, "granularity", None) is unit
        return (window.first.key, window.last.key) if fits else None

    def _stored_keys(self) -> set[str]:
        return {
            key
            for asset in self.assets
            if self.config and asset.partitioning and self.config.divides_like(asset.partitioning)
            for key, record in stored_records(asset, None).items()
            if key and (record.write_id or record.failure or record.withheld)
        }

    def _latest_over(self) -> str:
        config = self.config
        assert isinstance(config, TimePartitionConfig)
        now = config.partition_of(datetime.now(UTC)).value
        latest = config.key_of(config.granularity.advance(now, -1))
        return max(latest, config.key_of(self._start())) if self._start() else latest

    def _start(self) -> Any:
        starts = (getattr(asset.partitioning, "start", None) for asset in self.assets)
        return max(filter(None, starts), key=str, default=None)

    def window(self, first: str | None, last: str | None) -> PartitionWindow | None:
        if self.config is None or first is None or last is None:
            return None
        window = self.config.window(first, last)
        if len(window) > self._most:
            raise PartitionError(
                f"{first} to {last} is {len(window):,} partitions, and this view takes "
                f"{self._most:,} at most. Check the years. `dag.backfill` takes longer windows."
            )
        return window

    def keys(self, first: str, last: str) -> Sequence[str]:
        return keys_in(self.window(first, last))

    def asset_named(self, name: str | None) -> "Asset":
        named = {self.dag.name_of(asset): asset for asset in self.assets}
        if name not in named:
            raise ValueError(f"There is no asset {name!r}, only {list_names(list(named))}.")
        return named[name]

    def rows(self, keys: Sequence[str]) -> Mapping[str, BoardRow]:
        statuses, found = Statuses(self.dag, self.window(keys[0], keys[-1]) if keys else None), {}
        for asset in self.assets:
            own = {key: statuses.state(asset, key) for key in statuses.keys_of(asset)}
            shown = (
                statuses.key_for(asset, key) for key in (keys if asset.partitioning else [None])
            )
            states = [own.get(key) or statuses.state(asset, key) for key in shown]
            counts = [state.rows for state in own.values() if state.rows is not None]
            found[self.dag.name_of(asset)] = BoardRow(
                list(map(_status, states)),
                bool(asset.partitioning),
                sum(counts) if counts else None,
                Counter(map(_status, own.values())),
            )
        return found

    def cell(self, step: str, key: str | None) -> Cell:
        asset, statuses = self.asset_named(step), Statuses(self.dag, self.window(key, key))
        column, key = key, statuses.key_for(asset, key)
        state = statuses.state(asset, key)
        status = _status(state)
        if status == "missing" and not state.reason:
            state = replace(state, reason=self._held_up_by(statuses, asset, column))
        return Cell(status, state, key)

    def _held_up_by(self, statuses: Statuses, asset: "Asset", key: str | None) -> str:
        """The nearest upstream that failed, since a run leaves the readers of one unmarked."""
        ids = self.dag.get_predecessors(asset.id)
        for id in ids:
            upstream = self.dag.operation_map[id]
            status = statuses.stored_status(upstream, statuses.key_for(upstream, key))
            if status == "failed":
                return f"Its upstream {self.dag.name_of(upstream)} failed."
            if status == "missing":
                ids += [each for each in self.dag.get_predecessors(id) if each not in ids]
        return ""

    def preview_arguments(self, first: str, last: str) -> Mapping[str, Any]:
        window = self.window(first, last)
        return {"window": str(window)} if window else {}

    def writes(self) -> Sequence[AssetWrite]:
        ours = (each for each in under_way() if isinstance(each, AssetWrite))
        return [write for write in ours if write.places & self._places]

    @cached_property
    def _places(self) -> set[Hashable]:
        return places(self.assets)


def _status(state: PartitionState) -> CellStatus:
    return "skipped" if state.status == "missing" and NOT_WRITTEN in state.reason else state.status
