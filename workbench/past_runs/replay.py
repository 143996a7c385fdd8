"""Today's code on the inputs that a past run kept, for a trace or for a fixture."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.assets.data.tables import is_table, like, plain, take
from workbench.assets.destinations import IOContext
from workbench.assets.execution.readings import readings_of
from workbench.assets.execution.tracing.replay import replay_asset
from workbench.assets.graph.dag import DAG
from workbench.engine.outcomes.row_errors import RowError
from workbench.engine.params.source_settings import settings_of_call
from workbench.engine.plan import Plan, plan_of
from workbench.engine.run.tracer import Tracer, is_fetched
from workbench.engine.tables.column_errors import list_names
from workbench.engine.tables.copies import private_copy
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.export.fixtures import FixtureError, fixture, storage
from workbench.export.fixtures.writer import save
from workbench.journal.keeper import NotKeptError, traced_on
from workbench.journal.layout import Entry
from workbench.past_runs.assembly import assembled
from workbench.past_runs.read_only import read_only
from workbench.past_runs.todays_code import todays_pipeline
from workbench.stepping import as_pipeline
from workbench.stepping.graph.stand_ins import standing_in
from workbench.stepping.syntax.sites import Site

if TYPE_CHECKING:
    from workbench.past_runs.past_run import PastRun


def replay_of(run: "PastRun", pipeline: Any, step: str | None) -> "Replay":
    """It checks what was kept, and loads no code yet."""
    entries = [entry for entry in run.steps if step in (None, entry.name)]
    if step and not entries:
        names = list({entry.name: None for entry in run.steps})
        raise NotKeptError(f"This run has no step {step!r}. It has {list_names(names)}.")
    entry = next((e for e in entries if e.failure), None) or next(reversed(entries), None)
    if entry is None or (saved := run.saved(entry)) is None:
        raise NotKeptError(
            "This run kept no inputs, or they have been pruned. By default only a step that fails "
            'has its inputs kept, and `record="all"` keeps those of every step.'
        )
    kinds: dict[str, type[Replay]] = {"assets": _OfAsset, "code": _OfCode}
    replay = kinds.get(run.head.form, Replay)(run, entry, saved, pipeline)
    if not replay.sources:
        raise NotKeptError(
            f"{entry.name!r} has no input to run it on: it failed while it fetched, is a view, "
            "or fetches its own data. Fetch in one asset and convert in another, or use "
            "`from_pipeline`."
            if entry.kind in ("asset", "source")
            else "This run kept nothing that it read."
        )
    for source in replay.sources:
        if not (source.snapshot and source.snapshot.is_exact):
            raise NotKeptError(
                f"Only a part of {source.name!r} was kept, or a part was masked, so running on it "
                "would mislead."
            )
    return replay


@dataclass
class Replay:
    """Of a time series or a record pipeline.

    It replays the step `entry` of the run `past`, whose kept trace is `saved`, with the pipeline
    `given` if there is one.
    """

    past: "PastRun"
    entry: Entry
    saved: Trace
    given: Any = None

    @cached_property
    def pipeline(self) -> Any:
        """The pipeline that was given, or else today's version of the one that ran."""
        return (
            todays_pipeline(self.past.head, self.entry.name) if self.given is None else self.given
        )

    @property
    def fetching(self) -> Trace | None:
        """The trace whose sources were kept."""
        return self.saved

    @property
    def sources(self) -> list[StepRecord]:
        """The source steps that were kept; none if any of them failed."""
        found = [step for step in self.fetching or () if is_fetched(step)]
        return found if all(step.succeeded for step in found) else []

    @property
    def inputs(self) -> Mapping[str, Any]:
        """What each kept source gave, by its name."""
        return {step.name: step.value for step in self.sources}

    def inputs_of(self, plan: Plan) -> Mapping[str, Any]:
        """By the names of a preview's sources."""
        return self.inputs

    @property
    def failed_row(self) -> RowError | None:
        """The first row that was rejected, if any was."""
        return next((e for step in self.fetching or () for e in step.report.row_errors), None)

    def preview(self) -> Plan:
        """The plan of today's pipeline, with the run's arguments."""
        given = self.past.head.arguments
        arguments: dict[str, Any] = {n: v for n, v in given.items() if isinstance(v, str)}
        rows = {"limit": None} if self.past.head.form == "records" else {}
        return plan_of(self.pipeline, **arguments, **rows)

    def run(self) -> Trace:
        """Trace today's code on the kept inputs."""
        with read_only():
            return self._traced()

    def _traced(self) -> Trace:
        plan = self.preview()
        if self.past.head.arguments.get("quarantine") is False:
            # A bad row ends this run as it did the past one. These steps write nothing either.
            given = {argument.name: argument.value for argument in plan.arguments}
            plan = self.pipeline._plan_(preview=False, **given)
        return traced_on(plan, self.inputs)

    def save_fixture(self, folder: str | PathLike[str] | None) -> str:
        """Save the kept inputs as a fixture."""
        if folder is None:
            return self._save_case()
        storage.require_writable(place := Path(folder).expanduser(), replace=False)
        with read_only():
            replayed = traced_on(plan := self.preview(), self.inputs_of(plan))
        check = f"wb.check_fixture({self.checked_as}, {str(folder)!r}"
        failed = next((step for step in replayed if step.error), None)
        if failed and is_fetched(failed):
            raise FixtureError(f"{failed.outcome()} Its sources have changed since.")
        # What stops a real run is only a finding in a preview.
        refused = (
            s.report.row_errors or (s.verdict is not None and not s.verdict) for s in replayed
        )
        if failed is None and not (self.entry.failure and any(refused)):
            save(replayed, place, plan, replace=False)
            return f"Saved the inputs, and what today's code makes of them. Test it: `{check})`."
        # With nothing expected yet, the test fails until the code is fixed and accepted.
        save(Trace(replayed.overview, filter(is_fetched, replayed)), place, plan, replace=False)
        return f"Saved the inputs. The code still fails. Fix it, then run `{check}, update=True)`."

    @property
    def checked_as(self) -> str:
        """The name by which a saved fixture's test refers to what it checks."""
        return "pipeline"

    def _save_case(self) -> str:
        row = self.failed_row
        cases = self.preview().cases if row else None
        if not (row and cases and self.fetching):
            raise FixtureError("No row of a record pipeline failed here. Name a folder to save in.")
        label = f"{self.entry.window or f'{self.past.began:%Y-%m-%d}'}-row-{row.row}"
        case = cases.save(self.fetching, row.row, label)
        return (
            f"Saved the row as the case {case.label} in {cases.folder()}. It fails until the code "
            "takes the row and you accept its record, as with `workbench test --update`."
        )


