"""From a record's columns to its fields, and from those to the raw fields of its row."""

import re
from collections.abc import Iterator
from string import Formatter

from workbench.engine.links import Link, Rows, Sentence, carried, index_level, positions_of
from workbench.engine.step_record import StepRecord
from workbench.records.pipelines import EskerPipeline


def key_fields(pipeline: type[EskerPipeline]) -> tuple[str, ...]:
    return (pipeline._KEY,) if isinstance(pipeline._KEY, str) else tuple(pipeline._KEY)


def transform_links(pipeline: type[EskerPipeline], step: StepRecord) -> Iterator[Link]:
    yield Link(0, {}, _rows_kept(step), carries=True, dropped=_rejections(step))


def record_links(pipeline: type[EskerPipeline], step: StepRecord) -> Iterator[Link]:
    drafts, records, rows = step.inputs[0].table, step.table, _rows_kept(step)
    fields, columns = positions_of(drafts), positions_of(records)
    template = Formatter().parse(pipeline._SOURCE_URL_TEMPLATE or "")
    in_url = [re.split(r"[.\[]", name)[0] for _, name, _, _ in template if name]
    added = {
        "esker_id": (key_fields(pipeline), "made from the key {values}"),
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
    said = {error.row: error.message.partition("\n")[0] for error in step.report.row_errors}
    for error in step.report.row_errors:
        if error.problems:
            said[error.row] = "; ".join(
                ": ".join(filter(None, [each.field, error.words_for(each)]))
                for each in error.problems
            )
    labels = step.inputs[0].table.index
    return Sentence(
        "{why}", facts={"why": labels.map(lambda row: said.get(row, "it gave no record"))}
    )
