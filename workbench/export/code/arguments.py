"""The arguments that would make an object again."""

import ast
import inspect
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from pydantic import BaseModel

from workbench.assets.components.component import Component
from workbench.engine.params.code.syntax import definition_of
from workbench.engine.params.equality import same_value
from workbench.engine.params.models import accepted_keys
from workbench.engine.params.parameters import attributes, is_builtin, is_declared, parameters
from workbench.export.code.values import CodeError
from workbench.timeseries.yaml.layout import as_written

_DECLARE = "Declare it with @component, so that its fields are its arguments."


def arguments_of(instance: Any) -> dict[str, Any]:
    """By name, and without those at their defaults. Raises `CodeError` if they are unknown."""
    kind = type(instance)
    if not is_declared(kind):
        return _stored_arguments(instance)
    if isinstance(instance, BaseModel):
        exact = _model_arguments(instance)
        if isinstance(instance, Component) or is_builtin(instance) or _makes(instance, exact):
            return exact
    else:
        taken = inspect.signature(kind).parameters
        held = {f.name: getattr(instance, f.name) for f in fields(instance) if f.name in taken}
        exact = {
            name: value
            for name, value in held.items()
            if not same_value(value, taken[name].default) or as_written(instance, name, value)
        }
        listed = {name: list(one) if type(one) is tuple else one for name, one in exact.items()}
        if _makes(instance, listed):
            return listed
        # One of ours fails only if its file is gone or its key is unset, which the code will say.
        if is_builtin(instance) or _makes(instance, exact):
            return exact
    raise CodeError(
        f"{kind.__name__} changes its parameters as it is made, so its arguments are unknown. "
        "Keep each as it was given, and work out other values in properties."
    )


def leading_parameter(kind: type) -> str | None:
    """The first parameter, if it reads well without its name: it alone is required."""
    if issubclass(kind, BaseModel) or kind.__init__ is object.__init__:
        return None
    taken = list(inspect.signature(kind).parameters.values())
    required = [one for one in taken if one.default is one.empty]
    alone = len(required) == 1 and required[0] is taken[0]
    return taken[0].name if alone and taken[0].kind is taken[0].POSITIONAL_OR_KEYWORD else None


def _makes(instance: Any, given: dict[str, Any]) -> bool:
    try:
        made = parameters(type(instance)(**given))
    except (OSError, TypeError, ValueError):
        return False
    held = parameters(instance)
    return made.keys() == held.keys() and all(same_value(held[n], made[n]) for n in held)


def _model_arguments(model: BaseModel) -> dict[str, Any]:
    presets = model.presets if isinstance(model, Component) else {}
    by_name, given = model.model_config.get("validate_by_name"), dict(model.model_extra or {})
    for name, field in type(model).model_fields.items():
        value = vars(model)[name]
        default = field.get_default(call_default_factory=True, validated_data=vars(model))
        if not same_value(value, presets.get(name, default)):
            given[name if by_name else accepted_keys(name, field)[0]] = value
    if isinstance(model, Component):
        given.pop("id", None)
        for name, relation in model.relations.items():
            if targets := model.targets(name):
                given[name] = targets if relation.many else targets[0]
    return given


def _stored_arguments(instance: Any) -> dict[str, Any]:
    """Read from `__init__` without running it, since it may open a connection or a file."""
    kind: Any = type(instance)
    held = attributes(instance)
    unknown = CodeError(f"the arguments that made this {kind.__name__} are unknown. {_DECLARE}")
    public = {name for name in held if not name.startswith("_")}
    if kind.__init__ is object.__init__ and kind.__new__ is object.__new__ and not public:
        if kind.__module__ == "builtins":
            raise unknown
        return {}
    if not inspect.isfunction(kind.__init__):
        raise unknown
    this, *taken = inspect.signature(kind.__init__).parameters.values()
    if (definition := definition_of(kind.__init__.__code__)) is None:
        raise unknown
    nodes = list(ast.walk(definition))
    stores = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    stored = [node.attr for node in stores if isinstance(node, ast.Attribute)]
    rebound = {node.id for node in stores if isinstance(node, ast.Name)}
    kept_as = {
        argument: attribute
        for node in nodes
        for argument, attribute in _kept(node, this.name)
        if argument not in rebound and stored.count(attribute) == 1
    }
    by_name = all(one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY) for one in taken)
    if not by_name or public - set(stored) or any(kept_as.get(p.name) not in held for p in taken):
        raise unknown
    values = ((one, held[kept_as[one.name]]) for one in taken)
    return {one.name: value for one, value in values if not same_value(value, one.default)}


def _kept(node: ast.AST, this: str) -> Iterator[tuple[str, str]]:
    """The argument and the attribute of `self.a = a`, or of each in `self.a, self.b = a, b`."""
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            for target, value in zip(targets, values, strict=True):
                yield from _kept(ast.Assign([target], value), this)
        case ast.Assign(
            [ast.Attribute(ast.Name(owner), attribute)], ast.Name(argument)
        ) | ast.AnnAssign(ast.Attribute(ast.Name(owner), attribute), value=ast.Name(argument)) if (
            owner == this
        ):
            yield argument, attribute
