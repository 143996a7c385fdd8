"""What the validators of time series share."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from workbench.checks.validator import MARK_COLUMNS
from workbench.checks.validator import Validator as Validator
from workbench.engine.wording import place
from workbench.timeseries.scope import current_scope


def join_marks(parts: Iterable[tuple[Hashable, Mapping[str, Any]]]) -> pd.DataFrame:
    """One frame of marks from pairs of a column and its stretches.

    `start` and `end` are indexes; `level` and `label` are one text for all, or one for each.
    """
    marked = [(name, marks) for name, marks in parts if len(marks["start"])]
    if not marked:
        return pd.DataFrame(columns=MARK_COLUMNS)
    counts = [len(marks["start"]) for _, marks in marked]
    names = np.fromiter((name for name, _ in marked), object)
    joined = {"column": names.repeat(counts)}
    for side in ("start", "end"):
        first, *others = (marks[side] for _, marks in marked)
        joined[side] = first.append(others)
    for text in ("level", "label"):
        joined[text] = np.concatenate(
            [np.full(len(marks["start"]), marks[text], object) for _, marks in marked]
        )
    return pd.DataFrame(joined)


def when(label: Any) -> str:
    """`12 Mar 2024 07:00`. On the market's clock; UTC is named where there is none."""
    scope = current_scope()
    in_utc = isinstance(label, pd.Timestamp) and str(label.tz) == "UTC"
    return place(label, scope.timezone if scope and in_utc else None)
