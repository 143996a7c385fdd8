"""One asset in one window: read, call `data()`, conform, check, stage and commit."""

import logging
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any

import pandas as pd

from workbench.assets.asset import Asset
from workbench.assets.data import as_frame, prepare, row_count
from workbench.assets.destinations import Destination, IOContext, WriteRecord
from workbench.assets.destinations.protocol import Staged, record_failure, stage, stage_view
from workbench.assets.errors import AssetError, DestinationError
from workbench.assets.execution.reading import WritesRead, location, read_stored, writes_held
from workbench.assets.execution.reporting import Reporter, describe
from workbench.assets.partitions import PartitionWindow
from workbench.assets.upstream import Upstream
from workbench.assets.views import View
from workbench.engine.attempt import watched
from workbench.engine.awaiting import wait_for
from workbench.engine.context import check_cancelled
from workbench.engine.sharing import private_copy

Gate = Callable[[], AbstractContextManager[None]]
"""Entered to commit. It raises if the run has been stopped."""


@dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs. It holds no DAG, so its size does not grow with the graph's."""

    asset: Asset
    upstreams: Mapping[str, Asset | list[Asset] | None]
    window: PartitionWindow | None
    writes: bool = True

    @property
    def upstream_assets(self) -> list[Asset]:
        listed = (up if isinstance(up, list) else [up] for up in self.upstreams.values())
        return list({up.id: up for ups in listed for up in ups if up is not None}.values())

    @property
    def destinations(self) -> list[Destination]:
        return self.asset.destinations if self.writes else []

    def retry(self, attempts: int, error: Exception) -> float | None:
        policy = self.asset.retry
        if policy and attempts < policy.max_attempts and policy.retryable(error):
            return policy.delay_before(attempts + 1)
        return None

    def perform(self, reporter: Reporter, gate: Gate) -> Any:
        destinations, read = self.destinations, dict[str, WritesRead]()
        if destinations:
            _ = self.asset.default_destination  # A mistyped key is an error before any work.

        def stored(upstream: Asset, parameter: str) -> Upstream:
            # Noted first: a write in between then makes the reader stale, never wrongly fresh.
            read[location(upstream)] = writes_held(upstream, self.window)
            return Upstream(upstream, read_stored(upstream, reporter, self.window, parameter))

        is_view = isinstance(self.asset, View)
        value = self.produce(reporter, self.refer if is_view else stored)
        if not is_view:
            self._check(reporter, value)
        if destinations:
            record = WriteRecord(run_id=reporter.metadata["run_id"], upstream_writes=read)
            self._write(reporter, value, record, gate)
        return value

    def refer(self, upstream: Asset, parameter: str) -> Upstream:
        return Upstream.reference(upstream, self.asset.default_destination)

    def produce(self, reporter: Reporter, fetch: Callable[[Asset, str], Upstream]) -> Any:
        """The conformed value, or a view's SQL."""
        asset = self.asset
        given = {
            name: [fetch(each, name) for each in up]
            if isinstance(up, list)
            else up and fetch(up, name)
            for name, up in self.upstreams.items()
        }
        with reporter.phase("ASSET_DATA") as facts:
            result = _resolved(asset.call_data(reporter.context, given))
            if isinstance(asset, View):
                return self._sql(result)
            if result is None and self.destinations:
                raise AssetError(
                    f"{asset.qualified_key!r} returned None. Return the data, or `[]` to store an "
                    'empty table, or `raise Skip("why")` to keep what is stored.'
                )
            value = prepare(
                result,
                schema=asset.schema,
                normalizer=asset.normalizer,
                strategy=asset.materialization_strategy,
                warn=reporter.warn,
            )
            facts["rows"] = row_count(value)
        return value

    def rehearse_write(self, reporter: Reporter, value: Any) -> None:
        """Raise what a write would about stray rows, or a value that cannot be stored."""
        for destination in self.destinations:
            destination.as_read(self._where(reporter), value)

    def record_failure(self, reason: str) -> None:
        try:
            for destination in self.destinations:
                for key in [partition.key for partition in self.window] if self.window else [None]:
                    record_failure(destination, self.asset, key, reason)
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

    def _check(self, reporter: Reporter, value: Any) -> None:
        problems = []
        for check in self.asset.checks:
            name, verdict = type(check).__name__, check.validate(private_copy(checked_frame(value)))
            for warning in verdict.warnings:
                reporter.warn(f"{name}: {warning}")
            if not verdict.is_valid:
                problems.append(f"{name}: {' '.join(map(str, verdict.errors)) or 'invalid.'}")
        if problems:
            raise AssetError(
                f"{self.asset.qualified_key!r} failed its checks, so nothing was written. "
                + " ".join(problems)
            )

    def _where(self, reporter: Reporter) -> IOContext:
        return IOContext(self.asset, self.window, reporter.metadata, self.asset.schema)

    def _write(self, reporter: Reporter, value: Any, record: WriteRecord, gate: Gate) -> None:
        stage_one = stage_view if isinstance(self.asset, View) else stage
        rows = 0 if isinstance(self.asset, View) else row_count(value)
        with ExitStack() as open_writes:
            drafts: list[tuple[Destination, Staged, ExitStack]] = []
            for destination in self.destinations:
                check_cancelled()
                phase = open_writes.enter_context(ExitStack())
                phase.enter_context(
                    reporter.phase("DEST_WRITE", destination_key=destination.key, rows=rows)
                )
                draft = stage_one(destination, self._where(reporter), value, record, wait_for)
                phase.callback(draft.abort)
                drafts.append((destination, draft, phase))
            with gate():
                self._commit(drafts)

    def _commit(self, drafts: list[tuple[Destination, Staged, ExitStack]]) -> None:
        labels = [f"{each.key} (number {n})" for n, (each, _, _) in enumerate(drafts, 1)]
        for done, (_, draft, phase) in enumerate(drafts):
            try:
                draft.commit()
            except Exception as error:
                if not done:
                    raise
                raise DestinationError(
                    f"The new data of {self.asset.qualified_key!r} is in {', '.join(labels[:done])}"
                    f", but not in {', '.join(labels[done:])}: {describe(error)}. Run it again."
                ) from error
            phase.close()


def checked_frame(value: Any) -> pd.DataFrame:
    frame = as_frame(value)
    if frame is None:
        raise AssetError(f"Checks need a table, but the data is a {type(value).__name__}.")
    # Validators read time from the index, where a stored table keeps it in a column.
    timed = [name for name in frame.columns if pd.api.types.is_datetime64_any_dtype(frame[name])]
    timed = [name for name in timed if "date32" not in str(frame[name].dtype)]
    keeps_index = isinstance(frame.index, pd.DatetimeIndex) or len(timed) != 1
    return frame if keeps_index else frame.set_index(pd.DatetimeIndex(frame[timed[0]]))


def _resolved(result: Any) -> Any:
    try:
        if isawaitable(result):
            result = wait_for(result)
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
