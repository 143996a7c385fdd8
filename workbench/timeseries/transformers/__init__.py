"""Steps that take a frame and return the next one."""

from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.daily.profile import DailyProfileTransformer
from workbench.timeseries.transformers.daily.stats import DailyStatsTransformer
from workbench.timeseries.transformers.dst_normalize import DSTNormalizeTransformer
from workbench.timeseries.transformers.impute import ImputeTransformer
from workbench.timeseries.transformers.lag import LagTransformer
from workbench.timeseries.transformers.lambdas.transformer import LambdaTransformer
from workbench.timeseries.transformers.resample.transformer import ResampleTransformer
from workbench.timeseries.transformers.timezone import TimezoneTransformer

__all__ = [
    "DSTNormalizeTransformer",
    "DailyProfileTransformer",
    "DailyStatsTransformer",
    "ImputeTransformer",
    "LagTransformer",
    "LambdaTransformer",
    "ResampleTransformer",
    "TimezoneTransformer",
    "Transformer",
]
