"""Descriptions of component classes, as plain data that holds no secret."""

import inspect
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from workbench.assets.components.fields import shown_value
from workbench.engine.params.help import written_docstring
from workbench.engine.params.secrecy import concealed, named

if TYPE_CHECKING:
    from workbench.assets.components.component import Component


class ComponentDefinition(BaseModel):
    """A component's class as plain data.

    It has the class's `kind`, `key`, dotted `path` and `relations`, and its labels: `name`, `icon`,
    `description`, `tags` and `group`. `config_schema` is the JSON Schema of its fields.
    """

    kind: str
    key: str
    path: str
    name: str
    icon: str
    description: str
    tags: list[str]
    group: str
    config_schema: dict[str, Any]
    relations: dict[str, dict[str, Any]]


class AssetDefinition(ComponentDefinition):
    """An asset's class, with its `source_key`, `partitioning` and `asset_schema` as JSON Schema."""

    source_key: str = ""
    asset_schema: dict[str, Any] | None = None
    partitioning: dict[str, Any] | None = None

    @property
    def qualified_key(self) -> str:
        """Its key, after its source's if it has one."""
        return f"{self.source_key}.{self.key}" if self.source_key else self.key


class SourceDefinition(ComponentDefinition):
    """A source's class, with the definitions of its `assets`."""

    assets: list[AssetDefinition]


class _AnyType(GenerateJsonSchema):
    """Describes a field that JSON cannot express, such as a client, as taking anything."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}


def describe_class(cls: "type[Component]") -> dict[str, Any]:
    schema = cls.model_json_schema(by_alias=False, schema_generator=_AnyType)
    if schema.pop("description", None) and (written := written_docstring(cls)):
        schema["description"] = inspect.cleandoc(written)
    described = schema["properties"]
    for name in ("id", *cls.internal_fields):
        described.pop(name, None)
    for name, entry in described.items():
        if default := entry.get("default"):
            entry["default"] = shown_value(cls, name, default)
    for nested in schema.get("$defs", {}).values():
        for name, entry in nested.get("properties", {}).items():
            if "default" in entry:
                entry["default"] = concealed(entry["default"], named(name))
    facts = ("kind", "key", "many", "optional", "on_delete", "name")
    return {
        "kind": cls.kind,
        "key": cls.key,
        "path": cls.classpath(),
        "name": cls.name or cls.key.replace("_", " ").title(),
        "icon": cls.icon,
        "description": written_docstring(cls),
        "tags": cls.tags,
        "group": cls.group or cls.key,
        "config_schema": schema,
        "relations": {
            name: {fact: getattr(relation, fact) for fact in facts}
            for name, relation in cls.relations.items()
        },
    }
