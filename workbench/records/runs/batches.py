"""Raw rows to records, and records to Arrow. A preview and a real run share these functions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise, repeat
from operator import is_, itemgetter
from types import NoneType
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid5

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.outcomes.row_errors import RowError
from workbench.io.secrets import mask_url
from workbench.records.define.arrow_schema import layout_of, to_arrow_schema
from workbench.records.define.arrow_values import Storage, UnfitValueError
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.define.identifiers import as_text, encode_key, id_prefix, need_no_encoding
from workbench.records.define.model import EskerModel
from workbench.records.define.url_template import UrlTemplate
from workbench.records.runs.rejections import annotate, describe
from workbench.records.sources import Fetched
from workbench.records.store.frames import table_to_frame

_Failures = dict[int, Exception]
"""The first error of each record that failed, by its index in the batch."""


@dataclass(frozen=True)
class Transformed:
    rows: Sequence[int]
    """Each record's position in the fetch."""
    records: list[Any]
    """Models; or, if `fields_only`, the stored fields of one after those of another."""
    fetched: Sequence[Fetched]
    errors: list[RowError]
    fields_only: bool = False


@dataclass(frozen=True)
class Stretch:
    """Neighbouring rows that came from one fetch."""

    lineage_id: UUID
    source_url: str
    """With secrets masked."""
    fetched_at: datetime
    rows: Sequence[int]


@dataclass(frozen=True)
class Published:
    table: pa.Table
    rows: Sequence[int]
    errors: list[RowError]
    keys: Sequence[str]
    """The last part of each row's `esker_id`."""
    stretches: Sequence[Stretch]


def lineage_id(source_url: str, fetched_at: datetime) -> UUID:
    return uuid5(NAMESPACE_URL, f"{mask_url(source_url)} {_in_utc(fetched_at).isoformat()}")


def check_publishable(pipeline: BasePipeline | type[BasePipeline]) -> None:
    """Raise what would fail for every row, so that a run can do so before it fetches."""
    model = pipeline.SCHEMA
    model.declared_version()
    columns = layout_of(model).columns
    for name in pipeline.key_fields():
        if name not in columns or pa.types.is_nested(columns[name].type):
            raise ValueError(
                f"The key {model.__name__}.{name} must be a single stored value. For a key of "
                "several parts, name several fields."
            )
    _template(pipeline)


def transform_batch(
    pipeline: BasePipeline,
    fetched: Iterable[Fetched],
    first_row: int,
    *,
    strict: bool = False,
    lean: bool = False,
) -> Transformed:
    """With `strict`, the first bad row's own exception is raised, with a note that names it.

    A `lean` batch holds only what `publish_batch` reads, since memory that is freed at once is
    reused while still in the CPU's cache: a record's fields in place of the record, where they
    are stored as they are, and one empty envelope for all the neighbours from one fetch.
    """
    transform, model = pipeline.transform, pipeline.SCHEMA
    layout = layout_of(model)
    fields_only = lean and len(layout.columns) > 1 and not (layout.dumped or _template(pipeline))
    fields_of = itemgetter(*layout.columns) if fields_only else None
    records: list[Any] = []
    accepted: list[Fetched] = []
    errors: list[RowError] = []
    url: Any = object()
    moment: Any = object()
    for envelope in fetched:
        try:
            record = transform(envelope.raw)
            if type(record) is not model:
                _check_stand_in(record, model)
        except MemoryError:
            raise
        except Exception as error:
            row = first_row + len(accepted) + len(errors)
            errors.append(describe(error, row, envelope, model.model_fields))
            if strict:
                raise annotate(error, errors[-1], envelope)  # noqa: B904  # It keeps its cause.
            continue
        if not lean:
            origin = envelope
        elif envelope.fetched_at is not moment or envelope.source_url != url:
            url, moment = envelope.source_url, envelope.fetched_at
            origin = Fetched(None, url, moment)
        if fields_of:
            records += fields_of(record.__dict__)
        else:
            records.append(record)
        accepted.append(origin)
    rows: Sequence[int] = range(first_row, first_row + len(accepted) + len(errors))
    if errors:
        rejected = {error.row for error in errors}
        rows = [row for row in rows if row not in rejected]
    return Transformed(rows, records, accepted, errors, fields_only)


def publish_batch(
    pipeline: BasePipeline, transformed: Transformed, *, strict: bool = False
) -> Published:
    """The records as a table, less those that cannot be stored exactly."""
    check_publishable(pipeline)
    model, rows, fetched = pipeline.SCHEMA, transformed.rows, transformed.fetched
    failures: _Failures = {}
    stored, records = layout_of(model).columns, transformed.records
    if transformed.fields_only:
        values, cells = [], {name: records[n :: len(stored)] for n, name in enumerate(stored)}
    else:
        values = _stored_values(model, records, failures)
        cells = {name: list(map(itemgetter(name), values)) for name in stored}
    columns = [_column(cells[name], name, stored[name], failures) for name in stored]
    keys = _keys({name: cells[name] for name in pipeline.key_fields()}, failures)
    urls = _own_urls(_template(pipeline), values, fetched, failures)
    errors = [describe(failures[i], rows[i], fetched[i], ()) for i in sorted(failures)]
    if errors:
        if strict:
            raise annotate(failures[min(failures)], errors[0])
        kept = [index for index in range(len(rows)) if index not in failures]
        columns = [column.take(pa.array(kept, pa.int64())) for column in columns]
        rows, fetched = [rows[i] for i in kept], [fetched[i] for i in kept]
        keys, urls = [keys[i] for i in kept], urls and [urls[i] for i in kept]
    stretches = stretches_of(fetched, rows)
    prefix = id_prefix(pipeline.DOMAIN_ID, pipeline._ENTITY_TYPE)
    columns += [
        pc.binary_join_element_wise(prefix, pa.array(keys, pa.string()), ""),
        pa.array(urls, pa.string()) if urls else _repeated(stretches, "source_url"),
        _repeated(stretches, "lineage_id"),
    ]
    table = pa.Table.from_arrays(columns, schema=to_arrow_schema(model))
    return Published(table, rows, errors, keys, stretches)


