"""Assets that hold no data of their own: SQL views, and references to tables made elsewhere."""

from typing import Any, ClassVar

from workbench.assets.errors import AssetError
from workbench.assets.graph.asset import Asset


class View(Asset):
    """`data()` returns SQL text, or an object with `compile(dialect)`."""

    is_view: ClassVar[bool] = True
    dialect: ClassVar[str | None] = None
    """The SQL dialect that it is written in."""


class Reference(Asset):
    """A table that others can read as an upstream, and that is never written."""

    is_reference: ClassVar[bool] = True
    table_name: ClassVar[str | None] = None
    """The table's name, where it is not the key."""

    def data(self, **kwargs: Any) -> Any:
        raise AssetError(f"{self.qualified_key!r} refers to a table made elsewhere; it cannot run.")
