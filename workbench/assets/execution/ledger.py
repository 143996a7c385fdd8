"""Whether what is stored is missing, fresh, stale or failed, from the records of its writes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.assets.asset import Asset
from workbench.assets.destinations import Destination, IOContext, WriteRecord
from workbench.assets.destinations.protocol import write_records
from workbench.assets.destinations.write_record import Records
from workbench.assets.execution.reading import location
from workbench.assets.execution.windows import fit_window, in_order
from workbench.assets.views import Reference, View
from workbench.engine.awaiting import wait_for
from workbench.engine.partitions import PartitionState

if TYPE_CHECKING:
    from workbench.assets.dag import DAG

_UNRECORDED = "unrecorded"


def stored_records(asset: Asset, keys: Collection[str | None] | None) -> Records:
    return _records(asset.default_destination, asset, keys) if asset.destinations else {}


def _records(
    destination: Destination, asset: Asset, keys: Collection[str | None] | None
) -> Records:
    records, kind = write_records(destination, asset, keys), type(destination)
    counts_rows = kind.partition_row_counts is not Destination.partition_row_counts
    if asset.partitioning and counts_rows and kind.load_records is Destination.load_records:
        # A user's destination forgets its records with the process, yet knows what it holds.
        where = IOContext(asset, wait=wait_for)
        for key, rows in where.settled(destination.partition_row_counts(where)).items():
            records.setdefault(key, WriteRecord(write_id=_UNRECORDED, written_at=None, rows=rows))
    return records


class Ledger:
    """Each destination is asked once for each asset."""

    def __init__(self, dag: "DAG", keys: Sequence[str]) -> None:
        self.dag = dag
        self.held: dict[str, list[Records]] = {}
        """For each asset, its default destination's records and then the others'."""
        self.stale: dict[tuple[str, str | None], str] = {}
        self.view_changed: dict[str, list[datetime]] = {}
        for asset in in_order(dag):
            own: Sequence[str | None] = keys if asset.partitioning else [None]
            places = sorted(asset.destinations, key=lambda d: d is not asset.default_destination)
            self.held[asset.id] = [_records(each, asset, own) for each in places] or [{}]
            upstreams = [dag.operation_map[id] for id in dag.get_predecessors(asset.id)]
            if isinstance(asset, View):
                self._note_view(asset, upstreams)
                continue
            for key in own:
                if (record := self._written(asset, key)) and record.write_id != _UNRECORDED:
                    reasons = (self._outdates(upstream, record, key) for upstream in upstreams)
                    if reason := next(filter(None, reasons), None):
                        self.stale[asset.id, key] = reason

    def _written(self, asset: Asset, key: str | None) -> WriteRecord | None:
        record = self.held[asset.id][0].get(key)
        return record if record and record.write_id else None

    def _note_view(self, view: Asset, upstreams: list[Asset]) -> None:
        """A view is never stale, but what it shows changes with each write beneath it."""
        times = [r.written_at for up in upstreams for r in stored_records(up, None).values()]
        times += [time for up in upstreams for time in self.view_changed.get(up.id, ())]
        self.view_changed[view.id] = sorted(filter(None, times))[-1:]

    def _outdates(self, upstream: Asset, record: WriteRecord, key: str | None) -> str | None:
        name, key = self.dag.name_of(upstream), key if upstream.partitioning else None
        read = record.upstream_writes.get(location(upstream))
        read = read.get(key or "") if isinstance(read, Mapping) else read
        current = self._written(upstream, key)
        if current and current.write_id not in (read, _UNRECORDED):
            return f"{name} was {'rewritten' if read else 'written'} since."
        changes = self.view_changed.get(upstream.id, ())
        if record.written_at and any(time > record.written_at for time in changes):
            return f"A table beneath the view {name} was rewritten since."
        return f"{name} is stale." if (upstream.id, key) in self.stale else None

    def is_stored(self, asset: Asset, key: str | None) -> bool:
        return any(key in records and records[key].write_id for records in self.held[asset.id])

    def state(self, asset: Asset, key: str | None) -> PartitionState:
        found = [records.get(key) for records in self.held[asset.id]]
        record = self._written(asset, key)
        rows, when = (record.rows, record.written_at) if record else (None, None)
        if failure := next((each.failure for each in found if each and each.failure), None):
            return PartitionState("failed", rows, when, failure)
        if record is None:
            if isinstance(asset, Reference):
                return PartitionState("fresh", reason="It is made elsewhere.")
            return PartitionState("missing")
        ids = {each and each.write_id for each in found} - {_UNRECORDED}
        if None in ids or len(ids) > 1:
            return PartitionState("missing", rows, when, "Not every destination has this write.")
        reason = self.stale.get((asset.id, key), "")
        return PartitionState("stale" if reason else "fresh", rows, when, reason)


class StatusReport(dict[str, dict[str | None, PartitionState]]):
    """By asset name, then by partition key, which is `None` for an unpartitioned asset."""

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"asset": name, "partition": key, **asdict(state)}
            for name, states in self.items()
            for key, state in states.items()
        )

    def __repr__(self) -> str:
        lines = []
        for name, states in self.items():
            counts = Counter(state.status for state in states.values())
            tally = ", ".join(f"{number:,} {word}" for word, number in sorted(counts.items()))
            lines.append(f"{name}: {states[None].status if None in states else tally}")
        return "\n".join(lines)


def status(dag: "DAG", window: Any = None) -> StatusReport:
    assets = in_order(dag)
    keys = [partition.key for partition in fit_window(assets, window, one_run=False) or ()]
    ledger = Ledger(dag, keys)
    return StatusReport(
        (
            dag.name_of(a),
            {key: ledger.state(a, key) for key in (keys if a.partitioning else [None])},
        )
        for a in assets
    )
