"""The step that cuts a padded run back to the range that was asked for."""

from collections.abc import Callable, Sequence

import pandas as pd

from workbench.engine import context
from workbench.timeseries.padding import Padding, Shortfall, marked, shortfall_of
from workbench.timeseries.quiet import silenced
from workbench.timeseries.scope import RunScope, cut
from workbench.timeseries.sources.base import DataSource


def trim(
    padding: Padding,
    scope: RunScope,
    sources: Sequence[DataSource],
    compute: Callable[[Padding], pd.DataFrame],
    frame: pd.DataFrame,
) -> pd.DataFrame:
    """Where a gap outlasts the padding, `compute` makes the frame again with more of it."""
    asked = scope.start, scope.end
    if shortfall_of(frame).directions:
        with silenced(), scope.active():
            widest = padding.widest_margin(asked, sources)
            while (wider := padding.widened(shortfall_of(frame).directions, widest)) != padding:
                padding, frame = wider, compute(wider)
        start, end = padding.fetched(asked)
        context.log(
            "The padding ended in a gap or past the data, so the steps ran again on "
            f"{start:%Y-%m-%d} to {end:%Y-%m-%d}. These rows come from that run."
        )
    rows = marked(cut(frame, asked, scope.wall_clock), Shortfall())
    # pandas cannot concatenate days that have a `freq` where a midnight is repeated.
    return rows.set_axis(pd.DatetimeIndex(rows.index, freq=None))
