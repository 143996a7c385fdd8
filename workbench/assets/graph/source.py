"""A source: assets that share settings, connections and destinations."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self, cast

from workbench.assets.components.definitions import SourceDefinition, describe_class
from workbench.assets.components.fields import hint
from workbench.assets.data import MaterializationStrategy
from workbench.assets.errors import ConfigError
from workbench.assets.execution.preview.plan import make_plan
from workbench.assets.graph.asset import Asset, AssetMeta, Owner
from workbench.assets.graph.dag import DAG
from workbench.assets.graph.shared_settings import SharedSettings
from workbench.assets.partitions import Window
from workbench.engine.plan import Plan
from workbench.engine.tables.column_errors import list_names, suggest_column

Overrides = Mapping[str, Mapping[str, Any] | None]
_IDENTIFIER = re.compile(r"[^\W\d_]\w*")


def _by_key(classes: Sequence[Any], source: str) -> dict[str, type[Asset]]:
    for cls in classes:
        if not isinstance(cls, AssetMeta):
            raise TypeError(f"Source {source!r} holds {cls!r}, which is not an `@asset` function.")
    counts = Counter(cls.key for cls in set(classes))
    if repeated := sorted(key for key, count in counts.items() if count > 1):
        raise TypeError(f"Source {source!r} has several assets keyed {list_names(repeated)}.")
    return {cls.key: cls for cls in classes}


def _no_asset(source: str, key: str, known: Mapping[str, Any]) -> str:
    return (
        f"Source {source!r} has no asset {key!r}. {suggest_column(key, known)}"
        f"It has {list_names(list(known))}."
    )


class Source(SharedSettings):
    """Subclass this with `@asset` methods, or put `@source` on a function that returns assets."""

    kind: ClassVar[str] = "source"
    asset_types: ClassVar[Sequence[type[Asset]]] = ()
    """The classes of its assets."""
    make_asset_types: ClassVar[Callable[[Any], Sequence[type[Asset]]] | None] = None
    """Makes the classes anew for an instance, where they close over its values."""

    materialization_strategy: MaterializationStrategy | None = MaterializationStrategy.RECONCILE

    def __init__(self, /, assets: Overrides | None = None, **values: Any) -> None:
        """`assets` keeps only these keys, each with its own keywords, as in `{"orders": {}}`."""
        super().__init__(**values)
        classes = self.make_asset_types() if self.make_asset_types else self.asset_types
        by_key = _by_key(classes, self.key)
        if assets is not None and not isinstance(assets, Mapping):
            raise TypeError("`assets` maps each key to its overrides, as in {'orders': {}}.")
        for key in assets or ():
            if key not in by_key:
                raise ConfigError(_no_asset(self.key, key, by_key))
        self.__dict__["_overrides"] = assets
        self.__dict__["_assets"] = {
            key: cls(**((assets or {}).get(key) or {}))
            for key, cls in by_key.items()
            if assets is None or key in assets
        }
        for asset in self.assets:
            asset.__dict__["_parent"] = self
        for asset in self.assets:
            self._bind_siblings(asset)
            for label, name in (("dataset", asset.dataset), ("table", asset.table)):
                if not _IDENTIFIER.fullmatch(name or ""):
                    raise ConfigError(
                        f"The {label} of {asset.qualified_key!r} is {name!r}. It must start with "
                        "a letter, and hold only letters, digits and `_`."
                    )

    @classmethod
    def _declare(cls, declared: Mapping[str, Any]) -> None:
        super()._declare(declared)
        own = [value for value in vars(cls).values() if isinstance(value, AssetMeta)]
        classes = _by_key([*vars(cls).get("asset_types", ()), *own], cls.key)
        for key, asset_type in classes.items():
            asset_type.owner = Owner(cls.key, f"{cls.__module__}:{cls.__qualname__}")
            if not hasattr(cls, key) and key not in cls.model_fields:
                setattr(cls, key, asset_type)
        inherited = {
            each.key: each
            for base in reversed(cls.__bases__)
            for each in getattr(base, "asset_types", ())
        }
        cls.asset_types = tuple({**inherited, **classes}.values())
        marked = [name for name, field in cls.model_fields.items() if hint(field, "discriminator")]
        if len(marked) > 1:
            raise TypeError(f"{cls.__name__} may have one discriminator, not {list_names(marked)}.")

    def _bind_siblings(self, asset: Asset) -> None:
        for name, relation in asset.relations.items():
            bare = "asset" in relation.kinds and not any("." in key for key in relation.keys)
            if bare and not asset.targets(name):
                found = [self._assets[key] for key in relation.keys if key in self._assets]
                found = [each for each in found if each is not asset]
                if relation.many or len(found) == 1:
                    asset.bind(name, *found)

    @property
    def _assets(self) -> dict[str, Asset]:
        return cast("dict[str, Asset]", self.__dict__.get("_assets", {}))

    @property
    def assets(self) -> list[Asset]:
        """This instance's own assets."""
        return list(self._assets.values())

    def asset(self, key: str) -> Asset:
        """Its asset with this key, which is also an attribute."""
        if key not in self._assets:
            raise AttributeError(_no_asset(self.key, key, self._assets))
        return self._assets[key]

    def __getattr__(self, name: str) -> Any:
        # Assets that only this instance's values gave rise to have no attribute on the class.
        if name in self._assets:
            return self._assets[name]
        if name.startswith("_"):
            return super().__getattr__(name)  # type: ignore[misc]
        return object.__getattribute__(self, name)

    def table(self, asset: Asset) -> str:
        """The asset's key, followed by the discriminator's value if there is one."""
        if named := getattr(asset, "table_name", None):
            return str(named)
        for name, field in self.__pydantic_fields__.items():
            if hint(field, "discriminator") and (value := getattr(self, name)) not in (None, ""):
                text = str(getattr(value, "value", value)).lower()
                return f"{asset.key}__{re.sub('[^a-z0-9_]', '_', text)}"
        return asset.key

    def __call__(self, **changes: Any) -> Self:
        changed = super().__call__(**{"assets": self.__dict__["_overrides"], **changes})
        for key in self._assets.keys() & changed._assets.keys():
            before, after = self._assets[key], changed._assets[key]
            after.id = before.id
            if "assets" not in changes:
                after.__dict__.update({name: vars(before)[name] for name in Asset.model_fields})
                for name, targets in before._bindings.items():
                    if name in after.relations and any(each.parent is not self for each in targets):
                        setattr(after, name, targets)
        return changed

    @classmethod
    def definition(cls) -> SourceDefinition:
        assets = [
            each.definition().model_copy(update={"source_key": cls.key}) for each in cls.asset_types
        ]
        return SourceDefinition(**describe_class(cls), assets=assets)

    def _plan_(self, *, preview: bool, window: Window | str = None) -> Plan:
        return make_plan(DAG(self), self.key, preview, window)
