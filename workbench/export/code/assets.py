"""Assets and DAGs as code."""

import builtins
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import workbench.assets as il
from workbench.assets.graph.decorator_types import AssetSettings
from workbench.engine.params.equality import same_value
from workbench.engine.plan import plan_of
from workbench.export.code.arguments import arguments_of
from workbench.export.code.parameters import Parameter
from workbench.export.code.pipelines import write_pipeline
from workbench.export.code.script import Call, CodeError, Raw, Script

_WRITTEN_APART = {"key", "partitioning", "relations", *il.Asset.model_fields}
_CLASS_SETTINGS = [name for name in AssetSettings.__annotations__ if name not in _WRITTEN_APART]
_TAKEN = frozenset(("pipeline", "dag", "il", "ts", "wb", "os", "date", *dir(builtins)))


def write_dag_of(script: Script, settings: Mapping[str, Any]) -> None:
    """Add the code that binds an asset made from `pipeline`, and `dag`."""
    name = _variable(script, settings["key"])
    script.assign(name, _wrapping(script, "pipeline", settings))
    script.assign("dag", Call(script.refer(il.DAG), Raw(name)))


def write_dag(script: Script, dag: il.DAG) -> None:
    """Add the code that binds each asset, and `dag`."""
    assets = [asset for group in dag.topological_generations() for asset in group]
    names: dict[str, Raw] = {}
    targets = [one for asset in assets for one in asset.targets("destinations")]
    for target in targets:
        # A store in memory is its instance, so assets that share one must go on sharing it.
        if target.id not in names and sum(one.id == target.id for one in targets) > 1:
            names[target.id] = Raw(_variable(script, target.key))
            script.assign(names[target.id].text, target)
    is_alone = sum(_wrapped(asset) is not None for asset in assets) == 1
    for asset in assets:
        given = {name: _by_name(value, names) for name, value in arguments_of(asset).items()}
        try:
            if asset.source is not None:
                raise CodeError(
                    f"it belongs to the source {asset.source.key!r}, which cannot be written as "
                    "code. Keep that source in a module, and list it in the DAG by hand."
                )
            call = _asset(script, asset, given, is_alone)
        except CodeError as error:
            call = script.unwritten(f"the asset {asset.qualified_key!r}", str(error))
        names[asset.id] = Raw(_variable(script, asset.key))
        script.assign(names[asset.id].text, call)
    script.assign("dag", Call(script.refer(il.DAG), *(names[one.id] for one in dag.operations)))


def _asset(script: Script, asset: il.Asset, given: dict[str, Any], is_alone: bool) -> Call:
    kind, wrapped = type(asset), _wrapped(asset)
    if wrapped is None:
        return Call(script.refer(kind), **Parameter(script).arguments(asset, given))
    if kind.relations.keys() != il.Asset.relations.keys():
        raise CodeError("its `relations` cannot be written as code. Add them by hand.")
    settings: dict[str, Any] = {"key": asset.key}
    usual = il.TimePartitionConfig(column="date")
    if wrapped.time_column:
        zone = plan_of(wrapped.pipeline).timezone or "UTC"
        usual = replace(usual, allow_window=True, timezone=zone)
    chosen = (
        ("partitioning", asset.partitioning or usual, usual),
        ("history", wrapped.arguments.get("history", "auto"), "auto"),
        ("time_column", wrapped.time_column or "time", "time"),
        ("on_error", "quarantine" if wrapped.quarantines else "raise", "raise"),
    )
    settings |= {name: value for name, value, default in chosen if value != default}
    for name in _CLASS_SETTINGS:
        if not same_value(getattr(kind, name), getattr(il.Asset, name)):
            settings[name] = getattr(kind, name)
    name = "pipeline" if is_alone else _variable(script, f"{asset.key}_pipeline")
    write_pipeline(script, wrapped.pipeline, name)
    return _wrapping(script, name, {**settings, **kind.presets, **given})


def _wrapping(script: Script, pipeline_name: str, settings: Mapping[str, Any]) -> Call:
    given = Parameter(script).arguments(il.Asset(), settings)
    return Call(script.refer(il.from_pipeline), Raw(pipeline_name), **given)


def _wrapped(asset: il.Asset) -> Any:
    """What `from_pipeline` keeps of its arguments; `None` for an asset made in another way."""
    return vars(type(asset)).get("_wrapped")


def _by_name(value: Any, names: Mapping[str, Raw]) -> Any:
    if isinstance(value, list):
        return [_by_name(one, names) for one in value]
    return names.get(value.id, value) if isinstance(value, il.Component) else value


def _variable(script: Script, key: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", key.lower()).strip("_")[:40]
    if not name[1:] or name[0].isdigit():
        name = f"asset_{name}".rstrip("_")
    meaning = object()
    if name in _TAKEN or not script.can_bind(name, meaning):
        name += "_asset"
    name = script.free_name(name, meaning)
    script.bound[name] = meaning
    return name
