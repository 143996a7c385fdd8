"""Pipelines for electricity time series: sources, transformers and validators."""

from workbench.engine.params.component import component
from workbench.timeseries.pipeline import DataPipeline
from workbench.timeseries.plan.check_stage import DataValidationError
from workbench.timeseries.sources import (
    CalendarSource,
    CsvSource,
    DataSource,
    EntsoeApiError,
    EntsoeSource,
    EpftoolboxBenchmarkSource,
    FrameSource,
    OpenMeteoSource,
    ParquetSource,
    list_regimes,
)
from workbench.timeseries.time.reach import Reach
from workbench.timeseries.transformers import (
    DailyProfileTransformer,
    DailyStatsTransformer,
    DSTNormalizeTransformer,
    ImputeTransformer,
    LagTransformer,
    LambdaTransformer,
    ResampleTransformer,
    TimezoneTransformer,
    Transformer,
)
from workbench.timeseries.validators import (
    CoverageValidator,
    DSTStructureValidator,
    EdaValidator,
    LookaheadValidator,
    PlausibilityValidator,
    ValidationResult,
    Validator,
    results_to_frame,
)

__all__ = [
    "CalendarSource",
    "CoverageValidator",
    "CsvSource",
    "DSTNormalizeTransformer",
    "DSTStructureValidator",
    "DailyProfileTransformer",
    "DailyStatsTransformer",
    "DataPipeline",
    "DataSource",
    "DataValidationError",
    "EdaValidator",
    "EntsoeApiError",
    "EntsoeSource",
    "EpftoolboxBenchmarkSource",
    "FrameSource",
    "ImputeTransformer",
    "LagTransformer",
    "LambdaTransformer",
    "LookaheadValidator",
    "OpenMeteoSource",
    "ParquetSource",
    "PlausibilityValidator",
    "Reach",
    "ResampleTransformer",
    "TimezoneTransformer",
    "Transformer",
    "ValidationResult",
    "Validator",
    "component",
    "list_regimes",
    "results_to_frame",
]
