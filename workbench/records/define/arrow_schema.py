"""From a model's annotations to Arrow columns. No value is ever looked at to choose a type."""

import dataclasses
import ipaddress
from collections import abc, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints
from uuid import UUID

import pyarrow as pa
import pydantic
from pydantic import BaseModel, PlainSerializer, RootModel, WrapSerializer
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from workbench.records.define import arrow_values
from workbench.records.define.arrow_values import MAX_DECIMAL_DIGITS, Storage, UnfitValueError
from workbench.records.define.model import INJECTED_COLUMNS

_DEFAULT_PRECISION, _DEFAULT_SCALE = 38, 18
_ADDRESSES = tuple(
    getattr(ipaddress, f"IPv{version}{kind}") for version in "46" for kind in ("Address", "Network")
)
# A subclass comes before its base.
_SCALARS: tuple[tuple[Any, Storage], ...] = (
    (bool, arrow_values.BOOLEAN),
    (int, arrow_values.INTEGER),
    (float, arrow_values.FLOAT),
    (str, arrow_values.TEXT),
    (bytes, arrow_values.BYTES),
    (pydantic.NaiveDatetime, arrow_values.CLOCK_TIME),
    (
        (datetime, pydantic.AwareDatetime, pydantic.PastDatetime, pydantic.FutureDatetime),
        arrow_values.INSTANT,
    ),
    ((date, pydantic.PastDate, pydantic.FutureDate), arrow_values.DATE),
    (time, arrow_values.TIME),
    (timedelta, arrow_values.DURATION),
    (
        (UUID, PurePath, pydantic.AnyUrl, pydantic.EmailStr, pydantic.IPvAnyAddress, *_ADDRESSES),
        arrow_values.SPELLED_OUT,
    ),
)


@dataclass(frozen=True)
class Layout:
    """The stored fields of a model."""

    columns: Mapping[str, Storage]
    dumped: frozenset[str]
    """Computed fields and those with a serializer, whose values come from `model_dump`."""

    def values(self, record: BaseModel) -> Mapping[str, Any]:
        if not self.dumped:
            return record.__dict__
        dump = record.model_dump(include=set(self.dumped), by_alias=False, warnings=False)
        return record.__dict__ | dict.fromkeys(self.dumped) | dump


@dataclass(frozen=True)
class _Place:
    path: str
    parents: tuple[Any, ...] = ()

    def field(self, owner: Any, name: str) -> "_Place":
        return _Place(f"{self.path}.{name}", (*self.parents, owner))

    def refuse(self, problem: str, remedy: str) -> ValueError:
        return ValueError(f"{self.path} cannot be stored in Parquet: {problem}. {remedy}.")


def layout_of(model: type[BaseModel]) -> Layout:
    """Raises `ValueError`, naming the field, if the model cannot be stored."""
    if "__layout__" not in vars(model):
        model.__layout__ = _layout(model, _Place(model.__name__))  # type: ignore[attr-defined]
    return vars(model)["__layout__"]


def to_arrow_schema(model: type[BaseModel]) -> pa.Schema:
    """The schema of a model's output: its own fields, then the three injected columns."""
    own = [storage.field(name) for name, storage in layout_of(model).columns.items()]
    return pa.schema([*own, *map(arrow_values.TEXT.field, INJECTED_COLUMNS)])


def _layout(model: type[BaseModel], place: _Place) -> Layout:
    model.model_rebuild(_parent_namespace_depth=0)
    decorators = model.__pydantic_decorators__
    if decorators.model_serializers:
        raise place.refuse("a model serializer hides its columns", "Use field serializers")
    if model.model_config.get("extra") == "allow":
        raise place.refuse("extra fields have no column", "Declare them, or hold them in a dict")
    columns = {}
    for name, field in model.model_fields.items():
        if field.exclude:
            continue
        serializers = [
            PlainSerializer(found.func, found.info.return_type, found.info.when_used)
            for found in decorators.field_serializers.values()
            if {name, "*"} & set(found.info.fields)
        ]
        storage = _storage(field.annotation, place.field(model, name), [field, *serializers])
        columns[name] = replace(
            storage,
            nullable=storage.nullable or field.default is None or bool(field.exclude_if),
            serialized=storage.serialized or bool(field.exclude_if),
        )
    for name, computed in model.model_computed_fields.items():
        getter = getattr(computed.wrapped_property, "fget", None)
        returned = _returned(getter or computed.wrapped_property.func, computed.return_type)  # type: ignore[attr-defined]
        columns[name] = replace(_storage(returned, place.field(model, name)), serialized=True)
    return Layout(columns, frozenset(name for name in columns if columns[name].serialized))


