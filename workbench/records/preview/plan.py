"""A record pipeline as a plan: three steps to preview, and what its buttons do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from workbench.engine.outcomes.source_rows import is_quarantining
from workbench.engine.params.keys import value_key
from workbench.engine.plan import Display, Part, Plan, Step
from workbench.engine.plan.actions import Action, Case
from workbench.engine.plan.captions import Argument, Capability, Caption
from workbench.engine.trace.tree import Trace
from workbench.io.secrets import mask_url
from workbench.io.streams import local_path
from workbench.records import fixtures
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.define.registry import registered, resolve
from workbench.records.fixtures.cases import undoably
from workbench.records.preview import steps as preview_steps
from workbench.records.preview import tallies
from workbench.records.preview.check_steps import check_steps
from workbench.records.preview.links import record_links, transform_links
from workbench.records.runs.job import output_path, run
from workbench.records.sources import EskerSource
from workbench.records.sources.dates import for_dates, takes_dates, with_texts, yesterday


def make_plan(
    subject: Any, *, preview: bool, limit: int | None = 1000, dates: str | date | None = None
) -> Plan:
    """Outside a preview, the same steps give the records as a frame, and a bad row raises."""
    pipeline = resolve(subject)
    if limit is not None and (type(limit) is not int or limit < 1):
        raise ValueError(f"`limit` is a number of rows from 1 up, or None for all; not {limit!r}.")
    is_dated, dates = takes_dates(pipeline.SOURCE), str(dates) if dates else None
    source = for_dates(pipeline.SOURCE, dates) if dates else pipeline.SOURCE
    settings, strict = _source_settings(source), not (preview or is_quarantining())
    fields, key = ", ".join(pipeline.SCHEMA.model_fields), pipeline.key_fields()
    url = f"({mask_url(str(settings['URL']))!r})" if "URL" in settings else ""
    steps = [
        Step(
            "fetch",
            "source",
            # Stored fixtures hold digests of a preview's arguments, so it must take no others.
            partial(preview_steps.fetch, source, limit, **({} if preview else {"strict": True})),
            reuse_key=partial(_reuse_key, source),
            part=Part(limit, partial(preview_steps.first_rows, limit)),
            configured_by=_local(settings),
            caption=Caption("Fetch", "Source", source.__name__ + url),
            display=Display(
                to_frame=preview_steps.raw_frame,
                to_row=lambda envelopes, row: envelopes[row]["raw"],
                tallies=tallies.raw_tallies,
            ),
        ),
        Step(
            "transform",
            "transform",
            partial(preview_steps.transform, pipeline, strict=strict),
            ("fetch",),
            links=transform_links,
            caption=Caption(
                "Transform", "Records", f"{pipeline.SCHEMA.__name__}({fields})", key=key
            ),
            display=Display(preview_steps.Drafts.frame, tallies=tallies.draft_tallies),
        ),
        Step(
            "records",
            "transform",
            partial(preview_steps.publish, strict=strict),
            ("transform",),
            links=partial(record_links, pipeline),
            caption=Caption(
                "Records", "Records", "Add each record's id, source URL and lineage id", key=key
            ),
        ),
        *check_steps(pipeline, preview=preview),
    ]
    current = _Current(pipeline, dates)
    choices: dict[str, Any] = {
        "Run": current.write,
        "Run, quarantining bad rows": partial(current.write, on_error="quarantine"),
    }
    return Plan(
        steps,
        name=pipeline.DOMAIN_ID,
        form="records",
        result="records",
        arguments=[Argument("limit", "integer", limit)]
        + [Argument("dates", "text", dates, yesterday())] * is_dated,
        unready="Choose `dates`: a day, or FIRST..LAST." if is_dated and not dates else None,
        capabilities=frozenset(
            {Capability.REQUESTS, Capability.ROW_ERRORS, Capability.BATCHES, Capability.CASES}
        ),
        volatile_columns=frozenset({"esker_source_url", "esker_lineage_id"}),
        actions=[Action("Run", current.describe_run, choices)],
        cases=current,
        latest=current.pipeline,
    )


def _reuse_key(source: type[EskerSource]) -> str:
    """Where the key cannot be known, it is one that matches no other."""
    key = value_key([source, _source_settings(source)], secrets=True)
    return uuid4().hex if key.unknown else key.digest


def _source_settings(source: type[EskerSource]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in dir(source) if name.isupper()}


def _local(settings: dict[str, Any]) -> SimpleNamespace:
    return SimpleNamespace(**settings, path=with_texts(settings.get("URL") or None, local_path))


@dataclass(frozen=True)
class _Current:
    """Buttons act on the pipeline as it is now defined, since its cell may have run again."""

    shown: type[BasePipeline]
    dates: str | None

    def pipeline(self) -> type[BasePipeline]:
        if self.shown.is_unlisted:
            return self.shown
        return registered().get(self.shown.DOMAIN_ID, self.shown)

    def describe_run(self) -> str:
        path = output_path(self.pipeline())
        rows = f"every row of {self.dates}" if self.dates else "every row"
        return f"Fetch {rows} and {'replace' if path.exists() else 'write'} {path}."

    def write(self, **options: Any) -> object:
        return run(self.pipeline(), progress=False, dates=self.dates, **options)

    def folder(self) -> str:
        return str(fixtures.fixtures_folder(self.pipeline()))

    def run(self) -> Sequence[Case]:
        return fixtures.run_fixtures(self.pipeline()).cases

    def save(self, trace: Trace, row: int, label: str) -> Case:
        was_shown = trace.result is not None and row in trace.result.index
        record = trace["transform"].value.record(row) if was_shown else None
        raw = trace["fetch"].row(row)
        return fixtures.save_case(self.pipeline(), raw, label, with_record=record or False)

    def accept(self, label: str) -> Callable[[], None]:
        return undoably(fixtures.accept_case, self.pipeline(), label)

    def delete(self, label: str) -> Callable[[], None]:
        return undoably(fixtures.delete_case, self.pipeline(), label)
