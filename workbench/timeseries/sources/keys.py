"""What makes a source the same one in another preview, run or process."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from workbench.engine.params.input_files import fingerprint_files
from workbench.engine.params.keys import Key, fingerprint, value_key
from workbench.engine.params.parameters import is_builtin, without_builtin_defaults
from workbench.engine.params.secrecy import placed_parameters, secrets_among
from workbench.timeseries.scope import RunScope
from workbench.timeseries.sources.base import DataSource

_REVISION = 1
"""Raise it only when a release gives other rows for the same key. Caches outlive all others."""


def declared_config(source: DataSource, scope: RunScope) -> Any:
    with scope.active():
        return source.get_cache_config() if hasattr(source, "get_cache_config") else None


def keyed_config(source: DataSource, scope: RunScope) -> Any:
    config = declared_config(source, scope)
    return without_builtin_defaults(type(source), config) if isinstance(config, dict) else config


def reuse_key(source: DataSource, scope: RunScope) -> str:
    """For `reuse=`. Where the key cannot be known, it is one that matches no other."""
    if is_builtin(source):
        return fingerprint([source, scope])
    config = declared_config(source, scope)
    # A config lists all that decides the rows, so a session beside it does not matter.
    key = value_key(source if config is None else [type(source), config], secrets=False)
    return uuid4().hex if key.unknown else fingerprint([source, config, scope, _stamps(key)])


def files_in_code(source: DataSource, scope: RunScope) -> str:
    """The stamps of the files that its code names. With a cache config, it is a service's rows."""
    if is_builtin(source) or declared_config(source, scope) is not None:
        return ""
    return _stamps(value_key(type(source), secrets=False))


def _stamps(key: Key) -> str:
    return fingerprint_files(SimpleNamespace(named=key.files)) if key.files else ""


def cache_key(source: DataSource, scope: RunScope) -> Key:
    """The same in every process, whatever the range."""
    config = keyed_config(source, scope)
    settings: Any
    if config is None:
        settings = source
    elif is_builtin(source):
        settings = None  # Their services give every key the same rows.
    elif source.get_cache_config.__module__.startswith("workbench."):
        settings = source  # An inherited method knows nothing of what a subclass adds.
    else:
        settings = _credentials(source)
    parts = [type(source), config, settings, scope.timezone, _REVISION]
    return value_key(parts, secrets=True)


def variables_key(source: DataSource) -> str:
    """Of the source's code and the variables that it reads, which may change during a fetch."""
    return value_key(type(source), secrets=True).digest


def _credentials(source: DataSource) -> dict[str, Any]:
    """A config tends to leave these out, although another account may be given other rows."""
    return {
        name: value
        for name, value, place in sorted(placed_parameters(source), key=lambda each: each[0])
        if secrets_among(type(source), {name: value})
        or (place.in_secret and isinstance(value, Mapping))
    }
