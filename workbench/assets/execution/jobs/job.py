"""One asset in one window: read, call `data()`, conform, check, stage and commit."""

import logging
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.assets.data import prepare, row_count
from workbench.assets.data.slices import Slice
from workbench.assets.destinations import Destination
from workbench.assets.destinations.base import key_of, record_attempt
from workbench.assets.destinations.staging import Part, Staged, stage_parts
from workbench.assets.errors import AssetError, DestinationError
from workbench.assets.execution.freshness.opened_files import OpenedFiles
from workbench.assets.execution.freshness.pending_write import PendingWrite
from workbench.assets.execution.freshness.recipe import Recipe
from workbench.assets.execution.jobs.checking import judge
from workbench.assets.execution.jobs.quarantine import Quarantine
from workbench.assets.execution.jobs.upstream import Upstream, read_upstream
from workbench.assets.execution.readings import Reading, Upstreams, readings_of
from workbench.assets.execution.reporter import Reporter, describe
from workbench.assets.execution.results import OVERRIDE, Skip, Withheld
from workbench.assets.execution.windows import keys_in
from workbench.assets.partitions import PartitionWindow
from workbench.checks.verdicts import failures
from workbench.engine.context import check_cancelled
from workbench.engine.outcomes.source_rows import watching_fetches
from workbench.engine.run.attempt import awaited, watched
from workbench.engine.run.event_loop import wait_for
from workbench.engine.tables.copies import private_copy

if TYPE_CHECKING:
    from workbench.assets.execution.jobs.one_pass import OnePass
    from workbench.assets.graph.asset import Asset

Gate = Callable[[], AbstractContextManager[None]]
"""Entered to commit. It raises if the run has been stopped."""
Fetch = Callable[[Reading], Upstream]

STORED = "It is stored already."


class Done(NamedTuple):
    value: Any
    withheld: Withheld
    quarantines: Sequence[Quarantine] = ()


