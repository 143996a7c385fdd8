"""A record's shape, for programs in other languages."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import DecimalSchema

from workbench.records.define.arrow_schema import to_arrow_schema
from workbench.records.define.registry import resolve

_DECIMAL_LIMITS = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
}


class _Generator(GenerateJsonSchema):
    def decimal_schema(self, schema: DecimalSchema) -> dict[str, Any]:
        # Pydantic's own drops the limits, and has a pattern that varies with its version.
        declared: dict[str, Any] = dict(schema)
        limits = {
            keyword: float(declared[name])
            for name, keyword in _DECIMAL_LIMITS.items()
            if declared.get(name) is not None
        }
        return {"type": "string", "format": "decimal", **limits}

    def encode_default(self, dft: Any) -> Any:
        # A set's order differs from one process to the next.
        encoded = super().encode_default(dft)
        return sorted(encoded, key=repr) if isinstance(dft, set | frozenset) else encoded


def model_of(subject: Any) -> type[BaseModel]:
    """A model as it is, or that of a pipeline or a domain id."""
    is_model = isinstance(subject, type) and issubclass(subject, BaseModel)
    return subject if is_model else resolve(subject).SCHEMA


def to_json_schema(pipeline: Any) -> dict[str, Any]:
    """The JSON Schema of one record, with fields named as their columns are."""
    schema = model_of(pipeline).model_json_schema(
        by_alias=False, mode="serialization", schema_generator=_Generator
    )
    # JSON has no NaN or Infinity, so such a default becomes text.
    return {
        "$schema": _Generator.schema_dialect,
        **json.loads(json.dumps(schema), parse_constant=str),
    }


def to_arrow_bytes(pipeline: Any) -> bytes:
    """The output's schema as an Arrow IPC message, which `pyarrow.ipc.read_schema` reads."""
    return to_arrow_schema(model_of(pipeline)).serialize().to_pybytes()
