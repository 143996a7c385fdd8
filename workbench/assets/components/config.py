"""Configs and connections: components that fill their fields from the environment."""

from collections.abc import Callable
from typing import Any, ClassVar, overload

from pydantic_settings import BaseSettings, SettingsConfigDict

from workbench.assets.components.component import Component
from workbench.assets.components.decoration import decorate, from_class


class _KeyPrefix(str):
    """A prefix that came from a class's key, and so is not handed down to subclasses."""


class _FromEnvironment(Component, BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_KeyPrefix())

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        # Without a prefix, fields named `home` or `path` would take the shell's variables.
        if isinstance(cls.model_config["env_prefix"], _KeyPrefix):
            cls.model_config["env_prefix"] = _KeyPrefix(f"{cls.key}_")


class Config(_FromEnvironment):
    """Settings. A field that is not passed is read from the variable `<KEY>_<FIELD>`."""

    kind: ClassVar[str] = "config"


class Connection(_FromEnvironment):
    """The settings of an outside service, and usually its client, as a cached property."""

    kind: ClassVar[str] = "connection"

    def check(self) -> bool:
        """Whether the service can be reached."""
        raise NotImplementedError(f"{type(self).__name__} defines no `check()`.")


@overload
def config(target: type, /, **settings: Any) -> type[Config]: ...
@overload
def config(**settings: Any) -> Callable[[type], type[Config]]: ...
def config(target: Any = None, /, **settings: Any) -> Any:
    """Make a `Config` of a class."""
    return decorate(from_class, Config, target, settings)


@overload
def connection(target: type, /, **settings: Any) -> type[Connection]: ...
@overload
def connection(**settings: Any) -> Callable[[type], type[Connection]]: ...
def connection(target: Any = None, /, **settings: Any) -> Any:
    """Make a `Connection` of a class."""
    return decorate(from_class, Connection, target, settings)
