"""Failing a run whose columns read the future."""

from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

import pandas as pd
from pydantic import Field

from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.component import Names, component
from workbench.timeseries.validators.base import Validator

if TYPE_CHECKING:
    from workbench.engine.lookahead import Lookaheads


@component
class LookaheadValidator(Validator):
    """Fail if a column depends on later rows, where no step declares that it does."""

    allow: Names = Field(
        default=(),
        description="Columns that may read ahead, such as *_forecast, and steps taken on trust.",
    )

    def validate(self, df: pd.DataFrame) -> ValidationResult:
        raise ValueError(
            "LookaheadValidator examines a pipeline's transformers, which a frame alone does not "
            "show. Put it in the `validators` of a DataPipeline."
        )

    def judge(self, found: "Lookaheads") -> ValidationResult:
        result = ValidationResult(info={"summary": found.summary})
        for item in found.surprises:
            name = str(item.column)
            if not any(name == entry or fnmatchcase(name, entry) for entry in self.allow):
                result.add_error(
                    f"{item} Use earlier rows only, or `allow` it if it is known in advance.",
                    column=item.column,
                )
        for step, why in found.unprobed.items():
            if step not in self.allow:
                result.add_error(
                    f"{step} could not be examined: {why.rstrip('.')}. If you know that it reads "
                    f"no later rows, add {step!r} to `allow`."
                )
        return result
