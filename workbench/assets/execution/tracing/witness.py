"""What a real run sees of one attempt at one asset, for its record."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.assets.data import row_count
from workbench.assets.destinations.write_record import EVERY_PARTITION
from workbench.assets.execution.jobs.upstream import Upstream
from workbench.assets.execution.reporter import NOTHING, Reporter, Sink
from workbench.assets.execution.results import Skip
from workbench.assets.execution.tracing.links import asset_links
from workbench.assets.execution.tracing.steps import shown, step_into
from workbench.assets.execution.windows import keys_in
from workbench.engine import context
from workbench.engine.plan.captions import Caption, Overview
from workbench.engine.run.kept_values import Held
from workbench.engine.snapshots import Budget, Snapshot
from workbench.engine.tables.column_names import distinct_names
from workbench.engine.tables.copies import private_copy
from workbench.engine.trace.step_record import OnDemand, StepRecord
from workbench.engine.trace.tree import Trace
from workbench.journal.entries import Noted, failure_of, remarks
from workbench.journal.keeper import Keeper, keep_table
from workbench.journal.layout import Level
from workbench.journal.saving import save

if TYPE_CHECKING:
    from workbench.assets.execution.jobs.job import Job

MISSING = "Partitions that were not stored"
"""Among the details of an upstream as it was read."""


class Witness(Reporter):
    """Most attempts succeed, so until one fails it does little but hold references."""

    def __init__(
        self, job: "Job", metadata: dict[str, Any], sink: Sink, name: str, level: Level
    ) -> None:
        super().__init__(job.asset, job.window, metadata, sink)
        self.readings, self.name, self.level = job.readings, name, level
        self.keeper = Keeper(level) if job.asset._wrapped else None
        self.read: list[tuple[Upstream, Held | None]] = []
        self.result = NOTHING
        self.record = StepRecord(name, "asset") if level == "all" else None

    def stepping(self) -> AbstractContextManager[None]:
        """Within this, the statements of the asset's function become steps, if all is kept."""
        if self.record and (running := context.current()):
            return replace(running, record=self.record, budget=Budget()).active()
        return nullcontext()

    def call(self, function: Callable[[], Any], read: Sequence[Upstream]) -> Any:
        if self.level != "none" and not self.asset.is_view:
            self.read += [(each, None if self.record else Held(each.data)) for each in read]
        if self.keeper:
            with self.keeper.active():
                return function()
        if self.record is None:
            return function()
        self.record.inputs = self._as_read()
        return step_into([upstream for upstream, _ in self.read], function)

    def returned(self, result: Any) -> Any:
        if type(result) is not list and isinstance(result, Iterator) and self.level != "none":
            result = iter(items := list(result))
            self.result = items
        else:
            self.result = result
        return result

    @property
    def is_plain(self) -> bool:
        """It has seen a value, and no steps or checks."""
        return self.value is not NOTHING and not (self.keeper or self.record or self.verdicts)

    def noted(self, report: context.Report, error: Exception | None) -> Noted:
        """Its part of the attempt's entry."""
        noted: Noted = {} if self.value is NOTHING else {"rows": row_count(self.value)}
        inner = self.keeper.trace if self.keeper else self.record and self.record.report.inner_trace
        if inner or self.verdicts or report.messages or report.findings:
            findings = [*report.findings, *(f for _, each in self.verdicts for f in each.findings)]
            findings += [found for step in inner or () for found in step.reported_findings]
            noted |= remarks(findings, [*(inner.log if inner else ()), *report.messages])
        return noted | failure_of(error) if error else noted

    def save(self, report: context.Report, error: Exception | None, path: Path) -> None:
        save(self.trace(report, error), path, self.level)

    def trace(self, report: context.Report, error: Exception | None) -> Trace:
        """What it read, the asset, its checks, and the stage that failed after it had returned."""
        record = self.record or StepRecord(self.name, "asset")
        inner = self.keeper.with_inputs() if self.keeper else record.report.inner_trace
        record.inputs, record.report = record.inputs or self._as_read(), replace(report)
        record.caption = self._caption(self.asset.key, partitions=tuple(keys_in(self.window)))
        if inner:
            record.nest(inner)
        steps = [*record.inputs, record]
        value = self.result if self.value is NOTHING else self.value
        if isinstance(error, Skip) or report.skipped_because:
            record.status = "skipped"
            record.report.skipped_because = report.skipped_because or str(error)
        elif value is NOTHING:
            record.status, record.error = "failed", error
        else:
            record.snapshot = Snapshot(value, shown)
            record.on_demand = OnDemand(links=partial(asset_links, self.asset._wrapped, None))
            steps += self._later_steps(record, error)
        trace = Trace(Overview(self.name, "assets"), steps)
        trace.result_step = record
        return trace

    def _later_steps(self, record: StepRecord, error: Exception | None) -> Iterator[StepRecord]:
        titles = distinct_names(type(check).__name__ for check, _ in self.verdicts)
        for title, (_, verdict) in zip(titles, self.verdicts, strict=True):
            caption = self._caption(title.replace("Validator", "") or title)
            name = f"{self.name}: {title}"
            yield StepRecord(name, "check", Snapshot(verdict), (record,), caption=caption)
        if error:
            is_valid = all(verdict for _, verdict in self.verdicts)
            stage = "write" if is_valid and len(titles) == len(self.asset.checks) else "checks"
            stage = "conform" if self.value is NOTHING and not self.asset.is_view else stage
            caption = self._caption(f"{self.asset.key}: {stage}")
            failed = StepRecord(f"{self.name}: {stage}", "output", None, (record,), caption=caption)
            failed.status, failed.error = "failed", error
            yield failed

    def _caption(self, title: str, **more: Any) -> Caption:
        source = self.asset.source
        return Caption(title, source.key if source else "Assets", **more)

    def _as_read(self) -> tuple[StepRecord, ...]:
        records = []
        for reading, (upstream, held) in zip(self.readings, self.read, strict=False):
            asset, mapping = upstream.asset, reading.mapping
            keys = keys_in(mapping.window(self.window))
            caption = self._caption(
                asset.key,
                variable=reading.parameter,
                settings="As it was read",
                partitions=(EVERY_PARTITION,) if mapping.reads_all else tuple(keys),
            )
            missing = {MISSING: [(key or "", "") for key in upstream.missing]}
            details = OnDemand(details=missing.copy if upstream.missing else None)
            records.append(StepRecord(asset.qualified_key, "source", None, (), details, caption))
            if held:
                keep_table(records[-1], held, shown)
            else:
                records[-1].snapshot = Snapshot(private_copy(upstream.data), shown)
        return tuple(records)
