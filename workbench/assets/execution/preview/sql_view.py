"""A view's rows in a preview: its SQL is run in memory, over what a run would leave stored."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.assets.destinations import DuckDBDestination, IOContext
from workbench.assets.destinations.duckdb.scratch import scratch_copy

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset


def view_rows(
    view: "Asset", sql: str, new: Sequence[tuple[IOContext, Any]], looked_in: dict[str, Any]
) -> pd.DataFrame:
    """`new` is what its upstreams would write. The references in `looked_in` become rows."""
    real = view.default_destination
    assert isinstance(real, DuckDBDestination)
    whole = [where.asset for where, _ in new if not where.asset.partitioning]
    replaced = [real.reference(asset).parts for asset in (view, *whole)]
    with scratch_copy(real, " ".join([sql, *map(str, looked_in.values())]), replaced) as scratch:
        for where, value in new:
            scratch.write(where, value)
        looked_in |= {name: scratch.query(view, f"from {ref}") for name, ref in looked_in.items()}
        scratch.write_view(IOContext(view), sql)
        return scratch.read(IOContext(view))
