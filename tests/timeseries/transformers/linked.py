"""One transformer on one frame, as a trace whose links can be asked."""

import numpy as np
import pandas as pd

import workbench as wb
from workbench.engine.plan import Plan, Step
from workbench.engine.plan.captions import Caption
from workbench.timeseries.plan.links import transformer_links
from workbench.timeseries.plan.transform_step import transform
from workbench.timeseries.scope import RunScope

ZONE = "Europe/Warsaw"
SCOPE = RunScope(ZONE, pd.Timestamp("2020", tz="UTC"), pd.Timestamp("2030", tz="UTC"))


def traced(transformer, before):
    step = Step(
        "step",
        "transform",
        lambda frame: transform(transformer, SCOPE, frame, ["delivered"]),
        inputs=("given",),
        links=lambda record: transformer_links(transformer, SCOPE, record),
        caption=Caption(timezone=ZONE),
    )
    trace = wb.trace(Plan([Step("given", "source", lambda: before), step], result="step"))
    if error := trace["step"].error:
        raise error
    return trace


def rows_read(trace, column, row, *roles):
    """The input's rows behind one cell, by the step's own links."""
    step = trace["step"]
    links = step.links.of(step.columns.get_loc(column))
    return {
        int(found)
        for link in links
        if link.role in (roles or ["value"]) and link.columns[step.columns.get_loc(column)]
        for found in link.rows.behind(np.array([row]))
    }


def columns_read(transformer, before):
    origins = traced(transformer, before)["step"].column_origins
    return {name: read and sorted(column for _, column in read) for name, read in origins.items()}
