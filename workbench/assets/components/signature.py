"""The signature of a component's class: its fields and its relations, with no secret shown."""

from collections.abc import Iterator
from inspect import Parameter, Signature, signature
from keyword import iskeyword
from typing import Any

from workbench.assets.components.fields import shown_value
from workbench.engine.params.help import Verbatim, field_type, readable_type


def signature_of(cls: Any) -> Signature:
    return Signature([*_constructor(cls), *_fields(cls), *_relations(cls)])


def _constructor(cls: Any) -> Iterator[Parameter]:
    """What an `__init__` of its own takes besides."""
    taken = {*cls.__pydantic_fields__, *getattr(cls, "relations", ())}
    for name, each in list(signature(cls.__init__).parameters.items())[1:]:
        if name not in taken and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            typed = each.annotation is not each.empty
            yield each.replace(annotation=readable_type(each.annotation)) if typed else each


def _fields(cls: Any) -> Iterator[Parameter]:
    for name, field in cls.__pydantic_fields__.items():
        if name == "id":
            continue
        default = cls.presets.get(name, field.default)
        if name not in cls.presets and field.is_required():
            default = Parameter.empty
        elif name not in cls.presets and field.default_factory:
            default = Verbatim("...")
        else:
            default = shown_value(cls, name, default)
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=field_type(field))


def _relations(cls: Any) -> Iterator[Parameter]:
    for name, relation in getattr(cls, "relations", {}).items():
        if name.isidentifier() and not iskeyword(name) and name not in cls.__pydantic_fields__:
            one = getattr(relation.target, "__name__", " | ".join(map(str.title, relation.kinds)))
            kind = Verbatim(f"{one} | list[{one}] | None" if relation.many else f"{one} | None")
            yield Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
