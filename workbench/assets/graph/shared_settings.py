"""The settings that a source hands down to its assets."""

from typing import Any, ClassVar

from pydantic import Field, InstanceOf

from workbench.assets.components.component import Component
from workbench.assets.components.metaclass import COLLECTING_FIELDS
from workbench.assets.components.relation import Relation
from workbench.assets.data import MaterializationStrategy, Normalizer
from workbench.assets.destinations import Destination
from workbench.assets.execution.runs.retry import RetryPolicy


class SharedSettings(Component):
    internal_fields: ClassVar[frozenset[str]] = frozenset({"normalizer"})

    destinations: list[Destination] = Relation("destination", many=True, optional=True)  # type: ignore[assignment]
    """Where the data is written."""
    enabled: bool = Field(default=True, description="A disabled asset is read, but not run.")
    dataset: str | None = Field(
        default=None, description="The folder or database schema. Default: the source's key."
    )
    default_destination_key: str | None = Field(
        default=None, description="Which destination readers use. Default: the first."
    )
    materialization_strategy: MaterializationStrategy | None = Field(
        default=None, description="Whether data is fitted to the schema, or must match it."
    )
    normalizer: InstanceOf[Normalizer] | None = Field(
        default=None, description="Cleans the data before it is checked."
    )
    retry: RetryPolicy | None = Field(
        default=None, description="Without one, an asset is attempted once."
    )


class InheritedSetting:
    """Reads as the value in effect, while the instance's `__dict__` holds only its own."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, asset: Component | None, owner: type | None = None) -> Any:
        if asset is None:
            if COLLECTING_FIELDS.get():
                # Otherwise pydantic would take this descriptor for a subclass's default.
                raise AttributeError(self.name)
            return self
        own, source = asset.__dict__[self.name], asset.__dict__.get("_parent")
        shared = None if source is None else getattr(source, self.name, None)
        if self.name == "enabled":
            return own and shared is not False
        value = shared if own is None or own == "" else own
        if self.name == "dataset" and source is not None:
            return value or source.key
        if self.name == "materialization_strategy":
            return value or MaterializationStrategy.RECONCILE
        return value

    def __set__(self, asset: Component, value: Any) -> None:
        asset.__dict__[self.name] = value
