"""The arguments that would make an object again."""

import dataclasses
import dis
import inspect
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from workbench.assets.component import Component
from workbench.engine.params.parameters import attributes, is_builtin, parameters
from workbench.export.code.values import CodeError
from workbench.timeseries.sameness import same_value
from workbench.timeseries.serialisation.layout import as_written

_DECLARE = "Declare it with @component, so that its fields are its arguments."


def arguments_of(instance: Any) -> dict[str, Any]:
    """By name, and without those at their defaults. Raises `CodeError` if they are unknown."""
    if isinstance(instance, BaseModel):
        return _model_arguments(instance)
    kind = type(instance)
    maker = next(base for base in kind.__mro__ if "__init__" in vars(base))
    if not dataclasses.is_dataclass(maker) or "__dataclass_fields__" not in vars(maker):
        return _stored_arguments(instance)
    taken = inspect.signature(kind).parameters
    held = {
        f.name: getattr(instance, f.name) for f in dataclasses.fields(instance) if f.name in taken
    }
    exact = {
        name: value
        for name, value in held.items()
        if not same_value(value, taken[name].default) or as_written(instance, name, value)
    }
    for given in ({name: _listed(value) for name, value in exact.items()}, exact):
        if _makes(instance, given):
            return given
    if is_builtin(instance):  # Its file is gone, or its key is unset, which the code will say.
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


def _listed(value: Any) -> Any:
    return list(value) if type(value) is tuple else value


def _makes(instance: Any, given: dict[str, Any]) -> bool:
    try:
        made = parameters(type(instance)(**given))
    except (OSError, TypeError, ValueError):
        return False
    held = parameters(instance)
    return made.keys() == held.keys() and all(same_value(held[n], made[n]) for n in held)


def _model_arguments(model: BaseModel) -> dict[str, Any]:
    presets = getattr(model, "presets", {})
    given = {}
    for name, field in type(model).model_fields.items():
        value = vars(model)[name]
        default = field.get_default(call_default_factory=True, validated_data=vars(model))
        if not same_value(value, presets.get(name, default)):
            given[field.alias or name] = value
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
    steps = list(_single_steps(kind.__init__))
    stored = [name for step, name in steps if step == "STORE_ATTR"]
    kept_as = {
        value[1]: store[1]
        for value, owner, store in zip(steps, steps[1:], steps[2:], strict=False)
        if (value[0], owner, store[0]) == ("LOAD_FAST", ("LOAD_FAST", this.name), "STORE_ATTR")
        and ("STORE_FAST", value[1]) not in steps
        and stored.count(store[1]) == 1
    }
    by_name = all(one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY) for one in taken)
    if not by_name or public - set(stored) or any(kept_as.get(p.name) not in held for p in taken):
        raise unknown
    values = ((one, held[kept_as[one.name]]) for one in taken)
    return {one.name: value for one, value in values if not same_value(value, one.default)}


def _single_steps(function: Any) -> Iterator[tuple[str, Any]]:
    """Later Pythons fuse two loads or stores into one instruction."""
    for step in dis.get_instructions(function):
        operations = step.opname.replace("_BORROW", "").replace("FAST_", "FAST ").split()
        fused = len(operations) == 2 and isinstance(step.argval, tuple)
        yield from zip(operations, step.argval if fused else [step.argval], strict=False)
