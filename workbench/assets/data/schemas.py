"""Declared columns, and making a table agree with them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, overload

import pydantic
from pydantic import BaseModel

from workbench.assets.data.tables import Rows, column_cells, column_names
from workbench.assets.errors import SchemaError
from workbench.engine.params.code.class_body import body_of
from workbench.engine.params.models import accepted_keys


@dataclass(frozen=True)
class FieldSpec:
    """One column of a schema: its `name`, `type` and `description`.

    It is `nullable` if it may be empty, and `repeated` if it holds a list of that type.
    """

    name: str
    type: Any
    nullable: bool
    repeated: bool = False
    description: str | None = None


class Schema(BaseModel):
    """The columns of an asset. Any pydantic model serves; this one adds helpers."""

    @classmethod
    def field_specs(cls) -> list[FieldSpec]:
        """The columns, in order."""
        return field_specs(cls)

    @classmethod
    def json_schema(cls) -> dict[str, Any]:
        """The JSON Schema of a row."""
        return cls.model_json_schema()

    @classmethod
    def infer(cls, rows: Rows) -> type["Schema"]:
        """A schema of optional fields, typed by the values seen."""
        if not rows:
            raise SchemaError("A schema cannot be inferred from no rows. Pass at least one.")
        fields: dict[str, Any] = {}
        for name in column_names(rows):
            kinds = {type(cell) for cell in column_cells(rows, name)} - {NoneType}
            kind: Any = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else Any
            fields[name] = (kind | None, None)
        return pydantic.create_model("InferredSchema", __base__=Schema, **fields)

    @classmethod
    def validate_rows(cls, rows: Rows, strict: bool = False) -> None:
        """Raises `SchemaError`. With `strict`, undeclared columns are faults too."""
        if strict:
            _refuse_undeclared(cls, rows)
        for position, row in enumerate(rows):
            _validated(cls, row, position)

    @classmethod
    def reconcile(cls, rows: Rows) -> Rows:
        """The rows, fitted to this schema."""
        return conform(cls, rows, strict=False, warn=lambda message: None)


@overload
def schema(target: type, /) -> type[Schema]: ...
@overload
def schema() -> Callable[[type], type[Schema]]: ...
def schema(target: type | None = None, /) -> Any:
    """Make a `Schema` of a class with annotated attributes."""
    if target is None:
        return schema
    if issubclass(target, Schema):
        return target
    names = {"__module__": target.__module__, "__doc__": target.__doc__}
    if issubclass(target, BaseModel):
        return type(target.__name__, (target, Schema), names)
    bases = [base for base in target.__bases__ if base is not object]
    return type(target.__name__, (*bases, Schema), body_of(target))


def field_specs(model: type[BaseModel]) -> list[FieldSpec]:
    specs = []
    for name, field in model.model_fields.items():
        kind, nullable = _unwrapped(field.annotation)
        if repeated := get_origin(kind) is list:
            kind = _unwrapped(get_args(kind)[0])[0]
        specs.append(FieldSpec(name, kind, nullable, repeated, field.description))
    return specs


def _unwrapped(annotation: Any) -> tuple[Any, bool]:
    """Its one type besides `None`, if it has just one, and whether it takes `None`.

    Unlike `alternatives`, it keeps a union whole, and `object` a column that must be there.
    """
    if get_origin(annotation) is Annotated:
        return _unwrapped(get_args(annotation)[0])
    if get_origin(annotation) not in (Union, UnionType):
        return annotation, annotation is Any
    options = [option for option in get_args(annotation) if option is not NoneType]
    kind = _unwrapped(options[0])[0] if len(options) == 1 else annotation
    return kind, NoneType in get_args(annotation)


def conform(
    model: type[BaseModel], rows: Rows, *, strict: bool, warn: Callable[[str], None]
) -> Rows:
    if strict:
        _refuse_undeclared(model, rows)
    elif dropped := _undeclared(model, rows):
        if len(dropped) == len(column_names(rows)):
            raise SchemaError(
                f"{model.__name__} declares none of the columns {dropped}, so no value would be "
                "kept. Correct the schema, or rename the columns with a normalizer."
            )
        warn(f"Dropped the columns {dropped}, which {model.__name__} does not declare.")
    fields = [(spec, model.model_fields[spec.name]) for spec in field_specs(model)]
    spelled = [(spec, field, accepted_keys(spec.name, field)) for spec, field in fields]
    conformed = []
    for position, given in enumerate(rows):
        row = dict(given)
        if not strict:
            for name in dropped:
                row.pop(name, None)
        for spec, field, spellings in spelled:
            name = next((spelling for spelling in spellings if spelling in row), spec.name)
            cell = row.get(name)
            # A frame cannot tell an absent value from a null, so rows do not either.
            if cell is None and not spec.nullable:
                row.pop(name, None)
            elif cell is None and field.is_required() and not strict:
                row[name] = None
            elif cell is not None and spec.type is str and not (spec.repeated or strict):
                row[name] = _text(cell)
        conformed.append(_validated(model, row, position).model_dump(by_alias=False))
    return conformed


def _text(cell: Any) -> str | bytes:
    if isinstance(cell, Enum):
        return _text(cell.value)
    if isinstance(cell, list | dict):
        return json.dumps(cell, default=str, ensure_ascii=False)
    return cell if isinstance(cell, str | bytes) else str(cell)


def _validated(model: type[BaseModel], row: dict[str, Any], position: int) -> BaseModel:
    try:
        return model.model_validate(row, by_name=True)
    except pydantic.ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc'])) or 'the row'}: {fault['msg']}"
            + (f" (found {fault['input']!r:.60})" if fault["type"] != "missing" else "")
            for fault in error.errors()[:5]
        )
        raise SchemaError(
            f"Row {position} does not fit {model.__name__}. {faults}. "
            "Correct the data or the schema."
        ) from None


def _undeclared(model: type[BaseModel], rows: Rows) -> list[str]:
    if model.model_config.get("extra") == "allow":
        return []
    known = {s for name, field in model.model_fields.items() for s in accepted_keys(name, field)}
    known.update(model.model_computed_fields)
    return [name for name in column_names(rows) if name not in known]


def _refuse_undeclared(model: type[BaseModel], rows: Rows) -> None:
    if extra := _undeclared(model, rows):
        raise SchemaError(
            f"{model.__name__} does not declare the columns {extra}. Declare them, or use "
            "materialization_strategy='reconcile' to drop them."
        )