@dataclass(eq=False)
class Job:
    """All that a worker needs. It holds no DAG, so its size does not grow with the graph's."""

    asset: "Asset"
    upstreams: Upstreams
    window: PartitionWindow | None
    writes: bool = True
    recipe: Recipe | None = None
    """Set by the run, for a job that has destinations."""
    allow_incomplete: bool = False
    only_if_changed: bool = False
    """It is due only because an upstream runs, which may write what it had."""
    one_pass: "OnePass | None" = None
    """Set by the run, for a job whose pipeline can run once for it and its neighbours."""

    @property
    def upstream_assets(self) -> "list[Asset]":
        return [reading.upstream for reading in self.readings]

    @cached_property
    def readings(self) -> list[Reading]:
        return readings_of(self.asset, self.upstreams)

    @cached_property
    def destinations(self) -> list[Destination]:
        return self.asset.destinations if self.writes else []

    @cached_property
    def keys(self) -> Sequence[str | None]:
        return keys_in(self.window) if self.window else (None,)

    def retry(self, attempts: int, error: Exception) -> float | None:
        policy = self.asset.retry
        if policy and attempts < policy.max_attempts and policy.retryable(error):
            return policy.delay_before(attempts + 1)
        return None

    def perform(self, reporter: Reporter, gate: Gate) -> Done:
        read = partial(read_upstream, reporter=reporter, own=self.window)
        if self.recipe is None:
            self.check(reporter, value := self.produce(reporter, read))
            return Done(value, {})
        write = PendingWrite(self, self.recipe)

        def stored(reading: Reading) -> Upstream:
            found = read(reading, stored=write.spanned(reading))
            write.missing[reading.upstream.id].update(found.missing)
            return found

        if self.only_if_changed and write.reads_the_same():
            raise Skip(STORED)
        with self.one_pass.serving(reporter, write.inputs) if self.one_pass else nullcontext():
            try:
                value, slices, withheld = self.gather(reporter, write, stored)
            except Skip as skip:
                self._record_unwritten(dict.fromkeys(self.keys, skip.reason), gate)
                raise
            if parts := write.parts(slices, str(reporter.metadata["run_id"])):
                self.check(reporter, value, withheld)
                self._write(reporter, value, parts, gate)
        if withheld:
            self._record_unwritten(withheld, gate)
        for key, reason in withheld.items():
            reporter.warn(f"{key or 'It'} was not written. {reason} {OVERRIDE}")
        quarantines = [
            Quarantine(part.record, write.before.get(part.key), write.inputs.fetches.rejected)
            for part in parts
            if write.inputs
        ]
        return Done(value if parts else None, withheld, quarantines)

    def gather(
        self, reporter: Reporter, write: PendingWrite, fetch: Fetch
    ) -> tuple[Any, list[tuple[Any, Slice]], Withheld]:
        """The value, its part for each partition to be written, and why the others are not."""
        where = reporter.where

        def withheld(slices: list[tuple[Any, Slice]]) -> Withheld:
            return {key_of(at): why for at, rows in slices if (why := write.withheld(at, rows))}

        if write.inputs is None:
            value = self.produce(reporter, fetch, write.opened)
        else:
            with watching_fetches() as fetches:
                try:
                    value = self.produce(reporter, fetch, write.opened)
                except Exception:
                    # Steps fail for want of a column or of rows. The cause is the missing input.
                    if write.inputs.take(fetches, self.window):
                        reasons = withheld([(each, Slice(None)) for each in where.partitions])
                        if len(reasons) == len(where.partitions):
                            return None, [], reasons
                    raise
            write.inputs.take(fetches, self.window)
        slices = [(None, Slice(value))] if self.asset.is_view else where.split(value)
        reasons = withheld(slices)
        return value, [part for part in slices if key_of(part[0]) not in reasons], reasons

    def _record_unwritten(self, reasons: Withheld, gate: Gate) -> None:
        with gate():
            for key, reason in reasons.items():
                for destination in self.destinations:
                    record_attempt(destination, self.asset, key, withheld=reason)

    def produce(self, reporter: Reporter, fetch: Fetch, opened: OpenedFiles | None = None) -> Any:
        """The conformed value, or a view's SQL."""
        asset = self.asset
        read = [
            Upstream.reference(each.upstream, asset.default_destination)
            if asset.is_view
            else fetch(each)
            for each in self.readings
        ]
        in_turn = iter(read)
        given: dict[str, Any] = {
            name: [next(in_turn) for _ in up] if isinstance(up, list) else up and next(in_turn)
            for name, up in self.upstreams.items()
        }
        for among, name in asset._looks_in().items():
            if found := given[name]:
                reporter.looked_in[among] = private_copy(found.data)
        with reporter.phase("ASSET_DATA") as facts, opened or nullcontext():
            result = reporter.call(asset.bound_data(reporter.context, given), read)
            result = reporter.returned(_resolved(result))
            if asset.is_view:
                return self._sql(result)
            if result is None and self.destinations:
                raise AssetError(
                    f"{asset.qualified_key!r} returned None. Return the data, or `[]` to store an "
                    'empty table, or `raise Skip("why")` to keep what is stored.'
                )
            reporter.value = prepare(
                result,
                schema=asset.schema,
                normalizer=asset.normalizer,
                strategy=asset.materialization_strategy,
                warn=reporter.warn,
            )
            facts["rows"] = row_count(reporter.value)
        return reporter.value

    def record_failure(self, reason: str) -> None:
        try:
            for destination in self.destinations:
                for key in self.keys:
                    record_attempt(destination, self.asset, key, failure=reason)
        except Exception as error:  # The destination itself may be why the asset failed.
            logging.getLogger("workbench").warning(
                "The failure of %s was not recorded: %s", self.asset.qualified_key, describe(error)
            )

    def _sql(self, result: Any) -> str:
        if hasattr(result, "compile"):
            result = result.compile(self.asset.default_destination.dialect)
        if not isinstance(result, str) or not result.strip():
            raise AssetError(f"View {self.asset.qualified_key!r} must return SQL, not {result!r}.")
        return result

    def check(self, reporter: Reporter, value: Any, unwritten: Collection[Any] = ()) -> None:
        asset, others = self.asset, reporter.looked_in
        if asset.is_view and asset.checks:
            query = partial(asset.default_destination.query, asset)
            value, others = query(value), {n: query(f"from {ref}") for n, ref in others.items()}
        for check in asset.checks:
            verdict = judge(check, value, reporter.where, others, unwritten)
            reporter.verdicts.append((check, verdict))
        if problems := reporter.verdicts and failures(reporter.verdicts, reporter.warn):
            raise AssetError(
                f"{self.asset.qualified_key!r} failed its checks, so nothing was written. "
                + " ".join(problems)
            )

    def rehearse_write(self, reporter: Reporter, value: Any) -> None:
        """Raise what a write would about stray rows, or a value that cannot be stored."""
        for destination in self.destinations:
            destination.as_read(reporter.where, value)

    def _write(self, reporter: Reporter, value: Any, parts: list[Part], gate: Gate) -> None:
        where, rows = reporter.where, sum(part.record.rows for part in parts)
        is_alone = len(self.destinations) == 1
        with ExitStack() as open_writes:
            drafts: list[tuple[Destination, Staged, ExitStack]] = []
            for destination in self.destinations:
                check_cancelled()
                phase = open_writes if is_alone else open_writes.enter_context(ExitStack())
                phase.enter_context(
                    reporter.phase("DEST_WRITE", destination_key=destination.key, rows=rows)
                )
                draft = stage_parts(destination, where, value, parts)
                phase.callback(draft.abort)
                drafts.append((destination, draft, phase))
            with gate():
                self._commit(drafts)

    def _commit(self, drafts: list[tuple[Destination, Staged, ExitStack]]) -> None:
        for done, (_, draft, phase) in enumerate(drafts):
            try:
                draft.commit()
            except Exception as error:
                if not done:
                    raise
                labels = [f"{each.key} (number {n})" for n, (each, _, _) in enumerate(drafts, 1)]
                raise DestinationError(
                    f"The new data of {self.asset.qualified_key!r} is in {', '.join(labels[:done])}"
                    f", but not in {', '.join(labels[done:])}: {describe(error)}. Run it again."
                ) from error
            phase.close()


def _resolved(result: Any) -> Any:
    try:
        result = awaited(result)
        if isinstance(result, AsyncIterator):
            return iter(wait_for(_drained(result)))
    except RuntimeError as error:
        if "different loop" not in str(error) and "different event loop" not in str(error):
            raise
        raise RuntimeError(
            "This asset awaits something of the caller's event loop, which a blocking call "
            "freezes. Await `materialize_async()` or `run_async()` instead."
        ) from error
    return watched(result) if isinstance(result, Iterator) else result


async def _drained(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]
