"""Configs and connections: components that fill their fields from the environment."""

from typing import Any, ClassVar

from pydantic_settings import BaseSettings, SettingsConfigDict

from workbench.assets.component import Component


class _FromEnvironment(Component, BaseSettings):
    model_config = SettingsConfigDict(env_prefix="_from_environment_")

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        # Without a prefix, fields named `home` or `path` would take the shell's variables.
        automatic = {f"{getattr(base, 'key', '')}_" for base in cls.__bases__}
        if cls.model_config["env_prefix"] in automatic:
            cls.model_config["env_prefix"] = f"{cls.key}_"


class Config(_FromEnvironment):
    """Settings. A field that is not passed is read from the variable `<KEY>_<FIELD>`."""

    kind: ClassVar[str] = "config"


class Connection(_FromEnvironment):
    """The settings of an outside service, and usually its client, as a cached property."""

    kind: ClassVar[str] = "connection"

    def check(self) -> bool:
        """Whether the service can be reached."""
        raise NotImplementedError(f"{type(self).__name__} defines no `check()`.")
