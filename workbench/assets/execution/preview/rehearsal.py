"""A run that writes nothing: what each asset would leave in storage goes to its readers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from workbench.assets.data import row_count
from workbench.assets.data.tables import concatenate
from workbench.assets.destinations import DuckDBDestination, IOContext, WriteRecord
from workbench.assets.destinations.base import key_of, read_window
from workbench.assets.destinations.duckdb.scratch import scratch_copy
from workbench.assets.execution.freshness.pending_write import PendingWrite
from workbench.assets.execution.freshness.recipe import Recipes
from workbench.assets.execution.jobs.checking import judge
from workbench.assets.execution.jobs.job import Job
from workbench.assets.execution.jobs.upstream import Upstream, read_stored, warn_of_missing
from workbench.assets.execution.preview.gathering import Left
from workbench.assets.execution.readings import Reading
from workbench.assets.execution.reporter import Reporter, Sink
from workbench.assets.execution.results import OVERRIDE, Skip, Withheld
from workbench.assets.execution.runs.run import note_skip
from workbench.assets.execution.tracing.links import Kept, asset_links
from workbench.assets.execution.tracing.steps import step_into
from workbench.assets.execution.windows import Windows, produces
from workbench.checks import KeysPresent
from workbench.engine import context
from workbench.engine.links import StatedLinks
from workbench.engine.trace.step_record import StepRecord

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG


class Call(NamedTuple):
    """One step that calls an asset's function, or reads it."""

    name: str
    job: Job
    fed_by: Mapping[Reading, str]
    """The step that gives each of the job's readings."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """Without those that only its checks read, which its rows must not be matched with."""
        asset = self.job.asset
        unread = () if asset.is_view else {*asset._looks_in().values()} - {*asset.data_parameters}
        given = (step for each, step in self.fed_by.items() if each.parameter not in unread)
        return tuple(dict.fromkeys(given))

    def looked_in_by(self, check: Any) -> tuple[str, ...]:
        """The step that gives the other table of this check, if it has one."""
        asset = self.job.asset
        name = (
            isinstance(check, KeysPresent) and not asset.is_view and asset._looks_in()[check.among]
        )
        return tuple(step for each, step in self.fed_by.items() if each.parameter == name)


class Rehearsal:
    def __init__(self, dag: "DAG", windows: Windows) -> None:
        self.windows = windows
        self.calls: dict[str, Call] = {}
        """By name, the steps that have been planned so far."""
        # Recipes are those of the user's own assets, since a working copy has other objects.
        self.originals, self.recipes = dag.operation_map, Recipes()
        # A fixture's replay gives an asset its stored value without running it.
        self.left: dict[str, Left] = defaultdict(Left)
        """By the name of its step."""

    def value(self, step: Call, has_readers: bool, *inputs: Any) -> Any:
        job = step.job
        asset, reporter = job.asset, Reporter(job.asset, job.window, {}, Sink())
        left = self.left[step.name] = Left()
        if asset.partitioning and job.window is None:
            return note_skip(Skip("It has no partition in this window."))
        if produces(asset):
            try:
                return self._produced(step, reporter, inputs)
            except Skip as skip:
                note_skip(skip)
            if not (job.destinations and has_readers):
                return None
        data, left.missing = read_stored(asset, reporter, job.window)
        warn_of_missing(asset, reporter, left.missing)
        return data

    def verdict(self, check: Any, step: Call, value: Any, *other: Any) -> Any:
        asset, left = step.job.asset, self.left[step.name]
        if value is None or (isinstance(check, KeysPresent) and not produces(asset)):
            return note_skip(Skip("There is no new data to check."))
        others = {check.among: other[0]} if other else left.looked_in
        return judge(check, value, IOContext(asset, step.job.window), others, left.missing)

    def links(self, asset: "Asset", step: StepRecord) -> StatedLinks | None:
        return asset_links(asset._wrapped, self.left[step.name].kept, step)

    def _produced(self, step: Call, reporter: Reporter, inputs: Sequence[Any]) -> Any:
        job, asset, left = step.job, step.job.asset, self.left[step.name]
        if asset.is_view:
            sql = job.produce(reporter, lambda reading: Upstream(reading.upstream, None))
            return self._viewed(step, sql, inputs, reporter.looked_in)
        upstreams = {name: reading.upstream for reading, name in step.fed_by.items()}
        given = zip(step.inputs, inputs, strict=True)
        read = {name: self._as_read(name, upstreams[name], job, value) for name, value in given}
        reporter.steps_in = None if asset._wrapped else partial(step_into, [*read.values()])

        def fetch(reading: Reading) -> Upstream:
            return read.get(step.fed_by[reading]) or Upstream(reading.upstream, None)

        withheld: Withheld = {}
        if all(each.destinations for each in (asset, *job.upstream_assets)):
            write = self._pending(step)
            value, slices, withheld = job.gather(reporter, write, fetch)
            keys = [key_of(partition) for partition, _ in slices]
            left.written = {key: WriteRecord(lacks=write.lacking(key)) for key in keys}
        else:
            value = job.produce(reporter, fetch)
        for key, reason in withheld.items():
            reporter.warn(f"A run would not write {key or 'it'}. {reason} {OVERRIDE}")
        if withheld and not slices:
            raise Skip(f"A run would keep what is stored. {next(iter(withheld.values()))}")
        job.rehearse_write(reporter, value)
        left.is_new = not withheld
        return self._beside_stored(step, reporter, value, dict(slices)) if withheld else value

    def _viewed(self, step: Call, sql: str, inputs: Sequence[Any], others: dict[str, Any]) -> Any:
        """A view's SQL is run in memory, over what a run would leave stored."""
        view, values = step.job.asset, dict(zip(step.inputs, inputs, strict=True))
        if not isinstance(real := view.default_destination, DuckDBDestination):
            raise Skip(f"A preview runs only DuckDB's SQL:\n{sql}")
        context.log(sql)
        fed = ((name, reading.upstream) for reading, name in step.fed_by.items())
        new = {name: up for name, up in fed if values[name] is not None and produces(up)}
        whole = [up for up in new.values() if not up.partitioning]
        replaced = [real.reference(asset).parts for asset in (view, *whole)]
        with scratch_copy(real, " ".join([sql, *map(str, others.values())]), replaced) as scratch:
            for name, up in new.items():
                scratch.write(IOContext(up, self.windows.of(up), schema=up.schema), values[name])
            for name, reference in others.items():
                self.left[step.name].looked_in[name] = scratch.query(view, f"from {reference}")
            scratch.write_view(IOContext(view), sql)
            return scratch.read(IOContext(view))

    def _pending(self, step: Call) -> PendingWrite:
        write = PendingWrite(step.job, self.recipes.of(self.originals[step.job.asset.id]))
        for reading, name in step.fed_by.items():
            write.missing[reading.upstream.id].update(self.left[name].missing)
            write.held[reading.place] |= self.left[name].written
        return write

    def _beside_stored(
        self, step: Call, reporter: Reporter, value: Any, new: dict[Any, Any]
    ) -> Any:
        """The new rows of partitions that a run would write, and the stored rows of the rest."""
        where, destination = reporter.where, step.job.asset.default_destination
        made = where.positions(value, [partition.key for partition in where.partitions])
        left, parts, positions = self.left[step.name], [], []
        for partition in where.partitions:
            one = replace(where, window=partition)
            if partition in new:
                parts.append(destination.as_read(one, new[partition].data))
                positions += made[partition.key]
                continue
            rows, missing = read_window(destination, one)
            left.missing += missing
            parts += [] if missing else [rows]
            positions += [-1] * row_count(rows)
        left.kept = Kept(value, np.array(positions, int))
        return concatenate(parts)

    def _as_read(self, name: str, upstream: "Asset", job: Job, value: Any) -> Upstream:
        """A reader gets the kind of table, and the order of rows, that a run would give it."""
        if self.left[name].is_new and upstream.destinations:
            where = IOContext(
                upstream, job.window if upstream.partitioning else None, schema=upstream.schema
            )
            value = upstream.default_destination.as_read(where, value)
        return Upstream(upstream, value, self.left[name].missing)