def records_frame(published: Sequence[Published]) -> pd.DataFrame:
    """Each record is labelled with its position in the fetch."""
    rows = pd.Index([row for batch in published for row in batch.rows], dtype="int64")
    return table_to_frame(pa.concat_tables(batch.table for batch in published)).set_axis(rows)


def stretches_of(fetched: Sequence[Fetched], rows: Sequence[int]) -> list[Stretch]:
    if fetched and all(map(is_, fetched, repeat(fetched[0]))):  # As in most lean batches.
        return [_stretch(fetched[0], rows)]
    starts = []
    url = moment = object()
    for index, envelope in enumerate(fetched):
        if envelope.source_url != url or envelope.fetched_at is not moment:
            url, moment = envelope.source_url, envelope.fetched_at
            starts.append(index)
    return [_stretch(fetched[a], rows[a:b]) for a, b in pairwise([*starts, len(fetched)])]


def _stretch(first: Fetched, rows: Sequence[int]) -> Stretch:
    url, moment = first.source_url, first.fetched_at
    return Stretch(lineage_id(url, moment), mask_url(url), _in_utc(moment), rows)


def _in_utc(fetched_at: datetime) -> datetime:
    if not isinstance(fetched_at, datetime) or fetched_at.utcoffset() is None:
        raise ValueError(
            f"Fetched.fetched_at must be a datetime with a time zone, not {fetched_at!r}. "
            "Use `datetime.now(timezone.utc)`."
        )
    return fetched_at.astimezone(UTC)


def _check_stand_in(record: object, model: type[EskerModel]) -> None:
    """A subclass will do, unless it has fields that no column would hold."""
    if isinstance(record, model) and type(record).model_fields.keys() == model.model_fields.keys():
        return
    found = "None" if record is None else type(record).__name__
    if found == model.__name__:
        found = f"another definition of {found}. Run the cell that defines the pipeline again"
    raise TypeError(f"transform must return a {model.__name__}, but returned {found}.")


def _template(pipeline: BasePipeline | type[BasePipeline]) -> UrlTemplate | None:
    model, template = pipeline.SCHEMA, pipeline._SOURCE_URL_TEMPLATE
    return UrlTemplate(template, model.__name__, layout_of(model).columns) if template else None


def _stored_values(
    model: type[EskerModel], records: Sequence[EskerModel], failures: _Failures
) -> list[Mapping[str, Any]]:
    layout = layout_of(model)
    values = []
    for index, record in enumerate(records):
        try:
            values.append(layout.values(record))
        except Exception as error:  # The user's serializers and computed fields run here.
            failures[index] = error
            values.append(dict.fromkeys(layout.columns))
    return values


def _column(values: list[Any], name: str, storage: Storage, failures: _Failures) -> pa.Array:
    native = storage.native | {NoneType} if storage.nullable else storage.native
    if native.issuperset(map(type, values)):
        try:
            return pa.array(values, storage.type)
        except (OverflowError, ValueError):
            pass  # The slow way finds the rows at fault.
    converted = [None] * len(values)
    for index, value in enumerate(values):
        try:
            converted[index] = storage.store(value, name)
        except UnfitValueError as error:
            failures.setdefault(index, error)
    return pa.array(converted, storage.type)


def _keys(parts: Mapping[str, list[Any]], failures: _Failures) -> list[str]:
    first = next(iter(parts.values()))
    if len(parts) == 1 and not failures:
        kinds = set(map(type, first))
        if kinds == {int}:
            return list(map(str, first))
        if kinds == {str} and need_no_encoding(first):
            return first
    keys = [""] * len(first)
    for index, key in enumerate(zip(*parts.values(), strict=True)):
        if index in failures:
            continue
        if None in key or not (text := encode_key(list(map(as_text, key)))):
            name = list(parts)[key.index(None) if None in key else 0]
            reason = "the key is empty, so the record has no id. Fill it, or choose another key."
            failures[index] = UnfitValueError(reason, "empty_key", name)
        else:
            keys[index] = text
    return keys


def _own_urls(
    template: UrlTemplate | None,
    values: Sequence[Mapping[str, Any]],
    fetched: Sequence[Fetched],
    failures: _Failures,
) -> list[str] | None:
    if template is None:
        return None
    urls = [""] * len(values)
    for index, record in enumerate(values):
        try:
            urls[index] = template.fill(record) or mask_url(fetched[index].source_url)
        except UnfitValueError as error:
            failures.setdefault(index, error)
    return urls


def _repeated(stretches: Sequence[Stretch], attribute: str) -> pa.Array:
    if len(stretches) == 1:
        text = pa.scalar(str(getattr(stretches[0], attribute)), pa.string())
        return pa.repeat(text, len(stretches[0].rows))
    texts: list[str] = []
    for stretch in stretches:
        texts += [str(getattr(stretch, attribute))] * len(stretch.rows)
    return pa.array(texts, pa.string())
