"""What type checkers know of `@asset`, `@view` and `@reference`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypedDict, TypeVar, overload

from workbench.assets.data import MaterializationStrategy, Normalizer
from workbench.assets.execution.runs.retry import RetryPolicy
from workbench.assets.graph.asset import Asset
from workbench.assets.graph.source import Source
from workbench.assets.partitions import PartitionConfig, Trailing

A = TypeVar("A", bound=Asset, covariant=True)
S = TypeVar("S", bound=Source)
Owner = TypeVar("Owner", contravariant=True)


class AssetSettings(TypedDict, total=False):
    key: str
    name: str
    icon: str
    tags: Sequence[str]
    group: str
    partitioning: PartitionConfig | None
    trailing: Mapping[str, int | Trailing]
    schema: type | None
    checks: Any
    version: str | int | None
    relations: Mapping[str, Any]
    dataset: str | None
    normalizer: Normalizer | None
    materialization_strategy: MaterializationStrategy | Literal["reconcile", "strict"] | None
    retry: RetryPolicy | None
    enabled: bool
    default_destination_key: str | None


class ViewSettings(AssetSettings, total=False):
    dialect: str | None


class Method(Protocol[Owner]):
    def __call__(_, /, self: Owner, *args: Any, **kwargs: Any) -> Any: ...  # noqa: N805


class SourceMember(Protocol[A]):
    """An asset class in a source's body, which an instance reads as its own asset."""

    @overload
    def __get__(self, source: None, owner: type) -> type[A]: ...
    @overload
    def __get__(self, source: Source, owner: type) -> A: ...


class AssetDecorator(Protocol[A]):
    @overload
    def __call__(self, target: Method[S], /) -> SourceMember[A]: ...
    @overload
    def __call__(self, target: Callable[..., Any], /) -> type[A]: ...