def _returned(function: Any, declared: Any) -> Any:
    if declared is not PydanticUndefined:
        return declared
    if isinstance(function, type):
        return function
    annotated = "return" in getattr(function, "__annotations__", ())
    return get_type_hints(function, include_extras=True)["return"] if annotated else Any


def _storage(annotation: Any, place: _Place, metadata: Iterable[Any] = ()) -> Storage:
    notes = [n for m in metadata for n in (m.metadata if isinstance(m, FieldInfo) else [m])]
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _storage(arguments[0], place, [*arguments[1:], *notes])
    if serializers := [n for n in notes if isinstance(n, PlainSerializer | WrapSerializer)]:
        others = [note for note in notes if note not in serializers]
        return _serialized(annotation, serializers[-1], place, others)
    if annotation in place.parents:
        raise place.refuse("its type contains itself", "Refer to the inner records by key")
    if hasattr(annotation, "__supertype__"):
        return _storage(annotation.__supertype__, place, notes)
    if hasattr(annotation, "__value__"):
        inner = _Place(place.path, (*place.parents, annotation))
        return _storage(annotation.__value__, inner, notes)
    if origin in (Union, UnionType):
        return _one_of(arguments, place, notes)
    if origin is Literal:
        return _one_of(dict.fromkeys(map(type, arguments)), place, notes)
    if isinstance(origin, type) and arguments:
        return _container(origin, arguments, place)
    if isinstance(annotation, type) and (storage := _class_storage(annotation, place, notes)):
        return storage
    raise place.refuse(
        f"no column type holds {getattr(annotation, '__name__', annotation)}",
        "Say what it holds, as in `dict[str, float]`, `list[str]` or a nested model, or store "
        "it as text",
    )


def _serialized(
    annotation: Any, serializer: PlainSerializer | WrapSerializer, place: _Place, notes: list[Any]
) -> Storage:
    if serializer.when_used.startswith("json"):
        return _storage(annotation, place, notes)
    returned = _returned(serializer.func, serializer.return_type)
    storage = _storage(annotation if returned is Any else returned, place, notes)
    nullable = storage.nullable or NoneType in get_args(annotation)
    return replace(storage, serialized=True, nullable=nullable)


def _one_of(options: abc.Collection[Any], place: _Place, notes: list[Any]) -> Storage:
    members = [_storage(option, place, notes) for option in options if option is not NoneType]
    types = {member.type for member in members}
    if len(types) != 1 or (len(members) > 1 and pa.types.is_nested(members[0].type)):
        names = " or ".join(getattr(option, "__name__", str(option)) for option in options)
        raise place.refuse(f"a column has one type, not {names}", "Choose one, or use two fields")
    widest = arrow_values.SPELLED_OUT if len(members) > 1 and pa.string() in types else members[0]
    return replace(
        widest,
        nullable=len(members) < len(options) or any(member.nullable for member in members),
        serialized=any(member.serialized for member in members),
    )


def _class_storage(kind: Any, place: _Place, notes: list[Any]) -> Storage | None:
    if issubclass(kind, Enum):
        kinds = dict.fromkeys(type(member.value) for member in kind.__members__.values())
        return _one_of(kinds, place, notes)
    if issubclass(kind, Decimal):
        return _decimal(place, notes)
    if issubclass(kind, BaseModel):
        return _nested_model(kind, place)
    if hasattr(kind, "__dataclass_fields__"):
        names = [field.name for field in dataclasses.fields(kind)]
        return _annotated_class(kind, names, place, lambda v: {n: getattr(v, n) for n in names})
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        names = list(kind._fields)
        return _annotated_class(kind, names, place, lambda v: dict(zip(names, v, strict=True)))
    if issubclass(kind, dict) and hasattr(kind, "__optional_keys__"):
        return _annotated_class(kind, list(kind.__annotations__), place, dict)
    return next((storage for bases, storage in _SCALARS if issubclass(kind, bases)), None)


