"""Steps that take a frame and return the next one."""

from typing import TYPE_CHECKING

from workbench.lazy_exports import lazy_exports

if TYPE_CHECKING:
    from workbench.timeseries.transformers.base import Transformer
    from workbench.timeseries.transformers.columns.rename import RenameTransformer
    from workbench.timeseries.transformers.columns.select import SelectTransformer
    from workbench.timeseries.transformers.daily.profile import DailyProfileTransformer
    from workbench.timeseries.transformers.daily.rows import DailyRowTransformer
    from workbench.timeseries.transformers.daily.stats import DailyStatsTransformer
    from workbench.timeseries.transformers.dst_normalize import DSTNormalizeTransformer
    from workbench.timeseries.transformers.impute import ImputeTransformer
    from workbench.timeseries.transformers.lag import LagTransformer
    from workbench.timeseries.transformers.lambdas.transformer import LambdaTransformer
    from workbench.timeseries.transformers.resample.transformer import ResampleTransformer
    from workbench.timeseries.transformers.timezone import TimezoneTransformer
    from workbench.timeseries.transformers.trailing.carry import CarryForwardTransformer
    from workbench.timeseries.transformers.trailing.rolling import RollingTransformer
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "CarryForwardTransformer",
    "DSTNormalizeTransformer",
    "DailyProfileTransformer",
    "DailyRowTransformer",
    "DailyStatsTransformer",
    "ImputeTransformer",
    "LagTransformer",
    "LambdaTransformer",
    "RenameTransformer",
    "ResampleTransformer",
    "RollingTransformer",
    "SelectTransformer",
    "TimezoneTransformer",
    "Transformer",
]
