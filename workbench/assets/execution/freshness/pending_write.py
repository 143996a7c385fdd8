"""A write under way: what it is made from, and what it must not replace."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from workbench.assets.data import row_count
from workbench.assets.data.slices import Slice
from workbench.assets.destinations import WriteRecord
from workbench.assets.destinations.base import key_of
from workbench.assets.destinations.staging import Part, StagingDestination
from workbench.assets.destinations.write_record import NEVER_WRITTEN, Records
from workbench.assets.execution.freshness import reads
from workbench.assets.execution.freshness.aging import emptied, lost_rows
from workbench.assets.execution.freshness.content import content_digests, same_values
from workbench.assets.execution.freshness.inputs import inputs_of
from workbench.assets.execution.freshness.opened_files import OpenedFiles, gone, modified
from workbench.assets.execution.freshness.recipe import Recipe
from workbench.assets.execution.readings import Reading

if TYPE_CHECKING:
    from workbench.assets.execution.jobs.job import Job


class PendingWrite:
    """Made before any input is read, so that a change meanwhile leaves it stale, not fresh."""

    def __init__(self, job: "Job", recipe: Recipe) -> None:
        self.job, self.recipe, self.started_at = job, recipe, datetime.now(UTC)
        self.asset, self.keys = asset, keys = job.asset, job.keys
        self.inputs = inputs_of(asset)
        self.files = self.inputs.files(keys[0]) if self.inputs else None
        self.volatile = self.inputs.wrapped.volatile_columns if self.inputs else ()
        self.opened = OpenedFiles(recipe.files, only_named=self.inputs is not None)
        self.wiring = reads.wiring(job.upstreams, job.readings)
        self.readings = [] if asset.is_view else job.readings
        self.missing: dict[str, set[str | None]] = defaultdict(set)
        """By an upstream's id, the keys that its reads did not find."""
        self.destination = asset.default_destination
        self.before = self.destination.load_records(asset, keys)
        self.held: dict[str, Records] = defaultdict(dict)
        """By an upstream's location, the records of the partitions that are read."""
        for reading in self.readings:
            self.held[reading.place] |= self._held(reading)

    def _held(self, reading: Reading) -> Records:
        upstream, mapping = reading.upstream, reading.mapping
        if mapping.reads_all:
            held = reads.written_records(upstream, None)
            keys = set(held)
        else:
            keys = {read for key in self.keys for read in mapping.keys(key)}
            held = upstream.default_destination.load_records(upstream, keys)
        if upstream.is_reference:
            unknown = [k for k in keys if k not in held or held[k].write_id == reads.UNRECORDED]
            found = {key: reads.made_elsewhere(upstream, key) for key in unknown}
            held |= {key: record for key, record in found.items() if record}
        return {key: record for key, record in held.items() if record.write_id}

    def spanned(self, reading: Reading) -> Collection[str | None]:
        """For an unpartitioned reader: the keys that are stored, and those that it had."""
        if not reading.mapping.reads_all:
            return ()
        before = None if self.job.allow_incomplete else self.before.get(None)
        return self.held[reading.place].keys() | reads.keys_had(before, reading.place)

    def _keys_read(self, reading: Reading, key: str | None) -> Sequence[str | None]:
        return reading.mapping.keys(key, self.spanned(reading))

    def reads_the_same(self) -> bool:
        """Whether no upstream holds anything new to the stored partitions."""
        return all(
            key in self.before and self._is_unchanged(reading, read, self.before[key])
            for key in self.keys
            for reading in self.readings
            for read in self._keys_read(reading, key)
        )

    def _is_unchanged(self, reading: Reading, key: str | None, before: WriteRecord) -> bool:
        upstream, place = reading.upstream, reading.place
        if (held := self.held[place].get(key)) is None:
            return isinstance(upstream.default_destination, StagingDestination)
        return not upstream.is_view and held.holds(reads.noted(before, place, key))

    def lacking(self, key: str | None) -> str | None:
        """A missing upstream, if it is required or partly there, or if what is stored had it."""
        before = self.before.get(key)
        for reading in self.readings:
            held, keys = self.held[place := reading.place], self._keys_read(reading, key)
            absent = [read for read in keys if read in self.missing[reading.upstream.id]]
            lacks = next(
                (held[read].lacks for read in keys if read in held and held[read].lacks), None
            )
            if not (absent or lacks):
                continue
            name, is_part = reading.upstream.qualified_key, 0 < len(absent) < len(keys)
            if absent:
                more = f" and {len(absent) - 1:,} more" if len(absent) > 1 else ""
                lacks = f"part of {name} ({absent[0]}{more})" if is_part else name
            had = before and not before.lacks and any(reads.noted(before, place, k) for k in keys)
            is_required = is_part or not self.asset.relations[reading.parameter].optional
            if is_required or (had and not self.job.allow_incomplete):
                return lacks
        return None

    def _adds_to(self, key: str | None, before: WriteRecord) -> bool:
        """Whether what is stored is incomplete too, and had no partition that is missing now."""
        return bool(before.lacks) and not any(
            read in self.missing[reading.upstream.id] and reads.noted(before, reading.place, read)
            for reading in self.readings
            for read in self._keys_read(reading, key)
        )

    def _noted(self, key: str | None) -> dict[str, dict[str, str | None]]:
        noted: dict[str, dict[str, str | None]] = {}
        for reading in self.readings:
            held, own = self.held[reading.place], noted.setdefault(reading.place, {})
            for read in self._keys_read(reading, key):
                own[read or ""] = (
                    held[read].content or held[read].write_id if read in held else None
                )
        return noted

    def withheld(self, partition: Any, own: Slice) -> str | None:
        """Why the partition must stay as it is, if it must."""
        if self.job.allow_incomplete:
            return None
        key, inputs = key_of(partition), self.inputs
        if not ((lacks := self.lacking(key)) or inputs):
            return self._aged_out(partition, own)
        if inputs and (reason := inputs.absent(partition, own.data)):
            return reason
        is_direct = all(reading.mapping.is_direct for reading in self.readings)
        for destination in self.job.destinations:
            is_default = destination is self.destination
            records = self.before if is_default else destination.load_records(self.asset, [key])
            before = records.get(key, NEVER_WRITTEN)
            is_empty = is_direct and not before.rows
            if before.write_id and (is_empty or (lacks and self._adds_to(key, before))):
                continue
            recorded = before.write_id and (before.recipe or not inputs)
            stored = None if recorded else reads.stored_data(destination, self.asset, key)
            if lacks and (recorded or row_count(stored)):
                return f"Its input {lacks} is missing."
            if inputs and before.sources:
                same_recipe = before.recipe == self.recipe.stored
                reason = inputs.lost(partition, own.data, before, same_recipe)
            elif inputs and row_count(stored):
                reason = inputs.lost_unrecorded(partition, own.data, stored)
            if inputs and reason:
                return reason
        return None

    def _aged_out(self, partition: Any, own: Slice) -> str | None:
        """A file that holds only its last days must not empty or shrink the earlier ones."""
        before = self.before.get(key := key_of(partition))
        if not (key and before and (file := gone(before.opened) or modified(before.opened))):
            return None
        stored = reads.stored_data(self.destination, self.asset, key)
        if loss := emptied(stored, own.data):
            return f"{file} has changed, and would leave it {loss}."
        same = before.recipe == self.recipe.stored and self.reads_the_same()
        lost = lost_rows(before.opened, self.opened.made(partition), all_else_same=same)
        is_other = lost and not same_values(stored, own.data)
        return f"{file} has lost rows that it was made from." if is_other else None

    def parts(self, slices: list[tuple[Any, Slice]], run_id: str) -> list[Part]:
        contents = content_digests([own for _, own in slices], self.volatile)
        return [
            self._part(partition, own, content, run_id)
            for (partition, own), content in zip(slices, contents, strict=True)
        ]

    def _part(self, partition: Any, own: Slice, content: str | None, run_id: str) -> Part:
        key, inputs = key_of(partition), self.inputs
        record = WriteRecord(
            run_id=run_id,
            rows=0 if self.asset.is_view else own.rows,
            started_at=self.started_at,
            content=content,
            recipe=self.recipe.stored,
            wiring=self.wiring,
            upstreams=self._noted(key),
            sources=tuple(inputs.summaries(partition)) if inputs else (),
            files=self.files,
            opened=self.opened.made(partition),
            lacks=self.lacking(key),
            unfinished=inputs.unfinished(partition, own.data)
            if inputs and not self.job.allow_incomplete
            else None,
        )
        if (before := self.before.get(key)) and before.write_id:
            record = self._succeeding(before, record, key, own)
        return Part(key, own, record)

    def _succeeding(
        self, before: WriteRecord, record: WriteRecord, key: str | None, own: Slice
    ) -> WriteRecord:
        """Carry over what lets the readers of an earlier write stay fresh."""
        former, first = dict(before.former_writes), before.first_recipe
        same = record.content is not None and record.content == before.content
        if before.recipe and before.written_at:
            first = first or {"at": before.written_at.isoformat(), **before.recipe}
        elif record.content and before.write_id and self._is_stored(key, own.data):
            # Format 1 has no digest, so its readers know it by its id.
            former[before.write_id], same = record.content, True
        changed_at = (before.changed_at or before.written_at) if same else None
        return replace(record, former_writes=former, first_recipe=first, changed_at=changed_at)

    def _is_stored(self, key: str | None, data: Any) -> bool:
        if self.asset.is_view:
            return True  # Format 1 kept no code, of which its SQL is a part.
        try:
            stored = reads.stored_data(self.destination, self.asset, key)
        except Exception:  # What cannot be read any more is about to be replaced.
            return False
        return same_values(stored, data, self.volatile)