class _OfAsset(Replay):
    @cached_property
    def own(self) -> StepRecord:
        assert self.saved.result_step
        return self.saved.result_step

    @property
    def fetching(self) -> Trace | None:
        inner = self.own.report.inner_trace
        return inner if inner and inner.overview.form and not self.own.inputs else None

    @property
    def sources(self) -> list[StepRecord]:
        return list(self.own.inputs) or super().sources

    @cached_property
    def dag(self) -> DAG:
        return self.pipeline if isinstance(self.pipeline, DAG) else DAG(self.pipeline)

    @cached_property
    def asset(self) -> Any:
        named = {self.dag.name_of(asset): asset for asset in self.dag.operations}
        if self.entry.name not in named:
            raise NotKeptError(f"{self.dag!r} has no asset {self.entry.name!r}.")
        if self.fetching and not named[self.entry.name]._wrapped:
            raise NotKeptError(f"{self.entry.name!r} no longer runs a pipeline, and would fetch.")
        return named[self.entry.name]

    def preview(self) -> Plan:
        config, window = self.asset.partitioning, self.entry.window
        if not self.fetching:
            return plan_of(self.dag.mini_dag(self.asset.id), window=window)
        plan: Plan = self.asset.subplan(config.parse_window(window) if config and window else None)
        return plan

    def inputs_of(self, plan: Plan) -> Mapping[str, Any]:
        """A preview has what is read in up to three steps: its own partitions, and each side's."""
        if self.fetching:
            return self.inputs
        inputs, kept = dict(self.inputs), {s.caption.variable: s for s in self.sources}
        for reading in readings_of(self.asset, self.dag.upstreams(self.asset)):
            if reading.mapping.is_direct or reading.parameter not in kept:
                continue
            step, name = kept[reading.parameter], self.dag.name_of(reading.upstream)
            if reading.mapping.reads_all or not is_table(step.value):
                raise FixtureError(
                    f"{self.entry.name!r} reads whatever is stored of {name!r}, which a fixture "
                    "cannot stand in for. `replay` can."
                )
            keys, own = list(step.caption.partitions), plan.step(name).caption.partitions
            ahead = keys[: next((at for at, key in enumerate(keys) if key in own), len(keys))]
            sides = {"earlier": ahead, "later": [k for k in keys[len(ahead) :] if k not in own]}
            gathering = f"{self.entry.name}: {name}"
            if reading.parameter != reading.upstream.key:
                gathering += f" as {reading.parameter}"
            parts = {name: own} | {f"{gathering}, {side}": each for side, each in sides.items()}
            table = plain(value := step.value)
            rows = IOContext(reading.upstream).positions(table, keys)
            for part, held in parts.items():
                chosen = sorted(row for key in held for row in rows.get(key, ()))
                inputs[part] = like(value, take(table, chosen)) if chosen else None
        return inputs

    @property
    def checked_as(self) -> str:
        return "pipeline" if self.fetching else f"dag.mini_dag({self.asset.key}.id)"

    def _traced(self) -> Trace:
        fetched = self.inputs if self.fetching else {}
        replayed = replay_asset(self.dag, self.asset, self.entry.window, self.own.inputs, fetched)
        head = self.past.head.model_copy(update={"status": "ok"})
        entry = self.entry.model_copy(update={"seconds": replayed[self.entry.name].seconds})
        # Named as in the past run, so that the two can be compared.
        before = [e for e in self.past.steps if e.name in entry.reads and e.window == entry.window]
        return assembled(head, [*before, entry], lambda each: replayed if each is entry else None)


class _OfCode(Replay):
    """A reader such as `read_csv` gives its kept table. A writer such as `to_csv` is skipped."""

    @property
    def sources(self) -> list[StepRecord]:
        return [s for s in self.saved.walk() if s.report.settings is not None and s.succeeded]

    def _traced(self) -> Trace:
        code, self._unread = as_pipeline(self.pipeline, (), {}), self.sources
        if code is None:
            raise TypeError("This was a run of plain code. Name its file, or a function.")
        with standing_in(self):
            return Tracer(plan_of(code)).record()

    def read(self, site: Site, name: str, /, *args: Any, **kwargs: Any) -> Any:
        asked = settings_of_call(name, args, kwargs)
        for step in (*self._unread, *self.sources):
            if step.report.settings == asked:
                self._unread = [each for each in self._unread if each is not step]
                return private_copy(step.value)
        raise NotKeptError(f"The past run kept no table for `{site.code.text}`.")

    def write(self, site: Site) -> None:
        pass

    def save_fixture(self, folder: str | PathLike[str] | None) -> str:
        if folder is None:
            raise FixtureError("Name a folder to save in.")
        return str(fixture(self.run(), Path(folder)))
