"""Times as the validators' messages write them."""

from typing import Any

import pandas as pd

from workbench.engine.wording import place
from workbench.timeseries.scope import current_scope

NO_DATA = "There is no data to check."


def when(label: Any) -> str:
    """`12 Mar 2024 07:00`. On the market's clock; UTC is named where there is none."""
    scope = current_scope()
    in_utc = isinstance(label, pd.Timestamp) and str(label.tz) == "UTC"
    return place(label, scope.timezone if scope and in_utc else None)
