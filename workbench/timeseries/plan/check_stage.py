"""Running a stage of validators, and what `on_invalid` does about a failure."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from workbench.checks.base import Check
from workbench.engine import context
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.wording import first_lines
from workbench.errors import WorkbenchError
from workbench.timeseries.scope import RunScope, cut
from workbench.timeseries.validators.base import Validator
from workbench.timeseries.validators.lookahead import LookaheadValidator

_ERRORS_QUOTED = 3


class DataValidationError(WorkbenchError, ValueError):
    """A check failed under `on_invalid="raise"`. `results` holds the failed ones by key."""

    def __init__(self, message: str, results: Mapping[str, ValidationResult] | None = None) -> None:
        super().__init__(message)
        self.results = dict(results or {})


@dataclass(frozen=True)
class CheckStage:
    keys: Sequence[str]
    """Each validator's key in `validation_results`."""
    scope: RunScope
    stop_if_invalid: bool
    results: dict[str, ValidationResult] | None
    """Where a real run stores its results. A preview stores nothing, and never stops."""
    padded: bool = False
    """Whether the frame runs past the scope's range, which alone is judged."""

    def check(
        self, key: str, validator: Validator, frame: pd.DataFrame, delivered: Iterable[Hashable]
    ) -> ValidationResult:
        name = type(validator).__name__
        if isinstance(validator, LookaheadValidator):
            result = _looked_ahead(validator)
        else:
            with self.scope.with_source_columns(delivered).active():
                result = validator.validate(self._judged(frame).copy(deep=False))
        if not isinstance(result, ValidationResult):
            raise TypeError(
                f"{name}.validate returned {type(result).__name__}. Return a ValidationResult."
            )
        if self.padded and isinstance(validator, Check):
            # Its rows are opened in the padded frame.
            rows = self._judged(pd.DataFrame({"at": range(len(frame))}, frame.index))["at"]
            result, part = ValidationResult(checked_columns=result.checked_columns), result
            result.include(part, rows.to_numpy())
        result.validator = result.validator or name
        if self.results is not None:
            self.results[key] = result
            if key == self.keys[-1]:
                self._judge({k: self.results[k] for k in self.keys if not self.results[k]})
        return result

    def marks(
        self, validator: Validator, frame: pd.DataFrame, delivered: Iterable[Hashable]
    ) -> pd.DataFrame:
        with self.scope.with_source_columns(delivered).active():
            return validator.marks(self._judged(frame))

    def _judged(self, frame: pd.DataFrame) -> pd.DataFrame:
        return cut(frame, self.scope.span, None) if self.padded else frame

    def _judge(self, failed: Mapping[str, ValidationResult]) -> None:
        if not failed:
            return
        lines = ["The data failed its checks."]
        for key, result in failed.items():
            lines += [f"{key}:", *(f"  {e}" for e in first_lines(result.errors, _ERRORS_QUOTED))]
        lines.append("See `pipeline.validation_results`, or find the cause with `workbench.show`.")
        if self.stop_if_invalid:
            raise DataValidationError("\n".join(lines), failed)
        context.log("\n".join(lines), "warning")


def _looked_ahead(validator: LookaheadValidator) -> ValidationResult:
    from workbench.engine.lookahead import lookahead_at

    step = context.current()
    assert step
    assert step.record
    terms = validator.decision, validator.known, validator.targets
    return validator.judge(lookahead_at(step.record.inputs[0], *terms))
