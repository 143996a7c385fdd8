"""Times and numbers as the validators' messages write them."""

from typing import Any

import pandas as pd

from workbench.timeseries.scope import current_scope

NO_DATA = "There is no data to check."


def when(label: Any) -> str:
    """`12 Mar 2024 07:00`. On the market's clock; UTC is named where there is none."""
    if not isinstance(label, pd.Timestamp):
        return f"row {label}"
    scope = current_scope()
    if scope and scope.timezone and str(label.tz) == "UTC":
        label = label.tz_convert(scope.timezone)
    time = f"{label:%H:%M:%S}" if label.second else f"{label:%H:%M}"
    return f"{label.day} {label:%b %Y} {time}{' UTC' if str(label.tz) == 'UTC' else ''}"


def number(value: float) -> str:
    return f"{value:,.10g}"
