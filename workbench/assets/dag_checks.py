"""Mistakes in a graph that can be found before anything runs."""

from collections.abc import Hashable
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from workbench.assets.asset import Asset
from workbench.assets.component import Component
from workbench.assets.errors import ConfigError, DAGError
from workbench.assets.views import Reference, View

if TYPE_CHECKING:
    from workbench.assets.dag import DAG


def check_dag(dag: "DAG") -> None:
    writers: dict[Hashable, Asset] = {}
    for asset in dag.operations:
        upstreams = [dag.operation_map[id] for id in dag.get_predecessors(asset.id)]
        for upstream in upstreams:
            _check_partitioning(asset, upstream)
        if destinations := asset.destinations:
            _ = asset.default_destination
        if not asset.enabled or isinstance(asset, Reference):
            continue
        if isinstance(asset, View):
            _check_view(asset, upstreams)
        for destination in destinations:
            first = writers.setdefault(_location(destination, asset), asset)
            if first is not asset:
                place = ".".join(filter(None, [asset.dataset, asset.table]))
                raise DAGError(
                    f"{dag.name_of(first)!r} and {dag.name_of(asset)!r} would both write {place!r} "
                    f"in one {type(destination).__name__}. Give one another `dataset`, or mark a "
                    "source field that tells them apart with `InputField(discriminator=True)`."
                )


def _check_partitioning(reader: Asset, upstream: Asset) -> None:
    theirs, ours = upstream.partitioning, reader.partitioning
    if theirs is None or (ours.divides_like(theirs) if ours else isinstance(reader, View)):
        return
    state = f"partitioned {ours.describe()}" if ours else "not partitioned"
    raise DAGError(
        f"{reader.qualified_key!r} is {state}, but its upstream {upstream.qualified_key!r} is "
        f"partitioned {theirs.describe()}. Partition them alike."
    )


def _check_view(view: View, upstreams: list[Asset]) -> None:
    subject = f"View {view.qualified_key!r}"
    if len(view.destinations) != 1:
        raise ConfigError(f"{subject} needs exactly one destination, not {len(view.destinations)}.")
    [destination] = view.destinations
    name, dialect = type(destination).__name__, destination.dialect
    if dialect is None:
        raise ConfigError(f"{subject} needs a SQL destination, such as DuckDB, not {name}.")
    if view.dialect not in (None, dialect):
        raise ConfigError(f"{subject} is written in {view.dialect}, but {name} takes {dialect}.")
    for upstream in upstreams:
        if not any(destination.reaches(each) for each in upstream.destinations):
            raise ConfigError(
                f"{subject} cannot reach {upstream.qualified_key!r}. Store both in one database."
            )


def _location(destination: Component, asset: Asset) -> Hashable:
    dataset = asset.dataset or getattr(destination, "default_dataset", None) or ""
    # Some file systems and databases ignore case.
    return _store(destination), dataset.casefold(), asset.table.casefold()


def _store(component: Component) -> Hashable:
    """Equal for two destinations that are set up to keep their data in the same place."""
    if component.key == "memory_destination":
        return component.id
    names = type(component).model_fields.keys() - {"id", "default_dataset"}
    settings = frozenset((name, _comparable(name, getattr(component, name))) for name in names)
    related = tuple(
        _store(each) for name in component.relations for each in component.targets(name)
    )
    return component.key, settings, related


def _comparable(name: str, value: Any) -> Hashable:
    if isinstance(value, str | PurePath) and name in ("base_path", "database"):
        text = str(value)
        return text.rstrip("/") if "://" in text else Path(text).expanduser().resolve()
    return value if isinstance(value, str | int | float | PurePath | None) else id(value)
