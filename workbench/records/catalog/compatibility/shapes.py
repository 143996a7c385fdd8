"""Comparing two shapes of a record, each from a model, a release or a JSON Schema."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from workbench.records.catalog.compatibility.diff import SchemaDiff
from workbench.records.catalog.compatibility.report import CompatReport
from workbench.records.catalog.refs import DatasetRef
from workbench.records.catalog.release import Release
from workbench.records.catalog.store import Location, Store
from workbench.records.define.arrow_schema import to_arrow_schema
from workbench.records.define.model import EskerModel
from workbench.records.define.registry import resolve
from workbench.records.define.schema_exports import model_of, to_json_schema


@dataclass(frozen=True)
class _Shape:
    json_schema: Mapping[str, Any]
    columns: pa.Schema | None = None
    version: str | None = None
    ids: str | None = None
    """What `esker_id` is made of."""


def check(
    first: Any, second: Any = None, /, *, catalog: Location = None, owner: str | None = None
) -> CompatReport:
    """`check(pipeline)` compares with the catalog's latest release, and writes nothing.

    `check(old, new)` needs no catalog: each is a pipeline, a model, a release or a JSON Schema.
    """
    if second is not None:
        return _compare(_shape(first), _shape(second))
    pipeline = resolve(first)
    return check_against(Store(catalog, DatasetRef(pipeline.DOMAIN_ID, owner)), pipeline)[0]


def check_against(store: Store, pipeline: Any) -> tuple[CompatReport, Release | None]:
    """The report, and the latest release that it rests on."""
    new = _shape(pipeline)
    if not (numbers := store.numbers()):
        return CompatReport(new_version=new.version), None
    latest = Release(store, store.entry(numbers[0]))
    return _compare(_shape(latest), new), latest


def _shape(subject: Any) -> _Shape:
    if isinstance(subject, Mapping):
        return _Shape(subject)
    if isinstance(subject, Release):
        ids = _ids(subject.entry.entity_type, subject.entry.key)
        return _Shape(subject.json_schema, subject.arrow_schema, subject.version, ids)
    model = model_of(subject)
    if not issubclass(model, EskerModel):
        return _Shape(to_json_schema(model))
    pipeline = model.__pipeline__ if subject is model else resolve(subject)
    own_ids = _ids(pipeline._ENTITY_TYPE, pipeline.key_fields()) if pipeline else None
    return _Shape(to_json_schema(model), to_arrow_schema(model), model.declared_version(), own_ids)


def _ids(entity_type: str, key: tuple[str, ...]) -> str:
    return f"{entity_type}:<{', '.join(key)}>"


def _compare(old: _Shape, new: _Shape) -> CompatReport:
    diff = SchemaDiff(old.json_schema, new.json_schema)
    breaking = list(diff.breaking)
    if old.columns is not None and new.columns is not None:
        # JSON Schema does not tell a decimal's scale, or whether a time has a zone.
        reported = {re.split(r"[.:\[{]", change)[0] for change in breaking}
        for column in new.columns:
            if column.name in old.columns.names and column.name not in reported:
                before = dict(_leaves(old.columns.field(column.name).type, column.name))
                breaking += [
                    f"{path}: column type changed from {before[path]} to {kind}"
                    for path, kind in _leaves(column.type, column.name)
                    if before.get(path, kind) != kind
                ]
    if old.ids and new.ids and old.ids != new.ids:
        breaking.append(f"esker_id: changed from {old.ids} to {new.ids}")
    return CompatReport(breaking, diff.additive, old.version, new.version)


def _leaves(kind: pa.DataType, path: str) -> Iterator[tuple[str, pa.DataType]]:
    if pa.types.is_struct(kind):
        for part in kind:
            yield from _leaves(part.type, f"{path}.{part.name}")
    elif pa.types.is_map(kind):
        yield f"{path}{{key}}", kind.key_type
        yield from _leaves(kind.item_type, f"{path}{{}}")
    elif pa.types.is_list(kind):
        yield from _leaves(kind.value_type, f"{path}[]")
    else:
        yield path, kind
