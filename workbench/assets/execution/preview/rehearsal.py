"""A run that writes nothing: what each asset would leave in storage goes to its readers."""

import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.assets.data import row_count
from workbench.assets.data.tables import concatenate
from workbench.assets.destinations import IOContext, WriteRecord
from workbench.assets.destinations.base import key_of, read_window
from workbench.assets.destinations.write_record import Records
from workbench.assets.execution.freshness.pending_write import PendingWrite
from workbench.assets.execution.freshness.recipe import Recipes
from workbench.assets.execution.job import Job
from workbench.assets.execution.reporter import Reporter, Sink
from workbench.assets.execution.results import OVERRIDE, Skip, Withheld
from workbench.assets.execution.run import note_skip
from workbench.assets.execution.tracing.links import Kept, asset_links
from workbench.assets.execution.tracing.steps import step_into
from workbench.assets.execution.upstream import Upstream, read_present
from workbench.assets.execution.windows import produces, window_for
from workbench.engine.links import StatedLinks
from workbench.engine.trace.step_record import StepRecord

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG


@dataclass
class _Left:
    """What a run would leave of one asset."""

    is_new: bool = False
    """Its step's value is as the asset returned it, and not yet as a destination gives it back."""
    missing: list[str | None] = field(default_factory=list)
    written: Records = field(default_factory=dict)
    kept: Kept | None = None


class Rehearsal:
    def __init__(self, dag: "DAG") -> None:
        # Recipes are those of the user's own assets, since a working copy has other objects.
        self.originals, self.recipes = dag.operation_map, Recipes()
        # A fixture's replay gives an asset its stored value without running it.
        self.left: dict[str, _Left] = defaultdict(_Left)

    def value(self, job: Job, has_readers: bool, *inputs: Any) -> Any:
        asset, reporter = job.asset, Reporter(job.asset, job.window, {}, Sink())
        left = self.left[asset.id] = _Left()
        if produces(asset):
            try:
                return self._produced(job, reporter, inputs)
            except Skip as skip:
                note_skip(skip)
            if not (job.destinations and has_readers):
                return None
        data, left.missing = read_present(asset, reporter, job.window)
        return data

    def links(self, asset: "Asset", step: StepRecord) -> StatedLinks | None:
        return asset_links(getattr(asset, "added_columns", ()), self.left[asset.id].kept, step)

    def _produced(self, job: Job, reporter: Reporter, inputs: Sequence[Any]) -> Any:
        asset, left = job.asset, self.left[job.asset.id]
        if asset.is_view:
            sql = job.produce(reporter, Upstream)
            raise Skip(f"A preview does not create this view:\n{sql}")
        given = zip(job.upstream_assets, inputs, strict=True)
        read = {upstream.id: self._as_read(upstream, job, value) for upstream, value in given}
        call = operator.call if hasattr(asset, "wrapped") else partial(step_into, [*read.values()])

        def fetch(upstream: "Asset", _: str) -> Upstream:
            return read[upstream.id]

        withheld: Withheld = {}
        if all(each.destinations for each in (asset, *job.upstream_assets)):
            write = self._pending(job)
            value, slices, withheld = job.gather(reporter, write, fetch, call)
            keys = [key_of(partition) for partition, _ in slices]
            left.written = {key: WriteRecord(lacks=write.lacking(key)) for key in keys}
        else:
            value = job.produce(reporter, fetch, call)
        for key, reason in withheld.items():
            reporter.warn(f"A run would not write {key or 'it'}. {reason} {OVERRIDE}")
        if withheld and not slices:
            raise Skip(f"A run would keep what is stored. {next(iter(withheld.values()))}")
        # A write would raise about stray rows, or a value that cannot be stored.
        for destination in job.destinations:
            destination.as_read(job.where(reporter), value)
        left.is_new = not withheld
        return self._beside_stored(job, reporter, value, dict(slices)) if withheld else value

    def _pending(self, job: Job) -> PendingWrite:
        recipe = self.recipes.of(self.originals[job.asset.id])
        write = PendingWrite(job.asset, job.upstreams, job.keys, recipe, allow_incomplete=False)
        for place, upstream in write.upstreams.items():
            write.missing[upstream.id] = self.left[upstream.id].missing
            write.held[place] |= self.left[upstream.id].written
        return write

    def _beside_stored(self, job: Job, reporter: Reporter, value: Any, new: dict[Any, Any]) -> Any:
        """The new rows of partitions that a run would write, and the stored rows of the rest."""
        where, destination = job.where(reporter), job.asset.default_destination
        made = where.positions(value, [partition.key for partition in where.partitions])
        left, parts, positions = self.left[job.asset.id], [], []
        for partition in where.partitions:
            one = replace(where, window=partition)
            if partition in new:
                parts.append(destination.as_read(one, new[partition]))
                positions += made[partition.key]
                continue
            rows, missing = read_window(destination, one)
            left.missing += missing
            parts += [] if missing else [rows]
            positions += [-1] * row_count(rows)
        left.kept = Kept(value, np.array(positions, int))
        return concatenate(parts)

    def _as_read(self, upstream: "Asset", job: Job, value: Any) -> Upstream:
        """A reader gets the kind of table, and the order of rows, that a run would give it."""
        if self.left[upstream.id].is_new and upstream.destinations:
            where = IOContext(upstream, window_for(upstream, job.window), schema=upstream.schema)
            value = upstream.default_destination.as_read(where, value)
        return Upstream(upstream, value)
