"""Failing a run whose columns read the future."""

from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

import pandas as pd
from pydantic import Field

from workbench.engine.lookahead.timing import (
    NEEDS_A_DECISION,
    Decision,
    Known,
    TimingError,
    by_pattern,
)
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.component import Names, component
from workbench.timeseries.validators.base import Validator

if TYPE_CHECKING:
    from workbench.engine.lookahead import Lookaheads


@component
class LookaheadValidator(Validator):
    """Fail if a column is known too late for a forecast, or without `decision` reads later rows.

    LookaheadValidator(decision="D-1 12:00", known={"load": "+1h"}, targets="price")
    """

    allow: Names = Field(
        default=(),
        description="Columns that may read ahead, such as *_forecast, and steps taken on trust.",
    )
    decision: Decision | None = Field(
        default=None, description="When each row's forecast is made: 'D-1 12:00', or '-15min'."
    )
    known: Known = Field(
        default=None, description="When source columns are known: 'D-1 13:00', '+1h' or 'always'."
    )
    targets: Names = Field(default=(), description="The columns that are forecast, and so exempt.")

    def __post_init__(self) -> None:
        if self.known and self.decision is None:
            raise TimingError(NEEDS_A_DECISION)

    def validate(self, df: pd.DataFrame) -> ValidationResult:
        raise ValueError(
            "LookaheadValidator examines a pipeline's transformers, which a frame alone does not "
            "show. Put it in the `validators` of a DataPipeline."
        )

    def judge(self, found: "Lookaheads") -> ValidationResult:
        """The verdict on what a trace's `lookahead` found."""
        result = ValidationResult(info={"summary": found.summary})
        if self.decision:
            given = by_pattern(self.known)
            result.info |= {"decision": self.decision, "known": given, "targets": [*self.targets]}
        advice = " Use earlier rows only, or `allow` it if it is known in advance."
        for item in found.surprises:
            name = str(item.column)
            if not any(name == entry or fnmatchcase(name, entry) for entry in self.allow):
                result.add_error(f"{item}{'' if self.decision else advice}", column=item.column)
        for step, why in found.unprobed.items():
            if step not in self.allow:
                result.add_error(
                    f"{step} could not be examined: {why.rstrip('.')}. If you know that it reads "
                    f"no later rows, add {step!r} to `allow`."
                )
        return result
