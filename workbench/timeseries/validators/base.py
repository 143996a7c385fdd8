"""The contract of a validator."""

from abc import ABC, abstractmethod

import pandas as pd

from workbench.engine.checks import ValidationResult

MARK_COLUMNS = ["column", "start", "end", "level", "label"]


class Validator(ABC):
    @abstractmethod
    def validate(self, df: pd.DataFrame) -> ValidationResult:
        """Judge the frame without changing it. Bad data gives errors, not exceptions."""

    def marks(self, df: pd.DataFrame) -> pd.DataFrame:
        """Every stretch at fault, one per row, where a result names only the worst.

        `start` and `end` (excluded) are labels like the index's. Only views call this.
        """
        return pd.DataFrame(columns=MARK_COLUMNS)
