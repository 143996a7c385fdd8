"""Calling a user's source or transformer so that, in a trace, its statements are steps."""

from typing import Any

import pandas as pd

from workbench.engine import context
from workbench.engine.params.usercode import is_user_class


def fetched(source: Any, start: pd.Timestamp, end: pd.Timestamp) -> Any:
    if not (_in_a_trace() and is_user_class(_definer(source, "fetch"))):
        return source.fetch(start, end)
    from workbench import stepping

    return stepping.call(source.fetch, start, end)


def transformed(transformer: Any, frame: pd.DataFrame) -> Any:
    """`frame` is the running step's input."""
    step = context.current()
    if step is None or step.record is None:
        return transformer.transform(frame)
    given, definer = step.record.linked(0), _definer(transformer, "transform")
    if is_user_class(definer):
        from workbench import stepping

        return stepping.call(transformer.transform, frame, known=[(frame, given)])
    worker = getattr(transformer.transform, "__self__", transformer)
    if definer.__name__ == "LambdaTransformer" and transformer.holds_user_code:
        from workbench.timeseries.transformers.lambdas.inner_steps import stepped_transform

        return stepped_transform(worker, frame, given)
    return transformer.transform(frame)


def _in_a_trace() -> bool:
    step = context.current()
    return step is not None and step.record is not None


def _definer(component: object, method: str) -> type:
    kind = type(component)
    return next((base for base in kind.__mro__ if method in vars(base)), kind)
