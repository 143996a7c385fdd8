"""Checks of ordinary tables, for assets, record pipelines and time series.

>>> import pandas as pd
>>> Unique("id").validate(pd.DataFrame({"id": [7, 8, 7]})).errors
['2 rows with a repeated id: 7.']
"""

from typing import TYPE_CHECKING

from workbench.lazy_exports import lazy_exports

if TYPE_CHECKING:
    from workbench.checks.base import Check, CheckError
    from workbench.checks.keys import KeysPresent, Unique
    from workbench.checks.row_count import RowCount
    from workbench.checks.rule import Rule
    from workbench.checks.values import AcceptedValues, NotEmpty
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "AcceptedValues",
    "Check",
    "CheckError",
    "KeysPresent",
    "NotEmpty",
    "RowCount",
    "Rule",
    "Unique",
]
