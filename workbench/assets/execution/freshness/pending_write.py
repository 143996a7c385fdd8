"""A write under way: what it is made from, and what it must not replace."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from workbench.assets.components.component import listed
from workbench.assets.data import row_count
from workbench.assets.destinations import Destination, WriteRecord
from workbench.assets.destinations.base import key_of
from workbench.assets.destinations.staging import Part, StagingDestination
from workbench.assets.destinations.write_record import Records
from workbench.assets.execution.freshness import reads
from workbench.assets.execution.freshness.aging import emptied, lost_rows
from workbench.assets.execution.freshness.content import content_digest, same_values
from workbench.assets.execution.freshness.inputs import inputs_of
from workbench.assets.execution.freshness.opened_files import OpenedFiles, gone, modified
from workbench.assets.execution.freshness.recipe import Recipe

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset


class PendingWrite:
    """Made before any input is read, so that a change meanwhile leaves it stale, not fresh."""

    def __init__(
        self,
        asset: "Asset",
        upstreams: reads.Upstreams,
        keys: Sequence[str | None],
        recipe: Recipe,
        allow_incomplete: bool,
    ) -> None:
        self.asset, self.keys, self.recipe = asset, keys, recipe
        self.allow_incomplete, self.started_at = allow_incomplete, datetime.now(UTC)
        self.inputs = inputs_of(asset, keys[0])
        self.files = self.inputs.files if self.inputs else None
        self.opened = OpenedFiles(recipe.files, only_named=self.inputs is not None)
        self.wiring = reads.wiring(upstreams)
        self.upstreams: dict[str, Asset] = {}
        self.required: set[str] = set()
        for name, filled in () if asset.is_view else upstreams.items():
            self.upstreams.update(zip(self.wiring[name], listed(filled), strict=True))
            if not asset.relations[name].optional:
                self.required.update(self.wiring[name])
        self.held = {place: self._held(upstream) for place, upstream in self.upstreams.items()}
        self.missing: dict[str, list[str | None]] = {}
        """By an upstream's id, the keys that its read did not find."""
        self.destination = asset.default_destination
        self.before = self.destination.load_records(asset, keys)

    def _held(self, upstream: "Asset") -> Records:
        keys = {read for key in self.keys for read in reads.keys_read(upstream, key)}
        held = upstream.default_destination.load_records(upstream, keys)
        if upstream.is_reference:
            found = {key: reads.made_elsewhere(upstream, key) for key in keys - held.keys()}
            held |= {key: record for key, record in found.items() if record}
        return {key: record for key, record in held.items() if record.write_id}

    def reads_the_same(self) -> bool:
        """Whether no upstream holds anything new to the stored partitions."""
        return all(
            key in self.before and self._is_unchanged(place, read, self.before[key])
            for key in self.keys
            for place, upstream in self.upstreams.items()
            for read in reads.keys_read(upstream, key)
        )

    def _is_unchanged(self, place: str, key: str | None, before: WriteRecord) -> bool:
        upstream, held = self.upstreams[place], self.held[place].get(key)
        if held is None:
            return isinstance(upstream.default_destination, StagingDestination)
        return not upstream.is_view and held.holds(reads.noted(before, place, key))

    def lacking(self, key: str | None) -> str | None:
        """A missing upstream, if it is required or the stored partition had it."""
        before = self.before.get(key)
        for place, upstream in self.upstreams.items():
            for read in reads.keys_read(upstream, key):
                held = self.held[place].get(read)
                lacks = held.lacks if held else None
                if read in self.missing.get(upstream.id, ()):
                    lacks = upstream.qualified_key
                had = before and not before.lacks and reads.noted(before, place, read)
                if lacks and (place in self.required or (had and not self.allow_incomplete)):
                    return lacks
        return None

    def withheld(self, partition: Any, data: Any, destinations: list[Destination]) -> str | None:
        """Why the partition must stay as it is, if it must."""
        key = key_of(partition)
        lacks = self.lacking(key)
        if self.allow_incomplete:
            return None
        if not (lacks or self.inputs):
            return self._aged_out(partition, data)
        if self.inputs and (reason := self.inputs.absent(partition, data)):
            return reason
        for destination in destinations:
            own = destination is self.destination
            before = (self.before if own else destination.load_records(self.asset, [key])).get(key)
            if before and before.write_id and not before.rows:
                continue
            recorded = before and before.write_id and (before.recipe or not self.inputs)
            stored = None if recorded else reads.stored_data(destination, self.asset, key)
            if lacks and (recorded or row_count(stored)):
                return f"Its input {lacks} is missing."
            if self.inputs and before and before.sources:
                same_recipe = before.recipe == self.recipe.stored
                reason = self.inputs.lost(partition, data, before, same_recipe)
            elif self.inputs and row_count(stored):
                reason = self.inputs.lost_unrecorded(partition, data, stored)
            if self.inputs and reason:
                return reason
        return None

    def _aged_out(self, partition: Any, data: Any) -> str | None:
        """A file that holds only its last days must not empty or shrink the earlier ones."""
        before = self.before.get(key := key_of(partition))
        if not (key and before and (file := gone(before.opened) or modified(before.opened))):
            return None
        stored = reads.stored_data(self.destination, self.asset, key)
        if loss := emptied(stored, data):
            return f"{file} has changed, and would leave it {loss}."
        same = before.recipe == self.recipe.stored and self.reads_the_same()
        lost = lost_rows(before.opened, self.opened.made(partition), all_else_same=same)
        is_other = lost and not same_values(stored, data)
        return f"{file} has lost rows that it was made from." if is_other else None

    def part(self, partition: Any, data: Any, run_id: str) -> Part:
        key, inputs = key_of(partition), self.inputs
        volatile = inputs.wrapped.volatile_columns if inputs else ()
        record = WriteRecord(
            run_id=run_id,
            rows=0 if self.asset.is_view else row_count(data),
            started_at=self.started_at,
            content=content_digest(data, volatile),
            recipe=self.recipe.stored,
            wiring=self.wiring,
            upstreams={
                place: {
                    read or "": _token(self.held[place].get(read))
                    for read in reads.keys_read(upstream, key)
                }
                for place, upstream in self.upstreams.items()
            },
            sources=tuple(inputs.summaries(partition)) if inputs else (),
            files=self.files,
            opened=self.opened.made(partition),
            lacks=self.lacking(key),
            unfinished=inputs.unfinished(partition, data)
            if inputs and not self.allow_incomplete
            else None,
        )
        if (before := self.before.get(key)) and before.write_id:
            record = self._succeeding(before, record, key, data, volatile)
        return Part(key, data, record)

    def _succeeding(
        self, before: WriteRecord, record: WriteRecord, key: str | None, data: Any, volatile: Any
    ) -> WriteRecord:
        """Carry over what lets the readers of an earlier write stay fresh."""
        former, first = dict(before.former_writes), before.first_recipe
        same = record.content is not None and record.content == before.content
        if before.recipe and before.written_at:
            first = first or {"at": before.written_at.isoformat(), **before.recipe}
        elif record.content and before.write_id and self._is_stored(key, data, volatile):
            # Format 1 has no digest, so its readers know it by its id.
            former[before.write_id], same = record.content, True
        changed_at = (before.changed_at or before.written_at) if same else None
        return replace(record, former_writes=former, first_recipe=first, changed_at=changed_at)

    def _is_stored(self, key: str | None, data: Any, volatile: Any) -> bool:
        if self.asset.is_view:
            return True  # Format 1 kept no code, of which its SQL is a part.
        try:
            stored = reads.stored_data(self.destination, self.asset, key)
        except Exception:  # What cannot be read any more is about to be replaced.
            return False
        return same_values(stored, data, volatile)


def _token(record: WriteRecord | None) -> str | None:
    return (record.content or record.write_id) if record else None
