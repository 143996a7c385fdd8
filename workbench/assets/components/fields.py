"""Field makers, which add form hints to pydantic fields, and the handling of secret fields."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel, Field, SecretStr
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from workbench.engine.params.secrecy import Place, concealed, is_password_field
from workbench.io.secrets import MASK

_HINTS = ("label", "options", "discriminator", "info", "placeholder")


def _maker(widget: str, shown_as: str) -> Callable[..., Any]:
    def make(default: Any = PydanticUndefined, **settings: Any) -> Any:
        hints = {f"x-{name}": settings.pop(name) for name in _HINTS if name in settings}
        extra = {"x-widget": widget, **hints, **settings.pop("json_schema_extra", {})}
        return Field(default, json_schema_extra=extra, **settings)

    make.__doc__ = f"Pydantic's `Field`, for {shown_as}. It also takes {', '.join(_HINTS)}."
    return make


InputField = _maker("text", "a line of text")
SecretField = _maker("password", "a secret, which is masked wherever it is shown")
TextField = _maker("textarea", "several lines of text")
SelectField = _maker("select", "a choice among `options`")
JsonField = _maker("json", "a JSON value")


def hint(field: FieldInfo, name: str) -> Any:
    extra = field.json_schema_extra
    return extra.get(f"x-{name}") if isinstance(extra, dict) else None


def shown_value(cls: type[BaseModel], name: str, value: Any) -> Any:
    """A field's value or default as it may be shown."""
    is_password = value is not None and is_password_field(cls.__pydantic_fields__[name])
    return MASK if is_password else concealed(value, Place().parameter(cls, name))


def texts_in(value: Any) -> Iterator[str]:
    """Every string in a secret's value, which may be a whole credentials document."""
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)
