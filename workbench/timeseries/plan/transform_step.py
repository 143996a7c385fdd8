"""Calling one transformer within a run."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from workbench.engine import context
from workbench.engine.params.code.class_body import definer
from workbench.engine.params.code.usercode import is_user_class
from workbench.timeseries.plan.padding import Shortfall, marked, shortfall_of
from workbench.timeseries.scope import RunScope, Span, cut, on_index_of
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
        result = _stepped(transformer, frame.copy(deep=False))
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
    """`frame` is right within `given`, and the result must be within `needed`."""
    # A wider run may have found the rows that the first did not.
    delivered = delivered if len(delivered) else list(frame.columns)
    if shortfall_of(frame).lacks_columns or not len(delivered):
        return frame
    result = transform(transformer, scope, marked(frame, Shortfall()), delivered)
    directions, zone = shortfall_of(frame).directions, scope.wall_clock
    if definer(transformer, "needs_more") not in (Transformer, None):
        start, end = (on_index_of(frame, bound, zone) for bound in needed)
        with scope.active():
            directions |= transformer.needs_more(cut(frame, given, zone), start, end)
    return marked(result, Shortfall(directions))


def _stepped(transformer: Any, frame: pd.DataFrame) -> Any:
    """In a trace, the statements of a user's code are steps. `frame` is the step's input."""
    step = context.current()
    if step and step.record:
        given, owner = step.record.linked(0), definer(transformer, "transform") or type(transformer)
        if is_user_class(owner):
            from workbench import stepping

            return stepping.call(transformer.transform, frame, known=[(frame, given)])
        # By name, so that epftoolbox2's counts too.
        if owner.__name__ == "LambdaTransformer" and transformer.holds_user_code:
            from workbench.timeseries.transformers.lambdas.inner_steps import stepped_transform

            worker = getattr(transformer.transform, "__self__", transformer)
            return stepped_transform(worker, frame, given)
    return transformer.transform(frame)
