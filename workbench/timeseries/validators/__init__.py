"""Checks that judge a frame without changing it."""

from typing import TYPE_CHECKING

from workbench.lazy_exports import lazy_exports

if TYPE_CHECKING:
    from workbench.engine.outcomes.validation import ValidationResult, results_to_frame
    from workbench.timeseries.validators.base import Validator
    from workbench.timeseries.validators.coverage import CoverageValidator
    from workbench.timeseries.validators.dst_structure import DSTStructureValidator
    from workbench.timeseries.validators.eda import EdaValidator
    from workbench.timeseries.validators.lookahead import LookaheadValidator
    from workbench.timeseries.validators.plausibility import PlausibilityValidator
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "CoverageValidator",
    "DSTStructureValidator",
    "EdaValidator",
    "LookaheadValidator",
    "PlausibilityValidator",
    "ValidationResult",
    "Validator",
    "results_to_frame",
]
