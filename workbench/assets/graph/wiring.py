"""Finding the upstreams of assets among those that a DAG lists."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from workbench.assets.components.component import listed
from workbench.assets.components.relation import Relation
from workbench.assets.errors import ConfigError, DAGError
from workbench.engine.tables.column_errors import list_names, suggest_column

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset


class Matcher:
    """An index by key, so that binding takes time in step with the number of edges."""

    def __init__(self, assets: "Iterable[Asset]") -> None:
        self._position: dict[str, int] = {}
        self._by_key: dict[str, list[Asset]] = defaultdict(list)
        self._siblings: dict[tuple[str | None, str], list[Asset]] = defaultdict(list)
        for asset in assets:
            self._position[asset.id] = len(self._position)
            self._siblings[_family(asset), asset.key].append(asset)
            self._by_key[asset.qualified_key].append(asset)
            if asset.source is not None:
                self._by_key[f"*.{asset.key}"].append(asset)

    def upstreams(self, reader: "Asset", relation: Relation) -> "list[Asset]":
        """Those bound to the relation, or else those that its keys match."""
        bound = reader.targets(relation.name)
        found = bound or self._matches(reader, relation)
        if not found and relation.default is not None:
            found = listed(reader.resolve(relation.name))
        if reader.enabled and not found and not relation.optional:
            raise ConfigError(self._nothing_found(reader, relation))
        if len(found) > 1 and not relation.many:
            raise DAGError(
                f"{relation.name!r} of {reader.qualified_key!r} takes one asset, but "
                f"{len(found)} match: {list_names([each.qualified_key for each in found])}. "
                f"Pass `{relation.name}=` to choose, or annotate it `list[Upstream]`."
            )
        return [each for each in found if each.kind == "asset"]

    def _matches(self, reader: "Asset", relation: Relation) -> "list[Asset]":
        found: list[Asset] = []
        for key in relation.keys or (relation.name,):
            if "." in key:
                found += self._by_key.get(key, ())
            else:
                found += self._siblings.get((_family(reader), key), ())
        if not found and relation.target is not None:
            keys = f"*.{relation.key}", str(relation.key)
            elsewhere = (each for key in keys for each in self._by_key.get(key, ()))
            found = [each for each in elsewhere if issubclass(type(each), relation.target)]
        distinct = {each.id: each for each in found if each.id != reader.id}
        return sorted(distinct.values(), key=lambda each: self._position[each.id])

    def _nothing_found(self, reader: "Asset", relation: Relation) -> str:
        key = next(iter(relation.keys), relation.name)
        if elsewhere := self._by_key.get(f"*.{key}"):
            advice = (
                f"To read {elsewhere[0].qualified_key!r}, declare `relations={{{relation.name!r}: "
                f"Relation('asset', {elsewhere[0].qualified_key!r})}}`."
            )
        else:
            advice = f"{suggest_column(key, self._by_key)}Add it, or pass `{relation.name}=`."
        return (
            f"{relation.name!r} of {reader.qualified_key!r} needs an {relation.describe()}, "
            f"and the DAG has none within its reach. {advice}"
        )


def _family(asset: "Asset") -> str | None:
    return None if asset.source is None else asset.source.id
