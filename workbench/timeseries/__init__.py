"""Pipelines for electricity time series: sources, transformers and validators."""

from typing import TYPE_CHECKING

from workbench.lazy_exports import lazy_exports
from workbench.timeseries.pipeline import DataPipeline

if TYPE_CHECKING:
    from workbench.engine.params.component import component
    from workbench.timeseries.plan.check_stage import DataValidationError
    from workbench.timeseries.sources import (
        CalendarSource,
        CsvSource,
        DataSource,
        EntsoeApiError,
        EntsoeSource,
        EpftoolboxBenchmarkSource,
        ExcelSource,
        FrameSource,
        OpenMeteoSource,
        ParquetSource,
        list_regimes,
    )
    from workbench.timeseries.time.reach import Reach
    from workbench.timeseries.transformers import (
        CarryForwardTransformer,
        DailyProfileTransformer,
        DailyRowTransformer,
        DailyStatsTransformer,
        DSTNormalizeTransformer,
        ImputeTransformer,
        LagTransformer,
        LambdaTransformer,
        RenameTransformer,
        ResampleTransformer,
        RollingTransformer,
        SelectTransformer,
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
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "CalendarSource",
    "CarryForwardTransformer",
    "CoverageValidator",
    "CsvSource",
    "DSTNormalizeTransformer",
    "DSTStructureValidator",
    "DailyProfileTransformer",
    "DailyRowTransformer",
    "DailyStatsTransformer",
    "DataPipeline",
    "DataSource",
    "DataValidationError",
    "EdaValidator",
    "EntsoeApiError",
    "EntsoeSource",
    "EpftoolboxBenchmarkSource",
    "ExcelSource",
    "FrameSource",
    "ImputeTransformer",
    "LagTransformer",
    "LambdaTransformer",
    "LookaheadValidator",
    "OpenMeteoSource",
    "ParquetSource",
    "PlausibilityValidator",
    "Reach",
    "RenameTransformer",
    "ResampleTransformer",
    "RollingTransformer",
    "SelectTransformer",
    "TimezoneTransformer",
    "Transformer",
    "ValidationResult",
    "Validator",
    "component",
    "list_regimes",
    "results_to_frame",
]
