"""Mistakes in a graph that can be found before anything runs."""

import json
from collections.abc import Hashable
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from workbench.assets.components.component import Component
from workbench.assets.destinations import Destination, DuckDBDestination, MemoryDestination
from workbench.assets.destinations.base import inherits
from workbench.assets.errors import ConfigError, DAGError
from workbench.assets.execution.readings import Reading, readings_of
from workbench.assets.execution.windows import produces
from workbench.assets.partitions import TimePartitionConfig

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG


def check_dag(dag: "DAG") -> None:
    writers: dict[Hashable, list[tuple[Asset, Destination]]] = {}
    places: dict[int, tuple[Hashable, str]] = {}
    for asset in dag.operations:
        for reading in (readings := readings_of(asset, dag.upstreams(asset))):
            _check_partitioning(asset, reading)
        if (destinations := asset.destinations) and asset.default_destination_key:
            _ = asset.default_destination
        if not produces(asset):
            continue
        if asset.is_view:
            _check_view(asset, [each.upstream for each in readings])
        for destination in destinations:
            if id(destination) not in places:
                places[id(destination)] = _place_of(destination)
            store, default_dataset = places[id(destination)]
            # Some file systems and databases ignore case.
            table = (asset.dataset or default_dataset).casefold(), asset.table.casefold()
            rivals = writers.setdefault((store, *table), [])
            for rival, theirs in rivals:
                if rival is not asset and (not destination.dialect or destination.reaches(theirs)):
                    raise _collision(dag, rival, asset, destination)
            rivals.append((asset, destination))


def _collision(dag: "DAG", first: "Asset", second: "Asset", destination: Destination) -> DAGError:
    place = ".".join(filter(None, [second.dataset, second.table]))
    return DAGError(
        f"{dag.name_of(first)!r} and {dag.name_of(second)!r} would both write {place!r} in one "
        f"{type(destination).__name__}. Give one another `dataset`, or mark a source field that "
        "tells them apart with `InputField(discriminator=True)`."
    )


def _check_partitioning(reader: "Asset", reading: Reading) -> None:
    upstream, problem = reading.upstream, reading.mapping.problem()
    is_timed = isinstance(upstream.partitioning, TimePartitionConfig)
    spans = reading.mapping.reads_all and is_timed and not reader.is_view
    if spans and upstream.destinations and not _lists_partitions(upstream.default_destination):
        problem = (
            f"A {type(upstream.default_destination).__name__} cannot say which partitions it "
            "holds. Give that class `partition_row_counts`, or `load_records` and `save_record`."
        )
    if problem:
        ours, theirs = (
            f"partitioned {each.partitioning.describe()}"
            if each.partitioning
            else "not partitioned"
            for each in (reader, upstream)
        )
        raise DAGError(
            f"{reader.qualified_key!r} is {ours}, and its upstream {upstream.qualified_key!r} is "
            f"{theirs}. {problem}"
        )


def _lists_partitions(destination: Destination) -> bool:
    """Records in memory end with the process, which only a memory destination's data does too."""
    forgets = inherits(destination, Destination, "load_records", "partition_row_counts")
    return isinstance(destination, MemoryDestination) or not forgets


def _check_view(view: Any, upstreams: "list[Asset]") -> None:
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


def _place_of(destination: Destination) -> tuple[Hashable, str]:
    """SQL destinations are grouped by dialect, since they know which of them share a database."""
    unnamed = "main" if isinstance(destination, DuckDBDestination) else ""
    dataset = getattr(destination, "default_dataset", None) or unnamed
    return destination.dialect or _store(destination), dataset


def _store(component: Component) -> Hashable:
    """Equal for two destinations that are set up to keep their data in the same place."""
    if isinstance(component, MemoryDestination):
        return id(component)
    names = type(component).model_fields.keys() - {"id", "default_dataset"}
    settings = frozenset((name, _comparable(name, getattr(component, name))) for name in names)
    related = [each for name in component.relations for each in component.targets(name)]
    return component.key, settings, tuple(map(_store, related))


def _comparable(name: str, value: Any) -> Hashable:
    if name == "base_path":
        return str(value).rstrip("/") if "://" in str(value) else Path(value).resolve()
    if name == "storage_options":
        return json.dumps(value, sort_keys=True, default=repr)
    return value if isinstance(value, str | int | float | PurePath | None) else id(value)
