"""What a real run sees of one attempt at one asset, for its record."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.assets.data import row_count
from workbench.assets.destinations.write_record import EVERY_PARTITION
from workbench.assets.execution.jobs.upstream import Upstream
from workbench.assets.execution.readings import reading_of
from workbench.assets.execution.reporter import Bystander
from workbench.assets.execution.results import Skip
from workbench.assets.execution.tracing.links import asset_links
from workbench.assets.execution.tracing.steps import shown, step_into
from workbench.engine import context
from workbench.engine.outcomes.validation import ValidationResult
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

_NOTHING = object()


class Witness(Bystander):
    """Most attempts succeed, so until one fails it does little but hold references."""

    def __init__(
        self, job: "Job", name: str, level: Level, inputs: Mapping[str, Any] | None = None
    ) -> None:
        """`inputs` stand in for the sources of the pipeline that the asset wraps."""
        self.job, self.name, self.level = job, name, level
        self.keeper = Keeper(level, inputs) if job.asset._wrapped else None
        self.read: list[tuple[str, Upstream, Held | None]] = []
        self.result = self.value = _NOTHING
        self.verdicts: list[tuple[str, ValidationResult]] = []
        self.record: StepRecord | None = None

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """Within this, the statements of the asset's function become steps."""
        running = context.current()
        assert running
        self.record = StepRecord(self.name, "asset")
        with replace(running, record=self.record, budget=Budget()).active():
            yield

    def calling(self, function: Callable[[], Any], given: Mapping[str, Any]) -> Callable[[], Any]:
        if self.level != "none" and not self.job.asset.is_view:
            for parameter, found in given.items():
                for upstream in found if isinstance(found, list) else [found] if found else ():
                    held = None if self.record else Held(upstream.data)
                    self.read.append((parameter, upstream, held))
        if self.keeper:
            return partial(_within, self.keeper, function)
        if self.record is None:
            return function
        self.record.inputs = self._as_read()
        return partial(step_into, [upstream for _, upstream, _ in self.read], function)

    def returned(self, result: Any) -> Any:
        if type(result) is not list and isinstance(result, Iterator) and self.level != "none":
            result = iter(items := list(result))
            self.result = items
        else:
            self.result = result
        return result

    def made(self, value: Any) -> None:
        self.value = value

    def checked(self, name: str, verdict: ValidationResult) -> None:
        self.verdicts.append((name, verdict))

    @property
    def is_plain(self) -> bool:
        """It has seen a value, and no steps or checks."""
        return self.value is not _NOTHING and not (self.keeper or self.record or self.verdicts)

    @property
    def rows(self) -> int:
        return len(self.value) if type(self.value) is list else row_count(self.value)

    def noted(self, report: context.Report, error: Exception | None) -> Noted:
        """Its part of the attempt's entry."""
        noted: Noted = {} if self.value is _NOTHING else {"rows": self.rows}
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
        keys = tuple(partition.key for partition in self.job.window or ())
        record.caption = self._caption(self.job.asset.key, partitions=keys)
        if inner:
            record.nest(inner)
        steps = [*record.inputs, record]
        value = self.result if self.value is _NOTHING else self.value
        if isinstance(error, Skip) or report.skipped_because:
            record.status = "skipped"
            record.report.skipped_because = report.skipped_because or str(error)
        elif value is _NOTHING:
            record.status, record.error = "failed", error
        else:
            self._keep_value(record, value)
            steps += self._later_steps(record, error)
        trace = Trace(Overview(self.name, "assets"), steps)
        trace.result_step = record
        return trace

    def _keep_value(self, record: StepRecord, value: Any) -> None:
        record.snapshot = Snapshot(value, shown)
        added = wrapped.added_columns if (wrapped := self.job.asset._wrapped) else ()
        record.on_demand = OnDemand(links=partial(asset_links, added, None))

    def _later_steps(self, record: StepRecord, error: Exception | None) -> Iterator[StepRecord]:
        titles = distinct_names(name for name, _ in self.verdicts)
        for title, (_, verdict) in zip(titles, self.verdicts, strict=True):
            caption = self._caption(title.replace("Validator", "") or title)
            name = f"{self.name}: {title}"
            yield StepRecord(name, "check", Snapshot(verdict), (record,), caption=caption)
        if error:
            is_valid = all(verdict for _, verdict in self.verdicts)
            stage = "write" if is_valid and len(titles) == len(self.job.asset.checks) else "checks"
            stage = "conform" if self.value is _NOTHING and not self.job.asset.is_view else stage
            caption = self._caption(f"{self.job.asset.key}: {stage}")
            failed = StepRecord(f"{self.name}: {stage}", "output", None, (record,), caption=caption)
            failed.status, failed.error = "failed", error
            yield failed

    def _caption(self, title: str, **more: Any) -> Caption:
        source = self.job.asset.source
        return Caption(title, source.key if source else "Assets", **more)

    def _as_read(self) -> tuple[StepRecord, ...]:
        records = []
        for parameter, upstream, held in self.read:
            asset, mapping = (
                upstream.asset,
                reading_of(self.job.asset, parameter, upstream.asset).mapping,
            )
            keys = [each.key for each in mapping.window(self.job.window) or ()]
            caption = self._caption(
                asset.key,
                variable=parameter,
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


def _within(keeper: Keeper, function: Callable[[], Any]) -> Any:
    with keeper.active():
        return function()
