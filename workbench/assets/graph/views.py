"""Assets that hold no data of their own: SQL views, and references to tables made elsewhere."""

from typing import Any, ClassVar

from workbench.assets.graph.asset import Asset
from workbench.assets.errors import AssetError


class View(Asset):
    """`data()` returns SQL text, or an object with `compile(dialect)`."""

    dialect: ClassVar[str | None] = None


class Reference(Asset):
    """A table that others can read as an upstream, and that is never written."""

    table_name: ClassVar[str | None] = None

    def data(self, **kwargs: Any) -> Any:
        raise AssetError(f"{self.qualified_key!r} refers to a table made elsewhere; it cannot run.")
