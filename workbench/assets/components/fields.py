"""Field makers, which add form hints to pydantic fields, and the handling of secret fields."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pydantic import Field, SecretStr
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

_HINTS = ("label", "options", "discriminator", "info", "placeholder")


def _maker(widget: str) -> Callable[..., Any]:
    def make(default: Any = PydanticUndefined, **settings: Any) -> Any:
        hints = {f"x-{name}": settings.pop(name) for name in _HINTS if name in settings}
        extra = {"x-widget": widget, **hints, **settings.pop("json_schema_extra", {})}
        return Field(default, json_schema_extra=extra, **settings)

    return make


InputField = _maker("text")
SecretField = _maker("password")
TextField = _maker("textarea")
SelectField = _maker("select")
JsonField = _maker("json")


def hint(field: FieldInfo, name: str) -> Any:
    extra = field.json_schema_extra
    return extra.get(f"x-{name}") if isinstance(extra, dict) else None


def texts_in(value: Any) -> Iterator[str]:
    """Every string in a secret's value, which may be a whole credentials document."""
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)
