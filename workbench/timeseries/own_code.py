"""Calling a user's source or transformer so that, in a trace, its statements are steps."""

from typing import Any

import pandas as pd

from workbench.engine import context
from workbench.engine.params.code.class_body import definer
from workbench.engine.params.code.usercode import is_user_class


def fetched(source: Any, start: pd.Timestamp, end: pd.Timestamp) -> Any:
    step, owner = context.current(), definer(source, "fetch") or type(source)
    if step is None or step.record is None or not is_user_class(owner):
        return source.fetch(start, end)
    from workbench import stepping

    return stepping.call(source.fetch, start, end)


def transformed(transformer: Any, frame: pd.DataFrame) -> Any:
    """`frame` is the running step's input."""
    step = context.current()
    if step is None or step.record is None:
        return transformer.transform(frame)
    given, owner = step.record.linked(0), definer(transformer, "transform") or type(transformer)
    if is_user_class(owner):
        from workbench import stepping

        return stepping.call(transformer.transform, frame, known=[(frame, given)])
    worker = getattr(transformer.transform, "__self__", transformer)
    if owner.__name__ == "LambdaTransformer" and transformer.holds_user_code:
        from workbench.timeseries.transformers.lambdas.inner_steps import stepped_transform

        return stepped_transform(worker, frame, given)
    return transformer.transform(frame)