def _decimal(place: _Place, notes: list[Any]) -> Storage:
    def declared(name: str) -> Any:
        values = (getattr(note, name, None) for note in reversed(notes))
        return next((value for value in values if value is not None), None)

    digits, scale = declared("max_digits"), declared("decimal_places")
    if digits is None:
        scale = _DEFAULT_SCALE if scale is None else scale
        digits = _DEFAULT_PRECISION if scale <= _DEFAULT_SCALE else MAX_DECIMAL_DIGITS
    elif scale is None:
        # The digits may fall on either side of the point.
        scale = max(0, min(digits, MAX_DECIMAL_DIGITS - digits))
        digits += scale
    if max(digits, scale) > MAX_DECIMAL_DIGITS:
        problem = f"a decimal column has at most {MAX_DECIMAL_DIGITS} digits"
        raise place.refuse(problem, "Declare fewer, or store it as text")
    return arrow_values.decimal_storage(max(digits, scale), scale)


def _container(origin: type, arguments: tuple[Any, ...], place: _Place) -> Storage:
    if issubclass(origin, Mapping):
        # A Counter names only its keys.
        key, item = (_storage(argument, place) for argument in (*arguments, int)[:2])
        if key.nullable or pa.types.is_nested(key.type):
            raise place.refuse("a map's keys are single values, never None", "Use a list of models")
        return _map(key, item)
    if origin is tuple and arguments[-1] is not ... and any(a != arguments[0] for a in arguments):
        parts = {str(index): _storage(part, place) for index, part in enumerate(arguments)}
        return _struct(parts, lambda value: dict(zip(parts, value, strict=True)), place)
    if issubclass(origin, abc.Sequence | abc.Set):
        return _list(_storage(arguments[0], place))
    raise place.refuse(f"no column type holds {origin.__name__}", "Use a list, tuple, set or dict")


def _list(item: Storage) -> Storage:
    def convert(value: Any) -> list[Any]:
        items = [item.store(inner, index) for index, inner in enumerate(value)]
        if isinstance(value, abc.Set):
            # A set's own order changes from one process to the next.
            unordered = item.nullable or pa.types.is_nested(item.type)
            items.sort(key=repr if unordered else None)
        return items

    kind, holds = pa.list_(item.field("element")), list | tuple | deque | abc.Set
    return Storage(kind, convert, holds, "a list", serialized=item.serialized)


def _map(key: Storage, item: Storage) -> Storage:
    def convert(value: Any) -> list[tuple[Any, Any]]:
        return [(key.store(name, name), item.store(inner, name)) for name, inner in value.items()]

    kind = pa.map_(key.type, item.field("value"))
    return Storage(kind, convert, Mapping, "a dict", serialized=key.serialized or item.serialized)


def _struct(
    parts: Mapping[str, Storage], values_of: Callable[[Any], Mapping[str, Any]], place: _Place
) -> Storage:
    if not parts:
        raise place.refuse("it has no fields", "Give it one, or remove it")

    def convert(value: Any) -> dict[str, Any]:
        try:
            values = value if isinstance(value, Mapping) else values_of(value)
        except (AttributeError, TypeError, ValueError) as error:
            reason = f"this {type(value).__name__} does not give the fields {list(parts)}: {error}"
            raise UnfitValueError(reason, "wrong_type") from None
        return {name: part.store(values.get(name), name) for name, part in parts.items()}

    fields = [part.field(name) for name, part in parts.items()]
    return Storage(pa.struct(fields), convert, serialized=any(p.serialized for p in parts.values()))


def _nested_model(model: type[BaseModel], place: _Place) -> Storage:
    layout = _layout(model, place)
    if issubclass(model, RootModel):
        return replace(layout.columns["root"], serialized=True)

    def values_of(value: BaseModel) -> Mapping[str, Any]:
        if type(value) is not model and (extra := value.__dict__.keys() - model.model_fields):
            raise TypeError(f"it also has {sorted(extra)}, which would be lost.")
        return layout.values(value)

    return replace(_struct(layout.columns, values_of, place), serialized=False)


def _annotated_class(
    kind: type, names: list[str], place: _Place, values_of: Callable[[Any], Mapping[str, Any]]
) -> Storage:
    hints = get_type_hints(kind, include_extras=True)
    parts = {}
    for name in names:
        hint = hints.get(name, Any)
        optional = name in getattr(kind, "__optional_keys__", ())
        if (marker := getattr(get_origin(hint), "_name", "")) in ("Required", "NotRequired"):
            hint, optional = get_args(hint)[0], marker == "NotRequired"
        part = _storage(hint, place.field(kind, name))
        parts[name] = replace(part, nullable=part.nullable or optional)
    return _struct(parts, values_of, place)
