"""Notebook cells that several browser tests start from."""

IMPORTS = """
import numpy as np
import pandas as pd
import workbench as wb
import workbench.timeseries as ts
from workbench import demo

def over(frame, *transformers, **options):
    frame.index = pd.date_range("2024-01-01", periods=len(frame), freq="min", tz="UTC")
    pipeline = ts.DataPipeline([ts.FrameSource(frame)], transformers, **options)
    return wb.show(pipeline, start="2024", end="2030")
"""

MARKET = """
pipeline = ts.DataPipeline(
    [ts.FrameSource(demo.market())],
    [
        ts.TimezoneTransformer(),
        ts.ResampleTransformer("1h"),
        ts.ImputeTransformer("load_actual", method="previous_day"),
        ts.DSTNormalizeTransformer(),
        ts.LagTransformer("price", lags=[1, 7], freq="day"),
    ],
    source_validators=[ts.CoverageValidator("load_actual"), ts.PlausibilityValidator()],
    timezone="Europe/Warsaw",
)
"""

SHOW = """
view = wb.show(pipeline, start="2024-01-01", end="2024-12-31")
view
"""
