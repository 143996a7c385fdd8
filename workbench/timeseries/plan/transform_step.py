"""Calling one transformer within a run."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import pandas as pd

from workbench.timeseries.own_code import transformed
from workbench.timeseries.plan.padding import Shortfall, marked, shortfall_after, shortfall_of
from workbench.timeseries.scope import RunScope, Span
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.rename import RenameTransformer
from workbench.timeseries.transformers.dst_normalize import DSTNormalizeTransformer
from workbench.timeseries.transformers.resample.transformer import ResampleTransformer
from workbench.timeseries.transformers.timezone import TimezoneTransformer


def scope_after(transformer: Transformer, scope: RunScope) -> RunScope:
    if isinstance(transformer, TimezoneTransformer):
        return replace(scope, converted_to=transformer.target_tz)
    if isinstance(transformer, DSTNormalizeTransformer):
        return replace(scope, converted_to=transformer.tz or scope.converted_to)
    if isinstance(transformer, RenameTransformer):
        renamed = transformer.columns
        periods = {renamed.get(name, name): period for name, period in scope.periods.items()}
        return replace(scope, periods=periods, renames=(*scope.renames, renamed))
    # After resampling, a value lasts one bin, whatever its source declared.
    return replace(scope, periods={}) if isinstance(transformer, ResampleTransformer) else scope


def transform(
    transformer: Transformer, scope: RunScope, frame: pd.DataFrame, delivered: Sequence[Hashable]
) -> pd.DataFrame:
    if not len(delivered):
        return frame
    with scope.active():
        result = transformed(transformer, frame.copy(deep=False))
    if not isinstance(result, pd.DataFrame):
        raise TypeError(
            f"{type(transformer).__name__}.transform returned {type(result).__name__}. "
            "Return the DataFrame."
        )
    return result


def transform_padded(
    transformer: Transformer,
    scope: RunScope,
    given: Span,
    needed: Span,
    frame: pd.DataFrame,
    delivered: Sequence[Hashable],
) -> pd.DataFrame:
    # A wider run may have found the rows that the first did not.
    delivered = delivered if len(delivered) else list(frame.columns)
    if shortfall_of(frame).lacks_columns or not len(delivered):
        return frame
    result = transform(transformer, scope, marked(frame, Shortfall()), delivered)
    with scope.active():
        return marked(result, shortfall_after(transformer, frame, given, needed, scope.wall_clock))
