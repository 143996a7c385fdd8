"""What makes a source the same one in another run or process."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from types import CodeType, FunctionType
from typing import Any

from workbench.engine.params.class_body import members_of
from workbench.engine.params.keys import fingerprint
from workbench.engine.params.parameters import attributes, is_builtin, parameters
from workbench.engine.params.usercode import is_user_file
from workbench.io.secrets import is_secret_name
from workbench.timeseries.scope import RunScope
from workbench.timeseries.sources.base import DataSource

_version = cache(version)


def declared_config(source: DataSource, scope: RunScope) -> Any:
    with scope.active():
        return source.get_cache_config() if hasattr(source, "get_cache_config") else None


def identify(source: DataSource, scope: RunScope) -> str:
    """A digest, so that no setting is ever written out."""
    settings = [declared_config(source, scope)]
    if is_builtin(source):
        if settings[0] is None:
            settings.append(parameters(source))
    elif settings[0] is None:
        settings.append(attributes(source))
    elif source.get_cache_config.__module__.startswith("workbench."):
        # An inherited method knows nothing of the settings that a subclass adds.
        own = parameters(source).items()
        settings.append({name: value for name, value in own if not is_secret_name(name)})
    code = [type(source), _globals_used(type(source))]
    return fingerprint([code, settings, scope.timezone, _version("data-workbench")])[:32]


def _globals_used(cls: type) -> dict[str, Any]:
    """The user's functions and upper-case constants that the class's methods reach by name."""
    members = (member for base in cls.__mro__ for member in members_of(base).values())
    pending = [getattr(member, "__func__", member) for member in members]
    found: dict[str, Any] = {}
    while pending:
        function = pending.pop()
        if not _is_users(function):
            continue
        for name in _names(function.__code__):
            value, label = function.__globals__.get(name), f"{function.__module__}.{name}"
            constant = name.isupper() and isinstance(value, str | int | float | tuple)
            if label not in found and (_is_users(value) or constant):
                found[label] = value
                pending.append(value)
    return found


def _is_users(value: object) -> bool:
    return isinstance(value, FunctionType) and is_user_file(value.__code__.co_filename)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
