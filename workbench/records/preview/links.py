"""From a record's columns to its fields, and from those to the raw fields of its row."""

import inspect
import re
from collections.abc import Iterator
from functools import partial
from string import Formatter
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.engine.links import (
    Deferred,
    Link,
    Rows,
    Sentence,
    carried,
    index_level,
    positions_of,
)
from workbench.engine.links.link import Role
from workbench.engine.trace.step_record import StepRecord
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.preview.watched_row import EVERY_FIELD

if TYPE_CHECKING:
    from workbench.stepping.syntax.field_flow import Reads


def transform_links(step: StepRecord) -> Iterator[Link | Deferred]:
    """A field leads to what its expression names, of the raw fields that were read in that row."""
    from workbench.stepping.syntax.field_flow import field_flow

    assert step.snapshot
    drafts, rows = step.snapshot.value, _rows_kept(step)
    yield Link(0, {}, rows, carries=True, dropped=_rejections(step))
    model = drafts.pipeline.SCHEMA
    flow = field_flow(drafts.pipeline.transform, model)
    for column, name in enumerate(step.columns):
        alias = model.model_fields[name].validation_alias
        key = alias if isinstance(alias, str) and name not in flow.named else name
        exact = not _validators_mix_fields(model, name) and isinstance(alias, str | None)
        yield Deferred([column], partial(_field_links, step, column, flow[key], rows, exact))


def _validators_mix_fields(model: Any, name: str) -> bool:
    """A model's validator, or a field's that takes `info`, may read any other field."""
    declared = model.__pydantic_decorators__
    own = [v.func for v in declared.field_validators.values() if {name, "*"} & {*v.info.fields}]
    takes_info = any(len(inspect.signature(function).parameters) > 1 for function in own)
    return takes_info or bool(declared.model_validators)


def _field_links(
    step: StepRecord, column: int, reads: "Reads", rows: Rows, exact: bool
) -> Iterator[Link]:
    from workbench.stepping.syntax.field_flow import EVERY

    assert step.snapshot
    raw, drafts = positions_of(step.inputs[0].table), step.snapshot.value
    asked = [drafts.asked[row] for row in step.table.index]
    said = "{code}, with {values}" if reads.text else "made from raw {values}"
    if not reads.values:
        said = "{code}, which reads no raw field" if reads.text else "made from no raw field"
    says = Sentence(said, facts={"code": reads.text})
    # With no field to lead to, it still leads to its row.
    yield Link(0, {column: () if reads.values else [index_level()]}, rows, exact=exact, says=says)
    roles: dict[Role, Any] = {"value": reads.values, "condition": reads.conditions - reads.values}
    for role, keys in roles.items():
        for name in (name for name in raw if name in keys or EVERY in keys):
            read = np.flatnonzero([name in each or EVERY_FIELD in each for each in asked])
            certain = exact and EVERY not in keys
            yield Link(0, {column: [raw[name]]}, rows.only(read), role, certain)


def record_links(pipeline: type[BasePipeline], step: StepRecord) -> Iterator[Link]:
    drafts, records, rows = step.inputs[0].table, step.table, _rows_kept(step)
    fields, columns = positions_of(drafts), positions_of(records)
    template = Formatter().parse(pipeline._SOURCE_URL_TEMPLATE or "")
    in_url = [re.split(r"[.\[]", name)[0] for _, name, _, _ in template if name]
    added = {
        "esker_id": (pipeline.key_fields(), "made from the key {values}"),
        "esker_source_url": (in_url, "the URL template, filled in with {values}"),
        "esker_lineage_id": ((), "a digest of the URL and fetch time of the row's batch"),
    }
    if not in_url:
        added["esker_source_url"] = ((), "the URL of the row's batch")
    own = [columns[name] for name in added if name in columns]
    yield Link(
        0, carried(drafts, records, but=own).columns, rows, carries=True, dropped=_rejections(step)
    )
    for name, (read, said) in added.items():
        if name in columns and all(field in fields for field in read):
            behind = [fields[field] for field in read] or [index_level()]
            yield Link(0, {columns[name]: behind}, rows, says=Sentence(said))


def _rows_kept(step: StepRecord) -> Rows:
    """At every step, a row is labelled with its position among the fetched rows."""
    return Rows.take(step.inputs[0].table.index.get_indexer(step.table.index))


def _rejections(step: StepRecord) -> Sentence:
    said = {
        error.row: "; ".join(
            ": ".join(filter(None, [each.field, error.words_for(each)])) for each in error.problems
        )
        or error.message.partition("\n")[0]
        for error in step.report.row_errors
    }
    why = step.inputs[0].table.index.map(lambda row: said.get(row, "it gave no record"))
    return Sentence("{why}", facts={"why": why})
