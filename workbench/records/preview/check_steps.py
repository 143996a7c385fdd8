"""A record pipeline's checks as steps, over the records that a preview or an asset holds."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from workbench.checks.tables import FrameTable
from workbench.checks.verdicts import require_passing, title_of, verdict_of
from workbench.engine import context
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.component import describe
from workbench.engine.params.working_copy import working_copy
from workbench.engine.plan import Step
from workbench.engine.plan.captions import Caption
from workbench.engine.tables.column_names import distinct_names
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.preview.steps import is_cut_short
from workbench.records.runs.checking import output_in
from workbench.records.runs.job import output_path


def check_steps(pipeline: type[BasePipeline], *, preview: bool) -> Iterator[Step]:
    """Outside a preview, one that fails raises."""
    names = distinct_names(type(check).__name__ for check in pipeline.CHECKS)
    for name, check in zip(names, pipeline.CHECKS, strict=True):
        caption = Caption(title_of(check), "Checks", describe(check))
        judge = partial(_judge, pipeline, check, preview)
        yield Step(name, "check", judge, ("records",), caption=caption)


def _judge(
    pipeline: type[BasePipeline], check: Any, preview: bool, records: pd.DataFrame
) -> ValidationResult | None:
    step = context.current()
    if step and step.record and getattr(check, "needs_every_row", True):
        (transformed,) = step.record.inputs[0].inputs
        if is_cut_short(transformed.inputs[0]):
            step.report.skipped_because = "It judges all records. Empty `limit` to preview it."
            return None
    others = partial(output_in, output_path(pipeline).parent)
    verdict = verdict_of(working_copy(check) if preview else check, FrameTable(records), others)
    if not preview:
        require_passing(pipeline.DOMAIN_ID, [(check, verdict)], context.warn)
    return verdict
