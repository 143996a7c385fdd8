"""The contract of a validator."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.plan.captions import Picture

MARK_COLUMNS = ["column", "start", "end", "level", "label"]


class Validator(ABC):
    picture: ClassVar[Picture | None] = None
    """The plot that views draw from `marks` and `stats`; `None` shows them as tables only."""

    @abstractmethod
    def validate(self, df: pd.DataFrame) -> ValidationResult:
        """Judge the frame without changing it. Bad data gives errors, not exceptions."""

    def marks(self, df: pd.DataFrame) -> pd.DataFrame:
        """Every stretch at fault, one per row, where a result names only the worst.

        `start` and `end` (excluded) are labels like the index's. Only views call this.
        """
        return pd.DataFrame(columns=MARK_COLUMNS)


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
