"""Whether what is stored is missing, fresh, stale or failed, from the records of its writes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from functools import cache, cached_property, partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.assets.destinations import WriteRecord
from workbench.assets.destinations.write_record import Records
from workbench.assets.execution.freshness import reads
from workbench.assets.execution.freshness.inputs import inputs_of
from workbench.assets.execution.freshness.opened_files import modified
from workbench.assets.execution.freshness.reads import (
    UNRECORDED,
    records_in,
    stored_records,
    written_records,
)
from workbench.assets.execution.freshness.recipe import Recipes
from workbench.assets.execution.readings import Reading, readings_of
from workbench.assets.execution.windows import Windows, fit_window, in_order, keys_in
from workbench.assets.partitions import PartitionWindow, TimePartitionConfig
from workbench.engine.plan.partition_board import PartitionState, PartitionStatus
from workbench.engine.tables.column_errors import list_names

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG

NOT_WRITTEN = "The last run did not write it."

_CAUSES_SHOWN = 3
_NEEDS = ("failed", "missing", "stale", "fresh")


class Statuses:
    """Each destination is asked once for each asset, and each input file is read once."""

    def __init__(self, dag: "DAG", window: PartitionWindow | None) -> None:
        """The `window` is in the periods of any one of the assets."""
        self.dag, self.recipes, self.assets = dag, Recipes(), in_order(dag)
        self.windows = Windows(self.assets, window)
        self.held: dict[str, list[Records]] = {}
        """For each asset, its default destination's records and then the others'."""
        self._readings = {a.id: readings_of(a, dag.upstreams(a)) for a in self.assets}
        self._read: dict[tuple[Reading, str | None], Sequence[str | None]] = {}
        self._keys_in, self._end_of, self._inputs = cache(keys_in), cache(_end_of), cache(inputs_of)
        self._first_recipe, self._made_elsewhere = cache(_first_recipe), cache(reads.made_elsewhere)
        self._needed = {asset.id: dict.fromkeys(self.keys_of(asset)) for asset in self.assets}
        """For each asset, the keys that were asked about and those that they are made from."""
        self._whole: dict[str, Records] = {}
        for asset in reversed(self.assets):
            self._load(asset)
        self._view_changes: dict[str, datetime | None] = {}

    def _load(self, asset: "Asset") -> None:
        """After all its readers, which say what they need of it."""
        keys, whole = self._needed[asset.id], self._whole.get(asset.id)
        places = sorted(asset.destinations, key=lambda d: d is not asset.default_destination)
        found = [records_in(each, asset, keys) for each in places[whole is not None :]]
        self.held[asset.id] = found or [{}] if whole is None else [whole, *found]
        for reading in () if asset.is_view else self._readings[asset.id]:
            upstream, needed = reading.upstream, self._needed[reading.upstream.id]
            if reading.mapping.is_direct:
                needed |= keys if upstream.partitioning else {}
                continue
            if reading.mapping.reads_all and upstream.id not in self._whole:
                marks = stored_records(upstream, None)
                self._whole[upstream.id] = (
                    marks | written_records(upstream, None) if upstream.is_reference else marks
                )
            for key in filter(partial(self._written, asset), keys) if asset.partitioning else keys:
                needed |= dict.fromkeys(filter(None, self._keys_read(reading, key)))

    def keys_of(self, asset: "Asset") -> Sequence[str | None]:
        """Its own keys, for those that were asked about."""
        return self._keys_in(self.windows.of(asset)) if asset.partitioning else [None]

    def key_for(self, asset: "Asset", key: str | None) -> str | None:
        """Of its partitions that overlap one which was asked about, the one in most need."""
        if asset.partitioning is None or key is None:
            return None
        if not self.windows.is_converted(asset):
            return key
        keys = self.windows.converted(key, asset.partitioning)
        return min(keys, key=lambda k: _NEEDS.index(self.state(asset, k).status), default=key)

    def _keys_read(self, reading: Reading, key: str | None) -> Sequence[str | None]:
        if reading.mapping.is_direct:
            return reading.mapping.keys(key)
        if (reading, key) not in self._read:
            whole = self._whole[reading.upstream.id] if reading.mapping.reads_all else {}
            stored = [each for each, record in whole.items() if record.write_id]
            self._read[reading, key] = reading.mapping.keys(key, stored)
        return self._read[reading, key]

    def _written(self, asset: "Asset", key: str | None) -> WriteRecord | None:
        record = self.held[asset.id][0].get(key)
        return record if record and record.write_id else None

    @cached_property
    def _outdated(self) -> dict[tuple[str, str | None], str]:
        """Why each partition differs from what its present code and inputs would give."""
        found = {}
        for asset in self.assets:
            wired = reads.wiring(self.dag.upstreams(asset), readings := self._readings[asset.id])
            if asset.is_view:
                self._note_view(asset, [each.upstream for each in readings])
                readings = []
            for key in self._needed[asset.id]:
                record = self._written(asset, key)
                if record and not asset.is_reference:
                    reasons = self._reasons(asset, key, record, readings, wired)
                    if reason := next(filter(None, reasons), None):
                        found[asset.id, key] = reason
        return found

    def _reasons(
        self,
        asset: "Asset",
        key: str | None,
        record: WriteRecord,
        readings: list[Reading],
        wired: dict[str, list[str]],
    ) -> Iterator[str | None]:
        if record.write_id == UNRECORDED:
            yield "Its destination has kept no record of what it was made from."
        if recipe := record.recipe or self._first_recipe(asset):
            yield self.recipes.of(asset).changed_since(recipe)
        if record.recipe and wired and wired != record.wiring:
            yield "It now reads other upstreams."
        for reading in readings:
            for read in self._keys_read(reading, key):
                if change := self._upstream_changed(reading, read, record):
                    yield change if reading.mapping.is_direct else f"{read} of {change}"
        for reading in (each for each in readings if not each.mapping.is_direct):
            yield self._reads_less(reading, readings, key, record)
        if record.lacks:
            yield f"It was made while {record.lacks} was missing."
        if record.recipe and (inputs := self._inputs(asset)):
            yield inputs.changed(record, key)
        if file := modified(record.opened):
            yield f"{file} {'has changed' if file in record.opened else 'was added'} since."
        config, began = asset.partitioning, record.started_at or record.written_at
        if isinstance(config, TimePartitionConfig) and key and began:
            early = began < self._end_of(config, key)
            yield f"It was written before its {config.granularity} was over." if early else None
        yield record.unfinished

    def _reads_less(
        self, reading: Reading, readings: list[Reading], key: str | None, record: WriteRecord
    ) -> str | None:
        """After a change to the upstream's `start` or zone. A partition that is gone is none."""
        upstream, same = reading.upstream, (r for r in readings if r.upstream is reading.upstream)
        noted = record.upstreams.get(reading.place, {})
        dropped = noted.keys() - {"", *(read for r in same for read in self._keys_read(r, key))}
        if any(not reading.mapping.reads_all or self._written(upstream, k) for k in dropped):
            return f"It now reads other partitions of {self.dag.name_of(upstream)}."
        return None

    def _note_view(self, view: "Asset", upstreams: "list[Asset]") -> None:
        """What a view shows changes with the content of each table beneath it."""
        records = (r for upstream in upstreams for r in stored_records(upstream, None).values())
        times = [record.changed_at or record.written_at for record in records]
        times += [self._view_changes.get(upstream.id) for upstream in upstreams]
        self._view_changes[view.id] = max(filter(None, times), default=None)

    def _upstream_changed(
        self, reading: Reading, key: str | None, record: WriteRecord
    ) -> str | None:
        upstream = reading.upstream
        name, current = self.dag.name_of(upstream), self._written(upstream, key)
        read = reads.noted(record, reading.place, key)
        is_unrecorded = current is None or current.write_id == UNRECORDED
        if is_unrecorded and record.recipe and upstream.is_reference:
            current = self._made_elsewhere(upstream, key)
        if current and current.write_id != UNRECORDED and not current.holds(read):
            return f"{name} has changed since." if read else f"{name} was written since."
        changed, began = self._view_changes.get(upstream.id), record.started_at or record.written_at
        if changed and began and changed > began:
            return f"A table beneath the view {name} has changed since."
        return None

    @cached_property
    def _stale(self) -> dict[tuple[str, str | None], str]:
        """What is outdated, and all that was made from it."""
        stale = dict(self._outdated)
        for asset in self.assets:
            written = [key for key in self._needed[asset.id] if self._written(asset, key)]
            for reading in self._readings[asset.id]:
                upstream, all_of_it = reading.upstream, self._needed[reading.upstream.id]
                for key in written:
                    read = all_of_it if asset.is_view else self._keys_read(reading, key)
                    if any((upstream.id, each) in stale for each in read):
                        stale.setdefault((asset.id, key), f"{self.dag.name_of(upstream)} is stale.")
        return stale

    def is_due(self, asset: "Asset", key: str | None, *, is_fed: bool, stale: bool) -> bool:
        """Whether a backfill has a reason to run it, besides that an upstream runs (`is_fed`)."""
        record = self._written(asset, key)
        return (
            self.stored_status(asset, key) in ("missing", "failed")
            or bool(is_fed and record and record.lacks)
            or (stale and (asset.id, key) in self._outdated)
        )

    def is_stored(self, asset: "Asset", key: str | None) -> bool:
        return any(key in records and records[key].write_id for records in self.held[asset.id])

    def stored_status(self, asset: "Asset", key: str | None) -> PartitionStatus:
        """The status by the records alone, so `fresh` may yet be stale."""
        found = [records.get(key) for records in self.held[asset.id]]
        if any(each and each.failure for each in found):
            return "failed"
        if self._written(asset, key) is None:
            return "fresh" if asset.is_reference else "missing"
        ids = {each and each.write_id for each in found} - {UNRECORDED}
        return "missing" if None in ids or len(ids) > 1 else "fresh"

    def state(self, asset: "Asset", key: str | None) -> PartitionState:
        found = [each for records in self.held[asset.id] if (each := records.get(key))]
        record, status = self._written(asset, key), self.stored_status(asset, key)
        reasons = [next((each.failure for each in found if each.failure), None)]
        if record is None and status == "fresh":
            reasons.append("It is made elsewhere.")
        elif record and status == "missing":
            reasons.append("Not every destination has this write.")
        elif status == "fresh" and (asset.id, key) in self._stale:
            status, reasons = "stale", [self._stale[asset.id, key]]
        elif status == "fresh" and record and record.recipe:
            unknown = list(dict.fromkeys(self.recipes.of(asset).unknown))
            reasons += [f"A change to {list_names(unknown)} would not show."] if unknown else []
        if withheld := next((each.withheld for each in found if each.withheld), None):
            reasons.append(f"{NOT_WRITTEN} {withheld}")
        rows, when = (record.rows, record.written_at) if record else (None, None)
        return PartitionState(status, rows, when, " ".join(filter(None, reasons)))


class StatusReport(dict[str, dict[str | None, PartitionState]]):
    """By asset name, then by partition key, which is `None` for an unpartitioned asset."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each asset and partition."""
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
            causes = Counter(each.reason for each in states.values() if each.status == "stale")
            lines += [f"  {n:,} stale: {cause}" for cause, n in causes.most_common(_CAUSES_SHOWN)]
        return "\n".join(lines)


def status(dag: "DAG", window: Any = None) -> StatusReport:
    assets = in_order(dag)
    statuses = Statuses(dag, fit_window(assets, window, one_run=False))
    return StatusReport(
        (dag.name_of(a), {key: statuses.state(a, key) for key in statuses.keys_of(a)})
        for a in assets
    )


def _first_recipe(asset: "Asset") -> Mapping[str, str] | None:
    """Format 1 has no recipe, and is taken to have had that of the next write of its asset."""
    recipes = [
        record.first_recipe or {"at": record.written_at.isoformat(), **record.recipe}
        for record in stored_records(asset, None).values()
        if record.recipe and record.written_at
    ]
    return min(recipes, key=itemgetter("at"), default=None)


def _end_of(config: TimePartitionConfig, key: str) -> datetime:
    return config.instants(config.partition(key))[1]
