"""The contract of a validator, in every form of pipeline."""

from abc import ABC, abstractmethod
from typing import ClassVar

import pandas as pd

from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.plan.captions import Picture

MARK_COLUMNS = ["column", "start", "end", "level", "label"]


class Validator(ABC):
    """A check of a frame. Subclass it under `@component`, and define `validate`."""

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
